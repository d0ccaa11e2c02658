//! What a run with no annotations answers within three actions of opening, and how its timeline is laid out.

use eframe::egui::{Key, Modifiers, pos2, vec2};
use egui_kittest::kittest::Queryable;
use itertools::Itertools;
use kernscope::chart::theme::Theme;
use kernscope::ui::Store;
use kernscope::view::names::Naming;
use kernscope_formats::{Kind, TimeRange};

use crate::driver::{Window, corpus, fixture, kernscope, recording};
use crate::training::{self, STEP};

const CARELESS: &str = "stacks/careless_loop.kscope.gz";

fn careless() -> Window {
    Window::open(&[fixture(CARELESS)])
}

#[test]
fn the_steady_step_and_its_split_need_no_action() {
    careless().shows(&["Steady state|138.2 ms a step", "25.12 ms|compute", "13.15 ms|copies", "72.3 %|99.90 ms|idle"]);
}

#[test]
fn the_first_thing_to_fix_is_the_commands_and_leads_to_its_example() {
    let explained = kernscope().args(["explain", "--format=json"]).arg(fixture(CARELESS)).output().unwrap();
    let explained: serde_json::Value = serde_json::from_slice(&explained.stdout).unwrap();
    let first = &explained["findings"][0];
    let text = |field: &str| first[field].as_str().unwrap();
    let mut window = careless();
    window.shows(&["FIX FIRST|1. The GPU waits for the data loader", text("evidence"), text("advice")]);

    window.click("Finding 1");
    let [start, end] = ["start_ns", "end_ns"].map(|field| first[field].as_i64().unwrap());
    let example = window.session().side().on_axis(TimeRange::new(start, end));
    assert_eq!(window.session().measure, Some(example));
    assert!(window.session().view.covers(example) && window.session().view.duration() < 2 * example.duration());
    window.shows(&["Frame <module>, careless_loop.py:16", "for the steady state"]);
    window.press(Key::E);
    assert_ne!(window.session().measure, Some(example));
    window.click("Back to the summary");
    window.shows(&["FIX FIRST"]);
}

#[test]
fn the_start_screen_offers_the_careless_loop_and_its_mended_twin() {
    let mut window = Window::open(&[]);
    window.click("A slow training loop");
    window.shows(&["FIX FIRST|1. The GPU waits for the data loader", "careless_loop.py:16"]);
    let mut window = Window::open(&[]);
    window.click("That loop, mended");
    window.shows(&["The step is 5.2 times shorter"]);
}

#[test]
fn the_critical_path_lies_over_the_tracks() {
    let folder = tempfile::tempdir().unwrap();
    let mut window = Window::open(&[training::write(folder.path())]);
    window.shows(&["Not checked: too_few_blocks"]);
    window.click("Show the critical path");
    let strip = window.0.get_by_label("Strip of critical path").rect();
    window.0.hover_at(pos2(window.point("stream 7", 3 * STEP + STEP / 4).x, strip.center().y));
    window.until("the path's part", |window| window.has("100.0 % waiting for input"));
}

/// The GPU bounds this program, and `triad` takes 735 us of a round's 2.697 ms.
#[test]
fn the_replay_answers_what_if() {
    let halved = "a step would take about 2.3";
    let mut window = Window::open(&[recording("known_work")]);
    window.click("triad ran");
    window.shows(&[halved]);
    window.click("triad ran");
    assert!(!window.has("would take"));
    window.click("launches cost nothing");
    window.shows(&["a step would take about 2.6"]);
    window.click("triad");
    window.click("What if it were twice as fast?");
    window.shows(&[halved]);
}

#[test]
fn the_line_behind_the_top_kernel_is_one_click_away() {
    let mut window = careless();
    window.click("dgrad_engine");
    window.shows(&["LAUNCHED FROM|100.0 %|8.475 ms|careless_loop.py:18"]);
}

#[test]
fn a_kernel_of_a_run_without_stacks_says_why_it_has_no_line() {
    let mut window = Window::on_kernels(&[recording("known_work")]);
    window.press(Key::J);
    window.shows(&["LAUNCHED FROM", "has no stacks"]);
}

#[test]
fn the_cause_of_the_longest_steady_gap_is_one_key_away() {
    let mut window = careless();
    window.press(Key::G);
    window.shows(&["Idle for 160.5 ms before it: late launch", "__next__ at careless_loop.py:16"]);
    let side = window.session().side();
    assert!(side.steady().unwrap().range.covers(window.session().gap.unwrap().range));
}

