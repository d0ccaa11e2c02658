//! Non-negative least squares by descent, a kind at a time, for several sets of samples at once.
//!
//! Most launches lie wholly in one sample, which says nothing of how their thirds differ. Moved one at a time, the
//! thirds would take hundreds of sweeps to part. So they also move together and against each other.

use std::array::from_fn;

use super::design::{Design, Products};
use super::equations::{Block, Equations, add_scaled};
use super::wide::widely;
use super::{THIRDS, greater, lesser};

/// How strongly a rate is drawn to its family's mean, against its own evidence.
const SHRINKAGE: f64 = 0.003;
/// A sweep that moves this share of what the last one did shows kinds that pull against each other, as in a loop.
const SLOW: f64 = 0.75;
/// From then on, each step goes this much further.
const OVER_RELAXATION: f64 = 1.7;
const MOST_SWEEPS: usize = 250;
/// Enough for the first errors to fade.
const MOST_SWEEPS_WITH_IDLE_HELD: usize = 30;
/// A sweep that moves no more than this share of the counts is the last.
const SETTLED: f64 = 2e-4;

fn dot(a: [f64; THIRDS], b: [f64; THIRDS]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// One kind's problem, while the other kinds stay as they are.
struct Local {
    /// Each third's product with itself.
    evidence: [f64; THIRDS],
    /// With the shrinkage.
    products: Products,
}

impl Local {
    fn new(mut products: Products) -> Self {
        let evidence = from_fn(|third| products[third][third]);
        (0..THIRDS).for_each(|third| products[third][third] *= 1.0 + SHRINKAGE);
        Self { evidence, products }
    }

    /// Goes along `direction` as far as `pull` asks and no rate falls below zero.
    #[inline(always)]
    fn step<const N: usize>(&self, direction: [f64; THIRDS], pull: &mut Block<N>, rates: &mut Block<N>) {
        let response = self.products.map(|row| dot(row, direction));
        let curvature = dot(response, direction);
        if curvature <= 0.0 {
            return;
        }
        let per_pull = curvature.recip();
        let mut steps = [0.0; N];
        for third in 0..THIRDS {
            if direction[third] != 0.0 {
                add_scaled(&mut steps, &pull[third], direction[third] * per_pull);
            }
        }
        for third in 0..THIRDS {
            let to_zero = -direction[third].recip();
            if direction[third] > 0.0 {
                steps = from_fn(|lane| greater(steps[lane], rates[third][lane] * to_zero));
            } else if direction[third] < 0.0 {
                steps = from_fn(|lane| lesser(steps[lane], rates[third][lane] * to_zero));
            }
        }
        for third in 0..THIRDS {
            if direction[third] != 0.0 {
                add_scaled(&mut rates[third], &steps, direction[third]);
            }
            add_scaled(&mut pull[third], &steps, -response[third]);
        }
    }

    /// Better rates than `before`. `mean` is their family's.
    #[inline(always)]
    fn improved<const N: usize>(
        &self,
        before: &Block<N>,
        mut pull: Block<N>,
        mean: &[f64; N],
        over_relaxes: bool,
    ) -> Block<N> {
        for third in 0..THIRDS {
            let to_mean = from_fn(|lane| mean[lane] - before[third][lane]);
            add_scaled(&mut pull[third], &to_mean, SHRINKAGE * self.evidence[third]);
        }
        let first_pull = pull;
        let mut rates = *before;
        // Written out, so that each is compiled for its own zeros and ones.
        self.step([1.0, 1.0, 1.0], &mut pull, &mut rates);
        self.step([1.0, 0.0, -1.0], &mut pull, &mut rates);
        self.step([1.0, -1.0, 0.0], &mut pull, &mut rates);
        self.step([0.0, 1.0, -1.0], &mut pull, &mut rates);
        // These can go on where a rate is held at zero.
        self.step([1.0, 0.0, 0.0], &mut pull, &mut rates);
        self.step([0.0, 1.0, 0.0], &mut pull, &mut rates);
        self.step([0.0, 0.0, 1.0], &mut pull, &mut rates);
        if over_relaxes {
            over_relax(before, &first_pull, &pull, &mut rates);
        }
        rates.map(|rates| from_fn(|lane| greater(rates[lane], 0.0)))
    }
}

/// Goes on along the line from `before` to `rates`, at which the pulls are given, to beyond its lowest point.
///
/// It stops where a rate reaches zero. To go on with the others could climb, and never settle.
#[inline]
fn over_relax<const N: usize>(before: &Block<N>, first_pull: &Block<N>, last_pull: &Block<N>, rates: &mut Block<N>) {
    let change: Block<N> = from_fn(|third| from_fn(|lane| rates[third][lane] - before[third][lane]));
    let along = |pull: &Block<N>, lane: usize| (0..THIRDS).map(|at| pull[at][lane] * change[at][lane]).sum::<f64>();
    let mut lengths: [f64; N] = from_fn(|lane| {
        let fall = along(first_pull, lane) - along(last_pull, lane);
        if fall > 0.0 { OVER_RELAXATION * along(first_pull, lane) / fall } else { 1.0 }
    });
    for (before, change) in before.iter().zip(&change) {
        let to_zero = |lane: usize| if change[lane] < 0.0 { before[lane] / -change[lane] } else { f64::INFINITY };
        lengths = from_fn(|lane| lesser(lengths[lane], to_zero(lane)));
    }
    *rates = from_fn(|third| from_fn(|lane| before[third][lane] + lengths[lane] * change[third][lane]));
}

/// One counter's problem, with `N` values for each sample.
pub(super) struct Descent<'a, const N: usize> {
    design: &'a Design,
    equations: Equations<'a, N>,
    /// By kind, as is the next.
    locals: Vec<Local>,
    rates: Vec<Block<N>>,
    /// Of the counts.
    total: f64,
    over_relaxes: bool,
}

