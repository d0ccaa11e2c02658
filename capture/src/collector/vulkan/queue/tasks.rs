//! Turns a queue's labels into tasks, each from the start of the first work inside it to the end of the last.

use std::ops::Range;
use std::sync::Arc;

use crate::collector::api::VULKAN;
use crate::journal::layout::QueueTask;

/// Labels that are never closed would otherwise pile up for as long as the program runs.
const MOST_OPEN: usize = 256;

/// Labels of each level nest among themselves, and need not nest with those of the other.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Level {
    Queue,
    Commands,
}

struct Task {
    level: Level,
    name: Arc<[u8]>,
    /// `None` until it holds work.
    times: Option<Range<u64>>,
}

pub struct Tasks {
    device: u64,
    queue: u64,
    open: Vec<Task>,
    /// The innermost first. They are held back while an outer one may turn out to have the same times, since of two
    /// such spans the one that is written first is the parent.
    closed: Vec<Task>,
}

impl Tasks {
    pub fn new(device: u64, queue: u64) -> Self {
        Self { device, queue, open: Vec::new(), closed: Vec::new() }
    }

    pub fn begin(&mut self, level: Level, name: Arc<[u8]>) {
        if self.open.len() == MOST_OPEN {
            self.closed.push(self.open.remove(0));
        }
        self.open.push(Task { level, name, times: None });
    }

    pub fn end(&mut self, level: Level) {
        if let Some(place) = self.open.iter().rposition(|task| task.level == level) {
            self.closed.extend(Some(self.open.remove(place)).filter(|task| task.times.is_some()));
        }
        if self.open.is_empty() {
            self.flush();
        }
    }

    /// The name of the innermost label of a command buffer.
    pub fn innermost(&self) -> Option<Arc<[u8]>> {
        self.open.last().filter(|task| task.level == Level::Commands).map(|task| task.name.clone())
    }

    /// Makes every open task hold this work.
    pub fn cover(&mut self, work: &Range<u64>) {
        self.flush();
        for task in &mut self.open {
            let times = task.times.get_or_insert(work.clone());
            *times = times.start.min(work.start)..times.end.max(work.end);
        }
    }

    /// Adds a task that has times of its own.
    pub fn add(&mut self, name: Arc<[u8]>, times: Range<u64>) {
        self.cover(&times);
        self.closed.push(Task { level: Level::Commands, name, times: Some(times) });
        if self.open.is_empty() {
            self.flush();
        }
    }

    fn flush(&mut self) {
        let Self { device, queue, .. } = *self;
        for Task { name, times, .. } in self.closed.drain(..).rev() {
            if let Some(Range { start, end }) = times {
                VULKAN.write_named(&name, QueueTask { device, queue, start, end });
            }
        }
    }
}

/// A label that is never closed ends with its device.
impl Drop for Tasks {
    fn drop(&mut self) {
        self.closed.extend(self.open.drain(..).rev());
        self.flush();
    }
}
