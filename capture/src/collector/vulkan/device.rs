//! What the layer keeps for each of the program's devices.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, RwLock};

use super::abi::{DEVICE_LOST, Dispatchable, Find, Status};
use super::clock::Clock;
use super::losses::Loss;
use super::memory::Memory;
use super::objects::Objects;
use super::queries::Supplies;
use super::queue::Queue;
use super::record::buffers::Pools;
use super::record::lavapipe::Faults;
use super::{read, write};

/// By their dispatch keys.
static DEVICES: RwLock<Vec<(usize, Arc<Device>)>> = RwLock::new(Vec::new());

/// How the results of queries reach the host from a family of queues.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Delivery {
    /// The queue copies them out. That never blocks the host, as asking some drivers for them does.
    Copied {
        /// Whether a command buffer can run on two of its queues at once.
        has_rivals: bool,
    },
    /// The host resets and reads them, since a queue that only transfers can do neither.
    Fetched,
}

pub struct Device {
    /// Its number in the journal.
    pub number: u32,
    pub find: Find,
    /// The next layer's function for each hook's slot.
    pub next: Box<[usize]>,
    pub supplies: Supplies,
    pub clock: Clock,
    /// By family; `None` where work is not timed.
    pub deliveries: Vec<Option<Delivery>>,
    /// Whether the layer may take pipeline statistics.
    pub has_statistics: AtomicBool,
    /// No query of vertices may be active while one of those draws.
    pub has_mesh_shaders: bool,
    pub faults: Faults,
    pub is_lost: AtomicBool,
    pub objects: Objects,
    pub memory: Memory,
    pub pools: Pools,
    pub queues: RwLock<Vec<Arc<Queue>>>,
}

impl Device {
    pub fn register(self) {
        write(&DEVICES).push((self.supplies.driver.device.key(), Arc::new(self)));
    }

    pub fn unregister(handle: Dispatchable) {
        write(&DEVICES).retain(|&(key, _)| key != handle.key());
    }

    /// By the device itself, or a queue or a command buffer of it.
    pub fn find(handle: Dispatchable) -> Option<Arc<Self>> {
        let wanted = (!handle.is_null()).then(|| handle.key())?;
        read(&DEVICES).iter().find(|&&(key, _)| key == wanted).map(|(_, device)| device.clone())
    }

    pub fn of(handle: Dispatchable) -> Arc<Self> {
        Self::find(handle).expect("a hook is called only on a device that was made through the layer")
    }

    pub fn delivery(&self, family: u32) -> Option<Delivery> {
        *self.deliveries.get(family as usize)?
    }

    pub fn queue(&self, handle: Dispatchable) -> Option<Arc<Queue>> {
        read(&self.queues).iter().find(|queue| queue.handle == handle).cloned()
    }

    /// Writes down all work that is over. `status` is what the driver has just told the program.
    pub fn settle(&self, status: Status) {
        if status == DEVICE_LOST && !self.is_lost.swap(true, Relaxed) {
            Loss::DeviceLost.count(1);
        }
        read(&self.queues).iter().for_each(|queue| queue.settle(self));
    }
}
