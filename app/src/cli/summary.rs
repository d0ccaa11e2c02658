//! `kernscope summary`

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::{Value, json};

use super::inputs::{Metrics, Range};
use super::{console, gaps};
use crate::analysis::Run;
use crate::analysis::report::{By, Report};
use crate::analysis::summary::{Rank, Split, Step, Summary};
use crate::analysis::tables::report_table;
use crate::text::quantity::{percent, time};
use crate::text::table::{Cell, Format, Heading, Table, write_json};

const TOP_KERNELS: usize = 5;
const SHOWN_ROWS: usize = 12;

/// Split the GPU's time into compute, communication, copies and idle; name the worst step and the slowest rank
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kernscope summary ranks/ --by rank --format csv")]
pub struct Args {
    /// Files or folders that are the parts of one run
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Print only this table, with every row; CSV takes `activity` by default
    #[arg(long, value_enum)]
    by: Option<Part>,
    #[command(flatten)]
    range: Range,
    #[command(flatten)]
    metrics: Metrics,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Part {
    Activity,
    Step,
    Rank,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let run = args.metrics.open(&args.inputs)?;
    let range = args.range.resolve(&run.trace)?;
    let summary = console::with_progress(|progress| Summary::new(&run, range, progress))?;
    let kernels = Report::of_totals(&run, By::Kernel, range);
    console::warn(run.trace.warnings());
    console::print(|out| match (args.by, args.format) {
        (Some(part), format) => table(&run, &summary, part, format).write(format, out),
        (None, Format::Csv) => table(&run, &summary, Part::Activity, Format::Csv).write(Format::Csv, out),
        (None, Format::Json) => write_json(&to_json(&run, &summary, &kernels), out),
        (None, format) => write_for_people(&run, &summary, &kernels, format, out),
    })?;
    Ok(ExitCode::SUCCESS)
}

fn table(run: &Run, summary: &Summary, part: Part, format: Format) -> Table {
    match part {
        Part::Activity => {
            let rows = summary.split.into_iter().flat_map(|split| {
                let cells = move |(name, nanos)| {
                    vec![Cell::text(name), Cell::Nanos(nanos), Cell::Share(Some(split.share(nanos)))]
                };
                Split::NAMES.into_iter().zip(split.parts()).map(cells)
            });
            let headings = [("name", "activity"), ("total_ns", "time"), ("share_percent", "share")];
            Table { headings: headings.map(|(key, title)| Heading::new(key, title)).into(), rows: rows.collect() }
        }
        Part::Step => {
            let origin = gaps::origin(run, format);
            let rows = summary
                .steps
                .iter()
                .flat_map(|steps| steps.all.iter().map(move |step| step.cells(run, steps.median, origin)));
            Table { headings: Step::headings(), rows: rows.collect() }
        }
        Part::Rank => {
            let ranks = summary.ranks.iter().flat_map(|ranks| ranks.ranked());
            Table { headings: Rank::headings(), rows: ranks.map(Rank::cells).collect() }
        }
    }
}

fn kernels_table(run: &Run, kernels: &Report) -> Table {
    let mut table = report_table(run, kernels, &[], false);
    table.rows.truncate(TOP_KERNELS);
    // Only the name, total, share and count have been worked out.
    table.headings.truncate(4);
    table.rows.iter_mut().for_each(|row| row.truncate(4));
    table
}

fn to_json(run: &Run, summary: &Summary, kernels: &Report) -> Value {
    let rows = |part| table(run, summary, part, Format::Json).json_rows();
    let (steps, ranks) = (summary.steps.as_ref(), summary.ranks.as_ref());
    let known = |nanos| summary.split.ok().map(|_| nanos);
    json!({
        "start_ns": summary.range.start, "end_ns": summary.range.end, "gpus": summary.gpus, "split": summary.split.ok(),
        "kernel_sum_ns": known(summary.kernel_sum), "kernel_union_ns": known(summary.kernel_union),
        "kernels": kernels_table(run, kernels).json_rows(), "gaps": gaps::causes_json(summary),
        "steps": rows(Part::Step), "worst_step": steps.and_then(|steps| steps.worst).map(|step| step.title(run)),
        "steps_not_listed": steps.and_then(|steps| steps.too_many).unwrap_or(0),
        "ranks": rows(Part::Rank), "slowest_rank": ranks.map(|ranks| &ranks.all[ranks.slowest].name),
        "collectives": ranks.map(|ranks| ranks.collectives), "warnings": run.trace.warnings(),
    })
}

fn heading(summary: &Summary) -> String {
    let split = match summary.split {
        Ok(split) => split,
        Err(reason) => return format!("There is no GPU time to split: {reason}"),
    };
    let [whole, sum, union] = [split.whole(), summary.kernel_sum, summary.kernel_union].map(|nanos| time(nanos as f64));
    let each = if summary.gpus > 1 { format!(", as a mean over {} GPUs", summary.gpus) } else { String::new() };
    let communication = (split.communication + split.hidden_communication) as f64;
    let hidden = Some(communication).filter(|&all| all > 0.0).map(|all| {
        format!(". Compute hides {} of the communication", percent(100.0 * split.hidden_communication as f64 / all))
    });
    format!("GPU time over {whole}{each}. Kernels add up to {sum} and cover {union}{}", hidden.unwrap_or_default())
}

fn write_for_people(
    run: &Run,
    summary: &Summary,
    kernels: &Report,
    format: Format,
    out: &mut dyn Write,
) -> io::Result<()> {
    let part = |part| table(run, summary, part, format);
    let mut sections = vec![(heading(summary), part(Part::Activity), "")];
    sections.extend((!kernels.rows.is_empty()).then(|| ("The top kernels".into(), kernels_table(run, kernels), "")));
    sections.extend(summary.steps.iter().map(|steps| (steps.sentence(run), part(Part::Step), "--by step")));
    sections.extend(summary.ranks.iter().map(|ranks| (ranks.sentence(), part(Part::Rank), "--by rank")));
    for (sentence, table, rest) in sections {
        table.write_under(&sentence, SHOWN_ROWS, rest, format, out)?;
        writeln!(out)?;
    }
    Table::default().write_under(&summary.gaps_sentence(), 0, "", format, out)
}
