//! Why counters could not be read.

use std::time::Duration;

use itertools::Itertools;

/// The result of a call on a [`Session`](super::Session).
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call on a [`Session`](super::Session) failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The call is not allowed at this point.
    #[error("{0}")]
    OutOfOrder(&'static str),
    /// This machine has no such counter.
    #[error("there is no counter `{name}` here. The nearest is `{nearest}`{}", refusals.iter().map(|reason| format!("; {reason}")).join(""))]
    UnknownCounter {
        /// As it was given.
        name: String,
        /// The most similar name that there is.
        nearest: String,
        /// As [`Session::refusals`](super::Session::refusals) gives them.
        refusals: Vec<String>,
    },
    /// A result was asked of a counter that was never enabled.
    #[error("`{0}` was not enabled")]
    NotEnabled(String),
    /// The pass that read the counter had no such sample.
    #[error("pass {pass} had no sample `{name}`")]
    UnknownSample {
        /// As it was given.
        name: String,
        /// Counted from 1.
        pass: usize,
    },
    /// The pass already has a sample of this name.
    #[error("this pass already has a sample `{0}`")]
    RepeatedSample(String),
    /// The period is out of bounds.
    #[error("the period must be from 2 µs to 100 ms, and is {0:?}")]
    Period(Duration),
    /// The hardware cannot be sampled. The message has the fix.
    #[error("{0}")]
    Unavailable(String),
    /// Readings are missing from the sample, so any figure would be wrong.
    #[error("`{counter}` was not read over all of `{sample}`: the trace's warnings say why")]
    NoValue {
        /// The sample's name.
        sample: String,
        /// The counter's name.
        counter: String,
    },
    /// A file could not be read or written.
    #[error(transparent)]
    File(#[from] kernscope_formats::Error),
}

impl From<crate::Error> for Error {
    fn from(error: crate::Error) -> Self {
        match error {
            crate::Error::File(error) => error.into(),
            error => Self::Unavailable(error.to_string()),
        }
    }
}
