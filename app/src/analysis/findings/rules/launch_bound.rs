//! Kernels are launched more slowly than they run. Mended, each run of launches is one graph.

use kernscope_formats::TimeRange;

use super::{Check, Detail};
use crate::analysis::findings::scene::{Scene, total};
use crate::analysis::findings::suspect::{Culprit, Suspect};
use crate::analysis::replay::{Approach, Call, CallKind};

/// A graph cannot hold a wait. With fewer launches between two waits, the waits are the trouble.
const LEAST_LAUNCHES: usize = 8;
/// One launch would show nothing, and a run can span many steps. So the example has this many calls on each side.
const NEIGHBOURS: usize = 40;

pub(super) fn check(scene: &Scene<'_>) -> Check {
    let ends_run = |call: &Call<'_>| call.wait.is_some() && call.kind != CallKind::Launch;
    let mut suspect = Suspect::default();
    let mut outrun = 0.0;
    for run in scene.calls()?.split(ends_run) {
        let launches = || run.iter().enumerate().filter(|(_, call)| !call.work.is_empty());
        if launches().count() < LEAST_LAUNCHES {
            continue;
        }
        for (place, call) in launches() {
            let on_the_way = match call.approach {
                Approach::Direct { nanos, .. } => nanos,
                Approach::Paused { .. } => 0,
            };
            let range = TimeRange::new(call.range.start - on_the_way, call.range.end);
            let culprit = scene.culprit(call.span, range);
            let first = &run[place.saturating_sub(NEIGHBOURS)];
            let last = &run[(place + NEIGHBOURS).min(run.len() - 1)];
            suspect.culprits.push(Culprit { range: first.range.hull(last.range), ..culprit });
            suspect.changes.extend(call.at_no_cost());
            outrun += f64::from(total(scene.launched_by(call)) < range.duration() as f64);
        }
    }
    let outrun = 100.0 * outrun / suspect.culprits.len() as f64;
    Ok(suspect.into_case(scene, Detail::LaunchBound { outrun }))
}
