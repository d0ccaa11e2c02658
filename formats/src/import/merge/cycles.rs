//! Joins the files that a profiler wrote for one process, a cycle at a time, into one timeline.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use itertools::Itertools;

use super::part::{Part, Role};
use super::{align, copy_facts, devices};
use crate::copy::{Transfer, Verbatim};
use crate::import::{CLOCK_BASE, SOURCE};
use crate::*;

/// What the files of one process have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Identity {
    rank: Option<i64>,
    source: Option<String>,
    processes: BTreeSet<i64>,
}

impl Identity {
    fn of(part: &Part) -> Option<Self> {
        let processes = part.trace.tracks().iter().filter(|track| track.kind == TrackKind::Process);
        // PyTorch files its own markers under the number 0.
        let processes: BTreeSet<i64> = processes.filter_map(|track| track.number).filter(|&id| id > 0).collect();
        let is_candidate = part.role == Role::Machine && !part.has_hosts() && align::base(part).is_some();
        (is_candidate && !processes.is_empty()).then(|| Self {
            rank: part.rank(),
            source: part.property(SOURCE).map(String::from),
            processes,
        })
    }
}

/// For each process, the places of its cycles among `parts`, in order of time. Any other part is alone in its list.
pub(in crate::import) fn cycles(parts: &[Part]) -> Vec<Vec<usize>> {
    let mut alike = BTreeMap::<Identity, Vec<usize>>::new();
    let mut all = Vec::new();
    for (place, part) in parts.iter().enumerate() {
        match Identity::of(part) {
            Some(identity) => alike.entry(identity).or_default().push(place),
            None => all.push(vec![place]),
        }
    }
    for mut places in alike.into_values() {
        places.sort_by_key(|&place| wall_time(&parts[place]).start);
        // Processes of two machines may have one number, but those run at the same time.
        let times = places.iter().map(|&place| wall_time(&parts[place]));
        if times.tuple_windows().all(|(a, b)| a.end <= b.start) {
            all.push(places);
        } else {
            all.extend(places.into_iter().map(|place| vec![place]));
        }
    }
    all.sort_by_key(|places| places[0]);
    all
}

/// Replaces the cycles of each process with one part, in the place of the first.
pub(in crate::import) fn join_cycles(parts: Vec<Part>, progress: &Progress) -> Result<Vec<Part>> {
    let all = cycles(&parts);
    let mut parts: Vec<Option<Part>> = parts.into_iter().map(Some).collect();
    let joined = |places: Vec<usize>| match places.into_iter().filter_map(|place| parts[place].take()).exactly_one() {
        Ok(only) => Ok(only),
        Err(several) => join(&several.collect_vec(), progress),
    };
    all.into_iter().map(joined).collect()
}

fn wall_time(part: &Part) -> TimeRange {
    part.trace.range().shifted(align::base(part).unwrap_or(0))
}

/// From the first step or GPU work to the last. Before and after, the profiler itself starts and stops.
fn recorded(trace: &Trace) -> TimeRange {
    let groups = trace.groups().filter(|group| group.kind.is_gpu_work() || group.kind == Kind::Frame);
    let spans = groups.flat_map(|group| group.spans.iter());
    spans.map(Span::range).reduce(TimeRange::hull).unwrap_or(trace.range())
}

