//! Joins files into one run. Each is first read as a trace of its own, and then copied to its place.

mod align;
mod attach;
mod cycles;
mod devices;
mod join;
mod part;

use std::cmp::Reverse;

use self::attach::Attachments;
pub(super) use self::cycles::{cycles, join_cycles};
pub(super) use self::join::join;
pub(super) use self::part::Part;
use self::part::Role;
use super::pass::UNTIMED;
use super::{CLOCK_BASE, CLOCK_ZONE, COUNTER_PASS, RANK, SOURCE, TOTALS_ONLY};
use crate::copy::{Transfer, Verbatim};
use crate::{Builder, DeviceId, Nanos, Progress, Result, TimeRange, TrackId, TrackKind};

/// Where a part's tracks and devices went.
#[derive(Clone, Default)]
struct Place {
    host: Option<TrackId>,
    devices: Vec<DeviceId>,
}

/// Where a part lies in the run.
pub(super) struct Placed {
    pub name: String,
    pub rank: Option<i64>,
    pub host: Option<TrackId>,
    /// What was added to its times.
    pub offset: Nanos,
}

/// Returns the parts in the order that they have in the run.
pub(super) fn merge(mut parts: Vec<Part>, builder: &mut Builder, progress: &Progress) -> Result<Vec<Placed>> {
    stand_in_for_timeline(&mut parts);
    if parts.iter().any(Part::has_timed_kernels) {
        for part in parts.extract_if(.., |part| part.property(TOTALS_ONLY).is_some()) {
            builder.warn("file_skipped", 1, || format!("totals beside a timeline were left out, first {}", part.name));
        }
    }
    // Where passes repeat a counter the first is kept, and the widest pass has most to divide it by.
    parts.sort_by_cached_key(|part| (part.role, part.rank().unwrap_or(i64::MAX), Reverse(part.measures().len())));
    let has_timeline = parts.iter().any(Part::has_timed_kernels);
    let is_attached = |part: &Part| has_timeline && part.role == Role::Launches;
    copy_facts(&parts, is_attached, builder);
    let offsets = align::offsets(&parts, builder);
    let places = place(&parts, is_attached, builder);

    let mut attachments: Vec<Attachments> = parts.iter().map(|_| Attachments::default()).collect();
    for launches in parts.iter().filter(|part| is_attached(part)) {
        progress.begin(format!("Matching {}", launches.name), 0);
        if let Some(owner) = launches.timeline(&parts) {
            attachments[owner].add(launches, &parts[owner], &places[owner].devices, builder, progress)?;
        }
    }

    let copied = || parts.iter().enumerate().filter(|(_, part)| !is_attached(part));
    progress.begin("Merging", copied().map(|(_, part)| part.trace.event_count(TimeRange::ALL)).sum());
    for (index, Part { trace, .. }) in copied() {
        let Place { host, devices } = &places[index];
        let transfer = Transfer {
            trace,
            range: TimeRange::ALL,
            offset: offsets[index],
            host: *host,
            devices,
            wording: &Verbatim,
            progress,
        };
        transfer.run(builder, |builder, span, handle| attachments[index].apply(span, handle, builder))?;
    }
    let placed = |(part, place, offset): (Part, Place, Nanos)| Placed {
        rank: part.rank(),
        name: part.name,
        host: place.host,
        offset,
    };
    Ok(itertools::izip!(parts, places, offsets).map(placed).collect())
}

/// With no timeline, the widest pass is taken for it. So are others of the same counters: those are other processes.
fn stand_in_for_timeline(parts: &mut [Part]) {
    let widest = parts.iter().map(Part::measures).rev().max_by_key(|names| names.len()).unwrap_or_default();
    if widest.is_empty() || parts.iter().any(Part::has_timed_kernels) {
        return;
    }
    let alike: Vec<bool> = parts.iter().map(|part| part.measures() == widest).collect();
    parts.iter_mut().zip(alike).filter(|(_, alike)| *alike).for_each(|(part, _)| part.role = Role::Machine);
}

/// Keeps every warning, and the properties on which no two parts disagree.
fn copy_facts(parts: &[Part], is_attached: impl Fn(&Part) -> bool, builder: &mut Builder) {
    let mut sources = Vec::new();
    let mut disputed = vec![CLOCK_BASE, CLOCK_ZONE, COUNTER_PASS];
    for part in parts {
        for warning in part.trace.warnings() {
            if !(is_attached(part) && UNTIMED.contains(&warning.code.as_str())) {
                builder.warn(&warning.code, warning.count, || format!("{}: {}", part.name, warning.message));
            }
        }
        for (key, value) in part.trace.properties() {
            if builder.properties_mut().entry(key.clone()).or_insert_with(|| value.clone()) != value {
                disputed.push(key);
            }
        }
        sources.extend(part.property(SOURCE).filter(|source| !sources.contains(source)));
    }
    let properties = builder.properties_mut();
    properties.retain(|key, _| !disputed.contains(&key.as_str()));
    properties.extend((!sources.is_empty()).then(|| (SOURCE.into(), sources.join(", "))));
}

/// Gives each of several machines a host, and puts every other part with the machine that it belongs to.
fn place(parts: &[Part], is_attached: impl Fn(&Part) -> bool, builder: &mut Builder) -> Vec<Place> {
    let is_machine = |part: &Part| part.role == Role::Machine;
    let needs_hosts = parts.iter().filter(|part| is_machine(part)).count() > 1;
    let mut places: Vec<Place> = Vec::new();
    for part in parts {
        // Machines are sorted first, so they have their places by now.
        let owner = if is_machine(part) { None } else { part.closest(parts, is_machine) };
        places.push(match owner {
            _ if is_attached(part) => Place::default(),
            Some(owner) => {
                let Place { host, devices } = &places[owner];
                Place { host: *host, devices: devices::share(&part.trace, &parts[owner].trace, devices, builder) }
            }
            // Logs without a timeline measured the same GPUs as the first of them.
            None if !is_machine(&parts[0]) && !places.is_empty() => {
                Place { host: None, devices: devices::share(&part.trace, &parts[0].trace, &places[0].devices, builder) }
            }
            None => Place {
                host: (needs_hosts && !part.has_hosts()).then(|| add_host(part, parts, builder)),
                devices: part.trace.devices().iter().map(|device| builder.device(device.clone())).collect(),
            },
        });
    }
    places
}

fn add_host(part: &Part, parts: &[Part], builder: &mut Builder) -> TrackId {
    let name = match part.rank() {
        Some(rank) if parts.iter().filter(|other| other.rank() == Some(rank)).count() == 1 => format!("{RANK} {rank}"),
        Some(rank) => format!("{RANK} {rank} ({})", part.name),
        None => part.name.clone(),
    };
    builder.properties_mut().remove(RANK);
    let id = builder.track(None, TrackKind::Host, name);
    let host = builder.track_mut(id);
    host.number = part.rank();
    host.properties = part.trace.properties().clone();
    host.properties.insert("file".into(), part.name.clone());
    id
}
