//! What a client and a relay say to each other.

use serde::{Deserialize, Serialize};

use crate::process::Signal;

/// Goes up with any change here. [`Reply::Hello`] stays as it is, so that any two versions can tell.
pub const VERSION: u32 = 1;
/// The most bytes of a file or of output in one reply.
pub const PIECE_BYTES: usize = 1 << 18;

/// Names and values.
pub type Variables = Vec<(String, String)>;

#[derive(Serialize, Deserialize)]
pub struct Launch {
    /// The arguments of `kernscope record`. They pass through no shell.
    pub words: Vec<Vec<u8>>,
    /// From the home folder there.
    pub folder: String,
    pub variables: Variables,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Stream {
    Output,
    Error,
}

/// The bytes of each [`Stream`] that the client has.
pub type Printed = [u64; 2];

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// These five are answered by [`Reply::Done`] in the end.
    Launch(Launch),
    Resume,
    Pause,
    /// For all that was recorded so far.
    Save,
    /// For the output until the program ends, and then for the traces.
    Follow(Printed),
    /// While following, for the latest events.
    Look,
    Signal(Signal),
    /// The traces are safe, so the job can go.
    Forget,
}

#[derive(Serialize, Deserialize)]
pub enum Content {
    Latest,
    Trace,
    /// What a trigger saved, such as `slow-step`.
    Triggered(String),
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    Hello {
        version: u32,
        release: String,
    },
    Printed(Stream, Vec<u8>),
    Warning(String),
    /// With the code that `record` exited with.
    Ended(u8),
    /// Its pieces follow at once.
    File {
        content: Content,
        bytes: u64,
    },
    /// Packed by zstd.
    Piece(Vec<u8>),
    Done,
    Failed(String),
}
