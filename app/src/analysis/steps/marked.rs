//! Steps that the program marked, or that the user names.

use std::cmp::Reverse;
use std::sync::Arc;

use itertools::Itertools;
use kernscope_formats::{Group, GroupId, Kind, Nanos, Progress, Result, Role, Span, TimeRange, Trace, TrackId};

use super::cutting::{Anchor, Loop};
use super::{MOST_STEPS, Mark, Marks, Source, inferred};
use crate::analysis::gpus::{GpuWork, host_of};
use crate::analysis::report::marker_interval;
use crate::analysis::timing::finished;
use crate::analysis::{Run, stem};

/// A task is the step only if its repeats take this share of their stretch, and launch this share of the GPU's work.
const LEAST_COVER: f64 = 0.5;
/// So many tasks are tried, those with the most time.
const TASKS_TRIED: usize = 3;
/// So many launches of each kernel, evenly spread, tell whether a task holds the work.
const LAUNCHES_PROBED: usize = 64;

/// The spans that mark a run's steps.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct StepName {
    name: String,
    /// All of one kind.
    groups: Vec<GroupId>,
}

/// What the names of one loop's steps share: `step[DECODE bs=31]` is a `step`.
fn first_word(name: &str) -> &str {
    name.split(|c: char| !c.is_alphabetic()).next().unwrap_or(name)
}

fn on_host(trace: &Trace) -> impl Iterator<Item = Group<'_>> {
    trace.groups().filter(|group| !group.is_projected && group.finished > 0)
}

impl StepName {
    /// `group`, and those that differ from it only in a closing number.
    pub fn of_group(trace: &Trace, group: GroupId) -> Self {
        let Group { name, kind, .. } = trace.group(group);
        let is_alike = |other: &Group<'_>| other.kind == kind && stem(other.name) == stem(name);
        let mut groups: Vec<GroupId> = on_host(trace).filter(is_alike).map(|group| group.id).collect();
        if kind.is_gpu_work() || groups.is_empty() {
            groups = vec![group];
        }
        Self { name: stem(name).into(), groups }
    }

    pub(super) fn first_group(&self) -> GroupId {
        self.groups[0]
    }

