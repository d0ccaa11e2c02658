//! `kernscope record` as a child process, so that nothing a recording does can harm the window.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use crate::process::{self, Signal};
use crate::remote::{Ticket, Variables, wire};

/// How much of the end of the output is kept in view.
const TAIL: u64 = 4096;
/// And how much of it is kept once the program has ended.
const KEPT: u64 = 1 << 18;
/// By their numbers on Linux, where the program runs.
const SIGNALS: [(u8, &str); 7] =
    [(4, "SIGILL"), (6, "SIGABRT"), (7, "SIGBUS"), (8, "SIGFPE"), (9, "SIGKILL"), (11, "SIGSEGV"), (15, "SIGTERM")];

pub struct Recorder {
    pub output: PathBuf,
    pub is_stopping: bool,
    child: Child,
    /// Both streams. A file, unlike a pipe, never holds the program up.
    log: File,
    began: Instant,
    /// When an earlier trace of the output's name was written.
    earlier: Option<SystemTime>,
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|file| file.modified()).ok()
}

impl Recorder {
    /// `remote` has the program's variables, if it runs on another machine.
    pub fn start(mut command: Command, output: PathBuf, remote: Option<Variables>) -> Result<Self> {
        let named = NamedTempFile::new().context("cannot make a temporary file")?;
        // It is opened twice, so that reading does not move the place of writing.
        let log = named.reopen()?;
        let written = named.into_file();
        command.stdin(if remote.is_some() { Stdio::piped() } else { Stdio::null() });
        command.stdout(written.try_clone()?).stderr(written);
        process::set_apart(&mut command);
        let earlier = modified(&output);
        let mut child = command.spawn().with_context(|| format!("cannot start {}", command.get_program().display()))?;
        if let Some(client) = &mut child.stdin {
            // If it has ended already, its output says why.
            wire::send(client, &remote.unwrap_or_default()).ok();
        }
        Ok(Self { output, is_stopping: false, child, log, began: Instant::now(), earlier })
    }

    pub fn elapsed(&self) -> Duration {
        self.began.elapsed()
    }

    pub fn status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    /// Interrupts the program as Ctrl+C would. The second time it is killed, and its journal is what remains.
    pub fn stop(&mut self) {
        let signal = if self.is_stopping { Signal::Kill } else { Signal::Interrupt };
        match &mut self.child.stdin {
            Some(client) => _ = wire::send(client, &signal),
            None if self.is_stopping => process::kill_job(&mut self.child),
            None => process::interrupt(&mut self.child),
        }
        self.is_stopping = true;
    }

    /// Whether there is a trace or a journal of this recording.
    pub fn has_result(&self) -> bool {
        crate::load::is_unfinished(&self.output)
            || modified(&self.output).is_some_and(|time| Some(time) != self.earlier)
    }

    /// Once it has ended.
    pub fn can_be_opened(&self) -> bool {
        self.has_result() && !Ticket::exists(&self.output)
    }

    /// The lines in the last `bytes` that the recorder and the program printed.
    fn lines(&self, bytes: u64) -> Vec<String> {
        let len = self.log.metadata().map_or(0, |file| file.len());
        let mut log = &self.log;
        let mut tail = Vec::new();
        log.seek(SeekFrom::Start(len.saturating_sub(bytes))).and_then(|_| log.take(bytes).read_to_end(&mut tail)).ok();
        let text = String::from_utf8_lossy(&tail);
        text.split(['\n', '\r']).filter(|line| !line.trim().is_empty()).map(str::to_owned).collect()
    }

    pub fn last_lines(&self, count: usize) -> Vec<String> {
        let mut lines = self.lines(TAIL);
        lines.split_off(lines.len().saturating_sub(count))
    }

    pub fn printed(&self) -> Vec<String> {
        self.lines(KEPT)
    }

    /// What to tell the user once it has ended.
    pub fn outcome(&self, status: ExitStatus) -> Result<String, String> {
        let name = self.output.display();
        let said = self.last_lines(4).join("\n");
        let signal = process::shell_code(status).checked_sub(128);
        match SIGNALS.iter().find(|(number, _)| Some(*number) == signal) {
            _ if Ticket::exists(&self.output) => Err(said),
            _ if !self.has_result() => Err(format!("Nothing was recorded.\n{said}")),
            _ if status.success() || self.is_stopping => Ok(format!("Recorded {name}")),
            Some((_, signal)) => {
                Err(format!("The program died of {signal}. What it did until then is in {name}.\n{said}"))
            }
            None => Err(format!("The program failed with {status}. What it did is in {name}.\n{said}")),
        }
    }
}

impl Drop for Recorder {
    /// Closing the window is like closing a terminal: the program is interrupted, and its trace is saved.
    fn drop(&mut self) {
        if !self.is_stopping {
            self.stop();
        }
    }
}
