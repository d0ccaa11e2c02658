//! A run's steps, and what the GPUs did in each.

use std::sync::Arc;

use itertools::Itertools;
use kernscope_formats::{Group, Kind, Nanos, SpanId, TimeRange, Trace, TrackId, median};

use super::gpus::{Gpu, host_of};
use super::split::Split;
use super::sweep::Swept;
use crate::analysis::iterations::{Iterations, stem};
use crate::analysis::timing::finished;

/// With more in a range, they are only counted.
const MOST_STEPS: u64 = 200_000;
/// Tasks with these names are steps even where much happens between them.
const STEP_NAMES: [&str; 5] = ["step", "ProfilerStep", "iteration", "iter", "batch"];

#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// The task or frame, on the first rank.
    pub span: SpanId,
    /// Its place in the run, from 1.
    pub number: usize,
    /// When the GPUs were on it; with no GPU, when the host was.
    pub range: TimeRange,
    pub split: Option<Split>,
}

impl Step {
    pub fn length(&self) -> Nanos {
        self.split.map_or(self.range.duration(), Split::whole)
    }
}

#[derive(Clone, Debug)]
pub struct Steps {
    pub name: String,
    /// Empty if there are too many to list.
    pub all: Arc<[Step]>,
    /// How many there are, on all ranks together, if that is too many.
    pub too_many: Option<u64>,
    pub median: Option<f64>,
    pub worst: Option<Step>,
}

type Marked = Vec<(SpanId, TimeRange)>;

/// The steps as each host marked them.
pub(super) struct Marks {
    name: String,
    too_many: Option<u64>,
    /// How many came before the range.
    earlier: usize,
    /// The host with the most comes first.
    hosts: Vec<(Option<TrackId>, Marked)>,
}

fn groups<'a>(trace: &'a Trace, name: &str) -> impl Iterator<Item = Group<'a>> {
    trace.groups().filter(move |group| {
        matches!(group.kind, Kind::Frame | Kind::Task) && !group.is_projected && stem(group.name) == name
    })
}

/// Too many repeats to look at one by one are steps if they fill half of the run.
fn is_step(trace: &Trace, name: &str) -> bool {
    if STEP_NAMES.iter().any(|known| known.eq_ignore_ascii_case(name)) {
        return true;
    }
    if groups(trace, name).map(|group| group.count).sum::<u64>() > MOST_STEPS {
        return groups(trace, name).map(|group| group.total as f64).sum::<f64>()
            >= trace.range().duration() as f64 / 2.0;
    }
    groups(trace, name).any(|group| group.kind == Kind::Frame) || Iterations::named(trace, name).holds_the_work(trace)
}

impl Marks {
    pub fn find(trace: &Trace, range: TimeRange) -> Option<Self> {
        let name = Iterations::candidates(trace).into_iter().take(3).find(|name| is_step(trace, name))?;
        let count = groups(trace, &name).map(|group| group.spans.totals(range).0).sum();
        if count > MOST_STEPS {
            return Some(Self { name, too_many: Some(count), earlier: 0, hosts: Vec::new() });
        }
        let spans = groups(trace, &name).flat_map(|group| group.spans.overlapping(range));
        let inside = spans.filter_map(|span| Some((span, finished(span).filter(|&time| range.covers(time))?)));
        let by_host = inside.map(|(span, time)| (host_of(trace, span.track()), (span.id(), time))).into_group_map();
        let mut hosts: Vec<(_, Marked)> = by_host.into_iter().collect();
        for (_, steps) in &mut hosts {
            steps.sort_unstable_by_key(|&(id, time)| (time.start, std::cmp::Reverse(time.end), id));
            steps.dedup_by(|next, kept| next.1.start < kept.1.end);
        }
        hosts.sort_unstable_by_key(|(host, steps)| (std::cmp::Reverse(steps.len()), *host));
        let earlier =
            groups(trace, &name).map(|group| group.spans.count_before(range.start)).sum::<usize>() / hosts.len().max(1);
        Some(Self { name, too_many: None, earlier, hosts })
    }

    pub fn of(&self, host: Option<TrackId>) -> &[(SpanId, TimeRange)] {
        self.hosts.iter().find(|(other, _)| *other == host).map_or(&[], |(_, steps)| steps)
    }

    /// Which of a host's steps is the first host's step `index`: the same in order, or else in time.
    fn counterpart(&self, host: Option<TrackId>, index: usize) -> Option<usize> {
        let (own, first) = (self.of(host), &self.hosts[0].1);
        let middle = first[index].1.start.midpoint(first[index].1.end);
        let at = own.partition_point(|(_, time)| time.end <= middle);
        if own.len() == first.len() {
            Some(index)
        } else {
            own.get(at).filter(|step| step.1.start <= middle).map(|_| at)
        }
    }

    pub fn into_steps(self, gpus: &[Gpu<'_>], swept: &[Swept]) -> Steps {
        let step = |(index, &(span, time)): (usize, &(SpanId, TimeRange))| {
            let parts =
                gpus.iter().zip(swept).filter_map(|(gpu, swept)| swept.steps.get(self.counterpart(gpu.host, index)?));
            let parts: Vec<(TimeRange, Split)> = parts.copied().collect::<Option<_>>()?;
            let range = parts.iter().map(|&(range, _)| range).reduce(TimeRange::hull).unwrap_or(time);
            Some(Step {
                span,
                number: self.earlier + index + 1,
                range,
                split: Split::mean(parts.iter().map(|&(_, split)| split)),
            })
        };
        let marked = self.hosts.first().map_or(&[][..], |(_, steps)| steps);
        let all: Arc<[Step]> = marked.iter().enumerate().filter_map(step).collect();
        let (median, worst) =
            (median(|| all.iter().map(Step::length)), all.iter().copied().rev().max_by_key(Step::length));
        Steps { name: self.name, all, too_many: self.too_many, median, worst }
    }
}
