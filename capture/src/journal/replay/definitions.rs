//! What a process's events refer to. Any thread may have defined it, so it is gathered first.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use kernscope_formats::{Builder, Counter, DeviceId, Meaning, Properties, StrId};

use super::demangle::demangle;
use super::devices::{Description, Devices};
use super::stacks::{self, Binaries, Stacks};
use crate::journal::clocks::{ClockMap, DeviceClock, HostClocks, Observation};
use crate::journal::layout::{DeviceClockPair, Record, about, meaning};
use crate::journal::reader::{Event, JournalFile};

/// An API that has calls and GPU work.
pub(super) struct Api {
    pub name: String,
    pub category: StrId,
    /// What it calls a queue.
    pub queue_word: String,
    /// What a kernel's extent counts.
    pub extent: u64,
    pub link_scope: u32,
}

impl Api {
    fn new(name: &str, queue_word: &str, extent: u64, builder: &mut Builder) -> Self {
        let category = builder.intern(name);
        Self { name: name.into(), category, queue_word: queue_word.into(), extent, link_scope: builder.link_scope() }
    }

    /// Such as `cuda_cut_short`.
    pub fn warning_code(&self, fault: &str) -> String {
        format!("{}_{fault}", self.name.to_lowercase())
    }
}

pub(super) struct Definitions {
    pub names: HashMap<u32, StrId>,
    pub domains: HashMap<u16, StrId>,
    pub counters: HashMap<u32, Counter>,
    pub devices: HashMap<u32, DeviceId>,
    pub device_clocks: HashMap<u32, ClockMap>,
    /// `None` for a thread that asked to be left out.
    pub thread_names: HashMap<u64, Option<String>>,
    /// Every API that the process used, those that only mark too.
    pub api_names: BTreeSet<String>,
    pub properties: Properties,
    pub stacks: Stacks,
    pub has_thread_samples: bool,
    /// By number, since every call and kernel looks its own up.
    apis: Vec<Option<Api>>,
    /// Stands in where a definition was lost.
    unknown_api: Api,
}

struct Fact {
    about: u64,
    number: u32,
    key: String,
    value: String,
}

/// What can be used only once every record has been seen.
#[derive(Default)]
struct Gathered {
    devices: BTreeMap<u32, Description>,
    device_clocks: HashMap<u32, DeviceClock>,
    /// By counter.
    counter_devices: HashMap<u32, u32>,
    facts: Vec<Fact>,
    buffering_apis: BTreeSet<u16>,
    flushed_apis: BTreeSet<u16>,
    stacks: stacks::Gathered,
}

impl Definitions {
    pub fn read(
        file: &JournalFile,
        clocks: &HostClocks,
        devices: &mut Devices,
        binaries: &mut Binaries,
        builder: &mut Builder,
    ) -> Self {
        let mut this = Self {
            names: HashMap::default(),
            domains: HashMap::default(),
            counters: HashMap::default(),
            devices: HashMap::default(),
            device_clocks: HashMap::default(),
            thread_names: HashMap::default(),
            api_names: BTreeSet::new(),
            properties: Properties::new(),
            stacks: Stacks::default(),
            has_thread_samples: false,
            apis: Vec::new(),
            unknown_api: Api::new("GPU", "queue", 0, builder),
        };
        let mut gathered = Gathered::default();
        file.scan(|event| this.note(event, &mut gathered, clocks, builder));
        this.stacks = std::mem::take(&mut gathered.stacks).finish(binaries);
        this.resolve(gathered, devices, builder);
        this
    }

    #[inline]
    pub fn api(&self, number: u16) -> &Api {
        self.apis.get(usize::from(number)).and_then(Option::as_ref).unwrap_or(&self.unknown_api)
    }

    #[inline]
    fn note(&mut self, event: &Event, gathered: &mut Gathered, clocks: &HostClocks, builder: &mut Builder) {
        let Event { subject, texts, .. } = event;
        let text = |index| texts.get(index).into_owned();
        match event.record {
            Record::DefineName(_) => _ = self.names.insert(subject.name, builder.intern(&demangle(&text(0)))),
            Record::DefineDomain(_) => _ = self.domains.insert(subject.domain, builder.intern(&text(0))),
            Record::DefineApi(api) => {
                let number = usize::from(subject.domain);
                self.apis.resize_with(self.apis.len().max(number + 1), || None);
                self.apis[number] = Some(Api::new(&text(0), &text(1), api.extent, builder));
            }
            Record::DefineDevice(_) => {
                let device = Description { identity: text(0), vendor: text(1), model: text(2), address: text(3) };
                gathered.devices.insert(subject.name, device);
            }
            Record::DefineCounter(defined) => {
                let meaning = match defined.meaning {
                    meaning::COUNT => Meaning::Count,
                    meaning::MEAN => Meaning::Mean,
                    meaning::PER_SPAN => Meaning::PerSpan,
                    _ => Meaning::Level,
                };
                let mut counter = Counter::new(text(0), meaning);
                counter.group = text(1);
                self.counters.insert(subject.name, counter);
                if let Some(device) = defined.device.checked_sub(1) {
                    gathered.counter_devices.insert(subject.name, device as u32);
                }
            }
            Record::Fact(fact) => {
                gathered.facts.push(Fact { about: fact.about, number: subject.name, key: text(0), value: text(1) });
            }
            Record::Problem(problem) => builder.warn(&text(0), problem.count, || text(1)),
            Record::ThreadName(thread) => {
                _ = self.thread_names.insert(thread.tid, (!texts.is_empty()).then(|| text(0)))
            }
            Record::DefineBinary(_) | Record::DefineNativeFrame(_) | Record::DefinePythonFrame(_) => {
                gathered.stacks.note(event)
            }
            Record::ThreadSample(_) => self.has_thread_samples = true,
            Record::Buffering(_) => _ = gathered.buffering_apis.insert(subject.domain),
            Record::Flushed(_) => _ = gathered.flushed_apis.insert(subject.domain),
            Record::DeviceClockPair(DeviceClockPair { before, stamp, after, first, last, latest }) => {
                let [before, after, latest] = [before, after, latest].map(|time| clocks.place(time));
                let clock = gathered.device_clocks.entry(subject.name).or_default();
                clock.observe(&Observation { before, stamp, after, first, last, latest });
            }
            _ => {}
        }
    }

    fn resolve(&mut self, mut gathered: Gathered, devices: &mut Devices, builder: &mut Builder) {
        self.devices = devices.identify(gathered.devices, builder);
        for (number, clock) in gathered.device_clocks {
            let (map, uncertainty) = clock.fit();
            self.device_clocks.insert(number, map);
            let key = "clock_uncertainty_ns".into();
            gathered.facts.push(Fact { about: about::DEVICE, number, key, value: uncertainty.to_string() });
        }
        for (counter, device) in gathered.counter_devices {
            self.counters.entry(counter).and_modify(|counter| counter.device = self.devices.get(&device).copied());
        }
        for fact in gathered.facts {
            self.learn(fact, builder);
        }
        for &api in gathered.buffering_apis.difference(&gathered.flushed_apis) {
            let api = self.api(api);
            builder.warn(&api.warning_code("cut_short"), 1, || {
                format!("a process did not exit normally: its last half second of {} work may be missing", api.name)
            });
        }
    }

    fn learn(&mut self, Fact { about, number, key, value }: Fact, builder: &mut Builder) {
        match (about, self.devices.get(&number), self.counters.get_mut(&number)) {
            (about::RUN, ..) => _ = builder.properties_mut().insert(key, value),
            (about::PROCESS, ..) if key == "api" => _ = self.api_names.insert(value),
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
