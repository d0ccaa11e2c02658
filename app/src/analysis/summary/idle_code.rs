//! Idle time by the code that the host was in.

use std::cmp::Reverse;

use foldhash::HashMap;
use itertools::Itertools;
use kernscope_formats::{Nanos, ThreadState};
use serde::{Deserialize, Serialize};

use crate::analysis::origins::{Evidence, FrameId, HostCode, Origin, OriginId, Origins};

/// The idle time at one line, inside one thing that the line called.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct IdleCode {
    /// One of the two is known at least.
    pub line: Option<FrameId>,
    pub callee: Option<FrameId>,
    pub evidence: Evidence,
    /// The whole path at which most of the time was spent.
    pub origin: OriginId,
    pub nanos: Nanos,
    /// Of that, the time in which the thread was seen to run, and to wait.
    pub running: Nanos,
    pub waiting: Nanos,
}

impl IdleCode {
    /// The most time first. Time at no known code is left out.
    pub(super) fn totals(origins: &Origins, parts: impl IntoIterator<Item = (HostCode, Nanos)>) -> Vec<Self> {
        let mut totals = HashMap::default();
        for (code, nanos) in parts.into_iter().sorted_unstable_by_key(|&(code, nanos)| (Reverse(nanos), code)) {
            let Some(origin) = code.origin.map(|origin| origins.get(origin)) else { continue };
            let line = origin.line().map(Origin::frame_id);
            let callee = origin.callee().map(Origin::frame_id);
            if line.is_none() && callee.is_none() {
                continue;
            }
            let evidence = code.evidence;
            let empty = Self { line, callee, evidence, origin: origin.id(), nanos: 0, running: 0, waiting: 0 };
            // Which of its lines the callee was at would only split the row.
            let function = callee.map(|callee| origins.frame(callee)).map(|frame| (&frame.function, &frame.file));
            totals.entry((line, function, evidence)).or_insert(empty).add(nanos, code.state);
        }
        totals
            .into_values()
            .sorted_unstable_by_key(|total| (Reverse(total.nanos), total.origin, total.evidence))
            .collect()
    }

    fn add(&mut self, nanos: Nanos, state: Option<ThreadState>) {
        self.nanos = self.nanos.saturating_add(nanos);
        match state {
            Some(ThreadState::Running) => self.running = self.running.saturating_add(nanos),
            Some(_) => self.waiting = self.waiting.saturating_add(nanos),
            None => {}
        }
    }

    /// What the thread did for most of the time, if samples cover half of it.
    pub fn state(&self) -> Option<ThreadState> {
        let state = if self.waiting > self.running { ThreadState::Waiting } else { ThreadState::Running };
        (self.running.saturating_add(self.waiting) > self.nanos / 2).then_some(state)
    }
}
