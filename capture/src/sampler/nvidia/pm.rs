//! PM sampling: the GPU writes its counters into a ring at a fixed period, and we drain it.
//!
//! Decoding a sample takes most of a 100 us period, so one thread only decodes, and another evaluates.

#![allow(unsafe_code)]

use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::{Duration, Instant};

use kernscope_formats::{Meaning, Number};

use super::cupti::*;
use super::plan::{Plan, Planner};
use crate::Options;
use crate::sampler::{CounterNumber, Run, Sampler, Sink};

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

pub struct PmSampler {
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
}

impl PmSampler {
    /// Takes the counters of CUDA device `index`, one of `devices`. `device` is its number in the journal.
    pub fn prepare(
        cupti: Cupti,
        index: usize,
        devices: usize,
        device: u32,
        options: &Options,
    ) -> Result<Self, Failure> {
        let planner = Planner::for_device(cupti, index)?;
        let plan = planner.plan(options.counters.as_deref())?;
        let nanos = options.period.as_nanos() as u64;
        let by_clock = planner.chip.starts_with("TU") || planner.chip == "GA100";
        let (trigger, interval) =
            if by_clock { (CLOCK_TRIGGER, (nanos as f64 * ASSUMED_CLOCK_GHZ) as u64) } else { (TIME_TRIGGER, nanos) };
        // SAFETY: the plan's names and configuration outlive the calls.
        unsafe {
            let sampler = cupti.call(Enable { device: index, ..Default::default() })?.sampler;
            let session = Session { cupti, sampler };
            let (len, config) = (plan.config.len(), plan.config.as_ptr());
            cupti.call(SetConfig {
                sampler,
                len,
                config,
                buffer_bytes: RING_BYTES,
                interval,
                trigger,
                append_mode: 0,
            })?;

            let (names, count) = (plan.names.pointers.as_ptr(), plan.names.pointers.len());
            let size =
                |samples| cupti.call(ImageSize { sampler, names, count, samples, len: 0 }).map(|answer| answer.len);
            let affordable = (IMAGE_BUDGET / devices / (size(1000)? / 1000).max(1)) as u128;
            let duration = options.duration.unwrap_or(Duration::MAX);
            let in_window = duration.saturating_add(SLACK).as_nanos() / u128::from(nanos.max(1)) + LEAST_SAMPLES;
            // A window that fits in memory is decoded after it ends, however short the period.
            let (samples, copies, rest) = if in_window <= affordable {
                (in_window, 0, Duration::MAX)
            } else {
                let samples = (affordable / (1 + IMAGES as u128))
                    .min(LONGEST_REST.as_nanos() * 4 / u128::from(nanos.max(1)))
                    .max(LEAST_SAMPLES);
                (samples, IMAGES, (options.period * samples as u32 / 4).min(LONGEST_REST))
            };
            let mut blank = vec![0; size(samples as u32)?];
            cupti.call(ImageInitialize { sampler, len: blank.len(), image: blank.as_mut_ptr() })?;
            let images = if copies == 0 { vec![std::mem::take(&mut blank)] } else { vec![blank.clone(); copies] };
            Ok(Self {
                session,
                plan,
                device,
                blank,
                images,
                rest,
                period: options.period,
                delay: options.delay,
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
        let Self { session, plan, device, blank, images, rest, period, delay, duration } = *self;
        let Some((_, started)) = run.started() else { return };
        if !run.pause(delay.saturating_sub(started.elapsed())) && !delay.is_zero() {
            return sink.problem(
                "counters_not_started",
                1,
                "the program ended within the delay, so no hardware counter was sampled",
            );
        }
        let ((full, batches), (emptied, free)) = (mpsc::sync_channel::<Batch>(IMAGES), mpsc::sync_channel(IMAGES));
        images.into_iter().for_each(|image| _ = emptied.send(image));
        let (cupti, journal) = (session.cupti, sink.journal());
        std::thread::scope(|scope| {
            scope.spawn(move || {
                let sink = Sink::new(journal);
                let mut evaluator = Evaluator::new(cupti, &plan, device, period, &sink);
                for mut batch in batches {
                    evaluator.write(&batch);
                    if !blank.is_empty() {
                        batch.image.copy_from_slice(&blank);
                        emptied.send(batch.image).ok();
                    }
                }
            });
            if let Err(failure) = session.drain(run, rest, duration, &free, full) {
                sink.problem(failure.code(), 1, &format!("hardware sampling stopped: {failure}"));
            }
        });
    }
}

impl Session {
    /// Samples for `duration` or until the run is over, emptying the ring after every `rest`.
    fn drain(
        &self,
        run: &Run,
        rest: Duration,
        duration: Duration,
        free: &Receiver<Vec<u8>>,
        full: SyncSender<Batch>,
    ) -> Result<(), Failure> {
        let empty_ring = || match free.recv() {
            Ok(image) => self.decode(image).map(|batch| _ = full.send(batch)),
            Err(_) => Ok(()),
        };
        // SAFETY: the object is live.
        unsafe { self.cupti.call(Start { sampler: self.sampler }) }?;
        let (started, mut last, mut result) = (Instant::now(), Instant::now(), Ok(()));
        let left = || duration.saturating_sub(started.elapsed());
        while result.is_ok() && run.pause(rest.saturating_sub(last.elapsed()).min(left())) && !left().is_zero() {
            last = Instant::now();
            result = empty_ring();
        }
        // SAFETY: the object is live.
        unsafe { self.cupti.call(Stop { sampler: self.sampler }) }?;
        result.and_then(|()| empty_ring())
    }

    fn decode(&self, mut bytes: Vec<u8>) -> Result<Batch, Failure> {
        let (cupti, sampler, image, len) = (self.cupti, self.sampler, bytes.as_mut_ptr(), bytes.len());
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

    fn write(&mut self, Batch { image, times, is_full }: &Batch) {
        let mut values = vec![0.0; self.counters.len()];
        for (index, &times) in times.iter().enumerate() {
            let Some(interval) = self.continuity.accept(times, self.period) else { continue };
            let (host, names, count) = (self.plan.host.object, self.plan.names.pointers.as_ptr(), values.len());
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
