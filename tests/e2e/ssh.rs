//! `record --ssh`, against OpenSSH on loopback.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::process::{Child, Command};

use serde_json::Value;

use crate::sshd::{Server, signal, until};
use crate::support::*;

/// Marks and prints a step for each file `go-N` that appears, and ends at `end`. It counts its interrupts.
const STEPS: &str = "
import nvtx, os, signal, sys, time
signal.signal(signal.SIGINT, lambda *_: print('interrupted', flush=True))
print('ready', flush=True)
step = 1
deadline = time.time() + 300
while time.time() < deadline:
    if os.path.exists(f'go-{step}'):
        with nvtx.annotate('step'):
            pass
        print('step', step, flush=True)
        open(f'done-{step}', 'w').close()
        step += 1
    elif os.path.exists('end'):
        sys.exit(7)
    time.sleep(0.01)
";

struct Laptop {
    here: Scratch,
    server: Server,
}

impl Laptop {
    fn new(login: &str) -> Self {
        Self { here: Scratch::new(), server: Server::start(login) }
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = self.here.command(args);
        command.env("PATH", self.server.search_path());
        command
    }

    fn run(&self, args: &[&str]) -> Output {
        output(&mut self.command(args))
    }

    fn recorder(&self, args: &[&str]) -> Command {
        self.command(&[&["record", "--ssh", "server", "--counters=none"], args].concat())
    }

    fn record(&self, args: &[&str]) -> Output {
        output(&mut self.recorder(args))
    }

    /// Starts it as a shell starts a job, and waits until it has printed `ready`.
    fn start(&self, args: &[&str]) -> Child {
        let file = |name| File::create(self.here.path(name)).unwrap();
        let mut command = self.recorder(args);
        kernscope::process::set_apart(command.stdout(file("out")).stderr(file("err")));
        let client = command.spawn().unwrap();
        self.sees("ready\n");
        client
    }

    fn start_steps(&self, flags: &[&str]) -> Child {
        self.start(&[flags, &["--", &python(), "-c", STEPS]].concat())
    }

    fn sees(&self, text: &str) {
        until(text, || self.here.read("out").contains(text));
    }

    fn step(&self, number: u32) {
        File::create(self.server.home(&format!("go-{number}"))).unwrap();
        until("the step", || self.server.home(&format!("done-{number}")).exists());
    }

    fn end(&self) {
        File::create(self.server.home("end")).unwrap();
    }

    fn steps_in(&self, trace: &str) -> Value {
        row(&self.here.json(&["report", trace, "--by", "task"]), "step")["count"].clone()
    }

    #[track_caller]
    fn assert_tidy(&self) {
        let jobs = self.server.home(".local/state/kernscope/jobs").read_dir().into_iter().flatten();
        assert_eq!((jobs.count(), self.here.path("run.kscope.remote").exists()), (0, false));
    }
}

#[test]
fn arguments_and_output_arrive_exactly_in_spite_of_a_chatty_login() {
    let laptop = Laptop::new("echo Welcome; printf 'no newline'; (while printf chatter; do sleep 0.01; done) &");
    let words = ["two words", "", "it's \"quoted\"", "a\nb", "*", "$HOME `id` !!", "\\", "--output", "~", "é"];
    let words = Vec::from_iter(words.map(str::as_bytes).into_iter().chain([&b"\xff\xfe"[..]]));
    let script =
        r#"printf '%s\0' "$@"; head -c 3000000 /dev/zero; echo first >&2; echo complaint >/dev/stderr; exit 3"#;
    let mut recorder = laptop.recorder(&["--", "sh", "-c", script, "sh"]);
    let done = recorder.args(words.iter().map(|word| OsStr::from_bytes(word))).output().unwrap();
    let said = String::from_utf8_lossy(&done.stderr);
    assert_eq!(done.status.code(), Some(3), "{said}");
    assert!(done.stdout == [words.join(&0), vec![0; 3_000_001]].concat(), "the output differs");
    assert!(
        said.contains("first\ncomplaint\n") && said.contains("wrote run.kscope") && !said.contains("jobs"),
        "{said}"
    );
    laptop.run(&["check", "run.kscope"]).ok();
    laptop.assert_tidy();
}

#[test]
fn flags_are_passed_on_and_the_recording_is_steered_and_looked_at_from_here() {
    let laptop = Laptop::new("");
    let mut client = laptop.start_steps(&["--paused", "--stacks", "none", "--vulkan=draws,barriers"]);
    laptop.step(1);
    laptop.run(&["control", "run.kscope", "start"]).ok();
    laptop.step(2);
    assert_eq!(laptop.steps_in("run.kscope"), 1);
    laptop.step(3);
    assert_eq!(laptop.steps_in("run.kscope"), 2);
    laptop.run(&["control", "run.kscope", "save", "-o", "so-far.kscope"]).ok();
    laptop.run(&["control", "run.kscope", "fetch"]).fails(1, &["following run.kscope already"]);
    laptop.record(&["true"]).fails(1, &["still being recorded"]);
    laptop.step(4);
    laptop.run(&["control", "run.kscope", "stop"]).ok();
    laptop.step(5);
    laptop.end();
    assert_eq!(client.wait().unwrap().code(), Some(7));
    assert_eq!([laptop.steps_in("so-far.kscope"), laptop.steps_in("run.kscope")], [2, 3]);
    laptop.assert_tidy();
}

