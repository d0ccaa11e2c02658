//! What one run adds up to: in a steady step, outside those steps, and over a range.

use itertools::Itertools;
use kernscope_formats::{Group, Kind, Nanos, Role, Span, TimeRange};

use super::measure::{LEAST_VALUES, Measure, mean};
use super::side::{Scope, Side, sample, starting_in};
use crate::analysis::steps::Source;
use crate::analysis::summary::Step;
use crate::analysis::timing::finished;

impl Side {
    fn steady_steps(&self) -> impl Iterator<Item = &Step> {
        self.summary.steps.iter().flat_map(|steps| steps.steady_steps())
    }

    pub fn step_count(&self) -> f64 {
        self.summary.steps.as_ref().map_or(0, |steps| steps.whole().count()) as f64
    }

    /// Such a step has nothing in it to show that it grew, since two launches make two steps.
    pub fn repeats_one_launch(&self) -> bool {
        let is_inferred = self.summary.steps.as_ref().is_some_and(|steps| steps.source == Source::Inferred);
        is_inferred && self.steady_steps().all(|step| step.work.count == 1)
    }

    pub fn of_steps(&self, figure: fn(&Step) -> Nanos) -> Measure {
        Measure::of_series(&self.steady_steps().map(|step| figure(step) as f64).collect::<Vec<_>>())
    }

    /// The mean time from the end of a steady step to the start of the next.
    pub fn between_steps(&self) -> f64 {
        let neighbours = self.steady_steps().tuple_windows().filter(|(step, next)| step.is_followed_by(next));
        let pauses: Vec<f64> =
            neighbours.map(|(step, next)| (next.range.start - step.range.end).max(0) as f64).collect();
        if pauses.is_empty() { 0.0 } else { mean(&pauses) }
    }

    /// Where steps are too few to show the noise, their launches may.
    pub fn gpu_time_of_step(&self, scope: &Scope) -> Measure {
        if scope.repeats < LEAST_VALUES as f64 { self.total(scope) } else { self.of_steps(|step| step.work.nanos) }
    }

    /// All GPU work for one repeat; with none, all tasks that lie in no other.
    pub fn total(&self, scope: &Scope) -> Measure {
        let work = self.run.trace.groups().filter(|group| group.kind.is_gpu_work());
        let of_group = |group| scope.on_gpu.iter().filter_map(move |range| total_of_work(&group, range));
        let parts: Vec<Measure> = match self.run.trace.gpu_totals().span_ns {
            0 => scope.on_host.iter().flat_map(|range| self.totals_of_tasks(range)).collect(),
            _ => work.flat_map(of_group).collect(),
        };
        Measure::total(&parts).times(scope.repeats.recip())
    }

    /// One for each name.
    fn totals_of_tasks(&self, range: TimeRange) -> Vec<Measure> {
        let outermost = self.run.trace.lanes().filter(|lane| lane.depth == Some(0));
        let tasks = outermost.flat_map(|lane| lane.spans.overlapping(range));
        let own = tasks.filter(|task| self.run.roles().of(task.group()) != Some(Role::Profiler));
        let timed = |task: Span<'_>| Some((task.group(), finished(task)?.clip(range).duration() as f64));
        let by_name = own.filter_map(timed).into_group_map();
        let in_order = by_name.into_iter().sorted_unstable_by_key(|&(group, _)| group);
        in_order.map(|(_, times)| Measure::of_series(&times).times(times.len() as f64)).collect()
    }

    /// The GPU time beyond what the same launches would take in the steady steps. A name that has none there counts
    /// whole.
    pub fn outside(&self, scope: &Scope, is_counted: fn(Kind) -> bool) -> f64 {
        let steady = scope.on_gpu.hull();
        let beyond_steady = |group: Group<'_>| {
            let (count, nanos) = group.spans.totals(self.range);
            let (steady_count, steady_nanos) = group.spans.totals(steady);
            nanos as f64 - count as f64 * steady_nanos as f64 / steady_count.max(1) as f64
        };
        self.run.trace.groups().filter(|group| is_counted(group.kind)).map(beyond_steady).sum::<f64>().max(0.0)
    }
}

/// The total is exact, and only its noise comes from a sample.
fn total_of_work(group: &Group<'_>, range: TimeRange) -> Option<Measure> {
    let indexes = starting_in(group.spans, range);
    let durations = |indexes: &mut dyn Iterator<Item = usize>| -> Vec<f64> {
        indexes.filter_map(|index| finished(group.spans.get(index))).map(|time| time.duration() as f64).collect()
    };
    let read = Some(durations(&mut sample(indexes.clone()))).filter(|read| !read.is_empty())?;
    // The index cannot tell unfinished launches from the rest.
    let total = if read.len() == indexes.len() || group.finished < group.count {
        durations(&mut indexes.clone()).iter().sum()
    } else {
        let (_, nanos) = group.spans.totals(range);
        nanos as f64
    };
    Some(Measure::of_launches(&read).times(indexes.len() as f64).moved_to(total))
}
