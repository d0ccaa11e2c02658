//! Opens files of any supported format as one run.

mod chrome;
mod content;
mod format;
mod input;
mod perfetto;
mod source;

use std::path::PathBuf;

use self::input::Input;
use crate::{Builder, Error, Progress, Result, Trace};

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
pub fn load(inputs: &[PathBuf], options: &Options) -> Result<Trace> {
    let [path] = inputs else {
        return Err(Error::unsupported(&inputs.first().cloned().unwrap_or_default(), "give one trace"));
    };
    Input::open(path, &options.progress)?.into_trace(options)
}
