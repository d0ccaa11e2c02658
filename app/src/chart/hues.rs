//! Which hue each name has. It follows from the name, so it holds across runs, unless two leading kernels would share it.

use std::cmp::Reverse;

use foldhash::HashMap;
use itertools::Itertools;
use kernscope_formats::names::match_key;
use kernscope_formats::{GroupId, Kind, Nanos, TimeRange, Trace};

use crate::analysis::{Run, holds_gpu_work, stem};
use crate::view::names::stable_hash;

pub(super) const COUNT: usize = 12;
/// Of each queue, so many stand for the end of the run. They hold several steps of a large model.
const LAST_LAUNCHES: usize = 1 << 13;

/// The same for every spelling of a kernel, and every repeat of a task.
fn hash(name: &str, kind: Kind) -> u64 {
    if kind == Kind::Kernel { stable_hash(match_key(name).bytes()) } else { stable_hash(stem(name).bytes()) }
}

fn of_hash(hash: u64) -> usize {
    (hash >> 20) as usize % COUNT
}

pub(super) fn of_name(name: &str, kind: Kind) -> usize {
    of_hash(hash(name, kind))
}

/// By each group's index.
pub(super) fn of_groups(run: &Run) -> &[u8] {
    run.hues().get_or_init(|| by_group(&run.trace, &reserved(&run.trace)))
}

pub(super) fn of_group(run: &Run, id: GroupId) -> usize {
    of_groups(run).get(id.index()).map_or(0, |&hue| hue.into())
}

fn by_group(trace: &Trace, reserved: &HashMap<u64, usize>) -> Vec<u8> {
    let mut hues = Vec::new();
    for group in trace.groups() {
        let hash = hash(group.name, group.kind);
        let own = reserved.get(&hash).filter(|_| group.kind == Kind::Kernel);
        hues.resize(group.id.index(), 0);
        hues.push(own.copied().unwrap_or_else(|| of_hash(hash)) as u8);
    }
    hues
}

/// The hues of the leading kernels, by their hashes.
fn reserved(trace: &Trace) -> HashMap<u64, usize> {
    let mut hues = HashMap::default();
    for (hash, _) in leading_kernels(trace) {
        let candidates = (0..COUNT).map(|step| (of_hash(hash) + step) % COUNT);
        let free = candidates.into_iter().find(|hue| !hues.values().contains(hue));
        hues.extend(free.map(|hue| (hash, hue)));
    }
    hues
}

/// With their hashes. In turn those with the most time in the run's last launches, and in all of it. The former stand
/// for the steady state, which is not yet known when the first frame is drawn.
fn leading_kernels(trace: &Trace) -> Vec<(u64, GroupId)> {
    let queues = || trace.lanes().filter(|lane| holds_gpu_work(trace, lane) && !lane.spans.is_empty());
    let late = queues().map(|lane| lane.spans).max_by_key(|spans| spans.len()).map_or(TimeRange::ALL, |spans| {
        let last = spans.len() - 1;
        spans.get(last - (last / 4).min(LAST_LAUNCHES)).range().hull(spans.get(last).range())
    });
    let mut in_last_launches = HashMap::<GroupId, Nanos>::default();
    for span in queues().flat_map(|lane| lane.spans.overlapping(late).take(LAST_LAUNCHES)) {
        let sum = in_last_launches.entry(span.group()).or_default();
        *sum = sum.saturating_add(span.range().duration());
    }
    let in_all = trace.groups().map(|group| (group.id, group.total));
    let groups = ranked(trace, in_last_launches).interleave(ranked(trace, in_all));
    groups.map(|id| (hash(trace.group(id).name, Kind::Kernel), id)).unique_by(|&(hash, _)| hash).take(COUNT).collect()
}

fn ranked(trace: &Trace, times: impl IntoIterator<Item = (GroupId, Nanos)>) -> impl Iterator<Item = GroupId> {
    let kernels = times.into_iter().filter(|&(id, _)| trace.group_kind(id) == Kind::Kernel);
    kernels.map(|(id, nanos)| (Reverse(nanos), id)).k_smallest(COUNT).map(|(_, id)| id)
}

/// `run`, with the base's leading kernels in the hues that they have there.
pub fn agreeing_with(run: &Run, base: &Run) -> Run {
    let own = reserved(&run.trace);
    let mut hues = own.clone();
    for (hash, id) in leading_kernels(&base.trace).into_iter().sorted() {
        let hue = of_group(base, id);
        // Two leading kernels swap, and so stay apart.
        let holder = own.keys().copied().find(|other| hues[other] == hue);
        if let Some((holder, freed)) = holder.zip(hues.insert(hash, hue)) {
            hues.insert(holder, freed);
        }
    }
    run.with_hues(by_group(&run.trace, &hues))
}
