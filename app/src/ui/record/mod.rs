//! Recording from the window: the dialog, and the bar that shows a recording under way.

mod form;
mod printed;
mod process;

use std::path::PathBuf;
use std::time::Duration;

use eframe::egui::{self, Label, Panel};
use kernscope_capture::Offer;

pub use self::form::Form;
use self::form::Sampling;
use self::printed::Printed;
use self::process::Recorder;
use super::job::{Cached, Job};
use super::opening::Place;
use super::style::{self, faint};
use crate::analysis::metrics::Library;
use crate::view::names::printable;

const POLL: Duration = Duration::from_millis(200);

pub enum Event {
    /// There is something to show of the recording.
    Show(PathBuf, Place),
    Ended(Result<String, String>),
}

#[derive(Default)]
struct Dialog {
    has_been_shown: bool,
    is_apart: bool,
    filter: String,
    fault: Option<String>,
    offers: Cached<(), Vec<Offer>>,
}

pub struct Recording {
    /// This program, whose `record` command does the work.
    kernscope: PathBuf,
    dialog: Option<Dialog>,
    running: Option<Running>,
    pub printed: Printed,
}

struct Running {
    recorder: Recorder,
    /// Where its run is to go, until it has been put there.
    place: Option<Place>,
    /// A look into the journal, for whether the program has started.
    look: Option<Job<bool>>,
}

impl Running {
    /// The journal is there before the program starts, and goes again if that fails. Until then it must not take the
    /// place of an open run.
    fn has_started(&mut self, context: &egui::Context) -> bool {
        if Job::take_result(&mut self.look) == Some(Ok(true)) {
            return true;
        }
        if self.look.is_none() && self.recorder.has_result() {
            let output = [self.recorder.output.clone()];
            self.look = Some(Job::start(context, move |progress| {
                // A look that ends asks for a frame, which starts the next.
                std::thread::sleep(POLL);
                // One that is not growing may be an earlier trace of this name.
                let trace = crate::load::trace(&output, progress)?;
                Ok(trace.facts().has_started && trace.facts().is_growing)
            }));
        }
        false
    }
}

impl Recording {
    pub fn new(kernscope: PathBuf) -> Self {
        Self { kernscope, dialog: None, running: None, printed: Printed::default() }
    }

    pub fn is_running(&self) -> bool {
        self.running.is_some()
    }

    pub fn is_asking(&self) -> bool {
        self.dialog.is_some() || self.printed.is_open
    }

    pub fn ask(&mut self) {
        self.dialog = (!self.is_running()).then(Dialog::default);
    }

    pub fn stop(&mut self) {
        self.running.iter_mut().for_each(|running| running.recorder.stop());
    }

    pub fn show_dialog(&mut self, ui: &egui::Ui, form: &mut Form, library: &mut Library, has_run: bool) {
        self.printed.show(ui);
        let Some(dialog) = &mut self.dialog else { return };
        let shown = style::dialog(ui, "Record a program", 560.0, |ui| dialog.show(ui, form, has_run));
        if shown.inner {
            let output = form.output();
            let place = if has_run && !dialog.is_apart { Place::Beside } else { Place::Replace };
            let start = || {
                let command = form.command(&self.kernscope, &output)?;
                // The run that comes back is read with the same definitions.
                form.definitions().into_iter().try_for_each(|folder| library.set_definitions(&[folder]))?;
                Recorder::start(command, output, form.is_remote().then(|| form.variables()).transpose()?)
            };
            match start() {
                Ok(recorder) => {
                    self.running = Some(Running { recorder, place: Some(place), look: None });
                    self.dialog = None;
                }
                Err(error) => dialog.fault = Some(format!("{error:#}")),
            }
            ui.request_repaint();
        } else if shown.should_close() {
            self.dialog = None;
        }
    }

    pub fn update(&mut self, context: &egui::Context) -> Option<Event> {
        let running = self.running.as_mut()?;
        context.request_repaint_after(POLL);
        let status = running.recorder.status();
        if let Some(place) = running.place {
            let is_ready =
                if status.is_some() { running.recorder.can_be_opened() } else { running.has_started(context) };
            if is_ready {
                running.place = None;
                return Some(Event::Show(running.recorder.output.clone(), place));
            }
        }
        let outcome = running.recorder.outcome(status?);
        self.printed.lines = Some(running.recorder.printed());
        self.running = None;
        Some(Event::Ended(outcome))
    }

    pub fn show_bar(&mut self, ui: &mut egui::Ui) {
        let Some(Running { recorder, .. }) = &mut self.running else { return };
        Panel::top("recording").show(ui, |ui| {
            ui.horizontal(|ui| {
                let (verb, state) = if recorder.is_stopping { ("Kill", "Stopping") } else { ("Stop", "Recording") };
                if ui.button(verb).clicked() {
                    recorder.stop();
                }
                style::swatch(ui, style::theme(ui).worse);
                let name = recorder.output.file_name().unwrap_or_default().to_string_lossy();
                ui.label(format!("{state} {}, {} s", printable(&name), recorder.elapsed().as_secs()));
                let lines: Vec<String> =
                    recorder.last_lines(20).iter().map(|line| printable(line).into_owned()).collect();
                if let Some(last) = lines.last() {
                    let label = Label::new(faint(ui, last).monospace()).truncate().show_tooltip_when_elided(false);
                    ui.add(label).on_hover_text(egui::RichText::new(lines.join("\n")).monospace());
                }
            });
        });
    }
}

impl Dialog {
    /// Returns whether to start.
    fn show(&mut self, ui: &mut egui::Ui, form: &mut Form, has_run: bool) -> bool {
        let is_entered = form.show(ui, !std::mem::replace(&mut self.has_been_shown, true));
        if form.sampling == Sampling::Chosen && form.is_remote() {
            form.choose_counters(ui, &[], &mut self.filter);
        } else if form.sampling == Sampling::Chosen {
            self.offers.update(ui, (), || |_: &_| Ok(kernscope_capture::offered_counters(None)?));
            if let Some(offers) = self.offers.show(ui) {
                form.choose_counters(ui, offers, &mut self.filter);
            }
        }
        self.fault.iter().for_each(|fault| _ = ui.colored_label(ui.visuals().error_fg_color, printable(fault)));
        let buttons = ui.horizontal(|ui| {
            let starts =
                style::main_button(ui, if form.output().exists() { "Replace and start" } else { "Start" }).clicked();
            if ui.button("Cancel").clicked() {
                ui.close();
            }
            let mut compares = !self.is_apart;
            if has_run && ui.checkbox(&mut compares, "Compare with the open run").changed() {
                self.is_apart = !compares;
            }
            starts
        });
        is_entered || buttons.inner
    }
}
