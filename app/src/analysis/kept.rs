//! A result that is worked out once for a whole run, however many ask for it and whichever of them give up.

use std::sync::{Arc, Condvar, Mutex, Once, OnceLock, PoisonError};
use std::time::Duration;

use kernscope_formats::{Progress, Result};

/// How often one who waits is told of the progress, and may give up.
const POLL: Duration = Duration::from_millis(20);
const PROGRESS_UNITS: u64 = 1000;

/// The work runs on a thread of its own, and is cancelled only when this is dropped.
pub(super) struct Kept<T> {
    start: Once,
    job: Arc<Job<T>>,
}

struct Job<T> {
    result: OnceLock<T>,
    progress: Progress,
    has_ended: Mutex<bool>,
    end: Condvar,
}

/// Wakes those who wait, also if the work panics.
struct Ending<T>(Arc<Job<T>>);

impl<T> Drop for Ending<T> {
    fn drop(&mut self) {
        *self.0.has_ended.lock().unwrap_or_else(PoisonError::into_inner) = true;
        self.0.end.notify_all();
    }
}

impl<T> Job<T> {
    /// Returns whether the work has ended.
    fn wait_a_moment(&self) -> bool {
        let has_ended = self.has_ended.lock().unwrap_or_else(PoisonError::into_inner);
        let waited = self.end.wait_timeout_while(has_ended, POLL, |has_ended| !*has_ended);
        let (has_ended, _) = waited.unwrap_or_else(PoisonError::into_inner);
        *has_ended
    }
}

impl<T: Send + Sync + 'static> Kept<T> {
    /// Only the first call starts its `work`, which may fail only by being cancelled.
    pub fn start(&self, work: impl FnOnce(&Progress) -> Result<T> + Send + 'static) {
        self.start.call_once(|| {
            let ending = Ending(self.job.clone());
            std::thread::spawn(move || {
                let Ending(job) = &ending;
                if let Ok(result) = work(&job.progress) {
                    job.result.get_or_init(|| result);
                }
            });
        });
    }

    /// The result, if it is there already.
    pub fn peek(&self) -> Option<&T> {
        self.job.result.get()
    }

    /// Starts the work, and waits for it. Cancelling `progress` ends only the wait.
    pub fn get(&self, progress: &Progress, work: impl FnOnce(&Progress) -> Result<T> + Send + 'static) -> Result<&T> {
        let job = &self.job;
        if let Some(result) = job.result.get() {
            return Ok(result);
        }
        // A thread of a pool must not wait for work that may need it.
        if rayon::current_thread_index().is_some() {
            let result = work(progress)?;
            return Ok(job.result.get_or_init(|| result));
        }
        self.start(work);
        while !job.wait_a_moment() {
            let (stage, share) = job.progress.status();
            progress.begin(stage, share.map_or(0, |_| PROGRESS_UNITS));
            progress.advance(share.map_or(0, |share| (share * PROGRESS_UNITS as f32) as u64))?;
        }
        Ok(job.result.get().expect("the work ends without a result only by a panic"))
    }
}

impl<T> From<T> for Kept<T> {
    fn from(result: T) -> Self {
        let kept = Self::default();
        kept.start.call_once(|| _ = kept.job.result.set(result));
        kept
    }
}

impl<T> Default for Kept<T> {
    fn default() -> Self {
        let job = Job {
            result: OnceLock::new(),
            progress: Progress::default(),
            has_ended: Mutex::new(false),
            end: Condvar::new(),
        };
        Self { start: Once::new(), job: Arc::new(job) }
    }
}

impl<T> Drop for Kept<T> {
    fn drop(&mut self) {
        self.job.progress.cancel();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    fn cancelled() -> Progress {
        let progress = Progress::default();
        progress.cancel();
        progress
    }

    #[test]
    fn one_who_gives_up_leaves_the_work_to_the_others() {
        let kept = Kept::default();
        let (release, released) = mpsc::channel();
        let first = move |progress: &Progress| {
            released.recv().unwrap();
            progress.advance(1).map(|()| "the first")
        };
        assert!(kept.get(&cancelled(), first).is_err());
        std::thread::scope(|scope| {
            let ask = || *kept.get(&Progress::default(), |_| Ok("another")).unwrap();
            let others = [scope.spawn(ask), scope.spawn(ask), scope.spawn(ask)];
            release.send(()).unwrap();
            assert_eq!(others.map(|other| other.join().unwrap()), ["the first"; 3]);
        });
    }

    #[test]
    fn closing_the_run_cancels_the_work() {
        let kept = Kept::<()>::default();
        let (tell, told) = mpsc::channel();
        let endless = move |progress: &Progress| loop {
            progress.advance(0).inspect_err(|_| tell.send("cancelled").unwrap())?;
            std::thread::sleep(Duration::from_millis(1));
        };
        assert!(kept.get(&cancelled(), endless).is_err());
        assert!(told.try_recv().is_err());
        drop(kept);
        assert_eq!(told.recv(), Ok("cancelled"));
    }
}
