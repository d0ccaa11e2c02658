//! What only one kind of row has: a task's self time, and what a copy moves.

use std::cmp::Reverse;

use itertools::Itertools;
use kernscope_formats::{Nanos, Progress, Result, Route, Span, TimeRange, Trace, Value};
use rayon::prelude::*;
use serde::Serialize;

use super::{By, Report};
use crate::analysis::timing::finished;

/// Of the copies and fills that state their size, and lie at least partly in the range.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Transfer {
    /// `None` if none of them does. One that the range cuts counts in proportion.
    pub bytes: Option<f64>,
    pub bytes_per_second: Option<f64>,
    /// The one with the most time, and whether there are others.
    pub route: Route,
    pub has_other_routes: bool,
}

/// What a copy or a fill moves, where its source says.
pub fn bytes_of(span: Span<'_>) -> Option<f64> {
    match span.arg("bytes")? {
        Value::Number(bytes) => Some(bytes.to_f64()).filter(|bytes| bytes.is_finite() && *bytes >= 0.0),
        _ => None,
    }
}

impl Transfer {
    pub fn of<'a>(spans: impl Iterator<Item = Span<'a>> + Clone, range: TimeRange) -> Self {
        let timed = spans.filter_map(|span| Some((span, finished(span)?)));
        let mut bytes = None;
        let mut nanos = 0.0;
        for (size, time) in timed.clone().filter_map(|(span, time)| Some((bytes_of(span)?, time))) {
            let inside = time.clip(range).duration() as f64;
            let share = if range.covers(time) { 1.0 } else { inside / time.duration().max(1) as f64 };
            *bytes.get_or_insert(0.0) += size * share;
            nanos += inside;
        }
        let routes = timed.map(|(span, time)| (span.route(), time.duration() as f64)).into_grouping_map().sum();
        let leading = routes.iter().max_by_key(|&(route, &nanos)| (nanos as u64, Reverse(route)));
        Self {
            bytes,
            bytes_per_second: bytes.filter(|_| nanos > 0.0).map(|bytes| bytes / nanos * 1e9),
            route: leading.map(|(&route, _)| route).unwrap_or_default(),
            has_other_routes: routes.len() > 1,
        }
    }
}

/// Its time in `range`, less that of the spans right inside it, calls included.
fn self_time(trace: &Trace, span: Span<'_>, range: TimeRange) -> Nanos {
    let Some(time) = finished(span).map(|time| time.clip(range)) else { return 0 };
    let inner = trace.lanes_of(span.track()).find(|lane| lane.depth == span.depth().checked_add(1));
    let (_, inside) = inner.map_or((0, 0), |lane| lane.spans.totals(time));
    (time.duration() - inside).max(0)
}

impl Report {
    pub(super) fn add_details(&mut self, trace: &Trace, progress: &Progress) -> Result<()> {
        let Self { by, range, .. } = *self;
        if !matches!(by, By::Task | By::Copy) {
            return Ok(());
        }
        progress.begin("Adding up the rows", self.rows.len() as u64);
        self.rows.par_iter_mut().try_for_each(|row| {
            let spans = trace.group(row.group).spans.overlapping(range);
            if by == By::Copy {
                row.transfer = Some(Transfer::of(spans, range));
            } else if !row.is_profilers {
                row.self_time = Some(spans.map(|span| self_time(trace, span, range)).fold(0, Nanos::saturating_add));
            }
            progress.advance(1)
        })
    }
}