    /// Those of `groups` that share a `key`, the most time first.
    fn ranked<'a>(groups: impl Iterator<Item = Group<'a>>, key: fn(&str) -> &str) -> impl Iterator<Item = Self> {
        let total = |groups: &[Group<'_>]| groups.iter().map(|group| group.total).fold(0, Nanos::saturating_add);
        let by_name = groups.into_group_map_by(|group| key(group.name));
        let ranked = by_name.into_iter().sorted_by_cached_key(|(name, groups)| Reverse((total(groups), *name)));
        ranked.map(|(name, groups)| Self { name: name.into(), groups: groups.iter().map(|group| group.id).collect() })
    }

    /// Frames, or else the tasks that the vocabulary calls steps. One is enough.
    pub(super) fn of_real_marks(run: &Run) -> Option<Self> {
        let frames = on_host(&run.trace).filter(|group| group.kind == Kind::Frame);
        Self::ranked(frames, stem).next().or_else(|| {
            let steps = on_host(&run.trace).filter(|group| run.roles().of(group.id) == Some(Role::Step));
            let best = steps.min_set_by_key(|group| run.roles().precedence(group.id));
            Self::ranked(best.into_iter(), first_word).next()
        })
    }

    /// A task of the program's own that repeats and holds the work. A framework's or a library's never does.
    pub(super) fn of_repeated_task(run: &Run) -> Option<Self> {
        let trace = &*run.trace;
        let own = on_host(trace).filter(|group| group.kind == Kind::Task && run.roles().of(group.id).is_none());
        let repeats = |name: &Self| name.groups(trace).map(|group| group.finished).sum::<u64>() >= 2;
        Self::ranked(own, stem).filter(repeats).take(TASKS_TRIED).find(|name| name.holds_the_work(trace))
    }

    fn groups<'a>(&self, trace: &'a Trace) -> impl Iterator<Item = Group<'a>> {
        self.groups.iter().map(|&id| trace.group(id))
    }

    fn count(&self, trace: &Trace, range: TimeRange) -> usize {
        self.groups(trace).map(|group| group.spans.candidates(range).len()).sum()
    }

    /// When it repeats, in order. None are listed if there are too many.
    pub fn repeats(&self, trace: &Trace) -> Vec<TimeRange> {
        if self.count(trace, TimeRange::ALL) > MOST_STEPS {
            return Vec::new();
        }
        in_order(self.spans(trace, TimeRange::ALL).map(|(_, mark)| mark).collect())
            .iter()
            .map(|mark| mark.range)
            .collect()
    }

    fn holds_the_work(&self, trace: &Trace) -> bool {
        // Too many to look at one by one are steps if they fill enough of the run.
        if self.count(trace, TimeRange::ALL) > MOST_STEPS {
            let total: f64 = self.groups(trace).map(|group| group.total as f64).sum();
            return total >= LEAST_COVER * trace.range().duration() as f64;
        }
        let repeats = self.repeats(trace);
        let [first, .., last] = repeats[..] else { return false };
        let covered: Nanos = repeats.iter().map(|repeat| repeat.duration()).sum();
        let is_inside = |work: Span<'_>| {
            let time = work.launch().unwrap_or(work).range().start;
            let later = repeats.partition_point(|repeat| repeat.start <= time);
            repeats[..later].last().is_some_and(|repeat| time < repeat.end)
        };
        let mut inside = 0.0;
        let mut all = 0.0;
        for kernel in trace.groups().filter(|group| group.kind == Kind::Kernel) {
            let probes = (0..kernel.spans.len()).step_by(kernel.spans.len().div_ceil(LAUNCHES_PROBED));
            let hits = probes.clone().filter(|&index| is_inside(kernel.spans.get(index))).count();
            inside += kernel.total as f64 * hits as f64 / probes.len() as f64;
            all += kernel.total as f64;
        }
        covered as f64 >= LEAST_COVER * first.hull(last).duration() as f64 && inside >= LEAST_COVER * all
    }

    /// Those within `range`, each with its host. A marker's step lasts until the next.
    fn spans(&self, trace: &Trace, range: TimeRange) -> impl Iterator<Item = (Option<TrackId>, Mark)> {
        self.groups(trace).flat_map(move |group| {
            group.spans.candidates(range).filter_map(move |index| {
                let span = group.spans.get(index);
                let time =
                    if group.kind == Kind::Marker { until_namesake(trace, &group, index) } else { finished(span)? };
                let mark = Mark { range: time, span: Some(span.id()) };
                range.covers(time).then(|| (host_of(trace, span.track()), mark))
            })
        })
    }

    pub(super) fn marks(
        &self,
        run: &Run,
        gpus: &[GpuWork<'_>],
        range: TimeRange,
        progress: &Progress,
    ) -> Result<Marks> {
        let trace = &*run.trace;
        let name = Some(self.name.clone());
        if let Some(kernel) = self.groups(trace).find(|group| group.kind.is_gpu_work()) {
            let each_launch = Loop::at_each(Anchor { group: kernel.id, after: None }, range);
            let marks = inferred::cut(gpus, &[each_launch], range, progress)?;
            return Ok(Marks { source: Source::Marked, name, ..marks });
        }
        let count = self.count(trace, range);
        let listed = (count <= MOST_STEPS).then(|| self.spans(trace, range)).into_iter().flatten();
        let hosts: Vec<(Option<TrackId>, Arc<[Mark]>)> =
            listed.into_group_map().into_iter().map(|(host, marks)| (host, in_order(marks))).collect();
        let longest = hosts.iter().min_by_key(|(host, marks)| (Reverse(marks.len()), *host));
        let leading = longest.map(|(_, marks)| marks.clone()).unwrap_or_default();
        let of_gpu =
            |gpu: &GpuWork<'_>| hosts.iter().find(|(host, _)| *host == gpu.host).map(|(_, marks)| marks.clone());
        let earlier: usize = self.groups(trace).map(|group| group.spans.count_before(range.start)).sum();
        Ok(Marks {
            source: Source::Marked,
            name,
            count: if count > MOST_STEPS { count } else { leading.len() },
            earlier: earlier / hosts.len().max(1),
            are_on_host: true,
            by_gpu: gpus.iter().map(|gpu| of_gpu(gpu).unwrap_or_default()).collect(),
            leading,
        })
    }
}

fn until_namesake(trace: &Trace, markers: &Group<'_>, index: usize) -> TimeRange {
    let marker = markers.spans.get(index);
    let mut later = (index + 1..markers.spans.len()).map(|index| markers.spans.get(index));
    let next = later.find(|next| next.track() == marker.track());
    next.map_or_else(|| marker_interval(trace, marker), |next| marker.range().hull(next.range()))
}

/// Of marks that overlap, the first and outermost stands for all.
fn in_order(mut marks: Vec<Mark>) -> Arc<[Mark]> {
    marks.sort_unstable_by_key(|mark| (mark.range.start, Reverse(mark.range.end), mark.span));
    marks.dedup_by(|next, kept| next.range.start < kept.range.end);
    marks.into()
}
