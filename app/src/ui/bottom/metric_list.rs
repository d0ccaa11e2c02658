//! Every counter and metric under its group's heading: those that can be plotted, and why the others cannot.

use eframe::egui::{self, Checkbox, Label, ScrollArea};

use crate::analysis::metrics::{Definition, Library, Origin, Quantities, Quantity};
use crate::analysis::search::Needle;
use crate::ui::session::Session;
use crate::ui::style::faint;
use crate::view::names::printable;
use crate::view::table::Cell;
use crate::view::topics::by_topic;

const ROW: f32 = 20.0;
const NAME_WIDTH: f32 = 320.0;
const VALUE_WIDTH: f32 = 110.0;

enum Entry {
    /// With its quantities that can be plotted.
    Topic(String, Vec<usize>),
    Quantity(usize),
    Unavailable(usize),
}

#[derive(Default)]
pub struct MetricList {
    pub filter: String,
    /// With the revision, side and filter that they are for.
    entries: Option<((u64, usize, String), Vec<Entry>)>,
}

fn entries(quantities: &Quantities, filter: &str) -> Vec<Entry> {
    let needle = Needle::new(filter);
    let known = quantities.by_interest().into_iter().map(|index| {
        let Quantity { name, group, description, .. } = &quantities.all[index];
        (Entry::Quantity(index), [group, name, description])
    });
    let missing = quantities.unavailable.iter().enumerate().map(|(index, metric)| {
        let Definition { name, group, description, .. } = &metric.definition;
        (Entry::Unavailable(index), [group, name, description])
    });
    let found = known.chain(missing).filter(|(_, texts)| texts.iter().any(|text| needle.is_in(text)));
    let mut topics = by_topic(found, |(_, [group, ..])| group);
    topics.sort_by_key(|(_, members)| matches!(members[0].0, Entry::Unavailable(_)));
    let listed = topics.into_iter().flat_map(|(topic, members)| {
        let plottable = members.iter().filter_map(|(entry, _)| match *entry {
            Entry::Quantity(index) if quantities.can_plot(&quantities.all[index]) => Some(index),
            _ => None,
        });
        [Entry::Topic(topic.into(), plottable.collect())].into_iter().chain(members.into_iter().map(|(entry, _)| entry))
    });
    listed.collect()
}

fn column<T>(ui: &mut egui::Ui, width: f32, layout: egui::Layout, content: impl FnOnce(&mut egui::Ui) -> T) -> T {
    let shown = ui.allocate_ui_with_layout(egui::vec2(width, ROW), layout, |ui| {
        ui.set_width(width);
        ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Truncate);
        content(ui)
    });
    shown.inner
}

fn name_column<T>(ui: &mut egui::Ui, indent: f32, content: impl FnOnce(&mut egui::Ui) -> T) -> T {
    ui.add_space(indent);
    column(
        ui,
        NAME_WIDTH.min(ui.available_width() * 0.45) - indent,
        egui::Layout::left_to_right(egui::Align::Center),
        content,
    )
}

impl MetricList {
    /// Returns a typed metric that is to be kept.
    pub fn show<'a>(
        &mut self,
        ui: &mut egui::Ui,
        session: &mut Session,
        library: &'a Library,
    ) -> Option<&'a Definition> {
        let quantities = session.side().run.quantities.clone();
        let key = (session.revision, session.active, self.filter.clone());
        self.entries.take_if(|(known, _)| *known != key);
        let (_, entries) = self.entries.get_or_insert_with(|| (key, entries(&quantities, &self.filter)));
        let mut kept = None;
        ui.spacing_mut().item_spacing.y = 1.0;
        ScrollArea::vertical().auto_shrink(false).min_scrolled_height(0.0).show_rows(
            ui,
            ROW,
            entries.len(),
            |ui, rows| {
                for entry in &entries[rows] {
                    ui.horizontal(|ui| match entry {
                        Entry::Topic(name, plottable) => {
                            topic(ui, session, name, plottable.iter().map(|&index| &quantities.all[index].name))
                        }
                        Entry::Quantity(index) => {
                            kept = kept.or(quantity(ui, session, library, &quantities.all[*index], *index))
                        }
                        Entry::Unavailable(index) => {
                            let metric = &quantities.unavailable[*index];
                            name_column(ui, 16.0, |ui| {
                                ui.add_enabled(false, Checkbox::new(&mut false, printable(&metric.definition.name)))
                            });
                            ui.add(
                                Label::new(faint(ui, format!("No value: {}", printable(&metric.reason.to_string()))))
                                    .truncate(),
                            );
                        }
                    });
                }
            },
        );
        kept
    }
}

/// Its box plots all that are listed under it.
fn topic<'a>(
    ui: &mut egui::Ui,
    session: &mut Session,
    name: &str,
    plottable: impl ExactSizeIterator<Item = &'a String> + Clone,
) {
    let plotted: foldhash::HashSet<&String> = session.side().layout.plotted.iter().collect();
    let count = plottable.clone().filter(|name| plotted.contains(name)).count();
    let mut is_plotted = count > 0;
    let is_mixed = (1..plottable.len()).contains(&count);
    let title = egui::RichText::new(printable(name)).color(crate::ui::style::theme(ui).accent);
    if name_column(ui, 0.0, |ui| {
        ui.add_enabled(plottable.len() > 0, Checkbox::new(&mut is_plotted, title).indeterminate(is_mixed))
    })
    .changed()
    {
        for side in &mut session.sides {
            side.edit_layout(|layout| {
                plottable.clone().for_each(|name| layout.set_plotted(name, is_plotted || is_mixed))
            });
        }
    }
}

fn quantity<'a>(
    ui: &mut egui::Ui,
    session: &mut Session,
    library: &'a Library,
    quantity: &Quantity,
    index: usize,
) -> Option<&'a Definition> {
    let mut is_plotted = session.side().layout.plotted.contains(&quantity.name);
    let can_plot = session.side().run.quantities.can_plot(quantity);
    let tick =
        name_column(ui, 16.0, |ui| ui.add_enabled(can_plot, Checkbox::new(&mut is_plotted, printable(&quantity.name))));
    if tick.on_disabled_hover_text("It was measured for launches whose times are not known").changed() {
        session.plot(&quantity.name, is_plotted);
    }
    let value = session.report().and_then(|report| report.overall.get(index)).copied().unwrap_or_default();
    column(ui, VALUE_WIDTH, egui::Layout::right_to_left(egui::Align::Center), |ui| {
        ui.label(Cell::Value(value, quantity.unit.clone()).shown())
    });
    let is_typed = |definition: &&Definition| definition.origin == Origin::Typed && definition.name == quantity.name;
    let typed = library.definitions().iter().find(is_typed);
    let kept = typed.filter(|_| ui.small_button("Keep").on_hover_text("Add it to your metric file").clicked());
    let formula = quantity.formula.as_ref().map(|formula| format!("    = {}", formula.text)).unwrap_or_default();
    ui.add(Label::new(faint(ui, printable(&format!("{}{formula}", quantity.description)))).truncate());
    kept
}
