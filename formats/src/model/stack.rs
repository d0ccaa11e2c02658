use super::{StackId, TrackId};
use crate::TimeRange;

/// What a [`StackFrame`] stands for. The numbers are those of the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FrameKind {
    /// A function of C, C++, Rust or another compiled language.
    Native = 0,
    /// A Python function.
    Python = 1,
    /// An operator of a framework, such as `aten::mm`.
    Operator = 2,
    /// A node of a backward pass, such as `MmBackward0`.
    Backward = 3,
    /// A layer of a model, named by its class.
    Module = 4,
}

impl FrameKind {
    pub(crate) fn from_code(code: u8) -> Self {
        let all = [Self::Native, Self::Python, Self::Operator, Self::Backward, Self::Module];
        all.get(usize::from(code)).copied().unwrap_or(Self::Native)
    }
}

/// One place in a program. Text that is not known is empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct StackFrame<'a> {
    /// What it stands for.
    pub kind: FrameKind,
    /// The name of the function, operator, node or class.
    pub function: &'a str,
    /// The path of its source on the machine that ran it, which is a host detail.
    pub file: &'a str,
    /// The line that was running.
    pub line: Option<u32>,
    /// What it is part of: a binary's file name, or an installed Python file such as `torch/nn/functional.py`.
    pub library: &'a str,
    /// Whether it is the user's own code, and not that of something installed.
    pub is_own: bool,
}

impl<'a> StackFrame<'a> {
    /// A frame with only a name.
    pub fn new(kind: FrameKind, function: &'a str) -> Self {
        Self { kind, function, file: "", line: None, library: "", is_own: false }
    }

    /// Sets the place in the source.
    pub fn at(self, file: &'a str, line: Option<u32>) -> Self {
        Self { file, line, ..self }
    }

    /// Sets the library.
    pub fn in_library(self, library: &'a str) -> Self {
        Self { library, ..self }
    }

    /// Sets whether it is the user's own code.
    pub fn with_own(self, is_own: bool) -> Self {
        Self { is_own, ..self }
    }
}

/// What a thread was doing. The numbers are those of the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ThreadState {
    /// It ran, or was ready to.
    Running = 0,
    /// It slept, or waited for a lock, a file or another process.
    Waiting = 1,
}

/// A stretch in which each look at a thread found the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HostSample {
    /// The thread.
    pub track: TrackId,
    /// The time that those looks stand for. Its ends are known only to within the time between two of them.
    pub range: TimeRange,
    /// Whether it ran or waited.
    pub state: ThreadState,
    /// Where it was, if that could be read.
    pub stack: Option<StackId>,
}

impl HostSample {
    /// A sample.
    pub fn new(track: TrackId, range: TimeRange, state: ThreadState, stack: Option<StackId>) -> Self {
        Self { track, range, state, stack }
    }
}
