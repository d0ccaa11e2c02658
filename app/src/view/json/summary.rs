//! What `summary` and `gaps` print.

use kernscope_formats::{Exchange, Nanos, TimeRange, Warning};
use serde::Serialize;

use super::origins::IdleCodeJson;
use crate::analysis::Run;
use crate::analysis::report::{Report, Row};
use crate::analysis::steps::Source;
use crate::analysis::summary::{
    CauseTotal, Frames, Gap, PaceSetter, Phase, Rank, Ranks, Split, Steady, Step, Steps, Summary, Traffic,
};
use crate::view::summary::{ACTIVITIES, TOP_KERNELS};
use crate::view::{self, Word};

#[derive(Serialize)]
pub struct SummaryJson<'a> {
    start_ns: Nanos,
    end_ns: Nanos,
    gpus: usize,
    split: Option<Split>,
    kernel_sum_ns: Option<Nanos>,
    kernel_union_ns: Option<Nanos>,
    unrecorded_ns: Nanos,
    kernels: Vec<KernelJson<'a>>,
    gaps: Vec<CauseJson>,
    idle_by_code: Vec<IdleCodeJson<'a>>,
    step_source: Option<Source>,
    step_name: Option<&'a str>,
    steady: Option<SteadyJson<'a>>,
    frames: Option<FramesJson>,
    phases: Vec<PhaseJson>,
    steps: Vec<StepJson>,
    steps_with_lost_kernels: Vec<String>,
    steps_not_recorded: Vec<String>,
    worst_step: Option<String>,
    steps_not_listed: u64,
    ranks: Vec<RankJson<'a>>,
    slowest_rank: Option<&'a str>,
    collectives: Option<u64>,
    collectives_doubtful: Option<u64>,
    collectives_not_listed: u64,
    traffic: Vec<TrafficJson<'a>>,
    warnings: Vec<Warning>,
}

impl<'a> SummaryJson<'a> {
    /// The reports have the kernels' totals in the summary's range, and in its steady state.
    pub fn new(run: &'a Run, summary: &'a Summary, kernels: &Report, steady_kernels: Option<&Report>) -> Self {
        let split = summary.split.ok();
        let steps = summary.steps.as_ref();
        let ranks = summary.ranks.as_ref();
        Self {
            start_ns: summary.range.start,
            end_ns: summary.range.end,
            gpus: summary.gpus,
            split,
            kernel_sum_ns: split.map(|_| summary.kernel_sum),
            kernel_union_ns: split.map(|_| summary.kernel_union),
            unrecorded_ns: summary.unrecorded,
            kernels: KernelJson::top(run, kernels),
            gaps: CauseJson::all(summary),
            idle_by_code: IdleCodeJson::all(run, &summary.gaps),
            step_source: steps.map(|steps| steps.source),
            step_name: steps.and_then(|steps| steps.name.as_deref()),
            steady: summary.steady().zip(steady_kernels).map(|(steady, kernels)| SteadyJson::new(run, steady, kernels)),
            frames: steps.and_then(|steps| steps.frames).map(FramesJson::new),
            phases: PhaseJson::all(summary),
            steps: StepJson::all(run, summary),
            steps_with_lost_kernels: titles(run, steps, |step| step.lost_launches > 0),
            steps_not_recorded: titles(run, steps, |step| step.has_hole),
            worst_step: steps.and_then(|steps| Some(view::steps::title(run, steps, &steps.worst?))),
            steps_not_listed: steps.and_then(|steps| steps.too_many).unwrap_or(0),
            ranks: RankJson::all(summary),
            slowest_rank: ranks.map(|ranks| ranks.all[ranks.slowest].name.as_str()),
            collectives: ranks.map(|ranks| ranks.collectives),
            collectives_doubtful: ranks.map(|ranks| ranks.doubtful),
            collectives_not_listed: summary.collectives_not_listed,
            traffic: TrafficJson::all(run, summary),
            warnings: view::steps::warnings(run, summary),
        }
    }
}

/// Of the steps that are left out for one reason.
fn titles(run: &Run, steps: Option<&Steps>, has_reason: fn(&Step) -> bool) -> Vec<String> {
    let Some(steps) = steps else { return Vec::new() };
    steps.lost.iter().filter(|step| has_reason(step)).map(|step| view::steps::title(run, steps, step)).collect()
}

#[derive(Serialize)]
struct SteadyJson<'a> {
    steps: usize,
    first_step: usize,
    last_step: usize,
    mean_ns: Nanos,
    median_ns: Nanos,
    start_ns: Nanos,
    end_ns: Nanos,
    split: Option<Split>,
    kernels: Vec<KernelJson<'a>>,
}

