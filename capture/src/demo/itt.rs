//! A small client of Intel's ITT stub, for the demo and the benchmark. With no collector, it does nothing.

#![allow(unsafe_code)]
#![doc(hidden)]

use std::ffi::CStr;
use std::ptr::null_mut;

use ittapi_sys::*;

const NO_ID: __itt_id = __itt_id { d1: 0, d2: 0, d3: 0 };
const PROCESS_SCOPE: __itt_scope = 2;
const UNITS: __itt_context_type = 5;

/// Calls through one of the stub's pointers, which is null if no collector is loaded.
macro_rules! call {
    ($pointer:ident($($argument:expr),*)) => {
        // SAFETY: the stub's own function, given handles that it made and C strings.
        unsafe { { $pointer }.map(|function| function($($argument),*)) }
    };
}

pub struct Domain(*mut __itt_domain);

#[derive(Clone, Copy)]
pub struct Name(*mut __itt_string_handle);

impl Name {
    pub fn new(text: &CStr) -> Self {
        Self(call!(__itt_string_handle_create_ptr__3_0(text.as_ptr())).unwrap_or(null_mut()))
    }
}

impl Domain {
    pub fn new(name: &CStr) -> Self {
        Self(call!(__itt_domain_create_ptr__3_0(name.as_ptr())).unwrap_or(null_mut()))
    }

    pub fn task<T>(&self, name: &CStr, work: impl FnOnce() -> T) -> T {
        self.named_task(Name::new(name), work)
    }

    #[inline]
    pub fn named_task<T>(&self, name: Name, work: impl FnOnce() -> T) -> T {
        call!(__itt_task_begin_ptr__3_0(self.0, NO_ID, NO_ID, name.0));
        let result = work();
        call!(__itt_task_end_ptr__3_0(self.0));
        result
    }

    pub fn marker(&self, name: &CStr) {
        let name = Name::new(name);
        call!(__itt_marker_ptr__3_0(self.0, NO_ID, name.0, PROCESS_SCOPE));
    }
}

pub struct Counter(__itt_counter);

impl Counter {
    pub fn new(name: &CStr, unit: &CStr) -> Self {
        let double = __itt_metadata_type___itt_metadata_double;
        let counter =
            call!(__itt_counter_create_typed_ptr__3_0(name.as_ptr(), c"demo".as_ptr(), double)).unwrap_or(null_mut());
        let mut metadata = __itt_context_metadata { type_: UNITS, value: unit.as_ptr().cast_mut().cast() };
        call!(__itt_bind_context_metadata_to_counter_ptr__3_0(counter, 1, &mut metadata));
        Self(counter)
    }

    pub fn set(&self, mut value: f64) {
        call!(__itt_counter_set_value_ptr__3_0(self.0, (&raw mut value).cast()));
    }
}
