//! Binds definitions to one run's counters and constants, checks their units, and inlines metrics within metrics.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use foldhash::HashMap;

use super::error::{Fault, MetricError, unknown_name};
use super::library::{Definition, Library, Origin};
use super::parse::{MAX_DEPTH, Term, parse};
use super::program::{Operator, Program, Step};
use super::unit::Unit;
use super::{Formula, Quantity, Unavailable};

/// Stops metrics that each use the one before twice from growing without bound.
const MAX_STEPS: usize = 1 << 14;

const CONSTANT_UNITS: [(&str, &str); 6] = [
    ("cores", "1"),
    ("core_clock", "Hz"),
    ("memory_clock", "Hz"),
    ("memory_bus_bits", "1"),
    ("max_warps_per_core", "warp"),
    ("peak_bandwidth", "B/s"),
];

#[derive(Clone)]
struct Compiled {
    steps: Vec<Step>,
    unit: Unit,
    /// The power of the range's length that it grows with.
    degree: i32,
}

/// What a run lacks for a metric.
#[derive(Clone, Default)]
struct Missing {
    counters: BTreeSet<String>,
    constants: BTreeSet<String>,
    /// Why the hardware cannot count it.
    impossible: Option<String>,
    at: Range<usize>,
}

impl Missing {
    fn reason(&self) -> String {
        let list = |names: &BTreeSet<String>| names.iter().cloned().collect::<Vec<_>>().join(",");
        match &self.impossible {
            Some(why) => why.clone(),
            None if !self.counters.is_empty() => format!("record with --counters {}", list(&self.counters)),
            None => format!("it needs the device's {}: name the GPU with --gpu", list(&self.constants)),
        }
    }
}

type Outcome<'a> = Result<(Compiled, &'a Definition), Missing>;

pub(super) struct Compiler<'a> {
    library: &'a Library,
    counters: &'a [Quantity],
    constants: &'a BTreeMap<String, f64>,
    done: HashMap<&'a str, Outcome<'a>>,
    /// The metrics that are being compiled, outermost first.
    open: Vec<&'a str>,
}

fn located(definition: &Definition, fault: Fault) -> MetricError {
    let metric = match &definition.origin {
        Origin::File(path) => format!("{}: metric `{}`", path.display(), definition.name),
        _ => format!("metric `{}`", definition.name),
    };
    MetricError::Expression { metric, formula: definition.formula.clone(), fault }
}

impl<'a> Compiler<'a> {
    pub fn new(library: &'a Library, counters: &'a [Quantity], constants: &'a BTreeMap<String, f64>) -> Self {
        Self { library, counters, constants, done: HashMap::default(), open: Vec::new() }
    }

    fn channel(&self, name: &str) -> Option<usize> {
        self.counters.iter().position(|counter| counter.name == name)
    }

    pub fn compile_all(mut self) -> Result<(Vec<Quantity>, Vec<Unavailable>), MetricError> {
        let (mut metrics, mut unavailable, mut seen) = (Vec::new(), Vec::new(), BTreeSet::new());
        for first in self.library.definitions().iter().filter(|definition| seen.insert(&definition.name)) {
            if self.channel(&first.name).is_some() || first.name == "duration" {
                if first.origin == Origin::Typed {
                    return Err(MetricError::Other(format!(
                        "a metric cannot be named `{}`: that name is taken",
                        first.name
                    )));
                }
                continue;
            }
            match self.metric(&first.name)? {
                Ok((compiled, definition)) => metrics.push(self.quantity(compiled, definition, first)),
                Err(missing) if first.origin == Origin::Typed => {
                    return Err(located(first, self.explain(first, &missing)));
                }
                Err(missing) => unavailable.push(Unavailable { definition: first.clone(), reason: missing.reason() }),
            }
        }
        Ok((metrics, unavailable))
    }

    /// Points at the first name that has no value.
    fn explain(&self, definition: &Definition, missing: &Missing) -> Fault {
        let name = definition.formula.get(missing.at.clone()).unwrap_or_default().trim_matches('`');
        let is_known =
            self.done.contains_key(name) || self.library.counter(name).is_some() || constant_unit(name).is_some();
        let metrics = self
            .library
            .definitions()
            .iter()
            .map(|metric| metric.name.as_str())
            .filter(|other| *other != definition.name);
        let names = self
            .counters
            .iter()
            .map(|counter| counter.name.as_str())
            .chain(metrics)
            .chain(self.constants.keys().map(String::as_str));
        let message = if is_known {
            format!("`{name}` has no value here: {}", missing.reason())
        } else {
            unknown_name(name, names.chain(["duration"]))
        };
        Fault::new(missing.at.clone(), message)
    }

    /// An alternative takes its unit and wording from the first definition of its name.
    fn quantity(&self, compiled: Compiled, used: &Definition, first: &Definition) -> Quantity {
        let either = |own: &String, first: &String| if own.is_empty() { first.clone() } else { own.clone() };
        let program = Program::new(compiled.steps);
        let inputs = || program.inputs.iter().map(|&channel| &self.counters[channel]);
        Quantity {
            name: first.name.clone(),
            unit: Some(either(&used.unit, &first.unit))
                .filter(|unit| !unit.is_empty())
                .unwrap_or_else(|| compiled.unit.to_string()),
            group: either(&used.group, &first.group),
            description: either(&used.description, &first.description),
            additive: compiled.degree == 1,
            is_timed: inputs().all(|input| input.is_timed),
            on_device: inputs().any(|input| input.on_device),
            formula: Some(Formula {
                text: used.formula.clone(),
                origin: used.origin.clone(),
                program: program.clone(),
            }),
        }
    }

