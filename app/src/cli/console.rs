//! Standard output and standard error.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result};
use kernscope_formats::{Progress, Warning};
use unicode_width::UnicodeWidthStr;

use crate::view::names::printable;
use crate::view::units::count;

/// Writes a line to standard error. Messages quote names from traces, so they are made safe here.
pub fn say(heading: &str, message: &str) {
    let lines: Vec<_> = message.lines().map(printable).collect();
    writeln!(io::stderr(), "{heading}: {}", lines.join("\n")).ok();
}

pub fn warn<'a>(warnings: impl IntoIterator<Item = &'a Warning>) {
    for Warning { code, count: times, message, .. } in warnings {
        let times = if *times > 1 { format!(" x{}", count(*times)) } else { String::new() };
        say("warning", &printable(&format!("{message} [{code}{times}]")));
    }
}

/// Writes the result. A reader that stops early, as `head` does, is no failure.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

/// Runs `work`, showing its progress if it takes a while and someone is watching.
pub fn with_progress<T>(work: impl FnOnce(&Progress) -> T) -> T {
    let progress = &Progress::default();
    if !io::stderr().is_terminal() {
        return work(progress);
    }
    std::thread::scope(|scope| {
        let (_running, done) = mpsc::channel::<()>();
        scope.spawn(move || {
            // Spaces wipe the line, since the console of Windows may not know escape codes.
            let mut width = 0;
            while done.recv_timeout(Duration::from_millis(250)) == Err(RecvTimeoutError::Timeout) {
                let (stage, share) = progress.status();
                if !stage.is_empty() {
                    let share = share.map(|share| format!(" {:.0} %", share * 100.0)).unwrap_or_default();
                    let line = format!("{}{share}", printable(&stage));
                    write!(io::stderr(), "\r{:width$}\r{line}", "").ok();
                    width = line.width();
                }
            }
            if width > 0 {
                write!(io::stderr(), "\r{:width$}\r", "").ok();
            }
        });
        work(progress)
    })
}
