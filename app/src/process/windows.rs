use std::os::windows::process::CommandExt;
use std::process::{Child, Command, ExitStatus};

use windows_sys::Win32::System::Threading::CREATE_NO_WINDOW;

/// How a process ended, as a shell tells it.
pub fn shell_code(status: ExitStatus) -> u8 {
    status.code().and_then(|code| code.try_into().ok()).unwrap_or(u8::MAX)
}

/// Lets `command` run with a console of its own, which is not shown.
pub fn set_apart(command: &mut Command) {
    command.creation_flags(CREATE_NO_WINDOW);
}

/// Ctrl+C cannot be sent to another console, so this ends the child.
pub fn interrupt(child: &mut Child) {
    kill_job(child);
}

pub fn kill_job(child: &mut Child) {
    child.kill().ok();
}
