//! Recording from the window, and following a recording that a terminal started.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use eframe::egui::{Key, Modifiers, vec2};
use kernscope::ui::Store;
use kernscope_formats::Trace;

use crate::driver::{KERNSCOPE, Window, recording};
use crate::sshd::Server;

const PYTHON: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/.venv/bin/python");
/// Marks a step for each line of a file, which lasts as many milliseconds as the line says. `crash` does so.
const PROGRAM: &str = "
import ctypes, nvtx, sys, time
orders = open(sys.argv[1])
for _ in range(20000):
    order = orders.readline().strip()
    if order == 'crash':
        ctypes.string_at(0)
    elif order:
        with nvtx.annotate('step'):
            time.sleep(int(order) / 1000)
    else:
        time.sleep(0.01)
";

fn order(folder: &Path, lines: &str) {
    std::fs::write(folder.join("steps.py"), PROGRAM).unwrap();
    let mut file = std::fs::File::options().create(true).append(true).open(folder.join("the orders")).unwrap();
    std::io::Write::write_all(&mut file, lines.as_bytes()).unwrap();
}

fn steps(window: &Window) -> u64 {
    let groups = window.0.state().session.iter().flat_map(|session| session.side().run.trace.groups());
    groups.filter(|group| group.name == "step").map(|group| group.finished).sum()
}

fn start(window: &mut Window, folder: &Path, program: &str) {
    window.hold(Modifiers::COMMAND, Key::R);
    window.write(program);
    window.type_in("Arguments", "steps.py 'the orders'");
    window.type_in("Working folder", folder.to_str().unwrap());
    window.click("None");
    window.click("Start");
}

/// A script in `folder` that runs kernscope with a variable set.
fn kernscope_with(folder: &Path, variable: &str, value: &str) -> PathBuf {
    // Written by another process: a file that one of our threads has open cannot be run.
    let script = format!("#!/bin/sh\n{variable}='{value}' exec '{KERNSCOPE}' \"$@\"\n");
    let write = ["-c", "printf %s \"$0\" >kernscope && chmod +x kernscope", &script];
    assert!(Command::new("sh").args(write).current_dir(folder).status().unwrap().success());
    folder.join("kernscope")
}

fn has_ended(window: &Window) -> bool {
    !window.has("Recording ") && !window.has("Stopping ") && !window.has("|live|") && !window.0.state().is_busy()
}

#[test]
fn a_recording_is_started_followed_and_stopped() {
    let (folder, mut window) = (tempfile::tempdir().unwrap(), Window::open(&[]));
    order(folder.path(), "5\n5\n5\n");
    start(&mut window, folder.path(), PYTHON);
    window.until("three steps", |window| steps(window) == 3);
    order(folder.path(), "5\n5\n");
    window.until("five steps", |window| steps(window) == 5);
    window.settle();
    window.shows(&["Recording run.kscope", "|live|", "Track main"]);
    assert!(window.session().view.covers(window.session().extent()), "the view keeps up");
    window.click("Stop");
    window.until("the end", has_ended);
    window.shows(&["Recorded "]);
    let saved = Trace::open(folder.path().join("run.kscope")).unwrap();
    assert_eq!((saved.groups().find(|group| group.name == "step").unwrap().count, steps(&window)), (5, 5));
}

