//! The functions behind `kernscope.h` and [`crate::mark`].

use std::ffi::c_void;
use std::sync::atomic::{AtomicU64, Ordering};

use kernscope_mark::abi::{TABLE_VERSION, Table, Text, Value};

use super::process::{self, ThreadState};
use super::steering::{self, is_paused};
use super::{clock, contained, registry};
use crate::journal::layout::*;

/// Keeps these ranges apart from NVTX's, which count from 1 too.
const OUR_RANGES: u64 = u64::MAX;

static TABLE: Table = Table {
    size: size_of::<Table>(),
    name,
    begin,
    begin_named,
    end,
    marker,
    range_begin,
    range_end,
    argument,
    next_argument,
    counter,
    counter_set,
    counter_add,
    thread,
    begin_on,
    end_on,
    set_paused,
};

/// The table, if there is a recorder and it has this version.
#[cfg_attr(collector, unsafe(no_mangle))]
pub extern "C" fn kernscope_marks(version: u32) -> Option<&'static Table> {
    contained(|| {
        registry::attach("kernscope").then_some(())?;
        if version != TABLE_VERSION {
            process::problem("marks_too_new", 1, "the program's marks were left out: they need a newer kernscope");
            return None;
        }
        Some(&TABLE)
    })
}

unsafe extern "C" fn name(text: Text) -> u32 {
    // SAFETY: the table's contract.
    registry::name(unsafe { text.bytes() })
}

/// # Safety
/// The table's contract.
unsafe fn write_named(name: Text, record: impl Payload) {
    // SAFETY: the caller's promise.
    process::write_with(&[unsafe { name.bytes() }], Subject::NONE, record);
}

unsafe extern "C" fn begin(name: Text) {
    if process::with_thread(|thread| thread.begin_task(is_paused())) {
        // SAFETY: the table's contract.
        unsafe { write_named(name, Begin { time: clock::now() }) }
    }
}

extern "C" fn begin_named(name: u32) {
    match name {
        // SAFETY: the text is a static one. The name was never created.
        INLINE => unsafe { begin("".into()) },
        // SAFETY: the state is this thread's.
        _ => unsafe { begin_on(thread(), name) },
    }
}

extern "C" fn end() {
    // SAFETY: the state is this thread's.
    unsafe { end_on(thread()) }
}

extern "C" fn thread() -> *const c_void {
    process::with_thread(std::ptr::from_ref).cast()
}

unsafe extern "C" fn begin_on(thread: *const c_void, name: u32) {
    // SAFETY: the table's contract.
    let thread = unsafe { &*thread.cast::<ThreadState>() };
    if thread.begin_task(is_paused()) {
        thread.writer.write_task_edge(name);
    }
}

unsafe extern "C" fn end_on(thread: *const c_void) {
    // SAFETY: the table's contract.
    let thread = unsafe { &*thread.cast::<ThreadState>() };
    if thread.end_task() {
        thread.writer.write_task_edge(INLINE);
    }
}

unsafe extern "C" fn marker(name: Text) {
    if !is_paused() {
        // SAFETY: the table's contract.
        unsafe { write_named(name, Marker { time: clock::now(), scope: 0 }) }
    }
}

unsafe extern "C" fn range_begin(name: Text) -> u64 {
    static RANGES: AtomicU64 = AtomicU64::new(1);
    if is_paused() {
        return HIDDEN_RANGE;
    }
    let id0 = RANGES.fetch_add(1, Ordering::Relaxed);
    let record = KeyedBegin { time: clock::now(), class: class::OVERLAPPED, id0, id1: OUR_RANGES, id2: 0 };
    // SAFETY: the table's contract.
    unsafe { write_named(name, record) };
    id0
}

extern "C" fn range_end(id0: u64) {
    if id0 != HIDDEN_RANGE {
        let record = KeyedEnd { time: clock::now(), class: class::OVERLAPPED, id0, id1: OUR_RANGES, id2: 0 };
        process::write(Subject::NONE, record);
    }
}

unsafe extern "C" fn argument(key: Text, &Value { value_type, bits, text }: &Value) {
    if !process::with_thread(ThreadState::is_in_hidden_task) {
        // SAFETY: the table's contract.
        let texts = unsafe { [key.bytes(), text.bytes()] };
        process::write_with(&texts, Subject::NONE, Argument { value_type, bits, ..Argument::default() });
    }
}

unsafe extern "C" fn next_argument(key: Text, &Value { value_type, bits, text }: &Value) {
    if !is_paused() {
        // SAFETY: the table's contract.
        let texts = unsafe { [key.bytes(), text.bytes()] };
        process::write_with(&texts, Subject::NONE, NextPayload { value_type, bits });
    }
}

extern "C" fn set_paused(is_paused: u32) {
    contained(|| steering::set_paused(is_paused != 0));
}

unsafe extern "C" fn counter(name: Text, unit: Text) -> u32 {
    // SAFETY: the table's contract.
    unsafe { registry::counter(name.bytes(), unit.bytes()) }
}

extern "C" fn counter_set(counter: u32, value_type: u64, bits: u64) {
    process::write(Subject::named(counter), Set { time: clock::now(), value_type, bits });
}

extern "C" fn counter_add(counter: u32, value_type: u64, bits: u64) {
    process::write(Subject::named(counter), Add { time: clock::now(), value_type, bits });
}
