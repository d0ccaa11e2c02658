//! Everything that the user can ask for by name. The menus, the keys, the palette and the help all read this table.

use eframe::egui::{Context, Key, KeyboardShortcut, Modifiers, ViewportCommand};

use super::app::App;
use super::opening::Place;
use super::session::{RowEdit, Selection, Session, Tab};
use super::settings::Appearance;
use super::{desktop, style};

const ZOOM_STEP: f64 = 1.5;
const PAN_STEPS: i64 = 8;
const RESIZE_STEP: f32 = 1.25;

#[derive(Clone, Copy)]
enum Action {
    Always(fn(&mut App, &Context)),
    /// These need an open run.
    WithRun(fn(&mut App, &Context)),
    OnSession(fn(&mut Session)),
}

pub struct Command {
    pub name: &'static str,
    /// The first is the one that is shown.
    pub keys: &'static [KeyboardShortcut],
    action: Action,
}

impl Command {
    pub fn is_possible(&self, app: &App) -> bool {
        app.session.is_some() || matches!(self.action, Always(_))
    }

    pub fn run(&self, app: &mut App, context: &Context) {
        match (self.action, &mut app.session) {
            (Always(action), _) | (WithRun(action), Some(_)) => action(app, context),
            (OnSession(action), Some(session)) => action(session),
            (_, None) => {}
        }
    }
}

use Action::{Always, OnSession, WithRun};

const PLAIN: Modifiers = Modifiers::NONE;
const CTRL: Modifiers = Modifiers::COMMAND;
const SHIFT: Modifiers = Modifiers::SHIFT;
const ALT: Modifiers = Modifiers::ALT;
const CTRL_SHIFT: Modifiers = CTRL.plus(SHIFT);

macro_rules! commands {
    ($($name:literal [$($modifiers:ident $key:ident),*] $action:expr;)*) => {
        &[$(Command { name: $name, keys: &[$(KeyboardShortcut::new($modifiers, Key::$key)),*], action: $action }),*]
    };
}

/// Each menu's name, and its commands in groups.
pub const MENUS: [(&str, &[&[Command]]); 5] = [
    ("File", &[OPENING, EXPORTING, CLOSING]),
    ("View", &[ZOOMING, PANELS, LOOKS]),
    ("Go", &[FINDING, WALKING, MARKING]),
    ("Tracks", &[ROWS, ALL_ROWS]),
    ("Help", &[HELP]),
];

pub fn all() -> impl Iterator<Item = &'static Command> {
    MENUS.into_iter().flat_map(|(_, groups)| groups.iter().copied().flatten())
}

const OPENING: &[Command] = commands! {
    "Record a program…" [CTRL R] Always(|app, _| app.recording.ask());
    "Stop the recording" [CTRL Period] Always(|app, _| app.recording.stop());
    "Show the program's output" [] Always(|app, _| app.recording.printed.is_open = true);
    "Open files…" [CTRL O] Always(|app, context| app.opening.pick(context, Place::Replace, false));
    "Open a folder…" [CTRL_SHIFT O] Always(|app, context| app.opening.pick(context, Place::Replace, true));
    "Open a typed path…" [CTRL L] Always(|app, _| app.opening.ask_for_path(Place::Replace));
    "Compare with…" [CTRL D] WithRun(|app, context| app.opening.pick(context, Place::Beside, false));
    "Compare with a typed path…" [CTRL_SHIFT L] WithRun(|app, _| app.opening.ask_for_path(Place::Beside));
    "Add a file to this run…" [] WithRun(|app, _| app.opening.ask_for_path(Place::Within));
    "Load again" [PLAIN F5] WithRun(App::reload);
};

const EXPORTING: &[Command] = commands! {
    "Export a chart…" [CTRL E] WithRun(|app, context| app.export.ask_for_chart(context, app.session.as_ref()));
    "Export the table…" [CTRL S] WithRun(|app, _| app.export.ask_for_table(app.bottom.shown_table()));
    "Export the trace…" [CTRL_SHIFT E] WithRun(|app, _| app.export.ask_for_trace());
    "Check the file for damage" [] WithRun(|app, context| app.with_session(|session| session.side_mut().check(context, true)));
};

const CLOSING: &[Command] = commands! {
    "Close the run" [CTRL W] WithRun(|app, _| app.close(app.session.as_ref().map_or(0, |session| session.active)));
    "Quit" [CTRL Q] Always(|_, context| context.send_viewport_cmd(ViewportCommand::Close));
};

