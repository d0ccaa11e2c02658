//! Perfetto's protobuf, as track events. `docs/import-perfetto.md` lists what carries the rest of the model.

use std::cmp::Reverse;
use std::io::{self, Write};

use foldhash::HashSet;
use prost::encoding::{WireType, encode_key, encode_varint};
use serde_json::json;

use super::{link_id, samples_and_gaps};
use crate::*;

const BEGIN: u64 = 1;
const END: u64 = 2;
const INSTANT: u64 = 3;
const COUNTER: u64 = 4;
const STATE_CLEARED: u64 = 1;
const NEEDS_STATE: u64 = 2;
const FIRST_COUNTER_UUID: u64 = 1 << 25;
/// Past this many overlapping spans on one track, each further one gets a track of its own.
const MOST_SIBLINGS_TRIED: usize = 64;

/// A message under construction. Field numbers are those of Perfetto's `trace.proto`.
#[derive(Default)]
struct Message(Vec<u8>);

impl Message {
    fn integer(mut self, field: u32, value: u64) -> Self {
        encode_key(field, WireType::Varint, &mut self.0);
        encode_varint(value, &mut self.0);
        self
    }

    fn fixed(mut self, field: u32, bits: u64) -> Self {
        encode_key(field, WireType::SixtyFourBit, &mut self.0);
        self.0.extend(bits.to_le_bytes());
        self
    }

    fn bytes(mut self, field: u32, bytes: impl AsRef<[u8]>) -> Self {
        encode_key(field, WireType::LengthDelimited, &mut self.0);
        encode_varint(bytes.as_ref().len() as u64, &mut self.0);
        self.0.extend(bytes.as_ref());
        self
    }

    fn each<T>(self, items: impl IntoIterator<Item = T>, add: impl FnMut(Self, T) -> Self) -> Self {
        items.into_iter().fold(self, add)
    }
}

impl AsRef<[u8]> for Message {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// A `DebugAnnotation`.
fn annotation<'a>(name: &str, value: impl Into<Value<'a>>) -> Message {
    let named = Message::default().bytes(10, name);
    match value.into() {
        Value::Bool(value) => named.integer(2, value.into()),
        Value::Number(Number::U64(value)) => named.integer(3, value),
        Value::Number(Number::I64(value)) => named.integer(4, value as u64),
        Value::Number(Number::F64(value)) => named.fixed(5, value.to_bits()),
        Value::Text(text) => named.bytes(6, text),
        Value::Json(text) => named.bytes(9, text),
    }
}

fn dictionary(name: &str, entries: impl IntoIterator<Item = Message>) -> Message {
    Message::default().bytes(10, name).each(entries, |dictionary, entry| dictionary.bytes(11, entry))
}

/// A `TrackEvent`.
fn event(event_type: u64, track: u64) -> Message {
    Message::default().integer(9, event_type).integer(11, track)
}

/// A `TrackDescriptor`.
fn descriptor(uuid: u64, parent: Option<TrackId>, name: &str, extension: &serde_json::Value) -> Message {
    let named = Message::default().integer(1, uuid).bytes(2, name).bytes(14, format!("kernscope:{extension}"));
    named.each(parent, |descriptor, parent| descriptor.integer(5, u64::from(parent.0) + 1))
}

struct Packets<'a> {
    trace: &'a Trace,
    out: &'a mut dyn Write,
    named: HashSet<GroupId>,
    next_uuid: u64,
}

pub(super) fn write(trace: &Trace, out: &mut dyn Write, progress: &Progress) -> io::Result<()> {
    if trace.range().start < 0 {
        return Err(io::Error::other("Perfetto has no times before zero, and this run has: write .json"));
    }
    let mut packets = Packets { trace, out, named: HashSet::default(), next_uuid: 1 << 33 };
    packets.packet(Message::default().integer(13, STATE_CLEARED))?;
    for id in trace.track_ids() {
        packets.describe_track(id, u64::from(id.0) + 1)?;
    }
    for id in trace.counter_ids() {
        progress.advance(trace.samples(id).len() as u64).map_err(io::Error::other)?;
        packets.counter(id)?;
    }
    for id in trace.track_ids() {
        progress.advance(trace.lanes_of(id).map(|lane| lane.spans.len() as u64).sum()).map_err(io::Error::other)?;
        packets.spans(id)?;
    }
    Ok(())
}

