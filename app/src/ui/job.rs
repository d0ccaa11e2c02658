//! Work that runs off the frame loop. Dropping it cancels it.

use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::time::Duration;

use eframe::egui;
use kernscope_formats::Progress;

use crate::text::names::printable;

pub struct Job<T> {
    result: Receiver<Result<T, String>>,
    progress: Progress,
}

impl<T: Send + 'static> Job<T> {
    pub fn start(context: &egui::Context, work: impl FnOnce(&Progress) -> anyhow::Result<T> + Send + 'static) -> Self {
        let ((send, result), progress) = (mpsc::channel(), Progress::default());
        let (context, watched) = (context.clone(), progress.clone());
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

    pub fn show_progress(&self, ui: &mut egui::Ui) {
        let (stage, share) = self.progress.status();
        let stage = if stage.is_empty() { "Working".into() } else { printable(&stage) };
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
        if self.key.as_ref() != Some(&key) {
            *self = Self { key: Some(key), job: Some(Job::start(context, prepare())), result: None };
        }
        if let Some(result) = self.job.as_ref().and_then(Job::poll) {
            (self.job, self.result) = (None, Some(result));
        }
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
