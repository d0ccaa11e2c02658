//! The run's devices and their queues. Several processes and APIs can know one device.

use std::collections::BTreeMap;

use foldhash::HashMap;
use itertools::Itertools;
use kernscope_formats::vendor::PCI_ADDRESS;
use kernscope_formats::{Builder, Device, DeviceId, TrackId, TrackKind};

/// A device as one process knows it.
pub(super) struct Description {
    /// Shared by all APIs, or empty.
    pub identity: String,
    pub vendor: String,
    pub model: String,
    /// From an API whose identities may not be the recorder's: the PCI address, or `?`. Otherwise it is empty.
    pub address: String,
}

fn is_uuid(identity: &str) -> bool {
    identity.len() == 32 && identity.bytes().all(|digit| digit.is_ascii_hexdigit())
}

struct Queue {
    track: TrackId,
    pid: u64,
}

#[derive(Default)]
pub(super) struct Devices {
    by_identity: HashMap<String, DeviceId>,
    tracks: HashMap<DeviceId, TrackId>,
    queues: HashMap<DeviceId, Vec<Queue>>,
}

impl Devices {
    /// Finds the devices that a process described, by its numbers for them.
    pub fn identify(&mut self, described: BTreeMap<u32, Description>, builder: &mut Builder) -> HashMap<u32, DeviceId> {
        let mut seen: HashMap<String, u32> = HashMap::default();
        let mut found = HashMap::default();
        for (number, description) in described {
            let twin = self.twin(&description, builder);
            let Description { mut identity, vendor, model, address } = description;
            if identity.is_empty() {
                // With no UUID, the second device of a model in one process is taken for the second in another.
                let earlier = seen.entry(model.clone()).and_modify(|count| *count += 1).or_default();
                identity = format!("{model} {earlier}");
            }
            let mut device = Device::new(vendor, model);
            device.properties.extend(address.contains(':').then(|| (PCI_ADDRESS.into(), address)));
            found.insert(number, twin.unwrap_or_else(|| self.find(identity, || device, builder)));
        }
        found
    }

    /// The one known device that this may be under another identity. Counters are fitted only to their own device's
    /// work, and a vendor's drivers for two APIs need not agree on a UUID.
    fn twin(&self, wanted: &Description, builder: &mut Builder) -> Option<DeviceId> {
        if wanted.address.is_empty() || self.by_identity.contains_key(&wanted.identity) {
            return None;
        }
        let may_be = |&(identity, &id): &(&String, &DeviceId)| {
            let known = builder.device_mut(id);
            match known.properties.get(PCI_ADDRESS).filter(|_| wanted.address != "?") {
                Some(address) => *address == wanted.address,
                None => known.vendor == wanted.vendor && !(is_uuid(identity) && is_uuid(&wanted.identity)),
            }
        };
        self.by_identity.iter().filter(may_be).map(|(_, &id)| id).exactly_one().ok()
    }

    pub fn find(&mut self, identity: String, describe: impl FnOnce() -> Device, builder: &mut Builder) -> DeviceId {
        *self.by_identity.entry(identity).or_insert_with(|| builder.device(describe()))
    }

    pub fn add_queue(&mut self, device: DeviceId, pid: u64, word: &str, number: u64, builder: &mut Builder) -> TrackId {
        let parent = *self.tracks.entry(device).or_insert_with(|| {
            let name = format!(
                "{} {}",
                builder.device_mut(device).properties.get("type").map_or("GPU", String::as_str),
                device.0
            );
            let track = builder.track(None, TrackKind::Gpu, name);
            builder.track_mut(track).device = Some(device);
            track
        });
        let queue = builder.track(Some(parent), TrackKind::Queue, format!("{word} {number}"));
        builder.track_mut(queue).number = Some(number as i64);
        self.queues.entry(device).or_default().push(Queue { track: queue, pid });
        queue
    }

    /// Where processes share a device, its queues say whose they are.
    pub fn name_shared_queues(&self, builder: &mut Builder) {
        let shared = self.queues.values().filter(|queues| queues.iter().any(|queue| queue.pid != queues[0].pid));
        shared.flatten().for_each(|&Queue { track, pid }| builder.track_mut(track).name += &format!(" of {pid}"));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vulkan_finds_the_gpu_that_was_sampled_and_no_other() {
        let mut builder = Builder::temporary().unwrap();
        let mut devices = Devices::default();
        let mut identify = |identity: &str, vendor: &str, address: &str| {
            let gpu = Description {
                identity: identity.into(),
                vendor: vendor.into(),
                model: "GPU".into(),
                address: address.into(),
            };
            devices.identify([(0, gpu)].into(), &mut builder)[&0]
        };
        let uuid = |digit: &str| digit.repeat(32);
        let intel = identify(&uuid("1"), "Intel", "0000:00:02.0");
        let mali = identify("Mali-G710", "Arm", "");
        let nvidia = identify(&uuid("2"), "NVIDIA", "");

        assert_eq!(identify(&uuid("3"), "Intel", "0000:00:02.0"), intel);
        assert_ne!(identify(&uuid("4"), "Intel", "0000:03:00.0"), intel);
        assert_eq!(identify(&uuid("5"), "Arm", "?"), mali);
        assert_eq!(identify(&uuid("2"), "NVIDIA", "0000:41:00.0"), nvidia);
        assert_ne!(identify(&uuid("6"), "NVIDIA", "0000:42:00.0"), nvidia);
    }
}
