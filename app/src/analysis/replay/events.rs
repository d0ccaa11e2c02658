//! The calls and the work of a window, in an order in which nothing depends on what comes after it.

use std::cmp::Reverse;

use foldhash::HashMap;
use itertools::Itertools;
use kernscope_formats::{GroupId, Kind, Nanos, Role, Span, TimeRange, TrackId};

use super::vocabulary::HOST;
use crate::analysis::Run;
use crate::analysis::gpus::GpuWork;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallKind {
    /// It starts work, and is neither of the others.
    Launch,
    Copy,
    Wait,
    Allocation,
    Free,
    /// It asks for an image to draw in, or presents one.
    Display,
    Build,
}

#[derive(Clone, Copy)]
pub(super) struct CallEvent<'a> {
    pub span: Span<'a>,
    pub range: TimeRange,
    pub kind: CallKind,
    /// The queue that its thread feeds most. Threads that share one take turns, as PyTorch's main and autograd
    /// threads do.
    pub strand: TrackId,
}

#[derive(Clone, Copy)]
pub(super) struct WorkEvent<'a> {
    pub span: Span<'a>,
    /// Cut to the window.
    pub range: TimeRange,
    /// Its launch, by its place among the calls.
    pub call: Option<usize>,
    /// How many calls began before it was queued, counting its own.
    pub calls_before: usize,
}

pub(super) struct Events<'a> {
    /// When the host began on the window's work.
    pub origin: Nanos,
    /// By start.
    pub calls: Vec<CallEvent<'a>>,
    /// In the order in which it was queued.
    pub work: Vec<WorkEvent<'a>>,
}

fn launch(work: Span<'_>) -> Option<Span<'_>> {
    work.launch().filter(|launch| launch.kind() == Kind::Call)
}

impl<'a> Events<'a> {
    pub fn new(run: &'a Run, gpu: &GpuWork<'a>, window: TimeRange) -> Self {
        let spans = work_in(gpu, window);
        let launches: Vec<Option<Span>> = spans.iter().map(|&span| launch(span)).collect();
        let on_host = launches.iter().flatten().map(|launch| launch.range()).reduce(TimeRange::hull);
        let origin = on_host.map_or(window.start, |on_host| on_host.start.min(window.start));
        let on_host = TimeRange::new(origin, on_host.map_or(origin, |on_host| on_host.end));
        let calls = calls_in(run, &strands(&spans, &launches), on_host);

        let by_thread = (0..calls.len()).into_group_map_by(|&call| calls[call].span.track());
        let call_around = |launch: Span<'_>| {
            let own = by_thread.get(&launch.track())?;
            let time = launch.range().start;
            let begun = own.partition_point(|&call| calls[call].range.start <= time);
            own[..begun].last().copied().filter(|&call| time <= calls[call].range.end)
        };
        let event = |(span, launch): (Span<'a>, Option<Span<'a>>)| {
            let start = span.range().start.max(window.start);
            let range = TimeRange::new(start, span.range().end.min(window.end).max(start));
            let call = launch.and_then(call_around);
            let by_time = || calls.partition_point(|call| call.range.start <= start);
            WorkEvent { span, range, call, calls_before: call.map_or_else(by_time, |call| call + 1) }
        };
        let mut work: Vec<WorkEvent> = spans.into_iter().zip(launches).map(event).collect();
        work.sort_by_key(|work| (work.calls_before, work.call.is_none()));
        Self { origin, calls, work }
    }
}

/// By start. If the window ends in a gap, the work that ends that gap is there too, since it tells why the GPU waited.
fn work_in<'a>(gpu: &GpuWork<'a>, window: TimeRange) -> Vec<Span<'a>> {
    let inside = gpu.work(window).filter(|(range, _)| range.overlaps(window));
    let mut work: Vec<Span> = inside.map(|(_, span)| span).collect();
    let last_end = work.iter().map(|span| span.range().end).max().unwrap_or(window.end);
    let idle = window.end - last_end;
    work.extend(gpu.first_from(window.end).filter(|next| next.range().start - window.end < idle));
    work
}

/// For each thread that launches, the queue that it feeds most.
fn strands(work: &[Span<'_>], launches: &[Option<Span<'_>>]) -> HashMap<TrackId, TrackId> {
    let feeds = work.iter().zip(launches).filter_map(|(work, launch)| Some(((*launch)?.track(), work.track())));
    // Of a thread's pairs, the last stays in the map.
    feeds.counts().into_iter().sorted_unstable_by_key(|&(pair, count)| (count, pair)).map(|(pair, _)| pair).collect()
}

fn call_kind(run: &Run, group: GroupId) -> Option<CallKind> {
    match run.roles().of(group) {
        _ if HOST.frees.has(run.trace.group(group).name) => Some(CallKind::Free),
        Some(Role::Launch) => Some(CallKind::Launch),
        Some(Role::BlockingCopy) => Some(CallKind::Copy),
        Some(Role::BlockingWait) => Some(CallKind::Wait),
        Some(Role::Allocation) => Some(CallKind::Allocation),
        Some(Role::DisplayWait) => Some(CallKind::Display),
        Some(Role::Build) => Some(CallKind::Build),
        _ => None,
    }
}

/// Those that start work, wait, build or manage memory. Any other is only time between these.
fn calls_in<'a>(run: &'a Run, strands: &HashMap<TrackId, TrackId>, range: TimeRange) -> Vec<CallEvent<'a>> {
    let mut kinds = HashMap::default();
    let mut calls = Vec::new();
    for (&thread, &strand) in strands {
        let event = |span: Span<'a>| {
            let known = *kinds.entry(span.group()).or_insert_with(|| call_kind(run, span.group()));
            let kind = known.or_else(|| span.effects().next().map(|_| CallKind::Launch))?;
            let range = TimeRange::new(span.range().start.max(range.start), span.range().end);
            Some(CallEvent { span, range, kind, strand })
        };
        let spans = run.trace.lanes_of(thread).flat_map(|lane| lane.spans.overlapping(range));
        let finished = spans.filter(|span| span.kind() == Kind::Call && span.status().has_duration());
        let own = finished.filter_map(event).sorted_by_key(|call| (call.range.start, Reverse(call.range.end)));
        // A runtime's call may hold the driver's.
        let outermost = own.coalesce(|outer, next| match next.range.start < outer.range.end {
            true => Ok(outer),
            false => Err((outer, next)),
        });
        calls.extend(outermost);
    }
    calls.sort_by_key(|call| (call.range.start, call.span.track()));
    calls
}
