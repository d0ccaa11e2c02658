//! Splits a run into start-up, warm-up and stretches of like steps, and picks the steady one.

use std::ops::Range;

use itertools::Itertools;
use kernscope_formats::{Nanos, TimeRange, median};
use serde::{Deserialize, Serialize};

use super::split::Split;
use super::steps::{Step, longest};

/// Steps are unlike if their lengths differ by this factor, or their numbers of launches by that.
const UNLIKE_LENGTH: f64 = 1.25;
const UNLIKE_LAUNCHES: f64 = 1.1;
/// So many steps on each side of a change must differ, all but one. A loader's rhythm is shorter than this.
const WINDOW: usize = 8;
const LEAST_WINDOW: usize = 4;
/// Compiling and capturing can strike again after a normal step. Within so many steps, such a spike is still warm-up.
const LATE_WARM_UP: usize = 8;
const SPIKE: f64 = 2.0;
/// A loader with so many workers gives its batches in bursts of as many.
const RHYTHMS: [usize; 3] = [2, 4, 8];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PhaseKind {
    /// Before the first step.
    StartUp,
    /// Steps that lead up to the steady ones.
    WarmUp,
    Steady,
    /// Another stretch of like steps.
    Steps,
    /// After the last step.
    End,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Phase {
    pub kind: PhaseKind,
    pub range: TimeRange,
    pub steps: usize,
    pub mean: Option<f64>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Steady {
    /// The numbers of its first and last step.
    pub first: usize,
    pub last: usize,
    pub steps: usize,
    pub range: TimeRange,
    pub mean: f64,
    pub median: f64,
    pub worst: Step,
    /// Summed over its steps.
    pub split: Option<Split>,
}

/// One way in which steps can differ.
#[derive(Clone, Copy)]
enum Aspect {
    Length,
    Launches,
}

impl Aspect {
    const ALL: [Self; 2] = [Self::Length, Self::Launches];

    fn of(self, step: &Step) -> f64 {
        match self {
            Self::Length => step.length() as f64,
            Self::Launches => step.work.count as f64,
        }
    }

    fn unlike(self) -> f64 {
        match self {
            Self::Length => UNLIKE_LENGTH,
            Self::Launches => UNLIKE_LAUNCHES,
        }
    }

    fn median(self, steps: &[Step]) -> f64 {
        median(|| steps.iter().map(|step| self.of(step) as Nanos)).unwrap_or(0.0)
    }

    /// What is usual in `steps`: all but the eighth at each end.
    fn usual(self, steps: &[Step]) -> Range<f64> {
        let sorted: Vec<f64> = steps.iter().map(|step| self.of(step)).sorted_unstable_by(f64::total_cmp).collect();
        let outliers = sorted.len() / WINDOW;
        sorted[outliers]..sorted[sorted.len() - 1 - outliers]
    }

    fn are_apart(self, a: &Range<f64>, b: &Range<f64>) -> bool {
        a.start > b.end * self.unlike() || b.start > a.end * self.unlike()
    }

    fn mean_log(self, steps: &[Step]) -> f64 {
        steps.iter().map(|step| self.of(step).ln_1p()).sum::<f64>() / steps.len() as f64
    }
}

fn mean_length(steps: &[Step]) -> Option<f64> {
    (!steps.is_empty()).then(|| steps.iter().map(|step| step.length() as f64).sum::<f64>() / steps.len() as f64)
}

/// How sharply the steps change before `index`, if they do.
fn change_at(steps: &[Step], index: usize) -> Option<f64> {
    let before = &steps[index.saturating_sub(WINDOW)..index];
    let after = &steps[index..steps.len().min(index + WINDOW)];
    let changed = Aspect::ALL.into_iter().filter(|own| own.are_apart(&own.usual(before), &own.usual(after)));
    changed.map(|own| (own.mean_log(before) - own.mean_log(after)).abs()).reduce(f64::max)
}

/// Like steps that follow on each other.
struct Stretch {
    indexes: Range<usize>,
    /// Of one step.
    launches: f64,
    length: f64,
    /// Of all of them.
    gpu_time: f64,
}

impl Stretch {
    fn new(steps: &[Step], indexes: Range<usize>) -> Self {
        let own = &steps[indexes.clone()];
        Self {
            indexes,
            launches: Aspect::Launches.median(own),
            length: mean_length(own).unwrap_or(0.0),
            gpu_time: own.iter().map(|step| step.work.nanos as f64).sum(),
        }
    }

    fn all(steps: &[Step]) -> Vec<Self> {
        let places = LEAST_WINDOW..(steps.len() + 1).saturating_sub(LEAST_WINDOW);
        let changes: Vec<(usize, f64)> = places.filter_map(|index| Some((index, change_at(steps, index)?))).collect();
        // One change shows at a few neighbouring places.
        let neighbours = changes.chunk_by(|(a, _), (b, _)| b - a < LEAST_WINDOW);
        let sharpest = neighbours.filter_map(|near| near.iter().max_by(|(_, a), (_, b)| a.total_cmp(b)));
        let edges = [0].into_iter().chain(sharpest.map(|&(index, _)| index)).chain([steps.len()]);
        edges.tuple_windows().map(|(start, end)| Self::new(steps, start..end)).collect()
    }

    /// Whether it is the same work as `later`, only slower, as while caches and compilers fill.
    fn warms_up(&self, later: &Self) -> bool {
        let is_other_work =
            Aspect::Launches.are_apart(&(self.launches..self.launches), &(later.launches..later.launches));
        !is_other_work && self.length > later.length
    }
}

/// The place of the stretch with the most work, or of a later one that it only warms up for.
fn steadiest(stretches: &[Stretch]) -> usize {
    let by_work = |&a: &usize, &b: &usize| {
        let [a, b] = [&stretches[a], &stretches[b]];
        a.gpu_time.total_cmp(&b.gpu_time).then(a.indexes.len().cmp(&b.indexes.len()))
    };
    let place = (0..stretches.len()).max_by(by_work).unwrap_or(0);
    let largest = &stretches[place];
    let is_warmed = |later: &Stretch| 4 * later.indexes.len() >= largest.indexes.len() && largest.warms_up(later);
    (place + 1..stretches.len()).filter(|&later| is_warmed(&stretches[later])).max_by(by_work).unwrap_or(place)
}

/// How many of the `early` steps are quick only because a loader had batches ready. Each may look like the quick steps
/// of its `later` rhythm, so they are judged a few at a time.
fn head_start(early: &[Step], later: &[Step]) -> usize {
    let time = |steps: &[Step]| steps.iter().map(|step| step.length() as f64).sum::<f64>();
    let quick_steps = |together: usize| {
        let quickest = later.windows(together).map(time).fold(f64::INFINITY, f64::min);
        early.windows(together).take_while(|steps| time(steps) * UNLIKE_LENGTH < quickest).count()
    };
    RHYTHMS.into_iter().filter(|&together| 2 * together <= later.len()).map(quick_steps).max().unwrap_or(0)
}

/// A stretch without the odd steps at its ends. At least half of it stays, unless the rest did no work.
fn trimmed(steps: &[Step]) -> Range<usize> {
    let has_work = |step: &Step| step.work.count > 0;
    let start = steps.iter().position(has_work).unwrap_or(0);
    let end = steps.iter().rposition(has_work).map_or(steps.len(), |last| last + 1);
    let working = &steps[start..end];
    if working.len() < 3 {
        return start..end;
    }
    let (early, later) = working.split_at(working.len() / 2);
    let [length, launches] = Aspect::ALL.map(|own| own.usual(later));
    let is_unlike = |own: Aspect, usual: &Range<f64>, step: &Step| own.are_apart(&(own.of(step)..own.of(step)), usual);
    let is_odd =
        |step: &&Step| is_unlike(Aspect::Length, &length, step) || is_unlike(Aspect::Launches, &launches, step);
    let is_spike = |step: &Step| step.length() as f64 > SPIKE * length.end;
    let first_few = &early[..LATE_WARM_UP.min(early.len() / 2)];
    let after_spikes = first_few.iter().rposition(is_spike).map_or(0, |spike| spike + 1);
    let after_odd = after_spikes + early[after_spikes..].iter().take_while(is_odd).count();
    let warm_up = after_odd + head_start(&early[after_odd..], later);

    // The last step may be cut short, by a smaller batch or by the end of the recording.
    let others = &working[warm_up..working.len() - 1];
    let last = &working[working.len() - 1];
    let is_short = |own: Aspect| own.of(last) * own.unlike() < own.usual(others).start;
    let is_cut_short = others.len() >= LEAST_WINDOW && Aspect::ALL.into_iter().any(is_short);
    start + warm_up..end - usize::from(is_cut_short)
}

fn hull(steps: &[Step]) -> Option<TimeRange> {
    steps.iter().map(|step| step.range).reduce(TimeRange::hull)
}

impl Steady {
    fn new(steps: &[Step]) -> Option<Self> {
        Some(Self {
            first: steps.first()?.number,
            last: steps.last()?.number,
            steps: steps.len(),
            range: hull(steps)?,
            mean: mean_length(steps)?,
            median: Aspect::Length.median(steps),
            worst: longest(steps)?,
            split: steps.iter().filter_map(|step| step.split).reduce(Split::plus),
        })
    }
}

/// The phases of `range`, whose whole steps are `steps`. With no step there are none.
pub(super) fn find(steps: &[Step], range: TimeRange) -> (Vec<Phase>, Option<Steady>) {
    let Some(stepping) = hull(steps) else { return (Vec::new(), None) };
    let stretches = Stretch::all(steps);
    let chosen = steadiest(&stretches);
    let first = stretches[chosen].indexes.start;
    let own = &steps[stretches[chosen].indexes.clone()];
    let kept = trimmed(own);
    let steady = &own[kept.clone()];

    let of_steps = |kind: PhaseKind, steps: &[Step]| {
        Some(Phase { kind, range: hull(steps)?, steps: steps.len(), mean: mean_length(steps) })
    };
    let without_steps = |kind: PhaseKind, start: Nanos, end: Nanos| {
        (start < end).then(|| Phase { kind, range: TimeRange::new(start, end), steps: 0, mean: None })
    };
    let mut phases = Vec::from_iter(without_steps(PhaseKind::StartUp, range.start, stepping.start));
    let mut earlier = &stretches[..chosen];
    let mut warm_up = first..first + kept.start;
    // Slower stretches right before the steady one warm it up, and so do a few steps of any sort at the start.
    while let [rest @ .., last] = earlier
        && (last.warms_up(&stretches[chosen]) || last.indexes.end <= LATE_WARM_UP)
    {
        warm_up.start = last.indexes.start;
        earlier = rest;
    }
    let others = |stretch: &Stretch| of_steps(PhaseKind::Steps, &steps[stretch.indexes.clone()]);
    phases.extend(earlier.iter().filter_map(others));
    phases.extend(of_steps(PhaseKind::WarmUp, &steps[warm_up]));
    phases.extend(of_steps(PhaseKind::Steady, steady));
    phases.extend(of_steps(PhaseKind::Steps, &own[kept.end..]));
    phases.extend(stretches[chosen + 1..].iter().filter_map(others));
    phases.extend(without_steps(PhaseKind::End, stepping.end, range.end));
    (phases, Steady::new(steady))
}
