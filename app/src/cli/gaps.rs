//! `kernscope gaps`

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use kernscope_formats::Nanos;

use super::caller::{Caller, Terminal};
use super::inputs::Subject;
use crate::analysis::Run;
use crate::analysis::summary::Summary;
use crate::view::json;
use crate::view::json::summary::GapsJson;
use crate::view::origins::{idle_sentence, idle_table};
use crate::view::summary::{gap_cells, gap_headings, gaps_sentence};
use crate::view::table::{Format, Table};

const SHOWN_ROWS: usize = 20;
const SHOWN_CODE: usize = 10;

/// Rank the times when a GPU was idle, each with its cause and the code that the host was in
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kernscope gaps run.kscope --range 2s..3s")]
pub struct Args {
    #[command(flatten)]
    subject: Subject,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    answer(args, &mut Terminal).map(|()| ExitCode::SUCCESS)
}

pub fn answer(args: &Args, caller: &mut impl Caller) -> Result<()> {
    let (run, range) = args.subject.open(caller)?;
    let summary = caller.with_progress(|progress| Summary::without_steps(&run, range, progress))?;
    let table = || {
        let rows = summary.gaps.longest.iter().map(|gap| gap_cells(&run, gap, origin(&run, args.format)));
        Table { headings: gap_headings(), rows: rows.collect() }
    };
    caller.warn(run.trace.warnings());
    caller.print(|out| match args.format {
        Format::Json => json::write(&GapsJson::new(&run, &summary), out),
        Format::Csv => table().write(Format::Csv, out),
        format => {
            let longest = table().select(&columns_for_people(&summary));
            longest.write_under(&gaps_sentence(&summary), SHOWN_ROWS, "--format csv or json", format, out)?;
            write_idle_code(&run, &summary, SHOWN_CODE, format, out)
        }
    })
}

/// The code says more than the task or the queue, and a terminal has no room for all.
fn columns_for_people(summary: &Summary) -> Vec<&'static str> {
    if summary.gaps.by_code.is_empty() {
        return vec!["next", "idle_ns", "cause", "blocked_in", "launched_in", "track", "start_ns"];
    }
    let mut keys = vec!["line", "inside", "host", "idle_ns", "cause", "start_ns", "next"];
    keys.extend((summary.gpus > 1).then_some("track"));
    keys
}

/// The `most` places at which the host spent the most idle time, after an empty line; nothing if none is known.
pub fn write_idle_code(
    run: &Run,
    summary: &Summary,
    most: usize,
    format: Format,
    out: &mut dyn Write,
) -> io::Result<()> {
    let gaps = &summary.gaps;
    if gaps.by_code.is_empty() {
        return Ok(());
    }
    writeln!(out)?;
    idle_table(run, gaps, most).write_under(idle_sentence(gaps, most), most, "", format, out)
}

/// People read times from the run's start, and programs on its own clock. `--range` takes both.
pub fn origin(run: &Run, format: Format) -> Nanos {
    if matches!(format, Format::Json | Format::Csv) { 0 } else { run.trace.range().start }
}
