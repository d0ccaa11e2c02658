//! The times when a GPU had nothing to run, and why.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;
use itertools::Itertools;
use kernscope_formats::{GroupId, Kind, Nanos, Role, Span, SpanId, SpanSeries, TimeRange, Trace};
use serde::{Deserialize, Serialize};

use super::IdleCode;
use crate::analysis::origins::{Evidence, HostCode, Origins};
use crate::analysis::{Owners, Run};

/// So many are listed. All are counted.
const LISTED: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Cause {
    LateLaunch,
    Synchronisation,
    Copy,
    Queued,
    Unknown,
    Display,
}

impl Cause {
    pub const ALL: [Self; 6] =
        [Self::LateLaunch, Self::Synchronisation, Self::Copy, Self::Queued, Self::Unknown, Self::Display];
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gap {
    pub range: TimeRange,
    pub cause: Cause,
    /// The work that ended it.
    pub next: SpanId,
    /// The call that held the host up.
    pub blocker: Option<SpanId>,
    /// The innermost task around the launch of the next work.
    pub task: Option<GroupId>,
    /// Where the host was for the largest part of it.
    pub code: Option<IdleCode>,
}

/// The gaps that have one cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CauseTotal {
    pub cause: Cause,
    pub count: u64,
    pub nanos: Nanos,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Gaps {
    /// The longest first.
    pub longest: Vec<Gap>,
    /// The causes that occur, over all GPUs. The most time first.
    pub causes: Vec<CauseTotal>,
    /// The time of all gaps by line, as far as that is known. The most time first.
    pub by_code: Vec<IdleCode>,
    /// All of that time, in order of the origins.
    pub by_origin: Vec<(HostCode, Nanos)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Explanation {
    cause: Cause,
    blocker: Option<SpanId>,
}

impl From<Cause> for Explanation {
    fn from(cause: Cause) -> Self {
        Self { cause, blocker: None }
    }
}

/// A gap that may be listed. The longest, and then the earliest, comes first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    length: Reverse<Nanos>,
    start: Nanos,
    next: SpanId,
    explanation: Explanation,
}

/// One GPU's gaps, as they are found.
#[derive(Default)]
pub(super) struct GapTally {
    /// The least worth keeping is on top.
    longest: BinaryHeap<Candidate>,
    /// By cause.
    counts: [u64; Cause::ALL.len()],
    nanos: [Nanos; Cause::ALL.len()],
    /// Empty in a run that has no origins.
    by_origin: HashMap<HostCode, Nanos>,
}

impl GapTally {
    #[inline]
    pub fn add(&mut self, gap: TimeRange, next: Span<'_>, causes: &Causes<'_>, explain: impl FnOnce() -> Explanation) {
        if gap.duration() == 0 {
            return;
        }
        let explanation = explain();
        self.counts[explanation.cause as usize] += 1;
        self.nanos[explanation.cause as usize] += gap.duration();
        if !causes.origins.is_empty() {
            causes.share_out(gap, next, explanation, &mut self.by_origin);
        }
        let candidate = Candidate { length: Reverse(gap.duration()), start: gap.start, next: next.id(), explanation };
        if self.longest.len() < LISTED {
            self.longest.push(candidate);
        } else if let Some(mut least) = self.longest.peek_mut().filter(|least| candidate.length < least.length) {
            *least = candidate;
        }
    }
}

impl Gaps {
    pub(super) fn merge<'a>(causes: &Causes<'_>, gpus: impl Iterator<Item = &'a GapTally> + Clone) -> Self {
        let Causes { trace, origins, .. } = *causes;
        let owners = Owners::new(trace);
        let gap = |&Candidate { length: Reverse(length), start, next, explanation }: &Candidate| Gap {
            range: TimeRange::new(start, start + length),
            cause: explanation.cause,
            next,
            blocker: explanation.blocker,
            task: owners.of(trace.span(next)).last().map(|owner| owner.task.group()),
            code: causes.code(TimeRange::new(start, start + length), trace.span(next), explanation),
        };
        let total = |cause: Cause| CauseTotal {
            cause,
            count: gpus.clone().map(|gpu| gpu.counts[cause as usize]).sum(),
            nanos: gpus.clone().map(|gpu| gpu.nanos[cause as usize]).fold(0, Nanos::saturating_add),
        };
        let totals = Cause::ALL.into_iter().map(total).filter(|total| total.count > 0);
        let parts = gpus.clone().flat_map(|gpu| &gpu.by_origin).map(|(&code, &nanos)| (code, nanos));
        let sums = parts.into_grouping_map().reduce(|sum, _, nanos| sum.saturating_add(nanos));
        let mut by_origin: Vec<(HostCode, Nanos)> = sums.into_iter().sorted_unstable().collect();
        if origins.is_empty() {
            let idle = totals.clone().map(|total| total.nanos).fold(0, Nanos::saturating_add);
            by_origin.extend((idle > 0).then_some((HostCode::UNKNOWN, idle)));
        }
        Self {
            longest: gpus.clone().flat_map(|gpu| &gpu.longest).k_smallest(LISTED).map(gap).collect(),
            causes: totals.sorted_by_key(|total| Reverse(total.nanos)).collect(),
            by_code: IdleCode::totals(origins, by_origin.iter().copied()),
            by_origin,
        }
    }

