//! The start screen.

use eframe::egui::{self, RichText};

use super::opening::{Opening, Place, Source};
use super::style::faint;
use crate::analysis::metrics::Library;

macro_rules! recording {
    ($name:literal) => {
        Source::Example($name, include_bytes!(concat!("../../../assets/recordings/", $name, ".kscope")))
    };
}

const KNOWN_WORK: Source = recording!("known_work");

/// A title, a description, and the runs.
type Example = (&'static str, &'static str, fn() -> Vec<Source>);

/// Real recordings, so that someone without a GPU sees real counters at once.
const EXAMPLES: [Example; 3] = [
    ("Five CUDA kernels", "each with a different limit", || vec![KNOWN_WORK]),
    ("PyTorch training", "a few steps of a transformer", || vec![recording!("train_step")]),
    ("A regression", "two runs side by side", || vec![KNOWN_WORK, recording!("known_work_slow")]),
];

pub fn show(ui: &mut egui::Ui, opening: &mut Opening, library: &Library) {
    let column = egui::Rect::from_center_size(ui.max_rect().center(), egui::vec2(500.0, 400.0));
    ui.scope_builder(egui::UiBuilder::new().max_rect(column), |ui| {
        ui.spacing_mut().item_spacing.y = 8.0;
        ui.label(RichText::new("kernscope").size(28.0));
        ui.label(faint(ui, "Kernels, tasks and hardware counters from one ordinary run."));
        ui.add_space(14.0);
        ui.heading("Open a run");
        ui.horizontal(|ui| {
            if ui.button("Choose files…").clicked() {
                opening.pick(ui, Place::Replace);
            }
            opening.path_field(ui, Place::Replace, library, false);
        });
        ui.label(faint(ui, "Or drop files here: kernscope, PyTorch, Chrome, Perfetto, Nsight or CSV."));
        ui.add_space(14.0);
        ui.heading("Record one");
        ui.add(egui::Label::new(RichText::new("kernscope record --open -- YOUR PROGRAM").monospace()).selectable(true));
        ui.add_space(14.0);
        ui.heading("Look at a real recording");
        egui::Grid::new("examples").spacing([12.0, 8.0]).show(ui, |ui| {
            for (title, about, sources) in EXAMPLES {
                if ui.add_sized([150.0, 22.0], egui::Button::new(title)).clicked() {
                    opening.load(ui, sources(), Place::Replace, library);
                }
                ui.label(faint(ui, about));
                ui.end_row();
            }
        });
    });
}
