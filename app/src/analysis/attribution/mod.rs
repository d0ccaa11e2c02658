//! Gives each launch its part of counters that were sampled for the whole GPU. `docs/attribution.md` has the method.
//!
//! Repeated launches fall differently across the samples' edges. So one non-negative rate can be fitted for each
//! kind of launch, and every sample is then split in proportion to rate x overlap, which conserves its total.

mod descent;
mod design;
mod kinds;
mod margin;
mod solve;
mod split;
pub(super) mod tally;
mod window;

use foldhash::HashMap;
use kernscope_formats::*;
use rayon::prelude::*;

use self::design::Design;
use self::kinds::Kinds;
use self::solve::Solution;
use self::tally::Credit;
use self::window::Sampling;
use super::Basis;

/// Launches ramp up and tail off, so each third of one has a rate of its own.
const THIRDS: usize = 3;

/// How a count is timed against the work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pace {
    #[default]
    WithWork,
    /// It comes some time after, as writes do that a cache holds back.
    Delayed,
    /// It follows time, so it is not fitted: a launch gets it for as long as it ran.
    Clock,
}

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
    /// One for each of `counters`.
    paces: Vec<Pace>,
    kinds: Kinds,
    solutions: Vec<Solution>,
    /// By column, then by counter, so that a split reads them in order.
    rates: Vec<f64>,
    /// The labels that the samples cannot tell from another.
    twins: HashMap<LabelId, Twins>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Twins {
    own: GroupId,
    other: GroupId,
}

/// Counters that one device sampled at the same times.
struct Set {
    device: DeviceId,
    counters: Vec<CounterId>,
}

pub struct Attribution(Vec<Fit>);

impl Attribution {
    /// `paces` has one for each counter.
    pub fn fit(trace: &Trace, paces: &[Pace], progress: &Progress) -> Result<Self> {
        let mut sets: Vec<Set> = Vec::new();
        for (id, counter) in trace.counter_ids().zip(trace.counters()) {
            let samples = trace.samples(id);
            let is_fitted = counter.meaning == Meaning::Count && !samples.is_empty();
            let Some(device) = counter.device.filter(|_| is_fitted) else { continue };
            let is_own = |set: &&mut Set| set.device == device && trace.samples(set.counters[0]).shares_times(&samples);
            match sets.iter_mut().find(is_own) {
                Some(set) => set.counters.push(id),
                None => sets.push(Set { device, counters: vec![id] }),
            }
        }
        progress.begin("Fitting counters to kernels", sets.iter().map(|set| set.counters.len() as u64).sum());
        sets.into_iter().map(|set| Fit::new(trace, set, paces, progress)).collect::<Result<_>>().map(Self)
    }

    pub fn covers(&self, counter: CounterId) -> bool {
        self.0.iter().any(|fit| fit.counters.contains(&counter))
    }

    /// For each kernel that cannot be told from another, that other.
    pub fn twins(&self) -> HashMap<GroupId, GroupId> {
        let mut all: Vec<&Twins> = self.0.iter().flat_map(|fit| fit.twins.values()).collect();
        all.sort_unstable();
        all.into_iter().filter(|twins| twins.own != twins.other).map(|twins| (twins.own, twins.other)).collect()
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
    fn new(trace: &Trace, Set { device, counters }: Set, paces: &[Pace], progress: &Progress) -> Result<Self> {
        let sampling = Sampling::new(trace, device, counters[0]);
        let windows: Vec<_> =
            sampling.fitting_windows().into_par_iter().map(|samples| sampling.window(samples)).collect();
        let kinds = Kinds::new(&windows);
        let design = Design::new(&windows, &kinds);
        drop(windows);
        let solve = |id: &CounterId| {
            progress.advance(1)?;
            Ok(if paces[id.index()] == Pace::Clock {
                Solution::of_clock(&design)
            } else {
                solve::solve(&design, &trace.samples(*id))
            })
        };
        let solutions: Vec<Solution> = counters.par_iter().with_max_len(1).map(solve).collect::<Result<_>>()?;
        let rates = (0..kinds.columns())
            .flat_map(|column| solutions.iter().map(move |solution| solution.rates[column]))
            .collect();
        let example = |family: usize| trace.span(kinds.examples[family]);
        let mut twins = HashMap::default();
        for set in &design.twins {
            for &family in set {
                let other = if family == set[0] { set[1] } else { set[0] };
                let pair = Twins { own: example(family).group(), other: example(other).group() };
                twins.insert(example(family).label(), pair);
            }
        }
        let paces = counters.iter().map(|id| paces[id.index()]).collect();
        Ok(Self { device, counters, paces, kinds, solutions, rates, twins })
    }
}
