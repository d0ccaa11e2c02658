//! Commands that take GPU time, and are no work. Their time stays out of the work that follows them.

use super::buffers::CommandBuffer;
use super::recorder::Recorder;
use crate::collector::vulkan::abi::{Dependency, Dispatchable, Handle, Opaque};
use crate::collector::vulkan::hooks::forward;

macro_rules! gaps {
    ($($hook:ident($($argument:ident: $type:ty),*) $(if $takes_time:expr)?;)*) => {$(
        #[allow(clippy::too_many_arguments)]
        pub extern "C" fn $hook<const SLOT: usize>(handle: Dispatchable, $($argument: $type),*) {
            let buffer = CommandBuffer::of(handle);
            if true $(&& $takes_time)? {
                buffer.record(Recorder::leave_gap);
            }
            forward!(buffer.device, handle, $($argument),*)
        }
    )*};
}

gaps! {
    // Changing an image's layout can mean rewriting it. Any other barrier costs about as much as a timestamp.
    barrier(from: u32, to: u32, flags: u32, memories: u32, memory: Opaque, buffers: u32, of_buffers: Opaque,
        images: u32, of_images: Opaque) if images > 0;
    barrier2(dependency: &Dependency) if dependency.images > 0;

    wait_events(count: u32, events: Opaque, from: u32, to: u32, memories: u32, memory: Opaque, buffers: u32,
        of_buffers: Opaque, images: u32, of_images: Opaque);
    wait_events2(count: u32, events: Opaque, dependencies: Opaque);

    timestamp(stage: u32, pool: Handle, query: u32);
    timestamp2(stage: u64, pool: Handle, query: u32);
    reset_queries(pool: Handle, first: u32, count: u32);
    copy_results(pool: Handle, first: u32, count: u32, to: Handle, offset: u64, stride: u64, flags: u32);
}
