//! Where the program's buffers lie, which gives a copy its direction.

use std::sync::RwLock;

use super::abi::*;
use super::calls::timed;
use super::device::Device;
use super::hooks::forward;
use super::objects::{create, destroy};
use super::{read, write};
use crate::collector::contained;
use crate::collector::fingerprint::QuickMap;
use crate::journal::layout::memory;

#[derive(Clone, Copy, Default)]
pub struct Buffer {
    /// 0 if it is not known.
    pub bytes: u64,
    /// One of [`memory`].
    pub memory: u8,
}

#[derive(Default)]
pub struct Memory {
    /// A bit for each type of memory that is the device's own.
    local_types: u32,
    allocations: RwLock<QuickMap<Handle, u8>>,
    buffers: RwLock<QuickMap<Handle, Buffer>>,
}

impl Memory {
    pub fn new(local_types: u32) -> Self {
        Self { local_types, ..Self::default() }
    }

    pub fn buffer(&self, handle: Handle) -> Buffer {
        read(&self.buffers).get(&handle).copied().unwrap_or_default()
    }

    fn bind(&self, buffer: Handle, allocation: Handle) -> Option<()> {
        let memory = *read(&self.allocations).get(&allocation)?;
        write(&self.buffers).get_mut(&buffer)?.memory = memory;
        Some(())
    }
}

pub unsafe extern "C" fn allocate<const SLOT: usize>(
    handle: Dispatchable,
    info: &MemoryInfo,
    allocator: Opaque,
    made: *mut Handle,
) -> Status {
    let device = Device::of(handle);
    let status = timed(SLOT, || forward!(device, handle, info, allocator, made));
    if status == SUCCESS {
        let is_local = device.memory.local_types.unbounded_shr(info.memory_type) & 1 == 1;
        let kind = if is_local { memory::DEVICE } else { memory::PINNED };
        // SAFETY: the driver has just written it.
        contained(|| write(&device.memory.allocations).insert(unsafe { *made }, kind));
    }
    status
}

create!(create_buffer, |device, info: BufferInfo, made| {
    write(&device.memory.buffers).insert(made, Buffer { bytes: info.bytes, memory: memory::UNKNOWN })
});

destroy!(free, memory.allocations);
destroy!(destroy_buffer, memory.buffers);

pub extern "C" fn bind<const SLOT: usize>(
    handle: Dispatchable,
    buffer: Handle,
    allocation: Handle,
    offset: u64,
) -> Status {
    let device = Device::of(handle);
    contained(|| device.memory.bind(buffer, allocation));
    forward!(device, handle, buffer, allocation, offset)
}

pub unsafe extern "C" fn bind2<const SLOT: usize>(handle: Dispatchable, count: u32, first: *const Binding) -> Status {
    let device = Device::of(handle);
    // SAFETY: the program's own list.
    for binding in unsafe { list(first, count) } {
        contained(|| device.memory.bind(binding.buffer, binding.allocation));
    }
    forward!(device, handle, count, first)
}
