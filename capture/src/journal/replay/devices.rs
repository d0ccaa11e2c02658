//! The run's devices and their queues. Several processes and APIs can know one device.

use std::collections::BTreeMap;

use foldhash::HashMap;
use kernscope_formats::{Builder, Device, DeviceId, TrackId, TrackKind};

#[derive(Default)]
pub(super) struct Devices {
    by_identity: HashMap<String, DeviceId>,
    tracks: HashMap<DeviceId, TrackId>,
    /// Each device's queues, with the process that owns them.
    queues: HashMap<DeviceId, Vec<(TrackId, u64)>>,
}

impl Devices {
    /// Finds the devices that a process described by identity, vendor and model.
    pub fn identify(&mut self, described: BTreeMap<u32, [String; 3]>, builder: &mut Builder) -> HashMap<u32, DeviceId> {
        let mut seen: HashMap<String, u32> = HashMap::default();
        let identify = |(number, [mut identity, vendor, model]): (u32, [String; 3])| {
            if identity.is_empty() {
                // With no UUID, the second device of a model in one process is taken for the second in another.
                identity =
                    format!("{model} {}", seen.entry(model.clone()).and_modify(|count| *count += 1).or_default());
            }
            (number, self.find(identity, || Device::new(vendor, model), builder))
        };
        described.into_iter().map(identify).collect()
    }

    pub fn find(&mut self, identity: String, describe: impl FnOnce() -> Device, builder: &mut Builder) -> DeviceId {
        *self.by_identity.entry(identity).or_insert_with(|| builder.device(describe()))
    }

    pub fn add_queue(&mut self, device: DeviceId, pid: u64, noun: &str, number: u64, builder: &mut Builder) -> TrackId {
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
        let queue = builder.track(Some(parent), TrackKind::Queue, format!("{noun} {number}"));
        builder.track_mut(queue).number = Some(number as i64);
        self.queues.entry(device).or_default().push((queue, pid));
        queue
    }

    /// Where processes share a device, its queues say whose they are.
    pub fn name_shared_queues(&self, builder: &mut Builder) {
        let shared = self.queues.values().filter(|queues| queues.iter().any(|(_, pid)| *pid != queues[0].1));
        shared.flatten().for_each(|&(queue, pid)| builder.track_mut(queue).name += &format!(" of {pid}"));
    }
}
