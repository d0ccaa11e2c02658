//! Which tracks get lanes of code.

use foldhash::HashMap;
use kernscope_formats::{Lane, TimeRange, Trace, TrackId};

use crate::analysis::holds_gpu_work;
use crate::analysis::origins::{Level, Origin, Origins};
use crate::view::stacks::lanes::{CodeLane, telling_frames};

/// Lanes of layers. In a deeper model, the last shows the innermost layer.
const MOST_LAYERS: usize = 3;
const MOST_SAMPLED_FRAMES: usize = 12;
/// So many of a track's spans or samples tell what it has.
const PROBES: usize = 512;

/// Lanes under one title.
#[derive(Debug)]
pub(super) struct CodeRow {
    pub folded: CodeLane,
    /// Empty if it cannot be unfolded.
    pub unfolded: Vec<CodeLane>,
}

/// By the track that they go under: a GPU, or a thread.
#[derive(Debug, Default)]
pub(super) struct CodeRows(pub HashMap<TrackId, Vec<CodeRow>>);

impl CodeRows {
    pub fn new(trace: &Trace, origins: &Origins) -> Self {
        let queues = if origins.is_empty() { HashMap::default() } else { busiest_queues(trace) };
        let of_gpus = queues.into_iter().map(|(gpu, queue)| (gpu, over_queue(origins, queue)));
        let of_threads =
            trace.track_ids().filter_map(|thread| Some((thread, vec![of_samples(trace, origins, thread)?])));
        Self(of_gpus.chain(of_threads).collect())
    }
}

fn busiest_queues(trace: &Trace) -> HashMap<TrackId, Lane<'_>> {
    let busy = |lane: &Lane<'_>| {
        let (_, nanos) = lane.spans.totals(TimeRange::ALL);
        nanos
    };
    let mut busiest = HashMap::default();
    for lane in trace.lanes().filter(|lane| lane.depth == Some(0) && holds_gpu_work(trace, lane)) {
        let known = busiest.entry(trace.track(lane.track).parent.unwrap_or(lane.track)).or_insert(lane);
        if busy(&lane) > busy(known) {
            *known = lane;
        }
    }
    busiest
}

/// Between two probes. It is odd, so as to keep step with fewer loops.
fn stride(len: usize) -> usize {
    (len / PROBES) | 1
}

fn over_queue(origins: &Origins, Lane { track, spans, .. }: Lane<'_>) -> Vec<CodeRow> {
    let seen: Vec<Origin> =
        (0..spans.len()).step_by(stride(spans.len())).filter_map(|index| origins.of(spans.get(index))).collect();
    let lane = |level| CodeLane::Work(track, level);
    let row = |level| CodeRow { folded: lane(level), unfolded: Vec::new() };
    let has = |level: Level| seen.iter().any(|&origin| level.pick(origin).is_some());
    let outer = match seen.iter().map(|origin| origin.modules().count()).max().unwrap_or(0) {
        0 => has(Level::Line).then(|| row(Level::Line)),
        1 => Some(row(Level::InnermostModule)),
        depth => {
            let levels = (0..depth.min(MOST_LAYERS) - 1).map(Level::Module).chain([Level::InnermostModule]);
            Some(CodeRow { unfolded: levels.map(lane).collect(), ..row(Level::InnermostModule) })
        }
    };
    outer.into_iter().chain(has(Level::OutermostOperator).then(|| row(Level::OutermostOperator))).collect()
}

fn of_samples(trace: &Trace, origins: &Origins, thread: TrackId) -> Option<CodeRow> {
    let samples = Some(trace.host_samples(thread)).filter(|samples| !samples.is_empty())?;
    let seen = samples.iter().step_by(stride(samples.len())).filter_map(|sample| origins.of_sample(&sample));
    let depth = seen.map(|origin| telling_frames(origin).len()).max().unwrap_or(0).min(MOST_SAMPLED_FRAMES);
    let unfolded = (0..depth).map(|depth| CodeLane::Sampled(thread, depth)).collect();
    Some(CodeRow { folded: CodeLane::Doing(thread), unfolded })
}
