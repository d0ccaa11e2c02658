//! A mutex that is held across `fork`, so that the child never inherits it locked by a thread it does not have.

use std::cell::UnsafeCell;
use std::sync::{Mutex, MutexGuard};

pub struct ForkLock<T: 'static> {
    mutex: Mutex<T>,
    held: UnsafeCell<Option<MutexGuard<'static, T>>>,
}

// SAFETY: only the thread that owns the mutex touches `held`.
unsafe impl<T: Send> Sync for ForkLock<T> {}

impl<T> ForkLock<T> {
    pub const fn new(value: T) -> Self {
        Self { mutex: Mutex::new(value), held: UnsafeCell::new(None) }
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        super::lock(&self.mutex)
    }

    pub fn before_fork(&'static self) {
        let guard = self.lock();
        // SAFETY: this thread owns the mutex.
        unsafe { *self.held.get() = Some(guard) };
    }

    /// # Safety
    /// This thread, or the one it was forked from, called [`ForkLock::before_fork`] last.
    pub unsafe fn after_fork(&self) {
        // SAFETY: so this thread owns the mutex.
        drop(unsafe { (*self.held.get()).take() });
    }
}
