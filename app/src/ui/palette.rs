//! Type a few letters to run any command, or to reach a table, file, bookmark, counter or track.

use std::path::PathBuf;

use eframe::egui::{self, Button, Key, Modifiers, TextEdit};
use kernscope_formats::TrackId;

use super::app::App;
use super::commands::{self, Command};
use super::keys;
use super::opening::Place;
use super::session::{Session, Tab};
use super::source::Source;
use super::style::{self, faint};
use crate::analysis::search::Needle;
use crate::view::names::{elide, printable};

const SHOWN: usize = 12;

#[derive(Clone)]
enum Choice {
    Command(&'static Command),
    Tab(Tab),
    Recent(Vec<PathBuf>),
    Bookmark(usize),
    Plot(String),
    Track(TrackId),
}

#[derive(Default)]
pub struct Palette {
    pub is_open: bool,
    text: String,
    /// `None` until they are worked out for the text.
    found: Option<Vec<(String, Choice)>>,
    chosen: usize,
}

fn choices_in(session: &Session) -> impl Iterator<Item = (String, Choice)> {
    let side = session.side();
    let trace = &session.side().run.trace;
    let tabs = session.tabs().into_iter().map(|tab| (format!("Show {}", tab.name()), Choice::Tab(tab)));
    let pages = session.tabs().into_iter().flat_map(|tab| {
        tab.pages().iter().map(move |&(page, form)| (format!("Show {} {form}", tab.name()), Choice::Tab(page)))
    });
    let marks =
        side.bookmarks.iter().enumerate().map(|(at, mark)| (format!("Go to {}", mark.name), Choice::Bookmark(at)));
    let plottable = side.run.quantities.all.iter().filter(|quantity| side.run.quantities.can_plot(quantity));
    let plots = plottable.map(|quantity| (format!("Plot {}", quantity.name), Choice::Plot(quantity.name.clone())));
    let tracks = trace
        .track_ids()
        .filter(|&id| trace.lanes_of(id).next().is_some() || !side.outline.children(Some(id)).is_empty());
    tabs.chain(pages)
        .chain(marks)
        .chain(plots)
        .chain(tracks.map(|id| (format!("Go to {}", trace.track_path(id)), Choice::Track(id))))
}

/// Those whose title has every typed word.
fn find(app: &App, text: &str) -> Vec<(String, Choice)> {
    let commands = commands::all().filter(|command| command.is_possible(app));
    let recent = app.store.settings.recent.iter().map(|recent| &recent.paths);
    let all = commands
        .map(|command| (command.name.to_owned(), Choice::Command(command)))
        .chain(recent.map(|paths| (format!("Open {}", crate::load::title(paths)), Choice::Recent(paths.clone()))))
        .chain(app.session.iter().flat_map(choices_in));
    let words: Vec<Needle> = text.split_whitespace().map(Needle::new).collect();
    all.filter(|(title, _)| words.iter().all(|word| word.is_in(title))).take(SHOWN).collect()
}

impl Choice {
    fn take(self, app: &mut App, context: &egui::Context) {
        match self {
            Self::Command(command) => command.run(app, context),
            Self::Recent(paths) => app.load(context, vec![Source::Files(paths)], Place::Replace),
            Self::Tab(tab) => {
                app.store.settings.hides_tables = false;
                app.with_session(|session| session.tab = tab);
            }
            Self::Bookmark(index) => app.with_session(|session| session.go_to_bookmark(index)),
            Self::Plot(name) => app.with_session(|session| session.plot(&name, true)),
            // A recording may have grown other tracks since the list was made.
            Self::Track(track) => app.with_session(|session| {
                if track.index() < session.side().run.trace.tracks().len() {
                    session.go_to_track(track);
                }
            }),
        }
    }
}

impl Palette {
    pub fn open(&mut self) {
        *self = Self { is_open: true, ..Self::default() };
    }

    fn list(&mut self, ui: &mut egui::Ui, app: &App) -> Option<Choice> {
        let pressed = |key| ui.input_mut(|input| input.count_and_consume_key(Modifiers::NONE, key));
        let up = pressed(Key::ArrowUp);
        let down = pressed(Key::ArrowDown);
        let is_entered = pressed(Key::Enter) > 0;
        let field =
            style::named_field(ui, TextEdit::singleline(&mut self.text).desired_width(f32::INFINITY), "Type a command");
        if !field.has_focus() {
            field.request_focus();
        }
        if field.changed() {
            self.found = None;
            self.chosen = 0;
        }
        let found = self.found.get_or_insert_with(|| find(app, &self.text));
        self.chosen = (self.chosen + down).saturating_sub(up).min(found.len().saturating_sub(1));
        ui.spacing_mut().item_spacing.y = 1.0;
        if found.is_empty() {
            ui.label(faint(ui, "Nothing has that name."));
        }
        let mut taken = found.get(self.chosen).filter(|_| is_entered);
        for (index, item @ (title, choice)) in found.iter().enumerate() {
            let keys = if let Choice::Command(command) = choice { keys::text_of(ui, command) } else { String::new() };
            let button = Button::selectable(index == self.chosen, elide(&printable(title), 64).into_owned());
            if ui.add(button.right_text(faint(ui, keys)).min_size(egui::vec2(ui.available_width(), 22.0))).clicked() {
                taken = Some(item);
            }
        }
        taken.map(|(_, choice)| choice.clone())
    }
}

pub fn show(app: &mut App, ui: &egui::Ui) {
    if !app.palette.is_open {
        return;
    }
    let mut palette = std::mem::take(&mut app.palette);
    let shown = style::dialog(ui, "All commands", 480.0, |ui| palette.list(ui, app));
    palette.is_open = shown.inner.is_none() && !shown.should_close();
    app.palette = palette;
    shown.inner.into_iter().for_each(|choice| choice.take(app, ui));
}
