//! Makes and destroys the program's devices, and finds their queues.

use std::ffi::CStr;
use std::sync::Arc;

use super::features::Patches;
use super::gpu::Gpu;
use super::instance::Instance;
use super::take_link;
use crate::collector::contained;
use crate::collector::vulkan::abi::*;
use crate::collector::vulkan::clock::{Calibration, Clock, DEVICE_DOMAIN, MONOTONIC_RAW_DOMAIN, Scale};
use crate::collector::vulkan::device::{Delivery, Device};
use crate::collector::vulkan::driver::{Core, Driver, HostReset, call, functions};
use crate::collector::vulkan::hooks::{self, forward};
use crate::collector::vulkan::memory::Memory;
use crate::collector::vulkan::queries::Supplies;
use crate::collector::vulkan::queue::Queue;
use crate::collector::vulkan::record::lavapipe::Faults;
use crate::collector::vulkan::{is_wanted, write};
use crate::journal::layout::vulkan_extra;

/// What Vulkan promises of a queue that has timestamps. Some queues for video have fewer, and wrap in seconds.
const LEAST_TIMESTAMP_BITS: u32 = 36;
const HOST_RESET: &CStr = c"VK_EXT_host_query_reset";
const MESH_SHADERS: [&CStr; 2] = [c"VK_EXT_mesh_shader", c"VK_NV_mesh_shader"];

functions! {
    Creation { create: c"vkCreateDevice" (Dispatchable, &DeviceInfo, Opaque, *mut Dispatchable) -> Status; }
}

/// What the layer asks of a device, beyond what the program does.
struct Additions {
    info: DeviceInfo,
    extensions: Vec<&'static CStr>,
    patches: Patches,
    /// In place of the program's own, where those are in no chain.
    features: Option<Features>,
}

impl Additions {
    /// Returns whether the device will have them.
    fn statistics(&mut self, gpu: &Gpu) -> bool {
        let feature = Features::PIPELINE_STATISTICS;
        gpu.features.0[feature] != 0
            && self.patches.turn_on(&mut self.info.head, kind::FEATURES, feature).unwrap_or_else(|| {
                self.features.insert(self.info.own_features()).0[feature] = 1;
                true
            })
    }

    /// Returns whether the device will have it.
    fn host_reset(&mut self, gpu: &Gpu) -> bool {
        if !gpu.has(HOST_RESET) {
            return false;
        }
        self.extensions.push(HOST_RESET);
        let head = &mut self.info.head;
        let in_1_2 = self.patches.turn_on(head, kind::FEATURES_1_2, HOST_QUERY_RESET_IN_1_2);
        in_1_2.or_else(|| self.patches.turn_on(head, kind::HOST_QUERY_RESET, 0)).unwrap_or_else(|| {
            self.patches.add(head, kind::HOST_QUERY_RESET);
            true
        })
    }
}

/// By family, given that the host can reset queries.
fn deliveries(gpu: &Gpu, info: &DeviceInfo) -> Vec<Option<Delivery>> {
    let is_group = info.head.find::<DeviceGroup>().is_some_and(|group| group.count > 1);
    let delivery = |(index, family): (u32, &FamilyProperties)| {
        let queues: u32 = info.queues().iter().filter(|own| own.family == index).map(|own| own.count).sum();
        if is_group || queues == 0 || family.timestamp_bits < LEAST_TIMESTAMP_BITS {
            None
        } else if family.flags & (GRAPHICS_FAMILY | COMPUTE_FAMILY) != 0 {
            Some(Delivery::Copied { has_rivals: queues > 1 })
        } else {
            (family.flags & TRANSFER_FAMILY != 0).then_some(Delivery::Fetched)
        }
    };
    (0..).zip(&gpu.families).map(delivery).collect()
}

pub unsafe extern "C" fn create_device(
    gpu_handle: Dispatchable,
    info: &DeviceInfo,
    allocator: Opaque,
    made: *mut Dispatchable,
) -> Status {
    // SAFETY: the program's own arguments.
    unsafe { try_create(gpu_handle, info, allocator, made) }.unwrap_or(INITIALIZATION_FAILED)
}

