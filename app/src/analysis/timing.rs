//! How long spans took.

use kernscope_formats::{GpuTotals, Group, Nanos, Result, Span, TimeRange, Trace, median};

use super::Run;

/// Fewer durations than this are kept for their median, since a name's spans lie far apart and are slow to read twice.
const MOST_HELD: usize = 1 << 19;

/// Unfinished spans add only to the counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Timing {
    pub count: u64,
    pub unfinished: u64,
    /// Only the time inside the range. The other figures are of whole spans.
    pub total: Nanos,
    pub mean: Option<f64>,
    pub median: Option<f64>,
    pub extremes: Option<(Nanos, Nanos)>,
}

/// A span's time, if it is a measurement.
#[inline]
pub(super) fn finished(span: Span<'_>) -> Option<TimeRange> {
    span.status().has_duration().then(|| span.range())
}

impl Timing {
    /// Over the whole run this is read from the file, at no cost.
    pub fn of_group(trace: &Trace, group: &Group<'_>, range: TimeRange) -> Self {
        if !range.covers(trace.range()) {
            return match group.finished == group.count {
                true => Self::of(|| group.spans.ranges(range).map(Some), range),
                false => Self::of(|| group.spans.overlapping(range).map(finished), range),
            };
        }
        let mean = (group.finished > 0).then(|| group.total as f64 / group.finished as f64);
        let unfinished = group.count.saturating_sub(group.finished);
        Self {
            count: group.count,
            unfinished,
            total: group.total,
            mean,
            median: group.median,
            extremes: group.extremes,
        }
    }

    /// Only the counts and the total, which the pyramid gives exactly and at once.
    pub fn totals_of(trace: &Trace, group: &Group<'_>, range: TimeRange) -> Self {
        // A pyramid does not tell unfinished spans from the rest.
        if range.covers(trace.range()) || group.finished < group.count {
            return Self::of_group(trace, group, range);
        }
        let (count, total) = group.spans.totals(range);
        Self { count, total, ..Self::default() }
    }

    /// `spans` yields `None` for one that did not finish.
    pub fn of<I: Iterator<Item = Option<TimeRange>>>(spans: impl Fn() -> I, range: TimeRange) -> Self {
        let mut timing = Self::default();
        let mut whole = 0.0;
        let mut held = Vec::new();
        for span in spans() {
            timing.count += 1;
            let Some(span) = span else {
                timing.unfinished += 1;
                continue;
            };
            let duration = span.duration();
            timing.total = timing.total.saturating_add(span.clip(range).duration());
            timing.extremes = Some(
                timing.extremes.map_or((duration, duration), |(low, high)| (low.min(duration), high.max(duration))),
            );
            whole += duration as f64;
            if held.len() < MOST_HELD {
                held.push(duration);
            }
        }
        timing.mean = timing.extremes.map(|_| whole / (timing.count - timing.unfinished) as f64);
        timing.median = match held.len() {
            MOST_HELD => median(|| spans().flatten().map(TimeRange::duration)),
            _ => median(|| held.iter().copied()),
        };
        timing
    }
}

/// How much the GPUs worked within `range`.
pub(super) fn gpu_totals(run: &Run, range: TimeRange) -> Result<GpuTotals> {
    let trace = &*run.trace;
    if range.covers(trace.range()) {
        return Ok(trace.gpu_totals());
    }
    let groups = trace.groups().filter(|group| group.kind.is_gpu_work());
    let series = groups.map(|group| {
        group.spans.overlapping(range).filter_map(finished).map(move |span| (group.kind, span.clip(range)))
    });
    let is_earlier = |(_, a): &(_, TimeRange), (_, b): &(_, TimeRange)| a.start < b.start;
    run.cache(range).get(("GPU totals", range), || Ok(GpuTotals::of(itertools::kmerge_by(series, is_earlier))))
}
