//! Turns of stall sampling, against the simulated CUPTI. It aborts the program if a switch comes at a bad moment.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;

use kernscope_formats::{Kind, TimeRange, Trace};
use serde_json::{Value, json};

use crate::nvidia_live::{Machine, NO_COUNTERS};
use crate::support::*;

const QUICK: [&str; 5] = ["--stalls", "--stall-turn", "60ms", "--stall-rest", "150ms"];
/// A turn that only the program can end.
const ENDLESS: [&str; 5] = ["--stalls", "--stall-turn", "1000s", "--stall-rest", "100ms"];
/// Where the fixture was compiled, and a path of that length to the folder of a test.
const FIXTURE_FOLDER: &[u8; 23] = b"/tmp/kernscope-fixture\0";
const HERE: &[u8; 23] = b"./././././././././././\0";

fn replaced(mut bytes: Vec<u8>, old: &[u8], new: &[u8]) -> Vec<u8> {
    while let Some(at) = bytes.windows(old.len()).position(|window| window == old) {
        bytes[at..at + old.len()].copy_from_slice(new);
    }
    bytes
}

fn fixture(extension: &str) -> Vec<u8> {
    fs::read(format!("{ROOT}/capture/tests/fixtures/stalls.{extension}")).unwrap()
}

fn machine(fault: &'static str) -> Machine {
    let machine = Machine::new(fault);
    machine.here.write("stalls.cubin", replaced(fixture("cubin"), FIXTURE_FOLDER, HERE));
    machine.here.write("stalls.cu", fixture("cu"));
    machine
}

fn record(machine: &Machine, flags: &[&str], trials: &[&str]) -> Output {
    machine.record_program(&[&NO_COUNTERS, flags].concat(), "stall_trials", trials)
}

fn recorded(fault: &'static str, flags: &[&str], trials: &[&str]) -> Machine {
    let machine = machine(fault);
    record(&machine, flags, trials).ok();
    machine
}

fn trace(machine: &Machine) -> Trace {
    Trace::open(machine.here.path("run.kscope")).unwrap()
}

fn kernel(machine: &Machine, name: &str) -> Value {
    machine.here.json(&["source", "run.kscope", "--kernel", name])["kernels"][0].clone()
}

fn sampled_kernels(machine: &Machine) -> Vec<String> {
    let kernels = machine.here.json(&["source", "run.kscope"])["kernels"].clone();
    let mut names = Vec::from_iter(kernels.as_array().unwrap().iter().map(|row| row["name"].as_str().unwrap().into()));
    names.sort();
    names
}

fn kernel_times(trace: &Trace) -> impl Iterator<Item = TimeRange> {
    trace.spans().filter(|span| span.kind() == Kind::Kernel).map(|span| span.range())
}

#[test]
fn one_run_has_kernels_counters_stacks_and_stalls() {
    let machine = machine("");
    let flags = [&QUICK[..], &["--period", "100ms", "--max-stall-turns", "2"]].concat();
    let trials = ["counters", "two turns", "counters", "two seconds"];
    machine.record_program(&flags, "stall_trials", &trials).ok();
    assert_eq!(machine.warnings(), json!({}));
    assert!(!machine.here.path("run.kscope.journal").exists());

    let report = machine.here.json(&["report", "run.kscope"]);
    let left = row(&report, "left");
    assert_eq!(left["stalls"], json!({ "long_scoreboard": 80.0, "selected": 10.0, "gmma": 5.0, "wait": 5.0 }));
    assert_eq!(left["stall_groups"], json!({ "memory": 80.0, "arithmetic": 10.0, "issuing": 10.0 }));
    assert_eq!(left["stall_sentence"], "It waits for memory 80.0 % of the time, most of all at stalls.cu:6");
    assert_eq!(row(&report, "right")["hottest_line"], "stalls.cu:15");

    let trace = trace(&machine);
    assert!(trace.stack_count() > 0);

    let turns = Vec::from_iter(trace.stall_turns().map(|(_, turn)| turn.range));
    let counter = trace.counter_ids().find(|&id| trace.counter(id).name == "dram__bytes_read.sum").unwrap();
    let samples = trace.samples(counter);
    let counted = || (0..samples.len()).map(|index| samples.range(index));
    assert_eq!(turns.len(), 2);
    for turn in &turns {
        assert!(trace.unrecorded().any(|hole| hole.range.covers(*turn)));
        assert!(!kernel_times(&trace).chain(counted()).any(|time| time.overlaps(*turn)));
    }
    assert!(counted().any(|time| time.end < turns[0].start) && counted().any(|time| time.start > turns[1].end));
}

