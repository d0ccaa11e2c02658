//! One counter's rates, and how far they can be trusted.
//!
//! The real samples are solved beside replicates, whose noise is drawn again and which start from random rates.
//! Their spread shows both the noise and whatever the samples leave open.

use std::f64::consts::SQRT_2;

use itertools::Itertools;
use kernscope_formats::SampleSeries;

use super::THIRDS;
use super::descent::Descent;
use super::design::{Block, Design};

/// Lane 0 is the real data.
pub(super) const LANES: usize = 16;
pub(super) type Lanes = [f64; LANES];

/// No rate is quite zero, so that a sample which the fit did not expect is still given out, by time.
const LEAST_RATE: f64 = 1e-9;
/// Small counts are noisier than their size says: this share of a mean sample is added to each.
const NOISE_FLOOR: f64 = 0.02;
/// A sample's variance is taken to grow with this power of its count: between counting noise and scaling noise.
const WEIGHT_POWER: f64 = 1.5;

pub(super) struct Solution {
    /// Counts per nanosecond, by column.
    pub rates: Vec<f64>,
    /// For each kind, how much more each replicate gives it, per nanosecond.
    pub deviations: Vec<Lanes>,
    /// The variance of one launch around its kind's rate, relative to the square of its count.
    pub scatter: f64,
}

impl Solution {
    /// Every launch has the same rate, and so does idle time.
    pub fn of_clock(design: &Design) -> Self {
        let columns = design.families.len();
        let deviations = vec![Lanes::default(); columns / THIRDS];
        Self { rates: vec![1.0; columns], deviations, scatter: 0.0 }
    }
}

#[inline]
fn add_scaled(sum: &mut Lanes, lanes: &Lanes, scale: f64) {
    sum.iter_mut().zip(lanes).for_each(|(sum, lane)| *sum += lane * scale);
}

/// Each fitted sample's count. One with no column is left out, as a zero.
fn values(design: &Design, samples: &SampleSeries<'_>) -> Vec<f64> {
    let of_block = |Block { first_sample, matrix, .. }: &Block| {
        let value = |row| matrix.row(row).next().map_or(0.0, |_| samples.value(first_sample + row).to_f64().max(0.0));
        Vec::from_iter((0..matrix.rows()).map(value))
    };
    design.blocks.iter().flat_map(of_block).collect()
}

pub(super) fn solve(design: &Design, samples: &SampleSeries<'_>) -> Solution {
    let values = values(design, samples);
    let columns = design.families.len();
    let total: f64 = values.iter().sum();
    let count = values.len() as f64;
    let mean_rate = total / design.exposure.iter().sum::<f64>().max(1.0);
    let mut fitted = vec![[mean_rate]; columns];
    Descent::new(design, None, values.iter().map(|&value| [value]), total).settle(&mut fitted);

    // Noise grows with the count. Unweighted, a large kernel's noise would decide its small neighbour's rate.
    let mean = (total / count.max(1.0)).max(f64::MIN_POSITIVE.sqrt());
    let size = |predicted: f64| predicted / mean + NOISE_FLOOR;
    let predictions: Vec<f64> =
        design.rows().map(|row| row.map(|(column, nanos)| fitted[column][0] * nanos).sum()).collect();
    let weights: Vec<f64> = predictions.iter().map(|&predicted| size(predicted).powf(-WEIGHT_POWER)).collect();

    // A sample that alone decides a rate has no residual, so its noise is averaged with what is usual for its size.
    let pairs = || values.iter().copied().zip(predictions.iter().copied());
    let squares: f64 = pairs().map(|(value, predicted)| ((value - predicted) / mean).powi(2)).sum();
    let sizes: f64 = predictions.iter().map(|&predicted| size(predicted).powi(2)).sum();
    let used = design.exposure.iter().filter(|&&nanos| nanos > 0.0).count() as f64;
    let scatter = if count > used { squares / sizes * count / (count - used) } else { 1.0 };
    let mut random = fastrand::Rng::with_seed(1);
    let replicates = pairs().map(|(value, predicted)| {
        let noise = (value - predicted).hypot(scatter.sqrt() * size(predicted) * mean) / SQRT_2;
        replicate(value, noise, random.u32(..))
    });
    let descent = Descent::new(design, Some(&weights), replicates, total);

    let starts: Vec<Lanes> = (0..=design.families[columns - 1])
        .map(|_| std::array::from_fn(|lane| if lane == 0 { 1.0 } else { 2.0 * random.f64() }))
        .collect();
    let mut rates: Vec<Lanes> =
        (0..columns).map(|column| starts[design.families[column]].map(|start| start * fitted[column][0])).collect();
    descent.settle(&mut rates);
    fill_unseen(design, &mut rates);
    pool_twins(design, &mut rates, &mut random);
    rates.iter_mut().flatten().for_each(|rate| *rate += LEAST_RATE * mean_rate.max(f64::MIN_POSITIVE.sqrt()));

    let deviations = deviations(design, &values, &rates);
    Solution { deviations, rates: rates.iter().map(|rate| rate[0]).collect(), scatter }
}

