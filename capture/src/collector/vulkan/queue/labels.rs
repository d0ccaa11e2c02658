//! Debug labels on a queue. They wait their turn among its submissions.

use super::Pending;
use crate::collector::vulkan::abi::{Dispatchable, Label};
use crate::collector::vulkan::device::Device;
use crate::collector::vulkan::hooks::forward;
use crate::collector::{contained, lock};

fn add(device: &Device, handle: Dispatchable, label: Pending) {
    contained(|| {
        let queue = device.queue(handle)?;
        lock(&queue.state).pending.push_back(label);
        queue.settle(device);
        Some(())
    });
}

pub extern "C" fn begin<const SLOT: usize>(handle: Dispatchable, label: &Label) {
    let device = Device::of(handle);
    add(&device, handle, Pending::BeginLabel(label.name.bytes().into()));
    forward!(device, handle, label)
}

pub extern "C" fn end<const SLOT: usize>(handle: Dispatchable) {
    let device = Device::of(handle);
    add(&device, handle, Pending::EndLabel);
    forward!(device, handle)
}
