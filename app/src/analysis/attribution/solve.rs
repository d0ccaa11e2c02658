//! One counter's rates, and how far they can be trusted.
//!
//! The real samples are solved beside replicates, whose noise is drawn again and which start from random rates.
//! Their spread shows both the noise and whatever the samples leave open.

use itertools::Itertools;
use kernscope_formats::SampleSeries;
use serde::{Deserialize, Serialize};

use super::THIRDS;
use super::descent::Descent;
use super::design::Design;
use super::equations::{Block, Equations, add_scaled};
use super::sparse::Entry;
use super::wide::widely;

/// Lane 0 is the real data.
pub(super) const LANES: usize = 16;
pub(super) type Lanes = [f64; LANES];

/// No rate is quite zero, so that a sample which the fit did not expect is still given out, by time.
const LEAST_RATE: f64 = 1e-9;
/// Small counts are noisier than their size says: this share of a mean sample is added to each.
const NOISE_FLOOR: f64 = 0.02;

#[derive(Serialize, Deserialize)]
pub(super) struct Solution {
    /// Counts per nanosecond, by kind.
    pub rates: Vec<[f64; THIRDS]>,
    /// For each kind, how much more each replicate gives it, per nanosecond.
    pub deviations: Vec<Lanes>,
    /// The variance of one launch around its kind's rate, relative to the square of its count.
    pub scatter: f64,
}

impl Solution {
    /// Every launch has the same rate, and so does idle time.
    pub fn of_clock(design: &Design) -> Self {
        let kinds = design.families.len();
        Self { rates: vec![[1.0; THIRDS]; kinds], deviations: vec![Lanes::default(); kinds], scatter: 0.0 }
    }
}

/// Each fitted sample's count. One with no entry is left out, as a zero.
fn values(design: &Design, samples: &SampleSeries<'_>) -> Vec<f64> {
    let value = |(row, &sample): (&[Entry], _)| row.first().map_or(0.0, |_| samples.value(sample).to_f64().max(0.0));
    design.by_sample.rows().zip(&design.samples).map(value).collect()
}

/// What `rates` expect of one sample.
#[inline(always)]
fn predicted<const N: usize>(row: &[Entry], rates: &[Block<N>]) -> [f64; N] {
    let mut sum = [0.0; N];
    for entry in row {
        rates[entry.index()].iter().zip(entry.nanos()).for_each(|(rate, nanos)| add_scaled(&mut sum, rate, nanos));
    }
    sum
}

/// A sample's variance is taken to grow with its size to the power of 1.5: between counting noise and scaling noise.
fn weight(size: f64) -> f64 {
    (size * size.sqrt()).recip()
}

/// Rates that take all samples alike.
///
/// A short gap comes with every launch, so the descent is slow to trade idle time's counts against the launches'.
/// It starts from the best mix of two solutions: where idle time counts nothing, and where it counts as much as work.
fn unweighted(design: &Design, values: &[f64], total: f64, mean_rate: f64) -> Vec<Block<1>> {
    let mut starts = vec![[[mean_rate; 2]; THIRDS]; design.families.len()];
    starts[design.idle()] = [[0.0, mean_rate]; THIRDS];
    let equations = Equations::new(design, None, values.iter().map(|&value| [value; 2]), total);
    let both = Descent::new(design, equations, starts, total).with_idle_held();
    let mut wanted = 0.0;
    let mut offered = f64::MIN_POSITIVE;
    for (row, value) in design.by_sample.rows().zip(values) {
        let [quiet, busy] = predicted(row, &both);
        wanted += (value - quiet) * (busy - quiet);
        offered += (busy - quiet) * (busy - quiet);
    }
    let share = (wanted / offered).clamp(0.0, 1.0);
    let mix = both.iter().map(|rates| rates.map(|[quiet, busy]| [quiet + share * (busy - quiet)])).collect();
    let equations = Equations::new(design, None, values.iter().map(|&value| [value]), total);
    Descent::new(design, equations, mix, total).solution()
}

