//! A journal in memory. Its process may still be writing, so it is seen only as atomic words.

#![allow(unsafe_code)]

use std::fs::File;
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering, fence};

use kernscope_formats::{Error, Result};
use memmap2::{MmapOptions, MmapRaw};

use super::layout::Header;

pub struct Mapping(MmapRaw);

impl Mapping {
    pub fn open(path: &Path) -> Result<Self> {
        let map = File::open(path).and_then(|file| MmapOptions::new().map_raw_read_only(&file));
        map.map(Self).map_err(Error::io("read", path))
    }

    pub fn byte_len(&self) -> usize {
        self.0.len()
    }

    pub fn all_words(&self) -> Range<usize> {
        0..self.0.len() / 8
    }

    /// The memory is read-only, which allows relaxed loads and no other atomic operation.
    pub fn words(&self) -> &[AtomicU64] {
        // SAFETY: the mapping is aligned and lives as long as `self`, and its writers store whole words atomically.
        unsafe { std::slice::from_raw_parts(self.0.as_ptr().cast(), self.0.len() / 8) }
    }
}

#[cfg(target_os = "linux")]
impl Mapping {
    /// Those that are in no hole of the file at `path`, or all if the system cannot tell.
    pub fn filled_words(&self, path: &Path) -> Vec<Range<usize>> {
        use rustix::fs::{SeekFrom, seek};
        use rustix::io::Errno;

        let list = || {
            let file = File::open(path)?;
            let mut filled = Vec::new();
            let mut end = 0;
            while end < self.0.len() as u64 {
                let start = match seek(&file, SeekFrom::Data(end)) {
                    Err(Errno::NXIO) => break,
                    found => found?,
                };
                end = seek(&file, SeekFrom::Hole(start))?;
                filled.push(start as usize / 8..end as usize / 8);
            }
            std::io::Result::Ok(filled)
        };
        list().unwrap_or_else(|_| vec![self.all_words()])
    }

    /// Takes pages that have been read out of this process's resident memory.
    pub fn release(&self, bytes: Range<u64>) {
        let advice = memmap2::UncheckedAdvice::DontNeed;
        let len = (bytes.end - bytes.start) as usize;
        // SAFETY: the mapping is shared and read-only, so its pages come back from the file unchanged.
        unsafe { self.0.unchecked_advise_range(advice, bytes.start as usize, len) }.ok();
    }
}

/// Elsewhere a journal is a copy, which is read once.
#[cfg(not(target_os = "linux"))]
impl Mapping {
    pub fn filled_words(&self, _: &Path) -> Vec<Range<usize>> {
        vec![self.all_words()]
    }

    pub fn release(&self, _: Range<u64>) {}
}

/// Loads a word that publishes others: a header's magic, or a record's head.
#[inline]
pub fn acquire(word: &AtomicU64) -> u64 {
    let value = word.load(Ordering::Relaxed);
    fence(Ordering::Acquire);
    value
}

/// Copies the header that `words` start with.
pub fn header<H: Header>(words: &[AtomicU64]) -> Option<H> {
    let copy: Vec<u64> = words.get(..H::WORDS)?.iter().map(acquire).collect();
    // SAFETY: the copy is as long as a header, and any words are a valid one.
    Some(unsafe { copy.as_ptr().cast::<H>().read() })
}
