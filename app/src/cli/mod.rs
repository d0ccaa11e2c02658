//! The command line. Results go to standard output; progress and warnings to standard error.

mod caller;
mod chart;
mod check;
mod compare;
mod completions;
mod console;
mod control;
mod convert;
mod counters;
mod demo;
mod doctor;
mod dump;
mod explain;
mod gaps;
mod header;
mod inputs;
mod output_pattern;
mod range;
mod record;
#[cfg(target_os = "linux")]
mod remote;
mod report;
pub mod script;
mod source;
mod ssh;
mod summary;
mod triggers;
mod window;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

const EXAMPLES: &str = "\
Examples:
  kernscope demo                                   record a built-in workload and open it
  kernscope record --open -- python3 train.py      capture a program, then inspect it
  kernscope explain run.kscope                     what to fix first, and what it would save
  kernscope summary run.kscope                     compute, communication, copies and idle
  kernscope report run.kscope --by task            where the time and the counts went
  kernscope before.kscope after.kscope             two runs side by side

Exit status: 0 done, 1 failed, 2 wrong usage; `compare --fail-above` adds 3 for a regression and 4 for too little data.";

/// A GPU trace analyzer: kernels, tasks and hardware counters from one ordinary run.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    /// A run to open in the window, and a second to compare it with
    #[arg(value_name = "FILE", num_args = 0..=2)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    metrics: inputs::Metrics,
}

#[derive(Subcommand)]
enum Command {
    Demo(demo::Args),
    Record(record::Args),
    Control(control::Args),
    Explain(explain::Args),
    Summary(summary::Args),
    Report(report::Args),
    Source(source::Args),
    Gaps(gaps::Args),
    Compare(compare::Args),
    Chart(chart::Args),
    Convert(convert::Args),
    Dump(dump::Args),
    Counters(counters::Args),
    Check(check::Args),
    Header(header::Args),
    Doctor(doctor::Args),
    Completions(completions::Args),
    #[cfg(target_os = "linux")]
    #[command(hide = true)]
    Remote(remote::Args),
}

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let result = match cli.command {
        None => window::open_files(&cli.files, &cli.metrics),
        Some(Command::Demo(args)) => demo::run(&args),
        Some(Command::Record(args)) => record::run(&args),
        Some(Command::Control(args)) => control::run(&args),
        Some(Command::Explain(args)) => explain::run(&args),
        Some(Command::Report(args)) => report::run(&args),
        Some(Command::Summary(args)) => summary::run(&args),
        Some(Command::Source(args)) => source::run(&args),
        Some(Command::Gaps(args)) => gaps::run(&args),
        Some(Command::Compare(args)) => compare::run(&args),
        Some(Command::Chart(args)) => chart::run(&args),
        Some(Command::Convert(args)) => convert::run(&args),
        Some(Command::Dump(args)) => dump::run(&args),
        Some(Command::Counters(args)) => counters::run(&args),
        Some(Command::Check(args)) => check::run(&args),
        Some(Command::Doctor(args)) => doctor::run(&args),
        Some(Command::Header(_)) => header::run(),
        Some(Command::Completions(args)) => completions::run(&args),
        #[cfg(target_os = "linux")]
        Some(Command::Remote(args)) => remote::run(&args),
    };
    result.unwrap_or_else(|error| {
        console::say("error", &format!("{error:#}"));
        ExitCode::FAILURE
    })
}
