//! CUDA, through CUPTI's activity API. The driver loads us when the program initialises it.

pub mod activity;
mod buffers;
pub mod devices;
mod events;
mod handover;
mod library;
mod origins;
mod pausing;
mod sizing;
mod stalls;

use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use self::activity::{Activity, Name};
use self::buffers::Buffers;
use self::library::Cupti;
use self::origins::Origins;
use self::pausing::Pausing;
use self::sizing::Sizing;
use self::stalls::Stalls;
use super::api::CUDA;
use super::control::News;
use super::sys::{self, c_bytes};
use super::{clock, contained, lock, process, steering};
use crate::journal::layout::{
    ApiCall, Buffering, DefineDevice, Flushed, INLINE, NO_STACK, Subject, TracingEnded, Work,
};

/// With the size of the buffers, it bounds what a killed program loses.
const FLUSH_PERIOD: Duration = Duration::from_millis(200);
const FORCED: u32 = 1;

struct Tracer {
    cupti: Cupti,
    pid: u32,
    names: Mutex<BTreeMap<Vec<u8>, u32>>,
    /// Set once the program exits, or starts a profiler. It is held while flushing, so that no flush meets the driver's teardown.
    stopped: Mutex<bool>,
    devices: OnceLock<()>,
    buffers: Buffers,
    sizing: Sizing,
    origins: Option<Origins>,
    stalls: Option<Stalls>,
    pausing: Pausing,
    subscription: Mutex<Option<usize>>,
}

static TRACER: OnceLock<Tracer> = OnceLock::new();

/// Always reports success: a failure of ours must not fail the program's `cuInit`.
#[cfg_attr(collector, unsafe(no_mangle))]
#[allow(non_snake_case)]
pub extern "C" fn InitializeInjection() -> c_int {
    contained(|| {
        if TRACER.get().is_none() && CUDA.attach() {
            start().unwrap_or_else(|failure| process::problem(failure.code, 1, &failure.message));
        }
    });
    1
}

fn start() -> Result<(), library::Failure> {
    let cupti = Cupti::load()?;
    let tracer = Tracer {
        origins: Origins::new(&cupti),
        stalls: Stalls::new(&cupti),
        pausing: Pausing::new(&cupti),
        cupti,
        pid: std::process::id(),
        names: Mutex::default(),
        stopped: Mutex::default(),
        devices: OnceLock::new(),
        buffers: Buffers::default(),
        sizing: Sizing::default(),
        subscription: Mutex::default(),
    };
    let tracer = TRACER.get_or_init(|| tracer);
    tracer.cupti.enable(buffer_requested, buffer_completed)?;
    if !tracer.cupti.trace_calls(true) {
        let message = "CUPTI would not trace CUDA's calls, so kernels are not linked to their launches and tasks";
        process::problem("cuda_calls_not_traced", 1, message);
    }
    if tracer.origins.is_some() || tracer.stalls.is_some() || tracer.pausing.needs_callbacks() {
        tracer.subscribe();
    }
    if let Err(error) = tracer.cupti.watch_for_other_profilers() {
        let message = format!("if the program starts a profiler, it and this trace will both miss kernels: {error}");
        process::problem("cupti_not_watched", 1, &message);
    }
    CUDA.write(INLINE, Buffering {});
    tracer.pausing.follow(tracer);
    sys::atexit(at_exit);
    sys::spawn_quietly("kernscope-flush", move || tracer.flush_until_stopped());
    Ok(())
}

/// Call it once the recording is paused or resumed.
pub fn follow_pause() {
    own_tracer().inspect(|tracer| tracer.pausing.follow(tracer));
}

/// A forked child inherits the tracer, but not the driver.
fn own_tracer() -> Option<&'static Tracer> {
    TRACER.get().filter(|tracer| tracer.pid == std::process::id())
}

/// Left on, CUPTI would go on filling buffers and calling us while the process is torn down.
extern "C" fn at_exit() {
    contained(|| {
        let Some(tracer) = own_tracer() else { return };
        tracer.stalls.iter().for_each(Stalls::note_exit);
        tracer.stop();
    });
}

fn give_up_callbacks() {
    let Some(tracer) = own_tracer().filter(|tracer| tracer.unsubscribe()) else { return };
    let message = "the program started a profiler of its own, so its later CUDA calls have no stacks";
    process::problem("cuda_stacks_ended", tracer.origins.is_some().into(), message);
    let message = "the program started a profiler of its own, so its stalls were not sampled from then on";
    process::problem("stalls_ended", tracer.stalls.is_some().into(), message);
}

fn give_up_tracing() {
    let time = clock::now();
    if let Some(tracer) = own_tracer().filter(|tracer| tracer.stop()) {
        tracer.cupti.restore_thread_ids();
        CUDA.write(INLINE, TracingEnded { time });
        let message = "the program started a profiler of its own, and CUPTI serves one at a time: \
            its CUDA work from then on is not recorded";
        process::problem("cupti_handed_over", 1, message);
    }
}

unsafe extern "C" fn callback(_: usize, domain: u32, event: u32, data: *const c_void) {
    let Some(Tracer { cupti, origins, stalls, pausing, .. }) = TRACER.get().filter(|_| !data.is_null()) else { return };
    // SAFETY: these are CUPTI's arguments.
    contained(|| unsafe {
        stalls.iter().for_each(|stalls| stalls.note(domain, event, data));
        if !pausing.note(domain, event, data) {
            origins.iter().for_each(|origins| origins.note(cupti, domain, event, data));
        }
    });
}

