//! Command buffers, their commands, and their submission.

use super::{Dispatchable, Extension, Handle, Head, Name, Opaque, kind, list};

/// Bits of `VkPipelineStageFlags`.
pub mod stage {
    pub const TRANSFER: u32 = 0x1000;
    pub const BOTTOM: u32 = 0x2000;
    pub const HOST: u32 = 0x4000;
    pub const ALL: u32 = 0x1_0000;
}

/// Bits of `VkAccessFlags`.
pub mod access {
    pub const TRANSFER_READ: u32 = 0x800;
    pub const TRANSFER_WRITE: u32 = 0x1000;
    pub const HOST_READ: u32 = 0x2000;
}

/// Bits of `VkCommandBufferUsageFlags`.
pub mod usage {
    pub const ONCE: u32 = 1;
    pub const CONTINUES_PASS: u32 = 2;
    pub const SIMULTANEOUS: u32 = 4;
}

/// Bits of `VkRenderingFlags`.
pub mod rendering {
    pub const HAS_SECONDARIES: u32 = 1;
    pub const SUSPENDS: u32 = 2;
    pub const RESUMES: u32 = 4;
}

/// Values of `VkPipelineBindPoint`.
pub mod bind_point {
    pub const GRAPHICS: u32 = 0;
    pub const COMPUTE: u32 = 1;
    pub const RAYS: u32 = 1_000_165_000;
}

pub const RESETTABLE_POOL: u32 = 2;
pub const PROTECTED_POOL: u32 = 4;
pub const PRIMARY: u32 = 0;
pub const INLINE_CONTENTS: u32 = 0;
pub const WHOLE_SIZE: u64 = u64::MAX;

#[repr(C)]
pub struct CommandPoolInfo {
    pub head: Head,
    pub flags: u32,
    pub family: u32,
}

#[repr(C)]
pub struct CommandBuffersInfo {
    pub head: Head,
    pub pool: Handle,
    pub level: u32,
    pub count: u32,
}

#[repr(C)]
pub struct BeginInfo {
    pub head: Head,
    pub usage: u32,
    /// Meaningless for a primary command buffer.
    pub inheritance: *const Inheritance,
}

#[repr(C)]
pub struct Inheritance {
    pub head: Head,
    pub render_pass: Handle,
}

#[repr(C)]
pub struct InheritedRendering {
    head: Head,
    flags: u32,
    pub view_mask: u32,
}

impl Extension for InheritedRendering {
    const KIND: u32 = kind::INHERITED_RENDERING;
}

#[repr(C)]
pub struct MemoryBarrier {
    pub head: Head,
    pub from: u32,
    pub to: u32,
}

/// The start of `VkDependencyInfo`.
#[repr(C)]
pub struct Dependency {
    head: Head,
    flags: u32,
    memories: u32,
    memory: Opaque,
    buffers: u32,
    of_buffers: Opaque,
    pub images: u32,
}

#[repr(C)]
pub struct Area {
    offset: [i32; 2],
    pub width: u32,
    pub height: u32,
}

#[repr(C)]
pub struct PassBeginning {
    head: Head,
    pub render_pass: Handle,
    framebuffer: Handle,
    pub area: Area,
}

#[repr(C)]
pub struct SubpassBeginning {
    head: Head,
    pub contents: u32,
}

#[repr(C)]
pub struct Attachment {
    head: Head,
    view: Handle,
    rest: [u64; 6],
}

#[repr(C)]
pub struct Rendering<'a> {
    head: Head,
    pub flags: u32,
    pub area: Area,
    layers: u32,
    pub view_mask: u32,
    color_count: u32,
    colors: *const Attachment,
    depth: Option<&'a Attachment>,
    stencil: Option<&'a Attachment>,
}

impl Rendering<'_> {
    /// Depth and stencil share one image.
    pub fn attachment_count(&self) -> u32 {
        let is_used = |attachment: &&Attachment| attachment.view != 0;
        // SAFETY: the program's own list.
        let colors = unsafe { list(self.colors, self.color_count) }.iter().filter(is_used).count();
        colors as u32 + u32::from(self.depth.filter(is_used).or(self.stencil.filter(is_used)).is_some())
    }
}

/// That of a debug label, or of the older debug marker.
#[repr(C)]
pub struct Label {
    head: Head,
    pub name: Name,
}

