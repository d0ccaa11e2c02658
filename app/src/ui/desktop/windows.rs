//! Windows: no console behind the window, and a file type in the registry.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use eframe::egui;
use windows_registry::CURRENT_USER;
use windows_sys::Win32::System::Console::{FreeConsole, GetConsoleProcessList};

const FILE_TYPE: &str = "kernscope.trace";

/// This is a console program, so that a shell waits for its commands and shows what they print. Where the manifest is
/// not understood, a double click therefore makes a console, which is closed here.
#[allow(unsafe_code)]
pub fn with_window(show: impl FnOnce() -> eframe::Result) -> eframe::Result {
    // SAFETY: there is room for the one process id that is asked for.
    let has_shell = unsafe { GetConsoleProcessList(&mut 0, 1) } > 1;
    if has_shell {
        return show();
    }
    // SAFETY: std looks its streams up at each use, and ignores those that are gone.
    unsafe { FreeConsole() };
    show().inspect_err(|error| {
        let message = format!("The window cannot be opened: {error}. With WGPU_BACKEND=gl it uses OpenGL.");
        rfd::MessageDialog::new().set_title("kernscope").set_description(message).show();
    })
}

/// They come as arguments, to a process of their own.
pub fn clicked_files(_: &egui::Context) -> Vec<PathBuf> {
    Vec::new()
}

pub fn install(program: &Path) -> Result<String> {
    let values = [
        (FILE_TYPE.to_owned(), "kernscope trace".to_owned()),
        (format!(r"{FILE_TYPE}\shell\open\command"), format!(r#""{}" "%1""#, program.display())),
        (".kscope".to_owned(), FILE_TYPE.to_owned()),
    ];
    for (key, value) in values {
        let key = format!(r"Software\Classes\{key}");
        let written = CURRENT_USER.create(&key).and_then(|key| key.set_string("", value));
        written.with_context(|| format!(r"cannot write HKEY_CURRENT_USER\{key}"))?;
    }
    Ok("A double click on a .kscope file now opens it in kernscope".into())
}
