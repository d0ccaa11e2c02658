//! Getting files in: by the system's dialog, by a typed path, or by dropping them.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use eframe::egui::{self, TextEdit};
use kernscope_formats::Progress;

use super::job::Job;
use super::session::Side;
use super::source::Source;
use super::style;
use crate::analysis::metrics::Library;

/// rfd answers a missing dialog as it does Cancel, but sooner than anyone can click.
const NO_DIALOG: Duration = Duration::from_millis(400);

/// Where a run that is being opened goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// In place of all that is open.
    Replace,
    Beside,
    /// In place of the active run.
    Instead,
    /// Merged into the active run.
    Within,
}

type Loaded = Vec<Result<Side, String>>;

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

    pub fn pick(&mut self, context: &egui::Context, place: Place, is_folder: bool) {
        let job = Job::start(context, move |_| {
            let asked = Instant::now();
            let dialog = rfd::FileDialog::new().set_title("Open a run");
            let paths = if is_folder { dialog.pick_folders() } else { dialog.pick_files() };
            Ok(paths.or_else(|| (asked.elapsed() > NO_DIALOG).then(Vec::new)))
        });
        self.picking = Some((place, job));
    }

    pub fn is_asking(&self) -> bool {
        self.typing.is_some()
    }

    pub fn ask_for_path(&mut self, place: Place) {
        self.typing = Some(place);
    }

    /// Loads a run from each source. One that fails leaves the others whole.
    pub fn load(&mut self, context: &egui::Context, sources: Vec<Source>, place: Place, library: &Library) {
        let library = library.clone();
        let open = move |progress: &Progress| {
            let open = |source: &Source| source.open(&library, progress).map_err(|error| format!("{error:#}"));
            Ok(sources.iter().map(open).collect())
        };
        self.loading = Some((place, Job::start(context, open)));
    }

    /// Returns whether the loading was cancelled.
    pub fn show_progress(&mut self, ui: &mut egui::Ui) -> bool {
        self.loading.take_if(|(_, job)| job.show_cancellable(ui)).is_some()
    }

    /// A field for a path. Returns it on Enter.
    pub fn path_field(&mut self, ui: &mut egui::Ui, takes_focus: bool) -> Option<PathBuf> {
        let label = ui.label("Path");
        let edit = TextEdit::singleline(&mut self.typed).hint_text("a trace, or a folder of them");
        let field = ui.add(edit.desired_width(f32::INFINITY)).labelled_by(label.id);
        let is_entered = style::is_entered(&field) && !self.typed.trim().is_empty();
        if takes_focus && !is_entered && !field.has_focus() {
            field.request_focus();
        }
        is_entered.then(|| typed_path(&self.typed))
    }

    /// The files that the user has just dropped, clicked, picked or typed.
    pub fn chosen(&mut self, ui: &egui::Ui) -> Option<(Vec<PathBuf>, Place)> {
        let dropped = ui.input(|input| {
            let paths = input.raw.dropped_files.iter().map(|file| file.path().into()).collect();
            (paths, if input.modifiers.shift { Place::Beside } else { Place::Replace })
        });
        let clicked = (super::desktop::clicked_files(ui), Place::Replace);
        [Some(dropped), Some(clicked), self.picked(), self.typed(ui)]
            .into_iter()
            .flatten()
            .find(|(paths, _)| !paths.is_empty())
    }

    fn picked(&mut self) -> Option<(Vec<PathBuf>, Place)> {
        let (place, job) = self.picking.as_ref()?;
        let place = *place;
        let paths = job.poll()?.unwrap_or_default();
        self.picking = None;
        self.typing = paths.is_none().then_some(place);
        Some((paths?, place))
    }

    fn typed(&mut self, ui: &egui::Ui) -> Option<(Vec<PathBuf>, Place)> {
        let place = self.typing?;
        let title = match place {
            Place::Beside => "Compare with",
            Place::Within => "Add counters, a log or another rank to this run",
            _ => "Open a run",
        };
        let dialog = style::dialog(ui, title, 520.0, |ui| ui.horizontal(|ui| self.path_field(ui, true)).inner);
        self.typing = self.typing.filter(|_| dialog.inner.is_none() && !dialog.should_close());
        Some((vec![dialog.inner?], place))
    }

    /// The runs that have just finished loading.
    pub fn loaded(&mut self) -> Option<(Place, Loaded)> {
        let (place, job) = self.loading.as_ref()?;
        let loaded = (*place, job.poll()?.unwrap_or_else(|error| vec![Err(error)]));
        self.loading = None;
        Some(loaded)
    }
}

/// A path as people paste one: perhaps quoted, perhaps under `~`.
pub fn typed_path(text: &str) -> PathBuf {
    let text = text.trim().trim_matches(['"', '\'']);
    text.strip_prefix('~')
        .and_then(|rest| rest.strip_prefix(std::path::is_separator))
        .zip(std::env::home_dir())
        .map_or_else(|| text.into(), |(rest, home)| home.join(rest))
}
