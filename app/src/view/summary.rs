//! A summary's parts as rows and sentences.

use itertools::Itertools;
use kernscope_formats::Nanos;

use super::Word;
use super::names::printable;
use super::origins::{idle_cells, idle_headings};
use super::report::group_cell;
use super::table::{Cell, Heading, Table};
use super::units::{count, counted, percent, time};
use crate::analysis::Run;
use crate::analysis::summary::{Cause, Gap, Obstacle, Rank, Ranks, Split, Summary};

pub const TOP_KERNELS: usize = 5;
/// In the order of [`Split::parts`].
pub const ACTIVITIES: [&str; 4] = ["compute", "communication", "copies", "idle"];

impl Word for Cause {
    fn word(self) -> &'static str {
        match self {
            Self::LateLaunch => "late launch",
            Self::Synchronisation => "synchronisation",
            Self::Copy => "copy",
            Self::Queued => "queued",
            Self::Unknown => "unknown",
            Self::Display => "display",
        }
    }
}

pub fn cause_meaning(cause: Cause) -> &'static str {
    match cause {
        Cause::LateLaunch => "The host had not yet launched the next work",
        Cause::Synchronisation => "The host waited for the GPU, and so had nothing queued",
        Cause::Copy => "The host or the queue was held up by a copy",
        Cause::Queued => "The next work was launched in time, and waited in its queue",
        Cause::Display => "The host waited for the display to take a frame",
        Cause::Unknown => "The trace does not say when the next work was launched",
    }
}

pub fn obstacle(obstacle: Obstacle) -> &'static str {
    match obstacle {
        Obstacle::NoGpuWork => "this run records no kernels, copies or fills",
        Obstacle::NoStartTimes => "this file does not say when its kernels ran",
    }
}

pub(super) fn split_headings() -> Vec<Heading> {
    ACTIVITIES.map(|name| Heading::new(&format!("{name}_ns"), name)).into()
}

pub(super) fn split_cells(split: Option<Split>) -> [Cell; 4] {
    split.map_or([const { Cell::MeanNanos(None) }; 4], |split| split.parts().map(Cell::Nanos))
}

pub fn split_table(split: Option<Split>) -> Table {
    let rows = |split: Split| {
        let cells =
            move |(name, nanos)| vec![Cell::text(name), Cell::Nanos(nanos), Cell::Share(Some(split.share(nanos)))];
        ACTIVITIES.into_iter().zip(split.parts()).map(cells)
    };
    Table {
        headings: Heading::all(&[("name", "activity"), ("total_ns", "time"), ("share_percent", "share")]),
        rows: split.into_iter().flat_map(rows).collect(),
    }
}

pub fn split_sentence(summary: &Summary) -> String {
    let split = match summary.split {
        Ok(split) => split,
        Err(reason) => return format!("There is no GPU time to split: {}", obstacle(reason)),
    };
    let whole = time(split.whole() as f64);
    let kernels = kernels_sentence(summary.kernel_sum, summary.kernel_union);
    let each = if summary.gpus > 1 { format!(", as a mean over {} GPUs", summary.gpus) } else { String::new() };
    let hidden = split.hidden_share().map(|share| format!(". Compute hides {} of the communication", percent(share)));
    format!("GPU time over {whole}{each}. {kernels}{}", hidden.unwrap_or_default())
}

/// From the kernels' durations added up, and the time under at least one.
pub fn kernels_sentence(sum: Nanos, union: Nanos) -> String {
    match [sum, union].map(|nanos| time(nanos as f64)) {
        [sum, union] if sum == union => format!("Kernels add up to {sum}"),
        [sum, union] => format!("Kernels add up to {sum}, and run within {union} since they overlap"),
    }
}

/// How much was not recorded, if anything.
pub fn unrecorded_sentence(summary: &Summary) -> Option<String> {
    let nanos = Some(summary.unrecorded).filter(|&nanos| nanos > 0)?;
    let steps = summary.steps.iter().flat_map(|steps| &steps.lost).filter(|step| step.has_hole).count();
    let left_out = match steps {
        0 => String::new(),
        1 => ", and the step that it touches is left out".into(),
        many => format!(", and the {} steps that it touches are left out", count(many as u64)),
    };
    Some(format!("GPU work was not recorded for {}. That time does not count as idle{left_out}", time(nanos as f64)))
}