impl<'a, const N: usize> Descent<'a, N> {
    /// It starts from `rates`. `total` is of the counts.
    pub fn new(design: &'a Design, mut equations: Equations<'a, N>, rates: Vec<Block<N>>, total: f64) -> Self {
        rates.iter().enumerate().for_each(|(kind, rates)| equations.raise(kind, rates));
        let locals = (0..rates.len()).map(|kind| Local::new(equations.own_products(kind))).collect();
        Self { design, equations, locals, rates, total, over_relaxes: false }
    }

    /// The best rates for the idle rate that it started from.
    pub fn with_idle_held(mut self) -> Vec<Block<N>> {
        self.settle(self.design.idle(), MOST_SWEEPS_WITH_IDLE_HELD);
        self.rates
    }

    /// The idle rate moves last. It would take up the others' first errors, and be slow to give them back.
    pub fn solution(mut self) -> Vec<Block<N>> {
        self.settle(self.design.idle(), MOST_SWEEPS_WITH_IDLE_HELD);
        self.settle(self.rates.len(), MOST_SWEEPS);
        self.rates
    }

    /// Moves the first so many `kinds`.
    fn settle(&mut self, kinds: usize, most_sweeps: usize) {
        let mut moved_before = f64::INFINITY;
        for _ in 0..most_sweeps {
            let moved = self.sweep(kinds);
            if moved <= SETTLED * self.total * N as f64 {
                break;
            }
            self.over_relaxes |= moved > SLOW * moved_before;
            moved_before = moved;
        }
    }

    /// Each family's rates, weighted by their evidence.
    fn family_means(&self) -> Vec<[f64; N]> {
        let mut sums = vec![([0.0; N], 0.0); self.design.family_count()];
        for ((rates, local), &family) in self.rates.iter().zip(&self.locals).zip(&self.design.families) {
            let (sum, weights) = &mut sums[family];
            rates.iter().zip(local.evidence).for_each(|(rate, weight)| add_scaled(sum, rate, weight));
            *weights += local.evidence.iter().sum::<f64>();
        }
        sums.into_iter().map(|(sum, weights)| from_fn(|lane| sum[lane] * f64::recip(weights))).collect()
    }

    /// Returns the counts that it moved.
    fn sweep(&mut self, kinds: usize) -> f64 {
        let means = self.family_means();
        let mut moved = [0.0; N];
        for (kind, local) in self.locals[..kinds].iter().enumerate() {
            if local.evidence == [0.0; THIRDS] {
                continue;
            }
            let before = self.rates[kind];
            let pull = self.equations.pull(kind, &self.rates);
            let mean = &means[self.design.families[kind]];
            let after = widely!(local.improved(&before, pull, mean, self.over_relaxes));
            let change: Block<N> = from_fn(|third| from_fn(|lane| after[third][lane] - before[third][lane]));
            self.rates[kind] = after;
            self.equations.raise(kind, &change);
            for (change, nanos) in change.iter().zip(self.design.exposure[kind]) {
                add_scaled(&mut moved, &from_fn(|lane| change[lane].abs()), nanos);
            }
        }
        moved.iter().sum()
    }
}

