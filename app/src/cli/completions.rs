//! `kernscope completions`

use std::process::ExitCode;

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, console};

const EXAMPLES: &str = "\
Examples:
  kernscope completions bash > ~/.local/share/bash-completion/completions/kernscope
  kernscope completions fish > ~/.config/fish/completions/kernscope.fish
  echo 'source <(kernscope completions zsh)' >> ~/.zshrc";

/// Print the script that completes commands and flags in a shell
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The shell to write it for
    shell: Shell,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    // The generator panics on a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "kernscope", &mut script);
    console::print(|out| out.write_all(&script))?;
    Ok(ExitCode::SUCCESS)
}
