//! The functions that the layer stands in for.
//!
//! Each name has a slot of its own, and a hook is generic over its slot. So a call goes on under the name that the
//! program used, which is the only one that its device is sure to have.

use super::abi::{Dispatchable, Find, Text};
use super::device::Device;
use super::queue::{labels as queue_labels, submit};
use super::record::{buffers, draws, gaps, labels, lavapipe, passes, unknown, work};
use super::setup::{creation, instance};
use super::{calls, frames, memory, objects};
use crate::collector::sys::c_bytes;

/// Passes a hook's call on to the next layer.
macro_rules! forward {
    (@type $argument:expr) => { _ };
    ($device:expr, $($argument:expr),*) => {{
        let next = $device.next[SLOT];
        // SAFETY: a hook has the type of the function that it stands in for, and is given out only if that exists.
        unsafe { std::mem::transmute::<usize, unsafe extern "C" fn($(forward!(@type $argument)),*) -> _>(next)($($argument),*) }
    }};
}
pub(super) use forward;

macro_rules! hooks {
    ($($module:ident::$hook:ident: $($name:ident)+,)*) => {
        #[allow(non_camel_case_types)]
        enum Slot { $($($name,)+)* }

        /// By slot, each with a closing zero.
        const NAMES: &[&str] = &[$($(concat!(stringify!($name), "\0"),)+)*];

        fn hook(slot: usize) -> usize {
            [$($($module::$hook::<{ Slot::$name as usize }> as *const (),)+)*][slot].expose_provenance()
        }
    };
}

