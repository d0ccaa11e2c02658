//! What the layer can fail to record. Each is counted, and becomes a warning.

use super::record::unknown;
use crate::collector::process;

#[derive(Clone, Copy)]
pub enum Loss {
    NoTimestamps,
    NoTimes,
    DrawsNotTimed,
    NoStatistics,
    SharedByQueues,
    DeviceLost,
    UnknownCommands,
}

impl Loss {
    pub fn count(self, count: u64) {
        if count == 0 {
            return;
        }
        let (code, message) = match self {
            Self::NoTimestamps => (
                "vulkan_queue_not_timed",
                "Vulkan work is left out, and its GPU looks idle: its queue has no timestamps that kernscope can read, \
                 it is protected, or its device is a group",
            ),
            Self::NoTimes => (
                "vulkan_work_not_timed",
                "Vulkan work is left out, and its GPU looks idle: the driver gave no times, or no memory for them",
            ),
            Self::DrawsNotTimed => (
                "vulkan_draws_not_timed",
                "draws are not timed singly: their pass has several views, or their secondary command buffer is simultaneous",
            ),
            Self::NoStatistics => (
                "vulkan_statistics_missing",
                "Vulkan work has no pipeline statistics: the driver cannot give them, the program takes its own, or the pass has \
                 subpasses, secondary command buffers or mesh shaders, or is suspended",
            ),
            Self::SharedByQueues => (
                "vulkan_times_shared",
                "a command buffer was pending on two queues at once: if both ran it together, its times mix the two runs",
            ),
            Self::DeviceLost => ("vulkan_device_lost", "a Vulkan device was lost"),
            Self::UnknownCommands => {
                let example = unknown::example().unwrap_or_default().to_string_lossy();
                let message =
                    format!("kernscope does not time commands such as {example}, so their work looks like idle time");
                return process::problem("vulkan_commands_unknown", count, &message);
            }
        };
        process::problem(code, count, message);
    }
}
