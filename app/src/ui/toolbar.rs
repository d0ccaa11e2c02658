//! The bar along the top.

use eframe::egui::{self, Align, Button, Layout, MenuBar, RichText};

use super::app::App;
use super::bottom::Tab;
use super::opening::Place;
use super::style::faint;
use crate::text::names::{elide, printable};

pub fn show(app: &mut App, ui: &mut egui::Ui) {
    let has_run = app.session.is_some();
    MenuBar::new().ui(ui, |ui| {
        ui.menu_button("File", |ui| {
            if ui.button("Open a typed path…").clicked() {
                app.opening.ask_for_path(Place::Replace);
            }
            if ui.add_enabled(has_run, Button::new("Compare with a typed path…")).clicked() {
                app.opening.ask_for_path(Place::Beside);
            }
            if ui.add_enabled(has_run, Button::new("Close")).clicked() {
                app.session = None;
            }
        });
        ui.menu_button("View", |ui| {
            if let Some(session) = &mut app.session {
                if ui.button("Fit the whole run").clicked() {
                    session.fit(session.extent());
                }
                if ui.button("Fit the kernels").clicked() {
                    session.fit_work();
                }
                ui.separator();
            }
            for (name, theme) in [("Dark", egui::Theme::Dark), ("Light", egui::Theme::Light)] {
                if ui.radio(ui.theme() == theme, name).clicked() {
                    ui.set_theme(theme);
                }
            }
        });
        app.shows_help ^= ui.button("Help").clicked();
        ui.separator();
        if ui.button("Open").clicked() {
            app.opening.pick(ui, Place::Replace);
        }
        if ui.add_enabled(has_run, Button::new("Compare")).on_hover_text("Open a second run beside this one").clicked()
        {
            app.opening.pick(ui, Place::Beside);
        }
        if ui.add_enabled(has_run, Button::new("Export")).clicked() {
            app.export.ask_for_chart(ui);
        }
        app.opening.show_progress(ui);

        let Some(session) = &app.session else { return };
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            let (run, warnings) = (
                &session.side().run,
                session.report.get().map_or(session.side().run.trace.warnings().len(), |report| report.warnings.len()),
            );
            let text = RichText::new(format!("{warnings} warning{}", if warnings == 1 { "" } else { "s" }))
                .color(ui.visuals().warn_fg_color);
            if warnings > 0 && ui.button(text).clicked() {
                app.bottom.tab = Tab::Warnings;
            }
            if let Some(device) = run.trace.devices().first() {
                ui.label(faint(ui, elide(&printable(&device.model), 40)));
            }
            ui.label(elide(&printable(&run.title), 50))
                .on_hover_text(printable(run.trace.properties().get("command").unwrap_or(&run.title)));
        });
    });
}
