//! What can be captured on this machine, and the fix for what cannot.

use std::io::ErrorKind;

use crate::demo::opencl;
use crate::recorder::{cycles_are_steady, has_opencl_platform, loader_advice, rocprof};
use crate::sampler::{amd, intel, mali, nvidia, perf};

const UNVERIFIED: &str = "not yet verified on hardware";

/// Whether something can be captured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Health {
    /// It works.
    Ready,
    /// It could work, once the fix is applied.
    Blocked,
    /// This machine does not have it.
    Absent,
}

/// One finding.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Check {
    /// What was checked.
    pub name: &'static str,
    /// The result.
    pub health: Health,
    /// What was found, or the reason and its fix.
    pub detail: String,
}

fn check(name: &'static str, (health, detail): (Health, impl Into<String>)) -> Check {
    Check { name, health, detail: detail.into() }
}

/// Probes every source. With an NVIDIA GPU this takes a second or two.
pub fn checks() -> Vec<Check> {
    let clock = if cycles_are_steady() {
        "the cycle counter"
    } else {
        "CLOCK_MONOTONIC_RAW: the cycle counter is not steady here"
    };
    let mut checks = vec![
        check("Clock", (Health::Ready, clock)),
        check("ITT and NVTX", (Health::Ready, "tasks, markers and counters need nothing installed")),
        check("OpenCL", opencl_health()),
        check("Host counters", (Health::Ready, "CPU use, resident memory and page faults")),
        check("CPU cycles", perf_health()),
        check("Intel counters", intel_health()),
        check("Mali counters", mali_health()),
        check("AMD counters", amd_health()),
    ];
    let models: Vec<String> = nvidia::devices().into_iter().map(|device| device.name).collect();
    if models.is_empty() {
        checks.extend(["CUDA", "NVIDIA counters"].map(|name| check(name, (Health::Absent, "no NVIDIA driver or GPU"))));
        return checks;
    }
    let libraries = nvidia::find_cupti(None);
    checks.push(check(
        "CUDA",
        match libraries.first() {
            Some(path) => (Health::Ready, format!("{}, through {}", models.join(", "), path.display())),
            None => (
                Health::Blocked,
                "CUPTI was not found: install the CUDA toolkit or `pip install nvidia-cuda-cupti`".into(),
            ),
        },
    ));
    checks.push(check(
        "NVIDIA counters",
        match nvidia::probe(&libraries) {
            Ok(count) => (Health::Ready, format!("{count} hardware counters in one pass, and NVML's power and clocks")),
            Err(reason) => (Health::Blocked, format!("only NVML's: {reason}")),
        },
    ));
    checks
}

fn opencl_health() -> (Health, String) {
    match opencl::Api::load() {
        None => (Health::Absent, "no loader: install one, such as Debian's ocl-icd-libopencl1".into()),
        Some(api) => match (api.device_names(), api.has_layers()) {
            (names, _) if names.is_empty() && has_opencl_platform() => {
                (Health::Absent, "no installed platform has a device".into())
            }
            (names, _) if names.is_empty() => {
                (Health::Absent, "no platform: install your GPU's driver, or pocl-opencl-icd".into())
            }
            (names, true) => (Health::Ready, names.join(", ")),
            (_, false) => (Health::Blocked, format!("the default libOpenCL.so.1 has no layers: {}", loader_advice())),
        },
    }
}

fn intel_health() -> (Health, String) {
    let probe =
        |card| (intel::probe(&card), intel::platform(&card).map_or("GPU", |platform| platform.name), card.driver);
    match intel::cards().into_iter().map(probe).max_by_key(|(outcome, ..)| outcome.is_ok()) {
        None => (Health::Absent, "no GPU under i915 or xe".into()),
        Some((Ok(needs), name, driver)) => {
            (Health::Ready, format!("the OA unit of {name}, through {driver} ({UNVERIFIED}); {needs}"))
        }
        Some((Err(reason), ..)) => (Health::Blocked, format!("only engine time ({UNVERIFIED}), as {reason}")),
    }
}

fn mali_health() -> (Health, String) {
    match mali::find().map(|found| found.probe()) {
        None => (Health::Absent, "no GPU under kbase, panfrost or panthor".into()),
        Some(Ok(found)) => (Health::Ready, format!("{found} ({UNVERIFIED})")),
        Some(Err(reason)) => (Health::Blocked, format!("{reason} ({UNVERIFIED})")),
    }
}

fn amd_health() -> (Health, String) {
    let always = format!("load, power and clocks ({UNVERIFIED})");
    match (rocprof::find(), amd::check_compute_access()) {
        _ if amd::cards().is_empty() => (Health::Absent, "no GPU under amdgpu".into()),
        (Some(tool), Ok(())) => {
            (Health::Ready, format!("{always}; with --rocprof, each kernel's counters through {}", tool.display()))
        }
        (None, _) => (Health::Blocked, format!("only {always}, as {}", rocprof::MISSING)),
        (_, Err(reason)) => (Health::Blocked, format!("only {always}, as {reason}")),
    }
}

fn perf_health() -> (Health, &'static str) {
    match perf::Perf::open().map_err(|error| error.kind()) {
        Ok(_) => (Health::Ready, "cycles and instructions, through perf (not yet verified on hardware)"),
        Err(ErrorKind::PermissionDenied) => (Health::Blocked, "run `sudo sysctl kernel.perf_event_paranoid=2`"),
        Err(_) => (Health::Absent, "this machine exposes no hardware events, as many virtual ones do not"),
    }
}
