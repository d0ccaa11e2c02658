//! The stacks of calls and of graphs' nodes. CUPTI's callbacks run on the calling thread, and its records come later.

use std::ffi::c_void;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use super::events::{CallData, ResourceData};
use super::library::{Cupti, domain, is_traced, resource};
use crate::collector::fingerprint::{QuickMap, quick_map};
use crate::collector::{lock, shapes, stacks, steering};
use crate::journal::layout::NO_STACK;

/// A call's stack waits here for its record until a call that is this many later takes its place.
const WAITING_CALLS: usize = 1 << 20;
/// The older half of the nodes is forgotten past this many.
const MOST_NODES: usize = 1 << 20;

/// `CUpti_GraphData`.
#[repr(C)]
struct Nodes {
    graphs: [usize; 2],
    node: usize,
    original: usize,
}

pub struct Origins {
    /// By correlation id: the id above the stack.
    calls: Box<[AtomicU64]>,
    nodes: Mutex<QuickMap<u64, u32>>,
    wants_shapes: AtomicBool,
    /// By the driver's function. Sampling stalls asks for callbacks from many others.
    is_traced: Box<[bool]>,
}

impl Origins {
    /// `None` if neither stacks nor shapes are wanted.
    pub fn new(cupti: &Cupti) -> Option<Self> {
        let wants_shapes = shapes::are_wanted();
        (stacks::start() || wants_shapes).then(|| Self {
            // SAFETY: zero is a valid integer. Pages that are zeroed this way cost nothing until they are used.
            calls: unsafe { Box::new_zeroed_slice(WAITING_CALLS).assume_init() },
            nodes: Mutex::new(quick_map()),
            wants_shapes: wants_shapes.into(),
            is_traced: cupti.driver_functions().map(|name| is_traced(&name)).collect(),
        })
    }

    /// # Safety
    /// The arguments are those of a callback from CUPTI.
    #[inline]
    pub unsafe fn note(&self, cupti: &Cupti, domain: u32, event: u32, data: *const c_void) {
        match (domain, event) {
            (domain::RESOURCE, resource::NODE_CREATED | resource::NODE_CLONED) => {
                // SAFETY: the details of these events are nodes.
                if let Some(nodes) = unsafe { (*data.cast::<ResourceData>()).details() } {
                    self.note_node(cupti, event, nodes);
                }
            }
            (domain::RESOURCE, _) => {}
            (domain::DRIVER, _) if self.is_traced.get(event as usize) != Some(&true) => {}
            // SAFETY: the other domains that were asked for are those of calls.
            _ => self.note_call(unsafe { &*data.cast() }),
        }
    }

    #[inline]
    fn note_call(&self, call: &CallData<'_>) {
        // The driver's calls within one to the runtime share its id.
        if !call.is_entry() || steering::is_paused() || self.of_call(call.correlation.into()) != NO_STACK {
            return;
        }
        let entry = u64::from(call.correlation) << 32 | u64::from(stacks::take());
        self.calls[call.correlation as usize % WAITING_CALLS].store(entry, Relaxed);
        if self.wants_shapes.load(Relaxed) && self.wants_shapes.swap(false, Relaxed) {
            shapes::request();
        }
    }

    /// A graph that is launched is a clone of the one that was captured.
    fn note_node(&self, cupti: &Cupti, event: u32, nodes: &Nodes) {
        let Some(node) = cupti.node_id(nodes.node) else { return };
        let stack = match event {
            resource::NODE_CREATED => stacks::take(),
            _ => cupti.node_id(nodes.original).map_or(NO_STACK, |original| self.of_node(original)),
        };
        let mut known = lock(&self.nodes);
        if known.len() >= MOST_NODES {
            let mut ids = Vec::from_iter(known.keys().copied());
            let (_, &mut middle, _) = ids.select_nth_unstable(MOST_NODES / 2);
            known.retain(|&id, _| id >= middle);
        }
        known.insert(node, stack);
    }

    #[inline]
    pub fn of_call(&self, correlation: u64) -> u32 {
        let entry = self.calls[correlation as usize % WAITING_CALLS].load(Relaxed);
        if entry >> 32 == correlation { entry as u32 } else { NO_STACK }
    }

    /// 0 is no node.
    pub fn of_node(&self, node: u64) -> u32 {
        if node == 0 { NO_STACK } else { lock(&self.nodes).get(&node).copied().unwrap_or(NO_STACK) }
    }
}
