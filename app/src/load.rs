//! From paths to a run, the same way for every command and for the window.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use kernscope_capture::Live;
use kernscope_formats::{Progress, Trace, export, import};

use crate::analysis::metrics::Library;
use crate::analysis::{Cache, RankRuns, Run, Vocabulary};
use crate::remote::Ticket;

const CACHE_BYTES: u64 = 1 << 30;
/// A smaller run is worked out too quickly to be worth a file.
const LEAST_CACHED_SPANS: u64 = 50_000;

/// Whether `path` names a recording, here or on another machine, whose trace has not been saved yet.
pub fn is_unfinished(path: &Path) -> bool {
    kernscope_capture::has_journal(path) || Ticket::exists(path)
}

/// Opens the parts of one run. A recording that is still growing or was interrupted is read from its journal.
pub fn trace(inputs: &[PathBuf], progress: &Progress) -> Result<Trace> {
    if let [path] = inputs
        && let Some(ticket) = Ticket::of(path)?
        && let Some(latest) = ticket.look(progress)?
    {
        return Ok(latest);
    }
    if let [path] = inputs
        && kernscope_capture::has_journal(path)
    {
        return Ok(kernscope_capture::recover(path, progress)?);
    }
    settle_journals(inputs, progress)?;
    Ok(import::load(inputs, &options(progress))?)
}

/// Opens the ranks of one run without merging them.
pub fn job(inputs: &[PathBuf], vocabulary: Vocabulary, progress: &Progress) -> Result<RankRuns> {
    settle_journals(inputs, progress)?;
    Ok(RankRuns::new(title(inputs), import::RankFiles::load(inputs, &options(progress))?, vocabulary))
}

/// Saves the traces of a folder's ranks that were killed, or were left to be saved later.
fn settle_journals(inputs: &[PathBuf], progress: &Progress) -> Result<()> {
    if let Some(path) = inputs.iter().find(|path| is_unfinished(path)) {
        bail!("{} is an unfinished recording: open it alone first", path.display());
    }
    let entries = inputs.iter().filter_map(|input| input.read_dir().ok()).flatten().flatten();
    let folders = Vec::from_iter(entries.map(|entry| entry.path()).filter(|path| path.is_dir()));
    for journal in folders.iter().filter(|path| kernscope_capture::has_journal(path) && Live::find(path).is_err()) {
        kernscope_capture::recover(journal, progress)?;
    }
    Ok(())
}

fn cache_folder() -> Option<PathBuf> {
    Some(dirs::cache_dir()?.join("kernscope"))
}

/// The user's cache of results.
pub fn cache() -> Option<Cache> {
    Cache::new(cache_folder()?.join("results"), CACHE_BYTES).ok()
}

fn options(progress: &Progress) -> import::Options {
    let mut options = import::Options::default();
    options.progress = progress.clone();
    options.cache = cache_folder();
    options
}

/// Opens the parts of one run as the trace file `output`. What must be built is built there, and not copied to it.
pub fn trace_saved_as(inputs: &[PathBuf], output: &Path, progress: &Progress) -> Result<Trace> {
    if inputs.iter().any(|path| is_unfinished(path)) {
        let trace = trace(inputs, progress)?;
        export::copy_file(&trace, output, progress)?;
        return Ok(trace);
    }
    settle_journals(inputs, progress)?;
    let mut options = options(progress);
    options.save_as = Some(output.to_owned());
    Ok(import::load(inputs, &options)?)
}

/// What to call a run: its first file, and how many others it has.
pub fn title(inputs: &[PathBuf]) -> String {
    let first =
        inputs.first().map(|path| path.file_name().unwrap_or(path.as_os_str()).to_string_lossy()).unwrap_or_default();
    if inputs.len() > 1 { format!("{first} and {} more", inputs.len() - 1) } else { first.into_owned() }
}

pub fn run(inputs: &[PathBuf], library: &Library, progress: &Progress) -> Result<Run> {
    let run = Run::new(title(inputs), trace(inputs, progress)?, library)?;
    // A growing recording is never the same twice.
    let is_worth_caching = run.trace.span_count() >= LEAST_CACHED_SPANS && !run.trace.facts().is_growing;
    Ok(match &library.cache {
        Some(cache) if is_worth_caching => run.with_cache(cache),
        _ => run,
    })
}
