//! A comparison's rows: each kernel, task or piece of code, in both runs.

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use kernscope_formats::{Progress, Result, Span, SpanId, Trace};
use rayon::prelude::*;
use serde::Serialize;

use super::RISK;
use super::code::OwnWork;
use super::counters::PerLaunch;
use super::figure::{Change, Figure, Verdict};
use super::matching::Keys;
use super::measure::Measure;
use super::noise::Noise;
use super::side::{Scope, Side, Sides, sample, starting_in};
use crate::analysis::report::{By, CodeSubject, Facet, Row};
use crate::analysis::timing::finished;
use crate::analysis::{Holes, Owners, Run};

/// Launches are compared size by size if this share of them have a size that every run has.
const SHARED_SIZES: f64 = 0.9;

/// A name's row in the first run of a side that has it.
#[derive(Clone, Serialize)]
pub struct Place {
    #[serde(skip)]
    pub run: Run,
    pub row: Row,
    /// In one step or, without steps, in a run of the base's length.
    pub launches: f64,
    /// The time of one, over all of the side's runs and without warm-up.
    pub time: f64,
    #[serde(skip)]
    pub(super) usual: Arc<[f64]>,
}

impl Place {
    /// How many launches the verdict is on: one of a kernel or task, and all of those of a row of code.
    pub(super) fn judged_launches(&self) -> f64 {
        if self.row.code.is_some() { self.launches } else { 1.0 }
    }

    /// Their time.
    pub fn judged_time(&self) -> f64 {
        self.time * self.judged_launches()
    }
}

#[derive(Clone, Serialize)]
pub struct Pair {
    pub base: Option<Place>,
    pub new: Option<Place>,
    /// In [`Place::judged_time`].
    pub change: Change,
    pub count_change: Option<f64>,
    /// The nanoseconds that slower launches, and that more launches, add to one step or to the run.
    pub slower_effect: f64,
    pub count_effect: f64,
}

impl Pair {
    fn new(base: Option<Place>, new: Option<Place>, change: Change) -> Self {
        let [was, now] = [&base, &new].map(|side| side.as_ref().map_or(0.0, |place| place.launches));
        let [old_time, new_time] = [&base, &new].map(|side| side.as_ref().map(|place| place.time));
        Self {
            change,
            count_change: (was > 0.0 && now > 0.0).then(|| now / was - 1.0),
            slower_effect: old_time.zip(new_time).map_or(0.0, |(old_time, new_time)| (new_time - old_time) * was),
            count_effect: (now - was) * new_time.or(old_time).unwrap_or(0.0),
            base,
            new,
        }
    }

    /// Leaves only what single launches show, since an unknown number of them was not recorded.
    pub(super) fn withhold_totals(&mut self) {
        self.count_change = None;
        self.count_effect = 0.0;
        let is_per_launch = |place: &Option<Place>| place.as_ref().is_some_and(|place| place.row.code.is_none());
        if !is_per_launch(&self.base) || !is_per_launch(&self.new) {
            self.change = Change::without_figures(Verdict::Unclear);
        }
    }

    pub fn place(&self) -> Option<&Place> {
        self.base.as_ref().or(self.new.as_ref())
    }

    /// For a row of code, the name of its main kernel.
    pub fn name(&self) -> &str {
        self.place().map_or("", |place| place.run.trace.group(place.row.group).name)
    }

    pub fn effect(&self) -> f64 {
        self.slower_effect + self.count_effect
    }

    /// Whether it has launches in the part of the runs that is compared, and not only at start-up.
    pub fn is_in_scope(&self) -> bool {
        self.base.iter().chain(&self.new).any(|place| place.launches > 0.0)
    }

    pub fn is_alarm(&self) -> bool {
        !matches!(self.change.verdict, Verdict::Same | Verdict::Unclear)
    }
}

/// One name's launches can differ a hundredfold between sizes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Size {
    grid: Option<[u64; 3]>,
    work_items: Option<[u64; 3]>,
}

struct OfSize {
    size: Size,
    time: Measure,
    count: f64,
}

/// One row of one run.
struct Item {
    row: usize,
    /// For one repeat.
    launches: f64,
    is_timed_on_host: bool,
    /// Whether each of its spans lacks some of its work.
    is_partial: bool,
    time: Measure,
    /// In order. A map would take a kilobyte for the single size that most rows have.
    sizes: Box<[OfSize]>,
}

/// The GPU time that each task launched.
fn launched_times(trace: &Trace) -> HashMap<SpanId, f64> {
    let owners = Owners::new(trace);
    let mut times = HashMap::default();
    for work in trace.groups().filter(|group| group.kind.is_gpu_work()).flat_map(|group| group.spans.iter()) {
        let time = finished(work).map_or(0.0, |range| range.duration() as f64);
        owners.of(work).for_each(|owner| *times.entry(owner.task.id()).or_default() += time);
    }
    times
}

