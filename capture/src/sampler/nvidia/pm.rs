//! PM sampling: the GPU writes its counters into a ring at a fixed period, and we drain it.
//!
//! Decoding a sample takes most of a 100 us period, so one thread only decodes, and another evaluates.

#![allow(unsafe_code)]

use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::{Duration, Instant};

use kernscope_formats::{Condition, Meaning, Number};

use super::cupti::*;
use super::plan::{Plan, Planner};
use crate::sampler::{CounterNumber, Hold, Run, Sampler, Schedule, Sink, Woken};

const CLOCK_TRIGGER: u32 = 0;
const TIME_TRIGGER: u32 = 1;
/// For chips that can trigger only on their system clock. Samples carry their true times either way.
const ASSUMED_CLOCK_GHZ: f64 = 1.4;
const RING_BYTES: usize = 512 << 20;
/// Host memory for decoded samples, shared by all GPUs.
const IMAGE_BUDGET: usize = 1200 << 20;
const IMAGES: usize = 2;
const LEAST_SAMPLES: u128 = 64;
/// An image has room for four times this, since CUPTI silently drops what does not fit.
const LONGEST_REST: Duration = Duration::from_millis(200);
/// How late the end of a window may come.
const SLACK: Duration = Duration::from_millis(30);

/// Holds the GPU's counters until it is dropped.
struct Session {
    cupti: Cupti,
    sampler: Object,
}

impl Drop for Session {
    fn drop(&mut self) {
        // SAFETY: the object is live until here.
        unsafe { self.cupti.call(Disable { sampler: self.sampler }) }.ok();
    }
}

/// What a session is opened with. It is opened again after each turn of stall sampling.
struct Configuration {
    cupti: Cupti,
    /// CUDA's ordinal.
    index: usize,
    counters: Vec<u8>,
    interval: u64,
    trigger: u32,
}

impl Configuration {
    fn open(&self) -> Result<Session, Failure> {
        let &Self { cupti, index, interval, trigger, .. } = self;
        // SAFETY: the configuration outlives the calls.
        unsafe {
            let sampler = cupti.call(Enable { device: index, ..Default::default() })?.sampler;
            let session = Session { cupti, sampler };
            cupti.call(SetConfig {
                sampler,
                len: self.counters.len(),
                config: self.counters.as_ptr(),
                buffer_bytes: RING_BYTES,
                interval,
                trigger,
                append_mode: 0,
            })?;
            Ok(session)
        }
    }
}

pub struct PmSampler {
    configuration: Configuration,
    session: Session,
    plan: Plan,
    device: u32,
    /// An initialised image. Copying it is several times faster than asking CUPTI again.
    blank: Vec<u8>,
    images: Vec<Vec<u8>>,
    /// How long the ring may be left alone.
    rest: Duration,
    period: Duration,
    delay: Duration,
    duration: Duration,
}

/// Decoded samples, and each one's start and end.
struct Batch {
    image: Vec<u8>,
    times: Vec<(u64, u64)>,
    is_full: bool,
    /// Whether sampling has just started, so that the time since the batch before is no loss.
    is_first: bool,
}

/// Where a GPU stands among the others.
#[derive(Clone, Copy)]
pub struct Place {
    /// CUDA's ordinal.
    pub index: usize,
    pub gpu_count: usize,
    /// Its number in the journal.
    pub number: u32,
}

/// How decoded samples are held.
struct Buffering {
    samples_in_image: u32,
    /// Zero if one image holds the whole window.
    spare_images: usize,
    /// How long the ring may be left alone.
    rest: Duration,
}

impl Buffering {
    /// `affordable` is how many samples there is memory for.
    fn new(period: Duration, window: Duration, affordable: u128) -> Self {
        let nanos = period.as_nanos().max(1);
        let in_window = window.saturating_add(SLACK).as_nanos() / nanos + LEAST_SAMPLES;
        // A window that fits in memory is decoded after it ends, however short the period.
        if in_window <= affordable {
            return Self { samples_in_image: in_window as u32, spare_images: 0, rest: Duration::MAX };
        }
        let useful = LONGEST_REST.as_nanos() * 4 / nanos;
        let samples_in_image = (affordable / (1 + IMAGES as u128)).min(useful).max(LEAST_SAMPLES) as u32;
        Self { samples_in_image, spare_images: IMAGES, rest: (period * samples_in_image / 4).min(LONGEST_REST) }
    }
}

