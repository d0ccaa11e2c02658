//! The commands that are work of their own: dispatches, copies and fills.

use super::buffers::CommandBuffer;
use super::lavapipe::GraphicsState;
use super::recorder::{Bound, Recorder, Statistics};
use super::recording::{Detail, Piece};
use crate::collector::vulkan::abi::*;
use crate::collector::vulkan::hooks::forward;
use crate::collector::vulkan::names::fixed;
use crate::collector::vulkan::queries::Measure;
use crate::collector::vulkan::{is_wanted, read};
use crate::journal::layout::{memory, vulkan_extra};

pub extern "C" fn bind_pipeline<const SLOT: usize>(handle: Dispatchable, point: u32, pipeline: Handle) {
    let buffer = CommandBuffer::of(handle);
    if point != bind_point::GRAPHICS || is_wanted(vulkan_extra::DRAWS | vulkan_extra::STATISTICS) {
        buffer.record(|recorder| {
            let pipelines = read(&buffer.device.objects.pipelines);
            let bound =
                pipelines.get(&pipeline).map(|own| Bound { name: own.name.number(), local_size: own.local_size });
            match point {
                bind_point::GRAPHICS => {
                    recorder.graphics = bound;
                    recorder.graphics_state = GraphicsState::HasPipeline;
                }
                bind_point::COMPUTE => recorder.compute = bound,
                bind_point::RAYS => recorder.rays = bound,
                _ => {}
            }
        });
    }
    forward!(buffer.device, handle, point, pipeline)
}

/// Shader objects take the place of a pipeline, whose name must not stay on their work.
pub unsafe extern "C" fn bind_shaders<const SLOT: usize>(
    handle: Dispatchable,
    count: u32,
    stages: *const u32,
    shaders: Opaque,
) {
    let buffer = CommandBuffer::of(handle);
    // SAFETY: the program's own list.
    for &stage in unsafe { list(stages, count) } {
        buffer
            .record(|recorder| if stage == COMPUTE_STAGE { recorder.compute = None } else { recorder.graphics = None });
    }
    forward!(buffer.device, handle, count, stages, shaders)
}

/// A piece of work, and what can be counted of it.
type Described = (Piece, Statistics);

fn dispatched(recorder: &Recorder, groups: [u32; 3]) -> Described {
    let Bound { name, local_size } =
        recorder.compute.unwrap_or_else(|| Bound { name: fixed!("dispatch"), local_size: [0; 3] });
    (Piece { name, detail: Detail::Kernel { groups, local_size } }, Statistics::Possible(Measure::Compute))
}

fn shapeless(name: u32) -> Described {
    (Piece { name, detail: Detail::Kernel { groups: [0; 3], local_size: [0; 3] } }, Statistics::None)
}

fn traced(recorder: &Recorder) -> Described {
    shapeless(recorder.rays.map_or_else(|| fixed!("trace rays"), |bound| bound.name))
}

fn copied(name: u32, bytes: Option<u64>, from: u8, to: u8) -> Described {
    (Piece { name, detail: Detail::Copy { bytes, from, to } }, Statistics::None)
}

fn place_of(recorder: &Recorder, buffer: Handle) -> u8 {
    recorder.device.memory.buffer(buffer).memory
}

fn between_buffers<'a>(
    recorder: &Recorder,
    from: Handle,
    to: Handle,
    regions: impl IntoIterator<Item = &'a BufferRegion>,
) -> Described {
    let bytes = regions.into_iter().map(|region| region.bytes).sum();
    copied(fixed!("copy buffer"), Some(bytes), place_of(recorder, from), place_of(recorder, to))
}

fn to_image(recorder: &Recorder, from: Handle) -> Described {
    copied(fixed!("copy buffer to image"), None, place_of(recorder, from), memory::DEVICE)
}

fn from_image(recorder: &Recorder, to: Handle) -> Described {
    copied(fixed!("copy image to buffer"), None, memory::DEVICE, place_of(recorder, to))
}

/// How many bytes a texel takes in an image is the driver's secret.
fn between_images(name: u32) -> Described {
    copied(name, None, memory::DEVICE, memory::DEVICE)
}

fn filled(name: u32, bytes: Option<u64>) -> Described {
    (Piece { name, detail: Detail::Fill { bytes } }, Statistics::None)
}

