//! Whether two measures differ, and why that may be unclear.

use serde::Serialize;

use super::RISK;
use super::measure::{LEAST_VALUES, Measure};

/// The smallest change worth reporting.
pub(super) const LEAST_CHANGE: f64 = 0.03;
/// "Same" also says that no change of this size is hidden in the noise.
const HIDDEN_CHANGE: f64 = 0.10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Slower,
    Faster,
    Same,
    Unclear,
    Added,
    Removed,
}

/// New over base, less one.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Change {
    pub verdict: Verdict,
    pub change: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
}

impl Change {
    pub(super) fn without_figures(verdict: Verdict) -> Self {
        Self { verdict, change: None, low: None, high: None }
    }

    /// `risk` is the chance of a false alarm that this one test may take.
    pub(super) fn between(base: Measure, new: Measure, risk: f64) -> Self {
        if base.mean > 0.0 && new.mean == 0.0 {
            return Self { verdict: Verdict::Faster, change: Some(-1.0), low: Some(-1.0), high: Some(-1.0) };
        }
        if base.mean <= 0.0 || new.mean <= 0.0 {
            return Self::without_figures(if base.mean == new.mean { Verdict::Same } else { Verdict::Unclear });
        }
        let ratio = new.mean / base.mean;
        let change = ratio - 1.0;
        let Some(margin) = Measure::margin(base, new, risk) else {
            return Self { change: Some(change), ..Self::without_figures(Verdict::Unclear) };
        };
        let low = ratio * (-margin).exp() - 1.0;
        let high = ratio * margin.min(20.0).exp() - 1.0;
        let verdict = if low > 0.0 && change >= LEAST_CHANGE {
            Verdict::Slower
        } else if high < 0.0 && change <= -LEAST_CHANGE {
            Verdict::Faster
        } else if -HIDDEN_CHANGE < low && high < HIDDEN_CHANGE {
            Verdict::Same
        } else {
            Verdict::Unclear
        };
        Self { verdict, change: Some(change), low: Some(low), high: Some(high) }
    }

    pub fn is_sure(self) -> bool {
        matches!(self.verdict, Verdict::Slower | Verdict::Faster)
    }
}

/// Why there is no verdict. Each share is of the base, and is positive where the new run has more.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Doubt {
    TooLittleData,
    /// So many runs on each side would settle it, if they were like these.
    Spread {
        runs: usize,
    },
    /// The GPU's work outside the steady steps differs.
    OutsideSteps {
        share: f64,
    },
    /// The time between marked steps differs.
    BetweenSteps {
        share: f64,
    },
    /// There are more launches of everything, which may be more work or only a longer run.
    RunLength {
        share: f64,
    },
    /// Whole runs are compared, and this share of one was not recorded.
    Unrecorded {
        share: f64,
    },
}

impl Doubt {
    /// On each side, where more runs would settle it.
    pub fn runs_needed(self) -> Option<usize> {
        match self {
            Self::TooLittleData => Some(LEAST_VALUES),
            Self::Spread { runs } => Some(runs),
            _ => None,
        }
    }

    /// The share of the base that the figure does not account for.
    pub(super) fn share(self) -> f64 {
        match self {
            Self::OutsideSteps { share } | Self::BetweenSteps { share } | Self::RunLength { share } => share,
            Self::TooLittleData | Self::Spread { .. } | Self::Unrecorded { .. } => 0.0,
        }
    }
}

/// An overall figure of both sides.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Figure {
    pub base: f64,
    pub new: f64,
    /// Going by the noise alone.
    pub(super) measured: Change,
    /// A difference between the runs that the figure leaves out.
    pub(super) unaccounted: Option<Doubt>,
    runs_a_side: usize,
}

impl Figure {
    pub(super) fn new([base, new]: [Measure; 2], runs_a_side: usize) -> Self {
        Self {
            base: base.mean,
            new: new.mean,
            measured: Change::between(base, new, RISK),
            unaccounted: None,
            runs_a_side,
        }
    }

    /// Where a part of a run is missing, a total says nothing of the program.
    pub(super) fn withheld_for(self, unrecorded: Option<Doubt>) -> Self {
        match unrecorded {
            Some(_) => Self { measured: Change::without_figures(Verdict::Unclear), unaccounted: unrecorded, ..self },
            None => self,
        }
    }

    pub(super) fn unrecorded(&self) -> Option<Doubt> {
        self.unaccounted.filter(|doubt| matches!(doubt, Doubt::Unrecorded { .. }))
    }

    /// It is never "the same" while more than the least change is unaccounted for.
    pub fn change(&self) -> Change {
        let is_hiding = self.measured.verdict == Verdict::Same && self.doubt().is_some();
        Change { verdict: if is_hiding { Verdict::Unclear } else { self.measured.verdict }, ..self.measured }
    }

    pub fn doubt(&self) -> Option<Doubt> {
        match self.measured.verdict {
            Verdict::Unclear => self.unrecorded().or_else(|| Some(self.doubt_of_noise())),
            Verdict::Same => self.unaccounted.filter(|doubt| doubt.share().abs() > LEAST_CHANGE),
            _ => None,
        }
    }

    /// The interval narrows with the root of the number of runs, until it excludes either zero or a hidden change.
    pub(super) fn doubt_of_noise(&self) -> Doubt {
        let Some((change, low)) = self.measured.change.zip(self.measured.low) else { return Doubt::TooLittleData };
        let size = change.ln_1p().abs();
        let margin = change.ln_1p() - low.ln_1p();
        let enough = size.max(HIDDEN_CHANGE.ln_1p() - size);
        let runs = (self.runs_a_side as f64 * (margin / enough).powi(2)).ceil() as usize;
        Doubt::Spread { runs: runs.max(self.runs_a_side + 1) }
    }
}
