//! What the inspector's pages have in common.

use eframe::egui::{self, Label, RichText, Sides, vec2};
use kernscope_formats::{GroupId, Nanos};

use crate::analysis::report::Row;
use crate::analysis::summary::Split;
use crate::analysis::{Basis, Estimate, Run};
use crate::ui::bottom::explain;
use crate::ui::style::{faint, section, section_title, theme};
use crate::view;
use crate::view::names::{Naming, elide, printable};
use crate::view::table::Cell;
use crate::view::topics::{by_topic, heading};
use crate::view::units::{count, counted, percent, time};

pub const LINE: f32 = 15.0;

pub fn title(ui: &mut egui::Ui, run: &Run, group: GroupId) {
    let name = RichText::new(elide(&run.short_name(group), 120)).heading();
    ui.add(Label::new(name).selectable(true)).on_hover_text(elide(&printable(run.trace.group(group).name), 1200));
}

/// A section's title, with the whole that its shares are of.
pub fn section_of(ui: &mut egui::Ui, title: &str, whole: String) -> egui::Response {
    ui.add_space(8.0);
    let title = section_title(ui, title);
    let whole = faint(ui, whole).small();
    let sides = Sides::new().height(13.0).shrink_left().truncate();
    let (_, whole) = sides.show(ui, |ui| ui.label(title), |ui| ui.label(whole));
    whole
}

/// A name on the left and a figure on the right.
pub fn figure(ui: &mut egui::Ui, name: &str, value: impl Into<RichText>) -> egui::Response {
    let name = faint(ui, printable(name));
    let value = value.into();
    Sides::new().height(LINE).shrink_left().truncate().show(ui, |ui| ui.label(name), |ui| ui.label(value)).1
}

/// A line with a time and a share, which line up from row to row.
pub fn timed_line<T>(ui: &mut egui::Ui, nanos: i64, share: f64, name: impl FnOnce(&mut egui::Ui) -> T) -> T {
    let figures = |ui: &mut egui::Ui| {
        ui.allocate_ui_with_layout(vec2(46.0, LINE), *ui.layout(), |ui| {
            ui.set_min_width(46.0);
            ui.label(percent(share));
        });
        ui.label(faint(ui, time(nanos as f64)));
    };
    Sides::new().height(LINE).shrink_left().truncate().show(ui, name, figures).0
}

/// A split as one bar, in which `whole` nanoseconds fill the width.
pub fn split_bar(ui: &mut egui::Ui, split: Split, whole: Nanos) {
    let (_, bar) = ui.allocate_space(vec2(ui.available_width(), 12.0));
    let mut left = bar.left();
    for (nanos, colour) in split.parts().into_iter().zip(theme(ui).activities()).filter(|&(nanos, _)| nanos > 0) {
        let right = left + bar.width() * nanos as f32 / whole.max(1) as f32;
        ui.painter().rect_filled(bar.with_min_x(left).with_max_x((right - 1.0).max(left + 1.0)), 2.0, colour);
        left = right;
    }
}

/// Every counter and metric that has a value. Counters that a metric already explains are folded away.
pub fn values(ui: &mut egui::Ui, run: &Run, values: &[Estimate]) {
    let all = &run.quantities.all;
    let known = |&index: &usize| values.get(index).is_some_and(|value| value.value.is_some()) || all[index].is_users();
    let formulas = all.iter().flat_map(|quantity| &quantity.formula);
    let inputs: foldhash::HashSet<usize> =
        formulas.flat_map(|formula| formula.program.inputs.iter().copied()).collect();
    let (behind, leading): (Vec<_>, _) =
        run.quantities.by_interest().into_iter().filter(known).partition(|index| inputs.contains(index));
    under_topics(ui, run, leading, values);
    if !behind.is_empty() {
        ui.add_space(6.0);
        ui.collapsing("The counters behind the metrics", |ui| under_topics(ui, run, behind, values));
    }
}

fn under_topics(ui: &mut egui::Ui, run: &Run, quantities: Vec<usize>, values: &[Estimate]) {
    let all = &run.quantities.all;
    for (topic, members) in by_topic(quantities.into_iter(), |&index| &all[index].group) {
        section(ui, &heading(run, topic));
        for (quantity, estimate) in
            members.into_iter().map(|index| (&all[index], values.get(index).copied().unwrap_or_default()))
        {
            // Of a thousand counters, only those in view are laid out.
            if !ui.clip_rect().y_range().expand(4.0 * LINE).contains(ui.cursor().top()) {
                ui.add_space(LINE + ui.spacing().item_spacing.y);
                continue;
            }
            let text = RichText::new(Cell::Value(estimate, quantity.unit.clone()).shown());
            let text = match estimate.basis {
                _ if estimate.is_estimated() => text.italics(),
                Some(Basis::Measured) => RichText::new(format!("measured {}", text.text())).color(theme(ui).accent),
                _ => text,
            };
            figure(ui, &quantity.name, text).on_hover_ui(|ui| {
                ui.label(explain(&estimate, &quantity.unit));
                quantity.formula.iter().for_each(|formula| _ = ui.monospace(printable(&formula.text)));
                ui.label(faint(ui, printable(&quantity.description)));
            });
        }
    }
}

/// Why a run with kernels has no counters for them, and how to get some.
pub fn missing_counters(ui: &mut egui::Ui, run: &Run) {
    if run.trace.gpu_totals().kernel_sum_ns == 0
        || run.quantities.all.iter().any(|quantity| quantity.on_device || !quantity.is_timed)
    {
        return;
    }
    section(ui, "No GPU counters");
    let facts = run.trace.facts();
    let advice = "Record the program here to get them, or add a file of them with File, Add a file to this run.";
    let text = match facts.counters_refusal {
        Some(warning) => printable(&warning.message).into_owned(),
        None if facts.command.is_some() => {
            "None were sampled. `kernscope doctor` says what this machine offers.".into()
        }
        None => format!("This file has none. {advice}"),
    };
    ui.label(faint(ui, text));
}

/// What limits it, what it launched, and how sure its counts are.
pub fn verdicts(ui: &mut egui::Ui, run: &Run, row: &Row) {
    if let Some(limits) = &row.limits {
        ui.add_space(4.0);
        ui.label(format!("{}.", view::limit::sentence(limits)));
        if let Some(clause) = row.stalls.as_deref().and_then(view::stalls::clause) {
            ui.label(format!("It {clause}."));
        }
        for detail in view::limit::details(limits) {
            ui.label(faint(ui, detail + "."));
        }
        if limits.shapes.len() > 1 {
            ui.collapsing("Its launch shapes", |ui| {
                limits.shapes.iter().for_each(|shape| _ = ui.label(view::limit::of_shape(shape) + "."));
            });
        }
    }
    if let Some(launched) = row.launched.filter(|launched| launched.gpu_time > 0) {
        let inferred = Some(launched.inferred).filter(|&inferred| inferred > 0);
        let inferred =
            inferred.map(|some| format!(" Another thread launched {} of them, so those are inferred.", count(some)));
        let kernels = counted(launched.kernels, "kernel");
        let work = time(launched.gpu_time as f64);
        ui.label(format!("Launched {kernels}, and {work} of GPU work.{}", inferred.unwrap_or_default()));
    }
    if let Some(caveat) = row.caveat {
        ui.colored_label(ui.visuals().warn_fg_color, view::report::caveat(run, caveat) + ".");
    }
}
