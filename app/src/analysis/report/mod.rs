//! Where the time and the counts went: by kernel, task, marker or code, over a range or for one span.

mod code;
mod details;
mod doubts;
mod facet;
mod kernels;
mod markers;
mod overview;
mod values;
mod work;

use std::cmp::Reverse;
use std::sync::{Arc, OnceLock};

use kernscope_formats::*;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub(super) use self::code::{Breakdown, Extent};
pub use self::code::{Code, CodeSubject, Content};
pub use self::details::{Transfer, bytes_of};
pub use self::doubts::{Caveat, Oddity};
pub use self::facet::Facet;
pub use self::markers::marker_interval;
use self::markers::marker_intervals;
pub use self::overview::Overview;
pub use self::values::overall;
use self::values::{Counting, Subject};
pub(super) use self::work::{Source, WorkByOrigin, values_of_work};
pub use super::attribution::tally::Launched;
use super::limit::Limits;
use super::stalls::{self, KernelStalls};
use super::timing::{finished, gpu_totals};
use super::{Estimate, Run, Timing};

/// The most values that [`Report::of_leading_rows`] holds, at about 200 bytes each.
const MOST_VALUES: usize = 1 << 17;
/// A median holds up to 32 MiB of durations, so in a run this large only a few are worked out at once.
const MANY_SPANS: u64 = 1 << 22;
const MEDIANS_AT_ONCE: usize = 2;

/// What a report's rows are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum By {
    #[default]
    Kernel,
    /// Tasks and frames, with the GPU work that they launched.
    Task,
    /// The time from each marker to the next on its thread.
    Marker,
    /// Copies and fills.
    Copy,
    Call,
    /// GPU work, by what launched it.
    Code(Facet),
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
}

#[derive(Clone, Debug, Serialize)]
pub struct Row {
    /// For a row of code, the GPU work under it that takes the most time.
    pub group: GroupId,
    /// For a row of code, the count and the total of that work, under all names.
    pub timing: Timing,
    /// One for each of the run's [`Quantities`](super::metrics::Quantities); none until counters are read.
    pub values: Vec<Estimate>,
    /// For a task, where the trace links work to its launches.
    pub launched: Option<Launched>,
    /// For a task, its time outside the spans in it. Only a full report has this and the next.
    pub self_time: Option<Nanos>,
    /// For a copy or a fill.
    pub transfer: Option<Transfer>,
    /// For a kernel.
    pub limits: Option<Limits>,
    /// For a kernel whose stalls were sampled or counted.
    #[serde(skip)]
    pub stalls: Option<Arc<KernelStalls>>,
    pub caveat: Option<Caveat>,
    pub code: Option<Box<Code>>,
    /// The span that a profiler draws around all that it saw. It says nothing of the program, and has no time of its own.
    #[serde(skip)]
    is_profilers: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub by: By,
    pub range: TimeRange,
    /// The most time first; for code, the most self time. A profiler's own spans come last.
    pub rows: Vec<Row>,
    pub overall: Vec<Estimate>,
    /// Only a full report has them.
    pub gpu: Option<GpuTotals>,
    pub oddities: Vec<Oddity>,
    #[serde(skip)]
    overview: OnceLock<Overview>,
}

impl Row {
    fn new(group: GroupId, timing: Timing) -> Self {
        Self {
            group,
            timing,
            values: Vec::new(),
            launched: None,
            self_time: None,
            transfer: None,
            limits: None,
            stalls: None,
            caveat: None,
            code: None,
            is_profilers: false,
        }
    }

    /// Its time without that of the rows inside it. Only rows of code and of tasks know of those.
    pub fn own_time(&self) -> Nanos {
        let whole = if self.is_profilers { 0 } else { self.timing.total };
        self.code.as_ref().map(|code| code.self_time).or(self.self_time).unwrap_or(whole)
    }

    /// In percent.
    pub fn share_of(&self, whole: f64) -> Option<f64> {
        (whole > 0.0).then(|| 100.0 * self.timing.total as f64 / whole)
    }

    /// One span with its counters.
    pub fn of_span(run: &Run, id: SpanId, progress: &Progress) -> Result<Self> {
        let span = run.trace.span(id);
        let time = if span.kind() == Kind::Marker { Some(marker_interval(&run.trace, span)) } else { finished(span) };
        let mut row = Self::new(span.group(), Timing::of(|| [time].into_iter(), TimeRange::ALL));
        if let Some(range) = time {
            let counting = Counting { run, by: By::of(span.kind()), subject: Subject::One(span), range, progress };
            counting.fill(std::slice::from_mut(&mut row))?;
        }
        Ok(row)
    }

