//! Puts a change into words, with the counters that moved along with it.

use kernscope_formats::{Trace, Warning};

use super::noise::Verdict;
use super::{Pair, Place};
use crate::analysis::{Estimate, Run};

/// A counter is mentioned only if it moved by this factor, and beyond its intervals.
const NOTABLE: f64 = 1.2;
/// Under this share of what is usual in the run, a counter is idle and its changes are noise.
const MATERIAL: f64 = 0.02;
const CLOCK_TOLERANCE: f64 = 0.03;

/// Metrics that can explain a change, each with its verb and noun.
pub const EXPLAINING: [(&str, &str, &str); 5] = [
    ("memory.read_bytes", "reads", "bytes"),
    ("memory.write_bytes", "writes", "bytes"),
    ("core.instructions", "runs", "instructions"),
    ("core.occupancy", "has", "occupancy"),
    ("core.tensor", "has", "tensor core use"),
];

/// A quantity for one launch: a count is divided by the launches that it covers.
fn per_launch(place: &Place, name: &str) -> Option<[f64; 3]> {
    let run = &place.run;
    let index = run.quantities.find(name)?;
    let Estimate { value, low, high, coverage, .. } = *place.row.values.get(index)?;
    let launches = (place.row.timing.count - place.row.timing.unfinished) as f64 * coverage.unwrap_or(1.0);
    let scale = if run.quantities.all[index].additive { launches } else { 1.0 };
    Some([value?, low.or(value)?, high.or(value)?].map(|value| value / scale))
}

impl Pair {
    fn both(&self, name: &str) -> Option<[[f64; 3]; 2]> {
        let (base, new) = self.base.as_ref().zip(self.new.as_ref())?;
        Some([per_launch(base, name)?, per_launch(new, name)?])
    }

    /// A quantity for one launch, in the base and in the new run.
    pub fn values(&self, name: &str) -> Option<(f64, f64)> {
        self.both(name).map(|[base, new]| (base[0], new[0]))
    }

    /// New over base, less one, unless the base cannot be told from zero or both are too small to matter.
    pub fn counter_change(&self, name: &str) -> Option<f64> {
        let matters = |place: &Place| {
            let (index, [value, ..]) = (place.run.quantities.find(name)?, per_launch(place, name)?);
            let rate = value.abs() / if place.run.quantities.all[index].additive { place.time } else { 1.0 };
            (rate >= MATERIAL * place.usual[index]).then_some(())
        };
        self.base.iter().chain(&self.new).find_map(matters)?;
        self.both(name).filter(|[[base, low, _], _]| *low > base / 2.0).map(|[base, new]| new[0] / base[0] - 1.0)
    }

    /// Such as "triad is 65 % slower and reads twice the bytes".
    pub fn sentence(&self) -> String {
        let size = self.change.change.unwrap_or(0.0).abs() * 100.0;
        let mut parts = vec![match self.change.verdict {
            Verdict::Slower => format!("is {size:.0} % slower"),
            Verdict::Faster => format!("takes {size:.0} % less time"),
            Verdict::Same => "takes the same time".into(),
            Verdict::Unclear => "has too few or too varied launches to tell".into(),
            Verdict::Added => "is new".into(),
            Verdict::Removed => "is gone".into(),
        }];
        parts.extend(
            self.count_change
                .filter(|change| (1.0 + change).ln().abs() > NOTABLE.ln() / 2.0)
                .map(|change| format!("runs {} as often", factor(1.0 + change))),
        );
        let moved = EXPLAINING.iter().filter(|_| self.is_alarm()).filter_map(|(name, verb, noun)| {
            let ([[_, base_low, base_high], [_, low, high]], change) = (self.both(name)?, self.counter_change(name)?);
            (low > base_high * NOTABLE || high * NOTABLE < base_low)
                .then(|| format!("{verb} {} the {noun}", factor(1.0 + change)))
        });
        parts.extend(moved.take(2));
        let last = parts.pop().unwrap_or_default();
        format!("{} {}{}{last}", self.short_name(), parts.join(", "), if parts.is_empty() { "" } else { " and " })
    }
}

fn factor(ratio: f64) -> String {
    match ratio {
        1.95..2.05 => "twice".into(),
        0.48..0.52 => "half".into(),
        ..0.1 => format!("{ratio:.2} times"),
        _ => format!("{ratio:.1} times"),
    }
}

fn models(trace: &Trace) -> String {
    let mut models: Vec<&str> =
        trace.devices().iter().map(|device| device.model.as_str()).filter(|model| !model.is_empty()).collect();
    models.sort_unstable();
    models.dedup();
    models.join(", ")
}

/// The cores' clock under the kernel that takes the most time: idle clocks would say nothing.
fn clock(pair: &Pair, side: fn(&Pair) -> Option<&Place>) -> Option<f64> {
    let place = side(pair)?;
    let value = |name| place.row.values.get(place.run.quantities.find(name)?).filter(|value| value.value.is_some());
    match value("sm__cycles_elapsed.sum") {
        Some(cycles) => Some(cycles.value? / cycles.covered),
        None => value("nvml.core_clock")?.value,
    }
}

/// Differences between the runs that are not the program's.
pub(super) fn conditions(base: &Run, new: &Run, pairs: &[Pair]) -> Option<Warning> {
    let (was, now) = (models(&base.trace), models(&new.trace));
    if was != now && !was.is_empty() && !now.is_empty() {
        return Some(Warning::new("devices_differ", 1, format!("the runs are on different devices: {was} and {now}")));
    }
    let main = pairs
        .iter()
        .filter(|pair| pair.new.is_some())
        .max_by_key(|pair| pair.base.as_ref().map(|place| place.row.timing.total))?;
    let ratio = clock(main, |pair| pair.new.as_ref())? / clock(main, |pair| pair.base.as_ref())?;
    let message = format!(
        "the GPU's clock differs by {:+.1} % between the runs, which alone changes times",
        (ratio - 1.0) * 100.0
    );
    ((ratio - 1.0).abs() > CLOCK_TOLERANCE && (0.2..5.0).contains(&ratio))
        .then(|| Warning::new("clocks_differ", 1, message))
}