#[test]
fn without_counters_each_launch_is_either_traced_or_sampled() {
    let machine = recorded("", &QUICK, &["two turns"]);
    let report = machine.here.json(&["report", "run.kscope"]);
    let launches = trace(&machine).groups().find(|group| group.name == "cuLaunchKernel").unwrap().count;
    let accounted = |name| {
        row(&report, name)["count"].as_u64().unwrap() + row(&report, name)["stall_samples"].as_u64().unwrap() / 100
    };
    assert_eq!(accounted("left") + accounted("right"), launches);
}

#[test]
fn lending_the_counters_makes_no_kernel_slow_and_leaves_none_out_unseen() {
    let machine = machine("halts");
    let flags = [&QUICK[..], &["--period", "100ms", "--max-stall-turns", "2"]].concat();
    machine.record_program(&flags, "stall_trials", &["counters", "two turns", "two seconds"]).ok();
    let events = machine.events();
    for (name, nanos) in [("left(float*)", 2e6), ("right(float*)", 1e6)] {
        assert!(!events.having("name", name).is_empty());
        events.having("name", name).iter().for_each(|one| assert_near(one["dur_ns"].as_f64().unwrap(), nanos, 0.05));
    }

    // A step is two launches and a wait for them.
    let trace = trace(&machine);
    let calls = |name| trace.spans().filter(move |span| span.name() == name).map(|span| span.range());
    for (launch, wait) in calls("cuLaunchKernel").step_by(2).zip(calls("cuCtxSynchronize")) {
        let step = launch.hull(wait);
        let is_whole = kernel_times(&trace).filter(|time| time.overlaps(step)).count() >= 2;
        assert!(is_whole || trace.unrecorded().any(|hole| hole.range.overlaps(step)), "{step:?}");
    }
}

#[test]
fn no_gap_or_step_takes_a_turn_for_idleness() {
    let machine =
        recorded("", &["--stalls", "--stall-turn", "300ms", "--max-stall-turns", "1"], &["one turn", "two seconds"]);
    let (_, turn) = trace(&machine).stall_turns().next().unwrap();
    let summary = machine.here.json(&["summary", "run.kscope"]);
    assert!(summary["split"]["unrecorded_ns"].as_i64().unwrap() >= turn.range.duration(), "{summary}");
    assert_eq!(summary["steady"]["split"]["unrecorded_ns"], 0);
    for gap in machine.here.json(&["gaps", "run.kscope"])["rows"].as_array().unwrap() {
        let start = gap["start_ns"].as_i64().unwrap();
        assert!(!TimeRange::new(start, start + gap["idle_ns"].as_i64().unwrap()).overlaps(turn.range), "{gap}");
    }
}

#[test]
fn the_lines_travel_with_the_trace_unless_host_details_are_left_out() {
    let machine = machine("");
    let hostile = replaced(fixture("cu"), b"  values[threadIdx.x] = value;", b"<b>\x1b[2J|`x`</b> = value;      ");
    machine.here.write("stalls.cu", hostile);
    record(&machine, &QUICK, &["one turn"]).ok();
    fs::remove_file(machine.here.path("stalls.cu")).unwrap();

    let printed = machine.here.run(&["source", "run.kscope", "--kernel", "left"]).ok().out;
    let hottest = printed.lines().find(|line| line.contains("__shfl_down_sync")).unwrap();
    assert!(hottest.starts_with('6') && hottest.contains("90.0 %  MMMMMMMMMMMMMMMMAA"), "{printed}");
    assert!(printed.contains("waiting for memory") && printed.contains("neighbouring addresses"), "{printed}");
    assert!(printed.contains("<b>\\u{1b}[2J"), "{printed}");
    let markdown = machine.here.run(&["source", "run.kscope", "--kernel", "left", "--format", "md"]).ok().out;
    assert!(markdown.contains("&lt;b&gt;") && !markdown.contains(['<', '\x1b']), "{markdown}");
    machine.here.run(&["chart", "run.kscope", "--kind", "stalls", "--kernel", "left", "-o", "left.svg"]).ok();
    assert!(machine.here.read("left.svg").contains("stalls.cu:6") && !machine.here.read("left.svg").contains("<b>"));

    machine.here.run(&["convert", "run.kscope", "--without-host-details", "-o", "bare.kscope"]).ok();
    let bare = &machine.here.json(&["source", "bare.kscope", "--kernel", "left"])["kernels"][0];
    assert_eq!(bare["stalls"], kernel(&machine, "left")["stalls"]);
    assert_eq!(json!([bare["lines"][0]["file"], bare["lines"][0]["line"]]), json!(["stalls.cu", 6]));
    let bytes = String::from_utf8_lossy(&fs::read(machine.here.path("bare.kscope")).unwrap()).into_owned();
    assert!(!bytes.contains("__shfl_down_sync") && !bytes.contains("./././"));
}

