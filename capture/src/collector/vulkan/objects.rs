//! The program's shaders, pipelines and render passes: what its work is named after.

use std::sync::RwLock;
use std::sync::atomic::Ordering::Relaxed;

use super::abi::*;
use super::calls::timed;
use super::device::Device;
use super::hooks::forward;
use super::names::LazyName;
use super::spirv::Module;
use super::{read, write};
use crate::collector::contained;
use crate::collector::fingerprint::{Fingerprint, QuickMap};

#[derive(Default)]
struct Shader {
    module: Module,
    debug_name: Option<Box<[u8]>>,
}

pub struct Pipeline {
    pub name: LazyName,
    pub local_size: [u32; 3],
}

pub struct RenderPass {
    pub name: Option<LazyName>,
    pub attachments: u32,
    pub subpasses: u32,
    pub has_views: bool,
}

#[derive(Default)]
pub struct Objects {
    shaders: RwLock<QuickMap<Handle, Shader>>,
    pub pipelines: RwLock<QuickMap<Handle, Pipeline>>,
    pub passes: RwLock<QuickMap<Handle, RenderPass>>,
}

impl Objects {
    fn rename(&self, object_type: u32, handle: Handle, name: &[u8]) -> Option<()> {
        match object_type {
            object::SHADER_MODULE => write(&self.shaders).get_mut(&handle)?.debug_name = Some(name.into()),
            object::PIPELINE => write(&self.pipelines).get_mut(&handle)?.name = LazyName::new(name),
            object::RENDER_PASS => write(&self.passes).get_mut(&handle)?.name = Some(LazyName::new(name)),
            _ => {}
        }
        Some(())
    }

