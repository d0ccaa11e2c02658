//! The window. A frame only queries and paints; loading and analysis run as jobs.

mod alignment;
mod app;
mod bottom;
mod commands;
mod desktop;
mod export;
mod inspector;
mod job;
mod keys;
mod messages;
mod opening;
mod palette;
mod plots;
mod record;
mod runs;
mod search;
mod session;
mod settings;
mod source;
mod start;
mod style;
mod timeline;
mod toolbar;
mod watch;

use std::path::PathBuf;

use eframe::egui_wgpu::WgpuSetup;
use eframe::{egui, wgpu};

pub use self::app::{App, Startup};
pub use self::session::{Selection, Session};
pub use self::settings::Store;
pub use self::source::Source;
use crate::analysis::Run;
use crate::analysis::metrics::Library;

const USUAL_SIZE: [f32; 2] = [1440.0, 900.0];
const LEAST_SIZE: [f32; 2] = [640.0, 420.0];

/// Shows `run`, or else opens `files`, until the window is closed.
pub fn run(library: Library, run: Option<Run>, files: &[PathBuf]) -> eframe::Result {
    // A run with a file of its own is opened from that, so that it is remembered.
    let ready = run.map(|run| {
        if run.trace.path().ends_with(&run.title) {
            Source::files([run.trace.path().into()])
        } else {
            Source::Ready(run)
        }
    });
    let sources = ready.into_iter().chain(files.iter().map(|file| Source::files([file.clone()]))).collect();
    let kernscope = std::env::current_exe().unwrap_or_else(|_| "kernscope".into());
    let startup = Startup { library, sources, store: Store::standard(), kernscope };

    let size = egui::Vec2::from(startup.store.settings.window.unwrap_or(USUAL_SIZE));
    let viewport = egui::ViewportBuilder::default()
        .with_app_id("kernscope")
        .with_icon(desktop::icon().unwrap_or_default())
        .with_inner_size(size.clamp(LEAST_SIZE.into(), egui::Vec2::splat(4096.0)))
        .with_min_inner_size(LEAST_SIZE);
    let mut options = eframe::NativeOptions { viewport: viewport.with_drag_and_drop(true), ..Default::default() };
    if let WgpuSetup::CreateNew(setup) = &mut options.wgpu_options.wgpu_setup {
        // The fastest GPU is likely the one being measured.
        setup.power_preference = wgpu::PowerPreference::LowPower;
    }
    let create: eframe::AppCreator = Box::new(|creation| Ok(Box::new(App::new(&creation.egui_ctx, startup))));
    desktop::with_window(|| eframe::run_native("kernscope", options, create))
}
