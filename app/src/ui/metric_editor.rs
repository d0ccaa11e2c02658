//! Type an expression and get a track, a column and an inspector row. Below it, everything that can be plotted.

use std::fs;

use anyhow::{Context, Result};
use eframe::egui::text::{CCursor, CCursorRange};
use eframe::egui::{self, Key, Label, Modifiers, RichText, ScrollArea, TextEdit};

use super::session::Session;
use super::style::faint;
use crate::analysis::Run;
use crate::analysis::metrics::{Definition, Library, Origin, is_name_char, quoted, user_file};
use crate::text::names::printable;
use crate::text::table::Cell;

const COMPLETIONS: usize = 6;
const ROW: f32 = 20.0;

#[derive(Default)]
pub struct MetricEditor {
    text: String,
    /// The unit that the text would have, or its fault. Or what became of a metric that was kept.
    verdict: Option<Result<String, String>>,
}

/// Appends a definition to the user's file, and leaves what is there as it is.
fn keep(definition: &Definition) -> Result<String> {
    let path = user_file().context("there is no home folder to keep metrics in")?;
    let old = if path.exists() {
        fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?
    } else {
        String::new()
    };
    path.parent().map_or(Ok(()), fs::create_dir_all).with_context(|| format!("cannot write {}", path.display()))?;
    crate::chart::write_whole(&path, format!("{old}\n[[metric]]\n{}", toml::to_string(definition)?).as_bytes())?;
    Ok(format!("Kept in {}", path.display()))
}

impl MetricEditor {
    /// The library and the runs as they would be with the typed metric.
    fn attempt(&self, session: &Session, library: &Library) -> Result<(String, Library, Vec<Run>), String> {
        let text = if self.text.contains('=') { self.text.clone() } else { format!("metric = {}", self.text) };
        let (definition, mut library) = (Definition::typed(&text)?, library.clone());
        let name = definition.name.clone();
        library.add(definition);
        let runs = session.sides.iter().map(|side| side.run.with_library(&library)).collect::<Result<_, _>>();
        Ok((name, library, runs.map_err(|error| error.to_string())?))
    }

    /// Where the last word starts, and the names that could finish it.
    fn completions(&self, run: &Run) -> (usize, Vec<String>) {
        let open_quote = self.text.rfind('`').filter(|_| self.text.matches('`').count() % 2 == 1);
        let start = open_quote.unwrap_or(self.text.trim_end_matches(is_name_char).len());
        let word = self.text[start..].trim_start_matches('`').to_lowercase();
        let names = run
            .quantities
            .all
            .iter()
            .map(|quantity| quantity.name.as_str())
            .chain(run.quantities.constants.keys().map(String::as_str));
        let mut found: Vec<&str> = names
            .chain(["duration"])
            .filter(|name| !word.is_empty() && name.to_lowercase().contains(&word) && name.to_lowercase() != word)
            .collect();
        found.sort_by_key(|name| (!name.to_lowercase().starts_with(&word), name.len()));
        (start, found.into_iter().take(COMPLETIONS).map(quoted).collect())
    }

