/// What a span is. The numbers are those of the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Kind {
    /// Code that ran on a device.
    Kernel = 0,
    /// A transfer or a mapping of memory.
    Copy = 1,
    /// Memory set to a pattern.
    Fill = 2,
    /// A range that the program named.
    Task = 3,
    /// A call into a GPU API.
    Call = 4,
    /// One iteration: a frame or a training step.
    Frame = 5,
    /// A named instant.
    Marker = 6,
}

impl Kind {
    const BY_CODE: [Self; 7] =
        [Self::Kernel, Self::Copy, Self::Fill, Self::Task, Self::Call, Self::Frame, Self::Marker];

    #[inline]
    pub(crate) fn from_code(code: u8) -> Self {
        Self::BY_CODE.get(usize::from(code)).copied().unwrap_or(Self::Task)
    }

    /// Whether it keeps a device busy.
    #[inline]
    pub fn is_gpu_work(self) -> bool {
        matches!(self, Self::Kernel | Self::Copy | Self::Fill)
    }

    /// The name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Kernel => "kernel",
            Self::Copy => "copy",
            Self::Fill => "fill",
            Self::Task => "task",
            Self::Call => "call",
            Self::Frame => "frame",
            Self::Marker => "marker",
        }
    }
}

/// How far a span's times can be trusted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Status {
    /// Both ends were seen.
    #[default]
    Finished = 0,
    /// No valid end was seen. It is drawn to the last known time and kept out of duration statistics.
    Unfinished = 1,
    /// The duration was measured, but the source gave no start. Such spans are laid end to end.
    NoStart = 2,
}

impl Status {
    #[inline]
    pub(crate) fn from_code(code: u8) -> Self {
        [Self::Finished, Self::Unfinished, Self::NoStart].get(usize::from(code)).copied().unwrap_or(Self::Unfinished)
    }

    /// The name in snake case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Finished => "finished",
            Self::Unfinished => "unfinished",
            Self::NoStart => "no_start",
        }
    }

    /// Whether the duration is a measurement.
    #[inline]
    pub fn has_duration(self) -> bool {
        self != Self::Unfinished
    }
}

/// What a marker applies to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Scope {
    /// Its own track.
    #[default]
    Thread = 0,
    /// Its process.
    Process = 1,
    /// The whole run.
    Global = 2,
    /// The task that is open around it.
    Task = 3,
}

impl Scope {
    pub(crate) fn from_code(code: u8) -> Self {
        [Self::Thread, Self::Process, Self::Global, Self::Task].get(usize::from(code)).copied().unwrap_or_default()
    }

    /// The name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Thread => "thread",
            Self::Process => "process",
            Self::Global => "global",
            Self::Task => "task",
        }
    }
}

/// How a kernel was launched, as far as its source says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Shape {
    /// Blocks, or work groups, along each axis.
    pub grid: Option<[u64; 3]>,
    /// Threads in a block along each axis.
    pub block: Option<[u32; 3]>,
    /// Threads in all along each axis, where the API counts those: OpenCL's global size.
    pub work_items: Option<[u64; 3]>,
    /// Registers for each thread.
    pub registers: Option<u32>,
    /// Shared memory for each block.
    pub shared_bytes: Option<u32>,
}
