use std::ffi::c_int;
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};

use windows_sys::Win32::System::Threading::{CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW};

use super::Signal;

pub const PASSED_ON: &[(Signal, c_int)] = &[(Signal::Interrupt, signal_hook::consts::SIGINT)];

/// A process that ignores Ctrl+C is never told of it.
pub fn is_ignored(_: c_int) -> bool {
    false
}

/// How a process ended, as a shell tells it.
pub fn shell_code(status: ExitStatus) -> u8 {
    status.code().and_then(|code| code.try_into().ok()).unwrap_or(u8::MAX)
}

/// Lets `command` run with a console of its own, which is not shown.
pub fn set_apart(command: &mut Command) {
    command.creation_flags(CREATE_NO_WINDOW);
}

/// Lets `command` outlive Ctrl+C. It keeps this console, so it can still ask there.
pub fn shield(command: &mut Command) {
    command.creation_flags(CREATE_NEW_PROCESS_GROUP);
}

/// Ctrl+C cannot be sent to another console, so this ends the child.
pub fn interrupt(child: &mut Child) {
    kill_job(child);
}

pub fn kill_job(child: &mut Child) {
    child.kill().ok();
}

/// Who may write in a folder is left to that folder's rules.
pub fn is_own(path: &Path) -> bool {
    !path.is_symlink()
}

pub fn make_private_folder(path: &Path) -> std::io::Result<()> {
    std::fs::create_dir_all(path)
}
