//! The native stack of a thread in another process, found without stopping it.
//!
//! The kernel says where a waiting thread is, and its stack stands still. A running one needs a snapshot.

mod code;
mod rules;
mod snapshots;

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::time::Instant;

pub use self::code::Code;
use self::rules::Registers;
use self::snapshots::Snapshots;
use super::PERIOD;
use super::remote::Remote;
use crate::collector::python::Memory;
use crate::collector::stacks::table::Frame;
use crate::sampler::Sink;

/// A snapshot stands for this many looks, since they do not keep in step.
const SNAPSHOT_PERIODS: u32 = 3;

/// The rules and the snapshots know the registers of one processor.
pub const CAN_UNWIND: bool = cfg!(target_arch = "x86_64");
pub const ONLY_ON_X86: &str = "samples of threads have native stacks only on x86-64. Calls to a GPU have theirs";

/// What lets a user take snapshots.
pub const FIX: &str = "run `sudo sysctl kernel.perf_event_paranoid=2`, and in a container allow perf_event_open";

pub fn can_take_snapshots() -> bool {
    const THIS_THREAD: u32 = 0;
    Snapshots::start(THIS_THREAD).is_ok()
}

struct Seen {
    frames: Vec<Frame>,
    at: Instant,
}

pub struct NativeThread {
    system_call: io::Result<File>,
    snapshots: io::Result<Snapshots>,
    last_running: Option<Seen>,
}

impl NativeThread {
    pub fn open(pid: u32, tid: u32) -> Self {
        Self {
            system_call: File::open(format!("/proc/{pid}/task/{tid}/syscall")),
            snapshots: Snapshots::start(tid),
            last_running: None,
        }
    }

    /// Why the system gives no snapshots, unless that is because the thread has ended.
    pub fn refusal(&self) -> Option<&io::Error> {
        self.snapshots.as_ref().err().filter(|error| error.raw_os_error() != Some(libc::ESRCH))
    }

    /// The innermost frame first. `None` if the thread woke meanwhile.
    pub fn waiting(&mut self, code: &mut Code, memory: &mut Remote, sink: &Sink) -> Option<Vec<Frame>> {
        // A snapshot from before the wait says nothing of the time after it.
        self.last_running = None;
        self.snapshots.iter().for_each(|snapshots| drop(snapshots.latest()));

        let call = self.system_call()?;
        let mut fields = call.split_whitespace().rev();
        let mut address = || usize::from_str_radix(fields.next()?.strip_prefix("0x")?, 16).ok();
        let registers = Registers { instruction: address()?, stack: address()?, frame: None };
        memory.refresh();
        let frames = code.unwind(registers, |address| memory.word(address, 0), sink);
        (self.system_call()? == call).then_some(frames)
    }

    /// The innermost frame first.
    pub fn running(&mut self, code: &mut Code, sink: &Sink) -> Option<Vec<Frame>> {
        if let Some(snapshot) = self.snapshots.as_ref().ok()?.latest() {
            let frames = code.unwind(snapshot.registers, |address| snapshot.word(address), sink);
            self.last_running = Some(Seen { frames, at: Instant::now() });
        }
        let seen = self.last_running.as_ref().filter(|seen| seen.at.elapsed() < PERIOD * SNAPSHOT_PERIODS)?;
        Some(seen.frames.clone())
    }

    /// A waiting thread's call and arguments, and then its stack and instruction pointers.
    fn system_call(&self) -> Option<String> {
        let mut line = [0; 256];
        let len = self.system_call.as_ref().ok()?.read_at(&mut line, 0).ok()?;
        Some(str::from_utf8(&line[..len]).ok()?.into())
    }
}
