//! Each GPU's work, across its queues.

use itertools::Itertools;
use kernscope_formats::{Lane, Nanos, Span, Status, TimeRange, Trace, TrackId, TrackKind};

use super::Run;

#[derive(Clone)]
pub(super) struct GpuWork<'a> {
    /// The track that names it.
    pub track: TrackId,
    /// Its machine or rank, in a run of several.
    pub host: Option<TrackId>,
    /// From its first work to its last.
    pub extent: TimeRange,
    has_start_times: bool,
    /// A queue whose work overlaps has several.
    lanes: Vec<Lane<'a>>,
}

/// Whether a lane is a GPU's queue, and not a host's thread or tasks drawn beside the queues.
pub fn holds_gpu_work(trace: &Trace, lane: &Lane<'_>) -> bool {
    let starts_with_work = lane.spans.iter().take(64).any(|span| span.kind().is_gpu_work());
    lane.depth.is_some() && (starts_with_work || trace.track(lane.track).kind == TrackKind::Queue)
}

pub(super) fn host_of(trace: &Trace, track: TrackId) -> Option<TrackId> {
    trace.ancestors(track).last().filter(|&root| trace.track(root).kind == TrackKind::Host)
}

#[inline(always)]
fn is_work(span: &Span<'_>) -> bool {
    span.kind().is_gpu_work() && span.status().has_duration()
}

impl<'a> GpuWork<'a> {
    /// Those that have work, in the order of their tracks.
    pub fn all(trace: &'a Trace) -> Vec<Self> {
        let lanes = trace.lanes().filter(|lane| holds_gpu_work(trace, lane));
        let by_device = lanes.into_group_map_by(|lane| (host_of(trace, lane.track), trace.track_device(lane.track)));
        let gpu = |((host, _), lanes): ((Option<TrackId>, _), Vec<Lane<'a>>)| {
            let ends =
                lanes.iter().flat_map(|lane| [lane.spans.iter().find(is_work), lane.spans.iter().rfind(is_work)]);
            let ends: Vec<Span> = ends.flatten().collect();
            let named = trace.ancestors(lanes[0].track).find(|&track| trace.track(track).kind == TrackKind::Gpu);
            Some(Self {
                track: named.unwrap_or(lanes[0].track),
                host,
                extent: ends.iter().map(|span| span.range()).reduce(TimeRange::hull)?,
                has_start_times: ends.iter().all(|span| span.status() != Status::NoStart),
                lanes,
            })
        };
        by_device.into_iter().filter_map(gpu).sorted_by_key(|gpu| gpu.track).collect()
    }

    /// The same, or none if the run does not say when its work ran.
    pub fn with_times(run: &'a Run) -> Vec<Self> {
        let gpus = Self::all(&run.trace);
        let has_times = run.trace.facts().has_kernel_times && gpus.iter().all(|gpu| gpu.has_start_times);
        if has_times { gpus } else { Vec::new() }
    }

    /// Only its busiest queue, if it has several.
    pub fn main_queue(&self) -> Option<Self> {
        let by_queue = self.lanes.iter().copied().into_group_map_by(|lane| lane.track);
        if by_queue.len() < 2 {
            return None;
        }
        let busy = |lane: &Lane<'_>| {
            let (_, nanos) = lane.spans.totals(TimeRange::ALL);
            i128::from(nanos)
        };
        let (_, lanes) =
            by_queue.into_iter().max_by_key(|(queue, lanes)| (lanes.iter().map(busy).sum::<i128>(), *queue))?;
        Some(Self { lanes, ..*self })
    }

    pub fn span_count(&self, range: TimeRange) -> u64 {
        self.lanes.iter().map(|lane| lane.spans.candidates(range).len() as u64).sum()
    }

    /// The first work that starts at `time` or later.
    pub fn first_from(&self, time: Nanos) -> Option<Span<'a>> {
        self.work(TimeRange::new(time, Nanos::MAX)).find(|(range, _)| range.start >= time).map(|(_, span)| span)
    }

    /// The work in `range` by start, with each queue's neighbours on both sides, which bound the gaps at its edges.
    pub fn work(&self, range: TimeRange) -> impl Iterator<Item = (TimeRange, Span<'a>)> {
        let lanes = self.lanes.iter().map(move |&Lane { spans: lane, .. }| {
            let inside = lane.candidates(range);
            let indexes = inside.start.saturating_sub(1)..lane.len().min(inside.end + 1);
            indexes.map(move |index| lane.get(index)).filter(is_work).map(|span| (span.range(), span))
        });
        lanes.kmerge_by(|(a, _), (b, _)| a.start < b.start)
    }
}
