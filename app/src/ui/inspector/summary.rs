//! The first page: where the time of the steady state, the whole run or the selected range went.

use eframe::egui::{self, Label, Sides};
use kernscope_formats::{Nanos, TimeRange};

use super::code::fitted_link;
use super::parts::{LINE, figure, missing_counters, section_of, split_bar, timed_line, values};
use crate::analysis::code_part::CodePart;
use crate::analysis::limit::Limit;
use crate::analysis::report::{By, Facet, Report};
use crate::analysis::summary::{CauseTotal, Split, Summary};
use crate::ui::session::{Session, Tab};
use crate::ui::style::{self, faint, section};
use crate::view;
use crate::view::Word;
use crate::view::names::{Naming, elide, printable};
use crate::view::summary::{
    ACTIVITIES, cause_meaning, kernels_sentence, obstacle, ranks_sentence, unrecorded_sentence,
};
use crate::view::units::{counted, percent, time};

/// As a share of the kernels' time.
const NOTABLE_OVERLAP: f64 = 0.005;

pub fn show(ui: &mut egui::Ui, session: &mut Session) {
    let run = session.side().run.clone();
    if let Some(comparison) = session.results.comparison.get().filter(|_| session.reported_range() == session.scope()) {
        super::comparison::show(ui, comparison);
    }
    scope(ui, session);
    // A steady step's split is known before the summary of its range is.
    let steady = session.shown_steady().filter(|steady| steady.split.is_some());
    let per = Per { steps: steady.and_then(|_| session.side().steps()?.steady_worth()) };
    if let Some((steady, whole)) = steady.zip(session.side().summary.get()) {
        steady.split.iter().for_each(|own| split(ui, per, own.divided_by(steady.steps), whole.gpus));
    }
    let summary = session.show_summary(ui).cloned();
    if let Some(summary) = &summary {
        match summary.split {
            Err(reason) => _ = ui.label(faint(ui, format!("There is no GPU time to split: {}.", obstacle(reason)))),
            Ok(own) if steady.is_none() => split(ui, per, own, summary.gpus),
            Ok(_) => {}
        }
        overlaps(ui, summary, per);
        slowest_rank(ui, session, summary);
    }
    if let Some(sentence) = session.summary_with_steps().and_then(|summary| unrecorded_sentence(summary)) {
        ui.colored_label(ui.visuals().warn_fg_color, sentence + ".");
    }
    super::findings::fix_first(ui, session);
    top_rows(ui, session, per);
    summary.iter().for_each(|summary| idle_causes(ui, session, summary, per));
    if let Some(listed) = session.summary_with_steps().cloned() {
        listed.steps.iter().for_each(|listed| super::steps::show(ui, session, listed));
    }
    counters(ui, session);
    missing_counters(ui, &run);
}

/// Whether the page's times are those of one step, as the mean of so many, or totals.
#[derive(Clone, Copy)]
pub(super) struct Per {
    steps: Option<f64>,
}

impl Per {
    pub fn of(self, total: Nanos) -> Nanos {
        self.steps.map_or(total, |steps| (total as f64 / steps) as Nanos)
    }

    pub fn title(self, title: &str) -> String {
        if self.steps.is_some() { format!("{title} in a step") } else { title.into() }
    }
}

/// Names what the page is about, and offers the other of the steady state and the whole run.
fn scope(ui: &mut egui::Ui, session: &mut Session) {
    let range = session.reported_range();
    let length = time(range.clip(session.side().run.trace.range()).duration() as f64);
    let steady = session.shown_steady();
    let (title, figure) = match steady {
        Some(steady) => ("Steady state".into(), format!("{} a step", time(steady.mean))),
        None if range == TimeRange::ALL => ("Whole run".into(), length),
        None => (session.shown_step().unwrap_or("Selection".into()), length),
    };
    Sides::new().show(ui, |ui| ui.heading(elide(&title, 18)), |ui| ui.label(figure));
    if session.sides.len() > 1 {
        let whose = format!("of the {} run, {}", ["base", "new"][session.active], printable(&session.side().run.title));
        ui.add(Label::new(faint(ui, whose).small()).truncate());
    }
    let Some(steps) = session.side().steps().filter(|_| session.side().steady().is_some()) else { return };
    if let Some(steady) = steady {
        let left_out = view::steps::left_out(steps).map(|text| format!(" {text}.")).unwrap_or_default();
        ui.label(
            faint(ui, format!("{} {}.{left_out}", counted(steady.steps as u64, "step"), view::steps::source(steps)))
                .small(),
        );
    }
    if ui.link(if steady.is_some() { "Show the whole run" } else { "Show the steady state" }).clicked() {
        session.switch_scope();
    }
}

fn split(ui: &mut egui::Ui, per: Per, split: Split, gpus: usize) {
    let each = if gpus > 1 { format!(", mean of {gpus} GPUs") } else { String::new() };
    section_of(ui, &format!("{}{each}", per.title("GPU time")), time(split.whole() as f64))
        .on_hover_text("For a whole run, from its first GPU work to its last");
    let colours = style::theme(ui).activities();
    split_bar(ui, split, split.whole());
    let parts = ACTIVITIES.into_iter().zip(split.parts()).zip(colours);
    for ((name, nanos), colour) in parts.filter(|&((_, nanos), _)| nanos > 0) {
        timed_line(ui, nanos, split.share(nanos), |ui| {
            style::swatch(ui, colour);
            ui.label(name);
        });
    }
}