/// `signs` has a bit for each lane.
fn replicate(value: f64, noise: f64, signs: u32) -> Lanes {
    std::array::from_fn(|lane| match (lane, signs >> lane & 1) {
        (0, _) => value,
        (_, 0) => value + noise,
        _ => value - noise,
    })
}

/// Twins share their counts by time, and in the replicates at random.
fn pool_twins(Design { twins, families, exposure, .. }: &Design, rates: &mut [Lanes], random: &mut fastrand::Rng) {
    if twins.is_empty() {
        return;
    }
    let of_families = (0..families.len()).into_group_map_by(|&column| families[column]);
    for set in twins {
        let weight = |_| std::array::from_fn(|lane| if lane == 0 { 1.0 } else { random.f64().powi(2) + 1e-6 });
        let weights: Vec<Lanes> = set.iter().map(weight).collect();
        let columns = || {
            let members = set.iter().zip(&weights);
            members.flat_map(|(family, weight)| of_families[family].iter().map(move |&column| (column, weight)))
        };
        let mut counts = [0.0; LANES];
        let mut times = [0.0; LANES];
        for (column, weight) in columns() {
            add_scaled(&mut counts, &rates[column], exposure[column]);
            add_scaled(&mut times, weight, exposure[column]);
        }
        for (column, weight) in columns() {
            rates[column] = std::array::from_fn(|lane| counts[lane] * weight[lane] / times[lane]);
        }
    }
}

/// A third or context that no sample covered takes its family's mean.
fn fill_unseen(design: &Design, rates: &mut [Lanes]) {
    let mut means = vec![([0.0; LANES], 0.0); design.families[rates.len() - 1] + 1];
    for (column, &family) in design.families.iter().enumerate() {
        let (sum, nanos) = &mut means[family];
        add_scaled(sum, &rates[column], design.exposure[column]);
        *nanos += design.exposure[column];
    }
    for (column, &family) in design.families.iter().enumerate() {
        let (sum, nanos) = means[family];
        if design.exposure[column] == 0.0 && nanos > 0.0 {
            rates[column] = sum.map(|sum| sum / nanos);
        }
    }
}

/// Splits the samples with each replicate's rates. A kind that has its samples to itself comes out the same in all.
fn deviations(design: &Design, values: &[f64], rates: &[Lanes]) -> Vec<Lanes> {
    let mut given = vec![[0.0; LANES]; rates.len()];
    for (value, row) in values.iter().zip(design.rows()) {
        let mut predicted = [f64::MIN_POSITIVE; LANES];
        row.clone().for_each(|(column, nanos)| add_scaled(&mut predicted, &rates[column], nanos));
        let scale = predicted.map(|predicted| value / predicted);
        row.for_each(|(column, nanos)| add_scaled(&mut given[column], &scale, nanos));
    }
    let of_kind = |first: usize| {
        let columns = first..first + THIRDS;
        let nanos: f64 = design.exposure[columns.clone()].iter().sum();
        let rate = |lane: usize| match nanos {
            0.0 => rates[first][lane],
            _ => columns.clone().map(|column| given[column][lane] * rates[column][lane]).sum::<f64>() / nanos,
        };
        std::array::from_fn(|lane| rate(lane) - rate(0))
    };
    (0..rates.len() - 1).step_by(THIRDS).map(of_kind).collect()
}
