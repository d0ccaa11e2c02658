//! A synthetic training job, as PyTorch would write it: a file for each rank.

use std::path::Path;

use serde_json::{Value, json};

pub const STEPS: i64 = 6;
pub const SLOW_RANK: i64 = 41;
/// In microseconds: every rank computes for 4 ms, and the slow one for 1.5 ms more.
const COMPUTE: i64 = 4000;
const DELAY: i64 = 1500;
const STEP: i64 = 7000;

/// Each rank's clock is ahead of the first by 30 us times its number.
fn events(rank: i64) -> Vec<Value> {
    let event = |category: &str, name: &str, (pid, tid): (i64, i64), start: i64, length: i64| json!({ "ph": "X", "cat": category, "name": name, "pid": pid, "tid": tid, "ts": 1000 + start + 30 * rank, "dur": length, "args": { "device": 0, "stream": tid } });
    let compute = COMPUTE + if rank == SLOW_RANK { DELAY } else { 0 };
    let step = |step: i64| {
        [
            event("user_annotation", &format!("ProfilerStep#{step}"), (500, 500), step * STEP, STEP),
            event("kernel", "gemm", (0, 7), step * STEP, compute),
            event(
                "kernel",
                "ncclDevKernel_AllReduce_Sum_f32",
                (0, 20),
                step * STEP + compute,
                COMPUTE + DELAY + 500 - compute,
            ),
        ]
    };
    let name = |what: &str, pid: i64, tid: i64, name: &str| json!({ "ph": "M", "name": what, "pid": pid, "tid": tid, "args": { "name": name } });
    let threads = [(500, 500, "main"), (0, 7, "stream 7"), (0, 20, "stream 20")]
        .map(|(pid, tid, text)| name("thread_name", pid, tid, text));
    let processes = [(500, "python"), (0, "GPU 0")].map(|(pid, text)| name("process_name", pid, 0, text));
    processes.into_iter().chain(threads).chain((0..STEPS).flat_map(step)).collect()
}

pub fn write(folder: &Path, ranks: i64) {
    for rank in 0..ranks {
        let trace = json!({ "distributedInfo": { "rank": rank }, "baseTimeNanoseconds": 1_700_000_000_000_000_000_u64, "traceEvents": events(rank) });
        std::fs::write(folder.join(format!("rank{rank}.json")), trace.to_string()).unwrap();
    }
}
