//! Gives each span of a track a depth, so that spans at one depth do not overlap.

use crate::{Nanos, TimeRange};

/// Spans that would lie deeper share the last depth, and may overlap there.
pub(super) const MAX_DEPTH: usize = 1024;

/// The end of the latest span at each depth.
#[derive(Clone, Default)]
pub(super) struct Nesting(Vec<Nanos>);

impl Nesting {
    /// Takes spans by start, the longer first. Each goes to the first free depth under all that contain it.
    #[inline]
    pub fn place(&mut self, span: TimeRange) -> usize {
        let ends = &mut self.0;
        while ends.last().is_some_and(|&end| end <= span.start) {
            ends.pop();
        }
        let under = ends.iter().rposition(|&end| end > span.start && end >= span.end).map_or(0, |depth| depth + 1);
        let free = ends[under..].iter().position(|&end| end <= span.start).map_or(ends.len(), |depth| under + depth);
        let depth = free.min(MAX_DEPTH - 1);
        match ends.get_mut(depth) {
            Some(end) => *end = span.end.max(*end),
            None => ends.push(span.end),
        }
        depth
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn depths(spans: &[(Nanos, Nanos)]) -> Vec<usize> {
        let mut nesting = Nesting::default();
        spans.iter().map(|&(start, end)| nesting.place(TimeRange::new(start, end))).collect()
    }

    #[test]
    fn children_lie_under_their_parents() {
        assert_eq!(depths(&[(0, 10), (0, 4), (1, 1), (4, 10), (10, 12)]), [0, 1, 2, 1, 0]);
    }

    #[test]
    fn a_chain_of_overlaps_needs_two_depths() {
        assert_eq!(depths(&[(0, 10), (8, 20), (18, 30), (28, 40)]), [0, 1, 0, 1]);
    }
}
