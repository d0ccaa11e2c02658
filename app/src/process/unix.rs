#![allow(unsafe_code)]

use std::ffi::c_int;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};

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
