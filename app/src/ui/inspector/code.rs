//! The page of a chosen part of the program, and the places that a kernel is launched from.

use eframe::egui::{self, Label, RichText};
use kernscope_formats::{GroupId, Nanos};

use super::parts::{figure, timed_line, values};
use super::summary::Per;
use super::{Action, Inspector};
use crate::analysis::code_part::{CodePart, PartWork};
use crate::analysis::origins::{Origin, Origins};
use crate::analysis::summary::{Split, Summary};
use crate::ui::session::Session;
use crate::ui::style::{self, TEXT, faint, section};
use crate::view::names::{Naming, elide, printable};
use crate::view::origins;
use crate::view::stacks::{absence, function, idle_sentence, title};
use crate::view::units::{count, counted};

const TOP_ROWS: usize = 5;
const TOP_IDLE_LINES: usize = 3;

fn share(part: Nanos, whole: Nanos) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}

pub(super) fn fitted_link(ui: &mut egui::Ui, text: &str) -> egui::Response {
    ui.link(style::fitted(ui, text, &TEXT, ui.available_width())).on_hover_text(elide(text, 400))
}

/// A link that names the line of `origin`, above what that line had called.
fn place_lines(
    ui: &mut egui::Ui,
    nanos: Nanos,
    share: f64,
    origin: Origin<'_>,
    inside: Option<Origin<'_>>,
) -> egui::Response {
    let named = origin.line().or(inside).unwrap_or(origin);
    let link = timed_line(ui, nanos, share, |ui| fitted_link(ui, &printable(&origins::place(named.frame()))));
    if let Some(inside) = inside.filter(|inside| inside.id() != named.id()) {
        ui.add(Label::new(faint(ui, format!("in {}", elide(&function(inside.frame()), 200))).small()).truncate());
    }
    link
}

impl Inspector {
    pub(super) fn code(&mut self, ui: &mut egui::Ui, session: &Session, part: &CodePart) -> Option<Action> {
        let run = &session.side().run;
        let origins = run.known_origins()?;
        let known = session.results.code.get();
        let example = part.example.or(known.and_then(|work| work.example)).map(|id| origins.get(id));
        let name = match (part.work, example) {
            (Some(group), _) => run.short_name(group).into(),
            (None, Some(origin)) => title(origin.frame()),
            (None, None) if known.is_none() => String::new(),
            (None, None) => "Other work".into(),
        };
        ui.add(Label::new(RichText::new(elide(&name, 120)).heading()).selectable(true));
        ui.label(faint(ui, session.scope_words()).small());
        let work = session.results.code.show(ui);
        let to_first = work.and_then(|work| totals(ui, work));
        let to_gap = idle(ui, session, origins, part);
        if let Some(origin) = example {
            self.stack.show(ui, session, origins, origin, "Stack");
        }
        let to_name = work.filter(|_| part.work.is_none()).and_then(|work| top_work(ui, session, work));
        if let Some(row) = session.results.report.get().and_then(|report| part.row_in(report)) {
            values(ui, run, &row.values);
        }
        to_first.or(to_gap).or(to_name)
    }
}

fn totals(ui: &mut egui::Ui, work: &PartWork) -> Option<Action> {
    let Some(first) = work.first else {
        ui.label(faint(ui, "It has no GPU work in this range."));
        return None;
    };
    let nanos = work.nanos();
    timed_line(ui, nanos, share(nanos, work.whole), |ui| ui.label("GPU time"));
    figure(ui, "kernels, copies and fills", count(work.by_name.iter().map(|name| name.count).sum()));
    ui.link("Go to the first one").clicked().then_some(Action::GoTo(first))
}

/// The time that the GPUs idled while the host was there.
fn idle(ui: &mut egui::Ui, session: &Session, origins: &Origins, part: &CodePart) -> Option<Action> {
    let gaps = &session.summary().filter(|_| part.work.is_none())?.gaps;
    let own = gaps.by_origin.iter().filter(|(code, _)| part.has_origin(code.origin.map(|id| origins.get(id))));
    let nanos = Some(own.map(|&(_, nanos)| nanos).fold(0, Nanos::saturating_add)).filter(|&nanos| nanos > 0)?;
    let whole = gaps.causes.iter().map(|total| total.nanos).fold(0, Nanos::saturating_add);
    timed_line(ui, nanos, share(nanos, whole), |ui| {
        ui.label("idle time").on_hover_text("While the host was in this code")
    });
    let longest = gaps.longest.iter().find(|gap| part.has_origin(gap.code.map(|code| origins.get(code.origin))))?;
    ui.link("Go to its longest gap").clicked().then_some(Action::GoToGap(*longest))
}

fn top_work(ui: &mut egui::Ui, session: &Session, work: &PartWork) -> Option<Action> {
    work.by_name.first()?;
    section(ui, "Its work");
    let side = session.side();
    let theme = style::theme(ui);
    let whole = work.nanos();
    let clicked = work.by_name.iter().take(TOP_ROWS).filter(|name| {
        timed_line(ui, name.nanos, share(name.nanos, whole), |ui| {
            style::swatch(ui, side.colour(name.of, &theme));
            fitted_link(ui, &side.run.short_name(name.of)).clicked()
        })
    });
    clicked.last().map(|name| Action::Focus(name.of))
}

/// Of the name that was chosen in a table, whose work takes `whole`.
pub(super) fn launch_sites(ui: &mut egui::Ui, session: &Session, group: GroupId, whole: Nanos) -> Option<Action> {
    let run = &session.side().run;
    let origins = run.known_origins().filter(|_| run.trace.group_kind(group).is_gpu_work())?;
    let sites = session.results.sites.get()?;
    section(ui, "Launched from");
    if sites.is_empty() {
        let cause = if origins.is_empty() { absence(run) } else { "None of these launches has a stack or an operator" };
        ui.label(faint(ui, format!("{cause}.")).small());
    }
    let clicked = sites.iter().take(TOP_ROWS).filter(|own| {
        let origin = origins.get(own.origin);
        place_lines(ui, own.nanos, share(own.nanos, whole), origin, origin.operator()).clicked()
    });
    let action = clicked.last().map(|own| Action::Choose(own.part.clone()));
    if sites.len() > TOP_ROWS {
        ui.label(faint(ui, format!("and {}", counted((sites.len() - TOP_ROWS) as u64, "other place"))).small());
    }
    action
}

/// The lines at which the host kept the GPUs waiting longest. Returns the one that was clicked.
pub(super) fn idle_lines(
    ui: &mut egui::Ui,
    origins: &Origins,
    summary: &Summary,
    split: Split,
    per: Per,
) -> Option<CodePart> {
    summary.gaps.by_code.first()?;
    section(ui, &format!("{}, by the host's code", per.title("Idle")));
    let top = || summary.gaps.by_code.iter().take(TOP_IDLE_LINES);
    let clicked = top().filter(|code| {
        let nanos = code.nanos / summary.gpus as Nanos;
        let origin = origins.get(code.origin);
        let link = place_lines(ui, per.of(nanos), split.share(nanos), origin, origin.callee());
        let is_repeated = top().filter(|other| other.line == code.line && other.callee == code.callee).count() > 1;
        if is_repeated && !origins::activity(code).is_empty() {
            ui.label(faint(ui, origins::activity(code)).small());
        }
        link.on_hover_text(elide(&idle_sentence(origins, code), 400)).clicked()
    });
    let origin = origins.get(clicked.last()?.origin);
    Some(CodePart::inside(origin.callee().or(origin.line()).unwrap_or(origin).id()))
}
