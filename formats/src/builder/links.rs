//! Joins the ends of links by key, once every span has its row.

use std::io;
use std::path::Path;

use bytemuck::{Pod, Zeroable};

use super::SpanHandle;
use super::sorter::{RUN_LEN, Sortable, Sorted, Sorter};
use super::spans::Layout;
use crate::file::records::{LaneRecord, LinkRecord};
use crate::file::{Tag, Writer};
use crate::{Nanos, TrackId};

/// What the ends of a link share, such as a correlation id. Keys may be used again later in the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LinkKey {
    /// From [`Builder::link_scope`](super::Builder::link_scope), to keep each source's ids apart.
    pub scope: u32,
    /// The source's id.
    pub id: u64,
}

/// The part that a span plays in a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkRole {
    /// The cause, such as a launch.
    From = 0,
    /// The effect of the step before it and the cause of the next.
    Through = 1,
    /// An effect of the latest cause with its key, or of the first one if clocks put that later.
    To = 2,
    /// The effect of the step before it, after which the key is free for another chain.
    Last = 3,
}

/// The span at one end of a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Anchor {
    /// This one.
    Span(SpanHandle),
    /// The innermost on the track at the link's time, or else a marker at just that time.
    Enclosing(TrackId),
    /// The first on the track to start at or after the link's time.
    Next(TrackId),
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct PendingEnd {
    id: u64,
    time: Nanos,
    scope: u32,
    target: u32,
    role: u32,
    anchor: u32,
}

const SPAN: u32 = 0;
const ENCLOSING: u32 = 1;
const NEXT: u32 = 2;

impl PendingEnd {
    pub fn new(key: LinkKey, role: LinkRole, time: Nanos, anchor: Anchor) -> Self {
        let (anchor, target) = match anchor {
            Anchor::Span(handle) => (SPAN, handle.0),
            Anchor::Enclosing(track) => (ENCLOSING, track.0),
            Anchor::Next(track) => (NEXT, track.0),
        };
        Self { id: key.id, time, scope: key.scope, target, role: role as u32, anchor }
    }

    fn row(&self, layout: &Layout, rows_of_handles: &[u32]) -> Option<u32> {
        if self.anchor == SPAN {
            return rows_of_handles.get(self.target as usize).copied();
        }
        let lanes = &layout.lanes[layout.lanes.partition_point(|lane| lane.track < self.target)..];
        let lanes = &lanes[..lanes.partition_point(|lane| lane.track == self.target)];
        let row_after = |lane: &LaneRecord, before: &dyn Fn(Nanos) -> bool| {
            lane.extent.first as usize + layout.starts[lane.extent.rows()].partition_point(|&start| before(start))
        };
        let row = if self.anchor == ENCLOSING {
            let around = lanes.iter().filter_map(|lane| {
                let row = row_after(lane, &|start| start <= self.time).checked_sub(1)?;
                let holds = lane.extent.rows().contains(&row) && self.time <= layout.ends[row];
                // A span that only ends at that time yields to one that runs on.
                let runs_on = self.time < layout.ends[row] || self.time == layout.starts[row];
                holds.then_some((lane.depth != LaneRecord::MARKERS, runs_on, lane.depth, row))
            });
            around.max()?.3
        } else {
            let later = lanes.iter().filter(|lane| lane.depth != LaneRecord::MARKERS).filter_map(|lane| {
                Some(row_after(lane, &|start| start < self.time)).filter(|row| lane.extent.rows().contains(row))
            });
            later.min_by_key(|&row| layout.starts[row])?
        };
        Some(row as u32)
    }
}

impl Sortable for PendingEnd {
    type Key = (u32, u64, Nanos, u32);

    #[inline]
    fn key(&self) -> Self::Key {
        (self.scope, self.id, self.time, self.role)
    }
}

impl Sortable for LinkRecord {
    type Key = Self;

    #[inline]
    fn key(&self) -> Self {
        *self
    }
}

pub(super) struct Input<'a> {
    pub ends: &'a Sorted<PendingEnd>,
    /// Links whose handles were both known.
    pub direct: &'a Sorted<LinkRecord>,
    pub layout: &'a Layout,
    pub rows_of_handles: &'a [u32],
    pub folder: &'a Path,
}

/// Returns the number of ends that had no span at their time.
pub(super) fn write(writer: &mut Writer, input: Input<'_>) -> io::Result<u64> {
    let Input { layout, rows_of_handles, .. } = input;
    let mut outgoing = Sorter::new(input.folder, RUN_LEN);
    let mut incoming = Sorter::new(input.folder, RUN_LEN);
    let mut link = |from: u32, to: u32| {
        if from != to {
            outgoing.push(LinkRecord { row: from, other: to });
            incoming.push(LinkRecord { row: to, other: from });
        }
    };
    for handles in input.direct.iter() {
        link(rows_of_handles[handles.row as usize], rows_of_handles[handles.other as usize]);
    }

    let (mut key, mut cause, mut early, mut unplaced) = (None, None, Vec::new(), 0);
    let mut ends = input.ends.iter().peekable();
    while let Some(end) = ends.next() {
        if key.replace((end.scope, end.id)) != Some((end.scope, end.id)) {
            cause = None;
            early.clear();
        }
        let Some(row) = end.row(layout, rows_of_handles) else {
            unplaced += 1;
            continue;
        };
        match cause {
            _ if end.role == LinkRole::From as u32 => early.drain(..).for_each(|effect| link(row, effect)),
            Some(cause) => link(cause, row),
            None if end.role != LinkRole::Through as u32 => early.push(row),
            // A chain that ends before its only other step was put out of order by clocks.
            None if ends.peek().is_none_or(|next| Some((next.scope, next.id)) != key) => {
                early.drain(..).for_each(|effect| link(row, effect));
            }
            None => {}
        }
        if end.role != LinkRole::To as u32 {
            cause = Some(row).filter(|_| end.role != LinkRole::Last as u32);
        }
    }

    for (tag, links) in [(Tag::LINKS_OUT, outgoing), (Tag::LINKS_IN, incoming)] {
        writer.begin(tag)?;
        let mut previous = None;
        for link in links.finish()?.iter().filter(|&link| previous.replace(link) != Some(link)) {
            writer.append(&[link])?;
        }
    }
    Ok(unplaced)
}
