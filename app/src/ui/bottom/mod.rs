//! The tabs under the timeline.

mod bookmarks;
mod code;
mod columns;
mod findings;
mod header;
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
use eframe::egui::{self, PopupCloseBehavior, ScrollArea, TextEdit};
use kernscope_formats::{Nanos, TimeRange};

use self::code::CodeTab;
pub use self::columns::ColumnChoice;
use self::header::Header;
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
use crate::analysis::metrics::Library;
use crate::analysis::roofline::Roofline;
use crate::view::table::Heading;
use crate::view::units::counted;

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
    header: Header,
    code: CodeTab,
    tasks: TaskTab,
    editor: MetricEditor,
    remarks: Remarks,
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
        self.header(ui, session, export, choices);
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
        let is_new_tab = self.made_from.as_ref().is_some_and(|made| made.tab != session.tab);
        let table_name = session.tab.table_name();
        let mut header = self.header;
        let tools = |ui: &mut egui::Ui| {
            self.tools(ui, export);
            let menu = MenuConfig::new().close_behavior(PopupCloseBehavior::CloseOnClickOutside);
            MenuButton::new("Columns").config(menu).ui(ui, |ui| {
                choices.entry(table_name.into()).or_default().edit(ui, &self.headings);
            });
        };
        header.show(ui, session, is_new_tab, has_table.then_some(tools));
        self.header = header;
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
