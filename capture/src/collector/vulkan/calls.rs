//! The calls that can take long: waits, and builds of shaders.
//!
//! Whatever tells the program that work is over also writes that work down, so a program that exits next loses none.

use super::abi::{Dispatchable, Handle, Opaque, SUCCESS, Status, WAIT_FOR_RESULTS};
use super::device::Device;
use super::hooks::{self, forward};
use crate::collector::api::VULKAN;
use crate::collector::call::Call;
use crate::collector::contained;
use crate::journal::layout::NONE;

pub fn timed(slot: usize, call: impl FnOnce() -> Status) -> Status {
    let (times, status) = Call::time(call);
    times.record(&VULKAN, hooks::name(slot), NONE);
    status
}

/// A call that cannot block is a poll. A program may make millions, so they are left out.
pub fn wait(device: &Device, slot: usize, can_block: bool, call: impl FnOnce() -> Status) -> Status {
    let status = if can_block { timed(slot, call) } else { call() };
    if status <= SUCCESS {
        contained(|| device.settle(status));
    }
    status
}

macro_rules! waits {
    ($($hook:ident($($argument:ident: $type:ty),*) if $can_block:expr;)*) => {$(
        pub extern "C" fn $hook<const SLOT: usize>(handle: Dispatchable, $($argument: $type),*) -> Status {
            let device = Device::of(handle);
            wait(&device, SLOT, $can_block, || forward!(device, handle $(, $argument)*))
        }
    )*};
}

waits! {
    wait_idle() if true;
    wait_for_fences(count: u32, fences: Opaque, for_all: u32, timeout: u64) if timeout > 0;
    wait_for_semaphores(info: Opaque, timeout: u64) if timeout > 0;
    wait_for_present(swapchain: Handle, id: u64, timeout: u64) if timeout > 0;
    get_query_results(pool: Handle, first: u32, count: u32, bytes: usize, data: Opaque, stride: u64, flags: u32)
        if flags & WAIT_FOR_RESULTS != 0;
    get_fence_status(fence: Handle) if false;
    get_semaphore_value(semaphore: Handle, value: Opaque) if false;
}

pub extern "C" fn create_shaders<const SLOT: usize>(
    handle: Dispatchable,
    count: u32,
    infos: Opaque,
    allocator: Opaque,
    made: Opaque,
) -> Status {
    timed(SLOT, || forward!(Device::of(handle), handle, count, infos, allocator, made))
}
