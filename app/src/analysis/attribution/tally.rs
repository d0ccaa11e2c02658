//! Adds up counters for the rows of a report.

use foldhash::HashMap;
use kernscope_formats::*;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Share;
use crate::analysis::timing::finished;
use crate::analysis::{Basis, Channel, Estimate, Run};

/// Work is cut into pieces of a fixed size and merged in order, so that no result depends on the number of threads.
const SPANS_PER_PIECE: usize = 1 << 15;
const PIECES_AT_ONCE: usize = 64;

/// The indexes of the spans that may touch `range`.
pub(in crate::analysis) fn pieces<'a>(
    series: impl Iterator<Item = SpanSeries<'a>>,
    range: TimeRange,
) -> Vec<(SpanSeries<'a>, std::ops::Range<usize>)> {
    let cut = |spans: SpanSeries<'a>| {
        let all = spans.candidates(range);
        all.clone().step_by(SPANS_PER_PIECE).map(move |first| (spans, first..all.end.min(first + SPANS_PER_PIECE)))
    };
    series.flat_map(cut).collect()
}

/// Runs `work` on each item in parallel, and gives the results to `merge` in order.
pub(in crate::analysis) fn in_order<I: Sync, T: Send>(
    items: &[I],
    progress: &Progress,
    work: impl Fn(&I) -> T + Sync,
    mut merge: impl FnMut(T),
) -> Result<()> {
    for batch in items.chunks(PIECES_AT_ONCE) {
        batch.par_iter().with_max_len(1).map(&work).collect::<Vec<T>>().into_iter().for_each(&mut merge);
        progress.advance(batch.len() as u64)?;
    }
    Ok(())
}

/// One source's part in one channel of one row.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Sum {
    /// A count, or else value x nanoseconds.
    integral: f64,
    covered: f64,
    min: f64,
    max: f64,
    /// How far the truth can lie from the integral.
    below: f64,
    above: f64,
    /// Launches that have no duration. The integral is then the plain sum of their values.
    untimed: u32,
    basis: Option<Basis>,
    is_from_fit: bool,
}

impl Default for Sum {
    fn default() -> Self {
        Self {
            integral: 0.0,
            covered: 0.0,
            min: f64::INFINITY,
            max: f64::NEG_INFINITY,
            below: 0.0,
            above: 0.0,
            untimed: 0,
            basis: None,
            is_from_fit: false,
        }
    }
}

impl Sum {
    fn add(&mut self, other: Self) {
        *self = Self {
            integral: self.integral + other.integral,
            covered: self.covered + other.covered,
            min: self.min.min(other.min),
            max: self.max.max(other.max),
            below: self.below + other.below,
            above: self.above + other.above,
            untimed: self.untimed.saturating_add(other.untimed),
            basis: self.basis.max(other.basis),
            is_from_fit: self.is_from_fit || other.is_from_fit,
        };
    }

    fn mean(&self) -> f64 {
        let weight = self.covered + f64::from(self.untimed);
        let mean = if weight > 0.0 { self.integral / weight } else { self.min.midpoint(self.max) };
        mean.max(self.min).min(self.max)
    }
}

/// One channel of one row. Where it was both sampled and measured per launch, the fuller source is reported.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(in crate::analysis) struct Tally {
    sampled: Sum,
    measured: Sum,
}

impl Tally {
    fn merge(&mut self, other: &Self) {
        self.sampled.add(other.sampled);
        self.measured.add(other.measured);
    }

    /// Adds the samples in `range`, sharing those at its edges by time.
    fn add_range(&mut self, samples: &SampleSeries<'_>, cursor: &mut usize, meaning: Meaning, range: TimeRange) {
        let Some(summary) = samples.next_summary(cursor, range) else { return };
        let mut sum = Sum {
            integral: summary.integral,
            covered: summary.covered as f64,
            min: summary.min,
            max: summary.max,
            basis: Some(if summary.cut > 0 { Basis::Shared } else { Basis::Sampled }),
            ..Sum::default()
        };
        if meaning == Meaning::Count && summary.cut > 0 {
            let first = samples.at(range.start);
            let last = samples.at(range.end - 1).filter(|&last| Some(last) != first);
            for edge in first.into_iter().chain(last).filter(|edge| !range.covers(edge.range)) {
                let inside = edge.range.clip(range).duration() as f64 / edge.range.duration() as f64;
                sum.below += edge.value.to_f64().abs() * inside;
                sum.above += edge.value.to_f64().abs() * (1.0 - inside);
            }
        }
        self.sampled.add(sum);
    }

