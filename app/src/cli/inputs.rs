//! Arguments that several commands share.

use std::path::PathBuf;

use anyhow::Result;
use kernscope_formats::{TimeRange, import};

use super::caller::Caller;
use super::console;
use super::range::Range;
use crate::analysis::metrics::{Definition, Library};
use crate::analysis::{RankRuns, Run};
use crate::load;

/// A run, and the part of it that a command is about.
#[derive(clap::Args)]
pub struct Subject {
    /// Files or folders that are the parts of one run
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    pub range: Range,
    #[command(flatten)]
    pub metrics: Metrics,
}

impl Subject {
    pub fn open(&self, caller: &impl Caller) -> Result<(Run, TimeRange)> {
        let run = self.range.apply(caller.open(&self.inputs, &self.metrics)?)?;
        let range = caller.with_progress(|progress| self.range.resolve(&run, progress))?;
        Ok((run, range))
    }

    /// Whether it has more files than a node has GPUs, and all can be read twice, as a pipe cannot.
    pub fn has_many_files(&self) -> bool {
        const FEW: usize = 8;
        let are_stored = self.inputs.iter().all(|path| path.is_dir() || path.is_file());
        are_stored && import::file_count(&self.inputs).is_ok_and(|count| count > FEW)
    }

    pub fn open_job(&self) -> Result<RankRuns> {
        let vocabulary = self.metrics.library()?.vocabulary;
        console::with_progress(|progress| load::job(&self.inputs, vocabulary, progress))
    }
}

#[derive(clap::Args, Default)]
pub struct Metrics {
    /// Define a metric, such as 'read=dram__bytes_read.sum / duration'
    #[arg(long = "metric", value_name = "NAME=EXPR", value_parser = Definition::typed)]
    pub typed: Vec<Definition>,
    /// Add a TOML file of metrics
    #[arg(long = "metrics", value_name = "FILE")]
    metric_files: Vec<PathBuf>,
    /// Name the device where the file does not, such as H200, Skylake, Mali-G77 or gfx90a
    #[arg(long, value_name = "NAME")]
    pub gpu: Option<String>,
    /// Add a folder of Intel's, Arm's or AMD's own definition files
    #[arg(long, value_name = "DIR")]
    definitions: Vec<PathBuf>,
}

impl Metrics {
    /// Whether none of these options is given.
    pub fn are_standard(&self) -> bool {
        let Self { typed, metric_files, gpu, definitions } = self;
        typed.is_empty() && metric_files.is_empty() && gpu.is_none() && definitions.is_empty()
    }

    pub fn library(&self) -> Result<Library> {
        let mut library = Library::standard()?;
        library.set_definitions(&self.definitions)?;
        self.metric_files.iter().try_for_each(|path| library.add_file(path))?;
        self.typed.iter().cloned().for_each(|definition| library.add(definition));
        library.gpu.clone_from(&self.gpu);
        library.cache = load::cache();
        Ok(library)
    }

    pub fn open(&self, inputs: &[PathBuf]) -> Result<Run> {
        let library = self.library()?;
        console::with_progress(|progress| load::run(inputs, &library, progress))
    }
}
