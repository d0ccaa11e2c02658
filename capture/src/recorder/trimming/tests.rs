//! Random events and cuts, against a plain account of what happened since the last cut.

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

/// Tasks up to this number have defined names, and so can be written briefly.
const NAMES: u32 = 6000;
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
                match Some(self.made as u32).filter(|&number| number < NAMES && self.random.u8(..4) > 0) {
                    Some(number) => writer.write_task_edge(number),
                    None => writer.write_with(&[name.as_bytes()], Subject::NONE, Begin { time }),
                }
                self.stacks[thread].push(self.made);
                self.begun.insert(self.made);
            }
            30..60 if !self.stacks[thread].is_empty() => {
                if self.random.bool() {
                    writer.write_task_edge(INLINE);
                } else {
                    writer.write(Subject::NONE, End { time });
                }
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
        for name in 1..NAMES {
            program.writers[0].write_with(&[name.to_string().as_bytes()], Subject::named(name), DefineName {});
        }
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
