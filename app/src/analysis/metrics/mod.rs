//! Derived metrics: named expressions over counters and device constants. `docs/metrics.md` is their manual.

mod catalogue;
mod compile;
mod derive;
mod error;
mod foreign;
mod hardware;
mod library;
mod names;
mod pack;
mod parse;
mod program;
mod selection;
mod spelling;
mod unit;

use std::collections::BTreeMap;

use foldhash::HashMap;
use kernscope_formats::{CounterId, Trace};

pub use self::catalogue::Catalogue;
use self::compile::Compiler;
pub use self::error::{Lack, MetricError, quoted};
use self::hardware::Hardware;
pub use self::library::{Definition, Library, Origin, user_file};
pub use self::parse::is_name_char;
pub use self::program::Program;
use self::selection::Selection;
use super::Channel;
use super::attribution::Accrual;

#[derive(Clone, Debug)]
pub struct Formula {
    pub text: String,
    pub program: Program,
    /// The same metric from values that were measured for single launches, where `program` reads samples.
    pub per_launch: Option<Program>,
    pub origin: Origin,
}

/// A counter or a metric.
#[derive(Clone, Debug)]
pub struct Quantity {
    pub name: String,
    pub unit: String,
    pub group: String,
    pub description: String,
    /// Whether it grows with the range, as bytes do and bandwidth does not.
    pub additive: bool,
    /// Whether it has values over time, and not only for launches.
    pub is_timed: bool,
    /// Whether it describes a GPU.
    pub on_device: bool,
    pub formula: Option<Formula>,
}

impl Quantity {
    /// Whether the user defined it.
    pub fn is_users(&self) -> bool {
        self.formula.as_ref().is_some_and(|formula| formula.origin.is_users())
    }

    /// Whether it describes the machine that runs the program.
    pub fn is_hosts(&self) -> bool {
        self.group == "Host"
    }

    /// Whether it is a part of a whole, and so lies from 0 to 100. Only the packs promise that of a percentage.
    fn is_share(&self) -> bool {
        self.unit == "%" && self.formula.as_ref().is_some_and(|formula| formula.origin == Origin::Pack)
    }

    /// The unit of its plot, where a count is a rate.
    pub fn plotted_unit(&self) -> String {
        if self.additive { format!("{}/s", self.unit) } else { self.unit.clone() }
    }
}

/// A metric that this run cannot give.
#[derive(Clone, Debug)]
pub struct Unavailable {
    pub definition: Definition,
    pub reason: Lack,
}

/// Everything that a run has a value for: first one for each channel, then the metrics.
pub struct Quantities {
    pub channels: Vec<Channel>,
    pub all: Vec<Quantity>,
    pub unavailable: Vec<Unavailable>,
    pub constants: BTreeMap<String, f64>,
    /// Whether the source says that its kernels' times are not their own. No rate is then formed from them.
    pub times_are_false: bool,
    /// One for each counter.
    pub accruals: Vec<Accrual>,
    channel_of_counter: Vec<usize>,
    by_name: HashMap<String, usize>,
    /// Shown first where the run has them.
    headlines: Vec<String>,
}

impl Quantities {
    pub fn new(trace: &Trace, library: &Library) -> Result<Self, MetricError> {
        let selection = Selection::new(Hardware::of(trace, library)?, library);
        let mut channels = Channel::all(trace);
        let mut channel_of_counter = vec![0; trace.counters().len()];
        let mut all = Vec::new();
        for (index, channel) in channels.iter_mut().enumerate() {
            channel.counters.iter().for_each(|id| channel_of_counter[id.index()] = index);
            let counters = || channel.counters.iter().map(|&id| trace.counter(id));
            let first = trace.counter(channel.counters[0]);
            let known = selection.counter(&channel.name);
            let either = |own: &str, known: Option<&String>| {
                known.filter(|_| own.is_empty()).map_or(own, String::as_str).to_owned()
            };
            all.push(Quantity {
                name: channel.name.clone(),
                unit: either(&channel.unit, known.map(|known| &known.unit)),
                group: known
                    .map(|known| &known.group)
                    .filter(|group| !group.is_empty())
                    .unwrap_or(&first.group)
                    .clone(),
                description: either(&first.description, known.map(|known| &known.description)),
                additive: channel.additive,
                is_timed: counters().any(|counter| !counter.meaning.is_per_span()),
                on_device: counters().any(|counter| counter.device.is_some()),
                formula: None,
            });
            channel.unit.clone_from(&all[index].unit);
        }
        let (metrics, unavailable) = Compiler::compile(&selection, &all)?;
        let accruals = trace.counters().iter().map(|counter| selection.accrual(&counter.name)).collect();
        let Selection { hardware: Hardware { constants, .. }, headlines, .. } = selection;
        all.extend(metrics);
        // Of two with one name, the first stays in the map.
        let by_name = all.iter().enumerate().rev().map(|(index, quantity)| (quantity.name.clone(), index)).collect();
        let times_are_false = !trace.facts().has_kernel_times;
        Ok(Self {
            channels,
            all,
            unavailable,
            constants,
            times_are_false,
            accruals,
            channel_of_counter,
            by_name,
            headlines,
        })
    }

    pub fn channel_of(&self, counter: CounterId) -> usize {
        self.channel_of_counter[counter.index()]
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.by_name.get(name).copied()
    }

    /// The same, or else why there is none.
    pub fn require(&self, name: &str) -> Result<usize, String> {
        self.find(name).ok_or_else(|| match self.unavailable.iter().find(|metric| metric.definition.name == name) {
            Some(metric) => format!("`{name}` has no value here: {}", metric.reason),
            None => error::unknown_name(name, self.all.iter().map(|quantity| quantity.name.as_str())),
        })
    }

    /// Values of single launches are plotted over those launches, if their times are real.
    pub fn can_plot(&self, quantity: &Quantity) -> bool {
        quantity.is_timed || !self.times_are_false
    }

    /// Those that were measured for single launches and are worth showing unasked, the most interesting first.
    pub fn leading_measured(&self) -> impl Iterator<Item = usize> {
        // A profiler's export has a thousand raw values, which count only where there is nothing better.
        let has_metrics = self.all.iter().any(|quantity| quantity.on_device && quantity.formula.is_some());
        let is_leading = move |quantity: &Quantity| !quantity.is_timed && (quantity.formula.is_some() || !has_metrics);
        self.by_interest().into_iter().filter(move |&index| is_leading(&self.all[index]))
    }

    pub fn constant(&self, name: &str) -> Option<f64> {
        self.constants.get(name).copied()
    }

    /// What to show when there is room for only some: the user's metrics, the headlines, the program's own
    /// counters, and then the rest. A counter that a metric already explains comes last.
    pub fn by_interest(&self) -> Vec<usize> {
        let inputs: foldhash::HashSet<usize> = self
            .all
            .iter()
            .flat_map(|quantity| &quantity.formula)
            .flat_map(|formula| formula.program.inputs.clone())
            .collect();
        let rank = |&index: &usize| {
            let quantity = &self.all[index];
            match (&quantity.formula, self.headlines.iter().position(|name| *name == quantity.name)) {
                _ if quantity.is_users() => (0, 0),
                (_, Some(place)) => (1, place),
                (None, _) if quantity.is_hosts() => (4, 0),
                (None, _) if !quantity.on_device => (2, 0),
                (Some(_), _) => (3, 0),
                (None, _) => (5, usize::from(inputs.contains(&index))),
            }
        };
        let mut order: Vec<usize> = (0..self.all.len()).collect();
        order.sort_by_key(rank);
        order
    }
}
