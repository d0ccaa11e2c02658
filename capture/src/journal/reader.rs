//! Reads one process's journal, which may be damaged or still growing.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::convert::Infallible;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use kernscope_formats::{Error, Result};

use super::chunks::{Chunk, Chunks};
use super::layout::*;
use super::legacy;
use super::mapping::{self, Mapping};
use super::residue::{COMMON, Position, Remains, Residue};

pub fn c_text(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default())
}

pub struct JournalFile {
    mapping: Mapping,
    pub header: FileHeader,
    pub chunks: Chunks,
    /// What is read: all of each writer's chunks, until [`JournalFile::resume_from`].
    pub strands: Vec<Strand>,
    /// The one on disk. Without it, such a journal's events cannot be understood.
    pub residue: Option<Residue>,
}

/// One writer's records.
#[derive(Clone)]
pub struct Strand {
    pub writer: u32,
    /// Records from a residue, which come first.
    carried: Arc<[AtomicU64]>,
    pub chunks: Vec<Chunk>,
}

impl Strand {
    fn after(writer: u32, chunks: &[Chunk], remains: Option<&Remains>) -> Self {
        let Position { sequence, words } = remains.map(|remains| remains.next).unwrap_or_default();
        let mut chunks = Vec::from_iter(chunks.iter().filter(|chunk| chunk.header.sequence >= sequence).cloned());
        if let Some(first) = chunks.first_mut().filter(|first| first.header.sequence == sequence && words > 0) {
            first.unread.start = first.words.start.saturating_add(words).min(first.words.end);
            first.header.after_loss = 0;
        }
        let carried = remains.iter().flat_map(|remains| &remains.records).map(|&word| AtomicU64::new(word));
        Self { writer, carried: carried.collect(), chunks }
    }

    /// Its records before `end`.
    pub fn before(&self, end: Position) -> Self {
        let mut strand = self.clone();
        strand.chunks.retain(|chunk| chunk.header.sequence <= end.sequence);
        if let Some(last) = strand.chunks.last_mut().filter(|last| last.header.sequence == end.sequence) {
            last.unread.end = last.words.start + end.words;
        }
        strand
    }
}

impl JournalFile {
    /// `None` if its process died before it could write the header.
    pub fn open(path: &Path) -> Result<Option<Self>> {
        let mapping = Mapping::open(path)?;
        let Some(header) = mapping::header::<FileHeader>(mapping.words()).filter(|header| header.magic != 0) else {
            return Ok(None);
        };
        if header.magic != FILE_MAGIC {
            return Err(Error::invalid(path, "byte 0", "this is not a kernscope journal"));
        } else if header.version > VERSION {
            let cause = format!("it has journal version {}, and this kernscope reads up to {VERSION}", header.version);
            return Err(Error::unsupported(path, cause));
        }
        let residue = Residue::of_journal(path)?;
        // Only a journal that has a residue has holes worth skipping.
        let chunks = Chunks::find(&mapping, || match residue {
            Some(_) => mapping.filled_words(path),
            None => vec![mapping.all_words()],
        });
        let strands = chunks.by_writer.iter().map(|(&writer, chunks)| Strand::after(writer, chunks, None)).collect();
        Ok(Some(Self { mapping, header, chunks, strands, residue }))
    }

    /// From now on, the residue is read in place of the records that it stands for.
    pub fn resume_from(&mut self, residue: &Residue) {
        let strand = |writer, chunks| Strand::after(writer, chunks, residue.writers.get(&writer));
        let own = self.chunks.by_writer.iter().map(|(&writer, chunks)| strand(writer, chunks));
        self.strands = [strand(COMMON, &[])].into_iter().chain(own.filter(|own| !own.chunks.is_empty())).collect();
    }

    pub fn chunk_headers(&self) -> impl Iterator<Item = ChunkHeader> {
        self.strands.iter().flat_map(|strand| &strand.chunks).map(|chunk| chunk.header)
    }

    /// The bytes of the chunks that are read.
    pub fn byte_len(&self) -> u64 {
        self.strands.iter().flat_map(|strand| &strand.chunks).map(|chunk| 8 * chunk.unread.len() as u64).sum()
    }

    /// The chunks that are no longer read, and that no thread will write to again.
    pub fn spent_bytes(&self) -> Vec<Range<u64>> {
        let first_read = |strand: &Strand| Some((strand.writer, strand.chunks.first()?.header.sequence));
        let first_read: HashMap<u32, u32> = self.strands.iter().filter_map(first_read).collect();
        let is_spent =
            |chunk: &&Chunk| first_read.get(&chunk.header.writer).is_none_or(|&first| chunk.header.sequence < first);
        self.chunks.by_writer.values().flatten().filter(is_spent).map(Chunk::bytes).collect()
    }

