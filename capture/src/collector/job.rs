//! What the launcher of a job says of this process.

use std::env;

/// The variables with the rank and with the number of ranks. A launcher that can run inside another comes before it.
const LAUNCHERS: [[&str; 2]; 5] = [
    ["RANK", "WORLD_SIZE"],
    ["OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"],
    ["MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"],
    ["PMI_RANK", "PMI_SIZE"],
    // A batch script has a rank and `SLURM_NTASKS` too, but is no step.
    ["SLURM_PROCID", "SLURM_STEP_NUM_TASKS"],
];

/// A process's place in a job of torchrun, MPI or Slurm.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Job {
    /// It counts from 0.
    pub rank: u32,
    /// How many there are.
    pub ranks: u32,
}

impl Job {
    /// `None` if no launcher started it.
    pub fn of_this_process() -> Option<Self> {
        let number = |name: &str| env::var(name).ok()?.parse().ok();
        LAUNCHERS.into_iter().find_map(|[rank, ranks]| Some(Self { rank: number(rank)?, ranks: number(ranks)? }))
    }
}
