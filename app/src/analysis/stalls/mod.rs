//! Why each kernel's warps wait, and where in its code. `docs/stalls.md` says how to read it.
//!
//! Samples have no times and belong to no launch. Those of a range are those of the turns that overlap it.

mod counted;
mod reasons;
mod sampled;
mod shares;
mod shift;

use std::sync::Arc;

use foldhash::HashMap;
use kernscope_formats::{Progress, Result, TimeRange, Trace};

use self::counted::{Counted, Counters};
pub use self::reasons::{Reason, Wait};
pub use self::shares::{ReasonShare, Share, Shares, WaitShare};
pub use self::shift::StallShift;
use super::Run;
use super::report::{By, Report, Row};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    Samples {
        samples: u64,
        turns: usize,
    },
    /// They may cover only some of the reasons.
    Counters {
        is_estimated: bool,
    },
}

/// Those of one place in a kernel.
#[derive(Clone, Debug, PartialEq)]
pub struct Samples {
    pub count: u64,
    /// Of the kernel's.
    pub percent: f64,
    /// Of these.
    pub shares: Shares,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    pub file: String,
    pub number: u32,
    pub text: Option<String>,
    pub samples: Samples,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Address {
    pub offset: u64,
    /// Empty if it is not known.
    pub instruction: String,
    pub samples: Samples,
}

#[derive(Clone, Debug, PartialEq)]
pub struct KernelStalls {
    pub name: String,
    pub source: Source,
    pub shares: Shares,
    /// The sampled ones and those around them, by file and number.
    pub lines: Vec<Line>,
    /// The most sampled, in that order.
    pub addresses: Vec<Address>,
}

impl KernelStalls {
    pub fn samples(&self) -> Option<u64> {
        match self.source {
            Source::Samples { samples, .. } => Some(samples),
            Source::Counters { .. } => None,
        }
    }

    pub fn hottest_line(&self) -> Option<&Line> {
        self.lines.iter().rev().max_by_key(|line| line.samples.count)
    }

    /// The line with the most samples of one wait.
    pub fn line_of(&self, wait: Wait) -> Option<&Line> {
        let weight = |line: &Line| Some(line.samples.percent * line.samples.shares.of_wait(wait)?.percent);
        let weighted = self.lines.iter().rev().filter_map(|line| Some((weight(line)?, line)));
        weighted.max_by(|(one, _), (other, _)| one.total_cmp(other)).map(|(_, line)| line)
    }

    /// A wait that no sample found had next to no time. One that no counter tells of is not known.
    pub fn share_of(&self, wait: Wait) -> Option<Share> {
        self.shares.of_wait(wait).or(self.samples().map(|_| Share::default()))
    }

    /// The share of the samples that have no line, in percent.
    pub fn without_line(&self) -> f64 {
        let placed = self.lines.iter().map(|line| line.samples.count).fold(0, u64::saturating_add);
        self.samples().map_or(100.0, |samples| 100.0 * samples.saturating_sub(placed) as f64 / samples as f64)
    }
}

/// The kernels that were sampled.
#[derive(Default)]
pub struct Sampled {
    /// The most samples first.
    pub kernels: Vec<Arc<KernelStalls>>,
    places: HashMap<String, usize>,
}

impl Sampled {
    pub(super) fn new(trace: &Trace, range: TimeRange) -> Self {
        let turns = trace.stall_turns().filter(|(_, turn)| turn.range.overlaps(range)).map(|(id, _)| id);
        let kernels = Vec::from_iter(sampled::kernels(trace, &Vec::from_iter(turns)).into_iter().map(Arc::new));
        Self {
            places: kernels.iter().enumerate().map(|(place, kernel)| (kernel.name.clone(), place)).collect(),
            kernels,
        }
    }

    pub fn within(run: &Run, range: TimeRange) -> Arc<Self> {
        let has_all = run.trace.stall_turns().all(|(_, turn)| turn.range.overlaps(range));
        if has_all { run.stalls().clone() } else { Self::new(&run.trace, range).into() }
    }

    pub fn of(&self, kernel: &str) -> Option<&Arc<KernelStalls>> {
        self.places.get(kernel).map(|&place| &self.kernels[place])
    }
}

/// Gives kernels' rows their samples in `range`, or else what their counters say.
pub(super) fn add_to_rows(run: &Run, range: TimeRange, rows: &mut [Row]) {
    let sampled = Sampled::within(run, range);
    let counters = Counters::of(run);
    for row in rows {
        let name = run.trace.group(row.group).name;
        let counted = |Counted { shares, is_estimated }| KernelStalls {
            name: name.into(),
            source: Source::Counters { is_estimated },
            shares,
            lines: Vec::new(),
            addresses: Vec::new(),
        };
        row.stalls = sampled.of(name).cloned().or_else(|| counters.read(&row.values).map(counted).map(Arc::new));
    }
}

/// Every kernel of which anything is known: the sampled ones, and then those that have only counters.
pub fn all(run: &Run, range: TimeRange, progress: &Progress) -> Result<Vec<Arc<KernelStalls>>> {
    let mut kernels = Sampled::within(run, range).kernels.clone();
    if !Counters::of(run).is_empty() {
        let rows = Report::new(run, By::Kernel, range, progress)?.rows;
        kernels.extend(rows.into_iter().filter_map(|row| row.stalls).filter(|kernel| kernel.samples().is_none()));
    }
    Ok(kernels)
}
