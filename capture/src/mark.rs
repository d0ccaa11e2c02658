//! Marks a program's own work: tasks, markers and counters.
//!
//! All of it comes from [`kernscope_mark`], which is much quicker to build for a program that only marks.
//!
//! ```
//! use kernscope_capture::mark::{self, Counter};
//!
//! static QUEUED: Counter<u64> = Counter::new("queued", "job");
//!
//! let task = kernscope_capture::task!("upload");
//! task.argument("bytes", 4096_u64);
//! task.argument("pinned", kernscope_formats::Value::Bool(true));
//! QUEUED.set(3);
//! mark::marker("uploaded");
//! ```

#[cfg(feature = "tracing")]
pub use kernscope_mark::Layer;
pub use kernscope_mark::{Argument, Counter, CounterValue, Name, Range, Task, is_recording, marker, start, stop};