#[cfg(test)]
mod tests {
    use super::super::sparse::{Entry, Sparse};
    use super::*;

    const SAMPLES: usize = 600;

    /// Three of four entries are whole launches. Each kind is a family of its own.
    fn random_design(kinds: usize, random: &mut fastrand::Rng) -> Design {
        let entry = |sample| {
            let whole = 1.0 + 1e5 * random.f32();
            let nanos = if random.u8(..4) > 0 { [whole; THIRDS] } else { from_fn(|_| whole * random.f32()) };
            (sample, Entry { index: random.u32(..kinds as u32), nanos })
        };
        let entries = Vec::from_iter((0..SAMPLES).flat_map(|sample| [sample; 3]).map(entry));
        Design::of_rows((0..SAMPLES).collect(), Sparse::new(SAMPLES, entries.into_iter()), (0..kinds).collect())
    }

    /// The oracle: one rate at a time, on the dense matrix, until nothing moves.
    fn plain_descent(design: &Design, weights: &[f64], values: &[f64]) -> Vec<f64> {
        let mut columns = vec![[0.0; SAMPLES]; design.families.len() * THIRDS];
        for (sample, row) in design.by_sample.rows().enumerate() {
            for (entry, third) in itertools::iproduct!(row, 0..THIRDS) {
                columns[entry.index() * THIRDS + third][sample] = entry.nanos()[third];
            }
        }
        let product = |a: &[f64], b: &[f64]| itertools::izip!(a, b, weights).map(|(a, b, w)| a * b * w).sum::<f64>();
        let gram: Vec<Vec<f64>> = columns.iter().map(|a| columns.iter().map(|b| product(a, b)).collect()).collect();
        let targets: Vec<f64> = columns.iter().map(|column| product(column, values)).collect();
        let mut rates = vec![0.0; columns.len()];
        for (_, own) in itertools::iproduct!(0..1000, 0..columns.len()) {
            let family = own / THIRDS * THIRDS..(own / THIRDS + 1) * THIRDS;
            let evidence: f64 = family.clone().map(|other| gram[other][other]).sum();
            let mean = family.map(|other| rates[other] * gram[other][other]).sum::<f64>() / evidence;
            let pull = targets[own] - gram[own].iter().zip(&rates).map(|(product, rate)| product * rate).sum::<f64>();
            let step = pull / gram[own][own] + SHRINKAGE * (mean - rates[own]);
            rates[own] = f64::max(rates[own] + step / (1.0 + SHRINKAGE), 0.0);
        }
        rates
    }

    #[test]
    fn both_forms_find_what_a_plain_descent_does() {
        let mut random = fastrand::Rng::with_seed(1);
        for size in [1e-6, 1.0, 1e12] {
            let kinds = random.usize(2..12);
            let mut design = random_design(kinds, &mut random);
            // Some are negative, so that the solution has rates that are held at zero.
            let truth: Vec<[f64; THIRDS]> = (0..kinds).map(|_| from_fn(|_| size * (random.f64() - 0.2))).collect();
            let count = |row: &[Entry]| row.iter().map(|own| dot(truth[own.index()], own.nanos())).sum::<f64>().abs();
            let values: Vec<f64> = design.by_sample.rows().map(count).collect();
            let total = values.iter().sum();
            let weights: Vec<f64> = values.iter().map(|_| 0.1 + random.f64()).collect();
            let expected = plain_descent(&design, &weights, &values);
            for gram in [None, Some(design.weighted_gram(|_| 1.0))] {
                design.gram = gram;
                let equations = Equations::new(&design, Some(&weights), values.iter().map(|&value| [value]), total);
                let rates = Descent::new(&design, equations, vec![[[size]; THIRDS]; kinds], total).solution();
                for ([found], expected) in rates.as_flattened().iter().zip(&expected) {
                    assert!(*found >= 0.0 && (found - expected).abs() < 2e-3 * size, "{found} {expected}");
                }
            }
        }
    }
}
