//! The program's logging callback.

use std::ffi::{c_char, c_void};
use std::fmt;
use std::sync::Mutex;

use super::arguments::c_string;
use super::status::Status;
use crate::collector::lock;

pub type Callback = unsafe extern "C" fn(u32, *const c_char, *mut c_void);

/// Bits of the mask.
#[derive(Clone, Copy)]
pub enum Level {
    Error = 1,
    Warning = 2,
    Info = 4,
    Trace = 8,
}

#[derive(Clone, Copy)]
struct Logger {
    levels: u32,
    callback: Callback,
    user: *mut c_void,
}

// SAFETY: the header says that the callback runs on any thread that makes a call.
unsafe impl Send for Logger {}

static LOGGER: Mutex<Option<Logger>> = Mutex::new(None);

#[unsafe(no_mangle)]
pub unsafe extern "C" fn kernscope_set_logger(levels: u32, callback: Option<Callback>, user: *mut c_void) -> Status {
    *lock(&LOGGER) = callback.map(|callback| Logger { levels, callback, user });
    Status::Ok
}

pub fn write(level: Level, message: fmt::Arguments<'_>) {
    // Copied out of the lock, so that the callback may itself set a logger.
    let logger = *lock(&LOGGER);
    if let Some(Logger { callback, user, .. }) = logger.filter(|logger| logger.levels & level as u32 != 0) {
        // SAFETY: the program vouched for the callback and its pointer, and the message outlives the call.
        unsafe { callback(level as u32, c_string(&message.to_string()).as_ptr(), user) };
    }
}
