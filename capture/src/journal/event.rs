//! A record as readers get it.

use std::borrow::Cow;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::layout::*;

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
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.starts.clear();
    }

    /// Takes in a [`TEXT`] record.
    pub fn append(&mut self, subject: Subject, words: &[AtomicU64]) {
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
    /// The index in [`JournalFile::strands`](super::reader::JournalFile::strands).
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
    pub fn paired_at(&self) -> Option<u64> {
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
