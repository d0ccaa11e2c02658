//! The window. A frame only queries and paints; loading and analysis run as jobs.

mod alignment;
mod app;
mod bottom;
mod export;
mod inspector;
mod job;
mod keys;
mod metric_editor;
mod opening;
mod plots;
mod session;
mod start;
mod style;
mod table;
mod timeline;
mod toolbar;

use std::path::PathBuf;

use eframe::egui_wgpu::WgpuSetup;
use eframe::{egui, wgpu};

pub use self::app::App;
pub use self::session::{Selection, Session};
use crate::analysis::Run;
use crate::analysis::metrics::Library;

/// Shows `run`, or else opens `files`, until the window is closed.
pub fn run(library: Library, run: Option<Run>, files: &[PathBuf]) -> eframe::Result {
    let viewport = egui::ViewportBuilder::default()
        .with_app_id("kernscope")
        .with_inner_size([1440.0, 900.0])
        .with_min_inner_size([720.0, 480.0]);
    let mut options = eframe::NativeOptions { viewport: viewport.with_drag_and_drop(true), ..Default::default() };
    if let WgpuSetup::CreateNew(setup) = &mut options.wgpu_options.wgpu_setup {
        // The fastest GPU is likely the one being measured.
        setup.power_preference = wgpu::PowerPreference::LowPower;
    }
    eframe::run_native(
        "kernscope",
        options,
        Box::new(|creation| Ok(Box::new(App::new(&creation.egui_ctx, library, run, files)))),
    )
}