    /// The first definition of `name` that the run can serve.
    fn metric(&mut self, name: &'a str) -> Result<Outcome<'a>, MetricError> {
        if let Some(outcome) = self.done.get(name) {
            return Ok(outcome.clone());
        }
        self.open.push(name);
        let (mut outcome, mut declared) = (None, "");
        for definition in self.library.definitions().iter().filter(|definition| definition.name == name) {
            declared = if definition.unit.is_empty() { declared } else { &definition.unit };
            match self.expression(definition)? {
                Ok(compiled) => {
                    let unit = if declared.is_empty() { compiled.unit } else { Unit::parse(declared) };
                    outcome = Some(Ok((Compiled { unit, ..compiled }, definition)));
                    break;
                }
                Err(missing) => outcome = outcome.or(Some(Err(missing))),
            }
        }
        self.open.pop();
        Ok(self.done.entry(name).or_insert(outcome.unwrap_or(Err(Missing::default()))).clone())
    }

    fn expression(&mut self, definition: &'a Definition) -> Result<Result<Compiled, Missing>, MetricError> {
        if definition.formula.is_empty() && !definition.description.is_empty() {
            return Ok(Err(Missing { impossible: Some(definition.description.clone()), ..Missing::default() }));
        }
        let fail = |at: &Range<usize>, message: String| Err(located(definition, Fault::new(at.clone(), message)));
        let (mut steps, mut stack, mut missing) = (Vec::new(), Vec::<(Unit, i32)>::new(), None::<Missing>);
        for (term, at) in parse(&definition.formula).map_err(|fault| located(definition, fault))? {
            let operand = match term {
                Term::Number(number) => {
                    Ok(Compiled { steps: vec![Step::Number(number)], unit: Unit::Literal, degree: 0 })
                }
                Term::Name(name) if self.channel(name).is_none() && self.open.contains(&name) => {
                    return fail(
                        &at,
                        format!("metrics refer to each other in a cycle: {} -> {name}", self.open.join(" -> ")),
                    );
                }
                Term::Name(_) if self.open.len() > MAX_DEPTH => {
                    return fail(&at, format!("metrics may refer to metrics {MAX_DEPTH} deep"));
                }
                Term::Name(name) => self.name(name)?,
                Term::Apply(operator) => {
                    let (Some((right, right_degree)), Some((left, degree))) = (stack.pop(), stack.pop()) else {
                        continue;
                    };
                    let Some(unit) = left.combine(operator, &right) else {
                        let [left, right] = [left, right].map(|unit| {
                            Some(unit.to_string()).filter(|unit| !unit.is_empty()).unwrap_or("a plain ratio".into())
                        });
                        return fail(&at, format!("unlike units cannot be added or compared: {left} and {right}"));
                    };
                    let degree = match operator {
                        Operator::Multiply => degree + right_degree,
                        Operator::Divide => degree - right_degree,
                        _ => degree.max(right_degree),
                    };
                    Ok(Compiled { steps: vec![Step::Apply(operator)], unit, degree })
                }
            };
            match operand {
                Ok(operand) if steps.len() + operand.steps.len() > MAX_STEPS => {
                    return fail(&at, format!("a metric may take up to {MAX_STEPS} steps"));
                }
                Ok(operand) => {
                    steps.extend(operand.steps);
                    stack.push((operand.unit, operand.degree));
                }
                Err(lacking) => {
                    let all =
                        missing.get_or_insert(Missing { at, impossible: lacking.impossible, ..Missing::default() });
                    all.counters.extend(lacking.counters);
                    all.constants.extend(lacking.constants);
                    stack.push((Unit::Unknown, 0));
                }
            }
        }
        let (unit, degree) = stack.pop().unwrap_or((Unit::Unknown, 0));
        Ok(missing.map_or(Ok(Compiled { steps, unit, degree }), Err))
    }

    fn name(&mut self, name: &'a str) -> Result<Result<Compiled, Missing>, MetricError> {
        let single = |step, unit, degree| Ok(Ok(Compiled { steps: vec![step], unit: Unit::parse(unit), degree }));
        let constant = name.strip_prefix("device.").unwrap_or(name);
        if let Some(channel) = self.channel(name) {
            single(Step::Input(channel), &self.counters[channel].unit, self.counters[channel].additive.into())
        } else if name == "duration" {
            single(Step::Duration, "s", 1)
        } else if self.library.definitions().iter().any(|definition| definition.name == name) {
            Ok(self.metric(name)?.map(|(compiled, _)| compiled))
        } else if let Some(&value) = self.constants.get(constant) {
            single(Step::Number(value), constant_unit(name).unwrap_or(""), 0)
        } else if constant_unit(name).is_some() {
            Ok(Err(Missing { constants: [constant.to_owned()].into(), ..Missing::default() }))
        } else {
            Ok(Err(Missing { counters: [name.to_owned()].into(), ..Missing::default() }))
        }
    }
}

fn constant_unit(name: &str) -> Option<&'static str> {
    let name = name.strip_prefix("device.").unwrap_or(name);
    CONSTANT_UNITS.iter().find(|(constant, _)| *constant == name).map(|&(_, unit)| unit)
}
