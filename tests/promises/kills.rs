//! `kill -9` at random moments, and Ctrl+C.

use std::io::{Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use kernscope_formats::{Progress, Status, Trace};

use crate::*;

const KILLS: usize = 200;
const TASKS: u64 = 20_000;
const ENDS_BY_ITSELF: [&str; 2] = ["counted", "20000"];
const AWAITS_ITS_KILL: [&str; 2] = ["until killed", "60000"];

#[derive(Clone, Copy, Debug)]
enum Victim {
    Program,
    Recorder,
    Both,
    /// The recorder, once the program has ended and the trace is being built.
    Builder,
    /// The command that builds the trace of a recorder that was killed.
    Recovery,
}

/// The program's process id and the tasks that it has ended, as it wrote them down itself.
pub fn progress(here: &Scratch) -> [u64; 2] {
    let bytes = std::fs::read(here.path("progress")).unwrap();
    [0, 8].map(|at| u64::from_ne_bytes(bytes[at..at + 8].try_into().unwrap()))
}

pub fn wait_until(mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !holds() {
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::sleep(Duration::from_micros(100));
    }
}

/// Returns once the program has ended `ended` tasks.
fn start(here: &Scratch, [trial, tasks]: [&str; 2], ended: u64) -> Child {
    std::fs::remove_file(here.path("run.kscope")).ok();
    here.write("progress", [0; 16]);
    let mut recorder = here.command(&["record", "--counters", "none", "--", "./trials", trial, tasks]);
    let recorder = recorder.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| progress(here)[1] >= ended);
    recorder
}

#[allow(unsafe_code)]
pub fn kill_program(here: &Scratch) {
    // SAFETY: a plain system call, on a program that runs until it is killed.
    unsafe { libc::kill(progress(here)[0] as i32, libc::SIGKILL) };
}

/// Waits for the recorder and the program, and gives whether the recorder died of its signal.
pub fn wait_for_both(here: &Scratch, mut recorder: Child) -> bool {
    recorder.stdout.take().unwrap().read_to_end(&mut Vec::new()).unwrap();
    let state = || std::fs::read_to_string(format!("/proc/{}/stat", progress(here)[0]));
    let was_killed = recorder.wait().unwrap().signal().is_some();
    wait_until(|| state().ok().is_none_or(|state| state.contains(") Z ")));
    was_killed
}

/// Gives whether the victim was still alive to be killed.
fn kill(here: &Scratch, victim: Victim, build_time: Duration, random: &mut fastrand::Rng) -> bool {
    let (early, in_the_build) = (random.u64(1..TASKS), build_time.mul_f64(random.f64()));
    let (trial, ended) = match victim {
        Victim::Program | Victim::Both => (AWAITS_ITS_KILL, early),
        Victim::Recorder | Victim::Recovery => (ENDS_BY_ITSELF, early),
        Victim::Builder => (ENDS_BY_ITSELF, TASKS),
    };
    let mut recorder = start(here, trial, ended);
    match victim {
        Victim::Program => {
            kill_program(here);
            return recorder.wait().unwrap().code() == Some(128 + 9);
        }
        Victim::Both => kill_program(here),
        Victim::Builder => std::thread::sleep(in_the_build),
        Victim::Recorder | Victim::Recovery => {}
    }
    recorder.kill().unwrap();
    let was_killed = wait_for_both(here, recorder);
    let Victim::Recovery = victim else { return was_killed };
    let mut recovery =
        here.command(&["report", "run.kscope"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    std::thread::sleep(in_the_build);
    recovery.kill().unwrap();
    recovery.wait().unwrap().signal().is_some()
}

fn finished_tasks(trace: &Trace) -> u64 {
    trace.verify().unwrap();
    trace.spans().filter(|span| span.status() == Status::Finished).count() as u64
}

#[test]
fn kills_at_random_moments_lose_no_finished_event_and_leave_no_half_file() {
    let (here, mut random) = (with_trials(), fastrand::Rng::with_seed(9));
    let (mut recorder, ended) = (start(&here, ENDS_BY_ITSELF, TASKS), Instant::now());
    recorder.wait().unwrap();
    let (build_time, output) = (ended.elapsed(), here.path("run.kscope"));

    let victims = [Victim::Program, Victim::Recorder, Victim::Builder, Victim::Both, Victim::Recovery];
    for victim in victims.into_iter().cycle().take(KILLS) {
        let mut has_landed = false;
        while !has_landed {
            has_landed = kill(&here, victim, build_time, &mut random);
            // The program writes its count after the event, so it can be one behind.
            let expected = progress(&here)[1]..=progress(&here)[1] + 1;
            if output.exists() {
                assert!(expected.contains(&finished_tasks(&Trace::open(&output).unwrap())), "{victim:?}");
            }
            let trace = kernscope::load::trace(std::slice::from_ref(&output), &Progress::default()).unwrap();
            assert!(expected.contains(&finished_tasks(&trace)), "{victim:?}");
            assert!(output.exists() && !here.path("run.kscope.journal").exists(), "{victim:?}");
        }
    }
}

#[test]
fn ctrl_c_in_a_terminal_finishes_the_trace() {
    let here = with_trials();
    let line =
        format!("exec {KERNSCOPE} record --counters none -- sh -c './trials tasks 500; touch ready; exec sleep 100'");
    // Tests that were started in the background inherit an ignored SIGINT.
    let mut terminal = here.program("env", &["--default-signal=INT", "script", "-qec", &line, "/dev/null"]);
    let mut terminal = terminal.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    wait_until(|| here.path("ready").exists());
    let mut keyboard = terminal.stdin.take().unwrap();
    keyboard.write_all(b"\x03").unwrap();
    assert_eq!(terminal.wait().unwrap().code(), Some(128 + 2));
    let trace = Trace::open(here.path("run.kscope")).unwrap();
    assert_eq!((finished_tasks(&trace), trace.warnings().len()), (500, 0));
}
