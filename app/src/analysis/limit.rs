//! What holds a kernel back, in a sentence.

use kernscope_formats::Span;
use serde::Serialize;

use super::Run;
use super::report::Row;
use super::summary::Activity;
use crate::text::quantity::{count, percent, time, value};

/// A unit that is this busy, in percent, is what the kernel waits for.
const SATURATED: f64 = 60.0;
/// Launching costs a few microseconds, so a shorter kernel cannot gain much from faster code.
const LAUNCH_NANOS: f64 = 5_000.0;
/// With fewer of the cores active than this, in percent, there is too little to run.
const STARVED: f64 = 50.0;

/// Each with its metric, and whether that is of the cycles in which its core was active.
const PIPES: [(&str, &str, bool); 5] = [
    ("instruction slots", "core.issue", true),
    ("tensor cores", "core.tensor", true),
    ("arithmetic pipes", "core.arithmetic", true),
    ("vector ALUs", "core.valu_busy", false),
    ("matrix cores", "core.matrix_busy", false),
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Limit {
    Memory,
    Arithmetic,
    Parallelism,
    Launch,
    #[default]
    Unknown,
}

impl Limit {
    pub fn name(self) -> &'static str {
        match self {
            Self::Memory => "memory",
            Self::Arithmetic => "arithmetic",
            Self::Parallelism => "parallelism",
            Self::Launch => "launch",
            Self::Unknown => "unknown",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Diagnosis {
    pub limit: Limit,
    /// With the figures behind it.
    pub sentence: String,
}

/// The most blocks in `span`, or in a spread of the row's launches.
fn most_blocks(run: &Run, row: &Row, span: Option<Span<'_>>) -> Option<u64> {
    let blocks = |span: Span<'_>| Some(span.shape().grid?.into_iter().fold(1, u64::saturating_mul));
    let spans = run.trace.group(row.group).spans;
    span.map_or_else(
        || {
            (0..spans.len())
                .step_by(spans.len().div_ceil(256).max(1))
                .filter_map(|index| blocks(spans.get(index)))
                .max()
        },
        blocks,
    )
}

pub(super) fn diagnose(run: &Run, row: &Row, span: Option<Span<'_>>) -> Diagnosis {
    let get = |name| row.values[run.quantities.find(name)?].value;
    // Intel's EUs count as active only while they execute, and not while their threads wait.
    let (memory, active) =
        (get("memory.utilisation"), get("core.idle").map(|idle| 100.0 - idle).or(get("core.active")));
    let share = |of_active: bool| if of_active { active.unwrap_or(100.0) / 100.0 } else { 1.0 };
    let busiest = PIPES
        .into_iter()
        .filter_map(|(name, metric, of_active)| Some((name, get(metric)? * share(of_active))))
        .max_by(|a, b| a.1.total_cmp(&b.1));
    let cores = run.quantities.constant("cores").map(|cores| cores as u64);
    let too_few = most_blocks(run, row, span)
        .zip(cores)
        .filter(|&(blocks, cores)| (blocks as f64) < cores as f64 * STARVED / 100.0);
    let typical = row.timing.median.filter(|&median| median < LAUNCH_NANOS && !run.quantities.times_are_false);

    let (limit, sentence) = match (memory, busiest) {
        _ if Activity::classifier()(&run.trace.group(row.group)) == Activity::Communication => {
            (Limit::Unknown, "It communicates, so it waits for the link and for the other GPUs".into())
        }
        _ if let Some(median) = typical => {
            (Limit::Launch, format!("Limited by launch overhead: it runs for only {}", time(median)))
        }
        (Some(memory), _) if memory >= SATURATED.max(busiest.map_or(0.0, |(_, busy)| busy)) => {
            let bandwidth = get("memory.bandwidth").map(|bandwidth| value(bandwidth, "B/s") + ", ").unwrap_or_default();
            (Limit::Memory, format!("Limited by memory bandwidth: {bandwidth}{} of peak", percent(memory)))
        }
        (_, Some((pipe, busy))) if busy >= SATURATED => {
            (Limit::Arithmetic, format!("Limited by arithmetic: the {pipe} are {} busy", percent(busy)))
        }
        _ if let Some((blocks, cores)) = too_few => {
            (Limit::Parallelism, format!("Limited by too few blocks: {} for {cores} cores", count(blocks)))
        }
        _ if let Some(active) = active.filter(|&active| active < STARVED) => (
            Limit::Parallelism,
            format!("Limited by too little parallel work: the cores are active {} of the time", percent(active)),
        ),
        (Some(memory), Some((pipe, busy))) => (
            Limit::Unknown,
            format!("No one limit: memory is at {} of peak and the {pipe} at {}", percent(memory), percent(busy)),
        ),
        (None, _) if get("memory.bandwidth").is_some() => {
            (Limit::Unknown, "The limit is not known without the peak bandwidth: name the device with --gpu".into())
        }
        _ => (Limit::Unknown, "The limit is not known without counters of memory traffic and instructions".into()),
    };
    Diagnosis { limit, sentence }
}
