//! The small, variable part of a trace. This is the only use of bincode.
//!
//! bincode is positional: any change to these types, or to the model types in them, needs a new format version.

use serde::{Deserialize, Serialize};

use crate::{Counter, Device, GpuTotals, Properties, TimeRange, Track, Warning};

/// Stops a forged length from taking the machine's memory.
const LIMIT: usize = 1 << 29;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Metadata {
    pub range: TimeRange,
    pub gpu: GpuTotals,
    pub properties: Properties,
    pub devices: Vec<Device>,
    pub tracks: Vec<Track>,
    pub counters: Vec<Counter>,
    pub warnings: Vec<Warning>,
}

impl Metadata {
    pub fn encode(&self) -> std::io::Result<Vec<u8>> {
        bincode::serde::encode_to_vec(self, bincode::config::standard()).map_err(std::io::Error::other)
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, String> {
        let config = bincode::config::standard().with_limit::<LIMIT>();
        let (mut metadata, _): (Self, _) =
            bincode::serde::decode_from_slice(bytes, config).map_err(|error| error.to_string())?;
        metadata.range = TimeRange::new(metadata.range.start, metadata.range.end);
        metadata.check_references()?;
        Ok(metadata)
    }

    fn check_references(&self) -> Result<(), String> {
        let known = |device: Option<crate::DeviceId>| device.is_none_or(|id| id.index() < self.devices.len());
        for (index, track) in self.tracks.iter().enumerate() {
            if track.parent.is_some_and(|parent| parent.index() >= index) || !known(track.device) {
                return Err(format!("track {index} has a parent or device that does not exist"));
            }
        }
        for (index, counter) in self.counters.iter().enumerate() {
            if counter.track.is_some_and(|track| track.index() >= self.tracks.len()) || !known(counter.device) {
                return Err(format!("counter {index} has a track or device that does not exist"));
            }
        }
        Ok(())
    }
}
