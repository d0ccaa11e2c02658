//! Lays spans out: one pass in time order counts the lanes, a second fills the columns and the index of each name.

use std::cmp::Reverse;
use std::io;

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use super::labels::Labels;
use super::nesting::Nesting;
use super::sorter::{Sortable, Sorted};
use crate::file::records::{ArgsRef, Extent, GroupRecord, LabelRecord, LaneRecord, SpanNode};
use crate::file::{Column, Tag, Writer};
use crate::{GpuTotals, Kind, Nanos, Progress, Status, TimeRange, median, pyramid};

pub(super) const TRACK_BITS: u32 = 24;
const PROGRESS_STEP: usize = 1 << 16;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct PendingSpan {
    pub start: Nanos,
    pub end: Nanos,
    /// The [`ArgsRef`] above the track.
    pub args_and_track: u64,
    pub label: u32,
    pub handle: u32,
}

impl PendingSpan {
    fn track(&self) -> usize {
        (self.args_and_track & ((1 << TRACK_BITS) - 1)) as usize
    }

    fn range(&self) -> TimeRange {
        TimeRange { start: self.start, end: self.end }
    }
}

impl Sortable for PendingSpan {
    type Key = (Nanos, Reverse<Nanos>, u32);

    /// Parents come first: they are longer, or else they were opened earlier.
    #[inline]
    fn key(&self) -> Self::Key {
        (self.start, Reverse(self.end), self.handle)
    }
}

/// The written columns that later steps read.
pub(super) struct Layout {
    pub lanes: Vec<LaneRecord>,
    pub starts: Column<Nanos>,
    pub ends: Column<Nanos>,
    pub gpu: GpuTotals,
}

/// A number for each lane of each track. Slot 0 is the markers' lane, and slot `depth + 1` a lane of spans.
struct Slots(Vec<Vec<u32>>);

impl Slots {
    /// Goes through the spans in order, giving `visit` the number kept for each one's lane.
    fn sweep(
        &mut self,
        spans: &Sorted<PendingSpan>,
        labels: &[LabelRecord],
        progress: &Progress,
        mut visit: impl FnMut(&PendingSpan, &LabelRecord, &mut u32),
    ) -> io::Result<()> {
        let mut nestings = vec![Nesting::default(); self.0.len()];
        for (index, span) in spans.iter().enumerate() {
            let label = &labels[span.label as usize];
            let is_marker = label.kind == Kind::Marker as u8;
            let slot = if is_marker { 0 } else { 1 + nestings[span.track()].place(span.range()) };
            let slots = &mut self.0[span.track()];
            if slots.len() <= slot {
                slots.resize(slot + 1, 0);
            }
            visit(span, label, &mut slots[slot]);
            if index % PROGRESS_STEP == 0 {
                progress.advance(PROGRESS_STEP as u64).map_err(io::Error::other)?;
            }
        }
        Ok(())
    }
}

/// Hands out rows and pyramid nodes in order.
#[derive(Default)]
struct Allocator {
    rows: u32,
    nodes: usize,
}

impl Allocator {
    fn take(&mut self, len: u32) -> Extent {
        let extent = Extent { first: self.rows, len, first_node: self.nodes as u64 };
        self.rows += len;
        self.nodes = extent.nodes().end;
        extent
    }
}

pub(super) struct Input<'a> {
    pub spans: &'a Sorted<PendingSpan>,
    pub labels: &'a mut Labels,
    pub track_count: usize,
    pub has_args: bool,
    /// Gets the row of each handle, unless it is empty.
    pub rows_of_handles: &'a mut [u32],
    pub progress: &'a Progress,
}

