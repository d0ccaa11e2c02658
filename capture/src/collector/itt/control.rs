//! Pausing, and what a thread says about itself. The stub keeps calling during a pause, so the filtering is ours.

use std::ffi::{c_char, c_int};
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use super::handles::{self, REGISTRY, StringHandle};
use crate::collector::sys::{c_bytes, gettid};
use crate::collector::{clock, contained, process, steering};
use crate::journal::layout::{Marker, SetTrack, Subject, ThreadName};

const RUNNING: u8 = 0;
const PAUSED: u8 = 1;
const DETACHED: u8 = 2;
const HOST_SCOPE: c_int = 1;
const PROCESS_SCOPE: u64 = 1;

static STATE: AtomicU8 = AtomicU8::new(RUNNING);

#[inline(always)]
pub fn is_running() -> bool {
    STATE.load(Relaxed) == RUNNING
}

/// Counters go on while only the recording is paused, since their sums must stay right.
#[inline(always)]
pub fn records_tasks() -> bool {
    is_running() && !steering::is_paused()
}

fn switch(to: u8, label: &str) {
    contained(|| {
        let registry = REGISTRY.lock();
        let from = STATE.load(Relaxed);
        if from != to && from != DETACHED {
            STATE.store(to, Relaxed);
            process::write_with(
                &[label.as_bytes()],
                Subject::NONE,
                Marker { time: clock::now(), scope: PROCESS_SCOPE },
            );
            registry
                .counters
                .values()
                .for_each(|counter| if to == RUNNING { counter.resume() } else { counter.suspend() });
        }
    });
}

pub extern "C" fn pause() {
    switch(PAUSED, "collection paused");
}

pub extern "C" fn resume() {
    switch(RUNNING, "collection resumed");
}

pub extern "C" fn detach() {
    switch(DETACHED, "collection detached");
}

pub extern "C" fn pause_scoped(scope: c_int) {
    if scope & HOST_SCOPE != 0 {
        pause();
    }
}

pub extern "C" fn resume_scoped(scope: c_int) {
    if scope & HOST_SCOPE != 0 {
        resume();
    }
}

pub unsafe extern "C" fn thread_set_name(name: *const c_char) {
    // SAFETY: the program passes a C string.
    process::write_with(&[unsafe { c_bytes(name) }], Subject::NONE, ThreadName { tid: gettid() as u64 });
}

pub extern "C" fn thread_ignore() {
    process::write(Subject::NONE, ThreadName { tid: gettid() as u64 });
}

pub extern "C" fn set_track(track: Option<&StringHandle>) {
    process::write_with(&[handles::text(track)], Subject::NONE, SetTrack {});
}
