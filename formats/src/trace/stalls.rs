//! Stall samples, and the code that they point to.

use super::Trace;
use crate::file::records::decode_id;
use crate::{AddressId, AddressSample, CodeAddress, DeviceId, SourceLine, StallTurn, StallTurnId, StrId, TimeRange};

impl Trace {
    /// The turns in which stalls were sampled. Those of different GPUs may overlap.
    pub fn stall_turns(&self) -> impl Iterator<Item = (StallTurnId, StallTurn)> {
        (0..).map(StallTurnId).zip(self.stall_turn_records().iter().map(|record| StallTurn {
            range: TimeRange::new(record.start, record.end).clip(self.range()),
            device: decode_id(record.device).map(DeviceId).filter(|device| device.index() < self.devices().len()),
        }))
    }

    /// What one turn found. An address and a reason may come more than once.
    pub fn address_samples(&self, turn: StallTurnId) -> impl Iterator<Item = AddressSample> {
        let all = self.address_sample_records();
        let later = &all[all.partition_point(|record| record.turn < turn.0)..];
        let own = later.iter().take_while(move |record| record.turn == turn.0);
        let samples = own.map(|record| AddressSample {
            address: AddressId(record.address),
            reason: StrId(record.reason),
            count: record.count,
        });
        samples.filter(|sample| sample.address.index() < self.code_address_count())
    }

    /// The number of sampled addresses. Their ids run from 0 up to it.
    pub fn code_address_count(&self) -> usize {
        self.address_records().len()
    }

    /// One address.
    pub fn code_address(&self, id: AddressId) -> CodeAddress<'_> {
        let record = &self.address_records()[id.index()];
        CodeAddress {
            kernel: self.text(StrId(record.kernel)),
            offset: record.offset,
            file: self.text(StrId(record.file)),
            line: Some(record.line).filter(|&line| line > 0),
            instruction: self.text(StrId(record.instruction)),
        }
    }

    /// The text of the sampled lines, and of those around them. A line may come more than once.
    pub fn source_lines(&self) -> impl Iterator<Item = SourceLine<'_>> {
        self.source_line_records().iter().map(|record| SourceLine {
            file: self.text(StrId(record.file)),
            line: record.line,
            text: self.text(StrId(record.text)),
        })
    }
}
