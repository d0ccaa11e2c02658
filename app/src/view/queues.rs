//! Each queue's work, as a table.

use super::report::group_cell;
use super::table::{Cell, Heading};
use crate::analysis::Run;
use crate::analysis::queues::Queued;

pub fn headings() -> Vec<Heading> {
    vec![
        Heading::new("name", "kernel or copy"),
        Heading::new("track", "queue"),
        Heading::new("total_ns", "total"),
        Heading::new("share_percent", "share of the queue"),
        Heading::new("count", "launches"),
    ]
}

pub fn cells(run: &Run, row: &Queued) -> Vec<Cell> {
    vec![
        group_cell(run, row.group),
        Cell::Text(run.trace.track_path(row.queue)),
        Cell::Nanos(row.nanos),
        Cell::Share((row.queue_nanos > 0).then(|| 100.0 * row.nanos as f64 / row.queue_nanos as f64)),
        Cell::Count(row.count),
    ]
}
