//! The window's panels, and the state that they share.

use std::path::PathBuf;

use eframe::egui::{self, CentralPanel, Frame, Panel};

use super::alignment::Alignment;
use super::bottom::Bottom;
use super::export::Export;
use super::inspector::Inspector;
use super::opening::{Opening, Place, Source};
use super::session::Session;
use super::timeline::Timeline;
use super::{keys, start, style, toolbar};
use crate::analysis::Run;
use crate::analysis::metrics::Library;
use crate::text::names::printable;

pub struct App {
    pub session: Option<Session>,
    pub(super) library: Library,
    pub(super) opening: Opening,
    pub(super) export: Export,
    pub(super) bottom: Bottom,
    pub(super) alignment: Alignment,
    pub(super) shows_help: bool,
    /// What went wrong last, or what was saved. It stays until it is dismissed.
    pub(super) message: Option<Result<String, String>>,
    timeline: Timeline,
    inspector: Inspector,
}

impl App {
    pub fn new(context: &egui::Context, library: Library, run: Option<Run>, files: &[PathBuf]) -> Self {
        style::install(context);
        let mut opening = Opening::default();
        if !files.is_empty() {
            opening.load(
                context,
                files.iter().map(|file| Source::Files(vec![file.clone()])).collect(),
                Place::Replace,
                &library,
            );
        }
        Self {
            session: run.map(Session::new),
            library,
            opening,
            export: Export::default(),
            bottom: Bottom::default(),
            alignment: Alignment::default(),
            shows_help: false,
            message: None,
            timeline: Timeline::default(),
            inspector: Inspector::default(),
        }
    }

    /// Whether any job is still running.
    pub fn is_busy(&self) -> bool {
        self.opening.is_busy() || self.export.is_busy() || self.session.as_ref().is_some_and(Session::is_pending)
    }

    /// Where the timeline's spans are drawn.
    pub fn timeline_rect(&self) -> egui::Rect {
        self.timeline.rect
    }

    fn receive(&mut self, place: Place, runs: Vec<Result<Run, String>>) {
        self.message = runs.iter().find_map(|run| run.as_ref().err()).cloned().map(Err);
        let mut runs = runs.into_iter().flatten().peekable();
        if runs.peek().is_none() {
            return;
        }
        if place == Place::Replace || self.session.is_none() {
            self.session = runs.next().map(Session::new);
        }
        if let Some((session, run)) = self.session.as_mut().zip(runs.next()) {
            session.compare_with(run);
        }
        let is_comparing = self.session.as_ref().is_some_and(|session| session.sides.len() > 1);
        (self.bottom, self.alignment, self.inspector) =
            (Bottom::new(is_comparing), Alignment::default(), Inspector::default());
    }

    fn show_message(&mut self, ui: &mut egui::Ui) {
        let Some(message) = self.message.clone() else { return };
        Panel::top("message").show(ui, |ui| {
            ui.horizontal_wrapped(|ui| {
                if ui.button("Dismiss").clicked() {
                    self.message = None;
                }
                let (Ok(text) | Err(text)) = &message;
                let colour = if message.is_ok() { ui.visuals().text_color() } else { ui.visuals().error_fg_color };
                ui.colored_label(colour, text.lines().map(printable).collect::<Vec<_>>().join("\n"));
            });
        });
    }

    pub fn show(&mut self, ui: &mut egui::Ui) {
        if let Some((place, runs)) = self.opening.update(ui, &self.library) {
            self.receive(place, runs);
        }
        keys::handle(self, ui, self.timeline.pointer_share);
        Panel::top("toolbar").show(ui, |ui| toolbar::show(self, ui));
        self.show_message(ui);
        keys::show_help(ui, &mut self.shows_help);

        let canvas = Frame::NONE.fill(style::theme(ui).background.into());
        let Some(session) = &mut self.session else {
            CentralPanel::no_frame().frame(canvas).show(ui, |ui| start::show(ui, &mut self.opening, &self.library));
            return;
        };
        session.update(ui);
        let size = ui.available_size();
        let bottom =
            Panel::bottom("tables").resizable(true).default_size(size.y * 0.27).size_range(90.0..=size.y * 0.7);
        bottom.show(ui, |ui| self.bottom.show(ui, session, &mut self.library, &mut self.export));
        let inspector = Panel::right("inspector")
            .resizable(true)
            .default_size((size.x * 0.23).min(340.0))
            .size_range(200.0..=size.x * 0.5);
        inspector.show(ui, |ui| self.inspector.show(ui, session));
        CentralPanel::no_frame().frame(canvas).show(ui, |ui| {
            if session.sides.len() > 1 {
                Panel::top("alignment").show(ui, |ui| self.alignment.show(ui, session));
            }
            self.timeline.show(ui, session);
        });
        // A selection made in this frame starts its analysis now, and not at the next input.
        session.update(ui);
        self.message = self.export.update(ui, session).or(self.message.take());
    }
}

impl eframe::App for App {
    fn ui(&mut self, ui: &mut egui::Ui, _frame: &mut eframe::Frame) {
        self.show(ui);
    }
}
