//! Opens files of any supported format as one run.

mod amd;
mod chrome;
mod content;
mod cupti;
mod database;
mod dmon;
mod files;
mod format;
mod gpus;
mod input;
mod intel;
mod merge;
mod ncu;
mod nsys;
mod nvprof;
mod pass;
mod perfetto;
mod presentmon;
mod ranks;
mod skipped;
mod source;
mod stats;
mod streamline;
mod table;
mod text;
mod threads;
mod xspace;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use self::content::Content;
use self::files::Listed;
use self::format::Format;
use self::input::{Input, read_statistics, read_together};
use self::merge::Part;
pub use self::ranks::{RankFile, RankFiles};
use self::skipped::Skipped;
use crate::{Builder, Error, Nanos, Progress, Result, Trace};

/// A run's property: the kind of file that it came from.
const SOURCE: &str = "source";
/// A run's property: its number among the processes of a distributed job.
const RANK: &str = "rank";
/// A run's property: the nanoseconds since the epoch at its time 0.
const CLOCK_BASE: &str = "clock_base_ns";
/// A run's property, set where its times are local ones that were read as UTC.
const CLOCK_ZONE: &str = "clock_zone";
/// A run's property, set where it only measures launches, whose values belong on a timeline if there is one.
const COUNTER_PASS: &str = "counter_pass";
/// A run's property, set where it has only each name's count and total time.
const TOTALS_ONLY: &str = "totals_only";
/// The warning that a file has events of a device which are not read as GPU work.
const WORK_SKIPPED: &str = "device_work_skipped";
/// September 2001. No machine has been up that long, so a later time counts from the epoch.
const EARLIEST_EPOCH_TIME: Nanos = 1_000_000_000_000_000_000;

/// How to load.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Gets the progress, and can cancel.
    pub progress: Progress,
    /// Saves the trace here, in place of a temporary file.
    pub save_as: Option<PathBuf>,
    /// A folder for the exports of Nsight Systems' reports, which the user's `nsys` makes. Without one, no program is
    /// run, and such a report is refused.
    pub cache: Option<PathBuf>,
}

impl Options {
    fn builder(&self) -> Result<Builder> {
        Ok(self.save_as.as_ref().map_or_else(Builder::temporary, Builder::create)?.with_progress(&self.progress))
    }
}

/// Opens `inputs`, which are files or folders, as the parts of one run. Formats are told by content.
///
/// A file that is named must be readable. One that is only found in a folder is a warning, if any other loads.
pub fn load(inputs: &[PathBuf], options: &Options) -> Result<Trace> {
    match &files::list(inputs, options.save_as.as_deref())?[..] {
        [] => Err(Error::unsupported(Path::new("input"), "no file was given")),
        [file] => Input::open(&file.path, &options.progress)?.read(options),
        files => load_parts(files, options),
    }
}

fn load_parts(files: &[Listed], options: &Options) -> Result<Trace> {
    let mut builder = options.builder()?;
    let unsaved = Options { save_as: None, ..options.clone() };
    let folder = files::common_folder(files);
    let mut parts = Vec::new();
    let mut skipped = Skipped::among(files);
    let mut keep = |file: &Listed, outcome: Result<Trace>| {
        parts.extend(skipped.pass(file, outcome)?.map(|trace| Part::new(file.name_in(folder), trace)));
        Ok::<_, Error>(())
    };
    // ROCm and `nsys stats` spread one timeline over several tables, which refer to each other.
    let mut rocm = Vec::new();
    let mut statistics = BTreeMap::<_, Vec<_>>::new();
    let mut opened = files.iter().map(|file| (file, Input::open(&file.path, &options.progress))).peekable();
    while let Some((file, input)) = opened.next() {
        match input {
            Ok(input) if input.is_plain_table() => {
                let is_table = |(_, input): &(_, Result<Input<'_>>)| input.as_ref().is_ok_and(Input::is_plain_table);
                let next = std::iter::from_fn(|| opened.next_if(is_table)).take(rayon::current_num_threads() - 1);
                let next = next.filter_map(|(file, input)| Some((file, input.ok()?)));
                let (files, inputs): (Vec<_>, _) = [(file, input)].into_iter().chain(next).unzip();
                for (file, trace) in files.into_iter().zip(read_together(inputs, &unsaved)) {
                    keep(file, trace)?;
                }
            }
            Ok(input) if input.is_rocm_table() => rocm.push((file, input)),
            // The report's own export would count each launch twice.
            Ok(input) if input.format == Format::NsightCompute && file.is_beside_ncu_report() => {}
            Ok(input) if input.format == Format::Statistics => {
                statistics.entry(stats::run_of(&file.path)).or_default().push((file, input));
            }
            input => keep(file, input.and_then(|input| input.read(&unsaved)))?,
        }
    }
    let tables: Vec<&Input<'_>> = rocm.iter().map(|(_, input)| input).collect();
    for bundle in amd::bundles(&tables) {
        keep(rocm[bundle.main].0, bundle.read(&unsaved))?;
    }
    for run in statistics.values() {
        let (file, _) = run.iter().find(|(file, _)| file.is_named).unwrap_or(&run[0]);
        keep(file, read_statistics(&Vec::from_iter(run.iter().map(|(_, input)| input)), &unsaved))?;
    }
    skipped.report(!parts.is_empty(), &mut builder)?;
    let parts = merge::join_cycles(parts, &options.progress)?;
    merge::merge(parts, &mut builder, &options.progress)?;
    builder.finish()
}

/// How many files [`load`] would try to read.
pub fn file_count(inputs: &[PathBuf]) -> Result<usize> {
    Ok(files::list(inputs, None)?.len())
}

/// Saves a recording together with what a tool measured of the same run, on a clock that is `offset` behind.
#[doc(hidden)]
pub fn join(recording: Trace, measured: Trace, offset: Nanos, options: &Options) -> Result<Trace> {
    let mut builder = options.builder()?;
    merge::join(recording, measured, offset, &mut builder, &options.progress)?;
    builder.finish()
}

/// A file, or the files in a folder.
pub(crate) fn list_files(place: &Path) -> Result<Vec<PathBuf>> {
    Ok(files::list(&[place.to_owned()], None)?.into_iter().map(|file| file.path).collect())
}

/// A file's text, however it is encoded.
pub(crate) fn read_text(path: &Path, max_bytes: u64) -> Result<String> {
    let content = Content::open(path, &Progress::default())?;
    if content.bytes.len() as u64 > max_bytes {
        return Err(Error::unsupported(path, format!("the file is larger than the limit of {} MiB", max_bytes >> 20)));
    }
    Ok(String::from_utf8_lossy(text::without_mark(&content.bytes)).into_owned())
}
