//! Adds a sample's blocks up over their instances, and writes the totals.

use kernscope_formats::Meaning;
use kernscope_formats::vendor::Fields;
use kernscope_formats::vendor::mali::{Block, Slot};

use super::Hardware;
use crate::journal::layout::NANOS;
use crate::sampler::{CounterNumber, Offer, Sink};

/// In a dump of vinstr or panfrost: 64 counters of 32 bits.
const BLOCK_BYTES: usize = 256;

#[derive(Clone, Copy)]
enum Total {
    Absent,
    Sum(u64),
    Saturated,
}

pub struct Counts {
    slots: Vec<(Slot, Total)>,
    counters: Vec<CounterNumber>,
    /// The cycles of the top-level clock, busy or not, which only `kinstr_prfcnt` gives.
    pub clock: Option<CounterNumber>,
}

impl Hardware {
    /// A dump's blocks in order. A hole in the core mask takes up one too.
    fn blocks(self) -> impl Iterator<Item = Option<Block>> {
        let cores = (0..64 - self.core_mask.leading_zeros())
            .map(move |core| (self.core_mask >> core & 1 == 1).then_some(Block::Core));
        let slices = std::iter::repeat_n(Block::Memory, self.l2_slices as usize);
        [Block::FrontEnd, Block::Tiler].into_iter().chain(slices).map(Some).chain(cores)
    }

    pub(super) fn dump_bytes(self) -> usize {
        self.blocks().count() * BLOCK_BYTES
    }
}

impl Counts {
    pub fn new(slots: Vec<Slot>) -> Self {
        Self { slots: slots.into_iter().map(|slot| (slot, Total::Absent)).collect(), counters: Vec::new(), clock: None }
    }

    /// The metric pack describes them, so that the trace need not.
    pub fn define(&mut self, define: impl Fn(&Offer) -> CounterNumber) {
        let count = |name: &str, unit, about| define(&Offer::new(name, "Cores", unit, Meaning::Count, about));
        self.counters = self.slots.iter().map(|(slot, _)| count(&slot.name, "", "")).collect();
        self.clock = Some(count("mali.clock_cycles", "cycle", "Cycles of the GPU's clock, busy or not"));
    }

    /// A bit for each wanted counter of a block.
    pub fn mask(&self, block: Block) -> u128 {
        let own = self.slots.iter().filter(|(slot, _)| slot.block == block);
        own.fold(0, |mask, (slot, _)| mask | 1_u128.unbounded_shl(slot.index.into()))
    }

    /// Adds one instance of a block. `value` reads a counter by its index; `full` is where the counters stick.
    pub fn add_block(&mut self, block: Block, full: u64, value: impl Fn(u8) -> Option<u64>) {
        for (slot, total) in self.slots.iter_mut().filter(|(slot, _)| slot.block == block) {
            *total = match (*total, value(slot.index)) {
                (total, None) => total,
                (Total::Absent, Some(value)) if value < full => Total::Sum(value),
                (Total::Sum(sum), Some(value)) if value < full => Total::Sum(sum.saturating_add(value)),
                _ => Total::Saturated,
            };
        }
    }

    pub fn add_dump(&mut self, hardware: Hardware, dump: &[u8]) {
        for (block, values) in hardware.blocks().zip(dump.chunks_exact(BLOCK_BYTES)) {
            let value = |index: u8| values.u32_at(4 * usize::from(index)).map(u64::from);
            block.inspect(|&block| self.add_block(block, u32::MAX.into(), value));
        }
    }

    /// Ends a sample, between two times of `CLOCK_MONOTONIC_RAW`.
    pub fn write(&mut self, (start, end): (u64, u64), sink: &Sink) {
        for ((slot, total), &counter) in self.slots.iter_mut().zip(&self.counters) {
            match std::mem::replace(total, Total::Absent) {
                Total::Sum(sum) => {
                    sink.sample(counter, (start | NANOS, end | NANOS), sum.unbounded_shl(slot.shift.into()))
                }
                Total::Saturated => sink.problem(
                    "counter_saturated",
                    1,
                    "counters were full and are left out: sample with a shorter period",
                ),
                Total::Absent => {}
            }
        }
    }
}
