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
use crate::sampler::{Run, Sampler, Sink};

const CLOCK_TRIGGER: u32 = 0;
const TIME_TRIGGER: u32 = 1;
/// For chips that can trigger only on their system clock. Samples carry their true times either way.
const ASSUMED_CLOCK_GHZ: f64 = 1.4;
const RING_BYTES: usize = 512 << 20;
/// Host memory for decoded samples, shared by all GPUs.
const IMAGE_BUDGET: usize = 900 << 20;
const IMAGES: usize = 2;
const END_OF_RECORDS: u32 = 2;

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
}

fn tunable(name: &str, default: usize) -> usize {
    std::env::var(name).ok().and_then(|value| value.parse().ok()).unwrap_or(default)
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
                buffer_bytes: tunable("KS_RING", RING_BYTES),
                interval,
                trigger,
                append_mode: 0,
            })?;

            let (names, count) = (plan.names.pointers.as_ptr(), plan.names.pointers.len());
            let size =
                |samples| cupti.call(ImageSize { sampler, names, count, samples, len: 0 }).map(|answer| answer.len);
            let per_sample = size(1000)? / 1000;
            let affordable = IMAGE_BUDGET / IMAGES / devices / per_sample.max(1);
            let samples = tunable("KS_SAMPLES", affordable.min((1_000_000_000 / nanos.max(1)) as usize).max(64));
            let images = vec![vec![0; size(samples as u32)?]; IMAGES];
            eprintln!("DEBUG per_sample {per_sample} samples {samples}");
            let rest = (options.period * samples as u32 / 8).min(Duration::from_millis(tunable("KS_REST", 100) as u64));
            let duration = options.duration.unwrap_or(Duration::MAX);
            Ok(Self { session, plan, device, images, rest, period: options.period, delay: options.delay, duration })
        }
    }

    pub fn counter_count(&self) -> usize {
        self.plan.offers.len()
    }
}

impl Sampler for PmSampler {
    fn sample(self: Box<Self>, run: &Run, sink: &Sink) {
        let Self { session, plan, device, images, rest, period, delay, duration } = *self;
        let Some((_, started)) = run.started() else { return };
        if !run.pause(delay.saturating_sub(started.elapsed())) {
            return sink.problem(
                "counters_not_started",
                1,
                "the program ended within the delay, so no hardware counter was sampled",
            );
        }
        let ((full, to_evaluate), (emptied, free)) = (mpsc::sync_channel(IMAGES), mpsc::sync_channel(IMAGES));
        images.into_iter().for_each(|image| _ = emptied.send(image));
        let (cupti, journal) = (session.cupti, sink.journal());
        std::thread::scope(|scope| {
            scope.spawn(move || evaluate(cupti, &plan, device, period, &to_evaluate, &emptied, &Sink::new(journal)));
            if let Err(failure) = session.drain(run, rest, duration, &free, full) {
                sink.problem(failure.code(), 1, &format!("hardware sampling stopped: {failure}"));
            }
        });
    }
}

impl Session {
    fn drain(
        &self,
        run: &Run,
        rest: Duration,
        duration: Duration,
        free: &Receiver<Vec<u8>>,
        full: SyncSender<Batch>,
    ) -> Result<(), Failure> {
        let sampler = self.sampler;
        // SAFETY: the object is live.
        unsafe { self.cupti.call(Start { sampler }) }?;
        let (started, mut sampling, mut last) = (Instant::now(), true, Instant::now());
        let mut behind = false;
        let result = loop {
            let wait = if behind { Duration::ZERO } else { rest.saturating_sub(last.elapsed()) };
            if sampling
                && (!run.pause(wait.min(duration.saturating_sub(started.elapsed()))) || started.elapsed() >= duration)
            {
                sampling = false;
                // SAFETY: the object is live.
                unsafe { self.cupti.call(Stop { sampler }) }?;
            }
            let Ok(image) = free.recv() else { break Ok(()) };
            last = Instant::now();
            match self.decode(image) {
                Ok((batch, more)) => {
                    behind = more;
                    let done = !sampling && batch.times.is_empty();
                    if full.send(batch).is_err() || done {
                        break Ok(());
                    }
                }
                Err(failure) => break Err(failure),
            }
        };
        if sampling {
            // SAFETY: the object is live.
            unsafe { self.cupti.call(Stop { sampler }) }.ok();
        }
        result
    }

