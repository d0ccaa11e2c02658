//! As much of Vulkan's binary interface as the layer uses.
//!
//! A structure that the program passes is valid by Vulkan's rules, which is what makes the methods that follow its
//! pointers safe. One that the layer only reads may end after the last field that it needs.

mod commands;
mod objects;
mod setup;

use std::ffi::c_char;

pub use self::commands::*;
pub use self::objects::*;
pub use self::setup::*;
use crate::collector::sys::c_bytes;

/// Of any object that is not [`Dispatchable`]. The collector is only built for 64 bits.
pub type Handle = usize;
/// A pointer that the layer only passes on.
pub type Opaque = usize;
pub type Status = i32;
pub type Text = *const c_char;

pub const SUCCESS: Status = 0;
pub const INITIALIZATION_FAILED: Status = -3;
pub const DEVICE_LOST: Status = -4;
pub const EVENT_SET: Status = 3;
/// The call goes on elsewhere, and has not written its results yet.
pub const DEFERRED: Status = 1_000_268_002;

/// Values of `VkStructureType`.
pub mod kind {
    pub const SUBMIT: u32 = 4;
    pub const MEMORY: u32 = 5;
    pub const FENCE: u32 = 8;
    pub const EVENT: u32 = 10;
    pub const QUERY_POOL: u32 = 11;
    pub const BUFFER: u32 = 12;
    pub const SHADER_MODULE: u32 = 16;
    pub const COMMAND_POOL: u32 = 39;
    pub const COMMAND_BUFFERS: u32 = 40;
    pub const BEGIN: u32 = 42;
    pub const MEMORY_BARRIER: u32 = 46;
    pub const LOADER_INSTANCE: u32 = 47;
    pub const LOADER_DEVICE: u32 = 48;
    pub const FEATURES_1_2: u32 = 51;
    pub const INHERITED_RENDERING: u32 = 1_000_044_004;
    pub const MULTIVIEW: u32 = 1_000_053_000;
    pub const FEATURES: u32 = 1_000_059_000;
    pub const PROPERTIES: u32 = 1_000_059_001;
    pub const DEVICE_GROUP_SUBMIT: u32 = 1_000_060_005;
    pub const DEVICE_GROUP: u32 = 1_000_070_001;
    pub const IDENTITY: u32 = 1_000_071_004;
    pub const CALIBRATION: u32 = 1_000_184_000;
    pub const PCI_ADDRESS: u32 = 1_000_212_000;
    pub const HOST_QUERY_RESET: u32 = 1_000_261_000;
    pub const PIPELINE_LIBRARIES: u32 = 1_000_290_000;
    pub const SUBMITTED_BUFFER: u32 = 1_000_314_006;
    pub const PIPELINE_PART: u32 = 1_000_320_002;
}

/// What most structures begin with.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Head {
    pub kind: u32,
    pub next: *const Head,
}

impl Head {
    pub const fn new(kind: u32) -> Self {
        Self { kind, next: std::ptr::null() }
    }

    /// The structures that extend this one.
    pub fn chain(&self) -> impl Iterator<Item = *const Head> {
        let linked = |link: *const Head| (!link.is_null()).then_some(link);
        // SAFETY: every structure of a chain begins with a head.
        std::iter::successors(linked(self.next), move |&link| linked(unsafe { (*link).next }))
    }

    pub fn all<T: Extension>(&self) -> impl Iterator<Item = *const T> {
        // SAFETY: as above.
        self.chain().filter(|&link| unsafe { (*link).kind } == T::KIND).map(<*const Head>::cast)
    }

    pub fn find<T: Extension>(&self) -> Option<&T> {
        // SAFETY: its kind says that it is a `T`.
        self.all().next().map(|found| unsafe { &*found })
    }
}

/// A structure that is found in a chain.
pub trait Extension {
    const KIND: u32;
}

/// Any structure that has no more than flags.
#[repr(C)]
pub struct Flags {
    pub head: Head,
    pub flags: u32,
}

/// # Safety
/// `first` is null or points to `count` items that outlive `'a`, unless `count` is 0.
pub unsafe fn list<'a, T>(first: *const T, count: u32) -> &'a [T] {
    // SAFETY: the caller's promise.
    if count == 0 || first.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(first, count as usize) } }
}

/// A C string in a structure of the program's.
#[repr(transparent)]
pub struct Name(Text);

impl Name {
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the program's own string.
        unsafe { c_bytes(self.0) }
    }
}

