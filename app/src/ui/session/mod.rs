//! What is open: one run or two, under one time axis and one selection.
//!
//! The axis is each run's own clock less its origin, so aligning two runs only moves an origin.

mod advice;
mod code;
mod history;
mod results;
mod resume;
mod scope;
mod search;
mod selection;
mod side;
mod tab;
mod view;

use kernscope_formats::{GroupId, Span, SpanId, TimeRange};

pub use self::advice::{Advice, Explained};
use self::code::Code;
pub use self::code::CodeView;
use self::history::History;
use self::results::Results;
pub use self::resume::Resume;
pub use self::side::{Bookmark, LANE, Part, RowEdit, Side, lane_of};
pub use self::tab::Tab;
use crate::analysis::report::By;
use crate::analysis::summary::Gap;
use crate::view::layout::{Content, Key};

/// Counter tracks for each of two runs.
const COMPARED_COUNTERS: usize = 2;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Selection {
    #[default]
    None,
    /// On the axis.
    Range(TimeRange),
    /// Of the active side.
    Span(SpanId),
}

pub struct Session {
    /// One run, or the base and the new one.
    pub sides: Vec<Side>,
    /// The side that the tables and the inspector are about.
    pub active: usize,
    pub view: TimeRange,
    pub selection: Selection,
    /// With nothing selected, whether the tables are about the whole run, and not its steady state.
    pub shows_whole_run: bool,
    /// The view that the run opened on, until its steady state is known.
    opening_view: Option<TimeRange>,
    /// A selected range that the tables stay on, while keys or rows lead from span to span.
    pub held: Option<TimeRange>,
    /// The gap that the selected span ends.
    pub gap: Option<Gap>,
    /// What the measuring ruler spans, on the axis.
    pub measure: Option<TimeRange>,
    /// The row of the active side that keys act on.
    pub cursor: Option<Content>,
    /// Set until the timeline has scrolled to that row.
    pub reveals_cursor: bool,
    pub search: String,
    pub searching: search::Searching,
    pub tab: Tab,
    pub code: Code,
    pub advice: Advice,
    /// Until the user first presses a key or a button, or scrolls.
    is_untouched: bool,
    /// Counts changes of the runs or their metrics, so that results made before one are not used after it.
    pub revision: u64,
    pub results: Results,
    /// For each side, the name that was chosen in a table.
    focus: [Option<GroupId>; 2],
    history: History,
}

impl Session {
    pub fn new(mut side: Side) -> Self {
        side.stand_alone();
        let mut session = Self {
            sides: vec![side],
            active: 0,
            view: TimeRange::default(),
            selection: Selection::None,
            shows_whole_run: false,
            opening_view: None,
            held: None,
            gap: None,
            measure: None,
            cursor: None,
            reveals_cursor: false,
            search: String::new(),
            searching: search::Searching::default(),
            tab: Tab::Warnings,
            code: Code::default(),
            advice: Advice::default(),
            is_untouched: true,
            revision: 0,
            results: Results::default(),
            focus: [None; 2],
            history: History::default(),
        };
        session.start_afresh();
        session
    }

    /// Puts `side` beside the first, aligned at their first kernels.
    pub fn compare_with(&mut self, mut side: Side) {
        self.sides.truncate(1);
        side.take_colours_of(&self.sides[0].run);
        self.sides.push(side);
        self.sides[0].is_base = true;
        self.sides[1].is_base = false;
        for side in &mut self.sides {
            side.origin = side.working.start;
            side.scroll = None;
            side.edit_layout(|layout| {
                layout.plotted.truncate(COMPARED_COUNTERS);
                layout.folds.insert(Key::BY_KERNEL, true);
            });
        }
        self.start_afresh();
    }

    /// Leaves the other of two runs alone in the window.
    pub fn close_side(&mut self, index: usize) {
        self.sides.remove(index);
        self.sides[0].stand_alone();
        self.start_afresh();
    }

