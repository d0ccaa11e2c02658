//! Steps wait while pipelines are built. Mended, those are built ahead of time.

use kernscope_formats::{Nanos, Role, TimeRange, median};

use super::{Check, Code, Detail, Need};
use crate::analysis::findings::Finding;
use crate::analysis::findings::scene::Scene;
use crate::analysis::findings::suspect::{Culprit, Suspect};
use crate::analysis::replay::CallKind;
use crate::analysis::summary::Step;

/// A step that takes so many times the median, for the sake of builds, is a hitch.
const HITCH: f64 = 1.5;

pub(super) fn check(scene: &Scene<'_>) -> Check {
    let calls = scene.calls()?;
    let mut suspect = Suspect::default();
    for call in calls.iter().filter(|call| call.kind == CallKind::Build) {
        suspect.culprits.push(scene.culprit(call.span, call.range));
        suspect.changes.extend(call.removal());
    }
    let case = suspect.into_case(scene, Detail::PipelineBuilds);
    // Without steps, builds may only be the program's start.
    if case.is_some() && scene.replay.window.steps.is_none() { Err(Need::Steps) } else { Ok(case) }
}

/// Builds that make single steps long. Those may lie outside the steady ones, and cost too little on average to be
/// ranked, and still be what a player notices most.
pub(in crate::analysis::findings) fn hitches(scene: &Scene<'_>) -> Option<Finding> {
    let steps = scene.summary.steps.as_ref()?;
    let on_host = |step: &Step| step.on_host.unwrap_or(step.range);
    let usual = median(|| steps.whole().map(|step| on_host(step).duration()))?;
    let groups = scene.run.trace.groups().filter(|group| scene.run.roles().of(group.id) == Some(Role::Build));
    let builds: Vec<_> = groups.map(|group| group.spans).collect();

    let mut suspect = Suspect::default();
    let mut lost: Vec<(Nanos, TimeRange)> = Vec::new();
    // The first step is where a program is expected to build.
    for range in steps.whole().filter(|step| step.number > 1).map(on_host) {
        let inside = builds.iter().flat_map(|calls| calls.overlapping(range));
        let culprits: Vec<Culprit> = inside.map(|call| scene.culprit(call, call.range().clip(range))).collect();
        let building: Nanos = culprits.iter().map(|culprit| culprit.nanos).sum();
        let delay = building.min(range.duration() - usual as Nanos);
        if delay > 0 && usual + delay as f64 >= HITCH * usual {
            suspect.culprits.extend(culprits);
            lost.push((delay, range));
        }
    }
    let &(_, worst) = lost.iter().max_by_key(|(delay, _)| *delay)?;
    let building = suspect.culprits.iter().map(|culprit| culprit.nanos as f64).sum();
    let detail = Detail::Hitches { steps: lost.len() as u64, building, worst: worst.duration() as f64, usual };
    let saves = lost.iter().map(|&(delay, _)| delay as f64).sum::<f64>() / steps.whole().count() as f64;
    let evidence = suspect.into_case(scene, detail)?.evidence;
    Some(Finding { code: Code::PipelineBuilds, saves, saves_in_turn: saves, evidence })
}
