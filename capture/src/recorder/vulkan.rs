//! Has Vulkan's loader put the collector among the program's layers.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;

use super::folder::{COLLECTOR_NAME, MANIFEST_NAME};
use crate::VulkanExtras;
use crate::journal::layout::{VULKAN_VARIABLE, vulkan_extra};

const LAYER: &str = "VK_LAYER_KERNSCOPE_record";
/// Folders of layers beyond the system's. Loaders before 1.3.207 do not know it.
pub const ADDED_FOLDERS: &str = "VK_ADD_LAYER_PATH";
/// Folders in place of all others.
pub const ONLY_FOLDERS: &str = "VK_LAYER_PATH";
const LAYERS: &str = "VK_INSTANCE_LAYERS";
/// Without it, a release build of wgpu keeps its labels from Vulkan.
const WGPU_LABELS: &str = "WGPU_DEBUG";

impl VulkanExtras {
    pub(super) fn ask(self, command: &mut Command) {
        let bits = u8::from(self.draws) * vulkan_extra::DRAWS
            + u8::from(self.statistics) * vulkan_extra::STATISTICS
            + u8::from(self.barriers) * vulkan_extra::BARRIERS;
        command.env(VULKAN_VARIABLE, bits.to_string());
    }
}

/// Writes the layer's manifest beside the collector, and names it to the program.
pub fn inject(collector: &Path, command: &mut Command) -> std::io::Result<()> {
    let manifest = format!(
        r#"{{"file_format_version": "1.2.1", "layer": {{"name": "{LAYER}", "type": "GLOBAL",
            "library_path": "./{COLLECTOR_NAME}", "library_arch": "64", "api_version": "1.4.0",
            "implementation_version": "1", "description": "Records GPU work for kernscope"}}}}"#
    );
    std::fs::write(collector.with_file_name(MANIFEST_NAME), manifest)?;
    let folders = if env::var_os(ONLY_FOLDERS).is_some() { ONLY_FOLDERS } else { ADDED_FOLDERS };
    command.env(folders, appended(folders, collector.parent().unwrap_or(collector).as_os_str()));
    // Last, it is nearest the driver, and times what the user's own layers add too.
    command.env(LAYERS, appended(LAYERS, LAYER.as_ref()));
    if env::var_os(WGPU_LABELS).is_none() {
        // Not 1, which has wgpu's Python package look for a debug library that it does not ship.
        command.env(WGPU_LABELS, "true");
    }
    Ok(())
}

/// The list in `variable`, with `item` at its end unless it is there already.
fn appended(variable: &str, item: &OsStr) -> OsString {
    let Some(mut list) = env::var_os(variable).filter(|list| !list.is_empty()) else { return item.into() };
    if env::split_paths(&list).all(|own| own != item) {
        list.extend([":".as_ref(), item]);
    }
    list
}
