//! The files of a folder that cannot be read, and that a run goes on without.

use std::path::Path;

use super::files::{Listed, common_folder};
use crate::{Builder, Error, Result};

pub(super) struct Skipped<'a> {
    files: &'a [Listed],
    failures: Vec<Error>,
}

impl<'a> Skipped<'a> {
    pub fn among(files: &'a [Listed]) -> Self {
        Self { files, failures: Vec::new() }
    }

    /// `None` for a failure that the run can do with.
    pub fn pass<T>(&mut self, file: &Listed, outcome: Result<T>) -> Result<Option<T>> {
        match outcome {
            Err(error) if !file.is_named && self.files.iter().any(|file| is_fault_of(&file.path, &error)) => {
                self.failures.push(error);
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }

    /// A warning if any other file was read, and else an error.
    pub fn report(mut self, has_others: bool, builder: &mut Builder) -> Result<()> {
        // A broken trace says more than a stray note does.
        self.failures.sort_by_key(|error| matches!(error, Error::Unsupported { .. }));
        let Some(first) = self.failures.first() else { return Ok(()) };
        if !has_others {
            let advice = format!("none of its {} files can be read; {first}", self.files.len());
            return Err(Error::unsupported(common_folder(self.files), advice));
        }
        builder.warn("file_skipped", self.failures.len() as u64, || format!("files were left out, first {first}"));
        Ok(())
    }
}

/// A full disk or a cancellation is no reason to go on without a file.
fn is_fault_of(file: &Path, error: &Error) -> bool {
    match error {
        Error::Io { path, .. } | Error::Invalid { path, .. } | Error::Unsupported { path, .. } => path == file,
        Error::Cancelled => false,
    }
}
