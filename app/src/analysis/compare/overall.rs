//! The figures that sum a comparison up: the step's length, and the time of all GPU work.

use itertools::Itertools;
use kernscope_formats::Kind;
use serde::Serialize;

use super::figure::{Doubt, Figure, LEAST_CHANGE};
use super::matching::Keys;
use super::measure::Measure;
use super::noise::Noise;
use super::side::{Scope, Side, Sides};
use crate::analysis::Holes;
use crate::analysis::summary::{Split, Step};

/// Work that happens once, such as tuning, is taken to differ by this share from run to run.
const ONE_OFF_NOISE: f64 = 0.25;
/// Two runs' steps are the same thing if some name has as many launches in both, to within this share.
const SAME_LAUNCHES: f64 = 0.1;
/// With fewer names in common, more launches cannot be told from a longer run.
const LEAST_NAMES: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub enum Unit {
    /// One steady step. Inferred steps have no name.
    Step { name: Option<String> },
    /// A run of the base's length.
    Run,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct StepChange {
    pub length: Figure,
    /// For one step: the base's, and the new one.
    pub splits: Option<[Split; 2]>,
}

/// The nanoseconds of GPU work that the steady steps do not account for, such as tuning at start-up.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Outside {
    pub base: f64,
    pub new: f64,
}

pub(super) struct Overall {
    pub unit: Unit,
    pub figure: Figure,
    pub step: Option<StepChange>,
    pub outside: Option<Outside>,
    /// One for each run.
    pub scopes: Vec<Scope>,
}

impl Overall {
    pub fn new(sides: &Sides, keys: &Keys) -> Self {
        let steady: Option<Vec<Scope>> = sides.all.iter().map(Side::steady_scope).collect();
        match steady.filter(|scopes| are_alike(sides, keys, scopes)) {
            Some(scopes) => Self::of_steps(sides, scopes),
            None => Self::of_runs(sides, keys),
        }
    }

    fn of_runs(sides: &Sides, keys: &Keys) -> Self {
        let scope = |(place, side): (usize, &Side)| side.whole_scope(relative_length(sides, keys, place));
        let scopes: Vec<Scope> = sides.all.iter().enumerate().map(scope).collect();
        let totals = sides.measures(Noise::in_gpu_time, |place, side| side.total(&scopes[place]));
        let [base, new] = sides.means(|place, _| scopes[place].repeats);
        let mut figure = Figure::new(totals, sides.runs_a_side());
        figure.unaccounted = Some(Doubt::RunLength { share: new / base - 1.0 });
        Self { unit: Unit::Run, figure: figure.withheld_for(unrecorded(sides)), step: None, outside: None, scopes }
    }

    fn of_steps(sides: &Sides, scopes: Vec<Scope>) -> Self {
        let step = StepChange::new(sides);
        let unit = Unit::Step { name: sides.all[0].summary.steps.as_ref().and_then(|steps| steps.name.clone()) };
        if !sides.has_gpu_work() {
            return Self { unit, figure: step.length, step: Some(step), outside: None, scopes };
        }
        let per_step = sides.measures(Noise::in_gpu_time, |place, side| side.gpu_time_of_step(&scopes[place]));
        let mut figure = Figure::new(per_step, sides.runs_a_side());
        let [base_steps, new_steps] = sides.means(|_, side| side.step_count());
        let outside = Outside::new(sides, &scopes, Kind::is_gpu_work);
        let whole = outside.with_steps(per_step.map(|step| step.times(base_steps)), sides);
        let change_lies_outside = outside.growth().abs() > LEAST_CHANGE * whole.base && !figure.measured.is_sure();
        if change_lies_outside && whole.measured.is_sure() && unrecorded(sides).is_none() {
            let scopes = sides.all.iter().map(|side| side.whole_scope(side.step_count() / base_steps)).collect();
            return Self { unit: Unit::Run, figure: whole, step: Some(step), outside: Some(outside), scopes };
        }

        // Loading a model's weights takes as long as the host likes, so copies raise no doubt by themselves.
        let kernels = Outside::new(sides, &scopes, |kind| kind == Kind::Kernel);
        let mut doubts = vec![Doubt::OutsideSteps { share: kernels.growth() / whole.base.max(1.0) }];
        if sides.all.iter().all(Side::repeats_one_launch) {
            doubts.push(Doubt::RunLength { share: new_steps / base_steps - 1.0 });
        }
        figure.unaccounted = doubts.into_iter().max_by(|a, b| a.share().abs().total_cmp(&b.share().abs()));
        Self { unit, figure, step: Some(step), outside: Some(outside), scopes }
    }
}

