//! A budget that a change must keep to.

use super::{Comparison, Verdict};
use crate::text::table::Cell;

/// Exit statuses.
pub const REGRESSION: u8 = 3;
pub const TOO_LITTLE_DATA: u8 = 4;

/// `5%` on the time, or `METRIC=5%`.
#[derive(Clone)]
pub struct Gate {
    pub metric: Option<String>,
    limit: f64,
}

impl Gate {
    pub fn parse(text: &str) -> Result<Self, String> {
        let (metric, limit) =
            text.rsplit_once('=').map_or((None, text), |(metric, limit)| (Some(metric.trim().to_owned()), limit));
        let limit = limit.trim().strip_suffix('%').and_then(|limit| limit.trim().parse::<f64>().ok());
        let limit = limit.filter(|limit| limit.is_finite() && (*limit >= 0.0 || metric.is_some()));
        Ok(Self { metric, limit: limit.ok_or("write a percentage, such as 5% or memory.read_bytes=5%")? / 100.0 })
    }

    /// The exit status, and why.
    pub fn judge(&self, comparison: &Comparison) -> (u8, String) {
        let overall = comparison.overall;
        let (subject, change, is_sure) = match &self.metric {
            Some(metric) => (metric.clone(), comparison.quantity_change(metric), true),
            None => (
                comparison.subject(),
                overall.change.filter(|_| overall.verdict != Verdict::Unclear),
                overall.low > Some(0.0),
            ),
        };
        let [shown, limit] = [change, Some(self.limit)].map(|change| Cell::Change(change).shown());
        match change {
            None => (TOO_LITTLE_DATA, format!("{subject} cannot be judged: there is too little data")),
            Some(change) if is_sure && if self.limit < 0.0 { change < self.limit } else { change > self.limit } => {
                (REGRESSION, format!("{subject} changed by {shown}, beyond the limit of {limit}"))
            }
            Some(_) => (0, format!("{subject} changed by {shown}, which passes the limit of {limit}")),
        }
    }
}