    /// It is named after its most telling shader, and a hash of all their code and constants.
    fn describe(&self, stages: &[Stage<'_>]) -> Pipeline {
        let shaders = read(&self.shaders);
        let telling = FRAGMENT_STAGE | COMPUTE_STAGE | RAY_GENERATION_STAGE;
        let leading = stages.iter().position(|stage| stage.stage & telling != 0).unwrap_or(0);
        let mut hash = Fingerprint::default();
        let mut title = b"pipeline".to_vec();
        let mut local_size = [0; 3];
        for (place, stage) in stages.iter().enumerate() {
            let inline = stage.head.find::<ShaderModuleInfo>().map(|info| Module::read(info.code()));
            let inline = Shader { module: inline.unwrap_or_default(), debug_name: None };
            let Shader { module, debug_name } = shaders.get(&stage.module).unwrap_or(&inline);
            let entry_point = stage.entry_point.bytes();
            let constants = || stage.specialization.into_iter().flat_map(Specialization::values);
            hash.add(module.fingerprint.value());
            hash.add_bytes(entry_point);
            constants().for_each(|(_, value)| hash.add_bytes(value));
            if place == leading {
                title = debug_name.as_deref().unwrap_or(module.title(entry_point)).to_vec();
                local_size = module.local_size(entry_point, |wanted| {
                    let (_, value) = constants().find(|&(id, _)| id == wanted)?;
                    value.try_into().ok().map(u32::from_ne_bytes)
                });
            }
        }
        if !stages.is_empty() {
            title.extend(format!("_{:08x}", hash.value() as u32).bytes());
        }
        Pipeline { name: LazyName::new(title), local_size }
    }

    /// # Safety
    /// Both lists have `count` items.
    unsafe fn add_pipelines<I>(
        &self,
        count: u32,
        infos: *const I,
        made: *const Handle,
        stages: fn(&I) -> &[Stage<'_>],
    ) {
        // SAFETY: the caller's promise. A pipeline that could not be made is null.
        let all = unsafe { list(infos, count).iter().zip(list(made, count)) }.filter(|&(_, &handle)| handle != 0);
        contained(|| {
            for (info, &handle) in all {
                let pipeline = self.describe(stages(info));
                write(&self.pipelines).insert(handle, pipeline);
            }
        });
    }
}

pub extern "C" fn set_name<const SLOT: usize>(handle: Dispatchable, info: &ObjectName) -> Status {
    let device = Device::of(handle);
    if !info.name.bytes().is_empty() {
        contained(|| device.objects.rename(info.object_type, info.object, info.name.bytes()));
    }
    forward!(device, handle, info)
}

/// Defines a hook that makes an object, and notes it with `$note` if that succeeds.
macro_rules! create {
    ($hook:ident, |$device:ident, $info:ident: $type:ty, $made:pat_param| $note:expr) => {
        pub unsafe extern "C" fn $hook<const SLOT: usize>(
            handle: Dispatchable,
            $info: &$type,
            allocator: Opaque,
            made: *mut Handle,
        ) -> Status {
            let $device = Device::of(handle);
            let status = forward!($device, handle, $info, allocator, made);
            if status == SUCCESS {
                // SAFETY: the driver has just written it.
                let $made = unsafe { *made };
                contained(|| _ = $note);
            }
            status
        }
    };
}
pub(super) use create;

macro_rules! destroy {
    ($hook:ident, $part:ident.$map:ident) => {
        pub extern "C" fn $hook<const SLOT: usize>(handle: Dispatchable, object: Handle, allocator: Opaque) {
            let device = Device::of(handle);
            // Afterwards, another thread's new object could already have this handle.
            contained(|| _ = write(&device.$part.$map).remove(&object));
            forward!(device, handle, object, allocator)
        }
    };
}
pub(super) use destroy;

destroy!(destroy_shader_module, objects.shaders);
destroy!(destroy_pipeline, objects.pipelines);
destroy!(destroy_render_pass, objects.passes);

create!(create_shader_module, |device, info: ShaderModuleInfo, made| {
    let shader = Shader { module: Module::read(info.code()), debug_name: None };
    write(&device.objects.shaders).insert(made, shader)
});

create!(create_render_pass, |device, info: RenderPassInfo<()>, made| {
    write(&device.objects.passes).insert(made, RenderPass::new(info, info.has_views()))
});

create!(create_render_pass2, |device, info: RenderPassInfo<Subpass2>, made| {
    write(&device.objects.passes).insert(made, RenderPass::new(info, info.has_views()))
});

// Two queries of statistics cannot be active at once, and the program may begin its own anywhere.
create!(create_query_pool, |device, info: QueryPoolInfo, _| {
    device.has_statistics.fetch_and(info.query_type != STATISTICS_QUERY, Relaxed)
});

impl RenderPass {
    fn new<S>(info: &RenderPassInfo<S>, has_views: bool) -> Self {
        Self { name: None, attachments: info.attachment_count, subpasses: info.subpass_count, has_views }
    }
}

macro_rules! create_pipelines {
    ($hook:ident($($extra:ident),*), $info:ty, $stages:expr) => {
        pub unsafe extern "C" fn $hook<const SLOT: usize>(
            handle: Dispatchable,
            $($extra: Handle,)*
            count: u32,
            infos: *const $info,
            allocator: Opaque,
            made: *mut Handle,
        ) -> Status {
            let device = Device::of(handle);
            let status = timed(SLOT, || forward!(device, handle, $($extra,)* count, infos, allocator, made));
            if status >= SUCCESS && status != DEFERRED {
                // SAFETY: the program's own lists.
                unsafe { device.objects.add_pipelines(count, infos, made, $stages) };
            }
            status
        }
    };
}

create_pipelines!(create_compute_pipelines(cache), ComputePipelineInfo<'_>, |info| std::slice::from_ref(&info.stage));
create_pipelines!(create_graphics_pipelines(cache), GraphicsPipelineInfo<'_>, |info| info.stages());
create_pipelines!(create_ray_pipelines(operation, cache), RayPipelineInfo<'_>, |info| info.stages());