impl PmSampler {
    /// Takes a GPU's counters: those that are named, or the default set.
    pub fn prepare(
        planner: &Planner,
        place: Place,
        counters: Option<&[String]>,
        schedule: Schedule,
    ) -> Result<Self, Failure> {
        let cupti = planner.cupti;
        let plan = planner.plan(counters)?;
        let Schedule { period, delay, duration, has_turns } = schedule;
        let duration = duration.unwrap_or(Duration::MAX);
        let nanos = period.as_nanos() as u64;
        let by_clock = planner.chip.starts_with("TU") || planner.chip == "GA100";
        let trigger = if by_clock { CLOCK_TRIGGER } else { TIME_TRIGGER };
        let interval = if by_clock { (nanos as f64 * ASSUMED_CLOCK_GHZ) as u64 } else { nanos };
        let configuration =
            Configuration { cupti, index: place.index, counters: plan.config.clone(), interval, trigger };
        let session = configuration.open()?;
        let sampler = session.sampler;
        // SAFETY: the plan's names outlive the calls.
        unsafe {
            let names = plan.names.pointers.as_ptr();
            let count = plan.names.pointers.len();
            let size =
                |samples| cupti.call(ImageSize { sampler, names, count, samples, len: 0 }).map(|answer| answer.len);
            let sample_bytes = (size(1000)? / 1000).max(1);
            let affordable = (IMAGE_BUDGET / place.gpu_count / sample_bytes) as u128;
            // Each turn needs the ring emptied, so one image cannot hold all.
            let window = if has_turns { Duration::MAX } else { duration };
            let Buffering { samples_in_image, spare_images, rest } = Buffering::new(period, window, affordable);
            let mut blank = vec![0; size(samples_in_image)?];
            cupti.call(ImageInitialize { sampler, len: blank.len(), image: blank.as_mut_ptr() })?;
            let images = match spare_images {
                0 => vec![std::mem::take(&mut blank)],
                copies => vec![blank.clone(); copies],
            };
            Ok(Self {
                configuration,
                session,
                plan,
                device: place.number,
                blank,
                images,
                rest,
                period,
                delay,
                duration,
            })
        }
    }

    pub fn counter_count(&self) -> usize {
        self.plan.offers.len()
    }
}

impl Sampler for PmSampler {
    fn sample(self: Box<Self>, run: &Run, sink: &Sink) {
        let Self { configuration, session, plan, device, blank, images, rest, period, delay, duration } = *self;
        let mut held = Held { session, hold: run.hold_counters() };
        let Some(program) = run.started() else { return };
        let stopped =
            |failure: Failure| sink.problem(failure.code(), 1, &format!("hardware sampling stopped: {failure}"));
        while !delay.is_zero() {
            let next = match held.hold.pause(delay.saturating_sub(program.at.elapsed())) {
                Woken::OnTime => break,
                Woken::ToLend => held.lend(run, &configuration),
                Woken::RunIsOver => Ok(None),
            };
            held = match next {
                Ok(Some(held)) => held,
                Ok(None) => {
                    let message = "the program ended within the delay, so no hardware counter was sampled";
                    return sink.problem(Condition::CountersNotStarted.code(), 1, message);
                }
                Err(failure) => return stopped(failure),
            };
        }
        let (full, batches) = mpsc::sync_channel::<Batch>(IMAGES);
        let (emptied, free) = mpsc::sync_channel(IMAGES);
        images.into_iter().for_each(|image| _ = emptied.send(image));
        let cupti = configuration.cupti;
        let evaluating_sink = sink.for_another_thread();
        std::thread::scope(|scope| {
            scope.spawn(move || {
                let mut evaluator = Evaluator::new(cupti, &plan, device, period, &evaluating_sink);
                for mut batch in batches {
                    evaluator.write(&batch);
                    if !blank.is_empty() {
                        batch.image.copy_from_slice(&blank);
                        emptied.send(batch.image).ok();
                    }
                }
            });
            let draining = Draining { rest, duration, started: Instant::now(), free, full };
            draining.run(held, run, &configuration).unwrap_or_else(stopped);
        });
    }
}

/// A session that a turn of stall sampling may ask for.
struct Held<'a> {
    /// Ahead of the hold, so that it is dropped first.
    session: Session,
    hold: Hold<'a>,
}

impl<'a> Held<'a> {
    /// Frees the hardware, and takes it again after the turn. `None` if the run ends first.
    fn lend(self, run: &'a Run, configuration: &Configuration) -> Result<Option<Self>, Failure> {
        drop(self);
        run.hold_counters_again().map(|hold| Ok(Self { session: configuration.open()?, hold })).transpose()
    }
}

/// Samples for `duration` or until the run is over, emptying the ring after every `rest`.
struct Draining {
    rest: Duration,
    duration: Duration,
    started: Instant,
    free: Receiver<Vec<u8>>,
    full: SyncSender<Batch>,
}

impl Draining {
    fn left(&self) -> Duration {
        self.duration.saturating_sub(self.started.elapsed())
    }

    fn run<'a>(self, mut held: Held<'a>, run: &'a Run, configuration: &Configuration) -> Result<(), Failure> {
        while self.until_woken(&held)? == Woken::ToLend {
            match held.lend(run, configuration)? {
                Some(again) if !self.left().is_zero() => held = again,
                _ => break,
            }
        }
        Ok(())
    }

    fn until_woken(&self, Held { session, hold }: &Held<'_>) -> Result<Woken, Failure> {
        let mut is_first = true;
        let mut empty_ring = || match self.free.recv() {
            Ok(image) => session.decode(image, std::mem::take(&mut is_first)).map(|batch| _ = self.full.send(batch)),
            Err(_) => Ok(()),
        };
        // SAFETY: the object is live.
        unsafe { session.cupti.call(Start { sampler: session.sampler }) }?;
        let mut last = Instant::now();
        let result = loop {
            let woken = hold.pause(self.rest.saturating_sub(last.elapsed()).min(self.left()));
            if woken != Woken::OnTime || self.left().is_zero() {
                break Ok(woken);
            }
            last = Instant::now();
            if let Err(failure) = empty_ring() {
                break Err(failure);
            }
        };
        // SAFETY: the object is live.
        unsafe { session.cupti.call(Stop { sampler: session.sampler }) }?;
        result.and_then(|woken| empty_ring().map(|()| woken))
    }
}

