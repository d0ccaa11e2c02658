//! Why a kernel stalls, in the inspector.

use eframe::egui::Key;

use crate::driver::*;

#[test]
fn the_start_screens_example_shows_reasons_and_source_lines() {
    let mut window = Window::open(&[]);
    window.click("Why kernels stall");
    window.click("Kernels");
    window.click("triad");
    // Only the lines in view are laid out.
    window.press(Key::U);
    window.shows(&[
        "most of all at known_work.cu:24",
        "waiting for memory",
        "long_scoreboard",
        "out[i] = make_float4(",
    ]);
}
