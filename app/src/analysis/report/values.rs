//! Gives a report's rows their counters. Each kind of row has its own way to them.

use kernscope_formats::*;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::kernels::KernelShapes;
use super::markers::marker_intervals;
use super::{By, Caveat, Row};
use crate::analysis::attribution::tally::{Credit, Pass, Reader, RowTally};
use crate::analysis::attribution::{Attribution, Twins};
use crate::analysis::{Channel, Estimate, Owners, Run, stalls};

/// What a row stands for.
#[derive(Clone, Copy)]
pub(super) enum Subject<'a> {
    Groups,
    One(Span<'a>),
}

pub(super) struct Counting<'a> {
    pub run: &'a Run,
    pub by: By,
    pub subject: Subject<'a>,
    /// For one span, its own time.
    pub range: TimeRange,
    pub progress: &'a Progress,
}

/// All that a report reads of the samples. No metric has a part in it, so it holds for any.
#[derive(Serialize, Deserialize)]
struct Tallies {
    /// Those of the rows, and then those of their launch shapes.
    tallies: Vec<RowTally>,
    twins: Twins,
}

/// Finds the row that a span counts toward.
struct Places<'a> {
    subject: Subject<'a>,
    of_groups: Table,
    /// By label. A kernel counts toward its launch shape too.
    of_shapes: Table,
}

/// Places by an id's index. It is asked once for every launch, which a hash map is too slow for.
#[derive(Default)]
struct Table(Vec<Option<u32>>);

impl Table {
    fn new(places: impl Iterator<Item = (usize, usize)>) -> Self {
        let mut table = Vec::new();
        for (index, place) in places {
            table.resize(table.len().max(index + 1), None);
            table[index] = Some(place as u32);
        }
        Self(table)
    }

    #[inline]
    fn get(&self, index: usize) -> Option<usize> {
        self.0.get(index)?.map(|place| place as usize)
    }
}

impl Places<'_> {
    #[inline(always)]
    fn of(&self, span: Span<'_>) -> Option<usize> {
        match self.subject {
            Subject::Groups => self.of_groups.get(span.group().index()),
            Subject::One(one) => (one.id() == span.id()).then_some(0),
        }
    }

    #[inline(always)]
    fn credit(&self, span: Span<'_>, credits: &mut Vec<Credit>) {
        credits.extend(self.of(span).map(Credit::certain));
        credits.extend(self.of_shapes.get(span.label().index()).map(Credit::certain));
    }
}

impl<'a> Counting<'a> {
    pub fn fill(&self, rows: &mut [Row]) -> Result<()> {
        // Rows of code come with their values.
        if rows.is_empty() || matches!(self.by, By::Code(_)) {
            return Ok(());
        }
        let trace = &*self.run.trace;
        let follows_launches = self.follows_launches();
        let shapes = match self.by {
            By::Kernel => KernelShapes::new(self.run, self.subject, rows, self.range),
            _ => KernelShapes::default(),
        };

        let Tallies { tallies, twins } = match self.subject {
            Subject::Groups => {
                let groups = Vec::from_iter(rows.iter().map(|row| row.group));
                let inputs = ("tallies", self.by, self.range, groups, &self.run.quantities.accruals);
                self.run.cache(self.range).get(inputs, || self.tally(rows, &shapes))?
            }
            Subject::One(_) => self.tally(rows, &shapes)?,
        };
        rows.par_iter_mut().zip(&tallies).enumerate().for_each(|(place, (row, tally))| {
            row.launched = follows_launches.then_some(tally.launched);
            row.values = self.estimates(row, tally);
            row.limits = shapes.limits(self.run, place, row, &tallies);
            row.caveat = Caveat::of(trace, row, twins.get(&row.group).copied());
        });
        if self.by == By::Kernel {
            // A launch that was traced was not sampled, so the others of its name speak for it.
            let range = if matches!(self.subject, Subject::One(_)) { TimeRange::ALL } else { self.range };
            stalls::add_to_rows(self.run, range, rows);
        }
        Ok(())
    }

    fn tally(&self, rows: &[Row], shapes: &KernelShapes<'_>) -> Result<Tallies> {
        let of_shapes = Table::new(shapes.places.iter().map(|(label, &place)| (label.index(), place)));
        let places = Places { of_shapes, ..self.places(rows) };
        let mut tallies = vec![RowTally::new(self.run); rows.len() + shapes.tallies];
        let mut twins = Twins::default();
        match self.by {
            By::Marker => self.between_markers(rows, &mut tallies),
            By::Kernel | By::Copy => twins = self.of_gpu_work(rows, &places, &mut tallies)?,
            _ if self.follows_launches() => {
                self.while_open(rows, &places, |id| !self.is_on_device(id), &mut tallies)?;
                self.of_launched_work(&places, Some(self.run.attribution()), &mut tallies)?;
            }
            _ => self.while_open(rows, &places, |_| true, &mut tallies)?,
        }
        Ok(Tallies { tallies, twins })
    }

    /// Only what each task or call launched.
    pub fn fill_launched(&self, rows: &mut [Row]) -> Result<()> {
        if self.follows_launches() {
            let mut tallies = vec![RowTally::new(self.run); rows.len()];
            self.of_launched_work(&self.places(rows), None, &mut tallies)?;
            rows.iter_mut().zip(tallies).for_each(|(row, tally)| row.launched = Some(tally.launched));
        }
        Ok(())
    }

