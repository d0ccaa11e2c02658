//! Finds a span's origin: by its row on the tracks that have a table, and else by its label.

use kernscope_formats::{Span, StackId, Trace, TrackId};
use serde::{Deserialize, Serialize};

use super::paths::{OriginId, PathBuilder};

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Tables {
    by_stack: Vec<Option<OriginId>>,
    /// Empty if the run has no stacks.
    by_label: Vec<Option<OriginId>>,
    /// In order.
    by_row: Vec<TrackTable>,
}

/// A track's spans have consecutive ids.
#[derive(Debug, Serialize, Deserialize)]
struct TrackTable {
    first: usize,
    origins: Box<[Option<OriginId>]>,
}

impl Tables {
    pub fn of_stacks<'a>(trace: &'a Trace, paths: &mut PathBuilder<'a>) -> Self {
        let mut by_stack: Vec<Option<OriginId>> = Vec::with_capacity(trace.stack_count());
        for stack in trace.stacks() {
            let parent = stack.parent().and_then(|parent| by_stack[parent.id().index()]);
            let frame = paths.intern_frame(stack.frame());
            by_stack.push(paths.child(parent, frame.into()));
        }
        let labels = trace.labels().take_while(|_| !by_stack.is_empty());
        let by_label = labels.map(|(label, _)| by_stack[label.stack?.index()]).collect();
        Self { by_stack, by_label, by_row: Vec::new() }
    }

    pub fn has_stacks(&self) -> bool {
        !self.by_stack.is_empty()
    }

    pub fn of_stack(&self, stack: StackId) -> Option<OriginId> {
        *self.by_stack.get(stack.index())?
    }

    /// The stack that was recorded with it.
    #[inline]
    pub fn of_label(&self, span: Span<'_>) -> Option<OriginId> {
        *self.by_label.get(span.label().index())?
    }

    #[inline]
    pub fn of(&self, span: Span<'_>) -> Option<OriginId> {
        let has_launch = || span.kind().is_gpu_work() && (self.has_stacks() || !self.by_row.is_empty());
        self.own(span).or_else(|| self.own(has_launch().then(|| span.launch())??))
    }

    /// Without going from GPU work to its launch.
    #[inline]
    pub fn own(&self, span: Span<'_>) -> Option<OriginId> {
        let in_table = self.place(span).and_then(|(table, row)| self.by_row[table].origins[row]);
        in_table.or_else(|| self.of_label(span))
    }

    #[inline]
    fn place(&self, span: Span<'_>) -> Option<(usize, usize)> {
        let id = span.id().index();
        let table = self.by_row.partition_point(|table| table.first <= id).checked_sub(1)?;
        let row = id - self.by_row[table].first;
        (row < self.by_row[table].origins.len()).then_some((table, row))
    }

    /// Gives the span's track a table, if it has none.
    pub fn set(&mut self, trace: &Trace, span: Span<'_>, origin: Option<OriginId>) {
        if self.place(span).is_none() {
            self.add_table(trace, span.track());
        }
        if let Some((table, row)) = self.place(span) {
            self.by_row[table].origins[row] = origin;
        }
    }

    fn add_table(&mut self, trace: &Trace, track: TrackId) {
        let Some(first) = trace.lanes_of(track).find_map(|lane| lane.spans.iter().next()) else { return };
        let first = first.id().index();
        let rows = trace.lanes_of(track).map(|lane| lane.spans.len()).sum();
        let place = self.by_row.partition_point(|table| table.first < first);
        self.by_row.insert(place, TrackTable { first, origins: vec![None; rows].into() });
    }
}

/// A track's spans and markers by their starts, each before those inside it.
pub(super) fn in_order(trace: &Trace, track: TrackId) -> impl Iterator<Item = Span<'_>> {
    let lanes = trace.lanes_of(track).map(|lane| {
        let depth = lane.depth.unwrap_or(u32::MAX);
        lane.spans.iter().map(move |span| ((span.range().start, depth), span))
    });
    itertools::kmerge_by(lanes, |(one, _): &(_, Span<'_>), (other, _): &(_, Span<'_>)| one < other)
        .map(|(_, span)| span)
}
