//! One process whose threads are being sampled. Its journal's [`Roster`] says which.

use std::collections::BTreeSet;
use std::collections::hash_map::Entry;
use std::path::Path;
use std::sync::atomic::AtomicU64;

use foldhash::HashMap;

use super::native::{self, Code, FIX, NativeThread};
use super::remote::Remote;
use super::thread::Thread;
use crate::collector::clock;
use crate::collector::python::Interpreter;
use crate::collector::stacks::table::{Frame, Table};
use crate::journal::layout::{FileHeader, NO_STACK, Roster, RosterEntry};
use crate::journal::mapping::{self, Mapping, acquire};
use crate::sampler::Sink;

/// A program that makes code without end has ever new ones.
const MOST_FINGERPRINTS: usize = 1 << 20;

pub struct Process {
    pub pid: u32,
    /// What a sample calls it.
    id: u64,
    journal: Mapping,
    threads: HashMap<u64, Thread>,
    stacks: Stacks,
}

/// What the stacks of a process's threads have in common.
struct Stacks {
    pid: u32,
    table: Table,
    /// By fingerprint.
    python: HashMap<u64, u32>,
    code: Code,
    warned: BTreeSet<&'static str>,
}

impl Process {
    /// `None` until the journal has a header, and a thread has called a GPU's API.
    pub fn open(path: &Path) -> Option<Self> {
        let journal = Mapping::open(path).ok()?;
        let header = mapping::header::<FileHeader>(journal.words()).filter(|header| header.magic != 0)?;
        Roster::in_page(journal.words())?.threads().find(|entry| acquire(entry.tid) != 0)?;
        let pid = header.pid as u32;
        let stacks = Stacks {
            pid,
            table: Table::new(),
            python: HashMap::default(),
            code: Code::new(pid),
            warned: BTreeSet::new(),
        };
        Some(Self { pid, id: header.clocks.monotonic, journal, threads: HashMap::default(), stacks })
    }

    /// Looks at each of its threads once.
    pub fn sample(&mut self, sink: &Sink) {
        let Some(roster) = Roster::in_page(self.journal.words()) else { return };
        let interpreter = Interpreter::new(acquire(roster.python_minor_version), address(roster.python_code_type));
        for entry in roster.threads() {
            let tid = acquire(entry.tid);
            let thread = match self.threads.entry(tid) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(_) if tid == 0 => continue,
                Entry::Vacant(place) => match Thread::open(self.pid, self.id, tid) {
                    Some(thread) => place.insert(thread),
                    None => continue,
                },
            };
            let now = clock::monotonic();
            let Some(is_waiting) = thread.is_waiting() else { continue };
            let stack = match &interpreter {
                Some(interpreter) => self.stacks.in_python(interpreter, &entry, &mut thread.memory, sink),
                None if native::CAN_UNWIND => self.stacks.native(thread, tid as u32, is_waiting, sink),
                None => {
                    self.stacks.warn_once("native_samples_unsupported", || native::ONLY_ON_X86.into(), sink);
                    None
                }
            };
            thread.note(now, is_waiting, stack.unwrap_or(NO_STACK), sink);
            if let Some(error) = &thread.memory.refusal {
                let message =
                    || format!("the program's memory may not be read, so its threads' samples lack stacks: {error}");
                self.stacks.warn_once("host_stacks_forbidden", message, sink);
            }
        }
    }

    /// Lets go of the threads that have ended.
    pub fn retire_threads(&mut self, sink: &Sink) {
        self.threads.extract_if(|_, thread| thread.is_waiting().is_none()).for_each(|(_, thread)| thread.write(sink));
    }

    pub fn finish(self, sink: &Sink) {
        self.threads.values().for_each(|thread| thread.write(sink));
    }
}

impl Stacks {
    /// `None` also if the thread changed its frames while they were read.
    fn in_python(
        &mut self,
        interpreter: &Interpreter,
        entry: &RosterEntry<'_>,
        memory: &mut Remote,
        sink: &Sink,
    ) -> Option<u32> {
        let state = Some(address(entry.python_state)).filter(|&state| state != 0)?;
        memory.refresh();
        // A thread that Python did not start has a state only now and then, whose memory another may get.
        if !interpreter.is_state_of(memory, state, address(entry.pthread)) {
            return None;
        }
        let fingerprint = interpreter.fingerprint(memory, state)?;
        if let Some(&known) = self.python.get(&fingerprint) {
            return Some(known);
        }
        let frames = interpreter.activations(memory, state)?.into_iter().flat_map(|activation| activation.frames);
        let stack = self.number(frames.map(Frame::Python), sink)?;
        if self.python.len() < MOST_FINGERPRINTS {
            self.python.insert(fingerprint, stack);
        }
        Some(stack)
    }

    fn native(&mut self, thread: &mut Thread, tid: u32, is_waiting: bool, sink: &Sink) -> Option<u32> {
        let native = thread.native.get_or_insert_with(|| NativeThread::open(self.pid, tid));
        if let Some(error) = native.refusal() {
            let message = || format!("perf may not sample the program, so only its waits have stacks ({error}): {FIX}");
            self.warn_once("running_stacks_forbidden", message, sink);
        }
        let frames = if is_waiting {
            native.waiting(&mut self.code, &mut thread.memory, sink)
        } else {
            native.running(&mut self.code, sink)
        };
        self.number(frames?.into_iter(), sink)
    }

    fn number(&mut self, innermost_first: impl DoubleEndedIterator<Item = Frame>, sink: &Sink) -> Option<u32> {
        let number = sink.stack(&mut self.table, innermost_first.rev());
        if number.is_none() {
            self.warn_once("stacks_too_many", || Table::FULL.into(), sink);
        }
        number
    }

    fn warn_once(&mut self, code: &'static str, message: impl FnOnce() -> String, sink: &Sink) {
        if self.warned.insert(code) {
            sink.problem(code, 1, &message());
        }
    }
}

fn address(word: &AtomicU64) -> usize {
    acquire(word) as usize
}
