//! Lays a device's launches over a stretch of its samples.

use std::iter::zip;
use std::ops::Range;

use itertools::{Either, Itertools};
use kernscope_formats::*;
use rayon::prelude::*;

use super::{THIRDS, greater, lesser};
use crate::analysis::Holes;

/// Samples in one unit of work.
const WINDOW: usize = 1024;
/// A longer run is fitted on this many windows, evenly spread. All of it is still split.
const FITTED_WINDOWS: usize = 192;
/// Where many launches fall in one sample, windows are shorter and fewer, since their launches are held in memory.
const WINDOW_LAUNCHES: usize = 1 << 13;
const FITTED_LAUNCHES: usize = 1 << 19;
/// A sample is coarse if it is this many times as long as the run's fine ones.
const COARSE: Nanos = 20;
/// The length of fine samples is found from so many.
const PROBES: usize = 1000;

pub(super) struct Sampling<'a> {
    times: SampleSeries<'a>,
    lanes: Vec<SpanSeries<'a>>,
    holes: Holes,
    window_len: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Launch<'a> {
    pub span: Span<'a>,
    pub range: TimeRange,
    pub label: LabelId,
    /// What ran before it on its queue, and so what it finds in the caches.
    pub previous: Option<LabelId>,
}

/// A launch's time within one sample.
#[derive(Clone, Copy)]
pub(super) struct Overlap {
    /// Both count from the window's first.
    pub sample: u32,
    pub launch: u32,
    pub range: TimeRange,
}

pub(super) struct Window<'a> {
    pub samples: Range<usize>,
    pub launches: Vec<Launch<'a>>,
    /// By launch, then by sample.
    pub overlaps: Vec<Overlap>,
    /// Each sample's length, and how much of it has no work.
    pub lengths: Vec<Nanos>,
    pub idle: Vec<Nanos>,
}

impl Launch<'_> {
    /// The nanoseconds of `part` in each third.
    #[inline]
    pub fn thirds(&self, part: TimeRange) -> [f64; THIRDS] {
        let length = self.range.duration() as f64 / THIRDS as f64;
        let from = (part.start - self.range.start) as f64;
        let to = (part.end - self.range.start) as f64;
        let early = lesser(to, length) - from;
        let middle = lesser(to, 2.0 * length) - greater(from, length);
        let late = to - greater(from, 2.0 * length);
        [greater(early, 0.0), greater(middle, 0.0), greater(late, 0.0)]
    }
}

impl<'a> Sampling<'a> {
    pub fn new(trace: &'a Trace, device: DeviceId, counter: CounterId) -> Self {
        let lanes = trace.lanes().filter(|lane| lane.depth.is_some() && trace.track_device(lane.track) == Some(device));
        let lanes: Vec<Lane> = lanes.collect();
        let holes = lanes.first().map(|lane| Holes::of_gpu(trace, lane.track)).unwrap_or_default();
        let lanes = lanes.iter().map(|lane| lane.spans).collect();
        let mut sampling = Self { times: trace.samples(counter), lanes, holes, window_len: WINDOW };
        let samples = sampling.times.len();
        let launches = sampling.launches_in(&(0..sampling.times.len()));
        sampling.window_len = (samples.saturating_mul(WINDOW_LAUNCHES) / launches.max(1)).clamp(1, WINDOW);
        sampling
    }

    fn launches_in(&self, samples: &Range<usize>) -> usize {
        self.lanes.iter().map(|lane| lane.candidates(self.extent(samples)).len()).sum()
    }

