//! Throws away a recording's oldest events, so that it stays within its time and its size.
//!
//! A journal's residue is saved before its chunks are freed, so a kill at any moment leaves a whole recording.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rustix::fs::{FallocateFlags, fallocate};

use super::folder::Folder;
use crate::collector::clock;
use crate::collector::control::Control;
use crate::journal::files::process_of;
use crate::journal::layout::{BLOCK, Clocks, RESIDUE_EXTENSION};
use crate::journal::tail::Tail;
use crate::sampler::{Run, Sampler, Sink};

/// The kept stretch is at most this much longer than it was asked to be.
const TICK: Duration = Duration::from_millis(50);
/// The disk holds up to this part more than the kept stretch.
const TRIMS_IN_A_STRETCH: u32 = 8;

struct Moment {
    clocks: Clocks,
    /// The time recorded by then. A pause must not push out what came before it.
    recorded: Duration,
}

pub struct Trimmer {
    folder: Folder,
    control: Arc<Control>,
    keep: Option<Duration>,
    tail: Tail,
    /// Those that may yet be the cut, the oldest first.
    moments: VecDeque<Moment>,
    latest: Moment,
}

impl Trimmer {
    pub fn new(folder: Folder, control: Arc<Control>, keep: Option<Duration>) -> Self {
        let latest = Moment { clocks: clock::pair(), recorded: Duration::ZERO };
        Self { folder, control, keep, tail: Tail::default(), moments: VecDeque::new(), latest }
    }

    fn follow_time(&mut self, keep: Duration) {
        let clocks = clock::pair();
        let elapsed = Duration::from_nanos(clocks.monotonic - self.latest.clocks.monotonic);
        if self.control.paused_since().is_some() {
            self.latest.clocks = clocks;
            return;
        }
        let recorded = self.latest.recorded + elapsed;
        self.moments.push_back(std::mem::replace(&mut self.latest, Moment { clocks, recorded }));
        while let Some(old) = self.moments.pop_front_if(|old| recorded - old.recorded >= keep) {
            self.tail.advance_to(old.clocks);
        }
    }

    /// Returns false if a reader is in the way.
    fn trim(&mut self, paths: &[PathBuf]) -> io::Result<bool> {
        let Some(_alone) = self.folder.keep_readers_out() else { return Ok(false) };
        self.tail.forget_all_but(paths);
        for (index, path) in paths.iter().enumerate() {
            // It is asked first, since a process may write until it ends.
            let has_ended = !Folder::is_held(path) && !is_alive(path);
            let Some(spent) = self.tail.spent(path).map_err(io::Error::other)? else { continue };
            if has_ended && !spent.has_later_events {
                self.remove(path)?;
            // The first is the recorder's own, whose residue tells readers of the cut.
            } else if index == 0 || !spent.bytes.is_empty() {
                self.tail.save_residue(path)?;
                let file = File::options().write(true).open(path)?;
                for bytes in spent.bytes {
                    let len = bytes.end - bytes.start;
                    fallocate(&file, FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE, bytes.start, len)?;
                    self.control.give_back_bytes(len);
                }
            }
        }
        Ok(true)
    }

    fn remove(&self, journal: &Path) -> io::Result<()> {
        const STAT_BLOCK: u64 = 512;
        let bytes = (journal.metadata()?.blocks() * STAT_BLOCK).saturating_sub(BLOCK as u64);
        fs::remove_file(journal)?;
        fs::remove_file(journal.with_extension(RESIDUE_EXTENSION)).ok();
        self.control.give_back_bytes(bytes);
        Ok(())
    }

    fn trim_until_over(&mut self, run: &Run) -> io::Result<()> {
        let between_trims = self.keep.unwrap_or_default() / TRIMS_IN_A_STRETCH;
        let mut trimmed_to = self.latest.clocks.monotonic;
        loop {
            let rings = self.control.rings();
            let is_over = run.is_over();
            if let Some(keep) = self.keep {
                self.follow_time(keep);
            }
            let crowded_limit = self.control.most_bytes().filter(|most| self.control.bytes() > most / 2);
            if let Some(most) = crowded_limit {
                self.tail.shrink_to(&self.folder.files()?, most * 3 / 8);
            }
            if let Some(cut) = self.tail.cut() {
                let passed = Duration::from_nanos(cut.monotonic.saturating_sub(trimmed_to));
                if is_over {
                    return self.save_cut();
                } else if (crowded_limit.is_some() || passed > between_trims) && self.trim(&self.folder.files()?)? {
                    trimmed_to = cut.monotonic;
                }
            } else if is_over {
                return Ok(());
            }
            self.control.wait(rings, TICK);
        }
    }

    /// The trace is built from the cut on, whatever is still on disk.
    fn save_cut(&mut self) -> io::Result<()> {
        let Some(own) = self.folder.files()?.into_iter().next() else { return Ok(()) };
        self.tail.spent(&own).map_err(io::Error::other)?;
        self.tail.save_residue(&own)
    }
}

/// On a file system without locks, this is all that tells.
fn is_alive(journal: &Path) -> bool {
    process_of(journal).is_some_and(|pid| Path::new(&format!("/proc/{pid}")).exists())
}

impl Sampler for Trimmer {
    fn sample(mut self: Box<Self>, run: &Run, sink: &Sink) {
        let mut has_warned = false;
        // A full disk may have room again later.
        while let Err(error) = self.trim_until_over(run) {
            let folder = self.folder.path().display();
            let message = format!("old events could not be thrown away in {folder}: {error}");
            sink.problem("journal_not_trimmed", (!std::mem::replace(&mut has_warned, true)).into(), &message);
            if !run.pause(20 * TICK) {
                self.save_cut().ok();
                return;
            }
        }
    }
}

#[cfg(test)]
mod tests;
