//! Appends records to a chunk that one thread owns: a few stores, with no lock, allocation or system call.
//!
//! A signal handler on that thread may write too, between any two instructions. So the writer's fields are read and
//! changed only between [`Writer::enter`] and [`Writer::leave`], and a handler that comes then drops its own event.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering, compiler_fence};

use super::file::{Journal, Mapping};
use super::{clock, sys};
use crate::journal::encoding::{encode, encode_record, encoded_words};
use crate::journal::layout::*;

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
    is_busy: AtomicBool,
    cursor: Cell<usize>,
    limit: Cell<usize>,
    /// The limit for [`BRIEF`] records, which is 0 unless times are cycle counts.
    brief_limit: Cell<usize>,
    /// Whether [`Writer::suspend`] made it busy, and not an event that it interrupted.
    is_suspended: Cell<bool>,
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
            is_busy: AtomicBool::new(false),
            cursor: Cell::new(0),
            limit: Cell::new(0),
            brief_limit: Cell::new(0),
            is_suspended: Cell::new(false),
            chunk_cycles: Cell::new(0),
            chunk: Cell::new(None),
            number: Cell::new(0),
            sequence: Cell::new(0),
            lost: Cell::new(0),
            source,
        }
    }

    /// Makes the writer busy, or returns false if it already is.
    ///
    /// A handler that comes between the load and the store is over before any field is read, so no swap is needed.
    #[inline(always)]
    fn enter(&self) -> bool {
        if self.is_busy.load(Ordering::Relaxed) {
            return false;
        }
        self.is_busy.store(true, Ordering::Relaxed);
        compiler_fence(Ordering::SeqCst);
        true
    }

    #[inline(always)]
    fn leave(&self) {
        compiler_fence(Ordering::SeqCst);
        self.is_busy.store(false, Ordering::Relaxed);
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
        if !self.enter() {
            return self.write_task_edge_in_full(name);
        }
        let at = self.cursor.get();
        if at < self.brief_limit.get()
            && let Ok(domain) = u16::try_from(name)
            && let Ok(elapsed) = u32::try_from(clock::cycles().wrapping_sub(self.chunk_cycles.get()))
        {
            // SAFETY: the word lies in this writer's mapped chunk, past everything written so far.
            unsafe { AtomicU64::from_ptr(std::ptr::with_exposed_provenance_mut(at)) }
                .store(head(BRIEF, 0, Subject { domain, name: elapsed }), Ordering::Release);
            self.cursor.set(at + 8);
            self.leave();
        } else {
            self.leave();
            self.write_task_edge_in_full(name);
        }
    }

    /// It has the C convention because that cannot unwind, which lets the call be a jump.
    #[cold]
    #[inline(never)]
    extern "C" fn write_task_edge_in_full(&self, name: u32) {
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
        let Some((&head, rest)) = records.split_first() else { return };
        self.append(records.len(), |out| {
            out[1..].iter().zip(rest).for_each(|(slot, &word)| slot.store(word, Ordering::Relaxed));
            out[0].store(head, Ordering::Release);
        });
    }

    #[inline(always)]
    fn append(&self, words: usize, fill: impl FnOnce(&[AtomicU64])) {
        if !self.enter() {
            return self.count_dropped();
        }
        let bytes = words * 8;
        if self.cursor.get() + bytes <= self.limit.get() || self.make_room(bytes) {
            let at = self.cursor.get();
            // SAFETY: the words lie in this writer's mapped chunk, past everything written so far.
            fill(unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(at), words) });
            self.cursor.set(at + bytes);
        }
        self.leave();
    }

    #[cold]
    #[inline(never)]
    fn count_dropped(&self) {
        super::contained(|| self.source.journal().map(|journal| journal.count_dropped()));
    }

    /// Starts a chunk that has room for `bytes`, or else counts their event as dropped and returns false.
    #[cold]
    #[inline(never)]
    fn make_room(&self, bytes: usize) -> bool {
        super::contained(|| {
            let Some(journal) = self.source.journal() else { return false };
            let previous = self.release(&journal);
            let lost = self.lost.get();
            let wanted = size_of::<ChunkHeader>() + bytes;
            let Some(chunk) = lost.is_multiple_of(RETRY_EVERY).then(|| journal.acquire(previous, wanted)).flatten()
            else {
                self.lost.set(lost.wrapping_add(1));
                journal.count_dropped();
                return false;
            };
            self.start(chunk, &journal);
            true
        })
    }

    fn start(&self, chunk: Mapping, journal: &Journal) {
        if self.number.get() == 0 {
            self.number.set(journal.next_writer());
        }
        let header = ChunkHeader {
            magic: CHUNK_MAGIC,
            bytes: chunk.bytes as u64,
            writer: self.number.get(),
            sequence: self.sequence.replace(self.sequence.get() + 1),
            tid: sys::gettid() as u32,
            after_loss: (self.lost.take() > 0).into(),
            clocks: clock::pair(),
            thread: sys::thread_name(),
        };
        chunk.publish(header);
        let start = chunk.start.expose_provenance();
        self.cursor.set(start + size_of::<ChunkHeader>());
        self.limit.set(start + chunk.bytes);
        self.brief_limit.set(if clock::uses_cycles() { self.limit.get() } else { 0 });
        self.chunk_cycles.set(header.clocks.cycles);
        self.chunk.set(Some(ManuallyDrop::new(chunk)));
    }

    fn take_chunk(&self) -> Option<ManuallyDrop<Mapping>> {
        self.limit.set(0);
        self.brief_limit.set(0);
        self.chunk.take()
    }

    /// Gives the chunk back, and returns its size.
    fn release(&self, journal: &Journal) -> usize {
        let Some(chunk) = self.take_chunk().map(ManuallyDrop::into_inner) else { return 0 };
        let bytes = chunk.bytes;
        journal.retire(chunk);
        bytes
    }

    /// Unmaps the chunk, unless this interrupts an event. A later record starts another.
    pub fn close(&self) {
        if !self.enter() {
            return;
        }
        if self.limit.get() != 0
            && let Some(journal) = self.source.journal()
        {
            let at = self.cursor.get();
            if at < self.limit.get() {
                // SAFETY: the word lies in this writer's mapped chunk, past everything written so far.
                unsafe { AtomicU64::from_ptr(std::ptr::with_exposed_provenance_mut(at)) }
                    .store(head(Closed::TAG, 0, Subject::NONE), Ordering::Release);
            }
            self.release(&journal);
        }
        self.leave();
    }

    /// Drops and counts records until [`Writer::resume`].
    pub fn suspend(&self) {
        self.is_suspended.set(self.enter());
    }

    pub fn resume(&self) {
        if self.is_suspended.take() {
            self.leave();
        }
    }

    /// In a forked child, leaves the parent's chunk alone and starts afresh. The writer is suspended meanwhile.
    pub fn forget(&self) {
        self.take_chunk();
        self.number.set(0);
        self.sequence.set(0);
        self.lost.set(0);
    }
}
