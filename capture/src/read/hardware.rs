//! What a session needs of the samplers, behind a seam so that passes can be tested without a GPU.

use std::time::Duration;

use super::{Error, Result};
use crate::sampler::{self, Offer, Samplers, Sink, nvidia};
use crate::{Options, offered_counters};

pub trait Hardware: Send {
    fn offers(&self) -> Result<Vec<Offer>>;

    /// Why `counters` cannot be read at once, if they cannot.
    fn check_pass(&self, counters: &[String]) -> Result<()>;

    /// Samples at least `counters`, until the result is dropped.
    fn start(&self, counters: &[String], period: Duration, sink: &Sink) -> Result<Samplers>;
}

pub struct ThisMachine;

impl Hardware for ThisMachine {
    fn offers(&self) -> Result<Vec<Offer>> {
        // perf's counters start at a program's `exec`, which for this one is past.
        let unreadable = sampler::perf::Perf::open().map(|perf| perf.offers()).unwrap_or_default();
        let mut offers = offered_counters(None)?;
        offers.retain(|offer| unreadable.iter().all(|other| other.name != offer.name));
        Ok(offers)
    }

    fn check_pass(&self, counters: &[String]) -> Result<()> {
        nvidia::check_pass(&sampler::chosen_by_name(counters)).map_err(Error::Unavailable)
    }

    fn start(&self, counters: &[String], period: Duration, sink: &Sink) -> Result<Samplers> {
        let mut options = Options::new([""], "");
        (options.counters, options.period) = (Some(sampler::chosen_by_name(counters)), period);
        let (samplers, refusals) = Samplers::sources(&options, &nvidia::find_cupti(None), sink)?;
        match refusals.first() {
            Some(refusal) => Err(Error::Unavailable(refusal.message.clone())),
            None => Ok(in_this_process(samplers, sink)),
        }
    }
}

/// Starts the samplers on threads that block every signal, so that none takes one that is meant for the program.
pub fn in_this_process(samplers: Vec<Box<dyn sampler::Sampler>>, sink: &Sink) -> Samplers {
    let samplers = crate::collector::without_signals(|| Samplers::spawn(samplers, sink));
    samplers.program_started(std::process::id());
    samplers
}
