//! Every memory mapping that this crate makes.

#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use fs4::fs_std::FileExt;
use memmap2::{Mmap, MmapMut, MmapOptions};

use crate::{Error, Result};

/// Maps a whole file for reading.
pub fn map_file(path: &Path) -> Result<Mmap> {
    File::open(path).and_then(|file| map_open_file(&file)).map_err(Error::io("read", path))
}

pub(crate) fn map_open_file(file: &File) -> io::Result<Mmap> {
    // SAFETY: traces are published by rename and never rewritten. Everything read from a mapping is plain data,
    // checked before it is used as an index, so a change by another program gives wrong values and no more.
    unsafe { Mmap::map(file) }
}

pub(crate) fn map_part(file: &File, offset: u64, len: usize) -> io::Result<Mmap> {
    // SAFETY: as for a whole file.
    unsafe { MmapOptions::new().offset(offset).len(len).map(file) }
}

/// Maps `len` zeroed bytes at `offset`, which is at or past the end of the file.
///
/// The space is taken first, since a full disk under a mapping is a SIGBUS and not an error.
pub(super) fn extend_and_map(mut file: &File, offset: u64, len: usize) -> io::Result<MmapMut> {
    if len == 0 {
        return MmapMut::map_anon(0);
    }
    let end = offset + len as u64;
    if file.allocate(end).is_err() {
        // Some file systems cannot reserve. Writing does it too, or fails for the real reason.
        let from = file.seek(SeekFrom::End(0))?;
        io::copy(&mut io::repeat(0).take(end.saturating_sub(from)), &mut file)?;
    }
    if file.metadata()?.len() < end {
        file.set_len(end)?;
    }
    // SAFETY: the file is our own unpublished temporary, and each part of it is mapped for writing only once.
    unsafe { MmapOptions::new().offset(offset).len(len).map_mut(file) }
}

/// Zeroed working memory that the system can page out to `folder`.
pub(crate) fn scratch_map(folder: &Path, len: usize) -> io::Result<MmapMut> {
    extend_and_map(&tempfile::tempfile_in(folder)?, 0, len)
}
