//! The icon, and the habits of each system's desktop.
//!
//! Each system has the same three functions: `with_window` surrounds the window's life, `clicked_files` gives what the
//! desktop has asked it to open, and `install` makes the program known to the desktop, for this user alone.

#[cfg_attr(windows, path = "windows.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(not(any(windows, target_os = "macos")), path = "freedesktop.rs")]
mod system;

use eframe::egui::IconData;
use resvg::{tiny_skia, usvg};

pub use self::system::{clicked_files, install, with_window};

const ICON: &str = include_str!("../../../../assets/kernscope.svg");
const PIXELS: u32 = 128;

pub fn icon() -> Option<IconData> {
    let tree = usvg::Tree::from_str(ICON, &usvg::Options::default()).ok()?;
    let mut pixels = tiny_skia::Pixmap::new(PIXELS, PIXELS)?;
    let scale = PIXELS as f32 / tree.size().width();
    resvg::render(&tree, tiny_skia::Transform::from_scale(scale, scale), &mut pixels.as_mut());
    let plain = pixels.pixels().iter().map(tiny_skia::PremultipliedColorU8::demultiply);
    let rgba = plain.flat_map(|pixel| [pixel.red(), pixel.green(), pixel.blue(), pixel.alpha()]).collect();
    Some(IconData { rgba, width: PIXELS, height: PIXELS })
}
