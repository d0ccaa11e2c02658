//! Keeps the program's threads out of the driver while sampling is turned on or off.
//!
//! CUPTI deadlocks if a launch meets that switch. The switch also waits for the GPU, which spoils a graph that is being
//! captured, and never ends if a kernel waits for one that is still to be launched.

use std::cell::Cell;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::{Duration, Instant};

/// A thread goes on after this whatever happens, in case it holds a lock that the switch needs.
const LONGEST_HOLD: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_micros(100);

thread_local! {
    /// How many calls this thread is in. Only the outermost one counts.
    static DEPTH: Cell<u32> = const { Cell::new(0) };
}

#[derive(Default)]
pub struct Gate {
    is_shut: AtomicBool,
    has_held: AtomicBool,
    /// The threads that are in a call.
    inside: AtomicUsize,
    captures: AtomicUsize,
}

/// Opens the gate when it is dropped.
pub struct Shut<'a>(&'a Gate);

/// Returns false if `deadline` came first.
pub fn wait_until(deadline: Instant, mut is_done: impl FnMut() -> bool) -> bool {
    while !is_done() {
        if Instant::now() >= deadline {
            return false;
        }
        std::thread::sleep(POLL);
    }
    true
}

/// The calling thread is never held or counted from now on.
pub fn exempt_this_thread() {
    DEPTH.set(1);
}

pub fn is_in_call() -> bool {
    DEPTH.get() > 0
}

impl Gate {
    #[inline]
    pub fn enter(&self) {
        if DEPTH.replace(DEPTH.get() + 1) == 0 && !self.try_enter() {
            self.has_held.store(true, SeqCst);
            if !wait_until(Instant::now() + LONGEST_HOLD, || !self.is_shut.load(SeqCst) && self.try_enter()) {
                self.inside.fetch_add(1, SeqCst);
            }
        }
    }

    #[inline]
    fn try_enter(&self) -> bool {
        self.inside.fetch_add(1, SeqCst);
        let is_shut = self.is_shut.load(SeqCst);
        if is_shut {
            self.inside.fetch_sub(1, SeqCst);
        }
        !is_shut
    }

    #[inline]
    pub fn leave(&self) {
        if DEPTH.replace(DEPTH.get().saturating_sub(1)) == 1 {
            self.inside.fetch_sub(1, SeqCst);
        }
    }

    /// It is called before [`Gate::leave`], so that an empty gate knows of every capture.
    pub fn begin_capture(&self) {
        self.captures.fetch_add(1, SeqCst);
    }

    pub fn end_capture(&self) {
        self.captures.fetch_update(SeqCst, SeqCst, |captures| captures.checked_sub(1)).ok();
    }

    pub fn is_capturing(&self) -> bool {
        self.captures.load(SeqCst) > 0
    }

    pub fn shut(&self) -> Shut<'_> {
        self.has_held.store(false, SeqCst);
        self.is_shut.store(true, SeqCst);
        Shut(self)
    }
}

impl Shut<'_> {
    pub fn is_empty(&self) -> bool {
        self.0.inside.load(SeqCst) == 0
    }

    /// Whether a thread has had to wait.
    pub fn has_held(&self) -> bool {
        self.0.has_held.load(SeqCst)
    }
}

impl Drop for Shut<'_> {
    fn drop(&mut self) {
        self.0.is_shut.store(false, SeqCst);
    }
}
