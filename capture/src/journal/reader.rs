//! Reads one process's journal, which may be damaged or still growing.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::convert::Infallible;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use kernscope_formats::{Error, Result};

use super::chunks::{Chunk, Chunks};
use super::cursor::Cursor;
pub use super::event::{Entry, Event, Texts};
use super::layout::*;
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
            last.unread.end = (last.words.start + end.words).clamp(last.unread.start, last.words.end);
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
        Cursor::new(&self.mapping, self.header.version, writer, carried, chunks)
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
        self.merge_by(&self.strands, Event::paired_at, |_| {}, visit)
    }

    /// The same for some records, with the changes of counters in their order too. It may leave out whole tasks.
    pub fn merge_changes(&self, strands: &[Strand], mut visit: impl FnMut(&Event)) {
        let time = |event: &Event| match event.record {
            Record::Set(Set { time, .. }) | Record::Add(Add { time, .. }) | Record::Gap(Gap { time }) => Some(time),
            _ => event.paired_at(),
        };
        let Ok(_) = self.merge_by(
            strands,
            time,
            |cursor| cursor.skip_whole_tasks(),
            |event| {
                visit(event);
                Ok::<_, Infallible>(())
            },
        );
    }

    /// Records that have a `written_at` come in its order. A time that the program supplied orders nothing.
    fn merge_by<E>(
        &self,
        strands: &[Strand],
        written_at: impl Fn(&Event) -> Option<u64>,
        skip: impl Fn(&mut Cursor<'_>),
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
                skip(cursor);
                if !cursor.advance() {
                    break;
                }
            }
        }
        Ok(cursors.iter().map(|cursor| cursor.unreadable).sum())
    }
}
