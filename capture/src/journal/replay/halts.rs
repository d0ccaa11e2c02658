//! Taking or freeing a GPU's counters halts it for some 2 ms. That would pass for a slow kernel, or for a gap.

use kernscope_formats::{Nanos, TimeRange};

/// A halt is under 1 % of work that takes longer.
const LONGEST_SPOILT: Nanos = 250_000_000;

/// In order, and apart. The recorder's journal has them all, and is replayed first.
#[derive(Default)]
pub(super) struct Halts(Vec<TimeRange>);

impl Halts {
    pub fn add(&mut self, halt: TimeRange) {
        let first = self.0.partition_point(|known| known.end < halt.start);
        let after = self.0.partition_point(|known| known.start <= halt.end);
        let joined = self.0.drain(first..after).fold(halt, TimeRange::hull);
        self.0.insert(first, joined);
    }

    /// The halt that may have stretched this work by much.
    #[inline]
    pub fn spoiling(&self, work: TimeRange) -> Option<TimeRange> {
        let next = *self.0.get(self.0.partition_point(|halt| halt.end <= work.start))?;
        (next.start < work.end && work.duration() <= LONGEST_SPOILT).then_some(next)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_is_spoilt_if_it_meets_any_halt_in_whatever_order_they_came() {
        let given = [(50, 60), (10, 20), (80, 90), (15, 30), (52, 55), (5, 12), (60, 70), (40, 72)];
        let given = given.map(|(start, end)| TimeRange::new(start, end));
        let mut halts = Halts::default();
        for (count, &halt) in (1..).zip(&given) {
            halts.add(halt);
            for work in (0..100).flat_map(|start| (start + 1..100).map(move |end| TimeRange::new(start, end))) {
                let meets_one = given[..count].iter().any(|halt| halt.overlaps(work));
                assert_eq!(halts.spoiling(work).is_some(), meets_one, "{work:?} after {count}");
            }
        }
    }

    #[test]
    fn long_work_is_not_spoilt() {
        let mut halts = Halts::default();
        halts.add(TimeRange::new(10, 20));
        assert_eq!(halts.spoiling(TimeRange::new(0, LONGEST_SPOILT)), Some(TimeRange::new(10, 20)));
        assert_eq!(halts.spoiling(TimeRange::new(0, LONGEST_SPOILT + 1)), None);
    }
}
