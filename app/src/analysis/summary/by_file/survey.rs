//! What must be known of all ranks before any is summarised.

use foldhash::HashSet;
use kernscope_formats::import::RankFile;
use kernscope_formats::{Kind, Progress, Result, TimeRange};

use crate::analysis::gpus::GpuWork;
use crate::analysis::steps::Recipe;
use crate::analysis::summary::Obstacle;
use crate::analysis::{RankRuns, Run};

pub struct Survey {
    pub(super) job: RankRuns,
    /// Why no GPU of any rank counts.
    pub(super) obstacle: Option<Obstacle>,
    pub(super) gpus: usize,
    /// From the first GPU work to the last, on the job's clock.
    pub(super) worked: TimeRange,
    pub(super) kernels: HashSet<String>,
    /// The place of the rank whose steps stand for all.
    model: usize,
}

/// Of one rank.
struct Facts {
    place: usize,
    extents: Vec<TimeRange>,
    has_times: bool,
    kernels: Vec<String>,
    fitness: (bool, u64),
}

impl Facts {
    fn new(place: usize, rank: &RankFile, run: &Run) -> Self {
        let gpus = GpuWork::all(&run.trace);
        let kernels = run.trace.groups().filter(|group| group.kind == Kind::Kernel);
        Self {
            place,
            extents: gpus.iter().map(|gpu| gpu.extent.shifted(rank.offset())).collect(),
            has_times: GpuWork::with_times(run).len() == gpus.len(),
            kernels: kernels.map(|group| group.name.into()).collect(),
            fitness: Recipe::fitness(run, &gpus),
        }
    }
}

impl Survey {
    pub fn new(job: RankRuns, progress: &Progress) -> Result<Self> {
        let mut extents = Vec::new();
        let mut has_times = job.files.outline().facts().has_kernel_times;
        let mut kernels = HashSet::default();
        let mut model = 0;
        let mut best_fitness = None;
        let facts = |place, rank: &RankFile, run| Ok(Facts::new(place, rank, &run));
        job.for_each("Looking at the ranks", progress, facts, |_, facts| {
            extents.extend(facts.extents);
            has_times &= facts.has_times;
            kernels.extend(facts.kernels);
            if Some(facts.fitness) > best_fitness {
                best_fitness = Some(facts.fitness);
                model = facts.place;
            }
        })?;
        let obstacle = match has_times {
            _ if extents.is_empty() => Some(Obstacle::NoGpuWork),
            false => Some(Obstacle::NoStartTimes),
            true => None,
        };
        extents.retain(|_| has_times);
        let gpus = extents.len();
        let worked = extents.into_iter().reduce(TimeRange::hull).unwrap_or(job.files.outline().range());
        Ok(Self { job, obstacle, gpus, worked, kernels, model })
    }

    /// The rank whose steps stand for all: the busiest, of those that mark them if any does.
    pub fn model(&self) -> Result<Run> {
        Ok(self.job.run_of(self.job.files.open(self.model_file())?))
    }

    pub(super) fn model_file(&self) -> &RankFile {
        &self.job.files.ranks()[self.model]
    }

    /// Those of one rank that count.
    pub(super) fn gpus_of<'a>(&self, run: &'a Run) -> Vec<GpuWork<'a>> {
        if self.obstacle.is_some() { Vec::new() } else { GpuWork::all(&run.trace) }
    }
}
