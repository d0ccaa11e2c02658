//! One process's journal file, handed out in mapped chunks.
//!
//! No descriptor is kept, since a program may close it and reuse its number. The header's mapping alone keeps the
//! file's lock, which so lasts exactly as long as the process.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{
    AtomicU32, AtomicU64, AtomicUsize,
    Ordering::{Relaxed, Release},
};
use std::sync::{Arc, Mutex, Weak};
use std::thread::Thread;
use std::time::{Duration, Instant};

use super::control::Control;
use super::{clock, lock, sys};
use crate::journal::layout::{EXTENSION, FILE_MAGIC, FileHeader, Header, NANOS, VERSION};

/// Chunks double up to this size, and from then on are prepared by a thread of their own.
const LARGE: usize = 2 << 20;
const SPARE_CHUNKS: usize = 6;
/// Past this much mapped memory, chunks stay at `SMALL`. A thousand threads then fit in 64 MiB.
const BUDGET: usize = 40 << 20;
const SMALL: usize = 16 << 10;
/// Where the journals' size is limited, a chunk takes at most this part of it. Old events go a chunk at a time.
const PART_OF_LIMIT: u64 = 128;
/// The preparer ends when it has had no work for this long, since a thread of ours must not keep the program alive.
const IDLE: Duration = Duration::from_millis(500);

/// A writable, shared view of part of the file.
pub struct Mapping {
    pub start: *mut u64,
    pub bytes: usize,
}

// SAFETY: a mapping is plain memory with one owner.
unsafe impl Send for Mapping {}
// SAFETY: it is only ever touched atomically.
unsafe impl Sync for Mapping {}

