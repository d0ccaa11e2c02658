//! The page through which the recorder tells running collectors what to do. It is a file beside the journals.
//!
//! Nobody waits on it without a limit, since whoever is at the other end may have been killed.

use std::fs::File;
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

use super::file::Mapping;
use crate::journal::layout::{BLOCK, CONTROL_NAME};

/// The page's words, in order.
#[derive(Clone, Copy)]
enum Word {
    /// The number of the open turn or 0, above the number of processes that are in it.
    Turn,
    TurnNanos,
    /// 1 while work is not to be traced between turns either.
    StallsAlone,
    /// 1 once a process that can take a turn has launched a kernel.
    HasLaunched,
}

const TURN_SHIFT: u32 = 32;

pub struct Control(Mapping);

impl Control {
    /// For the recorder.
    pub fn create(folder: &Path, turn_length: Duration) -> io::Result<Self> {
        let file =
            File::options().read(true).write(true).create_new(true).mode(0o600).open(folder.join(CONTROL_NAME))?;
        let control = Self(Mapping::reserve(&file, 0, BLOCK)?);
        control.word(Word::TurnNanos).store(turn_length.as_nanos().try_into().unwrap_or(u64::MAX), SeqCst);
        Ok(control)
    }

    /// For a collector. `None` unless the recorder has made one.
    pub fn open(folder: &Path) -> Option<Self> {
        let file = File::options().read(true).write(true).open(folder.join(CONTROL_NAME)).ok()?;
        Mapping::reserve(&file, 0, BLOCK).ok().map(Self)
    }

    fn word(&self, word: Word) -> &AtomicU64 {
        &self.0.words()[word as usize]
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
        let recorder = Control::create(folder.path(), Duration::from_millis(7)).unwrap();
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
