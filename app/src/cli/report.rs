//! `kernscope report`

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::console;
use super::inputs::{Metrics, Range};
use crate::analysis::metrics::Origin;
use crate::analysis::report::{By, Report, Row};
use crate::analysis::tables::report_table;
use crate::analysis::{Estimate, Run};
use crate::text::quantity::{count, percent, time};
use crate::text::table::{Format, Table, markdown, write_json};

/// How much a table for people shows. JSON and CSV have everything.
pub const SHOWN_ROWS: usize = 40;
const SHOWN_QUANTITIES: usize = 4;

/// Show where the time and the counts went
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  kernscope report run.kscope --by task --metric 'read=dram__bytes_read.sum / duration'"
)]
pub struct Args {
    /// Files or folders that are the parts of one run
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// What a row is
    #[arg(long, value_enum, default_value_t)]
    by: By,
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
    let report = console::with_progress(|progress| Report::new(&run, args.by, range, progress))?;
    console::warn(&report.warnings);
    console::print(|out| write(&run, &report, args.format, out))?;
    Ok(ExitCode::SUCCESS)
}

pub fn write(run: &Run, report: &Report, format: Format, out: &mut dyn Write) -> io::Result<()> {
    match format {
        Format::Json => {
            let rows: Vec<Value> = report.rows.iter().map(|row| row_json(run, row)).collect();
            let overall = values_json(run, &report.overall);
            write_json(
                &json!({ "rows": rows, "overall": overall, "gpu": report.gpu, "warnings": report.warnings }),
                out,
            )
        }
        Format::Csv => {
            report_table(run, report, &(0..run.quantities.all.len()).collect::<Vec<_>>(), true).write(format, out)
        }
        Format::Table | Format::Md => write_for_people(run, report, format, out),
    }
}

fn values_json(run: &Run, values: &[Estimate]) -> Map<String, Value> {
    let named = run.quantities.all.iter().zip(values).map(|(quantity, estimate)| {
        let mut value = json!(estimate);
        if estimate.value.is_some() {
            value["unit"] = json!(quantity.unit);
        }
        (quantity.name.clone(), value)
    });
    named.collect()
}

pub fn row_json(run: &Run, row: &Row) -> Value {
    let (group, timing) = (run.trace.group(row.group), &row.timing);
    let mut json = json!({
        "name": group.name,
        "kind": group.kind.name(),
        "count": timing.count,
        "unfinished": timing.unfinished,
        "total_ns": timing.total,
        "mean_ns": timing.mean,
        "median_ns": timing.median,
        "min_ns": timing.extremes.map(|(shortest, _)| shortest),
        "max_ns": timing.extremes.map(|(_, longest)| longest),
        "limit": row.diagnosis.as_ref().map(|diagnosis| diagnosis.limit).unwrap_or_default(),
    });
    if let Some(diagnosis) = &row.diagnosis {
        json["limit_reason"] = json!(diagnosis.sentence);
    }
    if let Some(launched) = row.launched {
        json["launched"] =
            json!({ "kernels": launched.kernels, "inferred": launched.inferred, "gpu_ns": launched.gpu_time });
    }
    if let Some(caveat) = &row.caveat {
        json["caveat"] = json!(caveat);
    }
    json["metrics"] = values_json(run, &row.values).into();
    json
}

fn write_for_people(run: &Run, report: &Report, format: Format, out: &mut dyn Write) -> io::Result<()> {
    let is_typed = |index: usize| {
        run.quantities.all[index].formula.as_ref().is_some_and(|formula| formula.origin == Origin::Typed)
    };
    let has_values =
        |&index: &usize| is_typed(index) || report.rows.iter().any(|row| row.values[index].value.is_some());
    let interesting = run.quantities.by_interest().into_iter().filter(has_values).enumerate();
    let shown: Vec<usize> = interesting
        .filter(|&(place, index)| place < SHOWN_QUANTITIES || is_typed(index))
        .map(|(_, index)| index)
        .collect();
    let mut table = report_table(run, report, &shown, false);
    table.rows.truncate(SHOWN_ROWS);

    let mut notes = Vec::new();
    if table.rows.is_empty() {
        notes.push(format!("There is no {} here. Try --by task, kernel, marker, copy or call.", report.by.noun()));
    } else {
        table.write(format, out)?;
        writeln!(out)?;
    }
    if report.rows.len() > SHOWN_ROWS {
        notes
            .push(format!("{} more rows are in --format csv or json.", count((report.rows.len() - SHOWN_ROWS) as u64)));
    }
    if let Some(gpu) = report.gpu.filter(|gpu| gpu.span_ns > 0) {
        let [busy, span, sum, union] =
            [gpu.busy_ns, gpu.span_ns, gpu.kernel_sum_ns, gpu.kernel_union_ns].map(|nanos| time(nanos as f64));
        let share = percent(100.0 * gpu.busy_ns as f64 / gpu.span_ns as f64);
        notes.push(format!("GPU busy for {busy} of {span} ({share}). Kernels add up to {sum} and cover {union}."));
    }
    notes.extend(legend(&table));
    notes.extend(
        report
            .rows
            .iter()
            .take(SHOWN_ROWS)
            .filter_map(|row| Some(format!("{}: {}.", run.short_name(row.group), row.caveat.as_ref()?))),
    );
    notes.iter().try_for_each(|note| {
        if format == Format::Md { writeln!(out, "- {}", markdown(note)) } else { writeln!(out, "{note}") }
    })
}

fn legend(table: &Table) -> Option<String> {
    let has = |test: fn(&Estimate) -> bool| {
        table.rows.iter().flatten().any(|cell| matches!(cell, crate::text::table::Cell::Value(value, _) if test(value)))
    };
    let marks =
        [(has(Estimate::is_estimated), "~ estimated"), (has(Estimate::is_partial), "* covers only part of the row")];
    let marks: Vec<&str> = marks.into_iter().filter(|(used, _)| *used).map(|(_, mark)| mark).collect();
    (!marks.is_empty())
        .then(|| format!("{}. --format json has every counter, with its basis and interval.", marks.join(", ")))
}
