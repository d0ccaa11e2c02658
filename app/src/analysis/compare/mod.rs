//! What changed between runs, and how sure that is. `docs/compare.md` has the method and its error rates.

mod code;
mod conditions;
mod counters;
mod figure;
pub mod gate;
mod lines;
mod matching;
mod measure;
mod noise;
mod overall;
mod pairs;
mod side;
mod totals;

use kernscope_formats::{Progress, TimeRange};
use serde::Serialize;

pub use self::conditions::Note;
pub use self::figure::{Change, Doubt, Figure, Verdict};
use self::matching::Keys;
pub use self::noise::Noise;
use self::overall::Overall;
pub use self::overall::{Outside, StepChange, Unit};
use self::pairs::Rows;
pub use self::pairs::{Pair, Place};
use self::side::{Side, Sides};
use super::Run;
use super::report::{By, Facet};
use super::summary::Summary;

/// The chance of a false alarm in each overall figure. The rows share as much again.
const RISK: f64 = 0.02;

#[derive(Debug, thiserror::Error)]
pub enum CompareError {
    #[error("{base} and {new} have no {what} in common, so there is nothing to compare")]
    NothingInCommon { base: String, new: String, what: &'static str },
    #[error("{run} has no stacks or operators, so it cannot be compared by {what}: record it with stacks")]
    NoOrigins { run: String, what: &'static str },
    #[error(transparent)]
    Trace(#[from] kernscope_formats::Error),
}

impl CompareError {
    fn nothing_in_common(base: &Run, new: &Run, by: Option<By>) -> Self {
        let what = match by {
            Some(By::Task) => "task",
            Some(By::Code(Facet::Operator)) => "operator",
            Some(By::Code(Facet::Module)) => "module",
            Some(By::Code(Facet::Line)) => "line",
            Some(By::Code(Facet::Shape)) => "shape",
            Some(_) => "kernel",
            None => "kernel or task",
        };
        let has_no_origins = |run: &&Run| run.known_origins().is_some_and(|origins| origins.is_empty());
        match [base, new].into_iter().find(has_no_origins) {
            Some(run) if matches!(by, Some(By::Code(_))) => Self::NoOrigins { run: run.title.clone(), what },
            _ => Self::NothingInCommon { base: base.title.clone(), new: new.title.clone(), what },
        }
    }
}

/// A run, and the part of it to compare.
#[derive(Clone)]
pub struct Part {
    pub run: Run,
    pub range: TimeRange,
}

impl From<Run> for Part {
    fn from(run: Run) -> Self {
        Self { run, range: TimeRange::ALL }
    }
}

#[derive(Serialize)]
pub struct Comparison {
    pub by: By,
    /// What the overall figure and the rows' effects are for.
    pub unit: Unit,
    /// The time of all GPU work; with none, of the outermost tasks.
    pub overall: Figure,
    /// Where both sides have steady steps that can be set against each other.
    pub step: Option<StepChange>,
    pub outside: Option<Outside>,
    /// The noisier side's.
    pub noise: Noise,
    /// The largest effect first.
    pub pairs: Vec<Pair>,
    pub notes: Vec<Note>,
    #[serde(skip)]
    sides: Sides,
    #[serde(skip)]
    rows: Rows,
}

impl Comparison {
    pub fn of_runs(base: &Run, new: &Run, progress: &Progress) -> Result<Self, CompareError> {
        Self::new(&[base.clone().into()], &[new.clone().into()], None, progress)
    }

    /// Each side has one run at least. `by` is chosen from the runs if it is not given.
    pub fn new(base: &[Part], new: &[Part], by: Option<By>, progress: &Progress) -> Result<Self, CompareError> {
        // The overall figures rest on kernels or tasks, so they are the same whichever code the rows are of.
        let named = by.filter(|by| !matches!(by, By::Code(_)));
        let chosen = named.unwrap_or_else(|| matching::choose_rows(&base[0].run, &new[0].run));
        let parts = || base.iter().chain(new);
        parts().for_each(|part| part.run.start_summary());
        let all = parts().map(|part| Side::new(part, chosen, progress)).collect::<Result<_, _>>()?;
        let mut sides = Sides { all, base_count: base.len() };
        let keys = Keys::new(&sides, chosen);
        let is_by_code = named != by;
        if !is_by_code && !keys.has_any_in_common(&sides) {
            return Err(CompareError::nothing_in_common(&base[0].run, &new[0].run, by));
        }

        let clocks = conditions::clock_change(&sides, &keys);
        let difference = conditions::difference(&base[0].run, &new[0].run, clocks);
        // Another device's clock is part of what is compared, and no noise.
        if let Some(clocks) = clocks.filter(|_| !matches!(difference, Some(Note::DevicesDiffer { .. }))) {
            sides.all.iter_mut().for_each(|side| side.noise.clocks = clocks.abs() / 2.0);
        }
        let Overall { unit, figure, step, outside, scopes } = Overall::new(&sides, &keys);
        let rows = match by {
            Some(By::Code(facet)) => Rows::of_code(&mut sides, facet, &scopes, progress)?,
            _ => Rows::new(&sides, keys, &scopes),
        };
        if is_by_code && !rows.has_code_in_common(&sides) {
            return Err(CompareError::nothing_in_common(&base[0].run, &new[0].run, by));
        }
        let mut notes = Vec::from_iter(difference);
        if by.is_none() && chosen == By::Task && base[0].run.trace.gpu_totals().kernel_sum_ns > 0 {
            notes.push(Note::KernelsDoNotMatch);
        }
        let mut pairs = rows.pairs(&sides);
        if figure.unrecorded().is_some() {
            pairs.iter_mut().for_each(Pair::withhold_totals);
        }
        Ok(Self {
            by: by.unwrap_or(chosen),
            unit,
            overall: figure,
            step,
            outside,
            noise: sides.noisiest(),
            pairs,
            notes,
            sides,
            rows,
        })
    }

    /// The base's, and then the new ones.
    pub fn runs(&self) -> impl Iterator<Item = (&Run, &Summary)> {
        self.sides.all.iter().map(|side| (&side.run, &*side.summary))
    }

    pub fn base(&self) -> &Run {
        &self.sides.all[0].run
    }

    /// The fewer of the two sides'.
    pub fn runs_a_side(&self) -> usize {
        self.sides.runs_a_side()
    }

    pub fn has_gpu_work(&self) -> bool {
        self.sides.has_gpu_work()
    }

    /// A counter or a metric over all rows: added up if it is a count, and else weighted by time.
    pub fn quantity(&self, name: &str) -> Option<Figure> {
        Some(self.rows.quantity(&self.sides, name)?.withheld_for(self.overall.unrecorded()))
    }
}