    pub fn show(&mut self, ui: &mut egui::Ui, session: &mut Session, library: &mut Library) {
        let (id, (start, completions)) = (ui.unique_id().with("expression"), self.completions(&session.side().run));
        let tabbed = ui.memory(|memory| memory.has_focus(id))
            && ui.input_mut(|input| input.consume_key(Modifiers::NONE, Key::Tab));
        let mut completed = completions.first().filter(|_| tabbed);
        let field = ui.horizontal(|ui| {
            let label = ui.label("New metric");
            let edit = TextEdit::singleline(&mut self.text)
                .id(id)
                .font(egui::TextStyle::Monospace)
                .lock_focus(!completions.is_empty())
                .desired_width(480.0);
            let field = ui.add(edit.hint_text("read = dram__bytes_read.sum / duration")).labelled_by(label.id);
            completed =
                completed.or(completions.iter().filter(|name| ui.small_button(printable(name)).clicked()).last());
            field
        });
        let field = field.inner;
        if let Some(name) = completed {
            self.text.replace_range(start.., name);
            let mut state = TextEdit::load_state(ui, id).unwrap_or_default();
            state.cursor.set_char_range(Some(CCursorRange::one(CCursor::new(self.text.chars().count()))));
            state.store(ui, id);
            field.request_focus();
        }
        if field.changed() || completed.is_some() {
            self.verdict = (!self.text.trim().is_empty()).then(|| {
                let (name, _, runs) = self.attempt(session, library)?;
                let unit = runs[0].quantities.require(&name).map(|index| &runs[0].quantities.all[index].unit)?;
                Ok(format!(
                    "Enter adds `{name}`{}",
                    if unit.is_empty() { String::new() } else { format!(", in {unit}") }
                ))
            });
        }
        if field.lost_focus()
            && ui.input(|input| input.key_pressed(Key::Enter))
            && let Ok((name, with_metric, runs)) = self.attempt(session, library)
        {
            for (side, run) in session.sides.iter_mut().zip(runs) {
                side.run = run;
                side.edit_layout(|layout| {
                    layout.plotted.retain(|other| *other != name);
                    layout.plotted.insert(0, name.clone());
                });
            }
            (*library, session.revision, *self) = (with_metric, session.revision + 1, Self::default());
            session.update(ui);
        }
        match &self.verdict {
            Some(Ok(note)) => _ = ui.label(faint(ui, printable(note))),
            Some(Err(fault)) => _ = ui.label(RichText::new(fault).monospace().color(ui.visuals().error_fg_color)),
            None => {}
        }
        ui.separator();
        self.list(ui, session, library);
    }

    fn list(&mut self, ui: &mut egui::Ui, session: &mut Session, library: &Library) {
        let quantities = session.side().run.quantities.clone();
        let order = quantities.by_interest();
        let column = |ui: &mut egui::Ui, width: f32, add: &mut dyn FnMut(&mut egui::Ui)| {
            ui.allocate_ui_with_layout(
                egui::vec2(width, ROW),
                egui::Layout::left_to_right(egui::Align::Center),
                |ui| {
                    ui.set_width(width);
                    ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Truncate);
                    add(ui);
                },
            );
        };
        ScrollArea::vertical().auto_shrink(false).min_scrolled_height(0.0).show_rows(
            ui,
            ROW,
            order.len() + quantities.unavailable.len(),
            |ui, rows| {
                for row in rows {
                    ui.horizontal(|ui| {
                        let Some(&index) = order.get(row) else {
                            let metric = &quantities.unavailable[row - order.len()];
                            column(ui, 428.0, &mut |ui| _ = ui.label(faint(ui, printable(&metric.definition.name))));
                            ui.add(
                                Label::new(faint(ui, format!("No value: {}", printable(&metric.reason)))).truncate(),
                            );
                            return;
                        };
                        let quantity = &quantities.all[index];
                        let mut is_plotted = session.side().layout.plotted.contains(&quantity.name);
                        column(ui, 300.0, &mut |ui| {
                            if ui
                                .add_enabled(
                                    quantity.is_timed,
                                    egui::Checkbox::new(&mut is_plotted, printable(&quantity.name)),
                                )
                                .changed()
                            {
                                session.sides.iter_mut().for_each(|side| {
                                    side.edit_layout(|layout| layout.set_plotted(&quantity.name, is_plotted))
                                });
                            }
                        });
                        let value = session
                            .report
                            .get()
                            .and_then(|report| report.overall.get(index))
                            .copied()
                            .unwrap_or_default();
                        column(ui, 120.0, &mut |ui| _ = ui.label(Cell::Value(value, quantity.unit.clone()).shown()));
                        let typed = library
                            .definitions()
                            .iter()
                            .find(|definition| definition.name == quantity.name && definition.origin == Origin::Typed);
                        if let Some(definition) = typed
                            .filter(|_| ui.small_button("Keep").on_hover_text("Add it to your metric file").clicked())
                        {
                            self.verdict = Some(keep(definition).map_err(|error| format!("{error:#}")));
                        }
                        let formula = quantity
                            .formula
                            .as_ref()
                            .map(|formula| format!("= {}    ", formula.text))
                            .unwrap_or_default();
                        ui.add(Label::new(faint(ui, printable(&(formula + &quantity.description)))).truncate());
                    });
                }
            },
        );
    }
}
