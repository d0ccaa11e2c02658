//! The keyboard, and the help that lists it.

use eframe::egui::{self, Key, Modifiers};

use super::app::App;
use super::opening::Place;
use super::session::Selection;

const ZOOM_STEP: f64 = 1.5;
const PAN_STEPS: i64 = 8;

const HELP: [(&str, &str); 12] = [
    ("Zoom at the pointer", "Ctrl+wheel, pinch, W and S"),
    ("Pan", "A and D, Shift+wheel, right-drag, Shift+drag"),
    ("Select a range, or a span", "drag, or click"),
    ("Clear the selection", "Esc"),
    ("Fit the selection, or all", "F, double-click"),
    ("Previous or next launch", "comma, full stop"),
    ("Between a kernel and its launch", "L"),
    ("Fold or unfold a track", "click its name"),
    ("Move one of two runs", "Alt+drag"),
    ("Previous or next iteration of two runs", "[ and ]"),
    ("Open, filter the table, export", "Ctrl+O, Ctrl+F, Ctrl+E"),
    ("This help", "?"),
];

/// `pointer` is how far across the timeline the pointer is, if it is over it.
pub fn handle(app: &mut App, ui: &egui::Ui, pointer: Option<f64>) {
    let command = |key| ui.input_mut(|input| input.consume_key(Modifiers::COMMAND, key));
    if command(Key::O) {
        app.opening.pick(ui, Place::Replace);
    }
    if app.session.is_some() && command(Key::E) {
        app.export.ask_for_chart(ui);
    }
    app.bottom.wants_filter |= command(Key::F);
    if ui.text_edit_focused() || ui.memory(|memory| memory.top_modal_layer().is_some()) {
        return;
    }
    let pressed = |event: &egui::Event| match *event {
        egui::Event::Key { key, pressed: true, modifiers, .. } if !modifiers.command => Some(key),
        _ => None,
    };
    for key in ui.input(|input| input.events.iter().filter_map(pressed).collect::<Vec<_>>()) {
        app.shows_help ^= key == Key::Questionmark;
        let Some(session) = &mut app.session else { continue };
        match key {
            Key::W => session.zoom(ZOOM_STEP, pointer.unwrap_or(0.5)),
            Key::S => session.zoom(ZOOM_STEP.recip(), pointer.unwrap_or(0.5)),
            Key::A => session.pan(-session.view.duration() / PAN_STEPS),
            Key::D => session.pan(session.view.duration() / PAN_STEPS),
            Key::F => session.fit_selection(),
            Key::Comma => session.step(-1),
            Key::Period => session.step(1),
            Key::L => session.follow_link(),
            Key::OpenBracket => app.alignment.step(session, -1),
            Key::CloseBracket => app.alignment.step(session, 1),
            Key::Escape => (session.selection, session.focus, app.shows_help) = (Selection::None, None, false),
            _ => {}
        }
    }
}

pub fn show_help(ui: &egui::Ui, is_open: &mut bool) {
    egui::Window::new("Keys").open(is_open).collapsible(false).resizable(false).show(ui, |ui| {
        egui::Grid::new("keys").spacing([24.0, 6.0]).show(ui, |ui| {
            for (action, input) in HELP {
                ui.label(action);
                ui.label(super::style::faint(ui, input));
                ui.end_row();
            }
        });
    });
}
