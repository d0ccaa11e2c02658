//! Appends records to a chunk that one thread owns: a few stores, with no lock, allocation or system call.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering, compiler_fence};

use super::file::{Journal, Mapping};
use super::{clock, sys};
use crate::journal::layout::*;

/// The cursor while a record is being written. A signal handler that finds it drops its own event.
const BUSY: usize = usize::MAX;
/// With the disk full, space is asked for again once in this many events.
const RETRY_EVERY: u32 = 4096;

/// Where a [`Writer`] gets its chunks.
pub trait Source {
    fn journal(&self) -> Option<Arc<Journal>>;
}

impl Source for Arc<Journal> {
    fn journal(&self) -> Option<Arc<Journal>> {
        Some(self.clone())
    }
}

/// It has no destructor, so that a thread-local one needs no check before use: call [`Writer::close`].
pub struct Writer<S> {
    cursor: Cell<usize>,
    limit: Cell<usize>,
    suspended_cursor: Cell<usize>,
    /// The cycle count in the chunk's header.
    chunk_cycles: Cell<u64>,
    chunk: Cell<Option<ManuallyDrop<Mapping>>>,
    number: Cell<u32>,
    sequence: Cell<u32>,
    lost: Cell<u32>,
    source: S,
}

impl<S: Source> Writer<S> {
    pub const fn new(source: S) -> Self {
        Self {
            cursor: Cell::new(0),
            limit: Cell::new(0),
            suspended_cursor: Cell::new(0),
            chunk_cycles: Cell::new(0),
            chunk: Cell::new(None),
            number: Cell::new(0),
            sequence: Cell::new(0),
            lost: Cell::new(0),
            source,
        }
    }

    /// Kept apart from [`Writer::write_with`], whose code for texts is too large to inline.
    #[inline(always)]
    pub fn write<P: Payload>(&self, subject: Subject, payload: P) {
        let words = payload.words();
        self.append(1 + words.as_ref().len(), |out| encode_record(P::TAG, subject, words.as_ref(), out));
    }

    /// Begins the task `name` now, or with [`INLINE`] ends one.
    ///
    /// In a flood of tasks the dearest thing is fresh pages, so where it can this writes a [`BRIEF`] record of one
    /// word. All that is rare is one tail call, so that the usual path saves no register.
    #[inline(always)]
    pub fn write_task_edge(&self, name: u32) {
        let at = self.cursor.replace(BUSY);
        compiler_fence(Ordering::SeqCst);
        if at < self.limit.get()
            && clock::uses_cycles()
            && let Ok(domain) = u16::try_from(name)
            && let Ok(elapsed) = u32::try_from(clock::cycles().wrapping_sub(self.chunk_cycles.get()))
        {
            // SAFETY: the word lies in this writer's mapped chunk, past everything written so far.
            unsafe { AtomicU64::from_ptr(std::ptr::with_exposed_provenance_mut(at)) }
                .store(head(BRIEF, 0, Subject { domain, name: elapsed }), Ordering::Release);
            compiler_fence(Ordering::SeqCst);
            self.cursor.set(at + 8);
        } else {
            self.write_task_edge_in_full(at, name);
        }
    }

    /// It has the C convention because that cannot unwind, which lets the call be a jump.
    #[cold]
    #[inline(never)]
    extern "C" fn write_task_edge_in_full(&self, at: usize, name: u32) {
        self.cursor.set(at);
        match name {
            INLINE => self.write(Subject::NONE, End { time: clock::now() }),
            _ => self.write(Subject::named(name), Begin { time: clock::now() }),
        }
    }

    /// Writes a record and its texts, all or none.
    #[inline(always)]
    pub fn write_with<P: Payload>(&self, texts: &[&[u8]], subject: Subject, payload: P) {
        let words = payload.words();
        self.append(encoded_words(texts, words.as_ref()), |out| encode(texts, P::TAG, subject, words.as_ref(), out));
    }

    /// Writes records that are already encoded.
    pub fn write_encoded(&self, records: &[u64]) {
        self.append(records.len(), |out| {
            out.split_first().zip(records.split_first()).into_iter().for_each(|((head, rest), (&first, others))| {
                rest.iter().zip(others).for_each(|(slot, &word)| slot.store(word, Ordering::Relaxed));
                head.store(first, Ordering::Release);
            });
        });
    }

