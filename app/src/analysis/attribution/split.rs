//! Splits samples among launches by their fitted rates, and adds the parts up by row.

use std::array::from_fn;
use std::collections::BTreeMap;
use std::iter::zip;
use std::ops::Range;

use foldhash::HashMap;
use kernscope_formats::{CounterId, Progress, Result, SampleSeries, Span, TimeRange, Trace};

use super::equations::{Block, add_scaled};
use super::fit::Fit;
use super::margin::Doubt;
use super::tally::{Credit, in_order};
use super::wide::widely;
use super::window::{Launch, Overlap, Sampling, Window};
use super::{Accrual, Share, THIRDS, greater};
use crate::analysis::Basis;

/// Windows that one thread adds up before they are merged.
const WINDOWS_PER_PIECE: usize = 32;
/// Counters are split so many at a time, in loops of a fixed length.
const BUNDLE: usize = 4;

/// The types that hold these are aligned, since one that spans two cache lines is slow to add to.
type Bundle = [f64; BUNDLE];

/// What the launches of a part have in common.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Key {
    kind: u32,
    credits: Vec<Credit>,
}

/// Launches of one kind that count toward the same rows.
struct Part {
    key: Key,
    /// The basis of its counts if it shares a sample.
    basis_if_shared: Basis,
    shares_a_sample: bool,
    /// How much of them the samples in the range cover.
    nanos: f64,
}

/// What launches get of one bundle of counters.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
struct Given {
    counts: Bundle,
    variances: Bundle,
    /// The whole GPU's counts per nanosecond at their ends.
    end_rates: Bundle,
}

impl Given {
    #[inline(always)]
    fn add(&mut self, other: Self) {
        add_scaled(&mut self.counts, &other.counts, 1.0);
        add_scaled(&mut self.variances, &other.variances, 1.0);
        add_scaled(&mut self.end_rates, &other.end_rates, 1.0);
    }
}

struct Sums {
    parts: Vec<Part>,
    places: HashMap<Key, usize>,
    /// By kind, the place of its last part. Most kinds have only one, and so need no look at `places`.
    latest: Vec<usize>,
    /// By bundle, then by part.
    given: Vec<Vec<Given>>,
}

impl Sums {
    fn new(bundles: usize, kinds: usize) -> Self {
        Self { parts: Vec::new(), places: HashMap::default(), latest: vec![0; kinds], given: vec![Vec::new(); bundles] }
    }

    #[inline]
    fn place(&mut self, key: &Key, basis_if_shared: impl FnOnce() -> Basis) -> usize {
        let latest = self.latest[key.kind as usize];
        let is_own = self.parts.get(latest).is_some_and(|part| part.key == *key);
        if is_own { latest } else { self.look_up(key, basis_if_shared()) }
    }

    #[cold]
    fn look_up(&mut self, key: &Key, basis_if_shared: Basis) -> usize {
        let place = self.places.get(key).copied().unwrap_or(self.parts.len());
        if place == self.parts.len() {
            self.places.insert(key.clone(), place);
            self.parts.push(Part { key: key.clone(), basis_if_shared, shares_a_sample: false, nanos: 0.0 });
            self.given.iter_mut().for_each(|of_bundle| of_bundle.push(Given::default()));
        }
        self.latest[key.kind as usize] = place;
        place
    }

    fn merge(&mut self, other: &Self) {
        for (other_place, part) in other.parts.iter().enumerate() {
            let place = self.place(&part.key, || part.basis_if_shared);
            self.parts[place].nanos += part.nanos;
            self.parts[place].shares_a_sample |= part.shares_a_sample;
            zip(&mut self.given, &other.given).for_each(|(own, other)| own[place].add(other[other_place]));
        }
    }

    /// The places of each row's parts, in the order of the rows.
    fn by_row(&self) -> BTreeMap<usize, Vec<usize>> {
        let mut rows = BTreeMap::<usize, Vec<usize>>::new();
        for (place, part) in self.parts.iter().enumerate().filter(|(_, part)| part.nanos > 0.0) {
            part.key.credits.iter().for_each(|credit| rows.entry(credit.row).or_default().push(place));
        }
        rows
    }

