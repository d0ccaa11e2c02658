//! Debug labels in a command buffer. They take no timestamps: their times are those of the work inside them.

use super::buffers::CommandBuffer;
use super::recording::Item;
use crate::collector::vulkan::abi::{Dispatchable, Label};
use crate::collector::vulkan::hooks::forward;

pub extern "C" fn begin<const SLOT: usize>(handle: Dispatchable, label: &Label) {
    let buffer = CommandBuffer::of(handle);
    buffer.record(|recorder| recorder.push(Item::BeginLabel(label.name.bytes().into())));
    forward!(buffer.device, handle, label)
}

pub extern "C" fn end<const SLOT: usize>(handle: Dispatchable) {
    let buffer = CommandBuffer::of(handle);
    buffer.record(|recorder| recorder.push(Item::EndLabel));
    forward!(buffer.device, handle)
}
