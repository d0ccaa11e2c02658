//! Steps that nobody marked, from the order in which a GPU's work ran.
//!
//! The loop is looked for in a bounded sample, and the run is then cut in one pass, so memory follows the steps.

use std::sync::Arc;

use kernscope_formats::{Nanos, Progress, Result, TimeRange};
use rayon::prelude::*;

use super::cutting::{Cutter, Launch, Loop};
use super::levels::Levels;
use super::{MOST_STEPS, Mark, Marks, Source};
use crate::analysis::Run;
use crate::analysis::gpus::GpuWork;

/// In a longer run, so many launches from its middle are searched.
const SAMPLE: usize = 1 << 19;
const PROGRESS_STEP: usize = 1 << 16;

fn launches(gpu: &GpuWork<'_>, range: TimeRange) -> impl Iterator<Item = Launch> {
    let inside = gpu.work(range).filter(move |(time, _)| range.covers(*time));
    inside.map(|(time, span)| Launch { group: span.group(), time })
}

/// The loops that a run's work is cut by.
pub(super) struct Pattern {
    pub loops: Vec<Loop>,
    pub is_of_main_queue: bool,
}

impl Pattern {
    pub fn find(run: &Run, gpus: &[GpuWork<'_>], range: TimeRange) -> Option<Self> {
        let busiest = gpus.iter().rev().max_by_key(|gpu| gpu.span_count(range))?;
        if let Some(loops) = search(run, busiest, range) {
            return Some(Self { loops, is_of_main_queue: false });
        }
        // Threads that each run a loop of their own interleave at random. The main queue's loop is then the run's.
        Some(Self { loops: search(run, &busiest.main_queue()?, range)?, is_of_main_queue: true })
    }

    pub fn cut<'a>(&self, gpus: &[GpuWork<'a>], range: TimeRange, progress: &Progress) -> Result<Marks> {
        let work = |gpu: &GpuWork<'a>| self.is_of_main_queue.then(|| gpu.main_queue()).flatten().unwrap_or(gpu.clone());
        cut(&Vec::from_iter(gpus.iter().map(work)), &self.loops, range, progress)
    }
}

pub(super) fn find(run: &Run, gpus: &[GpuWork<'_>], range: TimeRange, progress: &Progress) -> Result<Option<Marks>> {
    progress.begin("Finding steps", 0);
    let marks = Pattern::find(run, gpus, range).map(|pattern| pattern.cut(gpus, range, progress)).transpose()?;
    Ok(marks.filter(|marks| marks.count > 0))
}

fn search(run: &Run, gpu: &GpuWork<'_>, range: TimeRange) -> Option<Vec<Loop>> {
    let count = gpu.span_count(range) as usize;
    let start = if count > SAMPLE { time_after(gpu, range, (count - SAMPLE) / 2) } else { range.start };
    let sequence: Vec<Launch> = launches(gpu, TimeRange::new(start, range.end)).take(SAMPLE).collect();
    let mut loops = Levels { run, sequence: &sequence }.loops()?;
    // Beyond the sample the outermost loops go on.
    if count > SAMPLE {
        loops.first_mut().into_iter().for_each(|first| first.extent.start = range.start);
        loops.last_mut().into_iter().for_each(|last| last.extent.end = range.end);
    }
    Some(loops)
}

/// The time by which about `launches` of those in `range` have started.
fn time_after(gpu: &GpuWork<'_>, range: TimeRange, launches: usize) -> Nanos {
    let mut bounds = range.clip(gpu.extent);
    while bounds.duration() > 1 {
        let middle = bounds.start.midpoint(bounds.end);
        if (gpu.span_count(TimeRange::new(range.start, middle)) as usize) < launches {
            bounds.start = middle;
        } else {
            bounds.end = middle;
        }
    }
    bounds.start
}

/// One GPU's steps.
struct Cut {
    count: usize,
    /// Empty if there are too many.
    marks: Arc<[Mark]>,
}

fn cut_one(gpu: &GpuWork<'_>, loops: &[Loop], range: TimeRange, progress: &Progress) -> Result<Cut> {
    let mut marks: Vec<Mark> = Vec::new();
    let mut count = 0;
    for &pattern in loops {
        let mut cutter = Cutter::new(pattern, |step: TimeRange| {
            count += 1;
            if count <= MOST_STEPS {
                // Two loops may both claim the work between them.
                let start = marks.last().map_or(step.start, |last| last.range.end.max(step.start));
                marks.push(Mark { range: TimeRange::new(start, step.end.max(start)), span: None });
            }
        });
        for (index, launch) in launches(gpu, range).enumerate() {
            cutter.add(launch);
            if index % PROGRESS_STEP == 0 {
                progress.advance(0)?;
            }
        }
        cutter.finish();
    }
    Ok(Cut { count, marks: if count > MOST_STEPS { Arc::default() } else { marks.into() } })
}

/// Cuts every GPU's work by the same loops. The GPU with the most steps leads.
pub(super) fn cut(gpus: &[GpuWork<'_>], loops: &[Loop], range: TimeRange, progress: &Progress) -> Result<Marks> {
    let mut loops = loops.to_vec();
    // Each rank has a clock of its own, so a stretch that was found on one says nothing of the others.
    if let ([only], [_, _, ..]) = (&mut loops[..], gpus) {
        only.extent = range;
    }
    let cuts: Vec<Cut> = gpus.par_iter().map(|gpu| cut_one(gpu, &loops, range, progress)).collect::<Result<_>>()?;
    let longest = cuts.iter().rev().max_by_key(|cut| cut.count);
    let leading = longest.map(|cut| cut.marks.clone()).unwrap_or_default();
    // A GPU that runs another part of the model lacks the anchor.
    let own_or_leading = |cut: &Cut| if cut.marks.is_empty() { leading.clone() } else { cut.marks.clone() };
    Ok(Marks {
        source: Source::Inferred,
        name: None,
        count: longest.map_or(0, |cut| cut.count),
        earlier: 0,
        are_on_host: false,
        by_gpu: cuts.iter().map(own_or_leading).collect(),
        leading,
    })
}
