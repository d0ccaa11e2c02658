//! Draws, which are only counted unless the user asks for their times.

use super::buffers::CommandBuffer;
use super::recorder::{Counting, Recorder, Statistics};
use super::recording::{Detail, Piece};
use crate::collector::vulkan::abi::{Dispatchable, Handle, Opaque};
use crate::collector::vulkan::hooks::forward;
use crate::collector::vulkan::is_wanted;
use crate::collector::vulkan::names::fixed;
use crate::collector::vulkan::queries::Measure;
use crate::journal::layout::vulkan_extra;

/// A draw that is timed.
struct Timed(Option<Counting>);

fn begin(recorder: &mut Recorder, draws: u32) -> Option<Timed> {
    let pass = recorder.pass.as_mut()?;
    pass.draws = pass.draws.saturating_add(draws);
    if !is_wanted(vulkan_extra::DRAWS) {
        return None;
    }
    if !pass.can_time_draws {
        recorder.recording.tally.draws_not_timed += 1;
        return None;
    }
    let name = recorder.graphics.map_or_else(|| fixed!("draw"), |bound| bound.name);
    Some(Timed(recorder.begin(Piece { name, detail: Detail::Draw }, Statistics::Possible(Measure::Graphics))))
}

macro_rules! draws {
    ($($hook:ident($($argument:ident: $type:ty),*) counts $draws:expr;)*) => {$(
        pub extern "C" fn $hook<const SLOT: usize>(handle: Dispatchable, $($argument: $type),*) {
            let buffer = CommandBuffer::of(handle);
            let timed = buffer.record(|recorder| begin(recorder, $draws));
            let () = forward!(buffer.device, handle, $($argument),*);
            if let Some(Timed(counting)) = timed {
                buffer.record(|recorder| recorder.end(counting));
            }
        }
    )*};
}

draws! {
    draw(vertices: u32, instances: u32, first_vertex: u32, first_instance: u32) counts 1;
    indexed(indexes: u32, instances: u32, first_index: u32, offset: i32, first_instance: u32) counts 1;
    indirect(from: Handle, offset: u64, count: u32, stride: u32) counts count;
    // Only the GPU knows how many these are.
    indirect_count(from: Handle, offset: u64, counter: Handle, counter_offset: u64, most: u32, stride: u32) counts 1;
    byte_count(instances: u32, first: u32, counter: Handle, counter_offset: u64, offset: u32, stride: u32) counts 1;
    multi(count: u32, infos: Opaque, instances: u32, first: u32, stride: u32) counts count;
    multi_indexed(count: u32, infos: Opaque, instances: u32, first: u32, stride: u32, offset: Opaque) counts count;
    mesh(x: u32, y: u32, z: u32) counts 1;
    mesh_nv(tasks: u32, first: u32) counts 1;
}
