//! The reading commands for a program that keeps its runs open, as the Python package does.
//!
//! They take the words of a command line, so options and messages cannot differ from it. Where that has a path, a
//! script gives the place of one of its runs: two runs may come from one path, which was recorded again in between.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::{Args, Command};
use kernscope_formats::{Progress, TimeRange, Warning};

use super::caller::Caller;
pub use super::compare::Failure;
use super::inputs::{Metrics, Subject};
use super::{chart, compare, explain, gaps, report, source, summary};
use crate::analysis::Run;
use crate::chart::Chart;

/// Words that the command line would refuse with the status 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct WrongUsage(String);

/// One call of a command.
pub struct Script<'a> {
    runs: &'a [Run],
    progress: &'a Progress,
    /// What would go to standard output.
    pub printed: Vec<u8>,
    pub warnings: Vec<Warning>,
}

impl<'a> Script<'a> {
    pub fn new(runs: &'a [Run], progress: &'a Progress) -> Self {
        Self { runs, progress, printed: Vec::new(), warnings: Vec::new() }
    }

    /// Runs a command that prints. Only `compare` can give a failure.
    pub fn answer(&mut self, command: &str, words: &[OsString]) -> Result<Option<Failure>> {
        match command {
            "compare" => return compare::answer(&parse(words)?, self),
            "explain" => explain::answer(&parse(words)?, self)?,
            "gaps" => gaps::answer(&parse(words)?, self)?,
            "report" => report::answer(&parse(words)?, self)?,
            "source" => source::answer(&parse(words)?, self)?,
            "summary" => summary::answer(&parse(words)?, self)?,
            _ => bail!("`{command}` is not a command that reads runs"),
        }
        Ok(None)
    }

    /// `chart`, without its file.
    pub fn chart(&mut self, words: &[OsString]) -> Result<Chart> {
        chart::answer(&parse(words)?, self)
    }

    /// The run and the part of it that `--range` and `--step` choose, with the trace's warnings as `dump` gives them.
    pub fn subject(&mut self, words: &[OsString]) -> Result<(Run, TimeRange)> {
        let (run, range) = parse::<Subject>(words)?.open(self)?;
        self.warn(run.trace.warnings());
        Ok((run, range))
    }
}

fn parse<T: Args>(words: &[OsString]) -> Result<T, WrongUsage> {
    let command = T::augment_args(Command::new("kernscope").no_binary_name(true).disable_help_flag(true));
    command.try_get_matches_from(words).and_then(|matches| T::from_arg_matches(&matches)).map_err(|error| {
        // The rest is advice on typing in a shell.
        let text = error.to_string();
        let reason = text.split("\n\n").next().unwrap_or(&text);
        WrongUsage(reason.trim_start_matches("error: ").trim_end().into())
    })
}

impl Caller for Script<'_> {
    const NAMES_FILES: bool = false;

    fn open(&self, inputs: &[PathBuf], metrics: &Metrics) -> Result<Run> {
        let place = inputs.first().and_then(|input| input.to_str()?.parse::<usize>().ok());
        let run = place.and_then(|place| self.runs.get(place)).context("an input must be the place of an open run")?;
        if metrics.are_standard() { Ok(run.clone()) } else { Ok(run.with_library(&metrics.library()?)?) }
    }

    fn with_progress<T>(&self, work: impl FnOnce(&Progress) -> T) -> T {
        work(self.progress)
    }

    fn warn<'a>(&mut self, warnings: impl IntoIterator<Item = &'a Warning>) {
        self.warnings.extend(warnings.into_iter().cloned());
    }

    fn print(&mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        Ok(write(&mut self.printed)?)
    }
}
