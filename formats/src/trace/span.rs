//! One span, read from the columns as it is asked for.

use super::Trace;
use crate::args::read_sized;
use crate::file::records::{LabelRecord, LaneRecord, LinkRecord, decode_number};
use crate::*;

/// A span or a marker.
#[derive(Clone, Copy)]
pub struct Span<'a> {
    trace: &'a Trace,
    row: usize,
}

impl<'a> Span<'a> {
    #[inline]
    pub(super) fn new(trace: &'a Trace, row: usize) -> Self {
        Self { trace, row }
    }

    /// Its id.
    #[inline]
    pub fn id(self) -> SpanId {
        SpanId(self.row as u64)
    }

    /// When it ran. See [`Span::status`] for how far that can be trusted.
    #[inline(always)]
    pub fn range(self) -> TimeRange {
        TimeRange::new(self.trace.span_starts()[self.row], self.trace.span_ends()[self.row])
    }

    /// What it shares with other spans.
    #[inline]
    pub fn label(self) -> LabelId {
        LabelId(self.trace.span_labels()[self.row].min(self.trace.label_count() as u32 - 1))
    }

    #[inline]
    fn record(self) -> &'a LabelRecord {
        &self.trace.labels[self.label().index()]
    }

    /// The full name.
    pub fn name(self) -> &'a str {
        self.trace.text(StrId(self.record().name))
    }

    /// The source's category or domain; empty if there is none.
    pub fn category(self) -> &'a str {
        self.trace.text(StrId(self.record().category))
    }

    /// All spans of its name and kind.
    #[inline]
    pub fn group(self) -> GroupId {
        GroupId(self.record().group)
    }

    /// What it is.
    #[inline]
    pub fn kind(self) -> Kind {
        Kind::from_code(self.record().kind)
    }

    /// How far its times can be trusted.
    #[inline]
    pub fn status(self) -> Status {
        Status::from_code(self.record().status)
    }

    /// A marker's scope.
    pub fn scope(self) -> Scope {
        Scope::from_code(self.record().scope)
    }

    /// A kernel's launch shape.
    pub fn shape(self) -> Shape {
        self.trace.shape_records().get(self.record().shape as usize).map(|&shape| shape.into()).unwrap_or_default()
    }

    fn lane(self) -> &'a LaneRecord {
        let lanes = &self.trace.lanes;
        &lanes[lanes.partition_point(|lane| lane.extent.rows().end <= self.row)]
    }

    /// The track it lies on.
    pub fn track(self) -> TrackId {
        TrackId(self.lane().track)
    }

    /// How deep it lies on its track; 0 for a marker.
    pub fn depth(self) -> u32 {
        Some(self.lane().depth).filter(|&depth| depth != LaneRecord::MARKERS).unwrap_or(0)
    }

    /// Its arguments, by name.
    pub fn args(self) -> impl Iterator<Item = (&'a str, Value<'a>)> {
        let offset = self.trace.span_args().get(self.row).and_then(|args| args.offset());
        let bytes = offset.and_then(|offset| read_sized(&mut self.trace.arg_bytes().get(offset..)?));
        ArgIter(bytes.unwrap_or_default()).map(move |(key, value)| (self.trace.text(key), value))
    }

    /// The first argument of that name.
    pub fn arg(self, name: &str) -> Option<Value<'a>> {
        self.args().find_map(|(key, value)| (key == name).then_some(value))
    }

    /// The values that were measured for this span alone.
    pub fn values(self) -> impl Iterator<Item = (CounterId, Number)> + use<'a> {
        let all = self.trace.span_value_records();
        all[all.partition_point(|value| (value.row as usize) < self.row)..]
            .iter()
            .take_while(move |value| value.row as usize == self.row)
            .filter(move |value| (value.counter as usize) < self.trace.counters().len())
            .map(|value| (CounterId(value.counter), decode_number(value.number_type, value.bits)))
    }

    /// The spans that it links to, such as a launch's kernels.
    pub fn effects(self) -> impl Iterator<Item = Span<'a>> {
        self.linked(self.trace.links_out())
    }

    /// The spans that link to it, such as a kernel's launch.
    pub fn causes(self) -> impl Iterator<Item = Span<'a>> {
        self.linked(self.trace.links_in())
    }

    fn linked(self, links: &'a [LinkRecord]) -> impl Iterator<Item = Span<'a>> {
        links[links.partition_point(|link| (link.row as usize) < self.row)..]
            .iter()
            .take_while(move |link| link.row as usize == self.row)
            .filter(move |link| u64::from(link.other) < self.trace.span_count())
            .map(move |link| Span::new(self.trace, link.other as usize))
    }
}

impl std::fmt::Debug for Span<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} {:?} at {:?}", self.kind().name(), self.name(), self.range())
    }
}
