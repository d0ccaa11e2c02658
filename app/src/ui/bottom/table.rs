//! A sortable, filterable view of a sheet. Only the visible rows are laid out.

use std::sync::Arc;

use eframe::egui::{self, Align, Label, Layout, RichText, Sense};
use egui_extras::{Column, TableBuilder, TableRow};

use super::sheet::{Sheet, Target};
use crate::analysis::search::Needle;
use crate::analysis::{Basis, Estimate};
use crate::chart::theme::Theme;
use crate::ui::job::{Cached, drop_later};
use crate::ui::style;
use crate::view::Word;
use crate::view::names::{elide, printable};
use crate::view::table::{Cell, Heading, Table};
use crate::view::units::{percent, value};

const ROW: f32 = 20.0;
/// A longer sheet is sorted and filtered in a job.
const ARRANGED_AT_ONCE: usize = 2000;
/// Keeps text from reading as the unit of the number before it.
const INDENT: f32 = 8.0;

/// The column, and whether it descends.
type Sort = Option<(usize, bool)>;

#[derive(Default)]
pub struct TableView {
    pub filter: String,
    sheet: Sheet,
    /// Counts the sheets.
    serial: u64,
    /// With none, the sheet keeps its own order.
    sort: Sort,
    arranging: Cached<(u64, Sort, String), Arc<[usize]>>,
    /// The rows that are shown; `None` for all, in their own order.
    order: Option<Arc<[usize]>>,
    /// The place of the row that was chosen last, and a move from there that a key has asked for.
    chosen: Option<usize>,
    step: isize,
}

/// How a value was obtained, in words.
pub fn explain(estimate: &Estimate, unit: &str) -> String {
    let Some(basis) = estimate.basis else { return crate::view::report::absence(estimate.withheld).into() };
    let mut text = basis.word().to_owned();
    for (words, ends) in [(["between", "and"], estimate.interval()), (["from", "to"], estimate.min.zip(estimate.max))] {
        if let Some((low, high)) = ends.filter(|(low, high)| low < high) {
            text += &format!(", {} {} {} {}", words[0], value(low, unit), words[1], value(high, unit));
        }
    }
    if let Some(share) = estimate.coverage.filter(|_| estimate.is_partial()) {
        text += &format!(", for {} of the time", percent(share * 100.0));
    }
    printable(&text).into_owned()
}

fn arrange(sheet: &Sheet, sort: Sort, filter: &str) -> Arc<[usize]> {
    let needle = Needle::new(filter);
    let matches = |cell: &Cell| matches!(cell, Cell::Text(text) | Cell::Name { full: text, .. } if needle.is_in(text));
    let mut order: Vec<usize> =
        (0..sheet.len).filter(|&row| needle.is_empty() || (sheet.cells)(row).iter().any(matches)).collect();
    let Some((column, descends)) = sort.filter(|_| sheet.len > 0) else { return order.into() };
    let cell = |row: usize| (sheet.cells)(row).swap_remove(column);
    if cell(0).is_numeric() {
        // Missing values go last either way.
        let key = |row| cell(row).number().map_or(f64::INFINITY, |number| if descends { -number } else { number });
        let mut keyed: Vec<(f64, usize)> = order.iter().map(|&row| (key(row), row)).collect();
        keyed.sort_by(|a, b| a.0.total_cmp(&b.0));
        return keyed.into_iter().map(|(_, row)| row).collect();
    }
    order.sort_by_cached_key(|&row| cell(row).shown().to_lowercase());
    if descends {
        order.reverse();
    }
    order.into()
}

fn align(ui: &mut egui::Ui, column: usize, cell: &Cell, add: impl FnOnce(&mut egui::Ui)) {
    if cell.is_numeric() {
        ui.with_layout(Layout::right_to_left(Align::Center), add);
        return;
    }
    ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
        ui.add_space(if column > 0 { INDENT } else { 0.0 });
        add(ui);
    });
}

