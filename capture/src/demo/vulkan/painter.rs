//! Paints the demo's plate with a compute shader. The workload's process is short-lived, so it releases nothing.

use std::io::Cursor;

use ash::prelude::VkResult;
use ash::vk;

use super::{Api, Gpu};

const SHADER: &[u8] = include_bytes!("glow.spv");
const LOCAL_SIDE: u32 = 8;

pub struct Painter {
    pub device_name: String,
    device: ash::Device,
    queue: vk::Queue,
    commands: vk::CommandBuffer,
    /// Temperatures go in, and colours come out.
    cells: *mut f32,
    cell_count: usize,
}

impl Painter {
    pub fn new(api: &Api, side: usize) -> Option<Self> {
        let gpu = api.gpus().into_iter().next()?;
        // SAFETY: each call gets objects that earlier ones made on this device.
        unsafe { Self::on(&api.instance, gpu, side) }.ok()
    }

    unsafe fn on(instance: &ash::Instance, gpu: Gpu, side: usize) -> VkResult<Self> {
        let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(gpu.family).queue_priorities(&[1.0])];
        let cell_count = side * side;
        // SAFETY: the caller's promise.
        unsafe {
            let device = instance.create_device(
                gpu.handle,
                &vk::DeviceCreateInfo::default().queue_create_infos(&queues),
                None,
            )?;
            let memory = instance.get_physical_device_memory_properties(gpu.handle);
            let (buffer, cells) = mapped_buffer(&device, &memory, cell_count * size_of::<f32>())?;
            let commands = record(&device, gpu.family, buffer, side as u32 / LOCAL_SIDE)?;
            let queue = device.get_device_queue(gpu.family, 0);
            Ok(Self { device_name: gpu.name, device, queue, commands, cells, cell_count })
        }
    }

    pub fn paint(&self, temperatures: &[f32]) {
        let commands = [self.commands];
        let batch = vk::SubmitInfo::default().command_buffers(&commands);
        // SAFETY: the buffer holds so many cells, and the last painting is over.
        unsafe {
            self.cells.copy_from(temperatures.as_ptr(), temperatures.len().min(self.cell_count));
            let submitted = self.device.queue_submit(self.queue, &[batch], vk::Fence::null());
            submitted.and_then(|()| self.device.queue_wait_idle(self.queue)).ok();
        }
    }
}

unsafe fn mapped_buffer(
    device: &ash::Device,
    memory: &vk::PhysicalDeviceMemoryProperties,
    bytes: usize,
) -> VkResult<(vk::Buffer, *mut f32)> {
    let wanted = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
    let info = vk::BufferCreateInfo::default().size(bytes as u64).usage(vk::BufferUsageFlags::STORAGE_BUFFER);
    // SAFETY: the caller's promise.
    unsafe {
        let buffer = device.create_buffer(&info, None)?;
        let needs = device.get_buffer_memory_requirements(buffer);
        let fits = |&index: &u32| {
            needs.memory_type_bits >> index & 1 == 1
                && memory.memory_types[index as usize].property_flags.contains(wanted)
        };
        let index = (0..memory.memory_type_count).find(fits).ok_or(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)?;
        let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(index);
        let memory = device.allocate_memory(&info, None)?;
        device.bind_buffer_memory(buffer, memory, 0)?;
        Ok((buffer, device.map_memory(memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty())?.cast()))
    }
}

/// A command buffer that runs the shader over `buffer`, in `groups` groups each way.
unsafe fn record(device: &ash::Device, family: u32, buffer: vk::Buffer, groups: u32) -> VkResult<vk::CommandBuffer> {
    const STORAGE: vk::DescriptorType = vk::DescriptorType::STORAGE_BUFFER;
    const COMPUTE: vk::ShaderStageFlags = vk::ShaderStageFlags::COMPUTE;
    let code = ash::util::read_spv(&mut Cursor::new(SHADER)).map_err(|_| vk::Result::ERROR_UNKNOWN)?;
    // SAFETY: the caller's promise.
    unsafe {
        let bindings = [vk::DescriptorSetLayoutBinding::default()
            .descriptor_type(STORAGE)
            .descriptor_count(1)
            .stage_flags(COMPUTE)];
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        let set_layouts = [device.create_descriptor_set_layout(&info, None)?];
        let layout =
            device.create_pipeline_layout(&vk::PipelineLayoutCreateInfo::default().set_layouts(&set_layouts), None)?;
        let module = device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&code), None)?;
        let stage = vk::PipelineShaderStageCreateInfo::default().stage(COMPUTE).module(module).name(c"glow");
        let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout);
        let pipelines =
            device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None).map_err(|(_, error)| error)?;

        let sizes = [vk::DescriptorPoolSize { ty: STORAGE, descriptor_count: 1 }];
        let pool = device
            .create_descriptor_pool(&vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes), None)?;
        let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&set_layouts);
        let sets = device.allocate_descriptor_sets(&info)?;
        let whole = [vk::DescriptorBufferInfo { buffer, offset: 0, range: vk::WHOLE_SIZE }];
        let write = vk::WriteDescriptorSet::default().dst_set(sets[0]).descriptor_type(STORAGE).buffer_info(&whole);
        device.update_descriptor_sets(&[write], &[]);

        let pool =
            device.create_command_pool(&vk::CommandPoolCreateInfo::default().queue_family_index(family), None)?;
        let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
        let commands = device.allocate_command_buffers(&info)?[0];
        device.begin_command_buffer(commands, &vk::CommandBufferBeginInfo::default())?;
        device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, pipelines[0]);
        device.cmd_bind_descriptor_sets(commands, vk::PipelineBindPoint::COMPUTE, layout, 0, &sets, &[]);
        device.cmd_dispatch(commands, groups, groups, 1);
        device.end_command_buffer(commands)?;
        Ok(commands)
    }
}