    /// `counter` is its place in the fit.
    fn share(&self, fit: &Fit, counter: usize, places: &[usize]) -> Share {
        let solution = &fit.solutions[counter];
        let lane = counter % BUNDLE;
        let mut share = Share { value: 0.0, margin: 0.0, covered: 0.0, basis: Basis::Sampled };
        let mut doubt = Doubt::default();
        for &place in places {
            let part = &self.parts[place];
            let given = &self.given[counter / BUNDLE][place];
            share.value += given.counts[lane];
            share.covered += part.nanos;
            if part.shares_a_sample {
                share.basis = share.basis.max(part.basis_if_shared);
            }
            doubt.variance += given.variances[lane] * solution.scatter;
            doubt.end_rates += given.end_rates[lane];
            doubt.add_deviations(&solution.deviations[part.key.kind as usize], part.nanos);
        }
        Share { margin: doubt.margin(share.value, fit.accruals[counter]), ..share }
    }
}

/// An overlap of a launch with a sample, with all that its arithmetic needs.
struct Cell {
    sample: u32,
    /// The place of the launch's part.
    part: u32,
    kind: u32,
    thirds: [f64; THIRDS],
    /// As much of those as lies in the range.
    inside: [f64; THIRDS],
    /// The weight that the sample has in the rate at the launch's ends.
    at_ends: f64,
}

/// One kind's, for each third.
#[repr(align(32))]
struct Rates(Block<BUNDLE>);

/// What a sample counted, and what the rates expect of it.
#[repr(align(64))]
struct Whole {
    counts: Bundle,
    expected: Bundle,
}

/// Up to [`BUNDLE`] counters. The other lanes repeat the last.
struct Counters<'a> {
    series: [SampleSeries<'a>; BUNDLE],
    are_clocks: [bool; BUNDLE],
    /// By kind. Idle time is the last.
    rates: Vec<Rates>,
}

struct Splitter<'a, F> {
    fit: &'a Fit,
    bundles: Vec<Counters<'a>>,
    range: TimeRange,
    credit: F,
}

