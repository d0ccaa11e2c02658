//! `kernscope report`

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use kernscope_formats::{GpuTotals, Nanos, Status};

use super::caller::{Caller, Terminal};
use super::inputs::Subject;
use crate::analysis::metrics::Origin;
use crate::analysis::report::{By, Facet, Report};
use crate::analysis::{Estimate, Holes, Run};
use crate::view::json::report::ReportJson;
use crate::view::names::Naming;
use crate::view::report::Columns;
use crate::view::table::{Cell, Format, Table, markdown, more_rows};
use crate::view::units::{percent, time};
use crate::view::{self, Word, json};

/// How much a table for people shows. JSON and CSV have everything.
pub const SHOWN_ROWS: usize = 40;
const SHOWN_QUANTITIES: usize = 4;

/// Show where the time and the counts went
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  kernscope report run.kscope --by line --range steady\n  kernscope report run.kscope --by task --metric 'read=dram__bytes_read.sum / duration'"
)]
pub struct Args {
    /// What a row is
    #[arg(long, value_enum, default_value_t)]
    by: Rows,
    /// Which counters to work out
    #[arg(long, value_enum, default_value_t)]
    counters: Counters,
    #[command(flatten)]
    subject: Subject,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Rows {
    #[default]
    Kernel,
    /// Tasks and frames, with the GPU work that they launched
    Task,
    /// The time from each marker to the next on its thread
    Marker,
    /// Copies and fills
    Copy,
    /// Calls into GPU APIs
    Call,
    /// GPU work by the framework's operator that launched it, such as aten::mm
    Operator,
    /// GPU work by the class of the layer that launched it
    Module,
    /// GPU work by the innermost line of your own code that launched it
    Line,
    /// GPU work by operator and input shapes, or else by kernel and grid
    Shape,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Counters {
    #[default]
    All,
    /// Only times, with no fitting
    None,
}

impl From<Rows> for By {
    fn from(rows: Rows) -> Self {
        match rows {
            Rows::Kernel => Self::Kernel,
            Rows::Task => Self::Task,
            Rows::Marker => Self::Marker,
            Rows::Copy => Self::Copy,
            Rows::Call => Self::Call,
            Rows::Operator => Self::Code(Facet::Operator),
            Rows::Module => Self::Code(Facet::Module),
            Rows::Line => Self::Code(Facet::Line),
            Rows::Shape => Self::Code(Facet::Shape),
        }
    }
}

pub fn run(args: &Args) -> Result<ExitCode> {
    answer(args, &mut Terminal).map(|()| ExitCode::SUCCESS)
}

pub fn answer(args: &Args, caller: &mut impl Caller) -> Result<()> {
    let (run, range) = args.subject.open(caller)?;
    let report = caller.with_progress(|progress| match args.counters {
        Counters::All => Report::new(&run, args.by.into(), range, progress),
        Counters::None => Report::without_counters(&run, args.by.into(), range, progress),
    })?;
    caller.warn(&view::report::warnings(&run, &report));
    caller.print(|out| write(&run, &report, args.format, out))
}

pub fn write(run: &Run, report: &Report, format: Format, out: &mut dyn Write) -> io::Result<()> {
    match format {
        Format::Json => json::write(&ReportJson::new(run, report), out),
        Format::Csv => {
            let columns = Columns::new(run, report, (0..report.overall.len()).collect());
            columns.for_scripts().table(&report.rows).write(format, out)
        }
        Format::Table | Format::Md => write_for_people(run, report, format, out),
    }
}

/// The most interesting that have values, and all that were defined on the command line.
fn shown_quantities(run: &Run, report: &Report) -> Vec<usize> {
    if report.overall.is_empty() {
        return Vec::new();
    }
    let is_typed = |index: usize| {
        run.quantities.all[index].formula.as_ref().is_some_and(|formula| formula.origin == Origin::Typed)
    };
    let has_values = |index: usize| report.rows.iter().any(|row| row.values[index].value.is_some());
    let interesting = run.quantities.by_interest().into_iter().filter(|&index| is_typed(index) || has_values(index));
    let shown = interesting.enumerate().filter(|&(place, index)| place < SHOWN_QUANTITIES || is_typed(index));
    shown.map(|(_, index)| index).collect()
}

fn write_for_people(run: &Run, report: &Report, format: Format, out: &mut dyn Write) -> io::Result<()> {
    let (shown, rest) = report.rows.split_at(report.rows.len().min(SHOWN_ROWS));
    let table = Columns::new(run, report, shown_quantities(run, report)).table(shown);
    let mut notes = Vec::new();
    if shown.is_empty() {
        let overall = view::overall::table(run, report);
        if !overall.rows.is_empty() {
            overall.write_under("Over the whole range", SHOWN_ROWS, "--format json", format, out)?;
            writeln!(out)?;
        }
        let missing = if matches!(report.by, By::Code(_)) { "GPU work" } else { report.by.word() };
        notes.push(format!("There is no {missing} here. Try --by task, kernel, marker, copy or call."));
    } else {
        table.write(format, out)?;
        writeln!(out)?;
    }
    if !rest.is_empty() {
        notes.push(more_rows(rest.len(), "--format csv or json"));
    }
    if let By::Code(facet) = report.by {
        notes.extend(view::origins::notes(run, facet, &report.rows).into_iter().map(String::from));
    }
    // Launches that were laid end to end would seem to keep the GPU busy.
    let has_starts = run.trace.labels().all(|(label, _)| label.status != Status::NoStart);
    let unrecorded = Holes::of_run(&run.trace).within(report.range.clip(run.trace.range()));
    notes.extend(report.gpu.filter(|gpu| gpu.span_ns > 0 && has_starts).map(|gpu| busy(gpu, unrecorded)));
    notes.extend(legend(&table));
    let has_samples = shown.iter().any(|row| row.stalls.as_ref().is_some_and(|stalls| stalls.samples().is_some()));
    notes
        .extend(has_samples.then(|| "`kernscope source --kernel NAME` shows where in its code a kernel waits.".into()));
    for row in shown {
        let caveat = row.caveat.map(|caveat| view::report::caveat(run, caveat));
        notes.extend(caveat.map(|caveat| format!("{}: {caveat}.", run.short_name(row.group))));
    }
    notes.iter().try_for_each(|note| {
        if format == Format::Md { writeln!(out, "- {}", markdown(note)) } else { writeln!(out, "{note}") }
    })
}

fn busy(gpu: GpuTotals, unrecorded: Nanos) -> String {
    let [busy, span] = [gpu.busy_ns, gpu.span_ns].map(|nanos| time(nanos as f64));
    let share = percent(100.0 * gpu.busy_ns as f64 / gpu.span_ns as f64);
    let kernels = view::summary::kernels_sentence(gpu.kernel_sum_ns, gpu.kernel_union_ns);
    if unrecorded > 0 {
        let missing = time(unrecorded as f64);
        return format!("GPU busy for {busy}. {kernels}. For {missing}, its work was not recorded and is in no row.");
    }
    format!("GPU busy for {busy} of {span} ({share}). {kernels}.")
}

fn legend(table: &Table) -> Option<String> {
    let has = |test: fn(&Estimate) -> bool| {
        table.rows.iter().flatten().any(|cell| matches!(cell, Cell::Value(value, _) if test(value)))
    };
    let estimated = has(Estimate::is_estimated).then_some("~ estimated");
    let partial = has(Estimate::is_partial).then_some("* covers only part of the row");
    let marks: Vec<&str> = estimated.into_iter().chain(partial).collect();
    (!marks.is_empty())
        .then(|| format!("{}. --format json has every counter, with its basis and interval.", marks.join(", ")))
}
