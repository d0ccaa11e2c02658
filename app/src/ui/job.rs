//! Work that runs off the frame loop. Dropping it cancels it.

use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::time::Duration;

use eframe::egui;
use kernscope_formats::Progress;

use crate::analysis::Run;
use crate::view::names::{elide, printable};

pub struct Job<T> {
    result: Receiver<Result<T, String>>,
    progress: Progress,
}

impl<T: Send + 'static> Job<T> {
    pub fn start(context: &egui::Context, work: impl FnOnce(&Progress) -> anyhow::Result<T> + Send + 'static) -> Self {
        let (send, result) = mpsc::channel();
        let progress = Progress::default();
        let context = context.clone();
        let watched = progress.clone();
        std::thread::spawn(move || {
            send.send(work(&watched).map_err(|error| format!("{error:#}"))).ok();
            context.request_repaint();
        });
        Self { result, progress }
    }
}

impl<T> Job<T> {
    pub fn poll(&self) -> Option<Result<T, String>> {
        match self.result.try_recv() {
            Ok(result) => Some(result),
            Err(TryRecvError::Empty) => None,
            Err(TryRecvError::Disconnected) => Some(Err("the work stopped on an internal error".into())),
        }
    }

    /// Takes the job out of `slot` once it is done.
    pub fn take_result(slot: &mut Option<Self>) -> Option<Result<T, String>> {
        slot.as_ref()?.poll().inspect(|_| *slot = None)
    }

    /// Returns whether the user cancels it.
    pub fn show_cancellable(&self, ui: &mut egui::Ui) -> bool {
        let is_cancelled = ui.button("Cancel").clicked();
        self.show_progress(ui);
        is_cancelled
    }

    pub fn show_progress(&self, ui: &mut egui::Ui) {
        let (stage, share) = self.progress.status();
        let stage = if stage.is_empty() { "Working".into() } else { elide(&printable(&stage), 48).into_owned() };
        ui.label(super::style::faint(
            ui,
            share.map_or(format!("{stage}…"), |share| format!("{stage}, {:.0} %", share * 100.0)),
        ));
        ui.request_repaint_after(Duration::from_millis(100));
    }
}

impl<T> Drop for Job<T> {
    fn drop(&mut self) {
        self.progress.cancel();
    }
}

/// Freeing a large result would hold up a frame.
pub fn drop_later(value: impl Send + 'static) {
    rayon::spawn(move || drop(value));
}

/// A result that is worked out again whenever its key changes.
pub struct Cached<K, T> {
    key: Option<K>,
    job: Option<Job<T>>,
    result: Option<Result<T, String>>,
}

impl<K, T> Default for Cached<K, T> {
    fn default() -> Self {
        Self { key: None, job: None, result: None }
    }
}

impl<K: PartialEq, T: Send + 'static> Cached<K, T> {
    /// Starts the work if `key` is new, and takes in its result once there is one.
    pub fn update<W>(&mut self, context: &egui::Context, key: K, prepare: impl FnOnce() -> W)
    where
        W: FnOnce(&Progress) -> anyhow::Result<T> + Send + 'static,
    {
        if !self.is_for(&key) {
            self.clear();
            self.key = Some(key);
            self.job = Some(Job::start(context, prepare()));
        }
        if let Some(result) = Job::take_result(&mut self.job) {
            self.result = Some(result);
        }
    }

    /// The same for a function of a run and the key. With no key, nothing is wanted.
    pub fn request(
        &mut self,
        context: &egui::Context,
        key: Option<K>,
        run: &Run,
        work: fn(&Run, K, &Progress) -> anyhow::Result<T>,
    ) where
        K: Clone + Send + 'static,
    {
        let Some(key) = key else { return self.clear() };
        self.update(context, key.clone(), || {
            let run = run.clone();
            move |progress: &_| work(&run, key, progress)
        });
    }

    fn clear(&mut self) {
        std::mem::take(self).result.into_iter().for_each(drop_later);
    }

    pub fn is_for(&self, key: &K) -> bool {
        self.key.as_ref() == Some(key)
    }

    pub fn ready(key: K, result: T) -> Self {
        Self { key: Some(key), job: None, result: Some(Ok(result)) }
    }

    pub fn get(&self) -> Option<&T> {
        self.result.as_ref()?.as_ref().ok()
    }

    pub fn is_pending(&self) -> bool {
        self.job.is_some()
    }

    /// The result, or else shows why there is none yet.
    pub fn show(&self, ui: &mut egui::Ui) -> Option<&T> {
        self.job.iter().for_each(|job| job.show_progress(ui));
        if let Some(Err(error)) = &self.result {
            ui.colored_label(ui.visuals().warn_fg_color, printable(error));
        }
        self.get()
    }
}
