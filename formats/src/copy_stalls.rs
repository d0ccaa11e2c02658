//! Copies the stall samples of a stretch of a trace.

use foldhash::{HashMap, HashSet};

use crate::copy::Transfer;
use crate::{AddressId, Builder, CodeAddress, SourceLine, StallTurn};

impl Transfer<'_> {
    /// A turn stays whole, since its samples have no times. Only the code that they point to is copied.
    pub(crate) fn copy_stalls(&self, builder: &mut Builder) {
        let mut addresses = HashMap::default();
        let mut reasons = HashMap::default();
        for (id, turn) in self.trace.stall_turns().filter(|(_, turn)| turn.range.overlaps(self.range)) {
            let copy = builder.stall_turn(StallTurn::new(turn.range.shifted(self.offset), self.device(turn.device)));
            for sample in self.trace.address_samples(id) {
                let address =
                    *addresses.entry(sample.address).or_insert_with(|| self.copy_address(sample.address, builder));
                let reason =
                    *reasons.entry(sample.reason).or_insert_with(|| builder.intern(self.trace.text(sample.reason)));
                builder.address_sample(copy, address, reason, sample.count);
            }
        }
        let files = HashSet::from_iter(addresses.into_keys().map(|id| self.trace.code_address(id).file));
        for line in self.trace.source_lines().filter(|line| files.contains(line.file)) {
            if let Some(text) = &self.wording.code(line.text) {
                builder.source_line(&SourceLine { file: &self.wording.file(line.file), text, ..line });
            }
        }
    }

    fn copy_address(&self, id: AddressId, builder: &mut Builder) -> AddressId {
        let address = self.trace.code_address(id);
        let kernel = &self.wording.text(address.kernel);
        let file = &self.wording.file(address.file);
        let instruction = &self.wording.code(address.instruction).unwrap_or_default();
        builder.code_address(&CodeAddress { kernel, file, instruction, ..address })
    }
}
