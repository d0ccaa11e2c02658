//! Keeps up with what happens to an open run's file: it grows, is damaged, shrinks, is replaced or vanishes.

use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use eframe::egui;
use kernscope_capture::Live;
use kernscope_formats::Trace;

use super::job::{Cached, Job};
use super::session::Side;
use super::source::Source;
use crate::analysis::metrics::Library;

/// A larger file is checked only on request, since that reads all of it.
const CHECKED_AT_ONCE: u64 = 1 << 30;
/// A growing recording is read again after this long, or after so many times what its last reading took.
const LEAST_PAUSE: Duration = Duration::from_millis(400);
const PAUSE_FACTOR: u32 = 4;
/// With more spans, the next reading may lack the oldest. So it waits while the user looks at those.
const ALWAYS_FOLLOWED: u64 = 100_000;
/// Seconds between two looks at the file's name. They happen only when a frame is drawn anyway.
const LOOK_EVERY: f64 = 1.0;

pub enum News {
    Grown(Box<Side>),
    /// The run cannot stay open.
    Lost(String),
    Note(Result<String, String>),
}

type Stamp = Option<(u64, SystemTime)>;

pub struct Watch {
    stamp: Stamp,
    looked_at: f64,
    /// Whether the file is still to be checked unasked.
    is_unchecked: bool,
    checking: Option<Job<Option<String>>>,
    following: Option<Job<Side>>,
    pub followed: Option<Live>,
    /// `None` once following has failed.
    pause: Option<Duration>,
}

fn stamp(path: &Path) -> Stamp {
    let file = path.metadata().ok().filter(std::fs::Metadata::is_file)?;
    Some((file.len(), file.modified().ok()?))
}

impl Watch {
    pub fn new(trace: &Trace) -> Self {
        // From this call on, a file that shrinks cannot end the process.
        let is_whole = trace.is_unchanged();
        let stamp = stamp(trace.path());
        let is_unchecked = is_whole && stamp.is_some() && trace.byte_len() <= CHECKED_AT_ONCE;
        Self {
            stamp,
            looked_at: 0.0,
            is_unchecked,
            checking: None,
            following: None,
            followed: None,
            pause: Some(LEAST_PAUSE),
        }
    }

    pub fn is_busy(&self) -> bool {
        self.checking.is_some()
    }
}

impl Side {
    /// Verifies every checksum. Unless it was asked for, only a fault is reported.
    pub fn check(&mut self, context: &egui::Context, was_asked: bool) {
        let run = self.run.clone();
        self.watch.is_unchecked = false;
        self.watch.checking = Some(Job::start(context, move |_| {
            let fault = |error| anyhow::anyhow!("{error}. It stays open, but some of its figures are wrong");
            run.trace
                .verify()
                .map(|_| was_asked.then(|| format!("Every checksum of {} matches", run.title)))
                .map_err(fault)
        }));
    }

    /// `shows_end` is whether the view reaches the end of the run.
    pub fn news(&mut self, context: &egui::Context, library: &Library, shows_end: bool) -> Option<News> {
        if !self.run.trace.is_unchanged() {
            return Some(News::Lost(format!(
                "{} was cut short or written over while it was open, and is now closed",
                self.run.title
            )));
        }
        if self.is_live {
            let is_held = !shows_end && self.run.trace.span_count() > ALWAYS_FOLLOWED;
            let is_recording = || self.source.paths().iter().all(|path| crate::load::is_unfinished(path));
            if is_held && is_recording() {
                context.request_repaint_after_secs(LOOK_EVERY as f32);
                return None;
            }
            return self.follow(context, library);
        }
        if self.watch.is_unchecked && self.summary.get().is_some() {
            self.check(context, false);
        }
        let checked = Job::take_result(&mut self.watch.checking).and_then(Result::transpose);
        checked.or_else(|| self.look(context.input(|input| input.time)).map(Err)).map(News::Note)
    }

    fn look(&mut self, now: f64) -> Option<String> {
        let is_own_file = self.watch.stamp.is_some() && matches!(self.source, Source::Files(_));
        if !is_own_file || now - self.watch.looked_at < LOOK_EVERY {
            return None;
        }
        let stamp = stamp(self.run.trace.path());
        let title = &self.run.title;
        self.watch.looked_at = now;
        self.watch.stamp.take_if(|known| Some(*known) != stamp)?;
        Some(match stamp {
            Some(_) => format!("{title} has changed on disk. This is still the run as it was: F5 loads the new one"),
            None => format!(
                "{title} was moved or deleted. It stays whole while it is open: File, Export the trace saves a copy"
            ),
        })
    }

    fn follow(&mut self, context: &egui::Context, library: &Library) -> Option<News> {
        let pause = self.watch.pause?;
        let start = || {
            let source = self.source.clone();
            let library = library.clone();
            let followed = self.watch.followed.take();
            Job::start(context, move |progress| {
                std::thread::sleep(pause);
                let began = progress.advance(0).map(|()| Instant::now())?;
                let mut side = source.open_again(followed, &library, progress)?;
                side.summary = Cached::ready((), side.run.summary(progress)?.clone());
                side.watch.pause = Some(LEAST_PAUSE.max(began.elapsed() * PAUSE_FACTOR));
                Ok(side)
            })
        };
        self.watch.following.get_or_insert_with(start);
        Some(match Job::take_result(&mut self.watch.following)? {
            Ok(side) => News::Grown(side.into()),
            Err(error) => {
                self.watch.pause = None;
                News::Note(Err(format!("{} is no longer followed: {error}", self.run.title)))
            }
        })
    }
}
