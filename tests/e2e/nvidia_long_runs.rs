//! What a long job needs of the recorder, on the simulated NVIDIA GPU: thinning, pauses, triggers and shared counters.

use std::process::Stdio;

use kernscope_formats::{Kind, TimeRange, Trace};
use serde_json::json;

use crate::nvidia_live::{BYTES_READ, Machine, NO_COUNTERS, SLOW};
use crate::support::*;

const KERNSCOPE: &str = env!("CARGO_BIN_EXE_kernscope");

fn open(machine: &Machine, name: &str) -> Trace {
    Trace::open(machine.here.path(name)).unwrap()
}

/// Each sample of the bytes read.
fn reads(trace: &Trace) -> Vec<(TimeRange, f64)> {
    let counter = trace.counter_ids().find(|&id| trace.counter(id).name == "dram__bytes_read.sum").unwrap();
    let samples = trace.samples(counter);
    (0..samples.len()).map(|index| (samples.range(index), samples.value(index).to_f64())).collect()
}

fn awaiting(file: &str) -> String {
    format!("!for _ in $(seq 2400); do test -e {file} && exit; sleep 0.05; done; exit 1")
}

#[test]
fn repeated_steps_get_coarse_samples_that_hold_what_their_kernels_read() {
    let machine = Machine::new("");
    machine.record(&[], &["400 steps"]).ok();
    assert_eq!(machine.warnings()["counters_thinned"], 1);
    let trace = open(&machine, "run.kscope");
    let kernels = Vec::from_iter(trace.spans().filter(|span| span.kind() == Kind::Kernel));
    let read_in = |range: TimeRange| {
        let part = |kernel: &kernscope_formats::Span<'_>| {
            let bytes = if kernel.name() == "forward" { 1e6 } else { 3e6 };
            bytes * kernel.range().clip(range).duration() as f64 / kernel.range().duration() as f64
        };
        kernels.iter().filter(|kernel| kernel.range().overlaps(range)).map(part).sum::<f64>()
    };
    let (coarse, fine): (Vec<_>, Vec<_>) =
        reads(&trace).into_iter().partition(|(range, _)| range.duration() > 1_000_000);
    assert!(coarse.iter().any(|&(_, bytes)| bytes > 0.0) && !fine.is_empty());
    for (range, bytes) in coarse {
        assert!((bytes - read_in(range)).abs() < 1000.0, "{bytes} in {range:?}");
    }
}

#[test]
fn an_idle_gpu_gets_a_few_samples_a_second_unless_a_period_is_given() {
    let samples_a_second = |flags: &[&str]| {
        let machine = Machine::new("");
        output(&mut machine.recorder(flags, "/bin/sleep", &["2"])).ok();
        let samples = reads(&open(&machine, "run.kscope"));
        1e9 * samples.len() as f64 / samples.iter().map(|(range, _)| range.duration() as f64).sum::<f64>()
    };
    assert!(samples_a_second(&[]) < 100.0);
    assert_near(samples_a_second(&["--period", "100us"]), 10_000.0, 0.01);
}

#[test]
fn sampling_starts_again_after_an_overflow_and_the_loss_is_counted() {
    let machine = Machine::new("jam");
    machine.record(&SLOW, &["second session", "2 periods", "work", "2 periods"]).ok();
    assert_eq!(machine.bytes_read(), BYTES_READ);
    let warnings = machine.warnings();
    assert!(warnings["samples_lost"].as_u64() >= Some(1) && warnings["sample_buffer_full"] == 1, "{warnings}");
}

#[test]
fn the_profiler_calls_steer_only_a_recording_that_began_paused() {
    let trials = ["one by one", "start", "work", "stop", "one by one", "start", "brief", "stop", "one by one"];
    for stacks in ["all", "none"] {
        let machine = Machine::new("");
        machine.record(&["--paused", "--counters", "none", "--stacks", stacks], &trials).ok();
        assert_eq!((machine.kernels(), machine.warnings()), (200, json!({})));
        let summary = machine.here.json(&["summary", "run.kscope"]);
        assert!(summary["unrecorded_ns"].as_i64() > Some(70_000_000), "{summary}");
    }
    let machine = Machine::new("");
    machine.record(&NO_COUNTERS, &trials).ok();
    assert_eq!(machine.kernels(), 260);
}

