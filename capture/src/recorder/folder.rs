//! The folder `RUN.kscope.journal`, which exists from the start of a recording until its trace is saved.

use std::fs::{self, File, TryLockError};
use std::io::Read;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use kernscope_formats::{Builder, Condition, Progress, Trace};

use crate::journal::layout::{CONTROL_NAME, CUBIN_EXTENSION, EXTENSION, FILE_MAGIC};
use crate::journal::replay;
use crate::{Error, Result, privacy};

/// A warning's code and message, for a trace that is not that of a recording which ran to its end.
type Note<'a> = Option<(&'a str, &'a str)>;

const RECOVERED: Note =
    Some(("recovered", "the recording was interrupted, and this trace was recovered from its journal"));

/// The collector, as it is unpacked beside the journals.
pub const COLLECTOR_NAME: &str = "libkernscope_collector.so";

/// The process of `TIME-PID.journal`. Other programs have files with this extension too, which are not ours to touch.
fn process_of(journal: &Path) -> Option<u32> {
    let (time, pid) = journal.file_stem()?.to_str()?.split_once('-')?;
    let is_ours = u64::from_str_radix(time, 16).is_ok() && journal.extension()? == EXTENSION;
    pid.parse().ok().filter(|_| is_ours)
}

fn is_journal_name(path: &Path) -> bool {
    process_of(path).is_some()
}

/// What else a recording keeps in the folder.
fn is_companion(path: &Path) -> bool {
    let is_code = path.extension().is_some_and(|extension| extension == CUBIN_EXTENSION);
    let has_checksum = path.file_prefix().and_then(|name| u64::from_str_radix(name.to_str()?, 16).ok()).is_some();
    (is_code && has_checksum) || path.ends_with(COLLECTOR_NAME) || path.ends_with(CONTROL_NAME)
}

pub struct Folder {
    path: PathBuf,
    output: PathBuf,
}

/// Whether `path` is a recording that is still running or was interrupted, or is the journal of one.
pub fn has_journal(path: &Path) -> bool {
    let begins_as_ours = |file: &PathBuf| {
        let mut magic = [0; 8];
        File::open(file).and_then(|mut file| file.read_exact(&mut magic)).is_ok() && magic == FILE_MAGIC.to_le_bytes()
    };
    let folder = Folder::of(path);
    // Anyone may make a folder of this name in a shared one, and it must not pass for the user's trace beside it.
    let is_meant = folder.is_ours() || folder.path == path || !folder.output.exists();
    is_meant && folder.files().is_ok_and(|files| files.iter().any(begins_as_ours))
}

/// Opens the journal of `path`.
///
/// If nothing writes to it any more, its trace is saved as `path` and the journal is removed. Otherwise the trace
/// holds the events so far, and the recording is not disturbed.
pub fn recover(path: &Path, progress: &Progress) -> Result<Trace> {
    let folder = Folder::of(path);
    if !has_journal(path) {
        return Err(
            kernscope_formats::Error::unsupported(&folder.path, "this is not the journal of a recording").into()
        );
    } else if folder.is_in_use() {
        let note = (Condition::StillRecording.code(), "the recording is still running: these are the events so far");
        return Ok(folder.build(Builder::temporary()?, Some(note), progress)?);
    }
    match folder.is_ours().then(|| Builder::create(&folder.output)) {
        Some(Ok(builder)) => folder.save(builder, RECOVERED, progress),
        // A read-only place, or someone else's journal, can still be looked at.
        _ => Ok(folder.build(Builder::temporary()?, RECOVERED, progress)?),
    }
}

impl Folder {
    /// `path` is a trace's name, or its journal's.
    pub fn of(path: &Path) -> Self {
        let is_journal = path.extension().is_some_and(|extension| extension == EXTENSION) && path.is_dir();
        let output = if is_journal { path.with_extension("") } else { path.to_owned() };
        Self { path: output.with_added_extension(EXTENSION), output }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    fn is_ours(&self) -> bool {
        privacy::is_own_folder(&self.path)
    }

    /// Makes the folder, private to the user. An interrupted recording that is in the way is saved first, under
    /// the name that is returned.
    pub fn create(&self) -> Result<Option<PathBuf>> {
        let mut rescued = None;
        if self.is_in_use() {
            return Err(Error::InUse(self.output.clone()));
        } else if self.is_ours() && has_journal(&self.output) {
            let mut names = (1..).map(|number| self.output.with_extension(format!("recovered-{number}.kscope")));
            let name = names.find(|name| !name.exists()).unwrap_or_default();
            self.save(Builder::create(&name)?, RECOVERED, &Progress::default())?;
            rescued = Some(name);
        } else {
            self.remove();
        }
        // Fails if anything has the name, such as another user's link.
        fs::DirBuilder::new().mode(0o700).create(&self.path).map_err(Error::io("create", &self.path))?;
        Ok(rescued)
    }

    /// The journals, oldest first.
    pub fn files(&self) -> std::io::Result<Vec<PathBuf>> {
        let mut files: Vec<PathBuf> =
            fs::read_dir(&self.path)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<_>>()?;
        files.retain(|file| is_journal_name(file) && file.is_file());
        files.sort();
        Ok(files)
    }

    /// The living processes that hold a journal.
    pub fn writing_processes(&self) -> Vec<u32> {
        let files = self.files().unwrap_or_default();
        files.iter().filter(|file| Self::is_held(file)).filter_map(|file| process_of(file)).collect()
    }

    fn is_in_use(&self) -> bool {
        !self.writing_processes().is_empty()
    }

    pub fn is_held(journal: &Path) -> bool {
        File::open(journal).is_ok_and(|file| matches!(file.try_lock(), Err(TryLockError::WouldBlock)))
    }

    fn build(&self, builder: Builder, note: Note, progress: &Progress) -> kernscope_formats::Result<Trace> {
        let mut builder = builder.with_progress(progress);
        let files = self.files().map_err(kernscope_formats::Error::io("read", &self.path))?;
        if let Some((code, message)) = note {
            builder.warn(code, 1, || message.into());
        }
        replay::run(&files, &mut builder, progress)?;
        builder.finish()
    }

    /// Builds the trace, and only then removes the journal.
    pub fn save(&self, builder: Builder, note: Note, progress: &Progress) -> Result<Trace> {
        let trace = self.build(builder, note, progress).map_err(|cause| self.not_saved(cause))?;
        self.remove();
        Ok(trace)
    }

    pub fn not_saved(&self, cause: kernscope_formats::Error) -> Error {
        match cause {
            kernscope_formats::Error::Io { .. } => {
                Error::NotSaved { output: self.output.clone(), journal: self.path.clone(), cause: cause.into() }
            }
            cause => cause.into(),
        }
    }

    /// Renames first: half a journal must never be taken for a recording and built over the whole trace.
    pub fn remove(&self) {
        let discarded = self.path.with_added_extension(format!("{}.old", std::process::id()));
        if !self.is_ours() || fs::rename(&self.path, &discarded).is_err() {
            return;
        }
        let files = fs::read_dir(&discarded).into_iter().flatten().flatten().map(|entry| entry.path());
        files.filter(|file| is_journal_name(file) || is_companion(file)).for_each(|file| _ = fs::remove_file(file));
        fs::remove_dir(&discarded).or_else(|_| fs::rename(&discarded, &self.path)).ok();
    }
}
