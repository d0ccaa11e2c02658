//! Work that is written only once it is over, and so is lost if its process ends first.

use foldhash::HashMap;
use kernscope_formats::{Nanos, TimeRange};

use super::Process;
use crate::journal::layout::{WorkQueued, WorkSettled};

/// One call's work. Threads' records come in any order, so it may be settled before it is queued.
#[derive(Default)]
struct Balance {
    queued: u64,
    settled: u64,
    since: Option<Nanos>,
}

/// By API and correlation id.
#[derive(Default)]
pub(super) struct Queued(HashMap<(u16, u64), Balance>);

impl Queued {
    pub fn add(&mut self, process: &mut Process<'_>, api: u16, WorkQueued { time, correlation, count }: WorkQueued) {
        let since = process.place(time);
        self.change(api, correlation, |balance| {
            balance.queued = count;
            balance.since = Some(since);
        });
    }

    pub fn settle(&mut self, api: u16, WorkSettled { correlation, count, .. }: WorkSettled) {
        self.change(api, correlation, |balance| balance.settled = balance.settled.saturating_add(count));
    }

    fn change(&mut self, api: u16, correlation: u64, change: impl FnOnce(&mut Balance)) {
        let balance = self.0.entry((api, correlation)).or_default();
        change(balance);
        if balance.queued == balance.settled {
            self.0.remove(&(api, correlation));
        }
    }

    pub fn finish(self, process: &mut Process<'_>) {
        for (&(api, _), balance) in &self.0 {
            let api = process.definitions.api(api);
            process.builder.warn(
                &api.warning_code("work_unfinished"),
                balance.queued.saturating_sub(balance.settled),
                || {
                    format!(
                        "{} work is left out: it had not been seen to finish when its process or its device ended",
                        api.name
                    )
                },
            );
        }
        if let Some(since) = self.0.values().filter_map(|balance| balance.since).min() {
            process.unrecorded(TimeRange::new(since, process.last));
        }
    }
}
