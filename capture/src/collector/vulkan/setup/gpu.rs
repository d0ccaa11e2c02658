//! What a physical device is and can do.

use std::ffi::CStr;

use super::instance::VERSION_1_1;
use crate::collector::process;
use crate::collector::vulkan::abi::*;
use crate::collector::vulkan::driver::functions;
use crate::journal::layout::{DefineDevice, Subject, about};

const VENDORS: [(u32, &str); 6] =
    [(0x10de, "NVIDIA"), (0x8086, "Intel"), (0x1002, "AMD"), (0x13b5, "Arm"), (0x5143, "Qualcomm"), (0x1_0005, "Mesa")];
const CPU_TYPE: u32 = 4;

functions! {
    Core {
        properties: c"vkGetPhysicalDeviceProperties" (Dispatchable, &mut CoreProperties);
        features: c"vkGetPhysicalDeviceFeatures" (Dispatchable, &mut Features);
        memory: c"vkGetPhysicalDeviceMemoryProperties" (Dispatchable, &mut MemoryProperties);
        families: c"vkGetPhysicalDeviceQueueFamilyProperties" (Dispatchable, &mut u32, *mut FamilyProperties);
        extensions: c"vkEnumerateDeviceExtensionProperties"
            (Dispatchable, Opaque, &mut u32, *mut ExtensionProperties) -> Status;
    }
}

functions! {
    Extended { properties: c"vkGetPhysicalDeviceProperties2" (Dispatchable, &mut Properties); }
}

functions! {
    Clocks {
        domains: c"vkGetPhysicalDeviceCalibrateableTimeDomainsEXT" | c"vkGetPhysicalDeviceCalibrateableTimeDomainsKHR"
            (Dispatchable, &mut u32, *mut u32) -> Status;
    }
}

/// The functions that an instance has for its physical devices.
#[derive(Clone, Copy)]
pub struct Queries {
    core: Core,
    extended: Option<Extended>,
    clocks_ext: Option<Clocks>,
    clocks_khr: Option<Clocks>,
}

impl Queries {
    pub fn load(find: impl Fn(&CStr) -> usize, is_version_1_0: bool) -> Option<Self> {
        let ending_in =
            |suffix: &[u8]| Clocks::load(|name| if name.to_bytes().ends_with(suffix) { find(name) } else { 0 });
        Some(Self {
            core: Core::load(&find)?,
            extended: Extended::load(|name| {
                find(if is_version_1_0 { c"vkGetPhysicalDeviceProperties2KHR" } else { name })
            }),
            clocks_ext: ending_in(b"EXT"),
            clocks_khr: ending_in(b"KHR"),
        })
    }
}

/// Vulkan's way to give a list: first its length, and then its items.
fn listed<T: Answer + Clone>(ask: impl Fn(&mut u32, *mut T)) -> Vec<T> {
    let mut count = 0;
    ask(&mut count, std::ptr::null_mut());
    let mut items = vec![T::blank(); count as usize];
    ask(&mut count, items.as_mut_ptr());
    items.truncate(count as usize);
    items
}

pub struct Gpu {
    handle: Dispatchable,
    queries: Queries,
    pub properties: CoreProperties,
    pub features: Features,
    pub families: Vec<FamilyProperties>,
    memory: MemoryProperties,
    extensions: Vec<ExtensionProperties>,
}

/// An extension that calibrates timestamps, and the clocks that it can read.
pub struct Calibrator {
    pub extension: &'static CStr,
    pub domains: Vec<u32>,
}

impl Gpu {
    pub fn new(handle: Dispatchable, queries: Queries) -> Self {
        let core = queries.core;
        let mut properties = Properties::blank().core;
        let mut features = Features::NONE;
        let mut memory = MemoryProperties::blank();
        // SAFETY: each is given the structure, or the room for the list, that it fills.
        unsafe {
            (core.properties)(handle, &mut properties);
            (core.features)(handle, &mut features);
            (core.memory)(handle, &mut memory);
            let families = listed(|count, items| (core.families)(handle, count, items));
            let extensions = listed(|count, items| _ = (core.extensions)(handle, 0, count, items));
            Self { handle, queries, properties, features, families, memory, extensions }
        }
    }

