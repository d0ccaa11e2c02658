//! What to record.

use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

pub(crate) const DEFAULT_PERIOD: Duration = Duration::from_micros(100);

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
            period: DEFAULT_PERIOD,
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
}

/// When to sample why the warps of CUDA kernels stall.
///
/// That is done in turns, during which neither GPU work nor hardware counters are recorded. Beginning and ending a turn
/// hold the program up for about a tenth of a second each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stalls {
    /// How long each turn samples.
    pub turn: Duration,
    /// The longest time between turns. With zero there are only stalls: no GPU work, and no hardware counters.
    pub rest: Duration,
    /// The most turns; `None` for as many as the run has room for.
    pub most_turns: Option<u32>,
}

impl Stalls {
    /// Short turns, spread over an otherwise ordinary recording.
    pub const IN_TURNS: Self =
        Self { turn: Duration::from_millis(250), rest: Duration::from_secs(20), most_turns: None };
    /// One turn after another.
    pub const ALONE: Self = Self { turn: Duration::from_secs(2), rest: Duration::ZERO, most_turns: None };
}

/// What is recorded of Vulkan's work only on request, since it changes how that work runs.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct VulkanExtras {
    /// Times each draw. Its render pass is then a task around the draws.
    pub draws: bool,
    /// Counts the invocations and primitives of each dispatch and pass, or of each draw if those are timed.
    pub statistics: bool,
    /// Lets no dispatch, pass or copy begin before the one before it has ended.
    pub barriers: bool,
}
