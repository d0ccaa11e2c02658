//! Splits samples among launches by their fitted rates, and adds the parts up by row.

use std::array::from_fn;
use std::ops::Range;

use foldhash::HashMap;
use itertools::Itertools;
use kernscope_formats::{CounterId, Nanos, Progress, Result, SampleSeries, Span, TimeRange, Trace};

use super::equations::{Block, add_scaled};
use super::fit::Fit;
use super::margin::Doubt;
use super::tally::{Credit, in_order};
use super::wide::widely;
use super::window::{Overlap, Sampling, Window};
use super::{Pace, Share, THIRDS};
use crate::analysis::Basis;

/// Windows that one thread adds up before they are merged.
const WINDOWS_PER_PIECE: usize = 32;
/// Counters are split so many at a time, in loops of a fixed length.
const BUNDLE: usize = 4;

type Bundle = [f64; BUNDLE];

/// A row's launches of one kind.
#[derive(Clone, Copy)]
struct Part {
    row: u32,
    kind: u32,
    nanos: f64,
    basis: Basis,
}

/// What launches get of one bundle of counters.
#[derive(Clone, Copy, Default)]
struct Given {
    counts: Bundle,
    variances: Bundle,
    /// The whole GPU's counts per nanosecond at their ends.
    end_rates: Bundle,
}

impl Given {
    #[inline(always)]
    fn add(&mut self, other: &Self) {
        add_scaled(&mut self.counts, &other.counts, 1.0);
        add_scaled(&mut self.variances, &other.variances, 1.0);
        add_scaled(&mut self.end_rates, &other.end_rates, 1.0);
    }
}

struct Sums {
    /// By a part's row and kind.
    places: HashMap<(u32, u32), usize>,
    /// By kind, its last two parts. Most kinds have no more, and so need no look at `places`.
    latest: Vec<[usize; 2]>,
    parts: Vec<Part>,
    /// By part, with `width` bundles for each.
    given: Vec<Given>,
    width: usize,
}

impl Sums {
    fn new(width: usize, kinds: usize) -> Self {
        Self { places: HashMap::default(), latest: vec![[0; 2]; kinds], parts: Vec::new(), given: Vec::new(), width }
    }

    #[cold]
    fn look_up(&mut self, part: Part) -> usize {
        let place = *self.places.entry((part.row, part.kind)).or_insert_with(|| {
            self.parts.push(Part { nanos: 0.0, ..part });
            self.given.resize(self.parts.len() * self.width, Given::default());
            self.parts.len() - 1
        });
        let latest = &mut self.latest[part.kind as usize];
        *latest = [place, latest[0]];
        place
    }

    /// Returns where its bundles start in `given`.
    #[inline]
    fn add(&mut self, part: Part) -> usize {
        let is_own =
            |&place: &usize| self.parts.get(place).is_some_and(|own| own.row == part.row && own.kind == part.kind);
        let place = self.latest[part.kind as usize].into_iter().find(is_own).unwrap_or_else(|| self.look_up(part));
        let sum = &mut self.parts[place];
        sum.nanos += part.nanos;
        sum.basis = sum.basis.max(part.basis);
        place * self.width
    }

    fn merge(&mut self, other: &Self) {
        for (&part, given) in other.parts.iter().zip(other.given.chunks(other.width)) {
            let first = self.add(part);
            self.given[first..].iter_mut().zip(given).for_each(|(sum, given)| sum.add(given));
        }
    }
}

/// An overlap of a launch with a sample, with all that its arithmetic needs.
struct Cell {
    sample: u32,
    launch: u32,
    kind: u32,
    thirds: [f64; THIRDS],
    /// The part of those in the range.
    inside: [f64; THIRDS],
    /// The weight that the sample has in the rate at the launch's ends.
    at_ends: f64,
}

/// A launch counts toward the part whose bundles start at `first`.
struct Posting {
    launch: usize,
    first: usize,
}