#[test]
fn a_pause_takes_no_samples_and_they_come_back_with_the_start() {
    let machine = Machine::new("");
    machine
        .record(&[&SLOW[..], &["--paused"]].concat(), &["one by one", "start", "2 periods", "work", "2 periods"])
        .ok();
    assert_eq!((machine.kernels(), machine.bytes_read()), (100, BYTES_READ));
}

#[test]
fn recorders_on_a_node_share_one_session_and_one_takes_over_when_its_holder_ends() {
    let machine = Machine::new("");
    let start = |name: &str, trials: &[&str]| {
        let flags = [&SLOW[..], &["-o", name]].concat();
        machine.recorder(&flags, "cuda_trials", trials).stderr(Stdio::null()).spawn().unwrap()
    };
    let mut first = start("first.kscope", &["!touch hosting", &awaiting("worked")]);
    output(&mut machine.here.program("sh", &["-c", &awaiting("hosting")[1..]])).ok();
    let twice = ["2 periods", "work", "2 periods", "!touch worked", "second session", "2 periods", "work", "2 periods"];
    assert!(start("run.kscope", &twice).wait().unwrap().success() && first.wait().unwrap().success());

    let total = |name| reads(&open(&machine, name)).iter().map(|(_, bytes)| *bytes as u64).sum::<u64>();
    assert_eq!([total("first.kscope"), total("run.kscope")], [BYTES_READ, 2 * BYTES_READ]);
    assert_eq!(machine.warnings(), json!({ "counters_handed_over": 1 }));
}

#[test]
fn every_rank_of_open_mpi_gets_the_counters_of_its_gpu() {
    let machine = Machine::new("");
    let meet = "!touch $OMPI_COMM_WORLD_RANK.ready";
    let others = [0, 1, 2, 3].map(|rank| awaiting(&format!("{rank}.ready")));
    let trials = [&[meet], &others.each_ref().map(String::as_str)[..], &["30 periods"]].concat();
    let rank = machine.recorder(&SLOW, "cuda_trials", &trials);
    let mut job = machine.here.program("mpirun", &["--allow-run-as-root", "--oversubscribe", "-n", "4"]);
    job.arg(rank.get_program()).args(rank.get_args());
    output(job.envs(rank.get_envs().filter_map(|(name, value)| Some((name, value?))))).ok();
    for rank in 0..4 {
        assert!(reads(&open(&machine, &format!("run-{rank}.kscope"))).len() >= 20, "{rank}");
    }
}

#[test]
fn a_recorder_that_wants_other_samples_is_told_that_the_counters_are_busy() {
    let machine = Machine::new("");
    let inner = format!("!{KERNSCOPE} record --period 50ms -- true");
    machine.record(&[&SLOW[..], &["-o", "outer.kscope"]].concat(), &[&inner]).ok();
    assert_eq!(machine.warnings()["counters_busy"], 1);
}

#[test]
fn triggers_save_the_stretch_around_a_slow_step_and_a_hang() {
    let machine = Machine::new("");
    let flags = [&NO_COUNTERS[..], &["--keep", "12s", "--trigger", "slow-step,hang"]].concat();
    let recorded = machine.record(&flags, &["20 steps", "rest", "20 steps", &awaiting("run.hang-1.kscope")]).ok();
    assert!(recorded.err.contains("a step took") && recorded.err.contains("nothing has begun"), "{}", recorded.err);
    let kernels = |name| open(&machine, name).spans().filter(|span| span.kind() == Kind::Kernel).count();
    assert!(kernels("run.slow-step-1.kscope") > 40 && kernels("run.hang-1.kscope") > 0);
    assert!(!machine.here.path("run.hang-2.kscope").exists());
    machine.here.run(&["record", "--trigger", "hang", "--", "true"]).fails(2, &["--keep"]);
}
