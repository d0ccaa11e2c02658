//! The tree in which paths of frames are interned.

use std::num::NonZeroU32;

use foldhash::HashMap;
use kernscope_formats::{FrameKind, StackFrame};
use serde::{Deserialize, Serialize};

use super::frame::{Frame, FrameId, LineRank, is_operator};
use super::vocabulary::CODE;

/// Frames beyond this are dropped, so that no file can make the walks along paths take long.
const MAX_DEPTH: u16 = 4096;

/// An [`Origin`](super::Origin) of one run. It is above that of its parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct OriginId(NonZeroU32);

impl OriginId {
    #[inline]
    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

/// What a path adds to its parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Step {
    pub frame: FrameId,
    /// An operator's, by their place in [`Paths::shapes`].
    pub shapes: Option<u32>,
    /// For a backward node, the operator that it is the gradient of.
    pub forward: Option<OriginId>,
}

impl From<FrameId> for Step {
    fn from(frame: FrameId) -> Self {
        Self { frame, shapes: None, forward: None }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Node {
    pub parent: Option<OriginId>,
    pub step: Step,
    pub digest: Digest,
}

/// What a whole path holds. Each id is that of the path up to the innermost frame of its sort.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Digest {
    pub operator: Option<OriginId>,
    pub module: Option<OriginId>,
    pub line: Option<OriginId>,
    pub line_rank: Option<LineRank>,
    /// The function that started a backward pass.
    pub backward_call: Option<OriginId>,
    /// Whether it has a backward node with no Python frame outside it, as on the autograd thread.
    pub is_orphan: bool,
    has_python: bool,
    depth: u16,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Paths {
    pub nodes: Vec<Node>,
    pub frames: Vec<Frame>,
    pub shapes: Vec<Box<str>>,
}

struct KnownFrame<'a> {
    frame: StackFrame<'a>,
    line_rank: Option<LineRank>,
    starts_backward: bool,
}

#[derive(Default)]
pub(super) struct PathBuilder<'a> {
    nodes: Vec<Node>,
    frames: Vec<KnownFrame<'a>>,
    shapes: Vec<&'a str>,
    node_ids: HashMap<(Option<OriginId>, Step), OriginId>,
    frame_ids: HashMap<StackFrame<'a>, FrameId>,
    shapes_ids: HashMap<&'a str, u32>,
}

impl<'a> PathBuilder<'a> {
    pub fn intern_frame(&mut self, frame: StackFrame<'a>) -> FrameId {
        *self.frame_ids.entry(frame).or_insert_with(|| {
            let starts_backward = CODE.starts_backward(&frame);
            self.frames.push(KnownFrame { frame, line_rank: LineRank::of(&frame), starts_backward });
            FrameId(self.frames.len() as u32 - 1)
        })
    }

    pub fn intern_shapes(&mut self, shapes: &'a str) -> u32 {
        *self.shapes_ids.entry(shapes).or_insert_with(|| {
            self.shapes.push(shapes);
            self.shapes.len() as u32 - 1
        })
    }

    pub fn frame(&self, id: FrameId) -> &StackFrame<'a> {
        &self.frames[id.index()].frame
    }

    pub fn node(&self, id: OriginId) -> &Node {
        &self.nodes[id.index()]
    }

    pub fn digest(&self, id: Option<OriginId>) -> Digest {
        id.map(|id| self.node(id).digest).unwrap_or_default()
    }

    pub fn has_any(&self, test: impl Fn(&Digest) -> bool) -> bool {
        self.nodes.iter().any(|node| test(&node.digest))
    }

    /// A path, then its parent, and so on.
    pub fn ancestors(&self, id: Option<OriginId>) -> impl Iterator<Item = OriginId> {
        std::iter::successors(id, |&id| self.node(id).parent)
    }

    /// The beginning that two paths share.
    pub fn shared(&self, mut one: Option<OriginId>, mut other: Option<OriginId>) -> Option<OriginId> {
        while one != other {
            let later = if one > other { &mut one } else { &mut other };
            *later = self.node((*later)?).parent;
        }
        one
    }

    /// The outermost first.
    pub fn steps(&self, id: Option<OriginId>) -> Vec<Step> {
        let mut steps: Vec<Step> = self.ancestors(id).map(|id| self.node(id).step).collect();
        steps.reverse();
        steps
    }

    /// Whether both are operators or backward nodes, and have one name.
    pub fn is_same_operator(&self, one: FrameId, other: FrameId) -> bool {
        let one = self.frame(one);
        let other = self.frame(other);
        is_operator(one.kind) && is_operator(other.kind) && one.function == other.function
    }

    /// An operator directly inside one of its name adds nothing, as in PyTorch's own tables.
    pub fn child(&mut self, parent: Option<OriginId>, step: Step) -> Option<OriginId> {
        if let Some(&known) = self.node_ids.get(&(parent, step)) {
            return Some(known);
        }
        let outer = self.digest(parent);
        let is_repeat = parent.is_some_and(|parent| self.is_same_operator(self.node(parent).step.frame, step.frame));
        let id = u32::try_from(self.nodes.len() + 1).ok().and_then(NonZeroU32::new).map(OriginId);
        let Some(id) = id.filter(|_| !is_repeat && outer.depth < MAX_DEPTH) else { return parent };
        self.nodes.push(Node { parent, step, digest: self.extended(outer, step, id) });
        self.node_ids.insert((parent, step), id);
        Some(id)
    }

    pub fn extend(&mut self, parent: Option<OriginId>, steps: impl IntoIterator<Item = Step>) -> Option<OriginId> {
        steps.into_iter().fold(parent, |path, step| self.child(path, step))
    }

    fn extended(&self, mut digest: Digest, step: Step, id: OriginId) -> Digest {
        let known = &self.frames[step.frame.index()];
        digest.depth += 1;
        match known.frame.kind {
            FrameKind::Python => digest.has_python = true,
            FrameKind::Module => digest.module = Some(id),
            FrameKind::Operator => digest.operator = Some(id),
            FrameKind::Backward => {
                digest.operator = Some(id);
                digest.module = self.digest(step.forward).module.or(digest.module);
                digest.is_orphan |= !digest.has_python;
            }
            _ => {}
        }
        if known.line_rank.is_some() && known.line_rank >= digest.line_rank {
            digest.line = Some(id);
            digest.line_rank = known.line_rank;
        }
        if known.starts_backward {
            digest.backward_call = Some(id);
        }
        digest
    }

    pub fn finish(self) -> Paths {
        // Sources space their JSON differently. This is how PyTorch prints it.
        let spaced = |shapes: &&str| shapes.split_whitespace().collect::<String>().replace(',', ", ").into();
        Paths {
            nodes: self.nodes,
            frames: Frame::all(self.frames.iter().map(|known| known.frame)),
            shapes: self.shapes.iter().map(spaced).collect(),
        }
    }
}