impl<'a> SteadyJson<'a> {
    fn new(run: &'a Run, steady: &Steady, kernels: &Report) -> Self {
        Self {
            steps: steady.steps,
            first_step: steady.first,
            last_step: steady.last,
            mean_ns: steady.mean.round() as Nanos,
            median_ns: steady.median.round() as Nanos,
            start_ns: steady.range.start,
            end_ns: steady.range.end,
            split: steady.split,
            kernels: KernelJson::top(run, kernels),
        }
    }
}

#[derive(Serialize)]
struct FramesJson {
    count: usize,
    p50_ns: Nanos,
    p90_ns: Nanos,
    p99_ns: Nanos,
    max_ns: Nanos,
    pace: Option<PaceJson>,
}

#[derive(Serialize)]
struct PaceJson {
    set_by: PaceSetter,
    frames: usize,
    length_ns: Nanos,
    gpu_busy_ns: Nanos,
    cpu_busy_ns: Nanos,
    held_back_ns: Option<Nanos>,
}

impl FramesJson {
    fn new(Frames { count, median, p90, p99, longest, pace }: Frames) -> Self {
        let pace = pace.map(|pace| PaceJson {
            set_by: pace.set_by,
            frames: pace.frames,
            length_ns: pace.typical.length,
            gpu_busy_ns: pace.typical.gpu_busy,
            cpu_busy_ns: pace.typical.host_busy,
            held_back_ns: pace.typical.held_back,
        });
        Self { count, p50_ns: median, p90_ns: p90, p99_ns: p99, max_ns: longest, pace }
    }
}

#[derive(Serialize)]
pub struct PhaseJson {
    name: &'static str,
    start_ns: Nanos,
    end_ns: Nanos,
    steps: usize,
    mean_ns: Option<Nanos>,
}

impl PhaseJson {
    pub fn all(summary: &Summary) -> Vec<Self> {
        let phase = |phase: &Phase| Self {
            name: phase.kind.word(),
            start_ns: phase.range.start,
            end_ns: phase.range.end,
            steps: phase.steps,
            mean_ns: phase.mean.map(|mean| mean.round() as Nanos),
        };
        summary.steps.iter().flat_map(|steps| &steps.phases).map(phase).collect()
    }
}

#[derive(Serialize)]
pub struct ActivityJson {
    name: &'static str,
    total_ns: Nanos,
    share_percent: f64,
}

impl ActivityJson {
    pub fn all(summary: &Summary) -> Vec<Self> {
        let Ok(split) = summary.split else { return Vec::new() };
        let activity = |(name, total_ns)| Self { name, total_ns, share_percent: split.share(total_ns) };
        ACTIVITIES.into_iter().zip(split.parts()).map(activity).collect()
    }
}

#[derive(Serialize)]
struct KernelJson<'a> {
    name: &'a str,
    total_ns: Nanos,
    share_percent: Option<f64>,
    count: u64,
}

impl<'a> KernelJson<'a> {
    fn top(run: &'a Run, kernels: &Report) -> Vec<Self> {
        let whole = kernels.whole(run);
        let kernel = |row: &Row| Self {
            name: run.trace.group(row.group).name,
            total_ns: row.timing.total,
            share_percent: row.share_of(whole),
            count: row.timing.count,
        };
        kernels.rows.iter().take(TOP_KERNELS).map(kernel).collect()
    }
}

/// A split's parts, as fields of a step or a rank.
#[derive(Serialize)]
struct PartsJson {
    compute_ns: Option<Nanos>,
    communication_ns: Option<Nanos>,
    copies_ns: Option<Nanos>,
    idle_ns: Option<Nanos>,
}

impl PartsJson {
    fn new(split: Option<Split>) -> Self {
        Self {
            compute_ns: split.map(|split| split.compute),
            communication_ns: split.map(|split| split.communication),
            copies_ns: split.map(|split| split.copies),
            idle_ns: split.map(|split| split.idle),
        }
    }
}

#[derive(Serialize)]
pub struct StepJson {
    name: String,
    length_ns: Nanos,
    against_median: Option<f64>,
    #[serde(flatten)]
    parts: PartsJson,
    host_ns: Option<Nanos>,
    start_ns: Nanos,
    number: usize,
}

impl StepJson {
    pub fn all(run: &Run, summary: &Summary) -> Vec<Self> {
        let Some(steps) = &summary.steps else { return Vec::new() };
        let step = |step: &Step| Self {
            name: view::steps::title(run, steps, step),
            length_ns: step.length(),
            against_median: step.against(steps.median),
            parts: PartsJson::new(step.split),
            host_ns: step.on_host.map(TimeRange::duration),
            start_ns: step.range.start,
            number: step.number,
        };
        steps.whole().map(step).collect()
    }
}

