//! The back ends as a session sees them: one list of counters, each with the back end that must be asked for it.

use std::collections::HashMap;
use std::time::Duration;

use itertools::Itertools;

use super::{Error, Result};
use crate::collector::without_signals;
use crate::sampler::{BackendId, Backends, Offer, Run, Samplers, Schedule, Sink, Wanted};

pub struct Hardware {
    backends: Backends,
    pub offers: Vec<Offer>,
    /// Counters that have no owner are sampled in every pass.
    owners: HashMap<String, BackendId>,
    /// Why a GPU that is here offers no hardware counter.
    pub refusals: Vec<String>,
}

impl Hardware {
    pub fn new(backends: Backends) -> Self {
        let mut always = Vec::new();
        let mut on_request = Vec::new();
        let mut owners = HashMap::new();
        let mut refusals = Vec::new();
        for (id, backend) in backends.iter() {
            let offers = backend.offer();
            owners.extend(offers.on_request.iter().map(|offer| (offer.name.clone(), id)));
            always.extend(offers.always);
            on_request.extend(offers.on_request);
            if let (Some(vendor), Some(reason)) = (backend.vendor(), offers.refusal) {
                refusals.push(format!("the {vendor} GPU offers no hardware counter: {reason}"));
            }
        }
        Self { backends, offers: [always, on_request].concat(), owners, refusals }
    }

    /// Those of `counters` that must be asked for, in the order of the offers.
    fn to_request(&self, counters: &[String]) -> Vec<String> {
        let names = self.offers.iter().map(|offer| &offer.name);
        names.filter(|name| counters.contains(name) && self.owners.contains_key(*name)).cloned().collect()
    }

    fn wanted<'a>(&self, requested: &'a [String]) -> Result<Wanted<'a>> {
        match requested.iter().map(|name| self.owners[name]).dedup().at_most_one() {
            Ok(None) => Ok(Wanted::Nothing),
            Ok(Some(owner)) => Ok(Wanted::Named { owner, counters: requested }),
            Err(_) => Err(Error::Unavailable("a pass reads one vendor's hardware counters".into())),
        }
    }

    /// Why `counters` cannot be read at once, if they cannot.
    pub fn check_pass(&self, counters: &[String]) -> Result<()> {
        let requested = self.to_request(counters);
        let Wanted::Named { owner, counters } = self.wanted(&requested)? else { return Ok(()) };
        self.backends.get(owner).plan(counters).map_err(|refusal| Error::Unavailable(refusal.to_string()))
    }

    /// Samples at least `counters`, until the result is dropped.
    pub fn start(&self, counters: &[String], period: Duration, sink: &Sink) -> Result<Samplers> {
        let requested = self.to_request(counters);
        let ready = self.backends.start(self.wanted(&requested)?, Schedule::throughout(period), sink)?;
        // A recording would go on with coarser counters, but a session needs the very ones that it asked for.
        if let Some(refusal) = ready.notes.first() {
            return Err(Error::Unavailable(refusal.message.clone()));
        }
        // The threads block every signal, so that none takes one that is meant for the program.
        let samplers = without_signals(|| Samplers::spawn(ready.samplers, Run::default(), sink));
        samplers.program_started(std::process::id());
        Ok(samplers)
    }
}