const ZOOMING: &[Command] = commands! {
    "Zoom in" [PLAIN W] WithRun(|app, _| zoom(app, ZOOM_STEP));
    "Zoom out" [PLAIN S] WithRun(|app, _| zoom(app, ZOOM_STEP.recip()));
    "Pan left" [PLAIN A] OnSession(|session| session.pan(-session.view.duration() / PAN_STEPS));
    "Pan right" [PLAIN D] OnSession(|session| session.pan(session.view.duration() / PAN_STEPS));
    "Fit the selection, or all" [PLAIN F] OnSession(Session::fit_selection);
    "Steady state, or the whole run" [PLAIN Z] OnSession(Session::switch_scope);
    "Fit the kernels" [SHIFT F] OnSession(Session::fit_work);
    "Go to the start" [PLAIN Home] OnSession(|session| session.centre_on(session.extent().start));
    "Go to the end, and follow it" [PLAIN End] OnSession(|session| session.centre_on(session.extent().end));
    "Back to the earlier view" [ALT ArrowLeft, PLAIN Backspace] OnSession(|session| session.step_history(false));
    "Forward to the later view" [ALT ArrowRight] OnSession(|session| session.step_history(true));
};

const PANELS: &[Command] = commands! {
    "Show or hide the inspector" [PLAIN I] Always(|app, _| app.store.settings.hides_inspector ^= true);
    "Show or hide the tables" [PLAIN U] Always(|app, _| app.store.settings.hides_tables ^= true);
    "Show or hide every launch's arrow" [PLAIN R] Always(|app, _| app.store.settings.shows_all_arrows ^= true);
    "Show or hide the critical path" [SHIFT E] Always(|app, _| app.store.settings.shows_critical_path ^= true);
    "Next table" [PLAIN T] OnSession(|session| step_tab(session, 1));
    "Previous table" [SHIFT T] OnSession(|session| step_tab(session, -1));
    "Filter the table" [CTRL_SHIFT F] WithRun(|app, _| app.bottom.wants_filter = true);
    "Sort by the next column" [PLAIN O] WithRun(|app, _| app.bottom.table.sort_by_next());
    "Turn to the other run" [PLAIN Y] OnSession(|session| session.activate((session.active + 1) % session.sides.len()));
};

const LOOKS: &[Command] = commands! {
    "Dark theme" [] Always(|app, context| set_theme(app, context, Appearance::Dark));
    "Light theme" [] Always(|app, context| set_theme(app, context, Appearance::Light));
    "The desktop's theme" [] Always(|app, context| set_theme(app, context, Appearance::System));
    "Make everything larger" [CTRL Plus, CTRL Equals] Always(|_, context| eframe::egui::gui_zoom::zoom_in(context));
    "Make everything smaller" [CTRL Minus] Always(|_, context| eframe::egui::gui_zoom::zoom_out(context));
};

const FINDING: &[Command] = commands! {
    "Find…" [CTRL F] WithRun(|app, _| app.search.wants_focus = true);
    "Next match" [PLAIN N, PLAIN F3] OnSession(|session| session.find(true));
    "Previous match" [SHIFT N, SHIFT F3] OnSession(|session| session.find(false));
    "First thing to fix, then the next" [PLAIN E] OnSession(|session| session.step_through_findings(1));
    "Worst step" [PLAIN X] OnSession(Session::go_to_worst_step);
    "Next step" [PLAIN CloseBracket] WithRun(|app, _| step(app, 1));
    "Previous step" [PLAIN OpenBracket] WithRun(|app, _| step(app, -1));
    "Mark steps by the chosen name" [] OnSession(|session| session.mark_steps_by(session.chosen_group()));
    "Find the steps again" [] OnSession(|session| session.mark_steps_by(None));
    "Longest idle gap, then the next" [PLAIN G] OnSession(Session::next_gap);
};

const WALKING: &[Command] = commands! {
    "Between a kernel and its launch" [PLAIN L] OnSession(Session::follow_link);
    "Next launch of this kernel" [PLAIN Period] OnSession(|session| session.step(1));
    "Previous launch of this kernel" [PLAIN Comma] OnSession(|session| session.step(-1));
    "Next span in the track" [PLAIN ArrowRight] OnSession(|session| session.move_along_row(true));
    "Previous span in the track" [PLAIN ArrowLeft] OnSession(|session| session.move_along_row(false));
    "Next row of the table" [PLAIN J] WithRun(|app, _| step_row(app, 1));
    "Previous row of the table" [PLAIN K] WithRun(|app, _| step_row(app, -1));
};

