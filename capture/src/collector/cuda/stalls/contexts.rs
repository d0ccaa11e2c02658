//! The program's contexts: which of them take a turn, and whether their work has ended.

use std::ffi::c_int;
use std::sync::Mutex;
use std::time::Instant;

use super::gate::wait_until;
use crate::collector::cuda::devices::Driver;
use crate::collector::lock;

const NO_TIMING: u32 = 2;
const NOT_READY: c_int = 600;

/// A `CUcontext`. The driver may give a new one the address of one that it has destroyed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Context {
    pub handle: usize,
    serial: u64,
}

struct Live {
    context: Context,
    /// Since its last turn.
    has_launched: bool,
}

#[derive(Default)]
struct List {
    /// The one that has waited longest for a turn comes first.
    live: Vec<Live>,
    created: u64,
}

#[derive(Default)]
pub struct Contexts(Mutex<List>);

impl Contexts {
    pub fn add(&self, handle: usize) {
        let mut list = lock(&self.0);
        list.created += 1;
        let context = Context { handle, serial: list.created };
        list.live.push(Live { context, has_launched: false });
    }

    pub fn remove(&self, handle: usize) {
        lock(&self.0).live.retain(|live| live.context.handle != handle);
    }

    #[inline]
    pub fn note_launch(&self, handle: usize) {
        if let Some(live) = lock(&self.0).live.iter_mut().find(|live| live.context.handle == handle) {
            live.has_launched = true;
        }
    }

    pub fn all(&self) -> Vec<Context> {
        lock(&self.0).live.iter().map(|live| live.context).collect()
    }

    /// Those that have launched since their last turn, the next in line first.
    pub fn waiting(&self) -> Vec<Context> {
        lock(&self.0).live.iter().filter(|live| live.has_launched).map(|live| live.context).collect()
    }

    pub fn send_to_back(&self, context: Context) {
        let mut list = lock(&self.0);
        if let Some(place) = list.live.iter().position(|live| live.context == context) {
            list.live.remove(place);
            list.live.push(Live { context, has_launched: false });
        }
    }
}

/// The driver's functions on contexts. They are called only while the gate is shut, so no context ends meanwhile.
pub struct ContextCalls {
    set_current: unsafe extern "C" fn(usize) -> c_int,
    get_device: unsafe extern "C" fn(&mut c_int) -> c_int,
    create_event: unsafe extern "C" fn(&mut usize, u32) -> c_int,
    record_event: unsafe extern "C" fn(usize, usize) -> c_int,
    query_event: unsafe extern "C" fn(usize) -> c_int,
    destroy_event: unsafe extern "C" fn(usize) -> c_int,
}

impl ContextCalls {
    /// `None` for a driver before CUDA 12.5.
    pub fn bind() -> Option<Self> {
        let driver = Driver::loaded()?;
        // SAFETY: the types are those of the driver's header.
        unsafe {
            Some(Self {
                set_current: driver.function(c"cuCtxSetCurrent")?,
                get_device: driver.function(c"cuCtxGetDevice")?,
                create_event: driver.function(c"cuEventCreate")?,
                record_event: driver.function(c"cuCtxRecordEvent")?,
                query_event: driver.function(c"cuEventQuery")?,
                destroy_event: driver.function(c"cuEventDestroy_v2")?,
            })
        }
    }

    /// Runs `work` with `context` as this thread's.
    pub fn within<T>(&self, context: Context, work: impl FnOnce() -> T) -> T {
        // SAFETY: the context is live.
        unsafe { (self.set_current)(context.handle) };
        let result = work();
        // SAFETY: 0 is no context.
        unsafe { (self.set_current)(0) };
        result
    }

    /// CUDA's ordinal.
    pub fn device(&self, context: Context) -> Option<u32> {
        let mut device = 0;
        // SAFETY: a plain call, in a live context.
        let status = self.within(context, || unsafe { (self.get_device)(&mut device) });
        u32::try_from(device).ok().filter(|_| status == 0)
    }

    /// Waits for the work on all of its streams, and returns false if `deadline` came first.
    ///
    /// A context that answers with an error has had a fault, and runs nothing any more.
    pub fn drain(&self, context: Context, deadline: Instant) -> bool {
        let mut event = 0;
        // SAFETY: the context is live, nothing in it is capturing, and the event is used only if it was made.
        self.within(context, || unsafe {
            if (self.create_event)(&mut event, NO_TIMING) != 0 {
                return true;
            }
            let has_failed = (self.record_event)(context.handle, event) != 0;
            let is_drained = has_failed || wait_until(deadline, || (self.query_event)(event) != NOT_READY);
            (self.destroy_event)(event);
            is_drained
        })
    }
}