impl Mapping {
    /// Takes the disk space first: a full disk under a mapping would be a SIGBUS in the program.
    pub fn reserve(file: &File, offset: u64, bytes: usize) -> io::Result<Self> {
        if offset + bytes as u64 > sys::largest_file() {
            // Asking would raise SIGXFSZ.
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        loop {
            match sys::posix_fallocate(file.as_raw_fd(), offset as i64, bytes as i64) {
                0 => break,
                code if io::Error::from_raw_os_error(code).kind() == io::ErrorKind::Interrupted => {}
                code => return Err(io::Error::from_raw_os_error(code)),
            }
        }
        let anywhere = std::ptr::null_mut();
        let file = file.as_raw_fd();
        // SAFETY: a new mapping at an address of the system's choice.
        let start = unsafe { sys::mmap(anywhere, bytes, sys::PROT_READ_WRITE, sys::MAP_SHARED, file, offset as i64) };
        if start as isize == -1 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the range was just mapped. An old kernel refuses, and the writer then takes the faults.
        unsafe { sys::madvise(start, bytes, sys::MADV_POPULATE_WRITE) };
        Ok(Self { start: start.cast(), bytes })
    }

    pub fn words(&self) -> &[AtomicU64] {
        // SAFETY: the mapping is aligned, lives as long as `self`, and is only ever touched atomically.
        unsafe { std::slice::from_raw_parts(self.start.cast(), self.bytes / 8) }
    }

    /// Starts the mapping with `header`. Its first word, the magic, is stored last: a reader may be looking.
    pub fn publish<H: Header>(&self, header: H) {
        // SAFETY: a header is whole words with no padding.
        let words = unsafe { std::slice::from_raw_parts((&raw const header).cast::<u64>(), H::WORDS) };
        let slots = self.words();
        slots.iter().zip(words).skip(1).for_each(|(slot, &word)| slot.store(word, Relaxed));
        slots[0].store(words[0], Release);
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is the mapping's only owner.
        unsafe { sys::munmap(self.start.cast(), self.bytes) };
    }
}

#[derive(Default)]
struct Pool {
    spare: Vec<Mapping>,
    retired: Vec<Mapping>,
    has_preparer: bool,
    /// Set once it runs.
    preparer: Option<Thread>,
}

pub struct Journal {
    path: PathBuf,
    header: Mapping,
    /// It counts and limits the bytes of all journals.
    control: Option<Control>,
    end: AtomicU64,
    mapped: AtomicUsize,
    writers: AtomicU32,
    pool: Mutex<Pool>,
}

impl Journal {
    pub fn create(folder: &Path) -> io::Result<Arc<Self>> {
        let pid = std::process::id();
        let clocks = clock::pair();
        // The time keeps apart the programs that one process executes, and reused process ids.
        let path = folder.join(format!("{:016x}-{pid}.{EXTENSION}", clocks.monotonic));
        let file = File::options().read(true).write(true).create_new(true).mode(0o600).open(&path)?;
        // Shared, so that a reader's probe never makes it fail for long; unlockable file systems still record.
        file.lock_shared().ok();
        let header = Mapping::reserve(&file, 0, sys::getpagesize() as usize)?;

        let mut program = [0; 64];
        let name = std::fs::read("/proc/self/comm").unwrap_or_default();
        program.iter_mut().zip(name.trim_ascii_end()).for_each(|(slot, &byte)| *slot = byte);
        header.publish(FileHeader {
            magic: FILE_MAGIC,
            version: VERSION,
            dropped: 0,
            pid: pid.into(),
            clocks,
            program,
            uses_cycles: (clock::now() & NANOS == 0).into(),
        });
        Ok(Arc::new(Self {
            path,
            end: AtomicU64::new(header.bytes as u64),
            header,
            control: Control::open(folder),
            mapped: AtomicUsize::new(0),
            writers: AtomicU32::new(0),
            pool: Mutex::default(),
        }))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn header_page(&self) -> &[AtomicU64] {
        self.header.words()
    }

    pub fn next_writer(&self) -> u32 {
        self.writers.fetch_add(1, Relaxed) + 1
    }

    pub fn count_dropped(&self) {
        self.header.words()[std::mem::offset_of!(FileHeader, dropped) / 8].fetch_add(1, Relaxed);
    }

    /// In a forked child, lets go of the parent's lock.
    ///
    /// # Safety
    /// The journal is never used or dropped again.
    pub unsafe fn disown(&self) {
        // SAFETY: the caller's promise.
        unsafe { sys::munmap(self.header.start.cast(), self.header.bytes) };
    }

    /// A zeroed chunk of at least `needed` bytes, for a writer whose last one had `previous`.
    pub fn acquire(self: &Arc<Self>, previous: usize, needed: usize) -> Option<Mapping> {
        let least = needed.next_multiple_of(self.header.bytes);
        let limit = self.control.as_ref().and_then(Control::most_bytes);
        let largest = limit.map_or(LARGE, |bytes| LARGE.min((bytes / PART_OF_LIMIT) as usize));
        let wanted = (previous * 2).min(largest).next_multiple_of(self.header.bytes).max(least);
        if wanted == LARGE {
            let spare = self.pool.try_lock().ok().and_then(|mut pool| {
                self.wake_preparer(&mut pool);
                pool.spare.pop()
            });
            if spare.is_some() {
                return spare;
            }
        }
        let affordable = self.mapped.load(Relaxed) + wanted <= BUDGET;
        let bytes = if affordable { wanted } else { SMALL.next_multiple_of(self.header.bytes).max(least) };
        self.allocate(bytes).or_else(|| self.allocate(least))
    }

    /// Takes back a chunk. Its pages stay in the file, and leave the process's resident memory.
    pub fn retire(&self, chunk: Mapping) {
        if chunk.bytes == LARGE
            && let Ok(mut pool) = self.pool.try_lock()
            && pool.has_preparer
            && pool.retired.len() < SPARE_CHUNKS
        {
            return pool.retired.push(chunk);
        }
        self.mapped.fetch_sub(chunk.bytes, Relaxed);
    }

    fn allocate(&self, bytes: usize) -> Option<Mapping> {
        let Some(control) = &self.control else { return self.grow(bytes) };
        let chunk = control.take_bytes(bytes as u64).then(|| self.grow(bytes))?;
        if chunk.is_none() {
            control.give_back_bytes(bytes as u64);
        }
        chunk
    }

    fn grow(&self, bytes: usize) -> Option<Mapping> {
        // Aligned large chunks can be backed by large folios, which fault in far faster.
        let aligned = |end: u64| if bytes == LARGE { end.next_multiple_of(LARGE as u64) } else { end };
        let file = File::options().read(true).write(true).open(&self.path).ok()?;
        let before = self.end.fetch_update(Relaxed, Relaxed, |end| Some(aligned(end) + bytes as u64)).ok()?;
        let chunk = Mapping::reserve(&file, aligned(before), bytes).ok();
        if chunk.is_some() {
            self.mapped.fetch_add(bytes, Relaxed);
        } else {
            self.end.compare_exchange(aligned(before) + bytes as u64, before, Relaxed, Relaxed).ok();
        }
        chunk
    }

    fn wake_preparer(self: &Arc<Self>, pool: &mut Pool) {
        let journal = Arc::downgrade(self);
        pool.preparer.iter().for_each(Thread::unpark);
        if !pool.has_preparer {
            pool.has_preparer =
                sys::spawn_quietly("kernscope-pages", move || sys::with_own_descriptors(|| Self::prepare(&journal)));
        }
    }

    /// Keeps page faults and unmapping off the busy threads.
    fn prepare(journal: &Weak<Self>) {
        let mut worked = Instant::now();
        while let Some(journal) = journal.upgrade() {
            let mut pool = lock(&journal.pool);
            let retired = pool.retired.pop();
            if retired.is_none() && worked.elapsed() >= IDLE {
                pool.has_preparer = false;
                pool.preparer = None;
                return;
            }
            pool.preparer.get_or_insert_with(std::thread::current);
            let is_short = pool.spare.len() < SPARE_CHUNKS;
            drop(pool);

            let mut has_worked = retired.is_some();
            if let Some(chunk) = retired {
                journal.mapped.fetch_sub(chunk.bytes, Relaxed);
            }
            if is_short
                && journal.mapped.load(Relaxed) + LARGE <= BUDGET
                && let Some(chunk) = journal.allocate(LARGE)
            {
                lock(&journal.pool).spare.push(chunk);
                has_worked = true;
            }
            drop(journal);
            if has_worked { worked = Instant::now() } else { std::thread::park_timeout(IDLE) }
        }
    }
}
