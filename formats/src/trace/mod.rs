//! Reads a trace in place.
//!
//! Opening checks the tables that describe the events, and reads no event. Damage among the events gives wrong
//! values but no panic; [`Trace::verify`] finds it.

mod collective;
mod samples;
mod span;
mod span_series;
mod stacks;
mod stalls;
mod strokes;

use std::ops::Range;
use std::path::Path;

use memmap2::Mmap;

pub use self::collective::{Collective, Exchange, ProcessGroup};
pub(crate) use self::collective::{GROUP_KEY, OPERATION_KEY};
pub use self::samples::{Sample, SampleSeries, SampleSummary};
pub use self::span::Span;
pub use self::span_series::{Piece, SpanRow, SpanSeries};
pub use self::stacks::{HostSamples, Stack};
pub use self::strokes::Stroke;
use crate::file::metadata::Metadata;
use crate::file::records::*;
use crate::file::stall_records::*;
use crate::file::{Container, Tag, map_file};
use crate::*;

/// Declares where each section is, and a method that gives it as a slice.
macro_rules! sections {
    ($($name:ident: $item:ty = $tag:ident,)*) => {
        struct Sections {
            $($name: Range<usize>,)*
        }

        impl Sections {
            fn locate(file: &Container) -> Self {
                Self { $($name: file.locate(Tag::$tag),)* }
            }
        }

        impl Trace {
            $(#[inline]
            fn $name(&self) -> &[$item] {
                self.file.items(&self.sections.$name)
            })*
        }
    };
}

sections! {
    string_ends: u64 = STRING_ENDS,
    string_bytes: u8 = STRING_BYTES,
    role_codes: u8 = ROLES,
    label_extras: LabelExtraRecord = LABEL_EXTRAS,
    shape_records: ShapeRecord = SHAPES,
    group_rows: u32 = GROUP_ROWS,
    span_starts: Nanos = SPAN_STARTS,
    span_ends: Nanos = SPAN_ENDS,
    span_labels: u32 = SPAN_LABELS,
    span_args: ArgsRef = SPAN_ARGS,
    span_nodes: SpanNode = SPAN_NODES,
    span_value_records: SpanValueRecord = SPAN_VALUES,
    arg_bytes: u8 = ARG_BYTES,
    links_out: LinkRecord = LINKS_OUT,
    links_in: LinkRecord = LINKS_IN,
    link_kinds: LinkKindRecord = LINK_KINDS,
    frame_records: FrameRecord = STACK_FRAMES,
    stack_records: StackRecord = STACKS,
    host_sample_records: HostSampleRecord = HOST_SAMPLES,
    unrecorded_records: UnrecordedRecord = UNRECORDED,
    stall_turn_records: StallTurnRecord = STALL_TURNS,
    address_records: AddressRecord = CODE_ADDRESSES,
    address_sample_records: AddressSampleRecord = ADDRESS_SAMPLES,
    source_line_records: SourceLineRecord = SOURCE_LINES,
    sample_starts: Nanos = SAMPLE_STARTS,
    sample_ends: Nanos = SAMPLE_ENDS,
    sample_values: u64 = SAMPLE_VALUES,
    sample_nodes: SampleNode = SAMPLE_NODES,
}

/// The sections that are checked on opening.
const DESCRIPTIVE_SECTIONS: [Tag; 12] = [
    Tag::METADATA,
    Tag::LANES,
    Tag::GROUPS,
    Tag::LABELS,
    Tag::ROLES,
    Tag::LABEL_EXTRAS,
    Tag::STACK_FRAMES,
    Tag::STACKS,
    Tag::UNRECORDED,
    Tag::STALL_TURNS,
    Tag::SERIES,
    Tag::STRING_ENDS,
];

/// One run, mapped from its file. Methods that take an id panic if it is not one of this trace's.
pub struct Trace {
    file: Container,
    metadata: Metadata,
    sections: Sections,
    /// Copies of the tables whose indexes are checked only once, since another program can change the file later.
    labels: Vec<LabelRecord>,
    lanes: Vec<LaneRecord>,
    groups: Vec<GroupRecord>,
    series: Vec<SeriesRecord>,
    /// Each label's group again. Painting reads these at random, and packed they stay in the cache.
    label_groups: Vec<GroupId>,
}

/// The spans at one depth of a track, or its markers.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Lane<'a> {
    /// The track.
    pub track: TrackId,
    /// The depth, or `None` for the markers.
    pub depth: Option<u32>,
    /// The spans, which do not overlap unless the track is more than 1,024 deep.
    pub spans: SpanSeries<'a>,
}