/// Up to [`BUNDLE`] counters. The other lanes repeat the last.
struct Counters<'a> {
    series: [SampleSeries<'a>; BUNDLE],
    are_clocks: [bool; BUNDLE],
    /// By kind. Idle time is the last.
    rates: Vec<Block<BUNDLE>>,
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

    let parts = all.parts.iter().zip(all.given.chunks(width));
    let parts = parts.sorted_by_key(|(part, _)| part.row).collect_vec();
    for of_row in parts.chunk_by(|(a, _), (b, _)| a.row == b.row) {
        let (Part { row, .. }, _) = of_row[0];
        (0..).zip(&fit.counters).for_each(|(counter, &id)| add(*row as usize, id, &share(fit, counter, of_row)));
    }
    Ok(())
}

/// `counter` is its place in the fit.
fn share(fit: &Fit, counter: usize, of_row: &[(&Part, &[Given])]) -> Share {
    let solution = &fit.solutions[counter];
    let lane = counter % BUNDLE;
    let mut share = Share { value: 0.0, margin: 0.0, covered: 0.0, basis: Basis::Sampled };
    let mut doubt = Doubt::default();
    for (part, given) in of_row {
        let given = &given[counter / BUNDLE];
        share.value += given.counts[lane];
        share.covered += part.nanos;
        share.basis = share.basis.max(part.basis);
        doubt.variance += given.variances[lane] * solution.scatter;
        doubt.end_rates += given.end_rates[lane];
        doubt.add_deviations(&solution.deviations[part.kind as usize], part.nanos);
    }
    Share { margin: doubt.margin(share.value, fit.paces[counter]), ..share }
}

impl<'a> Counters<'a> {
    /// `first` is a place among the fit's counters.
    fn new(fit: &Fit, trace: &'a Trace, first: usize) -> Self {
        let places: [usize; BUNDLE] = from_fn(|lane| (first + lane).min(fit.counters.len() - 1));
        let of_kind = |kind: usize| from_fn(|third| places.map(|place| fit.solutions[place].rates[kind][third]));
        Self {
            series: places.map(|place| trace.samples(fit.counters[place])),
            are_clocks: places.map(|place| fit.paces[place] == Pace::Clock),
            rates: (0..=fit.kinds.idle()).map(of_kind).collect(),
        }
    }

    #[inline(always)]
    fn expected(&self, kind: u32, [first, second, third]: [f64; THIRDS]) -> Bundle {
        let [early, middle, late] = &self.rates[kind as usize];
        from_fn(|lane| early[lane] * first + middle[lane] * second + late[lane] * third)
    }

    /// The inverse of what the rates expect of each sample, or zero.
    #[inline(always)]
    fn per_expected(&self, window: &Window<'_>, cells: &[Cell]) -> Vec<Bundle> {
        let [idle_rates, ..] = self.rates[self.rates.len() - 1];
        let mut all = Vec::from_iter(window.idle.iter().map(|&idle| from_fn(|lane| idle_rates[lane] * idle as f64)));
        for cell in cells {
            add_scaled(&mut all[cell.sample as usize], &self.expected(cell.kind, cell.thirds), 1.0);
        }
        // Launches that run side by side each see the whole clock.
        for lane in (0..BUNDLE).filter(|&lane| self.are_clocks[lane]) {
            all.iter_mut().zip(&window.lengths).for_each(|(expected, &length)| expected[lane] = length as f64);
        }
        for expected in all.as_flattened_mut() {
            *expected = if *expected > 0.0 { expected.recip() } else { 0.0 };
        }
        all
    }

    /// By launch.
    #[inline(always)]
    fn split(&self, window: &Window<'_>, cells: &[Cell]) -> Vec<Given> {
        let per_expected = self.per_expected(window, cells);
        let read = |sample: usize| -> Bundle { from_fn(|lane| self.series[lane].value(sample).to_f64()) };
        let counts = Vec::from_iter(window.samples.clone().map(read));
        let mut given = vec![Given::default(); window.launches.len()];
        for cell in cells {
            let expected = self.expected(cell.kind, cell.inside);
            let per_expected = &per_expected[cell.sample as usize];
            let whole = &counts[cell.sample as usize];
            let shares: Bundle = from_fn(|lane| expected[lane] * per_expected[lane]);
            let counts: Bundle = from_fn(|lane| shares[lane] * whole[lane]);
            // Both this launch and the rest of the sample may be off their rates.
            let variances = from_fn(|lane| 2.0 * (counts[lane] * (1.0 - shares[lane])).powi(2));
            let end_rates = from_fn(|lane| whole[lane] * cell.at_ends);
            given[cell.launch as usize].add(&Given { counts, variances, end_rates });
        }
        given
    }
}

