//! How strongly what the rates leave unexplained pulls at each of them, for several sets of samples at once.
//!
//! In a loop each kernel has few neighbours, and the normal equations are far smaller than the samples. Where many
//! kernels run in no fixed order they are far larger, and the same pull comes from the samples' residuals.

use std::borrow::Cow;

use super::THIRDS;
use super::design::{Design, Neighbour, Products, add_products};
use super::sparse::{Sparse, prefetch};
use super::wide::widely;

/// `N` values for each third of one kind.
pub(super) type Block<const N: usize> = [[f64; N]; THIRDS];

#[inline(always)]
pub(super) fn add_scaled<const N: usize>(sum: &mut [f64; N], lanes: &[f64; N], scale: f64) {
    sum.iter_mut().zip(lanes).for_each(|(sum, lane)| *sum += lane * scale);
}

pub(super) enum Equations<'a, const N: usize> {
    Normal { gram: Cow<'a, [Vec<Neighbour<Products>>]>, targets: Vec<Block<N>> },
    Residual(Residuals<'a, N>),
}

/// They are in single precision, since fetching them is most of the work.
pub(super) struct Residuals<'a, const N: usize> {
    by_kind: &'a Sparse,
    /// By sample.
    weights: Vec<f32>,
    /// `N` for each sample, times its weight. They start at `first`, so that a sample's lie in one cache line.
    left: Vec<f32>,
    first: usize,
    /// The count that 1 stands for in `left`.
    unit: f64,
}

impl<const N: usize> Residuals<'_, N> {
    #[inline(always)]
    fn pull(&self, kind: usize) -> [[f32; N]; THIRDS] {
        let (left, _) = self.left[self.first..].as_chunks::<N>();
        if N > 1 {
            prefetch(self.by_kind.row(kind).iter().map(|entry| left[entry.index()][0].to_bits()));
        }
        let mut sums = [[0.0; N]; THIRDS];
        for entry in self.by_kind.row(kind) {
            let left = &left[entry.index()];
            for (sums, nanos) in sums.iter_mut().zip(entry.nanos) {
                sums.iter_mut().zip(left).for_each(|(sum, left)| *sum += nanos * left);
            }
        }
        sums
    }

    #[inline(always)]
    fn raise(&mut self, kind: usize, [early, middle, late]: [[f32; N]; THIRDS]) {
        let (left, _) = self.left[self.first..].as_chunks_mut::<N>();
        for entry in self.by_kind.row(kind) {
            let weight = self.weights[entry.index()];
            let [first, second, third] = entry.nanos.map(|nanos| nanos * weight);
            for (lane, left) in left[entry.index()].iter_mut().enumerate() {
                *left -= first * early[lane] + second * middle[lane] + third * late[lane];
            }
        }
    }
}

impl<'a, const N: usize> Equations<'a, N> {
    /// `weights` and `values` are by sample. With no weights, all samples count alike. `total` is of the counts.
    pub fn new(
        design: &'a Design,
        weights: Option<&[f64]>,
        values: impl Iterator<Item = [f64; N]>,
        total: f64,
    ) -> Self {
        let weight = |sample: usize| weights.map_or(1.0, |weights| weights[sample]);
        let Some(unweighted) = &design.gram else {
            let unit = total.max(f64::MIN_POSITIVE.sqrt());
            let scaled = |(sample, values): (usize, [f64; N])| {
                let scale = weight(sample) / unit;
                values.map(|value| (value * scale) as f32)
            };
            let weights = (0..design.samples.len()).map(|sample| weight(sample) as f32).collect();
            let mut left = Vec::<f32>::with_capacity((design.samples.len() + 1) * N);
            let first = left.as_ptr().addr().wrapping_neg() / size_of::<f32>() % N;
            left.resize(first, 0.0);
            values.enumerate().for_each(|sample| left.extend(scaled(sample)));
            return Self::Residual(Residuals { by_kind: &design.by_kind, weights, left, first, unit });
        };
        let mut targets = vec![[[0.0; N]; THIRDS]; design.families.len()];
        widely!(for (sample, (row, values)) in design.by_sample.rows().zip(values).enumerate() {
            for entry in row {
                for (target, nanos) in targets[entry.index()].iter_mut().zip(entry.nanos()) {
                    add_scaled(target, &values, nanos * weight(sample));
                }
            }
        });
        let gram = if weights.is_some() { design.weighted_gram(weight).into() } else { unweighted.into() };
        Self::Normal { gram, targets }
    }

    /// The products of a kind's thirds with each other.
    pub fn own_products(&self, kind: usize) -> Products {
        match self {
            Self::Normal { gram, .. } => {
                gram[kind].iter().find(|other| other.kind == kind).map(|own| own.sum).unwrap_or_default()
            }
            Self::Residual(Residuals { by_kind, weights, .. }) => {
                let mut sum = Products::default();
                for entry in by_kind.row(kind) {
                    add_products(&mut sum, weights[entry.index()].into(), entry, entry);
                }
                sum
            }
        }
    }

    #[inline]
    pub fn pull(&self, kind: usize, rates: &[Block<N>]) -> Block<N> {
        match self {
            Self::Normal { gram, targets } => std::array::from_fn(|third| {
                let mut pull = targets[kind][third];
                for other in &gram[kind] {
                    for (rate, product) in rates[other.kind].iter().zip(other.sum[third]) {
                        add_scaled(&mut pull, rate, -product);
                    }
                }
                pull
            }),
            Self::Residual(residuals) => {
                widely!(residuals.pull(kind)).map(|pull| pull.map(|pull| f64::from(pull) * residuals.unit))
            }
        }
    }

    /// Must be told of every change to a rate, from zero on.
    #[inline]
    pub fn raise(&mut self, kind: usize, by: &Block<N>) {
        if let Self::Residual(residuals) = self {
            let per_count = residuals.unit.recip();
            let by = by.map(|by| by.map(|by| (by * per_count) as f32));
            widely!(residuals.raise(kind, by));
        }
    }
}
