//! `kernscope header`

use std::process::ExitCode;

use anyhow::Result;

use super::console;

/// Print the C header, with which a program marks its own work and reads counters
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kernscope header > kernscope.h")]
pub struct Args {}

pub fn run() -> Result<ExitCode> {
    console::print(|out| out.write_all(kernscope_capture::HEADER.as_bytes()))?;
    Ok(ExitCode::SUCCESS)
}
