//! Origins from several traces in one tree, which outlives them. No span has one of these.

use std::hash::Hash;

use foldhash::HashMap;
use itertools::Itertools;
use kernscope_formats::StackFrame;

use super::paths::{OriginId, PathBuilder, Step};
use super::tables::Tables;
use super::{Frame, Origins, Threads};

/// Its numbers are places in [`JointOrigins`].
#[derive(PartialEq, Eq, Hash)]
struct Node {
    parent: Option<usize>,
    frame: usize,
    shapes: Option<Box<str>>,
    forward: Option<usize>,
}

/// Each with its place, in order of arrival.
#[derive(Default)]
pub(in crate::analysis) struct JointOrigins {
    frames: HashMap<Frame, usize>,
    nodes: HashMap<Node, usize>,
}

fn intern<T: Eq + Hash>(places: &mut HashMap<T, usize>, item: T) -> usize {
    let next = places.len();
    *places.entry(item).or_insert(next)
}

fn in_order<T>(places: &HashMap<T, usize>) -> impl Iterator<Item = &T> {
    places.iter().sorted_unstable_by_key(|&(_, place)| place).map(|(item, _)| item)
}

fn borrowed(frame: &Frame) -> StackFrame<'_> {
    let mut borrowed = StackFrame::new(frame.kind, &frame.function);
    borrowed.file = &frame.file;
    borrowed.line = frame.line;
    borrowed.library = &frame.library;
    borrowed.is_own = frame.is_own;
    borrowed
}

impl JointOrigins {
    /// Returns the place here of each of `wanted`, by [`OriginId::index`].
    pub fn add(&mut self, origins: &Origins, wanted: impl Iterator<Item = OriginId>) -> Vec<Option<usize>> {
        let paths = &origins.paths;
        // All frames, since a file's short name depends on the others.
        let add_frame = |frame: &Frame| intern(&mut self.frames, Frame { short_file: Box::default(), ..frame.clone() });
        let frames = paths.frames.iter().map(add_frame).collect_vec();

        // A node comes after those that it refers to.
        let mut are_needed = vec![false; paths.nodes.len()];
        wanted.for_each(|id| are_needed[id.index()] = true);
        for (index, node) in paths.nodes.iter().enumerate().rev() {
            if are_needed[index] {
                node.parent.into_iter().chain(node.step.forward).for_each(|id| are_needed[id.index()] = true);
            }
        }
        let mut places = vec![None; paths.nodes.len()];
        for (index, node) in paths.nodes.iter().enumerate().filter(|&(index, _)| are_needed[index]) {
            let place = |id: Option<OriginId>| places[id?.index()];
            let joint = Node {
                parent: place(node.parent),
                frame: frames[node.step.frame.index()],
                shapes: node.step.shapes.map(|shapes| paths.shapes[shapes as usize].clone()),
                forward: place(node.step.forward),
            };
            places[index] = Some(intern(&mut self.nodes, joint));
        }
        places
    }

    /// The tree, and the id in it of each place.
    pub fn finish(&self) -> (Origins, Vec<Option<OriginId>>) {
        let mut paths = PathBuilder::default();
        let frames = in_order(&self.frames).map(|frame| paths.intern_frame(borrowed(frame))).collect_vec();
        let mut ids: Vec<Option<OriginId>> = Vec::new();
        for node in in_order(&self.nodes) {
            let id = |place: Option<usize>| ids[place?];
            let shapes = node.shapes.as_deref().map(|shapes| paths.intern_shapes(shapes));
            let step = Step { frame: frames[node.frame], shapes, forward: id(node.forward) };
            ids.push(paths.child(id(node.parent), step));
        }
        (Origins { paths: paths.finish(), tables: Tables::default(), threads: Threads::default() }, ids)
    }
}
