//! Why a recording could not be made.

use std::io;
use std::path::{Path, PathBuf};

/// The result of recording.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a recording could not be made or opened.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The program did not start.
    #[error("cannot run {}: {}", program.display(), if cause.kind() == io::ErrorKind::NotFound { "no such program".into() } else { cause.to_string() })]
    Launch {
        /// As it was given.
        program: PathBuf,
        /// The system's reason.
        cause: io::Error,
    },
    /// This system is not Linux.
    #[error(
        "capture needs Linux. `kernscope record --ssh HOST -- COMMAND` records on a Linux machine, and brings the trace here"
    )]
    NeedsLinux,
    /// Another recording has the same output.
    #[error("{} is still being recorded: choose another output", .0.display())]
    InUse(PathBuf),
    /// Nothing is being recorded under that name.
    #[error("{} is not being recorded", .0.display())]
    NotRecording(PathBuf),
    /// An unfinished recording's events are on a local disk that is not this machine's, or have gone from it.
    #[error("the events of this recording were kept in {} on {host}: open it there, or remove {} if they are gone", journal.display(), note.display())]
    OutOfReach {
        /// The folder beside the output, which says where they are.
        note: PathBuf,
        /// The machine that recorded.
        host: String,
        /// The folder on that machine.
        journal: PathBuf,
    },
    /// The counters that were asked for cannot be sampled. The program was not started.
    #[error("{0}")]
    Counters(String),
    /// The run was recorded, but its trace could not be written.
    #[error("{cause}. The events are kept in {}: open {} to try again", journal.display(), output.display())]
    NotSaved {
        /// The trace that was to be written.
        output: PathBuf,
        /// The folder that holds the events.
        journal: PathBuf,
        /// What went wrong.
        cause: Box<kernscope_formats::Error>,
    },
    /// A file could not be read or written.
    #[error(transparent)]
    File(#[from] kernscope_formats::Error),
}

impl Error {
    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| kernscope_formats::Error::io(action, path)(cause).into()
    }
}