/// How the samples in the range cover one launch.
#[derive(Clone, Copy, Default)]
struct Cover {
    nanos: Nanos,
    shares_a_sample: bool,
}

impl<'a, 'b, F: Fn(Span<'b>, &mut Vec<Credit>)> Splitter<'a, F> {
    fn new(fit: &'a Fit, trace: &'a Trace, range: TimeRange, credit: F) -> Self {
        let bundles = (0..fit.counters.len()).step_by(BUNDLE).map(|first| Counters::new(fit, trace, first));
        Self { fit, bundles: bundles.collect(), range, credit }
    }

    /// `kinds` is by launch, and so are the covers.
    fn cells(&self, window: &Window<'_>, kinds: &[u32]) -> (Vec<Cell>, Vec<Cover>) {
        let mut company = vec![0_u32; window.samples.len()];
        window.overlaps.iter().for_each(|overlap| company[overlap.sample as usize] += 1);
        let mut covers = vec![Cover::default(); kinds.len()];
        let cell = |&Overlap { sample, launch: index, range }: &Overlap| {
            let launch = &window.launches[index as usize];
            let length = window.lengths[sample as usize];
            let part = range.clip(self.range);
            let is_inside = part.duration() > 0;
            let cover = &mut covers[index as usize];
            cover.nanos += part.duration();
            cover.shares_a_sample |= is_inside & ((company[sample as usize] > 1) | (part.duration() < length));
            let ends = u8::from(part.start == launch.range.start) + u8::from(part.end == launch.range.end);
            // What crosses between two launches of one label stays with that label.
            let crosses = is_inside && launch.previous != Some(launch.label);
            let at_ends = if crosses { f64::from(ends) / 2.0 / length as f64 } else { 0.0 };
            let thirds = launch.thirds(range);
            let inside = if part == range { thirds } else { launch.thirds(part) };
            Cell { sample, launch: index, kind: kinds[index as usize], thirds, inside, at_ends }
        };
        (window.overlaps.iter().map(cell).collect(), covers)
    }

    /// Adds each launch's time to its parts.
    fn postings(&self, window: &Window<'b>, kinds: &[u32], covers: &[Cover], sums: &mut Sums) -> Vec<Posting> {
        let mut postings = Vec::with_capacity(kinds.len());
        let mut credits = Vec::new();
        for (index, cover) in covers.iter().enumerate().filter(|(_, cover)| cover.nanos > 0) {
            let launch = &window.launches[index];
            let kind = kinds[index];
            let basis = match cover.shares_a_sample {
                false => Basis::Sampled,
                true if kind == 0 || self.fit.twins.contains_key(&launch.label.index()) => Basis::Shared,
                true => Basis::Fitted,
            };
            (self.credit)(launch.span, &mut credits);
            for Credit { row, .. } in credits.drain(..) {
                let first = sums.add(Part { row: row as u32, kind, nanos: cover.nanos as f64, basis });
                postings.push(Posting { launch: index, first });
            }
        }
        postings
    }

    /// What all counters share is worked out once, so that the loops over their values have no branches.
    fn split(&self, window: &Window<'b>, sums: &mut Sums) {
        let kinds = Vec::from_iter(window.launches.iter().map(|launch| self.fit.kinds.of(launch) as u32));
        let (cells, covers) = self.cells(window, &kinds);
        let postings = self.postings(window, &kinds, &covers, sums);
        for (bundle, counters) in self.bundles.iter().enumerate().filter(|_| !postings.is_empty()) {
            widely!({
                let given = counters.split(window, &cells);
                for posting in &postings {
                    sums.given[posting.first + bundle].add(&given[posting.launch]);
                }
            });
        }
    }
}
