//! Replays a GPU's steady steps with something changed, to see how long they would take. `docs/explain.md` has the model.
//!
//! The calls and the work become a graph of moments. Unchanged, it gives back the recorded times exactly. Building it
//! costs a sort of a bounded number of events, and each replay one pass over them.

mod build;
mod events;
mod graph;
mod links;
mod pauses;
mod vocabulary;
mod window;

use std::ops::Range;

use itertools::Itertools;
use kernscope_formats::{Nanos, Progress, Result, Span, TimeRange, TrackId};

use self::build::Built;
pub use self::events::CallKind;
use self::events::Events;
use self::graph::Graph;
pub use self::graph::{Change, EdgeId, Part, Stretch};
use self::pauses::PauseReader;
pub use self::pauses::{Input, LEAST_PAUSE, Pause, Share};
pub use self::window::Window;
use super::gpus::GpuWork;
use super::origins::OriginId;
use super::summary::Summary;
use super::{Holes, Run};

/// How the host got to a call from the one before.
#[derive(Clone, Copy, Debug)]
pub enum Approach {
    Direct {
        nanos: Nanos,
        edge: EdgeId,
    },
    Paused {
        pause: Pause,
        waiting: EdgeId,
        /// Holds the input back until the time at which it came, where its makers cannot keep up.
        supply: Option<EdgeId>,
        working: EdgeId,
    },
}

/// A wait for the GPU that only a thread's stack shows.
#[derive(Clone, Copy, Debug)]
pub struct UnseenWait {
    pub range: TimeRange,
    pub origin: OriginId,
    pub edge: EdgeId,
}

#[derive(Clone, Debug)]
pub struct Call<'a> {
    pub span: Span<'a>,
    pub range: TimeRange,
    pub kind: CallKind,
    /// What it launched, as places in [`Replay::work`].
    pub work: Range<usize>,
    /// Before its approach.
    pub unseen_wait: Option<UnseenWait>,
    pub approach: Approach,
    /// Its own time, without any wait.
    pub cost: EdgeId,
    /// From the work that it cannot return before.
    pub wait: Option<EdgeId>,
}

impl Call<'_> {
    /// It costs nothing, and waits for nothing.
    pub fn removal(&self) -> impl Iterator<Item = Change> + use<> {
        self.wait.map(Change::Cut).into_iter().chain([Change::Scale(self.cost, 0.0)])
    }

    /// The host gets to it at once, unless it pauses on the way.
    pub fn direct_approach(&self) -> Option<Change> {
        match self.approach {
            Approach::Direct { edge, .. } => Some(Change::Scale(edge, 0.0)),
            Approach::Paused { .. } => None,
        }
    }

    /// It costs nothing, nor does the way to it. It still waits.
    pub fn at_no_cost(&self) -> impl Iterator<Item = Change> + use<> {
        self.direct_approach().into_iter().chain([Change::Scale(self.cost, 0.0)])
    }
}

#[derive(Clone, Debug)]
pub struct Work<'a> {
    pub span: Span<'a>,
    /// Cut to the window.
    pub range: TimeRange,
    /// Its launch, as a place in [`Replay::calls`].
    pub call: Option<usize>,
    pub run: EdgeId,
    /// A long gap before it, if it has no launch to account for that.
    pub unexplained: Option<(TimeRange, EdgeId)>,
}

pub struct Replay<'a> {
    pub window: Window,
    /// The track of the GPU that is replayed.
    pub gpu: TrackId,
    /// Which of the summary's ranks that is.
    pub rank: usize,
    /// By start.
    pub calls: Vec<Call<'a>>,
    /// In the order in which it was queued.
    pub work: Vec<Work<'a>>,
    /// Holds the steps to their length, where the makers of their input cannot keep up.
    pub pace: Option<EdgeId>,
    graph: Graph,
}

impl<'a> Replay<'a> {
    /// Of the summary's steady steps, or else of its range. `None` if no GPU work with real times lies there.
    pub fn new(run: &'a Run, summary: &Summary, progress: &Progress) -> Result<Option<Self>> {
        let origins = run.origins(progress)?;
        progress.begin("Replaying the steps", 0);
        let rank = typical_rank(summary);
        let gpus = GpuWork::with_times(run);
        let Some(gpu) = gpus.get(rank) else { return Ok(None) };
        let window = Window::new(summary, gpu, &Holes::of_gpu(&run.trace, gpu.track));
        let events = Events::new(run, gpu, window.range);
        if events.work.is_empty() || window.range.duration() == 0 {
            return Ok(None);
        }
        progress.advance(0)?;
        let Built { graph, calls, work, pace } =
            build::build(&events, window, &mut PauseReader::new(&run.trace, origins));
        Ok(Some(Self { window, gpu: gpu.track, rank, calls, work, pace, graph }))
    }

    /// How long a step would take with these changes; or the whole window, where it has no steps.
    pub fn length<'b>(&self, changes: impl IntoIterator<Item = &'b Change>) -> f64 {
        self.window.for_a_step(self.graph.end(changes).saturating_sub(self.window.range.start) as f64)
    }

    /// What the window's end waited for, at each of its times.
    pub fn critical_path(&self) -> Vec<Stretch> {
        self.graph.critical_path(self.window.range)
    }
}

/// The middle one of those that wait much. Its collectives show the wait for a slow rank, which neither that rank's own
/// nor those of another process group do.
fn typical_rank(summary: &Summary) -> usize {
    let Some(ranks) = &summary.ranks else { return 0 };
    if ranks.collectives == 0 {
        return ranks.slowest;
    }
    let waiting = |&rank: &usize| ranks.all[rank].waiting;
    let most = ranks.all.iter().map(|rank| rank.waiting).max().unwrap_or(0);
    let waiters = (0..ranks.all.len()).filter(|rank| waiting(rank) >= most / 2).sorted_by_key(waiting).collect_vec();
    waiters.get(waiters.len() / 2).copied().unwrap_or(0)
}
