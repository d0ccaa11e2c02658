//! How long frames take, and what sets their pace. `docs/summary.md` has the rule.

use itertools::Itertools;
use kernscope_formats::{Kind, Nanos, Role, Span, SpanSeries, TimeRange, Union};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Steps;
use crate::analysis::Run;
use crate::analysis::gpus::GpuWork;

/// A GPU that is busy for this share of a frame has no time to give.
const SATURATED: f64 = 0.9;
/// Presenting takes some time even where nothing holds it back. This share of a frame is more than that.
const HELD_BACK: f64 = 0.15;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PaceSetter {
    Gpu,
    Cpu,
    Display,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Frames {
    pub count: usize,
    /// Each is the length of a frame, on the host.
    pub median: Nanos,
    pub p90: Nanos,
    pub p99: Nanos,
    pub longest: Nanos,
    /// `None` without GPU work that has times, or if no wait of the host was recorded.
    pub pace: Option<Pace>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Pace {
    /// What holds the most frames back, and how many those are.
    pub set_by: PaceSetter,
    pub frames: usize,
    /// Of the median among them.
    pub typical: Times,
}

/// Where one frame's time went. The GPU works beside the host, so these need not add up to its length.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Times {
    pub length: Nanos,
    pub gpu_busy: Nanos,
    /// The host is in no wait.
    pub host_busy: Nanos,
    /// The thread that presents is in a wait while the GPU is idle. `None` if no present was recorded.
    pub held_back: Option<Nanos>,
}

impl Times {
    fn setter(self) -> PaceSetter {
        let share = |nanos: Nanos| nanos as f64 / self.length.max(1) as f64;
        if share(self.gpu_busy) >= SATURATED {
            PaceSetter::Gpu
        } else if self.held_back.is_some_and(|nanos| share(nanos) >= HELD_BACK) {
            PaceSetter::Display
        } else if self.gpu_busy > self.host_busy {
            PaceSetter::Gpu
        } else {
            PaceSetter::Cpu
        }
    }
}

impl Frames {
    /// `None` unless the steps are frames. A profiler of training gives its steps that kind too, and the role of a step.
    pub(super) fn new(run: &Run, steps: &Steps) -> Option<Self> {
        let first = run.trace.span(steps.all.first()?.span?);
        if first.kind() != Kind::Frame || run.roles().of(first.group()) == Some(Role::Step) {
            return None;
        }
        let frames: Vec<TimeRange> = steps.whole().filter_map(|step| step.on_host).collect();
        let lengths: Vec<Nanos> = frames.iter().map(|frame| frame.duration()).sorted_unstable().collect();
        let longest = *lengths.last()?;
        let percentile = |percent: usize| lengths[(lengths.len() * percent).div_ceil(100) - 1];
        Some(Self {
            count: frames.len(),
            median: percentile(50),
            p90: percentile(90),
            p99: percentile(99),
            longest,
            pace: Pace::new(run, &frames),
        })
    }
}

impl Pace {
    fn new(run: &Run, frames: &[TimeRange]) -> Option<Self> {
        let meter = Meter::new(run)?;
        let all: Vec<Times> = frames.par_iter().map(|&frame| meter.times(frame)).collect();
        let by_setter = all.into_iter().into_group_map_by(|times| times.setter());
        let (set_by, mut paced) = by_setter.into_iter().max_by_key(|(setter, paced)| (paced.len(), *setter))?;
        paced.sort_by_key(|times| times.length);
        Some(Self { set_by, frames: paced.len(), typical: paced[paced.len() / 2] })
    }
}

struct Meter<'a> {
    gpus: Vec<GpuWork<'a>>,
    of_display: Vec<SpanSeries<'a>>,
    for_gpu: Vec<SpanSeries<'a>>,
}

impl<'a> Meter<'a> {
    fn new(run: &'a Run) -> Option<Self> {
        let calls = |roles: &[Role]| {
            let groups =
                run.trace.groups().filter(|group| run.roles().of(group.id).is_some_and(|own| roles.contains(&own)));
            groups.map(|group| group.spans).collect()
        };
        let gpus = Some(GpuWork::with_times(run)).filter(|gpus| !gpus.is_empty())?;
        let of_display: Vec<_> = calls(&[Role::DisplayWait]);
        let for_gpu = calls(&[Role::BlockingWait, Role::BlockingCopy]);
        (!of_display.is_empty() || !for_gpu.is_empty()).then_some(Self { gpus, of_display, for_gpu })
    }

    fn times(&self, frame: TimeRange) -> Times {
        let inside = |calls: &[SpanSeries<'a>]| -> Vec<Span<'a>> {
            calls.iter().flat_map(|own| own.overlapping(frame)).collect()
        };
        let mut waits = inside(&self.of_display);
        // Another thread may wait all the time, and hold nothing back.
        let presenter = waits.iter().max_by_key(|call| call.range().end.min(frame.end)).map(|call| call.track());
        waits.extend(inside(&self.for_gpu));
        waits.retain(|call| presenter.is_none_or(|thread| call.track() == thread));
        let in_order = waits.iter().map(|call| call.range().clip(frame)).sorted_unstable_by_key(|wait| wait.start);
        let apart = in_order
            .coalesce(|wait, next| if next.start <= wait.end { Ok(wait.hull(next)) } else { Err((wait, next)) });
        let waits: Vec<TimeRange> = apart.collect();
        Times {
            length: frame.duration(),
            gpu_busy: self.busy(frame),
            host_busy: frame.duration() - waits.iter().map(|wait| wait.duration()).sum::<Nanos>(),
            held_back: presenter.map(|_| waits.iter().map(|&wait| wait.duration() - self.busy(wait)).sum()),
        }
    }

    /// Of the busiest GPU.
    fn busy(&self, range: TimeRange) -> Nanos {
        let of_gpu = |gpu: &GpuWork<'_>| {
            let mut busy = Union::default();
            gpu.work(range).filter(|(time, _)| time.overlaps(range)).for_each(|(time, _)| busy.add(time.clip(range)));
            busy.covered()
        };
        self.gpus.iter().map(of_gpu).max().unwrap_or(0)
    }
}
