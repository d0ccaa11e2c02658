//! Finds the chunks of a journal, which may be damaged or still growing.

use std::collections::BTreeMap;
use std::ops::Range;

use super::layout::{BLOCK, CHUNK_MAGIC, ChunkHeader, Header};
use super::mapping::{Mapping, acquire, header};

const BLOCK_WORDS: usize = BLOCK / 8;

#[derive(Clone)]
pub struct Chunk {
    pub header: ChunkHeader,
    /// The words of the file that can hold its records.
    pub words: Range<usize>,
    /// The part of those that is to be read.
    pub unread: Range<usize>,
}

impl Chunk {
    /// Of the file, with its header.
    pub fn bytes(&self) -> Range<u64> {
        8 * (self.words.start - ChunkHeader::WORDS) as u64..8 * self.words.end as u64
    }
}

pub struct Chunks {
    /// Each writer's chunks, in order.
    pub by_writer: BTreeMap<u32, Vec<Chunk>>,
    /// Blocks that were cut off, or were neither free nor a chunk.
    pub damaged_blocks: u64,
    /// Where each free block starts.
    free: Vec<usize>,
}

impl Chunks {
    /// `filled` gives the words that may be other than zero.
    ///
    /// A chunk that is begun during a search is missed, and its later blocks look damaged. So the search is repeated
    /// until the free blocks are still free at its end. They are never freed again, so that comes soon.
    pub fn find(mapping: &Mapping, filled: impl Fn() -> Vec<Range<usize>>) -> Self {
        loop {
            let searched = filled();
            let found = Self::search(mapping, &searched);
            let is_free = |&at: &usize| acquire(&mapping.words()[at]) == 0;
            if found.free.iter().all(is_free) && found.has_searched(&searched, &filled(), mapping) {
                return found;
            }
        }
    }

    /// Whether no chunk has begun in what was a hole. Reading a file can fill its holes with zeros.
    fn has_searched(&self, searched: &[Range<usize>], filled: &[Range<usize>], mapping: &Mapping) -> bool {
        let count = |chunks: &Self| chunks.by_writer.values().map(Vec::len).sum::<usize>();
        searched == filled || count(self) == count(&Self::search(mapping, filled))
    }

    fn search(mapping: &Mapping, filled: &[Range<usize>]) -> Self {
        let words = mapping.words();
        // A file grows by whole blocks.
        let is_cut = !mapping.byte_len().is_multiple_of(BLOCK);
        let mut damaged_blocks = u64::from(is_cut);
        let mut by_writer = BTreeMap::<u32, Vec<Chunk>>::new();
        let mut free = Vec::new();
        let mut at = BLOCK_WORDS;
        for part in filled {
            at = at.max(part.start - part.start % BLOCK_WORDS);
            while let Some(rest) = words.get(at..).filter(|rest| at < part.end && rest.len() >= ChunkHeader::WORDS) {
                if acquire(&rest[0]) == 0 {
                    free.push(at);
                    at += BLOCK_WORDS;
                } else if let Some(header) = header(rest).filter(is_chunk) {
                    let stated = usize::try_from(header.bytes / 8).unwrap_or(usize::MAX);
                    damaged_blocks += u64::from(stated > rest.len() && !is_cut);
                    let words = at + ChunkHeader::WORDS..at + stated.min(rest.len());
                    at = words.end;
                    by_writer.entry(header.writer).or_default().push(Chunk { header, unread: words.clone(), words });
                } else {
                    damaged_blocks += 1;
                    at += BLOCK_WORDS;
                }
            }
        }
        by_writer.values_mut().for_each(|chunks| chunks.sort_by_key(|chunk| chunk.header.sequence));
        Self { by_writer, damaged_blocks, free }
    }
}

fn is_chunk(header: &ChunkHeader) -> bool {
    header.magic == CHUNK_MAGIC && header.bytes > 0 && header.bytes.is_multiple_of(BLOCK as u64)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::sync::atomic::Ordering::Relaxed;

    use super::*;
    use crate::collector::file::Journal;
    use crate::journal::layout::Clocks;

    #[test]
    fn chunks_that_are_begun_during_the_search_are_neither_damage_nor_passed_over() {
        let folder = tempfile::tempdir().unwrap();
        let journal = Journal::create(folder.path()).unwrap();
        let spare = Vec::from_iter((0..2000).map(|_| journal.acquire(0, 4 * BLOCK).unwrap()));
        let mapping = Mapping::open(journal.path()).unwrap();
        let begin_all = || {
            for (sequence, chunk) in (0..).zip(&spare) {
                let bytes = chunk.bytes as u64;
                let clocks = Clocks::default();
                let thread = [0; 16];
                chunk.publish(ChunkHeader {
                    magic: CHUNK_MAGIC,
                    bytes,
                    writer: 1,
                    sequence,
                    tid: 1,
                    after_loss: 0,
                    clocks,
                    thread,
                });
                chunk.words().iter().step_by(BLOCK_WORDS).skip(1).for_each(|word| word.store(1, Relaxed));
            }
        };
        std::thread::scope(|scope| {
            let writer = scope.spawn(begin_all);
            let mut is_last = false;
            while !std::mem::replace(&mut is_last, writer.is_finished()) {
                let found = Chunks::find(&mapping, || vec![mapping.all_words()]);
                assert_eq!(found.damaged_blocks, 0);
                assert!((0..).zip(found.by_writer.values().flatten()).all(|(at, chunk)| chunk.header.sequence == at));
            }
        });
        assert_eq!(Chunks::find(&mapping, || vec![mapping.all_words()]).by_writer[&1].len(), spare.len());
    }
}
