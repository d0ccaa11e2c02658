//! What runs inside the recorded program.
//!
//! It uses only std and the marks' table, since `build.rs` compiles it again as a library of its own. It never waits for the recorder
//! and never unwinds into its host; what it cannot write, it counts.

#![allow(unsafe_code)]
// In the recorder, the entry points are compiled only so that they are linted and tested.
#![cfg_attr(not(collector), allow(dead_code))]

mod api;
mod call;
pub mod clock;
pub mod control;
pub mod cuda;
pub mod file;
pub mod fingerprint;
mod fork_lock;
mod itt;
pub mod job;
mod loaded;
mod marks;
mod nvtx;
mod opencl;
pub mod process;
pub mod python;
mod registry;
mod shapes;
pub mod stacks;
mod steering;
mod sys;
mod vulkan;
pub mod writer;

pub use self::sys::without_signals;

/// Runs bookkeeping so that neither a panic nor a changed `errno` reaches the program.
fn contained<T: Default>(work: impl FnOnce() -> T) -> T {
    let _undisturbed = sys::Undisturbed::new();
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).unwrap_or_default()
}

/// Locks `mutex`. A contained panic must not make every later call fail.
pub fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
