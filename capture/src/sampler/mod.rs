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
mod perf;
mod perf_event;
mod profiler;
mod sink;
mod stalls;
mod stream;
mod threads;
mod watch;

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use kernscope_formats::Meaning;

pub use self::backend::{Backend, Offers, Ready, Refusal, Request, Schedule, Setup};
pub use self::backends::{BackendId, Backends, Wanted, local_gpu, offered_counters, planned_counters};
pub use self::lending::{Hold, Woken};
pub use self::profiler::Profiler;
pub use self::sink::{CounterNumber, Sink};
pub use self::stalls::{StallTurns, Stalls};
pub use self::threads::{Threads, check_host_samples};
pub use self::watch::Watch;

/// Said by `doctor` of each source that has run only against a simulated driver.
const UNVERIFIED: &str = "not yet verified on hardware";

/// A counter that this machine can sample.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Offer {
    /// The name for [`Options::counters`](crate::Options::counters), and in the trace.
    pub name: String,
    /// A heading to list it under.
    pub group: String,
    /// A base unit, or nothing.
    pub unit: String,
    /// What it counts.
    pub description: String,
    /// How its values combine.
    pub meaning: Meaning,
}

impl Offer {
    /// Whether its values are whole numbers: counts are, unless they are averaged over the GPU's units.
    pub fn is_integer(&self) -> bool {
        self.meaning == Meaning::Count && !self.name.ends_with(".avg")
    }

    pub(crate) fn new(name: &str, group: &str, unit: &str, meaning: Meaning, description: &str) -> Self {
        Self { name: name.into(), group: group.into(), unit: unit.into(), description: description.into(), meaning }
    }
}

/// Reads counters while the program runs.
pub trait Sampler: Send {
    /// Samples until `run` is over.
    fn sample(self: Box<Self>, run: &Run, sink: &Sink);
}

/// The program's life, as samplers see it.
#[derive(Default)]
pub struct Run {
    state: Mutex<RunState>,
    changed: Condvar,
}

/// A program that has started.
#[derive(Clone, Copy)]
pub struct Started {
    pub pid: u32,
    pub at: Instant,
}

#[derive(Clone, Copy, Default)]
struct RunState {
    started: Option<Started>,
    over: bool,
    /// The samplers that have hardware which a turn of stall sampling needs.
    holders: usize,
    is_lending: bool,
}

impl Run {
    fn update(&self, change: impl FnOnce(&mut RunState)) {
        change(&mut self.state.lock().unwrap_or_else(PoisonError::into_inner));
        self.changed.notify_all();
    }

    fn wait(&self, limit: Duration, until: impl Fn(&RunState) -> bool) -> RunState {
        let state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let waited = self.changed.wait_timeout_while(state, limit, |state| !until(state));
        let (state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        *state
    }

    /// Waits for the program to start; `None` if it never does.
    pub fn started(&self) -> Option<Started> {
        self.wait(Duration::MAX, |state| state.started.is_some() || state.over).started
    }

    /// Sleeps for `time` or until the run is over, and returns whether it goes on.
    pub fn pause(&self, time: Duration) -> bool {
        !self.wait(time, |state| state.over).over
    }
}

pub struct Samplers {
    run: Arc<Run>,
    threads: Vec<JoinHandle<()>>,
}

impl Samplers {
    pub fn spawn(samplers: Vec<Box<dyn Sampler>>, sink: &Sink) -> Self {
        let run = Arc::new(Run::default());
        let spawn = |sampler: Box<dyn Sampler>| {
            let run = run.clone();
            let sink = sink.for_another_thread();
            std::thread::spawn(move || sampler.sample(&run, &sink))
        };
        let threads = samplers.into_iter().map(spawn).collect();
        Self { run, threads }
    }

    pub fn program_started(&self, pid: u32) {
        self.run.update(|state| state.started = Some(Started { pid, at: Instant::now() }));
    }

    /// Waits for the last samples, and leaves the hardware as it was found.
    pub fn stop(&mut self) {
        self.run.update(|state| state.over = true);
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}

impl Drop for Samplers {
    fn drop(&mut self) {
        self.stop();
    }
}