#[test]
fn a_source_that_has_changed_or_gone_gives_lines_without_text() {
    for (source, code) in [(Some("// another\n".repeat(20)), "source_changed"), (None, "source_missing")] {
        let machine = machine("");
        fs::remove_file(machine.here.path("stalls.cu")).unwrap();
        source.iter().for_each(|source| machine.here.write("stalls.cu", source));
        record(&machine, &QUICK, &["one turn"]).ok();
        assert_eq!(machine.warnings(), json!({ code: 1 }));
        let line = &kernel(&machine, "left")["lines"][0];
        assert_eq!(json!([line["line"], line["text"]]), json!([6, null]));
    }
}

#[test]
fn code_without_lines_has_addresses_and_the_disassemblers_instructions() {
    let mut machine = machine("");
    machine.here.write("stalls.cubin", replaced(fixture("cubin"), b".debug_line\0", b".other_name\0"));
    machine.here.write("nvdisasm", "#!/bin/sh\necho '  /*0060*/   SHFL.DOWN PT, R5 ;'\n");
    fs::set_permissions(machine.here.path("nvdisasm"), PermissionsExt::from_mode(0o755)).unwrap();
    machine.tools = Some(machine.here.path(""));
    record(&machine, &QUICK, &["one turn"]).ok();
    let left = kernel(&machine, "left");
    let hottest = &left["addresses"][0];
    assert_eq!(json!([left["lines"], hottest["offset"], hottest["percent"]]), json!([[], 0x60, 80.0]));
    let printed = machine.here.run(&["source", "run.kscope", "--kernel", "left"]).ok().out;
    assert!(["0x0060", "SHFL.DOWN PT, R5", "-lineinfo"].iter().all(|text| printed.contains(text)), "{printed}");
}

#[test]
fn threads_captures_and_kernels_that_wait_for_each_other_never_meet_a_switch() {
    for trial in ["threads", "captures", "waiting"] {
        let machine = recorded("", &QUICK, &[trial]);
        assert_eq!(kernel(&machine, "left")["stalls"]["long_scoreboard"], 80.0, "{trial}");
        assert!(machine.warnings()["stall_samples_unplaced"].is_null(), "{trial}");
    }
}

#[test]
fn unloading_and_exiting_end_a_turn_and_keep_its_lines() {
    let machine = recorded("", &ENDLESS, &["modules"]);
    assert_eq!(machine.warnings(), json!({}));
    assert_eq!(trace(&machine).stall_turns().count(), 2);
    assert_eq!(
        ["left", "right"].map(|name| kernel(&machine, name)["hottest_line"].clone()),
        ["stalls.cu:6", "stalls.cu:15"]
    );
}

#[test]
fn contexts_of_one_gpu_take_it_in_turns_and_two_gpus_are_sampled_at_once() {
    for (fault, gpus) in [("", 1), ("two_gpus", 2)] {
        let machine = recorded(fault, &QUICK, &["contexts"]);
        assert_eq!(sampled_kernels(&machine), ["left(float*)", "right(float*)"]);
        assert_eq!(machine.warnings(), json!({}));
        let devices = BTreeSet::from_iter(trace(&machine).stall_turns().map(|(_, turn)| turn.device.unwrap()));
        assert_eq!(devices.len(), gpus);
    }
}

#[test]
fn each_process_takes_the_turns_and_has_holes_of_its_own() {
    let machine = machine("");
    let both = "for _ in 1 2; do \"$LD_LIBRARY_PATH/stall_trials\" 'two turns' & done; wait";
    machine.record_program(&[&QUICK[..], &["--period", "100ms"]].concat(), "/bin/sh", &["-c", both]).ok();
    let trace = trace(&machine);
    assert_eq!(BTreeSet::from_iter(trace.unrecorded().filter_map(|hole| hole.process)).len(), 2);
    assert!(trace.stall_turns().count() >= 4);
    assert_eq!(kernel(&machine, "left")["hottest_line"], "stalls.cu:6");
}

