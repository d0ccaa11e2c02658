//! Keeps journals and the unpacked collector out of other users' reach.

use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use tempfile::TempDir;

const WRITABLE_BY_ALL: u32 = 0o002;
const WRITABLE_BY_GROUP: u32 = 0o020;
const STICKY: u32 = 0o1000;

#[allow(unsafe_code)]
fn user() -> u32 {
    // SAFETY: the call has no arguments and cannot fail.
    unsafe { libc::geteuid() }
}

/// A new folder with a name that cannot be guessed, which only the user can enter.
pub fn private_folder_in(parent: &Path) -> io::Result<TempDir> {
    let private = PermissionsExt::from_mode(0o700);
    tempfile::Builder::new().prefix("kernscope-").permissions(private).tempdir_in(std::path::absolute(parent)?)
}

/// Whether `path` is a folder of the user's own, and not a link to one.
///
/// Some file systems give every file one owner. A new file in the same place then has that owner too.
pub fn is_own_folder(path: &Path) -> bool {
    let owner_of_new_files =
        || Some(tempfile::tempfile_in(std::path::absolute(path).ok()?.parent()?).ok()?.metadata().ok()?.uid());
    path.symlink_metadata()
        .is_ok_and(|found| found.is_dir() && (found.uid() == user() || Some(found.uid()) == owner_of_new_files()))
}

/// Whether another user could rename `path` or a folder above it, and so put something else under its name.
pub fn can_be_swapped(path: &Path) -> bool {
    let is_open = |folder: &Path| {
        folder.metadata().is_ok_and(|found| {
            let is_shared = found.mode() & (WRITABLE_BY_ALL | WRITABLE_BY_GROUP) != 0 && found.mode() & STICKY == 0;
            is_shared || ![0, user()].contains(&found.uid())
        })
    };
    path.canonicalize().map_or(true, |real| real.ancestors().skip(1).any(is_open))
}
