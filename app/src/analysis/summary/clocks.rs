//! How far the ranks' clocks are apart, as the ends of their collectives show.

use kernscope_formats::{Nanos, TimeRange};
use serde::{Deserialize, Serialize};

use super::meetings::Team;

/// Fewer ends cannot show whether they agree.
const LEAST_MEETINGS: usize = 3;
/// An offset holds, however short the collectives are, if it is this many times its uncertainty.
const CLEAR_MARGIN: Nanos = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Clock {
    /// Of the first rank's clock.
    pub ahead: Nanos,
    /// Nine in ten collectives agree to within this.
    pub uncertainty: Nanos,
}

/// The value that `share` of the others lie below.
fn quantile(values: impl Iterator<Item = Nanos>, share: f64) -> Nanos {
    let mut values = Vec::from_iter(values);
    let at = ((values.len() as f64 * share) as usize).min(values.len() - 1);
    *values.select_nth_unstable(at).1
}

impl Team {
    /// How far the ends of the member at `place` are ahead of those at `base`.
    fn leads(&self, base: usize, place: usize) -> impl Iterator<Item = Nanos> {
        self.meetings.iter().map(move |times| times[place].end.saturating_sub(times[base].end))
    }

    /// Nothing, if the ends scatter by more than a collective takes: then they are not one instant.
    fn clock(&self, base: usize, place: usize) -> Option<Clock> {
        let ahead = quantile(self.leads(base, place), 0.5);
        let uncertainty =
            quantile(self.leads(base, place).map(|lead| lead.saturating_sub(ahead).saturating_abs()), 0.9);
        let shorter = self.meetings.iter().map(|times| times[base].duration().min(times[place].duration()));
        let tolerance = quantile(shorter, 0.5).max(ahead.saturating_abs() / CLEAR_MARGIN);
        (self.meetings.len() >= LEAST_MEETINGS && uncertainty <= tolerance).then_some(Clock { ahead, uncertainty })
    }

    /// How many collectives have no instant in common on their ranks, even with the usual lead taken off.
    pub(super) fn doubtful(&self) -> u64 {
        let leads = Vec::from_iter((0..self.ranks.len()).map(|place| quantile(self.leads(0, place), 0.5)));
        let is_apart = |times: &&Vec<TimeRange>| {
            let aligned = || times.iter().zip(&leads).map(|(time, lead)| time.shifted(lead.saturating_neg()));
            aligned().map(|time| time.start).max() > aligned().map(|time| time.end).min()
        };
        self.meetings.iter().filter(is_apart).count() as u64
    }
}

/// Each rank's clock, for those that a chain of shared collectives ties to the first.
pub(super) fn clocks(teams: &[Team], ranks: usize) -> Vec<Option<Clock>> {
    let mut clocks = vec![None; ranks];
    clocks[0] = Some(Clock::default());
    let mut waiting = Vec::from_iter(teams);
    waiting.sort_by_key(|team| std::cmp::Reverse(team.meetings.len()));
    while let Some(next) = waiting.iter().position(|team| team.ranks.iter().any(|&rank| clocks[rank].is_some())) {
        let team = waiting.remove(next);
        let anchor = team.ranks.iter().enumerate().find_map(|(place, &rank)| Some((place, clocks[rank]?)));
        let Some((base, known)) = anchor else { continue };
        for (place, &rank) in team.ranks.iter().enumerate() {
            clocks[rank] = clocks[rank].or_else(|| {
                let own = team.clock(base, place)?;
                Some(Clock {
                    ahead: known.ahead.saturating_add(own.ahead),
                    uncertainty: known.uncertainty.saturating_add(own.uncertainty),
                })
            });
        }
    }
    if clocks[1..].iter().all(Option::is_none) {
        clocks[0] = None;
    }
    clocks
}
