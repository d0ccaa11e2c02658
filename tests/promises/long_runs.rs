//! Recordings that are bounded, paused, saved from outside, or kept on another disk.

use std::os::unix::fs::MetadataExt;
use std::process::{Child, Stdio};
use std::time::Duration;

use kernscope_capture::Live;
use kernscope_formats::{Progress, Status, Trace};

use crate::kills::{kill_program, progress, wait_for_both, wait_until};
use crate::*;

const ENDLESS: &str = "1000000000";

fn start(here: &Scratch, flags: &[&str], tasks: &str) -> Child {
    here.write("progress", [0; 16]);
    let mut recorder =
        here.command(&[&["record", "--counters", "none"], flags, &["--", "./trials", "numbered", tasks]].concat());
    recorder.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap()
}

fn script(here: &Scratch, flags: &[&str], words: &[&str]) -> Output {
    here.run(&[&["record", "--counters", "none"], flags, &["--", "./trials", "script"], words].concat()).ok()
}

fn open(here: &Scratch, name: &str) -> Trace {
    kernscope::load::trace(&[here.path(name)], &Progress::default()).unwrap()
}

fn has_warning(trace: &Trace, code: &str) -> bool {
    trace.warnings().iter().any(|warning| warning.code == code)
}

/// The first and the last number in the trace, once it is known to have every task between them.
fn numbers(trace: &Trace) -> [u64; 2] {
    let counter = trace.counter_ids().find(|&id| trace.counter(id).name == "number").unwrap();
    let samples = trace.samples(counter);
    let numbers = Vec::from_iter((0..samples.len()).map(|index| samples.value(index).to_f64() as u64));
    assert!(numbers.windows(2).all(|pair| pair[1] == pair[0] + 1));
    let tasks = trace.spans().filter(|span| span.name() == "done").count();
    assert!(tasks.abs_diff(numbers.len()) <= 1, "{tasks} tasks for {} numbers", numbers.len());
    assert!(!["end_without_start", "journal_damaged"].iter().any(|code| has_warning(trace, code)));
    [numbers[0], numbers[numbers.len() - 1]]
}

fn journal_bytes(here: &Scratch) -> u64 {
    let files = std::fs::read_dir(here.path("run.kscope.journal")).into_iter().flatten().flatten();
    let journals = files.filter(|file| file.path().extension().is_some_and(|extension| extension == "journal"));
    journals.filter_map(|file| file.metadata().ok()).map(|file| file.blocks() * 512).sum()
}

fn residues(here: &Scratch) -> usize {
    let files = std::fs::read_dir(here.path("run.kscope.journal")).into_iter().flatten().flatten();
    files.filter(|file| file.path().extension().is_some_and(|extension| extension == "residue")).count()
}

#[test]
fn keep_leaves_the_latest_stretch_whole_with_its_sums_and_the_task_around_it() {
    let here = with_trials();
    assert!(start(&here, &["--keep", "1s"], "150000").wait().unwrap().success());
    let trace = open(&here, "run.kscope");
    let [first, last] = numbers(&trace);
    assert!(first > 1 && last == 150_000 && trace.range().duration() >= 1_000_000_000, "{first} {last}");
    let all = trace.spans().find(|span| span.name() == "all").unwrap();
    assert_eq!((all.status(), all.range().start), (Status::Unfinished, trace.range().start));
    assert_eq!(Vec::from_iter(trace.warnings().iter().map(|warning| &warning.code)), ["start_left_out"]);
}

#[test]
fn kills_lose_nothing_inside_the_kept_stretch() {
    let (here, mut random) = (with_trials(), fastrand::Rng::with_seed(4));
    for trial in 0..20 {
        let mut recorder = start(&here, &["--keep", "200ms"], ENDLESS);
        wait_until(|| residues(&here) == 2);
        std::thread::sleep(Duration::from_millis(random.u64(0..100)));
        // The recorder goes first, or it would move the stretch past the program's end.
        recorder.kill().unwrap();
        std::thread::sleep(Duration::from_millis(trial % 2 * 50));
        kill_program(&here);
        wait_for_both(&here, recorder);
        let trace = open(&here, "run.kscope");
        let [first, last] = numbers(&trace);
        assert!(first > 1 && (progress(&here)[1]..=progress(&here)[1] + 1).contains(&last), "{first} {last}");
        assert!(trace.range().duration() >= 190_000_000 && !here.path("run.kscope.journal").exists());
    }
}

#[test]
fn max_size_bounds_the_journal_and_the_trace_and_keeps_the_end() {
    const MOST: u64 = 4_000_000;
    let here = with_trials();
    let mut recorder = start(&here, &["--max-size", "4MB"], "200000");
    while recorder.try_wait().unwrap().is_none() {
        // The headers, and the file system's own tables, come on top.
        assert!(journal_bytes(&here) <= MOST + 65_536);
        std::thread::sleep(Duration::from_millis(5));
    }
    let trace = open(&here, "run.kscope");
    assert!(trace.byte_len() <= MOST && has_warning(&trace, "start_left_out"));
    // A recorder that is starved for long can only count what did not fit.
    assert!(has_warning(&trace, "events_dropped") || numbers(&trace)[1] == 200_000);
    here.run(&["record", "--max-size", "1kB", "--", "true"]).fails(2, &["at least 4MB"]);
    here.run(&["record", "--max-size", "lots", "--", "true"]).fails(2, &["such as 500MB"]);
}

