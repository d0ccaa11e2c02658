//! What to fix first, and what that would save. `docs/explain.md` has the rules.
//!
//! Each rule in `rules/` names the occurrences of one cause, and the changes that mending it would make. It claims no
//! saving: `ranking` gets that from the [replay](super::replay), and drops the causes that cost nothing.

mod ranking;
mod rules;
mod scene;
mod shift;
mod suspect;
mod vocabulary;
mod what_if;

use kernscope_formats::{Progress, Result, TimeRange, TrackId};

pub use self::rules::{Code, Detail, Need, Throttle};
use self::scene::Scene;
pub use self::shift::Shift;
pub use self::suspect::Evidence;
pub use self::vocabulary::Framework;
use self::vocabulary::KNOWN;
pub use self::what_if::WhatIf;
use super::Run;
use super::replay::{Part, Replay, Stretch, Window};
use super::summary::Summary;

/// Times are estimates, for one step, or for the whole window where it has no steps.
#[derive(Clone, Debug)]
pub struct Finding {
    pub code: Code,
    /// If it alone is mended, less any time that another finding is credited with.
    pub saves: f64,
    /// If it is mended after those that save more. This is larger where one of those hides it.
    pub saves_in_turn: f64,
    pub evidence: Evidence,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NotChecked {
    pub code: Code,
    pub needs: Need,
}

/// What was replayed. Times are those of one step, or of the whole window where it has no steps.
#[derive(Clone, Debug)]
pub struct Replayed {
    pub window: Window,
    pub length: f64,
    /// Of all steady steps on all GPUs, of which the window may hold only some.
    pub steady_mean: Option<f64>,
    /// The GPU, where the run has several.
    pub one_of_several: Option<TrackId>,
    /// Its stretches tile the whole window, in order.
    pub critical_path: Vec<Stretch>,
    /// The length with all that the user asked about, if anything.
    pub what_if: Option<f64>,
}

#[derive(Clone, Debug)]
pub struct Explanation {
    /// `None` where there is no GPU work with real times.
    pub replayed: Option<Replayed>,
    /// The most saved first.
    pub findings: Vec<Finding>,
    pub not_checked: Vec<NotChecked>,
    pub framework: Framework,
}

impl Explanation {
    /// Of the steady steps in `range`, or else of all of it.
    pub fn new(run: &Run, range: TimeRange, what_if: &[WhatIf], progress: &Progress) -> Result<Self> {
        let summary = Summary::new(run, range, progress)?;
        let framework = KNOWN.framework(&run.trace);
        let Some(replay) = Replay::new(run, &summary, progress)? else {
            let not_checked = rules::ALL.iter().map(|rule| NotChecked { code: rule.code, needs: Need::TimedWork });
            return Ok(Self { replayed: None, findings: Vec::new(), not_checked: not_checked.collect(), framework });
        };
        let scene = Scene::new(run, &summary, &replay, progress)?;
        let mut cases = Vec::new();
        let mut not_checked = Vec::new();
        for rule in &rules::ALL {
            match (rule.check)(&scene) {
                Ok(case) => cases.extend(case.map(|case| (rule.code, case))),
                Err(needs) => not_checked.push(NotChecked { code: rule.code, needs }),
            }
        }
        let mut findings = ranking::rank(&replay, cases, progress)?;
        if let Some(hitches) = rules::hitches(&scene) {
            findings.retain(|finding| finding.code != hitches.code);
            findings.insert(findings.partition_point(|finding| finding.saves > hitches.saves), hitches);
        }
        Ok(Self { replayed: Some(Replayed::new(&replay, &summary, what_if)), findings, not_checked, framework })
    }
}

impl Replayed {
    fn new(replay: &Replay<'_>, summary: &Summary, what_if: &[WhatIf]) -> Self {
        let changes: Vec<_> = what_if.iter().flat_map(|what_if| what_if.changes(replay)).collect();
        Self {
            window: replay.window,
            length: replay.length([]),
            steady_mean: summary.steady().map(|steady| steady.mean),
            one_of_several: (summary.gpus > 1).then_some(replay.gpu),
            critical_path: replay.critical_path(),
            what_if: (!what_if.is_empty()).then(|| replay.length(&changes)),
        }
    }

    /// The critical path's time in one part.
    pub fn time_in(&self, part: Part) -> f64 {
        let stretches = self.critical_path.iter().filter(|stretch| stretch.part == part);
        self.window.for_a_step(stretches.map(|stretch| stretch.range.duration() as f64).sum())
    }
}
