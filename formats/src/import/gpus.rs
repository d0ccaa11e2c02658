//! The devices and tracks of a table whose cells name GPUs and streams.

use foldhash::HashMap;

use crate::{Builder, Device, DeviceId, TrackId, TrackKind};

/// A device's property: its number among its machine's GPUs.
pub(super) const INDEX: &str = "index";
/// A device's property: its unique id, which says that two files measured the same one.
pub(super) const UUID: &str = "uuid";

#[derive(Default)]
pub(super) struct Gpus {
    ids: HashMap<String, usize>,
    /// It is not in `ids`: glibc is very slow to compare empty strings, whose pointers dangle.
    unnamed: Option<usize>,
    gpus: Vec<GpuTracks>,
}

struct GpuTracks {
    device: DeviceId,
    track: Option<TrackId>,
    streams: HashMap<String, TrackId>,
}

impl Gpus {
    /// The device that a cell names. Where the table names none, the cell is empty.
    pub fn device(&mut self, builder: &mut Builder, name: &str) -> DeviceId {
        self.gpu(builder, name).device
    }

    /// The track of a stream, under that of its GPU.
    pub fn stream(&mut self, builder: &mut Builder, gpu_name: &str, name: &str) -> TrackId {
        let gpu = self.gpu(builder, gpu_name);
        if let Some(&track) = gpu.streams.get(name) {
            return track;
        }
        let parent = *gpu.track.get_or_insert_with(|| {
            let name = if gpu_name.is_empty() { "0" } else { gpu_name };
            let track = numbered_track(builder, None, TrackKind::Gpu, "GPU", name);
            builder.track_mut(track).device = Some(gpu.device);
            track
        });
        let track = numbered_track(builder, Some(parent), TrackKind::Queue, "stream", name);
        *gpu.streams.entry(name.to_owned()).or_insert(track)
    }

    fn gpu(&mut self, builder: &mut Builder, name: &str) -> &mut GpuTracks {
        let known = if name.is_empty() { self.unnamed } else { self.ids.get(name).copied() };
        let position = known.unwrap_or_else(|| {
            let mut device = Device::default();
            device.properties.extend(whole_number(name).map(|index| (INDEX.into(), index.to_string())));
            self.gpus.push(GpuTracks { device: builder.device(device), track: None, streams: HashMap::default() });
            let position = self.gpus.len() - 1;
            if name.is_empty() {
                *self.unnamed.insert(position)
            } else {
                *self.ids.entry(name.to_owned()).or_insert(position)
            }
        });
        &mut self.gpus[position]
    }
}

/// Data frames turn a column of integers into `7.0` once it has a blank.
fn whole_number(text: &str) -> Option<i64> {
    text.split_once(['.', ','])
        .filter(|(_, part)| part.bytes().all(|byte| byte == b'0'))
        .map_or(text, |(whole, _)| whole)
        .parse()
        .ok()
}

fn numbered_track(builder: &mut Builder, parent: Option<TrackId>, kind: TrackKind, noun: &str, name: &str) -> TrackId {
    let number = whole_number(name);
    let name = match number {
        Some(number) => format!("{noun} {number}"),
        None if name.to_lowercase().starts_with(&noun.to_lowercase()) => name.to_owned(),
        None => format!("{noun} {name}").trim_end().to_owned(),
    };
    let track = builder.track(parent, kind, name);
    builder.track_mut(track).number = number;
    track
}
