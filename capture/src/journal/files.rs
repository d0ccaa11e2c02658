//! Finds the journals of a recording.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::layout::{EXTENSION, FILE_MAGIC};

/// A warning's code and message, for a trace that is not that of a recording which ran to its end.
pub type Note<'a> = Option<(&'a str, &'a str)>;

pub const RECOVERED: Note =
    Some(("recovered", "the recording was interrupted, and this trace was recovered from its journal"));

pub struct Names {
    /// `RUN.kscope`
    pub output: PathBuf,
    /// `RUN.kscope.journal`
    pub folder: PathBuf,
}

impl Names {
    /// `path` is either of the two.
    pub fn of(path: &Path) -> Self {
        let is_folder = path.extension().is_some_and(|extension| extension == EXTENSION) && path.is_dir();
        let output = if is_folder { path.with_extension("") } else { path.to_owned() };
        Self { folder: output.with_added_extension(EXTENSION), output }
    }
}

/// The process of `TIME-PID.journal`. Other programs have files with this extension too, which are not ours to touch.
pub fn process_of(journal: &Path) -> Option<u32> {
    let (time, pid) = journal.file_stem()?.to_str()?.split_once('-')?;
    let is_ours = u64::from_str_radix(time, 16).is_ok() && journal.extension()? == EXTENSION;
    pid.parse().ok().filter(|_| is_ours)
}

pub fn is_journal_name(path: &Path) -> bool {
    process_of(path).is_some()
}

/// The oldest comes first.
pub fn journals_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files: Vec<PathBuf> = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?;
    files.retain(|file| is_journal_name(file) && file.is_file());
    files.sort();
    Ok(files)
}

pub fn holds_journal(folder: &Path) -> bool {
    let begins_as_ours = |file: &PathBuf| {
        let mut magic = [0; 8];
        File::open(file).and_then(|mut file| file.read_exact(&mut magic)).is_ok() && magic == FILE_MAGIC.to_le_bytes()
    };
    journals_in(folder).is_ok_and(|files| files.iter().any(begins_as_ours))
}
