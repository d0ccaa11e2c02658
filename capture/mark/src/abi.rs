//! The function table between a program's marks and the collector.
//!
//! Programs are compiled against it, so it only ever grows at the end. `kernscope_marks_` in `kernscope.h` mirrors it.
//! The collector is built without crates and takes this file as source, so it uses only std.

use std::ffi::c_void;

/// Names the collector, for a marked program to load.
pub const INJECTION_VARIABLE: &str = "KERNSCOPE_INJECTION";
/// Changes only if the table ever has to be replaced, and older ones are then still served.
pub const TABLE_VERSION: u32 = 1;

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
    pub unsafe fn bytes<'a>(self) -> &'a [u8] {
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

impl Value {
    #[inline]
    pub fn number(value_type: u64, bits: u64) -> Self {
        Self { value_type, bits, text: "".into() }
    }

    #[inline]
    pub fn text(value_type: u64, text: &str) -> Self {
        Self { value_type, bits: 0, text: text.into() }
    }
}

/// Values of `value_type`, here and in the journal.
pub mod value {
    pub const U64: u64 = 0;
    pub const I64: u64 = 1;
    pub const F64: u64 = 2;
    pub const TEXT: u64 = 3;
    pub const JSON: u64 = 4;
    pub const BOOL: u64 = 5;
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
    pub thread: extern "C" fn() -> *const c_void,
    pub begin_on: unsafe extern "C" fn(*const c_void, u32),
    pub end_on: unsafe extern "C" fn(*const c_void),
    /// 1 pauses the recording, and 0 resumes it.
    pub set_paused: extern "C" fn(u32),
}