    fn start_afresh(&mut self) {
        self.clear_selection();
        self.active = self.sides.len() - 1;
        self.cursor = None;
        self.revision += 1;
        self.results = Results::default();
        self.advice = Advice::default();
        self.tab = Tab::Warnings;
        self.tab = self.opening_tab();
        if self.is_live() {
            self.fit(self.extent())
        } else {
            self.fit_work()
        }
        self.history = History::default();
        self.opening_view = Some(self.view);
        self.shows_whole_run = self.side().has_measured_launches();
    }

    pub fn is_live(&self) -> bool {
        self.sides.iter().any(|side| side.is_live)
    }

    pub fn side(&self) -> &Side {
        &self.sides[self.active]
    }

    pub fn side_mut(&mut self) -> &mut Side {
        &mut self.sides[self.active]
    }

    pub fn activate(&mut self, side: usize) {
        if std::mem::replace(&mut self.active, side) != side {
            self.cursor = None;
            self.gap = None;
            self.code.chosen = None;
            self.advice = Advice::default();
            if matches!(self.selection, Selection::Span(_)) {
                self.selection = self.held.take().map_or(Selection::None, Selection::Range);
            }
        }
    }

    pub fn selected_span(&self) -> Option<Span<'_>> {
        if let Selection::Span(id) = self.selection { Some(self.side().run.trace.span(id)) } else { None }
    }

    /// On the axis.
    pub fn selected_range(&self) -> Option<TimeRange> {
        if let Selection::Range(range) = self.selection { Some(range) } else { self.held }
    }

    /// What the tables cover, on the active run's clock.
    pub fn reported_range(&self) -> TimeRange {
        // A task's kernels are worth a table; a table of one kernel is not.
        let task = self.selected_span().filter(|span| By::of(span.kind()) == By::Task).map(Span::range);
        self.selected_range().map(|range| range.shifted(self.side().origin)).or(task).unwrap_or(self.scope())
    }

    pub fn focus_of(&self, side: usize) -> Option<GroupId> {
        self.focus[side]
    }

    pub fn focus(&self) -> Option<GroupId> {
        self.focus[self.active]
    }

    /// The selected span's name, or else the one that was chosen in a table.
    pub fn chosen_group(&self) -> Option<GroupId> {
        self.selected_span().map(Span::group).or(self.focus())
    }

    /// Chooses a name of one side, and with it the same name in the other.
    pub fn set_focus(&mut self, side: usize, id: GroupId) {
        let group = self.sides[side].run.trace.group(id);
        let find = |index: usize| if index == side { Some(id) } else { self.sides.get(index)?.run.counterpart(&group) };
        self.focus = [0, 1].map(find);
        if self.focus().is_none() {
            self.activate(side);
        }
        self.code.chosen = None;
        self.release_span();
    }

    /// Lets go of the selected span, and keeps the tables on what they cover.
    fn release_span(&mut self) {
        if self.selected_span().is_some() {
            let range = Some(self.reported_range()).filter(|&range| range != self.scope());
            self.selection = range.map_or(Selection::None, |range| Selection::Range(self.side().on_axis(range)));
            self.held = None;
            self.gap = None;
        }
    }

    /// In both runs.
    pub fn plot(&mut self, name: &str, is_plotted: bool) {
        self.sides.iter_mut().for_each(|side| side.edit_layout(|layout| layout.set_plotted(name, is_plotted)));
        if let Some(index) = self.side().run.quantities.find(name).filter(|_| is_plotted) {
            self.set_cursor(Content::Quantity(index));
        }
    }

    /// Whether a name stands back, since another was chosen or is searched for.
    pub fn is_dimmed(&self, side: usize, group: GroupId) -> bool {
        match self.sides[side].matches.get().filter(|_| !self.search.trim().is_empty()) {
            Some(matches) => !matches.contains(group),
            None => (self.focus != [None; 2] && self.focus[side] != Some(group)) || self.is_outside_code(side, group),
        }
    }
}
