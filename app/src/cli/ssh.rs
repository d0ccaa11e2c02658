//! `record --ssh`, and `control` of such a recording.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::ExitCode;
use std::sync::mpsc;

use anyhow::{Context, Result};
use clap::parser::ValueSource;
use clap::{ArgMatches, Args as _, Command, FromArgMatches};
use kernscope_formats::Trace;

use super::{console, record};
use crate::process::Signals;
use crate::remote::{Address, Client, Fetched, Launch, Ticket, Variables, wire};

/// The flags of `record` that are about this machine. It passes all others on.
const OWN_FLAGS: [&str; 7] = ["output", "output-pattern", "open", "ssh", "ssh-folder", "ssh-kernscope", "for-window"];

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "On another machine")]
pub struct Args {
    /// Record on this Linux machine through ssh, and bring the trace here. Paths in the other flags are that machine's
    #[arg(long, value_name = "HOST", conflicts_with = "save_later")]
    pub ssh: Option<String>,
    /// The folder there to run the program in [default: the home folder]
    #[arg(long, value_name = "DIR", requires = "ssh")]
    ssh_folder: Option<String>,
    /// Where kernscope is there [default: on the PATH, in ~/.local/bin or in ~/.cargo/bin]
    #[arg(long, value_name = "PATH", requires = "ssh")]
    ssh_kernscope: Option<String>,
    /// Read the program's variables and then its signals from standard input, and let ssh ask nothing
    #[arg(long, hide = true, requires = "ssh")]
    for_window: bool,
}

/// The flags to pass on, as they were written. It adds none, and must come before those that it reads.
pub struct PassedFlags(Vec<OsString>);

impl FromArgMatches for PassedFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut words = Vec::new();
        for flag in record::Args::augment_args(Command::default()).get_arguments() {
            let id = flag.get_id().as_str();
            let is_given = matches.value_source(id) == Some(ValueSource::CommandLine);
            let Some(name) = flag.get_long().filter(|name| is_given && !OWN_FLAGS.contains(name)) else { continue };
            if flag.get_action().takes_values() {
                let values = matches.get_raw(id).into_iter().flatten();
                words.extend(values.map(|value| OsString::from_iter([format!("--{name}=").as_ref(), value])));
            } else {
                words.push(format!("--{name}").into());
            }
        }
        Ok(Self(words))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}

impl clap::Args for PassedFlags {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}

fn warn(message: &str) {
    console::say("warning", message);
}

pub fn client(ticket: Ticket) -> Result<Client<'static>> {
    Ok(Client::new(ticket, Signals::catch(None)?, true, &warn))
}

fn listen_to_window() -> Result<(Variables, Signals)> {
    let variables = wire::receive(&mut io::stdin().lock()).context("the window sent no variables")?;
    let (ask, asked) = mpsc::channel();
    std::thread::spawn(
        move || while wire::receive(&mut io::stdin().lock()).is_ok_and(|signal| ask.send(signal).is_ok()) {},
    );
    Ok((variables, Signals::catch(Some(asked))?))
}

pub fn record(args: &Args, host: &str, flags: &PassedFlags, command: &[OsString], output: &Path) -> Result<Fetched> {
    let (variables, signals) = if args.for_window { listen_to_window()? } else { (Vec::new(), Signals::catch(None)?) };
    let end_of_flags = OsString::from("--");
    let words = flags.0.iter().chain([&end_of_flags]).chain(command);
    let launch = Launch {
        words: words.map(|word| word.as_encoded_bytes().to_vec()).collect(),
        folder: args.ssh_folder.clone().unwrap_or_default(),
        variables,
    };
    let ticket = Ticket::create(Address { host: host.into(), kernscope: args.ssh_kernscope.clone() }, output)?;
    console::with_progress(|progress| Client::new(ticket, signals, !args.for_window, &warn).record(launch, progress))
}

/// Ends as a recording on this machine does.
pub fn conclude(fetched: &Fetched, output: &Path, opens: bool) -> Result<ExitCode> {
    fetched.triggered.iter().for_each(|path| console::say("kernscope", &format!("wrote {}", path.display())));
    if fetched.has_trace {
        record::announce(output, Trace::open(output)?, &[], opens);
    }
    Ok(fetched.code.into())
}
