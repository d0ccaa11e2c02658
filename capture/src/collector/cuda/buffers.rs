//! The buffers that CUPTI fills with records.
//!
//! They lie in the program's heap, so a stray write there would be the program's crash. Each has slack behind the
//! size that CUPTI is told, and none is ever freed: the one that has rested longest is used again.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Mutex;

use crate::collector::lock;

const SLACK_WORDS: usize = 128;
/// A buffer is used again only after this many others of its size have come back.
const RESTING: usize = 8;

#[derive(Default)]
pub struct Buffers {
    /// Addresses, by size in bytes.
    free: Mutex<BTreeMap<usize, VecDeque<usize>>>,
}

impl Buffers {
    /// A zeroed buffer. `bytes` is a power of two, so that there are few sizes.
    pub fn take(&self, bytes: usize) -> *mut u64 {
        let rested = lock(&self.free).get_mut(&bytes).filter(|free| free.len() > RESTING).and_then(VecDeque::pop_front);
        match rested.map(std::ptr::with_exposed_provenance_mut::<u64>) {
            Some(buffer) => {
                // SAFETY: it was made with this size, and nobody else has it now.
                unsafe { buffer.write_bytes(0, bytes / 8) };
                buffer
            }
            None => vec![0; bytes / 8 + SLACK_WORDS].leak().as_mut_ptr(),
        }
    }

    /// # Safety
    /// `buffer` came from [`Buffers::take`] with this size.
    pub unsafe fn give_back(&self, buffer: *mut u64, bytes: usize) {
        lock(&self.free).entry(bytes).or_default().push_back(buffer.expose_provenance());
    }
}
