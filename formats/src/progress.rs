//! Progress and cancellation, shared between long work and whoever watches it.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, PoisonError};

use crate::{Error, Result};

/// A handle on long work. Clones share their state.
#[derive(Clone, Debug, Default)]
pub struct Progress(Arc<State>);

#[derive(Debug, Default)]
struct State {
    stage: Mutex<String>,
    done: AtomicU64,
    total: AtomicU64,
    cancelled: Arc<AtomicBool>,
}

impl Progress {
    /// Starts a stage of `total` units; 0 means that the size is not known.
    pub fn begin(&self, stage: impl Into<String>, total: u64) {
        *self.0.stage.lock().unwrap_or_else(PoisonError::into_inner) = stage.into();
        self.0.done.store(0, Relaxed);
        self.0.total.store(total, Relaxed);
    }

    /// Counts finished units, and fails once the work is cancelled.
    pub fn advance(&self, units: u64) -> Result<()> {
        self.0.done.fetch_add(units, Relaxed);
        if self.0.cancelled.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// For work beside this one's, which is cancelled with it and shows no stages.
    pub(crate) fn unwatched(&self) -> Self {
        Self(Arc::new(State { cancelled: self.0.cancelled.clone(), ..State::default() }))
    }

    /// Makes the work stop at its next step.
    pub fn cancel(&self) {
        self.0.cancelled.store(true, Relaxed);
    }

    /// The current stage, and the finished share of it where that is known.
    pub fn status(&self) -> (String, Option<f32>) {
        let stage = self.0.stage.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let done = self.0.done.load(Relaxed);
        let total = self.0.total.load(Relaxed);
        (stage, (total > 0).then(|| (done as f32 / total as f32).min(1.0)))
    }
}
