//! Reads one file as a run of its own.

use std::path::Path;

use rayon::prelude::*;

use super::content::{Content, stage};
use super::database::Database;
use super::format::Format;
use super::source::Source;
use super::{
    Options, amd, chrome, dmon, intel, ncu, nsys, nvprof, perfetto, presentmon, stats, streamline, table, xspace,
};
use crate::{Builder, Progress, Result, Trace, export};

/// A file whose format is known.
pub(super) struct Input<'a> {
    pub path: &'a Path,
    pub format: Format,
    content: Content,
}

impl<'a> Input<'a> {
    pub fn open(path: &'a Path, progress: &Progress) -> Result<Self> {
        let content = Content::open(path, progress)?;
        Ok(Self { path, format: Format::of(path, &content.bytes)?, content })
    }

    pub fn is_rocm_table(&self) -> bool {
        matches!(self.format, Format::RocmTable(_))
    }

    /// Whether it is a trace that can be mapped as it lies.
    pub fn is_mappable(&self) -> bool {
        self.format == Format::Kscope && self.content.in_place
    }

    /// Whether one thread reads it in little memory, so that others can be read beside it.
    pub fn is_plain_table(&self) -> bool {
        self.format == Format::Table && self.content.in_place
    }

    /// Begins to read it, and passes on what was lost so far.
    pub fn source<'b>(&'b self, progress: &'b Progress, builder: &mut Builder) -> Source<'b> {
        for warning in &self.content.warnings {
            builder.warn(&warning.code, warning.count, || warning.message.clone());
        }
        let bytes = if self.format.has_rows() { self.content.whole_lines() } else { &self.content.bytes[..] };
        progress.begin(stage("Reading", self.path), bytes.len() as u64);
        Source { path: self.path, bytes, progress }
    }

    pub fn read(self, options: &Options) -> Result<Trace> {
        let read: fn(&Source<'_>, &mut _) -> _ = match self.format {
            Format::Kscope => return open_kscope(self.path, self.content, options),
            Format::RocmTable(_) => return amd::Bundle::alone(&self).read(options),
            Format::Statistics => return read_statistics(&[&self], options),
            Format::NsightSystemsReport => return self.read_export(options),
            Format::NsightComputeReport => ncu::report::read,
            Format::XSpace => xspace::read,
            Format::RocprofTrace => amd::rocprof_trace::read,
            Format::PresentMon => presentmon::read,
            Format::Dmon => dmon::read,
            Format::Chrome => chrome::read,
            Format::Perfetto => perfetto::read,
            Format::Sqlite if self.content.in_place => {
                |source, to| read_database(source, Database::in_place(source)?, to)
            }
            Format::Sqlite => |source, to| read_database(source, Database::of_copy(source)?, to),
            Format::NsightCompute => ncu::read,
            Format::Table => table::read,
            Format::OaRecording => intel::recording::read,
            Format::IntelTools => intel::tools::read,
            Format::IntelGpuTop => intel::gpu_top::read,
            Format::Streamline => streamline::read,
            Format::RocprofJson => amd::json::read,
            Format::GpuPerfApi => amd::gpa::read,
        };
        let mut builder = options.builder()?;
        read(&self.source(&options.progress, &mut builder), &mut builder)?;
        // An inflated copy gives its space back before the index needs its own.
        drop(self);
        builder.finish()
    }

    fn read_export(&self, options: &Options) -> Result<Trace> {
        let cache = options.cache.as_ref().filter(|_| self.content.in_place);
        let cache = cache.ok_or_else(|| nsys::report::refusal(self.path, ""))?;
        let mut builder = options.builder()?;
        let path = nsys::report::export(&self.source(&options.progress, &mut builder), cache)?;
        let export = Self { content: Content::open(&path, &options.progress)?, ..*self };
        let source = export.source(&options.progress, &mut builder);
        nsys::read(&source, &Database::open(&source, &path)?, &mut builder)?;
        builder.finish()
    }
}

/// The progress is that of the longest.
pub(super) fn read_together(inputs: Vec<Input<'_>>, options: &Options) -> Vec<Result<Trace>> {
    let longest = (0..inputs.len()).max_by_key(|&place| inputs[place].content.bytes.len());
    let unwatched = Options { progress: options.progress.unwatched(), ..options.clone() };
    let read =
        |(place, input): (usize, Input<'_>)| input.read(if Some(place) == longest { options } else { &unwatched });
    inputs.into_par_iter().enumerate().map(read).collect()
}

/// Reads the tables of statistics of one run.
pub(super) fn read_statistics(inputs: &[&Input<'_>], options: &Options) -> Result<Trace> {
    let mut builder = options.builder()?;
    let sources = Vec::from_iter(inputs.iter().map(|input| input.source(&options.progress, &mut builder)));
    stats::read(&sources, &mut builder)?;
    builder.finish()
}

fn read_database(source: &Source<'_>, database: Database<'_>, builder: &mut Builder) -> Result<()> {
    let read = match &database {
        database if amd::rocpd::detect(database) => amd::rocpd::read,
        database if nvprof::detect(database) => nvprof::read,
        _ => nsys::read,
    };
    read(source, &database, builder)
}

fn open_kscope(path: &Path, content: Content, options: &Options) -> Result<Trace> {
    let trace = Trace::from_map(content.bytes, path)?;
    let Some(destination) = &options.save_as else { return Ok(trace) };
    export::copy_file(&trace, destination, &options.progress)?;
    Trace::open(destination)
}