/// How far kernels ran at once.
fn overlaps(ui: &mut egui::Ui, summary: &Summary, per: Per) {
    let Ok(split) = summary.split else { return };
    let overlap = summary.kernel_sum - summary.kernel_union;
    if overlap as f64 > NOTABLE_OVERLAP * summary.kernel_sum as f64 {
        figure(ui, "kernels overlap by", time(per.of(overlap) as f64))
            .on_hover_text(kernels_sentence(per.of(summary.kernel_sum), per.of(summary.kernel_union)));
    }
    if let Some(share) = split.hidden_share().filter(|&share| share > 0.0) {
        figure(ui, "communication hidden by compute", percent(share));
    }
}

/// Their time is not that of the split, which leaves out what comes before the first GPU work, so it is named.
fn counters(ui: &mut egui::Ui, session: &Session) {
    let run = &session.side().run;
    let Some(report) = session.results.report.get() else { return };
    let mut timed = report.overall.iter().zip(&run.quantities.all).filter(|(_, quantity)| quantity.is_timed);
    if timed.any(|(estimate, _)| estimate.value.is_some()) {
        let length = time(report.range.clip(run.trace.range()).duration() as f64);
        ui.separator();
        ui.label(faint(ui, format!("Counters over all {length}, idle time included:")).small());
    }
    values(ui, run, &report.overall);
}

fn slowest_rank(ui: &mut egui::Ui, session: &mut Session, summary: &Summary) {
    let Some(ranks) = &summary.ranks else { return };
    let slowest = &ranks.all[ranks.slowest];
    section(ui, &format!("{} ranks", ranks.all.len()));
    let lateness = slowest.lateness.map_or("computes longest".into(), |lateness| format!("{} late", time(lateness)));
    let link = |ui: &mut egui::Ui| {
        ui.link(format!("Slowest: {}", printable(&slowest.name))).on_hover_text(ranks_sentence(ranks))
    };
    if Sides::new().height(LINE).shrink_left().truncate().show(ui, link, |ui| ui.label(lateness)).0.clicked() {
        session.tab = Tab::Ranks;
        session.go_to_track(slowest.track);
    }
}

fn top_rows(ui: &mut egui::Ui, session: &mut Session, per: Per) {
    let Some(report) = session.report().filter(|report| !report.rows.is_empty()).cloned() else { return };
    if let By::Code(facet) = report.by {
        return top_code(ui, session, &report, facet, per);
    }
    let run = session.side().run.clone();
    let theme = style::theme(ui);
    let whole = report.overview().own_time.max(1.0);
    let has_several = session.side().summary.get().is_some_and(|summary| summary.gpus > 1);
    let title =
        per.title(&format!("Top {}", Tab::Rows(report.by).name())) + if has_several { ", all ranks" } else { "" };
    section_of(ui, &title, time(per.of(whole as Nanos) as f64));
    for row in report.overview().leading.iter().map(|&place| &report.rows[place]) {
        let link = timed_line(ui, per.of(row.own_time()), 100.0 * row.own_time() as f64 / whole, |ui| {
            style::swatch(ui, session.side().colour(row.group, &theme));
            fitted_link(ui, &run.short_name(row.group))
        });
        if link.clicked() {
            session.set_focus(session.active, row.group);
        }
        if let Some(limits) = row.limits.as_ref().filter(|limits| limits.limit() != Limit::Unknown) {
            ui.add_space(-3.0);
            ui.add(Label::new(faint(ui, view::limit::sentence(limits)).small()).truncate());
        }
    }
}

fn top_code(ui: &mut egui::Ui, session: &mut Session, report: &Report, facet: Facet, per: Per) {
    let run = session.side().run.clone();
    let whole = report.overview().own_time.max(1.0);
    section_of(ui, &per.title(&format!("Top {}s", facet.word())), time(per.of(whole as Nanos) as f64));
    for row in report.overview().leading.iter().map(|&place| &report.rows[place]) {
        let nanos = row.code.as_ref().map_or(0, |code| code.self_time);
        let name = view::origins::short_row_name(&run, row);
        let link = timed_line(ui, per.of(nanos), 100.0 * nanos as f64 / whole, |ui| fitted_link(ui, &name));
        if let Some(part) = CodePart::of_row(report.by, row).filter(|_| link.clicked()) {
            session.choose_code(part, false);
        }
    }
}

fn idle_causes(ui: &mut egui::Ui, session: &mut Session, summary: &Summary, per: Per) {
    let (Some(&longest), Ok(split)) = (summary.gaps.longest.first(), summary.split) else { return };
    section(ui, &format!("{}, by cause", per.title("Idle")));
    for &CauseTotal { cause, nanos, .. } in &summary.gaps.causes {
        let nanos = nanos / summary.gpus as i64;
        timed_line(ui, per.of(nanos), split.share(nanos), |ui| {
            ui.label(cause.word()).on_hover_text(cause_meaning(cause))
        });
    }
    if ui.link(format!("Longest gap: {}, {}", time(longest.range.duration() as f64), longest.cause.word())).clicked() {
        session.tab = Tab::Gaps;
        session.go_to_gap(longest);
    }
    let origins = session.side().run.known_origins();
    if let Some(part) = origins.and_then(|origins| super::code::idle_lines(ui, origins, summary, split, per)) {
        session.choose_code(part, false);
    }
}
