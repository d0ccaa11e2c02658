//! One process's tracks, each made when it gets its first event.

use foldhash::HashMap;
use kernscope_formats::{Device, TrackId, TrackKind};

use super::Process;
use crate::journal::reader::{JournalFile, c_text};

pub(super) struct Tracks {
    pid: u64,
    program: String,
    process: Option<TrackId>,
    /// Each writer's thread id, and its track once it is known.
    writers: Vec<(u64, Option<Option<TrackId>>)>,
    system_names: HashMap<u64, String>,
    threads: HashMap<u64, Option<TrackId>>,
    others: HashMap<String, TrackId>,
    queues: HashMap<(u32, u64), TrackId>,
}

impl Tracks {
    pub fn new(file: &JournalFile) -> Self {
        let latest = || file.writers.iter().filter_map(|chunks| chunks.last()).map(|(chunk, _)| chunk);
        Self {
            pid: file.header.pid,
            program: c_text(&file.header.program).into_owned(),
            process: None,
            writers: latest().map(|chunk| (chunk.tid.into(), None)).collect(),
            system_names: latest().map(|chunk| (chunk.tid.into(), c_text(&chunk.thread).into_owned())).collect(),
            threads: HashMap::default(),
            others: HashMap::default(),
            queues: HashMap::default(),
        }
    }
}

impl Process<'_> {
    pub fn process_track(&mut self) -> TrackId {
        *self.tracks.process.get_or_insert_with(|| {
            let id =
                self.builder.track(None, TrackKind::Process, format!("{} {}", self.tracks.program, self.tracks.pid));
            let track = self.builder.track_mut(id);
            (track.number, track.properties) = (Some(self.tracks.pid as i64), self.definitions.properties.clone());
            track.properties.insert("apis".into(), Vec::from_iter(self.definitions.apis.iter().cloned()).join(", "));
            id
        })
    }

    /// `None` if the thread asked to be left out.
    #[inline]
    pub fn writer_track(&mut self, writer: usize) -> Option<TrackId> {
        let (tid, known) = self.tracks.writers[writer];
        known.unwrap_or_else(|| {
            let track = self.thread_track(tid);
            *self.tracks.writers[writer].1.insert(track)
        })
    }

    pub fn thread_track(&mut self, tid: u64) -> Option<TrackId> {
        if let Some(&known) = self.tracks.threads.get(&tid) {
            return known;
        }
        // A thread inherits its creator's system name, which then says nothing.
        let system =
            self.tracks.system_names.get(&tid).filter(|name| !name.is_empty() && **name != self.tracks.program);
        let name = match self.definitions.thread_names.get(&tid) {
            Some(given) => given.clone(),
            None if tid == self.tracks.pid => Some("main".into()),
            None => Some(format!("{} {tid}", system.map_or("thread", String::as_str))),
        };
        let track = name.map(|name| {
            let process = self.process_track();
            let track = self.builder.track(Some(process), TrackKind::Thread, name);
            self.builder.track_mut(track).number = Some(tid as i64);
            track
        });
        self.tracks.threads.insert(tid, track);
        track
    }

    /// A track of the process that is no thread, such as its frames.
    pub fn other_track(&mut self, name: &str) -> TrackId {
        self.tracks.others.get(name).copied().unwrap_or_else(|| {
            let process = self.process_track();
            *self.tracks.others.entry(name.into()).or_insert(self.builder.track(Some(process), TrackKind::Other, name))
        })
    }

    pub fn queue_track(&mut self, device: u32, noun: &str, number: u64) -> TrackId {
        *self.tracks.queues.entry((device, number)).or_insert_with(|| {
            let known = self.definitions.devices.get(&device).copied();
            let device =
                known.unwrap_or_else(|| self.devices.find(format!("unknown {device}"), Device::default, self.builder));
            self.devices.add_queue(device, self.tracks.pid, noun, number, self.builder)
        })
    }
}
