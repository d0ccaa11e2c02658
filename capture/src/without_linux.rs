//! The same names as on Linux, so that a program needs no conditions of its own.

use std::convert::Infallible;
use std::path::Path;
use std::process::ExitStatus;

use kernscope_formats::{Builder, MAX_TIME, Nanos, Progress, TimeRange, Trace, Unrecorded, Warning};

pub use self::job::Job;
use crate::journal::files::{Names, RECOVERED, holds_journal, journals_in};
use crate::journal::layout::{CONTROL_NAME, ControlWord};
use crate::journal::mapping::{Mapping, acquire};
use crate::journal::replay;
use crate::{Check, Error, Offer, Options, Result};

#[path = "collector/job.rs"]
mod job;

/// Whether `path` is a recording whose journal was copied here, or is that journal.
pub fn has_journal(path: &Path) -> bool {
    let Names { output, folder } = Names::of(path);
    (folder == path || !output.exists()) && holds_journal(&folder)
}

/// Opens the journal of `path`, and leaves it as it is.
pub fn recover(path: &Path, progress: &Progress) -> Result<Trace> {
    let Names { folder, .. } = Names::of(path);
    let files = journals_in(&folder).map_err(Error::io("read", &folder))?;
    let control = Mapping::open(&folder.join(CONTROL_NAME)).ok();
    let word = |word: ControlWord| control.as_ref().and_then(|page| page.words().get(word as usize)).map_or(0, acquire);
    let mut builder = Builder::temporary()?.with_progress(progress);
    if let Some((code, message)) = RECOVERED.filter(|_| word(ControlWord::HasEnded) == 0) {
        builder.warn(code, 1, || message.into());
    }
    if let since @ 1.. = word(ControlWord::PausedSince) {
        builder.unrecorded(Unrecorded::new(TimeRange::new(since as Nanos, MAX_TIME), None));
    }
    replay::run(&files, &mut builder, progress)?;
    Ok(builder.finish()?)
}

/// Says that nothing can be captured.
pub fn checks() -> Vec<Check> {
    vec![Check::absent("Capture", Error::NeedsLinux.to_string())]
}

/// Always fails.
pub fn offered_counters(_chip: Option<&str>) -> Result<Vec<Offer>> {
    Err(Error::NeedsLinux)
}

/// Always fails.
pub fn planned_counters(_chip: &str, _requested: Option<&[String]>) -> Result<Vec<Offer>> {
    Err(Error::NeedsLinux)
}

/// Always `None`.
pub fn local_gpu() -> Option<String> {
    None
}

/// A finished recording, of which there are none.
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Outcome {
    pub status: ExitStatus,
    pub trace: Trace,
}

/// A recording, which never starts.
pub struct Recording(Infallible);

#[allow(missing_docs)]
impl Recording {
    pub fn start(_: &Options) -> Result<Self> {
        Err(Error::NeedsLinux)
    }

    pub fn notes(&self) -> &[Warning] {
        match self.0 {}
    }

    pub fn wait(&self) {
        match self.0 {}
    }

    pub fn leave(self) -> Result<ExitStatus> {
        match self.0 {}
    }

    pub fn finish(self, _: &Progress) -> Result<Outcome> {
        match self.0 {}
    }
}

/// A running recording, which is never found.
pub struct Live(Infallible);

#[allow(missing_docs)]
impl Live {
    pub fn find(path: &Path) -> Result<Self> {
        Err(Error::NotRecording(path.to_owned()))
    }

    pub fn start(&self) -> Result<()> {
        match self.0 {}
    }

    pub fn stop(&self) -> Result<()> {
        match self.0 {}
    }

    pub fn save(&self, _: &Path, _: &Progress) -> Result<Trace> {
        match self.0 {}
    }

    pub fn latest(&mut self, _: &Progress) -> Result<Trace> {
        match self.0 {}
    }
}