impl Item {
    /// A task that launches work is measured by that work: its own time is mostly launching and waiting.
    fn new(side: &Side, row: usize, scope: &Scope, launched: &HashMap<SpanId, f64>, holes: &Holes) -> Option<Self> {
        let own = &side.report.rows[row];
        let group = side.run.trace.group(own.group);
        let is_on_gpu = group.kind.is_gpu_work() || group.is_projected;
        let by_launch = own.launched.is_some_and(|launched| launched.gpu_time > 0);
        let time = |span: Span<'_>| match by_launch {
            true => launched.get(&span.id()).copied().unwrap_or(0.0),
            false => span.range().duration() as f64,
        };
        let stretches = if is_on_gpu { &scope.on_gpu } else { &scope.on_host };
        let in_scope = starting_in(group.spans, stretches.hull());
        let read = if in_scope.is_empty() { group.spans.candidates(side.range) } else { in_scope };
        // A task goes on while GPU work is not recorded, and is then neither whole nor undisturbed.
        let are_all_whole = is_on_gpu || holes.is_empty();
        let is_whole = |&index: &usize| are_all_whole || holes.within(group.spans.get(index).range()) == 0;
        let launches = match are_all_whole {
            true => stretches.count(group.spans),
            false => stretches.starts(group.spans).flatten().filter(is_whole).count(),
        };
        let is_partial = !sample(read.clone()).any(|index| is_whole(&index));
        let read = sample(read).filter(|index| is_partial || is_whole(index));
        let mut all = Vec::new();
        let mut by_size = HashMap::<Size, Vec<f64>>::default();
        for span in read.map(|index| group.spans.get(index)).filter(|span| span.status().has_duration()) {
            let shape = span.shape();
            all.push(time(span));
            by_size.entry(Size { grid: shape.grid, work_items: shape.work_items }).or_default().push(time(span));
        }
        let of_size = |(size, times): (Size, Vec<f64>)| OfSize {
            size,
            time: Measure::of_launches(&times),
            count: times.len() as f64,
        };
        (!all.is_empty()).then(|| Self {
            row,
            launches: launches as f64 / scope.repeats,
            is_partial,
            is_timed_on_host: !is_on_gpu && !by_launch,
            time: Measure::of_launches(&all),
            sizes: by_size.into_iter().map(of_size).sorted_unstable_by_key(|own| own.size).collect(),
        })
    }

    fn of_code(row: usize, work: OwnWork, scope: &Scope) -> Self {
        let time = work.nanos.times(work.launches.recip());
        Self {
            row,
            launches: work.launches / scope.repeats,
            is_timed_on_host: false,
            is_partial: false,
            time,
            sizes: Box::default(),
        }
    }

    fn of_size(&self, size: Size) -> Option<&OfSize> {
        self.sizes.binary_search_by_key(&size, |own| own.size).ok().map(|place| &self.sizes[place])
    }
}

/// The base's mix of launch sizes, as shares, if all of `items` have nearly only those.
fn mix_of_sizes<'a>(items: impl Iterator<Item = &'a Item> + Clone) -> Option<Vec<(Size, f64)>> {
    let base = items.clone().next().filter(|base| !base.sizes.is_empty())?;
    let is_shared = |own: &&OfSize| items.clone().all(|item| item.of_size(own.size).is_some());
    let shared: Vec<&OfSize> = base.sizes.iter().filter(is_shared).collect();
    let count = |item: &Item| shared.iter().filter_map(|own| item.of_size(own.size)).map(|own| own.count).sum::<f64>();
    let is_alike = |item: &Item| count(item) >= SHARED_SIZES * item.sizes.iter().map(|own| own.count).sum::<f64>();
    let whole = count(base);
    items.clone().all(is_alike).then(|| shared.iter().map(|own| (own.size, own.count / whole)).collect())
}

pub(super) struct Rows {
    keys: Keys,
    /// By run, and then by row.
    items: Vec<Vec<Option<Item>>>,
}

impl Rows {
    pub fn new(sides: &Sides, keys: Keys, scopes: &[Scope]) -> Self {
        let of_run = |(side, scope): (&Side, &Scope)| {
            let launched =
                if side.report.by == By::Task { launched_times(&side.run.trace) } else { HashMap::default() };
            let holes = Holes::of_run(&side.run.trace);
            (0..side.report.rows.len())
                .into_par_iter()
                .map(|row| Item::new(side, row, scope, &launched, &holes))
                .collect()
        };
        Self { keys, items: sides.all.iter().zip(scopes).map(of_run).collect() }
    }

