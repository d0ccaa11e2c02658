//! Causes that hide one another, and those that one real GPU cannot show.

use kernscope::analysis::Run;
use kernscope::analysis::findings::{Code, Detail, Explanation, Need, NotChecked, Shift};
use kernscope::chart::html_report;
use kernscope::view::findings::page;
use kernscope_formats::*;

use super::machine::{MS, Machine};

const STEPS: Nanos = 24;

fn explain(run: &Run) -> Explanation {
    Explanation::new(run, TimeRange::ALL, &[], &Progress::default()).unwrap()
}

fn codes(explanation: &Explanation) -> Vec<Code> {
    explanation.findings.iter().map(|finding| finding.code).collect()
}

fn program(step: impl FnMut(&mut Machine, Nanos)) -> Run {
    let mut machine = Machine::new();
    machine.steps(STEPS, step);
    machine.finish()
}

#[track_caller]
fn assert_about(nanos: f64, expected_ms: f64) {
    assert!((nanos / MS as f64 - expected_ms).abs() < 0.06 * expected_ms, "{nanos} ns is not {expected_ms} ms");
}

#[test]
fn host_time_that_the_gpu_hides_is_no_finding() {
    let explanation = explain(&program(|machine, _| {
        machine.launch("work", 10 * MS);
        machine.wait_in("", "sleep", machine.now + 4 * MS);
        machine.now += 4 * MS;
        machine.launch("work", MS);
        machine.synchronise();
    }));
    assert_eq!(codes(&explanation), []);
}

#[test]
fn workers_that_cannot_keep_up_hide_every_other_saving_and_a_sleep_does_not() {
    let step = |machine: &mut Machine| {
        machine.launch("ampere_sgemm_128x64_nn", 12 * MS);
        machine.synchronise();
    };
    let fed = explain(&program(|machine, number| {
        machine.wait_in("multiprocessing/queues.py", "get", 50 * MS * (number + 1));
        step(machine);
    }));
    assert_eq!(codes(&fed), [Code::WaitingForInput, Code::TensorCoresUnused]);
    assert_about(fed.findings[0].saves, 38.0);
    assert_eq!(fed.findings[1].saves, 0.0);
    assert_about(fed.findings[1].saves_in_turn, 10.0);

    let sleeping = explain(&program(|machine, _| {
        machine.wait_in("", "sleep", machine.now + 38 * MS);
        step(machine);
    }));
    assert_about(sleeping.findings[0].saves, 38.0);
    assert_about(sleeping.findings[1].saves, 10.0);
}

#[test]
fn a_host_and_a_gpu_that_take_equally_long_share_what_mending_both_saves() {
    let explanation = explain(&program(|machine, _| {
        machine.now += 12 * MS;
        machine.launch("ampere_sgemm_128x64_nn", 12 * MS);
    }));
    assert_eq!(codes(&explanation), [Code::TensorCoresUnused, Code::HostWork]);
    explanation.findings.iter().for_each(|finding| assert_about(finding.saves_in_turn, 5.0));
}

#[test]
fn a_thread_that_waits_for_the_gpu_without_a_call_is_not_waiting_for_input() {
    let explanation = explain(&program(|machine, _| {
        for _ in 0..4 {
            machine.now += 250_000;
            machine.launch("small", 20_000);
        }
        machine.launch("work", 4 * MS);
        machine.wait_in("jax/_src/api.py", "block_until_ready", machine.busy_until + 10_000);
    }));
    assert_eq!(codes(&explanation), [Code::FrequentSyncs]);
    assert_about(explanation.findings[0].saves, 0.96);
}

#[test]
fn one_wait_for_a_new_epoch_hides_nothing() {
    let explanation = explain(&program(|machine, number| {
        if number == STEPS / 2 {
            machine.wait_in("multiprocessing/queues.py", "get", machine.now + 40 * MS);
        }
        machine.launch("ampere_sgemm_128x64_nn", 12 * MS);
        machine.synchronise();
    }));
    assert_eq!(codes(&explanation)[0], Code::TensorCoresUnused);
    assert_about(explanation.findings[0].saves, 10.0);
}

/// The mistake is the only finding, it saves what running the twin saves, and the twin has none.
#[track_caller]
fn assert_twins(code: Code, step: impl Fn(&mut Machine, bool)) {
    let [mistaken, sound] = [false, true].map(|is_sound| {
        explain(&program(|machine, _| {
            machine.launch("work", 2 * MS);
            step(machine, is_sound);
            machine.synchronise();
        }))
    });
    assert_eq!(codes(&mistaken), [code]);
    assert_eq!(codes(&sound), []);
    let length = |explanation: &Explanation| explanation.replayed.as_ref().unwrap().length;
    assert_about(mistaken.findings[0].saves, (length(&mistaken) - length(&sound)) / MS as f64);
}

#[test]
fn host_work_counts_only_where_it_outlasts_the_gpus() {
    assert_twins(Code::HostWork, |machine, is_sound| {
        machine.now += if is_sound { MS } else { 9 * MS };
        machine.launch("more", MS);
    });
}

