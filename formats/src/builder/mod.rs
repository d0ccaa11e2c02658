//! Turns events, in any order, into a trace. Memory stays bounded: events spill to disk beside the output.

mod finish;
mod labels;
mod links;
mod nesting;
mod packing;
mod pairing;
mod samples;
mod sorter;
mod spans;
mod stacks;
mod stalls;
mod summaries;

use std::io;
use std::path::{Path, PathBuf};

pub use labels::{Label, LabelId};
pub use links::{Anchor, LinkKey, LinkRole};
pub(crate) use pairing::{Closing, Edge, Pairing};

use self::labels::Labels;
use self::links::PendingEnd;
use self::samples::{Change, PendingSample};
use self::sorter::{RUN_LEN, Sorter};
use self::spans::{PendingSpan, TRACK_BITS};
use self::stacks::Stacks;
use self::stalls::Stalls;
use crate::args::write_varint;
use crate::file::metadata::Metadata;
use crate::file::records::{HostSampleRecord, LinkRecord, SpanValueRecord, UnrecordedRecord, encode_number};
use crate::file::{Tag, Writer};
use crate::*;

/// A span that was given to a [`Builder`], for linking it or attaching values to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SpanHandle(u32);

/// A span that has begun. If it is never closed, it is kept as unfinished, up to the end of the run.
#[derive(Debug)]
pub struct OpenSpan {
    slot: usize,
    handle: SpanHandle,
    start: Nanos,
}

impl OpenSpan {
    /// The handle that the span keeps once it is closed.
    pub fn handle(&self) -> SpanHandle {
        self.handle
    }

    /// When it began.
    pub fn start(&self) -> Nanos {
        self.start
    }
}

struct Begun {
    handle: SpanHandle,
    track: TrackId,
    label: LabelId,
    start: Nanos,
    args: Args,
}

/// Writes one trace.
///
/// Adding an event cannot fail: a full disk or a passed limit is reported by [`Builder::finish`]. Ids must come
/// from the builder that they are given to.
pub struct Builder {
    destination: PathBuf,
    folder: PathBuf,
    writer: Writer,
    failure: Option<io::Error>,
    progress: Progress,
    metadata: Metadata,
    range: Option<TimeRange>,
    strings: Interner,
    labels: Labels,
    stacks: Stacks,
    handles: u64,
    link_scopes: u32,
    /// The scopes whose links have a stated kind.
    link_kinds: foldhash::HashMap<u32, LinkKind>,
    arg_bytes: u64,
    arg_prefix: Vec<u8>,
    /// By track; empty unless any is delayed.
    delays: Vec<Nanos>,
    begun: Vec<Option<Begun>>,
    free_slots: Vec<usize>,
    spans: Sorter<PendingSpan>,
    samples: Sorter<PendingSample>,
    span_values: Sorter<SpanValueRecord>,
    link_ends: Sorter<PendingEnd>,
    links: Sorter<LinkRecord>,
    host_samples: Sorter<HostSampleRecord>,
    unrecorded: Vec<UnrecordedRecord>,
    stalls: Stalls,
}

