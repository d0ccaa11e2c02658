use super::{AddressId, DeviceId};
use crate::{StrId, TimeRange};

/// A stretch in which a GPU's warps were sampled for why they wait. The samples have no times of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StallTurn {
    /// When.
    pub range: TimeRange,
    /// The GPU.
    pub device: Option<DeviceId>,
}

impl StallTurn {
    /// A turn.
    pub fn new(range: TimeRange, device: Option<DeviceId>) -> Self {
        Self { range, device }
    }
}

/// An instruction of a kernel. Text that is not known is empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct CodeAddress<'a> {
    /// The name that the kernel's spans have. A kernel that ran only during turns has no spans.
    pub kernel: &'a str,
    /// In bytes from its first instruction.
    pub offset: u64,
    /// The path of its source on the machine that compiled it, which is a host detail.
    pub file: &'a str,
    /// The line that it was compiled from.
    pub line: Option<u32>,
    /// As the vendor's disassembler prints it.
    pub instruction: &'a str,
}

impl<'a> CodeAddress<'a> {
    /// An address of which nothing more is known.
    pub fn new(kernel: &'a str, offset: u64) -> Self {
        Self { kernel, offset, file: "", line: None, instruction: "" }
    }

    /// Sets the place in the source.
    pub fn at(self, file: &'a str, line: Option<u32>) -> Self {
        Self { file, line, ..self }
    }

    /// Sets the instruction.
    pub fn with_instruction(self, instruction: &'a str) -> Self {
        Self { instruction, ..self }
    }
}

/// How often a turn found a warp at one address for one reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AddressSample {
    /// The instruction that the warp was to issue next.
    pub address: AddressId,
    /// The vendor's name for it, such as `long_scoreboard`.
    pub reason: StrId,
    /// The number of samples.
    pub count: u64,
}

/// The text of a line at or near a [`CodeAddress`]. It is a host detail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceLine<'a> {
    /// As in [`CodeAddress::file`].
    pub file: &'a str,
    /// From 1.
    pub line: u32,
    /// Without its ending.
    pub text: &'a str,
}

impl<'a> SourceLine<'a> {
    /// A line.
    pub fn new(file: &'a str, line: u32, text: &'a str) -> Self {
        Self { file, line, text }
    }
}
