//! Throws away a recording's oldest events, so that it stays within its time and its size.
//!
//! A journal's residue is saved before its chunks are freed, so a kill at any moment leaves a whole recording.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rustix::fs::{FallocateFlags, fallocate};

use super::folder::{Folder, process_of};
use crate::collector::clock;
use crate::collector::control::Control;
use crate::journal::layout::{BLOCK, Clocks, RESIDUE_EXTENSION};
use crate::journal::tail::Tail;
use crate::sampler::{Run, Sampler, Sink};

/// The kept stretch is at most this much longer than it was asked to be.
const TICK: Duration = Duration::from_millis(50);
/// The disk holds up to this part more than the kept stretch.
const TRIMS_IN_A_STRETCH: u32 = 8;

struct Moment {
    clocks: Clocks,
    /// The time recorded by then. A pause must not push out what came before it.
    recorded: Duration,
}

pub struct Trimmer {
    folder: Folder,
    control: Arc<Control>,
    keep: Option<Duration>,
    tail: Tail,
    /// Those that may yet be the cut, the oldest first.
    moments: VecDeque<Moment>,
    latest: Moment,
}

impl Trimmer {
    pub fn new(folder: Folder, control: Arc<Control>, keep: Option<Duration>) -> Self {
        let latest = Moment { clocks: clock::pair(), recorded: Duration::ZERO };
        Self { folder, control, keep, tail: Tail::default(), moments: VecDeque::new(), latest }
    }

    fn follow_time(&mut self, keep: Duration) {
        let clocks = clock::pair();
        let elapsed = Duration::from_nanos(clocks.monotonic - self.latest.clocks.monotonic);
        if self.control.paused_since().is_some() {
            self.latest.clocks = clocks;
            return;
        }
        let recorded = self.latest.recorded + elapsed;
        self.moments.push_back(std::mem::replace(&mut self.latest, Moment { clocks, recorded }));
        while let Some(old) = self.moments.pop_front_if(|old| recorded - old.recorded >= keep) {
            self.tail.advance_to(old.clocks);
        }
    }

    /// Returns false if a reader is in the way.
    fn trim(&mut self, paths: &[PathBuf]) -> io::Result<bool> {
        let Some(_alone) = self.folder.keep_readers_out() else { return Ok(false) };
        self.tail.forget_all_but(paths);
        for (index, path) in paths.iter().enumerate() {
            // It is asked first, since a process may write until it ends.
            let has_ended = !Folder::is_held(path) && !is_alive(path);
            let Some(spent) = self.tail.spent(path).map_err(io::Error::other)? else { continue };
            if has_ended && !spent.has_later_events {
                self.remove(path)?;
            // The first is the recorder's own, whose residue tells readers of the cut.
            } else if index == 0 || !spent.bytes.is_empty() {
                self.tail.save_residue(path)?;
                let file = File::options().write(true).open(path)?;
                for bytes in spent.bytes {
                    let len = bytes.end - bytes.start;
                    fallocate(&file, FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE, bytes.start, len)?;
                    self.control.give_back_bytes(len);
                }
            }
        }
        Ok(true)
    }

    fn remove(&self, journal: &Path) -> io::Result<()> {
        const STAT_BLOCK: u64 = 512;
        let bytes = (journal.metadata()?.blocks() * STAT_BLOCK).saturating_sub(BLOCK as u64);
        fs::remove_file(journal)?;
        fs::remove_file(journal.with_extension(RESIDUE_EXTENSION)).ok();
        self.control.give_back_bytes(bytes);
        Ok(())
    }

    fn trim_until_over(&mut self, run: &Run) -> io::Result<()> {
        let between_trims = self.keep.unwrap_or_default() / TRIMS_IN_A_STRETCH;
        let mut trimmed_to = self.latest.clocks.monotonic;
        loop {
            let rings = self.control.rings();
            let is_over = run.is_over();
            if let Some(keep) = self.keep {
                self.follow_time(keep);
            }
            let crowded_limit = self.control.most_bytes().filter(|most| self.control.bytes() > most / 2);
            if let Some(most) = crowded_limit {
                self.tail.shrink_to(&self.folder.files()?, most * 3 / 8);
            }
            if let Some(cut) = self.tail.cut() {
                let passed = Duration::from_nanos(cut.monotonic.saturating_sub(trimmed_to));
                if is_over {
                    return self.save_cut();
                } else if (crowded_limit.is_some() || passed > between_trims) && self.trim(&self.folder.files()?)? {
                    trimmed_to = cut.monotonic;
                }
            } else if is_over {
                return Ok(());
            }
            self.control.wait(rings, TICK);
        }
    }

    /// The trace is built from the cut on, whatever is still on disk.
    fn save_cut(&mut self) -> io::Result<()> {
        let Some(own) = self.folder.files()?.into_iter().next() else { return Ok(()) };
        self.tail.spent(&own).map_err(io::Error::other)?;
        self.tail.save_residue(&own)
    }
}

/// On a file system without locks, this is all that tells.
fn is_alive(journal: &Path) -> bool {
    process_of(journal).is_some_and(|pid| Path::new(&format!("/proc/{pid}")).exists())
}

