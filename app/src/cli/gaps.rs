//! `kernscope gaps`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use kernscope_formats::Nanos;
use serde_json::{Value, json};

use super::console;
use super::inputs::{Metrics, Range};
use crate::analysis::Run;
use crate::analysis::summary::{Cause, Gap, Summary};
use crate::text::table::{Format, Table, write_json};

const SHOWN_ROWS: usize = 20;

/// Rank the times when a GPU was idle, each with its cause
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kernscope gaps run.kscope --range 2s..3s")]
pub struct Args {
    /// Files or folders that are the parts of one run
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    range: Range,
    #[command(flatten)]
    metrics: Metrics,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let run = args.metrics.open(&args.inputs)?;
    let range = args.range.resolve(&run.trace)?;
    let summary = console::with_progress(|progress| Summary::new(&run, range, progress))?;
    let rows = summary.gaps.longest.iter().map(|gap| gap.cells(&run, origin(&run, args.format)));
    let table = Table { headings: Gap::headings(), rows: rows.collect() };
    console::warn(run.trace.warnings());
    console::print(|out| match args.format {
        Format::Json => {
            let (rows, causes, warnings) = (table.json_rows(), causes_json(&summary), run.trace.warnings());
            write_json(
                &json!({ "rows": rows, "count": summary.gaps.count(), "causes": causes, "warnings": warnings }),
                out,
            )
        }
        Format::Csv => table.write(Format::Csv, out),
        format => table.write_under(&summary.gaps_sentence(), SHOWN_ROWS, "--format csv or json", format, out),
    })?;
    Ok(ExitCode::SUCCESS)
}

/// People read times from the run's start, and programs on its own clock. `--range` takes both.
pub fn origin(run: &Run, format: Format) -> Nanos {
    if matches!(format, Format::Json | Format::Csv) { 0 } else { run.trace.range().start }
}

pub fn causes_json(summary: &Summary) -> Vec<Value> {
    let cause = |(cause, count, nanos): (Cause, u64, Nanos)| json!({ "cause": cause.name(), "count": count, "total_ns": nanos });
    summary.gaps.causes().map(cause).collect()
}
