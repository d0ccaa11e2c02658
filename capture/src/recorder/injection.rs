//! Unpacks the collector, and sets the variables through which each API loads it.

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

use super::folder::COLLECTOR_NAME;
use crate::demo::opencl::has_layers;
use crate::journal::layout::{CUPTI_VARIABLE, CYCLES_VARIABLE, FOLDER_VARIABLE, INJECTION_VARIABLE};
use crate::privacy::{can_be_swapped, private_folder_in};
use crate::{Error, Result};

const COLLECTOR: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libkernscope_collector.so"));
/// Names a folder that allows programs, where neither the output's nor the temporary one does.
const FOLDER_OVERRIDE: &str = "KERNSCOPE_COLLECTOR_DIR";

/// Keeps the unpacked collector, where it is not in the journal's folder.
pub struct Injection(#[expect(dead_code, reason = "removed when dropped")] Option<TempDir>);

impl Injection {
    pub fn prepare(journal: &Path, steady_cycles: bool, cupti: Option<&Path>, command: &mut Command) -> Result<Self> {
        let (collector, temporary) = unpack(journal)?;
        // Ours comes first: some loaders cut the list in place, and children then inherit only the first layer.
        let mut layers = OsString::from(&collector);
        if let Some(others) = env::var_os("OPENCL_LAYERS").filter(|layers| !layers.is_empty()) {
            layers.extend([":".into(), others]);
        }
        command
            .env("OPENCL_LAYERS", layers)
            .env(FOLDER_VARIABLE, journal)
            .env(CYCLES_VARIABLE, u8::from(steady_cycles).to_string());
        for variable in ["INTEL_LIBITTNOTIFY64", "CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH", INJECTION_VARIABLE] {
            command.env(variable, &collector);
        }
        super::vulkan::inject(&collector, command).map_err(Error::io("write beside", &collector))?;
        command.envs(cupti.map(|path| (CUPTI_VARIABLE, path)));
        Ok(Self(temporary))
    }
}

/// The journal's folder is tried first, since it outlives a killed recorder, unless another user could put a
/// folder with their own library in its place.
fn unpack(journal: &Path) -> Result<(PathBuf, Option<TempDir>)> {
    let chosen = env::var_os(FOLDER_OVERRIDE).map(PathBuf::from);
    if let Some(collector) =
        (chosen.is_none() && !can_be_swapped(journal)).then(|| write_loadable(journal).ok()).flatten()
    {
        return Ok((collector, None));
    }
    let parent = chosen.unwrap_or_else(env::temp_dir);
    let unpacked = private_folder_in(&parent).and_then(|folder| Ok((write_loadable(folder.path())?, Some(folder))));
    unpacked.map_err(Error::io("unpack the collector in", &parent))
}

/// Every API fails silently on a library that it cannot load, so that is found out here.
#[allow(unsafe_code)]
fn write_loadable(folder: &Path) -> io::Result<PathBuf> {
    let unusable = |why: &str| io::Error::other(format!("{why}: set {FOLDER_OVERRIDE} to another folder"));
    if folder.as_os_str().as_encoded_bytes().contains(&b':') {
        return Err(unusable("OpenCL cannot load a layer from a path with a colon"));
    }
    let path = folder.join(COLLECTOR_NAME);
    let mut file = fs::File::options().read(true).write(true).create_new(true).mode(0o500).open(&path)?;
    file.write_all(COLLECTOR)?;
    // SAFETY: the file is ours, and the mapping is dropped unread.
    unsafe { memmap2::MmapOptions::new().map_exec(&file) }.map_err(|_| unusable("programs may not run from there"))?;
    Ok(path)
}

/// Whether the kernel trusts the cycle counter, or the processor promises that it is invariant.
pub fn cycles_are_steady() -> bool {
    let read = |path| fs::read_to_string(path).unwrap_or_default();
    let source = read("/sys/devices/system/clocksource/clocksource0/current_clocksource");
    cfg!(target_arch = "x86_64")
        && (source.trim() == "tsc" || (source.trim() == "kvm-clock" && read("/proc/cpuinfo").contains(" nonstop_tsc")))
}

pub fn has_opencl_platform() -> bool {
    let named =
        ["OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "OPENCL_VENDOR_PATH"].iter().any(|name| env::var_os(name).is_some());
    named || fs::read_dir("/etc/OpenCL/vendors").is_ok_and(|mut vendors| vendors.next().is_some())
}

pub fn preload(library: &Path, command: &mut Command) -> Result<()> {
    let mut list = fs::canonicalize(library).map_err(Error::io("read", library))?.into_os_string();
    list.extend(env::var_os("LD_PRELOAD").into_iter().flat_map(|others| [":".into(), others]));
    command.env("LD_PRELOAD", list);
    Ok(())
}

/// How to get a loader that has layers. The system's is often hidden behind the CUDA toolkit's, which has none.
pub fn loader_advice() -> String {
    let folders = [format!("/usr/lib/{}-linux-gnu", env::consts::ARCH), "/usr/lib64".into(), "/usr/lib".into()];
    match folders.iter().map(|folder| Path::new(folder).join("libOpenCL.so.1")).find(|path| has_layers(path)) {
        Some(path) => format!("record with --opencl-loader {}", path.display()),
        None => "install ocl-icd 2.3 or later, and name it with --opencl-loader".into(),
    }
}

/// Why the collector might never be loaded on this machine.
pub fn silence_reason() -> String {
    if has_opencl_platform() {
        let reasons = "the program uses none of them, clears its environment or is 32-bit";
        format!("{reasons}; or its OpenCL loader has no layers, in which case {}", loader_advice())
    } else {
        "no OpenCL platform is installed, and the program uses none of the others, clears its environment or is 32-bit"
            .into()
    }
}
