//! Where the time and the counts went: by kernel, task or marker, over a range or for one span.

use foldhash::HashMap;
use kernscope_formats::*;
use rayon::prelude::*;

use super::limit::{self, Diagnosis};
pub use super::tally::Launched;
use super::tally::{Credit, Pass, Reader, RowTally};
use super::timing::{finished, gpu_totals};
use super::{Basis, Estimate, Owners, Run, Timing};

/// Counters are read a little apart, so a full unit can show slightly more than 100 %.
const MOST_PERCENT: f64 = 101.0;
/// A pass on AMD can have a hundred idle counters.
const MOST_NAMED: usize = 6;
/// The most values that [`Report::of_leading_rows`] holds, at about 200 bytes each.
const MOST_VALUES: usize = 1 << 17;
/// A median holds up to 32 MiB of durations, so in a run this large only a few are worked out at once.
const MANY_SPANS: u64 = 1 << 22;
const MEDIANS_AT_ONCE: usize = 2;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, clap::ValueEnum, serde::Serialize, serde::Deserialize)]
pub enum By {
    #[default]
    Kernel,
    /// Tasks and frames, with the GPU work that they launched
    Task,
    /// The time from each marker to the next on its thread
    Marker,
    /// Copies and fills
    Copy,
    /// Calls into GPU APIs
    Call,
}

impl By {
    pub fn of(kind: Kind) -> Self {
        match kind {
            Kind::Kernel => Self::Kernel,
            Kind::Copy | Kind::Fill => Self::Copy,
            Kind::Marker => Self::Marker,
            Kind::Call => Self::Call,
            _ => Self::Task,
        }
    }

    /// Its rows. A task that is drawn on the GPU too is counted once, on the host.
    pub fn groups(self, trace: &Trace) -> impl Iterator<Item = Group<'_>> {
        let all = move || trace.groups().filter(move |group| Self::of(group.kind) == self);
        let on_host: foldhash::HashSet<&str> =
            all().filter(|group| self == Self::Task && !group.is_projected).map(|group| group.name).collect();
        all().filter(move |group| !group.is_projected || !on_host.contains(group.name))
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Kernel => "kernel",
            Self::Task => "task",
            Self::Marker => "marker",
            Self::Copy => "copy",
            Self::Call => "call",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Row {
    pub group: GroupId,
    pub timing: Timing,
    /// One for each of the run's [`Quantities`](super::metrics::Quantities); none until counters are read.
    pub values: Vec<Estimate>,
    /// For a task, where the trace links work to its launches.
    pub launched: Option<Launched>,
    /// For a kernel.
    pub diagnosis: Option<Diagnosis>,
    /// Why its counters are less sure than usual.
    pub caveat: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Report {
    pub by: By,
    pub range: TimeRange,
    /// The most time first.
    pub rows: Vec<Row>,
    pub overall: Vec<Estimate>,
    /// Only a full report has them.
    pub gpu: Option<GpuTotals>,
    pub warnings: Vec<Warning>,
}

/// What is being reported on.
#[derive(Clone, Copy)]
enum Subject<'a> {
    Groups,
    One(Span<'a>),
}

/// From a marker to the next on its track, or to the end of the run.
pub fn marker_interval(trace: &Trace, marker: Span<'_>) -> TimeRange {
    let next = SpanId(marker.id().0 + 1);
    let next = (next.0 < trace.span_count()).then(|| trace.span(next));
    let next = next.filter(|next| next.kind() == Kind::Marker && next.track() == marker.track());
    TimeRange::new(marker.range().start, next.map_or(trace.range().end, |next| next.range().start))
}

fn marker_intervals<'a>(
    trace: &'a Trace,
    group: &Group<'a>,
    range: TimeRange,
) -> impl Iterator<Item = TimeRange> + use<'a> {
    let markers = group.spans.overlapping(TimeRange::new(-MAX_TIME, range.end));
    markers.map(move |marker| marker_interval(trace, marker)).filter(move |interval| interval.overlaps(range))
}

impl Row {
    fn new(group: GroupId, timing: Timing) -> Self {
        Self { group, timing, values: Vec::new(), launched: None, diagnosis: None, caveat: None }
    }

