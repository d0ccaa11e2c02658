//! The program's instances.

use std::ffi::CStr;
use std::sync::{Once, RwLock};

use super::take_link;
use crate::collector::api::VULKAN;
use crate::collector::vulkan::abi::*;
use crate::collector::vulkan::driver::functions;
use crate::collector::vulkan::{read, write};
use crate::collector::{contained, stacks};

pub const VERSION_1_1: u32 = 1 << 22 | 1 << 12;
/// What Vulkan 1.0 needs to tell a GPU's UUID, and to calibrate its clock.
const FOR_VERSION_1_0: [&CStr; 2] = [c"VK_KHR_get_physical_device_properties2", c"VK_KHR_external_memory_capabilities"];

/// By their dispatch keys.
static INSTANCES: RwLock<Vec<(usize, Instance)>> = RwLock::new(Vec::new());

functions! {
    Creation { create: c"vkCreateInstance" (&InstanceInfo<'_>, Opaque, *mut Dispatchable) -> Status; }
}

functions! {
    Destruction { destroy: c"vkDestroyInstance" (Dispatchable, Opaque); }
}

#[derive(Clone, Copy)]
pub struct Instance {
    pub handle: Dispatchable,
    pub find: Find,
    pub find_for_gpu: Option<Find>,
    /// Found at once, since later the loader's end of the chain would answer with the first layer's functions.
    pub queries: Option<super::gpu::Queries>,
    destruction: Option<Destruction>,
}

impl Instance {
    /// By the instance itself, or a physical device of it.
    pub fn of(handle: Dispatchable) -> Option<Self> {
        let wanted = (!handle.is_null()).then(|| handle.key())?;
        read(&INSTANCES).iter().find(|&&(key, _)| key == wanted).map(|&(_, instance)| instance)
    }
}

pub unsafe extern "C" fn create(info: &InstanceInfo<'_>, allocator: Opaque, made: *mut Dispatchable) -> Status {
    static ATTACHED: Once = Once::new();
    ATTACHED.call_once(|| _ = contained(|| VULKAN.attach() && stacks::start()));
    let Some(link) = take_link::<{ kind::LOADER_INSTANCE }>(&info.head) else { return INITIALIZATION_FAILED };
    // SAFETY: the next layer's function, on no instance or on the one that it has made.
    let find = |handle, name: &CStr| unsafe { (link.find_for_instance)(handle, name.as_ptr()) };
    let Some(next) = Creation::load(|name| find(Dispatchable::default(), name)) else { return INITIALIZATION_FAILED };

    let is_version_1_0 = info.application.is_none_or(|application| application.api_version < VERSION_1_1);
    let extensions = info.extensions.with(FOR_VERSION_1_0.into_iter().filter(|_| is_version_1_0));
    let mut extended = *info;
    extended.extensions = Extensions::new(&extensions);
    // SAFETY: the program's own arguments. The loader gives a driver only the extensions that it has.
    let status = unsafe { (next.create)(&extended, allocator, made) };
    if status == SUCCESS {
        // SAFETY: the next layer has just written it.
        let handle = unsafe { *made };
        let instance = Instance {
            handle,
            find: link.find_for_instance,
            find_for_gpu: link.find_for_child,
            queries: super::gpu::Queries::load(|name| find(handle, name), is_version_1_0),
            destruction: Destruction::load(|name| find(handle, name)),
        };
        write(&INSTANCES).push((handle.key(), instance));
    }
    status
}

pub unsafe extern "C" fn destroy(handle: Dispatchable, allocator: Opaque) {
    let Some(instance) = Instance::of(handle) else { return };
    write(&INSTANCES).retain(|&(key, _)| key != handle.key());
    // SAFETY: the program's own arguments.
    instance.destruction.inspect(|next| unsafe { (next.destroy)(handle, allocator) });
}
