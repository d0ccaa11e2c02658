//! The processes that outlive the program, such as a daemon that it left behind.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::time::{Duration, Instant};

use super::folder::Folder;
use crate::journal::layout::FOLDER_VARIABLE;
use crate::sampler::host::started_since;

/// A daemon must not hold the recorder forever.
const GRACE: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(20);

/// Gives them a while to end, and returns how many are left. `program` has ended, and is not yet reaped.
pub fn wait(program: u32, folder: &Folder) -> usize {
    let deadline = Instant::now() + GRACE;
    loop {
        // One look can miss a process that forks and exits meanwhile, as a daemon does.
        let left = count(program, folder).max(count(program, folder));
        if left == 0 || Instant::now() >= deadline {
            return left;
        }
        std::thread::sleep(POLL);
    }
}

/// Those that write to a journal, and those that would at their first event.
///
/// An orphan has no ancestor of ours any more. Adopting it would change its parent and who must reap it, so it is told
/// by the variable that it inherited.
fn count(program: u32, folder: &Folder) -> usize {
    let setting = [FOLDER_VARIABLE.as_bytes(), b"=", folder.path().as_os_str().as_bytes()].concat();
    let has_inherited = |pid: &u32| {
        let settings = std::fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        settings.split(|&byte| byte == 0).any(|own| own == setting)
    };
    let mut survivors: BTreeSet<u32> = started_since(program).filter(has_inherited).collect();
    survivors.extend(folder.writing_processes());
    survivors.remove(&std::process::id());
    survivors.len()
}
