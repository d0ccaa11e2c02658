//! A file that is written under a hidden name, and gets its own only when it is whole.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::Duration;

use tempfile::{NamedTempFile, TempPath};

const PREFIX: &str = ".kscope-";
const RANDOM_LETTERS: usize = 6;
/// Covers the moment before a new file is locked, and file systems whose locks do not reach other machines.
const LEAST_AGE: Duration = Duration::from_secs(600);

/// Makes one in `folder`, locked while its writer lives. What killed writers left there is removed.
pub(crate) fn create_in(folder: &Path) -> io::Result<NamedTempFile> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(is_abandoned).for_each(|entry| _ = fs::remove_file(entry.path()));
    // An ordinary file, so that it gets the permissions the user's umask asks for.
    let file = tempfile::Builder::new()
        .prefix(PREFIX)
        .rand_bytes(RANDOM_LETTERS)
        .make_in(folder, |path| File::create_new(path))?;
    // On Windows, a shared lock keeps even its holder from writing.
    if cfg!(windows) { file.as_file().try_lock() } else { file.as_file().try_lock_shared() }.ok();
    Ok(file)
}

/// Gives `file`, which is at `hidden`, its own name. Whoever has an earlier file of that name open keeps that one.
pub(crate) fn publish(file: &File, hidden: TempPath, name: &Path) -> io::Result<()> {
    // A mapping would keep the lock, which on Windows keeps readers out.
    if cfg!(windows) {
        file.unlock().ok();
    }
    match hidden.persist(name) {
        Err(refusal) if cfg!(windows) && name.is_file() => replace_mapped(refusal.path, name),
        persisted => Ok(persisted?),
    }
}

/// Windows cannot replace a file that is mapped, but can rename it. If it cannot remove it either, a later save does.
fn replace_mapped(hidden: TempPath, name: &Path) -> io::Result<()> {
    if name.metadata()?.permissions().readonly() {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    let earlier = create_in(hidden.parent().unwrap_or(Path::new(".")))?.into_temp_path();
    fs::rename(name, &earlier)?;
    hidden.persist(name).map_err(|refusal| {
        // It is the user's only copy, so it is kept under whichever name it can have.
        earlier.keep().map(|earlier| fs::rename(earlier, name)).ok();
        refusal.error
    })
}

fn is_abandoned(entry: &fs::DirEntry) -> bool {
    let is_random =
        |letters: &str| letters.len() == RANDOM_LETTERS && letters.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let is_old = |found: fs::Metadata| {
        found.is_file() && found.modified().is_ok_and(|time| time.elapsed().is_ok_and(|age| age > LEAST_AGE))
    };
    entry.file_name().to_str().and_then(|name| name.strip_prefix(PREFIX)).is_some_and(is_random)
        && entry.metadata().is_ok_and(is_old)
        && File::open(entry.path()).is_ok_and(|file| file.try_lock().is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_old_file_of_ours_with_no_writer_is_removed() -> io::Result<()> {
        let folder = tempfile::tempdir()?;
        let living = create_in(folder.path())?;
        living.as_file().set_modified(std::time::UNIX_EPOCH)?;
        let [killed, foreign, young] =
            [".kscope-abc123", ".kscope-notes.txt", ".kscope-xyz789"].map(|name| folder.path().join(name));
        [&killed, &foreign].into_iter().try_for_each(|path| File::create(path)?.set_modified(std::time::UNIX_EPOCH))?;
        File::create(&young)?;
        create_in(folder.path())?;
        assert_eq!([living.path(), &killed, &foreign, &young].map(Path::exists), [true, false, true, true]);
        Ok(())
    }

    #[test]
    fn a_mapped_file_is_replaced_and_its_reader_keeps_it() -> io::Result<()> {
        let folder = tempfile::tempdir()?;
        let name = folder.path().join("run.kscope");
        fs::write(&name, "earlier")?;
        let mapped = crate::file::mapping::map_open_file(&File::open(&name)?)?;
        let hidden = create_in(folder.path())?.into_temp_path();
        fs::write(&hidden, "later")?;
        replace_mapped(hidden, &name)?;
        assert_eq!((&mapped[..], &fs::read(&name)?[..]), (&b"earlier"[..], &b"later"[..]));
        Ok(())
    }
}
