//! How large CUPTI's next buffer is.
//!
//! CUPTI hands over only buffers in which every record is complete, so one unfinished kernel holds back all of its
//! buffer, and a killed program loses that. But each new buffer costs the launching thread some 40 us. So buffers
//! are sized to fill a few times in each period between flushes.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const LEAST_BYTES: usize = 4 << 10;
const MOST_BYTES: usize = 256 << 10;
const BUFFERS_IN_A_PERIOD: usize = 4;

#[derive(Default)]
pub struct Sizing {
    /// In this period.
    requests: AtomicUsize,
    delivered: AtomicUsize,
    delivered_before: AtomicUsize,
}

impl Sizing {
    /// A power of two. It follows the last period, and doubles each time once a burst has outrun that.
    pub fn next_buffer(&self) -> usize {
        let usual = (self.delivered_before.load(Relaxed) / BUFFERS_IN_A_PERIOD).clamp(LEAST_BYTES, MOST_BYTES);
        let surplus = (self.requests.fetch_add(1, Relaxed) + 1).saturating_sub(BUFFERS_IN_A_PERIOD);
        (usual.next_power_of_two() << surplus.min(MOST_BYTES.ilog2() as usize)).min(MOST_BYTES)
    }

    pub fn count_delivered(&self, bytes: usize) {
        self.delivered.fetch_add(bytes, Relaxed);
    }

    pub fn next_period(&self) {
        self.delivered_before.store(self.delivered.swap(0, Relaxed), Relaxed);
        self.requests.store(0, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buffers_grow_within_a_burst_and_shrink_after_a_quiet_period() {
        let sizing = Sizing::default();
        let kibibytes = |count| Vec::from_iter((0..count).map(|_| sizing.next_buffer() >> 10));
        assert_eq!(kibibytes(11), [4, 4, 4, 4, 8, 16, 32, 64, 128, 256, 256]);
        assert_eq!(kibibytes(1000).last(), Some(&256));
        sizing.count_delivered(100 << 10);
        sizing.next_period();
        assert_eq!(kibibytes(5), [32, 32, 32, 32, 64]);
        sizing.next_period();
        assert_eq!(kibibytes(1), [4]);
    }
}
