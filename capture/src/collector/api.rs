//! The APIs that have calls and GPU work. The journal describes each to its reader, which knows none of them.

use super::control::News;
use super::{process, steering};
use crate::journal::layout::{DefineApi, INLINE, Payload, Subject, extent};

pub const OPENCL: Api = Api { number: 1, name: "OpenCL", queue_word: "queue", extent: extent::ITEMS };
pub const CUDA: Api = Api { number: 2, name: "CUDA", queue_word: "stream", extent: extent::BLOCKS };
pub const VULKAN: Api = Api { number: 3, name: "Vulkan", queue_word: "queue", extent: extent::BLOCKS };

pub struct Api {
    /// The domain of its records, which keeps its queues and correlation ids apart from those of other APIs.
    number: u16,
    name: &'static str,
    queue_word: &'static str,
    extent: u64,
}

impl Api {
    /// Notes that the program uses this API. Returns whether a recorder is present.
    pub fn attach(&self) -> bool {
        let is_recorded = process::attach(self.name);
        let texts = [self.name.as_bytes(), self.queue_word.as_bytes()];
        process::define(&texts, self.subject(INLINE), DefineApi { extent: self.extent });
        steering::tell(News::Novelty);
        steering::tell(News::Activity);
        is_recorded
    }

    /// Writes a record with a defined name, or with [`INLINE`] one that has no name.
    pub fn write(&self, name: u32, record: impl Payload) {
        steering::tell(News::Activity);
        process::write(self.subject(name), record);
    }

    /// Writes a record and its name.
    pub fn write_named(&self, name: &[u8], record: impl Payload) {
        steering::tell(News::Activity);
        process::write_with(&[name], self.subject(INLINE), record);
    }

    fn subject(&self, name: u32) -> Subject {
        Subject { domain: self.number, name }
    }
}
