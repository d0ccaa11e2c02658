//! The start screen.

use eframe::egui::{self, RichText};

use super::app::App;
use super::opening::Place;
use super::source::Source;
use super::style::{self, faint};
use crate::view::names::{elide, printable};

const WIDTH: f32 = 560.0;
const RECENT: usize = 6;

macro_rules! recording {
    ($name:literal) => {
        Source::Example($name, include_bytes!(concat!("../../../assets/recordings/", $name, ".kscope")))
    };
}

const CARELESS_LOOP: Source = recording!("careless_loop");
const KNOWN_WORK: Source = recording!("known_work");

/// A title, a description, and the runs.
type Example = (&'static str, &'static str, fn() -> Vec<Source>);

/// Real recordings, so that someone without a GPU sees real counters at once.
const EXAMPLES: [Example; 7] = [
    ("A slow training loop", "four mistakes, and no annotations", || vec![CARELESS_LOOP]),
    ("That loop, mended", "before and after", || vec![CARELESS_LOOP, recording!("careful_loop")]),
    ("Five CUDA kernels", "each with a different limit", || vec![KNOWN_WORK]),
    ("Why kernels stall", "the same five, by reason and source line", || vec![recording!("known_work_stalls")]),
    ("PyTorch training", "a few steps of a transformer", || vec![recording!("train_step")]),
    ("A Vulkan scene", "dispatches, passes and their labels", || vec![recording!("vulkan_scene")]),
    ("A regression", "two runs side by side", || vec![KNOWN_WORK, recording!("known_work_slow")]),
];

pub fn show(app: &mut App, ui: &mut egui::Ui) {
    let room = ui.available_size();
    let recent = app.store.settings.recent.len().min(RECENT);
    let height = 296.0 + 28.0 * (recent + EXAMPLES.len()) as f32;
    egui::ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        let corner = ui.cursor().min + egui::vec2((room.x - WIDTH).max(24.0), (room.y - height).max(24.0) * 0.8) / 2.0;
        let column = egui::Rect::from_min_size(corner, egui::vec2(WIDTH.min(room.x - 24.0), height));
        ui.scope_builder(egui::UiBuilder::new().max_rect(column), |ui| {
            ui.spacing_mut().item_spacing.y = 7.0;
            ui.label(RichText::new("kernscope").size(28.0));
            ui.label(faint(ui, "Kernels, tasks and hardware counters from one ordinary run."));
            begin(app, ui);
            recent_runs(app, ui);
            examples(app, ui);
            ui.add_space(14.0);
            ui.label(faint(ui, super::keys::in_own_names(ui, "Ctrl+K lists every command, and ? the keys.")));
        });
    });
}

fn begin(app: &mut App, ui: &mut egui::Ui) {
    ui.add_space(14.0);
    ui.horizontal(|ui| {
        if style::main_button(ui, "Record a program…").clicked() {
            app.recording.ask();
        }
        for (name, is_folder) in [("Open files…", false), ("Open a folder…", true)] {
            if ui.button(name).clicked() {
                app.opening.pick(ui, Place::Replace, is_folder);
            }
        }
    });
    if let Some(path) = ui.horizontal(|ui| app.opening.path_field(ui, false)).inner {
        app.load(ui, vec![Source::files([path])], Place::Replace);
    }
    ui.label(faint(ui, "Or drop files here: kernscope, PyTorch, Chrome, Perfetto, Nsight or CSV."));
}

/// A link, and a remark beside it. Returns whether it was followed.
fn entry(ui: &mut egui::Ui, title: &str, remark: &str) -> bool {
    let title = elide(&printable(title), 40).into_owned();
    let remark = faint(ui, elide(&printable(remark), 48));
    egui::Sides::new().shrink_right().truncate().show(ui, |ui| ui.link(title).clicked(), |ui| ui.label(remark)).0
}

fn recent_runs(app: &mut App, ui: &mut egui::Ui) {
    let recent: Vec<_> = app.store.settings.recent.iter().take(RECENT).map(|recent| recent.paths.clone()).collect();
    if !recent.is_empty() {
        style::section(ui, "Recent");
    }
    for paths in recent {
        let folder =
            paths.first().and_then(|path| path.parent()).map(|folder| folder.to_string_lossy()).unwrap_or_default();
        if entry(ui, &crate::load::title(&paths), &folder) {
            app.load(ui, vec![Source::Files(paths)], Place::Replace);
        }
    }
}

fn examples(app: &mut App, ui: &mut egui::Ui) {
    style::section(ui, "Real recordings to look at");
    for (title, about, sources) in EXAMPLES {
        if entry(ui, title, about) {
            app.load(ui, sources(), Place::Replace);
        }
    }
}
