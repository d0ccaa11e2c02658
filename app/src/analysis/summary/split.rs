//! A stretch of a GPU's time, with each instant counted once.

use kernscope_formats::{Kind, Nanos, Role, TimeRange, Union};

use super::steps::Work;
use crate::analysis::Holes;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Compute,
    Communication,
    Copy,
}

impl Activity {
    pub fn of(kind: Kind, role: Option<Role>) -> Self {
        match (kind, role) {
            (Kind::Kernel, Some(Role::Collective)) => Self::Communication,
            (Kind::Kernel, _) => Self::Compute,
            _ => Self::Copy,
        }
    }
}

/// Compute hides communication, and both hide copies, so the first four add up to the whole.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Split {
    #[serde(rename = "compute_ns")]
    pub compute: Nanos,
    #[serde(rename = "communication_ns")]
    pub communication: Nanos,
    #[serde(rename = "copies_ns")]
    pub copies: Nanos,
    #[serde(rename = "idle_ns")]
    pub idle: Nanos,
    /// Communication that ran under compute.
    #[serde(rename = "hidden_communication_ns")]
    pub hidden_communication: Nanos,
    /// Time with no work in which work was not recorded. It is neither idle nor a part of the whole.
    #[serde(rename = "unrecorded_ns")]
    pub unrecorded: Nanos,
}

impl Split {
    /// Compute, communication, copies and idle.
    pub fn parts(self) -> [Nanos; 4] {
        [self.compute, self.communication, self.copies, self.idle]
    }

    pub fn whole(self) -> Nanos {
        self.parts().into_iter().sum()
    }

    /// In percent.
    pub fn share(self, nanos: Nanos) -> f64 {
        100.0 * nanos as f64 / self.whole().max(1) as f64
    }

    /// How much of the communication ran under compute, in percent, if there was any.
    pub fn hidden_share(self) -> Option<f64> {
        let all = self.communication + self.hidden_communication;
        (all > 0).then(|| 100.0 * self.hidden_communication as f64 / all as f64)
    }

    pub(super) fn plus(self, other: Self) -> Self {
        Self {
            compute: self.compute + other.compute,
            communication: self.communication + other.communication,
            copies: self.copies + other.copies,
            idle: self.idle + other.idle,
            hidden_communication: self.hidden_communication + other.hidden_communication,
            unrecorded: self.unrecorded + other.unrecorded,
        }
    }

    /// Idle takes up the rounding, so that the parts add up to the whole's share.
    pub fn divided_by(self, count: usize) -> Self {
        let share = |nanos: Nanos| nanos / count.max(1) as Nanos;
        let [compute, communication, copies, _] = self.parts().map(share);
        let idle = share(self.whole()) - compute - communication - copies;
        Self {
            compute,
            communication,
            copies,
            idle,
            hidden_communication: share(self.hidden_communication),
            unrecorded: share(self.unrecorded),
        }
    }

    pub(in crate::analysis) fn mean(splits: impl Iterator<Item = Self>) -> Option<Self> {
        let mut sum = SplitSum::default();
        splits.for_each(|split| sum.add(split));
        sum.mean()
    }
}

/// The splits of several GPUs, on the way to their mean.
#[derive(Clone, Copy, Default)]
pub(super) struct SplitSum {
    count: i128,
    compute: i128,
    communication: i128,
    copies: i128,
    whole: i128,
    hidden_communication: i128,
    unrecorded: i128,
}

impl SplitSum {
    pub fn add(&mut self, split: Split) {
        self.count += 1;
        self.compute += i128::from(split.compute);
        self.communication += i128::from(split.communication);
        self.copies += i128::from(split.copies);
        self.whole += i128::from(split.whole());
        self.hidden_communication += i128::from(split.hidden_communication);
        self.unrecorded += i128::from(split.unrecorded);
    }

    pub fn mean(&self) -> Option<Split> {
        let count = Some(self.count).filter(|&count| count > 0)?;
        let mean = |sum: i128| (sum / count) as Nanos;
        let [compute, communication, copies] = [self.compute, self.communication, self.copies].map(mean);
        Some(Split {
            compute,
            communication,
            copies,
            idle: mean(self.whole) - compute - communication - copies,
            hidden_communication: mean(self.hidden_communication),
            unrecorded: mean(self.unrecorded),
        })
    }
}

/// The time under each sort of work so far.
pub(super) struct Busy<'a> {
    holes: &'a Holes,
    /// Another process's work, or work that was launched earlier, can run in a hole.
    work_in_holes: Nanos,
    compute: Union,
    communication: Union,
    kernels: Union,
    work: Union,
    started: Work,
}

/// A time, and how much of the time before it lay under each sort of work.
#[derive(Clone, Copy)]
pub(super) struct Cut {
    pub time: Nanos,
    compute: Nanos,
    communication: Nanos,
    kernels: Nanos,
    work: Nanos,
    unrecorded: Nanos,
    /// The work that had started by then.
    started: Work,
}

impl<'a> Busy<'a> {
    pub fn new(holes: &'a Holes) -> Self {
        let none = Union::default();
        Self {
            holes,
            work_in_holes: 0,
            compute: none,
            communication: none,
            kernels: none,
            work: none,
            started: Work::default(),
        }
    }

    /// Takes work in order of its starts.
    #[inline]
    pub fn add(&mut self, activity: Activity, range: TimeRange) {
        if !self.holes.is_empty() {
            let covered_until = self.work.hull().map_or(range.start, |hull| hull.end);
            self.work_in_holes += self.holes.within(TimeRange::new(range.start.max(covered_until), range.end));
        }
        self.work.add(range);
        self.started += Work { count: 1, nanos: range.duration() };
        match activity {
            Activity::Compute => self.compute.add(range),
            Activity::Communication => self.communication.add(range),
            Activity::Copy => return,
        }
        self.kernels.add(range);
    }

    /// `time` is no earlier than any start so far.
    pub fn cut(&self, time: Nanos) -> Cut {
        let before = |union: Union| union.covered() - union.hull().map_or(0, |hull| (hull.end - time).max(0));
        let still_to_run = TimeRange::new(time, self.work.hull().map_or(time, |hull| hull.end));
        let work_in_holes = self.work_in_holes - self.holes.within(still_to_run);
        Cut {
            time,
            compute: before(self.compute),
            communication: before(self.communication),
            kernels: before(self.kernels),
            work: before(self.work),
            unrecorded: self.holes.before(time) - work_in_holes,
            started: self.started,
        }
    }
}

impl Cut {
    pub fn work_until(self, end: Self) -> Work {
        Work { count: end.started.count - self.started.count, nanos: end.started.nanos - self.started.nanos }
    }

    pub fn until(self, end: Self) -> Split {
        let compute = end.compute - self.compute;
        let kernels = end.kernels - self.kernels;
        let work = end.work - self.work;
        let exposed = kernels - compute;
        let unrecorded = end.unrecorded - self.unrecorded;
        Split {
            compute,
            communication: exposed,
            copies: work - kernels,
            idle: end.time - self.time - work - unrecorded,
            hidden_communication: end.communication - self.communication - exposed,
            unrecorded,
        }
    }
}
