//! A folder of Parquet files that is partitioned by rank, as DuckDB and Spark read it: `rank=3/events.parquet`.

use std::path::{Path, PathBuf};
use std::{fs, io};

use tempfile::TempDir;

use super::parquet::{self, Partition};
use super::{folder_of, replace_file};
use crate::{Collective, Error, Nanos, Progress, Result, Role, Span, Trace};

/// What a span does, as far as the caller has worked that out.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Purpose<'a> {
    /// Without one, the rest is not written.
    pub role: Option<Role>,
    /// What is known of a collective.
    pub collective: Collective<'a>,
}

/// It is written under a hidden name, and gets its own only when it is whole.
pub struct DataSet {
    unpublished: TempDir,
    path: PathBuf,
}

impl DataSet {
    /// Fails if there is anything at `path`: a folder cannot be replaced in one step, and may hold other files.
    pub fn create(path: &Path) -> Result<Self> {
        if path.symlink_metadata().is_ok() {
            return Err(Error::unsupported(path, "it exists already: remove it, or choose another name"));
        }
        let unpublished = tempfile::Builder::new().prefix(".kscope-").tempdir_in(folder_of(path));
        Ok(Self { unpublished: unpublished.map_err(Error::io("write", path))?, path: path.to_owned() })
    }

    /// Writes the one file of `rank`, with `offset` added to its times. Several threads may add ranks at once.
    pub fn add<'a>(
        &self,
        rank: i64,
        trace: &'a Trace,
        offset: Nanos,
        purpose: &dyn Fn(Span<'a>) -> Purpose<'a>,
        progress: &Progress,
    ) -> Result<()> {
        let folder = self.unpublished.path().join(format!("rank={rank}"));
        fs::create_dir(&folder).map_err(Error::io("make", &folder))?;
        replace_file(&folder.join("events.parquet"), |out| {
            parquet::write(trace, Some(Partition { offset, purpose }), out, progress).map_err(io::Error::other)
        })
    }

    /// Gives it its name. One that is dropped before leaves nothing behind.
    pub fn finish(mut self) -> Result<()> {
        fs::rename(self.unpublished.path(), &self.path).map_err(Error::io("write", &self.path))?;
        self.unpublished.disable_cleanup(true);
        Ok(())
    }
}
