//! A mutex that is held across `fork`, so that the child never inherits it locked by a thread it does not have.
//!
//! The program's own fork handlers may call us while it is held, so the forking thread can still get at the value.

use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

use super::sys::pthread_self;

pub struct ForkLock<T: 'static> {
    mutex: Mutex<T>,
    /// The thread that is forking, or 0.
    holder: AtomicUsize,
    held: UnsafeCell<Option<MutexGuard<'static, T>>>,
}

// SAFETY: only the thread that owns the mutex touches `held`.
unsafe impl<T: Send> Sync for ForkLock<T> {}

pub struct Guard<T: 'static> {
    guard: std::mem::ManuallyDrop<MutexGuard<'static, T>>,
    /// Where the guard goes back to, if it was borrowed during a fork.
    lender: Option<&'static ForkLock<T>>,
}

impl<T> ForkLock<T> {
    pub const fn new(value: T) -> Self {
        Self { mutex: Mutex::new(value), holder: AtomicUsize::new(0), held: UnsafeCell::new(None) }
    }

    /// The guard from before a fork, if this thread is the one that took it.
    fn take_held(&self) -> Option<MutexGuard<'static, T>> {
        // SAFETY: the holder owns the mutex.
        (self.holder.load(Relaxed) == pthread_self()).then(|| unsafe { (*self.held.get()).take() })?
    }

    fn hold(&self, guard: MutexGuard<'static, T>) {
        // SAFETY: having the guard, this thread owns the mutex.
        unsafe { *self.held.get() = Some(guard) };
        self.holder.store(pthread_self(), Relaxed);
    }

    pub fn lock(&'static self) -> Guard<T> {
        let held = self.take_held();
        let lender = held.is_some().then_some(self);
        Guard { guard: std::mem::ManuallyDrop::new(held.unwrap_or_else(|| super::lock(&self.mutex))), lender }
    }

    pub fn before_fork(&'static self) {
        self.hold(super::lock(&self.mutex));
    }

    pub fn after_fork(&self) {
        let _guard = self.take_held().inspect(|_| self.holder.store(0, Relaxed));
    }
}

impl<T> std::ops::Deref for Guard<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.guard
    }
}

impl<T> std::ops::DerefMut for Guard<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.guard
    }
}

impl<T> Drop for Guard<T> {
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        let guard = unsafe { std::mem::ManuallyDrop::take(&mut self.guard) };
        if let Some(lender) = self.lender {
            lender.hold(guard);
        }
    }
}