    fn add_measured(&mut self, meaning: Meaning, value: f64, span: TimeRange, range: TimeRange) {
        let covered = span.clip(range).duration() as f64;
        let whole = range.covers(span);
        let integral = match meaning {
            Meaning::PerSpan if whole => value,
            Meaning::PerSpan => value * covered / span.duration().max(1) as f64,
            _ => value * covered,
        };
        let basis = Some(if whole { Basis::Measured } else { Basis::Shared });
        self.measured.add(Sum { integral, covered, min: value, max: value, basis, ..Sum::default() });
    }

    fn add_untimed(&mut self, value: f64) {
        let basis = Some(Basis::Measured);
        self.measured.add(Sum { integral: value, untimed: 1, min: value, max: value, basis, ..Sum::default() });
    }

    pub fn add_share(&mut self, share: &Share) {
        self.sampled.add(Sum {
            integral: share.value,
            covered: share.covered,
            below: share.margin.min(share.value.abs()),
            above: share.margin,
            basis: Some(share.basis),
            is_from_fit: true,
            ..Sum::default()
        });
    }

    /// `duration` is the time that the row should cover.
    fn estimate(&self, additive: bool, duration: f64) -> Estimate {
        let prefers_measured =
            self.measured.basis.is_some() && self.measured.covered >= self.sampled.covered.min(duration);
        let sum = if prefers_measured { self.measured } else { self.sampled };
        let Some(basis) = sum.basis else { return Estimate::default() };
        let covered = sum.covered.min(duration);
        let common = Estimate {
            basis: Some(basis),
            covered,
            is_from_fit: sum.is_from_fit,
            coverage: (covered < duration && sum.untimed == 0).then(|| covered / duration),
            ..Estimate::default()
        };
        if additive {
            let has_interval = basis >= Basis::Fitted && !prefers_measured;
            return Estimate {
                value: Some(sum.integral),
                low: has_interval.then_some(sum.integral - sum.below),
                high: has_interval.then_some(sum.integral + sum.above),
                ..common
            };
        }
        Estimate { value: Some(sum.mean()), min: Some(sum.min), max: Some(sum.max), ..common }
    }
}

/// GPU work that a row launched.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Launched {
    pub kernels: u64,
    /// Of those, the ones that another thread launched.
    pub inferred: u64,
    /// The durations of its kernels, copies and fills.
    #[serde(rename = "gpu_ns")]
    pub gpu_time: Nanos,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(in crate::analysis) struct RowTally {
    pub channels: Vec<Tally>,
    pub launched: Launched,
}

impl RowTally {
    pub fn new(run: &Run) -> Self {
        Self { channels: vec![Tally::default(); run.channels().len()], launched: Launched::default() }
    }

    /// Every quantity over `nanos`. `duration` gives the time that each channel should cover.
    pub fn estimates(&self, run: &Run, duration: impl Fn(&Channel) -> Nanos, nanos: Nanos) -> Vec<Estimate> {
        let channels = run.channels().iter().zip(&self.channels);
        let values = channels.map(|(channel, tally)| tally.estimate(channel.additive, duration(channel) as f64));
        run.quantities.derive(values.collect(), nanos as f64)
    }

    fn merge(&mut self, other: &Self) {
        self.channels.iter_mut().zip(&other.channels).for_each(|(tally, other)| tally.merge(other));
        self.launched.kernels += other.launched.kernels;
        self.launched.inferred += other.launched.inferred;
        self.launched.gpu_time = self.launched.gpu_time.saturating_add(other.launched.gpu_time);
    }
}

/// A row that a span counts toward.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(in crate::analysis) struct Credit {
    pub row: usize,
    pub is_inferred: bool,
}

impl Credit {
    pub fn certain(row: usize) -> Self {
        Self { row, is_inferred: false }
    }
}

/// One counter, and how far it has been read.
struct Cursor<'a> {
    channel: usize,
    counter: &'a Counter,
    samples: SampleSeries<'a>,
    position: usize,
}

/// Reads chosen counters over stretches of time that come in order.
pub(in crate::analysis) struct Reader<'a> {
    trace: &'a Trace,
    cursors: Vec<Cursor<'a>>,
    /// Whether there are several devices or processes, so that a counter may not apply to a span.
    has_rivals: bool,
}

