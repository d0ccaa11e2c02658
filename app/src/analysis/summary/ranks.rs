//! Which rank the others wait for.
//!
//! A collective ends on all ranks of its group together, so the rank that spends the least time in it came last. That
//! needs no common clock.

use std::cmp::Ordering;

use itertools::Itertools;
use kernscope_formats::{Nanos, TimeRange, Trace, TrackId};
use serde::{Deserialize, Serialize};

use super::clocks::{Clock, clocks};
use super::meetings::Team;
use super::split::Split;
use super::sweep::Swept;
use crate::analysis::gpus::GpuWork;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rank {
    pub name: String,
    /// Its host or else its GPU.
    pub track: TrackId,
    /// Set where it was recorded apart, and so has a clock of its own.
    pub host: Option<TrackId>,
    pub split: Split,
    /// How many collectives it shares with other ranks.
    pub collectives: u64,
    /// How many of those it reached last, and alone.
    pub came_last: u64,
    /// How long after its group's median rank it reached a collective, on average and without the extremes.
    pub lateness: Option<f64>,
    /// Its time in those collectives before the last rank came, and after.
    pub waiting: Nanos,
    pub transfer: Nanos,
    pub clock: Option<Clock>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ranks {
    pub all: Vec<Rank>,
    /// How many were found on every rank of their group.
    pub collectives: u64,
    /// How many of those do not overlap in time on their ranks.
    pub doubtful: u64,
    /// The latest at collectives or, with none, the one that computes longest.
    pub slowest: usize,
}

/// The mean without the highest and the lowest value. Of two it takes the later, since start-up disturbs the first.
fn trimmed_mean(values: &[f64]) -> f64 {
    let (lowest, highest) = values.iter().copied().minmax().into_option().unwrap_or_default();
    match values {
        [only] | [_, only] => *only,
        _ => (values.iter().sum::<f64>() - lowest - highest) / (values.len() as f64 - 2.0),
    }
}

/// The two middle values, which are one if the count is odd.
fn middle(values: impl Iterator<Item = f64>) -> [f64; 2] {
    let sorted = values.sorted_by(f64::total_cmp).collect_vec();
    [sorted[(sorted.len() - 1) / 2], sorted[sorted.len() / 2]]
}

/// Of each member.
fn lateness(team: &Team) -> Vec<f64> {
    let length = |time: &TimeRange| time.duration() as f64;
    let usual = |times: &Vec<TimeRange>| middle(times.iter().map(length)).iter().sum::<f64>() / 2.0;
    let usual = team.meetings.iter().map(usual).collect_vec();
    let arrival = |place: usize| {
        trimmed_mean(
            &team.meetings.iter().zip(&usual).map(|(times, usual)| usual - length(&times[place])).collect_vec(),
        )
    };
    let arrivals = (0..team.ranks.len()).map(arrival).collect_vec();
    let [median, _] = middle(arrivals.iter().copied());
    arrivals.iter().map(|arrival| arrival - median).collect()
}

impl Rank {
    pub(super) fn new(name: String, track: TrackId, host: Option<TrackId>, split: Split) -> Self {
        Self {
            name,
            track,
            host,
            split,
            collectives: 0,
            came_last: 0,
            lateness: None,
            waiting: 0,
            transfer: 0,
            clock: None,
        }
    }

    /// It is the member of `team` at `place`.
    fn join(&mut self, team: &Team, place: usize, lateness: f64, transfers: &[Transfer]) {
        let before = self.collectives as f64;
        self.collectives += team.meetings.len() as u64;
        let sum = self.lateness.unwrap_or(0.0) * before + lateness * team.meetings.len() as f64;
        self.lateness = Some(sum / self.collectives as f64);
        for (times, transfer) in team.meetings.iter().zip(transfers) {
            self.came_last += u64::from(transfer.last == Some(place));
            self.transfer = self.transfer.saturating_add(transfer.nanos);
            self.waiting = self.waiting.saturating_add(times[place].duration() - transfer.nanos);
        }
    }

    fn by_slowness(&self, other: &Self) -> Ordering {
        let lateness = |rank: &Self| rank.lateness.unwrap_or(f64::NEG_INFINITY);
        lateness(self).total_cmp(&lateness(other)).then(self.split.compute.cmp(&other.split.compute))
    }
}

/// The part of a collective in which no rank waited for another.
struct Transfer {
    nanos: Nanos,
    /// The member that came last, unless several did.
    last: Option<usize>,
}

impl Transfer {
    fn of(times: &[TimeRange]) -> Self {
        let nanos = times.iter().map(|time| time.duration()).min().unwrap_or(0);
        Self { nanos, last: times.iter().positions(|time| time.duration() == nanos).exactly_one().ok() }
    }
}

impl Ranks {
    pub(super) fn new(trace: &Trace, gpus: &[GpuWork<'_>], swept: &[Swept], teams: &[Team]) -> Self {
        let gpus_of_host = gpus.iter().map(|gpu| gpu.host).counts();
        let rank = |(gpu, swept): (&GpuWork<'_>, &Swept)| {
            let track = gpu.host.filter(|_| gpus_of_host[&gpu.host] == 1).unwrap_or(gpu.track);
            Rank::new(trace.track_path(track), track, gpu.host, swept.split)
        };
        Self::compared(gpus.iter().zip(swept).map(rank).collect(), teams)
    }

    /// `all` know nothing of collectives yet.
    pub(super) fn compared(mut all: Vec<Rank>, teams: &[Team]) -> Self {
        for (clock, rank) in clocks(teams, all.len()).into_iter().zip(&mut all) {
            rank.clock = rank.host.and(clock);
        }
        for team in teams {
            let transfers = team.meetings.iter().map(|times| Transfer::of(times)).collect_vec();
            for (place, lateness) in lateness(team).into_iter().enumerate() {
                all[team.ranks[place]].join(team, place, lateness, &transfers);
            }
        }
        Self {
            slowest: all.iter().position_max_by(|a, b| a.by_slowness(b)).unwrap_or(0),
            collectives: teams.iter().map(|team| team.meetings.len() as u64).sum(),
            doubtful: teams.iter().map(Team::doubtful).sum(),
            all,
        }
    }

    /// The slowest first.
    pub fn ranked(&self) -> Vec<&Rank> {
        self.all.iter().sorted_by(|a, b| b.by_slowness(a)).collect()
    }
}