/// `None` if the loader or the driver lacks what every version of Vulkan has.
unsafe fn try_create(
    gpu_handle: Dispatchable,
    info: &DeviceInfo,
    allocator: Opaque,
    made: *mut Dispatchable,
) -> Option<Status> {
    let link = take_link::<{ kind::LOADER_DEVICE }>(&info.head)?;
    let find = link.find_for_child?;
    let instance = Instance::of(gpu_handle)?;
    // SAFETY: the next layer's function, on its own instance.
    let find_by_instance = |name| unsafe { (link.find_for_instance)(instance.handle, name) };
    let next = Creation::load(|name| find_by_instance(name.as_ptr()))?;

    let gpu = Gpu::new(gpu_handle, instance.queries?);
    let mut deliveries = deliveries(&gpu, info);
    let mut additions = Additions { info: *info, extensions: Vec::new(), patches: Patches::default(), features: None };
    let has_statistics = is_wanted(vulkan_extra::STATISTICS) && additions.statistics(&gpu);
    let has_host_reset = deliveries.contains(&Some(Delivery::Fetched)) && additions.host_reset(&gpu);
    let calibrator = gpu.calibrator().filter(|calibrator| calibrator.domains.contains(&DEVICE_DOMAIN));
    additions.extensions.extend(calibrator.as_ref().map(|calibrator| calibrator.extension));

    let extensions = info.extensions.with(additions.extensions.iter().copied());
    additions.info.extensions = Extensions::new(&extensions);
    additions.info.features = additions.features.as_ref().map_or(info.features, std::ptr::from_ref);
    // SAFETY: the program's own arguments, with extensions and features that the driver has.
    let status = unsafe { (next.create)(gpu_handle, &additions.info, allocator, made) };
    if status != SUCCESS {
        return Some(status);
    }

    // SAFETY: the next layer has just written it.
    let handle = unsafe { *made };
    // SAFETY: the next layer's function, on its own device.
    let find_by_device = |name| unsafe { find(handle, name) };
    let function = |name: &CStr| find_by_device(name.as_ptr());
    let host_reset = HostReset::load(function).filter(|_| has_host_reset);
    for delivery in &mut deliveries {
        delivery.take_if(|delivery| *delivery == Delivery::Fetched && host_reset.is_none());
    }
    let timed = gpu.families.iter().zip(&deliveries).filter(|(_, delivery)| delivery.is_some());
    let bits = timed.map(|(family, _)| family.timestamp_bits).min().unwrap_or(u64::BITS);
    let scale = Scale::new(gpu.properties.timestamp_period, bits);
    let reads_host = calibrator.as_ref().is_some_and(|calibrator| calibrator.domains.contains(&MONOTONIC_RAW_DOMAIN));
    let calibration = calibrator.and_then(|_| Calibration::load(function));
    let driver = Driver { device: handle, core: Core::load(function)?, host_reset };
    let number = contained(|| gpu.define());
    let device = Device {
        number,
        find,
        next: hooks::next_functions(find_by_device, find_by_instance),
        supplies: Supplies::new(driver, gpu.readable_memory_types()),
        clock: Clock::new(number, scale, calibration, reads_host),
        deliveries,
        has_statistics: has_statistics.into(),
        has_mesh_shaders: MESH_SHADERS.iter().any(|name| info.extensions.has(name)),
        faults: Faults::of(&gpu.properties),
        is_lost: false.into(),
        objects: Default::default(),
        memory: Memory::new(gpu.local_memory_types()),
        pools: Default::default(),
        queues: Default::default(),
    };
    device.register();
    Some(SUCCESS)
}

pub extern "C" fn destroy_device<const SLOT: usize>(handle: Dispatchable, allocator: Opaque) {
    let Some(device) = Device::find(handle) else { return };
    contained(|| {
        // The program's own work must be over by now, so this waits only for what the layer put after it.
        let driver = &device.supplies.driver;
        device.settle(call!(driver, wait_idle(handle)));
        device.pools.clear();
        device.supplies.destroy();
    });
    Device::unregister(handle);
    forward!(device, handle, allocator)
}

fn add_queue(device: &Device, handle: Dispatchable, family: u32) {
    contained(|| {
        let mut queues = write(&device.queues);
        if !handle.is_null() && queues.iter().all(|queue| queue.handle != handle) {
            queues.push(Arc::new(Queue::new(device, handle, family)));
        }
    });
}

pub unsafe extern "C" fn get_queue<const SLOT: usize>(
    handle: Dispatchable,
    family: u32,
    index: u32,
    queue: *mut Dispatchable,
) {
    let device = Device::of(handle);
    let () = forward!(device, handle, family, index, queue);
    // SAFETY: the driver has just written it.
    add_queue(&device, unsafe { *queue }, family);
}

pub unsafe extern "C" fn get_queue2<const SLOT: usize>(
    handle: Dispatchable,
    request: &QueueRequest,
    queue: *mut Dispatchable,
) {
    let device = Device::of(handle);
    let () = forward!(device, handle, request, queue);
    // SAFETY: the driver has just written it.
    add_queue(&device, unsafe { *queue }, request.family);
}