impl<'a> Reader<'a> {
    pub fn new(run: &'a Run, wanted: impl Fn(CounterId) -> bool) -> Self {
        let trace = &*run.trace;
        let mut cursors = Vec::new();
        for (channel, Channel { counters, .. }) in run.channels().iter().enumerate() {
            for &id in counters.iter().filter(|&&id| wanted(id) && !trace.samples(id).is_empty()) {
                cursors.push(Cursor { channel, counter: trace.counter(id), samples: trace.samples(id), position: 0 });
            }
        }
        let processes = || trace.tracks().iter().filter(|track| track.kind == TrackKind::Process).count();
        let has_rivals = !cursors.is_empty() && (trace.devices().len() > 1 || processes() > 1);
        Self { trace, cursors, has_rivals }
    }

    /// Adds `range`. With a span, the counters of other devices and processes are left out.
    pub fn add(&mut self, range: TimeRange, span: Option<Span<'_>>, tallies: &mut [Tally]) {
        let trace = self.trace;
        let process = |track| trace.ancestors(track).find(|&track| trace.track(track).kind == TrackKind::Process);
        let place = span.filter(|_| self.has_rivals).map(Span::track);
        let device = place.and_then(|track| trace.track_device(track));
        let owner = place.and_then(process);
        for Cursor { channel, counter, samples, position } in &mut self.cursors {
            let same_device = device.zip(counter.device).is_none_or(|(own, other)| own == other);
            if same_device && owner.is_none_or(|own| counter.track.and_then(process).is_none_or(|other| other == own)) {
                tallies[*channel].add_range(samples, position, counter.meaning, range);
            }
        }
    }
}

/// A pass over spans.
pub(in crate::analysis) struct Pass<'a, W, F> {
    pub run: &'a Run,
    pub range: TimeRange,
    /// The counters to read over each span's time. Values measured per span are always taken.
    pub wanted: W,
    /// Lists the rows that a span counts toward.
    pub credit: F,
}

impl<'a, W: Fn(CounterId) -> bool + Sync, F: Fn(Span<'a>, &mut Vec<Credit>) + Sync> Pass<'a, W, F> {
    pub fn over(
        &self,
        series: impl Iterator<Item = SpanSeries<'a>>,
        rows: &mut [RowTally],
        progress: &Progress,
    ) -> Result<()> {
        let pieces = pieces(series, self.range);
        progress.begin("Reading counters", pieces.len() as u64);
        // Beside launches that have durations, the counts of the others would swell every rate.
        let has_durations = self.run.trace.groups().any(|group| group.finished > 0);
        in_order(
            &pieces,
            progress,
            |(spans, indexes)| {
                let spans = indexes.clone().map(|index| spans.get(index));
                if has_durations { self.piece(spans) } else { self.untimed_piece(spans) }
            },
            |found| found.iter().for_each(|(&row, tally)| rows[row].merge(tally)),
        )
    }

    /// Nsight Compute gives durations only when it is asked for them.
    fn untimed_piece(&self, spans: impl Iterator<Item = Span<'a>>) -> HashMap<usize, RowTally> {
        let run = self.run;
        let mut found = HashMap::<usize, RowTally>::default();
        let mut credits = Vec::new();
        for span in spans.filter(|span| span.range().overlaps(self.range)) {
            credits.clear();
            (self.credit)(span, &mut credits);
            for credit in &credits {
                let row = found.entry(credit.row).or_insert_with(|| RowTally::new(run));
                for (id, value) in span.values() {
                    row.channels[run.quantities.channel_of(id)].add_untimed(value.to_f64());
                }
            }
        }
        found
    }

    fn piece(&self, spans: impl Iterator<Item = Span<'a>>) -> HashMap<usize, RowTally> {
        let run = self.run;
        let mut reader = Reader::new(self.run, &self.wanted);
        let mut found = HashMap::<usize, RowTally>::default();
        let mut credits = Vec::new();
        for span in spans {
            let Some(whole) = finished(span).filter(|whole| whole.overlaps(self.range)) else { continue };
            credits.clear();
            (self.credit)(span, &mut credits);
            for &Credit { row, is_inferred } in &credits {
                let RowTally { channels, launched } = found.entry(row).or_insert_with(|| RowTally::new(run));
                reader.add(whole.clip(self.range), Some(span), channels);
                for (id, value) in span.values() {
                    let tally = &mut channels[run.quantities.channel_of(id)];
                    tally.add_measured(run.trace.counter(id).meaning, value.to_f64(), whole, self.range);
                }
                if span.kind().is_gpu_work() {
                    launched.kernels += u64::from(span.kind() == Kind::Kernel);
                    launched.inferred += u64::from(span.kind() == Kind::Kernel && is_inferred);
                    launched.gpu_time = launched.gpu_time.saturating_add(whole.clip(self.range).duration());
                }
            }
        }
        found
    }
}
