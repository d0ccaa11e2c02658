//! What to record.

use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::vulkan::VulkanExtras;
use crate::collector::control::Control;
use crate::sampler::{Schedule, Stalls};
use crate::{Error, Result};

/// What to record.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The program and its arguments.
    pub command: Vec<OsString>,
    /// The trace to write.
    pub output: PathBuf,
    /// The hardware counters to sample; `None` for the default set, and an empty list for none.
    pub counters: Option<Vec<String>>,
    /// The time between hardware samples.
    pub period: Duration,
    /// Samples repeated work and idle time more coarsely. It is on by default, and holds only with the default `period`,
    /// `delay` and `duration`.
    pub thinning: bool,
    /// How long after the program's start hardware sampling begins.
    pub delay: Duration,
    /// How long hardware sampling lasts; `None` for as long as the program.
    pub duration: Option<Duration>,
    /// An OpenCL loader to preload, for a program whose own has no layers, as the CUDA toolkit's has none.
    pub opencl_loader: Option<PathBuf>,
    /// Folders of the vendors' definition files. Intel's are needed to program its hardware.
    pub definitions: Vec<PathBuf>,
    /// Runs the program under AMD's `rocprofv3`, for its kernels and their counters. Naming AMD's counters does too.
    pub rocprof: bool,
    /// Takes the stack of each call to a GPU's API, and samples the calling threads in between. It is on by default.
    pub stacks: bool,
    /// Has PyTorch mark each operator with its input shapes, which can double the time that the host takes.
    pub shapes: bool,
    /// The program's rank in a job of several. Their traces then open together as its ranks.
    pub rank: Option<u32>,
    /// Samples why the warps of CUDA kernels stall, and where in their code.
    pub stalls: Option<Stalls>,
    /// What else to record of Vulkan's work.
    pub vulkan: VulkanExtras,
    /// Keeps only this much of the latest recorded time.
    pub keep: Option<Duration>,
    /// The most bytes that the journal may take. The oldest events go first.
    pub max_size: Option<u64>,
    /// Records nothing until the program, or [`Live::start`](crate::Live::start), starts it.
    pub paused: bool,
    /// A local folder for the journal. It is otherwise beside the output, or in the temporary folder if the output is on
    /// a network file system.
    pub journal_folder: Option<PathBuf>,
}

impl Options {
    /// The periods that the hardware can be sampled with. In a longer one, a GPU's 32-bit counters can wrap.
    pub const PERIODS: RangeInclusive<Duration> = Duration::from_micros(2)..=Duration::from_millis(100);

    /// Records `command` into `output`, with the default counters every 100 us.
    pub fn new(command: impl IntoIterator<Item = impl Into<OsString>>, output: impl Into<PathBuf>) -> Self {
        Self {
            command: command.into_iter().map(Into::into).collect(),
            output: output.into(),
            counters: None,
            period: Schedule::DEFAULT_PERIOD,
            thinning: true,
            delay: Duration::ZERO,
            duration: None,
            opencl_loader: None,
            definitions: Vec::new(),
            rocprof: false,
            stacks: true,
            shapes: false,
            rank: None,
            stalls: None,
            vulkan: VulkanExtras::default(),
            keep: None,
            max_size: None,
            paused: false,
            journal_folder: None,
        }
    }

    pub(super) fn schedule(&self) -> Schedule {
        let is_throughout = self.delay.is_zero() && self.duration.is_none();
        Schedule {
            period: self.period,
            delay: self.delay,
            duration: self.duration,
            has_turns: self.stalls.is_some(),
            is_thinned: self.thinning && is_throughout && self.period == Schedule::DEFAULT_PERIOD,
            is_shared: is_throughout && self.stalls.is_none(),
        }
    }

    pub(super) fn create_control(&self, folder: &Path) -> Result<Arc<Control>> {
        let control = Control::create(folder).map_err(Error::io("write in", folder))?;
        self.max_size.iter().for_each(|&most| control.limit_bytes(most));
        if self.paused {
            control.begin_paused();
        }
        Ok(control.into())
    }
}
