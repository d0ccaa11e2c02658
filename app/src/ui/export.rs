//! Saves what is on screen: a chart, or the table.

use std::path::PathBuf;

use anyhow::{Context, Error, Result, bail};
use clap::ValueEnum;
use eframe::egui::{self, DragValue, Id, Modal, TextEdit};
use kernscope_formats::TimeRange;

use super::job::Job;
use super::opening::typed_path;
use super::session::Session;
use crate::analysis::report::By;
use crate::analysis::roofline::Roofline;
use crate::chart::theme::Theme;
use crate::chart::{self, Chart, Kind, Pane, Style};
use crate::text::names::printable;
use crate::text::table::{Format, Table};

enum Subject {
    Chart(Kind),
    Table(Table),
}

pub struct Export {
    subject: Option<Subject>,
    path: String,
    size: [u32; 2],
    is_dark: bool,
    fault: Option<String>,
    browsing: Option<Job<Option<PathBuf>>>,
    saving: Option<Job<String>>,
}

impl Default for Export {
    fn default() -> Self {
        Self {
            subject: None,
            path: String::new(),
            size: [1200, 675],
            is_dark: false,
            fault: None,
            browsing: None,
            saving: None,
        }
    }
}

/// The chart of what the window shows now.
fn draw(kind: Kind, session: &Session, style: Style) -> Result<Chart> {
    let (run, side) = (&session.side().run, session.side());
    let panes: Vec<Pane> = session
        .sides
        .iter()
        .map(|side| Pane { run: &side.run, rows: side.rows.clone(), origin: side.origin })
        .collect();
    let report = || session.report.get().context("the table is still being worked out");
    let chart = match kind {
        Kind::Timeline => Ok(chart::timeline(&panes, session.view, style)),
        Kind::Kernels => chart::ranking(run, report()?, "", style),
        Kind::Counter => {
            chart::counter(&panes, side.layout.plotted.first().context("no counter is plotted")?, session.view, style)
        }
        Kind::Histogram => {
            let chosen =
                session.selected_span().map(|span| span.group()).or(session.focus).or_else(|| run.find_group(""));
            let group = run.trace.group(chosen.context("this run has no kernel or task")?);
            let sides = session
                .sides
                .iter()
                .filter_map(|side| Some((&side.run, side.run.counterpart(&group)?, TimeRange::ALL)));
            chart::histogram(&sides.collect::<Vec<_>>(), style)
        }
        Kind::Compare => {
            let comparison =
                session.comparison.get().context("there is no comparison: open a second run with Compare")?;
            Ok(chart::comparison(comparison, &session.sides[0].run.title, &session.sides[1].run.title, style))
        }
        Kind::Roofline if session.by != By::Kernel => bail!("a roofline is of kernels: choose the Kernels tab first"),
        Kind::Roofline => Roofline::new(run, report()?).map(|roofline| chart::roofline(run, &roofline, style)),
    };
    chart.map_err(Error::msg)
}

impl Export {
    pub fn is_busy(&self) -> bool {
        self.saving.is_some()
    }

    pub fn ask_for_chart(&mut self, ui: &egui::Ui) {
        (self.subject, self.path, self.is_dark, self.fault) =
            (Some(Subject::Chart(Kind::Timeline)), "chart.svg".into(), ui.visuals().dark_mode, None);
    }

    pub fn ask_for_table(&mut self, table: Table) {
        (self.subject, self.path, self.fault) = (Some(Subject::Table(table)), "table.csv".into(), None);
    }

    fn start(&self, context: &egui::Context, session: &Session) -> Result<Job<String>> {
        let path = std::path::absolute(typed_path(&self.path))?;
        let saved = format!("Saved {}", path.display());
        match self.subject.as_ref().context("nothing is chosen")? {
            Subject::Chart(kind) => {
                let style = Style {
                    theme: if self.is_dark { Theme::DARK } else { Theme::LIGHT },
                    width: self.size[0].into(),
                    height: self.size[1].into(),
                };
                let chart = chart::FileFormat::of(&path).and_then(|_| draw(*kind, session, style))?;
                Ok(Job::start(context, move |_| chart::save(&chart, &path).map(|()| saved)))
            }
            Subject::Table(table) => {
                let format =
                    path.extension().and_then(|extension| Format::from_str(&extension.to_string_lossy(), true).ok());
                let (format, table) = (format.context("a table's name must end in .csv, .json or .md")?, table.clone());
                Ok(Job::start(context, move |_| {
                    Ok(kernscope_formats::export::replace_file(&path, |out| table.write(format, out))
                        .map(|()| saved)?)
                }))
            }
        }
    }

    fn form(&mut self, ui: &mut egui::Ui) -> bool {
        ui.spacing_mut().item_spacing.y = 10.0;
        let endings: &'static [&str] = if let Some(Subject::Chart(chosen)) = &mut self.subject {
            ui.heading("Export a chart");
            ui.horizontal(|ui| {
                Kind::value_variants()
                    .iter()
                    .for_each(|&kind| _ = ui.radio_value(chosen, kind, format!("{kind:?} chart")))
            });
            ui.horizontal(|ui| {
                for ((name, least), size) in [("Width", 400), ("Height", 240)].into_iter().zip(&mut self.size) {
                    let label = ui.label(name);
                    ui.add(DragValue::new(size).range(least..=8000)).labelled_by(label.id);
                }
                ui.checkbox(&mut self.is_dark, "Dark background");
            });
            &["svg", "png", "pdf"]
        } else {
            ui.heading("Save the table");
            &["csv", "json", "md"]
        };
        let saves = ui.horizontal(|ui| {
            let label = ui.label(format!("File (.{})", endings.join(", .")));
            let field = ui.add(TextEdit::singleline(&mut self.path).desired_width(300.0)).labelled_by(label.id);
            if ui.button("Browse…").clicked() {
                let name = self.path.clone();
                self.browsing = Some(Job::start(ui, move |_| {
                    Ok(rfd::FileDialog::new().set_file_name(name).add_filter(endings.join(", "), endings).save_file())
                }));
            }
            let verb = if typed_path(&self.path).exists() { "Replace" } else { "Write" };
            ui.button(verb).clicked() || (field.lost_focus() && ui.input(|input| input.key_pressed(egui::Key::Enter)))
        });
        self.fault.iter().for_each(|fault| _ = ui.colored_label(ui.visuals().error_fg_color, printable(fault)));
        saves.inner
    }

    /// Returns what became of a file, once it is written.
    pub fn update(&mut self, ui: &egui::Ui, session: &Session) -> Option<Result<String, String>> {
        let picked = self
            .browsing
            .as_ref()
            .and_then(Job::poll)
            .inspect(|_| self.browsing = None)
            .and_then(Result::unwrap_or_default);
        picked.iter().for_each(|path| self.path = path.to_string_lossy().into());
        if self.subject.is_some() {
            let dialog = Modal::new(Id::unique("export")).show(ui, |ui| self.form(ui));
            if dialog.inner || picked.is_some() {
                match self.start(ui, session) {
                    Ok(job) => (self.saving, self.subject) = (Some(job), None),
                    Err(error) => self.fault = Some(format!("{error:#}")),
                }
            } else if dialog.should_close() {
                self.subject = None;
            }
        }
        self.saving.as_ref()?.poll().inspect(|_| self.saving = None)
    }
}
