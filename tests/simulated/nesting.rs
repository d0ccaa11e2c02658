//! The tree of tasks and the queues' tables, against sums made while a random run is written.

use std::collections::BTreeMap;

use kernscope::analysis::queues::Queued;
use kernscope::analysis::task_tree::TaskTree;
use kernscope::analysis::{Run, stem};
use kernscope_formats::*;

use super::{add_gpu, finish};

const RANGE: TimeRange = TimeRange { start: 20_000, end: 70_000 };

/// Counts and times within `RANGE`, by path.
#[derive(Default, Debug, PartialEq)]
struct Sums(BTreeMap<String, (u64, Nanos)>);

impl Sums {
    fn add(&mut self, path: &str, time: TimeRange) {
        if time.overlaps(RANGE) {
            let (count, nanos) = self.0.entry(path.into()).or_default();
            *count += 1;
            *nanos += time.clip(RANGE).duration();
        }
    }
}

struct Program {
    builder: Builder,
    random: fastrand::Rng,
    sums: Sums,
}

impl Program {
    fn fill(&mut self, thread: TrackId, path: &str, room: TimeRange) {
        let mut start = room.start + 1;
        while room.end - start > 40 {
            let time = TimeRange::new(start, start + self.random.i64(20..room.end - start));
            let name = ["load", "forward", "step"][self.random.usize(..3)];
            let label = self.builder.named(&format!("{name}#{start}"), Kind::Task);
            self.builder.span(thread, label, time, &Args::NONE);
            let path = format!("{path}/{name}");
            self.sums.add(&path, time);
            if path.len() < 24 {
                self.fill(thread, &path, time);
            }
            start = time.end + self.random.i64(0..30);
        }
    }
}

fn list(run: &Run, tree: &TaskTree, node: usize, path: &str, sums: &mut Sums) {
    let parent = &tree.nodes[node];
    let totals = parent.children.iter().map(|&child| tree.nodes[child].total);
    assert_eq!(parent.total, parent.own + totals.clone().sum::<Nanos>());
    assert!(totals.rev().is_sorted());
    for &child in &parent.children {
        let own = &tree.nodes[child];
        let path = format!("{path}/{}", stem(run.trace.group(own.group.unwrap()).name));
        assert_eq!(sums.0.insert(path.clone(), (own.count, own.total)), None);
        list(run, tree, child, &path, sums);
    }
}

#[test]
fn tasks_of_all_threads_add_up_by_their_paths() {
    for seed in 0..20 {
        let random = fastrand::Rng::with_seed(seed);
        let mut program = Program { builder: Builder::temporary().unwrap(), random, sums: Sums::default() };
        for name in ["main", "worker"] {
            let thread = program.builder.track(None, TrackKind::Thread, name);
            program.fill(thread, "", TimeRange::new(0, 100_000));
        }
        let run = finish(program.builder);
        let mut found = Sums::default();
        list(&run, &TaskTree::new(&run, RANGE, &Progress::default()).unwrap(), TaskTree::ROOT, "", &mut found);
        assert_eq!(found, program.sums, "seed {seed}");
    }
}

#[test]
fn work_adds_up_by_queue_and_name() {
    let (mut builder, mut random, mut sums) =
        (Builder::temporary().unwrap(), fastrand::Rng::with_seed(1), Sums::default());
    let (_, queues) = add_gpu::<3>(&mut builder);
    for _ in 0..2000 {
        let (queue, name, start) = (queues[random.usize(..3)], ["a", "b"][random.usize(..2)], random.i64(0..100_000));
        let (label, time) = (builder.named(name, Kind::Kernel), TimeRange::new(start, start + random.i64(1..300)));
        builder.span(queue, label, time, &Args::NONE);
        sums.add(&format!("{queue:?}/{name}"), time);
    }
    let run = finish(builder);
    let rows = Queued::all(&run, RANGE, &Progress::default()).unwrap();
    let path = |row: &Queued| format!("{:?}/{}", row.queue, run.trace.group(row.group).name);
    assert_eq!(Sums(rows.iter().map(|row| (path(row), (row.count, row.nanos))).collect()), sums);
    assert!(rows.chunks(2).all(|queue| queue[0].queue_nanos == queue[0].nanos + queue[1].nanos));
}
