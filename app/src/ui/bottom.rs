//! The tabs under the timeline.

use eframe::egui::{self, Align, Layout, TextEdit};
use kernscope_formats::{GroupId, TimeRange};

use super::export::Export;
use super::metric_editor::MetricEditor;
use super::plots;
use super::session::{Selection, Session};
use super::style::{self, faint};
use super::table::TableView;
use crate::analysis::metrics::Library;
use crate::analysis::report::{By, Report};
use crate::analysis::roofline::Roofline;
use crate::analysis::tables::{comparison_summary, comparison_table, report_table, warnings_table};
use crate::text::quantity::precise_time;
use crate::text::table::Table;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tab {
    /// The session says by what.
    #[default]
    Rows,
    Changes,
    Roofline,
    Metrics,
    Warnings,
}

/// Everything that the shown table was made from.
#[derive(PartialEq)]
struct TableKey {
    tab: Tab,
    subject: (u64, usize, By, TimeRange),
    is_ready: (bool, bool),
    plotted: Vec<String>,
}

#[derive(Default)]
pub struct Bottom {
    pub tab: Tab,
    pub wants_filter: bool,
    filter: String,
    view: TableView,
    /// Each row's group in the active run.
    groups: Vec<Option<GroupId>>,
    made_from: Option<TableKey>,
    editor: MetricEditor,
}

impl Bottom {
    pub fn new(is_comparing: bool) -> Self {
        Self { tab: if is_comparing { Tab::Changes } else { Tab::Rows }, ..Self::default() }
    }

    pub fn show(&mut self, ui: &mut egui::Ui, session: &mut Session, library: &mut Library, export: &mut Export) {
        ui.take_available_space();
        ui.add_space(3.0);
        ui.horizontal(|ui| self.header(ui, session, export));
        session.update(ui);
        match self.tab {
            Tab::Metrics => self.editor.show(ui, session, library),
            Tab::Roofline => {
                if let Some(report) = session.report.show(ui) {
                    match Roofline::new(&session.side().run, report) {
                        Ok(roofline) => plots::roofline(ui, session.side(), &roofline),
                        Err(reason) => _ = ui.label(faint(ui, format!("There is no roofline: {reason}."))),
                    }
                }
            }
            Tab::Rows | Tab::Changes | Tab::Warnings => self.table(ui, session),
        }
    }

