//! The part of a library that holds for one GPU.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::hardware::Hardware;
use super::pack::KnownCounter;
use super::{Definition, Library, spelling};
use crate::analysis::attribution::Accrual;

pub const NEEDS_GPU: &str = "it depends on the GPU's generation: name the GPU with --gpu";

/// A counter that a pack or a vendor's file describes.
pub struct Listed {
    pub name: String,
    pub known: KnownCounter,
    /// Whether this GPU has it.
    pub is_offered: bool,
}

pub struct Selection {
    pub hardware: Hardware,
    /// In order of preference.
    pub definitions: Vec<Definition>,
    pub headlines: Vec<String>,
    pub constant_units: BTreeMap<String, String>,
    pub counters: Vec<Listed>,
    /// Positions in `counters`, by the keys of their names.
    keys: HashMap<String, usize>,
    /// By the keys of counters' names.
    accruals: HashMap<String, Accrual>,
}

impl Selection {
    pub fn new(hardware: Hardware, library: &Library) -> Self {
        let mut selection = Self {
            hardware,
            definitions: Vec::new(),
            headlines: Vec::new(),
            constant_units: BTreeMap::new(),
            counters: Vec::new(),
            keys: HashMap::default(),
            accruals: HashMap::default(),
        };
        let own = library.packs().iter().find(|(vendor, _)| *vendor == selection.hardware.vendor);
        // The user's come first, so that they can replace a pack's.
        for pack in [library.users()].into_iter().chain(own.map(|(_, pack)| pack)) {
            selection.headlines.extend(pack.headlines.iter().cloned());
            for (names, accrual) in [(&pack.clocks, Accrual::Clock), (&pack.delayed, Accrual::Delayed)] {
                selection
                    .accruals
                    .extend(names.iter().map(|name| (spelling::key(selection.hardware.vendor, name), accrual)));
            }
            selection.constant_units.extend(pack.constant.clone());
            selection.add_metrics(&pack.metric);
            let mut counters: Vec<_> = pack.counter.iter().collect();
            counters.sort_by_key(|(_, known)| !selection.hardware.traits.admit(&known.on, &known.not_on));
            counters.into_iter().for_each(|(name, known)| selection.add_counter(name, known.clone()));
        }
        library.foreign().select(&mut selection);
        selection
    }

    /// An alternative takes its unit and wording from the first definition of its name. If some are only for other
    /// GPUs, a definition without a formula says so.
    pub fn add_metrics(&mut self, metrics: &[Definition]) {
        let traits = &self.hardware.traits;
        let applies = |metric: &Definition| traits.admit(&metric.on, &metric.not_on);
        let served: HashSet<_> = metrics.iter().filter(|metric| applies(metric)).map(|metric| &metric.name).collect();
        let mut first = HashMap::<&str, &Definition>::default();
        for metric in metrics {
            let metric = metric.clone().completed_by(first.entry(&metric.name).or_insert(metric));
            let reason = match (applies(&metric), traits.is_known) {
                (true, _) => {
                    self.definitions.push(metric);
                    continue;
                }
                (false, false) => NEEDS_GPU,
                (false, true) if served.contains(&metric.name) => continue,
                (false, true) => "this GPU does not count it",
            };
            self.definitions.push(metric.impossible(reason));
        }
    }

    /// A name that is taken stays with the counter that had it first.
    pub fn add_counter(&mut self, name: &str, known: KnownCounter) {
        for spelling in known.aliases.iter().map(String::as_str).chain([name]) {
            self.keys.entry(spelling::key(self.hardware.vendor, spelling)).or_insert(self.counters.len());
        }
        let is_offered = self.hardware.traits.admit(&known.on, &known.not_on);
        self.counters.push(Listed { name: name.into(), known, is_offered });
    }

    /// The same, but one that is known by `name` already only gains the aliases.
    pub fn merge_counter(&mut self, name: &str, known: KnownCounter) {
        let Some(position) = self.identify(name) else { return self.add_counter(name, known) };
        for alias in &known.aliases {
            self.keys.entry(spelling::key(self.hardware.vendor, alias)).or_insert(position);
        }
        self.counters[position].is_offered |= self.hardware.traits.admit(&known.on, &known.not_on);
    }

    /// A number that all names of one counter share.
    pub fn identify(&self, name: &str) -> Option<usize> {
        self.keys.get(&spelling::key(self.hardware.vendor, name)).copied()
    }

    pub fn accrual(&self, name: &str) -> Accrual {
        self.accruals.get(&spelling::key(self.hardware.vendor, name)).copied().unwrap_or_default()
    }

    pub fn counter(&self, name: &str) -> Option<&KnownCounter> {
        Some(&self.counters[self.identify(name)?].known)
    }
}
