//! The code that each span came from. `docs/code.md` has the rules.
//!
//! A span's [`Origin`] is a path of [`Frame`]s, from the outermost to the innermost. It comes from the stack that was
//! recorded with the span, or from the spans of operators and Python functions around it, or from both. Paths share
//! their beginnings in one tree, so an origin is one number, and its operator, module and line cost one look-up.
//!
//! | To get | Call |
//! |---|---|
//! | all of a run's, worked out once | [`Run::origins`](super::Run::origins) |
//! | that of a span, or of a host sample | [`Origins::of`], [`Origins::of_sample`] |
//! | lanes of layers and operators | [`Origins::bands`] |
//! | what the host did while a GPU waited | [`Origins::during_gap`] |
//! | a weighted tree | [`CallTree`](super::call_tree::CallTree) |
//!
//! Most spans find their origin by their label. Only tracks on which it also depends on the time get a table, of four
//! bytes a span: those of a profile, and PyTorch's autograd thread.

mod backward;
mod bands;
mod frame;
mod host;
mod joint;
mod nesting;
mod origin;
mod paths;
mod tables;
mod vocabulary;

use std::hash::Hash;

use foldhash::{HashMap, HashSet};
use kernscope_formats::{
    FrameKind, HostSample, Progress, Result, Role, Span, SpanId, StackId, TimeRange, Trace, TrackId,
};
use serde::{Deserialize, Serialize};

pub use self::bands::{Band, Level};
pub use self::frame::{Frame, FrameId};
use self::host::History;
pub use self::host::{Evidence, HostCode};
pub(super) use self::joint::JointOrigins;
pub use self::origin::Origin;
pub use self::paths::OriginId;
use self::paths::{PathBuilder, Paths};
use self::tables::Tables;
pub(super) use self::vocabulary::shapes_of;
use super::Roles;

/// The origins of one run. Its methods take that run's spans and ids.
#[derive(Debug, Serialize, Deserialize)]
pub struct Origins {
    paths: Paths,
    tables: Tables,
    threads: Threads,
}

/// What is known of the host's threads, beyond the origins of their spans.
#[derive(Debug, Default, Serialize, Deserialize)]
struct Threads {
    /// Where a thread was at each time, if its spans say so and it has no samples.
    histories: HashMap<TrackId, History>,
    /// For each autograd thread, the first one that was seen to wait for it in `backward`.
    masters: HashMap<TrackId, TrackId>,
    /// For each thread, the main one of its process.
    mains: HashMap<TrackId, TrackId>,
    /// The spans that only repeat the one around them, as an overload that calls another does.
    repeats: HashSet<SpanId>,
}

impl Origins {
    pub(super) fn new(trace: &Trace, roles: &Roles, progress: &Progress) -> Result<Self> {
        progress.begin("Finding the code behind each launch", 0);
        let mut paths = PathBuilder::default();
        let mut tables = Tables::of_stacks(trace, &mut paths);
        let mut threads = Threads { mains: host::main_threads(trace), ..Threads::default() };
        nesting::read(trace, roles, &mut paths, &mut tables, &mut threads, progress)?;
        backward::adopt(trace, &mut paths, &mut tables, &mut threads, progress)?;
        Ok(Self { paths: paths.finish(), tables, threads })
    }

    /// Whether the run has no stacks, operators or Python functions at all.
    pub fn is_empty(&self) -> bool {
        self.paths.nodes.is_empty()
    }

    /// Whether any stack was recorded.
    pub fn has_stacks(&self) -> bool {
        self.tables.has_stacks()
    }

    /// Whether the run has a backward pass, and no link from it to the forward one.
    pub fn has_untied_backward(&self) -> bool {
        let has_backward = self.paths.frames.iter().any(|frame| frame.kind == FrameKind::Backward);
        has_backward && self.paths.nodes.iter().all(|node| node.step.forward.is_none())
    }

    /// Whether lines are those that were running. A profile gives only the line at which a function begins.
    pub fn has_exact_lines(&self) -> bool {
        self.tables.has_stacks()
    }

    /// How many there are. Every [`OriginId::index`] is less.
    pub fn len(&self) -> usize {
        self.paths.nodes.len()
    }

    /// All that gives the ids of origins and frames their meaning.
    pub(super) fn paths(&self) -> impl Hash {
        let steps = self.paths.nodes.iter().map(|node| (node.parent, node.step));
        (Vec::from_iter(steps), &self.paths.frames)
    }

    pub fn get(&self, id: OriginId) -> Origin<'_> {
        Origin::new(&self.paths, id)
    }

    pub fn frame(&self, id: FrameId) -> &Frame {
        &self.paths.frames[id.index()]
    }

    /// GPU work has that of its launch or, in a graph, that of its capture. An operator's span is its own last frame.
    #[inline]
    pub fn of(&self, span: Span<'_>) -> Option<Origin<'_>> {
        self.tables.of(span).map(|id| self.get(id))
    }

    /// How many spans of operators and Python functions start in `range`, for each origin that has any.
    pub(super) fn calls(&self, trace: &Trace, roles: &Roles, range: TimeRange) -> HashMap<OriginId, u64> {
        let is_frame = |role| matches!(role, Role::Operator | Role::PythonFrame);
        let groups = trace.groups().filter(|group| !group.is_projected && roles.of(group.id).is_some_and(is_frame));
        let spans = groups.flat_map(|group| group.spans.overlapping(range));
        let mut calls = HashMap::default();
        for span in spans.filter(|span| span.range().start >= range.start) {
            if let Some(origin) = self.tables.own(span).filter(|_| !self.threads.repeats.contains(&span.id())) {
                *calls.entry(origin).or_default() += 1;
            }
        }
        calls
    }

    pub fn of_sample(&self, sample: &HostSample) -> Option<Origin<'_>> {
        self.of_stack(sample.stack?)
    }

    pub fn of_stack(&self, stack: StackId) -> Option<Origin<'_>> {
        self.tables.of_stack(stack).map(|id| self.get(id))
    }
}
