//! Spans in order of their starts, with a pyramid over them: a lane, or all spans of one name.

use std::ops::Range;

use super::{Span, Trace};
use crate::file::records::{Extent, SpanNode};
use crate::pyramid::{self, Visit};
use crate::{Kind, LabelId, Nanos, Status, TimeRange};

/// A span, and what its methods of the same names give.
#[derive(Clone, Copy)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct SpanRow<'a> {
    pub span: Span<'a>,
    pub range: TimeRange,
    pub label: LabelId,
    pub kind: Kind,
    pub status: Status,
}

/// Spans in order of their starts.
#[derive(Clone, Copy)]
pub struct SpanSeries<'a> {
    pub(super) trace: &'a Trace,
    extent: Extent,
    /// A group lists its rows; a lane's rows follow each other.
    rows: Option<&'a [u32]>,
}

/// What to draw for a stretch of a series.
#[derive(Clone, Copy, Debug)]
pub enum Piece<'a> {
    /// One span.
    Span(Span<'a>),
    /// Spans that together are no wider than the resolution.
    Dense {
        /// From the first start to the last end.
        range: TimeRange,
        /// How many there are.
        count: usize,
        /// Their durations, added up.
        busy: Nanos,
        /// The one that best stands for them.
        longest: Span<'a>,
    },
}

impl<'a> SpanSeries<'a> {
    pub(super) fn of_lane(trace: &'a Trace, extent: Extent) -> Self {
        Self { trace, extent, rows: None }
    }

    pub(super) fn of_group(trace: &'a Trace, extent: Extent) -> Self {
        Self { trace, extent, rows: Some(&trace.group_rows()[extent.rows()]) }
    }

    /// The number of spans.
    pub fn len(self) -> usize {
        self.extent.len as usize
    }

    /// Whether there are none.
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The span at `index`, which must be under [`SpanSeries::len`].
    #[inline]
    pub fn get(self, index: usize) -> Span<'a> {
        match self.rows {
            Some(rows) => self.row(rows[index]),
            None => Span::new(self.trace, self.extent.first as usize + index),
        }
    }

    #[inline]
    pub(super) fn row(self, row: u32) -> Span<'a> {
        Span::new(self.trace, (row as usize).min(self.trace.span_starts().len() - 1))
    }

    /// Every span.
    pub fn iter(self) -> impl DoubleEndedIterator<Item = Span<'a>> + ExactSizeIterator + Clone {
        (0..self.len()).map(move |index| self.get(index))
    }

    /// How many spans start before `time`.
    pub fn count_before(self, time: Nanos) -> usize {
        let mut low = 0;
        let mut high = self.len();
        while low < high {
            let middle = low.midpoint(high);
            if self.get(middle).range().start < time { low = middle + 1 } else { high = middle }
        }
        low
    }

    /// The index of `span`, if it is one of these.
    pub fn position(self, span: Span<'_>) -> Option<usize> {
        let start = span.range().start;
        (self.count_before(start)..self.count_before(start + 1)).find(|&index| self.get(index).id() == span.id())
    }

    /// Indexes outside which no span touches `range`.
    pub fn candidates(self, range: TimeRange) -> Range<usize> {
        let mut first = None;
        self.walk(|visit| match visit {
            _ if first.is_some() => false,
            Visit::Node(node, _) => node.end >= range.start,
            Visit::Items(mut items) => {
                first = items.find(|&index| self.get(index).range().end >= range.start);
                false
            }
        });
        let first = first.unwrap_or(self.len());
        first..self.count_before(range.end.saturating_add(1)).max(first)
    }

    /// The spans that [overlap](TimeRange::overlaps) `range`.
    pub fn overlapping(self, range: TimeRange) -> impl DoubleEndedIterator<Item = Span<'a>> + Clone {
        self.candidates(range).map(move |index| self.get(index)).filter(move |span| span.range().overlaps(range))
    }

    /// Only the times of those, finished or not. It is several times as fast, since it reads no label.
    pub fn ranges(self, range: TimeRange) -> impl Iterator<Item = TimeRange> {
        let starts = self.trace.span_starts();
        let ends = self.trace.span_ends();
        let rows = self.candidates(range).map(move |index| self.row_at(index).min(starts.len() - 1));
        rows.map(|row| TimeRange::new(starts[row], ends[row])).filter(move |time| time.overlaps(range))
    }

    /// The spans at `indexes`. In a long loop this is faster than asking each span for the same.
    #[inline]
    pub fn read(self, indexes: Range<usize>) -> impl Iterator<Item = SpanRow<'a>> {
        let starts = self.trace.span_starts();
        let ends = self.trace.span_ends();
        let labels = self.trace.span_labels();
        indexes.map(move |index| {
            let row = self.row_at(index).min(starts.len() - 1);
            let label = self.trace.label_id(labels[row]);
            let record = &self.trace.labels[label.index()];
            SpanRow {
                span: Span::new(self.trace, row),
                range: TimeRange::new(starts[row], ends[row]),
                label,
                kind: Kind::from_code(record.kind),
                status: Status::from_code(record.status),
            }
        })
    }

    /// Gives everything in `view`, in order, at a cost that follows `view / resolution` and not the span count.
    pub fn pieces(self, view: TimeRange, resolution: Nanos, mut draw: impl FnMut(Piece<'a>)) {
        self.walk(|visit| match visit {
            Visit::Node(node, items) => {
                let range = TimeRange::new(node.start, node.end);
                let visible = range.start <= view.end && view.start <= range.end;
                if visible && range.duration() <= resolution {
                    let busy = node.busy.max(0);
                    draw(Piece::Dense { range, count: items.len(), busy, longest: self.row(node.longest_row) });
                }
                visible && range.duration() > resolution
            }
            Visit::Items(items) => {
                let spans = items.map(|index| self.get(index)).filter(|span| span.range().overlaps(view));
                spans.for_each(|span| draw(Piece::Span(span)));
                false
            }
        });
    }

    /// How many spans [overlap](TimeRange::overlaps) `range`, and their time inside it, unfinished ones included.
    ///
    /// Both are exact, and cost the logarithm of the length.
    pub fn totals(self, range: TimeRange) -> (u64, Nanos) {
        let mut count = 0;
        let mut time = 0 as Nanos;
        self.walk(|visit| match visit {
            Visit::Node(node, items) if range.start <= node.start && node.end <= range.end => {
                count += items.len() as u64;
                time = time.saturating_add(node.busy);
                false
            }
            Visit::Node(node, _) => node.start <= range.end && range.start <= node.end,
            Visit::Items(items) => {
                for span in items.map(|index| self.get(index).range()).filter(|span| span.overlaps(range)) {
                    count += 1;
                    time = time.saturating_add(span.clip(range).duration());
                }
                false
            }
        });
        (count, time)
    }

    #[inline]
    pub(super) fn row_at(self, index: usize) -> usize {
        self.rows.map_or(self.extent.first as usize + index, |rows| rows[index] as usize)
    }

    pub(super) fn is_group(self) -> bool {
        self.rows.is_some()
    }

    pub(super) fn walk(self, visit: impl FnMut(Visit<'a, SpanNode>) -> bool) {
        pyramid::walk(self.len(), &self.trace.span_nodes()[self.extent.nodes()], visit);
    }
}
