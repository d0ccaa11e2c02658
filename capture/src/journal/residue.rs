//! What stands in for a journal's events before some time, so that those can be thrown away or passed over.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use bincode::config::standard;
use kernscope_formats::{Error, Result};
use serde::{Deserialize, Serialize};

use super::layout::{Clocks, RESIDUE_EXTENSION};

/// The writer of the records that belong to no thread. Real ones count from 1.
pub const COMMON: u32 = 0;
/// Bounds what a damaged length can make the decoder allocate.
const MOST_DECODED: usize = 1 << 30;

/// A place among one writer's records.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Position {
    /// That of its chunk.
    pub sequence: u32,
    /// From the chunk's first record.
    pub words: usize,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Remains {
    /// The earlier records that later ones need, encoded as in a chunk.
    pub records: Vec<u64>,
    /// The first record that they do not stand for.
    pub next: Position,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Residue {
    pub cut: Clocks,
    pub writers: BTreeMap<u32, Remains>,
}

impl Residue {
    /// `None` if nothing of the journal was thrown away.
    pub fn of_journal(journal: &Path) -> Result<Option<Self>> {
        let path = journal.with_extension(RESIDUE_EXTENSION);
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            read => read.map_err(Error::io("read", &path))?,
        };
        let decoded = bincode::serde::decode_from_slice(&bytes, standard().with_limit::<MOST_DECODED>());
        let (residue, _) = decoded.map_err(|error| Error::invalid(&path, "byte 0", error.to_string()))?;
        Ok(Some(residue))
    }

    /// A kill leaves either this one or the one before.
    pub fn save(&self, journal: &Path) -> io::Result<()> {
        let path = journal.with_extension(RESIDUE_EXTENSION);
        let unfinished = path.with_added_extension(RESIDUE_EXTENSION);
        fs::write(&unfinished, bincode::serde::encode_to_vec(self, standard()).map_err(io::Error::other)?)?;
        fs::rename(unfinished, path)
    }
}
