//! Programs that others wrote, and kernscope's own.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use serde_json::json;

use super::*;

/// An X server of the test's own.
struct Display(Child);

impl Display {
    fn beside(bench: Bench) -> (Self, Bench) {
        let mut server = Command::new("Xvfb");
        server.args(["-displayfd", "1", "-screen", "0", "1280x720x24"]).stdout(Stdio::piped());
        let mut server = Self(server.spawn().expect("`tests/run` installs Xvfb"));
        let mut number = String::new();
        BufReader::new(server.0.stdout.as_mut().unwrap()).read_line(&mut number).unwrap();
        (server, bench.with("DISPLAY", &format!(":{}", number.trim())))
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

#[test]
fn vkcube_gives_its_frames_and_passes_validation() {
    let (_display, bench) = Display::beside(Bench::new());
    let printed = output(&mut bench.recorder(&[], &["vkcube", "--c", "200", "--validate"])).ok();
    assert!(!(printed.out + &printed.err).contains("Validation"), "{}", printed.err);
    let events = bench.events();
    let passes = events.having("kind", "kernel");
    assert_eq!((events.having("kind", "frame").len(), passes.len()), (200, 200));
    assert_eq!(passes[0]["args"], json!({"width": 500, "height": 500, "attachments": 2, "draws": 1}));
    assert_eq!(bench.warnings(), []);

    let summary = bench.here.json(&["summary", "run.kscope"]);
    let mut lengths: Vec<i64> = events.having("kind", "frame").iter().map(|frame| end(frame) - start(frame)).collect();
    lengths.sort_unstable();
    assert_eq!((&summary["step_name"], &summary["frames"]["count"]), (&json!("frame"), &json!(200)));
    assert_eq!(["p50_ns", "p99_ns"].map(|key| summary["frames"][key].as_i64().unwrap()), [lengths[99], lengths[197]]);
}

/// Records `frames` of a small cube on a display of 10 Hz.
fn slow_cube(flags: &[&str], frames: &str) -> Bench {
    let faulty = Bench::new().with("VK_INSTANCE_LAYERS", "VK_LAYER_KERNSCOPE_record:VK_LAYER_TEST_faults");
    let (_display, bench) = Display::beside(faulty.with("FAULT", "slow_display"));
    output(&mut bench.recorder(flags, &["vkcube", "--c", frames, "--width", "64", "--height", "64"])).ok();
    bench
}

#[test]
fn a_slow_display_is_said_to_set_the_pace() {
    let printed = slow_cube(&[], "12").here.run(&["summary", "run.kscope"]).ok().out.replace('\n', " ");
    assert!(printed.contains("the display sets the pace"), "{printed}");
}

#[test]
fn a_kept_stretch_has_the_work_of_its_frames() {
    let bench = slow_cube(&["--keep", "2s"], "30");
    let events = bench.events();
    let [frames, passes] = ["frame", "kernel"].map(|kind| events.having("kind", kind).len());
    assert!(frames < 30 && passes > 0 && frames.abs_diff(passes) <= 2, "{frames} {passes}");
    assert_eq!(bench.warnings(), [("start_left_out".into(), 1)]);
}

#[test]
fn wgpu_is_recorded_with_its_labels() {
    let bench = Bench::new();
    let printed = output(&mut bench.recorder(&[], &[&python(), &source("vulkan/wgpu_client.py")])).ok().out;
    assert_eq!(printed, format!("{}\n", 8 * (0..256).sum::<u32>()));
    let events = bench.events();
    let kernels = events.having("name", "double");
    assert_eq!((kernels.len(), &kernels[0]["args"]), (3, &json!({"grid": [8, 1, 1], "block": [32, 1, 1]})));
    let physics = events.one("physics");
    assert_eq!((start(physics), end(physics)), (start(kernels[0]), end(kernels[2])));
    assert_eq!(events.one("render pass: sky")["args"]["width"], 40);
    let lines = bench.here.run(&["report", "run.kscope", "--by", "line"]).ok().out;
    assert!(lines.contains("wgpu_client.py:"), "{lines}");
}

#[cfg(feature = "gui")]
#[test]
fn our_own_window_is_recorded_with_its_labels() {
    let (_display, bench) = Display::beside(Bench::new());
    let mut recorder = bench.recorder(&[], &[env!("CARGO_BIN_EXE_kernscope")]).stderr(Stdio::null()).spawn().unwrap();
    let has_drawn = || {
        std::thread::sleep(std::time::Duration::from_millis(200));
        let so_far = bench.here.run(&["dump", "run.kscope"]).out;
        so_far.contains("render pass: egui_render") && so_far.contains("\"frame\"")
    };
    let has_drawn = (0..600).any(|_| has_drawn());
    output(Command::new("sh").args(["-c", &format!("kill {}", recorder.id())])).ok();
    recorder.wait().unwrap();
    assert!(has_drawn);
    let events = bench.events();
    assert!(events.having("name", "egui_render").iter().any(|label| label["kind"] == "task"));
    assert!(
        events.having("name", "render pass: egui_render").iter().any(|pass| pass["args"]["draws"].as_u64() > Some(0))
    );
}

#[test]
fn the_demo_paints_and_doctor_finds_the_driver() {
    let kernscope = env!("CARGO_BIN_EXE_kernscope");
    let status = |bench: &Bench| {
        let report = output(&mut bench.program(&[kernscope, "doctor", "--format", "json"])).json();
        report["rows"].as_array().unwrap().iter().find(|row| row["source"] == "Vulkan").unwrap()["status"].clone()
    };
    let bench = Bench::new();
    output(&mut bench.program(&[kernscope, "demo", "-o", "run.kscope"])).ok();
    assert_eq!(row(&bench.here.json(&["report", "run.kscope", "--by", "task"]), "paint")["launched"]["kernels"], 40);
    assert_eq!(status(&bench), "ready");

    let bench = bench.with("VK_LOADER_DRIVERS_SELECT", "none");
    assert!(!output(&mut bench.program(&[kernscope, "demo"])).ok().out.contains("paint"));
    assert_eq!(status(&bench), "absent");
}
