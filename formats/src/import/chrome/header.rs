//! What the members beside `traceEvents` say of the run. Only named facts are kept: the others may hold the
//! environment, a dump of the host or source code.

use serde_json::Value;

use super::json::{Cursor, Scan, number};
use crate::{Builder, Device, Properties};

#[derive(Default)]
pub(super) struct Header {
    properties: Properties,
    devices: Vec<Value>,
    /// The vendor whose profiler wrote the file.
    vendor: &'static str,
    /// Members that hold events in a form that is not read, and their offsets.
    unread: Vec<(&'static str, usize)>,
}

impl Header {
    pub fn member(&mut self, cursor: &mut Cursor<'_>, key: &[u8]) -> Scan<()> {
        match key {
            b"deviceProperties" => {
                if let Value::Array(devices) = tree(cursor)? {
                    self.devices = devices;
                }
            }
            b"baseTimeNanoseconds" => self.set("clock_base_ns", number::integer(&cursor.scalar()?)),
            b"beginningOfTime" => self.set("clock_base_ns", number::microseconds(&cursor.scalar()?)),
            b"viztracer_metadata" => self.set("clock_base_ns", tree(cursor)?["baseTimeNanoseconds"].as_i64()),
            b"distributedInfo" => {
                let info = tree(cursor)?;
                self.set("rank", integer(&info["rank"]));
                self.set("world_size", integer(&info["world_size"]));
            }
            b"cuda_driver_version" | b"cuda_runtime_version" | b"hip_driver_version" | b"hip_runtime_version" => {
                self.vendor = if key.starts_with(b"hip") { "AMD" } else { "NVIDIA" };
                self.set(&String::from_utf8_lossy(key), number::integer(&cursor.scalar()?));
            }
            _ => {
                let start = cursor.at;
                cursor.skip()?;
                let is_empty = cursor.bytes[start..cursor.at].trim_ascii().len() <= "null".len();
                let name = ["systemTraceEvents", "samples"].into_iter().find(|name| name.as_bytes() == key);
                self.unread.extend(name.filter(|_| !is_empty).map(|name| (name, start)));
            }
        }
        Ok(())
    }

    fn set(&mut self, name: &str, value: Option<impl ToString>) {
        self.properties.extend(value.map(|value| (name.to_owned(), value.to_string())));
    }

    pub fn describe_run(&self, builder: &mut Builder) {
        builder.properties_mut().insert("source".to_owned(), "Chrome trace JSON".to_owned());
        builder.properties_mut().extend(self.properties.clone());
        for (name, offset) in &self.unread {
            builder.warn("section_skipped", 1, || format!("`{name}` is not read (at byte {offset})"));
        }
    }

    /// A lookup of devices by the number that events give them.
    pub fn devices(&self) -> impl Fn(Option<i64>) -> Device {
        let by_id: foldhash::HashMap<_, _> = self.devices.iter().map(|entry| (integer(&entry["id"]), entry)).collect();
        // ROCm numbers its GPUs after the CPUs in events but from 0 here, which is harmless if they are all alike.
        let alike =
            self.devices.first().filter(|first| self.devices.iter().all(|other| other["name"] == first["name"]));
        move |number| self.device(by_id.get(&number).copied().or(alike).unwrap_or(&Value::Null))
    }

    fn device(&self, entry: &Value) -> Device {
        let text = |key: &str| super::vocabulary::shortened(entry[key].as_str().unwrap_or_default().trim());
        let figure = |key: &str| entry[key].as_f64().filter(|&figure| figure > 0.0);
        let named = |words: &[&str]| words.iter().any(|word| text("name").contains(word));
        let vendor = match text("vendor") {
            "" if named(&["NVIDIA", "Tesla", "GeForce", "Quadro", "A100", "V100"]) => "NVIDIA",
            "" if named(&["AMD", "Radeon", "Instinct"]) || figure("warpSize") == Some(64.0) => "AMD",
            "" if named(&["Intel"]) => "Intel",
            "" => self.vendor,
            given => given,
        };
        let mut device = Device::new(vendor, text("name"));
        let constants = [
            ("cores", figure("numSms")),
            ("max_warps_per_core", figure("maxThreadsPerMultiprocessor").zip(figure("warpSize")).map(|(a, b)| a / b)),
            ("core_clock", figure("clockRate").map(|kilohertz| kilohertz * 1e3)),
            ("memory_clock", figure("memoryClockRate").map(|kilohertz| kilohertz * 1e3)),
            ("memory_bus_bits", figure("memoryBusWidth")),
            ("peak_bandwidth", figure("peakBandwidth")),
            ("memory_bytes", figure("totalGlobalMem")),
        ];
        device.constants.extend(constants.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))));
        // ROCm fills these in too, with numbers that would pass for those of an NVIDIA part.
        if let (Some(major), Some(minor)) = (integer(&entry["computeMajor"]), integer(&entry["computeMinor"]))
            && vendor != "AMD"
        {
            device.properties.insert("compute_capability".to_owned(), format!("{major}.{minor}"));
        }
        device
    }
}

fn tree(cursor: &mut Cursor<'_>) -> Scan<Value> {
    /// Real ones are a few kilobytes, and a tree is many times larger than its text.
    const MAX_BYTES: usize = 1 << 20;
    let mut text = String::new();
    cursor.compact(&mut text, true)?;
    Ok(if text.len() > MAX_BYTES { Value::Null } else { serde_json::from_str(&text).unwrap_or_default() })
}

fn integer(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| value.as_str()?.parse().ok())
}
