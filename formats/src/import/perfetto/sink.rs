//! What the readers of all kinds of event write to.

use foldhash::HashMap;

use super::clocks::{Clock, Clocks};
use super::devices::Devices;
use super::tracks::Tracks;
use crate::builder::{Edge, Pairing};
use crate::*;

/// Past this, a packet's interned strings are no longer copied, and the file is refused.
pub(super) const MAX_PACKET_TEXT: usize = 64 << 20;

/// A set of ids for links or for spans that nest.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Family {
    Track,
    Flow,
    BoundFlow,
    /// GPU events, as what a call submitted.
    Submitted,
    /// GPU events, as what something waited for.
    Awaited,
    VulkanSubmission,
    /// Ids that are unique for a process, if any, and for some strings.
    Named(Option<i32>, [StrId; 3]),
}

/// A counter that no descriptor declares.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Level {
    pub name: StrId,
    pub unit: &'static str,
    pub track: Option<TrackId>,
    pub device: Option<DeviceId>,
}

/// A declared counter. Traces declare far more than they sample, so it is added with its first value.
pub(super) struct LazyCounter {
    pub counter: Counter,
    id: Option<CounterId>,
}

impl LazyCounter {
    pub fn new(counter: Counter) -> Self {
        Self { counter, id: None }
    }

    pub fn id(&mut self, sink: &mut Sink<'_>) -> CounterId {
        *self.id.get_or_insert_with(|| sink.counter(self.counter.clone()))
    }
}

pub(super) struct Sink<'a> {
    pub builder: &'a mut Builder,
    pub strings: Interner,
    pub tracks: Tracks,
    pub devices: Devices,
    pub clocks: Clocks,
    pub pairing: Pairing,
    /// Of the packet being read.
    pub offset: usize,
    /// Of the event being read.
    pub args: Args,
    /// The bytes of text made from this packet, beside `args`. Interning lets a small file ask for any number.
    pub expanded: usize,
    pub counter_count: usize,
    scopes: HashMap<Family, u32>,
    levels: HashMap<Level, CounterId>,
}

impl<'a> Sink<'a> {
    pub fn new(builder: &'a mut Builder) -> Self {
        Self {
            strings: builder.interner(),
            tracks: Tracks::default(),
            devices: Devices::default(),
            clocks: Clocks::default(),
            pairing: Pairing::new(builder),
            offset: 0,
            args: Args::default(),
            expanded: 0,
            counter_count: 0,
            scopes: HashMap::default(),
            levels: HashMap::default(),
            builder,
        }
    }

    pub fn packet_text(&self) -> usize {
        self.expanded + self.args.as_ref().len()
    }

    pub fn is_overfull(&self) -> bool {
        self.packet_text() > MAX_PACKET_TEXT
    }

    #[cold]
    pub fn warn(&mut self, code: &str, count: u64, what: &str) {
        self.builder.warn(code, count, || format!("{what} (first in the packet at byte {})", self.offset));
    }

    /// A time on the trace's clock.
    pub fn time(&mut self, time: Option<(Clock, Nanos)>) -> Option<Nanos> {
        let converted = time.and_then(|(clock, time)| {
            self.clocks.convert(clock, time).or_else(|| {
                // A private clock has no known zero or unit, so its numbers alone mean nothing.
                let time = Some(time).filter(|_| !clock.is_private())?;
                self.warn(
                    "clock_unknown",
                    1,
                    "no snapshot relates some events' clock to the trace's; they may be shifted",
                );
                Some(time)
            })
        });
        let valid = converted.filter(|time| (-MAX_TIME..=MAX_TIME).contains(time));
        if valid.is_none() {
            self.warn("no_time", 1, "events with no usable time were not placed");
        }
        valid
    }

    /// The range from `start`, and its status.
    pub fn lasting(&mut self, start: Nanos, duration: Option<Nanos>) -> (TimeRange, Status) {
        match duration.filter(|duration| (0..=MAX_TIME - start).contains(duration)) {
            Some(duration) => (TimeRange::new(start, start + duration), Status::Finished),
            None => {
                self.warn("no_valid_end", 1, "spans with no duration, or an impossible one, are marked unfinished");
                (TimeRange::instant(start), Status::Unfinished)
            }
        }
    }

    pub fn key(&mut self, family: Family, id: u64) -> LinkKey {
        LinkKey { scope: *self.scopes.entry(family).or_insert_with(|| self.builder.link_scope()), id }
    }

    pub fn link(&mut self, family: Family, id: u64, role: LinkRole, time: Nanos, anchor: Anchor) {
        let key = self.key(family, id);
        self.builder.link_end(key, role, time, anchor);
    }

    /// The stack of a track's own spans.
    pub fn stack(&mut self, track: TrackId) -> LinkKey {
        self.key(Family::Track, track.0.into())
    }

    /// Adds a span with the current arguments.
    pub fn span(&mut self, track: TrackId, label: Label, range: TimeRange) -> SpanHandle {
        let label = self.builder.label(label);
        self.builder.span(track, label, range, &self.args)
    }

    /// Begins a span with the current arguments.
    pub fn begin(&mut self, stack: LinkKey, track: TrackId, label: Label, time: Nanos) -> SpanHandle {
        let edge = Edge { stack, time, name: label.name, category: label.category };
        let label = self.builder.label(label);
        self.pairing.begin(self.builder, edge, track, label, &self.args)
    }

    pub fn end(&mut self, edge: Edge, closing: crate::builder::Closing) {
        self.pairing.end(self.builder, edge, closing, &self.args);
    }

    pub fn arg<'v>(&mut self, name: &str, value: impl Into<Value<'v>>) {
        self.args.push(self.builder.intern(name), value);
    }

    pub fn counter(&mut self, counter: Counter) -> CounterId {
        self.counter_count += 1;
        self.builder.counter(counter)
    }

    pub fn level(&mut self, level: Level, time: Nanos, value: impl Into<Number>) {
        let counter = self.levels.get(&level).copied().unwrap_or_else(|| {
            let name = self.strings.text(level.name);
            let counter = Counter::new(super::shortened(&name), Meaning::Level).with_unit(level.unit);
            let counter = self.counter(Counter { track: level.track, device: level.device, ..counter });
            self.levels.insert(level, counter);
            counter
        });
        self.builder.level(counter, time, value);
    }
}
