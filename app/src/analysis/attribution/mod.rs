//! Gives each launch its part of counters that were sampled for the whole GPU. `docs/attribution.md` has the method.
//!
//! Repeated launches fall differently across the samples' edges. So one non-negative rate can be fitted for each
//! kind of launch, and every sample is then split in proportion to rate x overlap, which conserves its total.

mod descent;
mod design;
mod equations;
mod fit;
mod kinds;
mod margin;
mod solve;
mod sparse;
mod split;
pub(super) mod tally;
mod wide;
mod window;

use foldhash::HashMap;
use kernscope_formats::*;
use serde::{Deserialize, Serialize};

use self::fit::{Fit, Set};
use self::tally::{Credit, RowTally};
use self::window::Sampling;
use super::kept::Kept;
use super::{Basis, Run};

/// Launches ramp up and tail off, so each third of one has a rate of its own.
const THIRDS: usize = 3;

/// Unlike `f64::max`, one instruction for several lanes, since it need not pass over NaN.
#[inline(always)]
fn greater(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

#[inline(always)]
fn lesser(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

/// How a count is timed against the work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Accrual {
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

/// For each kernel that the samples cannot tell from another, that other.
pub(super) type Twins = HashMap<GroupId, GroupId>;

/// A run's fits. Each is worked out when a launch under its samples is first asked about.
#[derive(Default)]
pub struct Attribution(Vec<(Set, Kept<Fit>)>);

impl Attribution {
    pub(super) fn new(trace: &Trace) -> Self {
        Self(Set::all(trace).into_iter().map(|set| (set, Kept::default())).collect())
    }

    pub fn covers(&self, counter: CounterId) -> bool {
        self.0.iter().any(|(set, _)| set.counters.contains(&counter))
    }

    /// How many sets of counters have been fitted so far.
    pub fn fitted(&self) -> usize {
        self.0.iter().filter(|(_, fit)| fit.peek().is_some()).count()
    }

    /// Has the first fit worked out meanwhile. Each takes all cores and much memory, so the others wait their turn.
    pub fn start(&self, run: &Run) {
        if let Some((set, fit)) = self.0.first() {
            fit.start(fitting(run, set));
        }
    }

    /// Splits the samples in `range` among the rows of `tallies`. `credit` lists the rows of a launch.
    pub(super) fn share<'a>(
        &self,
        run: &'a Run,
        range: TimeRange,
        credit: impl Fn(Span<'a>, &mut Vec<Credit>) + Sync,
        tallies: &mut [RowTally],
        progress: &Progress,
    ) -> Result<Twins> {
        let mut twins = Vec::new();
        for (set, fit) in &self.0 {
            let sampling = Sampling::new(&run.trace, set.device, set.counters[0]);
            let mut credits = Vec::new();
            let has_row = |launch| {
                credit(launch, &mut credits);
                !credits.is_empty()
            };
            if !sampling.sampled_launches(range).any(has_row) {
                continue;
            }
            let fit = fit.get(progress, fitting(run, set))?;
            split::run(fit, &run.trace, &sampling, range, &credit, progress, |row, counter, share| {
                tallies[row].channels[run.quantities.channel_of(counter)].add_share(share);
            })?;
            twins.extend(fit.twins.values().filter(|twin| twin.own != twin.other));
        }
        twins.sort_unstable();
        Ok(twins.into_iter().map(|twin: &fit::Twin| (twin.own, twin.other)).collect())
    }
}

/// The job holds no `Run`, or closing that could never cancel it.
fn fitting(run: &Run, set: &Set) -> impl FnOnce(&Progress) -> Result<Fit> + Send + use<> {
    let trace = run.trace.clone();
    let cache = run.cache(TimeRange::ALL);
    let set = set.clone();
    let accruals = Vec::from_iter(set.counters.iter().map(|id| run.quantities.accruals[id.index()]));
    move |progress| cache.get(("fit", &set, &accruals), || Fit::new(&trace, &set, &accruals, progress))
}
