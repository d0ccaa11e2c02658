use serde::{Deserialize, Serialize};

/// What a span does for its program, beyond its [`Kind`](super::Kind). The numbers are those of the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// A kernel that exchanges data with other GPUs.
    Collective = 1,
    /// A call that returns only when earlier GPU work is done.
    BlockingWait = 2,
    /// A call that copies, and may return only when the copy is done.
    BlockingCopy = 3,
    /// A call that allocates device memory.
    Allocation = 4,
    /// A call that starts a kernel or a graph.
    Launch = 5,
    /// An operator of a framework, such as `aten::mm`.
    Operator = 6,
    /// A call of a Python function.
    PythonFrame = 7,
    /// One repeat of the program's main loop.
    Step = 8,
    /// A range that a library marks around its own work.
    Library = 9,
    /// The work of the profiler that made the file.
    Profiler = 10,
    /// A call that may return only when the display has taken a frame.
    DisplayWait = 11,
    /// A call that compiles a pipeline or a shader.
    Build = 12,
}

impl Role {
    const ALL: [Self; 12] = [
        Self::Collective,
        Self::BlockingWait,
        Self::BlockingCopy,
        Self::Allocation,
        Self::Launch,
        Self::Operator,
        Self::PythonFrame,
        Self::Step,
        Self::Library,
        Self::Profiler,
        Self::DisplayWait,
        Self::Build,
    ];

    /// 0 is no role, and so is one that a later version added.
    pub(crate) fn from_code(code: u8) -> Option<Self> {
        Self::ALL.into_iter().find(|&role| role as u8 == code)
    }
}

/// What a link means. The numbers are those of the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LinkKind {
    /// From the host to the GPU work that it asked for.
    Launch = 0,
    /// From a forward operator to its backward one.
    Autograd = 1,
    /// Any other cause and effect.
    Flow = 2,
}

impl LinkKind {
    pub(crate) fn from_code(code: u32) -> Self {
        [Self::Launch, Self::Autograd].get(code as usize).copied().unwrap_or(Self::Flow)
    }
}