#[test]
fn a_killed_program_keeps_the_turns_that_had_ended() {
    let machine = machine("");
    let flags = ["--stalls", "--stall-turn", "1s", "--stall-rest", "100ms"];
    record(&machine, &flags, &["one turn", "into a turn", "kill"]).fails(128 + libc::SIGKILL, &[]);
    assert_eq!(kernel(&machine, "left")["hottest_line"], "stalls.cu:6");
    let trace = trace(&machine);
    assert!(trace.unrecorded().count() >= 2 && trace.unrecorded().any(|hole| hole.range.end == trace.range().end));
}

#[test]
fn an_exit_does_not_wait_for_an_endless_kernel() {
    let machine = recorded("", &ENDLESS, &["into a turn", "endless kernel"]);
    assert_eq!(machine.warnings(), json!({ "stall_turns_lost": 1 }));
}

#[test]
fn stalls_alone_leave_no_kernel_between_turns() {
    let machine = recorded("", &["--stalls=only", "--stall-turn", "60ms"], &["two turns"]);
    let trace = trace(&machine);
    let (_, first) = trace.stall_turns().next().unwrap();
    assert!(trace.stall_turns().count() >= 2 && kernel_times(&trace).all(|time| time.start < first.range.start));
    assert_eq!(sampled_kernels(&machine), ["left(float*)", "right(float*)"]);
}

#[test]
fn each_refusal_is_a_warning_and_leaves_every_kernel() {
    let refusals = [
        ("forbidden", "stalls_forbidden"),
        ("busy", "stalls_busy"),
        ("old", "stalls_unavailable"),
        ("subscribed", "stalls_unavailable"),
    ];
    for (fault, code) in refusals {
        let machine = recorded(fault, &["--stalls=only", "--stacks", "none"], &["two seconds"]);
        let warnings = machine.warnings();
        assert_eq!(Vec::from_iter(warnings.as_object().unwrap().keys()), [code]);
        let trace = trace(&machine);
        let launches = trace.groups().find(|group| group.name == "cuLaunchKernel").unwrap().count;
        assert_eq!(kernel_times(&trace).count() as u64, launches, "{fault}");
        machine.here.run(&["source", "run.kscope"]).fails(1, &["has no stall samples"]);
    }
}

#[test]
fn lost_samples_and_turns_are_counted() {
    let flags = [&QUICK[..], &["--max-stall-turns", "2"]].concat();
    assert_eq!(recorded("drops", &flags, &["two turns"]).warnings()["stall_samples_dropped"], 14);
    assert_eq!(recorded("overflow", &flags, &["two turns"]).warnings(), json!({ "stall_turns_lost": 2 }));
    assert_eq!(recorded("", &flags, &["nothing"]).warnings(), json!({ "stalls_not_sampled": 1 }));
}

#[test]
fn compare_says_what_a_slower_kernel_now_waits_for() {
    let base = recorded("", &QUICK, &["two turns"]);
    let new = recorded("", &QUICK, &["regressed"]);
    let printed = new.here.run(&["compare", base.here.path("run.kscope").to_str().unwrap(), "run.kscope"]).ok().out;
    assert!(printed.contains("now waits for memory 80 % of the time, up from 10, at stalls.cu:11"), "{printed}");
    assert_eq!(printed.matches("now waits").count(), 1, "{printed}");
}

#[test]
fn memory_is_sound_through_turns_and_the_end_of_contexts() {
    let machine = machine("").checked();
    record(&machine, &QUICK, &["contexts", "into a turn"]).ok();
    machine.assert_sound();
    assert!(trace(&machine).stall_turns().count() >= 4);
}

#[test]
fn a_profiler_of_the_programs_own_can_trace_kernels() {
    for flag in ["--stalls", "--stalls=only"] {
        let machine = Machine::new("");
        let printed = machine.record_program(&[flag, "--counters", "none"], "own_profiler", &[]).ok().out;
        assert_eq!(printed, "refusal 0, kernels 20, foreign buffers 0\n");
        assert_eq!(machine.warnings()["stalls_ended"], 1);
    }
}

#[test]
fn flags_that_contradict_each_other_are_refused() {
    let here = Scratch::new();
    here.run(&["record", "--stall-turn", "1s", "--", "true"]).fails(2, &["--stalls"]);
    here.run(&["record", "--stalls", "--stall-turn", "0", "--", "true"]).fails(2, &["more than 0"]);
    here.run(&["record", "--stalls=only", "--counters", "a", "--", "true"]).fails(1, &["leaves no time"]);
}
