//! Killed programs, full disks and bad input.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use crate::support::*;

const KERNSCOPE: &str = env!("CARGO_BIN_EXE_kernscope");

/// Opens the run once no killed process still holds its journal.
fn tasks_after_a_kill(here: &Scratch) -> serde_json::Value {
    let reports = (0..100).map(|_| here.json(&["report", "run.kscope", "--by", "task"]));
    reports.into_iter().find(|report| !warning_codes(report).contains(&"still_recording")).unwrap()
}

#[test]
fn kill_9_loses_no_finished_event() {
    let here = Scratch::new();
    let program = here.compile("itt_api");
    for (victims, status) in [("program", Some(137)), ("recorder", None), ("recorder and program", None)] {
        assert_eq!(here.record(&[&program, "crash", "300000", victims]).status, status);
        let report = tasks_after_a_kill(&here);
        assert_eq!(
            [&row(&report, "done")["count"], &row(&report, "done")["unfinished"], &row(&report, "open")["unfinished"]],
            [300_000, 0, 1]
        );
        assert_eq!(warning_codes(&report).contains(&"recovered"), status.is_none());
        assert!(row(&report, "open")["mean_ns"].is_null() && !here.path("run.kscope.journal").exists());
        here.run(&["check", "run.kscope"]).ok();
    }
}

#[test]
fn recording_over_an_interrupted_run_saves_it_first() {
    let here = Scratch::new();
    here.record(&[&here.compile("itt_api"), "crash", "7", "recorder and program"]);
    let second =
        (0..100).map(|_| here.record(&["true"])).find(|output| !output.err.contains("still being recorded")).unwrap();
    assert!(second.ok().err.contains("run.recovered-1.kscope"));
    assert_eq!(here.dump(&["run.recovered-1.kscope"]).having("name", "done").len(), 7);
}

