//! Reads one process's journal, which may be damaged or still growing.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::path::Path;
use std::sync::atomic::{Ordering, fence};

use kernscope_formats::{Error, Result, map_file};
use memmap2::Mmap;

use super::layout::*;

const CHUNK_HEADER_WORDS: usize = size_of::<ChunkHeader>() / 8;

/// Reads a header from the start of `bytes`.
#[allow(unsafe_code)]
fn header<T: Header>(bytes: &[u8]) -> Option<T> {
    // SAFETY: the length is checked, and any bytes are a valid header.
    (bytes.len() >= size_of::<T>()).then(|| unsafe { bytes.as_ptr().cast::<T>().read_unaligned() })
}

/// A struct of integers only.
trait Header: Copy {}
impl Header for FileHeader {}
impl Header for ChunkHeader {}

pub fn c_text(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default())
}

pub struct JournalFile {
    map: Mmap,
    pub header: FileHeader,
    /// Each writer's chunks in order, with their offsets.
    pub writers: Vec<Vec<(ChunkHeader, usize)>>,
    /// Blocks that were cut off, or were neither free nor a chunk.
    pub damaged_blocks: u64,
}

impl JournalFile {
    /// `None` if its process died before it could write the header.
    pub fn open(path: &Path) -> Result<Option<Self>> {
        let map = map_file(path)?;
        let Some(file_header) = header::<FileHeader>(&map).filter(|header| header.magic != 0) else { return Ok(None) };
        if file_header.magic != FILE_MAGIC {
            return Err(Error::invalid(path, "byte 0", "this is not a kernscope journal"));
        } else if file_header.version > VERSION {
            let cause =
                format!("it has journal version {}, and this kernscope reads up to {VERSION}", file_header.version);
            return Err(Error::unsupported(path, cause));
        }
        // A file grows by whole blocks.
        let is_whole_blocks = map.len().is_multiple_of(BLOCK);
        let (mut writers, mut damaged_blocks, mut at) =
            (BTreeMap::<u32, Vec<_>>::new(), (!is_whole_blocks).into(), BLOCK);
        while let Some(mut chunk) = map.get(at..).and_then(header::<ChunkHeader>) {
            if chunk.magic == CHUNK_MAGIC && chunk.bytes > 0 && chunk.bytes.is_multiple_of(BLOCK as u64) {
                damaged_blocks += u64::from(chunk.bytes > (map.len() - at) as u64 && is_whole_blocks);
                chunk.bytes = chunk.bytes.min((map.len() - at) as u64);
                writers.entry(chunk.writer).or_default().push((chunk, at));
                at += chunk.bytes as usize;
            } else {
                damaged_blocks += u64::from(chunk.magic != 0);
                at += BLOCK;
            }
        }
        writers.values_mut().for_each(|chunks| chunks.sort_by_key(|(chunk, _)| chunk.sequence));
        Ok(Some(Self { map, header: file_header, writers: writers.into_values().collect(), damaged_blocks }))
    }

    pub fn byte_len(&self) -> u64 {
        self.map.len() as u64
    }

