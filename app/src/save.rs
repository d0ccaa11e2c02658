//! From a run to a file, the same way for `convert` and for the window.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use kernscope_formats::export::{self, DataSet, Purpose};
use kernscope_formats::import::RankFile;
use kernscope_formats::{Progress, Role, Span, TimeRange};

use crate::analysis::call_tree::{TreeOptions, Weight};
use crate::analysis::host_details::without_host_details;
use crate::analysis::metrics::Library;
use crate::analysis::summary::collective_of;
use crate::analysis::work_tree::WorkTree;
use crate::analysis::{Owners, RankRuns, Run};
use crate::view::stacks::{self, folded};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Trace(export::Format),
    /// `.folded`
    FoldedStacks,
}

impl Format {
    pub fn of(path: &Path) -> Result<Self> {
        match export::Format::of(path) {
            Ok(format) => Ok(Self::Trace(format)),
            Err(_) if path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("folded")) => {
                Ok(Self::FoldedStacks)
            }
            Err(error) => bail!("{error}, or in .folded for stacks"),
        }
    }
}

/// Writes what overlaps `range`, in the format that `path` asks for.
pub fn run(run: &Run, range: TimeRange, path: &Path, hides_host: bool, progress: &Progress) -> Result<()> {
    match (Format::of(path)?, hides_host) {
        (Format::Trace(_), false) => Ok(export::save(&run.trace, range, path, progress)?),
        (Format::Trace(_), true) => {
            let copy = without_host_details(&run.trace, range, progress)?;
            Ok(export::save(&copy, TimeRange::ALL, path, progress)?)
        }
        (Format::FoldedStacks, false) => folded_stacks(run, range, path, progress),
        (Format::FoldedStacks, true) => {
            // The work in a range may have been launched before it.
            let copy = without_host_details(&run.trace, TimeRange::ALL, progress)?;
            folded_stacks(&Run::new(run.title.clone(), copy, &Library::default())?, range, path, progress)
        }
    }
}

/// The first of `RUN.EVENT-1.kscope`, `RUN.EVENT-2.kscope` and so on that is free.
pub fn free_name(run: &Path, event: &str) -> PathBuf {
    let mut names = (1..).map(|number| run.with_extension(format!("{event}-{number}.kscope")));
    names.find(|name| !name.exists()).unwrap_or_default()
}

/// Writes each rank of `job` as a partition.
pub fn ranks(job: &RankRuns, data_set: DataSet, hides_host: bool, progress: &Progress) -> Result<()> {
    let numbers = job.numbers();
    let write = |place: usize, rank: &RankFile, mut run: Run| {
        let quiet = &Progress::default();
        if hides_host {
            run = job.run_of(without_host_details(&run.trace, TimeRange::ALL, quiet)?);
        }
        let owners = Owners::new(&run.trace);
        data_set.add(numbers[place], &run.trace, rank.offset(), &|span| purpose(&run, &owners, span), quiet)
    };
    job.for_each("Writing the ranks", progress, write, |_, ()| {})?;
    Ok(data_set.finish()?)
}

fn purpose<'a>(run: &Run, owners: &Owners<'a>, span: Span<'a>) -> Purpose<'a> {
    let mut purpose = Purpose::default();
    // A task that is drawn on the GPU too counts once, on the host.
    purpose.role = run.roles().of(span.group()).filter(|_| !run.trace.group(span.group()).is_projected);
    if purpose.role == Some(Role::Collective) {
        purpose.collective = collective_of(span, owners);
    }
    purpose
}

fn folded_stacks(run: &Run, range: TimeRange, path: &Path, progress: &Progress) -> Result<()> {
    let origins = run.origins(progress)?;
    if origins.is_empty() {
        bail!("{}: {}", run.title, stacks::absence(run));
    }
    let tree = WorkTree::new(run, range, Weight::GpuTime, TreeOptions::default(), progress)?;
    Ok(export::replace_file(path, |out| folded::write(run, origins, &tree, out))?)
}
