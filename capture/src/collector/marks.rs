//! The function table behind `kernscope.h` and [`crate::mark`].
//!
//! Programs are compiled against it, so it only ever grows at the end. `kernscope_marks_` in the header mirrors it.

use std::sync::atomic::{AtomicU64, Ordering};

use super::process::{self, ThreadState};
use super::{clock, contained, registry};
use crate::journal::layout::*;

/// Changes only if the table ever has to be replaced, and older ones are then still served.
pub const TABLE_VERSION: u32 = 1;
/// Keeps these ranges apart from NVTX's, which count from 1 too.
const OUR_RANGES: u64 = u64::MAX;

/// Bytes that need not end in a zero.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Text {
    start: *const u8,
    len: usize,
}

impl From<&str> for Text {
    #[inline]
    fn from(text: &str) -> Self {
        Self { start: text.as_ptr(), len: text.len() }
    }
}

impl Text {
    /// # Safety
    /// It is null, or its bytes outlive `'a`.
    unsafe fn bytes<'a>(self) -> &'a [u8] {
        // SAFETY: the caller's promise.
        if self.start.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(self.start, self.len) } }
    }
}

/// A number as a [`value`] type and its bits, or else text.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Value {
    pub value_type: u64,
    pub bits: u64,
    pub text: Text,
}

pub type SendArgument = unsafe extern "C" fn(Text, &Value);

/// Every [`Text`] must be valid during its call, and a thread's state may be used by that thread only.
#[repr(C)]
pub struct Table {
    pub size: usize,
    pub name: unsafe extern "C" fn(Text) -> u32,
    pub begin: unsafe extern "C" fn(Text),
    pub begin_named: extern "C" fn(u32),
    pub end: extern "C" fn(),
    pub marker: unsafe extern "C" fn(Text),
    pub range_begin: unsafe extern "C" fn(Text) -> u64,
    pub range_end: extern "C" fn(u64),
    /// For the innermost task.
    pub argument: SendArgument,
    /// For the thread's next task or marker.
    pub next_argument: SendArgument,
    pub counter: unsafe extern "C" fn(Text, Text) -> u32,
    pub counter_set: extern "C" fn(u32, u64, u64),
    pub counter_add: extern "C" fn(u32, u64, u64),
    /// A loaded library pays a call for each use of a thread-local. A caller that keeps this pointer saves that.
    pub thread: extern "C" fn() -> *const ThreadState,
    pub begin_on: unsafe extern "C" fn(*const ThreadState, u32),
    pub end_on: unsafe extern "C" fn(*const ThreadState),
}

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
    // SAFETY: the table's contract.
    unsafe { write_named(name, Begin { time: clock::now() }) }
}

extern "C" fn begin_named(name: u32) {
    match name {
        // A name that was never created.
        INLINE => process::write(Subject::NONE, Begin { time: clock::now() }),
        _ => process::with_thread(|thread| thread.writer.write_task_edge(name)),
    }
}

extern "C" fn end() {
    process::with_thread(|thread| thread.writer.write_task_edge(INLINE));
}

extern "C" fn thread() -> *const ThreadState {
    process::with_thread(std::ptr::from_ref)
}

unsafe extern "C" fn begin_on(thread: *const ThreadState, name: u32) {
    // SAFETY: the table's contract.
    unsafe { &*thread }.writer.write_task_edge(name);
}

unsafe extern "C" fn end_on(thread: *const ThreadState) {
    // SAFETY: the table's contract.
    unsafe { &*thread }.writer.write_task_edge(INLINE);
}

unsafe extern "C" fn marker(name: Text) {
    // SAFETY: the table's contract.
    unsafe { write_named(name, Marker { time: clock::now(), scope: 0 }) }
}

unsafe extern "C" fn range_begin(name: Text) -> u64 {
    static RANGES: AtomicU64 = AtomicU64::new(1);
    let id0 = RANGES.fetch_add(1, Ordering::Relaxed);
    let record = KeyedBegin { time: clock::now(), class: class::OVERLAPPED, id0, id1: OUR_RANGES, id2: 0 };
    // SAFETY: the table's contract.
    unsafe { write_named(name, record) };
    id0
}

extern "C" fn range_end(id0: u64) {
    let record = KeyedEnd { time: clock::now(), class: class::OVERLAPPED, id0, id1: OUR_RANGES, id2: 0 };
    process::write(Subject::NONE, record);
}

unsafe extern "C" fn argument(key: Text, &Value { value_type, bits, text }: &Value) {
    // SAFETY: the table's contract.
    let texts = unsafe { [key.bytes(), text.bytes()] };
    process::write_with(&texts, Subject::NONE, Argument { value_type, bits, ..Argument::default() });
}

unsafe extern "C" fn next_argument(key: Text, &Value { value_type, bits, text }: &Value) {
    // SAFETY: the table's contract.
    let texts = unsafe { [key.bytes(), text.bytes()] };
    process::write_with(&texts, Subject::NONE, NextPayload { value_type, bits });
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