    pub fn has(&self, extension: &CStr) -> bool {
        self.extensions.iter().any(|own| until_zero(&own.name) == extension.to_bytes())
    }

    pub fn calibrator(&self) -> Option<Calibrator> {
        let both = [
            (c"VK_EXT_calibrated_timestamps", self.queries.clocks_ext),
            (c"VK_KHR_calibrated_timestamps", self.queries.clocks_khr),
        ];
        both.into_iter().find_map(|(extension, clocks)| {
            let clocks = clocks.filter(|_| self.has(extension))?;
            // SAFETY: it is given room for the list.
            let domains = listed(|count, items| _ = unsafe { (clocks.domains)(self.handle, count, items) });
            Some(Calibrator { extension, domains })
        })
    }

    /// A bit for each that is the device's own.
    pub fn local_memory_types(&self) -> u32 {
        const LOCAL: u32 = 0x1;
        (0..).zip(&self.memory.types).map(|(index, own)| u32::from(own.flags & LOCAL != 0) << index).sum()
    }

    /// Those that the host can read without flushing, with the cached ones first.
    pub fn readable_memory_types(&self) -> Vec<u32> {
        const VISIBLE_AND_COHERENT: u32 = 0x6;
        const CACHED: u32 = 0x8;
        /// The later bits mark memory that needs a feature.
        const PLAIN: u32 = 0xf;
        let flags = |index: u32| self.memory.types.get(index as usize).map_or(0, |own| own.flags);
        let is_readable = |&index: &u32| flags(index) & (VISIBLE_AND_COHERENT | !PLAIN) == VISIBLE_AND_COHERENT;
        let mut types: Vec<u32> = (0..self.memory.type_count).filter(is_readable).collect();
        types.sort_by_key(|&index| flags(index) & CACHED == 0);
        types
    }

    /// Describes it in the journal, under a new number.
    pub fn define(&self) -> u32 {
        let CoreProperties { vendor, model, device_type, ref name, .. } = self.properties;
        let (uuid, address) = self.identify();
        let identity = uuid.unwrap_or_else(|| format!("{vendor:x}:{model:x}"));
        let vendor = VENDORS.iter().find(|&&(id, _)| id == vendor).map_or("", |&(_, name)| name);
        let number = process::next_number();
        let texts =
            [identity.as_bytes(), vendor.as_bytes(), until_zero(name), address.as_deref().unwrap_or("?").as_bytes()];
        process::define(&texts, Subject::named(number), DefineDevice {});
        process::fact(about::DEVICE, number, "type", if device_type == CPU_TYPE { b"Device" } else { b"GPU" });
        number
    }

    /// Its UUID and its PCI address, as far as it tells them.
    fn identify(&self) -> (Option<String>, Option<String>) {
        let Some(extended) = self.queries.extended.filter(|_| self.properties.api_version >= VERSION_1_1) else {
            return (None, None);
        };
        let has_address = self.has(c"VK_EXT_pci_bus_info");
        let mut address = PciAddress::blank();
        let mut identity = Identity::blank();
        let mut properties = Properties::blank();
        address.head = Head::new(kind::PCI_ADDRESS);
        identity.head = Head::new(kind::IDENTITY);
        if has_address {
            identity.head.next = (&raw mut address).cast();
        }
        properties.head = Head { kind: kind::PROPERTIES, next: (&raw mut identity).cast() };
        // SAFETY: it is given a chain of structures that it knows.
        unsafe { (extended.properties)(self.handle, &mut properties) };
        let uuid = u128::from_be_bytes(identity.uuid);
        let PciAddress { domain, bus, device, function, .. } = address;
        let address = has_address.then(|| format!("{domain:04x}:{bus:02x}:{device:02x}.{function:x}"));
        ((uuid != 0).then(|| format!("{uuid:032x}")), address)
    }
}
