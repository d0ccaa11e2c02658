//! A run's steps, and what the GPUs did in each.

use std::ops::AddAssign;

use kernscope_formats::{Nanos, SpanId, TimeRange, median};
use serde::{Deserialize, Serialize};

use super::Frames;
use super::phases::{self, Phase, Steady};
use super::split::{Split, SplitSum};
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

    pub fn is_followed_by(&self, next: &Self) -> bool {
        self.number + 1 == next.number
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
    /// If the steps are frames.
    pub frames: Option<Frames>,
}

/// What the GPUs so far did in one step.
#[derive(Clone, Copy, Default)]
struct StepSum {
    /// Whether the range cuts it on any of them.
    is_cut: bool,
    range: Option<TimeRange>,
    splits: SplitSum,
    work: Work,
    has_hole: bool,
}

/// One for each leading mark.
pub(super) struct StepSums(Vec<StepSum>);

impl StepSums {
    pub fn new(marks: &Marks) -> Self {
        Self(vec![StepSum::default(); marks.leading.len()])
    }

    /// `swept` has one for each GPU of `marks`. `offset` is added to their times.
    pub fn add(&mut self, marks: &Marks, swept: &[Swept], offset: Nanos) {
        for (index, sum) in self.0.iter_mut().enumerate() {
            let parts = swept.iter().enumerate().filter_map(|(gpu, own)| own.steps.get(marks.counterpart(gpu, index)?));
            for part in parts {
                let Some(part) = part else {
                    sum.is_cut = true;
                    continue;
                };
                let range = part.range.shifted(offset);
                sum.range = Some(sum.range.map_or(range, |others| others.hull(range)));
                sum.splits.add(part.split);
                sum.work += part.work;
                sum.has_hole |= part.has_hole;
            }
        }
    }

    /// With no losses yet.
    pub fn steps(&self, marks: &Marks, holes: &Holes) -> Vec<Step> {
        let step = |(index, (mark, sum)): (usize, (&Mark, &StepSum))| Step {
            span: mark.span,
            number: marks.earlier + index + 1,
            range: sum.range.unwrap_or(mark.range),
            on_host: marks.are_on_host.then_some(mark.range),
            split: sum.splits.mean(),
            work: sum.work,
            lost_launches: 0,
            has_hole: if sum.range.is_some() { sum.has_hole } else { holes.within(mark.range) > 0 },
        };
        marks.leading.iter().zip(&self.0).enumerate().filter(|(_, (_, sum))| !sum.is_cut).map(step).collect()
    }
}

impl Steps {
    /// `swept` has one for each GPU, over `range`.
    pub(super) fn new(run: &Run, marks: &Marks, swept: &[Swept], range: TimeRange) -> Self {
        let mut sums = StepSums::new(marks);
        sums.add(marks, swept, 0);
        let all = sums.steps(marks, &Holes::of_run(&run.trace));
        let losses = Losses::new(run, &all, range, 0);
        Self::with_losses(marks, all, &losses, range.clip(run.trace.range())).with_frames(run)
    }

    pub(super) fn with_losses(marks: &Marks, mut all: Vec<Step>, losses: &Losses, range: TimeRange) -> Self {
        losses.flag(&mut all);
        let too_many = marks.are_too_many().then_some(marks.count as u64);
        Self::of_list(marks.source, marks.name.clone(), all, too_many, range)
    }

    fn of_list(source: Source, name: Option<String>, all: Vec<Step>, too_many: Option<u64>, range: TimeRange) -> Self {
        let (whole, lost): (Vec<Step>, _) = all.iter().copied().partition(Step::is_whole);
        let (phases, steady) = phases::find(&whole, range);
        let median = median(|| whole.iter().map(Step::length));
        Self { source, name, all, too_many, lost, median, worst: longest(&whole), phases, steady, frames: None }
    }

    pub(super) fn with_frames(self, run: &Run) -> Self {
        Self { frames: Frames::new(run, &self), ..self }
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

    /// How many steps' worth of work the steady range holds, with what is known of the steps that were left out.
    pub fn steady_worth(&self) -> Option<f64> {
        let Steady { first, last, steps, .. } = self.steady?;
        let nanos = |step: &Step| step.work.nanos as f64;
        let left_out: f64 = self.lost.iter().filter(|step| (first..=last).contains(&step.number)).map(nanos).sum();
        let beyond = if left_out > 0.0 { left_out / self.steady_steps().map(nanos).sum::<f64>().max(1.0) } else { 0.0 };
        Some(steps as f64 * (1.0 + beyond))
    }
}

/// The first of the longest.
pub(super) fn longest(steps: &[Step]) -> Option<Step> {
    steps.iter().copied().rev().max_by_key(Step::length)
}

/// Launches that have no work in the trace.
#[derive(Default)]
pub(super) struct Losses {
    /// By step.
    counts: Vec<u64>,
    has_graphs: bool,
}

impl Losses {
    /// `offset` puts the run on the clock of `steps`.
    pub fn new(run: &Run, steps: &[Step], range: TimeRange, offset: Nanos) -> Self {
        if steps.is_empty() {
            return Self::default();
        }
        let without_work = launches_without_work(run, range);
        let count =
            |step: &Step| without_work.within(step.on_host.unwrap_or(step.range).shifted(offset.saturating_neg()));
        Self { counts: steps.iter().map(count).collect(), has_graphs: without_work.has_graphs }
    }

    pub fn add(&mut self, other: &Self) {
        self.counts.resize(other.counts.len(), 0);
        self.counts.iter_mut().zip(&other.counts).for_each(|(sum, count)| *sum += count);
        self.has_graphs |= other.has_graphs;
    }

    fn flag(&self, steps: &mut [Step]) {
        let recorded = || steps.iter().zip(&self.counts).filter(|(step, _)| !step.has_hole);
        let Some(usual_work) = median(|| recorded().map(|(step, _)| step.work.count as Nanos)) else { return };
        // Some tools list a launch twice, as two layers of their API, and link only one.
        let in_every_step = recorded().map(|(_, &count)| count).min().unwrap_or(0);
        for (step, count) in steps.iter_mut().zip(&self.counts).filter(|(step, _)| !step.has_hole) {
            if (step.work.count as f64) < usual_work || (!self.has_graphs && in_every_step == 0) {
                step.lost_launches = count - in_every_step;
            }
        }
    }
}
