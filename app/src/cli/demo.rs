//! `kernscope demo`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use kernscope_capture::Options;
use kernscope_formats::{Kind, Progress, TimeRange};

use super::{console, record, report, window};
use crate::analysis::Run;
use crate::analysis::metrics::Library;
use crate::analysis::report::{By, Report};
use crate::view::table::Format;

/// Record a built-in workload and open it; with no display, print its report
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kernscope demo -o demo.kscope")]
pub struct Args {
    /// Keep the trace here
    #[arg(short, long, value_name = "RUN.kscope")]
    output: Option<PathBuf>,
    /// Be the workload, which is what the demo records
    #[arg(long, hide = true)]
    workload: bool,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    if args.workload {
        #[cfg(target_os = "linux")]
        console::say("kernscope", &format!("the demo ran on {}", kernscope_capture::demo::run()));
        return Ok(ExitCode::SUCCESS);
    }
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let program = std::env::current_exe().context("cannot find kernscope's own file")?;
    let output = args.output.clone().unwrap_or_else(|| folder.path().join("demo.kscope"));
    let outcome = record::capture(&Options::new([program, "demo".into(), "--workload".into()], output), &[])?;
    ensure!(outcome.status.success(), "the demo's workload failed: {}", outcome.status);

    let library = Library::standard()?;
    let run = Run::new("demo".into(), outcome.trace, &library)?;
    if window::obstacle().is_none() {
        match window::show(library, Some(run.clone()), &[]) {
            Ok(()) => return Ok(ExitCode::SUCCESS),
            Err(error) => console::say("warning", &format!("{error:#}")),
        }
    }
    let has_kernels = run.trace.groups().any(|group| group.kind == Kind::Kernel);
    for by in [By::Kernel, By::Task].into_iter().skip((!has_kernels).into()) {
        let report = Report::new(&run, by, TimeRange::ALL, &Progress::default())?;
        console::print(|out| report::write(&run, &report, Format::Table, out).and_then(|()| writeln!(out)))?;
    }
    Ok(ExitCode::SUCCESS)
}
