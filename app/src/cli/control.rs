//! `kernscope control`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail};
use kernscope_capture::Live;
use kernscope_formats::{Progress, Trace};

use super::{console, record, ssh};
use crate::remote::Ticket;

/// Start, pause or save a recording that is running, or fetch one from another machine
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
    /// Follow a recording of `record --ssh` again, and bring its trace here. Exits with the program's status
    Fetch,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let run = &args.run;
    let done = match (&args.action, Ticket::of(run)?) {
        (Action::Start, ticket) => {
            set_paused(run, ticket, false).map(|()| format!("{} is being recorded", run.display()))?
        }
        (Action::Stop, ticket) => set_paused(run, ticket, true).map(|()| format!("{} is paused", run.display()))?,
        (Action::Save { output }, ticket) => {
            let trace = console::with_progress(|progress| save(run, ticket, output, progress))?;
            console::warn(trace.warnings());
            format!("wrote {}: {}", output.display(), record::summary(&trace))
        }
        (Action::Fetch, Some(ticket)) => {
            let fetched = console::with_progress(|progress| ssh::client(ticket)?.fetch(progress))?;
            return ssh::conclude(&fetched, run, false);
        }
        (Action::Fetch, None) => bail!("{} is not waiting on another machine", run.display()),
    };
    console::say("kernscope", &done);
    Ok(ExitCode::SUCCESS)
}

fn set_paused(run: &Path, ticket: Option<Ticket>, is_paused: bool) -> Result<()> {
    match ticket {
        Some(ticket) => ssh::client(ticket)?.set_paused(is_paused),
        None if is_paused => Ok(Live::find(run)?.stop()?),
        None => Ok(Live::find(run)?.start()?),
    }
}

fn save(run: &Path, ticket: Option<Ticket>, output: &Path, progress: &Progress) -> Result<Trace> {
    let Some(ticket) = ticket else { return Ok(Live::find(run)?.save(output, progress)?) };
    Ticket::check_free(output)?;
    ssh::client(ticket)?.save(output, progress)?;
    Ok(Trace::open(output)?)
}