#[test]
fn a_free_waits_for_the_gpu_and_an_allocation_then_keeps_it_idle() {
    assert_twins(Code::AllocationInLoop, |machine, is_sound| {
        if !is_sound {
            machine.call("cudaFree", machine.busy_until + MS);
            machine.call("cudaMalloc", machine.now + MS);
        }
        machine.launch("more", MS);
    });
}

#[test]
fn a_chain_of_elementwise_kernels_costs_one_when_fused() {
    assert_twins(Code::FusableKernels, |machine, is_sound| {
        let chain = ["add_elementwise", "mul_elementwise", "tanh_elementwise", "sub_elementwise"];
        chain[..if is_sound { 1 } else { 4 }].iter().for_each(|kernel| machine.launch(kernel, MS / 2));
    });
}

#[test]
fn a_few_conversions_are_no_finding() {
    assert_twins(Code::LayoutConversions, |machine, is_sound| {
        machine.launch("nchwToNhwcKernel", if is_sound { MS / 20 } else { 2 * MS });
    });
}

#[test]
fn shared_memory_that_leaves_a_core_few_warps_is_low_occupancy() {
    // Four blocks of one warp fit, of a core's 64 warps, and the kernel speeds up until it has half of them.
    assert_twins(Code::LowOccupancy, |machine, is_sound| {
        let shape = Shape {
            grid: Some([8192, 1, 1]),
            block: Some([32, 1, 1]),
            registers: Some(16),
            shared_bytes: Some(if is_sound { 0 } else { 48 << 10 }),
            ..Shape::default()
        };
        machine.launch_as("scale", shape, if is_sound { MS } else { 8 * MS });
    });
}

/// Each rank computes for its time, and all then exchange for `transfer`.
fn job(compute: &[Nanos], transfer: Nanos) -> Run {
    let slowest = compute.iter().max().unwrap();
    let mut machine = Machine::new();
    for (rank, &own) in compute.iter().enumerate() {
        if rank > 0 {
            machine.next_rank(&format!("GPU {rank}"));
        }
        machine.steps(STEPS, |machine, _| {
            machine.launch("work", own);
            machine.launch("ncclDevKernel_AllReduce", slowest - own + transfer);
            machine.synchronise();
        });
    }
    machine.finish()
}

#[test]
fn a_collective_is_a_wait_for_a_slow_rank_or_a_transfer_that_could_be_hidden() {
    let run = job(&[10 * MS, 16 * MS, 10 * MS], MS / 10);
    let uneven = explain(&run);
    assert_eq!(codes(&uneven), [Code::SlowRank]);
    assert_about(uneven.findings[0].saves, 6.0);
    let Detail::SlowRank { rank, .. } = uneven.findings[0].evidence.detail else { panic!("{uneven:?}") };
    assert_eq!(run.trace.track_path(rank), "GPU 1");

    let even = explain(&job(&[10 * MS; 3], 4 * MS));
    assert_eq!(codes(&even), [Code::ExposedCommunication]);
    assert_about(even.findings[0].saves, 4.0);

    let alone = explain(&job(&[10 * MS], 4 * MS));
    assert!(alone.not_checked.contains(&NotChecked { code: Code::SlowRank, needs: Need::OtherRanks }));
}

fn throttled(kernel_nanos: Nanos, clock: f64) -> Explanation {
    let mut machine = Machine::new();
    machine.steps(STEPS, |machine, _| {
        machine.launch("work", kernel_nanos);
        machine.synchronise();
    });
    for (name, value) in [("nvml.throttled_by_heat", 100.0), ("nvml.core_clock", clock)] {
        let mut counter = Counter::new(name, Meaning::Level);
        counter.device = Some(machine.rank.device);
        let counter = machine.builder.counter(counter);
        machine.builder.sample(counter, TimeRange::new(0, machine.now), value);
    }
    explain(&machine.finish())
}

#[test]
fn throttling_counts_only_if_it_lowers_the_clock_for_long() {
    let slow = throttled(100 * MS, 1e9);
    assert_eq!(codes(&slow), [Code::Throttled]);
    assert_about(slow.findings[0].saves, 25.0);
    assert_eq!(codes(&throttled(100 * MS, 1.95e9)), []);

    let brief = throttled(MS, 1e9);
    assert!(brief.not_checked.contains(&NotChecked { code: Code::Throttled, needs: Need::Clocks }));
    assert!(Shift::new(&slow, &brief).went_away.is_empty());
}

#[test]
fn names_stay_text() {
    let run = program(|machine, _| machine.launch("sgemm_[a](b)_\x1b[31m|*", 10 * MS));
    let explanation = explain(&run);
    let mut text = Vec::new();
    page::write_text(&run, &explanation, &mut text).unwrap();
    assert!(!text.contains(&0x1b));
    let mut markdown = Vec::new();
    page::write_markdown(&run, &explanation, &mut markdown).unwrap();
    assert!(String::from_utf8(markdown).unwrap().contains(r"sgemm\_\[a\](b)"));

    let run = program(|machine, _| {
        machine.launch("sgemm<script>", 10 * MS);
        machine.launch("sgemm<style>", 5 * MS);
    });
    let html = html_report(&run, &explain(&run), &Progress::default()).unwrap();
    assert!(html.contains("&lt;script&gt;") && !html.contains("<script"));
}
