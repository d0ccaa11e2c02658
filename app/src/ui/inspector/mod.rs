//! Everything about the selected span, the chosen row, or else the selected range.

mod code;
mod comparison;
mod excerpt;
mod findings;
mod parts;
mod span;
mod stack;
mod stalls;
mod steps;
mod summary;

use eframe::egui::{self, ScrollArea};
use kernscope_formats::{GroupId, Kind, SpanId, TimeRange};

use self::parts::{missing_counters, title, values, verdicts};
use self::stack::StackView;
use super::job::Cached;
use super::plots;
use super::session::{Advice, Session};
use super::style::{self, faint, section};
use crate::analysis::Run;
use crate::analysis::code_part::CodePart;
use crate::analysis::histogram::{Durations, Histogram, overlay};
use crate::analysis::summary::Gap;
use crate::view::units::{counted, time};

const BINS: usize = 48;

/// What a page offers.
enum Action {
    /// Of the chosen name.
    GoToFirst,
    GoTo(SpanId),
    GoToGap(Gap),
    MarkSteps(GroupId),
    Focus(GroupId),
    Choose(CodePart),
    AskIfTwiceAsFast(GroupId),
    /// To the first page.
    Back,
}

impl Action {
    fn apply(self, session: &mut Session) {
        match self {
            Self::GoToFirst => session.step(1),
            Self::GoTo(span) => session.go_to(span),
            Self::GoToGap(gap) => session.go_to_gap(gap),
            Self::MarkSteps(group) => session.mark_steps_by(Some(group)),
            Self::Focus(group) => session.set_focus(session.active, group),
            Self::Choose(part) => session.choose_code(part, false),
            Self::AskIfTwiceAsFast(kernel) => session.advice = Advice { faster: Some(kernel), ..Advice::default() },
            Self::Back => session.pick(None),
        }
    }
}

#[derive(Default)]
pub struct Inspector {
    histograms: Cached<(u64, usize, GroupId), Vec<Histogram>>,
    /// Whether the last frame had a histogram on it.
    wants_histograms: bool,
    stack: StackView,
    forward_stack: StackView,
}

impl Inspector {
    pub fn is_busy(&self) -> bool {
        (self.wants_histograms && self.histograms.is_pending()) || self.stack.is_busy() || self.forward_stack.is_busy()
    }

    pub fn show(&mut self, ui: &mut egui::Ui, session: &mut Session) {
        ui.take_available_space();
        session.update(ui);
        self.wants_histograms = false;
        self.stack.wants_source = false;
        self.forward_stack.wants_source = false;
        let page = (session.selected_span().is_some(), session.focus().is_some(), session.code.chosen.is_some());
        ScrollArea::vertical().id_salt((page, session.advice.chosen.is_some())).auto_shrink(false).show(ui, |ui| {
            ui.set_max_width(ui.available_width() - 6.0);
            ui.add_space(6.0);
            let action = match (session.selected_span(), session.focus(), &session.code.chosen) {
                (Some(span), ..) => self.span(ui, session, span),
                (None, Some(group), _) => self.group(ui, session, group),
                (None, None, Some(part)) => self.code(ui, session, part),
                _ if let Some((finding, words)) = session.chosen_finding() => self.finding(ui, session, finding, words),
                (None, None, None) => return summary::show(ui, session),
            };
            action.into_iter().for_each(|action| action.apply(session));
        });
    }

    fn group(&mut self, ui: &mut egui::Ui, session: &Session, group: GroupId) -> Option<Action> {
        let run = &session.side().run;
        title(ui, run, group);
        let row = session.results.group.show(ui)?;
        ui.label(format!("{} in all, {}", time(row.timing.total as f64), counted(row.timing.count, "time")));
        ui.label(faint(ui, session.scope_words()).small());
        let mut pairs = session.results.comparison.get().into_iter().flat_map(|comparison| &comparison.pairs);
        let pair = pairs.find(|pair| {
            [&pair.base, &pair.new][session.active].as_ref().is_some_and(|place| place.row.group == group)
        });
        pair.iter().for_each(|pair| _ = ui.label(format!("{}.", crate::view::comparison::sentence(pair))));
        verdicts(ui, run, row);
        let go_to_first = ui.link("Go to the first one").clicked().then_some(Action::GoToFirst);
        let mark_steps = ui.link("Let it mark the steps").clicked().then_some(Action::MarkSteps(group));
        let question = findings::what_if_faster(ui, session, group);
        row.stalls.iter().for_each(|stalls| stalls::show(ui, stalls));
        let to_site = code::launch_sites(ui, session, group, row.timing.total);
        self.histogram(ui, session, group, None);
        values(ui, run, &row.values);
        missing_counters(ui, run);
        go_to_first.or(mark_steps).or(question).or(to_site)
    }

    fn histogram(&mut self, ui: &mut egui::Ui, session: &Session, id: GroupId, marked: Option<f64>) {
        let theme = style::theme(ui);
        let group = session.side().run.trace.group(id);
        if group.finished < 2 || group.kind == Kind::Marker {
            return;
        }
        self.wants_histograms = true;
        self.histograms.update(ui, (session.revision, session.active, id), || {
            let (runs, active): (Vec<Run>, _) =
                (session.sides.iter().map(|side| side.run.clone()).collect(), session.active);
            move |_: &_| {
                let group = runs[active].trace.group(id);
                let durations = |run: &Run| {
                    run.counterpart(&group)
                        .map(|id| Durations::new(&run.trace.group(id), TimeRange::ALL))
                        .unwrap_or_default()
                };
                Ok(overlay(&runs.iter().map(durations).collect::<Vec<_>>(), BINS).unwrap_or_default())
            }
        });
        section(ui, "Durations over the run");
        let colours = if session.sides.len() > 1 {
            vec![theme.base, theme.accent]
        } else {
            vec![session.side().colour(id, &theme)]
        };
        let histograms: Vec<_> = self.histograms.get().into_iter().flatten().cloned().zip(colours).collect();
        plots::histogram(ui, &histograms, marked);
        let outside: u64 = histograms.iter().map(|(histogram, _)| histogram.outside).sum();
        if outside > 0 {
            ui.label(faint(ui, format!("{} beyond these", counted(outside, "outlier"))).small());
        }
    }
}
