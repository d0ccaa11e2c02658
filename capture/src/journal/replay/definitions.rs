//! What a process's events refer to. Any thread may have defined it, so it is gathered first.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use kernscope_formats::{Builder, Counter, DeviceId, Meaning, Properties, StrId};

use super::demangle::demangle;
use super::devices::Devices;
use crate::journal::clocks::{ClockMap, DeviceClock, HostClocks, Observation};
use crate::journal::layout::{self, Complete, Record, about};
use crate::journal::reader::{Event, JournalFile};

#[derive(Default)]
pub(super) struct Definitions {
    pub names: HashMap<u32, StrId>,
    pub domains: HashMap<u16, StrId>,
    pub counters: HashMap<u32, Counter>,
    pub devices: HashMap<u32, DeviceId>,
    pub device_clocks: HashMap<u32, ClockMap>,
    /// `None` for a thread that asked to be left out.
    pub thread_names: HashMap<u64, Option<String>>,
    pub apis: BTreeSet<String>,
    pub properties: Properties,
}

impl Definitions {
    pub fn read(file: &JournalFile, clocks: &HostClocks, devices: &mut Devices, builder: &mut Builder) -> Self {
        let mut this = Self::default();
        let (mut facts, mut owners) = (Vec::new(), Vec::new());
        let mut described = BTreeMap::new();
        let mut device_clocks: HashMap<u32, DeviceClock> = HashMap::default();
        file.scan(|Event { record, subject, texts, .. }| match *record {
            Record::DefineName(_) => _ = this.names.insert(subject.name, builder.intern(&demangle(&texts.get(0)))),
            Record::DefineDomain(_) => _ = this.domains.insert(subject.domain, builder.intern(&texts.get(0))),
            Record::DefineDevice(_) => {
                _ = described.insert(subject.name, [0, 1, 2].map(|at| texts.get(at).into_owned()))
            }
            Record::DefineCounter(defined) => {
                let meaning = match defined.meaning {
                    layout::meaning::COUNT => Meaning::Count,
                    layout::meaning::MEAN => Meaning::Mean,
                    _ => Meaning::Level,
                };
                let counter = this.counters.entry(subject.name).insert_entry(Counter::new(texts.get(0), meaning));
                counter.into_mut().group = texts.get(1).into_owned();
                owners.extend(defined.device.checked_sub(1).map(|device| (subject.name, device as u32)));
            }
            Record::Fact(fact) => {
                facts.push((fact.about, subject.name, texts.get(0).into_owned(), texts.get(1).into_owned()))
            }
            Record::Problem(problem) => builder.warn(&texts.get(0), problem.count, || texts.get(1).into_owned()),
            Record::ThreadName(thread) => {
                _ = this.thread_names.insert(thread.tid, (!texts.is_empty()).then(|| texts.get(0).into_owned()))
            }
            Record::Complete(Complete { time, before, after, queued, started, ended, .. })
                if 0 < started && started <= ended =>
            {
                let [before, after, called_back] = [before, after, time].map(|time| clocks.place(time));
                device_clocks.entry(subject.name).or_default().observe(&Observation {
                    before,
                    after,
                    called_back,
                    queued,
                    started,
                    ended,
                });
            }
            _ => {}
        });

        this.devices = devices.identify(described, builder);
        for (number, clock) in device_clocks {
            let (map, uncertainty) = clock.fit();
            facts.push((about::DEVICE, number, "clock_uncertainty_ns".into(), uncertainty.to_string()));
            this.device_clocks.insert(number, map);
        }
        for (counter, device) in owners {
            this.counters.entry(counter).and_modify(|counter| counter.device = this.devices.get(&device).copied());
        }
        facts.into_iter().for_each(|(about, number, key, value)| this.learn(about, number, key, value, builder));
        if this.properties.remove("cuda").is_some() && this.properties.remove("cuda_flushed").is_none() {
            builder.warn("cuda_cut_short", 1, || {
                "a process did not exit normally: its last half second of CUDA work may be missing".into()
            });
        }
        this
    }

    fn learn(&mut self, about: u64, number: u32, key: String, value: String, builder: &mut Builder) {
        match (about, self.devices.get(&number), self.counters.get_mut(&number)) {
            (about::RUN, ..) => _ = builder.properties_mut().insert(key, value),
            (about::PROCESS, ..) if key == "api" => _ = self.apis.insert(value),
            (about::PROCESS, ..) => _ = self.properties.insert(key, value),
            (about::DEVICE, Some(&device), _) => _ = builder.device_mut(device).properties.insert(key, value),
            (about::DEVICE_CONSTANT, Some(&device), _) => {
                builder.device_mut(device).constants.extend(value.parse().map(|value| (key, value)))
            }
            (about::COUNTER, _, Some(counter)) => match key.as_str() {
                "unit" => counter.unit = value,
                "description" => counter.description = value,
                _ => _ = counter.properties.insert(key, value),
            },
            _ => {}
        }
    }
}
