//! `kernscope remote`, which `record --ssh` runs on the other machine.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use crate::remote::server;

/// Serve `record --ssh`
#[derive(clap::Args)]
pub struct Args {
    /// Be the relay to this job
    #[arg(long, required_unless_present = "keep")]
    job: Option<u64>,
    /// Be the keeper of the job in this folder
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    /// The arguments of `record`
    #[arg(last = true)]
    words: Vec<OsString>,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    match &args.keep {
        Some(folder) => server::keep(folder, &args.words)?,
        None => server::serve(args.job.unwrap_or_default())?,
    }
    Ok(ExitCode::SUCCESS)
}
