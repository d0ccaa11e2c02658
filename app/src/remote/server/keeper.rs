//! The process that stands in for a terminal: it runs the recorder, keeps what is printed, and notes how it ended.
//!
//! Its standard input holds the job's lock, and its other two streams are the job's files.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result};
use kernscope_formats::export;

use super::job::{CODE, RECORDER, TRACE};
use crate::process;

/// A daemon that the program left behind may never close its output.
const LAST_WORDS: Duration = Duration::from_secs(5);

/// `words` are the arguments of `kernscope record`.
pub fn keep(folder: &Path, words: &[OsString]) -> Result<()> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["record", "--for-client", "--output"]).arg(folder.join(TRACE)).args(words);
    // Given the files themselves, a program that opens `/dev/stdout` would empty them.
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    process::set_apart(&mut command);
    let mut recorder = command.spawn().context("cannot start the recorder")?;
    let (output, errors) = recorder.stdout.take().zip(recorder.stderr.take()).context("the recorder has no pipes")?;

    let note = |name, number: u32| export::replace_file(&folder.join(name), |out| write!(out, "{number}"));
    std::thread::scope(|scope| {
        let (copying, copied) = mpsc::channel::<()>();
        let also_copying = copying.clone();
        scope.spawn(move || copy(output, io::stdout(), copying));
        scope.spawn(move || copy(errors, io::stderr(), also_copying));
        let noted = note(RECORDER, recorder.id());
        let status = recorder.wait()?;
        copied.recv_timeout(LAST_WORDS).ok();
        let noted = note(CODE, process::shell_code(status).into()).and(noted);
        File::from(io::stdin().as_fd().try_clone_to_owned()?).unlock()?;
        Ok(noted?)
    })
}

/// It reads on when the disk is full, so that the program is never held up.
fn copy(mut pipe: impl Read, mut file: impl Write, _copying: mpsc::Sender<()>) {
    let mut buffer = vec![0; 1 << 16];
    let mut lost = 0;
    while let Ok(count @ 1..) = pipe.read(&mut buffer) {
        if file.write_all(&buffer[..count]).and_then(|()| file.flush()).is_err() {
            lost += count;
        }
    }
    if lost > 0 {
        writeln!(io::stderr(), "warning: up to {lost} bytes of the program's output could not be kept").ok();
    }
}
