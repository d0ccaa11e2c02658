//! Instances, physical devices and devices.

use std::ffi::CStr;

use super::{Dispatchable, Extension, Head, Name, Opaque, Text, kind, list};

/// Gives the address of a function, or 0.
pub type Find = unsafe extern "C" fn(Dispatchable, Text) -> usize;

#[repr(C)]
pub struct Negotiation {
    head: Head,
    pub version: u32,
    pub find_for_instance: Option<Find>,
    pub find_for_device: Option<Find>,
    pub find_for_gpu: Option<Find>,
}

/// The way to the next layer.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Link {
    pub next: *const Link,
    pub find_for_instance: Find,
    /// For a physical device in the chain of an instance, and for a device in that of a device.
    pub find_for_child: Option<Find>,
}

#[repr(C)]
pub struct LoaderInfo<const KIND: u32> {
    head: Head,
    /// 0 if it has a link.
    pub function: u32,
    pub link: *const Link,
}

impl<const KIND: u32> Extension for LoaderInfo<KIND> {
    const KIND: u32 = KIND;
}

#[repr(C)]
pub struct Application {
    head: Head,
    name: Text,
    version: u32,
    engine: Text,
    engine_version: u32,
    pub api_version: u32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Extensions {
    count: u32,
    names: *const Text,
}

impl Extensions {
    /// `names` must outlive its use.
    pub fn new(names: &[Text]) -> Self {
        Self { count: names.len() as u32, names: names.as_ptr() }
    }

    pub fn has(&self, wanted: &CStr) -> bool {
        // SAFETY: the program's own list.
        unsafe { list(self.names.cast::<Name>(), self.count) }.iter().any(|name| name.bytes() == wanted.to_bytes())
    }

    pub fn with(&self, more: impl IntoIterator<Item = &'static CStr>) -> Vec<Text> {
        // SAFETY: the program's own list.
        let own = unsafe { list(self.names, self.count) }.iter().copied();
        own.chain(more.into_iter().filter(|name| !self.has(name)).map(CStr::as_ptr)).collect()
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct InstanceInfo<'a> {
    pub head: Head,
    flags: u32,
    pub application: Option<&'a Application>,
    layer_count: u32,
    layers: Opaque,
    pub extensions: Extensions,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct DeviceInfo {
    pub head: Head,
    flags: u32,
    queue_count: u32,
    queues: *const QueuesInfo,
    layer_count: u32,
    layers: Opaque,
    pub extensions: Extensions,
    pub features: *const Features,
}

impl DeviceInfo {
    pub fn queues(&self) -> &[QueuesInfo] {
        // SAFETY: the program's own list.
        unsafe { list(self.queues, self.queue_count) }
    }

    pub fn own_features(&self) -> Features {
        // SAFETY: the program's own pointer.
        unsafe { self.features.as_ref() }.copied().unwrap_or(Features::NONE)
    }
}

#[repr(C)]
pub struct QueuesInfo {
    head: Head,
    flags: u32,
    pub family: u32,
    pub count: u32,
    priorities: Opaque,
}

#[repr(C)]
pub struct QueueRequest {
    head: Head,
    flags: u32,
    pub family: u32,
}

#[repr(C)]
pub struct DeviceGroup {
    head: Head,
    pub count: u32,
}

impl Extension for DeviceGroup {
    const KIND: u32 = kind::DEVICE_GROUP;
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Features(pub [u32; 55]);

impl Features {
    pub const NONE: Self = Self([0; 55]);
    pub const PIPELINE_STATISTICS: usize = 24;
}

/// The place of `hostQueryReset` among the features of Vulkan 1.2.
pub const HOST_QUERY_RESET_IN_1_2: usize = 36;

#[repr(C)]
pub struct Properties {
    pub head: Head,
    pub core: CoreProperties,
}

#[repr(C, align(8))]
pub struct CoreProperties {
    pub api_version: u32,
    pub driver_version: u32,
    pub vendor: u32,
    pub model: u32,
    pub device_type: u32,
    pub name: [u8; 256],
    before_period: [u32; 111],
    /// Nanoseconds in a tick.
    pub timestamp_period: f32,
    after_period: [u32; 25],
}

#[repr(C)]
pub struct Identity {
    pub head: Head,
    pub uuid: [u8; 16],
    rest: [u32; 8],
}

#[repr(C)]
pub struct PciAddress {
    pub head: Head,
    pub domain: u32,
    pub bus: u32,
    pub device: u32,
    pub function: u32,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct FamilyProperties {
    pub flags: u32,
    count: u32,
    pub timestamp_bits: u32,
    granularity: [u32; 3],
}

pub const GRAPHICS_FAMILY: u32 = 1;
pub const COMPUTE_FAMILY: u32 = 2;
pub const TRANSFER_FAMILY: u32 = 4;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct ExtensionProperties {
    pub name: [u8; 256],
    version: u32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct MemoryType {
    pub flags: u32,
    heap: u32,
}

#[repr(C)]
pub struct MemoryProperties {
    pub type_count: u32,
    pub types: [MemoryType; 32],
    heap_count: u32,
    heaps: [[u64; 2]; 16],
}

/// A structure for a driver to fill in.
///
/// # Safety
/// Zeros are a valid value.
pub unsafe trait Answer: Sized {
    fn blank() -> Self {
        // SAFETY: the implementor's promise.
        unsafe { std::mem::zeroed() }
    }
}

macro_rules! answers {
    ($($name:ty),*) => {
        // SAFETY: each holds only numbers and raw pointers.
        $(unsafe impl Answer for $name {})*
    };
}
answers!(u32, Properties, Identity, PciAddress, FamilyProperties, ExtensionProperties, MemoryProperties);

/// The text in an array that a zero ends.
pub fn until_zero(bytes: &[u8]) -> &[u8] {
    CStr::from_bytes_until_nul(bytes).map_or(bytes, CStr::to_bytes)
}
