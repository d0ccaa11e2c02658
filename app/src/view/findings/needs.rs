//! How to get what a rule lacked.

use crate::analysis::findings::Need;

pub fn needs(need: Need) -> &'static str {
    match need {
        Need::TimedWork => "GPU work with its real times, as `kernscope record` gives",
        Need::Calls => "the host's calls, linked to their work, as `kernscope record` gives",
        Need::HostSamples => {
            "where the host was: samples, which `kernscope record` takes if the system allows, or torch.profiler's \
             with_stack=True"
        }
        Need::Steps => "steps: record several, or name what marks one with --step",
        Need::CopyDetails => "each copy's size and kind of memory, as `kernscope record` gives",
        Need::KnownGpu => "a GPU whose model and cores kernscope knows",
        Need::LaunchShapes => "each kernel's grid, as `kernscope record` gives",
        Need::Occupancy => "each kernel's registers and shared memory, or counters, as `kernscope record` gives",
        Need::OtherRanks => "the other ranks: give the files of all of them",
        Need::Clocks => {
            "a second of the GPU's clock and throttling, which `kernscope record` samples on NVIDIA and AMD"
        }
    }
}
