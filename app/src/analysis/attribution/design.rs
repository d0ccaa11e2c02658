//! The least-squares problem, which all counters that were sampled together share.

use foldhash::HashMap;
use rayon::prelude::*;

use super::THIRDS;
use super::kinds::Kinds;
use super::sparse::{Entry, Sparse, prefetch};
use super::window::Window;

/// Families whose overlaps with the samples are this nearly proportional cannot be told apart.
const TWIN_COSINE: f64 = 0.995;
/// In a sweep, a pair of kinds in the normal equations costs as much as this many entries of the samples.
const ENTRIES_PER_PAIR: usize = 6;

/// The products of one kind's thirds with another's.
pub(super) type Products = [[f64; THIRDS]; THIRDS];

/// A sum over the samples that some kind shares with `kind`.
#[derive(Clone, Copy)]
pub(super) struct Neighbour<T> {
    pub kind: usize,
    pub sum: T,
}

pub(super) struct Design {
    /// The place of each fitted sample among the counter's.
    pub samples: Vec<usize>,
    pub by_sample: Sparse,
    pub by_kind: Sparse,
    /// Each kind's nanoseconds in all.
    pub exposure: Vec<[f64; THIRDS]>,
    /// By kind. Idle time is the last of both.
    pub families: Vec<usize>,
    /// Sets of families that cannot be told apart.
    pub twins: Vec<Vec<usize>>,
    /// The normal equations' matrix with no weights, if the descent is quicker on that than on the samples.
    pub gram: Option<Vec<Vec<Neighbour<Products>>>>,
}

fn rows_of(window: &Window<'_>, kinds: &Kinds) -> Sparse {
    let of_launches: Vec<u32> = window.launches.iter().map(|launch| kinds.of(launch) as u32).collect();
    let work = window.overlaps.iter().map(|overlap| {
        let launch = overlap.launch as usize;
        let nanos = window.launches[launch].thirds(overlap.range).map(|nanos| nanos as f32);
        (overlap.sample as usize, Entry { index: of_launches[launch], nanos })
    });
    let idle = window.idle.iter().map(|&idle| Entry { index: kinds.idle() as u32, nanos: [idle as f32, 0.0, 0.0] });
    let entries = work.chain(idle.enumerate()).filter(|(_, entry)| entry.nanos != [0.0; THIRDS]);
    Sparse::new(window.samples.len(), Vec::from_iter(entries).iter().copied())
}

#[inline]
pub(super) fn add_products(sum: &mut Products, weight: f64, own: &Entry, other: &Entry) {
    for (row, nanos) in sum.iter_mut().zip(own.nanos()) {
        row.iter_mut().zip(other.nanos()).for_each(|(sum, other)| *sum += weight * nanos * other);
    }
}

