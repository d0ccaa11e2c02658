//! The rates of counters that one device sampled together.

use foldhash::HashMap;
use kernscope_formats::{CounterId, DeviceId, GroupId, Meaning, Progress, Result, Trace};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Accrual;
use super::design::Design;
use super::kinds::Kinds;
use super::solve::{self, Solution};
use super::window::Sampling;

/// Counters that one device sampled at the same times.
#[derive(Clone, Hash)]
pub(super) struct Set {
    pub device: DeviceId,
    pub counters: Vec<CounterId>,
}

impl Set {
    pub fn all(trace: &Trace) -> Vec<Self> {
        let mut sets: Vec<Self> = Vec::new();
        for (id, counter) in trace.counter_ids().zip(trace.counters()) {
            let samples = trace.samples(id);
            let is_fitted = counter.meaning == Meaning::Count && !samples.is_empty();
            let Some(device) = counter.device.filter(|_| is_fitted) else { continue };
            let is_own =
                |set: &&mut Self| set.device == device && trace.samples(set.counters[0]).shares_times(&samples);
            match sets.iter_mut().find(is_own) {
                Some(set) => set.counters.push(id),
                None => sets.push(Self { device, counters: vec![id] }),
            }
        }
        sets
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Fit {
    pub counters: Vec<CounterId>,
    /// One for each of `counters`, as is the next.
    pub accruals: Vec<Accrual>,
    pub solutions: Vec<Solution>,
    pub kinds: Kinds,
    /// By index, the labels that the samples cannot tell from another.
    pub twins: HashMap<usize, Twin>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Twin {
    pub own: GroupId,
    pub other: GroupId,
}

impl Fit {
    /// `accruals` has one for each of the set's counters.
    pub fn new(trace: &Trace, set: &Set, accruals: &[Accrual], progress: &Progress) -> Result<Self> {
        progress.begin("Fitting counters to kernels", set.counters.len() as u64);
        let sampling = Sampling::new(trace, set.device, set.counters[0]);
        let windows: Vec<_> =
            sampling.fitting_windows().into_par_iter().map(|samples| sampling.window(samples)).collect();
        let kinds = Kinds::new(&windows);
        let design = Design::new(&windows, &kinds);
        drop(windows);
        let solve = |(&id, &accrual): (&CounterId, &Accrual)| {
            progress.advance(1)?;
            Ok(if accrual == Accrual::Clock {
                Solution::of_clock(&design)
            } else {
                solve::solve(&design, &trace.samples(id))
            })
        };
        let solutions = set.counters.par_iter().zip(accruals).with_max_len(1).map(solve).collect::<Result<_>>()?;
        let example = |family: usize| trace.span(kinds.examples[family]);
        let mut twins = HashMap::default();
        for alike in &design.twins {
            for &family in alike {
                let other = if family == alike[0] { alike[1] } else { alike[0] };
                let twin = Twin { own: example(family).group(), other: example(other).group() };
                twins.insert(example(family).label().index(), twin);
            }
        }
        Ok(Self { counters: set.counters.clone(), accruals: accruals.into(), solutions, kinds, twins })
    }
}