#[derive(Serialize)]
pub struct RankJson<'a> {
    name: &'a str,
    lateness_ns: Option<f64>,
    came_last: u64,
    #[serde(flatten)]
    parts: PartsJson,
    clock_ahead_ns: Option<f64>,
    clock_uncertainty_ns: Option<f64>,
    collectives: u64,
    waiting_ns: Option<Nanos>,
    transfer_ns: Option<Nanos>,
}

impl<'a> RankJson<'a> {
    pub fn all(summary: &'a Summary) -> Vec<Self> {
        let rank = |rank: &'a Rank| Self {
            name: &rank.name,
            lateness_ns: rank.lateness,
            came_last: rank.came_last,
            parts: PartsJson::new(Some(rank.split)),
            clock_ahead_ns: rank.clock.map(|clock| clock.ahead as f64),
            clock_uncertainty_ns: rank.clock.map(|clock| clock.uncertainty as f64),
            collectives: rank.collectives,
            waiting_ns: (rank.collectives > 0).then_some(rank.waiting),
            transfer_ns: (rank.collectives > 0).then_some(rank.transfer),
        };
        summary.ranks.iter().flat_map(Ranks::ranked).map(rank).collect()
    }
}

#[derive(Serialize)]
pub struct TrafficJson<'a> {
    name: &'a str,
    exchange: Option<Exchange>,
    group: Option<&'a str>,
    ranks: Option<u64>,
    bytes: Option<u64>,
    count: u64,
    mean_ns: f64,
    waiting_ns: Option<f64>,
    transfer_ns: Option<f64>,
    algorithm_bandwidth: Option<f64>,
    bus_bandwidth: Option<f64>,
}

impl<'a> TrafficJson<'a> {
    pub fn all(run: &'a Run, summary: &'a Summary) -> Vec<Self> {
        let row = |traffic: &'a Traffic| Self {
            name: run.trace.group(traffic.kernel).name,
            exchange: traffic.exchange,
            group: traffic.group.as_deref(),
            ranks: traffic.ranks,
            bytes: traffic.bytes,
            count: traffic.count,
            mean_ns: traffic.mean,
            waiting_ns: traffic.waiting(),
            transfer_ns: traffic.transfer,
            algorithm_bandwidth: traffic.algorithm_bandwidth(),
            bus_bandwidth: traffic.bus_bandwidth(),
        };
        summary.traffic.iter().map(row).collect()
    }
}

#[derive(Serialize)]
struct CauseJson {
    cause: &'static str,
    count: u64,
    total_ns: Nanos,
}

impl CauseJson {
    fn all(summary: &Summary) -> Vec<Self> {
        let cause = |total: &CauseTotal| Self { cause: total.cause.word(), count: total.count, total_ns: total.nanos };
        summary.gaps.causes.iter().map(cause).collect()
    }
}

#[derive(Serialize)]
pub struct GapsJson<'a> {
    rows: Vec<GapJson<'a>>,
    count: u64,
    causes: Vec<CauseJson>,
    idle_by_code: Vec<IdleCodeJson<'a>>,
    warnings: &'a [Warning],
}

#[derive(Serialize)]
struct GapJson<'a> {
    next: &'a str,
    idle_ns: Nanos,
    cause: &'static str,
    blocked_in: &'a str,
    launched_in: &'a str,
    track: String,
    start_ns: Nanos,
    code: Option<IdleCodeJson<'a>>,
}

impl<'a> GapsJson<'a> {
    pub fn new(run: &'a Run, summary: &Summary) -> Self {
        let trace = &*run.trace;
        let gap = |gap: &Gap| GapJson {
            next: trace.span(gap.next).name(),
            idle_ns: gap.range.duration(),
            cause: gap.cause.word(),
            blocked_in: gap.blocker.map_or("", |call| trace.span(call).name()),
            launched_in: gap.task.map_or("", |task| trace.group(task).name),
            track: trace.track_path(trace.span(gap.next).track()),
            start_ns: gap.range.start,
            code: gap.code.and_then(|code| IdleCodeJson::new(run, &code)),
        };
        Self {
            rows: summary.gaps.longest.iter().map(gap).collect(),
            count: summary.gaps.count(),
            causes: CauseJson::all(summary),
            idle_by_code: IdleCodeJson::all(run, &summary.gaps),
            warnings: trace.warnings(),
        }
    }
}
