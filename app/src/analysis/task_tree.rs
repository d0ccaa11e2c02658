//! The host's tasks and calls, each under the one that it ran in. All threads make one tree.

use std::cmp::Reverse;

use foldhash::HashMap;
use itertools::Itertools;
use kernscope_formats::{GroupId, Kind, Lane, Nanos, Progress, Result, Role, Span, TimeRange, TrackId};

use super::timing::finished;
use super::{Run, holds_gpu_work, stem};

const PROGRESS_STEP: usize = 1 << 16;

#[derive(Clone, Debug, Default)]
pub struct TaskNode {
    /// `None` for the root. Numbered repeats, such as `step#1` and `step#2`, share the node of the first.
    pub group: Option<GroupId>,
    /// The most time first.
    pub children: Vec<usize>,
    pub count: u64,
    /// Only the time inside the range.
    pub total: Nanos,
    /// Of that, the time outside its children.
    pub own: Nanos,
}

#[derive(Clone, Debug)]
pub struct TaskTree {
    /// The root is the first.
    pub nodes: Vec<TaskNode>,
}

/// Finds a node by its parent, its kind and the stem of its name.
type Places<'a> = HashMap<(usize, Kind, &'a str), usize>;

/// A span that later ones may lie in.
struct Open {
    end: Nanos,
    node: usize,
}

impl TaskTree {
    pub const ROOT: usize = 0;

    pub fn new(run: &Run, range: TimeRange, progress: &Progress) -> Result<Self> {
        let trace = &*run.trace;
        let is_hosts = |lane: &Lane<'_>| trace.track_device(lane.track).is_none() && !holds_gpu_work(trace, lane);
        let lanes = || trace.lanes().filter(|lane| lane.depth.is_some() && is_hosts(lane));
        progress.begin("Nesting the tasks", lanes().map(|lane| lane.spans.candidates(range).len() as u64).sum());
        let mut tree = Self { nodes: vec![TaskNode::default()] };
        let mut places = Places::default();
        for thread in lanes().map(|lane| lane.track).dedup() {
            let mut open: Vec<Open> = Vec::new();
            for (index, (time, span)) in outermost_first(run, thread, range).enumerate() {
                while open.pop_if(|outer| outer.end < time.end || outer.end <= time.start).is_some() {}
                let parent = open.last().map_or(Self::ROOT, |outer| outer.node);
                let node = tree.add(parent, span, time.clip(range).duration(), &mut places);
                open.push(Open { end: time.end, node });
                if index % PROGRESS_STEP == PROGRESS_STEP - 1 {
                    progress.advance(PROGRESS_STEP as u64)?;
                }
            }
        }
        tree.finish();
        Ok(tree)
    }

    fn add<'a>(&mut self, parent: usize, span: Span<'a>, nanos: Nanos, places: &mut Places<'a>) -> usize {
        let place = *places.entry((parent, span.kind(), stem(span.name()))).or_insert(self.nodes.len());
        if place == self.nodes.len() {
            self.nodes.push(TaskNode { group: Some(span.group()), ..TaskNode::default() });
            self.nodes[parent].children.push(place);
        }
        let node = &mut self.nodes[place];
        node.count += 1;
        node.total = node.total.saturating_add(nanos);
        place
    }

    fn finish(&mut self) {
        let totals: Vec<Nanos> = self.nodes.iter().map(|node| node.total).collect();
        for node in &mut self.nodes {
            let inside = node.children.iter().map(|&child| totals[child]).fold(0, Nanos::saturating_add);
            node.children.sort_by_key(|&child| Reverse(totals[child]));
            node.own = (node.total - inside).max(0);
            if node.group.is_none() {
                node.total = inside;
            }
        }
    }

    pub fn total(&self) -> Nanos {
        self.nodes[Self::ROOT].total
    }
}

/// A thread's finished spans by start, without those that a profiler draws around all that it saw.
fn outermost_first(run: &Run, thread: TrackId, range: TimeRange) -> impl Iterator<Item = (TimeRange, Span<'_>)> {
    let lanes = run.trace.lanes_of(thread).filter_map(move |Lane { depth, spans, .. }| {
        let depth = depth?;
        let programs = spans.overlapping(range).filter(|span| run.roles().of(span.group()) != Some(Role::Profiler));
        Some(programs.filter_map(move |span| Some((finished(span)?, depth, span))))
    });
    let merged = lanes.kmerge_by(|(a, a_depth, _), (b, b_depth, _)| (a.start, a_depth) < (b.start, b_depth));
    merged.map(|(time, _, span)| (time, span))
}
