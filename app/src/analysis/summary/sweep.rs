//! The pass over one GPU's work.

use kernscope_formats::{Nanos, Progress, Result, Span, SpanId, TimeRange, Trace};

use super::gaps::{Cause, Causes, GapTally};
use super::split::{Activity, Busy, Cut, Split};
use super::steps::Work;
use crate::analysis::gpus::GpuWork;
use crate::analysis::steps::{Mark, Marks};
use crate::analysis::{Holes, Run};

const PROGRESS_STEP: usize = 1 << 16;
/// Ranks are compared on up to this many collectives each.
const MOST_COLLECTIVES: usize = 1 << 14;
/// The same for all GPUs of a job that is read file by file. Each takes some 100 bytes.
const MOST_COLLECTIVES_IN_ALL: usize = 1 << 21;

pub(super) struct Sweep<'a> {
    trace: &'a Trace,
    /// What was asked for, and what the split is of.
    range: TimeRange,
    shown: TimeRange,
    marks: Option<&'a Marks>,
    /// By group.
    activities: Vec<Activity>,
    causes: &'a Causes<'a>,
    most_collectives: usize,
}

/// One GPU's part in a step.
#[derive(Clone, Copy)]
pub(super) struct StepPart {
    pub range: TimeRange,
    pub split: Split,
    /// Up to the next step.
    pub work: Work,
    pub has_hole: bool,
}

#[derive(Default)]
pub(super) struct Swept {
    pub split: Split,
    pub kernel_sum: Nanos,
    /// For each of its marks; `None` if the range cuts that step.
    pub steps: Vec<Option<StepPart>>,
    pub gaps: GapTally,
    pub collectives: Vec<SpanId>,
    pub collectives_not_listed: u64,
}

impl<'a> Sweep<'a> {
    pub fn new(
        run: &'a Run,
        causes: &'a Causes<'a>,
        range: TimeRange,
        shown: TimeRange,
        marks: Option<&'a Marks>,
    ) -> Self {
        let mut activities = Vec::new();
        for group in run.trace.groups() {
            activities.resize(group.id.index(), Activity::Copy);
            activities.push(Activity::of(group.kind, run.roles().of(group.id)));
        }
        Self { trace: &run.trace, range, shown, marks, activities, causes, most_collectives: MOST_COLLECTIVES }
    }

    /// For a part of a job that has so many `gpus`.
    pub fn among(self, gpus: usize) -> Self {
        Self { most_collectives: MOST_COLLECTIVES.min(MOST_COLLECTIVES_IN_ALL / gpus.max(1)), ..self }
    }

    /// `place` is the GPU's among the marks'.
    pub fn over(&self, place: usize, gpu: &GpuWork<'a>, progress: &Progress) -> Result<Swept> {
        let marks = self.marks.map_or(&[][..], |marks| &marks.by_gpu[place]);
        let follows_launches = self.marks.is_some_and(|marks| marks.are_on_host);
        let main_queue = gpu.main_queue();
        let mut edges = marks.iter().flat_map(|mark| [mark.range.start, mark.range.end]).peekable();
        let mut swept = Swept::default();
        let holes = Holes::of_gpu(self.trace, gpu.track);
        let mut busy = Busy::new(&holes);
        let mut cuts = Vec::new();
        let first = busy.cut(self.shown.start);
        // The work that ends last so far.
        let mut latest: Option<(Nanos, Span)> = None;
        for (index, (time, span)) in gpu.work(self.range).enumerate() {
            let free = latest.map_or(Nanos::MIN, |(end, _)| end);
            // The GPU turns to a step once it is done with the one before, or else when that step's work starts.
            let is_behind = |edge| follows_launches && has_earlier_work(span, main_queue.as_ref(), edge);
            while let Some(edge) = edges.next_if(|&edge| edge <= time.start && !is_behind(edge)) {
                cuts.push(busy.cut(edge.max(free).min(time.start)));
            }
            if let Some((_, before)) = latest.filter(|_| free < time.start) {
                for gap in holes.around(TimeRange::new(free, time.start)) {
                    // Whatever ended a gap that runs into a hole is not in the trace.
                    let explain =
                        || if gap.end < time.start { Cause::Unknown.into() } else { self.causes.of(gap, before, span) };
                    swept.gaps.add(gap.clip(self.range), span, self.causes, explain);
                }
            }
            if time.end >= free {
                latest = Some((time.end, span));
            }
            self.count(time, span, &mut busy, &mut swept);
            if index % PROGRESS_STEP == PROGRESS_STEP - 1 {
                progress.advance(PROGRESS_STEP as u64)?;
            }
        }
        cuts.extend(edges.map(|edge| busy.cut(edge.max(latest.map_or(edge, |(end, _)| end)))));
        swept.steps = self.steps(&cuts, marks, &holes);
        swept.split = first.until(busy.cut(self.shown.end));
        Ok(swept)
    }

    /// `cuts` has the start and the end of each mark.
    fn steps(&self, cuts: &[Cut], marks: &[Mark], holes: &Holes) -> Vec<Option<StepPart>> {
        let (pairs, _) = cuts.as_chunks();
        let step = |(index, &[start, end]): (usize, &[Cut; 2])| {
            let next = pairs.get(index + 1).map_or(end, |&[next, _]| next);
            let range = TimeRange::new(start.time, end.time);
            (end.time <= self.range.end).then(|| StepPart {
                range,
                split: start.until(end),
                work: start.work_until(next),
                has_hole: holes.within(range) > 0 || holes.within(marks[index].range) > 0,
            })
        };
        pairs.iter().enumerate().map(step).collect()
    }

    #[inline]
    fn count(&self, time: TimeRange, span: Span<'_>, busy: &mut Busy<'_>, swept: &mut Swept) {
        let inside = time.clip(self.range);
        let Some(&activity) = self.activities.get(span.group().index()).filter(|_| inside.duration() > 0) else {
            return;
        };
        busy.add(activity, inside);
        if activity != Activity::Copy {
            swept.kernel_sum = swept.kernel_sum.saturating_add(inside.duration());
        }
        if activity == Activity::Communication && inside == time {
            if swept.collectives.len() < self.most_collectives {
                swept.collectives.push(span.id());
            } else {
                swept.collectives_not_listed += 1;
            }
        }
    }
}

/// Whether work that was launched before `edge` is still to run when `next` starts.
///
/// A side queue may fetch the next step's input while the main queue is far behind.
fn has_earlier_work(next: Span<'_>, main_queue: Option<&GpuWork<'_>>, edge: Nanos) -> bool {
    let is_earlier = |work: Span<'_>| work.launch().is_some_and(|call| call.range().start < edge);
    is_earlier(next) || main_queue.and_then(|queue| queue.first_from(next.range().start)).is_some_and(is_earlier)
}
