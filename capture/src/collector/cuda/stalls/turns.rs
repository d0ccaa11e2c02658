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
/// After this many a turn is given up. A kernel that never ends then costs the program a small part of its time.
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
}

pub fn take_all(stalls: &'static Stalls, tracer: &'static Tracer) {
    gate::exempt_this_thread();
    let Some(calls) = ContextCalls::bind() else {
        return records::unavailable("they need the driver of CUDA 12.5 or later");
    };
    let mut turns =
        Turns { stalls, tracer, calls, is_tracing_paused: false, refusing: Vec::new(), resting_until: Instant::now() };
    let control = &stalls.control;
    let mut last = None;
    while !stalls.is_over.load(SeqCst) {
        let open =
            control.current_turn().filter(|&number| Some(number) != last && turns.resting_until <= Instant::now());
        match open {
            Some(number) if !stalls.contexts.waiting().is_empty() && control.join_turn(number) => {
                last = Some(number);
                turns.take(number);
            }
            _ => std::thread::sleep(POLL),
        }
        if !control.wants_stalls_alone() {
            turns.resume_tracing();
        }
    }
    turns.resume_tracing();
}

impl Turns {
    fn take(&mut self, number: u32) {
        self.stalls.is_in_turn.store(true, SeqCst);
        let sampled = self.begin(number);
        let unstopped = if sampled.is_empty() { sampled } else { self.sample(number, sampled) };
        self.stalls.control.leave_turn(number);
        self.stalls.is_in_turn.store(false, SeqCst);
        if !unstopped.is_empty() {
            self.stop_late(unstopped);
        }
    }

    fn is_asked_to_end(&self) -> bool {
        self.stalls.is_over.load(SeqCst) || self.stalls.waiting_for_end.load(SeqCst) > 0
    }

    /// Once the recorder has closed a turn, it takes the counters back.
    fn is_open(&self, number: u32) -> bool {
        self.stalls.control.current_turn() == Some(number)
    }

    fn begin(&mut self, number: u32) -> Vec<Sampled> {
        let Some(_shut) = self.quieten(|turns| turns.is_open(number) && !turns.is_asked_to_end()) else {
            if !self.is_asked_to_end() {
                records::turn_lost(NEVER_IDLE);
                self.resting_until = Instant::now() + REST_AFTER_ATTEMPTS;
            }
            self.resume_tracing();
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
        let mut can_sample_any = false;
        for context in self.stalls.contexts.waiting() {
            let Some(device) = self.calls.device(context).filter(|device| !self.refusing.contains(device)) else {
                continue;
            };
            if sampled.iter().any(|other| other.device == device) {
                continue;
            }
            self.stalls.contexts.send_to_back(context);
            // SAFETY: the gate is shut and empty, and every context is drained.
            match self.calls.within(context, || unsafe { self.stalls.sampling.start(context.handle) }) {
                Ok(session) => sampled.push(Sampled { context, device, session }),
                Err(status) if records::refused(self.tracer, status) => can_sample_any = true,
                Err(_) => self.refusing.push(device),
            }
        }
        if sampled.is_empty() && !can_sample_any && !self.refusing.is_empty() {
            self.stalls.is_over.store(true, SeqCst);
        }
        sampled
    }

    /// Returns the sessions if they could not be stopped.
    fn sample(&mut self, number: u32, sampled: Vec<Sampled>) -> Vec<Sampled> {
        let start = clock::now();
        let started = Instant::now();
        while started.elapsed() < self.stalls.control.turn_length() && !self.is_asked_to_end() {
            std::thread::sleep(POLL);
        }
        let Some(shut) = self.quieten(|turns| turns.is_open(number)) else {
            records::turn_lost(NEVER_IDLE);
            self.resume_tracing();
            return sampled;
        };
        let end = clock::now();
        let harvests = self.stop_sessions(sampled);
        if !self.stalls.control.wants_stalls_alone() {
            self.resume_tracing();
        }
        drop(shut);
        for (device, harvest) in harvests {
            records::write(self.tracer, harvest, device, start, end);
        }
        Vec::new()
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

    /// Kernels are traced again meanwhile, so these samples are of changed code and are thrown away.
    fn stop_late(&mut self, sampled: Vec<Sampled>) {
        let is_wanted = |turns: &Self| !turns.stalls.is_over.load(SeqCst);
        while is_wanted(self) {
            if let Some(_shut) = self.quieten(is_wanted) {
                self.stop_sessions(sampled);
                return self.resume_tracing();
            }
            self.rest(REST_AFTER_ATTEMPTS, is_wanted);
        }
    }

    fn rest(&self, time: Duration, is_wanted: impl Fn(&Self) -> bool) {
        let started = Instant::now();
        while started.elapsed() < time && is_wanted(self) {
            std::thread::sleep(POLL);
        }
    }

    /// Shuts the gate, with no thread in the driver, no capture under way and no work left on a GPU.
    ///
    /// What the program does from then on is not its own doing, so the journal says that tracing has paused.
    fn quieten(&mut self, is_wanted: impl Fn(&Self) -> bool) -> Option<Shut<'static>> {
        let stalls = self.stalls;
        let mut attempt = 0;
        while attempt < ATTEMPTS && is_wanted(self) {
            let time = clock::now();
            let patience = FIRST_PATIENCE * (1 << attempt);
            let deadline = Instant::now() + patience;
            let shut = (!stalls.gate.is_capturing()).then(|| stalls.gate.shut());
            let is_empty = shut.as_ref().is_some_and(|shut| wait_until(deadline, || shut.is_empty()));
            let is_capturing = shut.is_none() || stalls.gate.is_capturing();
            let drain = |context| self.calls.drain(context, deadline);
            if is_empty && !is_capturing && stalls.contexts.all().into_iter().all(drain) {
                self.pause_tracing(time);
                return shut;
            }
            if shut.is_some_and(|shut| shut.has_held()) && !self.is_tracing_paused {
                CUDA.write(INLINE, TracingPaused { time });
                CUDA.write(INLINE, TracingResumed { time: clock::now() });
            }
            // A program that exits is not kept waiting for a second attempt.
            if stalls.is_over.load(SeqCst) {
                break;
            }
            self.rest(if is_capturing { POLL } else { patience }, |turns| {
                is_wanted(turns) && !stalls.is_over.load(SeqCst)
            });
            attempt += u32::from(!is_capturing);
        }
        None
    }

    fn pause_tracing(&mut self, time: u64) {
        if !std::mem::replace(&mut self.is_tracing_paused, true) {
            CUDA.write(INLINE, TracingPaused { time });
        }
    }

    fn resume_tracing(&mut self) {
        if !std::mem::take(&mut self.is_tracing_paused) {
            return;
        }
        let stopped = lock(&self.tracer.stopped);
        if *stopped || self.tracer.cupti.trace_work(true) {
            CUDA.write(INLINE, TracingResumed { time: clock::now() });
        }
    }
}