#[test]
fn a_pause_hides_what_begins_in_it_and_leaves_the_nesting_right() {
    let here = with_trials();
    let size = "!test $(du -k --exclude=*.so run.kscope.journal | cut -f1) -lt 500";
    let words = [
        "unseen", "flood", size, "start", "outer", "stop", "hidden", "start", "inner", "end", "end", "last", "end",
        "end", "end",
    ];
    script(&here, &["--paused"], &words);
    let trace = open(&here, "run.kscope");
    let mut spans = Vec::from_iter(trace.spans());
    spans.sort_by_key(|span| span.range().start);
    let [outer, inner, last] = spans[..] else { panic!("{} spans", spans.len()) };
    assert_eq!([outer, inner, last].map(|span| span.name()), ["outer", "inner", "last"]);
    assert!(
        outer.range().covers(last.range()) && inner.range().end <= last.range().start && trace.warnings().is_empty()
    );
    let in_outer = trace.unrecorded().filter(|pause| pause.process.is_none() && outer.range().covers(pause.range));
    assert_eq!(in_outer.count(), 1);

    assert!(script(&here, &["--paused"], &["unseen", "end"]).err.contains("never_started"));
}

#[test]
fn a_pause_does_not_push_out_the_kept_stretch() {
    let here = with_trials();
    script(&here, &["--keep", "3s"], &["early", "end", "stop", "!sleep 4"]);
    assert_eq!(open(&here, "run.kscope").spans().count(), 1);
}

#[test]
fn control_starts_stops_and_saves_from_outside() {
    let here = with_trials();
    let [start, stop, save, over] = ["start", "stop", "save -o part.kscope", "save -o run.kscope 2>refusal || true"]
        .map(|action| format!("!{KERNSCOPE} control run.kscope {action}"));
    script(
        &here,
        &["--paused"],
        &["a", "end", &start, "b", "end", &save, &over, &stop, "c", "end", &start, "d", "end"],
    );
    let names = |name| Vec::from_iter(open(&here, name).spans().map(|span| span.name().to_owned()));
    assert_eq!((names("part.kscope"), names("run.kscope")), (vec!["b".into()], vec!["b".into(), "d".into()]));
    assert!(here.read("refusal").contains("still being recorded"));
    here.run(&["control", "run.kscope", "stop"]).fails(1, &["run.kscope is not being recorded"]);
}

#[test]
fn following_reads_only_the_latest_events_and_saving_reads_all() {
    let here = with_trials();
    let words = ["script", "long", "flood", "flood", "flood", "last", "end", "!touch ready; read line"];
    let mut recorder = here.command(&[&["record", "--counters", "none", "--", "./trials"][..], &words].concat());
    let mut recorder = recorder.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| here.path("ready").exists());
    let mut live = Live::find(&here.path("run.kscope")).unwrap();
    let latest = live.latest(&Progress::default()).unwrap();
    assert!((100_000..1_500_000).contains(&latest.span_count()) && has_warning(&latest, "start_left_out"));
    assert!(["long", "last"].iter().all(|name| latest.groups().any(|group| group.name == *name)));
    recorder.kill().unwrap();
    recorder.wait().unwrap();
}

#[test]
fn a_journal_on_another_disk_is_found_recovered_and_removed() {
    let here = with_trials();
    std::fs::create_dir(here.path("local")).unwrap();
    let local_folders = || std::fs::read_dir(here.path("local")).unwrap().count();
    let interrupt = || {
        let mut recorder = start(&here, &["--journal-folder", "local"], ENDLESS);
        wait_until(|| progress(&here)[1] > 100);
        here.run(&["control", "run.kscope", "save", "-o", "part.kscope"]).ok();
        recorder.kill().unwrap();
        kill_program(&here);
        wait_for_both(&here, recorder);
        assert_eq!((journal_bytes(&here), local_folders()), (0, 1));
    };
    interrupt();
    assert!(numbers(&open(&here, "run.kscope"))[1] >= progress(&here)[1]);
    assert!(local_folders() == 0 && !here.path("run.kscope.journal").exists());

    interrupt();
    let note = here.read("run.kscope.journal/elsewhere");
    here.write("run.kscope.journal/elsewhere", format!("node7\n{}", note.split_once('\n').unwrap().1));
    here.run(&["report", "run.kscope"]).fails(1, &["on node7: open it there"]);
    script(&here, &[], &["later", "end"]);
    here.write("run.recovered-1.kscope.journal/elsewhere", note);
    assert!(numbers(&open(&here, "run.recovered-1.kscope"))[1] >= progress(&here)[1]);
}

#[test]
fn a_trace_that_is_left_for_later_is_saved_whole_when_it_is_opened() {
    let here = with_trials();
    here.run(&["record", "--save-later", "--", "sh", "-c", "./trials tasks 500; exit 3"])
        .fails(3, &["run.kscope.journal"]);
    assert!(!here.path("run.kscope").exists());
    here.run(&["summary", "run.kscope"]).ok();
    let trace = Trace::open(here.path("run.kscope")).unwrap();
    assert!(
        trace.span_count() == 500 && !has_warning(&trace, "recovered") && !here.path("run.kscope.journal").exists()
    );
}
