//! Runs the program under `rocprofv3`, which alone can count for each of AMD's kernels, and takes in what it writes.
//!
//! Not yet verified on hardware.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use kernscope_formats::{Nanos, Progress, Trace, import};
use tempfile::TempDir;

use crate::collector::clock;
use crate::privacy::private_folder_in;
use crate::sampler::{Sink, amd};
use crate::{Error, Options, Result};

pub const MISSING: &str = "counters for each of AMD's kernels need rocprofv3: install ROCm's package rocprofiler-sdk";
const TRACES: [&str; 4] = ["--kernel-trace", "--memory-copy-trace", "--marker-trace", "--hip-runtime-trace"];
/// What one pass holds of the usual figures, by the start of the architecture's name. The first match counts.
const DEFAULT_COUNTERS: [(&str, &str); 3] = [
    ("gfx95", "TCC_EA0_RDREQ_32B_sum TCC_EA0_RDREQ_64B_sum TCC_EA0_RDREQ_128B_sum MemUnitStalled VALUBusy SALUBusy"),
    ("gfx9", "FETCH_SIZE MemUnitStalled VALUBusy SALUBusy"),
    ("", "FETCH_SIZE"),
];
const ALWAYS: &str = "GRBM_COUNT GRBM_GUI_ACTIVE TA_BUSY_max SQ_WAVES SQ_WAVE_CYCLES SQ_WAIT_ANY";
/// How `rocprofv3-avail` says that counters do not fit one pass, or do not exist.
const REFUSALS: [&str; 2] = ["not collected on agent", "Invalid counter name"];

pub fn find() -> Option<PathBuf> {
    let rocm = env::var_os("ROCM_PATH").map_or("/opt/rocm".into(), PathBuf::from).join("bin");
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path).chain([rocm]).map(|folder| folder.join("rocprofv3")).find(|tool| tool.is_file())
}

pub struct Rocprof {
    tool: PathBuf,
    counters: Vec<String>,
    folder: TempDir,
    /// How far our clock was ahead of the tool's at the start.
    offset: Nanos,
}

/// `CLOCK_MONOTONIC_RAW` less `CLOCK_BOOTTIME`.
#[allow(unsafe_code)]
fn clock_offset() -> Nanos {
    let mut boot = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call writes only to `boot`.
    unsafe { libc::clock_gettime(libc::CLOCK_BOOTTIME, &mut boot) };
    clock::monotonic() as Nanos - (boot.tv_sec * 1_000_000_000 + boot.tv_nsec)
}

fn default_counters() -> Vec<String> {
    let architecture = amd::cards().iter().find_map(amd::architecture).unwrap_or_default();
    let own = DEFAULT_COUNTERS.iter().find(|(start, _)| architecture.starts_with(start)).map_or("", |(_, names)| names);
    own.split_whitespace().chain(ALWAYS.split(' ')).map(str::to_owned).collect()
}

impl Rocprof {
    pub fn prepare(options: &Options, output: &Path) -> Result<Self> {
        let tool = find().ok_or_else(|| Error::Counters(MISSING.into()))?;
        let counters = options.counters.clone().unwrap_or_else(default_counters);
        check(&tool, &counters).map_err(Error::Counters)?;
        let parent = output.parent().unwrap_or(Path::new("."));
        let folder = private_folder_in(parent).map_err(Error::io("write in", parent))?;
        Ok(Self { tool, counters, folder, offset: clock_offset() })
    }

    /// The command that runs `program` under the tool.
    pub fn around(&self, program: &[OsString]) -> Vec<OsString> {
        let counters =
            (!self.counters.is_empty()).then_some("--pmc").into_iter().chain(self.counters.iter().map(String::as_str));
        let flags = TRACES.into_iter().chain(counters).chain(["--output-format", "csv", "-o", "%pid%", "-d"]);
        let folder = [self.folder.path().into(), "--".into()];
        [self.tool.clone().into()]
            .into_iter()
            .chain(flags.map(OsString::from))
            .chain(folder)
            .chain(program.iter().cloned())
            .collect()
    }

    /// What the tool wrote. If that cannot be read, the recording says so and goes on without it.
    pub fn collect(mut self, sink: &Sink, progress: &Progress) -> Option<Measured> {
        let (mut options, folder) = (import::Options::default(), self.folder.path().to_owned());
        options.progress = progress.clone();
        let is_empty = folder.read_dir().is_ok_and(|mut files| files.next().is_none());
        match import::load(&[folder], &options) {
            Ok(trace) => {
                self.folder.disable_cleanup(true);
                return Some(Measured { trace, offset: self.offset.midpoint(clock_offset()), folder: self.folder });
            }
            Err(_) if is_empty => sink.problem(
                "rocprof_silent",
                1,
                "rocprofv3 wrote nothing: the program did not use ROCm, or did not exit normally",
            ),
            Err(error) => {
                self.folder.disable_cleanup(true);
                sink.problem(
                    "rocprof_unreadable",
                    1,
                    &format!("the output of rocprofv3 is kept, but was not read: {error}"),
                );
            }
        }
        None
    }
}

/// Counters that do not fit make the tool abort the program, so it is asked first where its version can tell.
fn check(tool: &Path, counters: &[String]) -> Result<(), String> {
    let mut ask = Command::new(tool.with_file_name("rocprofv3-avail"));
    let answer = (!counters.is_empty()).then(|| ask.arg("pmc-check").args(counters).stdin(Stdio::null()).output());
    let Some(Ok(answer)) = answer else { return Ok(()) };
    let text = String::from_utf8_lossy(&[answer.stdout, answer.stderr].concat()).into_owned();
    text.lines().find(|line| REFUSALS.iter().any(|refusal| line.contains(refusal))).map_or(Ok(()), |line| {
        Err(format!("rocprofv3 cannot count these in one pass, so name fewer with --counters: {}", line.trim()))
    })
}

pub struct Measured {
    trace: Trace,
    offset: Nanos,
    /// It is kept unless its content is saved in the trace.
    folder: TempDir,
}

impl Measured {
    /// Replaces the saved `recording` with one that has both.
    pub fn join(mut self, recording: Trace, output: &Path, progress: &Progress) -> Result<Trace> {
        let mut options = import::Options::default();
        (options.progress, options.save_as) = (progress.clone(), Some(output.to_owned()));
        let trace = import::join(recording, self.trace, self.offset, &options)?;
        self.folder.disable_cleanup(false);
        Ok(trace)
    }
}