    /// One span with its counters.
    pub fn of_span(run: &Run, id: SpanId, progress: &Progress) -> Result<Self> {
        let span = run.trace.span(id);
        let time = if span.kind() == Kind::Marker { Some(marker_interval(&run.trace, span)) } else { finished(span) };
        let mut rows = [Self::new(span.group(), Timing::of(|| [time].into_iter(), TimeRange::ALL))];
        if let Some(time) = time {
            fill(run, By::of(span.kind()), Subject::One(span), time, &mut rows, progress)?;
        }
        let [row] = rows;
        Ok(row)
    }

    /// One name with its counters.
    pub fn of_group(run: &Run, id: GroupId, range: TimeRange, progress: &Progress) -> Result<Self> {
        let group = run.trace.group(id);
        let mut rows = [Self::new(id, timing(&run.trace, &group, range, Timing::of_group))];
        fill(run, By::of(group.kind), Subject::Groups, range, &mut rows, progress)?;
        let [row] = rows;
        Ok(row)
    }
}

/// A marker's time runs to the next one; for spans, `of_spans` gives it.
fn timing(
    trace: &Trace,
    group: &Group<'_>,
    range: TimeRange,
    of_spans: fn(&Trace, &Group<'_>, TimeRange) -> Timing,
) -> Timing {
    if group.kind == Kind::Marker {
        Timing::of(|| marker_intervals(trace, group, range).map(Some), range)
    } else {
        of_spans(trace, group, range)
    }
}

impl Report {
    /// Only each row's count and total, from the file's index. Over the whole run it has the other times too.
    pub fn of_totals(run: &Run, by: By, range: TimeRange) -> Self {
        let trace = &*run.trace;
        let rows = by.groups(trace).map(|group| Row::new(group.id, timing(trace, &group, range, Timing::totals_of)));
        let mut rows: Vec<Row> = rows.filter(|row| row.timing.count > 0).collect();
        rows.sort_by_cached_key(|row| (std::cmp::Reverse(row.timing.total), trace.group(row.group).name));
        Self { by, range, rows, overall: Vec::new(), gpu: None, warnings: trace.warnings().to_vec() }
    }

    /// Only the times.
    pub fn of_times(run: &Run, by: By, range: TimeRange, progress: &Progress) -> Result<Self> {
        let (trace, mut report) = (&*run.trace, Self::of_totals(run, by, range));
        let spans = report.rows.iter().map(|row| row.timing.count).sum();
        let share = if spans > MANY_SPANS { report.rows.len().div_ceil(MEDIANS_AT_ONCE) } else { 1 };
        progress.begin("Finding medians", spans);
        report.rows.par_chunks_mut(share).try_for_each(|rows| {
            rows.iter_mut().filter(|row| row.timing.mean.is_none()).try_for_each(|row| {
                row.timing = timing(trace, &trace.group(row.group), range, Timing::of_group);
                progress.advance(row.timing.count)
            })
        })?;
        Ok(report)
    }

    /// The times, every counter and every metric.
    pub fn new(run: &Run, by: By, range: TimeRange, progress: &Progress) -> Result<Self> {
        let report = Self::with_values(run, by, range, usize::MAX, progress)?;
        Ok(Self { gpu: Some(gpu_totals(&run.trace, range)), ..report })
    }

    /// The same in bounded memory: where there are very many rows and counters, only the first rows get values.
    pub fn of_leading_rows(run: &Run, by: By, range: TimeRange, progress: &Progress) -> Result<Self> {
        Self::with_values(run, by, range, MOST_VALUES.div_ceil(run.quantities.all.len().max(1)), progress)
    }

    fn with_values(run: &Run, by: By, range: TimeRange, most_rows: usize, progress: &Progress) -> Result<Self> {
        let mut report = Self::of_times(run, by, range, progress)?;
        let leading = most_rows.min(report.rows.len());
        fill(run, by, Subject::Groups, range, &mut report.rows[..leading], progress)?;
        report.overall = overall(run, range, progress)?;
        report.check_values(run, leading);
        Ok(report)
    }

    /// What the rows' shares are of: all of the rows for GPU work, and otherwise the range.
    pub fn whole(&self, run: &Run) -> f64 {
        match self.by {
            By::Kernel | By::Copy => self.rows.iter().map(|row| row.timing.total as f64).sum(),
            _ => self.range.clip(run.trace.range()).duration() as f64,
        }
    }

    fn check_values(&mut self, run: &Run, leading: usize) {
        let (mut zero, mut excess) = (Vec::new(), Vec::new());
        for (index, quantity) in run.quantities.all.iter().enumerate() {
            let overall = self.overall[index];
            if quantity.formula.is_none()
                && overall.value == Some(0.0)
                && overall.min.is_none_or(|min| Some(min) == overall.max)
                && quantity.additive
            {
                zero.push(quantity.name.as_str());
            }
            let values = self.rows[..leading].iter().map(|row| row.values[index]).chain([overall]);
            if quantity.unit == "%" && values.into_iter().any(|value| value.low.or(value.value) > Some(MOST_PERCENT)) {
                excess.push(quantity.name.as_str());
            }
        }
        let found = [
            ("counter_all_zero", zero, "counted nothing in this range, so the unit is idle or not counted"),
            ("percentage_above_100", excess, "is above 100 % in places: check its formula and the device's constants"),
        ];
        let found = found.into_iter().filter(|(_, names, _)| !names.is_empty());
        self.warnings.extend(found.map(|(code, names, fault)| {
            let (named, others) = names.split_at(names.len().min(MOST_NAMED));
            let others = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
            Warning::new(code, names.len() as u64, format!("{}{others} {fault}", named.join(", ")))
        }));
    }
}

fn gpu_work(trace: &Trace) -> impl Iterator<Item = SpanSeries<'_>> {
    trace.groups().filter(|group| group.kind.is_gpu_work()).map(|group| group.spans)
}

