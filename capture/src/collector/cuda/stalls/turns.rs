//! The thread that takes the turns. It switches only while the gate is shut and the GPU has run all that was queued.

use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use super::contexts::{Context, ContextCalls};
use super::gate::{self, Shut, wait_until};
use super::sampling::{Harvest, Session};
use super::{Stalls, records};
use crate::collector::api::CUDA;
use crate::collector::cuda::Tracer;
use crate::collector::{clock, lock};
use crate::journal::layout::{INLINE, TracingPaused, TracingResumed};

const POLL: Duration = Duration::from_millis(2);
/// How long the gate stays shut for the GPU to drain. A queue may be long, so each further attempt waits twice as long.
const FIRST_PATIENCE: Duration = Duration::from_millis(250);
/// After so many there is a long rest. A kernel that never ends then costs the program a small part of its time.
const ATTEMPTS: u32 = 4;
const REST_AFTER_ATTEMPTS: Duration = Duration::from_secs(60);
const NEVER_IDLE: &str = "the GPU never ran out of work, or a graph was being captured all the while";

struct Sampled {
    context: Context,
    device: u32,
    session: Session,
}

struct Turns {
    stalls: &'static Stalls,
    tracer: &'static Tracer,
    calls: ContextCalls,
    is_tracing_paused: bool,
    /// The GPUs that will never be sampled.
    refusing: Vec<u32>,
    resting_until: Instant,
    /// They could not be stopped, and tracing cannot resume beside them.
    has_abandoned_sessions: bool,
}

pub fn take_all(stalls: &'static Stalls, tracer: &'static Tracer, calls: ContextCalls) {
    gate::exempt_this_thread();
    let mut turns = Turns {
        stalls,
        tracer,
        calls,
        is_tracing_paused: false,
        refusing: Vec::new(),
        resting_until: Instant::now(),
        has_abandoned_sessions: false,
    };
    let control = &stalls.control;
    let mut last = None;
    while !turns.is_over() {
        let is_rested = turns.resting_until <= Instant::now();
        match control.current_turn().filter(|&number| is_rested && Some(number) != last) {
            Some(number) if !stalls.contexts.waiting().is_empty() && control.join_turn(number) => {
                last = Some(number);
                turns.take(number);
            }
            _ if is_rested && turns.is_tracing_paused && !control.wants_stalls_alone() => turns.return_to_tracing(),
            _ => std::thread::sleep(POLL),
        }
    }
    if !stalls.is_exiting.load(SeqCst) && !turns.has_abandoned_sessions {
        turns.step_aside();
    }
}

impl Turns {
    fn take(&mut self, number: u32) {
        self.stalls.is_in_turn.store(true, SeqCst);
        let sampled = self.begin(number);
        if !sampled.is_empty() {
            self.sample(sampled);
        }
        self.stalls.control.leave_turn(number);
        self.stalls.is_in_turn.store(false, SeqCst);
    }

    fn is_over(&self) -> bool {
        self.stalls.is_over.load(SeqCst)
    }

    fn is_asked_to_end(&self) -> bool {
        self.is_over() || self.stalls.waiting_for_end.load(SeqCst) > 0
    }

    fn begin(&mut self, number: u32) -> Vec<Sampled> {
        // Once the recorder has closed a turn, it takes the counters back.
        let is_wanted = |turns: &Self| turns.stalls.control.current_turn() == Some(number) && !turns.is_asked_to_end();
        let Some(_shut) = self.quieten(is_wanted) else {
            if !self.is_asked_to_end() {
                records::turn_lost(NEVER_IDLE);
                self.resting_until = Instant::now() + REST_AFTER_ATTEMPTS;
            }
            return Vec::new();
        };
        let sampled = self.start_sessions();
        if sampled.is_empty() {
            self.resume_tracing();
        }
        sampled
    }

    /// CUPTI samples one context of a GPU at a time, so several take it in turns.
    fn start_sessions(&mut self) -> Vec<Sampled> {
        let stopped = lock(&self.tracer.stopped);
        if *stopped {
            return Vec::new();
        }
        self.tracer.cupti.trace_work(false);
        let mut sampled: Vec<Sampled> = Vec::new();
        let mut may_start_later = false;
        for context in self.stalls.contexts.waiting() {
            let Some(device) = self.calls.device(context) else { continue };
            if self.refusing.contains(&device) || sampled.iter().any(|other| other.device == device) {
                continue;
            }
            self.stalls.contexts.send_to_back(context);
            // SAFETY: the gate is shut and empty, and every context is drained.
            match self.calls.within(context, || unsafe { self.stalls.sampling.start(context.handle) }) {
                Ok(session) => sampled.push(Sampled { context, device, session }),
                Err(status) if records::refused(self.tracer, status) => may_start_later = true,
                Err(_) => self.refusing.push(device),
            }
        }
        if sampled.is_empty() && !may_start_later && !self.refusing.is_empty() {
            self.stalls.is_over.store(true, SeqCst);
        }
        sampled
    }

    fn sample(&mut self, sampled: Vec<Sampled>) {
        let start = clock::now();
        self.rest(self.stalls.control.turn_length(), |turns| !turns.is_asked_to_end());
        let Some(shut) = self.quieten_at_last() else {
            self.has_abandoned_sessions = true;
            return records::turn_lost(NEVER_IDLE);
        };
        let end = clock::now();
        let harvests = self.stop_sessions(sampled);
        if self.stalls.control.wants_stalls_alone() {
            self.enable_sampling();
        } else {
            self.resume_tracing();
        }
        drop(shut);
        for (device, harvest) in harvests {
            records::write(self.tracer, harvest, device, start, end);
        }
    }

