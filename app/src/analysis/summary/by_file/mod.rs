//! The summary of a job's ranks, from one file at a time. Its figures are those of the merged run.
//!
//! Each rank is swept as it would be there, and only sums are kept of it, with the times of its collectives. So memory
//! follows the largest rank, the steps and the names, and not the events of the job.

mod names;
mod sums;
mod survey;

use std::sync::Arc;

use foldhash::HashMap;
use kernscope_formats::import::RankFile;
use kernscope_formats::{GroupId, Progress, Result, TimeRange};

use self::names::Names;
use self::sums::{Sums, SweptRank};
pub use self::survey::Survey;
use super::steps::{Losses, StepSums};
use super::{Steps, Summary};
use crate::analysis::gpus::GpuWork;
use crate::analysis::report::{By, Report};
use crate::analysis::steps::{Mark, Marks, Recipe};
use crate::analysis::{Holes, Run, Timing};

/// A summary comes as that of a run which has the job's names, and none of its events.
pub struct FileByFile {
    survey: Survey,
    names: Names,
    recipe: Option<Recipe>,
    /// Those of the first rank that has the most steps, on the job's clock.
    leading: Option<Marks>,
}

impl FileByFile {
    /// `model` is the survey's, with any steps that the user chose.
    pub fn new(survey: Survey, model: &Run, progress: &Progress) -> Result<Self> {
        let recipe = Recipe::find(model, &survey.gpus_of(model), survey.model_file().offset(), survey.gpus, progress)?;
        let mut leader: Option<(Marks, Run)> = None;
        if let Some(recipe) = &recipe {
            let marks = |_, rank: &RankFile, run: Run| {
                let marks = recipe.marks(&run, &survey.gpus_of(&run), rank.offset())?;
                Ok(marks.map(|marks| (marks.with_leading_shifted(rank.offset()), run)))
            };
            survey.job.for_each("Finding steps", progress, marks, |_, own| {
                let count = |found: &Option<(Marks, Run)>| found.as_ref().map(|(marks, _)| marks.count);
                if count(&own) > count(&leader) {
                    leader = own;
                }
            })?;
        }
        let Some((marks, run)) = leader else {
            return Ok(Self { names: Names::new(&survey, std::iter::empty())?, survey, recipe, leading: None });
        };
        let name = |mark: &Mark| mark.span.map(|span| run.trace.span(span).name());
        let names = Names::new(&survey, marks.leading.iter().filter_map(name))?;
        let renamed = |mark: &Mark| Mark { span: name(mark).and_then(|name| names.mark(name)), ..*mark };
        let leading = Marks { leading: marks.leading.iter().map(renamed).collect(), by_gpu: Vec::new(), ..marks };
        Ok(Self { survey, names, recipe, leading: Some(leading) })
    }

    /// Of the whole job, with its steps.
    pub fn whole(&self, progress: &Progress) -> Result<Run> {
        let mut sums = Sums::default();
        let mut step_sums = self.leading.as_ref().map(StepSums::new);
        let sweep = |_, rank: &RankFile, run| SweptRank::new(self, rank, &run, TimeRange::ALL, true);
        self.survey.job.for_each("Summarising the ranks", progress, sweep, |rank, own| {
            if let Some((step_sums, marks)) = step_sums.as_mut().zip(own.marks.as_ref()) {
                step_sums.add(marks, &own.swept, rank.offset());
            }
            sums.add(own);
        })?;
        let (summary, origins) = sums.finish(self, TimeRange::ALL);
        let steps = self.leading.as_ref().zip(step_sums).map(|(marks, sums)| self.steps(marks, &sums, progress));
        let summary = Summary { steps: steps.transpose()?, ..summary };
        Ok(self.names.run.with_results(summary.into(), origins))
    }

    /// Of `range`, with those of `steps` that lie in it.
    pub fn within(&self, range: TimeRange, steps: Option<&Steps>, progress: &Progress) -> Result<Run> {
        let mut sums = Sums::default();
        let sweep = |_, rank: &RankFile, run| SweptRank::new(self, rank, &run, range, false);
        self.survey.job.for_each("Summarising the ranks", progress, sweep, |_, own| sums.add(own))?;
        let (summary, origins) = sums.finish(self, range);
        let inside = |steps: &Steps| Steps { too_many: steps.too_many, ..steps.within(range.clip(self.range())) };
        Ok(self.names.run.with_results(Arc::new(Summary { steps: steps.map(inside), ..summary }), origins))
    }

    /// Each kernel's count and total in `range`.
    pub fn kernels(&self, range: TimeRange, progress: &Progress) -> Result<Report> {
        let totals = |_, rank: &RankFile, run: Run| {
            let report = Report::of_totals(&run, By::Kernel, range.shifted(rank.offset().saturating_neg()));
            let renamed = |group: GroupId| self.names.kernel(run.trace.group(group).name);
            Ok(Vec::from_iter(report.rows.iter().filter_map(|row| Some((renamed(row.group)?, row.timing)))))
        };
        let mut sums = HashMap::<GroupId, Timing>::default();
        self.survey.job.for_each("Adding up the kernels", progress, totals, |_, totals| {
            for (kernel, timing) in totals {
                let sum = sums.entry(kernel).or_default();
                sum.count += timing.count;
                sum.unfinished += timing.unfinished;
                sum.total = sum.total.saturating_add(timing.total);
            }
        })?;
        Ok(Report::of_timings(&self.names.run, By::Kernel, range, sums.into_iter()))
    }

    fn range(&self) -> TimeRange {
        self.names.run.trace.range()
    }

    /// What the split of `range` is of.
    fn shown(&self, range: TimeRange) -> TimeRange {
        if range.covers(self.range()) { self.survey.worked } else { range.clip(self.range()) }
    }

    /// A rank's own steps beside the leading ones, all on its clock.
    fn marks_of(&self, rank: &RankFile, run: &Run, gpus: &[GpuWork<'_>]) -> Result<Option<Marks>> {
        let Some((recipe, leading)) = self.recipe.as_ref().zip(self.leading.as_ref()) else { return Ok(None) };
        let marks = leading.with_leading_shifted(rank.offset().saturating_neg());
        let by_gpu = match recipe.marks(run, gpus, rank.offset())? {
            Some(own) => own.by_gpu,
            None if marks.are_on_host => vec![Arc::default(); gpus.len()],
            // A rank that runs another part of the model lacks the anchor.
            None => vec![marks.leading.clone(); gpus.len()],
        };
        Ok(Some(Marks { by_gpu, ..marks }))
    }

    /// When a step ran is known only after all ranks, so its lost launches take another pass.
    fn steps(&self, marks: &Marks, sums: &StepSums, progress: &Progress) -> Result<Steps> {
        let all = sums.steps(marks, &Holes::of_run(&self.names.run.trace));
        let mut losses = Losses::default();
        let of_rank = |_, rank: &RankFile, run| Ok(Losses::new(&run, &all, TimeRange::ALL, rank.offset()));
        self.survey.job.for_each("Looking for lost kernels", progress, of_rank, |_, own| losses.add(&own))?;
        Ok(Steps::with_losses(marks, all, &losses, self.range()))
    }
}
