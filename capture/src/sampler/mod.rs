//! Counters that the recorder reads from outside the program.
//!
//! Each source is a [`Backend`] in the list of [`Backends`]. It makes [`Sampler`]s, which each run on a thread.

pub mod amd;
mod backend;
mod backends;
mod card;
mod fdinfo;
mod gpu;
pub mod host;
pub mod intel;
mod lending;
mod mali;
mod node;
pub mod nvidia;
mod opencl;
pub mod other_apis;
mod pacing;
mod perf;
mod perf_event;
mod profiler;
mod run;
mod sink;
mod stalls;
mod stream;
mod threads;
mod watch;

pub use self::backend::{Backend, Offers, Ready, Refusal, Request, Schedule, Setup};
pub use self::backends::{BackendId, Backends, Wanted, local_gpu, offered_counters, planned_counters};
pub use self::lending::{Hold, Woken};
pub use self::pacing::{Pace, Pacer};
pub use self::profiler::Profiler;
pub use self::run::{Run, Samplers, Wish};
pub use self::sink::{CounterNumber, Sink};
pub use self::stalls::StallTurns;
pub use self::threads::{Threads, check_host_samples};
pub use self::watch::Watch;
pub use crate::offer::Offer;

/// Said by `doctor` of each source that has run only against a simulated driver.
pub const UNVERIFIED: &str = "not yet verified on hardware";

/// Reads counters while the program runs.
pub trait Sampler: Send {
    /// Samples until `run` is over.
    fn sample(self: Box<Self>, run: &Run, sink: &Sink);
}
