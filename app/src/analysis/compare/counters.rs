//! How a row's counters moved between the runs.

use super::{Pair, Place, Verdict};
use crate::analysis::report::Row;
use crate::analysis::stalls::StallShift;
use crate::analysis::{Estimate, Run};

/// A counter's change is notable if it is by this factor, beyond both intervals.
const NOTABLE: f64 = 1.2;
/// Under this share of what is usual in the run, a counter is idle and its changes are noise.
const MATERIAL: f64 = 0.02;

/// A quantity for one launch, with the ends of its interval.
#[derive(Clone, Copy)]
pub(super) struct PerLaunch {
    pub value: f64,
    pub low: f64,
    pub high: f64,
    pub is_additive: bool,
}

impl PerLaunch {
    /// A count is divided by the launches that it covers.
    pub fn of(run: &Run, row: &Row, name: &str) -> Option<Self> {
        let index = run.quantities.find(name)?;
        let Estimate { value, low, high, coverage, .. } = *row.values.get(index)?;
        let value = value?;
        let is_additive = run.quantities.all[index].additive;
        let launches = (row.timing.count - row.timing.unfinished) as f64 * coverage.unwrap_or(1.0);
        let scale = if is_additive { launches } else { 1.0 };
        let [value, low, high] = [value, low.unwrap_or(value), high.unwrap_or(value)].map(|figure| figure / scale);
        Some(Self { value, low, high, is_additive })
    }
}

impl Place {
    /// For the launches that the verdict is on.
    fn per_launch(&self, name: &str) -> Option<PerLaunch> {
        let one = PerLaunch::of(&self.run, &self.row, name)?;
        let scale = if one.is_additive { self.judged_launches() } else { 1.0 };
        Some(PerLaunch { value: one.value * scale, low: one.low * scale, high: one.high * scale, ..one })
    }

    fn is_material(&self, name: &str) -> bool {
        let Some((index, own)) = self.run.quantities.find(name).zip(self.per_launch(name)) else { return false };
        let rate = own.value.abs() / if own.is_additive { self.judged_time() } else { 1.0 };
        rate >= MATERIAL * self.usual[index]
    }
}

impl Pair {
    /// In the base and in the new run.
    fn per_launch(&self, name: &str) -> Option<[PerLaunch; 2]> {
        Some([self.base.as_ref()?.per_launch(name)?, self.new.as_ref()?.per_launch(name)?])
    }

    /// New over base, less one, unless the base cannot be told from zero or both are too small to matter.
    pub fn counter_change(&self, name: &str) -> Option<f64> {
        let [base, new] = self.per_launch(name)?;
        let is_material = self.base.iter().chain(&self.new).any(|place| place.is_material(name));
        (is_material && base.low > base.value / 2.0).then(|| new.value / base.value - 1.0)
    }

    /// The same, if it is large and sure enough to explain something.
    pub fn notable_counter_change(&self, name: &str) -> Option<f64> {
        let [base, new] = self.per_launch(name)?;
        self.counter_change(name).filter(|_| new.low > base.high * NOTABLE || new.high * NOTABLE < base.low)
    }

    pub fn stall_shift(&self) -> Option<StallShift<'_>> {
        let [base, new] = [&self.base, &self.new].map(|place| place.as_ref()?.row.stalls.as_deref());
        StallShift::new(base?, new?, self.change.verdict == Verdict::Faster)
    }

    pub fn notable_count_change(&self) -> Option<f64> {
        self.count_change.filter(|change| (1.0 + change).ln().abs() > NOTABLE.ln() / 2.0)
    }
}
