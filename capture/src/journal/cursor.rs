//! Decodes one writer's records, which may be damaged or still growing.

use std::sync::atomic::AtomicU64;

use super::chunks::Chunk;
use super::event::{Entry, Event, Texts};
use super::layout::*;
use super::legacy;
use super::mapping::{self, Mapping};

/// A place among one writer's records.
pub struct Cursor<'a> {
    mapping: &'a Mapping,
    /// Those not yet begun.
    chunks: &'a [Chunk],
    /// The rest of the current chunk.
    pub words: &'a [AtomicU64],
    /// Its pages are let go once it has been read.
    current: Option<&'a Chunk>,
    chunk_cycles: u64,
    is_legacy: bool,
    /// The rest of what an old record stands for.
    translated: std::vec::IntoIter<Entry>,
    pub event: Event,
    pub unreadable: u64,
}

impl<'a> Cursor<'a> {
    /// `carried` is read before the chunks. `version` is the journal's.
    pub fn new(
        mapping: &'a Mapping,
        version: u64,
        writer: usize,
        carried: &'a [AtomicU64],
        chunks: &'a [Chunk],
    ) -> Self {
        Self {
            mapping,
            chunks,
            words: carried,
            current: None,
            chunk_cycles: 0,
            is_legacy: version <= legacy::LAST_VERSION,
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

    /// Moves `event` to the next record. Returns false if there is none.
    #[inline]
    pub fn advance(&mut self) -> bool {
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

    /// Passes over the next records for as long as they are plain tasks that end within a few words.
    ///
    /// That is several times faster than decoding them, which would barely keep up with a thread that only marks.
    #[inline]
    pub fn skip_whole_tasks(&mut self) {
        const LOOKAHEAD: usize = 64;
        if let Record::NextPayload(_) = self.event.record {
            return;
        }
        let mut depth = 0_usize;
        let mut ahead = 0;
        while let Some(head) = self.words.get(ahead).filter(|_| ahead < LOOKAHEAD) {
            let Head { tag, words, subject } = Head::decode(mapping::acquire(head));
            match tag {
                BRIEF if subject.domain != 0 => depth += 1,
                Begin::TAG => depth += 1,
                BRIEF | End::TAG if depth > 0 => depth -= 1,
                _ => return,
            }
            ahead += 1 + words;
            if depth == 0 {
                self.words = self.words.get(std::mem::take(&mut ahead)..).unwrap_or_default();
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
