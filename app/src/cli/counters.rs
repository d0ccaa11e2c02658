//! `kernscope counters`

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use kernscope_capture::Offer;
use kernscope_formats::{Builder, Counter, TimeRange};

use super::console;
use super::inputs::Metrics;
use crate::analysis::metrics::{Catalogue, Library};
use crate::analysis::report::overall;
use crate::analysis::tables::quantities_table;
use crate::analysis::{Estimate, Run};
use crate::text::table::{Cell, Format, Heading, Table};

/// List the counters and metrics of this machine, of a file with their values, or of the GPU that --gpu names
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kernscope counters --gpu Mali-G77")]
pub struct Args {
    /// Files or folders that are the parts of one run; none for this machine
    #[arg(value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// List an NVIDIA chip's counters without the hardware, such as GH100 or AD102; this needs CUPTI
    #[arg(long, conflicts_with = "inputs")]
    chip: Option<String>,
    /// List only what `record` would sample on that chip: these counters if they fit one pass, or the default set
    #[arg(long, value_name = "A,B", requires = "chip", value_delimiter = ',', num_args = 0..)]
    plan: Option<Vec<String>>,
    #[command(flatten)]
    metrics: Metrics,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let run = match (&args.chip, &args.plan) {
        _ if !args.inputs.is_empty() => args.metrics.open(&args.inputs)?,
        (Some(chip), Some(names)) => {
            as_run(kernscope_capture::planned_counters(chip, (!names.is_empty()).then_some(names))?, &args.metrics)?
        }
        (None, _) if args.metrics.gpu.is_some() => catalogue(&args.metrics.library()?, Vec::new())?,
        (None, _) if let Some(gpu) = kernscope_capture::local_gpu() => {
            let mut library = args.metrics.library()?;
            library.gpu = Some(gpu);
            catalogue(&library, kernscope_capture::offered_counters(None)?)?
        }
        (chip, _) => as_run(kernscope_capture::offered_counters(chip.as_deref())?, &args.metrics)?,
    };
    let mut table = quantities_table(&run);
    if !args.inputs.is_empty() {
        console::warn(run.trace.warnings());
        add_values(&run, &mut table)?;
    }
    console::print(
        |out| if args.format == Format::Table { write_list(&table, out) } else { table.write(args.format, out) },
    )?;
    Ok(ExitCode::SUCCESS)
}

/// An empty run with the counters of the GPU that is named, and `others`.
fn catalogue(library: &Library, others: Vec<Offer>) -> Result<Run> {
    let Catalogue { trace, sets } = Catalogue::new(library, others.into_iter().map(as_counter))?;
    if let [shown, others @ ..] = &sets[..]
        && !others.is_empty()
    {
        let message =
            format!("this is the set {shown}; to see another, add its name to the GPU's: {}", others.join(", "));
        console::say("kernscope", &message);
    }
    Ok(Run::new(String::new(), trace, library)?)
}

/// Adds a column with each one's value over the whole run.
fn add_values(run: &Run, table: &mut Table) -> Result<()> {
    let values = console::with_progress(|progress| overall(run, TimeRange::ALL, progress))?;
    let cells =
        values.into_iter().zip(&run.quantities.all).map(|(value, quantity)| Cell::Value(value, quantity.unit.clone()));
    let none = std::iter::repeat(Cell::Value(Estimate::default(), String::new()));
    table.rows.iter_mut().zip(cells.chain(none)).for_each(|(row, cell)| row.push(cell));
    table.headings.push(Heading::plain("value"));
    Ok(())
}

fn as_counter(offer: Offer) -> Counter {
    let mut counter = Counter::new(offer.name, offer.meaning).with_unit(offer.unit);
    (counter.group, counter.description) = (offer.group, offer.description);
    counter
}

/// An empty run with these counters, to see which metrics they allow.
fn as_run(offers: Vec<Offer>, metrics: &Metrics) -> Result<Run> {
    let mut builder = Builder::temporary()?;
    offers.into_iter().for_each(|offer| _ = builder.counter(as_counter(offer)));
    Ok(Run::new(String::new(), builder.finish()?, &metrics.library()?)?)
}

/// Formulas and descriptions are too long for columns, so a terminal gets a list under headings.
fn write_list(table: &Table, out: &mut dyn Write) -> io::Result<()> {
    let mut rows: Vec<Vec<String>> = table.rows.iter().map(|row| row.iter().map(Cell::shown).collect()).collect();
    rows.sort_by_key(|row| (!row[7].is_empty(), row[2].clone()));
    let mut last_heading = None;
    for row in &rows {
        let [name, _, group, unit, description, formula, _, unavailable, value @ ..] = &row[..] else { continue };
        let heading = if !unavailable.is_empty() {
            "Not available here"
        } else if group.is_empty() {
            "Counters"
        } else {
            group
        };
        if last_heading.replace(heading) != Some(heading) {
            writeln!(out, "\n{heading}")?;
        }
        let unit = match value {
            [value] if unavailable.is_empty() => format!(": {value}"),
            _ if unit.is_empty() => String::new(),
            _ => format!(" [{unit}]"),
        };
        writeln!(out, "  {name}{unit}  {}", if unavailable.is_empty() { description } else { unavailable })?;
        if unavailable.is_empty() && !formula.is_empty() {
            writeln!(out, "      = {formula}")?;
        }
    }
    Ok(())
}
