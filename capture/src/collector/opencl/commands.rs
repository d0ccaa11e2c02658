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
use crate::collector::{clock, contained, lock, process};
use crate::journal::layout::{Call, Complete, Enqueue, Subject};

const COMPLETE: i32 = 0;
const PROFILING_QUEUED: u32 = 0x1280;

/// What an enqueue call asks for.
#[derive(Default)]
pub struct Request {
    pub name: Cow<'static, [u8]>,
    pub work: u64,
    pub bytes: u64,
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
    record: Complete,
    written: AtomicBool,
}

static PENDING: Mutex<BTreeMap<Handle, Arc<Command>>> = Mutex::new(BTreeMap::new());
static NUMBERS: AtomicU64 = AtomicU64::new(0);

impl Command {
    /// Two threads may both get here; that is better than one exiting while the other is halfway.
    fn record(&self) {
        if !self.written.load(Ordering::Acquire) {
            let stamp =
                |step| self.driver.info(slot::GET_PROFILING_INFO, self.event, PROFILING_QUEUED + step).unwrap_or(0);
            let [queued, submitted, started, ended] = [0, 1, 2, 3].map(stamp);
            let record = Complete { time: clock::now(), queued, submitted, started, ended, ..self.record };
            process::write(Subject::named(self.device), record);
            self.written.store(true, Ordering::Release);
        }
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
    let (mut event, earlier, start) = (0, NUMBERS.load(Ordering::Relaxed), clock::now());
    let result = call(&mut event);
    let time = clock::now();
    if event == 0 {
        process::write_with(&[function.as_bytes()], Subject::NONE, Call { time, start });
        return result;
    }
    // SAFETY: the caller's promise.
    if let Some(wanted) = unsafe { wanted.as_mut() } {
        *wanted = event;
        driver.call(slot::RETAIN_EVENT, event);
    }
    contained(|| {
        let Request {
            name,
            work,
            bytes,
            global: [global0, global1, global2],
            local: [local0, local1, local2],
            blocking,
        } = request();
        let (known, command) = (queues::find(driver, queue), NUMBERS.fetch_add(1, Ordering::Relaxed));
        let record = Enqueue {
            time,
            start,
            command,
            queue: known.number,
            work,
            bytes,
            global0,
            global1,
            global2,
            local0,
            local1,
            local2,
        };
        process::write_with(&[function.as_bytes(), &name], Subject::named(known.device), record);

        let record = Complete { command, before: start, after: time, ..Complete::default() };
        let pending =
            Arc::new(Command { driver, event, queue, device: known.device, record, written: AtomicBool::new(false) });
        let replaced = lock(&PENDING).insert(event, pending.clone());
        drop(replaced);
        type SetCallback = unsafe extern "C" fn(Handle, i32, extern "C" fn(Handle, i32, Handle), Handle) -> i32;
        // SAFETY: we hold the event. No lock is held, since the callback may run on this thread at once.
        unsafe { driver.function::<SetCallback>(slot::SET_EVENT_CALLBACK)(event, COMPLETE, completed, 0) };
        if blocking {
            settle(|other| {
                other.event == event || (known.in_order && other.queue == queue && other.record.command < earlier)
            });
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
    let (earlier, start) = (NUMBERS.load(Ordering::Relaxed), clock::now());
    let status = Driver::of(LOADER).call(slot::FINISH, queue);
    process::write_with(&[b"clFinish"], Subject::NONE, Call { time: clock::now(), start });
    if status == SUCCESS {
        contained(|| settle(|command| command.queue == queue && command.record.command < earlier));
    }
    status
}

unsafe extern "C" fn wait_for_events<const LOADER: usize>(count: u32, events: *const Handle) -> i32 {
    type Wait = unsafe extern "C" fn(u32, *const Handle) -> i32;
    let start = clock::now();
    // SAFETY: the program's own arguments.
    let status = unsafe { Driver::of(LOADER).function::<Wait>(slot::WAIT_FOR_EVENTS)(count, events) };
    process::write_with(&[b"clWaitForEvents"], Subject::NONE, Call { time: clock::now(), start });
    if status == SUCCESS && !events.is_null() {
        // SAFETY: the driver has just accepted this list.
        let events = unsafe { std::slice::from_raw_parts(events, count as usize) };
        contained(|| events.iter().copied().for_each(settle_event));
    }
    status
}