impl Design {
    pub fn new(windows: &[Window<'_>], kinds: &Kinds) -> Self {
        let samples = windows.iter().flat_map(|window| window.samples.clone()).collect();
        let by_sample = Sparse::stacked(windows.par_iter().map(|window| rows_of(window, kinds)).collect());
        let families = kinds.families.iter().copied().chain([kinds.examples.len()]).collect();
        Self::of_rows(samples, by_sample, families)
    }

    pub fn of_rows(samples: Vec<usize>, by_sample: Sparse, families: Vec<usize>) -> Self {
        let by_kind = by_sample.transposed(families.len());
        let total = |row: &[Entry]| std::array::from_fn(|third| row.iter().map(|entry| entry.nanos()[third]).sum());
        let exposure = by_kind.rows().map(total).collect();
        let mut design = Self { samples, by_sample, by_kind, exposure, families, twins: Vec::new(), gram: None };
        let nanos = |entry: &Entry| f64::from(entry.nanos.iter().sum::<f32>());
        let overlaps =
            design.earlier_neighbours(|_| 1.0, |sum: &mut f64, _, own, other| *sum += nanos(own) * nanos(other));
        design.twins = twins(&overlaps, &design.families);
        let pairs: usize = overlaps.iter().map(Vec::len).sum();
        design.gram = (pairs * ENTRIES_PER_PAIR <= design.by_kind.len()).then(|| design.weighted_gram(|_| 1.0));
        design
    }

    /// The kind that stands for idle time.
    pub fn idle(&self) -> usize {
        self.families.len() - 1
    }

    pub fn family_count(&self) -> usize {
        self.families[self.idle()] + 1
    }

    /// For each kind, the kinds up to itself that it shares a sample with, in order.
    ///
    /// `add` gets the sample's weight, the entry of that kind, and the entry of the other.
    fn earlier_neighbours<T: Default + Copy + Send>(
        &self,
        weight: impl Fn(usize) -> f64 + Sync,
        add: impl Fn(&mut T, f64, &Entry, &Entry) + Sync,
    ) -> Vec<Vec<Neighbour<T>>> {
        let of_kind = |sums: &mut Vec<Option<T>>, kind: usize| {
            let mut met = Vec::new();
            prefetch(self.by_kind.row(kind).iter().map(|own| self.by_sample.row(own.index())[0].index));
            let weights = Vec::from_iter(self.by_kind.row(kind).iter().map(|own| weight(own.index())));
            for (own, weight) in self.by_kind.row(kind).iter().zip(weights) {
                for other in self.by_sample.row(own.index()).iter().take_while(|other| other.index() <= kind) {
                    let sum = sums[other.index()].get_or_insert_with(|| {
                        met.push(other.index());
                        T::default()
                    });
                    add(sum, weight, own, other);
                }
            }
            met.sort_unstable();
            met.into_iter().filter_map(|kind| Some(Neighbour { kind, sum: sums[kind].take()? })).collect()
        };
        let kinds = self.families.len();
        (0..kinds).into_par_iter().map_init(|| vec![None; kinds], of_kind).collect()
    }

    /// The normal equations' matrix by kind, with a weight for each sample.
    pub fn weighted_gram(&self, weight: impl Fn(usize) -> f64 + Sync) -> Vec<Vec<Neighbour<Products>>> {
        let mut gram = self.earlier_neighbours(weight, add_products);
        // It is symmetric.
        for kind in 0..gram.len() {
            let (earlier, rest) = gram.split_at_mut(kind);
            for other in rest[0].iter().filter(|other| other.kind < kind) {
                let sum = std::array::from_fn(|third| other.sum.map(|row| row[third]));
                earlier[other.kind].push(Neighbour { kind, sum });
            }
        }
        gram
    }
}

/// `overlaps` has the products of each kind's nanoseconds with those of the kinds up to itself.
fn twins(overlaps: &[Vec<Neighbour<f64>>], families: &[usize]) -> Vec<Vec<usize>> {
    let idle = families[families.len() - 1];
    // Of each family with those up to itself.
    let mut products: Vec<HashMap<usize, f64>> = vec![HashMap::default(); idle + 1];
    for (kind, neighbours) in overlaps.iter().enumerate() {
        products[families[kind]].reserve(neighbours.len());
        for neighbour in neighbours {
            let own = families[kind];
            let other = families[neighbour.kind];
            let times = if own == other && neighbour.kind != kind { 2.0 } else { 1.0 };
            *products[own.max(other)].entry(own.min(other)).or_default() += times * neighbour.sum;
        }
    }
    let norms = Vec::from_iter((0..idle).map(|family| products[family].get(&family).map_or(0.0, |own| own.sqrt())));
    let mut sets: Vec<Vec<usize>> = vec![Vec::new(); idle];
    let mut leaders: Vec<usize> = (0..idle).collect();
    for family in 1..idle {
        let is_alike = |&(&other, &product): &(&usize, &f64)| {
            other < family && product > TWIN_COSINE * norms[family] * norms[other]
        };
        let alike = products[family].iter().filter(is_alike);
        leaders[family] = alike.map(|(&other, _)| leaders[other]).min().unwrap_or(family);
        sets[leaders[family]].push(family);
    }
    sets.retain(|set| set.len() > 1);
    sets
}
