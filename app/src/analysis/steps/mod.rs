//! Where a run's steps begin and end: as the program marked them, or else as its launches repeat.
//!
//! `docs/steps.md` has the method. The summary then says what the GPUs did in each.

mod cutting;
mod inferred;
mod levels;
mod losses;
mod marked;
mod recipe;
mod repeats;

use std::sync::Arc;

use kernscope_formats::{Nanos, Progress, Result, SpanId, TimeRange};
use serde::{Deserialize, Serialize};

pub(super) use self::losses::launches_without_work;
pub use self::marked::StepName;
pub(super) use self::recipe::Recipe;
use super::Run;
use super::gpus::GpuWork;

/// With more in a range, they are only counted.
const MOST_STEPS: usize = 200_000;
/// A task that repeats less often than this, around many inferred steps, is an epoch or a request.
const FEW_REPEATS: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Marked,
    Inferred,
}

/// One step, before the GPU's time is laid over it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mark {
    pub range: TimeRange,
    /// The task, frame or marker, if there is one.
    pub span: Option<SpanId>,
}

/// The steps in a range of a run.
#[derive(Clone)]
pub struct Marks {
    pub source: Source,
    /// What the marks are called. Inferred steps have no name.
    pub name: Option<String>,
    /// How many there are. The lists are empty if that is too many.
    pub count: usize,
    /// How many came before the range.
    pub(super) earlier: usize,
    /// Whether they are on the host's clock, so that work belongs to the step that launched it. Otherwise it belongs to
    /// the one that it ran in.
    pub(super) are_on_host: bool,
    /// Those of the host or the GPU that stands for all.
    pub(super) leading: Arc<[Mark]>,
    /// For each GPU.
    pub(super) by_gpu: Vec<Arc<[Mark]>>,
}

impl Marks {
    /// `None` where nothing repeats.
    pub fn of_run(run: &Run, progress: &Progress) -> Result<Option<Self>> {
        Self::find(run, &GpuWork::with_times(run), TimeRange::ALL, progress)
    }

    pub(super) fn find(run: &Run, gpus: &[GpuWork<'_>], range: TimeRange, progress: &Progress) -> Result<Option<Self>> {
        if let Some(name) = run.step_name().cloned().or_else(|| StepName::of_real_marks(run)) {
            return name.marks(run, gpus, range, progress).map(Some);
        }
        let inferred = inferred::find(run, gpus, range, progress)?;
        let Some(name) = StepName::of_repeated_task(run) else { return Ok(inferred) };
        let tasks = name.marks(run, gpus, range, progress)?;
        // The program's own task names the step, unless it is a layer of one or holds many.
        let is_at_another_level = |inferred: &Self| {
            tasks.count >= 2 * inferred.count || (tasks.count < FEW_REPEATS && inferred.count >= 3 * tasks.count)
        };
        Ok(inferred.filter(is_at_another_level).or(Some(tasks)))
    }

    /// The same, with the leading steps `offset` later.
    pub(super) fn with_leading_shifted(&self, offset: Nanos) -> Self {
        let leading = self.leading.iter().map(|&mark| Mark { range: mark.range.shifted(offset), ..mark });
        Self { leading: leading.collect(), ..self.clone() }
    }

    pub(super) fn are_too_many(&self) -> bool {
        self.count > self.leading.len()
    }

    /// Which of a GPU's steps is the leading step `index`: the same in order, or else in time.
    pub(super) fn counterpart(&self, gpu: usize, index: usize) -> Option<usize> {
        let own = &self.by_gpu[gpu];
        if own.len() == self.leading.len() {
            return Some(index);
        }
        let TimeRange { start, end } = self.leading[index].range;
        let middle = start.midpoint(end);
        let found = own.partition_point(|mark| mark.range.end <= middle);
        own.get(found).filter(|mark| mark.range.start <= middle).map(|_| found)
    }
}
