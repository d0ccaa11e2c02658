//! What a comparison comes to, in sentences: the step, the GPU's time, the noise and the gates.

use std::cmp::Reverse;

use itertools::Itertools;

use super::names::printable;
use super::table::{Cell, Heading, Table};
use super::units::{self, change, percent, time};
use super::{Word, list};
use crate::analysis::compare::gate::{Gate, Guarded, Outcome};
use crate::analysis::compare::{Comparison, Doubt, Figure, Outside, StepChange, Unit, Verdict};
use crate::analysis::summary::Split;

/// In the order of [`Split::parts`].
pub const PARTS: [&str; 4] = ["kernels", "communication", "copies", "idle"];
/// From this factor on, a change reads better as a ratio.
const LARGE: f64 = 2.0;
/// A part is named if it has this share of the largest part's change.
const NOTABLE_PART: f64 = 0.02;
/// Sources of noise and work outside the steps are named from these sizes on.
const NOTABLE_NOISE: f64 = 0.001;
const NOTABLE_OUTSIDE: f64 = 1.0;

/// What the user feels: the step, or else the GPU's time.
pub fn headline(comparison: &Comparison) -> String {
    comparison.step.as_ref().map_or_else(|| overall(comparison), step)
}

/// The sentences under the headline.
pub fn details(comparison: &Comparison) -> Vec<String> {
    let mut sentences = Vec::new();
    if let Some(step) = &comparison.step {
        sentences.extend(step.length.doubt().map(doubt));
        sentences.extend(step.splits.filter(|_| step.length.change().verdict != Verdict::Same).and_then(division));
        sentences.extend(comparison.has_gpu_work().then(|| overall(comparison)));
    }
    sentences.extend(comparison.overall.doubt().map(doubt));
    sentences.extend(outside(comparison));
    sentences.into_iter().unique().collect()
}

/// Such as "2.475 ms to 2.957 ms (+19.5 %, from +16.8 % to +22.2 %)".
fn figures(figure: &Figure) -> String {
    let measured = figure.change();
    let interval =
        measured.low.zip(measured.high).map(|(low, high)| format!(", from {} to {}", change(low), change(high)));
    let size = measured.change.map(|size| format!(" ({}{})", change(size), interval.unwrap_or_default()));
    format!("{} to {}{}", time(figure.base), time(figure.new), size.unwrap_or_default())
}

fn step(step: &StepChange) -> String {
    let ratio = step.length.new / step.length.base;
    let verdict = match step.length.change().verdict {
        Verdict::Slower if ratio >= LARGE => format!("is {} times longer", units::ratio(ratio)),
        Verdict::Slower => format!("is {:.0} % longer", 100.0 * (ratio - 1.0)),
        Verdict::Faster if ratio.recip() >= LARGE => format!("is {} times shorter", units::ratio(ratio.recip())),
        Verdict::Faster => format!("is {:.0} % shorter", 100.0 * (1.0 - ratio)),
        Verdict::Same => "takes the same time".into(),
        _ => "may or may not have changed".into(),
    };
    format!("The step {verdict}: {}", figures(&step.length))
}

/// How the difference divides, the largest part first.
pub fn division([base, new]: [Split; 2]) -> Option<String> {
    let changes = base.parts().into_iter().zip(new.parts()).map(|(base, new)| new - base);
    let ranked: Vec<_> = PARTS.into_iter().zip(changes).sorted_by_key(|(_, nanos)| Reverse(nanos.abs())).collect();
    let (_, largest) = ranked[0];
    let notable = ranked.iter().filter(|(_, nanos)| nanos.abs() as f64 > NOTABLE_PART * largest.abs() as f64);
    let part = |&(name, nanos): &(&str, i64)| {
        let place = if name == "idle" { "idle".into() } else { format!("in {name}") };
        format!("{} {} {place}", time(nanos.abs() as f64), if nanos > 0 { "more" } else { "less" })
    };
    let parts: Vec<String> = notable.map(part).collect();
    (!parts.is_empty()).then(|| format!("In each step the GPU spends {}", list(&parts)))
}

pub fn split_table([base, new]: [Split; 2]) -> Table {
    let parts = PARTS.into_iter().zip(base.parts().into_iter().zip(new.parts()));
    let cells = |(name, (base, new))| {
        vec![Cell::text(name), Cell::Nanos(base), Cell::Nanos(new), Cell::NanosChange(new - base)]
    };
    Table {
        headings: Heading::all(&[
            ("name", "one step"),
            ("base_ns", "base"),
            ("new_ns", "new"),
            ("change_ns", "change"),
        ]),
        rows: parts.chain([("all", (base.whole(), new.whole()))]).map(cells).collect(),
    }
}

