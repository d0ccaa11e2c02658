//! Vulkan, as a layer of its loader. `docs/vulkan.md` has the method.
//!
//! | Module | Does |
//! |---|---|
//! | `setup/` | learns what a device can do, and turns on what the layer needs |
//! | `record/` | puts timestamps around the work in a command buffer, and lists that work |
//! | `queue/` | has each submission copy its timestamps out, and writes its work once they are there |
//!
//! The layer never waits for the GPU, and holds no lock while it passes a call on.

mod abi;
mod calls;
mod clock;
mod device;
mod driver;
mod frames;
mod hooks;
mod losses;
mod memory;
mod names;
mod objects;
mod queries;
mod queue;
mod record;
mod setup;
mod spirv;
mod stock;

use std::sync::{LazyLock, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use self::abi::{INITIALIZATION_FAILED, Negotiation, SUCCESS, Status};
use crate::journal::layout::VULKAN_VARIABLE;

/// # Safety
/// As for any function of Vulkan: so it is for every hook that this leads to.
#[cfg_attr(collector, unsafe(no_mangle))]
#[allow(non_snake_case)]
pub unsafe extern "C" fn vkNegotiateLoaderLayerInterfaceVersion(interface: &mut Negotiation) -> Status {
    const VERSION: u32 = 2;
    if interface.version < VERSION {
        return INITIALIZATION_FAILED;
    }
    interface.version = VERSION;
    interface.find_for_instance = Some(hooks::find_for_instance);
    interface.find_for_device = Some(hooks::find_for_device);
    interface.find_for_gpu = Some(hooks::find_for_gpu);
    SUCCESS
}

/// Whether the user asked for any of these bits of [`vulkan_extra`](crate::journal::layout::vulkan_extra).
fn is_wanted(extra: u8) -> bool {
    static EXTRAS: LazyLock<u8> =
        LazyLock::new(|| std::env::var(VULKAN_VARIABLE).ok().and_then(|bits| bits.parse().ok()).unwrap_or(0));
    *EXTRAS & extra != 0
}

fn read<T>(lock: &RwLock<T>) -> RwLockReadGuard<'_, T> {
    lock.read().unwrap_or_else(PoisonError::into_inner)
}

fn write<T>(lock: &RwLock<T>) -> RwLockWriteGuard<'_, T> {
    lock.write().unwrap_or_else(PoisonError::into_inner)
}
