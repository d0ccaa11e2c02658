//! The page through which the recorder and the running collectors tell each other what to do.
//! It is a file beside the journals. Nobody waits on it without a limit, since whoever is at the other end may have
//! been killed.

use std::fs::File;
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

use super::file::Mapping;
use super::{clock, sys};
use crate::journal::layout::{BLOCK, CONTROL_NAME, ControlWord as Word, NANOS, Paused};

const TURN_SHIFT: u32 = 32;

/// What decides how finely the recorder samples.
#[derive(Clone, Copy)]
pub enum News {
    /// A GPU is in use.
    Activity = 1,
    /// The program does something that it has not done before.
    Novelty = 2,
}

pub struct Control(Mapping);

impl Control {
    /// For the recorder.
    pub fn create(folder: &Path) -> io::Result<Self> {
        let file =
            File::options().read(true).write(true).create_new(true).mode(0o600).open(folder.join(CONTROL_NAME))?;
        Mapping::reserve(&file, 0, BLOCK).map(Self)
    }

    /// `None` unless the recorder has made one.
    pub fn open(folder: &Path) -> Option<Self> {
        let file = File::options().read(true).write(true).open(folder.join(CONTROL_NAME)).ok()?;
        Mapping::reserve(&file, 0, BLOCK).ok().map(Self)
    }

    fn word(&self, word: Word) -> &AtomicU64 {
        &self.0.words()[word as usize]
    }

    /// It is 0 while the recording runs.
    pub fn pause_word(&self) -> &AtomicU64 {
        self.word(Word::PausedSince)
    }

    /// In monotonic nanoseconds.
    pub fn paused_since(&self) -> Option<u64> {
        Some(self.pause_word().load(SeqCst)).filter(|&since| since != 0)
    }

    pub fn pause(&self) {
        self.pause_word().compare_exchange(0, clock::monotonic(), SeqCst, SeqCst).ok();
        self.ring();
    }

    /// Gives the pause that this ends, which the caller must write to a journal.
    #[must_use]
    pub fn resume(&self) -> Option<Paused> {
        let end = clock::monotonic();
        let start = self.pause_word().swap(0, SeqCst);
        self.word(Word::WasNeverStarted).store(0, SeqCst);
        self.ring();
        (start != 0).then_some(Paused { start: start | NANOS, end: end | NANOS })
    }

    pub fn was_never_started(&self) -> bool {
        self.word(Word::WasNeverStarted).load(SeqCst) != 0
    }

    /// Before the program starts. A recording that was not asked to wait is not stopped by `cudaProfilerStop` either.
    pub fn begin_paused(&self) {
        self.pause();
        self.word(Word::WasNeverStarted).store(1, SeqCst);
        self.word(Word::ObeysProfilerCalls).store(1, SeqCst);
    }

    pub fn obeys_profiler_calls(&self) -> bool {
        self.word(Word::ObeysProfilerCalls).load(SeqCst) != 0
    }

    /// It does nothing until the recorder has taken the last such news, so processes do not fight over the page.
    #[inline]
    pub fn tell(&self, news: News) {
        if self.word(Word::News).load(Relaxed) & news as u64 == 0 {
            self.word(Word::News).fetch_or(news as u64, SeqCst);
            self.ring();
        }
    }

    /// Whether there is such news. It stays until [`Control::take_news`].
    pub fn has_news(&self, news: News) -> bool {
        self.word(Word::News).load(SeqCst) & news as u64 != 0
    }

    pub fn take_news(&self, news: News) -> bool {
        self.word(Word::News).fetch_and(!(news as u64), SeqCst) & news as u64 != 0
    }

    pub fn ring(&self) {
        self.word(Word::Bell).fetch_add(1, SeqCst);
        sys::wake_all(self.word(Word::Bell));
    }

    /// Read it before looking at the page, and give it to [`Control::wait`] afterwards.
    pub fn rings(&self) -> u32 {
        self.word(Word::Bell).load(SeqCst) as u32
    }

    /// Sleeps for at most `limit`, unless the bell has rung since `rings`.
    pub fn wait(&self, rings: u32, limit: Duration) {
        sys::wait_for_change(self.word(Word::Bell), rings, limit);
    }

    pub fn note_ended(&self) {
        self.word(Word::HasEnded).store(1, SeqCst);
    }

    pub fn has_ended(&self) -> bool {
        self.word(Word::HasEnded).load(SeqCst) != 0
    }

    pub fn limit_bytes(&self, most: u64) {
        self.word(Word::MostBytes).store(most, SeqCst);
    }

