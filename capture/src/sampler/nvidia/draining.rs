//! Starts and stops the sampling at the pace that the run wants, and empties the ring.
//!
//! A session's period cannot be changed, but its counters count on while it is stopped. So a coarse sample is a stop,
//! and a start that lasts just long enough to read them.

use std::sync::mpsc::{Receiver, SyncSender};
use std::time::{Duration, Instant};

use super::cupti::Failure;
use super::evaluator::{Batch, Lead};
use super::session::{Configuration, Session};
use crate::sampler::{Hold, Pace, Run, Sink, Woken};

/// It leaves time for the thread to be woken late, before a counter can wrap.
const COARSE_REST: Duration = Duration::from_millis(75);
const IDLE_REST: Duration = Duration::from_millis(400);
/// A coarse sample's start lasts for this many periods.
const READING_PERIODS: u32 = 2;
/// An image has room for these beyond what the ring is known to hold.
const SPARE_SAMPLES: usize = 8;

/// A session that a turn of stall sampling may ask for.
pub struct Held<'a> {
    /// Ahead of the hold, so that it is dropped first.
    pub session: Session,
    pub hold: Hold<'a>,
}

impl<'a> Held<'a> {
    /// Frees the hardware, and takes it again after the turn. `None` if the run ends first.
    pub fn lend(self, run: &'a Run, configuration: &Configuration, sink: &Sink) -> Result<Option<Self>, Failure> {
        sink.halting(|| drop(self));
        let Some(hold) = run.hold_counters_again() else { return Ok(None) };
        Ok(Some(Self { session: sink.halting(|| configuration.open())?, hold }))
    }

    /// The same, but the work meanwhile stays in the trace.
    fn reopen(self, run: &'a Run, configuration: &Configuration) -> Result<Option<Self>, Failure> {
        drop(self);
        run.hold_counters_again().map(|hold| Ok(Self { session: configuration.open()?, hold })).transpose()
    }
}

pub struct Draining<'a> {
    pub configuration: &'a Configuration,
    /// How long the ring is left alone at the fine pace.
    pub rest: Duration,
    /// When the sampling is to end, if before the run does.
    pub deadline: Option<Instant>,
    /// Blank images for fine samples.
    pub free: Receiver<Vec<u8>>,
    pub full: SyncSender<Batch>,
    pub lead: Lead,
}

impl Draining<'_> {
    fn left(&self) -> Duration {
        self.deadline.map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now()))
    }

    pub fn run<'a>(mut self, mut held: Held<'a>, run: &'a Run, sink: &Sink) -> Result<(), Failure> {
        loop {
            let (lead, next) = match self.until_interrupted(&held) {
                Ok(Woken::ToLend) => (Lead::Nothing, held.lend(run, self.configuration, sink)?),
                // After an overflow a session gives nothing more.
                Err(Failure::Overflow) => (Lead::Overflow, held.reopen(run, self.configuration)?),
                ended => return ended.map(drop),
            };
            self.lead = lead;
            match next {
                Some(again) if !self.left().is_zero() => held = again,
                _ if self.lead == Lead::Overflow => return Err(Failure::Overflow),
                _ => return Ok(()),
            }
        }
    }

    fn until_interrupted(&mut self, held: &Held<'_>) -> Result<Woken, Failure> {
        let mut stopped = Instant::now();
        loop {
            let pace = held.hold.pace();
            let rest = match pace {
                Pace::Fine => Duration::ZERO,
                Pace::Paused => Duration::MAX,
                // A coarse sample needs one before it.
                _ if self.lead != Lead::Rest => Duration::ZERO,
                Pace::Coarse => COARSE_REST.saturating_sub(stopped.elapsed()),
                Pace::Idle => IDLE_REST.saturating_sub(stopped.elapsed()),
            };
            if pace == Pace::Paused {
                self.lead = Lead::Nothing;
            }
            let woken = match held.hold.pause_while(rest, |wanted| wanted == pace) {
                Woken::OnTime if pace == Pace::Fine => self.sample_finely(held, &mut stopped)?,
                woken if pace == Pace::Paused => woken,
                Woken::ToChangePace if held.hold.pace() != Pace::Paused => Woken::ToChangePace,
                // Whatever ends the rest, the counts since the last stop are still to be read.
                woken => self.sample_once(&held.session, &mut stopped).map(|()| woken)?,
            };
            if matches!(woken, Woken::ToLend | Woken::RunIsOver) || self.left().is_zero() {
                return Ok(woken);
            }
        }
    }

    fn sample_once(&mut self, session: &Session, stopped: &mut Instant) -> Result<(), Failure> {
        let started = Instant::now();
        session.start()?;
        std::thread::sleep(self.configuration.period * READING_PERIODS);
        session.stop()?;
        *stopped = Instant::now();
        let image = self.image_for(session, started.elapsed())?;
        self.send(session, image, true)?;
        self.note_stop();
        Ok(())
    }

    fn sample_finely(&mut self, Held { session, hold }: &Held<'_>, stopped: &mut Instant) -> Result<Woken, Failure> {
        let mut emptied = Instant::now();
        session.start()?;
        loop {
            let rest = self.rest.saturating_sub(emptied.elapsed()).min(self.left());
            let woken = hold.pause_while(rest, |pace| pace == Pace::Fine);
            let is_last = woken != Woken::OnTime || self.left().is_zero();
            if is_last {
                session.stop()?;
                *stopped = Instant::now();
            }
            self.empty_ring(session, &mut emptied)?;
            if is_last {
                self.note_stop();
                return Ok(woken);
            }
        }
    }

    fn empty_ring(&mut self, session: &Session, emptied: &mut Instant) -> Result<(), Failure> {
        let Ok(mut image) = self.free.recv() else { return Ok(()) };
        // A window's one image comes back empty. Another is needed only after a pause.
        if image.is_empty() {
            image = self.image_for(session, emptied.elapsed())?;
        }
        *emptied = Instant::now();
        self.send(session, image, false)
    }

    fn note_stop(&mut self) {
        if self.lead == Lead::Sample {
            self.lead = Lead::Rest;
        }
    }

    /// One with room for the samples of `time`.
    fn image_for(&self, session: &Session, time: Duration) -> Result<Vec<u8>, Failure> {
        let Configuration { names, period, .. } = self.configuration;
        session.blank_image(names, time.div_duration_f64(*period) as usize + SPARE_SAMPLES)
    }

    fn send(&mut self, session: &Session, image: Vec<u8>, is_coarse: bool) -> Result<(), Failure> {
        let decoded = session.decode(image)?;
        let lead =
            if decoded.times.is_empty() { Lead::Sample } else { std::mem::replace(&mut self.lead, Lead::Sample) };
        self.full.send(Batch { decoded, lead, is_coarse }).ok();
        Ok(())
    }
}
