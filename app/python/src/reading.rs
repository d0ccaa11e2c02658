//! Open runs, and the commands on them. `_reading.py` turns keywords into the words that these take.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::SystemTime;

use anyhow::{Result, ensure};
use kernscope::analysis::metrics::Library;
use kernscope::cli::script::Script;
use kernscope::{analysis, load};
use kernscope_formats::Progress;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::table::Batches;
use crate::work;

/// This module's file as it was when it was loaded. Cached results depend on that, and not on the interpreter's.
#[derive(Hash)]
struct Version {
    path: PathBuf,
    bytes: u64,
    modified: SystemTime,
}

static VERSION: OnceLock<Option<Version>> = OnceLock::new();

pub fn note_version(module: &Bound<'_, PyModule>) {
    VERSION.get_or_init(|| {
        let path: PathBuf = module.filename().ok()?.extract().ok()?;
        let file = path.metadata().ok()?;
        Some(Version { path, bytes: file.len(), modified: file.modified().ok()? })
    });
}

#[pyclass(frozen, module = "kernscope._native")]
pub struct Run(analysis::Run);

#[pymethods]
impl Run {
    #[new]
    fn new(py: Python<'_>, inputs: Vec<PathBuf>) -> PyResult<Self> {
        work::run(py, |progress| {
            let mut library = Library::standard()?;
            let version = VERSION.get().and_then(Option::as_ref);
            library.cache = load::cache().zip(version).map(|(cache, version)| cache.with_version(version));
            let run = load::run(&inputs, &library, progress)?;
            ensure_unchanged(&run)?;
            Ok(Self(run))
        })
    }

    #[getter]
    fn title(&self) -> &str {
        &self.0.title
    }

    #[getter]
    fn span_count(&self) -> u64 {
        self.0.trace.span_count()
    }
}

/// It also keeps a file that shrinks from ending the process.
fn ensure_unchanged(run: &analysis::Run) -> Result<()> {
    ensure!(run.trace.is_unchanged(), "{} was written over while it was open: open it again", run.title);
    Ok(())
}

/// Calls a command on `runs`, and passes on its warnings.
fn call<T: Send>(
    py: Python<'_>,
    runs: &[Py<Run>],
    command: impl FnOnce(&mut Script<'_>, &Progress) -> Result<T> + Send,
) -> PyResult<T> {
    let runs: Vec<analysis::Run> = runs.iter().map(|run| run.get().0.clone()).collect();
    let (result, warnings) = work::run(py, |progress| {
        runs.iter().try_for_each(ensure_unchanged)?;
        let mut script = Script::new(&runs, progress);
        let result = command(&mut script, progress);
        runs.iter().try_for_each(ensure_unchanged)?;
        Ok((result?, script.warnings))
    })?;
    work::warn(py, &warnings)?;
    Ok(result)
}

/// What the command line would give.
#[derive(IntoPyObject)]
pub struct Answer<'py> {
    printed: Bound<'py, PyBytes>,
    exit_status: u8,
    why: String,
}

#[pyfunction]
pub fn answer<'py>(py: Python<'py>, command: &str, runs: Vec<Py<Run>>, words: Vec<OsString>) -> PyResult<Answer<'py>> {
    let (failure, printed) =
        call(py, &runs, |script, _| Ok((script.answer(command, &words)?, std::mem::take(&mut script.printed))))?;
    Ok(Answer {
        printed: PyBytes::new(py, &printed),
        exit_status: failure.as_ref().map_or(0, |failure| failure.exit_status),
        why: failure.map(|failure| work::harmless(&failure.why)).unwrap_or_default(),
    })
}

#[pyfunction]
pub fn spans(py: Python<'_>, run: Py<Run>, words: Vec<OsString>, kinds: Option<Vec<String>>) -> PyResult<Batches> {
    call(py, &[run], |script, progress| {
        let (run, range) = script.subject(&words)?;
        crate::spans::table(&run.trace, range, kinds.as_deref(), progress)
    })
}

#[pyfunction]
pub fn samples(py: Python<'_>, run: Py<Run>, words: Vec<OsString>, names: Option<Vec<String>>) -> PyResult<Batches> {
    call(py, &[run], |script, progress| {
        let (run, range) = script.subject(&words)?;
        crate::samples::table(&run, range, names.as_deref(), progress)
    })
}

#[pyclass(frozen, module = "kernscope._native")]
pub struct Chart(kernscope::chart::Chart);

#[pymethods]
impl Chart {
    #[getter]
    fn title(&self) -> &str {
        &self.0.title
    }

    fn svg(&self) -> String {
        self.0.svg()
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        work::warn(py, &work::run(py, |_| kernscope::chart::save(&self.0, &path))?)
    }
}

#[pyfunction]
pub fn chart(py: Python<'_>, runs: Vec<Py<Run>>, words: Vec<OsString>) -> PyResult<Chart> {
    call(py, &runs, |script, _| script.chart(&words).map(Chart))
}