    fn cursors(&self) -> impl Iterator<Item = Cursor<'_>> {
        self.writers.iter().enumerate().map(|(writer, chunks)| Cursor {
            file: &self.map,
            chunks,
            words: &[],
            chunk_cycles: 0,
            event: Event {
                writer,
                record: Record::End(End::default()),
                subject: Subject::NONE,
                after_loss: false,
                texts: Texts::default(),
            },
            unreadable: 0,
        })
    }

    /// Visits every record, one writer after another.
    pub fn scan(&self, mut visit: impl FnMut(&Event)) {
        for mut cursor in self.cursors() {
            while cursor.advance() {
                visit(&cursor.event);
            }
        }
    }

    /// Visits every record in the order of writing, across threads. Returns how many could not be read.
    pub fn merge(&self, mut visit: impl FnMut(&Event) -> Result<()>) -> Result<u64> {
        let mut cursors: Vec<Cursor> = self.cursors().collect();
        let mut waiting: BinaryHeap<_> =
            (0..cursors.len()).filter(|&at| cursors[at].advance()).map(|at| Reverse((0, at))).collect();
        while let Some(Reverse((mut time, at))) = waiting.pop() {
            let cursor = &mut cursors[at];
            loop {
                time = cursor.event.written_at(self.header.uses_cycles != 0).unwrap_or(time);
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
    pub fn is_empty(&self) -> bool {
        self.starts.is_empty()
    }

    /// Empty if there is none.
    pub fn get(&self, index: usize) -> Cow<'_, str> {
        let bound = |index| self.starts.get(index).copied().unwrap_or(self.bytes.len());
        String::from_utf8_lossy(&self.bytes[bound(index)..bound(index + 1)])
    }
}

pub struct Event {
    /// The index in [`JournalFile::writers`].
    pub writer: usize,
    pub record: Record,
    pub subject: Subject,
    /// Whether this writer dropped events just before.
    pub after_loss: bool,
    pub texts: Texts,
}

impl Event {
    /// The time that orders it among other threads' records. A time that the program supplied orders nothing.
    fn written_at(&self, uses_cycles: bool) -> Option<u64> {
        let time = match self.record {
            Record::KeyedBegin(KeyedBegin { time, .. })
            | Record::KeyedEnd(KeyedEnd { time, .. })
            | Record::BeginWithId(BeginWithId { time, .. })
            | Record::Enqueue(Enqueue { time, .. })
            | Record::Complete(Complete { time, .. }) => time,
            _ => return None,
        };
        ((time & NANOS == 0) == uses_cycles).then_some(time)
    }
}

struct Cursor<'a> {
    file: &'a [u8],
    chunks: &'a [(ChunkHeader, usize)],
    words: &'a [u64],
    chunk_cycles: u64,
    event: Event,
    unreadable: u64,
}

impl Cursor<'_> {
    #[inline]
    fn advance(&mut self) -> bool {
        let Event { texts, after_loss, .. } = &mut self.event;
        texts.bytes.clear();
        texts.starts.clear();
        *after_loss = false;
        loop {
            let Some(&head) = self.words.split_off_first().filter(|&&head| head != 0) else {
                let Some(&(chunk, at)) = self.chunks.split_off_first() else { return false };
                let words: &[u64] = bytemuck::cast_slice(&self.file[at..][..chunk.bytes as usize & !7]);
                (self.words, self.chunk_cycles) = (&words[CHUNK_HEADER_WORDS..], chunk.clocks.cycles);
                *after_loss |= chunk.after_loss != 0;
                // Text whose record was never published belongs to nothing.
                *texts = Texts::default();
                continue;
            };
            // Pairs with the writer's release of the head.
            fence(Ordering::Acquire);
            let (tag, len, subject) = split_head(head);
            let Some(payload) = self.words.split_off(..len) else {
                (self.words, self.unreadable) = (&[], self.unreadable + 1);
                continue;
            };
            if tag == TEXT {
                if subject.domain == 0 {
                    texts.starts.push(texts.bytes.len());
                }
                texts.bytes.extend(bytemuck::cast_slice::<u64, u8>(payload).iter().take(subject.name as usize));
            } else if tag == BRIEF {
                let time = self.chunk_cycles.wrapping_add(subject.name.into());
                self.event.record =
                    if subject.domain == 0 { Record::End(End { time }) } else { Record::Begin(Begin { time }) };
                self.event.subject = Subject::named(subject.domain.into());
                return true;
            } else if let Some(record) = Record::decode(tag, payload) {
                (self.event.record, self.event.subject) = (record, subject);
                return true;
            } else {
                (*texts, self.unreadable) = (Texts::default(), self.unreadable + 1);
            }
        }
    }
}
