//! `kernscope doctor --verify`

use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use kernscope_capture::demo::known;

use super::Args;
use crate::analysis::Run;
use crate::analysis::metrics::Library;
use crate::analysis::verification::{KnownKernel, Outcome, Verification};
use crate::cli::{console, record};
use crate::view::verification;

pub fn be_workload() -> Result<ExitCode> {
    known::run().map_err(anyhow::Error::msg)?;
    Ok(ExitCode::SUCCESS)
}

pub fn run(args: &Args) -> Result<ExitCode> {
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
