//! How to mend each cause, in the terms of the framework in use.

use crate::analysis::findings::Framework::{Jax, OpenCl, PyTorch, Vulkan};
use crate::analysis::findings::{Detail, Framework, Throttle};
use crate::analysis::replay::Input;

pub(super) fn advice(detail: Detail, framework: Framework) -> &'static str {
    match (detail, framework) {
        (Detail::WaitingForInput { input: Input::Workers }, PyTorch) => {
            "Raise the DataLoader's num_workers, or make __getitem__ cheaper: decode ahead of time, cache, or augment \
             on the GPU."
        }
        (Detail::WaitingForInput { input: Input::Loader }, PyTorch) => {
            "The DataLoader works on the training thread. Give it num_workers above 0, with persistent_workers=True."
        }
        (Detail::WaitingForInput { input: Input::Workers | Input::Queue }, _) => {
            "What fills the queue cannot keep up. Add workers, or make each item cheaper."
        }
        (Detail::WaitingForInput { .. }, _) => {
            "Fetch the next input on another thread while the GPU works, or remove the wait."
        }

        (Detail::HostWork { is_seen: true }, _) => {
            "Make that code cheaper, move it to the GPU or to another process, or run it less often."
        }
        (Detail::HostWork { is_seen: false }, _) => {
            "Look at what runs before that launch. Samples of the host would name the line: `kernscope record` takes \
             them wherever `kernscope doctor` says that it can."
        }

        (Detail::LaunchBound { .. }, PyTorch) => {
            "Replay the launches as a CUDA graph, with torch.compile(mode=\"reduce-overhead\") or torch.cuda.graph, \
             or use a larger batch."
        }
        (Detail::LaunchBound { .. }, Jax) => "Put the whole step under one jax.jit, and its loops in jax.lax.scan.",
        (Detail::LaunchBound { .. }, OpenCl) => {
            "Give each kernel more work, merge kernels, or record them once with cl_khr_command_buffer."
        }
        (Detail::LaunchBound { .. }, Vulkan) => "Submit less often, with more work in each command buffer.",
        (Detail::LaunchBound { .. }, _) => {
            "Capture the launches in a CUDA or HIP graph, or give each kernel more work."
        }

        (Detail::FrequentSyncs, PyTorch) => {
            "Keep results on the GPU: avoid .item(), .cpu(), print and `if tensor` in the loop, or torch.stack the \
             values and read them once. Upload with non_blocking=True."
        }
        (Detail::FrequentSyncs, Jax) => {
            "Keep results on the GPU: avoid float(), print and block_until_ready() in the loop, or read them less often."
        }
        (Detail::FrequentSyncs, OpenCl) => {
            "Use non-blocking reads and events, and call clFinish once for many kernels."
        }
        (Detail::FrequentSyncs, Vulkan) => {
            "Keep two or three submissions in flight, each with a fence of its own, and order queues with semaphores."
        }
        (Detail::FrequentSyncs, _) => "Keep results on the GPU and read them together, and order streams with events.",

        (Detail::PageableCopies { .. }, PyTorch) => {
            "Use pin_memory=True in the DataLoader or for the tensor, and copy with non_blocking=True."
        }
        (Detail::PageableCopies { .. }, Jax) => "Call jax.device_put on the next batch while this one runs.",
        (Detail::PageableCopies { .. }, OpenCl) => {
            "Stage the data in a buffer made with CL_MEM_ALLOC_HOST_PTR, and copy without blocking."
        }
        (Detail::PageableCopies { .. }, _) => {
            "Allocate the host's buffer with cudaMallocHost or hipHostMalloc, and copy asynchronously."
        }

        (Detail::AllocationInLoop, PyTorch) => {
            "Do not call torch.cuda.empty_cache() in the loop. If shapes vary or memory is short, set \
             PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True."
        }
        (Detail::AllocationInLoop, Vulkan) => "Allocate large blocks before the loop, and place resources in them.",
        (Detail::AllocationInLoop, _) => "Allocate once before the loop, or from a pool, as cudaMallocAsync does.",

        (Detail::TensorCoresUnused { .. }, PyTorch) => {
            "Set torch.backends.cuda.matmul.allow_tf32 and torch.backends.cudnn.allow_tf32 to True, or gain more \
             with torch.autocast in bf16. Both lower the precision."
        }
        (Detail::TensorCoresUnused { .. }, Jax) => {
            "Set jax_default_matmul_precision to \"tensorfloat32\", or gain more in bf16. Both lower the precision."
        }
        (Detail::TensorCoresUnused { .. }, _) => {
            "Allow TF32, as CUBLAS_TF32_TENSOR_OP_MATH does, or gain more in bf16. Both lower the precision."
        }

        (Detail::FusableKernels { .. }, PyTorch) => "Fuse them with torch.compile, or write the chain as one kernel.",
        (Detail::FusableKernels { .. }, Jax) => "Put the chain under one jax.jit.",
        (Detail::FusableKernels { .. }, _) => "Write the chain as one kernel, so that its values stay in registers.",

        (Detail::LayoutConversions, PyTorch) => {
            "Keep tensors in one dtype, drop needless .contiguous() and .to(), and use \
             memory_format=torch.channels_last for convolutions. torch.compile fuses most of the rest."
        }
        (Detail::LayoutConversions, _) => "Keep the data in the type and the layout in which it is used.",

        (Detail::TooFewBlocks { .. }, _) => {
            "Launch several blocks for each core: split the work more finely, batch it, or run other streams beside it."
        }
        (Detail::LowOccupancy { .. }, _) => {
            "Use blocks of 128 to 256 threads, with less shared memory and fewer registers. `kernscope report` says \
             which of these is the cap."
        }

        (Detail::ExposedCommunication, PyTorch) => {
            "Overlap it with compute: tune DistributedDataParallel's bucket_cap_mb, prefetch in FSDP, or pass \
             async_op=True. Sending bf16 halves it."
        }
        (Detail::ExposedCommunication, _) => "Run collectives on a stream of their own beside compute, or send less.",
        (Detail::SlowRank { .. }, _) => {
            "Run `kernscope explain` on that rank's file alone, and check its share of the data and its clocks."
        }

        (Detail::Throttled { by: Throttle::Power, .. }, _) => {
            "Raise the power limit, if the card and its supply allow."
        }
        (Detail::Throttled { .. }, _) => "Check the card's cooling and its power limit.",

        (Detail::PipelineBuilds | Detail::Hitches { .. }, _) => {
            "Build pipelines while loading or on a thread that no frame waits for, and keep a VkPipelineCache on the disk."
        }
    }
}
