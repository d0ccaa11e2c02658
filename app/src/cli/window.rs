//! Opening the window from the command line.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};

use super::inputs::Metrics;
use crate::analysis::Run;
use crate::analysis::metrics::Library;

/// Why no window can be opened, if none can.
pub fn obstacle() -> Option<&'static str> {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    if !cfg!(feature = "gui") {
        Some("this kernscope was built without the window")
    } else if cfg!(any(windows, target_os = "macos")) {
        None
    } else {
        (!["DISPLAY", "WAYLAND_DISPLAY", "WAYLAND_SOCKET"].into_iter().any(is_set))
            .then_some("there is no display: neither DISPLAY nor WAYLAND_DISPLAY is set")
    }
}

pub fn open_files(files: &[PathBuf], metrics: &Metrics) -> Result<ExitCode> {
    if let Some(missing) = files.iter().find(|path| !path.exists() && !crate::load::is_unfinished(path)) {
        bail!("{}: no such file or command; see `kernscope --help`", missing.display());
    }
    show(metrics.library()?, None, files).map(|()| ExitCode::SUCCESS)
}

/// Shows a run that is already open, or else `files`.
#[cfg_attr(not(feature = "gui"), expect(unused_variables))]
pub fn show(library: Library, run: Option<Run>, files: &[PathBuf]) -> Result<()> {
    const ADVICE: &str = "`kernscope report FILE`, `compare` and `chart` need no window";
    if let Some(obstacle) = obstacle() {
        bail!("{obstacle}. {ADVICE}");
    }
    #[cfg(feature = "gui")]
    if let Err(error) = crate::ui::run(library, run, files) {
        bail!("cannot open the window ({error}). {ADVICE}");
    }
    Ok(())
}
