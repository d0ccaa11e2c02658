//! Follows a command from its enqueue to its completion.
//!
//! The driver's callback may come late or never. So a call that waits also records what it has seen finish:
//! a program that exits straight after `clFinish` loses nothing.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use super::queues;
use super::table::{Driver, Handle, SUCCESS, Table, slot};
use crate::collector::api::OPENCL;
use crate::collector::call::Call;
use crate::collector::{clock, contained, lock, steering};
use crate::journal::layout::{DeviceClockPair, INLINE, NONE, Work, WorkTimes, axis};

const COMPLETE: i32 = 0;
const PROFILING_QUEUED: u32 = 0x1280;

/// What an enqueue call asks for.
#[derive(Default)]
pub struct Request {
    pub name: Cow<'static, [u8]>,
    pub kind: u64,
    pub bytes: u64,
    pub route: u64,
    pub global: [u64; 3],
    pub local: [u64; 3],
    pub blocking: bool,
}

/// It owns one reference to its event.
struct Command {
    driver: Driver,
    event: Handle,
    queue: Handle,
    device: u32,
    number: u64,
    enqueue: Call,
    written: AtomicBool,
}

static PENDING: Mutex<BTreeMap<Handle, Arc<Command>>> = Mutex::new(BTreeMap::new());
static NUMBERS: AtomicU64 = AtomicU64::new(0);

impl Command {
    /// Two threads may both get here; that is better than one exiting while the other is halfway.
    fn record(&self) {
        if self.written.load(Ordering::Acquire) {
            return;
        }
        let stamp = |step| self.driver.info(slot::GET_PROFILING_INFO, self.event, PROFILING_QUEUED + step).unwrap_or(0);
        let [queued, submitted, start, end] = [0, 1, 2, 3].map(stamp);
        let time = clock::now();
        let times = WorkTimes { time, correlation: self.number, axis: axis::DEVICE, queued, submitted, start, end };
        if times.are_known() {
            let Call { start: before, end: after } = self.enqueue;
            let pair = DeviceClockPair { before, stamp: queued, after, first: start, last: end, latest: time };
            OPENCL.write(self.device, pair);
        }
        OPENCL.write(INLINE, times);
        self.written.store(true, Ordering::Release);
    }
}

impl Drop for Command {
    fn drop(&mut self) {
        self.driver.call(slot::RELEASE_EVENT, self.event);
    }
}

pub fn install<const LOADER: usize>(table: &mut Table) {
    table.hook(slot::FINISH, finish::<LOADER> as _);
    table.hook(slot::WAIT_FOR_EVENTS, wait_for_events::<LOADER> as _);
}

/// Runs `call`, which enqueues a command and stores its event, and records both.
///
/// # Safety
/// `wanted` is the program's pointer for the event: null or valid.
pub unsafe fn trace<R>(
    driver: Driver,
    function: &str,
    queue: Handle,
    wanted: *mut Handle,
    request: impl FnOnce() -> Request,
    call: impl FnOnce(*mut Handle) -> R,
) -> R {
    if steering::is_paused() {
        return call(wanted);
    }
    let mut event = 0;
    let earlier = NUMBERS.load(Ordering::Relaxed);
    let (enqueue, result) = Call::time(|| call(&mut event));
    if event == 0 {
        enqueue.record(&OPENCL, function, NONE);
        return result;
    }
    // SAFETY: the caller's promise.
    if let Some(wanted) = unsafe { wanted.as_mut() } {
        *wanted = event;
        driver.call(slot::RETAIN_EVENT, event);
    }
    contained(|| {
        let request = request();
        let known = queues::find(driver, queue);
        let number = NUMBERS.fetch_add(1, Ordering::Relaxed);
        let work = Work {
            kind: request.kind,
            device: known.device.into(),
            queue: known.number,
            correlation: number,
            axis: axis::PENDING,
            start: enqueue.end,
            bytes: if request.bytes == 0 { NONE } else { request.bytes },
            route: request.route,
            ..Work::BLANK
        };
        enqueue.record(&OPENCL, function, number);
        OPENCL.write_named(&request.name, work.with_shape(request.global, request.local));

        let written = AtomicBool::new(false);
        let pending = Arc::new(Command { driver, event, queue, device: known.device, number, enqueue, written });
        let replaced = lock(&PENDING).insert(event, pending.clone());
        drop(replaced);
        type SetCallback = unsafe extern "C" fn(Handle, i32, extern "C" fn(Handle, i32, Handle), Handle) -> i32;
        // SAFETY: we hold the event. No lock is held, since the callback may run on this thread at once.
        unsafe { driver.function::<SetCallback>(slot::SET_EVENT_CALLBACK)(event, COMPLETE, completed, 0) };
        if request.blocking {
            settle(|other| other.event == event || (known.in_order && other.queue == queue && other.number < earlier));
        }
    });
    result
}

extern "C" fn completed(event: Handle, _status: i32, _data: Handle) {
    contained(|| settle_event(event));
}

fn settle_event(event: Handle) {
    let command = lock(&PENDING).get(&event).cloned();
    if let Some(command) = command {
        command.record();
        // `command` outlives the lock, so the driver is never called under it.
        lock(&PENDING).remove(&event);
    }
}

fn settle(finished: impl Fn(&Command) -> bool) {
    let commands: Vec<Arc<Command>> = lock(&PENDING).values().filter(|command| finished(command)).cloned().collect();
    commands.iter().for_each(|command| settle_event(command.event));
}

unsafe extern "C" fn finish<const LOADER: usize>(queue: Handle) -> i32 {
    let earlier = NUMBERS.load(Ordering::Relaxed);
    let (call, status) = Call::time(|| Driver::of(LOADER).call(slot::FINISH, queue));
    call.record(&OPENCL, "clFinish", NONE);
    if status == SUCCESS {
        contained(|| settle(|command| command.queue == queue && command.number < earlier));
    }
    status
}

unsafe extern "C" fn wait_for_events<const LOADER: usize>(count: u32, events: *const Handle) -> i32 {
    type Wait = unsafe extern "C" fn(u32, *const Handle) -> i32;
    // SAFETY: the program's own arguments.
    let wait = || unsafe { Driver::of(LOADER).function::<Wait>(slot::WAIT_FOR_EVENTS)(count, events) };
    let (call, status) = Call::time(wait);
    call.record(&OPENCL, "clWaitForEvents", NONE);
    if status == SUCCESS && !events.is_null() {
        // SAFETY: the driver has just accepted this list.
        let events = unsafe { std::slice::from_raw_parts(events, count as usize) };
        contained(|| events.iter().copied().for_each(settle_event));
    }
    status
}