#[repr(C)]
pub struct BufferRegion {
    pub from: u64,
    pub to: u64,
    pub bytes: u64,
}

#[repr(C)]
struct BufferRegion2 {
    head: Head,
    region: BufferRegion,
}

#[repr(C)]
pub struct BufferCopy {
    head: Head,
    pub from: Handle,
    pub to: Handle,
    count: u32,
    regions: *const BufferRegion2,
}

impl BufferCopy {
    pub fn regions(&self) -> impl Iterator<Item = &BufferRegion> {
        // SAFETY: the program's own list.
        unsafe { list(self.regions, self.count) }.iter().map(|own| &own.region)
    }
}

#[repr(C)]
pub struct CopyToImage {
    head: Head,
    pub from: Handle,
}

#[repr(C)]
pub struct CopyToBuffer {
    head: Head,
    from: Handle,
    layout: u32,
    pub to: Handle,
}

/// What `vkQueueSubmit` and `vkQueueSubmit2` take several of.
pub trait Batch: Copy {
    /// What names a command buffer in it.
    type Entry: Copy;

    fn entry(buffer: Dispatchable) -> Self::Entry;
    fn buffer(entry: &Self::Entry) -> Dispatchable;
    fn entries(&self) -> &[Self::Entry];
    /// `entries` must outlive its use.
    fn with(self, entries: &[Self::Entry]) -> Self;
    /// If nothing can be added to this batch, an empty one.
    fn companion(&self) -> Option<Self>;
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Submit {
    head: Head,
    wait_count: u32,
    waits: [Opaque; 2],
    count: u32,
    buffers: *const Dispatchable,
    signal_count: u32,
    signals: Opaque,
}

/// It has a mask of devices for each command buffer.
#[repr(C)]
struct DeviceGroupSubmit(Head);

impl Extension for DeviceGroupSubmit {
    const KIND: u32 = kind::DEVICE_GROUP_SUBMIT;
}

impl Batch for Submit {
    type Entry = Dispatchable;

    fn entry(buffer: Dispatchable) -> Dispatchable {
        buffer
    }

    fn buffer(entry: &Dispatchable) -> Dispatchable {
        *entry
    }

    fn entries(&self) -> &[Dispatchable] {
        // SAFETY: the program's own list.
        unsafe { list(self.buffers, self.count) }
    }

    fn with(self, entries: &[Dispatchable]) -> Self {
        Self { count: entries.len() as u32, buffers: entries.as_ptr(), ..self }
    }

    fn companion(&self) -> Option<Self> {
        let empty = Self { head: Head::new(kind::SUBMIT), wait_count: 0, count: 0, signal_count: 0, ..*self };
        self.head.find::<DeviceGroupSubmit>().map(|_| empty)
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct SubmittedBuffer {
    head: Head,
    buffer: Dispatchable,
    device_mask: u32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Submit2 {
    head: Head,
    flags: u32,
    wait_count: u32,
    waits: Opaque,
    count: u32,
    buffers: *const SubmittedBuffer,
    signal_count: u32,
    signals: Opaque,
}

impl Batch for Submit2 {
    type Entry = SubmittedBuffer;

    fn entry(buffer: Dispatchable) -> SubmittedBuffer {
        SubmittedBuffer { head: Head::new(kind::SUBMITTED_BUFFER), buffer, device_mask: 0 }
    }

    fn buffer(entry: &SubmittedBuffer) -> Dispatchable {
        entry.buffer
    }

    fn entries(&self) -> &[SubmittedBuffer] {
        // SAFETY: the program's own list.
        unsafe { list(self.buffers, self.count) }
    }

    fn with(self, entries: &[SubmittedBuffer]) -> Self {
        Self { count: entries.len() as u32, buffers: entries.as_ptr(), ..self }
    }

    fn companion(&self) -> Option<Self> {
        None
    }
}

#[repr(C)]
pub struct Presentation {
    head: Head,
    wait_count: u32,
    waits: Opaque,
    count: u32,
    swapchains: *const Handle,
}

impl Presentation {
    pub fn swapchains(&self) -> &[Handle] {
        // SAFETY: the program's own list.
        unsafe { list(self.swapchains, self.count) }
    }
}

#[repr(C)]
pub struct Acquisition {
    head: Head,
    pub swapchain: Handle,
    pub timeout: u64,
}
