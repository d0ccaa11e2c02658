//! Getting files in: by the system's dialog, by a typed path, or by dropping them.

use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use eframe::egui::{self, Id, Modal, TextEdit};
use kernscope_formats::{Progress, Trace};

use super::job::Job;
use crate::analysis::Run;
use crate::analysis::metrics::Library;
use crate::load;

/// rfd answers a missing dialog as it does Cancel, but sooner than anyone can click.
const NO_DIALOG: Duration = Duration::from_millis(400);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Replace,
    Beside,
}

pub enum Source {
    /// The parts of one run.
    Files(Vec<PathBuf>),
    Example(&'static str, &'static [u8]),
}

impl Source {
    fn open(&self, library: &Library, progress: &Progress) -> anyhow::Result<Run> {
        match self {
            Self::Files(paths) => load::run(paths, library, progress),
            Self::Example(title, bytes) => {
                // The mapping outlives the file's name.
                let mut file = tempfile::NamedTempFile::new()?;
                file.write_all(bytes)?;
                Ok(Run::new((*title).into(), Trace::open(file.path())?, library)?)
            }
        }
    }
}

type Loaded = Vec<Result<Run, String>>;

#[derive(Default)]
pub struct Opening {
    /// The chosen files, or `None` if the desktop has no dialog.
    picking: Option<(Place, Job<Option<Vec<PathBuf>>>)>,
    typing: Option<Place>,
    typed: String,
    loading: Option<(Place, Job<Loaded>)>,
}

impl Opening {
    pub fn is_busy(&self) -> bool {
        self.loading.is_some() || self.picking.is_some()
    }

    pub fn pick(&mut self, context: &egui::Context, place: Place) {
        let job = Job::start(context, |_| {
            let (asked, files) = (Instant::now(), rfd::FileDialog::new().set_title("Open a run").pick_files());
            Ok(files.or_else(|| (asked.elapsed() > NO_DIALOG).then(Vec::new)))
        });
        self.picking = Some((place, job));
    }

    pub fn ask_for_path(&mut self, place: Place) {
        self.typing = Some(place);
    }

    /// Loads a run from each source. One that fails leaves the others whole.
    pub fn load(&mut self, context: &egui::Context, sources: Vec<Source>, place: Place, library: &Library) {
        let library = library.clone();
        let open = move |progress: &Progress| {
            Ok(sources
                .iter()
                .map(|source| source.open(&library, progress).map_err(|error| format!("{error:#}")))
                .collect())
        };
        self.loading = Some((place, Job::start(context, open)));
    }

    pub fn show_progress(&mut self, ui: &mut egui::Ui) {
        if let Some((_, job)) = &self.loading {
            job.show_progress(ui);
            if ui.button("Cancel").clicked() {
                self.loading = None;
            }
        }
    }

    /// A field for a path, which is opened on Enter. Returns whether it was.
    pub fn path_field(&mut self, ui: &mut egui::Ui, place: Place, library: &Library, takes_focus: bool) -> bool {
        let label = ui.label("Path");
        let field = ui
            .add(TextEdit::singleline(&mut self.typed).hint_text("a trace, or a folder of them").desired_width(320.0))
            .labelled_by(label.id);
        let entered = field.lost_focus()
            && ui.input(|input| input.key_pressed(egui::Key::Enter))
            && !self.typed.trim().is_empty();
        if entered {
            self.load(ui, vec![Source::Files(vec![typed_path(&self.typed)])], place, library);
        } else if takes_focus && !field.has_focus() {
            field.request_focus();
        }
        entered
    }

    /// Returns runs that have finished loading.
    pub fn update(&mut self, ui: &mut egui::Ui, library: &Library) -> Option<(Place, Loaded)> {
        let (dropped, beside): (Vec<PathBuf>, _) = ui.input(|input| {
            (input.raw.dropped_files.iter().map(|file| file.path().into()).collect(), input.modifiers.shift)
        });
        if !dropped.is_empty() {
            self.load(ui, vec![Source::Files(dropped)], if beside { Place::Beside } else { Place::Replace }, library);
        }
        if let Some((place, picked)) = self.picking.as_ref().and_then(|(place, job)| Some((*place, job.poll()?))) {
            self.picking = None;
            match picked.unwrap_or_default() {
                Some(files) if files.is_empty() => {}
                Some(files) => self.load(ui, vec![Source::Files(files)], place, library),
                None => self.typing = Some(place),
            }
        }
        if let Some(place) = self.typing {
            let dialog = Modal::new(Id::unique("path")).show(ui, |ui| {
                ui.heading(if place == Place::Beside { "Compare with" } else { "Open a run" });
                ui.horizontal(|ui| self.path_field(ui, place, library, true)).inner
            });
            self.typing = self.typing.filter(|_| !dialog.inner && !dialog.should_close());
        }
        let (place, job) = self.loading.as_ref()?;
        let loaded = (*place, job.poll()?.unwrap_or_else(|error| vec![Err(error)]));
        self.loading = None;
        Some(loaded)
    }
}

/// A path as people paste one: perhaps quoted, perhaps under `~`.
pub fn typed_path(text: &str) -> PathBuf {
    let text = text.trim().trim_matches(['"', '\'']);
    text.strip_prefix("~/").zip(std::env::home_dir()).map_or_else(|| text.into(), |(rest, home)| home.join(rest))
}
