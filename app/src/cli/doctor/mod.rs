//! `kernscope doctor`

#[cfg(target_os = "linux")]
mod verify;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use kernscope_capture::Health;

use super::{console, window};
use crate::view::table::{Cell, Format, Heading, Table};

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
    if !args.verify && !args.workload {
        return list_sources(args.format);
    }
    #[cfg(not(target_os = "linux"))]
    return Err(kernscope_capture::Error::NeedsLinux.into());
    #[cfg(target_os = "linux")]
    if args.workload { verify::be_workload() } else { verify::run(args) }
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
