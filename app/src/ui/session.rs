//! What is open: one run or two, under one time axis and one selection.
//!
//! The axis is each run's own clock less its origin, so aligning two runs only moves an origin.

use std::cell::RefCell;

use eframe::egui;
use foldhash::HashMap;
use kernscope_formats::{GroupId, Nanos, Span, SpanId, TimeRange};

use super::job::Cached;
use crate::analysis::compare::Comparison;
use crate::analysis::layout::{Layout, TimelineRow};
use crate::analysis::report::{By, Report, Row};
use crate::analysis::{Owners, Run};
use crate::chart::theme::{Rgb, Theme};

/// The shortest view: a nanosecond is then many pixels wide.
const LEAST_VIEW: Nanos = 10;

pub struct Side {
    pub run: Run,
    pub origin: Nanos,
    pub layout: Layout,
    pub rows: Vec<TimelineRow>,
    colours: RefCell<HashMap<(GroupId, bool), Rgb>>,
}

impl Side {
    fn new(run: Run) -> Self {
        let layout = Layout::new(&run);
        Self { origin: run.trace.range().start, rows: layout.rows(&run), layout, run, colours: RefCell::default() }
    }

    pub fn edit_layout(&mut self, edit: impl FnOnce(&mut Layout)) {
        edit(&mut self.layout);
        self.rows = self.layout.rows(&self.run);
    }

    pub fn colour(&self, id: GroupId, theme: &Theme) -> Rgb {
        *self.colours.borrow_mut().entry((id, theme.is_dark)).or_insert_with(|| {
            let group = self.run.trace.group(id);
            theme.identity(group.name, group.kind)
        })
    }

    /// A range of this run, on the axis.
    pub fn on_axis(&self, range: TimeRange) -> TimeRange {
        range.shifted(-self.origin)
    }
}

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
    /// The row that was chosen in a table.
    pub focus: Option<GroupId>,
    pub by: By,
    /// Counts changes of the runs or their metrics, so that results made before one are not used after it.
    pub revision: u64,
    pub report: Cached<(u64, usize, By, TimeRange), Report>,
    pub inspected: Cached<(u64, usize, SpanId), Row>,
    pub comparison: Cached<u64, Comparison>,
}

impl Session {
    pub fn new(run: Run) -> Self {
        let has_kernels = run.trace.groups().any(|group| By::of(group.kind) == By::Kernel);
        let mut session = Self {
            sides: vec![Side::new(run)],
            active: 0,
            view: TimeRange::default(),
            selection: Selection::None,
            focus: None,
            by: if has_kernels { By::Kernel } else { By::Task },
            revision: 0,
            report: Cached::default(),
            inspected: Cached::default(),
            comparison: Cached::default(),
        };
        session.fit_work();
        session
    }

    /// Puts `run` beside the first, aligned at their first kernels.
    pub fn compare_with(&mut self, run: Run) {
        self.sides.truncate(1);
        self.sides.push(Side::new(run));
        for side in &mut self.sides {
            side.origin = side.run.working_range().start;
            side.edit_layout(|layout| {
                layout.plotted.truncate(2);
                layout.folded.insert(crate::analysis::layout::Fold::ByKernel);
            });
        }
        self.revision += 1;
        self.activate(1);
        self.selection = Selection::None;
        self.fit_work();
    }

    pub fn side(&self) -> &Side {
        &self.sides[self.active]
    }

    pub fn activate(&mut self, side: usize) {
        if std::mem::replace(&mut self.active, side) != side {
            self.focus = None;
            if matches!(self.selection, Selection::Span(_)) {
                self.selection = Selection::None;
            }
        }
    }

