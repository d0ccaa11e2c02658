//! Turns decoded samples into readings, and finds the lost ones from their times, since CUPTI drops them without a word.

#![allow(unsafe_code)]

use std::time::Duration;

use kernscope_formats::Meaning;

use super::cupti::{Cupti, Evaluate};
use super::plan::Plan;
use super::readings::{Message, Reading};
use super::session::{Decoded, Times};
use crate::journal::layout::detail;

/// In a longer time at work, a 32-bit counter can wrap.
const LONGEST_AT_WORK: u64 = 100_000_000;
/// The same for a clock, which counts while the GPU idles.
const LONGEST_AT_ALL: u64 = 1_000_000_000;
const ELAPSED: &str = "sm__cycles_elapsed.sum";
const ACTIVE: &str = "sm__cycles_active.sum";

/// What came before a batch's first sample.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lead {
    /// The sample before it.
    Sample,
    /// A stop. The sample then covers all of that.
    Rest,
    /// Time that was not to be sampled. The sample has no true start.
    Nothing,
    /// The same, but that time was lost.
    Overflow,
}

pub struct Batch {
    pub decoded: Decoded,
    pub lead: Lead,
    /// Whether its few samples make one reading.
    pub is_coarse: bool,
}

/// Where the counters are that tell whether the GPU works.
#[derive(Clone, Copy)]
struct Load {
    elapsed: usize,
    active: usize,
}

impl Load {
    fn of(plan: &Plan) -> Option<Self> {
        let find = |name| plan.offers.iter().position(|offer| offer.name == name);
        Some(Self { elapsed: find(ELAPSED)?, active: find(ACTIVE)? })
    }

    fn share(self, values: &[f64]) -> f64 {
        values[self.active] / values[self.elapsed].max(1.0)
    }
}

struct Continuity {
    period: u64,
    last_end: Option<u64>,
    lost: u64,
}

impl Continuity {
    /// A sample's times, unless it lasts longer than `longest`: it then spans a loss, or may have wrapped.
    fn accept(&mut self, Times { start, end }: Times, longest: u64) -> Option<Times> {
        let period = self.period;
        let last_end = self.last_end.replace(end)?;
        // Each decode converts the GPU's clock afresh, which shifts times slightly between neighbours.
        let start = if start.abs_diff(last_end) < period / 2 { last_end } else { start };
        let whole = start < end && end - start <= longest;
        self.lost += (if whole { start } else { end }.saturating_sub(last_end) + period / 2) / period;
        whole.then_some(Times { start, end })
    }
}

pub struct Evaluator<'a> {
    cupti: Cupti,
    plan: &'a Plan,
    load: Option<Load>,
    continuity: Continuity,
}

impl<'a> Evaluator<'a> {
    pub fn new(cupti: Cupti, plan: &'a Plan, period: Duration) -> Self {
        let continuity = Continuity { period: period.as_nanos().max(1) as u64, last_end: None, lost: 0 };
        Self { cupti, plan, load: Load::of(plan), continuity }
    }

    pub fn evaluate(&mut self, Batch { decoded, lead, is_coarse }: &Batch) -> Message {
        if *lead == Lead::Nothing {
            self.continuity.last_end = None;
        }
        let mut readings: Vec<Reading> = Vec::new();
        // Where idleness cannot be seen, the GPU may always be at work.
        let mut is_active = self.load.is_none();
        for (index, &times) in decoded.times.iter().enumerate() {
            let Some(values) = self.values(decoded, index) else { continue };
            let share = self.load.map_or(1.0, |load| load.share(&values));
            is_active |= share > 0.0;
            let lead = if index == 0 { *lead } else { Lead::Sample };
            let longest = match lead {
                // Some cores may work for longer than the mean of all.
                Lead::Rest => LONGEST_AT_WORK.max((LONGEST_AT_WORK as f64 / 2.0 / share) as u64).min(LONGEST_AT_ALL),
                Lead::Overflow => 0,
                Lead::Sample | Lead::Nothing => 4 * self.continuity.period,
            };
            let Some(Times { start, end }) = self.continuity.accept(times, longest) else { continue };
            let detail = match lead {
                Lead::Rest if share == 0.0 || end - start > LONGEST_AT_WORK => detail::IDLE,
                Lead::Rest => detail::COARSE,
                _ => detail::FINE,
            };
            let reading = Reading { start, end, detail, values };
            match readings.last_mut().filter(|last| *is_coarse && last.end == start) {
                Some(last) => self.merge(last, &reading),
                None => readings.push(reading),
            }
        }
        Message {
            readings,
            is_active,
            lost: std::mem::take(&mut self.continuity.lost),
            was_full: decoded.is_full || *lead == Lead::Overflow,
        }
    }

    /// `None` leaves a gap, which the next sample shows as a loss.
    fn values(&self, Decoded { image, .. }: &Decoded, index: usize) -> Option<Vec<f64>> {
        let mut values = vec![0.0; self.plan.offers.len()];
        let params = Evaluate {
            host: self.plan.host.object,
            image: image.as_ptr(),
            len: image.len(),
            index,
            names: self.plan.names.pointers.as_ptr(),
            count: values.len(),
            values: values.as_mut_ptr(),
        };
        // SAFETY: there is one value for each name, and the image is a decoded one.
        unsafe { self.cupti.call(params) }.is_ok().then_some(values)
    }

    fn merge(&self, into: &mut Reading, next: &Reading) {
        let weight = (next.end - next.start) as f64 / (next.end - into.start) as f64;
        for ((sum, value), offer) in into.values.iter_mut().zip(&next.values).zip(&self.plan.offers) {
            *sum += if offer.meaning == Meaning::Count { *value } else { (value - *sum) * weight };
        }
        into.end = next.end;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn losses_are_counted_from_the_times() {
        let mut continuity = Continuity { period: 100, last_end: None, lost: 0 };
        let times = [(0, 1000), (1000, 1100), (1098, 1201), (1500, 1600), (1600, 2600), (2600, 2700)];
        let starts = times.map(|(start, end)| continuity.accept(Times { start, end }, 400).map(|times| times.start));
        assert_eq!(starts, [None, Some(1000), Some(1100), Some(1500), None, Some(2600)]);
        assert_eq!(continuity.lost, 3 + 10);
    }
}
