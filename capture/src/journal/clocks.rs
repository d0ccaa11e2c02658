//! Puts every clock on one axis: `CLOCK_MONOTONIC_RAW`, in nanoseconds.

use std::collections::BTreeMap;

use kernscope_formats::{MAX_TIME, Nanos};

use super::layout::{Clocks, NANOS};

/// Pairings closer than this would turn their own jitter into a wrong rate.
const KNOT_SPACING: i64 = 50_000_000;
/// A device's bounds are gathered over windows this long.
const WINDOW: i64 = 50_000_000;

fn bounded(time: i128) -> Nanos {
    time.clamp((-MAX_TIME).into(), MAX_TIME.into()) as Nanos
}

/// Straight lines between pairings of a clock with the axis.
#[derive(Debug, Default)]
pub struct ClockMap {
    knots: Vec<(u64, Nanos)>,
    /// Nanoseconds per tick beyond the knots.
    rate: f64,
}

impl ClockMap {
    fn new(mut pairs: Vec<(u64, Nanos)>, known_rate: Option<f64>) -> Self {
        pairs.sort_unstable();
        pairs.dedup_by_key(|pair| pair.0);
        let ends = pairs.first().zip(pairs.last()).filter(|(first, last)| first.0 < last.0);
        let measured = ends.map(|(first, last)| (last.1 - first.1) as f64 / (last.0 - first.0) as f64);
        pairs.dedup_by(|next, kept| next.1 - kept.1 < KNOT_SPACING);
        Self { knots: pairs, rate: known_rate.or(measured).unwrap_or(1.0) }
    }

    #[inline]
    pub fn convert(&self, ticks: u64) -> Nanos {
        let after = self.knots.partition_point(|knot| knot.0 <= ticks);
        let Some(&(from, base)) = self.knots.get(after.saturating_sub(1)) else { return bounded(ticks.into()) };
        let rate = match self.knots.get(after).filter(|_| after > 0) {
            Some(&(to, next)) => (next - base) as f64 / (to - from) as f64,
            None => self.rate,
        };
        base.saturating_add((ticks.wrapping_sub(from) as i64 as f64 * rate).round() as i64).clamp(-MAX_TIME, MAX_TIME)
    }
}

/// The host's clocks.
pub struct HostClocks {
    cycles: ClockMap,
    pub epoch: ClockMap,
}

impl HostClocks {
    pub fn new(pairs: &[Clocks]) -> Self {
        let against = |ticks: fn(&Clocks) -> u64| {
            pairs.iter().map(|pair| (ticks(pair), bounded(pair.monotonic.into()))).collect()
        };
        Self {
            cycles: ClockMap::new(against(|pair| pair.cycles), None),
            epoch: ClockMap::new(against(|pair| pair.realtime), Some(1.0)),
        }
    }

    /// Places a journal time.
    #[inline]
    pub fn place(&self, time: u64) -> Nanos {
        if time & NANOS == 0 { self.cycles.convert(time) } else { bounded((time & !NANOS).into()) }
    }
}

/// The least and the most that the host's clock can be ahead of a device's.
#[derive(Clone, Copy, Debug)]
struct Bounds(i128, i128);

impl Bounds {
    const ANY: Self = Self(i64::MIN as i128 * 2, i64::MAX as i128 * 2);

    fn and(self, other: Self) -> Self {
        Self(self.0.max(other.0), self.1.min(other.1))
    }

    fn holds(self) -> bool {
        self.0 <= self.1
    }
}

/// What one OpenCL command shows: the host's times around the enqueue and at the callback, and the device's.
pub struct Observation {
    pub before: Nanos,
    pub after: Nanos,
    pub called_back: Nanos,
    pub queued: u64,
    pub started: u64,
    pub ended: u64,
}

/// Finds a device's clock from its commands alone, since drivers do not agree on what their timer calls return.
///
/// The device stamps "queued" during the enqueue call, which bounds the offset tightly. For a driver that stamps
/// late, a command still starts after its enqueue began and ends before its callback.
#[derive(Default)]
pub struct DeviceClock {
    /// The tight and the sure bounds, by window of device time.
    windows: BTreeMap<u64, (Bounds, Bounds)>,
}