impl Packets<'_> {
    fn packet(&mut self, packet: Message) -> io::Result<()> {
        self.out.write_all(Message::default().bytes(1, packet.integer(10, 1)).as_ref())
    }

    fn timed(&mut self, time: Nanos, event: Message) -> io::Result<()> {
        self.packet(Message::default().integer(8, time as u64).bytes(11, event).integer(13, NEEDS_STATE))
    }

    fn describe_track(&mut self, id: TrackId, uuid: u64) -> io::Result<()> {
        let track = self.trace.track(id);
        let extension = json!({ "kind": track.kind, "number": track.number, "device": track.device.map(|device| &self.trace.devices()[device.index()]) });
        self.packet(Message::default().bytes(60, descriptor(uuid, track.parent, &track.name, &extension)))
    }

    fn counter(&mut self, id: CounterId) -> io::Result<()> {
        let (trace, counter, uuid) = (self.trace, self.trace.counter(id), FIRST_COUNTER_UUID + u64::from(id.0));
        let gpu = counter
            .device
            .and_then(|device| trace.track_ids().find(|&track| trace.track(track).device == Some(device)));
        let extension = json!({ "meaning": counter.meaning, "description": counter.description, "group": counter.group, "instance": counter.instance });
        let track = descriptor(uuid, gpu.or(counter.track), &counter.name, &extension)
            .bytes(8, Message::default().bytes(6, &counter.unit));
        self.packet(Message::default().bytes(60, track))?;
        for (range, value) in samples_and_gaps(trace, id) {
            let exact = value.and_then(Number::to_i128);
            let sample = match exact.and_then(|value| i64::try_from(value).ok()) {
                Some(value) => event(COUNTER, uuid).integer(30, value as u64),
                None => event(COUNTER, uuid).fixed(44, value.map_or(f64::NAN, Number::to_f64).to_bits()),
            };
            let duration = (counter.meaning != Meaning::Level).then(|| annotation("duration", range.duration()));
            let extras: Vec<Message> = duration
                .into_iter()
                .chain(value.filter(|_| exact > Some(i64::MAX.into())).map(|value| annotation("value", value)))
                .collect();
            self.timed(
                range.start,
                if extras.is_empty() { sample } else { sample.bytes(4, dictionary("kernscope", extras)) },
            )?;
        }
        Ok(())
    }

    /// Perfetto's spans must nest, so one that only overlaps another goes on a sibling track of the same name.
    fn spans(&mut self, id: TrackId) -> io::Result<()> {
        let order = |span: &Span<'_>| (span.range().start, Reverse(span.range().end), span.id());
        let spans = itertools::kmerge_by(
            self.trace.lanes_of(id).map(|lane| lane.spans.iter()),
            |a: &Span<'_>, b: &Span<'_>| order(a) < order(b),
        );
        let mut siblings: Vec<(u64, Vec<Nanos>)> = vec![(u64::from(id.0) + 1, Vec::new())];
        for span in spans {
            let range = span.range();
            if span.kind() == Kind::Marker {
                self.begin(span, INSTANT, siblings[0].0)?;
                continue;
            }
            let mut place = None;
            for (index, (uuid, ends)) in siblings.iter_mut().enumerate().take(MOST_SIBLINGS_TRIED) {
                while let Some(end) = ends.pop_if(|end| *end <= range.start) {
                    self.timed(end, event(END, *uuid))?;
                }
                if ends.last().is_none_or(|&end| range.end <= end) {
                    place = Some(index);
                    break;
                }
            }
            if place.is_none() {
                self.next_uuid += 1;
                self.describe_track(id, self.next_uuid)?;
                siblings.push((self.next_uuid, Vec::new()));
            }
            let place = place.unwrap_or(siblings.len() - 1);
            siblings[place].1.push(range.end);
            self.begin(span, BEGIN, siblings[place].0)?;
        }
        siblings
            .iter()
            .try_for_each(|(uuid, ends)| ends.iter().rev().try_for_each(|&end| self.timed(end, event(END, *uuid))))
    }

    fn begin(&mut self, span: Span<'_>, event_type: u64, track: u64) -> io::Result<()> {
        let name = u64::from(span.group().0) + 1;
        if self.named.insert(span.group()) {
            let interned = Message::default().bytes(2, Message::default().integer(1, name).bytes(2, span.name()));
            self.packet(Message::default().bytes(12, interned).integer(13, NEEDS_STATE))?;
        }
        let Shape { grid, block, work_items, registers, shared_bytes } = span.shape();
        let mut own = vec![if event_type == INSTANT {
            annotation("scope", span.scope().name())
        } else {
            annotation("kind", span.kind().name())
        }];
        own.extend((span.status() != Status::Finished).then(|| annotation("status", span.status().name())));
        for (name, sizes) in
            [("grid", grid), ("block", block.map(|block| block.map(u64::from))), ("work items", work_items)]
        {
            own.extend(sizes.map(|[x, y, z]| annotation(name, format!("{x},{y},{z}").as_str())));
        }
        for (name, size) in [("registers per thread", registers), ("shared memory", shared_bytes)] {
            own.extend(size.map(|size| annotation(name, size)));
        }
        let values =
            span.values().map(|(id, value)| annotation(&(FIRST_COUNTER_UUID + u64::from(id.0)).to_string(), value));
        own.extend(span.values().next().map(|_| dictionary("values", values)));

        let event = event(event_type, track)
            .integer(10, name)
            .each(Some(span.category()).filter(|category| !category.is_empty()), |event, category| {
                event.bytes(22, category)
            })
            .each(span.args(), |event, (key, value)| event.bytes(4, annotation(key, value)))
            .bytes(4, dictionary("kernscope", own))
            .each(span.effects(), |event, effect| event.fixed(47, link_id(span, effect)))
            .each(span.causes(), |event, cause| event.fixed(48, link_id(cause, span)));
        self.timed(span.range().start, event)
    }
}