/// What the overall figure is.
fn subject(comparison: &Comparison) -> String {
    let time = if comparison.has_gpu_work() { "GPU time" } else { "Time" };
    match &comparison.unit {
        Unit::Step { name } => format!("{time} per {}", printable(name.as_deref().unwrap_or("step"))),
        Unit::Run => format!("{time} over the run"),
    }
}

pub fn overall(comparison: &Comparison) -> String {
    let verdict = comparison.overall.change().verdict;
    let verdict = if verdict == Verdict::Same { "the same" } else { verdict.word() };
    format!("{} is {verdict}: {}", subject(comparison), figures(&comparison.overall))
}

fn outside(comparison: &Comparison) -> Option<String> {
    let Outside { base, new } = comparison.outside?;
    let figures = format!("{} to {}", time(base), time(new));
    match comparison.unit {
        Unit::Run => Some(format!("The change lies outside the steady steps, where GPU work goes from {figures}")),
        Unit::Step { .. } => (base.max(new) > NOTABLE_OUTSIDE * comparison.overall.base)
            .then(|| format!("Start-up and other work outside the steady steps are left out: {figures} of GPU time")),
    }
}

pub fn doubt(doubt: Doubt) -> String {
    match doubt {
        Doubt::TooLittleData => {
            "There is too little data: three steps or launches in each run would settle it, or three runs a side".into()
        }
        Doubt::Spread { runs } => format!("The times vary too much to tell: about {runs} runs a side would settle it"),
        Doubt::OutsideSteps { share } => format!(
            "Work outside the steady steps changed by {} of all GPU time: --range steady compares the steps alone",
            change(share)
        ),
        Doubt::BetweenSteps { share } => {
            format!("The time between the marked steps changed by {} of a step", change(share))
        }
        Doubt::Unrecorded { share } => format!(
            "GPU work was not recorded for {} of a run, so without steady steps only single launches can be compared",
            percent(100.0 * share)
        ),
        Doubt::RunLength { share } => format!(
            "The number of launches changed by {}, which may be more work or only a longer run: compare runs of one \
             length, or name the step with --step",
            change(share)
        ),
    }
}

/// What was assumed of the noise between runs.
pub fn noise(comparison: &Comparison) -> String {
    let noise = comparison.noise;
    let share = |share: f64| percent(100.0 * share);
    let mut figures =
        Vec::from_iter(comparison.has_gpu_work().then(|| format!("{} in GPU time", share(noise.in_gpu_time()))));
    if comparison.step.is_some() || figures.is_empty() {
        figures.push(format!(
            "{} in {}",
            share(noise.in_step()),
            if comparison.step.is_some() { "the step" } else { "time" }
        ));
    }
    let evidence = if comparison.step.is_some() { noise.step } else { noise.gpu_time };
    let device = if noise.is_on_processor { "assumed for a processor" } else { "assumed for a GPU" };
    let sources = [
        (noise.assumed, device),
        (evidence.host, "assumed for waiting on the host"),
        (evidence.drift, "seen between steps"),
        (noise.clocks, "seen between the clocks"),
    ];
    let notable = sources.into_iter().filter(|&(size, _)| size >= NOTABLE_NOISE);
    let sources: Vec<String> = notable.map(|(size, source)| format!("{} {source}", share(size))).collect();
    let basis = if comparison.runs_a_side() > 1 { "Beside the runs' own spread" } else { "With one run a side" };
    format!("{basis}, unchanged runs are taken to differ by {}, which combines {}", list(&figures), list(&sources))
}

/// Why a gate passed or failed.
pub fn judgement(gate: &Gate, outcome: Outcome, comparison: &Comparison) -> String {
    let subject = match &gate.guarded {
        Guarded::GpuTime => subject(comparison),
        Guarded::Step => "The step's length".into(),
        Guarded::Metric(name) => name.clone(),
    };
    let limit = change(gate.limit);
    match outcome {
        Outcome::Beyond(size) => format!("{subject} changed by {}, beyond the limit of {limit}", change(size)),
        Outcome::Within(size) => format!("{subject} changed by {}, within the limit of {limit}", change(size)),
        Outcome::Unclear(why) => format!("{subject} cannot be judged. {}", doubt(why)),
        Outcome::Missing if gate.guarded == Guarded::Step => {
            format!("{subject} cannot be judged: the runs have no like steps. Name what marks one with --step")
        }
        Outcome::Missing => format!("{subject} cannot be judged: there is too little data"),
    }
}
