//! Adds up GPU work by its origin.

use foldhash::HashMap;
use itertools::Itertools;
use kernscope_formats::{CounterId, GroupId, Nanos, Progress, Result, Span, TimeRange};
use rayon::prelude::*;

use crate::analysis::attribution::tally::{Credit, Pass, RowTally, in_order, pieces};
use crate::analysis::origins::{Origin, OriginId, Origins};
use crate::analysis::timing::finished;
use crate::analysis::{Estimate, Run};

/// All that decides which rows a piece of work counts toward.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(in crate::analysis) struct Source {
    pub origin: Option<OriginId>,
    pub group: GroupId,
    /// A kernel's blocks along each axis, or else its work items.
    pub grid: Option<[u64; 3]>,
}

impl Source {
    pub fn of(origins: &Origins, work: Span<'_>) -> Self {
        let shape = work.shape();
        Self { origin: origins.of(work).map(Origin::id), group: work.group(), grid: shape.grid.or(shape.work_items) }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(in crate::analysis) struct WorkSum {
    pub count: u64,
    pub unfinished: u64,
    /// Only the time inside the range.
    pub nanos: Nanos,
}

impl std::ops::AddAssign for WorkSum {
    fn add_assign(&mut self, other: Self) {
        self.count += other.count;
        self.unfinished += other.unfinished;
        self.nanos = self.nanos.saturating_add(other.nanos);
    }
}

/// The kernels, copies and fills that ran in a range, in order of their sources.
pub(in crate::analysis) struct WorkByOrigin(pub Vec<(Source, WorkSum)>);

impl WorkByOrigin {
    pub fn new(run: &Run, origins: &Origins, range: TimeRange, progress: &Progress) -> Result<Self> {
        let work = run.trace.groups().filter(|group| group.kind.is_gpu_work());
        let pieces = pieces(work.map(|group| group.spans), range);
        progress.begin("Adding up by origin", pieces.len() as u64);
        let mut all = HashMap::<Source, WorkSum>::default();
        in_order(
            &pieces,
            progress,
            |(spans, indexes)| sums(origins, indexes.clone().map(|index| spans.get(index)), range),
            |sums| sums.into_iter().for_each(|(source, sum)| *all.entry(source).or_default() += sum),
        )?;
        Ok(Self(all.into_iter().sorted_unstable_by_key(|&(source, _)| source).collect()))
    }
}

fn sums<'a>(origins: &Origins, work: impl Iterator<Item = Span<'a>>, range: TimeRange) -> HashMap<Source, WorkSum> {
    let mut sums = HashMap::<Source, WorkSum>::default();
    for work in work.filter(|work| work.range().overlaps(range)) {
        let nanos = finished(work).map(|time| time.clip(range).duration());
        let sum = WorkSum { count: 1, unfinished: nanos.is_none().into(), nanos: nanos.unwrap_or(0) };
        *sums.entry(Source::of(origins, work)).or_default() += sum;
    }
    sums
}

/// Every quantity for each of `rows`, over the GPU work in `range` that `credit` gives to it.
///
/// The host's counters have no values: they say nothing of a kernel.
pub(in crate::analysis) fn values_of_work<'a>(
    run: &'a Run,
    range: TimeRange,
    rows: usize,
    credit: impl Fn(Span<'a>, &mut Vec<Credit>) + Sync + Copy,
    progress: &Progress,
) -> Result<Vec<Vec<Estimate>>> {
    let trace = &*run.trace;
    let fit = run.attribution();
    let mut tallies = vec![RowTally::new(run); rows];
    let wanted = |id: CounterId| trace.counter(id).device.is_some() && !fit.covers(id);
    let work = trace.groups().filter(|group| group.kind.is_gpu_work()).map(|group| group.spans);
    Pass { run, range, wanted, credit }.over(work, &mut tallies, progress)?;
    fit.share(run, range, credit, &mut tallies, progress)?;
    let estimates = |tally: RowTally| tally.estimates(run, |_| tally.launched.gpu_time, tally.launched.gpu_time);
    Ok(tallies.into_par_iter().map(estimates).collect())
}