impl Outside {
    fn new(sides: &Sides, scopes: &[Scope], is_counted: fn(Kind) -> bool) -> Self {
        let [base, new] = sides.means(|place, side| side.outside(&scopes[place], is_counted));
        Self { base, new }
    }

    fn growth(self) -> f64 {
        self.new - self.base
    }

    /// The whole of both runs, given the time in their steps.
    fn with_steps(self, [base, new]: [Measure; 2], sides: &Sides) -> Figure {
        let whole =
            |steps: Measure, outside: f64| Measure::sum([steps, Measure::assumed(outside, ONE_OFF_NOISE * outside)]);
        Figure::new([whole(base, self.base), whole(new, self.new)], sides.runs_a_side())
    }
}

impl StepChange {
    fn new(sides: &Sides) -> Self {
        let lengths = sides.measures(Noise::in_step, |_, side| side.of_steps(Step::length));
        let mut length = Figure::new(lengths, sides.runs_a_side());
        let [base, new] = sides.means(|_, side| side.between_steps());
        length.unaccounted = Some(Doubt::BetweenSteps { share: (new - base) / (length.base + base).max(1.0) });
        let [base, new] = sides.places().map(|places| {
            let steadies = sides.all[places].iter().filter_map(|side| side.summary.steady());
            Split::mean(steadies.filter_map(|steady| Some(steady.split?.divided_by(steady.steps))))
        });
        Self { length, splits: base.zip(new).map(Into::into) }
    }
}

/// Of the run that lacks the most.
fn unrecorded(sides: &Sides) -> Option<Doubt> {
    let share = |side: &Side| {
        let range = side.range.clip(side.run.trace.range());
        Holes::of_run(&side.run.trace).within(range) as f64 / range.duration().max(1) as f64
    };
    let share = sides.all.iter().map(share).fold(0.0, f64::max);
    (share > 0.0).then_some(Doubt::Unrecorded { share })
}

/// Whether every run's step is the same thing as the first's, and not a layer or an epoch of it.
fn are_alike(sides: &Sides, keys: &Keys, scopes: &[Scope]) -> bool {
    let name = |place: usize| sides.all[place].summary.steps.as_ref()?.name.as_ref();
    let launches = |place: usize, rows: &[Option<usize>]| {
        let Side { run, report, .. } = &sides.all[place];
        let group = run.trace.group(report.rows[rows[place]?].group);
        let scope = &scopes[place];
        let stretches = if group.kind.is_gpu_work() { &scope.on_gpu } else { &scope.on_host };
        Some(stretches.count(group.spans) as f64 / scope.repeats).filter(|&launches| launches > 0.0)
    };
    (1..sides.all.len()).all(|place| {
        let mut ratios = keys.0.iter().filter_map(|rows| Some(launches(place, rows)? / launches(0, rows)?));
        (name(0).is_some() && name(0) == name(place)) || ratios.any(|ratio| (ratio - 1.0).abs() <= SAME_LAUNCHES)
    })
}

/// How many times as long as the first a run is, going by the launch counts of the names that both have.
fn relative_length(sides: &Sides, keys: &Keys, place: usize) -> f64 {
    let count =
        |place: usize, rows: &[Option<usize>]| Some(sides.all[place].report.rows[rows[place]?].timing.count as f64);
    let ratios = keys.0.iter().filter_map(|rows| Some(count(place, rows)? / count(0, rows)?));
    let ratios: Vec<f64> = ratios.sorted_by(f64::total_cmp).collect();
    if ratios.len() >= LEAST_NAMES { ratios[ratios.len() / 2] } else { 1.0 }
}
