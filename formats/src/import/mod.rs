//! Opens files of any supported format as one run.

mod chrome;
mod content;
mod files;
mod format;
mod gpus;
mod input;
mod merge;
mod ncu;
mod nsys;
mod perfetto;
mod source;
mod table;
mod text;

use std::path::{Path, PathBuf};

use self::files::Listed;
use self::merge::Part;
use crate::{Builder, Error, Nanos, Progress, Result, Trace};

/// A run's property: the kind of file that it came from.
const SOURCE: &str = "source";
/// A run's property: its number among the processes of a distributed job.
const RANK: &str = "rank";
/// A run's property: the nanoseconds since the epoch at its time 0.
const CLOCK_BASE: &str = "clock_base_ns";
/// A run's property, set where its times are local ones that were read as UTC.
const CLOCK_ZONE: &str = "clock_zone";
/// September 2001. No machine has been up that long, so a later time counts from the epoch.
const EARLIEST_EPOCH_TIME: Nanos = 1_000_000_000_000_000_000;

/// How to load.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Gets the progress, and can cancel.
    pub progress: Progress,
    /// Saves the trace here, in place of a temporary file.
    pub save_as: Option<PathBuf>,
}

impl Options {
    fn builder(&self) -> Result<Builder> {
        Ok(self.save_as.as_ref().map_or_else(Builder::temporary, Builder::create)?.with_progress(&self.progress))
    }
}

/// Opens `inputs`, which are files or folders, as the parts of one run. Formats are told by content.
///
/// A file that is named must be readable. One that is only found in a folder is a warning, if any other loads.
pub fn load(inputs: &[PathBuf], options: &Options) -> Result<Trace> {
    match &files::list(inputs, options.save_as.as_deref())?[..] {
        [] => Err(Error::unsupported(Path::new("input"), "no file was given")),
        [file] => input::read(&file.path, options),
        files => load_parts(files, options),
    }
}

fn load_parts(files: &[Listed], options: &Options) -> Result<Trace> {
    let mut builder = options.builder()?;
    let unsaved = Options { progress: options.progress.clone(), save_as: None };
    let (folder, mut parts, mut failures) = (files::common_folder(files), Vec::new(), Vec::new());
    for Listed { path, is_named } in files {
        match input::read(path, &unsaved) {
            Ok(trace) => parts.push(Part::new(path.strip_prefix(folder).unwrap_or(path).display().to_string(), trace)),
            Err(error) if *is_named || !is_fault_of(path, &error) => return Err(error),
            Err(error) => failures.push(error),
        }
    }
    // A broken trace says more than a stray note does.
    failures.sort_by_key(|error| matches!(error, Error::Unsupported { .. }));
    if let Some(first) = failures.first() {
        if parts.is_empty() {
            return Err(Error::unsupported(folder, format!("none of its {} files can be read; {first}", files.len())));
        }
        builder.warn("file_skipped", failures.len() as u64, || format!("files were left out, first {first}"));
    }
    merge::merge(parts, &mut builder, &options.progress)?;
    builder.finish()
}

/// A full disk or a cancellation is no reason to go on without a file.
fn is_fault_of(file: &Path, error: &Error) -> bool {
    match error {
        Error::Io { path, .. } | Error::Invalid { path, .. } | Error::Unsupported { path, .. } => path == file,
        Error::Cancelled => false,
    }
}
