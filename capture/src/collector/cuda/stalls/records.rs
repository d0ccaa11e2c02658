//! What a turn writes to the journal: its samples, and what went wrong.

use super::sampling::{Harvest, Status};
use crate::collector::api::CUDA;
use crate::collector::cuda::Tracer;
use crate::collector::cuda::devices::FIRST_NUMBER;
use crate::collector::process;
use crate::journal::layout::{AddressSample, INLINE, SampledFunction, StallTurn};

const RING_FULL: Status = 8;
const BUSY: [Status; 2] = [26, 39];
const FORBIDDEN: [Status; 2] = [35, 40];

/// The turn's own record comes last, so that a reader finds all of its samples or none.
pub fn write(tracer: &Tracer, mut harvest: Harvest, device: u32, start: u64, end: u64) {
    harvest.samples.sort_unstable_by_key(|sample| (sample.cubin, sample.function, sample.offset));
    let names = Vec::from_iter(harvest.reasons.iter().map(|reason| tracer.name(reason.name.as_bytes())));
    for samples in harvest.samples.chunk_by(|one, next| one.cubin == next.cubin && one.function == next.function) {
        CUDA.write_named(samples[0].function, SampledFunction { cubin: samples[0].cubin });
        for sample in samples {
            if let Some(place) = harvest.reasons.iter().position(|reason| reason.index == sample.reason) {
                CUDA.write(names[place], AddressSample { offset: sample.offset, count: sample.count.into() });
            }
        }
    }
    CUDA.write(INLINE, StallTurn { device: u64::from(FIRST_NUMBER) + u64::from(device), start, end });
    process::problem("stall_samples_dropped", harvest.dropped, "the GPU dropped stall samples that came too fast");
    let message =
        "stall samples fell in code that CUPTI cannot name, such as the driver's own, and belong to no kernel";
    process::problem("stall_samples_unplaced", harvest.unplaced, message);
}

pub fn unavailable(cause: &str) {
    process::problem("stalls_unavailable", 1, &format!("stalls were not sampled: {cause}"));
}

/// Says why a turn did not start. Returns whether a later one might.
pub fn refused(tracer: &Tracer, status: Status) -> bool {
    if BUSY.contains(&status) {
        let message =
            "turns of stall sampling were left out, since another profiler or process held the GPU's counters";
        process::problem("stalls_busy", 1, message);
    } else if FORBIDDEN.contains(&status) {
        let message = "stalls were not sampled, since this user may not profile: `kernscope doctor` gives the fix";
        process::problem("stalls_forbidden", 1, message);
    } else {
        unavailable(&format!("CUPTI answered {}", tracer.cupti.describe(status)));
    }
    BUSY.contains(&status)
}

pub fn overran() {
    let message =
        "turns of stall sampling went on too long, since the GPU never ran out of work or a graph was being captured";
    process::problem("stall_turns_overran", 1, message);
}

pub fn tracing_lost() {
    let message =
        "CUPTI would not trace kernels again after a turn of stall sampling, so they are not recorded from then on";
    process::problem("cuda_tracing_not_resumed", 1, message);
}

pub fn turn_lost(cause: &str) {
    process::problem("stall_turns_lost", 1, &format!("turns of stall sampling gave nothing: {cause}"));
}

pub fn turn_failed(tracer: &Tracer, status: Status) {
    match status {
        RING_FULL => turn_lost("samples came faster than CUPTI could decode them"),
        _ => turn_lost(&format!("CUPTI answered {}", tracer.cupti.describe(status))),
    }
}
