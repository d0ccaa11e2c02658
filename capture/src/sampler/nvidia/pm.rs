//! PM sampling: the GPU writes its counters into a ring at a fixed period, and we drain it.
//!
//! Decoding a sample takes most of a 100 us period, so one thread only decodes, and another evaluates.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use kernscope_formats::Condition;

use super::cupti::Failure;
use super::draining::{Draining, Held};
use super::evaluator::{Batch, Evaluator, Lead};
use super::plan::{Plan, Planner};
use super::readings::{Message, Outlet};
use super::session::{Configuration, Session};
use crate::sampler::{Offer, Run, Sampler, Schedule, Sink, Woken};

const IMAGES: usize = 2;
/// The images of all GPUs share this.
const ALL_IMAGE_BYTES: usize = 1200 << 20;
const LEAST_SAMPLES: u128 = 64;
const LONGEST_REST: Duration = Duration::from_millis(200);
/// How late the end of a window may come.
const SLACK: Duration = Duration::from_millis(30);

/// One GPU's bytes of the host's memory.
struct Budget {
    ring: usize,
    /// For its decoded samples.
    images: usize,
    /// An image has room for so many rests, since CUPTI silently drops what does not fit. The driver can hold a decode
    /// up for tens of milliseconds.
    rests_in_image: u32,
}

impl Budget {
    const GENEROUS: Self = Self { ring: 512 << 20, images: ALL_IMAGE_BYTES, rests_in_image: 4 };
    const LEAN: Self = Self { ring: 40 << 20, images: 150 << 20, rests_in_image: 3 };
}

pub struct PmSampler {
    configuration: Configuration,
    session: Session,
    plan: Plan,
    device: u32,
    schedule: Schedule,
    buffering: Buffering,
    /// An initialised image. Copying it is several times faster than asking CUPTI again.
    blank: Vec<u8>,
    images: Vec<Vec<u8>>,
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
    fn new(period: Duration, window: Duration, affordable: u128, rests_in_image: u32) -> Self {
        let nanos = period.as_nanos().max(1);
        let in_window = window.saturating_add(SLACK).as_nanos() / nanos + LEAST_SAMPLES;
        // A window that fits in memory is decoded after it ends, however short the period.
        if in_window <= affordable {
            return Self { samples_in_image: in_window as u32, spare_images: 0, rest: Duration::MAX };
        }
        let useful = LONGEST_REST.as_nanos() * u128::from(rests_in_image) / nanos;
        let samples_in_image = (affordable / (1 + IMAGES as u128)).min(useful).max(LEAST_SAMPLES) as u32;
        Self {
            samples_in_image,
            spare_images: IMAGES,
            rest: (period * samples_in_image / rests_in_image).min(LONGEST_REST),
        }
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
        let plan = planner.plan(counters)?;
        let budget = if schedule.is_thinned { Budget::LEAN } else { Budget::GENEROUS };
        let configuration = Configuration {
            cupti: planner.cupti,
            index: place.index,
            chip: planner.chip.clone(),
            counters: plan.config.clone(),
            names: plan.names.copy(),
            period: schedule.period,
            ring_bytes: budget.ring,
        };
        let session = configuration.open()?;
        let sample_bytes = (session.image_bytes(&plan.names, 1000)? / 1000).max(1);
        let affordable = (budget.images.min(ALL_IMAGE_BYTES / place.gpu_count) / sample_bytes) as u128;
        // Each turn needs the ring emptied, so one image cannot hold all.
        let window = schedule.duration.filter(|_| !schedule.has_turns).unwrap_or(Duration::MAX);
        let buffering = Buffering::new(schedule.period, window, affordable, budget.rests_in_image);
        let mut blank = session.blank_image(&plan.names, buffering.samples_in_image as usize)?;
        let images = match buffering.spare_images {
            0 => vec![std::mem::take(&mut blank)],
            copies => vec![blank.clone(); copies],
        };
        Ok(Self { configuration, session, plan, device: place.number, schedule, buffering, blank, images })
    }

    pub fn offers(&self) -> &[Offer] {
        &self.plan.offers
    }

    /// Samples until the run is over, and shows each message to `pass_on` too.
    pub fn sample_for_all(self, run: &Run, sink: &Sink, pass_on: impl Fn(&Message) + Send) {
        let Self { configuration, session, plan, device, schedule, buffering, blank, images } = self;
        let stopped = |failure| warn_of_stop(&failure, sink);
        let held = Held { session, hold: run.hold_counters() };
        let held = match await_start(held, schedule, run, &configuration, sink) {
            Ok(Some(held)) => held,
            Ok(None) => {
                let message = "the program ended within the delay, so no hardware counter was sampled";
                return sink.problem(Condition::CountersNotStarted.code(), (!schedule.delay.is_zero()).into(), message);
            }
            Err(failure) => return stopped(failure),
        };
        let (full, batches) = mpsc::sync_channel::<Batch>(IMAGES);
        let (emptied, free) = mpsc::sync_channel(IMAGES);
        images.into_iter().for_each(|image| _ = emptied.send(image));
        let cupti = configuration.cupti;
        let evaluating_sink = sink.for_another_thread();
        std::thread::scope(|scope| {
            scope.spawn(move || {
                let mut evaluator = Evaluator::new(cupti, &plan, schedule.period);
                let outlet = Outlet::new(&plan.offers, device, run, &evaluating_sink);
                for batch in batches {
                    let message = evaluator.evaluate(&batch);
                    if !batch.is_coarse {
                        let mut image = batch.decoded.image;
                        image.clone_from(&blank);
                        emptied.send(image).ok();
                    }
                    outlet.write(&message);
                    pass_on(&message);
                }
            });
            let draining = Draining {
                configuration: &configuration,
                rest: buffering.rest,
                deadline: schedule.duration.and_then(|duration| Instant::now().checked_add(duration)),
                free,
                full,
                lead: Lead::Nothing,
            };
            draining.run(held, run, sink).unwrap_or_else(stopped);
        });
    }
}

pub fn warn_of_stop(failure: &Failure, sink: &Sink) {
    sink.problem(failure.code(), 1, &format!("hardware sampling stopped: {failure}"));
}

/// Waits for the program and for the delay. `None` if the run ends first.
fn await_start<'a>(
    mut held: Held<'a>,
    Schedule { delay, .. }: Schedule,
    run: &'a Run,
    configuration: &Configuration,
    sink: &Sink,
) -> Result<Option<Held<'a>>, Failure> {
    let Some(program) = run.started() else { return Ok(None) };
    while !delay.is_zero() {
        let next = match held.hold.pause(delay.saturating_sub(program.at.elapsed())) {
            Woken::ToLend => held.lend(run, configuration, sink)?,
            Woken::RunIsOver => None,
            Woken::OnTime | Woken::ToChangePace => break,
        };
        let Some(next) = next else { return Ok(None) };
        held = next;
    }
    Ok(Some(held))
}

impl Sampler for PmSampler {
    fn sample(self: Box<Self>, run: &Run, sink: &Sink) {
        self.sample_for_all(run, sink, |_| {});
    }
}