/// All spans of one name and kind, with totals over the whole run. Unfinished spans add only to `count`.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Group<'a> {
    /// Its id.
    pub id: GroupId,
    /// The full name.
    pub name: &'a str,
    /// What the spans are.
    pub kind: Kind,
    /// Whether they are tasks that a profiler drew on a GPU's track. Those on the host are a group of their own.
    pub is_projected: bool,
    /// The spans, on all tracks.
    pub spans: SpanSeries<'a>,
    /// How many there are.
    pub count: u64,
    /// How many have a duration.
    pub finished: u64,
    /// Their durations, added up.
    pub total: Nanos,
    /// The shortest and the longest duration.
    pub extremes: Option<(Nanos, Nanos)>,
    /// The median duration.
    pub median: Option<f64>,
}

impl Trace {
    /// Opens a `.kscope` file. [`import::load`] opens any format.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_map(map_file(path.as_ref())?, path.as_ref())
    }

    /// Opens a copy of a file's bytes, which holds no file open. `path` names it in errors.
    pub fn from_bytes(bytes: &[u8], path: impl AsRef<Path>) -> Result<Self> {
        let copy = || {
            let mut map = memmap2::MmapMut::map_anon(bytes.len())?;
            map.copy_from_slice(bytes);
            map.make_read_only()
        };
        Self::from_map(copy().map_err(Error::io("read", path.as_ref()))?, path.as_ref())
    }

    pub(crate) fn from_map(map: Mmap, path: &Path) -> Result<Self> {
        let file = Container::open(map, path)?;
        for tag in DESCRIPTIVE_SECTIONS {
            file.verify_section(tag)?;
        }
        let metadata = Metadata::decode(file.items(&file.locate(Tag::METADATA)));
        let metadata = metadata.map_err(|cause| file.damaged(Tag::METADATA, cause))?;
        let labels: Vec<LabelRecord> = file.items(&file.locate(Tag::LABELS)).to_vec();
        let trace = Self {
            sections: Sections::locate(&file),
            label_groups: labels.iter().map(|label| GroupId(label.group)).collect(),
            labels,
            lanes: file.items(&file.locate(Tag::LANES)).to_vec(),
            groups: file.items(&file.locate(Tag::GROUPS)).to_vec(),
            series: file.items(&file.locate(Tag::SERIES)).to_vec(),
            file,
            metadata,
        };
        match trace.first_inconsistency() {
            Some(tag) => Err(trace.file.damaged(tag, "it does not agree with the other sections")),
            None => Ok(trace),
        }
    }

    /// Checks every index that is later used without a check.
    fn first_inconsistency(&self) -> Option<Tag> {
        let rows = self.span_starts().len();
        let fits = |extent: Extent| extent.rows().end <= rows && extent.nodes().end <= self.span_nodes().len();
        let lane_end = self.lanes.iter().try_fold(0, |next, lane| {
            (fits(lane.extent) && lane.extent.rows().start == next && (lane.track as usize) < self.tracks().len())
                .then_some(lane.extent.rows().end)
        });
        let grouped: u64 = self.groups.iter().map(|group| u64::from(group.extent.len)).sum();
        let within = |first: u64, len: u64, size: usize| first.checked_add(len).is_some_and(|end| end <= size as u64);
        let series_fits = |series: &SeriesRecord| {
            within(series.first_time, series.len, self.sample_starts().len())
                && within(series.first_value, series.len, self.sample_values().len())
                && within(series.first_node, pyramid::node_count(series.len as usize) as u64, self.sample_nodes().len())
        };
        let labels = &self.labels;
        let checks = [
            (Tag::SPAN_ENDS, self.span_ends().len() == rows),
            (Tag::SPAN_LABELS, self.span_labels().len() == rows && (rows == 0 || !labels.is_empty())),
            (Tag::GROUP_ROWS, self.group_rows().len() == rows),
            (Tag::LANES, lane_end == Some(rows) && self.lanes.is_sorted_by_key(|lane| lane.track)),
            (Tag::GROUPS, grouped == rows as u64 && self.groups.iter().all(|group| fits(group.extent))),
            (Tag::LABELS, labels.iter().all(|label| (label.group as usize) < self.groups.len())),
            (Tag::SAMPLE_ENDS, self.sample_ends().len() == self.sample_starts().len()),
            (Tag::SERIES, self.series.len() == self.counters().len()),
            (Tag::SERIES, self.series.iter().all(series_fits)),
        ];
        checks.iter().find(|(_, holds)| !holds).map(|&(tag, _)| tag)
    }

    /// Checks every byte against its checksum, and returns the number of sections.
    pub fn verify(&self) -> Result<usize> {
        self.file.verify()
    }

    /// A checksum of those that the file states for its sections. Only [`Trace::verify`] shows that they hold.
    ///
    /// It is read anew each time, so it changes if the file is written over.
    pub fn checksum(&self) -> u64 {
        self.file.checksum()
    }

    /// Whether the file has been neither shortened nor written over since it was opened. It reads two pages.
    ///
    /// Reading a file that has shrunk ends a process with SIGBUS. From the first call on, this trace reads zeros
    /// instead, by way of a signal handler; so a program that stays open calls it at once, and then now and again.
    pub fn is_unchanged(&self) -> bool {
        self.file.is_unchanged()
    }

    /// The file, or the temporary folder for a trace that has no name.
    pub fn path(&self) -> &Path {
        self.file.path()
    }

    /// The trace as its file holds it.
    pub fn file_bytes(&self) -> &[u8] {
        self.file.bytes()
    }

    /// The size of the file in bytes.
    pub fn byte_len(&self) -> u64 {
        self.file.len() as u64
    }

    /// From the first event to the last.
    pub fn range(&self) -> TimeRange {
        self.metadata.range
    }

    /// How much the GPUs worked over the whole run.
    pub fn gpu_totals(&self) -> GpuTotals {
        self.metadata.gpu
    }

    /// Facts about the whole run.
    pub fn properties(&self) -> &Properties {
        &self.metadata.properties
    }

    /// What the importer or the recorder knew of the whole run.
    pub fn facts(&self) -> RunFacts<'_> {
        RunFacts::new(self.properties(), self.warnings())
    }

    /// What was lost or repaired.
    pub fn warnings(&self) -> &[Warning] {
        &self.metadata.warnings
    }

    /// The stretches of the run in which GPU work was not recorded. They may overlap.
    pub fn unrecorded(&self) -> impl Iterator<Item = Unrecorded> {
        let stretches = self.unrecorded_records().iter().map(|record| Unrecorded {
            range: TimeRange::new(record.start, record.end).clip(self.range()),
            process: decode_id(record.process).map(TrackId).filter(|track| track.index() < self.tracks().len()),
        });
        stretches.filter(|stretch| stretch.range.duration() > 0)
    }

    /// The devices, by [`DeviceId`].
    pub fn devices(&self) -> &[Device] {
        &self.metadata.devices
    }

    /// The tracks, by [`TrackId`].
    pub fn tracks(&self) -> &[Track] {
        &self.metadata.tracks
    }

    /// The counters, by [`CounterId`].
    pub fn counters(&self) -> &[Counter] {
        &self.metadata.counters
    }

    /// Every track's id.
    pub fn track_ids(&self) -> impl Iterator<Item = TrackId> + use<> {
        (0..self.tracks().len() as u32).map(TrackId)
    }

    /// Every counter's id.
    pub fn counter_ids(&self) -> impl Iterator<Item = CounterId> + use<> {
        (0..self.counters().len() as u32).map(CounterId)
    }

    /// One track.
    pub fn track(&self, id: TrackId) -> &Track {
        &self.tracks()[id.index()]
    }

    /// One counter.
    pub fn counter(&self, id: CounterId) -> &Counter {
        &self.counters()[id.index()]
    }

    /// A track, then its parent, and so on.
    pub fn ancestors(&self, id: TrackId) -> impl Iterator<Item = TrackId> {
        std::iter::successors(Some(id), |&id| self.track(id).parent)
    }

    /// A track's name under its parents', such as `GPU 0/stream 7`.
    pub fn track_path(&self, id: TrackId) -> String {
        let mut names: Vec<&str> = self.ancestors(id).map(|id| self.track(id).name.as_str()).collect();
        names.reverse();
        names.join("/")
    }

    /// The device that runs a track's spans.
    pub fn track_device(&self, id: TrackId) -> Option<DeviceId> {
        self.ancestors(id).find_map(|id| self.track(id).device)
    }

    /// The string that `id` stands for.
    pub fn text(&self, id: StrId) -> &str {
        let index = id.0 as usize;
        let ends = self.string_ends();
        let start = index.checked_sub(1).and_then(|before| ends.get(before)).map_or(0, |&end| end as usize);
        let bytes = ends.get(index).and_then(|&end| self.string_bytes().get(start..end as usize));
        bytes.and_then(|bytes| str::from_utf8(bytes).ok()).unwrap_or("\u{fffd}")
    }

    /// The number of spans and markers. Their ids run from 0 up to it.
    pub fn span_count(&self) -> u64 {
        self.span_starts().len() as u64
    }

    /// The number of distinct labels.
    pub fn label_count(&self) -> usize {
        self.labels.len()
    }

    /// A damaged file may have stored any number.
    #[inline]
    fn label_id(&self, stored: u32) -> LabelId {
        LabelId(stored.min(self.labels.len() as u32 - 1))
    }

    /// Every label, in order of [`LabelId::index`], with the group that its spans are in.
    pub fn labels(&self) -> impl Iterator<Item = (Label, GroupId)> {
        self.labels.iter().enumerate().map(|(index, record)| {
            let label = Label {
                name: StrId(record.name),
                kind: Kind::from_code(record.kind),
                category: StrId(record.category),
                shape: self.shape_of(record),
                status: Status::from_code(record.status),
                scope: Scope::from_code(record.scope),
                role: self.role_of(index),
                stack: self.stack_of(index),
                route: self.route_of(index),
            };
            (label, GroupId(record.group))
        })
    }

    fn shape_of(&self, label: &LabelRecord) -> Shape {
        self.shape_records().get(label.shape as usize).map(|&shape| shape.into()).unwrap_or_default()
    }

    fn role_of(&self, label: usize) -> Option<Role> {
        self.role_codes().get(label).copied().and_then(Role::from_code)
    }

    fn stack_of(&self, label: usize) -> Option<StackId> {
        self.checked_stack(self.label_extras().get(label)?.stack)
    }

    fn route_of(&self, label: usize) -> Route {
        let extra = self.label_extras().get(label).copied().unwrap_or_default();
        let stated = Route { from: Memory::from_code(extra.from_memory), to: Memory::from_code(extra.to_memory) };
        let record = &self.labels[label];
        if stated.is_known() || Kind::from_code(record.kind) != Kind::Copy {
            return stated;
        }
        copy_names::route(self.text(StrId(record.name)))
    }

    /// One span or marker.
    #[inline]
    pub fn span(&self, id: SpanId) -> Span<'_> {
        Span::new(self, id.index())
    }

    /// Every span and marker, lane by lane.
    pub fn spans(&self) -> impl Iterator<Item = Span<'_>> {
        (0..self.span_starts().len()).map(|row| Span::new(self, row))
    }

    /// Every lane, track by track: the markers first, then by depth.
    pub fn lanes(&self) -> impl Iterator<Item = Lane<'_>> {
        self.lanes.iter().map(|record| self.lane(record))
    }

    /// The lanes of one track.
    pub fn lanes_of(&self, track: TrackId) -> impl Iterator<Item = Lane<'_>> {
        let lanes = &self.lanes;
        let own = lanes[lanes.partition_point(|lane| lane.track < track.0)..].iter();
        own.take_while(move |lane| lane.track == track.0).map(|record| self.lane(record))
    }

    fn lane(&self, record: &LaneRecord) -> Lane<'_> {
        let depth = Some(record.depth).filter(|&depth| depth != LaneRecord::MARKERS);
        Lane { track: TrackId(record.track), depth, spans: SpanSeries::of_lane(self, record.extent) }
    }

    /// Every name and kind that has spans.
    pub fn groups(&self) -> impl Iterator<Item = Group<'_>> {
        (0..self.groups.len() as u32).map(|id| self.group(GroupId(id))).filter(|group| group.count > 0)
    }

    /// One group.
    pub fn group(&self, id: GroupId) -> Group<'_> {
        let record = &self.groups[id.index()];
        let timed = record.finished > 0;
        Group {
            id,
            name: self.text(StrId(record.name)),
            kind: Kind::from_code(record.kind as u8),
            is_projected: record.projected != 0,
            spans: SpanSeries::of_group(self, record.extent),
            count: record.extent.len.into(),
            finished: record.finished,
            total: record.total,
            extremes: timed.then_some((record.shortest, record.longest)),
            median: timed.then_some(record.median),
        }
    }

    /// A group's kind, without reading its name.
    #[inline]
    pub fn group_kind(&self, id: GroupId) -> Kind {
        Kind::from_code(self.groups[id.index()].kind as u8)
    }

    /// Every link, as its cause and its effect.
    pub fn links(&self) -> impl Iterator<Item = (SpanId, SpanId)> {
        let valid = |link: &&LinkRecord| u64::from(link.row.max(link.other)) < self.span_count();
        self.links_out().iter().filter(valid).map(|link| (SpanId(link.row.into()), SpanId(link.other.into())))
    }

    /// A counter's samples. One that is measured per span has none: see [`Span::values`].
    pub fn samples(&self, id: CounterId) -> SampleSeries<'_> {
        let starts = self.sample_starts();
        let ends = self.sample_ends();
        let values = self.sample_values();
        let record = &self.series[id.index()];
        SampleSeries::new(record, self.counter(id).meaning, starts, ends, values, self.sample_nodes())
    }
}
