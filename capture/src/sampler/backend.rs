//! What a source of counters can do, and what it is given to do it with.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use kernscope_formats::vendor::Definitions;
use kernscope_formats::{Condition, Device, Vendor, Warning};

use super::card::Card;
use super::fdinfo::Fdinfo;
use super::gpu::SampledGpu;
use super::profiler::Profiler;
use super::{Offer, Sampler, Sink};
use crate::{Check, Error, Result};

/// One source of counters. Making one never fails: a source that is missing says so when it is asked.
pub trait Backend: Send {
    /// Whether it can sample now, and the fix if it cannot, as rows for `kernscope doctor`.
    fn probe(&self) -> Vec<Check>;

    /// What it can sample here.
    fn offer(&self) -> Offers;

    /// Whether it can sample all of `counters` at once. It is asked only if it has a [`Backend::vendor`].
    fn plan(&self, _counters: &[String]) -> Result<(), Refusal> {
        Err(Refusal::Unknown("its counters cannot be chosen".into()))
    }

    /// Takes the hardware, and adds its samplers to `ready`.
    fn start(&self, request: &Request<'_>, sink: &Sink, ready: &mut Ready) -> Result<()>;

    /// Whose GPU it has found, if it has found one.
    fn vendor(&self) -> Option<Vendor> {
        None
    }

    /// The name under which `--gpu` lists that GPU's counters, where the metric packs know them all.
    fn catalogue_name(&self) -> Option<String> {
        None
    }
}

/// What every back end is made from.
#[derive(Default)]
pub struct Setup {
    pub definitions: Definitions,
    /// The program that is to be recorded, whose own installation may have a vendor's libraries.
    pub program: Option<OsString>,
    /// Where a profiler that runs the program may write.
    pub output_folder: PathBuf,
    /// Whether the program is this very process, as it is for the reading API.
    pub is_in_process: bool,
    /// Fixes Intel's metric set. The counters that are named are then its slots, and not a set.
    pub intel_set: Option<String>,
    /// Whether `rocprofv3` is to run the program even if none of AMD's counters is named.
    pub rocprof: bool,
}

#[derive(Default)]
pub struct Offers {
    /// Sampled whatever is asked for.
    pub always: Vec<Offer>,
    /// The hardware's own, which are sampled if they are asked for.
    pub on_request: Vec<Offer>,
    /// Why a GPU that is here has none on request, and the fix.
    pub refusal: Option<String>,
}

impl Offers {
    pub fn always(always: Vec<Offer>) -> Self {
        Self { always, ..Self::default() }
    }

    pub fn on_request(found: Result<Vec<Offer>, String>) -> Self {
        match found {
            Ok(on_request) => Self { on_request, ..Self::default() },
            Err(reason) => Self { refusal: Some(reason), ..Self::default() },
        }
    }
}

/// Why a back end has no plan for some counters.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    /// It knows them, or some of them, but cannot sample them at once.
    #[error("{0}")]
    Unfit(String),
    /// It cannot look them up, for want of a library or a permission.
    #[error("{0}")]
    CannotTell(String),
    /// It has no such counters.
    #[error("{0}")]
    Unknown(String),
}

/// When hardware counters are sampled.
#[derive(Clone, Copy)]
pub struct Schedule {
    pub period: Duration,
    /// From the program's start.
    pub delay: Duration,
    /// `None` for as long as the program runs.
    pub duration: Option<Duration>,
    /// Whether it is interrupted by turns of stall sampling.
    pub has_turns: bool,
    /// Whether repeated work and idle time get fewer samples.
    pub is_thinned: bool,
    /// Whether the recorders of a node may take their samples from one of them.
    pub is_shared: bool,
}

impl Schedule {
    pub const DEFAULT_PERIOD: Duration = crate::options::DEFAULT_PERIOD;

    pub fn throughout(period: Duration) -> Self {
        Self { period, delay: Duration::ZERO, duration: None, has_turns: false, is_thinned: false, is_shared: false }
    }
}

/// What one back end is asked to sample.
pub struct Request<'a> {
    /// `None` for its default set, and an empty list for none.
    pub counters: Option<&'a [String]>,
    pub schedule: Schedule,
    /// Whether this machine has another vendor's GPU that a program is likelier to use.
    pub is_outranked: bool,
}

impl Request<'_> {
    pub fn names_counters(&self) -> bool {
        self.counters.is_some_and(|names| !names.is_empty())
    }

    pub fn wants_counters(&self) -> bool {
        self.counters.is_none_or(|names| !names.is_empty())
    }
}

/// What the back ends have made ready.
#[derive(Default)]
pub struct Ready {
    pub samplers: Vec<Box<dyn Sampler>>,
    /// What was refused. The run goes on without it.
    pub notes: Vec<Warning>,
    pub profiler: Option<Box<dyn Profiler>>,
}

impl Ready {
    pub fn add(&mut self, sampler: impl Sampler + 'static) {
        self.samplers.push(Box::new(sampler));
    }

    pub fn add_gpu(&mut self, gpu: SampledGpu) -> Arc<SampledGpu> {
        let gpu = Arc::new(gpu);
        self.add(gpu.clone());
        gpu
    }

    /// Adds a GPU, with the program's engine time on it.
    pub fn add_card(&mut self, card: &Card, device: Device, sink: &Sink) -> Arc<SampledGpu> {
        let gpu = self.add_gpu(SampledGpu::of_card(card, device, sink));
        self.add(Fdinfo::new(card.clone(), gpu.clone()));
        gpu
    }

    /// Counters that were named and cannot be sampled are an error. The default ones are only a note.
    pub fn refuse(&mut self, request: &Request<'_>, brand: &str, reason: &str) -> Result<()> {
        let message = format!("the {brand} GPU's hardware counters are not sampled: {reason}");
        if request.names_counters() {
            return Err(Error::Counters(message));
        }
        self.notes.push(Warning::new(Condition::CountersRefused.code(), 1, message));
        Ok(())
    }
}
