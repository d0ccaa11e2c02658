//! Turns a journal's stacks into the trace's. Symbols are looked up here, so that the trace stands alone.

mod binaries;
mod ownership;
mod symbols;
mod tidy;
mod torch;

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::HashMap;
use kernscope_formats::{Builder, StackId};

use self::binaries::{Binary, BinaryKey};
pub(super) use self::ownership::is_own;
use self::symbols::Place;
use crate::journal::layout::{DefineNativeFrame, DefinePythonFrame, NO_STACK, Record, unnamed};
use crate::journal::reader::Event;

/// The binaries of all processes.
#[derive(Default)]
pub(super) struct Binaries(HashMap<BinaryKey, Rc<Binary>>);

/// A frame as the collector found it.
enum Raw {
    Native { binary: Rc<Binary>, address: u64 },
    Generated,
    UnknownCallers,
    Python { place: Place, class: String },
}

struct Node {
    parent: u64,
    frame: Raw,
}

/// One journal's definitions, which any of its threads may have written.
#[derive(Default)]
pub(super) struct Gathered {
    binaries: HashMap<u64, BinaryKey>,
    native: Vec<(u64, DefineNativeFrame)>,
    nodes: HashMap<u64, Node>,
}

#[derive(Default)]
pub(super) struct Stacks {
    nodes: HashMap<u64, Node>,
    /// Most numbers are only parts of longer stacks, so each is worked out when it is first used.
    resolved: RefCell<HashMap<u64, Option<StackId>>>,
}

impl Gathered {
    pub fn note(&mut self, Event { record, subject, texts, .. }: &Event) {
        let number = subject.name.into();
        let text = |index| texts.get(index).into_owned();
        match *record {
            Record::DefineBinary(_) => _ = self.binaries.insert(number, BinaryKey { path: text(0), build_id: text(1) }),
            Record::DefineNativeFrame(frame) => self.native.push((number, frame)),
            Record::DefinePythonFrame(DefinePythonFrame { parent, line }) => {
                let line = u32::try_from(line).ok().filter(|&line| line > 0);
                let place = Place { function: text(0), file: text(1), line };
                self.nodes.insert(number, Node { parent, frame: Raw::Python { place, class: text(2) } });
            }
            _ => {}
        }
    }

    pub fn finish(mut self, all: &mut Binaries) -> Stacks {
        let mut share = |key| all.0.entry(key).or_insert_with_key(|key| Rc::new(Binary::new(key.clone()))).clone();
        let binaries = HashMap::from_iter(self.binaries.into_iter().map(|(number, key)| (number, share(key))));
        for (number, DefineNativeFrame { parent, binary, address }) in self.native {
            let frame = match binaries.get(&binary) {
                Some(binary) => Raw::Native { binary: binary.clone(), address },
                None if address == unnamed::GENERATED => Raw::Generated,
                None => Raw::UnknownCallers,
            };
            self.nodes.insert(number, Node { parent, frame });
        }
        Stacks { nodes: self.nodes, resolved: RefCell::default() }
    }
}

impl Stacks {
    #[inline]
    pub fn get(&self, number: u64, builder: &mut Builder) -> Option<StackId> {
        if number == u64::from(NO_STACK) {
            return None;
        }
        *self.resolved.borrow_mut().entry(number).or_insert_with(|| tidy::stack(&self.frames(number)?, builder))
    }

    /// The outermost first. `None` if a definition was lost.
    fn frames(&self, mut number: u64) -> Option<Vec<&Raw>> {
        let mut frames = Vec::new();
        while number != u64::from(NO_STACK) {
            // A parent is defined first, so damage cannot make a circle.
            let node = self.nodes.get(&number).filter(|node| node.parent < number)?;
            frames.push(&node.frame);
            number = node.parent;
        }
        frames.reverse();
        Some(frames)
    }
}