impl Builder {
    /// Starts a trace that [`Builder::finish`] saves as `path`. Until then, a file of that name is left alone.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        if path.is_dir() {
            return Err(Error::io("write", path)(io::ErrorKind::IsADirectory.into()));
        }
        Self::start(path, folder, true)
    }

    /// Starts a trace with no name, whose space is freed when the [`Trace`] is dropped.
    pub fn temporary() -> Result<Self> {
        let folder = std::env::temp_dir();
        Self::start(&folder, &folder, false)
    }

    fn start(destination: &Path, folder: &Path, named: bool) -> Result<Self> {
        // Arguments are the first section, so they stream straight to their final place.
        let writer = Writer::create(folder, named).and_then(|mut writer| writer.begin(Tag::ARG_BYTES).map(|()| writer));
        Ok(Self {
            writer: writer.map_err(Error::io("write", destination))?,
            destination: destination.to_owned(),
            folder: folder.to_owned(),
            failure: None,
            progress: Progress::default(),
            metadata: Metadata::default(),
            range: None,
            strings: Interner::new(),
            labels: Labels::new(),
            stacks: Stacks::default(),
            handles: 0,
            link_scopes: 0,
            link_kinds: foldhash::HashMap::default(),
            arg_bytes: 0,
            arg_prefix: Vec::new(),
            delays: Vec::new(),
            begun: Vec::new(),
            free_slots: Vec::new(),
            spans: Sorter::new(folder, RUN_LEN),
            samples: Sorter::new(folder, RUN_LEN),
            span_values: Sorter::new(folder, RUN_LEN),
            link_ends: Sorter::new(folder, RUN_LEN),
            links: Sorter::new(folder, RUN_LEN),
            host_samples: Sorter::new(folder, RUN_LEN),
            unrecorded: Vec::new(),
            stalls: Stalls::new(folder),
        })
    }

    /// Reports the work of [`Builder::finish`] to `progress`, which can also cancel it.
    pub fn with_progress(mut self, progress: &Progress) -> Self {
        self.progress = progress.clone();
        self
    }

    /// The number of a name, category or argument key.
    pub fn intern(&mut self, text: &str) -> StrId {
        self.strings.intern(text)
    }

    /// An interner with this builder's numbering, for another thread.
    pub fn interner(&self) -> Interner {
        self.strings.clone()
    }

    /// The number of a label.
    pub fn label(&mut self, label: Label) -> LabelId {
        self.labels.intern(&label)
    }

    /// The label with just a name and a kind.
    pub fn named(&mut self, name: &str, kind: Kind) -> LabelId {
        let name = self.intern(name);
        self.label(Label::new(name, kind))
    }

    /// Facts about the whole run, such as its command.
    pub fn properties_mut(&mut self) -> &mut Properties {
        &mut self.metadata.properties
    }

    /// Adds a device.
    pub fn device(&mut self, device: Device) -> DeviceId {
        self.metadata.devices.push(device);
        DeviceId(self.metadata.devices.len() as u32 - 1)
    }

    /// A device, to fill in what is learnt later.
    pub fn device_mut(&mut self, id: DeviceId) -> &mut Device {
        &mut self.metadata.devices[id.index()]
    }

    /// Adds a track. Names need not be unique.
    pub fn track(&mut self, parent: Option<TrackId>, kind: TrackKind, name: impl Into<String>) -> TrackId {
        let track =
            Track { name: name.into(), kind, parent, device: None, number: None, properties: Properties::new() };
        self.metadata.tracks.push(track);
        TrackId(self.metadata.tracks.len() as u32 - 1)
    }

    /// A track, to fill in what is learnt later. Its parent must stay an earlier track.
    pub fn track_mut(&mut self, id: TrackId) -> &mut Track {
        &mut self.metadata.tracks[id.index()]
    }

    /// Adds `nanos` to the times of the spans and samples that `track` gets from now on, as for a clock that is behind.
    ///
    /// The track need not exist yet. A counter goes with its track, or else with the first track of its device.
    pub fn delay(&mut self, track: TrackId, nanos: Nanos) {
        self.delays.resize(self.delays.len().max(track.index() + 1), 0);
        self.delays[track.index()] = nanos;
    }

    /// Adds a counter.
    pub fn counter(&mut self, counter: Counter) -> CounterId {
        self.metadata.counters.push(counter);
        CounterId(self.metadata.counters.len() as u32 - 1)
    }

    /// A counter, to fill in what is learnt later.
    pub fn counter_mut(&mut self, id: CounterId) -> &mut Counter {
        &mut self.metadata.counters[id.index()]
    }

    /// Counts a loss or repair. Those with one code are added up, under the first one's message.
    pub fn warn(&mut self, code: &str, count: u64, message: impl FnOnce() -> String) {
        let warnings = &mut self.metadata.warnings;
        match warnings.iter_mut().find(|warning| warning.code == code) {
            Some(warning) => warning.count = warning.count.saturating_add(count),
            None if count > 0 => warnings.push(Warning::new(code, count, message())),
            None => {}
        }
    }

    /// The warnings so far, to reword.
    pub fn warnings_mut(&mut self) -> &mut [Warning] {
        &mut self.metadata.warnings
    }

    /// From the first time given so far to the last.
    pub fn range(&self) -> Option<TimeRange> {
        self.range
    }

    /// Makes the run include `range`, even if nothing happened then.
    #[inline]
    pub fn cover(&mut self, range: TimeRange) {
        self.range = Some(self.range.map_or(range, |known| known.hull(range)));
    }

    /// Adds a span. With a label of [`Kind::Marker`] and an instant, it adds a marker.
    #[inline]
    pub fn span(&mut self, track: TrackId, label: LabelId, range: TimeRange, args: &Args) -> SpanHandle {
        let handle = self.next_handle();
        self.store(handle, track, label, range, args);
        handle
    }

    /// Begins a span whose end is not known yet.
    pub fn open(&mut self, track: TrackId, label: LabelId, start: Nanos, args: Args) -> OpenSpan {
        let handle = self.next_handle();
        self.open_as(handle, track, label, start, args)
    }

    fn open_as(&mut self, handle: SpanHandle, track: TrackId, label: LabelId, start: Nanos, args: Args) -> OpenSpan {
        self.cover(TimeRange::instant(start));
        let slot = self.free_slots.pop().unwrap_or_else(|| {
            self.begun.push(None);
            self.begun.len() - 1
        });
        self.begun[slot] = Some(Begun { handle, track, label, start, args });
        OpenSpan { slot, handle, start }
    }

    /// Adds arguments to an open span.
    pub fn annotate(&mut self, span: &OpenSpan, args: &Args) {
        if let Some(begun) = &mut self.begun[span.slot] {
            begun.args.extend(args);
        }
    }

    /// Ends a span.
    pub fn close(&mut self, span: OpenSpan, end: Nanos) -> SpanHandle {
        self.end_slot(span.slot, end, Status::Finished);
        span.handle
    }

    /// Keeps a span as unfinished, up to the last time that it is known to have been open.
    pub fn abandon(&mut self, span: OpenSpan, last_known: Nanos) -> SpanHandle {
        self.end_slot(span.slot, last_known, Status::Unfinished);
        span.handle
    }

    /// Links a cause to an effect, such as a launch to its kernel.
    pub fn link(&mut self, from: SpanHandle, to: SpanHandle) {
        self.links.push(LinkRecord { row: from.0, other: to.0 });
    }

    /// A scope for [`LinkKey`]s that no other source uses.
    pub fn link_scope(&mut self) -> u32 {
        self.link_scopes += 1;
        self.link_scopes
    }

    /// The same for links of one kind. Without it, a link from the host to GPU work is a launch, and any other a flow.
    pub fn link_scope_of(&mut self, kind: LinkKind) -> u32 {
        let scope = self.link_scope();
        self.link_kinds.insert(scope, kind);
        scope
    }

    /// Adds one end of a link, to be joined with the others of its key. An end that meets none is no link.
    pub fn link_end(&mut self, key: LinkKey, role: LinkRole, time: Nanos, anchor: Anchor) {
        self.link_ends.push(PendingEnd::new(key, role, time, anchor));
    }

    /// Sets a [`Meaning::Level`] from `time` on. A value that is not finite starts a gap.
    pub fn level(&mut self, counter: CounterId, time: Nanos, value: impl Into<Number>) {
        self.change(counter, TimeRange::instant(time), Change::Set, value.into());
    }

    /// Changes a level by `delta`. Sums are made in time order, from 0 or from the last value set.
    pub fn adjust(&mut self, counter: CounterId, time: Nanos, delta: impl Into<Number>) {
        self.change(counter, TimeRange::instant(time), Change::Add, delta.into());
    }

    /// Says that a level is not known from `time` until its next value.
    pub fn gap(&mut self, counter: CounterId, time: Nanos) {
        self.level(counter, time, f64::NAN);
    }

    /// Adds a [`Meaning::Count`] or [`Meaning::Mean`] over `range`. A value that is not finite leaves a gap.
    #[inline]
    pub fn sample(&mut self, counter: CounterId, range: TimeRange, value: impl Into<Number>) {
        self.change(counter, range, Change::Set, value.into());
    }

    /// Attaches a value that was measured for one span. One that is not finite stays missing.
    pub fn span_value(&mut self, counter: CounterId, span: SpanHandle, value: impl Into<Number>) {
        let value = value.into();
        if value.to_f64().is_finite() {
            let (number_type, bits) = encode_number(value);
            self.span_values.push(SpanValueRecord { row: span.0, counter: counter.0, bits, number_type, reserved: 0 });
        }
    }

    #[inline]
    fn change(&mut self, counter: CounterId, range: TimeRange, change: Change, value: Number) {
        let range = range.shifted(if self.delays.is_empty() { 0 } else { self.counter_delay(counter) });
        self.cover(range);
        self.samples.push(PendingSample::new(counter.0, range, change, value));
    }

    #[inline]
    fn track_delay(&self, track: TrackId) -> Nanos {
        self.delays.get(track.index()).copied().unwrap_or(0)
    }

    fn counter_delay(&self, counter: CounterId) -> Nanos {
        let Counter { track, device, .. } = self.metadata.counters[counter.index()];
        let of_device = || self.metadata.tracks.iter().position(|track| device.is_some() && track.device == device);
        track.map(TrackId::index).or_else(of_device).and_then(|track| self.delays.get(track)).copied().unwrap_or(0)
    }

    #[inline]
    fn next_handle(&mut self) -> SpanHandle {
        self.handles += 1;
        SpanHandle((self.handles - 1) as u32)
    }

    fn end_slot(&mut self, slot: usize, end: Nanos, status: Status) {
        if let Some(Begun { handle, track, label, start, args }) = self.begun[slot].take() {
            let label = if status == Status::Unfinished { self.labels.unfinished(label) } else { label };
            self.store(handle, track, label, TimeRange::new(start, end), &args);
            self.free_slots.push(slot);
        }
    }

    #[inline]
    fn store(&mut self, handle: SpanHandle, track: TrackId, label: LabelId, range: TimeRange, args: &Args) {
        let range = range.shifted(self.track_delay(track));
        self.cover(range);
        let tracks = &self.metadata.tracks;
        let Track { kind, parent, .. } = tracks[track.index()];
        let is_on_gpu = |track: TrackId| matches!(tracks[track.index()].kind, TrackKind::Gpu | TrackKind::Queue);
        let is_projection = kind == TrackKind::Other && parent.is_some_and(is_on_gpu);
        let label = if is_projection { self.labels.projected(label) } else { label };
        let args_ref = if args.is_empty() { 0 } else { self.store_args(args.as_ref()) };
        let args_and_track = args_ref << TRACK_BITS | u64::from(track.0);
        self.spans.push(PendingSpan {
            start: range.start,
            end: range.end,
            args_and_track,
            label: label.0,
            handle: handle.0,
        });
    }

    fn store_args(&mut self, bytes: &[u8]) -> u64 {
        let args_ref = self.arg_bytes + 1;
        self.arg_prefix.clear();
        write_varint(&mut self.arg_prefix, bytes.len() as u64);
        self.arg_bytes += (self.arg_prefix.len() + bytes.len()) as u64;
        if self.failure.is_none() {
            self.failure = self.writer.append(&self.arg_prefix).and_then(|()| self.writer.append(bytes)).err();
        }
        args_ref
    }
}