/// Every counter and metric over `range`.
pub fn overall(run: &Run, range: TimeRange, progress: &Progress) -> Result<Vec<Estimate>> {
    let (trace, mut tally) = (&*run.trace, [RowTally::new(run)]);
    let within = range.clip(trace.range());
    Reader::new(run, |_| true).add(within, None, &mut tally[0].channels);
    let is_measured = |id: &CounterId| trace.counter(*id).meaning.is_per_span();
    if trace.counter_ids().any(|id| is_measured(&id)) {
        let pass = Pass { run, range, wanted: |_| false, credit: |_, rows: &mut Vec<Credit>| rows.push((0, false)) };
        pass.over(trace.groups().map(|group| group.spans), &mut tally, progress)?;
    }
    let duration = |channel: &super::Channel| {
        let gpu_time = tally[0].launched.gpu_time;
        (if gpu_time > 0 && channel.counters.iter().all(is_measured) { gpu_time } else { within.duration() }) as f64
    };
    let values = run
        .channels()
        .iter()
        .zip(&tally[0].channels)
        .map(|(channel, tally)| tally.estimate(channel.additive, duration(channel)));
    Ok(run.quantities.derive(values.collect(), within.duration() as f64))
}

/// Gives `rows` their counters. For one span, `range` is its own time.
fn fill<'a>(
    run: &'a Run,
    by: By,
    subject: Subject<'a>,
    range: TimeRange,
    rows: &mut [Row],
    progress: &Progress,
) -> Result<()> {
    let trace = &*run.trace;
    let places: HashMap<GroupId, usize> = rows.iter().enumerate().map(|(place, row)| (row.group, place)).collect();
    let place = |span: Span<'_>| match subject {
        Subject::Groups => places.get(&span.group()).copied(),
        Subject::One(one) => (one.id() == span.id()).then_some(0),
    };
    let itself = |span: Span<'a>, credits: &mut Vec<Credit>| credits.extend(place(span).map(|row| (row, false)));
    let own_spans = || rows.iter().map(|row| trace.group(row.group).spans);
    let on_device = |id: CounterId| trace.counter(id).device.is_some();
    let by_launch =
        matches!(by, By::Task | By::Call) && trace.links().any(|(_, effect)| trace.span(effect).kind().is_gpu_work());
    let mut tallies = vec![RowTally::new(run); rows.len()];
    let mut twins = HashMap::default();

    match by {
        By::Marker => tallies.par_iter_mut().zip(&*rows).for_each(|(tally, row)| {
            let mut reader = Reader::new(run, |_| true);
            let mut add = |interval: TimeRange| reader.add(interval.clip(range), None, &mut tally.channels);
            match subject {
                Subject::Groups => marker_intervals(trace, &trace.group(row.group), range).for_each(add),
                Subject::One(_) => add(range),
            }
        }),
        By::Kernel | By::Copy => {
            let fit = run.attribution(progress)?;
            let is_unfitted = |id: CounterId| !fit.covers(id);
            if trace.counter_ids().any(is_unfitted) {
                Pass { run, range, wanted: is_unfitted, credit: itself }.over(own_spans(), &mut tallies, progress)?;
            }
            fit.share(trace, range, itself, progress, |row, id, share| {
                tallies[row].channels[run.quantities.channel_of(id)].add_share(share)
            })?;
            twins = fit.twins(trace);
        }
        By::Task | By::Call => {
            if !run.channels().is_empty() {
                let wanted = |id| !(by_launch && on_device(id));
                Pass { run, range, wanted, credit: itself }.over(own_spans(), &mut tallies, progress)?;
            }
            if by_launch {
                launched(run, by, range, &place, &mut tallies, progress)?;
            }
        }
    }

    rows.par_iter_mut().zip(&tallies).for_each(|(row, tally)| {
        let duration = |channel: &super::Channel| {
            let is_launched = by_launch && channel.counters.iter().any(|&id| on_device(id));
            (if is_launched { tally.launched.gpu_time } else { row.timing.total }) as f64
        };
        let values = run
            .channels()
            .iter()
            .zip(&tally.channels)
            .map(|(channel, tally)| tally.estimate(channel.additive, duration(channel)));
        row.values = run.quantities.derive(values.collect(), row.timing.total as f64);
        row.launched = by_launch.then_some(tally.launched);
        let example = match subject {
            Subject::Groups => None,
            Subject::One(span) => Some(span),
        };
        row.diagnosis = (by == By::Kernel).then(|| limit::diagnose(run, row, example));
        row.caveat = caveat(run, row, twins.get(&row.group).copied());
    });
    Ok(())
}

