//! What programs and machines do to a tracer harms neither the program nor its events.

use serde_json::Value;

use crate::*;

/// Records one trial, and gives what it printed and the report by task.
fn trial(name: &str, count: &str) -> (Scratch, String, Value) {
    let here = with_trials();
    let printed = here.record(&["timeout", "-s", "KILL", "300", "./trials", name, count]).ok().out;
    let report = here.json(&["report", "run.kscope", "--by", "task"]);
    (here, printed, report)
}

fn dropped(report: &Value) -> u64 {
    let warnings = report["warnings"].as_array().unwrap().iter();
    warnings
        .filter(|warning| warning["code"] == "events_dropped")
        .map(|warning| warning["count"].as_u64().unwrap())
        .sum()
}

#[track_caller]
fn assert_whole(report: &Value, counts: &[(&str, u64)]) {
    counts.iter().for_each(|&(name, count)| assert_eq!(row(report, name)["count"], count, "{name}"));
    assert_eq!(warning_codes(report), [""; 0]);
}

#[test]
fn a_thousand_threads_at_once() {
    assert_whole(&trial("threads", "1000").2, &[("done", 100_000)]);
}

#[test]
fn a_thousand_children_forked_while_another_thread_records() {
    assert_whole(&trial("children", "1000").2, &[("done", 3000), ("parent", 1)]);
}

#[test]
fn a_daemon_is_followed_for_a_while_and_then_counted() {
    assert_whole(&trial("daemon", "7").2, &[("done", 7)]);

    let here = with_trials();
    here.write("stay", "");
    assert!(here.record(&["./trials", "daemon", "0"]).ok().err.contains("keep it in the foreground"));
    let report = here.json(&["report", "run.kscope"]);
    assert_eq!(warning_codes(&report), ["processes_still_running"]);
    assert_eq!(report["warnings"][0]["count"], 1);
}

#[test]
fn short_and_long_records_keep_one_time() {
    let (here, _, report) = trial("pauses", "70000");
    assert_whole(&report, &[("done", 3), ("name 69999", 1)]);
    let events = here.dump(&["run.kscope"]);
    let (pause, done) = (events.one("pause"), events.having("name", "done"));
    // Two seconds of cycles, at any speed from 2.2 GHz, are more than a short record holds.
    assert!(pause["dur_ns"].as_i64().unwrap() >= 2_000_000_000);
    assert!(
        [end(done[0]), start(pause), end(pause), start(done[1]), start(events.one("name 69999")), start(done[2])]
            .is_sorted()
    );
}

#[test]
fn libraries_that_are_closed() {
    assert_whole(&trial("unloading", "100").2, &[("done", 100), ("plugged in", 100)]);
}

/// Runs a trial that prints how many tasks it ran, and how many markers its signal handler made.
fn assert_signals_cost_only_their_own_events(name: &str, count: &str) {
    let (here, printed, report) = trial(name, count);
    let [tasks, signals] = printed.split_whitespace().map(|word| word.parse().unwrap()).collect::<Vec<u64>>()[..]
    else {
        panic!("{printed}")
    };
    let markers = here.json(&["report", "run.kscope", "--by", "marker"]);
    assert_eq!((&row(&report, "done")["count"], &row(&report, "done")["unfinished"]), (&tasks.into(), &0.into()));
    assert!(dropped(&report) > 0, "no signal met an event");
    assert_eq!(row(&markers, "signal")["count"].as_u64().unwrap() + dropped(&report), signals);
}

#[test]
fn a_signal_during_an_event_costs_only_its_own_event_which_is_counted() {
    assert_signals_cost_only_their_own_events("signals", "400");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_signal_after_every_instruction_of_an_event() {
    assert_signals_cost_only_their_own_events("stepped", "20");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_signal_after_every_instruction_of_a_threads_exit() {
    assert_signals_cost_only_their_own_events("stepped", "0");
}

#[test]
fn a_signal_during_a_childs_first_event() {
    assert_eq!(row(&trial("signalled children", "20").2, "done")["count"], 20);
}

#[test]
fn the_program_ignores_the_signals_that_it_would_without_a_recorder() {
    let here = Scratch::new();
    for ignored in ["--default-signal", "--ignore-signal=PIPE,CHLD,HUP"] {
        let [bare, recorded] = [&[][..], &[KERNSCOPE, "record", "--"]].map(|recorder| {
            output(here.program("env", &[ignored]).args(recorder).args(["grep", "SigIgn", "/proc/self/status"]))
                .ok()
                .out
        });
        // The C library keeps the signals from 32 on for itself.
        let usual = |line: &str| u64::from_str_radix(line["SigIgn:".len()..].trim(), 16).unwrap() % (1 << 31);
        assert_eq!(usual(&recorded), usual(&bare));
    }
}

#[test]
#[ignore = "mounts a small file system, which needs root or user namespaces"]
fn a_full_disk_costs_only_later_events_which_are_counted() {
    let here = with_trials();
    let script = format!(
        "mkdir disk && mount -t tmpfs -o size=3m none disk || exit
         {KERNSCOPE} record --counters none -o disk/run.kscope -- sh -c './trials tasks 400000; echo $?'
         cp -r disk/. ."
    );
    let recorded = output(&mut here.program("unshare", &["--map-root-user", "--mount", "sh", "-c", &script])).ok();
    assert!(recorded.out == "0\n" && recorded.err.contains("No space left"), "{}", recorded.err);
    assert!(!here.path("run.kscope").exists());

    let report = here.json(&["report", "run.kscope", "--by", "task"]);
    let [begun, unfinished] = ["count", "unfinished"].map(|key| row(&report, "done")[key].as_u64().unwrap());
    assert!(begun > 30_000 && dropped(&report) > 0);
    assert_eq!(2 * begun - unfinished + dropped(&report), 800_000, "every event is kept or counted");
}
