//! Carries the user's place over to the same run: opened again, or grown since.

use kernscope_formats::{GroupId, Nanos, Span, SpanId, TimeRange, Trace};
use serde::{Deserialize, Serialize};

use super::{Bookmark, Selection, Session, Side, Tab};
use crate::analysis::Run;
use crate::view::layout::Layout;

/// A span by its name and its place among its namesakes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct SpanName {
    name: String,
    kind: String,
    is_projected: bool,
    index: usize,
}

impl SpanName {
    fn of(trace: &Trace, span: Span<'_>) -> Option<Self> {
        let group = trace.group(span.group());
        let index = group.spans.position(span)?;
        Some(Self { name: group.name.into(), kind: group.kind.name().into(), is_projected: group.is_projected, index })
    }

    fn find(&self, trace: &Trace) -> Option<SpanId> {
        let wanted = (self.name.as_str(), self.kind.as_str(), self.is_projected);
        let group = trace.groups().find(|group| (group.name, group.kind.name(), group.is_projected) == wanted)?;
        (self.index < group.spans.len()).then(|| group.spans.get(self.index).id())
    }
}

/// A later reading may lack the oldest spans, and places the others a few nanoseconds apart.
fn same_span(old: &Run, span: Span<'_>, new: &Run) -> Option<SpanId> {
    const DRIFT: Nanos = 1000;
    let start = span.range().start;
    let group = new.trace.group(new.counterpart(&old.trace.group(span.group()))?);
    let distance = |other: &Span<'_>| other.range().start.abs_diff(start);
    let near = group.spans.overlapping(TimeRange::new(start - DRIFT, start + DRIFT));
    near.min_by_key(distance).map(Span::id)
}

/// Where a run was left. Times are on its own clock.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Resume {
    /// A file with another range is another recording, to which only the layout applies.
    run: TimeRange,
    layout: Option<Layout>,
    view: Option<TimeRange>,
    range: Option<TimeRange>,
    span: Option<SpanName>,
    scroll: Option<f32>,
    tab: Option<Tab>,
    pub bookmarks: Vec<Bookmark>,
}

impl Resume {
    /// Gives a side that has just been opened its rows and bookmarks.
    pub fn arrange(&self, side: &mut Side) {
        if let Some(saved) = &self.layout {
            let is_known = |name: &String| side.run.quantities.find(name).is_some();
            let is_of_other_counters = !saved.plotted.iter().any(is_known) && self.run != side.run.trace.range();
            let plotted = if is_of_other_counters { &side.layout.plotted } else { &saved.plotted }.clone();
            side.edit_layout(|layout| *layout = Layout { plotted, ..saved.clone() });
        }
        if self.run == side.run.trace.range() {
            let checked = |mark: &Bookmark| Bookmark { range: mark.range.shifted(0), name: mark.name.clone() };
            side.bookmarks = self.bookmarks.iter().map(checked).collect();
            side.scroll = self.scroll;
        }
    }
}

impl Session {
    /// A comparison's view and layout are its own, so with two runs only the bookmarks replace those of `earlier`.
    pub fn resume_of(&self, index: usize, earlier: &Resume) -> Resume {
        let side = &self.sides[index];
        let trace = &*side.run.trace;
        let bookmarks = side.bookmarks.clone();
        if self.sides.len() > 1 {
            let kept = Some(earlier.clone()).filter(|earlier| earlier.run == trace.range());
            let kept = kept.unwrap_or(Resume { layout: earlier.layout.clone(), ..Resume::default() });
            return Resume { run: trace.range(), bookmarks, ..kept };
        }
        Resume {
            run: trace.range(),
            layout: Some(side.layout.clone()),
            view: Some(self.view.shifted(side.origin)),
            range: self.selected_range().map(|range| range.shifted(side.origin)),
            span: self.selected_span().and_then(|span| SpanName::of(trace, span)),
            scroll: side.scroll,
            tab: Some(self.tab),
            bookmarks,
        }
    }

    /// Goes back to where a single run was left.
    pub fn resume(&mut self, resume: &Resume) {
        let side = self.side();
        if resume.run != side.run.trace.range() {
            return;
        }
        let [view, range] = [resume.view, resume.range].map(|range| range.map(|range| side.on_axis(range)));
        match resume.span.as_ref().and_then(|span| span.find(&side.run.trace)) {
            Some(span) => (self.selection, self.held) = (Selection::Span(span), range),
            None => self.selection = range.map_or(Selection::None, Selection::Range),
        }
        if let Some(view) = view {
            self.set_view(view);
            self.opening_view = None;
        }
        self.is_untouched = false;
        self.tab = resume.tab.filter(|&tab| tab != Tab::Changes).unwrap_or(self.tab);
    }

    pub fn shows_end_of(&self, index: usize) -> bool {
        let side = &self.sides[index];
        self.view.end >= side.on_axis(side.run.trace.range()).end
    }

    /// Puts a later state of a run in its place. A view that showed its end keeps up with it.
    pub fn renew(&mut self, index: usize, mut side: Side) {
        if index > 0 {
            side.take_colours_of(&self.sides[0].run);
        }
        let old = &self.sides[index];
        self.shows_whole_run |= side.has_measured_launches() && !old.has_measured_launches();
        let before = old.on_axis(old.run.trace.range());
        let is_compared = self.sides.len() > 1;
        let span =
            self.selected_span().filter(|_| index == self.active).map(|span| same_span(&old.run, span, &side.run));
        let counterpart = |id: GroupId| side.run.counterpart(&old.run.trace.group(id));
        self.focus[index] = self.focus[index].and_then(counterpart);

        let has_chosen = old.layout.plotted != Layout::new(&old.run).plotted;
        let plotted = if has_chosen { &old.layout.plotted } else { &side.layout.plotted }.clone();
        side.is_base = old.is_base;
        side.edit_layout(|layout| *layout = Layout { plotted, ..old.layout.clone() });
        side.origin = if is_compared && old.origin == old.working.start { side.working.start } else { old.origin };
        side.bookmarks = old.bookmarks.clone();
        side.scroll = old.scroll;
        if let Some(span) = span {
            self.selection = span.map_or(Selection::None, Selection::Span);
        }
        let after = side.on_axis(side.run.trace.range());
        let had_no_spans = old.kinds.is_empty() && !side.kinds.is_empty();
        self.sides[index] = side;
        self.opening_view = None;
        self.gap = None;
        self.cursor = None;
        self.code.chosen = None;
        self.advice = Default::default();
        self.revision += 1;
        if had_no_spans && !is_compared {
            self.tab = self.opening_tab();
        }
        if self.view.covers(before) {
            self.fit(self.extent());
        } else {
            self.pan(if self.view.end >= before.end { after.end - before.end } else { 0 });
        }
        self.history.pass_over(self.view);
    }
}
