//! The line above a table, which says what it comes to.

use eframe::egui::{self, Label, Sides, TextEdit};

use crate::analysis::compare::Comparison;
use crate::analysis::compare::gate::{Gate, Outcome};
use crate::analysis::report::By;
use crate::analysis::summary::Cause;
use crate::ui::session::{Session, Tab};
use crate::ui::source::Source;
use crate::ui::style::{self, faint};
use crate::view::Word;
use crate::view::names::printable;
use crate::view::summary::{cause_meaning, gaps_sentence, ranks_sentence};
use crate::view::units::count;
use crate::view::verdict::{headline, judgement};
use crate::view::{comparison, origins, steps};

const MEASURED: &str =
    "Values in colour were measured for single launches. Select a measured launch to see all of its own.";

#[derive(Default)]
pub struct Remarks {
    /// As `compare --fail-above` takes it.
    budget: String,
}

fn sentence(ui: &mut egui::Ui, text: &str) -> egui::Response {
    ui.add(Label::new(format!("{text}.")).truncate())
}

impl Remarks {
    /// Returns a run to put in place of the active one.
    pub fn show(&mut self, ui: &mut egui::Ui, session: &Session, is_empty: bool) -> Option<Source> {
        match session.tab {
            Tab::Changes if session.is_live() => {
                _ = ui.label(faint(ui, "The runs are compared once the recording has ended."))
            }
            Tab::Changes => session.results.comparison.show(ui).map(|comparison| self.changes(ui, comparison))?,
            Tab::Steps => {
                let summary = session.summary_with_steps().or_else(|| session.show_summary(ui))?;
                let text = summary.steps.as_ref().map(|own| steps::sentence(&session.side().run, own));
                sentence(ui, text.as_deref().unwrap_or(steps::NONE));
            }
            Tab::Gaps => gaps(ui, session)?,
            Tab::Ranks => return ranks(ui, session),
            Tab::Collectives if is_empty => _ = ui.label(faint(ui, "There is no collective here.")),
            Tab::Queues if session.results.queues.show(ui).is_none() => {}
            Tab::Rows(By::Code(_)) | Tab::Queues if is_empty => _ = ui.label(faint(ui, "There is no GPU work here.")),
            Tab::Rows(by) if is_empty => _ = ui.label(faint(ui, format!("There is no {} here.", by.word()))),
            Tab::Rows(By::Code(facet)) => {
                let run = &session.side().run;
                let rows = &session.report()?.rows;
                let missing =
                    origins::missing(run, facet, rows).map(|warning| format!("No row is known: {}.", warning.message));
                let text = missing.unwrap_or_else(|| origins::notes(run, facet, rows).join(" "));
                if !text.is_empty() {
                    ui.add(Label::new(faint(ui, text).small()).truncate());
                }
            }
            Tab::Rows(_) => {
                let rows = &session.results.report.get()?.rows;
                let read = rows.partition_point(|row| !row.values.is_empty());
                if (1..rows.len()).contains(&read) {
                    ui.label(faint(
                        ui,
                        format!(
                            "Counters are shown for the top {} rows. Choose any other to see its own.",
                            count(read as u64)
                        ),
                    ));
                } else if session.side().has_measured_launches() {
                    ui.add(Label::new(faint(ui, MEASURED).small()).truncate());
                }
            }
            _ if is_empty => _ = ui.label(faint(ui, "Nothing was lost or repaired.")),
            _ => {}
        }
        None
    }

    fn changes(&mut self, ui: &mut egui::Ui, comparison: &Comparison) {
        let leading = comparison::alarms(comparison).next().map(|pair| format!(". {}", comparison::sentence(pair)));
        let text = headline(comparison) + &leading.unwrap_or_default();
        Sides::new().shrink_left().show(
            ui,
            |ui| sentence(ui, &text),
            |ui| {
                let field =
                    style::named_field(ui, TextEdit::singleline(&mut self.budget).desired_width(110.0), "Budget");
                field.on_hover_text(
                    "Such as 5%, step=5% or memory.read_bytes=5%: what `compare --fail-above` would say",
                );
            },
        );
        if self.budget.trim().is_empty() {
            return;
        }
        match Gate::parse(&self.budget) {
            Ok(gate) => {
                let outcome = gate.judge(comparison);
                let theme = style::theme(ui);
                let colour = if matches!(outcome, Outcome::Beyond(_)) { theme.worse } else { theme.text };
                let why = judgement(&gate, outcome, comparison);
                ui.colored_label(
                    colour,
                    format!("{}. CI would exit with status {}.", printable(&why), outcome.exit_status()),
                )
            }
            Err(advice) => ui.label(faint(ui, advice)),
        };
    }
}

fn gaps(ui: &mut egui::Ui, session: &Session) -> Option<()> {
    let summary = session.show_summary(ui)?;
    let listed = summary.gaps.longest.len() as u64;
    let rest = if listed < summary.gaps.count() {
        format!(". The longest {} are listed", count(listed))
    } else {
        String::new()
    };
    sentence(ui, &(gaps_sentence(summary) + &rest)).on_hover_ui(|ui| {
        Cause::ALL.into_iter().for_each(|cause| _ = ui.label(format!("{}: {}.", cause.word(), cause_meaning(cause))));
    });
    Some(())
}

fn ranks(ui: &mut egui::Ui, session: &Session) -> Option<Source> {
    let summary = session.show_summary(ui)?;
    let ranks = summary.ranks.as_ref()?;
    let can_align = ranks.all.iter().any(|rank| rank.clock.is_some_and(|clock| clock.ahead.abs() > clock.uncertainty));
    let align = |ui: &mut egui::Ui| {
        can_align
            && ui
                .button("Align the clocks")
                .on_hover_text("Moves each rank so that its collectives end with the first rank's")
                .clicked()
    };
    let (_, is_asked) = Sides::new().shrink_left().show(ui, |ui| sentence(ui, &ranks_sentence(ranks)), align);
    is_asked.then(|| Source::Aligned(session.side().run.clone(), summary.clone()))
}
