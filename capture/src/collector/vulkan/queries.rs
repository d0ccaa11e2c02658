//! The layer's own queries, and the pages of host memory that their results are copied to. Those of one block fill a page.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::abi::*;
use super::driver::{Create, Destroy, Driver, call};
use super::stock::{Loan, Stock};
use crate::collector::lock;

pub const PAGE_WORDS: usize = 128;
const PAGE_BYTES: u64 = PAGE_WORDS as u64 * 8;
const BLOCKS_IN_POOL: u32 = 32;
const PAGES_IN_BUFFER: u64 = 256;
/// So many query pools and buffers bound the memory that the layer takes from the program.
const MOST_OBJECTS: usize = 1024;

/// What a query gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Measure {
    Time,
    Compute,
    Graphics,
}

pub struct Statistic {
    bit: u32,
    pub name: &'static str,
    pub description: &'static str,
}

impl Measure {
    pub const COUNT: usize = 3;

    /// In the order of their bits, which is that of their results.
    pub fn statistics(self) -> &'static [Statistic] {
        match self {
            Self::Time => &[],
            Self::Compute => {
                &[Statistic { bit: 0x400, name: "compute_invocations", description: "Invocations of compute shaders" }]
            }
            Self::Graphics => &[
                Statistic { bit: 0x1, name: "vertices", description: "Vertices that were assembled" },
                Statistic { bit: 0x2, name: "primitives", description: "Primitives that were assembled" },
                Statistic { bit: 0x4, name: "vertex_invocations", description: "Invocations of vertex shaders" },
                Statistic {
                    bit: 0x40,
                    name: "primitives_after_clipping",
                    description: "Primitives that clipping left",
                },
                Statistic { bit: 0x80, name: "fragment_invocations", description: "Invocations of fragment shaders" },
            ],
        }
    }

    /// Of one result.
    pub fn words(self) -> usize {
        self.statistics().len().max(1)
    }

    pub fn queries_in_block(self) -> u32 {
        (PAGE_WORDS / self.words()) as u32
    }
}

#[derive(Clone, Copy)]
pub struct Query {
    pub pool: Handle,
    pub index: u32,
}

/// Consecutive queries, which belong to one recording of a command buffer.
pub struct Block {
    pub first: Loan<Query>,
    pub measure: Measure,
    /// How many submissions that use it are not known to be over, and the queue of the latest.
    pub runs: AtomicUsize,
    pub queue: AtomicU64,
}

#[derive(Clone, Copy)]
pub struct Page {
    pub buffer: Handle,
    pub offset: u64,
    address: usize,
}

impl Page {
    /// # Safety
    /// Its device is alive, and is not writing to it. There is no other reference to it.
    pub unsafe fn words<'a>(self) -> &'a mut [u64; PAGE_WORDS] {
        // SAFETY: the caller's promise. Mapped memory is aligned to 64 bytes.
        unsafe { &mut *std::ptr::with_exposed_provenance_mut(self.address) }
    }
}

/// All that the layer makes on one device.
pub struct Supplies {
    pub driver: Driver,
    /// Those that the host can read without flushing, the best first.
    memory_types: Vec<u32>,
    blocks: [Stock<Query>; Measure::COUNT],
    pages: Stock<Page>,
    made: Mutex<Vec<(Handle, Destroy)>>,
    bulk_objects: AtomicUsize,
}

impl Supplies {
    pub fn new(driver: Driver, memory_types: Vec<u32>) -> Self {
        Self {
            driver,
            memory_types,
            blocks: Default::default(),
            pages: Stock::default(),
            made: Mutex::default(),
            bulk_objects: AtomicUsize::new(0),
        }
    }

    /// Makes an object that lasts as long as the device.
    pub fn make<I>(&self, create: Create<I>, info: &I, destroy: Destroy) -> Option<Handle> {
        self.driver.create(create, info).inspect(|&made| lock(&self.made).push((made, destroy)))
    }

    /// The device must be idle.
    pub fn destroy(&self) {
        for (object, destroy) in lock(&self.made).drain(..).rev() {
            // SAFETY: it was made on this device, and nothing uses it any more.
            unsafe { destroy(self.driver.device, object, 0) };
        }
    }

    /// Failures count too, so that a device without memory is not asked at every command.
    fn may_grow(&self) -> Option<()> {
        (self.bulk_objects.fetch_add(1, Relaxed) < MOST_OBJECTS).then_some(())
    }

    pub fn block(&self, measure: Measure) -> Option<Arc<Block>> {
        let first = self.blocks[measure as usize].lend(|| {
            self.may_grow()?;
            let info = QueryPoolInfo {
                head: Head::new(kind::QUERY_POOL),
                flags: 0,
                query_type: if measure == Measure::Time { TIMESTAMP_QUERY } else { STATISTICS_QUERY },
                count: BLOCKS_IN_POOL * measure.queries_in_block(),
                statistics: measure.statistics().iter().map(|statistic| statistic.bit).sum(),
            };
            let pool = self.make(self.driver.core.create_query_pool, &info, self.driver.core.destroy_query_pool)?;
            Some((0..BLOCKS_IN_POOL).map(move |block| Query { pool, index: block * measure.queries_in_block() }))
        })?;
        Some(Arc::new(Block { first, measure, runs: AtomicUsize::new(0), queue: AtomicU64::new(0) }))
    }

    pub fn page(&self) -> Option<Loan<Page>> {
        self.pages.lend(|| {
            self.may_grow()?;
            let (buffer, start) = self.mapped_buffer(PAGES_IN_BUFFER * PAGE_BYTES)?;
            let offsets = (0..PAGES_IN_BUFFER).map(|page| page * PAGE_BYTES);
            Some(offsets.map(move |offset| Page { buffer, offset, address: start + offset as usize }))
        })
    }

    fn mapped_buffer(&self, bytes: u64) -> Option<(Handle, usize)> {
        const COPY_FROM_AND_TO: u32 = 3;
        let driver = &self.driver;
        let info = BufferInfo {
            head: Head::new(kind::BUFFER),
            flags: 0,
            bytes,
            usage: COPY_FROM_AND_TO,
            sharing: 0,
            family_count: 0,
            families: 0,
        };
        let buffer = self.make(driver.core.create_buffer, &info, driver.core.destroy_buffer)?;
        let mut needs = MemoryNeeds::default();
        call!(driver, get_needs(driver.device, buffer, &mut needs));
        let memory_type = self.memory_types.iter().copied().find(|index| needs.types >> index & 1 == 1)?;
        let info = MemoryInfo { head: Head::new(kind::MEMORY), bytes: needs.bytes, memory_type };
        let memory = self.make(driver.core.allocate_memory, &info, driver.core.free_memory)?;
        let mut start = 0;
        let is_mapped = call!(driver, bind_memory(driver.device, buffer, memory, 0)) == SUCCESS
            && call!(driver, map_memory(driver.device, memory, 0, WHOLE_SIZE, 0, &mut start)) == SUCCESS;
        is_mapped.then_some((buffer, start))
    }
}