pub(super) fn solve(design: &Design, samples: &SampleSeries<'_>) -> Solution {
    let values = values(design, samples);
    let exposure = design.exposure.as_flattened();
    let total: f64 = values.iter().sum();
    let count = values.len() as f64;
    let mean_rate = total / exposure.iter().sum::<f64>().max(1.0);
    let fitted = unweighted(design, &values, total, mean_rate);

    // Noise grows with the count. Unweighted, a large kernel's noise would decide its small neighbour's rate.
    let mean = (total / count.max(1.0)).max(f64::MIN_POSITIVE.sqrt());
    let predictions: Vec<f64> = design.by_sample.rows().flat_map(|row| predicted(row, &fitted)).collect();
    let sizes: Vec<f64> = predictions.iter().map(|predicted| predicted / mean + NOISE_FLOOR).collect();
    let weights: Vec<f64> = sizes.iter().copied().map(weight).collect();

    // A sample that alone decides a rate has no residual, so its noise is averaged with what is usual for its size.
    let squares = Vec::from_iter(values.iter().zip(predictions).map(|(value, own)| ((value - own) / mean).powi(2)));
    let relative = squares.iter().sum::<f64>() / sizes.iter().map(|size| size * size).sum::<f64>();
    let used = exposure.iter().filter(|&&nanos| nanos > 0.0).count() as f64;
    let scatter = if count > used { relative * count / (count - used) } else { 1.0 };
    let mut random = fastrand::Rng::with_seed(1);
    let replicates = itertools::izip!(&values, squares, sizes).map(|(&value, square, size)| {
        let noise = mean * ((square + scatter * size * size) / 2.0).sqrt();
        replicate(value, noise, random.u32(..))
    });
    let equations = Equations::new(design, Some(&weights), replicates, total);

    let factors: Vec<Lanes> = (0..design.family_count())
        .map(|_| std::array::from_fn(|lane| if lane == 0 { 1.0 } else { 2.0 * random.f64() }))
        .collect();
    let start =
        |(fitted, &family): (&Block<1>, &usize)| fitted.map(|[rate]| factors[family].map(|factor| factor * rate));
    let starts = fitted.iter().zip(&design.families).map(start).collect();
    let mut rates = Descent::new(design, equations, starts, total).solution();
    fill_unseen(design, &mut rates);
    pool_twins(design, &mut rates, &mut random);
    let least_rate = LEAST_RATE * mean_rate.max(f64::MIN_POSITIVE.sqrt());
    rates.iter_mut().flatten().flatten().for_each(|rate| *rate += least_rate);

    let deviations = widely!(deviations(design, &values, &rates));
    Solution { deviations, rates: rates.iter().map(|rates| rates.map(|lanes| lanes[0])).collect(), scatter }
}

/// `signs` has a bit for each lane.
fn replicate(value: f64, noise: f64, signs: u32) -> Lanes {
    let sides = [value + noise, value - noise];
    std::array::from_fn(|lane| if lane == 0 { value } else { sides[(signs >> lane & 1) as usize] })
}

/// Twins share their counts by time, and in the replicates at random.
fn pool_twins(design: &Design, rates: &mut [Block<LANES>], random: &mut fastrand::Rng) {
    if design.twins.is_empty() {
        return;
    }
    let of_families = (0..rates.len()).into_group_map_by(|&kind| design.families[kind]);
    for set in &design.twins {
        let weight = |_| std::array::from_fn(|lane| if lane == 0 { 1.0 } else { random.f64().powi(2) + 1e-6 });
        let weights: Vec<Lanes> = set.iter().map(weight).collect();
        let kinds = || {
            let members = set.iter().zip(&weights);
            members.flat_map(|(family, weight)| of_families[family].iter().map(move |&kind| (kind, weight)))
        };
        let mut counts = [0.0; LANES];
        let mut times = [0.0; LANES];
        for (kind, weight) in kinds() {
            for (rate, nanos) in rates[kind].iter().zip(design.exposure[kind]) {
                add_scaled(&mut counts, rate, nanos);
                add_scaled(&mut times, weight, nanos);
            }
        }
        for (kind, weight) in kinds() {
            rates[kind] = [std::array::from_fn(|lane| counts[lane] * weight[lane] / times[lane]); THIRDS];
        }
    }
}

/// A third or context that no sample covered takes its family's mean.
fn fill_unseen(design: &Design, rates: &mut [Block<LANES>]) {
    let thirds = || design.exposure.as_flattened().iter().zip(design.families.iter().flat_map(|&own| [own; THIRDS]));
    let mut means = vec![([0.0; LANES], 0.0); design.family_count()];
    for (rate, (&exposure, family)) in rates.as_flattened().iter().zip(thirds()) {
        let (sum, nanos) = &mut means[family];
        add_scaled(sum, rate, exposure);
        *nanos += exposure;
    }
    for (rate, (&exposure, family)) in rates.as_flattened_mut().iter_mut().zip(thirds()) {
        let (sum, nanos) = means[family];
        if exposure == 0.0 && nanos > 0.0 {
            *rate = sum.map(|sum| sum / nanos);
        }
    }
}

/// Splits the samples with each replicate's rates. A kind that has its samples to itself comes out the same in all.
#[inline(always)]
fn deviations(design: &Design, values: &[f64], rates: &[Block<LANES>]) -> Vec<Lanes> {
    let mut given = vec![[[0.0; LANES]; THIRDS]; rates.len()];
    for (value, row) in values.iter().zip(design.by_sample.rows()) {
        let scale = predicted(row, rates).map(|predicted| value / (predicted + f64::MIN_POSITIVE));
        for entry in row {
            let thirds = given[entry.index()].iter_mut().zip(entry.nanos());
            thirds.for_each(|(given, nanos)| add_scaled(given, &scale, nanos));
        }
    }
    let of_kind = |kind: usize| {
        let nanos: f64 = design.exposure[kind].iter().sum();
        let rate = |lane: usize| match nanos {
            0.0 => rates[kind][0][lane],
            _ => (0..THIRDS).map(|third| given[kind][third][lane] * rates[kind][third][lane]).sum::<f64>() / nanos,
        };
        let own = rate(0);
        std::array::from_fn(|lane| rate(lane) - own)
    };
    (0..rates.len()).map(of_kind).collect()
}
