//! Marks a program's own work for kernscope: tasks, markers and counters.
//!
//! Under `kernscope record` they appear beside the kernels that they launch. With no recorder, a call costs one
//! predicted branch and records nothing.
//!
//! ```
//! use kernscope_mark::Counter;
//!
//! static QUEUED: Counter<u64> = Counter::new("queued", "job");
//!
//! let task = kernscope_mark::task!("upload");
//! task.argument("bytes", 4096_u64);
//! QUEUED.set(3);
//! kernscope_mark::marker("uploaded");
//! ```

#![allow(unsafe_code)]
#![warn(missing_docs)]

#[doc(hidden)]
pub mod abi;
mod connection;
mod counter;
#[cfg(feature = "tracing")]
mod layer;
mod value;

use self::connection::{Registered, Thread, table};
pub use self::counter::Counter;
#[cfg(feature = "tracing")]
pub use self::layer::Layer;
pub use self::value::{Argument, CounterValue};

/// For the build script of the collector.
#[doc(hidden)]
pub const ABI_SOURCE: &str = include_str!("abi.rs");

/// Begins a task with a fixed name, and gives the [`Task`] that ends it when dropped.
#[macro_export]
macro_rules! task {
    ($name:expr) => {{
        static NAME: $crate::Name = $crate::Name::new($name);
        NAME.begin()
    }};
}

/// Whether the program is being recorded, for marks whose names or values are costly to work out.
#[inline]
pub fn is_recording() -> bool {
    table().is_some()
}

/// A task's name that is sent to the recorder only once. [`task!`](crate::task) makes one for you.
#[derive(Debug)]
pub struct Name {
    text: &'static str,
    number: Registered,
}

impl Name {
    /// It belongs in a `static`.
    pub const fn new(text: &'static str) -> Self {
        Self { text, number: Registered::new() }
    }

    /// Begins a task of this name.
    #[inline]
    pub fn begin(&self) -> Task {
        // SAFETY: the text outlives the call.
        let number = self.number.get(|table| unsafe { (table.name)(self.text.into()) });
        Task(number.and_then(|number| Thread::current().inspect(|thread| thread.begin(number))))
    }
}

/// An open task, which ends when it is dropped. A thread's tasks nest: a drop ends the one that began last.
#[derive(Debug)]
#[must_use = "the task ends when this is dropped"]
pub struct Task(Option<Thread>);

impl Task {
    /// Begins a task whose name is known only at run time. The name is copied each time.
    #[inline]
    pub fn begin(name: &str) -> Self {
        // SAFETY: the text outlives the call.
        Self(table().and_then(|table| Thread::current().inspect(|_| unsafe { (table.begin)(name.into()) })))
    }

    /// Attaches a number or a text to the thread's innermost task, which should be this one.
    #[inline]
    pub fn argument<'a>(&self, key: &str, value: impl Argument<'a>) {
        if let Some(thread) = self.0 {
            // SAFETY: both texts outlive the call.
            unsafe { (thread.table.argument)(key.into(), &value.encode()) };
        }
    }
}

impl Drop for Task {
    #[inline]
    fn drop(&mut self) {
        self.0.iter().for_each(Thread::end);
    }
}

/// A task that may overlap others and be dropped on another thread, as work across an `await` is.
#[derive(Debug)]
#[must_use = "the range ends when this is dropped"]
pub struct Range(u64);

impl Range {
    /// Begins it.
    #[inline]
    pub fn begin(name: &str) -> Self {
        // SAFETY: the text outlives the call.
        Self(table().map_or(0, |table| unsafe { (table.range_begin)(name.into()) }))
    }
}

impl Drop for Range {
    #[inline]
    fn drop(&mut self) {
        table().inspect(|table| (table.range_end)(self.0));
    }
}

/// Marks this instant on the thread's track.
#[inline]
pub fn marker(name: &str) {
    // SAFETY: the text outlives the call.
    table().inspect(|table| unsafe { (table.marker)(name.into()) });
}

/// Attaches a number or a text to the thread's next task, range or marker. It serves the Python package.
#[doc(hidden)]
#[inline]
pub fn next_argument<'a>(key: &str, value: impl Argument<'a>) {
    // SAFETY: both texts outlive the call.
    table().inspect(|table| unsafe { (table.next_argument)(key.into(), &value.encode()) });
}

/// Starts a recording that is paused, in all of its processes.
pub fn start() {
    table().inspect(|table| (table.set_paused)(0));
}

/// Pauses the recording until the next [`start`]. Tasks that are open still get their ends.
pub fn stop() {
    table().inspect(|table| (table.set_paused)(1));
}
