//! The bar along the top.

use eframe::egui::{self, Align, Button, Label, Layout, MenuBar, RichText};

use super::app::App;
use super::commands::{Command, MENUS};
use super::keys;
use super::opening::Place;
use super::session::{Session, Tab};
use super::source::Source;
use super::style::{self, faint};
use crate::view::names::{elide, printable};

/// In a narrower window the buttons are left to the menus.
const ROOM_FOR_BUTTONS: f32 = 1000.0;
const RECENT: usize = 12;

pub fn show(app: &mut App, ui: &mut egui::Ui) {
    let is_wide = ui.available_width() >= ROOM_FOR_BUTTONS;
    MenuBar::new().ui(ui, |ui| {
        for (index, (name, groups)) in MENUS.into_iter().enumerate() {
            ui.menu_button(name, |ui| {
                let height = ui.content_rect().height() - 50.0;
                egui::ScrollArea::vertical().max_height(height).min_scrolled_height(height).show(ui, |ui| {
                    if index == 0 {
                        recent(app, ui);
                    }
                    menu(app, ui, groups);
                });
            });
        }
        ui.separator();
        if is_wide {
            buttons(app, ui);
            ui.separator();
        }
        if let Some(session) = &mut app.session {
            app.search.show(ui, session, if is_wide { 200.0 } else { 110.0 });
        }
        if app.opening.show_progress(ui) {
            app.messages.add(Ok("Loading was cancelled".into()));
        }
        app.export.show_progress(ui);
        if let Some(session) = &mut app.session {
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                if about_the_run(ui, session) {
                    session.tab = Tab::Warnings;
                    app.store.settings.hides_tables = false;
                }
            });
        }
    });
}

fn menu(app: &mut App, ui: &mut egui::Ui, groups: &[&[Command]]) {
    for (index, group) in groups.iter().enumerate() {
        if index > 0 {
            ui.separator();
        }
        for command in *group {
            let button = Button::new(command.name).right_text(faint(ui, keys::text_of(ui, command)));
            if ui.add_enabled(command.is_possible(app), button).clicked() {
                command.run(app, ui);
            }
        }
    }
}

fn recent(app: &mut App, ui: &mut egui::Ui) {
    let recent: Vec<_> = app.store.settings.recent.iter().take(RECENT).map(|recent| recent.paths.clone()).collect();
    ui.add_enabled_ui(!recent.is_empty(), |ui| {
        ui.menu_button("Recent", |ui| {
            for paths in recent {
                if ui.button(elide(&printable(&crate::load::title(&paths)), 60)).clicked() {
                    app.load(ui, vec![Source::Files(paths)], Place::Replace);
                }
            }
        });
    });
}

fn buttons(app: &mut App, ui: &mut egui::Ui) {
    let has_run = app.session.is_some();
    if ui.add_enabled(!app.recording.is_running(), Button::new("Record")).clicked() {
        app.recording.ask();
    }
    if app.recording.printed.lines.is_some() && ui.button("Output").on_hover_text("Of the last recording").clicked() {
        app.recording.printed.is_open = true;
    }
    if ui.button("Open").clicked() {
        app.opening.pick(ui, Place::Replace, false);
    }
    if ui.add_enabled(has_run, Button::new("Compare")).on_hover_text("Open a second run beside this one").clicked() {
        app.opening.pick(ui, Place::Beside, false);
    }
    if ui.add_enabled(has_run, Button::new("Export")).clicked() {
        app.export.ask_for_chart(ui, app.session.as_ref());
    }
}

/// From the right. Returns whether the warnings were asked for.
fn about_the_run(ui: &mut egui::Ui, session: &Session) -> bool {
    let run = &session.side().run;
    let theme = style::theme(ui);
    let warnings = session.warnings().len();
    let text =
        RichText::new(format!("{warnings} warning{}", if warnings == 1 { "" } else { "s" })).color(theme.warning);
    let is_asked = warnings > 0 && ui.button(text).clicked();
    if session.is_live() {
        ui.colored_label(theme.worse, "live")
            .on_hover_text("The timeline follows the recording while its end is in view");
    }
    if let Some(device) = run.trace.devices().first().filter(|_| ui.available_width() > 360.0) {
        ui.label(faint(ui, elide(&printable(&device.model), 28)));
    }
    if ui.available_width() > 40.0 {
        let about = printable(run.trace.facts().command.unwrap_or(&run.title));
        ui.add(Label::new(printable(&run.title)).truncate().show_tooltip_when_elided(false)).on_hover_text(about);
    }
    is_asked
}
