//! The tabs above the tables, and what a table covers. Where one line has no room for both, they take two.

use std::sync::Arc;

use eframe::egui::scroll_area::ScrollBarVisibility;
use eframe::egui::{self, Align, Layout, ScrollArea};

use crate::analysis::compare::Unit;
use crate::ui::session::{Session, Tab};
use crate::ui::style::{self, faint};

/// What the filter and the buttons beside it need.
const TOOLS_WIDTH: f32 = 316.0;
const SEPARATOR_WIDTH: f32 = 14.0;

/// The widths are those of the frame before.
#[derive(Clone, Copy, Default)]
pub(super) struct Header {
    tabs_width: f32,
    choices_width: f32,
}

impl Header {
    pub fn show(
        &mut self,
        ui: &mut egui::Ui,
        session: &mut Session,
        is_new_tab: bool,
        tools: Option<impl FnOnce(&mut egui::Ui)>,
    ) {
        let width = ui.available_width();
        let room = width - if tools.is_some() { TOOLS_WIDTH } else { 0.0 };
        let is_crowded = |header: &Self| header.tabs_width + SEPARATOR_WIDTH + header.choices_width > room;
        let has_two_lines = is_crowded(self);
        if has_two_lines {
            ui.horizontal(|ui| strip(ui, "tabs", width, |ui| self.tabs(ui, session, is_new_tab)));
        }
        ui.horizontal(|ui| {
            strip(ui, "choices", room, |ui| {
                if !has_two_lines {
                    self.tabs(ui, session, is_new_tab);
                    ui.add(egui::Separator::default().spacing(SEPARATOR_WIDTH));
                }
                self.choices(ui, session);
            });
            if let Some(tools) = tools {
                ui.with_layout(Layout::right_to_left(Align::Center), tools);
            }
        });
        if is_crowded(self) != has_two_lines {
            ui.request_repaint();
        }
    }

    fn tabs(&mut self, ui: &mut egui::Ui, session: &mut Session, is_new_tab: bool) {
        let left = ui.cursor().left();
        for tab in session.tabs() {
            let button = ui.selectable_value(&mut session.tab, tab, tab.name());
            if is_new_tab && tab == session.tab {
                button.scroll_to_me(None);
            }
        }
        self.tabs_width = (ui.cursor().left() - left).round();
    }

    fn choices(&mut self, ui: &mut egui::Ui, session: &mut Session) {
        let left = ui.cursor().left();
        if session.sides.len() > 1 && session.tab != Tab::Changes {
            for (side, name) in ["Base", "New"].into_iter().enumerate() {
                if ui.selectable_label(session.active == side, name).clicked() {
                    session.activate(side);
                }
            }
        }
        for &(page, name) in session.tab.pages() {
            ui.selectable_value(&mut session.tab, page, faint(ui, name));
        }
        ui.spacing_mut().item_spacing.x = 12.0;
        ui.label(faint(ui, scope(session)));
        if session.selected_range().is_some() && style::sign_button(ui, "×", "Clear the selection").clicked() {
            session.clear_selection();
        }
        // The progress comes and goes, and should not move the table.
        self.choices_width = (ui.cursor().left() - left).round();
        if matches!(session.tab, Tab::Rows(_)) {
            session.results.report.show(ui);
        }
    }
}

/// It scrolls if even a line of its own is too short.
fn strip(ui: &mut egui::Ui, name: &str, width: f32, content: impl FnOnce(&mut egui::Ui)) {
    let area = ScrollArea::horizontal().id_salt(name).max_width(width).auto_shrink([false, true]);
    area.scroll_bar_visibility(ScrollBarVisibility::AlwaysHidden).show(ui, |ui| {
        ui.spacing_mut().item_spacing.x = 2.0;
        content(ui);
    });
}

fn scope(session: &Session) -> String {
    let lists_all_steps = || {
        session
            .summary_with_steps()
            .zip(session.side().summary.get())
            .is_some_and(|(shown, whole)| Arc::ptr_eq(shown, whole))
    };
    let compares_steps = || session.results.comparison.get().is_some_and(|comparison| comparison.unit != Unit::Run);
    match session.tab {
        Tab::Changes if compares_steps() => "for one steady step".into(),
        Tab::Changes => "for the whole run".into(),
        Tab::Findings if session.selected_range().is_none() => {
            if session.side().steady().is_some() { "for the steady state" } else { "for the whole run" }.into()
        }
        Tab::Steps if lists_all_steps() => "for the whole run".into(),
        _ => session.scope_words(),
    }
}
