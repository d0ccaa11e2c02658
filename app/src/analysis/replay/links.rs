//! The dependencies that no trace states, inferred from the order of events.

use foldhash::HashMap;
use itertools::Itertools;
use kernscope_formats::{Memory, Nanos, TrackId};

use super::events::{CallEvent, CallKind, Events, WorkEvent};

/// The host's and the GPU's clocks may be this far apart, so a wait can seem to end before its work does.
const CLOCK_ERROR: Nanos = 20_000;
/// A driver holds about a thousand launches. With half as many outstanding, a launch may be waiting for room.
const FULL_QUEUE: usize = 500;
/// A copy call that takes this long does more than queue the copy.
const SLOW_CALL: Nanos = 100_000;
/// How many ends are looked through for one that fits.
const REACH: usize = 64;

/// Work is named by its place in [`Events::work`].
pub(super) struct Links<'a, 'b> {
    events: &'b Events<'a>,
    by_end: Vec<usize>,
    /// For each, the latest to end before it on another queue.
    others: Vec<Option<usize>>,
}

impl<'a, 'b> Links<'a, 'b> {
    pub fn new(events: &'b Events<'a>) -> Self {
        let by_end: Vec<usize> = (0..events.work.len()).sorted_by_key(|&work| events.work[work].range.end).collect();
        let mut others = vec![None; by_end.len()];
        for (&before, &work) in by_end.iter().tuple_windows() {
            let is_same_queue = events.work[before].span.track() == events.work[work].span.track();
            others[work] = if is_same_queue { others[before] } else { Some(before) };
        }
        Self { events, by_end, others }
    }

    fn ended_by(&self, time: Nanos) -> &[usize] {
        &self.by_end[..self.by_end.partition_point(|&work| self.events.work[work].range.end <= time)]
    }

    /// For each piece of work, the one before it in its queue.
    pub fn in_queue(&self) -> Vec<Option<usize>> {
        let mut latest = HashMap::<TrackId, usize>::default();
        self.events.work.iter().enumerate().map(|(place, work)| latest.insert(work.span.track(), place)).collect()
    }

    /// Traces do not say which event a queue waited for. So what did not overlap is taken to be unable to.
    pub fn across_queues(&self, place: usize) -> Option<usize> {
        let work = &self.events.work[place];
        let &latest = self.ended_by(work.range.start).last()?;
        let is_own = self.events.work[latest].span.track() == work.span.track();
        let other = if is_own { self.others[latest]? } else { latest };
        (other < place).then_some(other)
    }

    /// The work that a call cannot return before. `own` is what it launched, the last of the first `queued`.
    pub fn awaited(&self, call: &CallEvent<'_>, own: &[WorkEvent<'_>], queued: usize) -> Option<usize> {
        let latest_by = |time| self.ended_by(time).iter().rev().take(REACH).copied().find(|&work| work < queued);
        let outstanding = || queued.saturating_sub(self.ended_by(call.range.end).len());
        match call.kind {
            CallKind::Wait | CallKind::Free => latest_by(call.range.end + CLOCK_ERROR),
            // It waits for the GPU only if that is behind.
            CallKind::Display => {
                latest_by(call.range.end).filter(|&work| self.events.work[work].range.end > call.range.start)
            }
            CallKind::Copy if own.last().is_some_and(|copy| blocks(call, copy)) => Some(queued - 1),
            CallKind::Launch | CallKind::Copy if outstanding() >= FULL_QUEUE => latest_by(call.range.end),
            _ => None,
        }
    }
}

fn blocks(call: &CallEvent<'_>, copy: &WorkEvent<'_>) -> bool {
    let route = copy.span.route();
    let began_in_call = copy.range.start < call.range.end;
    match (route.from, route.to) {
        (Memory::Device, Memory::Device) => false,
        (_, Memory::Pageable) => copy.range.end <= call.range.end + CLOCK_ERROR,
        _ => began_in_call && call.range.duration() >= SLOW_CALL.max(copy.range.duration() / 2),
    }
}
