//! A call that the collector passes on to a driver, and times.

use super::api::Api;
use super::{clock, contained, stacks, steering};
use crate::journal::layout::{ApiCall, NONE, axis};

/// The journal times around it.
#[derive(Clone, Copy)]
pub struct Call {
    pub start: u64,
    pub end: u64,
}

impl Call {
    pub fn time<R>(call: impl FnOnce() -> R) -> (Self, R) {
        let start = clock::now();
        let result = call();
        (Self { start, end: clock::now() }, result)
    }

    pub fn record(self, api: &Api, function: &str, correlation: u64) {
        if correlation == NONE && steering::is_paused() {
            return;
        }
        let Self { start, end } = self;
        let stack = contained(stacks::take).into();
        let call = ApiCall { axis: axis::JOURNAL, start, end, tid: NONE, correlation, stack };
        api.write_named(function.as_bytes(), call);
    }
}
