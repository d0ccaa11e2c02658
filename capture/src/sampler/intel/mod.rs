//! Intel GPUs: the OA unit's reports, through the i915 or the xe driver. Not yet verified on hardware.

mod i915;
mod oa;
mod xe;

use std::io;

use kernscope_formats::Device;
use kernscope_formats::vendor::intel::{DEFAULT_SET, Gpu as Hardware, MetricSet, Platform, Registers, ReportFormat};
use kernscope_formats::vendor::{Definitions, METRIC_SET, METRIC_SET_GUID};

use self::oa::OaStream;
pub use self::oa::oa_recorder;
use super::card::Card;
use super::gpu::Gpu;
use super::node::{Node, number};
use super::stream::Scheduled;
use super::vendors::Ready;
use super::{Offer, Sink};
use crate::Options;

/// The default set's ids, for a driver that another tool has already given its registers.
const KNOWN_GUIDS: [(&str, &str); 3] = [
    ("SKLGT2", "00b80b4c-d215-4378-9015-da3dda3b61ea"),
    ("TGLGT2", "397a46d9-03dd-4696-8196-270362e1c575"),
    ("BMG", "c7383a12-5c52-47a8-8e42-11b24d64d1f8"),
];

/// What a driver says of its GPU.
struct Description {
    hardware: Hardware,
    format: ReportFormat,
    /// The rate of the reports' timestamps, of which the period is a power of two.
    oa_hz: u64,
}

enum Event<'a> {
    Report(&'a [u8]),
    ReportLost,
    BufferLost,
}

/// What the two drivers do differently.
trait Driver: Send {
    fn description(&self) -> &Description;
    /// The command streamer's timestamp, and `CLOCK_MONOTONIC_RAW` at the same instant.
    fn read_clocks(&self) -> io::Result<(u64, u64)>;
    fn add_config(&self, guid: [u8; 36], registers: Registers) -> io::Result<u64>;
    fn remove_config(&self, id: u64);
    /// The stream starts disabled.
    fn open(&self, config: u64, exponent: u32) -> io::Result<Node>;
    /// Reads once, and says whether there was anything.
    fn read(&self, stream: &Node, buffer: &mut [u8], each: &mut dyn FnMut(Event<'_>)) -> io::Result<bool>;
}

pub fn cards() -> Vec<Card> {
    Card::all(&["i915", "xe"])
}

pub fn platform(card: &Card) -> Option<&'static Platform> {
    Platform::of_pci_id(card.pci_id?)
}

fn connect(card: &Card) -> Result<Box<dyn Driver>, String> {
    let node = Node::open(&card.node())?;
    Ok(if card.driver == "xe" { Box::new(xe::Xe::new(node, card)?) } else { Box::new(i915::I915::new(node, card)?) })
}

/// A refusal, with its fix.
fn explain(card: &Card, error: &io::Error) -> String {
    let setting = if card.driver == "xe" { "dev.xe.observation_paranoid" } else { "dev.i915.perf_stream_paranoid" };
    match error.raw_os_error() {
        Some(libc::EACCES | libc::EPERM) => {
            let program = std::env::current_exe().unwrap_or_else(|_| "kernscope".into());
            format!(
                "permission is lacking: run `sudo sysctl {setting}=0`, or `sudo setcap cap_perfmon+ep {}`",
                program.display()
            )
        }
        Some(libc::EBUSY) => "another program is sampling the OA unit, which serves one at a time".into(),
        Some(libc::ENODEV | libc::EOPNOTSUPP) => "the kernel has no OA support for this GPU".into(),
        _ => format!("{} refused: {error}", card.driver),
    }
}

/// The sets for a card. A chip that is too new to be known takes the definitions as they are, if they are of one chip.
fn sets<'a>(card: &Card, definitions: &'a Definitions) -> Vec<&'a MetricSet> {
    let all = &definitions.intel;
    let only = all.first().map(|set| set.chipset.as_str()).filter(|first| all.iter().all(|set| set.chipset == *first));
    let chipset = platform(card).map(|platform| platform.chipset).or(only);
    all.iter().filter(|set| Some(set.chipset.as_str()) == chipset).collect()
}

/// Whether `names` is one of Intel's sets.
pub fn has_set(names: &[String], definitions: &Definitions) -> bool {
    names.iter().all(|name| name == DEFAULT_SET || definitions.intel.iter().any(|set| set.name == *name))
}

fn definitions_advice(card: &Card) -> String {
    let file = platform(card).map_or("*".into(), |platform| platform.chipset.to_lowercase());
    let folder = if card.driver == "xe" { "lib/xe/oa-configs" } else { "lib/i915/perf-configs" };
    format!("add --definitions with the folder of oa-{file}.xml, which is {folder} in the sources of igt-gpu-tools")
}

/// What the OA unit is programmed with.
struct Program<'a> {
    name: &'a str,
    guid: &'a str,
    set: Option<&'a MetricSet>,
}

impl Program<'_> {
    /// The clock is kept in any case, and of the other slots those that the set gives a meaning.
    fn keeps(&self, slot: &str) -> bool {
        slot.starts_with("oa.GPU_") || self.set.is_none_or(|set| set.reads(slot))
    }

    /// Its registers' id, if the driver has them already.
    fn loaded_id(&self, card: &Card) -> Option<u64> {
        number(card.folder.join("metrics").join(self.guid).join("id"))
    }
}

