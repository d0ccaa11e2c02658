//! Which tasks a piece of GPU work belongs to: those that were open when it was launched, not when it ran, and the labels
//! that its queue has over it.

use kernscope_formats::{Kind, Span, SpanSeries, Trace, TrackId, TrackKind};

#[derive(Clone, Copy, Debug)]
pub struct Owner<'a> {
    pub task: Span<'a>,
    /// The task is on the main thread and the launch on another, as PyTorch runs `backward`.
    pub is_inferred: bool,
}

struct OwningLane<'a> {
    spans: SpanSeries<'a>,
    is_inferred: bool,
}

pub struct Owners<'a> {
    /// For each thread, the lanes whose tasks own its launches, outermost first.
    lanes: Vec<Vec<OwningLane<'a>>>,
    /// For each queue, the lanes of its labels, outermost first.
    labels: Vec<Vec<SpanSeries<'a>>>,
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
            let is_inferred = |track: TrackId| track != id && trace.track(track).kind == TrackKind::Thread;
            lanes.map(|lane| OwningLane { spans: lane.spans, is_inferred: is_inferred(lane.track) }).collect()
        };
        let mut labels = vec![Vec::new(); trace.tracks().len()];
        for (id, track) in trace.track_ids().zip(trace.tracks()).filter(|(_, track)| track.kind == TrackKind::Other) {
            if let Some(queue) = track.parent.filter(|&parent| trace.track(parent).kind == TrackKind::Queue) {
                labels[queue.index()]
                    .extend(trace.lanes_of(id).filter(|lane| lane.depth.is_some()).map(|lane| lane.spans));
            }
        }
        Self { lanes: trace.track_ids().map(lanes_for).collect(), labels }
    }

    /// The tasks around a span on a host thread or, for GPU work, around its launch and then on its queue. A task is
    /// around itself.
    pub fn of(&self, span: Span<'a>) -> impl Iterator<Item = Owner<'a>> {
        let anchor = if span.kind().is_gpu_work() { span.launch() } else { Some(span) };
        let labels = self.labels[span.track().index()].iter().filter_map(move |spans| {
            let task = spans.get(spans.count_before(span.range().start + 1).checked_sub(1)?);
            (span.range().end <= task.range().end).then_some(Owner { task, is_inferred: false })
        });
        let on_host = anchor.into_iter().flat_map(move |anchor| {
            let time = anchor.range().start;
            self.lanes[anchor.track().index()].iter().filter_map(move |&OwningLane { spans, is_inferred }| {
                let task = spans.get(spans.count_before(time + 1).checked_sub(1)?);
                (matches!(task.kind(), Kind::Task | Kind::Frame) && time < task.range().end)
                    .then_some(Owner { task, is_inferred })
            })
        });
        on_host.chain(labels)
    }
}
