//! Which part of a run is replayed.

use kernscope_formats::TimeRange;

use crate::analysis::Holes;
use crate::analysis::gpus::GpuWork;
use crate::analysis::summary::{PaceSetter, Step, Summary};

/// Steps are taken until they hold so much work. More would cost time and tell nothing new.
const ENOUGH_WORK: u64 = 30_000;
/// A loader gives its batches in bursts, so whole rounds of this many steps are taken.
pub(super) const ROUND: usize = 8;
/// No more work than this is ever replayed.
const MOST_WORK: usize = 250_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    pub range: TimeRange,
    /// How many steady steps it holds, if it is made of steps.
    pub steps: Option<usize>,
    /// Whether it is only a part of what was asked for, and does not stand for the rest.
    pub is_cut: bool,
    /// Whether its steps are frames that would come no sooner if they were ready sooner.
    pub is_paced_by_display: bool,
}

impl Window {
    pub(super) fn new(summary: &Summary, gpu: &GpuWork<'_>, holes: &Holes) -> Self {
        let whole = Self::of_steps(summary).unwrap_or_else(|| Self::recorded(summary.range.clip(gpu.extent), holes));
        match gpu.work(whole.range).nth(MOST_WORK) {
            Some((next, _)) if next.start < whole.range.end => {
                Self { range: TimeRange::new(whole.range.start, next.start), steps: None, is_cut: true, ..whole }
            }
            _ => whole,
        }
    }

    /// The longest part of `range` that was recorded. In the rest, the GPU would seem to wait for the host.
    fn recorded(range: TimeRange, holes: &Holes) -> Self {
        let longest = holes.around(range).max_by_key(|part| part.duration()).unwrap_or(TimeRange::instant(range.start));
        Self { range: longest, steps: None, is_cut: longest != range, is_paced_by_display: false }
    }

    fn of_steps(summary: &Summary) -> Option<Self> {
        let steady: Vec<&Step> = summary.steps.as_ref()?.steady_steps().collect();
        let unbroken = steady.chunk_by(|step, next| step.is_followed_by(next)).max_by_key(|steps| steps.len())?;
        let work_in_a_step = unbroken[0].work.count / summary.gpus.max(1) as u64;
        let enough = (ENOUGH_WORK / work_in_a_step.max(1)) as usize;
        let most = if enough < ROUND { enough.max(1).next_power_of_two() } else { enough.next_multiple_of(ROUND) };
        let steps = &unbroken[..most.min(unbroken.len())];
        let mut range = steps.iter().map(|step| step.range).reduce(TimeRange::hull)?;
        // A step's range covers that step on every GPU, and so is longer than it is on any one.
        if let Some(last) = steps.last().filter(|_| summary.gpus > 1) {
            range.end = range.end.min(last.range.start.saturating_add(last.length()));
        }
        let pace = summary.steps.as_ref()?.frames.and_then(|frames| frames.pace);
        let is_paced_by_display = pace.is_some_and(|pace| pace.set_by == PaceSetter::Display);
        Some(Self { range, steps: Some(steps.len()), is_cut: false, is_paced_by_display })
    }

    /// A total over the window, for one step; or as it is, where there are no steps.
    pub fn for_a_step(&self, total: f64) -> f64 {
        total / self.steps.unwrap_or(1) as f64
    }
}