impl Tracer {
    fn subscribe(&'static self) {
        let subscription = self.cupti.subscribe(callback);
        *lock(&self.subscription) = subscription;
        match (&self.origins, subscription) {
            (Some(_), Some(subscription)) => self.cupti.ask_for_origins(subscription),
            (Some(_), None) => {
                let message = "another tool has CUPTI's callbacks, so CUDA's calls have no stacks";
                process::problem("cuda_stacks_refused", 1, message);
            }
            (None, _) => {}
        }
        self.stalls.iter().for_each(|stalls| stalls.start(self, subscription));
        self.pausing.ask_for_calls(&self.cupti, subscription);
    }

    /// Returns false if there was no subscription.
    fn unsubscribe(&self) -> bool {
        self.stalls.iter().for_each(Stalls::finish);
        let subscription = lock(&self.subscription).take();
        subscription.inspect(|&subscription| self.cupti.unsubscribe(subscription)).is_some()
    }

    /// Takes the last records, and leaves CUPTI alone from then on. Returns false if that was done before.
    fn stop(&self) -> bool {
        // Before the lock, which a turn needs to end.
        self.unsubscribe();
        let mut stopped = lock(&self.stopped);
        if std::mem::replace(&mut *stopped, true) {
            return false;
        }
        self.cupti.disable();
        self.flush(FORCED);
        CUDA.write(INLINE, Flushed {});
        true
    }

    fn flush_until_stopped(&self) {
        let mut flushed = Instant::now();
        loop {
            let rest = FLUSH_PERIOD.saturating_sub(flushed.elapsed());
            match steering::control() {
                Some(control) => {
                    let rings = control.rings();
                    contained(|| self.pausing.follow(self));
                    control.wait(rings, rest);
                }
                None => std::thread::sleep(rest),
            }
            let stopped = lock(&self.stopped);
            if *stopped {
                break;
            } else if flushed.elapsed() >= FLUSH_PERIOD {
                contained(|| self.flush(0));
                flushed = Instant::now();
            }
        }
    }

    fn flush(&self, flags: u32) {
        // The driver answers only once `cuInit` has returned, which is after we are loaded.
        if self.devices.get().is_none()
            && let Some(devices) = devices::Driver::loaded().and_then(|driver| driver.devices())
        {
            self.devices.get_or_init(|| devices.iter().enumerate().for_each(define_device));
        }
        self.cupti.flush(flags);
        self.sizing.next_period();
    }

    fn name(&self, text: &[u8]) -> u32 {
        let mut names = lock(&self.names);
        names.get(text).copied().unwrap_or_else(|| *names.entry(text.to_vec()).or_insert(process::define_name(text)))
    }

    fn record(&self, activity: Activity) {
        if self.pausing.drops_records() {
            return;
        }
        match activity {
            Activity::Call { domain, function, record } => {
                let stack = self.origins.as_ref().map_or(NO_STACK, |origins| origins.of_call(record.correlation));
                let name = self.name(self.cupti.function_name(domain, function));
                CUDA.write(name, ApiCall { stack: stack.into(), ..record });
            }
            Activity::Work { name, node, record } => {
                let stack = self.origins.as_ref().map_or(NO_STACK, |origins| origins.of_node(node));
                let name = match name {
                    Name::Fixed(name) => name.as_bytes(),
                    // SAFETY: CUPTI keeps a kernel's name for the life of the process.
                    Name::At(address) => unsafe { c_bytes(std::ptr::with_exposed_provenance(address)) },
                };
                CUDA.write(self.name(name), Work { stack: stack.into(), ..record });
            }
        }
    }
}

fn define_device((ordinal, device): (usize, &devices::Description)) {
    let number = devices::FIRST_NUMBER + ordinal as u32;
    process::define(
        &[device.uuid.as_bytes(), b"NVIDIA", device.name.as_bytes()],
        Subject::named(number),
        DefineDevice {},
    );
    device.facts().for_each(|(about, key, value)| process::fact(about, number, key, value.as_bytes()));
}

extern "C" fn buffer_requested(buffer: &mut *mut u64, bytes: &mut usize, max_records: &mut usize) {
    let Some(tracer) = TRACER.get() else { return };
    // The first launch after a rest asks for a buffer, long before its record comes.
    steering::tell(News::Activity);
    let size = tracer.sizing.next_buffer();
    *buffer = tracer.buffers.take(size);
    *bytes = size;
    *max_records = 0;
}

unsafe extern "C" fn buffer_completed(context: usize, stream: u32, buffer: *mut u64, bytes: usize, valid: usize) {
    let Some(tracer) = TRACER.get().filter(|_| !buffer.is_null()) else { return };
    // SAFETY: this is a buffer from `buffer_requested`, with its size, and CUPTI is done with it.
    let words = unsafe { std::slice::from_raw_parts_mut(buffer, bytes / 8) };
    contained(|| {
        tracer.sizing.count_delivered(valid);
        let record = |bytes: &[u8]| Activity::decode(bytes).into_iter().for_each(|activity| tracer.record(activity));
        if !tracer.cupti.read_records(words, valid, record) {
            let message = "CUPTI stopped at an unfinished record, so the later ones in its buffer are missing";
            process::problem("cuda_buffers_cut", 1, message);
        }
        match tracer.cupti.dropped(context, stream) {
            0 => {}
            dropped => process::problem("cuda_records_dropped", dropped, "CUPTI had no room for some kernels or calls"),
        }
    });
    // SAFETY: as above.
    unsafe { tracer.buffers.give_back(buffer, bytes) };
}