pub(super) fn write(writer: &mut Writer, input: Input<'_>) -> io::Result<Layout> {
    let Input { spans, labels: Labels { labels, shapes, groups, .. }, progress, rows_of_handles, .. } = input;
    let count = spans.len();
    progress.begin("Indexing", 2 * count as u64);

    let mut slots = Slots(vec![Vec::new(); input.track_count]);
    let (counted, gpu) = rayon::join(
        || {
            slots.sweep(spans, labels, progress, |_, label, len| {
                *len += 1;
                groups[label.group as usize].extent.len += 1;
            })
        },
        || gpu_totals(spans, labels),
    );
    counted?;

    let mut allocator = Allocator::default();
    let mut lanes = Vec::new();
    for (track, slots) in slots.0.iter_mut().enumerate() {
        for (slot, number) in slots.iter_mut().enumerate().filter(|(_, len)| **len > 0) {
            let extent = allocator.take(*number);
            let depth = (slot as u32).checked_sub(1).unwrap_or(LaneRecord::MARKERS);
            lanes.push(LaneRecord { track: track as u32, depth, extent });
            *number = extent.first;
        }
    }
    allocator.rows = 0;
    groups.iter_mut().for_each(|group| group.extent = allocator.take(group.extent.len));

    let mut starts = writer.column::<Nanos>(Tag::SPAN_STARTS, count)?;
    let mut ends = writer.column::<Nanos>(Tag::SPAN_ENDS, count)?;
    let mut span_labels = writer.column::<u32>(Tag::SPAN_LABELS, count)?;
    let mut args = writer.column::<ArgsRef>(Tag::SPAN_ARGS, if input.has_args { count } else { 0 })?;
    let mut group_rows = writer.column::<u32>(Tag::GROUP_ROWS, count)?;
    let mut group_cursors: Vec<u32> = groups.iter().map(|group| group.extent.first).collect();
    {
        let (starts, ends, span_labels) = (&mut *starts, &mut *ends, &mut *span_labels);
        let (args, group_rows) = (&mut *args, &mut *group_rows);
        slots.sweep(spans, labels, progress, |span, label, next_row| {
            let row = *next_row as usize;
            (starts[row], ends[row], span_labels[row]) = (span.start, span.end, span.label);
            if let Some(args) = args.get_mut(row) {
                *args = ArgsRef::new(span.args_and_track >> TRACK_BITS);
            }
            if let Some(handle_row) = rows_of_handles.get_mut(span.handle as usize) {
                *handle_row = *next_row;
            }
            let cursor = &mut group_cursors[label.group as usize];
            group_rows[*cursor as usize] = *next_row;
            *cursor += 1;
            *next_row += 1;
        })?;
    }

    let columns = Columns { starts: &starts, ends: &ends, span_labels: &span_labels, labels };
    let mut nodes = writer.column::<SpanNode>(Tag::SPAN_NODES, allocator.nodes)?;
    for LaneRecord { extent, .. } in &lanes {
        columns.summarise(*extent, &mut nodes, |index| index as u32);
    }
    for GroupRecord { extent, .. } in groups.iter() {
        columns.summarise(*extent, &mut nodes, |index| group_rows[index]);
    }
    groups.par_iter_mut().for_each(|group| columns.total(&group_rows[group.extent.rows()], group));

    writer.section(Tag::LANES, &lanes)?;
    writer.section(Tag::GROUPS, groups)?;
    writer.section(Tag::LABELS, labels)?;
    writer.section(Tag::SHAPES, shapes)?;
    Ok(Layout { lanes, starts, ends, gpu })
}

fn gpu_totals(spans: &Sorted<PendingSpan>, labels: &[LabelRecord]) -> GpuTotals {
    GpuTotals::of(spans.iter().filter_map(|span| {
        let label = &labels[span.label as usize];
        Status::from_code(label.status).has_duration().then(|| (Kind::from_code(label.kind), span.range()))
    }))
}

struct Columns<'a> {
    starts: &'a [Nanos],
    ends: &'a [Nanos],
    span_labels: &'a [u32],
    labels: &'a [LabelRecord],
}

impl Columns<'_> {
    fn duration(&self, row: u32) -> Nanos {
        self.ends[row as usize] - self.starts[row as usize]
    }

    fn summarise(&self, extent: Extent, nodes: &mut [SpanNode], row_at: impl Fn(usize) -> u32 + Sync) {
        let single = |index: usize| {
            let row = row_at(extent.first as usize + index);
            let (start, end) = (self.starts[row as usize], self.ends[row as usize]);
            SpanNode { start, end, busy: end - start, longest_row: row, reserved: 0 }
        };
        let merge = |a: SpanNode, b: SpanNode| {
            let longer = if self.duration(b.longest_row) > self.duration(a.longest_row) { b } else { a };
            SpanNode { start: a.start, end: a.end.max(b.end), busy: a.busy.saturating_add(b.busy), ..longer }
        };
        let leaf = |items: std::ops::Range<usize>| items.map(single).reduce(merge).unwrap_or(SpanNode::zeroed());
        pyramid::build(extent.len as usize, &mut nodes[extent.nodes()], leaf, merge);
    }

    fn total(&self, rows: &[u32], group: &mut GroupRecord) {
        let finished = |row: &&u32| {
            Status::from_code(self.labels[self.span_labels[**row as usize] as usize].status).has_duration()
        };
        let durations = || rows.iter().filter(finished).map(|&row| self.duration(row));
        for duration in durations() {
            group.shortest = if group.finished == 0 { duration } else { group.shortest.min(duration) };
            group.longest = group.longest.max(duration);
            group.total = group.total.saturating_add(duration);
            group.finished += 1;
        }
        group.median = median(durations).unwrap_or(0.0);
    }
}
