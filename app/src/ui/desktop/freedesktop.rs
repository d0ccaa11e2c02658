//! Linux's desktops: an entry in the menu of applications.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use eframe::egui;

use super::ICON;

const ENTRY: &str = include_str!("../../../../assets/kernscope.desktop");

pub fn with_window(show: impl FnOnce() -> eframe::Result) -> eframe::Result {
    show()
}

/// They come as arguments, to a process of their own.
pub fn clicked_files(_: &egui::Context) -> Vec<PathBuf> {
    Vec::new()
}

pub fn install(program: &Path) -> Result<String> {
    install_under(&dirs::data_dir().context("there is no home folder")?, program)
}

/// A desktop entry unescapes its value once, and then a quoted argument again.
fn quoted(program: &Path) -> String {
    let escape = |c: char| match c {
        '"' | '`' | '$' => format!("\\\\{c}"),
        '\\' => r"\\\\".into(),
        '%' => "%%".into(),
        _ => c.into(),
    };
    format!("\"{}\"", program.to_string_lossy().chars().map(escape).collect::<String>())
}

/// Writes the entry and its icon under `data`, for this user alone.
fn install_under(data: &Path, program: &Path) -> Result<String> {
    let entry = ENTRY.replace("Exec=kernscope", &format!("Exec={}", quoted(program)));
    let files = [("icons/hicolor/scalable/apps", "kernscope.svg", ICON), ("applications", "kernscope.desktop", &entry)];
    for (folder, name, text) in files {
        let folder = data.join(folder);
        std::fs::create_dir_all(&folder).with_context(|| format!("cannot write {}", folder.display()))?;
        crate::chart::write_whole(&folder.join(name), text.as_bytes())?;
    }
    Ok(format!("kernscope is now among the applications, by way of {}", data.join("applications").display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_entry_names_this_program_and_its_icon_is_drawn() {
        let data = tempfile::tempdir().unwrap();
        install_under(data.path(), Path::new("/opt/my $tools/kernscope")).unwrap();
        let entry = std::fs::read_to_string(data.path().join("applications/kernscope.desktop")).unwrap();
        assert!(entry.contains("\nExec=\"/opt/my \\\\$tools/kernscope\" %F\n") && entry.contains("\nIcon=kernscope\n"));
        assert!(data.path().join("icons/hicolor/scalable/apps/kernscope.svg").exists());
        assert!(super::super::icon().unwrap().rgba.chunks(4).filter(|pixel| pixel[3] == 255).count() > 10_000);
    }
}