pub(super) fn run<'a>(
    fit: &Fit,
    trace: &Trace,
    sampling: &Sampling<'a>,
    range: TimeRange,
    credit: &(impl Fn(Span<'a>, &mut Vec<Credit>) + Sync),
    progress: &Progress,
    mut add: impl FnMut(usize, CounterId, &Share),
) -> Result<()> {
    let splitter = Splitter::new(fit, trace, range, credit);
    let width = splitter.bundles.len();
    let windows = sampling.windows(range);
    let pieces: Vec<_> = windows.chunks(WINDOWS_PER_PIECE).collect();
    progress.begin("Giving kernels their counts", pieces.len() as u64);
    let split_piece = |windows: &&[Range<usize>]| {
        let mut sums = Sums::new(width, fit.kinds.idle());
        windows.iter().for_each(|samples| splitter.split(&sampling.window(samples.clone()), &mut sums));
        sums
    };
    let mut all = Sums::new(width, fit.kinds.idle());
    in_order(&pieces, progress, split_piece, |sums| all.merge(&sums))?;

    for (row, places) in all.by_row() {
        (0..).zip(&fit.counters).for_each(|(counter, &id)| add(row, id, &all.share(fit, counter, &places)));
    }
    Ok(())
}

impl<'a> Counters<'a> {
    /// `first` is a place among the fit's counters.
    fn new(fit: &Fit, trace: &'a Trace, first: usize) -> Self {
        let places: [usize; BUNDLE] = from_fn(|lane| (first + lane).min(fit.counters.len() - 1));
        let of_kind = |kind: usize| from_fn(|third| places.map(|place| fit.solutions[place].rates[kind][third]));
        Self {
            series: places.map(|place| trace.samples(fit.counters[place])),
            are_clocks: places.map(|place| fit.accruals[place] == Accrual::Clock),
            rates: (0..=fit.kinds.idle()).map(of_kind).map(Rates).collect(),
        }
    }

    #[inline(always)]
    fn expected(&self, kind: u32, [first, second, third]: [f64; THIRDS]) -> Bundle {
        let Rates([early, middle, late]) = &self.rates[kind as usize];
        from_fn(|lane| early[lane] * first + middle[lane] * second + late[lane] * third)
    }

    /// By sample.
    #[inline(always)]
    fn wholes(&self, window: &Window<'_>, cells: &[Cell]) -> Vec<Whole> {
        let Rates([idle_rates, ..]) = self.rates[self.rates.len() - 1];
        let mut wholes = Vec::with_capacity(window.idle.len());
        for (sample, &idle) in zip(window.samples.clone(), &window.idle) {
            let mut counts = Bundle::default();
            for (count, series) in zip(&mut counts, &self.series) {
                *count = series.value(sample).to_f64();
            }
            wholes.push(Whole { counts, expected: from_fn(|lane| idle_rates[lane] * idle as f64) });
        }
        for cell in cells {
            add_scaled(&mut wholes[cell.sample as usize].expected, &self.expected(cell.kind, cell.thirds), 1.0);
        }
        // Launches that run side by side each see the whole clock.
        for lane in (0..BUNDLE).filter(|&lane| self.are_clocks[lane]) {
            zip(&mut wholes, &window.lengths).for_each(|(whole, &length)| whole.expected[lane] = length as f64);
        }
        wholes
    }

    /// `given` is by part.
    #[inline(always)]
    fn split(&self, window: &Window<'_>, cells: &[Cell], given: &mut [Given]) {
        let wholes = self.wholes(window, cells);
        for cell in cells {
            let expected = self.expected(cell.kind, cell.inside);
            let whole = &wholes[cell.sample as usize];
            // Where nothing is expected of the sample, nothing is of the launch.
            let shares: Bundle = from_fn(|lane| expected[lane] / greater(whole.expected[lane], f64::MIN_POSITIVE));
            let counts: Bundle = from_fn(|lane| shares[lane] * whole.counts[lane]);
            // Both this launch and the rest of the sample may be off their rates.
            let variances = from_fn(|lane| 2.0 * (counts[lane] * (1.0 - shares[lane])).powi(2));
            let end_rates = from_fn(|lane| whole.counts[lane] * cell.at_ends);
            given[cell.part as usize].add(Given { counts, variances, end_rates });
        }
    }
}

impl<'a, 'b, F: Fn(Span<'b>, &mut Vec<Credit>)> Splitter<'a, F> {
    fn new(fit: &'a Fit, trace: &'a Trace, range: TimeRange, credit: F) -> Self {
        let bundles = (0..fit.counters.len()).step_by(BUNDLE).map(|first| Counters::new(fit, trace, first));
        Self { fit, bundles: bundles.collect(), range, credit }
    }

    /// The place of each launch's part.
    fn places(&self, window: &Window<'b>, sums: &mut Sums) -> Vec<u32> {
        let mut key = Key::default();
        let place = |launch: &Launch<'b>| {
            key.kind = self.fit.kinds.of(launch) as u32;
            key.credits.clear();
            (self.credit)(launch.span, &mut key.credits);
            let is_told_apart = || key.kind != 0 && !self.fit.twins.contains_key(&launch.label.index());
            sums.place(&key, || if is_told_apart() { Basis::Fitted } else { Basis::Shared }) as u32
        };
        window.launches.iter().map(place).collect()
    }

    /// Also adds each launch's time to its part. `places` is by launch.
    #[inline(always)]
    fn cells(&self, window: &Window<'_>, places: &[u32], parts: &mut [Part]) -> Vec<Cell> {
        let mut company = vec![0_u32; window.samples.len()];
        window.overlaps.iter().for_each(|overlap| company[overlap.sample as usize] += 1);
        let mut cells = Vec::with_capacity(window.overlaps.len());
        for &Overlap { sample, launch: index, range } in &window.overlaps {
            let launch = &window.launches[index as usize];
            let length = window.lengths[sample as usize];
            let clipped = range.clip(self.range);
            let is_inside = clipped.duration() > 0;
            let place = places[index as usize];
            let part = &mut parts[place as usize];
            part.nanos += clipped.duration() as f64;
            part.shares_a_sample |= is_inside & ((company[sample as usize] > 1) | (clipped.duration() < length));
            let ends = u8::from(clipped.start == launch.range.start) + u8::from(clipped.end == launch.range.end);
            // What crosses between two launches of one label stays with that label.
            let crosses = is_inside && launch.previous != Some(launch.label);
            let at_ends = if crosses { f64::from(ends) / 2.0 / length as f64 } else { 0.0 };
            let thirds = launch.thirds(range);
            let inside = if clipped == range { thirds } else { launch.thirds(clipped) };
            cells.push(Cell { sample, part: place, kind: part.key.kind, thirds, inside, at_ends });
        }
        cells
    }

    /// What all counters share is worked out once, so that the loops over their values have no branches.
    fn split(&self, window: &Window<'b>, sums: &mut Sums) {
        let places = self.places(window, sums);
        if places.iter().all(|&place| sums.parts[place as usize].key.credits.is_empty()) {
            return;
        }
        let cells = widely!(self.cells(window, &places, &mut sums.parts));
        for (counters, given) in zip(&self.bundles, &mut sums.given) {
            widely!(counters.split(window, &cells, given));
        }
    }
}
