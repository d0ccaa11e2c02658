//! The calls that the layer makes for itself. They go to the next layer, so no layer above sees them.

use super::abi::*;

/// Declares a table of functions, each found under the first of its names that the next layer knows.
macro_rules! functions {
    ($(#[$doc:meta])* $table:ident { $($field:ident: $($name:literal)|+ ($($argument:ty),*) $(-> $result:ty)?;)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $table { $(pub $field: unsafe extern "C" fn($($argument),*) $(-> $result)?,)* }

        impl $table {
            pub fn load(find: impl Fn(&std::ffi::CStr) -> usize) -> Option<Self> {
                Some(Self { $($field: {
                    let address = [$($name),+].into_iter().map(&find).find(|&address| address != 0)?;
                    // SAFETY: that is the type which Vulkan gives the function.
                    unsafe { std::mem::transmute::<usize, unsafe extern "C" fn($($argument),*) $(-> $result)?>(address) }
                },)* })
            }
        }
    };
}
pub(super) use functions;

functions! {
    /// Those of Vulkan 1.0.
    Core {
        create_query_pool: c"vkCreateQueryPool" (Dispatchable, &QueryPoolInfo, Opaque, &mut Handle) -> Status;
        destroy_query_pool: c"vkDestroyQueryPool" (Dispatchable, Handle, Opaque);
        get_results: c"vkGetQueryPoolResults" (Dispatchable, Handle, u32, u32, usize, *mut u64, u64, u32) -> Status;
        create_buffer: c"vkCreateBuffer" (Dispatchable, &BufferInfo, Opaque, &mut Handle) -> Status;
        destroy_buffer: c"vkDestroyBuffer" (Dispatchable, Handle, Opaque);
        get_needs: c"vkGetBufferMemoryRequirements" (Dispatchable, Handle, &mut MemoryNeeds);
        allocate_memory: c"vkAllocateMemory" (Dispatchable, &MemoryInfo, Opaque, &mut Handle) -> Status;
        free_memory: c"vkFreeMemory" (Dispatchable, Handle, Opaque);
        bind_memory: c"vkBindBufferMemory" (Dispatchable, Handle, Handle, u64) -> Status;
        map_memory: c"vkMapMemory" (Dispatchable, Handle, u64, u64, u32, &mut usize) -> Status;
        create_event: c"vkCreateEvent" (Dispatchable, &Flags, Opaque, &mut Handle) -> Status;
        destroy_event: c"vkDestroyEvent" (Dispatchable, Handle, Opaque);
        get_event: c"vkGetEventStatus" (Dispatchable, Handle) -> Status;
        reset_event: c"vkResetEvent" (Dispatchable, Handle) -> Status;
        create_fence: c"vkCreateFence" (Dispatchable, &Flags, Opaque, &mut Handle) -> Status;
        destroy_fence: c"vkDestroyFence" (Dispatchable, Handle, Opaque);
        get_fence: c"vkGetFenceStatus" (Dispatchable, Handle) -> Status;
        reset_fences: c"vkResetFences" (Dispatchable, u32, &Handle) -> Status;
        create_command_pool: c"vkCreateCommandPool" (Dispatchable, &CommandPoolInfo, Opaque, &mut Handle) -> Status;
        destroy_command_pool: c"vkDestroyCommandPool" (Dispatchable, Handle, Opaque);
        allocate_commands: c"vkAllocateCommandBuffers" (Dispatchable, &CommandBuffersInfo, &mut Dispatchable) -> Status;
        submit: c"vkQueueSubmit" (Dispatchable, u32, Opaque, Handle) -> Status;
        wait_idle: c"vkDeviceWaitIdle" (Dispatchable) -> Status;
        begin: c"vkBeginCommandBuffer" (Dispatchable, &BeginInfo) -> Status;
        end: c"vkEndCommandBuffer" (Dispatchable) -> Status;
        write_timestamp: c"vkCmdWriteTimestamp" (Dispatchable, u32, Handle, u32);
        begin_query: c"vkCmdBeginQuery" (Dispatchable, Handle, u32, u32);
        end_query: c"vkCmdEndQuery" (Dispatchable, Handle, u32);
        reset_queries: c"vkCmdResetQueryPool" (Dispatchable, Handle, u32, u32);
        copy_results: c"vkCmdCopyQueryPoolResults" (Dispatchable, Handle, u32, u32, Handle, u64, u64, u32);
        copy_buffer: c"vkCmdCopyBuffer" (Dispatchable, Handle, Handle, u32, &BufferRegion);
        set_event: c"vkCmdSetEvent" (Dispatchable, Handle, u32);
        barrier: c"vkCmdPipelineBarrier" (Dispatchable, u32, u32, u32, u32, &MemoryBarrier, u32, Opaque, u32, Opaque);
    }
}

functions! {
    HostReset { reset: c"vkResetQueryPoolEXT" | c"vkResetQueryPool" (Dispatchable, Handle, u32, u32); }
}

pub struct Driver {
    pub device: Dispatchable,
    pub core: Core,
    pub host_reset: Option<HostReset>,
}

/// Calls one of a [`Driver`]'s core functions on a device, a queue or a command buffer.
macro_rules! call {
    ($driver:expr, $function:ident($($argument:expr),*)) => {
        // SAFETY: the layer passes live objects of this device, and has sole use of those that Vulkan demands it of.
        unsafe { ($driver.core.$function)($($argument),*) }
    };
}
pub(super) use call;

/// The function that makes an object from an `I`.
pub type Create<I> = unsafe extern "C" fn(Dispatchable, &I, Opaque, &mut Handle) -> Status;
pub type Destroy = unsafe extern "C" fn(Dispatchable, Handle, Opaque);

/// One side of a barrier.
#[derive(Clone, Copy)]
pub struct Scope {
    stage: u32,
    access: u32,
}

impl Scope {
    /// It orders commands, and flushes no cache.
    pub const ALL: Self = Self { stage: stage::ALL, access: 0 };
    pub const COPIES: Self = Self { stage: stage::TRANSFER, access: access::TRANSFER_READ | access::TRANSFER_WRITE };
    pub const HOST: Self = Self { stage: stage::HOST, access: access::HOST_READ };
}

impl Driver {
    pub fn create<I>(&self, create: Create<I>, info: &I) -> Option<Handle> {
        let mut made = 0;
        // SAFETY: the function's type says what it takes.
        (unsafe { create(self.device, info, 0, &mut made) } == SUCCESS).then_some(made)
    }

    pub fn barrier(&self, commands: Dispatchable, from: Scope, to: Scope) {
        let memory = MemoryBarrier { head: Head::new(kind::MEMORY_BARRIER), from: from.access, to: to.access };
        call!(self, barrier(commands, from.stage, to.stage, 0, 1, &memory, 0, 0, 0, 0));
    }
}
