//! Where a run comes from, and loading it from there.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use kernscope_capture::Live;
use kernscope_formats::{Progress, Trace};

use super::session::Side;
use crate::analysis::metrics::Library;
use crate::analysis::summary::Summary;
use crate::analysis::{Run, rewrite};
use crate::load;

#[derive(Clone)]
pub enum Source {
    /// The parts of one run, by their absolute paths.
    Files(Vec<PathBuf>),
    Example(&'static str, &'static [u8]),
    /// A run that has no file of its own.
    Ready(Run),
    /// A run whose ranks are to be put on one clock.
    Aligned(Run, Arc<Summary>),
}

impl Source {
    pub fn files(paths: impl IntoIterator<Item = PathBuf>) -> Self {
        // A journal goes by its trace's name, which outlasts it.
        let named = |path: PathBuf| {
            if path.is_dir() && kernscope_capture::has_journal(&path) { path.with_extension("") } else { path }
        };
        Self::Files(paths.into_iter().map(named).map(|path| std::path::absolute(&path).unwrap_or(path)).collect())
    }

    pub fn paths(&self) -> &[PathBuf] {
        if let Self::Files(paths) = self { paths } else { &[] }
    }

    /// A copy that was saved from a running recording has the same warning, and does not grow.
    pub fn is_growing(&self, trace: &Trace) -> bool {
        matches!(self.paths(), [path] if path != trace.path() && !path.is_dir()) && trace.facts().is_growing
    }

    pub fn open(&self, library: &Library, progress: &Progress) -> Result<Side> {
        self.open_again(None, library, progress)
    }

    /// `followed` is how far a running recording was read the last time.
    pub fn open_again(&self, followed: Option<Live>, library: &Library, progress: &Progress) -> Result<Side> {
        let run = match self {
            Self::Files(paths) => {
                if let [path] = &paths[..]
                    && let Ok(found) = Live::find(path)
                    && let mut live = followed.unwrap_or(found)
                    && let Ok(latest) = live.latest(progress)
                {
                    let mut side = Side::new(Run::new(load::title(paths), latest, library)?, self.clone());
                    side.watch.followed = Some(live);
                    return Ok(side);
                }
                load_files(paths, library, progress)?
            }
            Self::Example(title, bytes) => Run::new((*title).into(), Trace::from_bytes(bytes, title)?, library)?,
            Self::Ready(run) => run.clone(),
            Self::Aligned(run, summary) => {
                let ranks = summary.ranks.iter().flat_map(|ranks| &ranks.all);
                Run::new(run.title.clone(), rewrite::aligned_on_collectives(&run.trace, ranks, progress)?, library)?
            }
        };
        Ok(Side::new(run, self.clone()))
    }
}

/// A recording that ends while it is read takes its journal away, and is then read from its trace.
fn load_files(paths: &[PathBuf], library: &Library, progress: &Progress) -> Result<Run> {
    let was_journal = paths.iter().any(|path| kernscope_capture::has_journal(path));
    load::run(paths, library, progress).or_else(|error| {
        if !was_journal || progress.advance(0).is_err() {
            return Err(error);
        }
        std::thread::sleep(Duration::from_millis(200));
        load::run(paths, library, progress)
    })
}
