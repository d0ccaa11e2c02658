//! Journals and the collector in a folder that other users share, and what an export tells of the machine.

use std::fs;
use std::os::unix::fs::{PermissionsExt, chown, symlink};

use kernscope_formats::{Args, Builder, FrameKind, Kind, Label, StackFrame, TimeRange, TrackKind, Value};

use crate::*;

const NOBODY: u32 = 65534;

fn shared(here: &Scratch, mode: u32) {
    fs::set_permissions(here.path(""), PermissionsExt::from_mode(mode)).unwrap();
}

/// Leaves a whole journal of five tasks in the folder `theirs`, and the user's own trace of three in `run.kscope`.
fn with_two_runs() -> Scratch {
    let here = with_trials();
    here.record(&["sh", "-c", "./trials tasks 5; cp -r run.kscope.journal theirs"]).ok();
    here.record(&["./trials", "tasks", "3"]).ok();
    shared(&here, 0o1777);
    here
}

fn assert_not_deceived(here: &Scratch) {
    let files = || fs::read_dir(here.path("run.kscope.journal")).unwrap().count();
    let before = files();
    assert_eq!(here.dump(&["run.kscope"]).having("name", "done").len(), 3);
    here.record(&["touch", "ran"]).fails(1, &["cannot create", "run.kscope.journal"]);
    assert_eq!(here.dump(&["run.kscope.journal"]).having("name", "done").len(), 5, "it opens when asked for by name");
    assert_eq!(here.dump(&["run.kscope"]).having("name", "done").len(), 3);
    assert!(files() == before && !here.path("ran").exists());
}

#[test]
fn only_the_user_can_read_the_journals_and_the_collector() {
    let here = with_trials();
    shared(&here, 0o1777);
    let list = "./trials tasks 1; stat -c %a run.kscope.journal $KERNSCOPE_INJECTION run.kscope.journal/*.journal";
    let script = format!("umask 0; exec {KERNSCOPE} record --counters none -- sh -c '{list}'");
    assert_eq!(output(&mut here.program("sh", &["-c", &script])).ok().out, "700\n500\n600\n600\n");
}

#[test]
fn the_collector_is_not_left_where_others_could_swap_it() {
    let here = Scratch::new();
    shared(&here, 0o777);
    let printed =
        here.record(&["sh", "-c", "dirname $KERNSCOPE_INJECTION; stat -c %a $(dirname $KERNSCOPE_INJECTION)"]).ok().out;
    let (folder, mode) = printed.split_once('\n').unwrap();
    assert!(
        !Path::new(folder).starts_with(here.path("")) && mode == "700\n" && !Path::new(folder).exists(),
        "{printed}"
    );
}

#[test]
fn a_link_in_the_outputs_place_is_replaced_and_not_followed() {
    let here = Scratch::new();
    here.write("precious", "mine");
    symlink("precious", here.path("run.kscope")).unwrap();
    here.record(&["true"]).ok();
    assert!(here.read("precious") == "mine" && !here.path("run.kscope").is_symlink());
}

#[test]
fn a_link_in_the_journals_place_is_not_followed() {
    let here = with_two_runs();
    symlink("theirs", here.path("run.kscope.journal")).unwrap();
    assert_not_deceived(&here);
}

#[test]
#[ignore = "gives a folder to another user, which needs root"]
fn another_users_journal_does_not_replace_the_trace() {
    let here = with_two_runs();
    chown(here.path("theirs"), Some(NOBODY), None).unwrap();
    fs::rename(here.path("theirs"), here.path("run.kscope.journal")).unwrap();
    assert_not_deceived(&here);
}

#[test]
fn without_host_details_no_folder_is_left_in_the_bytes() {
    let here = Scratch::new();
    let mut builder = Builder::create(here.path("run.kscope")).unwrap();
    builder.properties_mut().insert("command".into(), "python /home/secret/train.py".into());
    let thread = builder.track(None, TrackKind::Thread, "main");
    let script = StackFrame::new(FrameKind::Python, "step").at("/home/secret (old)/train.py", Some(31));
    let native = StackFrame::new(FrameKind::Native, "(lambda at /home/secret/op.cpp:3)").at("secret/op.cpp", Some(3));
    let outer = builder.stack(None, &script);
    let stack = builder.stack(Some(outer), &native.in_library("/opt/secret/libop.so"));
    let call = Label::new(builder.intern("launch"), Kind::Call).with_stack(Some(stack));
    let mut args = Args::default();
    args.push(builder.intern("kernel_file"), "/tmp/secret/kernel.py");
    args.push(builder.intern("frames"), Value::Json(r#"[{"file":"C:\\secret\\a.py"}]"#));
    let python = builder.intern("python_function");
    let names = [
        "/home/secret (old)/train.py(31): step",
        "secret/net.py(7): forward",
        "load (/home/secret/data.py:2)",
        "/secret/site-packages/torch/a.py(1): f",
    ];
    let frames = names.map(|name| Label::new(builder.intern(name), Kind::Task).with_category(python));
    for label in frames.into_iter().chain([call]) {
        let label = builder.label(label);
        builder.span(thread, label, TimeRange::new(0, 10), &args);
    }
    builder.finish().unwrap();

    let tells = |name| fs::read(here.path(name)).unwrap().windows(6).any(|bytes| bytes == b"secret");
    for name in ["shared.kscope", "shared.json", "shared.pftrace"] {
        here.run(&["convert", "run.kscope", "-o", name]).ok();
        assert!(tells(name), "{name}");
        here.run(&["convert", "run.kscope", "--without-host-details", "-o", name]).ok();
        assert!(!tells(name), "{name}");
    }
    let listed = here.run(&["dump", "--host-details", "run.kscope"]).ok().out;
    let command = r#"{"place":"run","key":"command","text":"python /home/secret/train.py"}"#;
    for text in names.into_iter().chain([command, "/opt/secret/libop.so", "/tmp/secret/kernel.py", "a.py"]) {
        assert!(listed.contains(text), "{text} is not in {listed}");
    }
    assert!(listed.lines().all(|line| line.contains("secret")), "{listed}");
    assert_eq!(here.run(&["dump", "--host-details", "shared.kscope"]).ok().out, "");

    let events = here.dump(&["shared.kscope"]);
    assert_eq!(events.having("function", "step")[0]["file"], "train.py");
    for name in ["train.py(31): step", "net.py(7): forward", "load (data.py:2)", "torch/a.py(1): f"] {
        assert_eq!(events.one(name)["args"]["kernel_file"], "kernel.py");
    }
}
