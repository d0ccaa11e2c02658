//! Non-negative least squares by coordinate descent, for several sets of samples at once.
//!
//! In a loop each kernel has few neighbours, and the normal equations are far smaller than the samples. Where many
//! kernels run in no fixed order they are far larger, and the same steps are taken on the samples' residuals.

use std::borrow::Cow;

use super::design::{Design, Form, Gram, Sparse};

/// How strongly a rate is drawn to its family's mean, against its own evidence.
const SHRINKAGE: f64 = 0.003;
const OVER_RELAXATION: f64 = 1.5;
const MOST_SWEEPS: usize = 250;
/// A sweep that moves no more than this share of the counts is the last.
const SETTLED: f64 = 2e-4;

/// One counter's problem, with `N` values for each sample.
pub(super) struct Descent<'a, const N: usize> {
    design: &'a Design,
    equations: Equations<'a, N>,
    /// Of the counts.
    total: f64,
}

enum Equations<'a, const N: usize> {
    Normal { gram: Cow<'a, Gram>, targets: Vec<[f64; N]> },
    Residual(Residuals<N>),
}

/// They are in single precision, since fetching them is most of the work.
struct Residuals<const N: usize> {
    /// By column. Each sample is scaled by the root of its weight.
    columns: Sparse,
    diagonal: Vec<f64>,
    /// By sample, scaled alike.
    left: Vec<[f32; N]>,
    /// The count that 1 stands for in `left`.
    unit: f64,
}

impl<const N: usize> Residuals<N> {
    fn new(columns: &Sparse, weight: impl Fn(usize) -> f64, values: impl Iterator<Item = [f64; N]>, unit: f64) -> Self {
        let scaled = |(sample, values): (usize, [f64; N])| {
            let scale = weight(sample).sqrt() / unit;
            values.map(|value| (value * scale) as f32)
        };
        let columns = columns.scaled(|sample| weight(sample).sqrt());
        let squares = |column| columns.row(column).map(|(_, nanos)| nanos * nanos).sum();
        let diagonal = (0..columns.rows()).map(squares).collect();
        Self { columns, diagonal, left: values.enumerate().map(scaled).collect(), unit }
    }

    /// Inlined, it would take two lanes at a time, as the double precision around it does.
    #[inline(never)]
    fn pull(&self, column: usize) -> [f32; N] {
        let mut sums = [0.0; N];
        for &(sample, nanos) in self.columns.entries_of(column) {
            sums.iter_mut().zip(&self.left[sample as usize]).for_each(|(sum, left)| *sum += nanos * left);
        }
        sums
    }

    #[inline(never)]
    fn raise(&mut self, column: usize, by: [f32; N]) {
        let left = &mut self.left[..];
        for &(sample, nanos) in self.columns.entries_of(column) {
            left[sample as usize].iter_mut().zip(by).for_each(|(left, by)| *left -= nanos * by);
        }
    }
}

impl<const N: usize> Equations<'_, N> {
    fn diagonal(&self) -> &[f64] {
        match self {
            Self::Normal { gram, .. } => &gram.diagonal,
            Self::Residual(residuals) => &residuals.diagonal,
        }
    }

    /// How strongly what `rates` leave unexplained pulls at one of them.
    #[inline]
    fn pull(&self, column: usize, rates: &[[f64; N]]) -> [f64; N] {
        match self {
            Self::Normal { gram, targets } => {
                let mut pull = targets[column];
                for &(other, product) in &gram.rows[column] {
                    pull.iter_mut().zip(&rates[other as usize]).for_each(|(pull, rate)| *pull -= product * rate);
                }
                pull
            }
            Self::Residual(residuals) => residuals.pull(column).map(|pull| f64::from(pull) * residuals.unit),
        }
    }

    /// Must be told of every change to a rate, from zero on.
    #[inline]
    fn raise(&mut self, column: usize, by: &[f64; N]) {
        if let Self::Residual(residuals) = self {
            let per_count = residuals.unit.recip();
            residuals.raise(column, by.map(|by| (by * per_count) as f32));
        }
    }
}

