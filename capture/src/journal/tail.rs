//! A recording's journals from some time on. Moving that cut costs only the events that it passes.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::path::{Path, PathBuf};

use kernscope_formats::Result;

use super::carried::Carried;
use super::layout::*;
use super::reader::{Event, JournalFile, Strand};
use super::residue::{COMMON, Position, Remains, Residue};

#[derive(Default)]
pub struct Tail {
    cut: Option<Clocks>,
    /// By journal. They may be later than those on disk.
    residues: HashMap<PathBuf, Residue>,
}

/// What a journal no longer needs once its residue is saved.
pub struct Spent {
    /// Of the file.
    pub bytes: Vec<Range<u64>>,
    pub has_later_events: bool,
}

impl Tail {
    pub fn cut(&self) -> Option<Clocks> {
        self.cut
    }

    /// The cut never moves back.
    pub fn advance_to(&mut self, cut: Clocks) {
        self.cut = self.cut.into_iter().chain([cut]).max_by_key(|cut| cut.monotonic);
    }

    /// Moves the cut past whatever the recorder has thrown away. A journal that cannot be read is told of later.
    pub fn skip_discarded(&mut self, paths: &[PathBuf]) {
        let saved = paths.iter().filter_map(|path| Residue::of_journal(path).ok().flatten());
        saved.for_each(|residue| self.advance_to(residue.cut));
        self.forget_all_but(paths);
    }

    /// `paths` are in order.
    pub fn forget_all_but(&mut self, paths: &[PathBuf]) {
        self.residues.retain(|path, _| paths.binary_search(path).is_ok());
    }

    /// Moves the cut until the chunks that begin after it take no more than `most` bytes.
    pub fn shrink_to(&mut self, paths: &[PathBuf], most: u64) {
        let files = paths.iter().filter_map(|path| JournalFile::open(path).ok().flatten());
        let mut headers = Vec::from_iter(files.flat_map(|file| Vec::from_iter(file.chunk_headers())));
        headers.sort_unstable_by_key(|header| Reverse(header.clocks.monotonic));
        let mut bytes = 0_u64;
        let is_too_many = |header: &&ChunkHeader| {
            bytes = bytes.saturating_add(header.bytes);
            bytes > most
        };
        if let Some(header) = headers.iter().find(is_too_many) {
            self.advance_to(header.clocks);
        }
    }

    /// As [`JournalFile::open`], with the events before the cut replaced by their residue.
    pub(super) fn open(&mut self, path: &Path) -> Result<Option<JournalFile>> {
        let Some(mut file) = JournalFile::open(path)? else { return Ok(None) };
        let Some(cut) = self.cut else { return Ok(Some(file)) };
        let own = self.residues.remove(path);
        let earlier = own.into_iter().chain(file.residue.take()).max_by_key(|residue| residue.cut.monotonic);
        earlier.iter().for_each(|residue| file.resume_from(residue));
        let residue = match earlier {
            Some(residue) if residue.cut.monotonic >= cut.monotonic => residue,
            earlier => advance(&file, earlier, cut),
        };
        file.resume_from(&residue);
        self.residues.insert(path.to_owned(), residue);
        Ok(Some(file))
    }

    /// `None` if the journal has no header yet.
    pub fn spent(&mut self, path: &Path) -> Result<Option<Spent>> {
        let Some(file) = self.open(path)? else { return Ok(None) };
        let has_later_events = file.strands.iter().any(|strand| file.has_own_records(strand));
        Ok(Some(Spent { bytes: file.spent_bytes(), has_later_events }))
    }

    /// Saves the residue that [`Tail::spent`] has just made.
    pub fn save_residue(&self, path: &Path) -> std::io::Result<()> {
        self.residues.get(path).map_or(Ok(()), |residue| residue.save(path))
    }
}

