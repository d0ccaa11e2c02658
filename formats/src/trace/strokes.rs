//! What to paint for a series, read from its pyramid alone wherever spans are too narrow to tell apart.

use std::ops::Range;

use super::{Span, SpanSeries};
use crate::file::records::SpanNode;
use crate::pyramid::Visit;
use crate::{GroupId, Nanos, TimeRange};

/// A group's leaf up to this many times the resolution is drawn from its cells, each then half the resolution.
const WIDEST_LEAF: Nanos = SpanNode::CELLS as Nanos / 2;

/// One part of a series' picture.
#[derive(Clone, Copy, Debug)]
pub enum Stroke<'a> {
    /// One span.
    Span(Span<'a>),
    /// Spans that follow each other more closely than the resolution.
    Band {
        /// Where they lie, to within the resolution.
        range: TimeRange,
        /// Their durations, added up; shared evenly where one node gives several bands.
        busy: Nanos,
        /// The group of the longest.
        group: GroupId,
    },
}

impl<'a> SpanSeries<'a> {
    /// Like [`SpanSeries::pieces`], but a band costs no page of the events, however large the file is.
    pub fn strokes(self, view: TimeRange, resolution: Nanos, mut draw: impl FnMut(Stroke<'a>)) {
        let own_group = (self.is_group() && !self.is_empty()).then(|| self.get(0).group());
        self.walk(|visit| match visit {
            Visit::Node(node, _) => {
                let range = TimeRange::new(node.start, node.end);
                if range.start > view.end || view.start > range.end {
                    return false;
                }
                match own_group {
                    _ if range.duration() <= resolution => {
                        let group = own_group.unwrap_or_else(|| self.longest_group(node));
                        draw(Stroke::Band { range, busy: node.busy.max(0), group });
                    }
                    Some(group) if node.detail != 0 && range.duration() / WIDEST_LEAF <= resolution => {
                        node.filled_cells().for_each(|(range, busy)| draw(Stroke::Band { range, busy, group }));
                    }
                    _ => return true,
                }
                false
            }
            Visit::Items(items) => {
                self.stroke_items(items, view, resolution, &mut draw);
                false
            }
        });
    }

    /// Neighbours that fit within the resolution make one band. Just short of a leaf a pixel, this is most of a frame.
    fn stroke_items(self, items: Range<usize>, view: TimeRange, resolution: Nanos, draw: &mut impl FnMut(Stroke<'a>)) {
        let starts = self.trace.span_starts();
        let ends = self.trace.span_ends();
        let mut stroke = |range: TimeRange, busy: Nanos, longest: usize, count: usize| {
            let span = Span::new(self.trace, longest);
            if count > 0 && range.overlaps(view) {
                draw(if count == 1 { Stroke::Span(span) } else { Stroke::Band { range, busy, group: span.group() } });
            }
        };
        let mut range = TimeRange::default();
        let mut busy = 0 as Nanos;
        let mut longest = (0, 0);
        let mut count = 0;
        for row in items.map(|index| self.row_at(index).min(starts.len() - 1)) {
            let next = TimeRange::new(starts[row], ends[row]);
            if count == 0 || next.end.max(range.end) - range.start > resolution {
                stroke(range, busy, longest.1, count);
                range = next;
                busy = 0;
                longest = (0, row);
                count = 0;
            }
            range.end = range.end.max(next.end);
            busy = busy.saturating_add(next.duration());
            count += 1;
            longest = longest.max((next.duration(), row));
        }
        stroke(range, busy, longest.1, count);
    }

    #[inline]
    fn longest_group(self, node: &SpanNode) -> GroupId {
        let group = node.detail.checked_sub(1).and_then(|label| self.trace.label_groups.get(label as usize));
        group.copied().unwrap_or_else(|| self.row(node.longest_row).group())
    }
}

impl SpanNode {
    /// A group's leaf is cut into this many equal cells.
    const CELLS: u32 = u32::BITS;

    /// A bit for each cell that one of `spans` touches.
    pub(crate) fn cells_of(&self, spans: impl Iterator<Item = TimeRange>) -> u32 {
        let per_nano = f64::from(Self::CELLS) / (self.end - self.start).max(1) as f64;
        let cell = |time: Nanos| (((time - self.start) as f64 * per_nano) as u32).min(Self::CELLS - 1);
        spans.fold(0, |cells, span| {
            cells | (u32::MAX << cell(span.start) & u32::MAX >> (Self::CELLS - 1 - cell(span.end)))
        })
    }

    /// Each run of touched cells, with its share of the busy time.
    fn filled_cells(&self) -> impl Iterator<Item = (TimeRange, Nanos)> {
        let whole = TimeRange::new(self.start, self.end);
        let mut left = self.detail;
        let edge = move |cell: u32| {
            whole.start + (whole.duration() as f64 * f64::from(cell) / f64::from(Self::CELLS)) as Nanos
        };
        let busy_per_cell = self.busy.max(0) as f64 / f64::from(left.count_ones());
        std::iter::from_fn(move || {
            let first = Some(left.trailing_zeros()).filter(|&first| first < Self::CELLS)?;
            let len = (left >> first).trailing_ones();
            left &= u32::MAX.checked_shl(first + len).unwrap_or(0);
            Some((TimeRange::new(edge(first), edge(first + len)), (busy_per_cell * f64::from(len)).round() as Nanos))
        })
    }
}
