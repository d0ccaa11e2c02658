//! What objects are made from.

use super::{Extension, Handle, Head, Name, Opaque, kind, list};

/// Values of `VkObjectType`. Those of the older debug markers are the same.
pub mod object {
    pub const SHADER_MODULE: u32 = 15;
    pub const RENDER_PASS: u32 = 18;
    pub const PIPELINE: u32 = 19;
}

#[repr(C)]
pub struct ObjectName {
    head: Head,
    pub object_type: u32,
    pub object: Handle,
    pub name: Name,
}

#[repr(C)]
pub struct ShaderModuleInfo {
    head: Head,
    flags: u32,
    bytes: usize,
    code: *const u32,
}

impl Extension for ShaderModuleInfo {
    const KIND: u32 = kind::SHADER_MODULE;
}

impl ShaderModuleInfo {
    pub fn code(&self) -> &[u32] {
        // SAFETY: the program's own code.
        if self.code.is_aligned() { unsafe { list(self.code, (self.bytes / 4) as u32) } } else { &[] }
    }
}

#[repr(C)]
struct SpecializationEntry {
    id: u32,
    offset: u32,
    bytes: usize,
}

#[repr(C)]
pub struct Specialization {
    count: u32,
    entries: *const SpecializationEntry,
    bytes: usize,
    data: *const u8,
}

impl Specialization {
    /// Each constant's id and value.
    pub fn values(&self) -> impl Iterator<Item = (u32, &[u8])> {
        // SAFETY: the program's own lists.
        let (entries, data) = unsafe { (list(self.entries, self.count), list(self.data, self.bytes as u32)) };
        entries.iter().filter_map(|entry| Some((entry.id, data.get(entry.offset as usize..)?.get(..entry.bytes)?)))
    }
}

#[repr(C)]
pub struct Stage<'a> {
    pub head: Head,
    flags: u32,
    pub stage: u32,
    pub module: Handle,
    pub entry_point: Name,
    pub specialization: Option<&'a Specialization>,
}

pub const FRAGMENT_STAGE: u32 = 0x10;
pub const COMPUTE_STAGE: u32 = 0x20;
pub const RAY_GENERATION_STAGE: u32 = 0x100;

#[repr(C)]
pub struct ComputePipelineInfo<'a> {
    head: Head,
    flags: u32,
    pub stage: Stage<'a>,
    rest: [Opaque; 3],
}

/// What a pipeline of several stages is made from. It has `REST` words after them.
#[repr(C)]
pub struct StagedPipelineInfo<'a, const REST: usize> {
    head: Head,
    pub flags: u32,
    stage_count: u32,
    stages: *const Stage<'a>,
    rest: [Opaque; REST],
}

pub type GraphicsPipelineInfo<'a> = StagedPipelineInfo<'a, 14>;
pub type RayPipelineInfo<'a> = StagedPipelineInfo<'a, 9>;

/// A part of a pipeline, which may be made from a library of others.
#[repr(C)]
struct PipelinePart<const KIND: u32>(Head);

impl<const KIND: u32> Extension for PipelinePart<KIND> {
    const KIND: u32 = KIND;
}

impl<'a, const REST: usize> StagedPipelineInfo<'a, REST> {
    /// None for a pipeline that is a library or is linked from some, since its list may then be meaningless.
    pub fn stages(&self) -> &[Stage<'a>] {
        let is_part = self.head.find::<PipelinePart<{ kind::PIPELINE_PART }>>().is_some()
            || self.head.find::<PipelinePart<{ kind::PIPELINE_LIBRARIES }>>().is_some();
        // SAFETY: the program's own list.
        if is_part { &[] } else { unsafe { list(self.stages, self.stage_count) } }
    }
}

/// Either version of it, whose subpasses are `S`.
#[repr(C)]
pub struct RenderPassInfo<S> {
    head: Head,
    flags: u32,
    pub attachment_count: u32,
    attachments: Opaque,
    pub subpass_count: u32,
    subpasses: *const S,
}

#[repr(C)]
pub struct Subpass2 {
    head: Head,
    flags: u32,
    bind_point: u32,
    view_mask: u32,
    input_count: u32,
    rest: [Opaque; 7],
}

#[repr(C)]
struct Multiview {
    head: Head,
    count: u32,
    view_masks: *const u32,
}

impl Extension for Multiview {
    const KIND: u32 = kind::MULTIVIEW;
}

impl RenderPassInfo<()> {
    pub fn has_views(&self) -> bool {
        // SAFETY: the program's own list.
        let masks = self.head.find::<Multiview>().map(|views| unsafe { list(views.view_masks, views.count) });
        masks.unwrap_or_default().iter().any(|&mask| mask != 0)
    }
}

impl RenderPassInfo<Subpass2> {
    pub fn has_views(&self) -> bool {
        // SAFETY: the program's own list.
        unsafe { list(self.subpasses, self.subpass_count) }.iter().any(|subpass| subpass.view_mask != 0)
    }
}

#[repr(C)]
pub struct SwapchainInfo {
    head: Head,
    flags: u32,
    pub surface: Handle,
}

#[repr(C)]
pub struct QueryPoolInfo {
    pub head: Head,
    pub flags: u32,
    pub query_type: u32,
    pub count: u32,
    pub statistics: u32,
}

pub const STATISTICS_QUERY: u32 = 1;
pub const TIMESTAMP_QUERY: u32 = 2;
pub const RESULTS_OF_64_BITS: u32 = 1;
pub const WAIT_FOR_RESULTS: u32 = 2;

#[repr(C)]
pub struct BufferInfo {
    pub head: Head,
    pub flags: u32,
    pub bytes: u64,
    pub usage: u32,
    pub sharing: u32,
    pub family_count: u32,
    pub families: Opaque,
}

#[derive(Default)]
#[repr(C)]
pub struct MemoryNeeds {
    pub bytes: u64,
    alignment: u64,
    /// A bit for each type that will do.
    pub types: u32,
}

#[repr(C)]
pub struct MemoryInfo {
    pub head: Head,
    pub bytes: u64,
    pub memory_type: u32,
}

#[repr(C)]
pub struct Binding {
    head: Head,
    pub buffer: Handle,
    pub allocation: Handle,
    offset: u64,
}
