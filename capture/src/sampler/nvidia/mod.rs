//! NVIDIA GPUs: hardware counters through CUPTI's PM sampling, and power and clocks through NVML.

mod cupti;
mod draining;
mod evaluator;
mod locate;
mod nvml;
mod plan;
mod pm;
mod readings;
mod session;
mod sharing;

use std::cell::OnceCell;
use std::path::PathBuf;
use std::sync::Arc;

use kernscope_formats::{Vendor, Warning};

use self::cupti::{Cupti, Failure};
pub use self::locate::find_cupti;
use self::plan::Planner;
use self::pm::{Place, PmSampler};
use self::sharing::WantedGpu;
use super::{Backend, Offer, Offers, Ready, Refusal, Request, Schedule, Setup, Sink};
use crate::collector::cuda::devices::{Description, Driver};
use crate::{Check, Error, Result};

const ABSENT: &str = "no NVIDIA driver or GPU";

pub fn backend(setup: Arc<Setup>) -> Box<dyn Backend> {
    let devices = Driver::initialise().and_then(|driver| driver.devices()).unwrap_or_default();
    let planners = devices.iter().map(|_| OnceCell::new()).collect();
    Box::new(Nvidia { setup, devices, planners })
}

struct Nvidia {
    setup: Arc<Setup>,
    /// The GPUs that CUDA sees; none without a driver.
    devices: Vec<Description>,
    /// One for each device, made when it is first needed, as it reads all of the chip's counters.
    planners: Vec<OnceCell<Planner>>,
}

impl Nvidia {
    fn libraries(&self) -> Vec<PathBuf> {
        find_cupti(self.setup.program.as_deref())
    }

    /// A failure is not kept, since the profiler that holds the counters may end.
    fn planner(&self, index: usize) -> Result<&Planner, Failure> {
        if let Some(planner) = self.planners[index].get() {
            return Ok(planner);
        }
        let planner = Planner::for_device(Cupti::load(&self.libraries())?, index)?;
        Ok(self.planners[index].get_or_init(|| planner))
    }

    fn add_sampler(&self, place: Place, request: &Request<'_>, ready: &mut Ready) -> Result<(), Failure> {
        let &Request { counters, schedule, .. } = request;
        if schedule.is_shared {
            let uuid = self.devices[place.index].uuid.clone();
            let counters = counters.map(<[String]>::to_vec);
            ready.add(WantedGpu { uuid, place, counters, schedule, libraries: self.libraries() }.claim()?);
        } else {
            ready.add(PmSampler::prepare(self.planner(place.index)?, place, counters, schedule)?);
        }
        Ok(())
    }

    /// Holds the first GPU's counters for a moment, and gives the size of its default set.
    fn try_sampling(&self) -> Result<usize, Failure> {
        let place = Place { index: 0, gpu_count: 1, number: 0 };
        let schedule = Schedule::throughout(Schedule::DEFAULT_PERIOD);
        Ok(PmSampler::prepare(self.planner(0)?, place, None, schedule)?.offers().len())
    }
}

impl Backend for Nvidia {
    fn probe(&self) -> Vec<Check> {
        const TRACING: &str = "CUDA";
        const COUNTERS: &str = "NVIDIA counters";
        if self.devices.is_empty() {
            return [TRACING, COUNTERS].map(|name| Check::absent(name, ABSENT)).into();
        }
        let models: Vec<&str> = self.devices.iter().map(|device| device.name.as_str()).collect();
        let tracing = match self.libraries().first() {
            Some(path) => Check::ready(TRACING, format!("{}, through {}", models.join(", "), path.display())),
            None => Check::blocked(
                TRACING,
                "CUPTI was not found: install the CUDA toolkit or `pip install nvidia-cuda-cupti`",
            ),
        };
        let counters = match self.try_sampling() {
            Ok(count) => {
                Check::ready(COUNTERS, format!("{count} hardware counters in one pass, and NVML's power and clocks"))
            }
            Err(reason) => Check::blocked(COUNTERS, format!("only NVML's: {reason}")),
        };
        vec![tracing, counters]
    }

    /// The counters are those of the first GPU.
    fn offer(&self) -> Offers {
        if self.devices.is_empty() {
            return Offers::default();
        }
        let hardware = self.planner(0).and_then(Planner::offers);
        let mut offers = Offers::on_request(hardware.map_err(|failure| failure.to_string()));
        offers.always = nvml::offers();
        // GPM stands in for counters that a recording is refused. A session stops at the refusal.
        if offers.refusal.is_some() && !self.setup.is_in_process {
            offers.always.extend(nvml::gpm_offers());
        }
        offers
    }

    fn plan(&self, counters: &[String]) -> Result<(), Refusal> {
        if self.devices.is_empty() {
            return Err(Refusal::Unknown(ABSENT.into()));
        }
        let planner = self.planner(0).map_err(|failure| Refusal::CannotTell(failure.to_string()))?;
        let is_own = counters.iter().any(|name| planner.knows(name));
        let refusal = if is_own { Refusal::Unfit } else { Refusal::Unknown };
        planner.plan(Some(counters)).map(drop).map_err(|failure| refusal(failure.to_string()))
    }

    /// Counters that do not exist or do not fit are an error. After any other refusal the run goes on with NVML's.
    fn start(&self, request: &Request<'_>, sink: &Sink, ready: &mut Ready) -> Result<()> {
        for (index, device) in self.devices.iter().enumerate() {
            let number = sink.device_number(&device.uuid);
            sink.define_device(number, &device.uuid, Vendor::Nvidia.name(), &device.name);
            device.facts().for_each(|(about, key, value)| sink.fact(about, number, key, &value));
            let mut with_gpm = false;
            if request.wants_counters() {
                let place = Place { index, gpu_count: self.devices.len(), number };
                match self.add_sampler(place, request, ready) {
                    Ok(()) => {}
                    Err(Failure::Plan(message)) => return Err(Error::Counters(message)),
                    Err(failure) => {
                        let message = format!("GPU {index} has only NVML's counters: {failure}");
                        ready.notes.push(Warning::new(failure.code(), 1, message));
                        with_gpm = true;
                    }
                }
            }
            ready.add(nvml::Nvml { uuid: device.card_uuid.clone(), device: number, with_gpm });
        }
        Ok(())
    }

    fn vendor(&self) -> Option<Vendor> {
        self.devices.first().map(|_| Vendor::Nvidia)
    }
}

fn planner_for_chip(chip: &str) -> Result<Planner, Failure> {
    Planner::for_chip(Cupti::load(&find_cupti(None))?, chip)
}

/// Every hardware counter of `chip`, which need not be present.
pub fn offers_of_chip(chip: &str) -> Result<Vec<Offer>, String> {
    planner_for_chip(chip).and_then(|planner| planner.offers()).map_err(|failure| failure.to_string())
}

/// The counters that would be sampled on `chip`, which need not be present, or why they cannot be.
pub fn plan_for_chip(chip: &str, counters: Option<&[String]>) -> Result<Vec<Offer>, String> {
    let plan = planner_for_chip(chip).and_then(|planner| planner.plan(counters));
    plan.map(|plan| plan.offers).map_err(|failure| failure.to_string())
}