    fn header(&mut self, ui: &mut egui::Ui, session: &mut Session, export: &mut Export) {
        if session.sides.len() > 1 {
            ui.selectable_value(&mut self.tab, Tab::Changes, "Changes");
        }
        for (by, name) in [
            (By::Kernel, "Kernels"),
            (By::Task, "Tasks"),
            (By::Marker, "Markers"),
            (By::Copy, "Copies"),
            (By::Call, "Calls"),
        ] {
            if ui.selectable_label(self.tab == Tab::Rows && session.by == by, name).clicked() {
                (self.tab, session.by, session.focus) = (Tab::Rows, by, None);
            }
        }
        if ui.selectable_value(&mut self.tab, Tab::Roofline, "Roofline").clicked() {
            session.by = By::Kernel;
        }
        ui.selectable_value(&mut self.tab, Tab::Metrics, "Metrics");
        ui.selectable_value(&mut self.tab, Tab::Warnings, "Warnings");
        ui.separator();
        if session.sides.len() > 1 && self.tab != Tab::Changes {
            for (side, name) in ["Base", "New"].into_iter().enumerate() {
                if ui.selectable_label(session.active == side, name).clicked() {
                    session.activate(side);
                }
            }
        }
        let scope = match session.reported_range() {
            range if range == TimeRange::ALL || self.tab == Tab::Changes => "for the whole run".into(),
            range => {
                let range = session.side().on_axis(range);
                let [from, to] = [range.start, range.end]
                    .map(|time| precise_time(time, range.duration() / 100, range.end.abs().max(range.start.abs())));
                format!("for the selection, {from} to {to}")
            }
        };
        ui.label(faint(ui, scope));
        if matches!(self.tab, Tab::Rows | Tab::Changes | Tab::Warnings) {
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| self.table_tools(ui, session, export));
        }
    }

    fn table_tools(&mut self, ui: &mut egui::Ui, session: &Session, export: &mut Export) {
        if ui.button("Save").on_hover_text("As CSV, JSON or Markdown").clicked() {
            export.ask_for_table(self.view.visible());
        }
        let mut text = Vec::new();
        if ui.button("Copy").on_hover_text("For a spreadsheet").clicked()
            && self.view.visible().write_separated(b'\t', &mut text).is_ok()
        {
            ui.copy_text(String::from_utf8_lossy(&text).into());
        }
        let field = ui.add(TextEdit::singleline(&mut self.filter).desired_width(130.0));
        if std::mem::take(&mut self.wants_filter) {
            field.request_focus();
        }
        field.labelled_by(ui.label(faint(ui, "Filter")).id);
        if self.tab == Tab::Rows {
            session.report.show(ui);
        }
    }

    fn make_table(&self, session: &Session) -> (Table, Vec<Option<GroupId>>) {
        let (side, report) = (session.side(), session.report.get());
        match (self.tab, session.comparison.get()) {
            (Tab::Changes, None) => Default::default(),
            (Tab::Changes, Some(comparison)) => {
                let groups = comparison
                    .pairs
                    .iter()
                    .map(|pair| [&pair.base, &pair.new][session.active].as_ref().map(|place| place.row.group));
                (comparison_table(comparison), groups.collect())
            }
            (Tab::Warnings, comparison) => {
                let own = report.map_or(side.run.trace.warnings(), |report| &report.warnings);
                (warnings_table(comparison.map_or(own, |comparison| &comparison.warnings)), Vec::new())
            }
            _ => {
                // The file's own totals fill the table at once, and the counters follow.
                let is_instant =
                    report.is_none() && session.reported_range() == TimeRange::ALL && session.by != By::Marker;
                let stored = is_instant.then(|| Report::of_times(&side.run, session.by, TimeRange::ALL));
                let Some(report) = report.or(stored.as_ref()) else { return Default::default() };
                let quantities = &side.run.quantities;
                let measured =
                    quantities.by_interest().into_iter().filter(|&index| !quantities.all[index].is_timed).take(4);
                let columns: Vec<usize> =
                    side.layout.plotted.iter().filter_map(|name| quantities.find(name)).chain(measured).collect();
                (
                    report_table(&side.run, report, &columns, false),
                    report.rows.iter().map(|row| Some(row.group)).collect(),
                )
            }
        }
    }

    fn table(&mut self, ui: &mut egui::Ui, session: &mut Session) {
        let key = TableKey {
            tab: self.tab,
            subject: (session.revision, session.active, session.by, session.reported_range()),
            is_ready: (session.report.get().is_some(), session.comparison.get().is_some()),
            plotted: session.side().layout.plotted.clone(),
        };
        if self.made_from.as_ref() != Some(&key) {
            let (table, groups) = self.make_table(session);
            self.view.set(table);
            (self.groups, self.made_from) = (groups, Some(key));
        }
        if let Some(comparison) = (self.tab == Tab::Changes).then(|| session.comparison.show(ui)).flatten() {
            let leading = comparison
                .pairs
                .iter()
                .find(|pair| pair.is_alarm())
                .map(|pair| format!(" {}.", pair.sentence()))
                .unwrap_or_default();
            ui.label(format!("{}.{leading}", comparison_summary(comparison)));
        }
        if self.view.table.rows.is_empty() {
            if !session.is_pending() && self.tab != Tab::Changes {
                ui.label(faint(
                    ui,
                    if self.tab == Tab::Warnings {
                        "Nothing was lost or repaired.".into()
                    } else {
                        format!("There is no {} here.", session.by.noun())
                    },
                ));
            }
            return;
        }
        let (theme, side, group_of) =
            (style::theme(ui), session.side(), |row: usize| self.groups.get(row).copied().flatten());
        let chosen = session.focus.or(session.selected_span().map(|span| span.group()));
        let selected = chosen.and_then(|group| self.groups.iter().position(|&other| other == Some(group)));
        let swatch = |row| group_of(row).map(|group| side.colour(group, &theme).into());
        let clicked = egui::ScrollArea::horizontal()
            .min_scrolled_height(0.0)
            .show(ui, |ui| self.view.show(ui, &self.filter, selected, swatch))
            .inner;
        if let Some((group, twice)) = clicked.and_then(|(row, twice)| Some((group_of(row)?, twice))) {
            session.focus = Some(group);
            if matches!(session.selection, Selection::Span(_)) {
                session.selection = Some(session.reported_range())
                    .filter(|&range| range != TimeRange::ALL)
                    .map_or(Selection::None, |range| Selection::Range(session.side().on_axis(range)));
            }
            if twice {
                session.step(1);
            }
        }
    }
}
