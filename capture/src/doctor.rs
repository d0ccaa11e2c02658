//! What can be captured on this machine, and the fix for what cannot.

use itertools::Itertools;

use crate::Check;
use crate::demo::{loaders, opencl, vulkan};
use crate::recorder::vulkan::{ADDED_FOLDERS, ONLY_FOLDERS};
use crate::recorder::{cycles_are_steady, has_opencl_platform, loader_advice};
use crate::sampler::{Backends, Setup, UNVERIFIED, check_host_samples};

/// Probes every source. With an NVIDIA GPU this takes a second or two.
pub fn checks() -> Vec<Check> {
    let clock = if cycles_are_steady() {
        "the cycle counter"
    } else if !cfg!(target_arch = "x86_64") {
        "CLOCK_MONOTONIC_RAW"
    } else {
        "CLOCK_MONOTONIC_RAW: the cycle counter is not steady here"
    };
    let mut checks = vec![
        Check::ready("Clock", clock),
        Check::ready("ITT and NVTX", "tasks, markers and counters need nothing installed"),
        check_opencl(),
        check_vulkan(),
        check_host_samples(),
    ];
    if !cfg!(target_arch = "x86_64") {
        checks.insert(0, Check::ready("Processor", format!("{} ({UNVERIFIED})", std::env::consts::ARCH)));
    }
    checks.extend(Backends::new(Setup::default()).iter().flat_map(|(_, backend)| backend.probe()));
    checks
}

fn check_opencl() -> Check {
    const NAME: &str = "OpenCL";
    let Some(api) = opencl::Api::load() else {
        return Check::absent(NAME, "no loader: install one, such as Debian's ocl-icd-libopencl1");
    };
    let devices = api.device_names();
    if devices.is_empty() && has_opencl_platform() {
        Check::absent(NAME, "no installed platform has a device")
    } else if devices.is_empty() {
        Check::absent(NAME, "no platform: install your GPU's driver, or pocl-opencl-icd")
    } else if api.has_layers() {
        Check::ready(NAME, devices.join(", "))
    } else {
        Check::blocked(NAME, format!("the default libOpenCL.so.1 has no layers: {}", loader_advice()))
    }
}

fn check_vulkan() -> Check {
    const NAME: &str = "Vulkan";
    let gpus = match vulkan::Api::load() {
        Ok(api) => api.gpus(),
        Err(vulkan::Missing::Driver) => Vec::new(),
        Err(vulkan::Missing::Loader) => {
            return Check::absent(NAME, "no loader: install one, such as Debian's libvulkan1");
        }
    };
    let describe = |gpu: &vulkan::Gpu| match gpu {
        _ if !gpu.has_timestamps => format!("{} (no timestamps, so only calls and frames)", gpu.name),
        _ if gpu.is_cpu || gpu.is_nvidia => gpu.name.clone(),
        _ => format!("{} ({UNVERIFIED})", gpu.name),
    };
    let is_old = loaders::mapped("libvulkan.so").is_some_and(|loader| !loaders::knows(&loader, ADDED_FOLDERS));
    if gpus.is_empty() {
        Check::absent(NAME, "no driver: install your GPU's, or mesa-vulkan-drivers")
    } else if is_old && std::env::var_os(ONLY_FOLDERS).is_none() {
        let fix = format!("set {ONLY_FOLDERS}=/usr/share/vulkan/explicit_layer.d");
        Check::blocked(NAME, format!("the loader is too old to take an added layer: update it, or {fix}"))
    } else {
        Check::ready(NAME, gpus.iter().map(describe).join(", "))
    }
}