#[test]
fn a_second_run_says_what_changed_and_gives_a_chart_for_a_slide() {
    let folder = tempfile::tempdir().unwrap();
    let mut window = Window::open(&[recording("known_work_slow"), recording("known_work")]);
    window.shows(&[
        "The step is 15 % shorter",
        "less in kernels",
        "triad takes 40 % less time and reads half the bytes",
    ]);
    window.click("Export");
    window.shows(&["Preview of the chart"]);
    window.hold(Modifiers::COMMAND, Key::A);
    window.write(folder.path().join("slide.svg").to_str().unwrap());
    window.type_in("Title", "Half the reads");
    window.click("Write");
    let svg = std::fs::read_to_string(folder.path().join("slide.svg")).unwrap();
    for text in ["Half the reads", "width=\"1200\" height=\"675\"", "Before: known_work_slow", "less in kernels"] {
        assert!(svg.contains(text), "{text}");
    }
}

#[test]
fn the_gpu_is_first_tall_and_in_view_at_any_size() {
    for size in [vec2(640.0, 420.0), vec2(1280.0, 720.0), vec2(1920.0, 1080.0)] {
        let window = Window::with(&[fixture(CARELESS)], Store::default(), size, 1.0);
        let queue = window.title("stream 7");
        assert!(window.0.get_by_label("Timeline").rect().y_range().contains(queue.bottom()), "{size}");
        assert!(queue.height() > size.y / 16.0, "{size}: {queue}");
        assert!(window.tracks()[0].starts_with("GPU 0"), "{size}");
    }
}

#[test]
#[ignore = "needs KERNSCOPE_CORPUS"]
fn a_compilers_threads_and_a_profilers_tracks_are_one_line() {
    let mut window = Window::open(&[corpus("programs/jax.kscope.zst")]);
    let tracks =
        ["GPU 0: NVIDIA H100 80GB HBM3", "stream 14", "3 other queues", "python3 960", "main", "18 other threads"];
    assert_eq!(window.tracks()[..6], tracks);
    let side = window.session().side();
    let leading = window.session().report().unwrap().rows.iter().take(7);
    assert!(leading.map(|row| side.colour(row.group, &Theme::DARK).to_string()).all_unique());

    window.drop_file(corpus("nvidia/transformer-bf16.kineto.json.gz"));
    window.settle();
    assert!(!window.has("Track Spans"));
    window.click("Track 4 other tracks");
    window.shows(&["Track Spans"]);
}

#[test]
fn leading_kernels_have_names_and_colours_of_their_own() {
    let window = careless();
    let side = window.session().side();
    let kernels = || side.run.trace.groups().filter(|group| group.kind == Kind::Kernel);
    assert!(kernels().map(|group| side.run.short_name(group.id)).all_unique());
    assert!(side.outline.kernels().take(7).map(|id| side.colour(id, &Theme::LIGHT).to_string()).all_unique());
}

#[test]
fn a_step_stays_the_scope_while_kernels_are_clicked() {
    let mut window = Window::on_kernels(&[recording("known_work")]);
    let launch = window.launch("triad", 3);
    let on_kernel = window.point("stream 7", launch.start.midpoint(launch.end));
    let on_step = pos2(on_kernel.x, window.0.get_by_label("Strip of steps").rect().center().y);
    window.drag(on_step, on_step);
    window.drag(on_kernel, on_kernel);
    window.shows(&["kernel 4 of 20", "for round 4", "|200|"]);
    window.click("Clear the selection");
    window.shows(&["for the steady state"]);
}

#[test]
fn a_mac_shows_its_own_keys_and_they_work() {
    let mut window = Window::open(&[]);
    window.shows(&["Ctrl+K lists"]);
    window.0.ctx.set_os(eframe::egui::os::OperatingSystem::Mac);
    window.hold(Modifiers::MAC_CMD | Modifiers::COMMAND, Key::K);
    window.shows(&["Cmd+K lists", "Cmd+O"]);
    window.press(Key::Escape);
    window.press(Key::F1);
    window.shows(&["Option+drag", "Cmd+Shift+O"]);
    assert!(!window.has("Ctrl+") && !window.has("Alt+"));
}
