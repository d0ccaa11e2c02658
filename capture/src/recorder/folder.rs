//! The folder `RUN.kscope.journal`, which exists from the start of a recording until its trace is saved.

use std::fs::{self, File, TryLockError};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use kernscope_formats::{Builder, Condition, MAX_TIME, Nanos, Progress, TimeRange, Trace, Unrecorded};

use super::locality::{Elsewhere, NOTE_NAME, is_on_network};
use crate::collector::control::Control;
use crate::journal::files::{Names, Note, RECOVERED, holds_journal, is_journal_name, journals_in, process_of};
use crate::journal::layout::{CONTROL_NAME, CUBIN_EXTENSION, EXTENSION, RESIDUE_EXTENSION};
use crate::journal::replay;
use crate::journal::tail::Tail;
use crate::{Error, Result, privacy};

pub(super) const STILL_RECORDING: Note =
    Some((Condition::StillRecording.code(), "the recording is still running: these are the events so far"));

/// The collector, as it is unpacked beside the journals.
pub const COLLECTOR_NAME: &str = "libkernscope_collector.so";
/// What describes it to Vulkan's loader.
pub const MANIFEST_NAME: &str = "kernscope_layer.json";

/// What else a recording keeps in the folder.
fn is_companion(path: &Path) -> bool {
    let is_code = path.extension().is_some_and(|extension| extension == CUBIN_EXTENSION);
    let has_checksum = path.file_prefix().and_then(|name| u64::from_str_radix(name.to_str()?, 16).ok()).is_some();
    let is_residue = path.extension().is_some_and(|extension| extension == RESIDUE_EXTENSION)
        && path.file_prefix().is_some_and(|name| is_journal_name(&Path::new(name).with_extension(EXTENSION)));
    (is_code && has_checksum)
        || is_residue
        || [COLLECTOR_NAME, CONTROL_NAME, MANIFEST_NAME, NOTE_NAME].iter().any(|name| path.ends_with(name))
}

#[derive(Clone)]
pub struct Folder {
    path: PathBuf,
    output: PathBuf,
    elsewhere: Option<Elsewhere>,
}

/// Whether `path` is a recording that is still running or was interrupted, or is the journal of one.
pub fn has_journal(path: &Path) -> bool {
    let folder = Folder::of(path);
    // Anyone may make a folder of this name in a shared one, and it must not pass for the user's trace beside it.
    let is_meant = folder.is_ours() || folder.path == path || !folder.output.exists();
    is_meant && (folder.check_reach().is_err() || holds_journal(folder.path()))
}

/// Opens the journal of `path`.
///
/// If nothing writes to it any more, its trace is saved as `path` and the journal is removed. Otherwise the trace
/// holds the events so far, and the recording is not disturbed.
pub fn recover(path: &Path, progress: &Progress) -> Result<Trace> {
    let folder = Folder::of(path);
    folder.check_reach()?;
    if !has_journal(path) {
        return Err(
            kernscope_formats::Error::unsupported(&folder.path, "this is not the journal of a recording").into()
        );
    } else if folder.is_in_use() {
        return Ok(folder.build(Builder::temporary()?, STILL_RECORDING, &mut Tail::default(), progress)?);
    }
    match folder.is_ours().then(|| Builder::create(&folder.output)) {
        Some(Ok(builder)) => folder.save(builder, folder.ending(), progress),
        // A read-only place, or someone else's journal, can still be looked at.
        _ => Ok(folder.build(Builder::temporary()?, folder.ending(), &mut Tail::default(), progress)?),
    }
}

impl Folder {
    /// `path` is a trace's name, or its journal's.
    pub fn of(path: &Path) -> Self {
        let Names { output, folder: path } = Names::of(path);
        Self { elsewhere: Elsewhere::of(&path), path, output }
    }

    /// Where the journals are.
    pub fn path(&self) -> &Path {
        self.elsewhere.as_ref().map_or(&self.path, |elsewhere| &elsewhere.path)
    }

    pub fn output(&self) -> &Path {
        &self.output
    }

    /// Fails if the journals are on another machine's disk, or have gone from this one's.
    pub fn check_reach(&self) -> Result<()> {
        match self.elsewhere.clone().filter(|elsewhere| !elsewhere.is_in_reach()) {
            Some(Elsewhere { host, path }) => Err(Error::OutOfReach { note: self.path.clone(), host, journal: path }),
            None => Ok(()),
        }
    }

    pub fn is_ours(&self) -> bool {
        privacy::is_own_folder(&self.path)
    }