hooks! {
    creation::destroy_device: vkDestroyDevice,
    creation::get_queue: vkGetDeviceQueue,
    creation::get_queue2: vkGetDeviceQueue2,

    objects::set_name: vkSetDebugUtilsObjectNameEXT vkDebugMarkerSetObjectNameEXT,
    objects::create_shader_module: vkCreateShaderModule,
    objects::destroy_shader_module: vkDestroyShaderModule,
    objects::create_compute_pipelines: vkCreateComputePipelines,
    objects::create_graphics_pipelines: vkCreateGraphicsPipelines,
    objects::create_ray_pipelines: vkCreateRayTracingPipelinesKHR,
    objects::destroy_pipeline: vkDestroyPipeline,
    objects::create_render_pass: vkCreateRenderPass,
    objects::create_render_pass2: vkCreateRenderPass2 vkCreateRenderPass2KHR,
    objects::destroy_render_pass: vkDestroyRenderPass,
    objects::create_query_pool: vkCreateQueryPool,

    memory::allocate: vkAllocateMemory,
    memory::free: vkFreeMemory,
    memory::create_buffer: vkCreateBuffer,
    memory::destroy_buffer: vkDestroyBuffer,
    memory::bind: vkBindBufferMemory,
    memory::bind2: vkBindBufferMemory2 vkBindBufferMemory2KHR,

    buffers::create_pool: vkCreateCommandPool,
    buffers::reset_pool: vkResetCommandPool,
    buffers::destroy_pool: vkDestroyCommandPool,
    buffers::allocate: vkAllocateCommandBuffers,
    buffers::free: vkFreeCommandBuffers,
    buffers::begin: vkBeginCommandBuffer,
    buffers::end: vkEndCommandBuffer,
    buffers::execute: vkCmdExecuteCommands,

    work::bind_pipeline: vkCmdBindPipeline,
    work::bind_shaders: vkCmdBindShadersEXT,
    work::dispatch: vkCmdDispatch,
    work::dispatch_base: vkCmdDispatchBase vkCmdDispatchBaseKHR,
    work::dispatch_indirect: vkCmdDispatchIndirect,
    work::trace_rays: vkCmdTraceRaysKHR,
    work::trace_rays_indirect: vkCmdTraceRaysIndirectKHR,
    work::trace_rays_indirect2: vkCmdTraceRaysIndirect2KHR,
    work::build_structures: vkCmdBuildAccelerationStructuresKHR,
    work::copy_structure:
        vkCmdCopyAccelerationStructureKHR vkCmdCopyAccelerationStructureToMemoryKHR
        vkCmdCopyMemoryToAccelerationStructureKHR,
    work::copy_buffer: vkCmdCopyBuffer,
    work::copy_buffer2: vkCmdCopyBuffer2 vkCmdCopyBuffer2KHR,
    work::copy_image: vkCmdCopyImage,
    work::copy_image2: vkCmdCopyImage2 vkCmdCopyImage2KHR,
    work::copy_to_image: vkCmdCopyBufferToImage,
    work::copy_to_image2: vkCmdCopyBufferToImage2 vkCmdCopyBufferToImage2KHR,
    work::copy_to_buffer: vkCmdCopyImageToBuffer,
    work::copy_to_buffer2: vkCmdCopyImageToBuffer2 vkCmdCopyImageToBuffer2KHR,
    work::blit: vkCmdBlitImage,
    work::blit2: vkCmdBlitImage2 vkCmdBlitImage2KHR,
    work::resolve: vkCmdResolveImage,
    work::resolve2: vkCmdResolveImage2 vkCmdResolveImage2KHR,
    work::update_buffer: vkCmdUpdateBuffer,
    work::fill_buffer: vkCmdFillBuffer,
    work::clear_image: vkCmdClearColorImage vkCmdClearDepthStencilImage,

    gaps::barrier: vkCmdPipelineBarrier,
    gaps::barrier2: vkCmdPipelineBarrier2 vkCmdPipelineBarrier2KHR,
    gaps::wait_events: vkCmdWaitEvents,
    gaps::wait_events2: vkCmdWaitEvents2 vkCmdWaitEvents2KHR,
    gaps::timestamp: vkCmdWriteTimestamp,
    gaps::timestamp2: vkCmdWriteTimestamp2 vkCmdWriteTimestamp2KHR,
    gaps::reset_queries: vkCmdResetQueryPool,
    gaps::copy_results: vkCmdCopyQueryPoolResults,

    passes::begin: vkCmdBeginRenderPass,
    passes::begin2: vkCmdBeginRenderPass2 vkCmdBeginRenderPass2KHR,
    passes::begin_rendering: vkCmdBeginRendering vkCmdBeginRenderingKHR,
    passes::end: vkCmdEndRenderPass vkCmdEndRendering vkCmdEndRenderingKHR,
    passes::end2: vkCmdEndRenderPass2 vkCmdEndRenderPass2KHR vkCmdEndRendering2EXT vkCmdEndRendering2KHR,

    draws::draw: vkCmdDraw,
    draws::indexed: vkCmdDrawIndexed,
    draws::indirect: vkCmdDrawIndirect vkCmdDrawIndexedIndirect vkCmdDrawMeshTasksIndirectEXT vkCmdDrawMeshTasksIndirectNV,
    draws::indirect_count:
        vkCmdDrawIndirectCount vkCmdDrawIndirectCountKHR vkCmdDrawIndirectCountAMD
        vkCmdDrawIndexedIndirectCount vkCmdDrawIndexedIndirectCountKHR vkCmdDrawIndexedIndirectCountAMD
        vkCmdDrawMeshTasksIndirectCountEXT vkCmdDrawMeshTasksIndirectCountNV,
    draws::byte_count: vkCmdDrawIndirectByteCountEXT,
    draws::multi: vkCmdDrawMultiEXT,
    draws::multi_indexed: vkCmdDrawMultiIndexedEXT,
    draws::mesh: vkCmdDrawMeshTasksEXT,
    draws::mesh_nv: vkCmdDrawMeshTasksNV,

    lavapipe::push_constants: vkCmdPushConstants,
    lavapipe::bind_sets: vkCmdBindDescriptorSets,

    labels::begin: vkCmdBeginDebugUtilsLabelEXT vkCmdDebugMarkerBeginEXT,
    labels::end: vkCmdEndDebugUtilsLabelEXT vkCmdDebugMarkerEndEXT,
    queue_labels::begin: vkQueueBeginDebugUtilsLabelEXT,
    queue_labels::end: vkQueueEndDebugUtilsLabelEXT,

    submit::submit: vkQueueSubmit,
    submit::submit2: vkQueueSubmit2 vkQueueSubmit2KHR,

    calls::wait_idle: vkQueueWaitIdle vkDeviceWaitIdle,
    calls::wait_for_fences: vkWaitForFences,
    calls::wait_for_semaphores: vkWaitSemaphores vkWaitSemaphoresKHR,
    calls::wait_for_present: vkWaitForPresentKHR,
    calls::get_query_results: vkGetQueryPoolResults,
    calls::get_fence_status: vkGetFenceStatus,
    calls::get_semaphore_value: vkGetSemaphoreCounterValue vkGetSemaphoreCounterValueKHR,
    calls::create_shaders: vkCreateShadersEXT,

    frames::create_swapchain: vkCreateSwapchainKHR,
    frames::acquire: vkAcquireNextImageKHR,
    frames::acquire2: vkAcquireNextImage2KHR,
    frames::present: vkQueuePresentKHR,
}

