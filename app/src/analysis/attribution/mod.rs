//! Gives each launch its part of counters that were sampled for the whole GPU. `docs/attribution.md` has the method.
//!
//! Repeated launches fall differently across the samples' edges. So one non-negative rate can be fitted for each
//! kind of launch, and every sample is then split in proportion to rate x overlap, which conserves its total.

mod design;
mod kinds;
mod solve;
mod split;
mod window;

use foldhash::HashMap;
use kernscope_formats::*;
use rayon::prelude::*;

use self::design::Design;
use self::kinds::Kinds;
use self::solve::Solution;
use self::window::Sampling;
use super::Basis;
use super::tally::Credit;

/// Launches ramp up and tail off, so each third of one has a rate of its own.
const PHASES: usize = 3;

/// A row's part of one counter.
#[derive(Clone, Copy, Debug)]
pub struct Share {
    pub value: f64,
    /// Half the width of the 95 % interval.
    pub margin: f64,
    /// The nanoseconds of its launches that samples cover.
    pub covered: f64,
    pub basis: Basis,
}

/// The fit of counters that one device sampled together.
struct Fit {
    device: DeviceId,
    counters: Vec<CounterId>,
    kinds: Kinds,
    solutions: Vec<Solution>,
    /// By column, then by counter, so that a split reads them in order.
    rates: Vec<f64>,
    /// For each label that the samples cannot tell from another, a launch of that other.
    twins: HashMap<LabelId, (SpanId, SpanId)>,
}

pub struct Attribution(Vec<Fit>);

impl Attribution {
    pub fn fit(trace: &Trace, progress: &Progress) -> Result<Self> {
        let mut sets: Vec<(DeviceId, Vec<CounterId>)> = Vec::new();
        for id in trace
            .counter_ids()
            .filter(|&id| trace.counter(id).meaning == Meaning::Count && !trace.samples(id).is_empty())
        {
            let Some(device) = trace.counter(id).device else { continue };
            match sets
                .iter_mut()
                .find(|(other, set)| *other == device && trace.samples(set[0]).shares_times(&trace.samples(id)))
            {
                Some((_, set)) => set.push(id),
                None => sets.push((device, vec![id])),
            }
        }
        progress.begin("Fitting counters to kernels", sets.iter().map(|(_, set)| set.len() as u64).sum());
        sets.into_iter()
            .map(|(device, counters)| Fit::new(trace, device, counters, progress))
            .collect::<Result<_>>()
            .map(Self)
    }

    pub fn covers(&self, counter: CounterId) -> bool {
        self.0.iter().any(|fit| fit.counters.contains(&counter))
    }

    /// For each kernel that cannot be told from another, that other.
    pub fn twins(&self, trace: &Trace) -> HashMap<GroupId, GroupId> {
        let mut pairs: Vec<_> = self
            .0
            .iter()
            .flat_map(|fit| fit.twins.values())
            .map(|&(a, b)| (trace.span(a).group(), trace.span(b).group()))
            .collect();
        pairs.sort_unstable();
        pairs.into_iter().filter(|(a, b)| a != b).collect()
    }

    /// Splits the samples in `range`. `credit` lists the rows of a launch, and `add` gets each row's shares.
    pub(super) fn share<'a>(
        &self,
        trace: &'a Trace,
        range: TimeRange,
        credit: impl Fn(Span<'a>, &mut Vec<Credit>) + Sync,
        progress: &Progress,
        mut add: impl FnMut(usize, CounterId, &Share),
    ) -> Result<()> {
        self.0.iter().try_for_each(|fit| split::run(fit, trace, range, &credit, progress, &mut add))
    }
}

impl Fit {
    fn new(trace: &Trace, device: DeviceId, counters: Vec<CounterId>, progress: &Progress) -> Result<Self> {
        let sampling = Sampling::new(trace, device, counters[0]);
        let windows: Vec<_> =
            sampling.fitting_windows().into_par_iter().map(|samples| sampling.window(samples)).collect();
        let kinds = Kinds::new(&windows);
        let design = Design::new(&windows, &kinds);
        drop(windows);
        let solve = |&id: &CounterId| progress.advance(1).map(|()| solve::solve(&design, &trace.samples(id)));
        let solutions: Vec<Solution> = counters.par_iter().with_max_len(1).map(solve).collect::<Result<_>>()?;
        let rates = (0..kinds.columns())
            .flat_map(|column| solutions.iter().map(move |solution| solution.rates[column]))
            .collect();
        let example = |family: usize| kinds.examples[family];
        let twins = design.twins.iter().flat_map(|set| {
            set.iter().map(move |&family| (example(family), example(if family == set[0] { set[1] } else { set[0] })))
        });
        let twins = twins.map(|pair| (trace.span(pair.0).label(), pair)).collect();
        Ok(Self { device, counters, kinds, solutions, rates, twins })
    }
}