impl Sampler for Trimmer {
    fn sample(mut self: Box<Self>, run: &Run, sink: &Sink) {
        let mut has_warned = false;
        // A full disk may have room again later.
        while let Err(error) = self.trim_until_over(run) {
            let folder = self.folder.path().display();
            let message = format!("old events could not be thrown away in {folder}: {error}");
            sink.problem("journal_not_trimmed", (!std::mem::replace(&mut has_warned, true)).into(), &message);
            if !run.pause(20 * TICK) {
                self.save_cut().ok();
                return;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use kernscope_formats::{Builder, Progress, Status, Trace};

    use super::*;
    use crate::collector::file::Journal;
    use crate::collector::writer::Writer;
    use crate::journal::layout::*;

    /// Writes random events on several threads' writers, and remembers what a cut would leave of them.
    struct Program {
        random: fastrand::Rng,
        writers: Vec<Writer<Arc<Journal>>>,
        stacks: Vec<Vec<u64>>,
        ranges: Vec<u64>,
        sum: i64,
        made: u64,
        /// Since the cut.
        begun: BTreeSet<u64>,
        ended: BTreeSet<u64>,
        sums: Vec<i64>,
    }

    const COUNTER: Subject = Subject::named(1);

    impl Program {
        fn act(&mut self) {
            let thread = self.random.usize(..self.writers.len());
            let writer = &self.writers[thread];
            let time = clock::now();
            self.made += 1;
            let name = self.made.to_string();
            let class = class::OVERLAPPED;
            match self.random.u8(..100) {
                0..30 => {
                    writer.write_with(&[name.as_bytes()], Subject::NONE, Begin { time });
                    self.stacks[thread].push(self.made);
                    self.begun.insert(self.made);
                }
                30..60 if !self.stacks[thread].is_empty() => {
                    writer.write(Subject::NONE, End { time });
                    self.ended.extend(self.stacks[thread].pop());
                }
                60..70 => {
                    let begin = KeyedBegin { time, class, id0: self.made, id1: 0, id2: 0 };
                    writer.write_with(&[name.as_bytes()], Subject::NONE, begin);
                    self.ranges.push(self.made);
                    self.begun.insert(self.made);
                }
                70..80 if !self.ranges.is_empty() => {
                    let id0 = self.ranges.swap_remove(self.random.usize(..self.ranges.len()));
                    writer.write(Subject::NONE, KeyedEnd { time, class, id0, id1: 0, id2: 0 });
                    self.ended.insert(id0);
                }
                80..83 => {
                    self.sum = self.random.i64(-9..9);
                    writer.write(COUNTER, Set { time, value_type: value::I64, bits: self.sum as u64 });
                    self.sums.push(self.sum);
                }
                83 if self.stacks[thread].is_empty() => writer.close(),
                _ => {
                    self.sum += 1;
                    writer.write(COUNTER, Add { time, value_type: value::I64, bits: 1 });
                    self.sums.push(self.sum);
                }
            }
            // No two events, and no event and a cut, share a time.
            let acted = clock::monotonic();
            while clock::monotonic() < acted + 2000 {}
        }

        fn cut(&mut self) -> Clocks {
            self.begun.clear();
            self.ended.clear();
            self.sums = vec![self.sum];
            let cut = clock::pair();
            std::thread::sleep(Duration::from_micros(50));
            cut
        }

        fn assert_is_in(&self, trace: &Trace) {
            let open = self.stacks.iter().flatten().chain(&self.ranges);
            let whole = |name: &u64| self.begun.contains(name) && self.ended.contains(name);
            let expected = BTreeSet::from_iter(open.chain(&self.ended).map(|name| (name.to_string(), whole(name))));
            let found = trace.spans().map(|span| (span.name().to_owned(), span.status() == Status::Finished));
            assert_eq!(BTreeSet::from_iter(found), expected);
            assert_eq!(trace.span_count(), expected.len() as u64);
            let samples = trace.samples(trace.counter_ids().next().unwrap());
            let sums = (0..samples.len()).map(|index| samples.value(index).to_f64() as i64);
            assert_eq!(Vec::from_iter(sums), self.sums);
        }
    }

    #[test]
    fn what_is_left_after_any_cuts_is_what_happened_since_the_last() {
        clock::use_cycles(crate::recorder::cycles_are_steady());
        for seed in 0..12 {
            let here = tempfile::tempdir().unwrap();
            let mut folder = Folder::of(&here.path().join("run.kscope"));
            folder.create(None).unwrap();
            let control = Arc::new(Control::create(folder.path()).unwrap());
            let journal = Journal::create(folder.path()).unwrap();
            let mut program = Program {
                random: fastrand::Rng::with_seed(seed),
                writers: (0..3).map(|_| Writer::new(journal.clone())).collect(),
                stacks: vec![Vec::new(); 3],
                ranges: Vec::new(),
                sum: 0,
                made: 0,
                begun: BTreeSet::new(),
                ended: BTreeSet::new(),
                sums: Vec::new(),
            };
            program.writers[0].write_with(&[b"level"], COUNTER, DefineCounter::default());
            program.writers[0].write(COUNTER, Set { time: clock::now(), ..Set::default() });
            let mut trimmer = Trimmer::new(folder.clone(), control.clone(), None);
            let mut follower = Tail::default();
            let mut has_freed = false;
            for _ in 0..8 {
                (0..program.random.usize(..2000)).for_each(|_| program.act());
                let cut = program.cut();
                (0..program.random.usize(..300)).for_each(|_| program.act());
                if program.random.bool() {
                    follower.advance_to(cut);
                } else {
                    let before = control.bytes();
                    trimmer.tail.advance_to(cut);
                    assert!(trimmer.trim(&folder.files().unwrap()).unwrap());
                    has_freed |= control.bytes() < before;
                }
                let trace = folder.build(Builder::temporary().unwrap(), None, &mut follower, &Progress::default());
                program.assert_is_in(&trace.unwrap());
            }
            assert!(has_freed);
        }
    }
}