/// Credits each task or call with the GPU work that it launched within `range`, whenever that work ran.
fn launched<'a>(
    run: &'a Run,
    by: By,
    range: TimeRange,
    place: &(dyn Fn(Span<'_>) -> Option<usize> + Sync),
    tallies: &mut [RowTally],
    progress: &Progress,
) -> Result<()> {
    let (trace, fit) = (&*run.trace, run.attribution(progress)?);
    let owners = Owners::new(trace);
    let credit = |work: Span<'a>, credits: &mut Vec<Credit>| {
        let Some(launch) =
            Owners::launch(work).filter(|launch| TimeRange::instant(launch.range().start).overlaps(range))
        else {
            return;
        };
        if by == By::Call {
            return credits.extend(place(launch).map(|row| (row, false)));
        }
        credits.extend(owners.of(launch).filter_map(|owner| Some((place(owner.task)?, owner.inferred))));
        // A task inside another of its name must not count the work twice.
        credits.sort_unstable();
        credits.dedup_by_key(|(row, _)| *row);
    };
    let range = if range.covers(trace.range()) { range } else { reach(trace, range) };
    let wanted = |id: CounterId| trace.counter(id).device.is_some() && !fit.covers(id);
    Pass { run, range, wanted, credit }.over(gpu_work(trace), tallies, progress)?;
    fit.share(trace, range, credit, progress, |row, id, share| {
        tallies[row].channels[run.quantities.channel_of(id)].add_share(share)
    })
}

/// The time that holds all work launched within `range`.
fn reach(trace: &Trace, range: TimeRange) -> TimeRange {
    let launches = trace
        .lanes()
        .filter(|lane| trace.track_device(lane.track).is_none())
        .flat_map(|lane| lane.spans.overlapping(range));
    launches.flat_map(Span::effects).map(Span::range).fold(range, TimeRange::hull)
}

fn caveat(run: &Run, row: &Row, twin: Option<GroupId>) -> Option<String> {
    let is_wide = |value: &Estimate| {
        value.basis == Some(Basis::Fitted)
            && value.interval().zip(value.value).is_some_and(|((low, high), value)| high - low > value / 2.0)
    };
    match twin {
        Some(twin) => {
            Some(format!("It always runs together with {}, so their counts are shared by time", run.short_name(twin)))
        }
        None if run.trace.group(row.group).count == 1 && row.values.iter().any(is_wide) && row.launched.is_none() => {
            Some("It ran once and briefly, so its counts are rough".into())
        }
        None => None,
    }
}
