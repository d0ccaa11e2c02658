//! `kernscope doctor`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use kernscope_capture::Health;
use kernscope_capture::demo::known;

use super::{console, record, window};
use crate::analysis::Run;
use crate::analysis::metrics::Library;
use crate::analysis::verification::{KnownKernel, Outcome, Verification};
use crate::view::table::{Cell, Format, Heading, Table};
use crate::view::verification;

/// Show what can be captured here, and the fix for what cannot
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kernscope doctor --verify --format md")]
pub struct Args {
    /// Run a workload of known bytes and arithmetic on the GPU, and set the counters against it. Needs OpenCL
    #[arg(long)]
    verify: bool,
    /// With --verify, a folder of Intel's or Arm's definition files
    #[arg(long, value_name = "DIR", requires = "verify")]
    definitions: Vec<PathBuf>,
    /// Be the workload, which is what --verify records
    #[arg(long, hide = true)]
    workload: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    if args.workload {
        known::run().map_err(anyhow::Error::msg)?;
        return Ok(ExitCode::SUCCESS);
    }
    if args.verify { verify(args) } else { list_sources(args.format) }
}

fn verify(args: &Args) -> Result<ExitCode> {
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let program = std::env::current_exe().context("cannot find kernscope's own file")?;
    let mut options = known::options([program, "doctor".into(), "--workload".into()], folder.path().join("run.kscope"));
    options.definitions.clone_from(&args.definitions);
    let recorded = record::capture(&options, &[])?;
    ensure!(recorded.status.success(), "the workload did not run, so nothing was checked");

    let mut library = Library::standard()?;
    library.set_definitions(&args.definitions)?;
    let run = Run::new("verification".into(), recorded.trace, &library)?;
    let copy = KnownKernel { name: known::COPY, amount_in_a_round: known::BYTES_IN_A_ROUND };
    let multiply_add = KnownKernel { name: known::MULTIPLY_ADD, amount_in_a_round: known::MULTIPLY_ADDS_IN_A_ROUND };
    let verification = console::with_progress(|progress| Verification::new(&run, copy, multiply_add, progress))?;
    console::print(|out| verification::write(&run, &verification, args.format, out))?;
    Ok(if verification.outcome() == Outcome::Passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn list_sources(format: Format) -> Result<ExitCode> {
    let row = |name: &str, health, detail: &str| {
        let status = match health {
            Health::Ready => "ready",
            Health::Blocked => "blocked",
            _ => "absent",
        };
        [name, status, detail].map(Cell::text).into()
    };
    let mut rows: Vec<Vec<Cell>> =
        kernscope_capture::checks().iter().map(|check| row(check.name, check.health, &check.detail)).collect();
    rows.push(
        window::obstacle().map_or_else(
            || row("Window", Health::Ready, "there is a display"),
            |why| row("Window", Health::Absent, why),
        ),
    );
    let table = Table { headings: ["source", "status", "detail"].map(Heading::plain).into(), rows };
    console::print(|out| table.write(format, out))?;
    Ok(ExitCode::SUCCESS)
}
