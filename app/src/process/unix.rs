#![allow(unsafe_code)]

use std::ffi::c_int;
use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, ExitStatus};

use super::Signal;

pub const PASSED_ON: &[(Signal, c_int)] = &[
    (Signal::Interrupt, libc::SIGINT),
    (Signal::Quit, libc::SIGQUIT),
    (Signal::Terminate, libc::SIGTERM),
    (Signal::HangUp, libc::SIGHUP),
    (Signal::User1, libc::SIGUSR1),
    (Signal::User2, libc::SIGUSR2),
    (Signal::Alarm, libc::SIGALRM),
];

pub fn is_ignored(signal: c_int) -> bool {
    // SAFETY: a zeroed action is valid, and nothing is changed.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

/// How a process ended, as a shell tells it.
pub fn shell_code(status: ExitStatus) -> u8 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)) as u8
}

fn set_action(command: &mut Command, signal: c_int, action: libc::sighandler_t) {
    // SAFETY: the hook makes one call, which is allowed after a fork, and neither action runs any code.
    unsafe {
        command.pre_exec(move || {
            libc::signal(signal, action);
            Ok(())
        });
    }
}

/// Lets `command` run as a job of its own, which only [`interrupt`] and [`kill_job`] reach.
pub fn set_apart(command: &mut Command) {
    command.process_group(0);
    // A shell has its background jobs ignore SIGINT, and that is inherited.
    set_action(command, libc::SIGINT, libc::SIG_DFL);
}

/// Lets `command` outlive the signals that are passed on. It stays in this job, so it can still ask at the terminal.
pub fn shield(command: &mut Command) {
    PASSED_ON.iter().for_each(|&(_, number)| set_action(command, number, libc::SIG_IGN));
}

fn send(child: &mut Child, target: i32, signal: c_int) {
    if matches!(child.try_wait(), Ok(None)) {
        // SAFETY: the child has not been reaped, so the id and the group are still its own.
        unsafe { libc::kill(target, signal) };
    }
}

pub fn interrupt(child: &mut Child) {
    send(child, child.id() as i32, libc::SIGINT);
}

/// Kills a child that was [`set_apart`], and all that it started.
pub fn kill_job(child: &mut Child) {
    send(child, -(child.id() as i32), libc::SIGKILL);
}

/// Whether `path` is the user's own, and no link. Some file systems give every file one owner.
pub fn is_own(path: &Path) -> bool {
    let owner_of_new_files =
        || tempfile::tempfile_in(path.parent()?.join(".")).ok()?.metadata().ok().map(|new| new.uid());
    // SAFETY: the call has no arguments and cannot fail.
    let user = unsafe { libc::geteuid() };
    let is_users = |owner| owner == user || Some(owner) == owner_of_new_files();
    path.symlink_metadata().is_ok_and(|found| !found.is_symlink() && is_users(found.uid()))
}

/// It may be there already, if it is the user's.
pub fn make_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    if is_own(path) { Ok(()) } else { Err(io::ErrorKind::AlreadyExists.into()) }
}
