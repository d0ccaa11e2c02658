use serde::{Deserialize, Serialize};

use super::{DeviceId, Properties, TrackId};

/// What a track stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum TrackKind {
    /// A machine, or one rank of a job.
    Host,
    /// A process.
    Process,
    /// A thread.
    Thread,
    /// A device.
    Gpu,
    /// A stream or command queue.
    Queue,
    /// Anything else, such as frames or overlapped tasks.
    Other,
}

/// A node in the tree that spans are placed on. A parent always comes before its children.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Track {
    /// Its own name, without its parents'.
    pub name: String,
    /// What it stands for.
    pub kind: TrackKind,
    /// The track above it.
    pub parent: Option<TrackId>,
    /// The device that runs its spans. Children inherit it.
    pub device: Option<DeviceId>,
    /// The process, thread or stream number. A thread with its process's number is the main thread.
    pub number: Option<i64>,
    /// Anything else that its source says of it.
    pub properties: Properties,
}