    pub fn most_bytes(&self) -> Option<u64> {
        Some(self.word(Word::MostBytes).load(Relaxed)).filter(|&most| most != 0)
    }

    pub fn bytes(&self) -> u64 {
        self.word(Word::Bytes).load(Relaxed)
    }

    /// Returns false if the journals would then be too large.
    pub fn take_bytes(&self, bytes: u64) -> bool {
        let most = self.most_bytes().unwrap_or(u64::MAX);
        let grow = |taken: u64| taken.checked_add(bytes).filter(|&taken| taken <= most);
        let taken = self.word(Word::Bytes).fetch_update(Relaxed, Relaxed, grow);
        if taken.is_ok_and(|before| before <= most / 2 && most / 2 < before + bytes) {
            self.ring();
        }
        taken.is_ok()
    }

    pub fn give_back_bytes(&self, bytes: u64) {
        self.word(Word::Bytes).fetch_update(Relaxed, Relaxed, |taken| Some(taken.saturating_sub(bytes))).ok();
    }

    pub fn set_turn_length(&self, length: Duration) {
        self.word(Word::TurnNanos).store(length.as_nanos().clamp(1, u64::MAX.into()) as u64, SeqCst);
    }

    pub fn wants_stalls(&self) -> bool {
        !self.turn_length().is_zero()
    }

    pub fn turn_length(&self) -> Duration {
        Duration::from_nanos(self.word(Word::TurnNanos).load(SeqCst))
    }

    pub fn set_stalls_alone(&self, is_on: bool) {
        self.word(Word::StallsAlone).store(is_on.into(), SeqCst);
    }

    pub fn wants_stalls_alone(&self) -> bool {
        self.word(Word::StallsAlone).load(SeqCst) != 0
    }

    /// It seldom stores, so that launching processes do not fight over the page.
    #[inline]
    pub fn note_launch(&self) {
        let has_launched = self.word(Word::HasLaunched);
        if has_launched.load(Relaxed) == 0 {
            has_launched.store(1, Relaxed);
        }
    }

    /// Whether a launch was noted since this was last asked.
    pub fn take_launch(&self) -> bool {
        self.word(Word::HasLaunched).swap(0, Relaxed) != 0
    }

    /// Numbers start at 1.
    pub fn open_turn(&self, number: u32) {
        self.word(Word::Turn).store(u64::from(number) << TURN_SHIFT, SeqCst);
    }

    pub fn current_turn(&self) -> Option<u32> {
        Some((self.word(Word::Turn).load(SeqCst) >> TURN_SHIFT) as u32).filter(|&number| number != 0)
    }

    /// Returns false if that turn has been closed.
    pub fn join_turn(&self, number: u32) -> bool {
        self.change_members(number, 1)
    }

    pub fn leave_turn(&self, number: u32) {
        self.change_members(number, -1);
    }

    fn change_members(&self, number: u32, by: i64) -> bool {
        let change = |turn: u64| (turn >> TURN_SHIFT == u64::from(number)).then(|| turn.wrapping_add_signed(by));
        self.word(Word::Turn).fetch_update(SeqCst, SeqCst, change).is_ok()
    }

    /// Returns false, and leaves it open, while a process is in it.
    pub fn close_turn_if_empty(&self, number: u32) -> bool {
        self.word(Word::Turn).compare_exchange(u64::from(number) << TURN_SHIFT, 0, SeqCst, SeqCst).is_ok()
    }

    pub fn close_turn(&self) {
        self.word(Word::Turn).store(0, SeqCst);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_turn_stays_open_for_its_members_and_one_that_leaves_late_does_not_count_in_the_next() {
        let folder = tempfile::tempdir().unwrap();
        assert!(Control::open(folder.path()).is_none());
        let recorder = Control::create(folder.path()).unwrap();
        recorder.set_turn_length(Duration::from_millis(7));
        let collector = Control::open(folder.path()).unwrap();
        assert_eq!(collector.turn_length(), Duration::from_millis(7));

        recorder.open_turn(1);
        assert!(collector.join_turn(1) && !recorder.close_turn_if_empty(1));
        recorder.close_turn();
        assert!(collector.current_turn().is_none() && !collector.join_turn(1));

        recorder.open_turn(2);
        assert!(collector.join_turn(2));
        collector.leave_turn(1);
        assert!(!recorder.close_turn_if_empty(2));
        collector.leave_turn(2);
        assert!(recorder.close_turn_if_empty(2));
    }
}
