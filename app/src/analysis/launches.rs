//! Which tasks a piece of GPU work belongs to: those that were open when it was launched, not when it ran.

use kernscope_formats::{Kind, Span, SpanSeries, Trace, TrackId, TrackKind};

#[derive(Clone, Copy, Debug)]
pub struct Owner<'a> {
    pub task: Span<'a>,
    /// The task is on the main thread and the launch on another, as PyTorch runs `backward`.
    pub inferred: bool,
}

pub struct Owners<'a> {
    /// For each thread, the lanes whose tasks own its launches, outermost first, and whether that is inferred.
    lanes: Vec<Vec<(SpanSeries<'a>, bool)>>,
}

impl<'a> Owners<'a> {
    pub fn new(trace: &'a Trace) -> Self {
        let mut shared: Vec<Vec<TrackId>> = vec![Vec::new(); trace.tracks().len()];
        for (id, track) in trace.track_ids().zip(trace.tracks()) {
            let Some(parent) = track.parent.filter(|&parent| trace.track(parent).kind == TrackKind::Process) else {
                continue;
            };
            let is_main =
                track.kind == TrackKind::Thread && track.number.is_some() && track.number == trace.track(parent).number;
            if is_main || track.kind == TrackKind::Other {
                shared[parent.index()].push(id);
            }
        }
        let lanes_for = |id: TrackId| {
            let process = trace.track(id).parent.filter(|_| trace.track(id).kind == TrackKind::Thread);
            let others =
                process.iter().flat_map(|process| &shared[process.index()]).copied().filter(|&other| other != id);
            let lanes = others.chain([id]).flat_map(|track| trace.lanes_of(track)).filter(|lane| lane.depth.is_some());
            lanes
                .map(|lane| (lane.spans, lane.track != id && trace.track(lane.track).kind == TrackKind::Thread))
                .collect()
        };
        Self { lanes: trace.track_ids().map(lanes_for).collect() }
    }

    /// The call that launched `work`.
    pub fn launch(work: Span<'a>) -> Option<Span<'a>> {
        work.causes().find(|cause| !cause.kind().is_gpu_work())
    }

    /// The tasks around a span on a host thread or, for GPU work, around its launch. A task is around itself.
    pub fn of(&self, span: Span<'a>) -> impl Iterator<Item = Owner<'a>> {
        let anchor = if span.kind().is_gpu_work() { Self::launch(span) } else { Some(span) };
        anchor.into_iter().flat_map(move |anchor| {
            let time = anchor.range().start;
            self.lanes[anchor.track().index()].iter().filter_map(move |&(lane, inferred)| {
                let task = lane.get(lane.count_before(time + 1).checked_sub(1)?);
                (matches!(task.kind(), Kind::Task | Kind::Frame) && time < task.range().end)
                    .then_some(Owner { task, inferred })
            })
        })
    }
}
