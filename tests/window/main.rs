//! The window, driven as a user would: through egui_kittest, and once for real under Xvfb.
#![cfg(feature = "gui")]
#![allow(clippy::unwrap_used)]

mod real;

use std::path::PathBuf;
use std::time::Duration;

use eframe::egui::{Event, Key, Modifiers, PointerButton, Pos2, Role, pos2};
use egui_kittest::Harness;
use egui_kittest::kittest::Queryable;
use kernscope::analysis::metrics::Library;
use kernscope::ui::{App, Selection, Session};

fn recording(name: &str) -> PathBuf {
    format!("{}/assets/recordings/{name}.kscope", env!("CARGO_MANIFEST_DIR")).into()
}

struct Window(Harness<'static, App>);

impl Window {
    fn open(files: &[PathBuf]) -> Self {
        let builder = Harness::builder().with_size([1440.0, 900.0]).allow_missing_glyphs();
        let mut window = Self(
            builder.build_eframe(|creation| App::new(&creation.egui_ctx, Library::built_in().unwrap(), None, files)),
        );
        window.settle();
        window
    }

    fn settle(&mut self) {
        self.0.run_steps(2);
        while self.0.state().is_busy() {
            std::thread::sleep(Duration::from_millis(10));
            self.0.step();
        }
        self.0.run_steps(3);
    }

    fn session(&self) -> &Session {
        self.0.state().session.as_ref().unwrap()
    }

    fn click(&mut self, label: &str) {
        self.0.get_all_by_label(label).next().unwrap().click();
        self.settle();
    }

    fn press(&mut self, key: Key) {
        self.0.key_press(key);
        self.settle();
    }

    /// Replaces what a field holds.
    fn type_in(&mut self, label: &str, text: &str) {
        self.0.get_by_role_and_label(Role::TextInput, label).focus();
        self.0.step();
        self.0.key_press_modifiers(Modifiers::COMMAND, Key::A);
        self.0.event(Event::Text(text.into()));
        self.settle();
    }

    #[track_caller]
    fn shows(&self, texts: &[&str]) {
        texts.iter().for_each(|text| {
            assert!(self.0.query_all_by_label_contains(text).next().is_some(), "`{text}` is not shown")
        });
    }

    /// The time of launch `index` of a kernel, on the axis.
    fn launch(&self, name: &str, index: usize) -> kernscope_formats::TimeRange {
        let side = self.session().side();
        side.on_axis(side.run.trace.group(side.run.find_group(name).unwrap()).spans.get(index).range())
    }

    fn point(&self, track: &str, time: i64) -> Pos2 {
        let (rect, view) = (self.0.state().timeline_rect(), self.session().view);
        let x = rect.left() + rect.width() * (time - view.start) as f32 / view.duration() as f32;
        pos2(x, self.0.get_by_label(&format!("Track {track}")).rect().center().y)
    }

    fn drag(&mut self, from: Pos2, to: Pos2) {
        let button = |pos, pressed| Event::PointerButton {
            pos,
            button: PointerButton::Primary,
            pressed,
            modifiers: Modifiers::NONE,
        };
        for event in [Event::PointerMoved(from), button(from, true), Event::PointerMoved(to), button(to, false)] {
            self.0.event(event);
            self.0.step();
        }
        self.settle();
    }
}

#[test]
fn the_first_screen_says_where_the_time_went() {
    let mut window = Window::open(&[]);
    window.click("Five CUDA kernels");
    window.shows(&[
        "Track stream 7",
        "Track triad",
        "Track memory.bandwidth",
        "4,000",
        "Limited by memory bandwidth: 4.",
        "too few blocks: 1 for 132 cores",
    ]);
    window.click("Tasks");
    window.shows(&["4,080"]);
    window.click("Track By kernel");
    assert!(window.0.query_by_label("Track triad").is_none());
    window.0.run();
    assert!(
        window.0.render().unwrap().pixels().any(|pixel| pixel.0[2] > 200 && pixel.0[0] < 120),
        "a counter is drawn in blue"
    );
}

#[test]
fn a_clicked_kernel_is_inspected_and_keys_walk_from_it() {
    let mut window = Window::open(&[recording("known_work")]);
    let launch = window.launch("triad", 6);
    let point = window.point("triad", launch.start.midpoint(launch.end));
    window.drag(point, point);
    window.shows(&["kernel 7 of 20", "in round › memory", "Limited by memory bandwidth", "~2.1", "[262144,1,1]"]);
    window.press(Key::Period);
    window.shows(&["kernel 8 of 20"]);
    window.press(Key::L);
    assert_eq!(window.session().selected_span().unwrap().name(), "cudaLaunchKernel");
    window.press(Key::L);
    window.press(Key::F);
    let (view, launch) = (window.session().view, window.launch("triad", 7));
    assert!(view.covers(launch) && view.duration() < launch.duration() * 11 / 10);

    (0..40).for_each(|_| window.0.key_press(Key::W));
    window.settle();
    assert!(window.session().view.duration() == 10 && launch.covers(window.session().view));
    window.press(Key::Escape);
    window.press(Key::F);
    assert!(window.session().view.covers(window.session().extent()));
}

#[test]
fn a_dragged_range_recomputes_the_table() {
    let mut window = Window::open(&[recording("known_work")]);
    let [from, to] = [4, 7].map(|round| window.launch("one_block", round).end - 200_000);
    window.drag(window.point("stream 7", from), window.point("stream 7", to));
    assert!(matches!(window.session().selection, Selection::Range(range) if (range.start - from).abs() < 100_000));
    window.shows(&["for the selection", "Selection", "600"]);
    window.type_in("Filter", "FMA");
    assert_eq!((window.0.query_all_by_label("fma_chain").count(), window.0.query_all_by_label("tiny").count()), (1, 0));
}

#[test]
fn a_typed_metric_is_completed_checked_and_shown_everywhere() {
    let mut window = Window::open(&[recording("known_work")]);
    window.click("Metrics");
    window.type_in("New metric", "mix = memory.read_bytes + duration");
    window.shows(&["unlike units cannot be added or compared: B and s"]);
    window.type_in("New metric", "mix = memory.read_bytes / memory.wri");
    window.press(Key::Tab);
    window.shows(&["Enter adds `mix`"]);
    window.press(Key::Enter);
    window.click("Kernels");
    let (mix, report) =
        (window.session().side().run.quantities.find("mix").unwrap(), window.session().report.get().unwrap());
    let triad = report.rows[0].values[mix].value.unwrap();
    assert!((triad - 2.0).abs() < 0.02, "triad reads twice what it writes");
    window.shows(&["Track mix", &format!("~{triad:.3}")]);
    assert_eq!(window.0.query_all_by_label("mix").count(), 2, "a column and an inspector row");
}

#[test]
fn two_runs_are_ranked_aligned_and_stepped_together() {
    let mut window = Window::open(&[recording("known_work"), recording("known_work_slow")]);
    window.shows(&["GPU time per round is slower", "slower and reads twice the bytes"]);
    window.click("triad");
    (0..3).for_each(|_| window.press(Key::CloseBracket));
    window.shows(&["3 of 20"]);
    for side in &window.session().sides {
        assert_eq!(side.origin, side.run.trace.group(side.run.find_group("round").unwrap()).spans.get(2).range().start);
    }
}

#[test]
fn what_is_on_screen_is_exported() {
    let (folder, mut window) = (tempfile::tempdir().unwrap(), Window::open(&[recording("known_work")]));
    let path = |name: &str| folder.path().join(name).display().to_string();
    window.click("Track By kernel");
    window.click("Export");
    window.type_in("File (.svg, .png, .pdf)", &path("chart.svg"));
    window.click("Write");
    let svg = std::fs::read_to_string(path("chart.svg")).unwrap();
    assert_eq!(
        (svg.contains(">stream 7<"), svg.matches(">one_block<").count()),
        (true, 1),
        "a folded lane is only in the legend"
    );

    window.type_in("Filter", "copy");
    window.click("Save");
    window.type_in("File (.csv, .json, .md)", &path("table.csv"));
    window.click("Write");
    assert_eq!(std::fs::read_to_string(path("table.csv")).unwrap().lines().count(), 2);
}

#[test]
fn a_bad_file_leaves_the_open_run_and_says_why() {
    let (folder, mut window) = (tempfile::tempdir().unwrap(), Window::open(&[]));
    let cut = folder.path().join("cut.kscope");
    std::fs::write(&cut, &std::fs::read(recording("known_work")).unwrap()[..9000]).unwrap();
    window.type_in("Path", recording("train_step").to_str().unwrap());
    window.press(Key::Enter);

    #[derive(Debug)]
    struct Dropped(PathBuf);
    impl eframe::egui::DroppedFile for Dropped {
        fn path(&self) -> &std::path::Path {
            &self.0
        }

        fn bytes(&self) -> Result<Vec<u8>, String> {
            std::fs::read(&self.0).map_err(|error| error.to_string())
        }
    }
    window.0.input_mut().dropped_files.push(std::sync::Arc::new(Dropped(cut)));
    window.settle();
    window.shows(&["cut.kscope: byte 9000: the file is cut off", "train_step.kscope"]);
}
