//! What takes a pass over all of a report's rows. A window needs it at every frame, so the report keeps it.

use std::cmp::Reverse;

use itertools::Itertools;

use super::Row;

const LEADING: usize = 3;

#[derive(Clone, Debug)]
pub struct Overview {
    /// The rows' own times, added up.
    pub own_time: f64,
    /// The places of the few rows with the most own time, the most first.
    pub leading: Vec<usize>,
    /// Whether any row knows what it launched.
    pub has_launches: bool,
    pub has_stalls: bool,
}

impl Overview {
    pub(super) fn new(rows: &[Row]) -> Self {
        let ranked = rows.iter().enumerate().map(|(place, row)| (Reverse(row.own_time()), place));
        Self {
            own_time: rows.iter().map(|row| row.own_time() as f64).sum(),
            leading: ranked.k_smallest(LEADING).map(|(_, place)| place).collect(),
            has_launches: rows.iter().any(|row| row.launched.is_some()),
            has_stalls: rows.iter().any(|row| row.stalls.is_some()),
        }
    }
}
