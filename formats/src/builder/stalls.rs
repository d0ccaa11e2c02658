//! Stall samples, and the code that they point to.

use std::io;
use std::path::Path;

use super::Builder;
use super::sorter::{RUN_LEN, Sortable, Sorter};
use crate::file::records::optional_id;
use crate::file::stall_records::{AddressRecord, AddressSampleRecord, SourceLineRecord, StallTurnRecord};
use crate::file::{Tag, Writer};
use crate::{AddressId, CodeAddress, SourceLine, StallTurn, StallTurnId, StrId};

pub(super) struct Stalls {
    turns: Vec<StallTurnRecord>,
    addresses: Vec<AddressRecord>,
    samples: Sorter<AddressSampleRecord>,
    lines: Vec<SourceLineRecord>,
}

impl Sortable for AddressSampleRecord {
    type Key = u32;

    fn key(&self) -> Self::Key {
        self.turn
    }
}

impl Stalls {
    pub fn new(folder: &Path) -> Self {
        Self { turns: Vec::new(), addresses: Vec::new(), samples: Sorter::new(folder, RUN_LEN), lines: Vec::new() }
    }

    pub fn write(self, writer: &mut Writer) -> io::Result<()> {
        if self.turns.is_empty() {
            return Ok(());
        }
        writer.section(Tag::STALL_TURNS, &self.turns)?;
        writer.section(Tag::CODE_ADDRESSES, &self.addresses)?;
        writer.section(Tag::SOURCE_LINES, &self.lines)?;
        writer.begin(Tag::ADDRESS_SAMPLES)?;
        self.samples.finish()?.iter().try_for_each(|sample| writer.append(&[sample]))
    }
}

impl Builder {
    /// Adds a turn of stall sampling. It does not say that anything was [unrecorded](Builder::unrecorded) meanwhile.
    pub fn stall_turn(&mut self, StallTurn { range, device }: StallTurn) -> StallTurnId {
        let track = self.metadata.tracks.iter().position(|track| device.is_some() && track.device == device);
        let range = range.shifted(track.and_then(|track| self.delays.get(track)).copied().unwrap_or(0));
        self.cover(range);
        let device = optional_id(device.map(|device| device.0));
        self.stalls.turns.push(StallTurnRecord { start: range.start, end: range.end, device, reserved: 0 });
        StallTurnId(self.stalls.turns.len() as u32 - 1)
    }

    /// Adds an address. Equal ones are not merged.
    pub fn code_address(&mut self, address: &CodeAddress<'_>) -> AddressId {
        let record = self.address_record(address);
        self.stalls.addresses.push(record);
        AddressId(self.stalls.addresses.len() as u32 - 1)
    }

    /// Replaces an address, to fill in what is learnt later.
    pub fn revise_code_address(&mut self, id: AddressId, address: &CodeAddress<'_>) {
        self.stalls.addresses[id.index()] = self.address_record(address);
    }

    fn address_record(&mut self, address: &CodeAddress<'_>) -> AddressRecord {
        AddressRecord {
            offset: address.offset,
            kernel: self.intern(address.kernel).0,
            file: self.intern(address.file).0,
            line: address.line.unwrap_or(0),
            instruction: self.intern(address.instruction).0,
        }
    }

    /// Says that `turn` found warps at `address` `count` times, waiting for `reason`.
    pub fn address_sample(&mut self, turn: StallTurnId, address: AddressId, reason: StrId, count: u64) {
        let record = AddressSampleRecord { turn: turn.0, address: address.0, reason: reason.0, reserved: 0, count };
        self.stalls.samples.push(record);
    }

    /// Keeps the text of a line.
    pub fn source_line(&mut self, line: &SourceLine<'_>) {
        let record =
            SourceLineRecord { file: self.intern(line.file).0, line: line.line, text: self.intern(line.text).0 };
        self.stalls.lines.push(record);
    }
}