fn width_of(heading: &Heading) -> f32 {
    match heading.key.as_str() {
        "message" => 800.0,
        "blocked_in" | "launched_in" | "track" => 190.0,
        "shape" => 330.0,
        "inside" | "mostly" => 210.0,
        "memory" => 160.0,
        "moved_bytes_per_second" => 86.0,
        "line" | "waits_for" => 148.0,
        "cause" | "function" | "host" => 124.0,
        "limit" | "verdict" => 82.0,
        _ => (heading.title.chars().count() as f32 * 6.5 + 18.0).max(74.0),
    }
}

/// The first one, of names, takes the room that the others leave.
fn columns(headings: &[Heading], room: f32, gap: f32) -> impl Iterator<Item = Column> {
    let others = headings.iter().skip(1).map(width_of);
    let first =
        (room - others.clone().map(|width| width + gap).sum::<f32>() - 2.0 * gap).clamp((room * 0.3).min(240.0), 520.0);
    [first].into_iter().chain(others).map(|width| Column::initial(width).at_least(40.0).clip(true))
}

fn cell_text(ui: &egui::Ui, cell: &Cell, key: &str, theme: &Theme) -> RichText {
    let text = match cell {
        // Kernels often differ at the end, so a name loses its middle.
        Cell::Name { .. } => RichText::new(style::fitted(ui, &cell.shown(), &style::TEXT, ui.available_width())),
        _ => RichText::new(cell.shown()),
    };
    match (cell, key) {
        (Cell::Value(estimate, _), _) if estimate.is_estimated() => text.italics(),
        (Cell::Value(estimate, _), _) if estimate.basis == Some(Basis::Measured) => text.color(theme.accent),
        (Cell::Text(verdict), "verdict") if verdict == "slower" => text.color(theme.worse),
        (Cell::Text(verdict), "verdict") if verdict == "faster" => text.color(theme.better),
        _ => text,
    }
}

impl TableView {
    pub fn set(&mut self, sheet: Sheet) {
        let key = |sheet: &Sheet, column: usize| sheet.headings.get(column).map(|heading| heading.key.clone());
        self.sort = self.sort.filter(|&(column, _)| key(&sheet, column) == key(&self.sheet, column));
        drop_later(std::mem::replace(&mut self.sheet, sheet));
        self.order = None;
        self.serial += 1;
    }

    pub fn is_empty(&self) -> bool {
        self.sheet.len == 0
    }

    pub fn is_busy(&self) -> bool {
        self.arranging.is_pending()
    }

    pub fn step(&mut self, by: isize) {
        self.step += by;
    }

    pub fn sort_by_next(&mut self) {
        self.sort = Some(self.sort.map_or(1, |(column, _)| column + 1))
            .filter(|&next| next < self.sheet.headings.len())
            .map(|next| (next, true));
    }

    /// What makes the rows as they are shown, which takes time if there are many.
    pub fn shown(&self) -> impl Fn() -> Table + Send + Sync + use<> {
        let sheet = self.sheet.clone();
        let sort = self.sort;
        let filter = self.filter.clone();
        move || Table {
            headings: sheet.headings.clone(),
            rows: arrange(&sheet, sort, &filter).iter().map(|&row| (sheet.cells)(row)).collect(),
        }
    }

    pub fn update_order(&mut self, context: &egui::Context) {
        let key = (self.serial, self.sort, self.filter.clone());
        if self.sort.is_none() && self.filter.is_empty() {
            self.arranging = Cached::default();
            self.order = None;
            return;
        }
        if self.sheet.len <= ARRANGED_AT_ONCE && !self.arranging.is_for(&key) {
            self.arranging = Cached::ready(key.clone(), arrange(&self.sheet, self.sort, &self.filter));
        }
        self.arranging.update(context, key.clone(), || {
            let sheet = self.sheet.clone();
            move |_: &_| Ok(arrange(&sheet, key.1, &key.2))
        });
        self.order = Some(self.arranging.get().cloned().or(self.order.take()).unwrap_or_default());
    }

    fn row_at(&self, place: usize) -> usize {
        self.order.as_ref().map_or(place, |order| order[place])
    }

