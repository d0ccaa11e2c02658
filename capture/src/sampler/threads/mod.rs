//! Samples what the threads that call a GPU's API do between those calls: whether they run, and where they are.
//!
//! It only reads, from outside. A signal or a tracer would interrupt the program's system calls.

mod children;
mod native;
mod process;
mod remote;
mod thread;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, io};

use self::children::Children;
use self::process::Process;
use super::{Run, Sampler, Sink, host};
use crate::Check;
use crate::recorder::folder::Folder;

const PERIOD: Duration = Duration::from_millis(1);
/// How often new processes and children are looked for.
const SEARCH_PERIOD: Duration = Duration::from_millis(50);
/// A process that ends within this time of being found is not warned of.
const PATIENCE: Duration = Duration::from_secs(2);
/// With very many threads the pause grows to this many times the work, so that sampling takes a part of one core.
const REST_PER_WORK: u32 = 3;

pub struct Threads {
    folder: Folder,
    /// By journal.
    processes: BTreeMap<PathBuf, Process>,
    /// The journals whose processes could not be looked at, and since when.
    doubted: BTreeMap<PathBuf, Instant>,
    /// The journals whose processes have ended, or cannot be sampled.
    done: BTreeSet<PathBuf>,
}

impl Threads {
    pub fn new(folder: Folder) -> Self {
        Self { folder, processes: BTreeMap::new(), doubted: BTreeMap::new(), done: BTreeSet::new() }
    }

    fn retire(&mut self, is_over: impl Fn(&Process) -> bool, sink: &Sink) {
        for (path, process) in self.processes.extract_if(.., |_, process| is_over(process)) {
            process.finish(sink);
            self.done.insert(path);
        }
    }

    fn search(&mut self, sink: &Sink) {
        self.retire(|process| !Path::new(&format!("/proc/{}", process.pid)).exists(), sink);
        self.processes.values_mut().for_each(|process| process.retire_threads(sink));
        let paths = self.folder.files().unwrap_or_default();
        self.done.retain(|path| paths.binary_search(path).is_ok());
        for path in paths {
            if self.done.contains(&path) || self.processes.contains_key(&path) {
                continue;
            }
            let Some(process) = Process::open(&path) else { continue };
            match maps_journal(process.pid, &path) {
                Ok(true) => {
                    // A process that runs another program gets another journal.
                    self.retire(|earlier| earlier.pid == process.pid, sink);
                    self.processes.insert(path, process);
                }
                // One that is exiting has let go of its memory, and not yet of its journal.
                _ if self.doubted.entry(path.clone()).or_insert_with(Instant::now).elapsed() < PATIENCE => {}
                answer => {
                    let cause = answer.err().map_or("it has process ids of its own".into(), |error| error.to_string());
                    let message = format!("a process cannot be looked at, so its threads are not sampled: {cause}");
                    sink.problem("process_not_sampled", Folder::is_held(&path).into(), &message);
                    self.done.insert(path);
                }
            }
        }
    }
}

/// What `doctor` says. The stacks of calls need no permission.
pub fn check_host_samples() -> Check {
    const NAME: &str = "Host samples";
    /// From here on, Yama keeps even a parent from reading a process.
    const ADMINISTRATORS_ONLY: u32 = 2;
    let scope = fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").ok().and_then(|text| text.trim().parse().ok());
    if scope.is_some_and(|scope: u32| scope >= ADMINISTRATORS_ONLY) {
        Check::blocked(NAME, "only root gets their stacks: run `sudo sysctl kernel.yama.ptrace_scope=1`")
    } else if !native::CAN_UNWIND {
        Check::ready(NAME, format!("Python stacks; {}", native::ONLY_ON_X86))
    } else if native::can_take_snapshots() {
        Check::ready(NAME, "Python stacks, and native stacks of running and waiting threads")
    } else {
        Check::ready(
            NAME,
            format!("Python stacks, and native stacks of waiting threads. For running ones, {}", native::FIX),
        )
    }
}

/// Whether `pid` is the journal's process. One in a container may have that number only in there.
fn maps_journal(pid: u32, journal: &Path) -> io::Result<bool> {
    let name = journal.file_name().unwrap_or_default().as_encoded_bytes();
    Ok(memchr::memmem::find(&fs::read(format!("/proc/{pid}/maps"))?, name).is_some())
}

impl Sampler for Threads {
    fn sample(mut self: Box<Self>, run: &Run, sink: &Sink) {
        let mut children = Children::default();
        let mut searched = Instant::now();
        let mut children_read = searched;
        let mut pause = host::PERIOD;
        while run.pause_at_pace(pause) {
            if sink.is_muted() {
                continue;
            }
            let slowdown = run.paces().host_slowdown;
            if self.processes.is_empty() || searched.elapsed() >= SEARCH_PERIOD * slowdown {
                self.search(sink);
                children.find(&Vec::from_iter(self.processes.values().map(|process| process.pid)));
                searched = Instant::now();
            }
            if children_read.elapsed() >= host::PERIOD * slowdown {
                children.sample(sink);
                children_read = Instant::now();
            }
            let started = Instant::now();
            self.processes.values_mut().for_each(|process| process.sample(sink));
            let period = if self.processes.is_empty() { host::PERIOD } else { PERIOD };
            pause = period.max(started.elapsed() * REST_PER_WORK / slowdown);
        }
        self.processes.into_values().for_each(|process| process.finish(sink));
    }
}