pub fn gap_headings() -> Vec<Heading> {
    let own = Heading::all(&[
        ("next", "before"),
        ("idle_ns", "idle"),
        ("cause", "cause"),
        ("blocked_in", "blocked in"),
        ("launched_in", "launched in"),
        ("track", "track"),
        ("start_ns", "start"),
    ]);
    [own, idle_headings()].concat()
}

/// Starts count from `origin`.
pub fn gap_cells(run: &Run, gap: &Gap, origin: Nanos) -> Vec<Cell> {
    let next = run.trace.span(gap.next);
    let own = vec![
        group_cell(run, next.group()),
        Cell::Nanos(gap.range.duration()),
        Cell::text(gap.cause.word()),
        Cell::text(gap.blocker.map_or("", |call| run.trace.span(call).name())),
        Cell::text(gap.task.map_or("", |task| run.trace.group(task).name)),
        Cell::Text(run.trace.track_path(next.track())),
        Cell::Nanos(gap.range.start - origin),
    ];
    [own, idle_cells(run, gap.code.as_ref())].concat()
}

/// What the gaps add up to, by cause.
pub fn gaps_sentence(summary: &Summary) -> String {
    if let Err(reason) = summary.split {
        return format!("There are no gaps to find: {}", obstacle(reason));
    }
    let totals = &summary.gaps.causes;
    if totals.is_empty() {
        return "The GPU was never idle between two pieces of work".into();
    }
    let whole: f64 = totals.iter().map(|total| total.nanos as f64).sum();
    let share = |nanos: Nanos| percent(100.0 * nanos as f64 / whole);
    let causes = totals.iter().map(|total| format!("{} {}", total.cause.word(), share(total.nanos))).join(", ");
    let across = if summary.gpus > 1 { format!(" on {} GPUs", summary.gpus) } else { String::new() };
    let verb = if summary.gaps.count() == 1 { "takes" } else { "add up to" };
    format!("{}{across} {verb} {}: {causes}", counted(summary.gaps.count(), "gap"), time(whole))
}

pub fn rank_headings() -> Vec<Heading> {
    let own = Heading::all(&[("name", "rank"), ("lateness_ns", "arrives late by"), ("came_last", "came last")]);
    let clock = Heading::all(&[("clock_ahead_ns", "clock ahead by"), ("clock_uncertainty_ns", "give or take")]);
    let in_collectives = Heading::all(&[("waiting_ns", "waiting"), ("transfer_ns", "transfer")]);
    [own, split_headings(), clock, in_collectives].concat()
}

pub fn rank_cells(rank: &Rank) -> Vec<Cell> {
    let own = [Cell::text(&rank.name), Cell::MeanNanos(rank.lateness), Cell::Count(rank.came_last)];
    let ahead = Cell::MeanNanos(rank.clock.map(|clock| clock.ahead as f64));
    let uncertainty = Cell::MeanNanos(rank.clock.map(|clock| clock.uncertainty as f64));
    let in_collectives =
        [rank.waiting, rank.transfer].map(|nanos| Cell::MeanNanos((rank.collectives > 0).then_some(nanos as f64)));
    own.into_iter().chain(split_cells(Some(rank.split))).chain([ahead, uncertainty]).chain(in_collectives).collect()
}

pub fn ranks_sentence(ranks: &Ranks) -> String {
    let slowest = &ranks.all[ranks.slowest];
    let why = match slowest.lateness {
        Some(lateness) if lateness > 0.0 => format!(
            "it came last to {} of {}, on average {} after its group's median rank",
            count(slowest.came_last),
            counted(slowest.collectives, "collective"),
            time(lateness)
        ),
        Some(_) => format!("none arrives late, and it computes longest, {}", time(slowest.split.compute as f64)),
        None => format!("they share no collective, and it computes longest, {}", time(slowest.split.compute as f64)),
    };
    let doubt = match ranks.doubtful {
        0 => String::new(),
        doubtful => format!(
            ". Of all {} collectives, {} may be paired wrongly: their kernels do not overlap in time",
            count(ranks.collectives),
            count(doubtful)
        ),
    };
    format!("The slowest of {} is {}: {why}{doubt}", ranks.all.len(), printable(&slowest.name))
}