/// An instance, physical device, device, queue or command buffer that is alive.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Dispatchable(usize);

impl Dispatchable {
    pub fn is_null(self) -> bool {
        self.0 == 0
    }

    /// What it shares with all objects of its instance or device: the address of the loader's table for them.
    pub fn key(self) -> usize {
        // SAFETY: the loader keeps that in the first word.
        unsafe { *std::ptr::with_exposed_provenance(self.0) }
    }

    /// Does what the loader would have done, for an object that the layer made itself.
    pub fn adopt(self, device: Self) {
        // SAFETY: as above.
        unsafe { *std::ptr::with_exposed_provenance_mut(self.0) = device.key() };
    }
}

#[cfg(test)]
mod tests {
    use std::mem::offset_of;

    use ash::vk;

    use super::*;

    /// Those that lie in lists, are copied, or are filled in by a driver.
    #[test]
    fn structures_are_as_large_as_in_the_registry() {
        macro_rules! check {
            ($($ours:ty = $theirs:ident,)*) => { $(assert_eq!(size_of::<$ours>(), size_of::<vk::$theirs>(), stringify!($theirs));)* };
        }
        check! {
            InstanceInfo = InstanceCreateInfo,
            DeviceInfo = DeviceCreateInfo,
            QueuesInfo = DeviceQueueCreateInfo,
            Features = PhysicalDeviceFeatures,
            Properties = PhysicalDeviceProperties2,
            Identity = PhysicalDeviceIDProperties,
            PciAddress = PhysicalDevicePCIBusInfoPropertiesEXT,
            MemoryProperties = PhysicalDeviceMemoryProperties,
            FamilyProperties = QueueFamilyProperties,
            Stage = PipelineShaderStageCreateInfo,
            ComputePipelineInfo = ComputePipelineCreateInfo,
            GraphicsPipelineInfo = GraphicsPipelineCreateInfo,
            RayPipelineInfo = RayTracingPipelineCreateInfoKHR,
            Subpass2 = SubpassDescription2,
            Attachment = RenderingAttachmentInfo,
            Binding = BindBufferMemoryInfo,
            Submit = SubmitInfo,
            Submit2 = SubmitInfo2,
            SubmittedBuffer = CommandBufferSubmitInfo,
        }
    }

    #[test]
    fn features_and_extensions_have_the_registrys_numbers() {
        let host_reset = offset_of!(vk::PhysicalDeviceVulkan12Features, host_query_reset);
        assert_eq!(size_of::<Head>() + 4 * HOST_QUERY_RESET_IN_1_2, host_reset);
        assert_eq!(
            4 * Features::PIPELINE_STATISTICS,
            offset_of!(vk::PhysicalDeviceFeatures, pipeline_statistics_query)
        );
        assert_eq!(offset_of!(Dependency, images), offset_of!(vk::DependencyInfo, image_memory_barrier_count));
        assert_eq!(DEFERRED, vk::Result::OPERATION_DEFERRED_KHR.as_raw());
        assert_eq!(bind_point::RAYS as i32, vk::PipelineBindPoint::RAY_TRACING_KHR.as_raw());
        for (ours, theirs) in [
            (kind::FEATURES_1_2, vk::StructureType::PHYSICAL_DEVICE_VULKAN_1_2_FEATURES),
            (kind::HOST_QUERY_RESET, vk::StructureType::PHYSICAL_DEVICE_HOST_QUERY_RESET_FEATURES),
            (kind::DEVICE_GROUP, vk::StructureType::DEVICE_GROUP_DEVICE_CREATE_INFO),
            (kind::MULTIVIEW, vk::StructureType::RENDER_PASS_MULTIVIEW_CREATE_INFO),
            (kind::INHERITED_RENDERING, vk::StructureType::COMMAND_BUFFER_INHERITANCE_RENDERING_INFO),
            (kind::PCI_ADDRESS, vk::StructureType::PHYSICAL_DEVICE_PCI_BUS_INFO_PROPERTIES_EXT),
            (kind::PIPELINE_LIBRARIES, vk::StructureType::PIPELINE_LIBRARY_CREATE_INFO_KHR),
            (kind::PIPELINE_PART, vk::StructureType::GRAPHICS_PIPELINE_LIBRARY_CREATE_INFO_EXT),
        ] {
            assert_eq!(ours as i32, theirs.as_raw());
        }
    }
}
