//! What can go wrong, always with the file, the place and the cause.

use std::io;
use std::path::{Path, PathBuf};

/// The result of reading or writing a trace.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a file could not be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The system refused.
    #[error("cannot {action} {}: {cause}", path.display())]
    Io {
        /// A verb, such as "read".
        action: &'static str,
        /// The file.
        path: PathBuf,
        /// The system's reason.
        cause: io::Error,
    },
    /// The format is known, but the content breaks it or passes a limit.
    #[error("{}: {place}: {cause}", path.display())]
    Invalid {
        /// The file.
        path: PathBuf,
        /// A section, line or byte offset.
        place: String,
        /// What is wrong there.
        cause: String,
    },
    /// The file is in no format that can be read.
    #[error("{}: {advice}", path.display())]
    Unsupported {
        /// The file.
        path: PathBuf,
        /// What it is, and what to do about it.
        advice: String,
    },
    /// [`Progress::cancel`](crate::Progress::cancel) was called.
    #[error("cancelled")]
    Cancelled,
}

impl Error {
    /// For `map_err` on a system call.
    pub fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action, path: path.to_owned(), cause }
    }

    /// An [`Error::Invalid`].
    pub fn invalid(path: &Path, place: impl Into<String>, cause: impl Into<String>) -> Self {
        Self::Invalid { path: path.to_owned(), place: place.into(), cause: cause.into() }
    }

    /// An [`Error::Unsupported`].
    pub fn unsupported(path: &Path, advice: impl Into<String>) -> Self {
        Self::Unsupported { path: path.to_owned(), advice: advice.into() }
    }
}
