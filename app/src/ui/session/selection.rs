//! Choosing things, and going from one to the next.

use kernscope_formats::{Span, SpanId, TimeRange, TrackId};

use super::{Part, RowEdit, Selection, Session, lane_of};
use crate::analysis::summary::{Gap, Step};
use crate::view::layout::{Content, TimelineRow};

impl Session {
    pub fn select(&mut self, selection: Selection) {
        let had_finding = self.advice.chosen.take().is_some();
        if self.gap.take().is_some() || had_finding {
            self.measure = None;
        }
        self.selection = selection;
        self.held = None;
        if !matches!(selection, Selection::Range(_)) {
            self.focus = [None; 2];
            self.code.chosen = None;
        }
    }

    /// Selects a span, or none, and keeps the selected range as the scope.
    pub fn pick(&mut self, span: Option<SpanId>) {
        let range = self.selected_range();
        self.select(span.map_or(Selection::None, Selection::Span));
        match span {
            Some(_) => self.held = range,
            None => self.selection = range.map_or(Selection::None, Selection::Range),
        }
    }

    pub fn clear_selection(&mut self) {
        self.select(Selection::None);
        self.measure = None;
    }

    /// Selects a span of the active side, and brings it and its lane into view.
    pub fn go_to(&mut self, id: SpanId) {
        let span = self.side().run.trace.span(id);
        let range = self.side().on_axis(span.range());
        let lane = lane_of(span);
        let by_kernel = Content::Kernel(span.group());
        self.held = self.selected_range();
        self.selection = Selection::Span(id);
        if self.cursor != Some(by_kernel) {
            self.side_mut().expose(lane);
            self.set_cursor(lane);
        }
        self.bring_into_view(range);
    }

    fn go_to_found(&mut self, find: impl FnOnce(&Self) -> Option<Span<'_>>) {
        find(self).map(Span::id).into_iter().for_each(|id| self.go_to(id));
    }

    /// Goes to the previous or next span with the selected one's name, or to the first of the chosen row.
    pub fn step(&mut self, by: isize) {
        self.go_to_found(|session| {
            let trace = &session.side().run.trace;
            let span = session.selected_span();
            let spans = trace.group(span.map(Span::group).or(session.focus())?).spans;
            let Some(span) = span else { return spans.overlapping(session.reported_range()).next() };
            spans.position(span)?.checked_add_signed(by).filter(|&at| at < spans.len()).map(|at| spans.get(at))
        });
    }

    /// Goes from GPU work to its launch, or back.
    pub fn follow_link(&mut self) {
        self.go_to_found(|session| {
            let span = session.selected_span()?;
            let ending_gap = session.gap.map(|gap| session.side().run.trace.span(gap.next));
            let came_from = ending_gap.filter(|work| work.launch().is_some_and(|launch| launch.id() == span.id()));
            if span.kind().is_gpu_work() { span.launch() } else { came_from.or_else(|| span.effects().next()) }
        });
    }

    /// Selects the work that ends a gap, and measures the gap.
    pub fn go_to_gap(&mut self, gap: Gap) {
        let trace = self.side().run.trace.clone();
        let range = self.side().on_axis(gap.range);
        self.go_to(gap.next);
        self.gap = Some(gap);
        self.measure = Some(range);
        self.focus = [None; 2];
        self.code.chosen = None;
        let launch = trace.span(gap.next).launch().map(|launch| self.side().on_axis(launch.range()));
        self.fit_with_room(
            launch.filter(|launch| launch.end > range.start).map_or(range, |launch| launch.hull(range)),
            0.35,
        );
    }

    /// Starts with the longest.
    pub fn next_gap(&mut self) {
        let Some(gaps) = self.summary().map(|summary| &summary.gaps.longest) else { return };
        let next = gaps.iter().position(|&gap| Some(gap) == self.gap).map_or(0, |shown| (shown + 1) % gaps.len());
        gaps.get(next).copied().into_iter().for_each(|gap| self.go_to_gap(gap));
    }

    pub fn go_to_step(&mut self, step: Step) {
        let range = self.side().on_axis(step.range);
        self.select(Selection::Range(range));
        self.fit_with_room(range, 0.08);
    }

