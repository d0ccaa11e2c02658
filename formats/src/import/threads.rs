//! The tracks of processes and threads that a file gives only by number.

use foldhash::HashMap;

use crate::{Builder, TrackId, TrackKind};

#[derive(Default)]
pub(super) struct Threads {
    processes: HashMap<Option<i64>, TrackId>,
    threads: HashMap<(TrackId, Option<i64>), TrackId>,
}

impl Threads {
    pub fn track(&mut self, process: Option<i64>, thread: Option<i64>, builder: &mut Builder) -> TrackId {
        let mut add = |parent, kind, noun: &str, number: Option<i64>| {
            let track = builder.track(parent, kind, number.map_or(noun.into(), |number| format!("{noun} {number}")));
            builder.track_mut(track).number = number;
            track
        };
        let parent =
            *self.processes.entry(process).or_insert_with(|| add(None, TrackKind::Process, "process", process));
        *self.threads.entry((parent, thread)).or_insert_with(|| add(Some(parent), TrackKind::Thread, "thread", thread))
    }
}