    /// Whether it has any that are not from a residue.
    pub fn has_own_records(&self, strand: &Strand) -> bool {
        self.cursor(0, &[], &strand.chunks).advance()
    }

    /// The position of the chunk's first event that is wanted, or else of the next that its writer may add.
    pub fn find_in(&self, chunk: &Chunk, is_wanted: impl Fn(&Event) -> bool) -> Position {
        let sequence = chunk.header.sequence;
        let next_chunk = Position { sequence: sequence.saturating_add(1), words: 0 };
        let mut cursor = self.cursor(0, &[], std::slice::from_ref(chunk));
        let mut left = chunk.unread.len();
        while cursor.advance() && !is_wanted(&cursor.event) {
            if let Record::Closed(_) = cursor.event.record {
                return next_chunk;
            }
            left = cursor.words.len();
        }
        if left == 0 { next_chunk } else { Position { sequence, words: chunk.words.len() - left } }
    }

    fn cursor<'a>(&'a self, writer: usize, carried: &'a [AtomicU64], chunks: &'a [Chunk]) -> Cursor<'a> {
        Cursor {
            mapping: &self.mapping,
            chunks,
            words: carried,
            current: None,
            chunk_cycles: 0,
            is_legacy: self.header.version <= legacy::LAST_VERSION,
            translated: Vec::new().into_iter(),
            event: Event {
                writer,
                record: Record::End(End::default()),
                subject: Subject::NONE,
                after_loss: false,
                texts: Texts::default(),
            },
            unreadable: 0,
        }
    }

    fn cursors<'a>(&'a self, strands: &'a [Strand]) -> impl Iterator<Item = Cursor<'a>> {
        strands.iter().enumerate().map(|(writer, strand)| self.cursor(writer, &strand.carried, &strand.chunks))
    }

    /// Visits every record, one writer after another.
    pub fn scan(&self, mut visit: impl FnMut(&Event)) {
        for mut cursor in self.cursors(&self.strands) {
            while cursor.advance() {
                visit(&cursor.event);
            }
        }
    }

    /// Visits every record in the order of writing, across threads. Returns how many could not be read.
    pub fn merge(&self, visit: impl FnMut(&Event) -> Result<()>) -> Result<u64> {
        self.merge_by(&self.strands, Event::paired_at, visit)
    }

    /// The same for some records, with the changes of counters in their order too.
    pub fn merge_changes(&self, strands: &[Strand], mut visit: impl FnMut(&Event)) {
        let time = |event: &Event| match event.record {
            Record::Set(Set { time, .. }) | Record::Add(Add { time, .. }) | Record::Gap(Gap { time }) => Some(time),
            _ => event.paired_at(),
        };
        let Ok(_) = self.merge_by(strands, time, |event| {
            visit(event);
            Ok::<_, Infallible>(())
        });
    }

    /// Records that have a `written_at` come in its order. A time that the program supplied orders nothing.
    fn merge_by<E>(
        &self,
        strands: &[Strand],
        written_at: impl Fn(&Event) -> Option<u64>,
        mut visit: impl FnMut(&Event) -> Result<(), E>,
    ) -> Result<u64, E> {
        let is_own = |time: &u64| (time & NANOS == 0) == (self.header.uses_cycles != 0);
        let mut cursors: Vec<Cursor> = self.cursors(strands).collect();
        let mut waiting: BinaryHeap<_> =
            (0..cursors.len()).filter(|&at| cursors[at].advance()).map(|at| Reverse((0, at))).collect();
        while let Some(Reverse((mut time, at))) = waiting.pop() {
            let cursor = &mut cursors[at];
            loop {
                time = written_at(&cursor.event).filter(is_own).unwrap_or(time);
                if waiting.peek().is_some_and(|&Reverse(next)| next < (time, at)) {
                    waiting.push(Reverse((time, at)));
                    break;
                }
                visit(&cursor.event)?;
                if !cursor.advance() {
                    break;
                }
            }
        }
        Ok(cursors.iter().map(|cursor| cursor.unreadable).sum())
    }
}

/// The texts that came with a record.
#[derive(Default)]
pub struct Texts {
    bytes: Vec<u8>,
    starts: Vec<usize>,
}

impl Texts {
    pub fn of(texts: &[&str]) -> Self {
        let mut all = Self::default();
        for text in texts {
            all.starts.push(all.bytes.len());
            all.bytes.extend(text.as_bytes());
        }
        all
    }

    #[inline]
    fn clear(&mut self) {
        self.bytes.clear();
        self.starts.clear();
    }

    /// Takes in a [`TEXT`] record.
    fn append(&mut self, subject: Subject, words: &[AtomicU64]) {
        let start = self.bytes.len();
        if subject.domain == 0 {
            self.starts.push(start);
        }
        words.iter().for_each(|word| self.bytes.extend_from_slice(&word.load(Relaxed).to_le_bytes()));
        self.bytes.truncate(start + subject.name as usize);
    }

