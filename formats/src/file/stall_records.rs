//! The records of the sections on stalls.

use bytemuck::{Pod, Zeroable};

use crate::Nanos;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct StallTurnRecord {
    pub start: Nanos,
    pub end: Nanos,
    /// An [`optional_id`](super::records::optional_id).
    pub device: u32,
    pub reserved: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct AddressRecord {
    pub offset: u64,
    pub kernel: u32,
    pub file: u32,
    /// 0 if it is not known.
    pub line: u32,
    pub instruction: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct AddressSampleRecord {
    pub turn: u32,
    pub address: u32,
    pub reason: u32,
    pub reserved: u32,
    pub count: u64,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct SourceLineRecord {
    pub file: u32,
    pub line: u32,
    pub text: u32,
}
