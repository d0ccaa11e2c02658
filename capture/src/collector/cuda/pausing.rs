//! Turns tracing off while the recording is paused, and lets `cudaProfilerStart` and `cudaProfilerStop` steer it.

use std::ffi::c_void;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::Tracer;
use super::events::CallData;
use super::library::Cupti;
use crate::collector::api::CUDA;
use crate::collector::control::Control;
use crate::collector::{clock, lock, process, steering};
use crate::journal::layout::{INLINE, TracingPaused, TracingResumed};

/// By then CUPTI has given the records from before a pause.
const DELIVERY: Duration = Duration::from_secs(1);

pub struct Pausing {
    /// Callbacks, each as a domain and a function. There are none unless the recording obeys them.
    starts: Vec<(u32, u32)>,
    stops: Vec<(u32, u32)>,
    /// It changes only under the tracer's lock.
    is_off: AtomicBool,
    drops_records: AtomicBool,
}

impl Pausing {
    pub fn new(cupti: &Cupti) -> Self {
        let obeys = steering::control().is_some_and(Control::obeys_profiler_calls);
        let calls = |part| if obeys { cupti.calls_named(part) } else { Vec::new() };
        Self {
            starts: calls("ProfilerStart"),
            stops: calls("ProfilerStop"),
            is_off: AtomicBool::new(false),
            drops_records: AtomicBool::new(steering::is_paused()),
        }
    }

    pub fn needs_callbacks(&self) -> bool {
        !self.starts.is_empty()
    }

    pub fn ask_for_calls(&self, cupti: &Cupti, subscription: Option<usize>) {
        let Some(subscription) = subscription else {
            let message = "another tool has CUPTI's callbacks, so cudaProfilerStart cannot start the recording";
            return process::problem("profiler_calls_unheard", self.needs_callbacks().into(), message);
        };
        for &(domain, function) in self.starts.iter().chain(&self.stops) {
            cupti.ask_for(subscription, domain, function);
        }
    }

    /// Returns whether the callback was one of those that steer.
    ///
    /// # Safety
    /// The arguments are those of a callback from CUPTI.
    #[inline]
    pub unsafe fn note(&self, domain: u32, event: u32, data: *const c_void) -> bool {
        let is_stop = self.stops.contains(&(domain, event));
        let steers = is_stop || self.starts.contains(&(domain, event));
        // SAFETY: these events are calls.
        if steers && !unsafe { &*data.cast::<CallData>() }.is_entry() {
            steering::set_paused(is_stop);
        }
        steers
    }

    /// Brings the tracer into line with the recording.
    pub(super) fn follow(&self, tracer: &Tracer) {
        let stopped = lock(&tracer.stopped);
        let since = steering::control().and_then(Control::paused_since);
        let is_long = |since| Duration::from_nanos(clock::monotonic().saturating_sub(since)) > DELIVERY;
        // The turns of stall sampling switch tracing themselves, and cannot have it switched under them.
        if tracer.stalls.is_some() {
            let drops = since.is_some_and(|since| self.drops_records() || is_long(since));
            return self.drops_records.store(drops, Relaxed);
        }
        self.drops_records.store(false, Relaxed);
        let is_paused = since.is_some();
        if *stopped || self.is_off.swap(is_paused, Relaxed) == is_paused {
            return;
        }
        if is_paused {
            CUDA.write(INLINE, TracingPaused { time: clock::now() });
            tracer.cupti.disable();
        } else if tracer.cupti.trace_work(true) {
            tracer.cupti.trace_calls(true);
            CUDA.write(INLINE, TracingResumed { time: clock::now() });
        } else {
            process::problem("cuda_not_resumed", 1, "CUPTI would not trace again after a pause");
        }
    }

    #[inline]
    pub fn drops_records(&self) -> bool {
        self.drops_records.load(Relaxed)
    }
}
