//! Arm Mali GPUs, through Arm's kbase driver or panfrost. Not yet verified on hardware.

mod counts;
mod kbase;
mod kinstr;
mod panfrost;
mod vinstr;

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use kernscope_formats::vendor::mali::{self, Product, Slot, Specification};
use kernscope_formats::vendor::{ARCHITECTURE, Definitions};
use kernscope_formats::{Device, Meaning};

use self::counts::Counts;
use super::card::Card;
use super::gpu::Gpu;
use super::node::{Node, numbered, system_path};
use super::stream::{Scheduled, Stream};
use super::vendors::Ready;
use super::{Offer, Sink};
use crate::Options;

/// What a driver says of its GPU.
#[derive(Clone, Copy, Debug)]
struct Hardware {
    product: u16,
    /// It may have holes.
    core_mask: u64,
    l2_slices: u32,
    l2_features: u32,
}

impl Hardware {
    fn product(self, specification: &Specification) -> Result<Product, String> {
        specification.products().find(|product| product.id == self.product).ok_or_else(|| {
            format!(
                "the product {:#06x} is not known: Midgard is not sampled, and a newer GPU needs --definitions",
                self.product
            )
        })
    }

    fn device(self, product: &Product) -> Device {
        let mut device = Device::new("Arm", &product.name);
        device.properties.insert(ARCHITECTURE.into(), product.name.clone());
        let bus_bytes = 1_u32.unbounded_shl(self.l2_features >> 24) / 8;
        let constants = [
            (mali::CORES, self.core_mask.count_ones()),
            (mali::L2_SLICES, self.l2_slices),
            (mali::BUS_BYTES, bus_bytes),
        ];
        device.constants.extend(
            constants.into_iter().filter(|&(_, value)| value > 0).map(|(name, value)| (name.into(), value.into())),
        );
        device
    }
}

type Open = fn(Node, Hardware, Counts, Duration) -> Result<Box<dyn Stream>, String>;

/// An open driver, and the interface that it has.
struct Connection {
    node: Node,
    hardware: Hardware,
    interface: &'static str,
    open: Open,
}

pub enum Found {
    Kbase(PathBuf),
    Drm(Card),
}

pub fn find() -> Option<Found> {
    let kbase = numbered(system_path("dev"), "mali").into_iter().next().map(Found::Kbase);
    kbase.or_else(|| Card::all(&["panfrost", "panthor"]).into_iter().next().map(Found::Drm))
}

fn refusal(error: io::Error) -> String {
    match error.raw_os_error() {
        Some(libc::EBUSY) => "another program is reading the counters, which serve one at a time".into(),
        _ => format!("the driver refused: {error}"),
    }
}

impl Found {
    fn connect(&self) -> Result<Connection, String> {
        match self {
            Self::Kbase(path) => kbase::connect(Node::open(path)?),
            Self::Drm(card) if card.driver == "panfrost" => panfrost::connect(Node::open(&card.node())?),
            Self::Drm(_) => Err("panthor has no interface for counters yet: those need Arm's kbase driver".into()),
        }
    }

    pub fn product(&self) -> Result<Product, String> {
        self.connect()?.hardware.product(&Specification::default())
    }

    /// Every counter that is known for this GPU.
    pub fn offers(&self, definitions: &Definitions) -> Result<Vec<Offer>, String> {
        let layout = self.connect()?.hardware.product(&definitions.mali)?.layout;
        let offer = |Slot { name, block, index, .. }| {
            let about = format!("Counter {index} of this block, summed over its instances");
            Offer::new(&name, &format!("{block:?}"), "", Meaning::Count, &about)
        };
        Ok(definitions.mali.slots(&layout).into_iter().map(offer).collect())
    }

    /// Whether counters can be sampled now. Gives the GPU and the interface, or else the reason and its fix.
    pub fn probe(&self) -> Result<String, String> {
        let Connection { node, hardware, interface, open } = self.connect()?;
        let product = hardware.product(&Specification::default())?;
        open(node, hardware, Counts::new(mali::built_in_slots(&product.layout)), Duration::from_millis(1))?;
        Ok(format!("{}, through {interface}", product.name))
    }

    /// `Err` has the reason why no hardware counter is sampled.
    pub fn prepare(
        &self,
        options: &Options,
        definitions: &Definitions,
        sink: &Sink,
        ready: &mut Ready,
    ) -> Result<(), String> {
        let connection = self.connect().and_then(|own| Ok((own.hardware.product(&definitions.mali)?, own)));
        let device = connection
            .as_ref()
            .map_or_else(|_| Device::new("Arm", "Mali"), |(product, own)| own.hardware.device(product));
        let gpu = match self {
            Self::Kbase(_) => ready.add_gpu(Gpu::new(device, None)),
            Self::Drm(card) => ready.add_card(card, device),
        };
        if options.counters.as_ref().is_some_and(Vec::is_empty) {
            return Ok(());
        }
        let (product, Connection { node, hardware, open, .. }) = connection?;
        let mut counts = Counts::new(choose(&product, options.counters.as_deref(), &definitions.mali)?);
        counts.define(|offer| gpu.counter(offer, sink));
        ready.add(Scheduled::new(open(node, hardware, counts, options.period)?, options)?);
        Ok(())
    }
}

/// Every counter can be sampled at once, so by default all that are known are.
fn choose(product: &Product, names: Option<&[String]>, specification: &Specification) -> Result<Vec<Slot>, String> {
    let all = specification.slots(&product.layout);
    let Some(names) = names else { return Ok(all) };
    let is_named = |slot: &Slot, name: &String| {
        let mut entries = specification.entries.iter().filter(|entry| entry.layouts.contains(&product.layout));
        slot.name.eq_ignore_ascii_case(name)
            || entries.any(|entry| entry.name == *name && entry.sources.contains(&slot.name))
    };
    match names.iter().find(|name| !all.iter().any(|slot| is_named(slot, name))) {
        Some(name) => Err(format!(
            "{} has no counter {name}: `kernscope counters` lists them, and --definitions adds Arm's others",
            product.name
        )),
        None => Ok(all.into_iter().filter(|slot| names.iter().any(|name| is_named(slot, name))).collect()),
    }
}
