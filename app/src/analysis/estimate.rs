//! A value that says how it was obtained.

use serde::{Deserialize, Serialize};

/// Counters are read a little apart, so a full unit can show this many points more than 100 %.
pub(super) const READING_SLACK: f64 = 1.0;

/// From the most direct to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    /// Measured for each launch.
    Measured,
    /// From whole samples.
    Sampled,
    /// Samples were split by rates fitted across launches.
    Fitted,
    /// Samples were split by time.
    Shared,
}

/// Why a metric has no value, though its inputs have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Withheld {
    /// The fit cannot tell its divisor from zero, or leaves a share far outside 0 to 100 %.
    Uncertain,
    /// It is a fitted share whose whole interval lies outside 0 to 100 %, so a counter or a constant is wrong.
    Impossible,
}

/// With no `value`, there is nothing else either but `withheld`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Estimate {
    pub value: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub basis: Option<Basis>,
    /// A 95 % interval for a fitted value; for a shared one, the least and the most that it can be.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub low: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub high: Option<f64>,
    /// The extremes of a level or a mean.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max: Option<f64>,
    /// The share of the time that has values, where that is not all of it. A count covers only that share.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coverage: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub withheld: Option<Withheld>,
    /// Whether the fit split its samples among launches.
    #[serde(skip)]
    pub is_from_fit: bool,
    /// The nanoseconds that the value covers.
    #[serde(skip)]
    pub covered: f64,
}

impl Estimate {
    pub(super) fn withheld(reason: Withheld) -> Self {
        Self { withheld: Some(reason), ..Self::default() }
    }

    pub fn is_estimated(&self) -> bool {
        self.basis >= Some(Basis::Fitted)
    }

    /// Samplers start and stop a little apart from the program, which is not worth a mark.
    pub fn is_partial(&self) -> bool {
        self.coverage.is_some_and(|coverage| coverage < 0.95)
    }

    pub fn interval(&self) -> Option<(f64, f64)> {
        self.low.zip(self.high)
    }
}