    pub fn count(&self) -> u64 {
        self.causes.iter().map(|total| total.count).sum()
    }
}

/// What explains a run's gaps.
pub(super) struct Causes<'a> {
    trace: &'a Trace,
    origins: &'a Origins,
    /// The calls that can hold a host up, and the cause that each stands for.
    blockers: Vec<(SpanSeries<'a>, Cause)>,
}

impl<'a> Causes<'a> {
    pub fn new(run: &'a Run, origins: &'a Origins) -> Self {
        let calls = run.trace.groups().filter_map(|group| match run.roles().of(group.id)? {
            Role::BlockingWait => Some((group.spans, Cause::Synchronisation)),
            Role::BlockingCopy => Some((group.spans, Cause::Copy)),
            Role::DisplayWait => Some((group.spans, Cause::Display)),
            _ => None,
        });
        Self { trace: &run.trace, origins, blockers: calls.collect() }
    }

    fn share_out(&self, gap: TimeRange, next: Span<'_>, why: Explanation, parts: &mut HashMap<HostCode, Nanos>) {
        let blocker = why.blocker.and_then(|call| self.origins.of(self.trace.span(call)));
        self.origins.during_gap(self.trace, gap, next, |code, nanos| {
            let code = match blocker {
                _ if code.evidence != Evidence::Launch => code,
                Some(call) => HostCode { origin: Some(call.id()), evidence: Evidence::BlockingCall, ..code },
                // What really ended such a gap may be missing from the trace.
                None if why.cause == Cause::Unknown => HostCode::UNKNOWN,
                None => code,
            };
            *parts.entry(code).or_default() += nanos;
        });
    }

    fn code(&self, gap: TimeRange, next: Span<'_>, why: Explanation) -> Option<IdleCode> {
        let mut parts = HashMap::default();
        self.share_out(gap, next, why, &mut parts);
        IdleCode::totals(self.origins, parts).into_iter().next()
    }

    /// A cause must account for half of the gap. A blocking call does so if, without it, the launch would have come
    /// that much sooner.
    #[inline]
    pub fn of(&self, gap: TimeRange, before: Span<'_>, next: Span<'a>) -> Explanation {
        let Some(launch) = next.launch() else { return Cause::Unknown.into() };
        let is_half = |nanos: Nanos| nanos >= gap.duration() - gap.duration() / 2;
        let is_same_launch = || before.launch().is_some_and(|other| other.id() == launch.id());
        if !is_half(launch.range().end - gap.start) || is_same_launch() {
            let has_copy = before.kind() == Kind::Copy || next.kind() == Kind::Copy;
            return if has_copy { Cause::Copy } else { Cause::Queued }.into();
        }
        let waited = gap.clip(TimeRange::new(gap.start, launch.range().end));
        let thread = launch.track();
        let calls =
            self.blockers.iter().flat_map(|&(calls, cause)| calls.overlapping(waited).map(move |call| (call, cause)));
        let held = calls.filter(|(call, _)| call.track() == thread).map(|(call, cause)| {
            let nanos = call.range().end.min(gap.end) - call.range().start;
            (nanos, Explanation { cause, blocker: Some(call.id()) })
        });
        match held.max() {
            Some((nanos, explanation)) if is_half(nanos) => explanation,
            _ => Cause::LateLaunch.into(),
        }
    }
}