    fn places(&self, rows: &[Row]) -> Places<'a> {
        let of_groups = Table::new(rows.iter().enumerate().map(|(place, row)| (row.group.index(), place)));
        Places { subject: self.subject, of_groups, of_shapes: Table::default() }
    }

    fn follows_launches(&self) -> bool {
        let trace = &*self.run.trace;
        matches!(self.by, By::Task | By::Call)
            && trace.links().any(|(_, effect)| trace.span(effect).kind().is_gpu_work())
    }

    fn is_on_device(&self, counter: CounterId) -> bool {
        self.run.trace.counter(counter).device.is_some()
    }

    fn between_markers(&self, rows: &[Row], tallies: &mut [RowTally]) {
        let trace = &*self.run.trace;
        tallies.par_iter_mut().zip(rows).for_each(|(tally, row)| {
            let mut reader = Reader::new(self.run, |_| true);
            let mut add = |interval: TimeRange| reader.add(interval.clip(self.range), None, &mut tally.channels);
            match self.subject {
                Subject::Groups => marker_intervals(trace, &trace.group(row.group), self.range).for_each(add),
                Subject::One(_) => add(self.range),
            }
        });
    }

    /// Reads the `wanted` counters over each span's own time.
    fn while_open(
        &self,
        rows: &[Row],
        places: &Places<'_>,
        wanted: impl Fn(CounterId) -> bool + Sync,
        tallies: &mut [RowTally],
    ) -> Result<()> {
        let Self { run, range, progress, .. } = *self;
        if !run.trace.counter_ids().any(&wanted) {
            return Ok(());
        }
        let credit = |span: Span<'a>, credits: &mut Vec<Credit>| places.credit(span, credits);
        let spans = rows.iter().map(|row| run.trace.group(row.group).spans);
        Pass { run, range, wanted, credit }.over(spans, tallies, progress)
    }

    /// Kernels and copies get their shares of the fitted counters, and the others by time.
    fn of_gpu_work(&self, rows: &[Row], places: &Places<'_>, tallies: &mut [RowTally]) -> Result<Twins> {
        let fit = self.run.attribution();
        self.while_open(rows, places, |id| !fit.covers(id), tallies)?;
        fit.share(self.run, self.range, |span, credits| places.credit(span, credits), tallies, self.progress)
    }

    /// Credits each task or call with the GPU work that it launched within the range, whenever that work ran.
    /// With no `fit`, no samples are read.
    fn of_launched_work(&self, places: &Places<'_>, fit: Option<&Attribution>, tallies: &mut [RowTally]) -> Result<()> {
        let Self { run, progress, .. } = *self;
        let trace = &*run.trace;
        let owners = Owners::new(trace);
        let credit = |work: Span<'a>, credits: &mut Vec<Credit>| {
            let is_in_range = |launch: &Span<'_>| TimeRange::instant(launch.range().start).overlaps(self.range);
            let Some(launch) = work.launch().filter(is_in_range) else { return };
            if self.by == By::Call {
                return places.credit(launch, credits);
            }
            for owner in owners.of(work) {
                credits.extend(places.of(owner.task).map(|row| Credit { row, is_inferred: owner.is_inferred }));
            }
            // A task inside another of its name must not count the work twice.
            credits.sort_unstable();
            credits.dedup_by_key(|credit| credit.row);
        };
        let range = if self.range.covers(trace.range()) { self.range } else { reach(trace, self.range) };
        let wanted = |id: CounterId| self.is_on_device(id) && fit.is_some_and(|fit| !fit.covers(id));
        let work = trace.groups().filter(|group| group.kind.is_gpu_work()).map(|group| group.spans);
        Pass { run, range, wanted, credit }.over(work, tallies, progress)?;
        fit.map_or(Ok(()), |fit| fit.share(run, range, credit, tallies, progress).map(drop))
    }

    fn estimates(&self, row: &Row, tally: &RowTally) -> Vec<Estimate> {
        let duration = |channel: &Channel| match row.launched {
            Some(launched) if channel.counters.iter().any(|&id| self.is_on_device(id)) => launched.gpu_time,
            _ => row.timing.total,
        };
        tally.estimates(self.run, duration, row.timing.total)
    }
}

/// The time that holds all work launched within `range`.
fn reach(trace: &Trace, range: TimeRange) -> TimeRange {
    let on_host = trace.lanes().filter(|lane| trace.track_device(lane.track).is_none());
    let launches = on_host.flat_map(|lane| lane.spans.overlapping(range));
    launches.flat_map(Span::effects).map(Span::range).fold(range, TimeRange::hull)
}

/// Every counter and metric over `range`.
pub fn overall(run: &Run, range: TimeRange, progress: &Progress) -> Result<Vec<Estimate>> {
    let trace = &*run.trace;
    let within = range.clip(trace.range());
    let mut tally = RowTally::new(run);
    Reader::new(run, |_| true).add(within, None, &mut tally.channels);
    let is_measured = |id: CounterId| trace.counter(id).meaning.is_per_span();
    if trace.counter_ids().any(is_measured) {
        let credit = |_, credits: &mut Vec<Credit>| credits.push(Credit::certain(0));
        let spans = trace.groups().map(|group| group.spans);
        Pass { run, range, wanted: |_| false, credit }.over(spans, std::slice::from_mut(&mut tally), progress)?;
    }
    let gpu_time = tally.launched.gpu_time;
    let duration = |channel: &Channel| {
        let is_per_launch = gpu_time > 0 && channel.counters.iter().copied().all(is_measured);
        if is_per_launch { gpu_time } else { within.duration() }
    };
    Ok(tally.estimates(run, duration, within.duration()))
}
