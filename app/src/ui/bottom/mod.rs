//! The tabs under the timeline.

mod bookmarks;
mod code;
mod columns;
mod findings;
mod metric_editor;
mod metric_list;
mod remarks;
mod roofline;
mod sheet;
mod table;
mod tasks;
mod tree;

use std::collections::BTreeMap;
use std::sync::Arc;

use eframe::egui::containers::menu::{MenuButton, MenuConfig};
use eframe::egui::{self, Align, Layout, PopupCloseBehavior, ScrollArea, TextEdit};
use kernscope_formats::{Nanos, TimeRange};

use self::code::CodeTab;
pub use self::columns::ColumnChoice;
use self::metric_editor::MetricEditor;
use self::remarks::Remarks;
use self::sheet::Sheet;
use self::table::TableView;
pub use self::table::explain;
use self::tasks::TaskTab;
use super::export::{Export, MakeTable};
use super::job::Job;
use super::session::{Session, Tab};
use super::settings::Settings;
use super::source::Source;
use super::style::{self, faint};
use crate::analysis::compare::Unit;
use crate::analysis::metrics::Library;
use crate::analysis::roofline::Roofline;
use crate::view::table::Heading;
use crate::view::units::counted;

/// What the filter and the buttons beside it need.
const TOOLS_WIDTH: f32 = 316.0;

/// Everything that a sheet is made from.
#[derive(PartialEq)]
struct Ingredients {
    tab: Tab,
    subject: (u64, usize, Nanos, TimeRange),
    is_ready: [bool; 6],
    plotted: Vec<String>,
    columns: ColumnChoice,
}

impl Ingredients {
    fn of(session: &Session, columns: &ColumnChoice) -> Self {
        let side = session.side();
        let found = &session.results;
        Self {
            tab: session.tab,
            subject: (session.revision, session.active, side.origin, session.reported_range()),
            is_ready: [
                found.totals.get().is_some(),
                found.report.get().is_some(),
                found.comparison.get().is_some(),
                found.queues.get().is_some(),
                side.summary.get().is_some(),
                found.summary.get().is_some(),
            ],
            plotted: side.layout.plotted.clone(),
            columns: columns.clone(),
        }
    }
}

#[derive(Default)]
pub struct Bottom {
    pub wants_filter: bool,
    pub table: TableView,
    made_from: Option<Ingredients>,
    /// Of the sheet, before the user's choice among them.
    headings: Vec<Heading>,
    /// Set while the last sheet stands in for one that is being worked out.
    is_stale: bool,
    code: CodeTab,
    tasks: TaskTab,
    editor: MetricEditor,
    remarks: Remarks,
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

impl Bottom {
    pub fn is_busy(&self) -> bool {
        self.table.is_busy()
    }

    /// Moves through the rows of the table or the tree.
    pub fn step(&mut self, by: isize) {
        match self.made_from.as_ref().map(|made| made.tab) {
            Some(Tab::Code(_)) => self.code.step += by,
            Some(Tab::TaskTree) => self.tasks.step += by,
            _ => self.table.step(by),
        }
    }

    pub fn shown_table(&self) -> MakeTable {
        Arc::new(self.table.shown())
    }

    /// Returns a run to put in place of the active one.
    pub fn show(
        &mut self,
        ui: &mut egui::Ui,
        session: &mut Session,
        library: &mut Library,
        export: &mut Export,
        settings: &mut Settings,
    ) -> Option<Source> {
        let choices = &mut settings.columns;
        ui.take_available_space();
        ui.add_space(3.0);
        ui.horizontal(|ui| self.header(ui, session, export, choices));
        let has_page = !session.tab.is_code() || code::controls(ui, session, export);
        session.update(ui);
        self.update_sheet(ui, session, choices.get(session.tab.table_name()).unwrap_or(&ColumnChoice::default()));
        match session.tab {
            _ if !has_page => {}
            Tab::Code(view) => self.code.show(ui, session, view),
            Tab::TaskTree => self.tasks.show(ui, session),
            Tab::Findings => findings::show(ui, session, settings),
            Tab::Metrics => self.editor.show(ui, session, library),
            Tab::Bookmarks => bookmarks::show(ui, session),
            Tab::Roofline => {
                match session.results.report.show(ui).map(|report| Roofline::new(&session.side().run, report)) {
                    Some(Ok(roofline)) => roofline::show(ui, session, &roofline),
                    Some(Err(reason)) => _ = ui.label(faint(ui, format!("There is no roofline: {reason}."))),
                    None => {}
                }
            }
            _ => {
                let replacement = self.remarks.show(ui, session, self.table.is_empty() && !self.is_stale);
                self.rows(ui, session);
                return replacement;
            }
        }
        None
    }

