//! Finds the rare events of a long run, in successive looks at its latest stretch.

use kernscope_formats::{Nanos, Progress, Result, TimeRange};

use super::summary::Steps;
use super::{Holes, Run};

/// A slow step takes this many times the median, and [`LEAST_EXCESS`] more.
const SLOW: f64 = 3.0;
/// A scheduler can delay any short step by less.
const LEAST_EXCESS: f64 = 20e6;
/// A slow step has this many ordinary ones before it. A run's first steps are slow for reasons that are known.
const LEAST_EARLIER: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Incident {
    SlowStep {
        length: Nanos,
        median: f64,
    },
    /// It is still going on.
    Hang {
        length: Nanos,
    },
}

pub struct Incidents {
    shortest_hang: Nanos,
    /// A step that begins before this has been told of.
    told_until: Nanos,
    /// Whether there were steps, and no hang has been told of since the last.
    is_stepping: bool,
}

impl Incidents {
    pub fn new(shortest_hang: Nanos) -> Self {
        Self { shortest_hang, told_until: Nanos::MIN, is_stepping: false }
    }

    /// Those in `run` that no earlier look had.
    pub fn find(&mut self, run: &Run, progress: &Progress) -> Result<Vec<Incident>> {
        let steps = run.summary(progress)?.steps.as_ref();
        let slow_step = steps.and_then(|steps| self.slowest_new(steps));
        Ok(slow_step.into_iter().chain(self.hang(run, steps.is_some())).collect())
    }

    fn slowest_new(&mut self, steps: &Steps) -> Option<Incident> {
        let median = steps.median?;
        let limit = (SLOW * median).max(median + LEAST_EXCESS);
        let mut ordinary = 0;
        let mut slowest = None;
        for step in steps.all.iter().filter(|step| step.is_whole()) {
            if (step.length() as f64) < limit {
                ordinary += 1;
            } else if ordinary >= LEAST_EARLIER && step.range.start >= self.told_until {
                // A step's start moves by a few nanoseconds from look to look.
                self.told_until = step.range.start.midpoint(step.range.end);
                slowest = slowest.max(Some(step.length()));
            }
        }
        slowest.map(|length| Incident::SlowStep { length, median })
    }

    fn hang(&mut self, run: &Run, has_steps: bool) -> Option<Incident> {
        let whole = run.trace.range();
        let last_starts = run.trace.lanes().filter_map(|lane| Some(lane.spans.get(lane.spans.len().checked_sub(1)?)));
        let quiet = TimeRange::new(last_starts.map(|span| span.range().start).max().unwrap_or(whole.start), whole.end);
        let length = quiet.duration() - Holes::of_run(&run.trace).within(quiet);
        if length < self.shortest_hang {
            self.is_stepping |= has_steps;
            return None;
        }
        std::mem::take(&mut self.is_stepping).then_some(Incident::Hang { length })
    }
}