    fn stop_sessions(&self, sampled: Vec<Sampled>) -> Vec<(u32, Harvest)> {
        let stopped = lock(&self.tracer.stopped);
        let live = self.stalls.contexts.all();
        let stop = |Sampled { context, device, session }| {
            if *stopped || !live.contains(&context) {
                records::turn_lost("their context ended first");
                return None;
            }
            // SAFETY: the gate is shut and empty, and every context is drained.
            let harvest = self.calls.within(context, || unsafe { self.stalls.sampling.stop(session) });
            Some((device, harvest.inspect_err(|&status| records::turn_failed(self.tracer, status)).ok()?))
        };
        sampled.into_iter().filter_map(stop).collect()
    }

    /// After the last of the turns that follow each other without a rest.
    fn return_to_tracing(&mut self) {
        match self.quieten(|turns| !turns.is_over()) {
            Some(_shut) => self.resume_tracing(),
            None => self.resting_until = Instant::now() + REST_AFTER_ATTEMPTS,
        }
    }

    /// Another profiler could not trace kernels while sampling is enabled. No session is left, so nothing waits for the
    /// GPU, and this goes ahead even if that is busy.
    fn step_aside(&mut self) {
        let _shut = self.quieten(|_| true);
        self.disable_sampling();
        self.resume_tracing();
    }

    fn rest(&self, time: Duration, is_wanted: impl Fn(&Self) -> bool) {
        let started = Instant::now();
        while started.elapsed() < time && is_wanted(self) {
            std::thread::sleep(POLL);
        }
    }

    /// Tries until the program ends.
    fn quieten_at_last(&mut self) -> Option<Shut<'static>> {
        let mut shut = self.quieten(|_| true);
        if shut.is_none() && !self.is_over() {
            records::overran();
            // Whoever unloads code should not wait in vain each time.
            self.stalls.is_in_turn.store(false, SeqCst);
        }
        while shut.is_none() && !self.is_over() {
            self.rest(REST_AFTER_ATTEMPTS, |turns| !turns.is_over());
            shut = self.quieten(|_| true);
        }
        shut
    }

    /// Shuts the gate, with no thread in the driver, no capture under way and no work left on a GPU.
    fn quieten(&mut self, is_wanted: impl Fn(&Self) -> bool) -> Option<Shut<'static>> {
        let mut attempt = 0;
        while attempt < ATTEMPTS && is_wanted(self) {
            let patience = FIRST_PATIENCE * (1 << attempt);
            let failure = match self.try_to_quieten(Instant::now() + patience) {
                Ok(shut) => return Some(shut),
                // A program that exits is not kept waiting for a second attempt.
                Err(_) if self.is_over() => break,
                Err(failure) => failure,
            };
            match failure {
                Unquiet::Capturing => std::thread::sleep(POLL),
                Unquiet::Busy => {
                    self.rest(patience, |turns| is_wanted(turns) && !turns.is_over());
                    attempt += 1;
                }
            }
        }
        None
    }

    /// What a program does while it is held is not its own doing, so the journal calls that time a pause in tracing.
    fn try_to_quieten(&mut self, deadline: Instant) -> Result<Shut<'static>, Unquiet> {
        let Stalls { gate, contexts, .. } = self.stalls;
        if gate.is_capturing() {
            return Err(Unquiet::Capturing);
        }
        let time = clock::now();
        let shut = gate.shut();
        let is_empty = wait_until(deadline, || shut.is_empty());
        let drain = |context| self.calls.drain(context, deadline);
        let failure = match is_empty {
            _ if gate.is_capturing() => Some(Unquiet::Capturing),
            true if contexts.all().into_iter().all(drain) => None,
            _ => Some(Unquiet::Busy),
        };
        match failure {
            None if !std::mem::replace(&mut self.is_tracing_paused, true) => CUDA.write(INLINE, TracingPaused { time }),
            Some(_) if shut.has_held() && !self.is_tracing_paused => {
                CUDA.write(INLINE, TracingPaused { time });
                CUDA.write(INLINE, TracingResumed { time: clock::now() });
            }
            _ => {}
        }
        failure.map_or(Ok(shut), Err)
    }

    fn disable_sampling(&self) {
        for context in self.stalls.contexts.all() {
            // SAFETY: the context is live, and no session is left in it.
            self.calls.within(context, || unsafe { self.stalls.sampling.disable(context.handle) }).ok();
        }
    }

    fn enable_sampling(&self) {
        for context in self.stalls.contexts.all().into_iter().filter(|_| !self.is_over()) {
            // SAFETY: the context is live. A refusal comes again at its next turn, and is told of then.
            self.calls.within(context, || unsafe { self.stalls.sampling.enable(context.handle) }).ok();
        }
    }

    /// No session is left.
    fn resume_tracing(&mut self) {
        let stopped = lock(&self.tracer.stopped);
        if *stopped || !std::mem::take(&mut self.is_tracing_paused) {
            return;
        }
        self.disable_sampling();
        let has_resumed = self.tracer.cupti.trace_work(true);
        self.enable_sampling();
        if has_resumed { CUDA.write(INLINE, TracingResumed { time: clock::now() }) } else { records::tracing_lost() }
    }
}

#[derive(Clone, Copy)]
enum Unquiet {
    Capturing,
    Busy,
}