    pub fn go_to_worst_step(&mut self) {
        self.worst_step().into_iter().for_each(|step| self.go_to_step(step));
    }

    /// Of the steady ones, unless the window is about the whole run.
    pub fn worst_step(&self) -> Option<Step> {
        let steady = self.side().steady().filter(|_| !self.shows_whole_run);
        steady.map(|steady| steady.worst).or_else(|| self.summary_with_steps()?.steps.as_ref()?.worst)
    }

    /// The step after or before the selection; with none, the first or the last in view.
    pub fn next_step(&mut self, forward: bool) {
        let Some(steps) = self.summary_with_steps().and_then(|summary| summary.steps.as_ref()) else { return };
        let edge = if forward { self.view.start - 1 } else { self.view.end };
        let from = self.selected_time().map_or(edge, |time| time.start) + self.side().origin;
        let mut steps = steps.all.iter().copied();
        let next = if forward {
            steps.find(|step| step.range.start > from)
        } else {
            steps.rfind(|step| step.range.start < from)
        };
        next.into_iter().for_each(|step| self.go_to_step(step));
    }

    /// Measures the selection or, if something apart from it is measured already, the time between the two.
    pub fn measure_selection(&mut self) {
        self.measure = self.selected_time().map(|time| match self.measure {
            Some(other) if other.end <= time.start => TimeRange::new(other.end, time.start),
            Some(other) if time.end <= other.start => TimeRange::new(time.end, other.start),
            _ => time,
        });
    }

    pub fn set_cursor(&mut self, row: Content) {
        self.cursor = Some(row);
        self.reveals_cursor = true;
    }

    pub fn go_to_track(&mut self, track: TrackId) {
        let place = self.side().place_of_track(track);
        place.into_iter().for_each(|(part, index)| self.set_cursor(self.side().part(part)[index].content));
    }

    /// A track's row changes its content as it folds, and stays the cursor's.
    pub fn cursor_place(&self) -> Option<(Part, usize)> {
        let side = self.side();
        let cursor = self.cursor?;
        side.place_of_content(cursor).or_else(|| side.place_of_track(cursor.track()?))
    }

    fn cursor_row(&self) -> Option<TimelineRow> {
        self.cursor_place().map(|(part, index)| self.side().part(part)[index])
    }

    pub fn edit_cursor_row(&mut self, edit: RowEdit) {
        if let Some(row) = self.cursor_row() {
            self.side_mut().edit_row(&row, edit);
            self.reveals_cursor = true;
        }
    }

    /// Moves the cursor by a row. A selected span gives way to the one at its time in the new row.
    pub fn move_cursor(&mut self, by: isize) {
        let side = self.side();
        let at = self.cursor_place().map(|(part, index)| {
            Part::ALL[..part as usize].iter().map(|&part| side.part(part).len()).sum::<usize>() + index
        });
        let Some(row) = side.rows.iter().nth(at.map_or(0, |at| at.saturating_add_signed(by))).copied() else { return };
        let near = self.selected_span().and_then(|span| {
            let time = span.range();
            let series = row.series(&side.run, &side.outline);
            series.iter().find_map(|spans| spans.overlapping(time).next()).map(Span::id)
        });
        near.into_iter().for_each(|id| self.selection = Selection::Span(id));
        self.set_cursor(row.content);
    }

    /// Selects the next or the previous span in the cursor's row.
    pub fn move_along_row(&mut self, forward: bool) {
        self.go_to_found(|session| {
            let side = session.side();
            let view = session.view.shifted(session.side().origin);
            let spans = *session.cursor_row()?.series(&side.run, &side.outline).first()?;
            let selected = session.selected_span();
            let next = match selected.and_then(|span| spans.position(span)) {
                Some(at) if forward => at + 1,
                Some(at) => at,
                None => spans.count_before(
                    selected.map_or(if forward { view.start } else { view.end }, |span| span.range().start),
                ),
            };
            next.checked_sub((!forward).into()).filter(|&at| at < spans.len()).map(|at| spans.get(at))
        });
    }
}