    /// Also returns whether the ring has more.
    fn decode(&self, mut bytes: Vec<u8>) -> Result<(Batch, bool), Failure> {
        let (cupti, sampler, image, len) = (self.cupti, self.sampler, bytes.as_mut_ptr(), bytes.len());
        // SAFETY: the image has the size that CUPTI asked for.
        unsafe {
            let t0 = Instant::now();
            cupti.call(ImageInitialize { sampler, len, image })?;
            let t1 = t0.elapsed();
            let decoded = cupti.call(Decode { sampler, image, len, ..Default::default() })?;
            let t2 = t0.elapsed();
            let info = cupti.call(ImageInfo { image, len, ..Default::default() })?;
            let times = (0..info.completed).map(|index| {
                cupti
                    .call(SampleInfo { sampler, image, len, index, ..Default::default() })
                    .map(|sample| (sample.start, sample.end))
            });
            let times = times.collect::<Result<_, _>>()?;
            if tunable("KS_DEBUG", 0) > 0 {
                eprintln!(
                    "DEBUG init {t1:?} decode {:?} info {:?} n {} pop {} reason {} overflow {}",
                    t2 - t1,
                    t0.elapsed() - t2,
                    info.completed,
                    info.populated,
                    decoded.stop_reason,
                    decoded.overflow
                );
            }
            Ok((Batch { image: bytes, times }, decoded.stop_reason != END_OF_RECORDS))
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
    /// Whether a sample can be trusted. The first has no true start, and one that spans a loss has wrapped counts.
    fn accept(&mut self, (start, end): (u64, u64), period: u64) -> bool {
        let Some(last_end) = self.last_end.replace(end) else { return false };
        let whole = start < end && end - start <= 4 * period;
        self.lost += (if whole { start } else { end }.saturating_sub(last_end) + period / 2) / period;
        whole
    }
}

fn evaluate(
    cupti: Cupti,
    plan: &Plan,
    device: u32,
    period: Duration,
    batches: &Receiver<Batch>,
    emptied: &SyncSender<Vec<u8>>,
    sink: &Sink,
) {
    let counters: Vec<_> = plan.offers.iter().map(|offer| (sink.counter(offer, Some(device)), offer.meaning)).collect();
    let (mut values, mut continuity) = (vec![0.0; counters.len()], Continuity::default());
    for Batch { image, times } in batches {
        let t0 = Instant::now();
        for (index, &interval) in times.iter().enumerate() {
            if !continuity.accept(interval, period.as_nanos().max(1) as u64) {
                continue;
            }
            let (host, names, count) = (plan.host.object, plan.names.pointers.as_ptr(), values.len());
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
            if unsafe { cupti.call(params) }.is_err() {
                continuity.lost += 1;
                continue;
            }
            for (&(counter, meaning), &value) in counters.iter().zip(&values) {
                let is_whole = meaning == Meaning::Count && value >= 0.0 && value.fract() == 0.0;
                sink.epoch_sample(counter, interval, if is_whole { Number::U64(value as u64) } else { value.into() });
            }
        }
        if tunable("KS_DEBUG", 0) > 0 {
            eprintln!("DEBUG evaluate {:?} n {} lost {}", t0.elapsed(), times.len(), continuity.lost);
        }
        if continuity.lost > 0 {
            let advice = "hardware samples were lost, and are gaps: use a longer --period, fewer --counters or a shorter --duration";
            sink.problem("samples_lost", std::mem::take(&mut continuity.lost), advice);
        }
        emptied.send(image).ok();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn losses_are_counted_from_the_times() {
        let mut continuity = Continuity::default();
        let times = [(0, 1000), (1000, 1100), (1100, 1201), (1500, 1600), (1600, 2600), (2600, 2700)];
        assert_eq!(times.map(|sample| continuity.accept(sample, 100)), [false, true, true, true, false, true]);
        assert_eq!(continuity.lost, 3 + 10);
    }
}
