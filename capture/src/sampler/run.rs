//! The program's life as samplers see it, and the threads that they run on.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::pacing::{Pace, Paces};
use super::{Sampler, Sink};
use crate::collector::control::{Control, News};

#[derive(Default)]
pub struct Run {
    state: Mutex<RunState>,
    changed: Condvar,
    /// The reading API has none.
    control: Option<Arc<Control>>,
}

/// A program that has started.
#[derive(Clone, Copy)]
pub struct Started {
    pub pid: u32,
    pub at: Instant,
}

#[derive(Clone, Copy, Default)]
pub(super) struct RunState {
    started: Option<Started>,
    pub over: bool,
    /// The samplers that have hardware which a turn of stall sampling needs.
    pub holders: usize,
    pub is_lending: bool,
    pub paces: Paces,
    /// How many other recorders want each of [`Pace::ALL`].
    wishes: [u32; Pace::ALL.len()],
}

impl RunState {
    /// The finest that this recorder or any that it serves wants.
    pub fn gpu_pace(&self) -> Pace {
        let wished = Pace::ALL.into_iter().filter(|&pace| self.wishes[pace as usize] > 0);
        wished.fold(self.paces.gpu, Pace::max)
    }
}

/// Another recorder's wish for a pace. It ends when this is dropped.
pub struct Wish<'a> {
    run: &'a Run,
    pace: Pace,
}

impl Drop for Wish<'_> {
    fn drop(&mut self) {
        self.run.update(|state| state.wishes[self.pace as usize] -= 1);
    }
}

impl Run {
    pub fn steered(control: Arc<Control>, paces: Paces) -> Self {
        Self { state: Mutex::new(RunState { paces, ..RunState::default() }), control: Some(control), ..Self::default() }
    }

    pub(super) fn update(&self, change: impl FnOnce(&mut RunState)) {
        change(&mut self.state.lock().unwrap_or_else(PoisonError::into_inner));
        self.changed.notify_all();
    }

    pub(super) fn wait(&self, limit: Duration, until: impl Fn(&RunState) -> bool) -> RunState {
        let state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let waited = self.changed.wait_timeout_while(state, limit, |state| !until(state));
        let (state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        *state
    }

    pub(super) fn state(&self) -> RunState {
        *self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for the program to start; `None` if it never does.
    pub fn started(&self) -> Option<Started> {
        self.wait(Duration::MAX, |state| state.started.is_some() || state.over).started
    }

    pub fn is_over(&self) -> bool {
        self.state().over
    }

    /// Sleeps for `time` or until the run is over, and returns whether it goes on.
    pub fn pause(&self, time: Duration) -> bool {
        !self.wait(time, |state| state.over).over
    }

    /// The same for a sampler of the host, whose shortest period is `finest`.
    pub fn pause_at_pace(&self, finest: Duration) -> bool {
        let slowdown = self.paces().host_slowdown;
        !self.wait(finest * slowdown, |state| state.over || state.paces.host_slowdown < slowdown).over
    }

    /// This recording's own.
    pub fn paces(&self) -> Paces {
        self.state().paces
    }

    /// Sleeps for at most `limit`, while the run goes on at this `pace` of its own.
    pub fn await_other_pace(&self, pace: Pace, limit: Duration) {
        self.wait(limit, |state| state.over || state.paces.gpu != pace);
    }

    pub fn wish_for(&self, pace: Pace) -> Wish<'_> {
        self.update(|state| state.wishes[pace as usize] += 1);
        Wish { run: self, pace }
    }

    /// For work that counters show, which need not be that of any API that is traced.
    pub fn note_activity(&self) {
        self.control.iter().for_each(|control| control.tell(News::Activity));
    }
}

pub struct Samplers {
    run: Arc<Run>,
    threads: Vec<JoinHandle<()>>,
}

impl Samplers {
    pub fn spawn(samplers: Vec<Box<dyn Sampler>>, run: Run, sink: &Sink) -> Self {
        let run = Arc::new(run);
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
        self.run.control.iter().for_each(|control| control.ring());
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}

impl Drop for Samplers {
    fn drop(&mut self) {
        self.stop();
    }
}
