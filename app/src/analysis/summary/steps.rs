//! A run's steps, and what the GPUs did in each.

use std::ops::AddAssign;

use kernscope_formats::{Nanos, SpanId, TimeRange, median};
use serde::{Deserialize, Serialize};

use super::phases::{self, Phase, Steady};
use super::split::Split;
use super::sweep::Swept;
use crate::analysis::steps::{Mark, Marks, Source, launches_without_work};
use crate::analysis::{Holes, Run};

/// Kernels, copies and fills.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Work {
    pub count: u64,
    /// Their durations, added up.
    pub nanos: Nanos,
}

impl AddAssign for Work {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.count += other.count;
        self.nanos = self.nanos.saturating_add(other.nanos);
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Step {
    /// The task, frame or marker, on the first rank.
    pub span: Option<SpanId>,
    /// Its place in the run, from 1.
    pub number: usize,
    /// When the GPUs were on it; with no GPU, when the host was.
    pub range: TimeRange,
    /// When the host was on it, where it was marked there.
    pub on_host: Option<TimeRange>,
    pub split: Option<Split>,
    /// On all GPUs, up to the next step.
    pub work: Work,
    /// Its launches whose kernels the trace lacks. With any, its figures are not the program's.
    pub lost_launches: u64,
    /// Whether work went unrecorded while it was launched or run. Then its figures are not the program's either.
    pub has_hole: bool,
}

impl Step {
    pub fn length(&self) -> Nanos {
        self.split.map_or(self.range.duration(), Split::whole)
    }

    pub fn is_whole(&self) -> bool {
        self.lost_launches == 0 && !self.has_hole
    }

    /// Its length over `median`, less one.
    pub fn against(&self, median: Option<f64>) -> Option<f64> {
        median.filter(|&median| median > 0.0).map(|median| self.length() as f64 / median - 1.0)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Steps {
    pub source: Source,
    /// What the marks are called. Inferred steps have no name.
    pub name: Option<String>,
    /// Empty if there are too many to list.
    pub all: Vec<Step>,
    /// How many there are, on all ranks together, if that is too many.
    pub too_many: Option<u64>,
    /// Those whose kernels were lost, or not all recorded.
    pub lost: Vec<Step>,
    /// Of the whole ones.
    pub median: Option<f64>,
    pub worst: Option<Step>,
    pub phases: Vec<Phase>,
    pub steady: Option<Steady>,
}

impl Steps {
    /// `swept` has one for each GPU, over `range`.
    pub(super) fn new(run: &Run, marks: &Marks, swept: &[Swept], range: TimeRange) -> Self {
        let holes = Holes::of_run(&run.trace);
        let step = |(index, mark): (usize, &Mark)| {
            let of_gpus =
                swept.iter().enumerate().filter_map(|(gpu, own)| own.steps.get(marks.counterpart(gpu, index)?));
            let parts: Vec<_> = of_gpus.copied().collect::<Option<_>>()?;
            let mut work = Work::default();
            parts.iter().for_each(|part| work += part.work);
            let range = parts.iter().map(|part| part.range).reduce(TimeRange::hull).unwrap_or(mark.range);
            let has_hole =
                if parts.is_empty() { holes.within(range) > 0 } else { parts.iter().any(|part| part.has_hole) };
            Some(Step {
                span: mark.span,
                number: marks.earlier + index + 1,
                range,
                on_host: marks.are_on_host.then_some(mark.range),
                split: Split::mean(parts.iter().map(|part| part.split)),
                work,
                lost_launches: 0,
                has_hole,
            })
        };
        let mut all: Vec<Step> = marks.leading.iter().enumerate().filter_map(step).collect();
        flag_losses(run, &mut all, range);
        let too_many = marks.are_too_many().then_some(marks.count as u64);
        Self::of_list(marks.source, marks.name.clone(), all, too_many, range.clip(run.trace.range()))
    }

    fn of_list(source: Source, name: Option<String>, all: Vec<Step>, too_many: Option<u64>, range: TimeRange) -> Self {
        let (whole, lost): (Vec<Step>, _) = all.iter().copied().partition(Step::is_whole);
        let (phases, steady) = phases::find(&whole, range);
        let median = median(|| whole.iter().map(Step::length));
        Self { source, name, all, too_many, lost, median, worst: longest(&whole), phases, steady }
    }

    /// Those that lie wholly in `range`, under the same numbers.
    pub(super) fn within(&self, range: TimeRange) -> Self {
        let inside = self.all.iter().copied().filter(|step| range.covers(step.range)).collect();
        Self::of_list(self.source, self.name.clone(), inside, None, range)
    }

    pub fn whole(&self) -> impl Iterator<Item = &Step> {
        self.all.iter().filter(|step| step.is_whole())
    }

    /// The whole steps of the steady state.
    pub fn steady_steps(&self) -> impl Iterator<Item = &Step> {
        let numbers = self.steady.as_ref().map(|steady| steady.first..=steady.last);
        self.whole().filter(move |step| numbers.as_ref().is_some_and(|numbers| numbers.contains(&step.number)))
    }
}

/// The first of the longest.
pub(super) fn longest(steps: &[Step]) -> Option<Step> {
    steps.iter().copied().rev().max_by_key(Step::length)
}

fn flag_losses(run: &Run, steps: &mut [Step], range: TimeRange) {
    let recorded = || steps.iter().filter(|step| !step.has_hole);
    let Some(usual_work) = median(|| recorded().map(|step| step.work.count as Nanos)) else { return };
    let without_work = launches_without_work(run, range);
    let count = |step: &Step| without_work.within(step.on_host.unwrap_or(step.range));
    // Some tools list a launch twice, as two layers of their API, and link only one.
    let in_every_step = recorded().map(count).min().unwrap_or(0);
    for step in steps.iter_mut().filter(|step| !step.has_hole) {
        if (step.work.count as f64) < usual_work || (!without_work.has_graphs && in_every_step == 0) {
            step.lost_launches = count(step) - in_every_step;
        }
    }
}