fn buffer_filled(recorder: &Recorder, buffer: Handle, offset: u64, bytes: u64) -> Described {
    let rest = || recorder.device.memory.buffer(buffer).bytes.checked_sub(offset).map(|rest| rest / 4 * 4);
    filled(fixed!("fill buffer"), if bytes == WHOLE_SIZE { rest() } else { Some(bytes) })
}

macro_rules! work {
    ($($hook:ident($($argument:ident: $type:ty),*) => $describe:expr;)*) => {$(
        pub unsafe extern "C" fn $hook<const SLOT: usize>(handle: Dispatchable, $($argument: $type),*) {
            let buffer = CommandBuffer::of(handle);
            let counting = buffer.record(|recorder| {
                let (piece, statistics) = describe(recorder, $describe);
                recorder.begin(piece, statistics)
            });
            let () = forward!(buffer.device, handle, $($argument),*);
            buffer.record(|recorder| recorder.end(counting));
        }
    )*};
}

/// Gives the closure its type.
fn describe(recorder: &Recorder, how: impl FnOnce(&Recorder) -> Described) -> Described {
    how(recorder)
}

work! {
    dispatch(x: u32, y: u32, z: u32) => |recorder| dispatched(recorder, [x, y, z]);
    dispatch_base(base_x: u32, base_y: u32, base_z: u32, x: u32, y: u32, z: u32)
        => |recorder| dispatched(recorder, [x, y, z]);
    dispatch_indirect(sizes: Handle, offset: u64) => |recorder| dispatched(recorder, [0; 3]);

    trace_rays(first: Opaque, miss: Opaque, hit: Opaque, callable: Opaque, x: u32, y: u32, z: u32) => traced;
    trace_rays_indirect(first: Opaque, miss: Opaque, hit: Opaque, callable: Opaque, sizes: u64) => traced;
    trace_rays_indirect2(address: u64) => traced;
    build_structures(count: u32, infos: Opaque, ranges: Opaque)
        => |_| shapeless(fixed!("build acceleration structures"));
    copy_structure(info: Opaque) => |_| shapeless(fixed!("copy acceleration structure"));

    copy_buffer(from: Handle, to: Handle, count: u32, regions: *const BufferRegion)
        // SAFETY: the program's own list.
        => |recorder| between_buffers(recorder, from, to, unsafe { list(regions, count) });
    copy_buffer2(info: &BufferCopy) => |recorder| between_buffers(recorder, info.from, info.to, info.regions());
    update_buffer(to: Handle, offset: u64, bytes: u64, data: Opaque)
        => |recorder| copied(fixed!("update buffer"), Some(bytes), memory::HOST, place_of(recorder, to));
    copy_image(from: Handle, from_layout: u32, to: Handle, to_layout: u32, count: u32, regions: Opaque)
        => |_| between_images(fixed!("copy image"));
    copy_image2(info: Opaque) => |_| between_images(fixed!("copy image"));
    copy_to_image(from: Handle, to: Handle, layout: u32, count: u32, regions: Opaque)
        => |recorder| to_image(recorder, from);
    copy_to_image2(info: &CopyToImage) => |recorder| to_image(recorder, info.from);
    copy_to_buffer(from: Handle, layout: u32, to: Handle, count: u32, regions: Opaque)
        => |recorder| from_image(recorder, to);
    copy_to_buffer2(info: &CopyToBuffer) => |recorder| from_image(recorder, info.to);
    blit(from: Handle, from_layout: u32, to: Handle, to_layout: u32, count: u32, regions: Opaque, filter: u32)
        => |_| between_images(fixed!("blit image"));
    blit2(info: Opaque) => |_| between_images(fixed!("blit image"));
    resolve(from: Handle, from_layout: u32, to: Handle, to_layout: u32, count: u32, regions: Opaque)
        => |_| between_images(fixed!("resolve image"));
    resolve2(info: Opaque) => |_| between_images(fixed!("resolve image"));

    fill_buffer(to: Handle, offset: u64, bytes: u64, word: u32)
        => |recorder| buffer_filled(recorder, to, offset, bytes);
    clear_image(image: Handle, layout: u32, value: Opaque, count: u32, ranges: Opaque)
        => |_| filled(fixed!("clear image"), None);
}