    /// Makes the folder, private to the user. An interrupted recording that is in the way is saved first, under
    /// the name that is returned. The journals go under `local` if that is given, and never on a network.
    pub fn create(&mut self, local: Option<&Path>) -> Result<Option<PathBuf>> {
        let mut rescued = None;
        let mut names = (1..).map(|number| self.output.with_extension(format!("recovered-{number}.kscope")));
        let is_free = |name: &PathBuf| !name.exists() && !name.with_added_extension(EXTENSION).exists();
        if self.check_reach().is_err() {
            let name = names.find(is_free).unwrap_or_default();
            fs::rename(&self.path, name.with_added_extension(EXTENSION)).map_err(Error::io("rename", &self.path))?;
            rescued = Some(name);
        } else if self.is_in_use() {
            return Err(Error::InUse(self.output.clone()));
        } else if self.is_ours() && has_journal(&self.output) {
            let name = names.find(is_free).unwrap_or_default();
            self.save(Builder::create(&name)?, self.ending(), &Progress::default())?;
            rescued = Some(name);
        } else {
            self.remove();
        }
        // Fails if anything has the name, such as another user's link.
        fs::DirBuilder::new().mode(0o700).create(&self.path).map_err(Error::io("create", &self.path))?;
        self.elsewhere = None;
        if let Some(parent) = local.map(Path::to_owned).or_else(|| is_on_network(&self.path).then(std::env::temp_dir)) {
            let created = Elsewhere::create(&parent, &self.path).inspect_err(|_| self.remove());
            self.elsewhere = Some(created.map_err(Error::io("write in", &parent))?);
        }
        Ok(rescued)
    }

    /// For a recording that nothing writes to any more.
    fn ending(&self) -> Note<'static> {
        RECOVERED.filter(|_| !Control::open(self.path()).is_some_and(|control| control.has_ended()))
    }

    /// The journals, oldest first.
    pub fn files(&self) -> std::io::Result<Vec<PathBuf>> {
        journals_in(self.path())
    }

    /// The living processes that hold a journal.
    pub fn writing_processes(&self) -> Vec<u32> {
        let files = self.files().unwrap_or_default();
        files.iter().filter(|file| Self::is_held(file)).filter_map(|file| process_of(file)).collect()
    }

    pub fn is_in_use(&self) -> bool {
        !self.writing_processes().is_empty()
    }

    pub fn is_held(journal: &Path) -> bool {
        File::open(journal).is_ok_and(|file| matches!(file.try_lock(), Err(TryLockError::WouldBlock)))
    }

    /// Until the file is dropped. `None` while a reader is at work, for whom nothing may be thrown away.
    pub fn keep_readers_out(&self) -> Option<File> {
        File::open(self.path()).ok().filter(|folder| !matches!(folder.try_lock(), Err(TryLockError::WouldBlock)))
    }

    pub(super) fn build(
        &self,
        builder: Builder,
        note: Note,
        tail: &mut Tail,
        progress: &Progress,
    ) -> kernscope_formats::Result<Trace> {
        let mut builder = builder.with_progress(progress);
        let reading = File::open(self.path()).inspect(|folder| _ = folder.lock_shared());
        let files = self.files().map_err(kernscope_formats::Error::io("read", self.path()))?;
        if let Some((code, message)) = note {
            builder.warn(code, 1, || message.into());
        }
        // It is read first: a pause that ends meanwhile is then in a journal.
        if let Some(since) = Control::open(self.path()).and_then(|control| control.paused_since()) {
            builder.unrecorded(Unrecorded::new(TimeRange::new(since as Nanos, MAX_TIME), None));
        }
        replay::run_tail(&files, tail, &mut builder, progress)?;
        drop(reading);
        builder.finish()
    }

    /// Builds the trace, and only then removes the journal.
    pub fn save(&self, builder: Builder, note: Note, progress: &Progress) -> Result<Trace> {
        let trace = self.build(builder, note, &mut Tail::default(), progress).map_err(|cause| self.not_saved(cause))?;
        self.remove();
        Ok(trace)
    }

    pub fn not_saved(&self, cause: kernscope_formats::Error) -> Error {
        match cause {
            kernscope_formats::Error::Io { .. } => {
                Error::NotSaved { output: self.output.clone(), journal: self.path().to_owned(), cause: cause.into() }
            }
            cause => cause.into(),
        }
    }

    pub fn remove(&self) {
        if self.is_ours() && discard(&self.path) {
            self.elsewhere
                .iter()
                .filter(|elsewhere| elsewhere.is_in_reach())
                .for_each(|local| _ = discard(&local.path));
        }
    }
}

/// Renames first: half a journal must never be taken for a recording and built over the whole trace. Returns whether
/// that worked.
fn discard(folder: &Path) -> bool {
    let discarded = folder.with_added_extension(format!("{}.old", std::process::id()));
    if fs::rename(folder, &discarded).is_err() {
        return false;
    }
    let files = fs::read_dir(&discarded).into_iter().flatten().flatten().map(|entry| entry.path());
    files.filter(|file| is_journal_name(file) || is_companion(file)).for_each(|file| _ = fs::remove_file(file));
    fs::remove_dir(&discarded).or_else(|_| fs::rename(&discarded, folder)).ok();
    true
}
