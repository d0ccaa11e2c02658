//! Finds which of a timeline's GPUs another file measured.

use crate::import::gpus::{INDEX, UUID};
use crate::{Builder, Device, DeviceId, Trace, TrackKind};

/// The builder's id for each device of `guest`: that of the same GPU in `owner`, or else a new one.
pub(super) fn share(guest: &Trace, owner: &Trace, owner_ids: &[DeviceId], builder: &mut Builder) -> Vec<DeviceId> {
    let place = |device: &Device| match same_gpu(device, guest.devices().len(), owner) {
        Some(same) => {
            complete(builder.device_mut(owner_ids[same.index()]), device);
            owner_ids[same.index()]
        }
        None => builder.device(device.clone()),
    };
    guest.devices().iter().map(place).collect()
}

/// Goes by unique ids where both sides have them, else by there being no choice, else by number.
fn same_gpu(device: &Device, guests: usize, owner: &Trace) -> Option<DeviceId> {
    let all = || (0..owner.devices().len() as u32).map(DeviceId);
    let own_uuid = |id: DeviceId| uuid(&owner.devices()[id.index()]);
    if uuid(device).is_some() && all().any(|id| own_uuid(id).is_some()) {
        return all().find(|&id| own_uuid(id) == uuid(device));
    }
    // A timeline may list every GPU of its machine, and use one.
    let used: Vec<DeviceId> = all().filter(|&id| owner.tracks().iter().any(|track| track.device == Some(id))).collect();
    match (&used[..], owner.devices()) {
        ([only], _) if guests == 1 => Some(*only),
        ([], [_]) if guests == 1 => Some(DeviceId(0)),
        _ => index(device).and_then(|wanted| all().find(|&id| number(owner, id) == Some(wanted))),
    }
}

/// A device's number among its machine's GPUs.
pub(super) fn number(trace: &Trace, id: DeviceId) -> Option<i64> {
    let track = || trace.tracks().iter().find(|track| track.kind == TrackKind::Gpu && track.device == Some(id));
    index(&trace.devices()[id.index()])
        .or_else(|| track().and_then(|track| track.number.or_else(|| track.name.strip_prefix("GPU ")?.parse().ok())))
}

fn index(device: &Device) -> Option<i64> {
    device.properties.get(INDEX)?.parse().ok()
}

fn uuid(device: &Device) -> Option<&str> {
    device.properties.get(UUID).map(|uuid| uuid.trim_start_matches("GPU-"))
}

/// Adds what `other` knows and `device` does not.
pub(super) fn complete(device: &mut Device, other: &Device) {
    for (own, known) in [(&mut device.vendor, &other.vendor), (&mut device.model, &other.model)] {
        if own.is_empty() {
            own.clone_from(known);
        }
    }
    for (name, &value) in &other.constants {
        device.constants.entry(name.clone()).or_insert(value);
    }
    for (name, value) in &other.properties {
        device.properties.entry(name.clone()).or_insert_with(|| value.clone());
    }
}
