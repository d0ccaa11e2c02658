//! The kernscope capture engine, for Linux.
//!
//! [`Recording`] runs an unchanged program with a collector loaded into it, samples counters beside it, and builds
//! a trace from the journal that both write. [`recover`] opens what an interrupted or running recording has so far.

#![warn(missing_docs)]

mod collector;
pub mod demo;
mod doctor;
mod error;
mod journal;
mod recorder;
mod sampler;

pub use doctor::{Check, Health, checks};
pub use error::{Error, Result};
pub use journal::folder::{has_journal, recover};
pub use recorder::{Options, Outcome, Recording};
pub use sampler::{Offer, offered_counters, planned_counters};

/// The journal writer itself, for this crate's benchmark. It is not part of the API.
#[doc(hidden)]
pub mod bench {
    use crate::collector::{clock, process};
    use crate::journal::layout::{Begin, End, Subject};

    pub fn attach() -> Option<u32> {
        process::attach("benchmark").then(|| process::define_name(b"span"))
    }

    #[inline(always)]
    pub fn span(name: u32) {
        process::write(Subject::named(name), Begin { time: clock::now() });
        process::write(Subject::NONE, End { time: clock::now() });
    }

    #[inline(always)]
    pub fn cycles() -> u64 {
        clock::cycles()
    }
}