impl DeviceClock {
    pub fn observe(&mut self, seen: &Observation) {
        let ahead = |host: Nanos, device: u64| i128::from(host) - i128::from(device);
        let (tight, sure) = self.windows.entry(seen.started / WINDOW as u64).or_insert((Bounds::ANY, Bounds::ANY));
        *tight = tight.and(Bounds(ahead(seen.before, seen.queued), ahead(seen.after, seen.queued)));
        *sure = sure.and(Bounds(ahead(seen.before, seen.started), ahead(seen.called_back, seen.ended)));
    }

    /// The mapping, and the most that it can be off by. One offset serves for as long as it fits every window.
    ///
    /// A driver that always stamps equally late looks like one that stamps in time, so only the sure bounds
    /// can vouch for the result.
    pub fn fit(&self) -> (ClockMap, Nanos) {
        let mut stretches: Vec<(u64, u64, Bounds, Bounds)> = Vec::new();
        for (&window, &(tight, sure)) in &self.windows {
            let bounds = Some(tight.and(sure)).filter(|bounds| bounds.holds()).unwrap_or(sure);
            match stretches.last_mut() {
                Some((_, last, shared, shared_sure)) if shared.and(bounds).holds() => {
                    (*last, *shared, *shared_sure) = (window, shared.and(bounds), shared_sure.and(sure))
                }
                _ => stretches.push((window, window, bounds, sure)),
            }
        }
        let knots = stretches.iter().map(|&(first, last, bounds, _)| {
            let middle = (first.midpoint(last) * WINDOW as u64).saturating_add(WINDOW as u64 / 2);
            (middle, bounded(i128::from(middle) + bounds.0.midpoint(bounds.1)))
        });
        let furthest = |&(.., bounds, sure): &(u64, u64, Bounds, Bounds)| {
            let offset = bounds.0.midpoint(bounds.1);
            bounded((offset - sure.0).abs().max((sure.1 - offset).abs()))
        };
        let uncertainty = stretches.iter().map(furthest).max();
        (ClockMap { knots: knots.collect(), rate: 1.0 }, uncertainty.unwrap_or(0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The worst error in placing commands of a device whose clock drifts and which stamps "queued" `lag` late.
    fn worst_error(drift: f64, lag: std::ops::RangeInclusive<i64>) -> (Nanos, Nanos) {
        let mut random = fastrand::Rng::with_seed(3);
        let device = |host: Nanos| (host as f64 * (1.0 + drift)) as u64 + 1_700_000_000_000_000_000;
        let mut clock = DeviceClock::default();
        let starts: Vec<Nanos> = (0..20_000)
            .map(|launch| {
                let (before, lag) = (launch * 500_000, random.i64(lag.clone()));
                let (queued, started) = (before + random.i64(300..900) + lag, before + lag + random.i64(5_000..20_000));
                let (after, called_back) =
                    (before + random.i64(1_000..3_000), started + 4_000 + random.i64(3_000..30_000));
                let (queued, ended) = (device(queued), device(started + 4_000));
                clock.observe(&Observation { before, after, called_back, queued, started: device(started), ended });
                started
            })
            .collect();
        let (map, uncertainty) = clock.fit();
        (starts.iter().map(|&start| (map.convert(device(start)) - start).abs()).max().unwrap(), uncertainty)
    }

    #[test]
    fn a_drifting_device_stays_within_a_microsecond() {
        assert!(worst_error(0.0, 0..=0).0 < 400);
        assert!(worst_error(1e-5, 0..=0).0 < 1_000);
    }

    #[test]
    fn a_driver_that_stamps_late_stays_within_the_stated_uncertainty() {
        let (error, uncertainty) = worst_error(0.0, 20_000..=60_000);
        assert!(error <= uncertainty && uncertainty < 30_000, "{error} {uncertainty}");
    }

    #[test]
    fn a_constant_lag_cannot_be_seen_but_the_uncertainty_covers_it() {
        let (error, uncertainty) = worst_error(0.0, 40_000..=40_000);
        assert!(error <= uncertainty && uncertainty < 50_000, "{error} {uncertainty}");
    }

    #[test]
    fn cycles_are_placed_between_and_beyond_their_pairings() {
        let pair = |second: u64| Clocks {
            cycles: 500 + second * 3_000_000_000,
            monotonic: second * 1_000_000_000,
            realtime: 0,
        };
        let clocks = HostClocks::new(&[pair(2), pair(1), pair(4)]);
        assert_eq!(
            [3_000_000_503, 500, 30_000_000_500, 7 | NANOS].map(|time| clocks.place(time)),
            [1_000_000_001, 0, 10_000_000_000, 7]
        );
    }
}
