//! Each queue's work, by name.

use std::cmp::Reverse;

use foldhash::HashMap;
use itertools::Itertools;
use kernscope_formats::{GroupId, Nanos, Progress, Result, TimeRange, TrackId};

use super::attribution::tally::{in_order, pieces};
use super::timing::finished;
use super::{Run, holds_gpu_work};

/// The launches of one name on one queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Queued {
    pub queue: TrackId,
    pub group: GroupId,
    pub count: u64,
    /// Only the time inside the range.
    pub nanos: Nanos,
    /// Of all names on that queue.
    pub queue_nanos: Nanos,
}

#[derive(Clone, Copy, Default)]
struct Sum {
    count: u64,
    nanos: Nanos,
}

impl Sum {
    fn add(&mut self, other: Self) {
        self.count += other.count;
        self.nanos = self.nanos.saturating_add(other.nanos);
    }
}

impl Queued {
    /// The busiest queue first, and within a queue the most time.
    pub fn all(run: &Run, range: TimeRange, progress: &Progress) -> Result<Vec<Self>> {
        let trace = &*run.trace;
        let pieces = pieces(trace.lanes().filter(|lane| holds_gpu_work(trace, lane)).map(|lane| lane.spans), range);
        progress.begin("Adding up the queues", pieces.len() as u64);
        let mut queues = HashMap::<TrackId, HashMap<GroupId, Sum>>::default();
        in_order(
            &pieces,
            progress,
            |(spans, indexes)| {
                let mut sums = HashMap::<GroupId, Sum>::default();
                let work = indexes.clone().map(|index| spans.get(index)).filter(|span| span.kind().is_gpu_work());
                for span in work.filter(|span| span.range().overlaps(range)) {
                    let nanos = finished(span).map_or(0, |time| time.clip(range).duration());
                    sums.entry(span.group()).or_default().add(Sum { count: 1, nanos });
                }
                (spans.get(indexes.start).track(), sums)
            },
            |(queue, sums)| {
                let of_queue = queues.entry(queue).or_default();
                sums.into_iter().for_each(|(group, sum)| of_queue.entry(group).or_default().add(sum));
            },
        )?;
        let rows = queues.into_iter().flat_map(|(queue, sums)| {
            let queue_nanos = sums.values().map(|sum| sum.nanos).fold(0, Nanos::saturating_add);
            sums.into_iter().map(move |(group, Sum { count, nanos })| Self { queue, group, count, nanos, queue_nanos })
        });
        Ok(rows.sorted_by_key(|row| (Reverse(row.queue_nanos), row.queue, Reverse(row.nanos), row.group)).collect())
    }
}
