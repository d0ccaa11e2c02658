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
        self.trace.label_id(self.trace.span_labels()[self.row])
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
        self.trace.label_groups[self.label().index()]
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
        self.trace.shape_of(self.record())
    }

    /// Its role, where its source stated one that neither the name nor the category shows.
    pub fn stated_role(self) -> Option<Role> {
        self.trace.role_of(self.label().index())
    }

    /// Where a call was made. GPU work has one only if that is not its launch's, as for the nodes of a graph.
    pub fn stack(self) -> Option<Stack<'a>> {
        self.trace.stack_of(self.label().index()).map(|id| self.trace.stack(id))
    }

    /// Where a copy reads and writes: as its source stated, or else as far as its name says.
    pub fn route(self) -> Route {
        self.trace.route_of(self.label().index())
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
    #[inline]
    pub fn causes(self) -> impl Iterator<Item = Span<'a>> {
        self.linked(self.trace.links_in())
    }

    /// What its link to `effect` means.
    pub fn link_kind(self, effect: Span<'_>) -> LinkKind {
        let is_launch = effect.kind().is_gpu_work() && !self.kind().is_gpu_work();
        self.stated_link_kind(effect).unwrap_or(if is_launch { LinkKind::Launch } else { LinkKind::Flow })
    }

    #[inline]
    pub(crate) fn stated_link_kind(self, effect: Span<'_>) -> Option<LinkKind> {
        let stated = self.trace.link_kinds();
        let link = LinkRecord { row: self.row as u32, other: effect.row as u32 };
        let index = stated.binary_search_by_key(&link, |record| record.link).ok()?;
        Some(LinkKind::from_code(stated[index].kind))
    }

    /// The span on the host that launched it.
    #[inline]
    pub fn launch(self) -> Option<Span<'a>> {
        self.causes().find(|cause| cause.link_kind(self) == LinkKind::Launch)
    }

    #[inline]
    fn linked(self, links: &'a [LinkRecord]) -> impl Iterator<Item = Span<'a>> {
        links[links.partition_point(|link| (link.row as usize) < self.row)..]
            .iter()
            .take_while(move |link| link.row as usize == self.row)
            .filter(move |link| u64::from(link.other) < self.trace.span_count())
            .map(move |link| Span::new(self.trace, link.other as usize))
    }
}

impl Trace {
    /// Every span that `counter` was measured for, with its value. It reads the values of all counters.
    pub fn span_values(&self, counter: CounterId) -> impl Iterator<Item = (Span<'_>, Number)> {
        let own = self.span_value_records().iter().filter(move |value| value.counter == counter.0);
        own.filter(|value| u64::from(value.row) < self.span_count())
            .map(|value| (Span::new(self, value.row as usize), decode_number(value.number_type, value.bits)))
    }
}

impl std::fmt::Debug for Span<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} {:?} at {:?}", self.kind().name(), self.name(), self.range())
    }
}