    /// Returns what a chosen row leads to, and whether it was clicked twice.
    pub fn show(&mut self, ui: &mut egui::Ui, is_chosen: impl Fn(Target) -> bool) -> Option<(Target, bool)> {
        let len = self.order.as_ref().map_or(self.sheet.len, |order| order.len());
        let step = std::mem::take(&mut self.step);
        let theme = style::theme(ui);
        let from = self.chosen.filter(|&place| place < len && is_chosen((self.sheet.target)(self.row_at(place))));
        let stepped =
            (step != 0 && len > 0).then(|| from.map_or(0, |place| place.saturating_add_signed(step).min(len - 1)));
        let keys: Vec<&str> = self.sheet.headings.iter().map(|heading| heading.key.as_str()).collect();
        let window = ui.content_rect().width() as u32;
        let columns = columns(
            &self.sheet.headings,
            ui.clip_rect().width().min(ui.available_width()),
            ui.spacing().item_spacing.x,
        );
        let mut table =
            TableBuilder::new(ui).id_salt((&keys, window)).striped(true).resizable(true).sense(Sense::CLICK);
        table = table.auto_shrink(false).min_scrolled_height(0.0).animate_scrolling(false);
        table = columns.fold(table, TableBuilder::column);
        if let Some(place) = stepped {
            table = table.scroll_to_row(place, None);
        }
        let mut sorted = None;
        let mut clicked = stepped.map(|place| (place, false));
        table.header(ROW, |row| sorted = self.headings(row, &theme)).body(|body| {
            body.rows(ROW, len, |mut row| {
                let place = row.index();
                let index = self.row_at(row.index());
                row.set_selected(is_chosen((self.sheet.target)(index)));
                self.cells(&mut row, index, &theme);
                clicked = clicked.or(row.response().clicked().then(|| (place, row.response().double_clicked())));
            });
        });
        self.sort = sorted.map(|column| (column, self.sort != Some((column, true)))).or(self.sort);
        self.chosen = clicked.map(|(place, _)| place).or(self.chosen);
        clicked.map(|(place, is_twice)| ((self.sheet.target)(self.row_at(place)), is_twice))
    }

    /// Returns the column that was clicked.
    fn headings(&self, mut row: TableRow<'_, '_>, theme: &Theme) -> Option<usize> {
        let first = (self.sheet.cells)(0);
        let mut clicked = None;
        for (column, (heading, cell)) in self.sheet.headings.iter().zip(first).enumerate() {
            let arrow = self
                .sort
                .filter(|sort| sort.0 == column)
                .map_or("", |(_, descends)| if descends { " ↓" } else { " ↑" });
            let title = Label::new(RichText::new(format!("{}{arrow}", printable(&heading.title))).color(theme.faint));
            let (_, response) = row.col(|ui| align(ui, column, &cell, |ui| _ = ui.add(title.truncate())));
            clicked = clicked.or(response.clicked().then_some(column));
        }
        clicked
    }

    fn cells(&self, row: &mut TableRow<'_, '_>, index: usize, theme: &Theme) {
        for (column, (cell, heading)) in (self.sheet.cells)(index).iter().zip(&self.sheet.headings).enumerate() {
            let (_, response) = row.col(|ui| {
                align(ui, column, cell, |ui| {
                    (column == 0)
                        .then(|| self.sheet.swatch(index, theme))
                        .flatten()
                        .into_iter()
                        .for_each(|colour| style::swatch(ui, colour));
                    let label = Label::new(cell_text(ui, cell, &heading.key, theme)).truncate();
                    ui.add(label.show_tooltip_when_elided(matches!(cell, Cell::Text(_))));
                });
            });
            match cell {
                Cell::Name { full, .. } => _ = response.on_hover_ui(|ui| _ = ui.label(elide(&printable(full), 1200))),
                Cell::Value(estimate, unit) => _ = response.on_hover_ui(|ui| _ = ui.label(explain(estimate, unit))),
                _ => {}
            }
        }
    }
}
