//! NVML: power, clocks, temperature, memory and throttling, which need no permission. Where profiling is refused,
//! also its GPM metrics (Hopper and later), which are coarse averages of the same hardware.

use std::time::Duration;

use kernscope_formats::Meaning;
use nvml_wrapper::Device;
use nvml_wrapper::bitmasks::device::ThrottleReasons as Reasons;
use nvml_wrapper::enum_wrappers::device::{Clock, TemperatureSensor};
use nvml_wrapper::enums::gpm::GpmMetricId;
use nvml_wrapper::gpm::gpm_metrics_get;

use crate::collector::clock;
use crate::sampler::{Offer, Run, Sampler, Sink};

/// NVML refreshes no faster, and GPM asks for at least this between samples.
const PERIOD: Duration = Duration::from_millis(100);
const MIB: f64 = (1 << 20) as f64;

type Read = fn(&Device<'_>) -> Option<f64>;

const LEVELS: [(&str, &str, &str, Read); 7] = [
    ("nvml.power", "W", "Power drawn by the board, averaged by the driver", |gpu| {
        Some(f64::from(gpu.power_usage().ok()?) / 1e3)
    }),
    ("nvml.core_clock", "Hz", "Clock of the SMs", |gpu| Some(f64::from(gpu.clock_info(Clock::SM).ok()?) * 1e6)),
    ("nvml.memory_clock", "Hz", "Clock of the memory", |gpu| {
        Some(f64::from(gpu.clock_info(Clock::Memory).ok()?) * 1e6)
    }),
    ("nvml.temperature", "°C", "Temperature of the chip", |gpu| {
        Some(gpu.temperature(TemperatureSensor::Gpu).ok()?.into())
    }),
    ("nvml.memory_used", "B", "Memory in use, by every process", |gpu| Some(gpu.memory_info().ok()?.used as f64)),
    ("nvml.throttled_by_power", "%", "Time with clocks held down by the power limit", |gpu| {
        throttled(gpu, Reasons::SW_POWER_CAP | Reasons::HW_POWER_BRAKE_SLOWDOWN)
    }),
    ("nvml.throttled_by_heat", "%", "Time with clocks held down by temperature", |gpu| {
        throttled(gpu, Reasons::SW_THERMAL_SLOWDOWN | Reasons::HW_THERMAL_SLOWDOWN)
    }),
];

const GPM: [(&str, &str, &str, GpmMetricId, f64); 7] = [
    ("gpm.busy", "%", "Time with any work on the GPU", GpmMetricId::GraphicsUtil, 1.0),
    ("gpm.sm_active", "%", "Share of the SMs that were busy", GpmMetricId::SmUtil, 1.0),
    ("gpm.sm_occupancy", "%", "Warps in flight, of the most there can be", GpmMetricId::SmOccupancy, 1.0),
    ("gpm.tensor_active", "%", "Time with the tensor cores at work", GpmMetricId::AnyTensorUtil, 1.0),
    ("gpm.dram_utilisation", "%", "Memory bandwidth, of its peak", GpmMetricId::DramBwUtil, 1.0),
    ("gpm.pcie_sent", "B/s", "PCIe traffic from the GPU", GpmMetricId::PcieTxPerSec, MIB),
    ("gpm.pcie_received", "B/s", "PCIe traffic to the GPU", GpmMetricId::PcieRxPerSec, MIB),
];

fn throttled(gpu: &Device<'_>, reasons: Reasons) -> Option<f64> {
    Some(if gpu.current_throttle_reasons().ok()?.intersects(reasons) { 100.0 } else { 0.0 })
}

pub fn offers() -> Vec<Offer> {
    LEVELS.iter().map(|(name, unit, about, _)| Offer::new(name, "Board", unit, Meaning::Level, about)).collect()
}

pub fn gpm_offers() -> Vec<Offer> {
    GPM.iter().map(|(name, unit, about, ..)| Offer::new(name, "GPM", unit, Meaning::Mean, about)).collect()
}

pub struct Nvml {
    /// In plain hexadecimal.
    pub uuid: String,
    pub device: u32,
    pub with_gpm: bool,
}

impl Sampler for Nvml {
    fn sample(self: Box<Self>, run: &Run, sink: &Sink) {
        let library = nvml_wrapper::Nvml::init();
        let found = library.as_ref().ok().and_then(|library| {
            let mut all = (0..library.device_count().ok()?).filter_map(|index| library.device_by_index(index).ok());
            Some((library, all.find(|gpu| gpu.uuid().is_ok_and(|uuid| uuid.replace('-', "").ends_with(&self.uuid)))?))
        });
        let Some((library, gpu)) = found else {
            return sink.problem(
                "nvml_unavailable",
                1,
                "NVML does not know this GPU, so there is no power, clock or temperature",
            );
        };
        // What this GPU never reports gets no track.
        let levels = offers().into_iter().zip(LEVELS).filter(|(_, (.., read))| read(&gpu).is_some());
        let levels: Vec<_> =
            levels.map(|(offer, (.., read))| (sink.counter(&offer, Some(self.device)), read)).collect();
        let means: Vec<_> = gpm_offers().iter().map(|offer| sink.counter(offer, Some(self.device))).collect();
        let with_gpm = self.with_gpm && gpu.gpm_support().unwrap_or(false);
        let (mut goes_on, mut previous) = (run.started().is_some(), None);
        while goes_on {
            levels.iter().for_each(|&(counter, read)| sink.level(counter, clock::now(), read(&gpu)));
            let take = || with_gpm.then(|| gpu.gpm_sample().ok()).flatten().map(|sample| (sample, clock::now()));
            let first = previous.take().or_else(take);
            goes_on = run.pause(PERIOD);
            previous = take();
            if let Some(((first, start), (second, end))) = first.as_ref().zip(previous.as_ref()) {
                let results = gpm_metrics_get(library, first, second, &GPM.map(|(.., id, _)| id)).unwrap_or_default();
                for ((result, &counter), (.., scale)) in results.into_iter().zip(&means).zip(GPM) {
                    sink.sample(counter, (*start, *end), result.map_or(f64::NAN, |metric| metric.value * scale));
                }
            }
        }
    }
}