    fn header(
        &mut self,
        ui: &mut egui::Ui,
        session: &mut Session,
        export: &mut Export,
        choices: &mut BTreeMap<String, ColumnChoice>,
    ) {
        let has_table = !matches!(
            session.tab,
            Tab::Findings | Tab::Metrics | Tab::Bookmarks | Tab::Roofline | Tab::Code(_) | Tab::TaskTree
        );
        let room = ui.available_width() - if has_table { TOOLS_WIDTH } else { 0.0 };
        let bar = ScrollArea::horizontal()
            .max_width(room)
            .scroll_bar_visibility(egui::scroll_area::ScrollBarVisibility::AlwaysHidden);
        bar.auto_shrink([false, true]).show(ui, |ui| {
            ui.spacing_mut().item_spacing.x = 2.0;
            let is_new = self.made_from.as_ref().is_some_and(|made| made.tab != session.tab);
            for tab in session.tabs() {
                let button = ui.selectable_value(&mut session.tab, tab, tab.name());
                if is_new && tab == session.tab {
                    button.scroll_to_me(None);
                }
            }
            ui.add(egui::Separator::default().spacing(14.0));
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
            if matches!(session.tab, Tab::Rows(_)) {
                session.results.report.show(ui);
            }
        });
        if has_table {
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                self.tools(ui, export);
                let menu = MenuConfig::new().close_behavior(PopupCloseBehavior::CloseOnClickOutside);
                MenuButton::new("Columns").config(menu).ui(ui, |ui| {
                    choices.entry(session.tab.table_name().into()).or_default().edit(ui, &self.headings);
                });
            });
        }
    }

    fn tools(&mut self, ui: &mut egui::Ui, export: &mut Export) {
        if ui.button("Save").on_hover_text("As CSV, JSON or Markdown").clicked() {
            export.ask_for_table(self.shown_table());
        }
        if ui.button("Copy").on_hover_text("For a spreadsheet").clicked() {
            let context = ui.ctx().clone();
            let table = self.table.shown();
            export.run(Job::start(ui, move |_| {
                let table = table();
                let mut text = Vec::new();
                table.write_separated(b'\t', &mut text)?;
                context.copy_text(String::from_utf8_lossy(&text).into());
                Ok(format!("Copied {}", counted(table.rows.len() as u64, "row")))
            }));
        }
        let field =
            style::named_field(ui, TextEdit::singleline(&mut self.table.filter).desired_width(110.0), "Filter rows");
        if std::mem::take(&mut self.wants_filter) {
            field.request_focus();
        }
    }

    fn update_sheet(&mut self, context: &egui::Context, session: &Session, columns: &ColumnChoice) {
        let ingredients = Ingredients::of(session, columns);
        if self.made_from.as_ref() != Some(&ingredients) {
            let sheet = Sheet::of(session);
            let is_same_tab = self.made_from.as_ref().is_some_and(|made| made.tab == session.tab);
            self.is_stale = sheet.is_none();
            self.made_from = Some(ingredients);
            if sheet.is_some() || !is_same_tab {
                let sheet = sheet.unwrap_or_default();
                self.headings = sheet.headings.clone();
                self.table.set(sheet.with_columns(&columns.shown_keys(&self.headings)));
            }
        }
        self.table.update_order(context);
    }

    fn rows(&mut self, ui: &mut egui::Ui, session: &mut Session) {
        if self.table.is_empty() {
            return;
        }
        if self.is_stale {
            ui.disable();
        }
        let is_chosen = |target: sheet::Target| !self.is_stale && target.is_chosen(session);
        let chosen =
            ScrollArea::horizontal().min_scrolled_height(0.0).show(ui, |ui| self.table.show(ui, is_chosen)).inner;
        if let Some((target, is_twice)) = chosen.filter(|_| !self.is_stale) {
            target.follow(session, is_twice);
        }
    }
}
