//! A sortable, filterable view of a table. Only the visible rows are laid out.

use eframe::egui::{self, Align, Color32, Label, Layout, RichText, Sense};
use egui_extras::{Column, TableBuilder};

use super::style;
use crate::analysis::Estimate;
use crate::text::names::{elide, printable};
use crate::text::quantity::{percent, value};
use crate::text::table::{Cell, Table};

const ROW: f32 = 20.0;

#[derive(Default)]
pub struct TableView {
    pub table: Table,
    /// The column, and whether it descends. With none, the table keeps its own order.
    sort: Option<(usize, bool)>,
    filter: String,
    /// The rows that are shown, in order; `None` until they are worked out again.
    order: Option<Vec<usize>>,
}

/// How a value was obtained, in words.
pub fn explain(estimate: &Estimate, unit: &str) -> String {
    let Some(basis) = estimate.basis else { return "No samples cover this".into() };
    let mut text = basis.name().to_owned();
    for (what, ends) in [("between", estimate.interval()), ("from", estimate.min.zip(estimate.max))] {
        if let Some((low, high)) = ends.filter(|(low, high)| low < high) {
            text += &format!(
                ", {what} {} {} {}",
                value(low, unit),
                if what == "from" { "to" } else { "and" },
                value(high, unit)
            );
        }
    }
    estimate
        .coverage
        .filter(|_| estimate.is_partial())
        .into_iter()
        .for_each(|share| text += &format!(", for {} of the time", percent(share * 100.0)));
    printable(&text).into_owned()
}

impl TableView {
    pub fn set(&mut self, table: Table) {
        self.sort = self.sort.filter(|&(column, _)| {
            table.headings.get(column).map(|heading| &heading.key)
                == self.table.headings.get(column).map(|heading| &heading.key)
        });
        (self.table, self.order) = (table, None);
    }

    fn arrange(&self) -> Vec<usize> {
        let (rows, filter) = (&self.table.rows, self.filter.to_lowercase());
        let matches = |cell: &Cell| matches!(cell, Cell::Text(text) | Cell::Name { full: text, .. } if text.to_lowercase().contains(&filter));
        let mut order: Vec<usize> =
            (0..rows.len()).filter(|&row| filter.is_empty() || rows[row].iter().any(matches)).collect();
        match self.sort {
            Some((column, descends)) if rows.first().is_some_and(|row| row[column].is_numeric()) => {
                // Missing values go last either way.
                let key = |row: usize| {
                    rows[row][column].number().map_or(f64::INFINITY, |number| if descends { -number } else { number })
                };
                order.sort_by(|&a, &b| key(a).total_cmp(&key(b)));
            }
            Some((column, descends)) => {
                order.sort_by_cached_key(|&row| rows[row][column].shown().to_lowercase());
                if !descends {
                    order.reverse();
                }
            }
            None => {}
        }
        order
    }

    /// The rows as they are shown.
    pub fn visible(&self) -> Table {
        Table {
            headings: self.table.headings.clone(),
            rows: self.arrange().into_iter().map(|row| self.table.rows[row].clone()).collect(),
        }
    }

    /// Returns the row that was clicked, and whether twice.
    pub fn show(
        &mut self,
        ui: &mut egui::Ui,
        filter: &str,
        selected: Option<usize>,
        swatch: impl Fn(usize) -> Option<Color32>,
    ) -> Option<(usize, bool)> {
        if self.filter != filter {
            (self.filter, self.order) = (filter.into(), None);
        }
        let order = self.order.take().unwrap_or_else(|| self.arrange());
        let (table, sort, theme, mut clicked) = (&self.table, self.sort, style::theme(ui), None);
        let is_numeric = |column: usize| table.rows.first().is_some_and(|row| row[column].is_numeric());
        let layout = |column: usize| {
            if is_numeric(column) { Layout::right_to_left(Align::Center) } else { Layout::left_to_right(Align::Center) }
        };
        let keys: Vec<&str> = table.headings.iter().map(|heading| heading.key.as_str()).collect();
        let mut builder = TableBuilder::new(ui)
            .id_salt(&keys)
            .striped(true)
            .resizable(true)
            .sense(Sense::click())
            .auto_shrink(false)
            .min_scrolled_height(0.0);
        for (column, heading) in table.headings.iter().enumerate() {
            let width = if column == 0 { 250.0 } else { (heading.title.chars().count() as f32 * 6.8 + 22.0).max(76.0) };
            builder = builder.column(
                if heading.key == "message" { Column::remainder() } else { Column::initial(width) }
                    .at_least(40.0)
                    .clip(true),
            );
        }
        let header = builder.header(ROW, |mut row| {
            for (column, heading) in table.headings.iter().enumerate() {
                let arrow =
                    sort.filter(|sort| sort.0 == column).map_or("", |(_, descends)| if descends { " ↓" } else { " ↑" });
                let title = RichText::new(format!("{}{arrow}", printable(&heading.title))).color(theme.faint);
                if row
                    .col(|ui| _ = ui.with_layout(layout(column), |ui| ui.add(Label::new(title).truncate())))
                    .1
                    .clicked()
                {
                    self.sort = Some((column, sort != Some((column, true))));
                }
            }
        });
        header.body(|body| {
            body.rows(ROW, order.len(), |mut row| {
                let index = order[row.index()];
                row.set_selected(selected == Some(index));
                for (column, cell) in table.rows[index].iter().enumerate() {
                    let (_, response) = row.col(|ui| {
                        ui.with_layout(layout(column), |ui| {
                            if let Some(colour) = (column == 0).then(|| swatch(index)).flatten() {
                                let (_, square) = ui.allocate_space(egui::Vec2::splat(9.0));
                                ui.painter().rect_filled(square, 2.0, colour);
                            }
                            let text = RichText::new(cell.shown());
                            let text = match cell {
                                Cell::Value(estimate, _) if estimate.is_estimated() => text.italics(),
                                Cell::Text(verdict) if keys[column] == "verdict" && verdict == "slower" => {
                                    text.color(theme.worse)
                                }
                                Cell::Text(verdict) if keys[column] == "verdict" && verdict == "faster" => {
                                    text.color(theme.better)
                                }
                                _ => text,
                            };
                            ui.add(Label::new(text).truncate().show_tooltip_when_elided(matches!(cell, Cell::Text(_))));
                        });
                    });
                    match cell {
                        Cell::Name { full, .. } => {
                            _ = response.on_hover_ui(|ui| _ = ui.label(elide(&printable(full), 1200)))
                        }
                        Cell::Value(estimate, unit) => {
                            _ = response.on_hover_ui(|ui| _ = ui.label(explain(estimate, unit)))
                        }
                        _ => {}
                    }
                }
                let response = row.response();
                clicked = clicked.or(response.clicked().then(|| (index, response.double_clicked())));
            });
        });
        self.order = (self.sort == sort).then_some(order);
        clicked
    }
}
