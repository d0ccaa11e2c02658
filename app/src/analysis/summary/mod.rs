//! Where the GPUs' time went: to compute, communication, copies or idling; by step, by gap and by rank.
//!
//! One sweep over each GPU's work, in time order, gives all of it. `docs/summary.md` has the definitions.

mod by_file;
mod clocks;
mod frames;
mod gaps;
mod idle_code;
mod meetings;
mod phases;
mod ranks;
mod split;
mod steps;
mod sweep;
mod traffic;

use std::sync::Arc;

use kernscope_formats::{Nanos, Progress, Result, TimeRange, Trace};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use self::by_file::{FileByFile, Survey};
pub use self::clocks::Clock;
pub use self::frames::{Frames, Pace, PaceSetter, Times};
use self::gaps::Causes;
pub use self::gaps::{Cause, CauseTotal, Gap, Gaps};
pub use self::idle_code::IdleCode;
pub use self::meetings::collective_of;
use self::meetings::{Call, Likenesses};
pub use self::phases::{Phase, PhaseKind, Steady};
pub use self::ranks::{Rank, Ranks};
pub use self::split::{Activity, Split};
pub use self::steps::{Step, Steps, Work};
use self::sweep::{Sweep, Swept};
pub use self::traffic::Traffic;
use super::gpus::GpuWork;
use super::steps::Marks;
use super::{Holes, Owners, Run};

/// Why a run's GPU time cannot be split.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Obstacle {
    NoGpuWork,
    NoStartTimes,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summary {
    /// From the first GPU work to the last, or else the range that was asked for.
    pub range: TimeRange,
    /// How many GPUs have work. With several, times are means over them.
    pub gpus: usize,
    pub split: Result<Split, Obstacle>,
    /// The kernels' durations added up, and the time under at least one.
    pub kernel_sum: Nanos,
    pub kernel_union: Nanos,
    /// How much of the range that was asked for lacks the GPU work of some process.
    pub unrecorded: Nanos,
    pub steps: Option<Steps>,
    pub gaps: Gaps,
    /// With two GPUs or more.
    pub ranks: Option<Ranks>,
    /// The most time first.
    pub traffic: Vec<Traffic>,
    /// The collectives' kernels that came too late in the range to be part of `ranks` and `traffic`.
    pub collectives_not_listed: u64,
}

impl Summary {
    /// Its steps are those of the whole run that lie in `range`, so it waits for the whole run's summary.
    pub fn new(run: &Run, range: TimeRange, progress: &Progress) -> Result<Arc<Self>> {
        let whole = run.summary(progress)?;
        let summary = match &whole.steps {
            _ if range.covers(run.trace.range()) => return Ok(whole.clone()),
            Some(steps) if steps.too_many.is_some() => Self::with_own_steps(run, range, progress)?,
            steps => {
                let steps = steps.as_ref().map(|steps| steps.within(range.clip(run.trace.range())).with_frames(run));
                Self { steps, ..Self::without_steps(run, range, progress)? }
            }
        };
        Ok(summary.into())
    }

    /// It reads only `range`.
    pub fn without_steps(run: &Run, range: TimeRange, progress: &Progress) -> Result<Self> {
        let work = || Self::sweep(run, &GpuWork::with_times(run), None, range, progress);
        run.cached_summary("summary without steps", range, progress, work)
    }

    /// Looks for steps in `range` alone.
    pub(super) fn with_own_steps(run: &Run, range: TimeRange, progress: &Progress) -> Result<Self> {
        let gpus = GpuWork::with_times(run);
        let marks = Marks::find(run, &gpus, range, progress)?;
        Self::sweep(run, &gpus, marks.as_ref(), range, progress)
    }

    fn sweep(
        run: &Run,
        gpus: &[GpuWork<'_>],
        marks: Option<&Marks>,
        range: TimeRange,
        progress: &Progress,
    ) -> Result<Self> {
        let trace = &*run.trace;
        let worked = gpus.iter().map(|gpu| gpu.extent).reduce(TimeRange::hull).unwrap_or(trace.range());
        let shown = if range.covers(trace.range()) { worked } else { range.clip(trace.range()) };
        let causes = Causes::new(run, run.origins(progress)?);
        let sweep = Sweep::new(run, &causes, range, shown, marks);
        progress.begin("Summarising", gpus.iter().map(|gpu| gpu.span_count(range)).sum());
        let swept = gpus.par_iter().enumerate().map(|(place, gpu)| sweep.over(place, gpu, progress));
        let swept: Vec<_> = swept.collect::<Result<_>>()?;

        let mut calls = calls(trace, &swept);
        let teams = meetings::pair(&mut calls);
        let split = Split::mean(swept.iter().map(|swept| swept.split));
        let kernel_sum: i128 = swept.iter().map(|swept| i128::from(swept.kernel_sum)).sum();
        let obstacle = || if GpuWork::all(trace).is_empty() { Obstacle::NoGpuWork } else { Obstacle::NoStartTimes };
        Ok(Self {
            range: shown,
            gpus: gpus.len(),
            split: split.ok_or_else(obstacle),
            kernel_sum: (kernel_sum / swept.len().max(1) as i128) as Nanos,
            kernel_union: split.map_or(0, |split| split.compute + split.communication),
            unrecorded: Holes::of_run(trace).within(range),
            steps: marks.map(|marks| Steps::new(run, marks, &swept, range)),
            gaps: Gaps::merge(&causes, swept.iter().map(|swept| &swept.gaps)),
            ranks: (gpus.len() > 1).then(|| Ranks::new(trace, gpus, &swept, &teams)),
            traffic: Traffic::all(&calls),
            collectives_not_listed: swept.iter().map(|swept| swept.collectives_not_listed).sum(),
        })
    }

    pub fn steady(&self) -> Option<&Steady> {
        self.steps.as_ref()?.steady.as_ref()
    }
}

/// Each GPU's part in collectives.
fn calls(trace: &Trace, swept: &[Swept]) -> Vec<Vec<Call>> {
    let owners = std::sync::LazyLock::new(|| Owners::new(trace));
    let of_gpu = |swept: &Swept| {
        let mut likenesses = Likenesses::default();
        let kernels = swept.collectives.iter().map(|&id| trace.span(id));
        kernels.map(|kernel| Call::new(kernel, kernel.group(), &owners, &mut likenesses)).collect()
    };
    swept.par_iter().map(of_gpu).collect()
}
