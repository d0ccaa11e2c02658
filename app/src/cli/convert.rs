//! `kernscope convert`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use kernscope_formats::{Progress, export};

use super::console;
use super::range::Range;
use crate::analysis::Vocabulary;
use crate::analysis::metrics::Library;
use crate::{load, save};

/// Write a run, or a range of it, in another format
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kernscope convert ranks/ --range 2s..2.5s -o step.pftrace")]
pub struct Args {
    /// Files or folders that are the parts of one run
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    range: Range,
    /// The file to write: .kscope, .json, .json.gz, .pftrace, .parquet, or .folded for stacks weighted by GPU time
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Leave out the command line, folders, the names of hosts and processes, and device identifiers
    #[arg(long)]
    without_host_details: bool,
    /// Write OUT.parquet as a folder with a partition for each rank, reading one file at a time
    #[arg(long, conflicts_with_all = ["range", "step"])]
    by_rank: bool,
}

const LOOKS_IDLE: &str = "this format cannot say that a stretch was not recorded, so it will look idle there";

fn by_rank(args: &Args, progress: &Progress) -> Result<()> {
    let format = export::Format::of(Path::new(args.output.file_name().unwrap_or_default()));
    let name = args.output.display();
    ensure!(matches!(format, Ok(export::Format::Parquet)), "{name}: with --by-rank, the name must end in .parquet");
    let data_set = export::DataSet::create(&args.output)?;
    let job = load::job(&args.inputs, Vocabulary::standard()?, progress)?;
    console::warn(job.files.outline().warnings());
    if job.files.outline().unrecorded().next().is_some() {
        console::say("warning", LOOKS_IDLE);
    }
    if job.files.ranks().iter().zip(job.numbers()).any(|(rank, number)| rank.number() != Some(number)) {
        console::say("warning", "the files do not each state a rank of their own, so they are counted from 0");
    }
    save::ranks(&job, data_set, args.without_host_details, progress)
}

pub fn run(args: &Args) -> Result<ExitCode> {
    if args.by_rank {
        return console::with_progress(|progress| by_rank(args, progress)).map(|()| ExitCode::SUCCESS);
    }
    let format = save::Format::of(&args.output)?;
    console::with_progress(|progress| {
        if format == save::Format::Trace(export::Format::Native) && !args.range.is_given() && !args.without_host_details
        {
            console::warn(load::trace_saved_as(&args.inputs, &args.output, progress)?.warnings());
            return Ok(ExitCode::SUCCESS);
        }
        let run = args.range.apply(load::run(&args.inputs, &Library::default(), progress)?)?;
        console::warn(run.trace.warnings());
        let range = args.range.resolve(&run, progress)?;
        save::run(&run, range, &args.output, args.without_host_details, progress)?;
        let is_other_format = matches!(format, save::Format::Trace(format) if format != export::Format::Native);
        if is_other_format && run.trace.unrecorded().any(|stretch| stretch.range.overlaps(range)) {
            console::say("warning", LOOKS_IDLE);
        }
        Ok(ExitCode::SUCCESS)
    })
}
