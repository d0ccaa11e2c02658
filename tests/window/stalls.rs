//! Why a kernel stalls, in the inspector.

use crate::driver::*;

#[test]
fn the_start_screens_example_shows_reasons_and_source_lines() {
    let mut window = Window::open(&[]);
    window.click("Why kernels stall");
    window.click("Kernels");
    window.click("triad");
    let texts = window.texts().join("\n");
    for expected in
        ["most of all at known_work.cu:24", "waiting for memory", "long_scoreboard", "out[i] = make_float4("]
    {
        assert!(texts.contains(expected), "{expected} is not in:\n{texts}");
    }
    window.0.render().unwrap().save("/tmp/s19/w.png").unwrap();
}
