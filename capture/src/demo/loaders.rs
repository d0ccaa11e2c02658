//! What an API's loader can do, as told by its file.

use std::path::{Path, PathBuf};

/// The file of a library that this process has loaded, by how its name begins.
pub fn mapped(name: &str) -> Option<PathBuf> {
    let maps = std::fs::read_to_string("/proc/self/maps").ok()?;
    let line = maps.lines().find(|line| line.contains(&format!("/{name}")))?;
    Some(line[line.find('/')?..].into())
}

/// Whether a loader reads an environment variable.
pub fn knows(loader: &Path, variable: &str) -> bool {
    std::fs::read(loader).is_ok_and(|bytes| memchr::memmem::find(&bytes, variable.as_bytes()).is_some())
}