    /// Gives each side the rows of `facet`, in place of its kernels or tasks.
    pub fn of_code(sides: &mut Sides, facet: Facet, scopes: &[Scope], progress: &Progress) -> Result<Self> {
        let mut items = Vec::new();
        for (side, scope) in sides.all.iter_mut().zip(scopes) {
            let work = side.use_rows_of(facet, scope, progress)?.into_iter().enumerate();
            items.push(work.map(|(row, work)| Some(Item::of_code(row, work, scope))).collect());
        }
        Ok(Self { keys: Keys::of_code(sides), items })
    }

    /// The work of no known origin does not count.
    pub fn has_code_in_common(&self, sides: &Sides) -> bool {
        let is_known = |(side, row): (&Side, &Option<usize>)| {
            let code = row.and_then(|row| side.report.rows[row].code.as_ref());
            code.is_some_and(|code| code.subject != CodeSubject::Unknown)
        };
        self.keys.in_common(sides).any(|rows| sides.all.iter().zip(rows).any(is_known))
    }

    fn item(&self, rows: &[Option<usize>], place: usize) -> Option<&Item> {
        self.items[place][rows[place]?].as_ref()
    }

    /// The largest effect first.
    pub fn pairs(&self, sides: &Sides) -> Vec<Pair> {
        let risk = RISK / self.keys.in_common(sides).count() as f64;
        let mut pairs: Vec<Pair> = self.keys.0.par_iter().filter_map(|rows| self.pair(sides, rows, risk)).collect();
        // The bits of a float that is not negative are in its order.
        pairs.sort_by_cached_key(|pair| (Reverse(pair.effect().abs().to_bits()), pair.name().to_owned()));
        pairs
    }

    fn pair(&self, sides: &Sides, rows: &[Option<usize>], risk: f64) -> Option<Pair> {
        let mix = mix_of_sizes((0..rows.len()).filter_map(|place| self.item(rows, place)));
        let time = |item: &Item| match &mix {
            Some(mix) if item.time.is_known() => Measure::sum(
                mix.iter().filter_map(|&(size, share)| Some(item.of_size(size)?.time.or_rough().times(share))),
            ),
            _ => item.time,
        };
        let [base, new] = sides.places().map(|places| {
            let items = || places.clone().filter_map(|place| Some((&sides.all[place], self.item(rows, place)?)));
            let (side, first) = items().next()?;
            let noise = |mean| sides.mean(places.clone(), |_, side| side.noise.in_launch(mean, first.is_timed_on_host));
            let measure = Measure::of_runs(&items().map(|(_, item)| time(item)).collect::<Vec<_>>(), noise);
            let place = Place {
                run: side.run.clone(),
                row: side.report.rows[first.row].clone(),
                launches: items().map(|(_, item)| item.launches).sum::<f64>() / places.len() as f64,
                time: measure.mean,
                usual: side.usual.clone(),
            };
            let judged = measure.times(place.judged_launches());
            Some((place, judged))
        });
        let is_partial = (0..rows.len()).filter_map(|place| self.item(rows, place)).any(|item| item.is_partial);
        let change = match (&base, &new) {
            (Some(_), Some(_)) if is_partial => Change::without_figures(Verdict::Unclear),
            (Some((_, base)), Some((_, new))) => Change::between(*base, *new, risk),
            (None, Some(_)) => Change::without_figures(Verdict::Added),
            (Some(_), None) => Change::without_figures(Verdict::Removed),
            (None, None) => return None,
        };
        Some(Pair::new(base.map(|(place, _)| place), new.map(|(place, _)| place), change))
    }

    /// A row that has a value in only some of its runs is left out of all.
    pub fn quantity(&self, sides: &Sides, name: &str) -> Option<Figure> {
        let value = |place: usize, item: &Item| {
            PerLaunch::of(&sides.all[place].run, &sides.all[place].report.rows[item.row], name)
        };
        let is_complete = |rows: &&Vec<Option<usize>>| {
            (0..rows.len()).all(|place| self.item(rows, place).is_none_or(|item| value(place, item).is_some()))
        };
        let complete: Vec<_> = self.keys.0.iter().filter(is_complete).collect();
        let of_run = |place: usize, _: &Side| {
            let mut sum = Measure::default();
            let mut weights = 0.0;
            let items = complete.iter().filter_map(|rows| self.item(rows, place));
            for (item, value) in items.filter_map(|item| Some((item, value(place, item)?))) {
                let time = if value.is_additive { 0.0 } else { item.launches * item.time.mean };
                let weight = if value.is_additive { item.launches } else { time };
                // The interval is four standard deviations wide.
                sum = Measure::sum([sum, Measure::assumed(value.value, (value.high - value.low) / 4.0).times(weight)]);
                weights += time;
            }
            if weights > 0.0 { sum.times(weights.recip()) } else { sum }
        };
        let figure = Figure::new(sides.measures(Noise::in_gpu_time, of_run), sides.runs_a_side());
        (figure.base > 0.0).then_some(figure)
    }
}