fn start_waiting(here: &Scratch) -> Child {
    let mut recorder =
        here.command(&["record", "--counters", "none", "--", &here.compile("itt_api"), "crash", "50", "wait"]);
    let mut recorder = recorder.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    BufReader::new(recorder.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    recorder
}

#[test]
fn a_growing_recording_opens_and_an_interrupt_finishes_it() {
    let here = Scratch::new();
    let mut recorder = start_waiting(&here);
    let growing = here.json(&["report", "run.kscope", "--by", "task"]);
    assert!(row(&growing, "done")["count"] == 50 && warning_codes(&growing).contains(&"still_recording"));
    here.record(&["true"]).fails(1, &["run.kscope", "still being recorded"]);

    output(&mut here.program("sh", &["-c", &format!("kill -TERM {}", recorder.id())])).ok();
    assert_eq!(recorder.wait().unwrap().code(), Some(128 + 15));
    assert_eq!(warning_codes(&here.json(&["report", "run.kscope", "--by", "task"])), ["tasks_unfinished"]);
}

#[test]
fn a_journal_that_cannot_grow_costs_events_and_not_the_program() {
    let here = Scratch::new();
    let limited = format!("ulimit -f 200; exec {} crash 100000", here.compile("itt_api"));
    assert_eq!(here.record(&["sh", "-c", &limited]).ok().out, "errno kept\n");
    let report = here.json(&["report", "run.kscope", "--by", "task"]);
    let dropped =
        report["warnings"].as_array().unwrap().iter().find(|warning| warning["code"] == "events_dropped").unwrap();
    let (begun, unfinished) =
        (row(&report, "done")["count"].as_u64().unwrap(), row(&report, "done")["unfinished"].as_u64().unwrap());
    assert_eq!(2 * begun - unfinished + dropped["count"].as_u64().unwrap(), 200_000, "every event is kept or counted");
}

#[test]
fn a_trace_that_cannot_be_written_keeps_its_journal_and_the_old_file() {
    let here = Scratch::new();
    here.write("run.kscope", "the old run");
    // The recorder may write 2 MB to a file. The program's own limit is lifted again.
    let program = format!("ulimit -S -f unlimited; exec {} crash 200000", here.compile("itt_api"));
    let script =
        format!("trap '' XFSZ; ulimit -S -f 4000; exec {KERNSCOPE} record --counters none -- sh -c '{program}'");
    output(&mut here.program("sh", &["-c", &script])).fails(1, &["cannot write", "run.kscope.journal"]);
    assert_eq!(here.read("run.kscope"), "the old run");
    assert_eq!(row(&tasks_after_a_kill(&here), "done")["count"], 200_000);
}

#[test]
fn the_collector_stays_small_in_a_long_run() {
    let here = Scratch::new();
    let printed = here.record(&[&here.compile("itt_api"), "resident", "8000000"]).out;
    let kilobytes: u64 = printed.lines().nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap();
    assert!(kilobytes < 64 << 10, "{kilobytes} kB after 256 MB of events");
}

#[test]
fn damaged_journals_never_panic() {
    let here = Scratch::new();
    let (program, mut random) = (here.compile("itt_api"), fastrand::Rng::with_seed(4));
    here.record(&["sh", "-c", &format!("{program} tasks; {program} counters; cp -r run.kscope.journal whole")]).ok();
    let journals: Vec<_> = std::fs::read_dir(here.path("whole"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "journal"))
        .collect();
    for _ in 0..150 {
        std::fs::create_dir_all(here.path("hurt.kscope.journal")).unwrap();
        for path in &journals {
            let mut bytes = std::fs::read(path).unwrap();
            let used: Vec<usize> = (16..bytes.len().min(20_000)).filter(|&at| bytes[at & !7] != 0).collect();
            (0..6).for_each(|_| bytes[used[random.usize(..used.len())]] = random.u8(..));
            bytes.truncate(random.usize(..bytes.len() * 3));
            std::fs::write(here.path("hurt.kscope.journal").join(path.file_name().unwrap()), bytes).unwrap();
        }
        here.run(&["report", "hurt.kscope", "--by", "task"]).ok();
    }
}

#[test]
fn bad_input_gets_a_clear_message() {
    let here = Scratch::new();
    here.record(&["no-such-program"]).fails(1, &["no-such-program", "no such program"]);
    here.run(&["record", "-o", "missing/run.kscope", "--", "touch", "ran"])
        .fails(1, &["cannot write missing/run.kscope"]);
    assert_eq!(std::fs::read_dir(here.path("")).unwrap().count(), 0, "nothing ran and nothing is left");
    here.run(&["record", "--period", "soon", "--", "true"]).fails(2, &["`soon` is not a time"]);

    let whole = std::fs::read(recording("known_work")).unwrap();
    here.write("cut.kscope", &whole[..whole.len() / 2]);
    here.run(&["report", "cut.kscope"]).fails(1, &["cut.kscope", "cut off"]);
    here.write("flipped.kscope", [&whole[..5000], &[!whole[5000]], &whole[5001..]].concat());
    here.run(&["check", "flipped.kscope"]).fails(1, &["flipped.kscope", "section", "checksum"]);
    here.write("photo.kscope", b"\xff\xd8\xff\xe0\0\x10JFIF\0\x01");
    here.run(&["dump", "photo.kscope"]).fails(1, &["photo.kscope"]);
    here.run(&["report", &recording("known_work"), "--range", "1h..2h"]).fails(1, &["outside the run"]);
    here.run(&[&recording("known_work")]).fails(1, &["kernscope report"]);
    here.run(&["reprot"]).fails(1, &["reprot", "no such file or command"]);
}

#[test]
fn a_silent_program_keeps_its_status_and_is_explained() {
    let here = Scratch::new();
    output(here.command(&["record", "--", "sh", "-c", "exit 7"]).env("API_TOKEN", "hunter2"))
        .fails(7, &["no OpenCL, CUDA, Vulkan, NVTX or ITT call was seen", "uses none"]);
    assert!(!std::fs::read(here.path("run.kscope")).unwrap().windows(7).any(|text| text == b"hunter2"));
}

#[test]
fn fork_handlers_cancellation_and_thread_exits_harm_nothing() {
    let here = Scratch::new();
    let mappings: u32 = here
        .record(&["timeout", "-s", "KILL", "60", &here.compile("itt_api"), "rough"])
        .ok()
        .out
        .trim()
        .parse()
        .unwrap();
    assert!(mappings < 200, "each thread left a mapping behind");
    let report = here.json(&["report", "run.kscope", "--by", "task"]);
    assert_eq!(
        ["child", "in a destructor", "handed over"].map(|name| row(&report, name)["count"].as_u64()),
        [3, 480, 1].map(Some)
    );
    assert_eq!(warning_codes(&report), ["events_dropped"], "only those of the fork handlers");
}

#[test]
fn a_foreign_folder_with_a_journals_name_is_left_alone() {
    let here = Scratch::new();
    std::fs::copy(recording("known_work"), here.path("run.kscope")).unwrap();
    std::fs::create_dir(here.path("run.kscope.journal")).unwrap();
    here.write("run.kscope.journal/system.journal", "someone else's");
    assert_eq!(row(&here.json(&["report", "run.kscope"]), "tiny")["count"], 4000);
    here.record(&["true"]).fails(1, &["cannot create", "run.kscope.journal"]);
    assert_eq!(here.read("run.kscope.journal/system.journal"), "someone else's");
}
