//! One thread that is being sampled.

use std::fs::File;
use std::os::unix::fs::FileExt;

use super::PERIOD;
use super::native::NativeThread;
use super::remote::Remote;
use crate::journal::layout::{NANOS, ThreadSample};
use crate::sampler::Sink;

/// A look stands for no more than this much time before it. The rest of a longer pause was not sampled.
const LONGEST_PAUSE: u64 = 30 * PERIOD.as_nanos() as u64;
/// A stretch that goes on is written this often, so that a live view and a killed recorder have it.
const LONGEST_STRETCH: u64 = 200 * PERIOD.as_nanos() as u64;

pub struct Thread {
    pub memory: Remote,
    /// Only in a process without Python.
    pub native: Option<NativeThread>,
    stat: File,
    /// The latest stretch, in monotonic nanoseconds. It is not written yet.
    stretch: ThreadSample,
}

impl Thread {
    /// `process` is what a [`ThreadSample`] calls the process `pid`.
    pub fn open(pid: u32, process: u64, tid: u64) -> Option<Self> {
        Some(Self {
            memory: Remote::new(pid),
            native: None,
            stat: File::open(format!("/proc/{pid}/task/{tid}/stat")).ok()?,
            stretch: ThreadSample { process, tid, ..ThreadSample::default() },
        })
    }

    /// `None` once the thread has ended.
    pub fn is_waiting(&self) -> Option<bool> {
        /// The state follows the id and the name, which has at most 15 bytes and may hold anything.
        const START_BYTES: usize = 48;
        let mut start = [0; START_BYTES];
        let len = self.stat.read_at(&mut start, 0).ok()?;
        match start[..len].rsplit(|&byte| byte == b')').next()?.get(1)? {
            b'R' => Some(false),
            b'Z' | b'X' => None,
            _ => Some(true),
        }
    }

    /// Adds a look at the monotonic time `now`.
    pub fn note(&mut self, now: u64, is_waiting: bool, stack: u32, sink: &Sink) {
        let latest = self.stretch;
        let follows = now - latest.end <= LONGEST_PAUSE;
        let is_same = latest.is_waiting == u64::from(is_waiting) && latest.stack == u64::from(stack);
        if !(follows && is_same && now - latest.start < LONGEST_STRETCH) {
            // A change came at some time between the two looks.
            let start = if follows { latest.end.midpoint(now) } else { now };
            self.stretch.end = if follows { start } else { latest.end };
            self.write(sink);
            self.stretch = ThreadSample { start, is_waiting: is_waiting.into(), stack: stack.into(), ..latest };
        }
        self.stretch.end = now;
    }

    pub fn write(&self, sink: &Sink) {
        let ThreadSample { start, end, .. } = self.stretch;
        if start < end {
            sink.thread_sample(ThreadSample { start: start | NANOS, end: end | NANOS, ..self.stretch });
        }
    }
}
