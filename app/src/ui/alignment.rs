//! Lines two runs up: at their starts, their first kernels, a steady step, or one repeat of a name that both have.

use eframe::egui::{self, Button, ComboBox};
use itertools::Itertools;
use kernscope_formats::{Group, Kind, TimeRange};

use super::job::Cached;
use super::session::{Session, Side};
use super::style::faint;
use crate::analysis::steps::StepName;
use crate::analysis::{Run, stem};
use crate::view::names::{elide, printable};

const MOST_CHOICES: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Anchor {
    Start,
    FirstKernel,
    SteadySteps,
    /// One of the shared names.
    Shared(usize),
}

/// A task or a marker that both runs have.
struct Shared {
    name: String,
    /// Its repeats in each run.
    repeats: [Vec<TimeRange>; 2],
}

#[derive(Default)]
pub struct Alignment {
    /// Until the user chooses, it is the steady steps if both runs have some.
    anchor: Option<Anchor>,
    repeat: usize,
    shared: Cached<u64, Vec<Shared>>,
}

/// The tasks with the most time, and some markers.
fn shared_names([base, new]: &[Run; 2]) -> Vec<Shared> {
    let of_kind = |is_wanted: fn(Kind) -> bool| {
        let groups = base.trace.groups().filter(move |group| is_wanted(group.kind) && !group.is_projected);
        let ranked = groups.sorted_by_key(|group| std::cmp::Reverse(group.total));
        ranked.unique_by(|group| stem(group.name)).take(MOST_CHOICES)
    };
    let shared = |group: Group<'_>| {
        let is_namesake = |other: &Group<'_>| other.kind == group.kind && stem(other.name) == stem(group.name);
        let other = new.trace.groups().find(is_namesake)?;
        let repeats =
            [(base, group.id), (new, other.id)].map(|(run, id)| StepName::of_group(&run.trace, id).repeats(&run.trace));
        repeats.iter().all(|own| !own.is_empty()).then(|| Shared { name: stem(group.name).into(), repeats })
    };
    let tasks = of_kind(|kind| matches!(kind, Kind::Task | Kind::Frame));
    tasks.chain(of_kind(|kind| kind == Kind::Marker)).filter_map(shared).collect()
}

fn are_steady(session: &Session) -> bool {
    session.sides.iter().all(|side| side.steady().is_some())
}

impl Alignment {
    pub fn is_busy(&self) -> bool {
        self.shared.is_pending()
    }

    fn anchor(&self, session: &Session) -> Anchor {
        let is_possible = |anchor: &Anchor| *anchor != Anchor::SteadySteps || are_steady(session);
        self.anchor.or(Some(Anchor::SteadySteps)).filter(is_possible).unwrap_or(Anchor::FirstKernel)
    }

    fn shared(&self, index: usize) -> Option<&Shared> {
        self.shared.get()?.get(index)
    }

    /// How many both runs have.
    fn repeats(&self, session: &Session) -> usize {
        let fewest = match self.anchor(session) {
            Anchor::SteadySteps => session.sides.iter().filter_map(Side::steady).map(|steady| steady.steps).min(),
            Anchor::Shared(index) => self.shared(index).and_then(|shared| shared.repeats.iter().map(Vec::len).min()),
            Anchor::Start | Anchor::FirstKernel => None,
        };
        fewest.unwrap_or(0)
    }

    /// What the axis starts at in the run at `place`.
    fn range(&self, session: &Session, place: usize) -> TimeRange {
        let side = &session.sides[place];
        let found = match self.anchor(session) {
            Anchor::Start => Some(side.run.trace.range()),
            Anchor::FirstKernel => None,
            Anchor::SteadySteps => {
                side.steps().and_then(|steps| steps.steady_steps().nth(self.repeat)).map(|step| step.range)
            }
            Anchor::Shared(index) => {
                self.shared(index).and_then(|shared| shared.repeats[place].get(self.repeat)).copied()
            }
        };
        found.unwrap_or(side.working)
    }

    /// Moves both runs to another repeat, keeping the zoom. With none chosen, it takes the first of the best.
    pub fn step(&mut self, session: &mut Session, by: isize) {
        if self.anchor.is_some() && self.repeats(session) > 0 {
            self.repeat = self.repeat.saturating_add_signed(by).min(self.repeats(session) - 1);
            return self.apply(session, false);
        }
        let best =
            if are_steady(session) { Some(Anchor::SteadySteps) } else { self.shared(0).map(|_| Anchor::Shared(0)) };
        if let Some(anchor) = best {
            self.choose(session, anchor);
        }
    }

    fn choose(&mut self, session: &mut Session, anchor: Anchor) {
        self.anchor = Some(anchor);
        self.repeat = 0;
        self.apply(session, true);
    }

    fn apply(&self, session: &mut Session, fits: bool) {
        let mut longest = 0;
        for place in 0..session.sides.len() {
            let range = self.range(session, place);
            session.sides[place].origin = range.start;
            longest = longest.max(range.duration());
        }
        if session.selected_range().is_some() {
            session.clear_selection();
        }
        if fits && longest > 0 {
            session.fit(TimeRange::new(0, longest));
        } else if fits {
            session.pan(-session.view.start - session.view.duration() / 10);
        }
    }

    fn choices(&self, session: &Session) -> Vec<(Anchor, String)> {
        let mut choices = vec![(Anchor::Start, "the start".into()), (Anchor::FirstKernel, "the first kernel".into())];
        choices.extend(are_steady(session).then(|| (Anchor::SteadySteps, "a steady step".into())));
        for (index, shared) in self.shared.get().into_iter().flatten().enumerate() {
            choices.push((Anchor::Shared(index), elide(&printable(&shared.name), 40).into_owned()));
        }
        choices
    }

    pub fn show(&mut self, ui: &mut egui::Ui, session: &mut Session) {
        self.shared.update(ui, session.revision, || {
            let runs = [0, 1].map(|side| session.sides[side].run.clone());
            move |_: &_| Ok(shared_names(&runs))
        });
        let choices = self.choices(session);
        let before = self.anchor(session);
        ui.horizontal(|ui| {
            let label = ui.label("Align at");
            let mut chosen = before;
            let current = choices.iter().find(|(anchor, _)| *anchor == before).map_or("", |(_, name)| name);
            let menu = ComboBox::from_id_salt("anchor").selected_text(current).width(150.0).show_ui(ui, |ui| {
                choices.iter().for_each(|(anchor, name)| _ = ui.selectable_value(&mut chosen, *anchor, name));
            });
            menu.response.labelled_by(label.id);
            if chosen != before {
                self.choose(session, chosen);
            }
            let repeats = self.repeats(session);
            if repeats > 1 {
                for (name, by, is_possible) in
                    [("Previous", -1, self.repeat > 0), ("Next", 1, self.repeat + 1 < repeats)]
                {
                    if ui.add_enabled(is_possible, Button::new(name)).clicked() {
                        self.anchor = Some(self.anchor(session));
                        self.step(session, by);
                    }
                }
                ui.label(format!("{} of {repeats}", self.repeat + 1));
            }
            ui.add(egui::Label::new(faint(ui, super::keys::in_own_names(ui, "Alt+drag moves one run"))).truncate());
        });
    }
}
