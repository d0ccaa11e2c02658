//! What the window is about while nothing is selected: the steady state, or else the whole run.

use std::ops::RangeInclusive;

use kernscope_formats::{GroupId, TimeRange};

use super::{Session, Side};
use crate::analysis::steps::StepName;
use crate::analysis::summary::{Steady, Steps};
use crate::ui::job::Cached;
use crate::view::names::{elide, printable};
use crate::view::steps::title;
use crate::view::units::precise_time;

/// A run opens on as many of its steady steps as hold this much work, so that its kernels can be told apart.
const WORK_IN_VIEW: u64 = 1800;
const STEPS_IN_VIEW: RangeInclusive<u64> = 2..=12;

impl Side {
    /// Of the whole run, once they are known.
    pub fn steps(&self) -> Option<&Steps> {
        self.summary.get()?.steps.as_ref()
    }

    /// A recording that is still running has none yet.
    pub fn steady(&self) -> Option<&Steady> {
        self.steps()?.steady.as_ref().filter(|_| !self.is_live)
    }

    fn opening_range(&self) -> Option<TimeRange> {
        let work = self.steady()?.worst.work.count / self.summary.get()?.gpus.max(1) as u64;
        let count = (WORK_IN_VIEW / work.max(1)).clamp(*STEPS_IN_VIEW.start(), *STEPS_IN_VIEW.end());
        self.steps()?.steady_steps().take(count as usize).map(|step| step.range).reduce(TimeRange::hull)
    }
}

impl Session {
    /// On the active run's clock.
    pub fn scope(&self) -> TimeRange {
        self.side().steady().filter(|_| !self.shows_whole_run).map_or(TimeRange::ALL, |steady| steady.range)
    }

    /// Whether the tables may yet turn to a steady state, so that a report of the whole run would be thrown away.
    pub(super) fn awaits_scope(&self) -> bool {
        let side = self.side();
        side.summary.is_pending() && !side.is_live && !self.shows_whole_run && self.reported_range() == TimeRange::ALL
    }

    /// The steady state, while that is what the tables cover.
    pub fn shown_steady(&self) -> Option<Steady> {
        self.side().steady().copied().filter(|steady| steady.range == self.reported_range())
    }

    /// The name of the step that the tables cover, if they cover one.
    pub fn shown_step(&self) -> Option<String> {
        let range = self.reported_range();
        let steps = self.side().steps()?;
        let step = steps.all.get(steps.all.partition_point(|step| step.range.start < range.start))?;
        (step.range == range).then(|| elide(&printable(&title(&self.side().run, steps, step)), 40).into_owned())
    }

    /// Names what the tables cover.
    pub fn scope_words(&self) -> String {
        match self.reported_range() {
            TimeRange::ALL => "for the whole run".into(),
            _ if self.shown_steady().is_some() => "for the steady state".into(),
            _ if let Some(step) = self.shown_step() => format!("for {step}"),
            range => {
                let range = self.side().on_axis(range);
                let [from, to] = [range.start, range.end]
                    .map(|time| precise_time(time, range.duration() / 100, range.end.abs().max(range.start.abs())));
                format!("for the selection, {from} to {to}")
            }
        }
    }

    /// Goes from the steady state to the whole run, and from anything else to the steady state.
    pub fn switch_scope(&mut self) {
        self.shows_whole_run = self.shown_steady().is_some() || self.side().steady().is_none();
        self.clear_selection();
        match self.scope() {
            TimeRange::ALL => self.fit(self.extent()),
            steady => self.fit(self.side().on_axis(steady)),
        }
    }

    /// Once every run's steady state is known, moves a view that the user has left alone there.
    pub(super) fn open_on_steady_state(&mut self) {
        if self.sides.iter().any(|side| side.summary.get().is_none()) || self.opening_view.take() != Some(self.view) {
            return;
        }
        let ranges: Option<Vec<_>> = self.sides.iter().map(Side::opening_range).collect();
        let Some(ranges) = ranges.filter(|_| self.sides.len() > 1 || !self.shows_whole_run) else { return };
        if self.sides.len() > 1 {
            self.sides.iter_mut().zip(&ranges).for_each(|(side, range)| side.origin = range.start);
        }
        let on_axis = self.sides.iter().zip(ranges).map(|(side, range)| side.on_axis(range));
        self.fit(on_axis.reduce(TimeRange::hull).unwrap_or(self.view));
        self.history = Default::default();
    }

    /// Has a name of the active run mark the steps of both. With none, they are found.
    pub fn mark_steps_by(&mut self, group: Option<GroupId>) {
        let active = self.side().run.clone();
        for side in &mut self.sides {
            let own = group.and_then(|group| side.run.counterpart(&active.trace.group(group)));
            side.run = side.run.with_step_name(own.map(|own| StepName::of_group(&side.run.trace, own)));
            side.summary = Cached::default();
        }
        self.revision += 1;
        self.shows_whole_run = false;
        self.clear_selection();
        self.opening_view = Some(self.view);
    }
}
