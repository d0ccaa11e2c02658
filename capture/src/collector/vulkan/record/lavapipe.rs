//! The faults of Mesa's software driver, which the layer keeps clear of.

use super::buffers::CommandBuffer;
use crate::collector::vulkan::abi::{COMPUTE_STAGE, CoreProperties, Dispatchable, Handle, Opaque, bind_point};
use crate::collector::vulkan::hooks::forward;
use crate::collector::vulkan::is_wanted;
use crate::journal::layout::vulkan_extra;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum GraphicsState {
    #[default]
    Untouched,
    /// Or it is not known, as in a secondary command buffer and after one.
    HalfSet,
    HasPipeline,
}

#[derive(Clone, Copy)]
pub struct Faults {
    /// Once it has drawn, it takes a timestamp only at the next one, even if a dispatch runs in between.
    pub stamps_late: bool,
    /// It crashes if a query begins after constants or descriptors were set for a stage of graphics, and before a
    /// graphics pipeline is bound. That was seen in Mesa 22.
    pub needs_pipeline: bool,
}

impl Faults {
    pub fn of(properties: &CoreProperties) -> Self {
        const MESA: u32 = 0x1_0005;
        const VERSION_24: u32 = 24 << 22;
        let is_lavapipe = properties.vendor == MESA;
        Self { stamps_late: is_lavapipe, needs_pipeline: is_lavapipe && properties.driver_version < VERSION_24 }
    }
}

fn touch(buffer: &CommandBuffer, is_for_graphics: bool) {
    if is_for_graphics && is_wanted(vulkan_extra::STATISTICS) {
        buffer.record(|recorder| recorder.graphics_state = recorder.graphics_state.max(GraphicsState::HalfSet));
    }
}

pub extern "C" fn push_constants<const SLOT: usize>(
    handle: Dispatchable,
    layout: Handle,
    stages: u32,
    offset: u32,
    bytes: u32,
    values: Opaque,
) {
    let buffer = CommandBuffer::of(handle);
    touch(buffer, stages != COMPUTE_STAGE);
    forward!(buffer.device, handle, layout, stages, offset, bytes, values)
}

pub extern "C" fn bind_sets<const SLOT: usize>(
    handle: Dispatchable,
    point: u32,
    layout: Handle,
    first: u32,
    count: u32,
    sets: Opaque,
    offset_count: u32,
    offsets: Opaque,
) {
    let buffer = CommandBuffer::of(handle);
    touch(buffer, point == bind_point::GRAPHICS);
    forward!(buffer.device, handle, point, layout, first, count, sets, offset_count, offsets)
}