impl Session {
    fn decode(&self, mut bytes: Vec<u8>, is_first: bool) -> Result<Batch, Failure> {
        let cupti = self.cupti;
        let sampler = self.sampler;
        let image = bytes.as_mut_ptr();
        let len = bytes.len();
        // SAFETY: the image is an initialised one, of the size that CUPTI asked for.
        unsafe {
            let overflowed = cupti.call(Decode { sampler, image, len, ..Default::default() })?.overflow != 0;
            let info = cupti.call(ImageInfo { image, len, ..Default::default() })?;
            let times = (0..info.completed).map(|index| {
                cupti
                    .call(SampleInfo { sampler, image, len, index, ..Default::default() })
                    .map(|sample| (sample.start, sample.end))
            });
            Ok(Batch {
                times: times.collect::<Result<_, _>>()?,
                image: bytes,
                is_full: overflowed || info.populated >= info.total,
                is_first,
            })
        }
    }
}

/// Finds lost samples from the times alone, since CUPTI drops them without a word.
#[derive(Default)]
struct Continuity {
    last_end: Option<u64>,
    lost: u64,
}

impl Continuity {
    /// A sample's times, if it can be trusted. The first has no true start, and one that spans a loss has wrapped.
    fn accept(&mut self, (start, end): (u64, u64), period: u64) -> Option<(u64, u64)> {
        let last_end = self.last_end.replace(end)?;
        // Each decode converts the GPU's clock afresh, which shifts times slightly between neighbours.
        let start = if start.abs_diff(last_end) < period / 2 { last_end } else { start };
        let whole = start < end && end - start <= 4 * period;
        self.lost += (if whole { start } else { end }.saturating_sub(last_end) + period / 2) / period;
        whole.then_some((start, end))
    }
}

/// Turns decoded samples into journal records.
struct Evaluator<'a> {
    cupti: Cupti,
    plan: &'a Plan,
    sink: &'a Sink,
    counters: Vec<(CounterNumber, Meaning)>,
    continuity: Continuity,
    period: u64,
}

impl<'a> Evaluator<'a> {
    fn new(cupti: Cupti, plan: &'a Plan, device: u32, period: Duration, sink: &'a Sink) -> Self {
        let counters = plan.offers.iter().map(|offer| (sink.counter(offer, Some(device)), offer.meaning)).collect();
        Self { cupti, plan, sink, counters, continuity: Continuity::default(), period: period.as_nanos().max(1) as u64 }
    }

    fn write(&mut self, Batch { image, times, is_full, is_first }: &Batch) {
        if *is_first {
            self.continuity.last_end = None;
        }
        let mut values = vec![0.0; self.counters.len()];
        for (index, &times) in times.iter().enumerate() {
            let Some(interval) = self.continuity.accept(times, self.period) else { continue };
            let host = self.plan.host.object;
            let names = self.plan.names.pointers.as_ptr();
            let count = values.len();
            let params = Evaluate {
                host,
                image: image.as_ptr(),
                len: image.len(),
                index,
                names,
                count,
                values: values.as_mut_ptr(),
            };
            // SAFETY: there is one value for each name, and the image is a decoded one.
            if unsafe { self.cupti.call(params) }.is_err() {
                self.continuity.lost += 1;
                continue;
            }
            for (&(counter, meaning), &value) in self.counters.iter().zip(&values) {
                let is_whole = meaning == Meaning::Count && value >= 0.0 && value.fract() == 0.0;
                self.sink.epoch_sample(
                    counter,
                    interval,
                    if is_whole { Number::U64(value as u64) } else { value.into() },
                );
            }
        }
        // A loss at the very end leaves no later sample to show it, so a full buffer is reported too.
        let advice = "use a longer --period, fewer --counters or a shorter --duration";
        for (code, count, what) in [
            ("samples_lost", std::mem::take(&mut self.continuity.lost), "hardware samples were lost, and are gaps"),
            ("sample_buffer_full", (*is_full).into(), "samples came faster than they could be decoded"),
        ] {
            if count > 0 {
                self.sink.problem(code, count, &format!("{what}: {advice}"));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn losses_are_counted_from_the_times() {
        let mut continuity = Continuity::default();
        let times = [(0, 1000), (1000, 1100), (1098, 1201), (1500, 1600), (1600, 2600), (2600, 2700)];
        let starts = times.map(|sample| continuity.accept(sample, 100).map(|(start, _)| start));
        assert_eq!(starts, [None, Some(1000), Some(1100), Some(1500), None, Some(2600)]);
        assert_eq!(continuity.lost, 3 + 10);
    }
}
