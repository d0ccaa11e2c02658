//! Stalls from counters: Nsight Compute's, Intel's and AMD's. They have no addresses.

use std::borrow::Cow;

use itertools::Itertools;
use kernscope_formats::Device;

use super::reasons::{CounterSet, KNOWN, Whole};
use super::{Reason, ReasonShare, Share, Shares};
use crate::analysis::{Estimate, Run};

/// NVIDIA's GPUs have 17 or more. With fewer, some were not collected, and their sum is not the whole.
const ALL_REASONS: usize = 16;

struct Member {
    quantity: usize,
    reason: &'static Reason,
}

/// The sets of counters that a run has any of.
pub(super) struct Counters<'a> {
    run: &'a Run,
    sets: Vec<(&'static CounterSet, Vec<Member>)>,
}

pub(super) struct Counted {
    pub shares: Shares,
    pub is_estimated: bool,
}

impl<'a> Counters<'a> {
    pub fn of(run: &'a Run) -> Self {
        let makers = Vec::from_iter(run.trace.devices().iter().filter_map(Device::maker).map(|maker| maker.name()));
        let applies = |set: &&CounterSet| {
            let is_listed = |maker: &&str| set.makers.iter().any(|listed| listed == maker);
            set.makers.is_empty() || (!makers.is_empty() && makers.iter().all(is_listed))
        };
        let members = |set: &'static CounterSet| {
            let member = |(quantity, name)| Some(Member { quantity, reason: set.reason_of(name)? });
            let names = run.quantities.all.iter().map(|quantity| quantity.name.as_str()).enumerate();
            let members = Vec::from_iter(names.filter_map(member).unique_by(|member| &member.reason.name));
            (!members.is_empty()).then_some((set, members))
        };
        Self { run, sets: KNOWN.counter_sets.iter().filter(applies).filter_map(members).collect() }
    }

    pub fn is_empty(&self) -> bool {
        self.sets.is_empty()
    }

    /// `values` has one for each quantity.
    pub fn read(&self, values: &[Estimate]) -> Option<Counted> {
        self.sets.iter().find_map(|(set, members)| self.read_set(set, members, values))
    }

    fn read_set(&self, set: &CounterSet, members: &[Member], values: &[Estimate]) -> Option<Counted> {
        let known = |member: &Member| {
            let estimate = *values.get(member.quantity)?;
            Some((member.reason, estimate.value.filter(|&value| value >= 0.0)?, estimate))
        };
        let known = Vec::from_iter(members.iter().filter_map(known));
        let whole = match &set.whole {
            Whole::Sum => (known.len() >= ALL_REASONS).then(|| known.iter().map(|(_, value, _)| value).sum()),
            Whole::Percent => Some(100.0),
            Whole::Counter(name) => values.get(self.run.quantities.find(name)?)?.value,
        };
        let scale = 100.0 / whole.filter(|&whole| whole > 0.0 && !known.is_empty())?;
        let share = |&(reason, value, estimate): &(&'static Reason, f64, Estimate)| {
            let interval = estimate.interval().filter(|_| matches!(set.whole, Whole::Percent));
            ReasonShare { reason: Cow::Borrowed(reason), share: Share { percent: value * scale, interval } }
        };
        let reasons = known.iter().map(share).collect();
        Some(Counted {
            shares: if set.overlap { Shares::new(reasons, Vec::new()) } else { Shares::adding_up(reasons) },
            is_estimated: known.iter().any(|(_, _, estimate)| estimate.is_estimated()),
        })
    }
}
