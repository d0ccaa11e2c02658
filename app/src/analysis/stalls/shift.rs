//! How a kernel's stalls differ between two runs.

use super::{KernelStalls, Line, Share, Wait};

/// In points, between the nearer ends of the two intervals. Sampling alone moves a tight loop by nearly as much.
const NOTABLE: f64 = 10.0;

pub struct StallShift<'a> {
    pub wait: Wait,
    /// In percent of the warps' time.
    pub base: f64,
    pub new: f64,
    /// Where the new run waits for it most, if it does so more than the base.
    pub line: Option<&'a Line>,
}

impl<'a> StallShift<'a> {
    /// The wait that rose the most or, for a kernel that got faster, fell the most.
    pub fn new(base: &KernelStalls, new: &'a KernelStalls, is_faster: bool) -> Option<Self> {
        let shift = |wait| {
            let [before, after]: [Share; 2] = [base.share_of(wait)?, new.share_of(wait)?];
            let margin = if is_faster { before.low() - after.high() } else { after.low() - before.high() };
            let line = new.line_of(wait).filter(|_| !is_faster);
            (margin >= NOTABLE).then_some((margin, Self { wait, base: before.percent, new: after.percent, line }))
        };
        let shifts = Wait::ALL.into_iter().filter(|&wait| wait != Wait::Issuing).filter_map(shift);
        shifts.max_by(|(one, _), (other, _)| one.total_cmp(other)).map(|(_, shift)| shift)
    }
}
