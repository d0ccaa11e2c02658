//! Just enough of Vulkan, loaded at run time, to paint the demo's plate and to list devices.

#![allow(unsafe_code)]

mod painter;

use std::mem::ManuallyDrop;

use ash::vk;

pub use self::painter::Painter;

pub struct Api {
    /// The loader is never unloaded, since drivers leave threads behind.
    _entry: ManuallyDrop<ash::Entry>,
    instance: ash::Instance,
}

pub enum Missing {
    Loader,
    Driver,
}

/// Its PCI vendor id.
const NVIDIA: u32 = 0x10de;

pub struct Gpu {
    handle: vk::PhysicalDevice,
    pub name: String,
    pub is_cpu: bool,
    pub is_nvidia: bool,
    /// The first family of queues that computes.
    family: u32,
    pub has_timestamps: bool,
}

impl Api {
    pub fn load() -> Result<Self, Missing> {
        // SAFETY: the loader is made to be loaded.
        let entry = ManuallyDrop::new(unsafe { ash::Entry::load() }.map_err(|_| Missing::Loader)?);
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_1);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        // SAFETY: it asks for nothing.
        let instance = unsafe { entry.create_instance(&info, None) }.map_err(|_| Missing::Driver)?;
        Ok(Self { _entry: entry, instance })
    }

    /// Those that can compute, with real GPUs first.
    pub fn gpus(&self) -> Vec<Gpu> {
        let describe = |handle| {
            // SAFETY: the instance has just listed it.
            let (properties, families) = unsafe {
                let instance = &self.instance;
                (
                    instance.get_physical_device_properties(handle),
                    instance.get_physical_device_queue_family_properties(handle),
                )
            };
            let family = families.iter().position(|family| family.queue_flags.contains(vk::QueueFlags::COMPUTE))?;
            Some(Gpu {
                handle,
                name: properties.device_name_as_c_str().ok()?.to_string_lossy().into_owned(),
                is_cpu: properties.device_type == vk::PhysicalDeviceType::CPU,
                is_nvidia: properties.vendor_id == NVIDIA,
                family: family as u32,
                has_timestamps: families[family].timestamp_valid_bits > 0,
            })
        };
        // SAFETY: the instance is alive.
        let handles = unsafe { self.instance.enumerate_physical_devices() }.unwrap_or_default();
        let mut gpus: Vec<Gpu> = handles.into_iter().filter_map(describe).collect();
        gpus.sort_by_key(|gpu| gpu.is_cpu);
        gpus
    }
}
