//! How the time of some warps divides among the reasons.

use std::borrow::Cow;

use statrs::distribution::{ContinuousCDF, StudentsT};

use super::{Reason, Wait};

/// For 95 %.
const NORMAL_QUANTILE: f64 = 1.96;

/// In percent of the warps' time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Share {
    pub percent: f64,
    /// The lowest and the highest, for 95 %.
    pub interval: Option<(f64, f64)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ReasonShare {
    pub reason: Cow<'static, Reason>,
    pub share: Share,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WaitShare {
    pub wait: Wait,
    pub share: Share,
}

/// Both lists have the largest first, and nothing that was never seen.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shares {
    pub reasons: Vec<ReasonShare>,
    /// Empty where the reasons overlap, and so cannot be added.
    pub waits: Vec<WaitShare>,
}

/// What one turn found.
#[derive(Clone, Copy)]
pub(super) struct Found {
    pub part: f64,
    pub whole: f64,
}

impl Share {
    /// The interval holds both what chance does to so many samples, and how far the turns differ.
    pub(super) fn of_turns(turns: &[Found]) -> Self {
        let whole: f64 = turns.iter().map(|turn| turn.whole).sum();
        let share = turns.iter().map(|turn| turn.part).sum::<f64>() / whole;
        let (low, high) = wilson(share, whole);
        let scatter = scatter(turns, share, whole);
        let interval = (100.0 * low.min(share - scatter).max(0.0), 100.0 * high.max(share + scatter).min(1.0));
        Self { percent: 100.0 * share, interval: Some(interval) }
    }

    pub fn low(self) -> f64 {
        self.interval.map_or(self.percent, |(low, _)| low)
    }

    pub fn high(self) -> f64 {
        self.interval.map_or(self.percent, |(_, high)| high)
    }
}

fn wilson(share: f64, samples: f64) -> (f64, f64) {
    let weight = NORMAL_QUANTILE.powi(2) / samples;
    let middle = (share + weight / 2.0) / (1.0 + weight);
    let reach = (weight * share * (1.0 - share) + weight.powi(2) / 4.0).sqrt() / (1.0 + weight);
    (middle - reach, middle + reach)
}

/// Half the width of the interval of a ratio, with each turn as one observation.
fn scatter(turns: &[Found], share: f64, whole: f64) -> f64 {
    let count = turns.len() as f64;
    let Ok(student) = StudentsT::new(0.0, 1.0, count - 1.0) else { return 0.0 };
    let squares: f64 = turns.iter().map(|turn| (turn.part - share * turn.whole).powi(2)).sum();
    student.inverse_cdf(0.975) * (squares * count / (count - 1.0)).sqrt() / whole
}

impl Shares {
    pub(super) fn new(mut reasons: Vec<ReasonShare>, mut waits: Vec<WaitShare>) -> Self {
        reasons.retain(|reason| reason.share.percent > 0.0);
        reasons.sort_by(|a, b| b.share.percent.total_cmp(&a.share.percent).then_with(|| a.reason.cmp(&b.reason)));
        waits.retain(|wait| wait.share.percent > 0.0);
        waits.sort_by(|a, b| b.share.percent.total_cmp(&a.share.percent));
        Self { reasons, waits }
    }

    /// Of reasons that do not overlap. The sums have no intervals.
    pub(super) fn adding_up(reasons: Vec<ReasonShare>) -> Self {
        let sum = |wait| {
            let own = reasons.iter().filter(|own| own.reason.wait == wait);
            WaitShare { wait, share: Share { percent: own.map(|own| own.share.percent).sum(), interval: None } }
        };
        let waits = Wait::ALL.map(sum).into();
        Self::new(reasons, waits)
    }

    pub fn of_wait(&self, wait: Wait) -> Option<Share> {
        self.waits.iter().find(|own| own.wait == wait).map(|own| own.share)
    }

    pub fn reasons_of(&self, wait: Wait) -> impl Iterator<Item = &ReasonShare> {
        self.reasons.iter().filter(move |own| own.reason.wait == wait)
    }

    /// The largest that is a wait at all. Where reasons overlap, it is the largest of them.
    pub fn leading(&self) -> Option<WaitShare> {
        let of_reasons = self.reasons.iter().map(|own| WaitShare { wait: own.reason.wait, share: own.share });
        self.waits.iter().copied().chain(of_reasons).find(|own| own.wait != Wait::Issuing)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn interval(turns: &[(f64, f64)]) -> [f64; 2] {
        let share = Share::of_turns(&Vec::from_iter(turns.iter().map(|&(part, whole)| Found { part, whole })));
        [share.low(), share.high()].map(|end| (end * 10.0).round() / 10.0)
    }

    #[test]
    fn few_samples_or_unlike_turns_widen_the_interval() {
        assert_eq!(interval(&[(50.0, 100.0)]), [40.4, 59.6]);
        assert_eq!(interval(&[(10.0, 10.0)]), [72.2, 100.0]);
        assert_eq!(interval(&[(5e5, 1e6); 3]), [49.9, 50.1]);
        // The turns' shares have a deviation of 10, and Student's factor for three is 4.303.
        assert_eq!(interval(&[(4e5, 1e6), (5e5, 1e6), (6e5, 1e6)]), [25.2, 74.8]);
    }
}