const MARKING: &[Command] = commands! {
    "Select what is in view" [PLAIN V] OnSession(|session| session.select(Selection::Range(session.view)));
    "Measure the selection, or up to it" [PLAIN M] OnSession(Session::measure_selection);
    "Add a bookmark" [PLAIN B] OnSession(|session| { session.add_bookmark(); session.tab = Tab::Bookmarks });
    "Clear the selection" [PLAIN Escape] WithRun(clear);
};

const ROWS: &[Command] = commands! {
    "Track above" [PLAIN ArrowUp] OnSession(|session| session.move_cursor(-1));
    "Track below" [PLAIN ArrowDown] OnSession(|session| session.move_cursor(1));
    "Fold or unfold the track" [PLAIN C] OnSession(|session| session.edit_cursor_row(RowEdit::Fold));
    "Pin or unpin the track" [PLAIN P] OnSession(|session| session.edit_cursor_row(RowEdit::Pin));
    "Hide the track" [PLAIN H] OnSession(|session| session.edit_cursor_row(RowEdit::Hide));
    "Move the track up" [ALT ArrowUp] OnSession(|session| session.edit_cursor_row(RowEdit::Move(-1)));
    "Move the track down" [ALT ArrowDown] OnSession(|session| session.edit_cursor_row(RowEdit::Move(1)));
    "Make the track taller" [PLAIN Plus, PLAIN Equals] OnSession(|session| session.edit_cursor_row(RowEdit::Resize(RESIZE_STEP)));
    "Make the track shorter" [PLAIN Minus] OnSession(|session| session.edit_cursor_row(RowEdit::Resize(RESIZE_STEP.recip())));
};

const ALL_ROWS: &[Command] = commands! {
    "Filter the tracks" [CTRL T] WithRun(|app, _| app.timeline.wants_filter = true);
    "Fold all tracks" [SHIFT C] OnSession(|session| fold_all(session, true));
    "Unfold all tracks" [ALT C] OnSession(|session| fold_all(session, false));
    "Show the hidden tracks" [SHIFT H] OnSession(|session| session.side_mut().edit_layout(|layout| layout.hidden.clear()));
    "Reset the tracks" [] OnSession(reset_tracks);
};

const HELP: &[Command] = commands! {
    "All commands…" [CTRL K, CTRL_SHIFT P] Always(|app, _| app.palette.open());
    "Keys and pointer" [PLAIN Questionmark, PLAIN F1] Always(|app, _| app.shows_help = true);
    "Add kernscope to the desktop" [] Always(install);
};

/// At the pointer, or else at the selection.
fn zoom(app: &mut App, factor: f64) {
    let pointer = app.timeline.pointer_share;
    app.with_session(|session| session.zoom(factor, pointer.or(session.selection_anchor()).unwrap_or(0.5)));
}

/// Two runs move together, each to its own repeat.
fn step(app: &mut App, by: isize) {
    match &mut app.session {
        Some(session) if session.sides.len() > 1 => app.alignment.step(session, by),
        Some(session) => session.next_step(by > 0),
        None => {}
    }
}

fn step_row(app: &mut App, by: isize) {
    match &mut app.session {
        Some(session) if session.tab == Tab::Findings => session.step_through_findings(by),
        _ => app.bottom.step(by),
    }
}

fn step_tab(session: &mut Session, by: isize) {
    let tabs = session.tabs();
    let at = tabs.iter().position(|&tab| tab == session.tab).unwrap_or(0) as isize;
    session.tab = tabs[(at + by).rem_euclid(tabs.len() as isize) as usize];
}

fn clear(app: &mut App, _: &Context) {
    app.messages.clear();
    app.with_session(|session| {
        session.clear_selection();
        session.search.clear();
    });
}

fn fold_all(session: &mut Session, is_folded: bool) {
    let side = session.side_mut();
    let trace = &side.run.trace;
    let keys: Vec<_> = trace.track_ids().flat_map(|track| side.outline.folds_over(trace, track)).collect();
    side.edit_layout(|layout| layout.folds.extend(keys.into_iter().map(|key| (key, is_folded))));
}

fn reset_tracks(session: &mut Session) {
    let fresh = crate::view::layout::Layout::new(&session.side().run);
    session.side_mut().edit_layout(|layout| *layout = fresh);
}

fn set_theme(app: &mut App, context: &Context, theme: Appearance) {
    app.store.settings.theme = theme;
    style::set_theme(context, theme);
}

fn install(app: &mut App, _: &Context) {
    let installed = std::env::current_exe().map_err(Into::into).and_then(|program| desktop::install(&program));
    app.messages.add(installed.map_err(|error| format!("{error:#}")));
}
