//! The `.kscope` container. `docs/trace-format.md` gives every byte.
//!
//! ```text
//! header (64 bytes) | sections, each aligned to 64 | section table
//! ```
//! The header checks itself and the table, the table checks each section, and padding is zero.

#[cfg(unix)]
mod guard;
mod mapping;
pub(crate) mod metadata;
mod reader;
pub(crate) mod records;
pub(crate) mod stall_records;
pub(crate) mod unpublished;
mod writer;

use bytemuck::{Pod, Zeroable};
pub use mapping::map_file;
pub(crate) use mapping::{map_open_file, map_part, scratch_map};
pub(crate) use reader::Container;
pub(crate) use writer::{Column, Writer};

#[cfg(target_endian = "big")]
compile_error!("traces are little-endian and are read in place");

/// The first bytes of a trace. The line ending shows a transfer in text mode.
pub const MAGIC: [u8; 8] = *b"KSCOPE\r\n";

/// The format version that is written. Every version up to it is read.
pub const FORMAT_VERSION: u32 = 1;

pub(crate) const ALIGNMENT: u64 = 64;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    magic: [u8; 8],
    version: u32,
    section_count: u32,
    table_offset: u64,
    file_len: u64,
    table_checksum: u64,
    reserved: [u64; 2],
    checksum: u64,
}

impl Header {
    fn own_checksum(&self) -> u64 {
        checksum(&bytemuck::bytes_of(self)[..std::mem::offset_of!(Self, checksum)])
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Entry {
    tag: Tag,
    /// Which batch of events the section belongs to. A finished trace is the single segment 0.
    segment: u32,
    offset: u64,
    len: u64,
    checksum: u64,
}

/// The type of a section. A reader passes over those it does not know, and takes an absent one as empty.
#[derive(Clone, Copy, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct Tag([u8; 4]);

impl Tag {
    pub const METADATA: Self = Self(*b"META");
    pub const STRING_ENDS: Self = Self(*b"STRE");
    pub const STRING_BYTES: Self = Self(*b"STRB");
    pub const LABELS: Self = Self(*b"LABL");
    pub const ROLES: Self = Self(*b"ROLE");
    pub const LABEL_EXTRAS: Self = Self(*b"LEXT");
    pub const SHAPES: Self = Self(*b"SHAP");
    pub const LANES: Self = Self(*b"LANE");
    pub const GROUPS: Self = Self(*b"GRUP");
    pub const GROUP_ROWS: Self = Self(*b"GROW");
    pub const SPAN_STARTS: Self = Self(*b"SBEG");
    pub const SPAN_ENDS: Self = Self(*b"SEND");
    pub const SPAN_LABELS: Self = Self(*b"SLAB");
    pub const SPAN_ARGS: Self = Self(*b"SARG");
    pub const SPAN_NODES: Self = Self(*b"SPYR");
    pub const SPAN_VALUES: Self = Self(*b"SVAL");
    pub const ARG_BYTES: Self = Self(*b"ARGB");
    pub const LINKS_OUT: Self = Self(*b"LOUT");
    pub const LINKS_IN: Self = Self(*b"LKIN");
    pub const LINK_KINDS: Self = Self(*b"LKND");
    pub const STACK_FRAMES: Self = Self(*b"FRAM");
    pub const STACKS: Self = Self(*b"STAK");
    pub const HOST_SAMPLES: Self = Self(*b"HSMP");
    pub const UNRECORDED: Self = Self(*b"UNRC");
    pub const STALL_TURNS: Self = Self(*b"TURN");
    pub const CODE_ADDRESSES: Self = Self(*b"ADDR");
    pub const ADDRESS_SAMPLES: Self = Self(*b"ASMP");
    pub const SOURCE_LINES: Self = Self(*b"SRCL");
    pub const SERIES: Self = Self(*b"CSER");
    pub const SAMPLE_STARTS: Self = Self(*b"CBEG");
    pub const SAMPLE_ENDS: Self = Self(*b"CEND");
    pub const SAMPLE_VALUES: Self = Self(*b"CVAL");
    pub const SAMPLE_NODES: Self = Self(*b"CPYR");
}

impl std::fmt::Display for Tag {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "section {}", self.0.escape_ascii())
    }
}

fn checksum(bytes: &[u8]) -> u64 {
    xxhash_rust::xxh3::xxh3_64(bytes)
}