    /// One name with its counters.
    pub fn of_group(run: &Run, id: GroupId, range: TimeRange, progress: &Progress) -> Result<Self> {
        let group = run.trace.group(id);
        let mut row = Self::new(id, timing(&run.trace, &group, range, Timing::of_group));
        let counting = Counting { run, by: By::of(group.kind), subject: Subject::Groups, range, progress };
        counting.fill(std::slice::from_mut(&mut row))?;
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

/// All the times of each row, which has only its count and total so far.
fn timings(trace: &Trace, rows: &[&mut Row], range: TimeRange, progress: &Progress) -> Result<Vec<Timing>> {
    let spans = rows.iter().map(|row| row.timing.count).sum();
    let rows_per_thread = if spans > MANY_SPANS { rows.len().div_ceil(MEDIANS_AT_ONCE) } else { 1 };
    progress.begin("Finding medians", spans);
    let of_row = |row: &&mut Row| {
        let timing = timing(trace, &trace.group(row.group), range, Timing::of_group);
        progress.advance(timing.count).map(|()| timing)
    };
    rows.par_chunks(rows_per_thread).flat_map_iter(|rows| rows.iter().map(of_row)).collect()
}

impl Report {
    /// Only each row's count and total, from the file's index. Over the whole run it has the other times too.
    /// The index knows nothing of code.
    pub fn of_totals(run: &Run, by: By, range: TimeRange) -> Self {
        let trace = &*run.trace;
        let timings = by.groups(trace).map(|group| (group.id, timing(trace, &group, range, Timing::totals_of)));
        Self::of_timings(run, by, range, timings)
    }

    pub(super) fn of_timings(
        run: &Run,
        by: By,
        range: TimeRange,
        timings: impl Iterator<Item = (GroupId, Timing)>,
    ) -> Self {
        let trace = &*run.trace;
        let rows = timings.map(|(group, timing)| Row::new(group, timing));
        let mut rows: Vec<Row> = rows.filter(|row| row.timing.count > 0).collect();
        rows.iter_mut().for_each(|row| row.is_profilers = run.roles().of(row.group) == Some(Role::Profiler));
        rows.sort_by_cached_key(|row| (row.is_profilers, Reverse(row.timing.total), trace.group(row.group).name));
        Self { by, range, rows, overall: Vec::new(), gpu: None, oddities: Vec::new(), overview: OnceLock::new() }
    }

    /// Only the times.
    pub fn of_times(run: &Run, by: By, range: TimeRange, progress: &Progress) -> Result<Self> {
        if let By::Code(facet) = by {
            return Ok(Self::of_code(facet, range, Breakdown::new(run, facet, range, progress)?.rows(Extent::Total)));
        }
        let mut report = Self::of_totals(run, by, range);
        let mut rows: Vec<&mut Row> = report.rows.iter_mut().filter(|row| row.timing.mean.is_none()).collect();
        if !rows.is_empty() {
            let timings =
                run.cache(range).get(("timings", by, range), || timings(&run.trace, &rows, range, progress))?;
            rows.iter_mut().zip(timings).for_each(|(row, timing)| row.timing = timing);
        }
        Ok(report)
    }

    fn of_code(facet: Facet, range: TimeRange, mut rows: Vec<Row>) -> Self {
        rows.sort_by_key(|row| Reverse((row.own_time(), row.timing.total)));
        Self {
            by: By::Code(facet),
            range,
            rows,
            overall: Vec::new(),
            gpu: None,
            oddities: Vec::new(),
            overview: OnceLock::new(),
        }
    }

    /// The times and the work that each row launched. Nothing is fitted.
    pub fn without_counters(run: &Run, by: By, range: TimeRange, progress: &Progress) -> Result<Self> {
        let mut report = Self::of_times(run, by, range, progress)?;
        report.add_details(&run.trace, progress)?;
        Counting { run, by, subject: Subject::Groups, range, progress }.fill_launched(&mut report.rows)?;
        if by == By::Kernel {
            stalls::add_to_rows(run, range, &mut report.rows);
        }
        Ok(Self { gpu: Some(gpu_totals(run, range)?), ..report })
    }

    /// The times, every counter and every metric.
    pub fn new(run: &Run, by: By, range: TimeRange, progress: &Progress) -> Result<Self> {
        let report = Self::with_values(run, by, range, usize::MAX, progress)?;
        Ok(Self { gpu: Some(gpu_totals(run, range)?), ..report })
    }

    /// The same in bounded memory: where there are very many rows and counters, only the first rows get values.
    pub fn of_leading_rows(run: &Run, by: By, range: TimeRange, progress: &Progress) -> Result<Self> {
        Self::with_values(run, by, range, MOST_VALUES.div_ceil(run.quantities.all.len().max(1)), progress)
    }

    fn with_values(run: &Run, by: By, range: TimeRange, most_rows: usize, progress: &Progress) -> Result<Self> {
        let mut report = match by {
            By::Code(facet) => {
                let rows = Breakdown::new(run, facet, range, progress)?.rows_with_values(Extent::Total, progress)?;
                Self::of_code(facet, range, rows)
            }
            _ => Self::of_times(run, by, range, progress)?,
        };
        report.add_details(&run.trace, progress)?;
        let leading = most_rows.min(report.rows.len());
        Counting { run, by, subject: Subject::Groups, range, progress }.fill(&mut report.rows[..leading])?;
        report.overall = overall(run, range, progress)?;
        report.oddities = Oddity::find(&run.quantities, &report.rows[..leading], &report.overall);
        Ok(report)
    }

    /// The same range and overall values, with other rows.
    pub fn with_rows(&self, by: By, rows: Vec<Row>) -> Self {
        Self { by, rows, overview: OnceLock::new(), ..self.clone() }
    }

    /// Of the rows as they are when it is first asked for.
    pub fn overview(&self) -> &Overview {
        self.overview.get_or_init(|| Overview::new(&self.rows))
    }

    /// What the rows' shares are of: all of the rows for GPU work, and otherwise the range.
    pub fn whole(&self, run: &Run) -> f64 {
        match self.by {
            By::Kernel | By::Copy | By::Code(_) => self.overview().own_time,
            _ => self.range.clip(run.trace.range()).duration() as f64,
        }
    }
}
