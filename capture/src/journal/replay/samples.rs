//! The recorder's samples of threads. They lie in its own journal, and are placed once the threads have their tracks.

use foldhash::HashMap;
use kernscope_formats::{Builder, HostSample, Nanos, ThreadState, TimeRange, TrackId};

use super::stacks::Stacks;
use crate::journal::clocks::HostClocks;
use crate::journal::layout::{Record, ThreadSample};
use crate::journal::reader::JournalFile;

/// A thread, as a sample names it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ThreadKey {
    pub process: u64,
    pub tid: u64,
}

pub(super) fn replay(
    file: &JournalFile,
    stacks: &Stacks,
    threads: &HashMap<ThreadKey, TrackId>,
    clocks: &HostClocks,
    since: Nanos,
    builder: &mut Builder,
) {
    file.scan(|event| {
        if let Record::ThreadSample(ThreadSample { process, tid, start, end, is_waiting, stack }) = event.record
            && let Some(&track) = threads.get(&ThreadKey { process, tid })
            && let end = clocks.place(end)
            && end > since
        {
            let range = TimeRange::new(clocks.place(start).max(since), end);
            let state = if is_waiting == 0 { ThreadState::Running } else { ThreadState::Waiting };
            let stack = stacks.get(stack, builder);
            builder.host_sample(HostSample::new(track, range, state, stack));
        }
    });
}
