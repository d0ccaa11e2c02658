//! One process's tracks, each made when it gets its first event.

use foldhash::HashMap;
use kernscope_formats::{Device, TrackId, TrackKind};

use super::Process;
use crate::journal::layout::RANK_FACT;
use crate::journal::reader::{JournalFile, c_text};

/// Each API numbers its own queues.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct QueueKey {
    pub api: u16,
    pub device: u32,
    pub number: u64,
}

#[derive(Clone, Copy)]
struct Writer {
    tid: u64,
    /// What [`Process::thread_track`] answered, once it is asked.
    track: Option<Option<TrackId>>,
}

pub(super) struct Tracks {
    pid: u64,
    program: String,
    process: Option<TrackId>,
    writers: Vec<Writer>,
    system_names: HashMap<u64, String>,
    threads: HashMap<u64, Option<TrackId>>,
    others: HashMap<String, TrackId>,
    queues: HashMap<QueueKey, TrackId>,
    /// By queue.
    labels: HashMap<TrackId, TrackId>,
}

impl Tracks {
    pub fn new(file: &JournalFile) -> Self {
        let latest =
            || file.strands.iter().map(|strand| strand.chunks.last().map(|chunk| chunk.header).unwrap_or_default());
        Self {
            pid: file.header.pid,
            program: c_text(&file.header.program).into_owned(),
            process: None,
            writers: latest().map(|chunk| Writer { tid: chunk.tid.into(), track: None }).collect(),
            system_names: latest().map(|chunk| (chunk.tid.into(), c_text(&chunk.thread).into_owned())).collect(),
            threads: HashMap::default(),
            others: HashMap::default(),
            queues: HashMap::default(),
            labels: HashMap::default(),
        }
    }

    /// The threads that have tracks, by id.
    pub fn threads(&self) -> impl Iterator<Item = (u64, TrackId)> {
        self.threads.iter().filter_map(|(&tid, &track)| Some((tid, track?)))
    }
}

impl Process<'_> {
    pub fn process_track(&mut self) -> TrackId {
        *self.tracks.process.get_or_insert_with(|| {
            let program = &self.tracks.program;
            let pid = self.tracks.pid;
            let rank_of_run = self.builder.properties_mut().get(RANK_FACT);
            let name = match self.definitions.properties.get(RANK_FACT).filter(|&rank| Some(rank) != rank_of_run) {
                Some(rank) => format!("rank {rank}: {program} {pid}"),
                None => format!("{program} {pid}"),
            };
            let id = self.builder.track(None, TrackKind::Process, name);
            let track = self.builder.track_mut(id);
            track.number = Some(self.tracks.pid as i64);
            track.properties = self.definitions.properties.clone();
            track
                .properties
                .insert("apis".into(), Vec::from_iter(self.definitions.api_names.iter().cloned()).join(", "));
            id
        })
    }

    /// `None` if the thread asked to be left out.
    #[inline]
    pub fn writer_track(&mut self, writer: usize) -> Option<TrackId> {
        let Writer { tid, track } = self.tracks.writers[writer];
        track.unwrap_or_else(|| {
            let track = self.thread_track(tid);
            *self.tracks.writers[writer].track.insert(track)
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

    /// That of the tasks over a queue's work.
    pub fn label_track(&mut self, key: QueueKey) -> TrackId {
        let queue = self.queue_track(key);
        *self.tracks.labels.entry(queue).or_insert_with(|| self.builder.track(Some(queue), TrackKind::Other, "labels"))
    }

    pub fn queue_track(&mut self, key: QueueKey) -> TrackId {
        *self.tracks.queues.entry(key).or_insert_with(|| {
            let QueueKey { api, device, number } = key;
            let known = self.definitions.devices.get(&device).copied();
            let device =
                known.unwrap_or_else(|| self.devices.find(format!("unknown {device}"), Device::default, self.builder));
            self.devices.add_queue(device, self.tracks.pid, &self.definitions.api(api).queue_word, number, self.builder)
        })
    }
}