pub fn name(slot: usize) -> &'static str {
    NAMES[slot].trim_end_matches('\0')
}

/// The next layer's function for each slot, or 0.
pub fn next_functions(find: impl Fn(Text) -> usize, find_by_instance: impl Fn(Text) -> usize) -> Box<[usize]> {
    let next = |name: &&str| {
        // This extension is the instance's, and the loader's own part of it is only found that way.
        let by_instance = if name.contains("DebugUtils") { find_by_instance(name.as_ptr().cast()) } else { 0 };
        if by_instance == 0 { find(name.as_ptr().cast()) } else { by_instance }
    };
    NAMES.iter().map(next).collect()
}

/// The hook for `wanted` in place of `next`, if there are both.
fn stand_in(wanted: &[u8], next: usize) -> usize {
    if next == 0 {
        return 0;
    }
    let slot = (0..NAMES.len()).find(|&slot| name(slot).as_bytes() == wanted);
    slot.map(hook).or_else(|| unknown::hook(wanted)).unwrap_or(next)
}

pub unsafe extern "C" fn find_for_instance(handle: Dispatchable, name: Text) -> usize {
    // SAFETY: the caller's string.
    let wanted = unsafe { c_bytes(name) };
    let own = match wanted {
        b"vkGetInstanceProcAddr" => find_for_instance as *const (),
        b"vkGetDeviceProcAddr" => find_for_device as *const (),
        b"vkCreateInstance" => instance::create as *const (),
        b"vkDestroyInstance" => instance::destroy as *const (),
        b"vkCreateDevice" => creation::create_device as *const (),
        _ => return stand_in(wanted, ask(instance::Instance::of(handle).map(|own| own.find), handle, name)),
    };
    own.expose_provenance()
}

/// Without this, the loader would find no function of a physical device that is newer than itself.
pub unsafe extern "C" fn find_for_gpu(handle: Dispatchable, name: Text) -> usize {
    ask(instance::Instance::of(handle).and_then(|own| own.find_for_gpu), handle, name)
}

pub unsafe extern "C" fn find_for_device(handle: Dispatchable, name: Text) -> usize {
    // SAFETY: the caller's string.
    match unsafe { c_bytes(name) } {
        b"vkGetDeviceProcAddr" => (find_for_device as *const ()).expose_provenance(),
        wanted => stand_in(wanted, ask(Device::find(handle).map(|device| device.find), handle, name)),
    }
}

fn ask(next: Option<Find>, handle: Dispatchable, name: Text) -> usize {
    // SAFETY: the caller's own arguments.
    next.map_or(0, |find| unsafe { find(handle, name) })
}
