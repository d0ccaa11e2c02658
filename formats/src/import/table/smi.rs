//! What is special about the logs of `nvidia-smi --query-gpu=... --format=csv`.

use super::column_of;
use crate::Device;
use crate::import::gpus::UUID;
use crate::import::text::{Heading, Row, Unit};

const FIELD_GROUPS: [&str; 8] =
    ["utilization.", "memory.", "power.", "clocks.", "temperature.", "fan.", "pcie.link.", "clocks_"];

/// Squashed headings of what describes a GPU and is no measurement, and the device's property for each.
const DESCRIPTIONS: [(&[&str], &str); 6] = [
    (&["uuid", "gpuuuid"], UUID),
    (&["pcibusid", "gpubusid"], "pci_bus_id"),
    (&["serial", "gpuserial"], "serial"),
    (&["driverversion"], "driver"),
    (&["vbiosversion"], "vbios"),
    (&["computecap"], "compute_capability"),
];

pub(super) fn has_fields(headings: &[Heading]) -> bool {
    headings.iter().any(|heading| {
        let name = heading.name.to_ascii_lowercase();
        FIELD_GROUPS
            .iter()
            .any(|group| name.strip_prefix(group).is_some_and(|rest| rest.starts_with(char::is_alphabetic)))
    })
}

/// The columns that say which GPU a row is about.
pub(super) struct Identity {
    /// The one that best tells GPUs apart.
    pub key: Option<usize>,
    model: Option<usize>,
    properties: Vec<(usize, &'static str)>,
}

impl Identity {
    pub fn of(headings: &[Heading]) -> Self {
        let keys = ["index", "uuid", "gpuuuid", "pcibusid", "gpubusid", "serial", "gpuserial", "name", "gpuname"];
        let properties = DESCRIPTIONS.iter().filter_map(|&(keys, name)| Some((column_of(headings, keys)?, name)));
        Self {
            key: column_of(headings, &keys),
            model: column_of(headings, &["name", "gpuname"]),
            properties: properties.collect(),
        }
    }

    pub fn includes(&self, column: usize) -> bool {
        [self.key, self.model].contains(&Some(column)) || self.properties.iter().any(|&(own, _)| own == column)
    }

    pub fn describe(&self, row: &Row, device: &mut Device) {
        device.vendor = "NVIDIA".into();
        device.model = row.optional(self.model).into();
        let known = self.properties.iter().map(|&(column, name)| (name, row.get(column)));
        let known = known.filter(|(_, value)| !value.is_empty() && !value.contains("N/A"));
        device.properties.extend(known.map(|(name, value)| (name.into(), value.into())));
    }
}

/// Temperatures are the only fields whose headings lack their unit.
pub(super) fn unit(field: &str) -> Option<Unit> {
    field.starts_with("temperature.").then(|| Unit::parse("°C"))
}

/// The number for a state: `P2`, `Active`, or a mask in hexadecimal.
pub(super) fn state(text: &str) -> Option<u64> {
    match text.to_ascii_lowercase().as_str() {
        "active" | "enabled" | "yes" => Some(1),
        "not active" | "disabled" | "no" => Some(0),
        text => match text.strip_prefix("0x") {
            Some(mask) => u64::from_str_radix(mask, 16).ok(),
            None => text.strip_prefix('p')?.parse().ok(),
        },
    }
}
