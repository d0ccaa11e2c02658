//! The real binary in a real window, on an X server of the test's own.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

fn until<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let found = (0..600).find_map(|_| {
        std::thread::sleep(Duration::from_millis(200));
        attempt()
    });
    found.unwrap_or_else(|| panic!("never saw {what}"))
}

#[test]
fn record_open_shows_clpeak_and_answers_keys() {
    let folder = tempfile::tempdir().unwrap();
    let mut server = Command::new("Xvfb");
    server.args(["-displayfd", "1", "-screen", "0", "1440x900x24", "-fbdir"]).arg(folder.path()).stdout(Stdio::piped());
    let (mut server, mut number) = (Running(server.spawn().expect("`tests/run` installs Xvfb")), String::new());
    BufReader::new(server.0.stdout.as_mut().unwrap()).read_line(&mut number).unwrap();
    let command = |program: &str, args: &[&str]| {
        let mut command = Command::new(program);
        command
            .args(args)
            .current_dir(&folder)
            .env("DISPLAY", format!(":{}", number.trim()))
            .env_remove("WAYLAND_DISPLAY");
        command.env("XDG_CONFIG_HOME", folder.path()).env("XDG_RUNTIME_DIR", folder.path());
        command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
        command
    };
    let xdotool = |args: &[&str]| String::from_utf8(command("xdotool", args).output().unwrap().stdout).unwrap();
    let mut recorder =
        command(env!("CARGO_BIN_EXE_kernscope"), &["record", "--open", "--", "clpeak", "--kernel-latency"]);
    let mut app = Running(recorder.stdout(Stdio::null()).spawn().unwrap());
    let window = until("the window", || {
        xdotool(&["search", "--onlyvisible", "--name", "^run.kscope .* kernscope$"]).lines().next().map(str::to_owned)
    });

    // The server keeps its screen in this file, as 4 bytes a pixel at the end.
    let screen = || std::fs::read(folder.path().join("Xvfb_screen0")).unwrap();
    let colourful = |screen: &[u8]| {
        screen.rchunks_exact(4).take(1440 * 900).filter(|pixel| pixel[0].abs_diff(pixel[2]) > 60).count()
    };
    let before = until("kernels and counters", || Some(screen()).filter(|screen| colourful(screen) > 3000));
    xdotool(&["windowfocus", "--sync", &window, "key", "w", "w", "w", "w"]);
    until("the view zoom", || (screen().iter().zip(&before).filter(|(a, b)| a != b).count() > 20_000).then_some(()));
    assert!(app.0.try_wait().unwrap().is_none() && folder.path().join("run.kscope").exists());
}