/// The slots that the metric set `name` fills; none if there is no card.
pub fn offers(name: &str, definitions: &Definitions) -> Result<Vec<Offer>, String> {
    let (Some(card), names) = (cards().pop(), [name.into()]) else { return Ok(Vec::new()) };
    let program = choose(&card, Some(&names), definitions)?;
    if program.set.is_none() && program.loaded_id(&card).is_none() {
        return Err(unprogrammed(&card));
    }
    let slots = connect(&card)?.description().format.counters().into_iter().filter(|slot| program.keeps(&slot.name));
    let about = format!("A slot of the OA report, as the metric set {name} programs it");
    Ok(slots.map(|slot| Offer::new(&slot.name, &slot.group, "", slot.meaning, &about)).collect())
}

fn unprogrammed(card: &Card) -> String {
    format!("the OA unit must be programmed: {}", definitions_advice(card))
}

fn choose<'a>(card: &Card, names: Option<&'a [String]>, definitions: &'a Definitions) -> Result<Program<'a>, String> {
    let name = match names {
        None => DEFAULT_SET,
        Some([name]) => name,
        Some(_) => return Err("the OA unit counts one metric set at a time: name just one".into()),
    };
    let sets = sets(card, definitions);
    let set = sets.iter().copied().find(|set| set.name == name);
    let known = KNOWN_GUIDS
        .iter()
        .find(|(chipset, _)| name == DEFAULT_SET && platform(card).is_some_and(|own| own.chipset == *chipset));
    match set.map(|set| set.guid.as_str()).or(known.map(|(_, guid)| *guid)) {
        Some(guid) => Ok(Program { name, guid, set }),
        None if sets.is_empty() => Err(unprogrammed(card)),
        None => {
            let names: Vec<&str> = sets.iter().map(|set| set.name.as_str()).collect();
            Err(format!("there is no metric set {name}: this GPU has {}", names.join(", ")))
        }
    }
}

/// The id of the program's registers in the driver, and whether we put them there.
fn configure(card: &Card, driver: &dyn Driver, program: &Program<'_>) -> Result<(u64, bool), String> {
    let guid = program
        .guid
        .as_bytes()
        .try_into()
        .ok()
        .filter(|_| program.guid.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-'));
    let guid = guid.ok_or_else(|| format!("the id of {} is no GUID", program.name))?;
    if let Some(id) = program.loaded_id(card) {
        return Ok((id, false));
    }
    let set = program.set.ok_or_else(|| unprogrammed(card))?;
    let constants = driver.description().hardware.device().constants;
    let registers = set
        .registers(&constants)
        .map_err(|condition| format!("cannot tell whether `{condition}` holds for this GPU"))?;
    Ok((driver.add_config(guid, registers).map_err(|error| explain(card, &error))?, true))
}

/// Gets each card's engine time ready, and the OA unit of one. `Err` has the reason why no OA unit is sampled.
pub fn prepare(options: &Options, definitions: &Definitions, sink: &Sink, ready: &mut Ready) -> Result<(), String> {
    let names = options.counters.as_deref();
    let mut outcome = names.is_some_and(<[_]>::is_empty).then_some(Ok(()));
    // Two GPUs' slots would be added up under one name, so only one is sampled: a card before the processor's own.
    for card in cards().into_iter().rev() {
        let is_wanted = outcome != Some(Ok(()));
        let driver =
            is_wanted.then(|| choose(&card, names, definitions).and_then(|program| Ok((connect(&card)?, program))));
        let described = driver.as_ref().and_then(|driver| Some(driver.as_ref().ok()?.0.description().hardware));
        let device: Device =
            described.unwrap_or(Hardware { pci_id: card.pci_id.unwrap_or(0), ..Hardware::default() }).device();
        let gpu = ready.add_card(&card, device);
        if let Some(driver) = driver {
            let sampler = driver.and_then(|(driver, program)| sample(&card, driver, &program, &gpu, options, sink));
            let result = sampler.map(|sampler| ready.add(sampler));
            outcome = Some(if result.is_ok() { result } else { outcome.unwrap_or(result) });
        }
    }
    outcome.unwrap_or(Ok(()))
}

fn sample(
    card: &Card,
    driver: Box<dyn Driver>,
    program: &Program<'_>,
    gpu: &Gpu,
    options: &Options,
    sink: &Sink,
) -> Result<Scheduled, String> {
    let config = configure(card, &*driver, program)?;
    let mut stream = OaStream::open(driver, config, options.period).map_err(|error| explain(card, &error))?;
    stream.record(|slot| program.keeps(slot), |offer| gpu.counter(offer, sink));
    gpu.fact(METRIC_SET, program.name, sink);
    gpu.fact(METRIC_SET_GUID, program.guid, sink);
    Scheduled::new(Box::new(stream), options)
}

/// Whether the OA unit may be sampled now. Gives what is needed for that, or else the reason and its fix.
pub fn probe(card: &Card) -> Result<String, String> {
    // The drivers check permission before they look at a configuration, so an empty one asks and changes nothing.
    match connect(card)?.add_config([0; 36], Registers::default()) {
        Err(error) if error.raw_os_error() != Some(libc::EINVAL) => Err(explain(card, &error)),
        _ => Ok(format!("to program it, {}", definitions_advice(card))),
    }
}
