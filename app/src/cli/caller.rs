//! Whom a reading command works for: a terminal, or a [script](super::script).

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use kernscope_formats::{Progress, Warning};

use super::console;
use super::inputs::Metrics;
use crate::analysis::Run;

/// Where a command's runs come from, and where its words go.
pub trait Caller {
    /// Whether inputs name files, which a command may then read in its own way.
    const NAMES_FILES: bool;

    fn open(&self, inputs: &[PathBuf], metrics: &Metrics) -> Result<Run>;

    fn with_progress<T>(&self, work: impl FnOnce(&Progress) -> T) -> T;

    fn warn<'a>(&mut self, warnings: impl IntoIterator<Item = &'a Warning>);

    fn print(&mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()>;
}

pub struct Terminal;

impl Caller for Terminal {
    const NAMES_FILES: bool = true;

    fn open(&self, inputs: &[PathBuf], metrics: &Metrics) -> Result<Run> {
        metrics.open(inputs)
    }

    fn with_progress<T>(&self, work: impl FnOnce(&Progress) -> T) -> T {
        console::with_progress(work)
    }

    fn warn<'a>(&mut self, warnings: impl IntoIterator<Item = &'a Warning>) {
        console::warn(warnings);
    }

    fn print(&mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        console::print(write)
    }
}