impl<'a, const N: usize> Descent<'a, N> {
    /// `weights` and `values` are by sample. With no weights, all samples count alike.
    pub fn new(
        design: &'a Design,
        weights: Option<&[f64]>,
        values: impl Iterator<Item = [f64; N]>,
        total: f64,
    ) -> Self {
        let weight = |sample: usize| weights.map_or(1.0, |weights| weights[sample]);
        let equations = match &design.form {
            Form::Normal(unweighted) => {
                let mut targets = vec![[0.0; N]; design.exposure.len()];
                for (sample, (row, values)) in design.rows().zip(values).enumerate() {
                    for (column, nanos) in row {
                        let scale = nanos * weight(sample);
                        targets[column].iter_mut().zip(values).for_each(|(target, value)| *target += value * scale);
                    }
                }
                let gram = if weights.is_some() { Cow::Owned(design.gram(weight)) } else { Cow::Borrowed(unweighted) };
                Equations::Normal { gram, targets }
            }
            Form::Columns(columns) => {
                Equations::Residual(Residuals::new(columns, weight, values, total.max(f64::MIN_POSITIVE.sqrt())))
            }
        };
        Self { design, equations, total }
    }

    /// Moves `rates` from where they are to the solution.
    pub fn settle(mut self, rates: &mut [[f64; N]]) {
        rates.iter().enumerate().for_each(|(column, rate)| self.equations.raise(column, rate));
        for _ in 0..MOST_SWEEPS {
            if self.sweep(rates) <= SETTLED * self.total * N as f64 {
                break;
            }
        }
    }

    /// Each family's rates, weighted by their evidence.
    fn family_means(&self, rates: &[[f64; N]]) -> Vec<[f64; N]> {
        let families = &self.design.families;
        let mut sums = vec![([0.0; N], 0.0); families[families.len() - 1] + 1];
        for ((rate, &weight), &family) in rates.iter().zip(self.equations.diagonal()).zip(families) {
            let (sum, weights) = &mut sums[family];
            sum.iter_mut().zip(rate).for_each(|(sum, rate)| *sum += rate * weight);
            *weights += weight;
        }
        sums.into_iter().map(|(sum, weights)| sum.map(|sum| sum * f64::recip(weights))).collect()
    }

    /// Returns the counts that it moved.
    fn sweep(&mut self, rates: &mut [[f64; N]]) -> f64 {
        let means = self.family_means(rates);
        let mut moved = 0.0;
        for column in 0..rates.len() {
            let evidence = self.equations.diagonal()[column];
            if evidence <= 0.0 {
                continue;
            }
            let pull = self.equations.pull(column, rates);
            let mean = &means[self.design.families[column]];
            let before = rates[column];
            let per_pull = evidence.recip();
            rates[column] = std::array::from_fn(|lane| {
                let step = pull[lane] * per_pull + SHRINKAGE * (mean[lane] - before[lane]);
                (before[lane] + OVER_RELAXATION / (1.0 + SHRINKAGE) * step).max(0.0)
            });
            let change = std::array::from_fn(|lane| rates[column][lane] - before[lane]);
            self.equations.raise(column, &change);
            moved += change.iter().map(|change| change.abs()).sum::<f64>() * self.design.exposure[column];
        }
        moved
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_forms_find_the_rates_that_made_the_samples() {
        let mut random = fastrand::Rng::with_seed(1);
        for size in [1e-6, 1.0, 1e12] {
            let columns = random.usize(2..40);
            let truth: Vec<f64> = (0..columns).map(|_| size * random.f64()).collect();
            let mut design = Design::random(columns, 600, &mut random);
            let values: Vec<f64> =
                design.rows().map(|row| row.map(|(column, nanos)| truth[column] * nanos).sum()).collect();
            let weights: Vec<f64> = values.iter().map(|_| 0.1 + random.f64()).collect();
            let forms = [Form::Normal(design.gram(|_| 1.0)), Form::Columns(design.by_column())];
            let [normal, residual] = forms.map(|form| {
                design.form = form;
                let mut rates = vec![[size]; columns];
                let lanes = values.iter().map(|&value| [value]);
                Descent::new(&design, Some(&weights), lanes, values.iter().sum()).settle(&mut rates);
                rates.concat()
            });
            for column in 0..columns {
                assert!((normal[column] - truth[column]).abs() < 1e-2 * size, "{normal:?} {truth:?}");
                assert!((normal[column] - residual[column]).abs() < 1e-4 * size, "{normal:?} {residual:?}");
            }
        }
    }
}
