//! What the host did while a GPU waited for it.

use foldhash::HashMap;
use kernscope_formats::{FrameKind, Nanos, Span, ThreadState, TimeRange, Trace, TrackId, TrackKind};
use serde::{Deserialize, Serialize};

use super::{OriginId, Origins};

/// About the time between two samples of a thread. They cannot say what filled a shorter wait.
const LEAST_SAMPLED: Nanos = 1_000_000;

/// How the code is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    /// The thread was sampled there.
    Samples,
    /// A profile's spans say that it was there.
    Spans,
    /// It was not seen, but it made the blocking call that caused the gap there.
    BlockingCall,
    /// It is only where the thread launched the work that ended the gap.
    Launch,
}

/// Where a thread was for a part of a gap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct HostCode {
    pub origin: Option<OriginId>,
    pub evidence: Evidence,
    /// Only samples know it.
    pub state: Option<ThreadState>,
}

impl HostCode {
    pub const UNKNOWN: Self = Self { origin: None, evidence: Evidence::Launch, state: None };
}

/// Where a thread was, from each time until the next.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct History {
    times: Vec<Nanos>,
    origins: Vec<Option<OriginId>>,
}

impl History {
    /// A change that is not after the last one replaces it.
    pub fn push(&mut self, time: Nanos, origin: Option<OriginId>) {
        match self.origins.last_mut() {
            Some(last) if self.times.last() >= Some(&time) => *last = origin,
            _ => {
                self.times.push(time);
                self.origins.push(origin);
            }
        }
    }

    /// Its stretches, cut to `range`.
    pub fn within(&self, range: TimeRange) -> impl Iterator<Item = (TimeRange, Option<OriginId>)> {
        let first = self.times.partition_point(|&time| time <= range.start).saturating_sub(1);
        let edges = self.times[first..].windows(2).take_while(move |edges| edges[0] < range.end);
        let stretches = edges.map(move |edges| TimeRange::new(edges[0], edges[1]).clip(range));
        stretches.zip(self.origins[first..].iter().copied())
    }
}

impl Origins {
    /// Whether samples or the spans of Python functions show where threads were between their calls.
    pub fn shows_threads(&self, trace: &Trace) -> bool {
        let has_python = || self.paths.frames.iter().any(|frame| frame.kind == FrameKind::Python);
        trace.track_ids().any(|thread| !trace.host_samples(thread).is_empty())
            || (!self.threads.histories.is_empty() && has_python())
    }

    /// Shares out all of `gap`, which `next` ended, among the places where the launching thread was.
    ///
    /// Once the work has been launched the host no longer matters, so the rest goes to the launch. An autograd thread
    /// stands for the thread that it works for, and any other that has no line for the main thread.
    pub fn during_gap(&self, trace: &Trace, gap: TimeRange, next: Span<'_>, mut add: impl FnMut(HostCode, Nanos)) {
        let launch = next.launch();
        let origin = launch.and_then(|launch| self.tables.own(launch)).or_else(|| self.tables.own(next));
        let at_launch = HostCode { origin, ..HostCode::UNKNOWN };
        let mut rest = gap.duration();
        if let Some(launch) = launch.filter(|launch| launch.range().end > gap.start) {
            let waited = gap.clip(TimeRange::new(gap.start, launch.range().end));
            let add = |code: HostCode, nanos: Nanos| {
                // Samples overlap only in a damaged file.
                let nanos = nanos.min(rest);
                rest -= nanos;
                if nanos > 0 {
                    add(if code.origin.is_some() { code } else { HostCode { state: code.state, ..at_launch } }, nanos);
                }
            };
            let has_line = origin.is_some_and(|origin| self.get(origin).line().is_some());
            let launcher = launch.track();
            let master = self.threads.masters.get(&launcher).copied();
            let thread = master.or_else(|| self.threads.mains.get(&launcher).copied().filter(|_| !has_line));
            self.of_thread(trace, thread.unwrap_or(launcher), launcher, waited, add);
        }
        if rest > 0 {
            add(at_launch, rest);
        }
    }

    /// The `launcher` may only be a helper of `thread`, which then counts as running while its helper does.
    fn of_thread(
        &self,
        trace: &Trace,
        thread: TrackId,
        launcher: TrackId,
        range: TimeRange,
        mut add: impl FnMut(HostCode, Nanos),
    ) {
        if let Some(history) = self.threads.histories.get(&thread) {
            for (stretch, origin) in history.within(range) {
                add(HostCode { origin, evidence: Evidence::Spans, state: None }, stretch.duration());
            }
        } else if range.duration() >= LEAST_SAMPLED {
            for sample in trace.host_samples(thread).overlapping(range).iter() {
                let origin = self.of_sample(&sample).map(|origin| origin.id());
                let code = |state| HostCode { origin, evidence: Evidence::Samples, state: Some(state) };
                let stretch = sample.range.clip(range);
                let helped = if thread == launcher { 0 } else { running_time(trace, launcher, stretch) };
                add(code(ThreadState::Running), helped);
                add(code(sample.state), stretch.duration() - helped);
            }
        }
    }
}

fn running_time(trace: &Trace, thread: TrackId, range: TimeRange) -> Nanos {
    let samples = trace.host_samples(thread).overlapping(range).iter();
    let running = samples.filter(|sample| sample.state == ThreadState::Running);
    running.map(|sample| sample.range.clip(range).duration()).fold(0, Nanos::saturating_add).min(range.duration())
}

/// For each thread, its process's main one, if samples say where that was.
pub(super) fn main_threads(trace: &Trace) -> HashMap<TrackId, TrackId> {
    let process =
        |thread: TrackId| trace.track(thread).parent.filter(|_| trace.track(thread).kind == TrackKind::Thread);
    let is_main = |thread: TrackId, process: TrackId| {
        let number = trace.track(thread).number;
        let has_stacks = || trace.host_samples(thread).iter().any(|sample| sample.stack.is_some());
        number.is_some() && number == trace.track(process).number && has_stacks()
    };
    let threads = || trace.track_ids().filter_map(|thread| Some((thread, process(thread)?)));
    let mains = threads().filter(|&(thread, process)| is_main(thread, process));
    let by_process: HashMap<TrackId, TrackId> = mains.map(|(thread, process)| (process, thread)).collect();
    threads().filter_map(|(thread, process)| Some((thread, *by_process.get(&process)?))).collect()
}
