//! The tables' columns: those that each kind of row has, and the user's choice among them.

use eframe::egui::{Key, Role, vec2};
use egui_kittest::kittest::Queryable;
use kernscope::ui::Store;

use crate::driver::{Window, corpus, fixture, recording};

#[test]
fn columns_are_chosen_ordered_and_kept() {
    let folder = tempfile::tempdir().unwrap();
    let open = |name| {
        let store = Store::at(folder.path().join("window.json"));
        let mut window = Window::with(&[recording(name)], store, vec2(1440.0, 900.0), 1.0);
        window.click("Kernels");
        window
    };
    let mut window = open("known_work");
    window.click("Columns");
    window.click("Move launches left");
    window.click_role(Role::CheckBox, "mean");
    window.press(Key::Escape);
    window.shows(&["|kernel|total|launches|share|median|", "triad|13.97 ms|19|29.7 %|"]);
    drop(window);
    open("train_step").shows(&["|kernel|total|launches|share|median|"]);
}

#[test]
fn the_scope_stays_in_view_in_a_narrow_window() {
    let mut window = Window::with(&[recording("train_step")], Store::default(), vec2(1000.0, 720.0), 1.0);
    window.click("Kernels");
    let [tab, page, columns] = ["Kernels", "by queue", "Columns"].map(|label| window.0.get_by_label(label).rect());
    assert!(page.top() >= tab.bottom() && page.right() + 150.0 < columns.left());
}

#[test]
fn kernels_are_grouped_by_queue_or_by_shape() {
    let mut window = Window::on_kernels(&[recording("known_work")]);
    window.click("by queue");
    window.shows(&["|queue|total|share of the queue|launches|", "stream 7|13.97 ms|"]);
    window.click("by shape");
    window.shows(&["Shapes", "triad"]);
}

#[test]
fn tasks_are_a_tree_that_leads_to_their_spans() {
    let mut window = Window::open(&[recording("train_step")]);
    window.command("tasks tree");
    window.click("by name");
    window.click("as a tree");
    window.shows(&["Fold step", "|forward: "]);
    window.press(Key::J);
    let group = window.session().focus().unwrap();
    assert_eq!(window.session().side().run.trace.group(group).name, "step");
}

#[test]
#[ignore = "needs KERNSCOPE_CORPUS"]
fn counters_of_single_launches_have_tracks() {
    let file = |kind: &str| corpus(&format!("amd/rocprofv3-rdna-llm/decode_{kind}.csv"));
    let window = Window::open(&[file("fetch_counter_collection")]);
    window.shows(&["Track memory.read_bandwidth", "memory.read_bandwidth: up to "]);
}

#[test]
fn a_copy_has_its_size_speed_and_memory() {
    let mut window = Window::open(&[fixture("stacks/careless_loop.kscope.gz")]);
    window.click("Copies");
    window.shows(&["|bytes|speed|memory|", " GB/s|pageable to device|"]);
    window.press(Key::J);
    window.click("Go to the first one");
    window.shows(&[" GB/s, pageable to device memory"]);
}

#[test]
#[ignore = "needs KERNSCOPE_CORPUS"]
fn measured_values_join_the_columns_that_are_there_and_the_view_stays() {
    let mut window = Window::on_kernels(&[recording("known_work")]);
    window.press(Key::Z);
    window.press(Key::X);
    let before = (window.session().view, window.session().selection);
    window.command("add a file");
    window.write(corpus("nvidia/known.ncu-raw-page.csv").to_str().unwrap());
    window.press(Key::Enter);
    assert_eq!((window.session().view, window.session().selection), before);
    window.shows(&["and 1 more", "|core.tensor|core.instructions|", "Track core.instructions"]);
    assert!(!window.has("c2clink"));
    window.press(Key::J);
    window.click("Go to the first one");
    assert!(window.texts().windows(2).any(|pair| pair[0].starts_with("measured ") && pair[1] == "core.instructions"));
}

/// DejaVu has Arabic, and no font has a character that Unicode has not assigned.
#[test]
fn a_name_that_no_font_can_draw_is_warned_of() {
    let folder = tempfile::tempdir().unwrap();
    let is_warned_of = |name: &str| {
        let path = folder.path().join("run.json");
        let events = serde_json::json!([{"ph": "X", "name": name, "pid": 1, "tid": 1, "ts": 0, "dur": 5}]);
        std::fs::write(&path, events.to_string()).unwrap();
        Window::open(&[path]).session().warnings().iter().any(|warning| warning.code == "font_missing")
    };
    assert!(!is_warned_of("نواة"));
    assert!(is_warned_of("k\u{50000}"));
}