#[test]
fn a_recording_on_another_machine_is_followed_through_a_lost_connection_and_stopped() {
    let (folder, server) = (tempfile::tempdir().unwrap(), Server::start(""));
    let mut window = Window::recording_with(&[], kernscope_with(folder.path(), "PATH", &server.search_path()));
    let (there, output) = (server.home(""), folder.path().join("run.kscope"));
    order(&there, "5\n5\n5\n");
    window.hold(Modifiers::COMMAND, Key::R);
    window.type_in("Host", "server");
    window.type_in("Program", "sh");
    window.type_in("Arguments", r#"-c 'exec "$PYTHON" steps.py "the orders"'"#);
    window.type_in("Variables", &format!("PYTHON={PYTHON}"));
    window.type_in("Save as", output.to_str().unwrap());
    window.click("None");
    window.click("Start");
    window.until("three steps", |window| steps(window) == 3);
    server.drop_connection();
    order(&there, "5\n5\n");
    window.until("five steps", |window| steps(window) == 5);
    window.shows(&["Recording run.kscope", "|live|"]);
    window.click("Stop");
    window.until("the end", has_ended);
    window.shows(&["Recorded "]);
    assert_eq!((window.session().side().run.trace.path(), steps(&window)), (&*output, 5));
}

#[test]
fn variables_reach_the_program_and_its_output_outlasts_it() {
    let folder = tempfile::tempdir().unwrap();
    let settings = folder.path().join("window.json");
    let mut window = Window::with(&[], Store::at(settings.clone()), vec2(1440.0, 900.0), 1.0);
    std::fs::write(folder.path().join("steps.py"), "import os; print(os.environ['TOKEN'][::-1])").unwrap();
    window.hold(Modifiers::COMMAND, Key::R);
    window.type_in("Variables", "TOKEN=drowssap-eht");
    window.click("Cancel");
    start(&mut window, folder.path(), PYTHON);
    window.until("the end", |window| window.has("Recorded ") && has_ended(window));
    window.click("Output");
    window.shows(&["|the-password|"]);
    drop(window);
    for file in [settings, folder.path().join("run.kscope")] {
        let bytes = std::fs::read(&file).unwrap();
        assert!(bytes.windows(8).any(|text| text == b"steps.py"), "{file:?} has the command");
        assert!(!bytes.windows(8).any(|text| text == b"drowssap"), "{file:?} has the variable");
    }
}

#[test]
fn catch_a_rare_stall_in_a_job_that_is_killed() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.kscope");
    order(folder.path(), "2\n2\n2\n");
    let mut terminal = Command::new(KERNSCOPE);
    terminal.args(["record", "--counters=none", "--", PYTHON, "steps.py", "the orders"]).current_dir(&folder);
    let mut job =
        std::os::unix::process::CommandExt::process_group(&mut terminal, 0).stderr(Stdio::null()).spawn().unwrap();
    Window::open(&[]).until("the journal", |_| kernscope_capture::has_journal(&path));
    let mut window = Window::open(std::slice::from_ref(&path));
    window.until("three steps", |window| steps(window) == 3);
    order(folder.path(), "1500\n2\n2\n");
    window.until("six steps", |window| steps(window) == 6);

    assert!(Command::new("sh").args(["-c", &format!("kill -9 -{}", job.id())]).status().unwrap().success());
    job.wait().unwrap();
    window.until("the recovered trace", has_ended);
    window.press(Key::X);
    window.shows(&["Worst: step 4", "step 4|1.5"]);
    window.click("Warnings");
    window.shows(&["recovered|1|the recording was interrupted"]);
    assert!(path.exists() && steps(&window) == 6);
}

#[test]
fn a_crash_and_a_missing_program_leave_the_open_run_whole() {
    let (folder, mut window) = (tempfile::tempdir().unwrap(), Window::on_kernels(&[recording("known_work")]));
    start(&mut window, folder.path(), "no-such-program");
    window.until("the refusal", |window| window.has("Nothing was recorded"));
    window.shows(&["no-such-program", "triad|13.97 ms"]);

    order(folder.path(), "2\n2\ncrash\n");
    window.hold(Modifiers::COMMAND, Key::R);
    window.type_in("Program", PYTHON);
    window.press(Key::Enter);
    window.until("the crash", |window| window.has("The program died of SIGSEGV") && has_ended(window));
    assert_eq!((window.session().sides.len(), steps(&window)), (2, 2));
    window.hold(Modifiers::COMMAND, Key::W);
    window.shows(&["known_work.kscope", "triad|13.97 ms"]);
}

#[test]
fn a_program_that_is_slow_to_fail_never_takes_the_place_of_the_open_run() {
    let folder = tempfile::tempdir().unwrap();
    let shim = folder.path().join("slow_start.so");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/slow_start.c");
    assert!(Command::new("cc").args(["-shared", "-fPIC", source, "-o"]).arg(&shim).status().unwrap().success());

    let kernscope = kernscope_with(folder.path(), "LD_PRELOAD", shim.to_str().unwrap());
    let mut window = Window::recording_with(&[recording("known_work")], kernscope);
    let began = std::time::Instant::now();
    start(&mut window, folder.path(), "no-such-program");
    window.until("the refusal", |window| {
        assert_eq!(window.session().sides.len(), 1);
        window.has("Nothing was recorded")
    });
    assert!(began.elapsed().as_secs() >= 3, "the start was not held up");
    window.shows(&["no-such-program", "735.4 µs|triad"]);
}
