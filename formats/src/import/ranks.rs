//! The ranks of a job as traces of their own, which are opened one at a time and never merged.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use foldhash::HashMap;

use super::Options;
use super::files::{self, Listed};
use super::format::Format;
use super::input::Input;
use super::merge::{self, Part, Placed};
use super::skipped::Skipped;
use crate::file::{ALIGNMENT, map_part};
use crate::{Error, Nanos, Result, Trace, TrackId};

/// A job that has a file for each rank, or one for each of a rank's profiler cycles.
///
/// Each file is read once. One that is not a trace already is kept as one in temporary space.
pub struct RankFiles {
    outline: Trace,
    ranks: Vec<RankFile>,
    spool: Spool,
}

/// One rank's place in its job.
pub struct RankFile {
    number: Option<i64>,
    host: Option<TrackId>,
    offset: Nanos,
    stored: Stored,
}

enum Stored {
    InPlace { path: PathBuf, checksum: u64 },
    Spooled { offset: u64, len: usize },
}

/// Traces one after another, in a file that has no name and so does not outlast a process that is killed.
struct Spool {
    file: File,
    folder: PathBuf,
}

impl Spool {
    fn new() -> Result<Self> {
        let folder = std::env::temp_dir();
        Ok(Self { file: tempfile::tempfile_in(&folder).map_err(Error::io("write in", &folder))?, folder })
    }

    fn add(&mut self, trace: &Trace) -> Result<Stored> {
        let bytes = trace.file_bytes();
        let mut append = || {
            let offset = self.file.stream_position()?.next_multiple_of(ALIGNMENT);
            self.file.seek(SeekFrom::Start(offset))?;
            self.file.write_all(bytes)?;
            io::Result::Ok(Stored::Spooled { offset, len: bytes.len() })
        };
        append().map_err(Error::io("write in", &self.folder))
    }

    fn open(&self, stored: &Stored) -> Result<Trace> {
        match *stored {
            Stored::Spooled { offset, len } => {
                let map = map_part(&self.file, offset, len).map_err(Error::io("read in", &self.folder))?;
                Trace::from_map(map, &self.folder)
            }
            Stored::InPlace { ref path, checksum } => {
                let trace = Some(Trace::open(path)?).filter(|trace| trace.checksum() == checksum);
                trace.ok_or_else(|| Error::unsupported(path, "the file changed while its job was read"))
            }
        }
    }
}

/// Parts with no events, and where to find each whole, by its name.
#[derive(Default)]
struct Outlines {
    parts: Vec<Part>,
    stored: HashMap<String, Stored>,
}

impl Outlines {
    fn add(&mut self, part: &Part, stored: Stored) -> Result<()> {
        self.parts.push(part.without_events()?);
        self.stored.insert(part.name.clone(), stored);
        Ok(())
    }

    /// Only one process's files are open at a time.
    fn join_cycles(self, spool: &mut Spool, options: &Options) -> Result<Self> {
        let all = merge::cycles(&self.parts);
        let mut joined = Self { parts: Vec::new(), stored: self.stored };
        let mut parts: Vec<Option<Part>> = self.parts.into_iter().map(Some).collect();
        for places in all {
            let own = Vec::from_iter(places.into_iter().filter_map(|place| parts[place].take()));
            if own.len() == 1 {
                joined.parts.extend(own);
                continue;
            }
            let open = |part: Part| spool.open(&joined.stored[&part.name]).map(|trace| Part::new(part.name, trace));
            let cycles = own.into_iter().map(open).collect::<Result<_>>()?;
            for part in merge::join_cycles(cycles, &options.progress)? {
                joined.add(&part, spool.add(&part.trace)?)?;
            }
        }
        Ok(joined)
    }
}

fn not_a_rank(file: &Listed) -> Error {
    Error::unsupported(&file.path, "this is not the whole timeline of one rank, so the run cannot be read file by file")
}

impl RankFiles {
    /// Takes the same inputs as [`load`](super::load), and fails where one of them belongs with another file, as a log
    /// of counters does, or holds several ranks.
    pub fn load(inputs: &[PathBuf], options: &Options) -> Result<Self> {
        let options = &Options { save_as: None, ..options.clone() };
        let files = files::list(inputs, None)?;
        let folder = files::common_folder(&files);
        let mut spool = Spool::new()?;
        let mut outlines = Outlines::default();
        let mut skipped = Skipped::among(&files);
        for file in &files {
            let Some(input) = skipped.pass(file, Input::open(&file.path, &options.progress))? else { continue };
            if input.is_rocm_table() || input.format == Format::Statistics {
                return Err(not_a_rank(file));
            }
            let is_mappable = input.is_mappable();
            let Some(trace) = skipped.pass(file, input.read(options))? else { continue };
            let part = Some(Part::new(file.name_in(folder), trace)).filter(Part::is_rank);
            let part = part.ok_or_else(|| not_a_rank(file))?;
            let stored = match is_mappable {
                true => Stored::InPlace { path: file.path.clone(), checksum: part.trace.checksum() },
                false => spool.add(&part.trace)?,
            };
            outlines.add(&part, stored)?;
        }
        let mut builder = options.builder()?;
        skipped.report(!outlines.parts.is_empty(), &mut builder)?;
        if outlines.parts.is_empty() {
            return Err(Error::unsupported(Path::new("input"), "no file was given"));
        }
        let Outlines { parts, mut stored } = outlines.join_cycles(&mut spool, options)?;
        let rank = |Placed { name, rank, host, offset }| {
            Some(RankFile { number: rank, host, offset, stored: stored.remove(&name)? })
        };
        let ranks = merge::merge(parts, &mut builder, &options.progress)?.into_iter().filter_map(rank).collect();
        Ok(Self { outline: builder.finish()?, ranks, spool })
    }

    /// The merged run without its events: its range, tracks, warnings and the stretches that were not recorded.
    pub fn outline(&self) -> &Trace {
        &self.outline
    }

    /// In the order of their numbers. There is one at least.
    pub fn ranks(&self) -> &[RankFile] {
        &self.ranks
    }

    /// One of [`RankFiles::ranks`], on its own clock.
    pub fn open(&self, rank: &RankFile) -> Result<Trace> {
        self.spool.open(&rank.stored)
    }
}

impl RankFile {
    /// The number that its file states.
    pub fn number(&self) -> Option<i64> {
        self.number
    }

    /// Its track in the [outline](RankFiles::outline). A job's only rank has none.
    pub fn host(&self) -> Option<TrackId> {
        self.host
    }

    /// What to add to its times to put them on the job's clock.
    pub fn offset(&self) -> Nanos {
        self.offset
    }
}
