//! Getting around: by pointer, by keys alone, and in any size of window.

use eframe::egui::{Event, Key, Modifiers, Role, vec2};
use egui_kittest::kittest::{NodeT, Queryable};
use kernscope::ui::{Selection, Store};
use kernscope_formats::TimeRange;

use crate::driver::{Window, recording};

fn known_work() -> Window {
    Window::on_kernels(&[recording("known_work")])
}

#[test]
fn a_search_is_stepped_through_and_keys_walk_on_from_it() {
    let mut window = known_work();
    window.press(Key::Z);
    window.hold(Modifiers::COMMAND, Key::F);
    window.write("TRIAD");
    window.shows(&["20 found"]);
    [Key::Enter, Key::Enter, Key::Escape, Key::N].into_iter().for_each(|key| window.press(key));
    window.shows(&["3 of 20 found", "kernel 3 of 20"]);
    (0..3).for_each(|_| window.hold(Modifiers::SHIFT, Key::N));
    window.press(Key::Comma);
    window.shows(&["19 of 20 found"]);
    window.press(Key::L);
    assert_eq!(window.session().selected_span().unwrap().name(), "cudaLaunchKernel");
    [Key::L, Key::ArrowRight].into_iter().for_each(|key| window.press(key));
    assert_eq!(window.session().selected_time(), Some(window.launch("fma_chain", 18)));
}

#[test]
fn a_pinch_zooms_about_the_pointer() {
    let mut window = known_work();
    let before = window.session().view;
    window.0.hover_at(window.0.state().timeline_rect().center());
    window.settle();
    window.0.event(Event::Zoom(2.0));
    window.settle();
    let after = window.session().view;
    assert!((before.duration() - 2 * after.duration()).abs() <= 2, "{before:?} became {after:?}");
    assert!(before.start < after.start && after.end < before.end);
}

#[test]
fn zooming_has_a_floor_a_history_and_bookmarks() {
    let mut window = known_work();
    window.press(Key::Z);
    let first = window.session().view;
    window.press(Key::X);
    let step = window.session().view;
    window.press(Key::B);
    (0..40).for_each(|_| window.0.key_press(Key::W));
    window.settle();
    assert!(window.session().view.duration() == 10 && step.covers(window.session().view));
    for (key, view) in [(Key::ArrowLeft, step), (Key::ArrowLeft, first), (Key::ArrowRight, step)] {
        window.hold(Modifiers::ALT, key);
        assert_eq!(window.session().view, view);
    }
    [Key::Escape, Key::F].into_iter().for_each(|key| window.press(key));
    assert!(window.session().view.covers(window.session().extent()));
    window.press(Key::Num1);
    window.shows(&["|4.512 ms|", "4.512 ms from 202.6 ms"]);
}

#[test]
fn a_dragged_range_recomputes_the_table() {
    let mut window = known_work();
    let [from, to] = [4, 7].map(|round| window.launch("one_block", round).end - 200_000);
    window.drag(window.point("stream 7", from), window.point("stream 7", to));
    assert!(matches!(window.session().selection, Selection::Range(range) if (range.start - from).abs() < 100_000));
    window.shows(&["for the selection", "Selection", "|600|"]);
    window.press(Key::O);
    window.press(Key::O);
    window.press(Key::O);
    window.shows(&["core.instructions|tiny|"]);
    window.type_in("Filter rows", "FMA");
    assert!(window.has("core.instructions|fma_chain|") && !window.has("|600|"));
}

#[test]
fn the_ruler_measures_between_the_edges_of_spans() {
    let mut window = known_work();
    window.press(Key::Z);
    window.press(Key::X);
    let (from, to) = (window.launch("copy", 0).end, window.launch("one_block", 0).start);
    window.drag_with(
        Modifiers::COMMAND,
        window.point("stream 7", from - 12_000),
        window.point("stream 7", to + 12_000),
    );
    assert_eq!(window.session().measure, Some(TimeRange::new(from, to)));
    window.press(Key::Escape);
    window.command("go to stream 7");
    [Key::ArrowRight, Key::M].into_iter().for_each(|key| window.press(key));
    let first = window.session().selected_time().unwrap();
    [Key::ArrowRight, Key::ArrowRight, Key::M].into_iter().for_each(|key| window.press(key));
    assert_eq!(
        window.session().measure,
        Some(TimeRange::new(first.end, window.session().selected_time().unwrap().start))
    );
}

#[test]
fn tracks_are_moved_resized_pinned_hidden_and_filtered() {
    let mut window = known_work();
    let kernels = |window: &Window| {
        window.tracks().into_iter().skip_while(|name| name != "By kernel").skip(1).take(3).collect::<Vec<_>>()
    };
    assert_eq!(kernels(&window), ["triad", "fma_chain", "one_block"]);
    window.drag(window.title("triad").center(), window.title("one_block").center());
    assert_eq!(kernels(&window), ["fma_chain", "one_block", "triad"]);
    window.hold(Modifiers::ALT, Key::ArrowUp);
    assert_eq!(kernels(&window), ["fma_chain", "triad", "one_block"]);

    let before = window.title("triad");
    window.drag(before.center_bottom() + vec2(0.0, 1.5), before.center_bottom() + vec2(0.0, 21.5));
    assert_eq!(window.title("triad").height(), before.height() + 20.0);
    window.0.get_by_label("Track memory.bandwidth").click_secondary();
    window.settle();
    window.click("Pin to the top");
    assert_eq!(window.tracks()[0], "memory.bandwidth");
    window.click("Track fma_chain");
    window.press(Key::H);
    assert_eq!(kernels(&window), ["triad", "one_block", "copy"]);
    window.click("1 hidden");
    assert_eq!(kernels(&window), ["fma_chain", "triad", "one_block"]);
    window.type_in("Filter tracks", "stream");
    assert_eq!(window.tracks()[1..4], ["GPU 0: NVIDIA H200", "stream 7", "Cores (SM)"]);
}

#[test]
fn hovering_reads_every_counter_at_that_instant() {
    let mut window = known_work();
    let launch = window.launch("triad", 6);
    window.0.hover_at(window.point("stream 7", launch.start.midpoint(launch.end)));
    window.settle();
    window.shows(&["memory.bandwidth: 4.4", "core.active: 100.0 %"]);
}

#[test]
fn every_page_works_in_a_small_dense_window_and_names_its_controls() {
    let runs = [recording("known_work"), recording("known_work_slow")];
    let mut window = Window::with(&runs, Store::default(), vec2(640.0, 420.0), 2.0);
    let check = |window: &Window| {
        let is_control =
            |role| [Role::Button, Role::TextInput, Role::CheckBox, Role::Link, Role::Canvas].contains(&role);
        for node in window.0.root().children_recursive().filter(|node| is_control(node.accesskit_node().role())) {
            assert!(node.accesskit_node().label().is_some_and(|name| !name.is_empty()), "{node:?}");
        }
    };
    for _ in window.session().tabs() {
        window.press(Key::T);
        check(&window);
    }
    for dialog in ["keys and pointer", "record a program", "export a chart", "export the trace"] {
        window.command(dialog);
        check(&window);
        let heading =
            window.0.query_all_by(|node| node.value().is_some_and(|text| text.to_lowercase() == dialog)).next();
        assert!(window.0.ctx.content_rect().contains_rect(heading.unwrap().rect()));
        window.press(Key::Escape);
    }
    window.0.run();
    let image = window.0.render().unwrap();
    assert!(image.width() == 1280 && image.pixels().any(|pixel| pixel.0[2] > 200 && pixel.0[0] < 120));
}