fn advance(file: &JournalFile, earlier: Option<Residue>, cut: Clocks) -> Residue {
    let positions = Vec::from_iter(file.strands.iter().map(|strand| first_after(file, strand, cut)));
    let passed = Vec::from_iter(file.strands.iter().zip(&positions).map(|(strand, &next)| strand.before(next)));
    let mut carried = Carried::new(passed.len());
    file.merge_changes(&passed, |event| carried.note(event));
    let (common, by_writer) = carried.finish(cut);

    // A writer whose chunks are all spent needs its position until they are gone.
    let is_in_file = |writer: &u32| file.chunks.by_writer.contains_key(writer);
    let earlier = earlier.into_iter().flat_map(|residue| residue.writers).filter(|(writer, _)| is_in_file(writer));
    let mut writers: BTreeMap<_, _> =
        earlier.map(|(writer, remains)| (writer, Remains { records: Vec::new(), ..remains })).collect();
    for ((strand, next), records) in file.strands.iter().zip(positions).zip(by_writer) {
        writers.insert(strand.writer, Remains { records, next });
    }
    writers.insert(COMMON, Remains { records: common, next: Position::default() });
    Residue { cut, writers }
}

/// A writer's records come in the order of writing, so all before this position ended before the cut.
fn first_after(file: &JournalFile, strand: &Strand, cut: Clocks) -> Position {
    let begun_before = strand.chunks.partition_point(|chunk| chunk.header.clocks.monotonic <= cut.monotonic);
    let chunk = strand.chunks.get(begun_before.saturating_sub(1));
    chunk.map_or_else(Position::default, |chunk| file.find_in(chunk, |event| is_after(event, cut)))
}

/// Whether it may end at or after the cut. A record that has no time does not.
#[inline]
fn is_after(event: &Event, cut: Clocks) -> bool {
    let (axis, time) = match event.record {
        Record::Begin(Begin { time })
        | Record::BeginWithId(BeginWithId { time, .. })
        | Record::End(End { time })
        | Record::Push(Push { time })
        | Record::Pop(Pop { time })
        | Record::KeyedBegin(KeyedBegin { time, .. })
        | Record::KeyedEnd(KeyedEnd { time, .. })
        | Record::Frame(Frame { time, .. })
        | Record::Marker(Marker { time, .. })
        | Record::Set(Set { time, .. })
        | Record::Add(Add { time, .. })
        | Record::Gap(Gap { time })
        | Record::ThreadSample(ThreadSample { end: time, .. })
        | Record::Paused(Paused { end: time, .. })
        | Record::Halted(Halted { end: time, .. })
        | Record::Work(Work { axis: axis::PENDING, start: time, .. })
        | Record::WorkTimes(WorkTimes { time, .. })
        | Record::WorkQueued(WorkQueued { time, .. })
        | Record::WorkSettled(WorkSettled { time, .. })
        | Record::DeviceClockPair(DeviceClockPair { latest: time, .. })
        | Record::TracingEnded(TracingEnded { time })
        | Record::TracingPaused(TracingPaused { time })
        | Record::TracingResumed(TracingResumed { time })
        | Record::StallTurn(StallTurn { end: time, .. }) => (axis::JOURNAL, time),
        Record::ClockPair(ClockPair { monotonic, .. }) => (axis::JOURNAL, monotonic | NANOS),
        Record::Samples(Samples { end, .. }) => (axis::EPOCH, end),
        Record::Sample(Sample { axis, end, .. })
        | Record::ApiCall(ApiCall { axis, end, .. })
        | Record::Work(Work { axis, end, .. }) => (axis, end),
        _ => return false,
    };
    match axis {
        axis::JOURNAL if time & NANOS == 0 => time >= cut.cycles,
        axis::JOURNAL => time & !NANOS >= cut.monotonic,
        axis::EPOCH => time >= cut.realtime,
        // Such work follows a record that says when it was seen.
        axis::DEVICE => false,
        _ => true,
    }
}
