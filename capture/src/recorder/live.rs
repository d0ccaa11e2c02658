//! A recording that is running, as another process or thread sees it.

use std::path::Path;

use kernscope_formats::{Builder, Progress, Trace};

use super::folder::{Folder, STILL_RECORDING};
use crate::collector::control::Control;
use crate::collector::file::Journal;
use crate::journal::tail::Tail;
use crate::sampler::Sink;
use crate::{Error, Result};

/// Of the journal: about a million tasks, or a hundred thousand kernels with their launches.
const LATEST_BYTES: u64 = 20 << 20;

/// Steers and follows a recording that is running.
pub struct Live {
    folder: Folder,
    tail: Tail,
}

impl Live {
    /// `path` is the name that the recording's trace will have.
    pub fn find(path: &Path) -> Result<Self> {
        let folder = Folder::of(path);
        folder.check_reach()?;
        if !folder.is_ours() || !folder.is_in_use() {
            return Err(Error::NotRecording(path.to_owned()));
        }
        Ok(Self { folder, tail: Tail::default() })
    }

    fn control(&self) -> Result<Control> {
        Control::open(self.folder.path()).ok_or_else(|| Error::NotRecording(self.folder.output().to_owned()))
    }

    /// Starts it, if it is paused.
    pub fn start(&self) -> Result<()> {
        let control = self.control()?;
        if control.paused_since().is_some() {
            // The journal comes first, since a pause that nothing tells of would look like idleness.
            let journal = Journal::create(self.folder.path()).map_err(Error::io("write in", self.folder.path()))?;
            control.resume().into_iter().for_each(|pause| Sink::new(journal.clone()).pause(pause));
        }
        Ok(())
    }

    /// Pauses it. The program runs on.
    pub fn stop(&self) -> Result<()> {
        self.control().map(|control| control.pause())
    }

    /// Writes what it has so far as a trace. It goes on undisturbed.
    pub fn save(&self, output: &Path, progress: &Progress) -> Result<Trace> {
        if std::path::absolute(output).ok() == std::path::absolute(self.folder.output()).ok() {
            return Err(Error::InUse(output.to_owned()));
        }
        let note =
            ("saved_while_recording", "this was saved while the recording ran: what was under way is unfinished");
        Ok(self.folder.build(Builder::create(output)?, Some(note), &mut Tail::default(), progress)?)
    }

    /// Its latest million events or so. A later call costs what those and the new ones cost, however long it has run.
    pub fn latest(&mut self, progress: &Progress) -> Result<Trace> {
        let files = self.folder.files().map_err(Error::io("read", self.folder.path()))?;
        self.tail.shrink_to(&files, LATEST_BYTES);
        Ok(self.folder.build(Builder::temporary()?, STILL_RECORDING, &mut self.tail, progress)?)
    }
}