    /// Those from the first sample in `range` to the last.
    pub fn sampled_launches(&self, range: TimeRange) -> impl Iterator<Item = Span<'a>> {
        let samples = self.times.candidates(range);
        let sampled = (!samples.is_empty()).then(|| self.extent(&samples).clip(range));
        let spans =
            sampled.into_iter().flat_map(|sampled| self.lanes.iter().flat_map(move |lane| lane.overlapping(sampled)));
        spans.filter(|span| span.kind().is_gpu_work())
    }

    /// Windows lie on a fixed grid, so that a range does not change how sums are rounded.
    pub fn windows(&self, range: TimeRange) -> Vec<Range<usize>> {
        let samples = self.times.candidates(range);
        let len = self.window_len;
        let cut = |window: usize| (window * len).max(samples.start)..((window + 1) * len).min(samples.end);
        (samples.start / len..samples.end.div_ceil(len)).map(cut).filter(|window| !window.is_empty()).collect()
    }

    /// Windows with work come first, so that a mostly idle run is fitted on the part that matters.
    pub fn fitting_windows(&self) -> Vec<Range<usize>> {
        let windows = self.fine_windows();
        let counts: Vec<usize> = windows.par_iter().map(|window| self.launches_in(window)).collect();
        let (busy, idle): (Vec<_>, Vec<_>) = zip(windows, &counts)
            .partition_map(|(window, &count)| if count > 0 { Either::Left(window) } else { Either::Right(window) });
        let spread = |windows: Vec<Range<usize>>, most: usize| {
            let step = windows.len().div_ceil(most).max(1);
            windows.into_iter().step_by(step)
        };
        let launches: usize = counts.iter().sum();
        let most = (busy.len().saturating_mul(FITTED_LAUNCHES) / launches.max(1)).clamp(1, FITTED_WINDOWS);
        spread(busy, most).chain(spread(idle, 2)).collect()
    }

    /// A coarse sample holds every kernel of a step alike. It cannot tell them apart, and would pull their rates together.
    ///
    /// So those are left out, unless there are more of them than fine samples with work.
    fn fine_windows(&self) -> Vec<Range<usize>> {
        let all = self.windows(TimeRange::ALL);
        let length = |sample: usize| self.times.range(sample).duration();
        let mut lengths = Vec::from_iter((0..self.times.len()).step_by(self.times.len() / PROBES + 1).map(length));
        lengths.sort_unstable();
        let Some(&fine) = lengths.get(lengths.len() / 10) else { return all };
        let mut parts = Vec::new();
        let mut coarse = 0;
        for window in &all {
            let mut first = window.start;
            let may_have_coarse = self.extent(window).duration() > fine.saturating_mul(window.len() as Nanos + COARSE);
            let searched = if may_have_coarse { window.clone() } else { 0..0 };
            for sample in searched.filter(|&sample| length(sample) > fine.saturating_mul(COARSE)) {
                parts.push(first..sample);
                first = sample + 1;
                coarse += 1;
            }
            parts.push(first..window.end);
        }
        parts.retain(|part| !part.is_empty());
        let with_work = || parts.iter().filter(|part| self.launches_in(part) > 0).map(Range::len).sum::<usize>();
        if coarse == 0 || with_work() >= coarse { parts } else { all }
    }

    fn extent(&self, samples: &Range<usize>) -> TimeRange {
        self.times.range(samples.start).hull(self.times.range(samples.end - 1))
    }

    pub fn window(&self, samples: Range<usize>) -> Window<'a> {
        let extent = self.extent(&samples);
        let mut launches = Vec::new();
        for lane in &self.lanes {
            let indexes = lane.candidates(extent);
            launches.reserve(indexes.len());
            let mut previous = indexes.start.checked_sub(1).map(|index| lane.get(index).label());
            for SpanRow { span, range, label, kind, status, .. } in lane.read(indexes) {
                let previous = previous.replace(label);
                if kind.is_gpu_work() && status.has_duration() && range.clip(extent).duration() > 0 {
                    launches.push(Launch { span, range, label, previous });
                }
            }
        }
        launches.sort_by_key(|launch| launch.range.start);

        let times: Vec<TimeRange> = samples.clone().map(|index| self.times.range(index)).collect();
        let lengths: Vec<Nanos> = times.iter().map(|time| time.duration()).collect();
        let mut idle = lengths.clone();
        let mut overlaps = Vec::with_capacity(launches.len() + times.len());
        let mut first = 0;
        let mut busy_until = Nanos::MIN;
        for (index, launch) in launches.iter().enumerate() {
            first += times[first..].iter().take_while(|time| time.end <= launch.range.start).count();
            for (sample, time) in
                times.iter().enumerate().skip(first).take_while(|(_, time)| time.start < launch.range.end)
            {
                let range = time.clip(launch.range);
                idle[sample] -= (range.end - range.start.max(busy_until)).max(0);
                overlaps.push(Overlap { sample: sample as u32, launch: index as u32, range });
            }
            busy_until = busy_until.max(launch.range.end);
        }
        // What ran in a hole is not known, so a sample that touches one says nothing of a launch or of idling.
        if !self.holes.overlapping(extent).is_empty() {
            let has_hole = |sample: usize| self.holes.within(times[sample]) > 0;
            overlaps.retain(|overlap| !has_hole(overlap.sample as usize));
            (0..times.len()).filter(|&sample| has_hole(sample)).for_each(|sample| idle[sample] = 0);
        }
        Window { samples, launches, overlaps, lengths, idle }
    }
}
