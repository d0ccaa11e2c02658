//! A summary's parts as rows and sentences, the same in the window and on the command line.

use super::{Gap, Rank, Ranks, Split, Step, Steps, Summary};
use crate::analysis::Run;
use crate::analysis::iterations::stem;
use crate::analysis::tables::group_cell;
use crate::text::names::printable;
use crate::text::quantity::{count, percent, time};
use crate::text::table::{Cell, Heading};

fn headings(names: &[(&str, &str)]) -> Vec<Heading> {
    names.iter().map(|(key, title)| Heading::new(key, title)).collect()
}

fn split_headings() -> impl Iterator<Item = Heading> {
    Split::NAMES.into_iter().map(|name| Heading::new(&format!("{name}_ns"), name))
}

fn split_cells(split: Option<Split>) -> [Cell; 4] {
    split.map_or([const { Cell::MeanNanos(None) }; 4], |split| split.parts().map(Cell::Nanos))
}

impl Step {
    pub fn headings() -> Vec<Heading> {
        let own = [("name", "step"), ("length_ns", "length"), ("against_median", "against median")];
        let after = headings(&[("host_ns", "on the host"), ("start_ns", "start")]);
        headings(&own).into_iter().chain(split_headings()).chain(after).collect()
    }

    /// `ProfilerStep#12` names itself, and `round` gets its number.
    pub fn title(&self, run: &Run) -> String {
        let name = run.trace.span(self.span).name();
        if stem(name) == name { format!("{name} {}", self.number) } else { name.into() }
    }

    /// Starts count from `origin`.
    pub fn cells(&self, run: &Run, median: Option<f64>, origin: i64) -> Vec<Cell> {
        let change = median.filter(|&median| median > 0.0).map(|median| self.length() as f64 / median - 1.0);
        let own = [Cell::Text(self.title(run)), Cell::Nanos(self.length()), Cell::Change(change)];
        let after = [run.trace.span(self.span).range().duration(), self.range.start - origin].map(Cell::Nanos);
        own.into_iter().chain(split_cells(self.split)).chain(after).collect()
    }
}

impl Steps {
    pub fn sentence(&self, run: &Run) -> String {
        match (self.worst.zip(self.median), self.too_many) {
            (Some((worst, median)), _) => format!(
                "The worst of {} steps is {}: {}, against a median of {}",
                count(self.all.len() as u64),
                printable(&worst.title(run)),
                time(worst.length() as f64),
                time(median)
            ),
            (_, Some(many)) => format!("{} steps are too many to list: choose a shorter range", count(many)),
            _ => format!("No whole {} lies in this range", printable(&self.name)),
        }
    }
}

impl Gap {
    pub fn headings() -> Vec<Heading> {
        headings(&[
            ("next", "before"),
            ("idle_ns", "idle"),
            ("cause", "cause"),
            ("blocked_in", "blocked in"),
            ("launched_in", "launched in"),
            ("track", "track"),
            ("start_ns", "start"),
        ])
    }

    /// Starts count from `origin`.
    pub fn cells(&self, run: &Run, origin: i64) -> Vec<Cell> {
        let next = run.trace.span(self.next);
        vec![
            group_cell(run, next.group()),
            Cell::Nanos(self.range.duration()),
            Cell::text(self.cause.name()),
            Cell::text(self.blocker.map_or("", |call| run.trace.span(call).name())),
            Cell::text(self.task.map_or("", |task| run.trace.group(task).name)),
            Cell::Text(run.trace.track_path(next.track())),
            Cell::Nanos(self.range.start - origin),
        ]
    }
}

impl Rank {
    pub fn headings() -> Vec<Heading> {
        let own = [("name", "rank"), ("lateness_ns", "arrives late by"), ("came_last", "came last")];
        let after = headings(&[("clock_ahead_ns", "clock ahead by"), ("clock_uncertainty_ns", "give or take")]);
        headings(&own).into_iter().chain(split_headings()).chain(after).collect()
    }

    pub fn cells(&self) -> Vec<Cell> {
        let own = [Cell::text(&self.name), Cell::MeanNanos(self.lateness), Cell::Count(self.came_last)];
        let clock = [self.clock.map(|clock| clock.ahead), self.clock.map(|clock| clock.uncertainty)];
        let clock = clock.map(|nanos| Cell::MeanNanos(nanos.map(|nanos| nanos as f64)));
        own.into_iter().chain(split_cells(Some(self.split))).chain(clock).collect()
    }
}

impl Ranks {
    pub fn sentence(&self) -> String {
        let slowest = &self.all[self.slowest];
        let why = match slowest.lateness {
            Some(lateness) => format!(
                "it came last to {} of {} collectives, on average {} after the median rank",
                count(slowest.came_last),
                count(self.collectives),
                time(lateness)
            ),
            None => {
                format!("they share no collective, and it computes longest, {}", time(slowest.split.compute as f64))
            }
        };
        format!("The slowest of {} is {}: {why}", self.all.len(), printable(&slowest.name))
    }

    /// The slowest first.
    pub fn ranked(&self) -> Vec<&Rank> {
        let mut ranks: Vec<&Rank> = self.all.iter().collect();
        ranks.sort_by_key(|rank| std::cmp::Reverse(rank.lateness.map_or(rank.split.compute, |late| late as i64)));
        ranks
    }
}

impl Summary {
    /// What the gaps add up to, by cause.
    pub fn gaps_sentence(&self) -> String {
        let whole: f64 = self.gaps.causes().map(|(.., nanos)| nanos as f64).sum();
        let causes = self
            .gaps
            .causes()
            .map(|(cause, _, nanos)| format!("{} {}", cause.name(), percent(100.0 * nanos as f64 / whole)));
        let across = if self.gpus > 1 { format!(" on {} GPUs", self.gpus) } else { String::new() };
        match (self.split, self.gaps.count()) {
            (Err(reason), _) => format!("There are no gaps to find: {reason}"),
            (_, 0) => "The GPU was never idle between two pieces of work".into(),
            (_, gaps) => {
                format!(
                    "{} gaps{across} add up to {}: {}",
                    count(gaps),
                    time(whole),
                    causes.collect::<Vec<_>>().join(", ")
                )
            }
        }
    }
}
