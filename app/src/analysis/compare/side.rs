//! What a comparison needs to know of each run.

use std::ops::Range;
use std::sync::Arc;

use kernscope_formats::{Progress, Result, SpanSeries, TimeRange};

use super::Part;
use super::measure::Measure;
use super::noise::Noise;
use crate::analysis::Run;
use crate::analysis::report::{By, Report, Row};
use crate::analysis::summary::{Step, Summary};

/// Of a name with more launches, so many are read, in blocks that are evenly spread.
const BLOCKS: usize = 64;
const BLOCK: usize = 128;

pub(super) struct Side {
    pub run: Run,
    pub range: TimeRange,
    pub summary: Arc<Summary>,
    pub report: Report,
    pub noise: Noise,
    /// For each quantity, what is usual in the run: a count per nanosecond of all rows, or else a mean by time.
    pub usual: Arc<[f64]>,
}

/// The part of a run that is compared.
pub(super) struct Scope {
    /// For work on the GPU, and for tasks on the host.
    pub on_gpu: Stretches,
    pub on_host: Stretches,
    /// How many steps it holds, or how many times as long as the base's it is.
    pub repeats: f64,
}

/// At least one, in order. Between them lie the steps that were left out, which may have some of their work.
pub(super) struct Stretches(Vec<TimeRange>);

impl Stretches {
    pub fn iter(&self) -> impl Iterator<Item = TimeRange> {
        self.0.iter().copied()
    }

    pub fn hull(&self) -> TimeRange {
        self.iter().reduce(TimeRange::hull).unwrap_or_default()
    }

    /// The indexes of the spans that start in each.
    pub fn starts(&self, spans: SpanSeries<'_>) -> impl Iterator<Item = Range<usize>> {
        self.iter().map(move |range| starting_in(spans, range))
    }

    pub fn count(&self, spans: SpanSeries<'_>) -> usize {
        self.starts(spans).map(|indexes| indexes.len()).sum()
    }
}

impl Side {
    pub fn new(Part { run, range }: &Part, by: By, progress: &Progress) -> Result<Self> {
        let report = Report::new(run, by, *range, progress)?;
        let summary = Summary::new(run, *range, progress)?;
        let time: f64 = report.rows.iter().map(|row| row.timing.total as f64).sum();
        let usual = run.quantities.all.iter().enumerate().map(|(index, quantity)| {
            let weight = |row: &Row| if quantity.additive { 1.0 } else { row.timing.total as f64 };
            let sum: f64 = report.rows.iter().map(|row| row.values[index].value.unwrap_or(0.0) * weight(row)).sum();
            if quantity.unit == "%" { 100.0 } else { sum.abs() / time }
        });
        Ok(Self {
            run: run.clone(),
            range: *range,
            noise: Noise::of(run, &summary),
            usual: usual.collect(),
            summary,
            report,
        })
    }

    pub fn whole_scope(&self, repeats: f64) -> Scope {
        Scope { on_gpu: Stretches(vec![self.range]), on_host: Stretches(vec![self.range]), repeats }
    }

    pub fn steady_scope(&self) -> Option<Scope> {
        let repeats = self.summary.steady()?.steps as f64;
        let steps = Vec::from_iter(self.summary.steps.as_ref()?.steady_steps());
        let stretches = |range_of: fn(&Step) -> TimeRange| {
            let unbroken = steps.chunk_by(|step, next| step.is_followed_by(next));
            let hulls = unbroken.filter_map(|steps| steps.iter().map(|step| range_of(step)).reduce(TimeRange::hull));
            Stretches(hulls.collect())
        };
        let on_host = stretches(|step| step.on_host.unwrap_or(step.range));
        Some(Scope { on_gpu: stretches(|step| step.range), on_host, repeats })
    }
}

/// The indexes of the spans that start in `range`.
pub(super) fn starting_in(spans: SpanSeries<'_>, range: TimeRange) -> Range<usize> {
    spans.count_before(range.start)..spans.count_before(range.end)
}

/// All of `indexes`, or else blocks of them. Single ones at a fixed stride could keep hitting one layer of a model.
pub(super) fn sample(indexes: Range<usize>) -> impl Iterator<Item = usize> {
    let stride = indexes.len().div_ceil(BLOCKS).max(BLOCK);
    indexes.clone().step_by(stride).flat_map(move |first| first..indexes.end.min(first + BLOCK))
}

/// The base's runs, and then the new ones.
pub(super) struct Sides {
    pub all: Vec<Side>,
    pub base_count: usize,
}

impl Sides {
    /// The places of the base's runs, and of the new ones.
    pub fn places(&self) -> [Range<usize>; 2] {
        [0..self.base_count, self.base_count..self.all.len()]
    }

    pub fn runs_a_side(&self) -> usize {
        self.base_count.min(self.all.len() - self.base_count)
    }

    pub fn has_gpu_work(&self) -> bool {
        self.all.iter().any(|side| side.run.trace.gpu_totals().span_ns > 0)
    }

    pub fn noisiest(&self) -> Noise {
        let all = self.all.iter().map(|side| side.noise);
        all.max_by(|a, b| a.in_gpu_time().hypot(a.in_step()).total_cmp(&b.in_gpu_time().hypot(b.in_step())))
            .unwrap_or_default()
    }

    /// The mean of `of` over the runs at `places`.
    pub fn mean(&self, places: Range<usize>, of: impl Fn(usize, &Side) -> f64) -> f64 {
        places.clone().map(|place| of(place, &self.all[place])).sum::<f64>() / places.len() as f64
    }

    /// The same for the base's runs, and for the new ones.
    pub fn means(&self, of: impl Fn(usize, &Side) -> f64) -> [f64; 2] {
        self.places().map(|places| self.mean(places, &of))
    }

    /// Each side's measure over its runs, with `noise` between them.
    pub fn measures(&self, noise: fn(Noise) -> f64, of_run: impl Fn(usize, &Side) -> Measure) -> [Measure; 2] {
        self.places().map(|places| {
            let runs: Vec<Measure> = places.clone().map(|place| of_run(place, &self.all[place])).collect();
            let noise = self.mean(places, |_, side| noise(side.noise));
            Measure::of_runs(&runs, |mean| noise * mean)
        })
    }
}
