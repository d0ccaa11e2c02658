//! NVIDIA GPUs: hardware counters through CUPTI's PM sampling, and power and clocks through NVML.

mod cupti;
mod locate;
mod nvml;
mod plan;
mod pm;

use std::path::PathBuf;

use kernscope_formats::Warning;

use self::cupti::{Cupti, Failure};
pub use self::locate::find_cupti;
use self::plan::Planner;
use self::pm::PmSampler;
use super::{Offer, Prepared, Sink};
use crate::collector::cuda::devices::{Description, Driver};
use crate::{Error, Options, Result};

/// The GPUs that CUDA sees; none without a driver.
pub fn devices() -> Vec<Description> {
    Driver::initialise().and_then(|driver| driver.devices()).unwrap_or_default()
}

/// Every hardware counter of `chip`, or of this machine's first GPU with NVML's.
pub fn offers(chip: Option<&str>) -> Result<Vec<Offer>, String> {
    let Some(chip) = chip else {
        return Ok([board_offers(), hardware_offers().unwrap_or_else(|_| nvml::gpm_offers())].concat());
    };
    let offers = Cupti::load(&find_cupti(None)).and_then(|cupti| Planner::for_chip(cupti, chip)?.offers());
    offers.map_err(|failure| failure.to_string())
}

/// NVML's levels, if there is a GPU.
pub fn board_offers() -> Vec<Offer> {
    if devices().is_empty() { Vec::new() } else { nvml::offers() }
}

/// The first GPU's hardware counters; none if there is no GPU.
pub fn hardware_offers() -> Result<Vec<Offer>, String> {
    if devices().is_empty() {
        return Ok(Vec::new());
    }
    let offers = Cupti::load(&find_cupti(None)).and_then(|cupti| Planner::for_device(cupti, 0)?.offers());
    offers.map_err(|failure| failure.to_string())
}

/// The counters that would be sampled on `chip`, which need not be present, or why they cannot be.
pub fn plan_for_chip(chip: &str, counters: Option<&[String]>) -> Result<Vec<Offer>, String> {
    let plan = Cupti::load(&find_cupti(None)).and_then(|cupti| Planner::for_chip(cupti, chip)?.plan(counters));
    plan.map(|plan| plan.offers).map_err(|failure| failure.to_string())
}

/// Whether the first GPU's counters can be sampled now. Gives their number, or the reason and its fix.
pub fn probe(libraries: &[PathBuf]) -> Result<usize, String> {
    let options = Options::new([""], "");
    let sampler = Cupti::load(libraries).and_then(|cupti| PmSampler::prepare(cupti, 0, 1, 0, &options));
    sampler.map(|sampler| sampler.counter_count()).map_err(|failure| failure.to_string())
}

/// Why one pass cannot hold `counters` on the first GPU, if it cannot.
pub fn check_pass(counters: &[String]) -> Result<(), String> {
    let plan = Cupti::load(&find_cupti(None)).and_then(|cupti| Planner::for_device(cupti, 0)?.plan(Some(counters)));
    plan.map(drop).map_err(|failure| failure.to_string())
}

/// Gets each GPU's samplers ready. Counters that were asked for by name and cannot be sampled are an error;
/// anything else that is refused is a warning, and the run goes on without it.
pub fn prepare(options: &Options, libraries: &[PathBuf], sink: &Sink) -> Result<Prepared> {
    let (mut samplers, mut notes): Prepared = Default::default();
    let devices = devices();
    let wants_counters = options.counters.as_ref().is_none_or(|names| !names.is_empty());
    if devices.is_empty() && wants_counters && options.counters.is_some() {
        return Err(Error::Counters("no GPU here has counters that can be chosen: see `kernscope doctor`".into()));
    }
    let cupti = (wants_counters && !devices.is_empty()).then(|| Cupti::load(libraries));
    for (index, device) in devices.iter().enumerate() {
        let number = sink.device(&device.uuid, "NVIDIA", &device.name);
        device.facts().for_each(|(about, key, value)| sink.fact(about, number, key, &value));
        let sampler = cupti.clone().map(|cupti| PmSampler::prepare(cupti?, index, devices.len(), number, options));
        let refused = match sampler {
            Some(Ok(sampler)) => {
                samplers.push(Box::new(sampler));
                false
            }
            Some(Err(Failure::Plan(message))) => return Err(Error::Counters(message)),
            Some(Err(failure)) => {
                notes.push(Warning::new(failure.code(), 1, format!("GPU {index} has only NVML's counters: {failure}")));
                true
            }
            None => false,
        };
        samplers.push(Box::new(nvml::Nvml { uuid: device.uuid.clone(), device: number, with_gpm: refused }));
    }
    Ok((samplers, notes))
}
