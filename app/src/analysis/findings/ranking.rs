//! Which causes matter, and what each would save.
//!
//! The cause that saves most is mended first, and the others are replayed on top of it, and so on. So no time is
//! promised twice, and a cause that another one hides still comes to light. Where the host and the GPU take equally
//! long, no cause saves anything alone, so the best two are mended together and share what that saves.

use itertools::Itertools;
use kernscope_formats::{Progress, Result};

use super::suspect::Case;
use super::{Code, Finding};
use crate::analysis::replay::{Change, Replay};

/// A cause must save this share of what is left of the step once those before it are mended,
const LEAST_OF_REST: f64 = 0.05;
/// and this share of the step as it is. Less is within the replay's own error.
const LEAST_OF_STEP: f64 = 0.01;

/// Causes to mend next, by their places, and the step's length after that.
struct Turn {
    places: Vec<usize>,
    length: f64,
}

/// The most saved first.
pub(super) fn rank(replay: &Replay<'_>, mut cases: Vec<(Code, Case)>, progress: &Progress) -> Result<Vec<Finding>> {
    let recorded = replay.length([]);
    let mut rest = recorded;
    let mut mended: Vec<Change> = Vec::new();
    let mut findings = Vec::new();
    loop {
        progress.advance(0)?;
        let turn = |places: Vec<usize>| {
            let changes = places.iter().flat_map(|&place| &cases[place].1.changes);
            Turn { length: replay.length(mended.iter().chain(changes)), places }
        };
        let share = |turn: &Turn| (rest - turn.length) / turn.places.len() as f64;
        let best_of = |size: usize| {
            let best = (0..cases.len()).combinations(size).map(turn).min_by(|a, b| a.length.total_cmp(&b.length));
            best.filter(|best| share(best) >= (LEAST_OF_REST * rest).max(LEAST_OF_STEP * recorded))
        };
        let Some(best) = best_of(1).or_else(|| best_of(2)) else { break };
        let saves_in_turn = share(&best);
        for (removed, place) in best.places.into_iter().enumerate() {
            let (code, Case { evidence, changes }) = cases.remove(place - removed);
            let alone = recorded - replay.length(&changes);
            let saves = if alone < LEAST_OF_STEP * recorded { 0.0 } else { alone.min(saves_in_turn) };
            findings.push(Finding { code, saves, saves_in_turn, evidence });
            mended.extend(changes);
        }
        rest = best.length;
    }
    findings.sort_by(|a, b| b.saves.total_cmp(&a.saves));
    Ok(findings)
}
