//! `kernscope control`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use kernscope_capture::Live;

use super::{console, record};

/// Start, pause or save a recording that is running
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kernscope control run.kscope save -o so-far.kscope")]
pub struct Args {
    /// The trace that is being recorded
    #[arg(value_name = "RUN.kscope")]
    run: PathBuf,
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Start it, if it is paused
    Start,
    /// Pause it; the program runs on
    Stop,
    /// Write what it has so far as a trace; it goes on
    Save {
        /// The trace to write
        #[arg(short, long, value_name = "OUT.kscope")]
        output: PathBuf,
    },
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let live = Live::find(&args.run)?;
    let name = args.run.display();
    let done = match &args.action {
        Action::Start => live.start().map(|()| format!("{name} is being recorded"))?,
        Action::Stop => live.stop().map(|()| format!("{name} is paused"))?,
        Action::Save { output } => {
            let trace = console::with_progress(|progress| live.save(output, progress))?;
            console::warn(trace.warnings());
            format!("wrote {}: {}", output.display(), record::summary(&trace))
        }
    };
    console::say("kernscope", &done);
    Ok(ExitCode::SUCCESS)
}
