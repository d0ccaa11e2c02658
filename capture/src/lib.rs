//! The kernscope capture engine.
//!
//! - [`mark`] and [`task!`] let a program mark its own work, for `kernscope record` to show.
//! - [`read`] lets it read GPU counters around that work itself. The crate's shared library offers both to C, through
//!   [`HEADER`].
//! - [`Recording`] runs an unchanged program with a collector loaded into it, samples counters beside it, and builds
//!   a trace from the journal that both write. [`recover`] opens what an interrupted or running recording has so far,
//!   and [`Live`] steers and follows a running one.
//!
//! Capture needs Linux. On other systems marks do nothing, [`recover`] opens a journal that was copied there, and
//! whatever would record fails with [`Error::NeedsLinux`].

#![warn(missing_docs)]
// Elsewhere nothing writes a journal, or makes an offer.
#![cfg_attr(not(target_os = "linux"), allow(dead_code, unused_imports))]

mod check;
mod error;
mod journal;
pub mod mark;
mod offer;
mod options;

pub use check::{Check, Health};
pub use error::{Error, Result};
pub use kernscope_mark::task;
pub use offer::Offer;
pub use options::{Options, Stalls, VulkanExtras};

#[cfg(target_os = "linux")]
mod collector;
#[cfg(target_os = "linux")]
pub mod demo;
#[cfg(target_os = "linux")]
mod doctor;
#[cfg(target_os = "linux")]
mod privacy;
#[cfg(target_os = "linux")]
pub mod read;
#[cfg(target_os = "linux")]
mod recorder;
#[cfg(target_os = "linux")]
mod sampler;
#[cfg(not(target_os = "linux"))]
mod without_linux;

#[cfg(target_os = "linux")]
#[doc(hidden)]
pub use sampler::intel::oa_recorder;
#[cfg(not(target_os = "linux"))]
pub use without_linux::*;
#[cfg(target_os = "linux")]
pub use {
    collector::job::Job,
    doctor::checks,
    recorder::folder::{has_journal, recover},
    recorder::{Live, Outcome, Recording},
    sampler::{local_gpu, offered_counters, planned_counters},
};

/// The C header, `kernscope.h`.
pub const HEADER: &str = include_str!("../include/kernscope.h");
