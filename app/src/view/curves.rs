//! Counters reduced to the pixels that show them, for the window and for charts alike.
//!
//! The cost follows the number of pixels, not of events.

use kernscope_formats::{CounterId, Nanos, SampleSummary, TimeRange};

use crate::analysis::Run;
use crate::analysis::measured::Level;

/// A stretch of time laid over pixels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Axis {
    pub view: TimeRange,
    pub pixels: usize,
}

impl Axis {
    pub fn new(view: TimeRange, pixels: usize) -> Self {
        Self { view: TimeRange::new(view.start, view.end.max(view.start + 1)), pixels: pixels.max(1) }
    }

    pub fn nanos_per_pixel(self) -> f64 {
        self.view.duration() as f64 / self.pixels as f64
    }

    /// The origin is subtracted before anything becomes a float.
    pub fn x(self, time: Nanos) -> f64 {
        (time - self.view.start) as f64 / self.nanos_per_pixel()
    }

    pub fn time(self, x: f64) -> Nanos {
        self.view.start.saturating_add((x * self.nanos_per_pixel()).round() as Nanos)
    }

    /// Each pixel that `range` touches, with the part of the pixel that it covers.
    pub fn spread(self, range: TimeRange) -> impl Iterator<Item = (usize, f64)> {
        let left = self.x(range.start).max(0.0);
        let right = self.x(range.end).min(self.pixels as f64);
        let first = (left as usize).min(self.pixels - 1);
        let end = if left <= right { (right.ceil() as usize).clamp(first + 1, self.pixels) } else { first };
        (first..end).map(move |pixel| (pixel, (right.min(pixel as f64 + 1.0) - left.max(pixel as f64)).max(0.0)))
    }
}

/// A quantity within one pixel. Counts are rates per second.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reading {
    pub mean: f64,
    pub min: f64,
    pub max: f64,
}

/// One reading for each pixel, or `None` in a gap.
pub type Curve = Vec<Option<Reading>>;

pub fn counter_curve(run: &Run, id: CounterId, axis: Axis) -> Curve {
    let meaning = run.trace.counter(id).meaning;
    let mut sums: Vec<Option<(Reading, f64)>> = vec![None; axis.pixels];
    let mut add = |Level { range, covered, mean, min, max }| {
        for (pixel, part) in axis.spread(range) {
            // A sample of no length still shows, but hardly moves the mean.
            let weight = (part * covered as f64 / range.duration().max(1) as f64).max(1e-9);
            let (sum, weights) = sums[pixel].get_or_insert((Reading { mean: 0.0, min, max }, 0.0));
            *sum = Reading { mean: sum.mean + mean * weight, min: sum.min.min(min), max: sum.max.max(max) };
            *weights += weight;
        }
    };
    let resolution = axis.nanos_per_pixel() as Nanos;
    if meaning.is_per_span() {
        run.measured(id).pieces(axis.view, resolution, add);
    } else {
        run.trace.samples(id).pieces(axis.view, resolution, |summary| {
            let SampleSummary { range, covered, min, max, .. } = summary;
            add(Level { range, covered, mean: summary.mean(meaning), min, max });
        });
    }
    sums.into_iter().map(|sum| sum.map(|(sum, weights)| Reading { mean: sum.mean / weights, ..sum })).collect()
}

/// A channel's counters together: counts add, and the rest average. Samples come before values of single launches.
fn channel_curve(run: &Run, channel: usize, axis: Axis) -> Curve {
    let quantity = &run.quantities.all[channel];
    let is_plotted = |&&id: &&CounterId| {
        run.quantities.can_plot(quantity) && run.trace.counter(id).meaning.is_per_span() != quantity.is_timed
    };
    let counters = run.channels()[channel].counters.iter().filter(is_plotted);
    let curves: Vec<Curve> = counters.map(|&id| counter_curve(run, id, axis)).collect();
    let combine = |pixel: usize| {
        let readings = || curves.iter().filter_map(|curve| curve[pixel]);
        if quantity.additive {
            return readings().reduce(|a, b| Reading { mean: a.mean + b.mean, min: a.min + b.min, max: a.max + b.max });
        }
        let all = readings().reduce(|a, b| Reading {
            mean: a.mean + b.mean,
            min: a.min.min(b.min),
            max: a.max.max(b.max),
        })?;
        Some(Reading { mean: all.mean / readings().count() as f64, ..all })
    };
    (0..axis.pixels).map(combine).collect()
}

/// A counter or a metric. A metric's inputs are summed over each pixel first, and it is evaluated once.
pub fn curve(run: &Run, quantity: usize, axis: Axis) -> Curve {
    let Some(formula) = &run.quantities.all[quantity].formula else { return channel_curve(run, quantity, axis) };
    let means = |&channel: &usize| {
        channel_curve(run, channel, axis)
            .iter()
            .map(|reading| reading.map_or(f64::NAN, |reading| reading.mean))
            .collect()
    };
    let inputs: Vec<Vec<f64>> = formula.program.inputs.iter().map(means).collect();
    // The inputs are per second, so each pixel lasts one.
    let values = formula.program.evaluate(&inputs, &vec![1.0; axis.pixels]);
    values.into_iter().map(|mean| mean.is_finite().then_some(Reading { mean, min: mean, max: mean })).collect()
}

/// Pixels of a curve with no gap among them.
pub struct Stretch<'a> {
    first: usize,
    readings: &'a [Option<Reading>],
}

pub fn stretches(curve: &Curve) -> impl Iterator<Item = Stretch<'_>> {
    let runs = curve
        .chunk_by(|a, b| a.is_some() == b.is_some())
        .scan(0, |next, readings| Some(Stretch { first: std::mem::replace(next, *next + readings.len()), readings }));
    runs.filter(|stretch| stretch.readings[0].is_some())
}

/// Keeps the ends of two flat parts apart. Points that coincide have no direction, and break a thick line.
const INSET: f64 = 0.4;

impl Stretch<'_> {
    /// Points in pixels and values. A value that holds is drawn flat, with two points.
    pub fn outline(&self, value: impl Fn(&Reading) -> f64) -> Vec<[f64; 2]> {
        let values: Vec<f64> = self.readings.iter().flatten().map(value).collect();
        let mut points = Vec::new();
        let mut x = self.first as f64;
        for flat in values.chunk_by(|a, b| (a - b).abs() <= a.abs() * 1e-9) {
            let end = x + flat.len() as f64;
            if flat.len() > 1 || values.len() == 1 {
                points.extend([[x + INSET, flat[0]], [end - INSET, flat[0]]])
            } else {
                points.push([x + 0.5, flat[0]])
            }
            x = end;
        }
        points
    }
}

/// What a plot of `curves` must span. It includes zero, and for a percentage 100.
pub fn value_range<'a>(curves: impl IntoIterator<Item = &'a Curve>, unit: &str) -> (f64, f64) {
    let readings = curves.into_iter().flatten().flatten();
    let (low, high) = readings.fold((0.0, if unit == "%" { 100.0 } else { 0.0 }), |(low, high), reading| {
        (reading.min.min(low), reading.max.max(high))
    });
    (low, if high > low { high } else { low + 1.0 })
}
