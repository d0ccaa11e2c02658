//! A device's timestamps as nanoseconds that never wrap, and their pairings with the host's clock.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::abi::{Dispatchable, Flags, Head, SUCCESS, Status, kind};
use super::driver::functions;
use crate::collector::api::VULKAN;
use crate::collector::call::Call;
use crate::collector::clock;
use crate::journal::layout::{DeviceClockPair, NANOS};

pub const DEVICE_DOMAIN: u32 = 0;
pub const MONOTONIC_RAW_DOMAIN: u32 = 2;
/// Clocks drift apart by some microseconds in a second.
const PAIRING_PERIOD: u64 = 100_000_000;
const FRACTION_BITS: u32 = 32;

functions! {
    Calibration {
        read: c"vkGetCalibratedTimestampsKHR" | c"vkGetCalibratedTimestampsEXT"
            (Dispatchable, u32, &[Flags; 2], &mut [u64; 2], &mut u64) -> Status;
    }
}

/// A timestamp that was taken at about this monotonic time.
#[derive(Clone, Copy)]
struct Anchor {
    ticks: u64,
    host: u64,
}

/// Turns ticks into nanoseconds.
pub struct Scale {
    /// Nanoseconds in a tick, in fixed point: a float would round a timestamp that counts from 1970.
    period: u128,
    bits: u32,
    anchor: OnceLock<Anchor>,
}

impl Scale {
    pub fn new(period: f32, bits: u32) -> Self {
        let period = (f64::from(period) * f64::from(FRACTION_BITS).exp2()) as u128;
        Self { period: period.max(1), bits, anchor: OnceLock::new() }
    }

    /// `host` is a monotonic time within half a wrap of the timestamp, which is at least 34 seconds.
    pub fn nanos(&self, ticks: u64, host: u64) -> u64 {
        let ticks = if self.bits < u64::BITS { self.unwrapped(ticks, host) } else { ticks };
        (u128::from(ticks).wrapping_mul(self.period) >> FRACTION_BITS) as u64
    }

    fn unwrapped(&self, ticks: u64, host: u64) -> u64 {
        let unused = u64::BITS - self.bits;
        // The count starts a wrap up, so that an earlier timestamp is still positive.
        let anchor = self.anchor.get_or_init(|| Anchor { ticks: (ticks << unused >> unused) + (1 << self.bits), host });
        let elapsed = (i128::from(host) - i128::from(anchor.host)) << FRACTION_BITS;
        let expected = anchor.ticks.wrapping_add_signed((elapsed / self.period as i128) as i64);
        expected.wrapping_add_signed((ticks.wrapping_sub(expected) << unused) as i64 >> unused)
    }
}

pub struct Clock {
    pub scale: Scale,
    /// The device's number in the journal.
    number: u32,
    calibration: Option<Calibration>,
    /// Whether the driver can read our monotonic clock together with its own.
    reads_host: bool,
    /// The monotonic time of the latest calibration that succeeded, or 0.
    paired_at: AtomicU64,
}

impl Clock {
    pub fn new(number: u32, scale: Scale, calibration: Option<Calibration>, reads_host: bool) -> Self {
        Self { scale, number, calibration, reads_host, paired_at: AtomicU64::new(0) }
    }

    /// Pairs the clocks if that is due.
    pub fn calibrate(&self, device: Dispatchable, now: u64) {
        let is_due = now.saturating_sub(self.paired_at.load(Relaxed)) >= PAIRING_PERIOD;
        let Some(calibration) = self.calibration.as_ref().filter(|_| is_due) else { return };
        let domains =
            [DEVICE_DOMAIN, MONOTONIC_RAW_DOMAIN].map(|flags| Flags { head: Head::new(kind::CALIBRATION), flags });
        let mut stamps = [0; 2];
        let mut deviation = 0;
        let count = 1 + u32::from(self.reads_host);
        let start = clock::monotonic();
        // SAFETY: the driver has said that it knows these domains.
        if unsafe { (calibration.read)(device, count, &domains, &mut stamps, &mut deviation) } != SUCCESS {
            return;
        }
        let mut during = Call { start, end: clock::monotonic() };
        let [ticks, host] = stamps;
        if (during.start..=during.end).contains(&host) {
            during.start = during.start.max(host.saturating_sub(deviation));
            during.end = during.end.min(host.saturating_add(deviation));
        }
        let stamp = self.scale.nanos(ticks, now);
        self.pair(during, stamp, stamp);
        self.paired_at.store(now, Relaxed);
    }

    /// Without calibration, all that is known is that work ran after it was submitted and before it was seen.
    pub fn bound(&self, submitted: u64, first: u64, last: u64) {
        if self.paired_at.load(Relaxed) == 0 {
            self.pair(Call { start: submitted, end: clock::monotonic() }, first, last);
        }
    }

    /// The device's clock read `first` and `last` between these monotonic times.
    fn pair(&self, during: Call, first: u64, last: u64) {
        let before = during.start | NANOS;
        let latest = during.end | NANOS;
        VULKAN.write(self.number, DeviceClockPair { before, stamp: first, after: latest, first, last, latest });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timestamp_from_1970_keeps_its_last_nanosecond() {
        assert_eq!(Scale::new(1.0, 64).nanos(1_798_761_600_000_000_001, 0), 1_798_761_600_000_000_001);
    }

    #[test]
    fn a_narrow_counter_is_followed_across_its_wraps() {
        let scale = Scale::new(80.0, 36);
        let start = (1_u64 << 36) - 1000;
        let at = |nanos: u64, late: u64| scale.nanos((start + nanos / 80) % (1 << 36), 5_000 + nanos + late);
        let first = at(0, 0);
        for nanos in [800, 160_000, 4_000_000_000_000, 80_000_000_000_000] {
            assert_eq!(at(nanos, 2_000_000_000) - first, nanos);
        }
    }
}
