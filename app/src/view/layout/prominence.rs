//! Which tracks matter in a stretch of a run: the busy queues, and the threads that feed them.
//!
//! Each lane is only probed, so the cost follows the number of tracks and not of spans.

use std::cmp::Reverse;

use foldhash::HashSet;
use itertools::Itertools;
use kernscope_formats::{Kind, Lane, Nanos, Role, Span, TimeRange, TrackId};

use crate::analysis::{Run, holds_gpu_work};

/// So many of a lane's spans tell what it holds.
const PROBES: usize = 32;
/// They are taken from so many in a row. That holds a few steps, and from a cold disk it costs few reads.
const PROBED: usize = 1 << 13;
/// As shares of the time of the GPU's busiest queue.
const MAIN_SHARE: f64 = 0.25;
const ASIDE_SHARE: f64 = 0.02;
const MOST_MAIN_QUEUES: usize = 3;

/// In the order of the rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Prominence {
    /// A queue with much of its GPU's work, which is drawn tall.
    Main,
    Usual,
    /// It is folded into one line with its like.
    Aside,
}

/// One for each track. A run with no GPU work in `range` sets nothing aside.
pub(super) fn of_tracks(run: &Run, range: TimeRange) -> Vec<Prominence> {
    let trace = &*run.trace;
    let queues: Vec<Lane<'_>> =
        trace.lanes().filter(|lane| lane.depth == Some(0) && holds_gpu_work(trace, lane)).collect();
    let work = || queues.iter().flat_map(|queue| probes(queue, range));
    if work().next().is_none() {
        return vec![Prominence::Usual; trace.tracks().len()];
    }
    let launchers: HashSet<TrackId> = work().filter_map(Span::launch).map(Span::track).collect();
    let of_track = |id| match launchers.contains(&id) || tells_of_the_work(run, id, range, !launchers.is_empty()) {
        true => Prominence::Usual,
        false => Prominence::Aside,
    };
    let mut all: Vec<Prominence> = trace.track_ids().map(of_track).collect();
    for of_gpu in queues.iter().into_group_map_by(|queue| trace.track(queue.track).parent).into_values() {
        rank_queues(&of_gpu, range).for_each(|(queue, prominence)| all[queue.index()] = prominence);
    }
    // Children come after their parents, so going backwards reaches every track above one that is shown.
    for (index, track) in trace.tracks().iter().enumerate().rev() {
        if let Some(parent) = track.parent.filter(|_| all[index] != Prominence::Aside) {
            all[parent.index()] = all[parent.index()].min(Prominence::Usual);
        }
    }
    all
}

fn probes<'a>(lane: &Lane<'a>, range: TimeRange) -> impl Iterator<Item = Span<'a>> + use<'a> {
    let spans = lane.spans;
    let all = spans.candidates(range);
    let margin = all.len().saturating_sub(PROBED) / 2;
    let indexes = all.start + margin..all.end - margin;
    // An odd stride keeps step with fewer loops.
    let stride = (indexes.len() / PROBES) | 1;
    indexes.step_by(stride).map(move |index| spans.get(index)).filter(move |span| span.range().overlaps(range))
}

/// For a track that launches nothing. Where launches are not linked, any thread may be the one that does.
fn tells_of_the_work(run: &Run, id: TrackId, range: TimeRange, has_links: bool) -> bool {
    let trace = &*run.trace;
    let track = trace.track(id);
    let is_main = track.number.is_some() && track.parent.is_some_and(|own| trace.track(own).number == track.number);
    let takes_any_span = is_main || !has_links || trace.track_device(id).is_some();
    let outermost = trace.lanes_of(id).filter(|lane| lane.depth == Some(0));
    outermost.flat_map(|lane| probes(&lane, range)).any(|span| match run.roles().of(span.group()) {
        Some(Role::Profiler) => false,
        Some(Role::Step) => true,
        _ => takes_any_span || span.kind() == Kind::Frame,
    })
}

fn rank_queues(queues: &[&Lane<'_>], range: TimeRange) -> impl Iterator<Item = (TrackId, Prominence)> {
    let busy = |queue: &&Lane<'_>| {
        let (_, nanos) = queue.spans.totals(range);
        (queue.track, nanos)
    };
    let ranked: Vec<(TrackId, Nanos)> = queues.iter().map(busy).sorted_by_key(|&(_, nanos)| Reverse(nanos)).collect();
    let most = ranked.first().map_or(0.0, |&(_, nanos)| nanos as f64);
    ranked.into_iter().enumerate().map(move |(place, (queue, nanos))| match nanos as f64 {
        busy if busy >= MAIN_SHARE * most && place < MOST_MAIN_QUEUES => (queue, Prominence::Main),
        busy if busy >= ASIDE_SHARE * most => (queue, Prominence::Usual),
        _ => (queue, Prominence::Aside),
    })
}
