//! What `compare` prints.

use std::borrow::Cow;

use kernscope_formats::Warning;
use serde::Serialize;

use super::ByName;
use super::findings::ShiftJson;
use super::report::RowJson;
use crate::analysis::compare::{Change, Comparison, Doubt, Figure, Pair, Place, Unit};
use crate::analysis::findings::Shift;
use crate::analysis::summary::Split;
use crate::view::origins::row_name;
use crate::view::{self, Word};

#[derive(Serialize)]
pub struct ComparisonJson<'a> {
    #[serde(flatten)]
    overall: FigureJson,
    by: &'static str,
    iteration: Option<&'a str>,
    step: Option<FigureJson>,
    split: Option<BothJson<Split>>,
    outside_steps_ns: Option<BothJson<f64>>,
    noise: NoiseJson,
    headline: String,
    findings: ShiftJson,
    rows: Vec<PairJson<'a>>,
    warnings: Vec<Warning>,
}

#[derive(Serialize)]
struct BothJson<T> {
    base: T,
    new: T,
}

#[derive(Serialize)]
struct NoiseJson {
    device: &'static str,
    assumed: f64,
    gpu_time: f64,
    step: Option<f64>,
    sentence: String,
}

impl<'a> ComparisonJson<'a> {
    pub fn new(comparison: &'a Comparison, shift: &Shift) -> Self {
        let noise = comparison.noise;
        Self {
            overall: FigureJson::new(&comparison.overall),
            findings: ShiftJson::new(shift),
            by: comparison.by.word(),
            iteration: match &comparison.unit {
                Unit::Step { name } => Some(name.as_deref().unwrap_or("step")),
                Unit::Run => None,
            },
            step: comparison.step.map(|step| FigureJson::new(&step.length)),
            split: comparison.step.and_then(|step| step.splits).map(|[base, new]| BothJson { base, new }),
            outside_steps_ns: comparison.outside.map(|outside| BothJson { base: outside.base, new: outside.new }),
            noise: NoiseJson {
                device: if noise.is_on_processor { "processor" } else { "gpu" },
                assumed: noise.assumed,
                gpu_time: noise.in_gpu_time(),
                step: comparison.step.map(|_| noise.in_step()),
                sentence: view::verdict::noise(comparison),
            },
            headline: view::verdict::headline(comparison),
            rows: comparison.pairs.iter().map(PairJson::new).collect(),
            warnings: view::comparison::warnings(comparison),
        }
    }
}

#[derive(Serialize)]
struct FigureJson {
    #[serde(flatten)]
    change: Change,
    base_ns: f64,
    new_ns: f64,
    unclear: Option<DoubtJson>,
}

#[derive(Serialize)]
struct DoubtJson {
    reason: &'static str,
    runs_needed: Option<usize>,
    sentence: String,
}

impl FigureJson {
    fn new(figure: &Figure) -> Self {
        let unclear = figure.doubt().map(|doubt| DoubtJson {
            reason: match doubt {
                Doubt::TooLittleData => "too_little_data",
                Doubt::Spread { .. } => "spread",
                Doubt::OutsideSteps { .. } => "outside_steps",
                Doubt::BetweenSteps { .. } => "between_steps",
                Doubt::RunLength { .. } => "run_length",
                Doubt::Unrecorded { .. } => "not_recorded",
            },
            runs_needed: doubt.runs_needed(),
            sentence: view::verdict::doubt(doubt),
        });
        Self { change: figure.change(), base_ns: figure.base, new_ns: figure.new, unclear }
    }
}

#[derive(Serialize)]
struct PairJson<'a> {
    name: Cow<'a, str>,
    #[serde(flatten)]
    change: Change,
    launches_change: Option<f64>,
    effect_ns: f64,
    slower_effect_ns: f64,
    launches_effect_ns: f64,
    sentence: String,
    metric_changes: ByName<'a, Option<f64>>,
    base: Option<RowJson<'a>>,
    new: Option<RowJson<'a>>,
}

impl<'a> PairJson<'a> {
    fn new(pair: &'a Pair) -> Self {
        let row = |place: &'a Place| RowJson::new(&place.run, &place.row);
        let quantities = pair.base.iter().flat_map(|place| &place.run.quantities.all);
        let changes = quantities.map(|quantity| (quantity.name.as_str(), pair.counter_change(&quantity.name)));
        Self {
            name: pair.place().map(|place| row_name(&place.run, &place.row)).unwrap_or_default(),
            change: pair.change,
            launches_change: pair.count_change,
            effect_ns: pair.effect(),
            slower_effect_ns: pair.slower_effect,
            launches_effect_ns: pair.count_effect,
            sentence: view::comparison::sentence(pair),
            metric_changes: ByName(changes.collect()),
            base: pair.base.as_ref().map(row),
            new: pair.new.as_ref().map(row),
        }
    }
}
