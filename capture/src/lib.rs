//! The kernscope capture engine, for Linux.
//!
//! - [`mark`] and [`task!`] let a program mark its own work, for `kernscope record` to show.
//! - [`read`] lets it read GPU counters around that work itself. The crate's shared library offers both to C, through
//!   [`HEADER`].
//! - [`Recording`] runs an unchanged program with a collector loaded into it, samples counters beside it, and builds
//!   a trace from the journal that both write. [`recover`] opens what an interrupted or running recording has so far,
//!   and [`Live`] steers and follows a running one.

#![warn(missing_docs)]

mod collector;
pub mod demo;
mod doctor;
mod error;
mod journal;
pub mod mark;
mod privacy;
pub mod read;
mod recorder;
mod sampler;

pub use collector::job::Job;
pub use doctor::{Check, Health, checks};
pub use error::{Error, Result};
pub use kernscope_mark::task;
pub use recorder::folder::{has_journal, recover};
pub use recorder::vulkan::VulkanExtras;
pub use recorder::{Live, Options, Outcome, Recording};
#[doc(hidden)]
pub use sampler::intel::oa_recorder;
pub use sampler::{Offer, Stalls, local_gpu, offered_counters, planned_counters};

/// The C header, `kernscope.h`.
pub const HEADER: &str = include_str!("../include/kernscope.h");
