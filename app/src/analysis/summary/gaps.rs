//! The times when a GPU had nothing to run, and why.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use itertools::Itertools;
use kernscope_formats::{GroupId, Kind, Nanos, Span, SpanId, SpanSeries, TimeRange, Trace};

use crate::analysis::Owners;

/// So many are listed. All are counted.
const LISTED: usize = 1000;
const WAITING_CALLS: [&str; 4] = ["Synchronize", "clFinish", "clWaitForEvents", "cudaFree"];
const COPYING_CALLS: [&str; 4] = ["Memcpy", "clEnqueueRead", "clEnqueueWrite", "clEnqueueMap"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    LateLaunch,
    Synchronisation,
    Copy,
    Queued,
    Unknown,
}

impl Cause {
    pub const ALL: [Self; 5] = [Self::LateLaunch, Self::Synchronisation, Self::Copy, Self::Queued, Self::Unknown];

    pub fn name(self) -> &'static str {
        ["late launch", "synchronisation", "copy", "queued", "unknown"][self as usize]
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::LateLaunch => "The host had not yet launched the next work",
            Self::Synchronisation => "The host waited for the GPU, and so had nothing queued",
            Self::Copy => "The host or the queue was held up by a copy",
            Self::Queued => "The next work was launched in time, and waited in its queue",
            Self::Unknown => "The trace does not say when the next work was launched",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gap {
    pub range: TimeRange,
    pub cause: Cause,
    /// The work that ended it.
    pub next: SpanId,
    /// The call that held the host up.
    pub blocker: Option<SpanId>,
    /// The innermost task around the launch of the next work.
    pub task: Option<GroupId>,
}

#[derive(Clone, Debug, Default)]
pub struct Gaps {
    /// The longest first.
    pub longest: Vec<Gap>,
    /// By cause: how many there are, and their time, over all GPUs.
    pub totals: [(u64, Nanos); Cause::ALL.len()],
}

type Finding = (Cause, Option<SpanId>);

/// One GPU's gaps, as they are found.
#[derive(Default)]
pub(super) struct Collector {
    /// By length and then by start, the least worth keeping on top.
    longest: BinaryHeap<(Reverse<Nanos>, Nanos, SpanId, Finding)>,
    totals: [(u64, Nanos); Cause::ALL.len()],
}

impl Collector {
    #[inline]
    pub fn add(&mut self, gap: TimeRange, next: Span<'_>, explain: impl FnOnce() -> Finding) {
        if gap.duration() == 0 {
            return;
        }
        let finding = explain();
        let (count, time) = &mut self.totals[finding.0 as usize];
        (*count, *time) = (*count + 1, *time + gap.duration());
        let entry = (Reverse(gap.duration()), gap.start, next.id(), finding);
        if self.longest.len() < LISTED {
            self.longest.push(entry);
        } else if let Some(mut least) = self.longest.peek_mut().filter(|least| entry.0 < least.0) {
            *least = entry;
        }
    }
}

impl Gaps {
    pub(super) fn merge<'a>(trace: &Trace, gpus: impl Iterator<Item = &'a Collector> + Clone) -> Self {
        let owners = Owners::new(trace);
        let gap = |&(Reverse(length), start, next, (cause, blocker)): &(Reverse<Nanos>, Nanos, SpanId, Finding)| Gap {
            range: TimeRange::new(start, start + length),
            cause,
            next,
            blocker,
            task: owners.of(trace.span(next)).last().map(|owner| owner.task.group()),
        };
        let total = |cause: usize| {
            let parts = gpus.clone().map(|gpu| gpu.totals[cause]);
            parts.fold((0, 0), |sum: (u64, Nanos), part| (sum.0 + part.0, sum.1.saturating_add(part.1)))
        };
        let longest = gpus.clone().flat_map(|gpu| &gpu.longest).k_smallest(LISTED).map(gap).collect();
        Self { longest, totals: std::array::from_fn(total) }
    }

    pub fn count(&self) -> u64 {
        self.totals.iter().map(|&(count, _)| count).sum()
    }

    /// The causes that occur, with their counts and times; the most time first.
    pub fn causes(&self) -> impl Iterator<Item = (Cause, u64, Nanos)> {
        let all = Cause::ALL.into_iter().zip(self.totals).map(|(cause, (count, time))| (cause, count, time));
        all.filter(|&(_, count, _)| count > 0).sorted_by_key(|&(.., time)| Reverse(time))
    }
}

/// The calls that can hold a host up, and the cause that each stands for.
pub(super) struct Causes<'a>(Vec<(SpanSeries<'a>, Cause)>);

impl<'a> Causes<'a> {
    pub fn new(trace: &'a Trace) -> Self {
        let calls = trace.groups().filter(|group| group.kind == Kind::Call).filter_map(|group| {
            let kinds = [(WAITING_CALLS, Cause::Synchronisation), (COPYING_CALLS, Cause::Copy)];
            let (_, cause) = kinds.iter().find(|(words, _)| words.iter().any(|word| group.name.contains(word)))?;
            Some((group.spans, *cause))
        });
        Self(calls.collect())
    }

    /// A cause must account for half of the gap. A blocking call does so if, without it, the launch would have come
    /// that much sooner.
    #[inline]
    pub fn of(&self, gap: TimeRange, before: Span<'_>, next: Span<'a>) -> Finding {
        let Some(launch) = Owners::launch(next) else { return (Cause::Unknown, None) };
        let is_half = |nanos: Nanos| nanos >= gap.duration() - gap.duration() / 2;
        let is_same_launch = || Owners::launch(before).is_some_and(|other| other.id() == launch.id());
        if !is_half(launch.range().end - gap.start) || is_same_launch() {
            let has_copy = before.kind() == Kind::Copy || next.kind() == Kind::Copy;
            return (if has_copy { Cause::Copy } else { Cause::Queued }, None);
        }
        let (waited, thread) = (gap.clip(TimeRange::new(gap.start, launch.range().end)), launch.track());
        let calls = self.0.iter().flat_map(|&(calls, cause)| calls.overlapping(waited).map(move |call| (call, cause)));
        let held = calls
            .filter(|(call, _)| call.track() == thread)
            .map(|(call, cause)| (call.range().end.min(gap.end) - call.range().start, cause, call.id()));
        match held.max() {
            Some((nanos, cause, call)) if is_half(nanos) => (cause, Some(call)),
            _ => (Cause::LateLaunch, None),
        }
    }
}