    pub fn is_empty(&self) -> bool {
        self.starts.is_empty()
    }

    /// Empty if there is none.
    pub fn bytes(&self, index: usize) -> &[u8] {
        let bound = |index| self.starts.get(index).copied().unwrap_or(self.bytes.len());
        &self.bytes[bound(index)..bound(index + 1)]
    }

    /// Empty if there is none.
    pub fn get(&self, index: usize) -> Cow<'_, str> {
        String::from_utf8_lossy(self.bytes(index))
    }

    pub fn all(&self) -> Vec<&[u8]> {
        (0..self.starts.len()).map(|index| self.bytes(index)).collect()
    }
}

/// A record with all that was written for it.
pub struct Entry {
    pub record: Record,
    pub subject: Subject,
    pub texts: Texts,
}

pub struct Event {
    /// The index in [`JournalFile::strands`].
    pub writer: usize,
    pub record: Record,
    pub subject: Subject,
    /// Whether this writer dropped events just before.
    pub after_loss: bool,
    pub texts: Texts,
}

impl Event {
    /// Its time, if another thread's record may pair with it.
    #[inline]
    fn paired_at(&self) -> Option<u64> {
        match self.record {
            Record::KeyedBegin(KeyedBegin { time, .. })
            | Record::KeyedEnd(KeyedEnd { time, .. })
            | Record::BeginWithId(BeginWithId { time, .. })
            | Record::Work(Work { axis: axis::PENDING, start: time, .. })
            | Record::WorkTimes(WorkTimes { time, .. })
            | Record::TracingPaused(TracingPaused { time })
            | Record::TracingResumed(TracingResumed { time }) => Some(time),
            Record::ApiCall(ApiCall { axis: axis::JOURNAL, end, correlation, .. }) if correlation != NONE => Some(end),
            _ => None,
        }
    }
}

/// A place among one writer's records.
struct Cursor<'a> {
    mapping: &'a Mapping,
    /// Those not yet begun.
    chunks: &'a [Chunk],
    /// The rest of the current chunk.
    words: &'a [AtomicU64],
    current: Option<&'a Chunk>,
    chunk_cycles: u64,
    is_legacy: bool,
    /// The rest of what an old record stands for.
    translated: std::vec::IntoIter<Entry>,
    event: Event,
    unreadable: u64,
}

impl Cursor<'_> {
    /// Moves `event` to the next record. Returns false if there is none.
    #[inline]
    fn advance(&mut self) -> bool {
        self.event.texts.clear();
        self.event.after_loss = false;
        if self.is_legacy && self.next_translated() {
            return true;
        }
        loop {
            let head = self.words.split_off_first().map_or(0, mapping::acquire);
            if head == 0 {
                if self.next_chunk() {
                    continue;
                }
                return false;
            }
            let Head { tag, words, subject } = Head::decode(head);
            let Some(payload) = self.words.split_off(..words) else {
                self.words = &[];
                self.unreadable += 1;
                continue;
            };
            if tag == BRIEF {
                let time = self.chunk_cycles.wrapping_add(subject.name.into());
                self.event.record =
                    if subject.domain == 0 { Record::End(End { time }) } else { Record::Begin(Begin { time }) };
                self.event.subject = Subject::named(subject.domain.into());
                return true;
            } else if tag == TEXT {
                self.event.texts.append(subject, payload);
            } else if self.is_legacy && self.translate(tag, subject, payload) {
                return true;
            } else if let Some(record) = Record::decode(tag, payload) {
                self.event.record = record;
                self.event.subject = subject;
                return true;
            } else {
                self.event.texts.clear();
                self.unreadable += 1;
            }
        }
    }

    fn next_chunk(&mut self) -> bool {
        self.current.take().inspect(|chunk| self.mapping.release(chunk.bytes()));
        let Some(chunk) = self.chunks.split_off_first() else { return false };
        self.current = Some(chunk);
        self.words = &self.mapping.words()[chunk.unread.clone()];
        self.chunk_cycles = chunk.header.clocks.cycles;
        self.event.after_loss |= chunk.header.after_loss != 0;
        // Text whose record was never published belongs to nothing.
        self.event.texts.clear();
        true
    }

    #[cold]
    fn translate(&mut self, tag: u8, subject: Subject, payload: &[AtomicU64]) -> bool {
        self.translated = legacy::translate(tag, subject, payload, &self.event.texts).unwrap_or_default().into_iter();
        self.next_translated()
    }

    #[cold]
    fn next_translated(&mut self) -> bool {
        let Some(Entry { record, subject, texts }) = self.translated.next() else { return false };
        self.event.record = record;
        self.event.subject = subject;
        self.event.texts = texts;
        true
    }
}