fn join(cycles: &[Part], progress: &Progress) -> Result<Part> {
    let mut builder = Builder::temporary()?.with_progress(progress);
    copy_facts(cycles, |_| false, &mut builder);
    let base = align::base(&cycles[0]).unwrap_or(0);
    builder.properties_mut().insert(CLOCK_BASE.into(), base.to_string());
    builder.warn("cycles_joined", cycles.len() as u64, || {
        "files that have the same process ids and follow one another were read as profiler cycles of one process".into()
    });
    progress.begin("Joining cycles", cycles.iter().map(|part| part.trace.event_count(TimeRange::ALL)).sum());
    let mut shared = Shared::default();
    let mut holes = Vec::new();
    let mut recorded_until = None;
    for part in cycles {
        let trace = &part.trace;
        let offset = align::base(part).unwrap_or(0).saturating_sub(base);
        let devices = &shared.devices(trace, &mut builder);
        let tracks = shared.tracks(trace, devices, &mut builder);
        let counters = shared.counters(trace, devices, &tracks, &mut builder);
        let levels = trace.counters().iter().zip(&counters).filter(|(counter, _)| counter.meaning == Meaning::Level);
        let levels: Vec<CounterId> = levels.map(|(_, &id)| id).collect();
        let transfer =
            Transfer { trace, range: TimeRange::ALL, offset, host: None, devices, wording: &Verbatim, progress };
        transfer.run_onto(tracks, counters, &mut builder, |_, _, _| {})?;
        levels.into_iter().for_each(|level| builder.gap(level, trace.range().shifted(offset).end));

        let own = recorded(trace).shifted(offset);
        holes.extend(recorded_until.replace(own.end).map(|end| TimeRange::new(end, own.start)));
    }
    for (&process, hole) in shared.processes.iter().cartesian_product(holes) {
        builder.unrecorded(Unrecorded::new(hole, Some(process)));
    }
    Ok(Part::new(cycles[0].name.clone(), builder.finish()?))
}

#[derive(PartialEq, Eq, Hash)]
struct TrackKey {
    parent: Option<TrackId>,
    kind: TrackKind,
    name: String,
    number: Option<i64>,
}

#[derive(PartialEq, Eq, Hash)]
struct CounterKey {
    name: String,
    meaning: Meaning,
    device: Option<DeviceId>,
    track: Option<TrackId>,
    instance: Option<u32>,
}

/// What earlier cycles have added to the builder. Each method gives the builder's ids for a cycle's own.
#[derive(Default)]
struct Shared {
    /// By the GPU's number, or else by its place in the file.
    devices: HashMap<i64, DeviceId>,
    tracks: HashMap<TrackKey, TrackId>,
    counters: HashMap<CounterKey, CounterId>,
    processes: Vec<TrackId>,
}

impl Shared {
    fn devices(&mut self, trace: &Trace, builder: &mut Builder) -> Vec<DeviceId> {
        let numbers: HashMap<DeviceId, i64> =
            devices::by_number(trace).into_iter().map(|(number, id)| (id, number)).collect();
        let share = |(device, place): (&Device, u32)| {
            let number = numbers.get(&DeviceId(place)).copied().unwrap_or(place.into());
            *self.devices.entry(number).or_insert_with(|| builder.device(device.clone()))
        };
        trace.devices().iter().zip(0..).map(share).collect()
    }

    fn tracks(&mut self, trace: &Trace, devices: &[DeviceId], builder: &mut Builder) -> Vec<TrackId> {
        let mut ids: Vec<TrackId> = Vec::new();
        for track in trace.tracks() {
            let parent = track.parent.map(|parent| ids[parent.index()]);
            let key = TrackKey { parent, kind: track.kind, name: track.name.clone(), number: track.number };
            ids.push(*self.tracks.entry(key).or_insert_with(|| {
                let id = builder.track(parent, track.kind, "");
                let device = track.device.map(|device| devices[device.index()]);
                *builder.track_mut(id) = Track { parent, device, ..track.clone() };
                if track.kind == TrackKind::Process && track.number > Some(0) {
                    self.processes.push(id);
                }
                id
            }));
        }
        ids
    }

    fn counters(
        &mut self,
        trace: &Trace,
        devices: &[DeviceId],
        tracks: &[TrackId],
        builder: &mut Builder,
    ) -> Vec<CounterId> {
        let share = |counter: &Counter| {
            let device = counter.device.map(|device| devices[device.index()]);
            let track = counter.track.map(|track| tracks[track.index()]);
            let Counter { meaning, instance, .. } = *counter;
            let key = CounterKey { name: counter.name.clone(), meaning, device, track, instance };
            *self.counters.entry(key).or_insert_with(|| builder.counter(Counter { device, track, ..counter.clone() }))
        };
        trace.counters().iter().map(share).collect()
    }
}