#[test]
fn a_dropped_connection_is_made_again_and_no_line_is_lost_or_repeated() {
    let laptop = Laptop::new("");
    let mut client = laptop.start_steps(&[]);
    laptop.step(1);
    laptop.sees("step 1\n");
    laptop.server.drop_connection();
    laptop.step(2);
    laptop.end();
    assert_eq!(client.wait().unwrap().code(), Some(7));
    assert_eq!(laptop.here.read("out"), "ready\nstep 1\nstep 2\n");
    assert!(laptop.here.read("err").contains("the connection to server was lost"));
    assert_eq!(laptop.steps_in("run.kscope"), 2);
    laptop.assert_tidy();
}

#[test]
fn a_recording_outlives_its_client_and_is_fetched_later() {
    let laptop = Laptop::new("");
    let mut client = laptop.start_steps(&[]);
    laptop.step(1);
    signal("KILL", &format!("-{}", client.id()));
    client.wait().unwrap();
    laptop.step(2);
    laptop.end();
    let advice = ["still on server", "`kernscope control run.kscope fetch`"];
    laptop.run(&["summary", "run.kscope"]).fails(1, &advice);
    laptop.here.record(&["true"]).fails(1, &advice);

    let fetched = laptop.run(&["control", "run.kscope", "fetch"]);
    assert_eq!((fetched.status, &fetched.out[..]), (Some(7), "ready\nstep 1\nstep 2\n"), "{}", fetched.err);
    assert_eq!(laptop.steps_in("run.kscope"), 2);
    laptop.assert_tidy();
}

#[test]
fn ctrl_c_reaches_each_process_once_and_termination_ends_the_program() {
    let laptop = Laptop::new("");
    let mut client = laptop.start(&["--", "sh", "-c", r#"trap : INT; "$0" -c "$1"; echo $?"#, &python(), STEPS]);
    // As a terminal does: to the client, and to its ssh.
    signal("INT", &format!("-{}", client.id()));
    laptop.sees("interrupted\n");
    laptop.step(1);
    laptop.end();
    assert_eq!(client.wait().unwrap().code(), Some(0));
    assert_eq!(laptop.here.read("out"), "ready\ninterrupted\nstep 1\n7\n");
    assert!(!laptop.here.read("err").contains("lost"));

    for (name, code) in [("INT", 130), ("TERM", 143)] {
        std::fs::remove_file(laptop.here.path("run.kscope")).unwrap();
        let mut client = laptop.start(&["--", "sh", "-c", "echo ready; exec sleep 300"]);
        signal(name, &format!("-{}", client.id()));
        assert_eq!(client.wait().unwrap().code(), Some(code));
        laptop.run(&["check", "run.kscope"]).ok();
    }
    laptop.assert_tidy();
}

#[test]
fn a_killed_recorders_journal_comes_back_with_the_files_of_triggers() {
    let laptop = Laptop::new("");
    std::fs::create_dir(laptop.server.home("my work")).unwrap();
    laptop.here.write("run.hang-1.kscope", "an earlier one");
    let program = "
import glob, nvtx, os, time
print(os.path.basename(os.getcwd()))
while not glob.glob(os.environ['KERNSCOPE_JOURNAL'] + '/../run.hang-1.kscope'):
    for _ in range(20):
        with nvtx.annotate('step'):
            time.sleep(0.005)
    time.sleep(3)
os.kill(os.getppid(), 9)
";
    let done = laptop.record(&["--ssh-folder=~/my work", "--keep=4s", "--trigger=hang", &python(), "-c", program]);
    assert_eq!((done.status, &done.out[..]), (Some(137), "my work\n"), "{}", done.err);
    assert!(warning_codes(&laptop.here.json(&["report", "run.kscope"])).contains(&"recovered"));
    assert!(laptop.steps_in("run.hang-2.kscope").as_u64().unwrap() > 0);
    assert_eq!(laptop.here.read("run.hang-1.kscope"), "an earlier one");
    laptop.assert_tidy();
}

#[test]
fn a_daemon_that_keeps_its_output_open_holds_nothing_up_and_can_still_print() {
    let laptop = Laptop::new("");
    let daemon = "for _ in $(seq 3000); do [ -e end ] && echo late && touch survived && break; sleep 0.1; done &";
    assert!(laptop.record(&["--", "sh", "-c", daemon]).ok().err.contains("processes_still_running"));
    laptop.end();
    until("the daemon", || laptop.server.home("survived").exists());
    laptop.assert_tidy();
}

#[test]
fn each_refusal_names_its_fix_and_leaves_an_earlier_trace() {
    let laptop = Laptop::new("");
    laptop.here.write("run.kscope", "an earlier one");
    laptop.record(&["no-such-program"]).fails(1, &["cannot run no-such-program"]);
    laptop.record(&["--ssh-folder=nowhere", "true"]).fails(1, &["on server: ", "nowhere is not a folder"]);
    laptop.record(&["-o", "nowhere/run.kscope", "true"]).fails(1, &["nowhere/run.kscope"]);
    laptop.run(&["record", "--ssh=-V", "true"]).fails(1, &["`-V` is not a host"]);
    laptop.run(&["record", "--ssh=nobody-at-all@server", "true"]).fails(1, &["could not connect", "denied"]);

    std::fs::rename(laptop.server.home(".local/bin"), laptop.server.home("it's a venv")).unwrap();
    laptop.record(&["true"]).fails(1, &["not installed on server", "pip", "--ssh-kernscope"]);
    laptop.record(&["--ssh-kernscope=venv/kernscope", "true"]).fails(1, &["server has no program venv/kernscope"]);
    laptop.record(&["--ssh-kernscope=/bin/false", "true"]).fails(1, &["did not answer"]);
    assert_eq!(laptop.here.read("run.kscope"), "an earlier one");

    laptop.record(&["--ssh-kernscope=~/it's a venv/kernscope", "true"]).ok();
    laptop.assert_tidy();
}
