//! Status codes, and the one place where a failure or a panic becomes one.

use std::ffi::c_char;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::log::{self, Level};
use crate::read::Error;

/// As `kernscope.h` numbers them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum Status {
    Ok,
    NullPointer,
    InvalidArgument,
    OutOfOrder,
    UnknownCounter,
    UnknownSample,
    Unavailable,
    NoValue,
    File,
    Version,
    Internal,
}

#[unsafe(no_mangle)]
pub extern "C" fn kernscope_status_text(status: i32) -> *const c_char {
    let texts = [
        c"done",
        c"a pointer is null",
        c"an argument is not valid",
        c"the call is out of order",
        c"there is no such counter, or it is not enabled",
        c"there is no such sample",
        c"the hardware cannot be sampled",
        c"the counter was not read over all of the sample",
        c"a file could not be read or written",
        c"the library is older than the header",
        c"kernscope has a fault",
    ];
    usize::try_from(status).ok().and_then(|index| texts.get(index)).unwrap_or(&c"an unknown status").as_ptr()
}

/// A status, and the reason for the log.
pub struct Failure(pub Status, pub String);

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::OutOfOrder(_) => Status::OutOfOrder,
            Error::UnknownCounter { .. } | Error::NotEnabled(_) => Status::UnknownCounter,
            Error::UnknownSample { .. } => Status::UnknownSample,
            Error::RepeatedSample(_) | Error::Period(_) => Status::InvalidArgument,
            Error::Unavailable(_) => Status::Unavailable,
            Error::NoValue { .. } => Status::NoValue,
            Error::File(_) => Status::File,
        };
        Self(status, error.to_string())
    }
}

/// Runs the body of the C function `kernscope_{function}`.
pub fn call(function: &str, body: impl FnOnce() -> Result<(), Failure>) -> Status {
    log::write(Level::Trace, format_args!("kernscope_{function}"));
    let panicked = |_| Err(Failure(Status::Internal, "kernscope has a fault: please report it".into()));
    match catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(panicked) {
        Ok(()) => Status::Ok,
        Err(Failure(status, reason)) => {
            log::write(Level::Error, format_args!("kernscope_{function}: {reason}"));
            status
        }
    }
}
