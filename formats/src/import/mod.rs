//! Opens files of any supported format as one run.

mod chrome;
mod perfetto;
mod source;

use std::path::PathBuf;

use self::source::Source;
use crate::{Builder, Error, Progress, Result, Trace, map_file};

/// How to load.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Gets the progress, and can cancel.
    pub progress: Progress,
    /// Saves the trace here, in place of a temporary file.
    pub save_as: Option<PathBuf>,
}

/// Opens `inputs`, which are files or folders, as the parts of one run. Formats are told by content.
pub fn load(inputs: &[PathBuf], options: &Options) -> Result<Trace> {
    let [path] = inputs else {
        return Err(Error::unsupported(&inputs.first().cloned().unwrap_or_default(), "give one trace"));
    };
    let bytes = map_file(path)?;
    let read = match &bytes[..] {
        bytes if chrome::detect(bytes) => chrome::read,
        bytes if perfetto::detect(bytes) => perfetto::read,
        _ => return Trace::open(path),
    };
    let mut builder = options.save_as.as_ref().map_or_else(Builder::temporary, Builder::create)?;
    read(&Source { path, bytes: &bytes, progress: &options.progress }, &mut builder)?;
    builder.with_progress(&options.progress).finish()
}