    #[inline(always)]
    fn append(&self, words: usize, fill: impl FnOnce(&[AtomicU64])) {
        let mut at = self.cursor.replace(BUSY);
        compiler_fence(Ordering::SeqCst);
        if at.saturating_add(words * 8) > self.limit.get() {
            let Some(fresh) = self.next_chunk(at, words * 8) else { return };
            at = fresh;
        }
        // SAFETY: the words lie in this writer's mapped chunk, past everything written so far.
        fill(unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(at), words) });
        compiler_fence(Ordering::SeqCst);
        self.cursor.set(at + words * 8);
    }

    #[cold]
    #[inline(never)]
    fn next_chunk(&self, at: usize, bytes: usize) -> Option<usize> {
        let start = super::contained(|| {
            let journal = self.source.journal()?;
            let start = (at != BUSY).then(|| self.replace_chunk(&journal, bytes)).flatten();
            start.or_else(|| {
                journal.count_dropped();
                None
            })
        });
        if start.is_none() {
            self.cursor.set(at);
        }
        start
    }

    fn replace_chunk(&self, journal: &Arc<Journal>, bytes: usize) -> Option<usize> {
        let previous = self.release(journal);
        let lost = self.lost.replace(self.lost.get().wrapping_add(1));
        let chunk =
            lost.is_multiple_of(RETRY_EVERY).then(|| journal.acquire(previous, size_of::<ChunkHeader>() + bytes))??;
        self.lost.set(0);
        if self.number.get() == 0 {
            self.number.set(journal.next_writer());
        }
        let header = ChunkHeader {
            magic: 0,
            bytes: chunk.bytes as u64,
            writer: self.number.get(),
            sequence: self.sequence.replace(self.sequence.get() + 1),
            tid: sys::gettid() as u32,
            after_loss: (lost > 0).into(),
            clocks: clock::pair(),
            thread: sys::thread_name(),
        };
        // SAFETY: the chunk is ours, aligned, and longer than its header.
        unsafe {
            chunk.start.cast::<ChunkHeader>().write(header);
            AtomicU64::from_ptr(chunk.start).store(CHUNK_MAGIC, Ordering::Release);
        }
        let start = chunk.start.expose_provenance();
        self.limit.set(start + chunk.bytes);
        self.chunk_cycles.set(header.clocks.cycles);
        self.chunk.set(Some(ManuallyDrop::new(chunk)));
        Some(start + size_of::<ChunkHeader>())
    }

    /// Gives the chunk back, and returns its size.
    fn release(&self, journal: &Journal) -> usize {
        self.limit.set(0);
        let Some(chunk) = self.chunk.take().map(ManuallyDrop::into_inner) else { return 0 };
        let bytes = chunk.bytes;
        journal.retire(chunk);
        bytes
    }

    /// Unmaps the chunk. A later record starts another.
    pub fn close(&self) {
        if self.limit.get() != 0
            && let Some(journal) = self.source.journal()
        {
            self.release(&journal);
        }
    }

    /// Drops and counts records until [`Writer::resume`].
    pub fn suspend(&self) {
        self.suspended_cursor.set(self.cursor.replace(BUSY));
    }

    pub fn resume(&self) {
        self.cursor.set(self.suspended_cursor.get());
    }

    /// In a forked child, leaves the parent's chunk alone and starts afresh.
    pub fn forget(&self) {
        self.cursor.set(0);
        self.limit.set(0);
        self.chunk.set(None);
        [&self.number, &self.sequence, &self.lost].into_iter().for_each(|cell| cell.set(0));
    }
}

#[inline(always)]
fn pieces(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    // Empty text still takes a record, to keep its place.
    text[..text.len().min(MAX_TEXT)].chunks(TEXT_PIECE).chain(text.is_empty().then_some(text))
}

#[inline(always)]
fn encoded_words(texts: &[&[u8]], payload: &[u64]) -> usize {
    let text_words: usize = texts.iter().flat_map(|text| pieces(text)).map(|piece| 1 + piece.len().div_ceil(8)).sum();
    text_words + 1 + payload.len()
}

/// Fills `out`, which is [`encoded_words`] long.
#[inline(always)]
fn encode(texts: &[&[u8]], tag: u8, subject: Subject, payload: &[u64], mut out: &[AtomicU64]) {
    for text in texts {
        for (index, piece) in pieces(text).enumerate() {
            let words = piece.len().div_ceil(8);
            for (slot, bytes) in out[1..].iter().zip(piece.chunks(8)) {
                let mut word = [0; 8];
                word[..bytes.len()].copy_from_slice(bytes);
                slot.store(u64::from_le_bytes(word), Ordering::Relaxed);
            }
            let about = Subject { domain: (index > 0).into(), name: piece.len() as u32 };
            out[0].store(head(TEXT, words, about), Ordering::Release);
            out = &out[1 + words..];
        }
    }
    encode_record(tag, subject, payload, out);
}

#[inline(always)]
fn encode_record(tag: u8, subject: Subject, payload: &[u64], out: &[AtomicU64]) {
    out[1..].iter().zip(payload).for_each(|(slot, &word)| slot.store(word, Ordering::Relaxed));
    out[0].store(head(tag, payload.len(), subject), Ordering::Release);
}

/// A record and its texts, for [`Writer::write_encoded`].
pub fn encoded<P: Payload>(texts: &[&[u8]], subject: Subject, payload: P) -> Vec<u64> {
    let words = payload.words();
    let out: Vec<AtomicU64> = (0..encoded_words(texts, words.as_ref())).map(|_| AtomicU64::new(0)).collect();
    encode(texts, P::TAG, subject, words.as_ref(), &out);
    out.into_iter().map(AtomicU64::into_inner).collect()
}