    pub fn selected_span(&self) -> Option<Span<'_>> {
        if let Selection::Span(id) = self.selection { Some(self.side().run.trace.span(id)) } else { None }
    }

    /// What the tables cover, on the active run's clock.
    pub fn reported_range(&self) -> TimeRange {
        match (self.selection, self.selected_span()) {
            (Selection::Range(range), _) => range.shifted(self.side().origin),
            // A task's kernels are worth a table; a table of one kernel is not.
            (_, Some(span)) if By::of(span.kind()) == By::Task => span.range(),
            _ => TimeRange::ALL,
        }
    }

    /// Starts whatever analysis the current selection needs.
    pub fn update(&mut self, context: &egui::Context) {
        let (run, by, range) = (&self.sides[self.active].run, self.by, self.reported_range());
        self.report.update(context, (self.revision, self.active, by, range), || {
            let run = run.clone();
            move |progress: &_| Ok(Report::new(&run, by, range, progress)?)
        });
        if let Selection::Span(id) = self.selection {
            self.inspected.update(context, (self.revision, self.active, id), || {
                let run = run.clone();
                move |progress: &_| Ok(Row::of_span(&run, id, progress)?)
            });
        }
        if let [base, new] = &self.sides[..] {
            self.comparison.update(context, self.revision, || {
                let (base, new) = ([base.run.clone()], [new.run.clone()]);
                move |progress: &_| Ok(Comparison::new(&base, &new, None, progress)?)
            });
        }
    }

    pub fn is_pending(&self) -> bool {
        self.report.is_pending()
            || self.comparison.is_pending()
            || (self.selected_span().is_some() && self.inspected.is_pending())
    }

    fn hull(&self, range: impl Fn(&Run) -> TimeRange) -> TimeRange {
        self.sides.iter().map(|side| side.on_axis(range(&side.run))).reduce(TimeRange::hull).unwrap_or_default()
    }

    /// All runs, on the axis.
    pub fn extent(&self) -> TimeRange {
        self.hull(|run| run.trace.range())
    }

    /// Shows as nearly `view` as stays near the runs.
    pub fn set_view(&mut self, view: TimeRange) {
        let extent = self.extent();
        let margin = extent.duration() / 50 + LEAST_VIEW;
        let allowed = TimeRange::new(extent.start - margin, extent.end.saturating_add(margin));
        let length = view.duration().clamp(LEAST_VIEW, allowed.duration().max(LEAST_VIEW));
        let start = (view.start + (view.duration() - length) / 2).min(allowed.end - length).max(allowed.start);
        self.view = TimeRange::new(start, start + length);
    }

    /// Shows `range` with a little room on both sides.
    pub fn fit(&mut self, range: TimeRange) {
        let margin = range.duration() / 50;
        self.set_view(TimeRange::new(range.start - margin, range.end.saturating_add(margin)));
    }

    /// Start-up can take far longer than the kernels, so a run opens on those.
    pub fn fit_work(&mut self) {
        self.fit(self.hull(Run::working_range));
    }

    pub fn fit_selection(&mut self) {
        match (self.selection, self.selected_span()) {
            (Selection::Range(range), _) => self.fit(range),
            (_, Some(span)) => self.fit(self.side().on_axis(span.range())),
            _ => self.fit(self.extent()),
        }
    }

    /// Magnifies by `factor`, keeping the time at `anchor`, from 0 to 1 across the view, in its place.
    pub fn zoom(&mut self, factor: f64, anchor: f64) {
        let (old, exact) = (self.view.duration(), self.view.duration() as f64 / factor);
        let length = (if factor < 1.0 { exact.ceil() } else { exact.floor() } as Nanos).max(LEAST_VIEW);
        let start = self.view.start.saturating_add(((old - length) as f64 * anchor).round() as Nanos);
        self.set_view(TimeRange::new(start, start.saturating_add(length)));
    }

    pub fn pan(&mut self, nanos: Nanos) {
        self.set_view(self.view.shifted(nanos));
    }

    /// Selects a span of the active side, and brings it into view.
    pub fn go_to(&mut self, id: SpanId) {
        let range = self.side().on_axis(self.side().run.trace.span(id).range());
        self.selection = Selection::Span(id);
        if range.duration() > 0 && range.duration() < self.view.duration() / 400 {
            self.set_view(TimeRange::new(range.start - 20 * range.duration(), range.end + 20 * range.duration()));
        } else if !self.view.overlaps(range) {
            self.pan(range.start.midpoint(range.end) - self.view.start.midpoint(self.view.end));
        }
    }

    /// Goes to the previous or next span with the selected one's name, or to the first of the chosen row.
    pub fn step(&mut self, by: isize) {
        let trace = &self.side().run.trace;
        let next = match (self.selected_span(), self.focus) {
            (Some(span), _) => {
                let spans = trace.group(span.group()).spans;
                spans
                    .position(span)
                    .and_then(|at| at.checked_add_signed(by))
                    .filter(|&at| at < spans.len())
                    .map(|at| spans.get(at))
            }
            (None, Some(group)) => trace.group(group).spans.overlapping(self.reported_range()).next(),
            _ => None,
        };
        next.map(Span::id).into_iter().for_each(|id| self.go_to(id));
    }

    /// Goes from GPU work to its launch, or back.
    pub fn follow_link(&mut self) {
        let other = self
            .selected_span()
            .and_then(|span| if span.kind().is_gpu_work() { Owners::launch(span) } else { span.effects().next() });
        other.map(Span::id).into_iter().for_each(|id| self.go_to(id));
    }
}
