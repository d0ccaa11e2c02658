//! Render passes. Their timestamps lie outside them, so a tiling GPU runs them as it would have.

use super::buffers::CommandBuffer;
use super::recorder::{Pass, Recorder, Statistics};
use super::recording::{Detail, Piece};
use crate::collector::vulkan::abi::*;
use crate::collector::vulkan::hooks::forward;
use crate::collector::vulkan::names::LazyName;
use crate::collector::vulkan::queries::Measure;
use crate::collector::vulkan::{is_wanted, read};
use crate::journal::layout::{INLINE, vulkan_extra};

struct Opening<'a> {
    name: u32,
    area: &'a Area,
    attachments: u32,
    has_views: bool,
    /// Bits of [`rendering`].
    flags: u32,
}

fn open(recorder: &mut Recorder, Opening { name, area, attachments, has_views, flags }: Opening<'_>) {
    // In a pass of several views, a query stands for as many.
    let mut pass = Pass { can_time_draws: !has_views, suspends: flags & rendering::SUSPENDS != 0, ..Pass::default() };
    if flags & rendering::RESUMES == 0 {
        let statistics = if pass.can_time_draws && is_wanted(vulkan_extra::DRAWS) {
            Statistics::None
        } else if pass.suspends || flags & rendering::HAS_SECONDARIES != 0 {
            Statistics::Impossible
        } else {
            Statistics::Possible(Measure::Graphics)
        };
        let detail = Detail::Pass { width: area.width, height: area.height, attachments };
        pass.counting = recorder.begin(Piece { name, detail }, statistics);
    }
    recorder.pass = Some(pass);
}

fn open_classic(recorder: &mut Recorder, info: &PassBeginning, contents: u32) {
    let passes = read(&recorder.device.objects.passes);
    let known = passes.get(&info.render_pass);
    // A later subpass may have secondaries, and by then a query that began outside cannot end.
    let is_inline = contents == INLINE_CONTENTS && known.is_some_and(|pass| pass.subpasses == 1);
    let opening = Opening {
        name: known.and_then(|pass| pass.name.as_ref()).map_or(INLINE, LazyName::number),
        area: &info.area,
        attachments: known.map_or(0, |pass| pass.attachments),
        has_views: known.is_none_or(|pass| pass.has_views),
        flags: if is_inline { 0 } else { rendering::HAS_SECONDARIES },
    };
    drop(passes);
    open(recorder, opening);
}

fn close(recorder: &mut Recorder) {
    recorder.list_draws();
    let Some(pass) = recorder.pass.take() else { return };
    recorder.recording.ends_suspended = Some(pass.suspends);
    if !pass.suspends {
        recorder.end(pass.counting);
    }
}

/// The pass that a secondary command buffer continues.
pub fn inherit(recorder: &Recorder, inherited: &Inheritance) -> Pass {
    let has_views = match read(&recorder.device.objects.passes).get(&inherited.render_pass) {
        Some(pass) => pass.has_views,
        None => inherited.head.find::<InheritedRendering>().is_none_or(|rendering| rendering.view_mask != 0),
    };
    // Inside a pass, queries cannot be reset for a second run.
    Pass { can_time_draws: !has_views && !recorder.recording.may_repeat, ..Pass::default() }
}

pub extern "C" fn begin<const SLOT: usize>(handle: Dispatchable, info: &PassBeginning, contents: u32) {
    let buffer = CommandBuffer::of(handle);
    buffer.record(|recorder| open_classic(recorder, info, contents));
    forward!(buffer.device, handle, info, contents)
}

pub extern "C" fn begin2<const SLOT: usize>(handle: Dispatchable, info: &PassBeginning, subpass: &SubpassBeginning) {
    let buffer = CommandBuffer::of(handle);
    buffer.record(|recorder| open_classic(recorder, info, subpass.contents));
    forward!(buffer.device, handle, info, subpass)
}

pub extern "C" fn begin_rendering<const SLOT: usize>(handle: Dispatchable, info: &Rendering<'_>) {
    let buffer = CommandBuffer::of(handle);
    let opening = Opening {
        name: INLINE,
        area: &info.area,
        attachments: info.attachment_count(),
        has_views: info.view_mask != 0,
        flags: info.flags,
    };
    buffer.record(|recorder| open(recorder, opening));
    forward!(buffer.device, handle, info)
}

pub extern "C" fn end<const SLOT: usize>(handle: Dispatchable) {
    let buffer = CommandBuffer::of(handle);
    let () = forward!(buffer.device, handle);
    buffer.record(close);
}

pub extern "C" fn end2<const SLOT: usize>(handle: Dispatchable, info: Opaque) {
    let buffer = CommandBuffer::of(handle);
    let () = forward!(buffer.device, handle, info);
    buffer.record(close);
}
