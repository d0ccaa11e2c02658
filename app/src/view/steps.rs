//! Steps, phases and the steady state, as rows and sentences.

use itertools::Itertools;
use kernscope_formats::{Nanos, Warning};

use super::Word;
use super::names::{elide, printable};
use super::summary::{split_cells, split_headings};
use super::table::{Cell, Heading, Table};
use super::units::{count, counted, time};
use crate::analysis::Run;
use crate::analysis::steps::Source;
use crate::analysis::summary::{Phase, PhaseKind, Steady, Step, Steps, Summary};

pub const NONE: &str = "There are no steps: none are marked, and the launches do not repeat";

impl Word for PhaseKind {
    fn word(self) -> &'static str {
        match self {
            Self::StartUp => "start-up",
            Self::WarmUp => "warm-up",
            Self::Steady => "steady",
            Self::Steps => "steps",
            Self::End => "end",
        }
    }
}

/// What one is called.
pub fn noun(steps: &Steps) -> &str {
    steps.name.as_deref().unwrap_or("step")
}

/// `ProfilerStep#12` names itself, and `round` gets its number.
pub fn title(run: &Run, steps: &Steps, step: &Step) -> String {
    match step.span.map(|span| run.trace.span(span).name()) {
        Some(name) if name != noun(steps) => name.into(),
        Some(name) => format!("{name} {}", step.number),
        None => format!("step {}", step.number),
    }
}

/// How the steps were found.
pub fn source(steps: &Steps) -> String {
    match steps.source {
        Source::Marked => format!("marked by {}", printable(&elide(noun(steps), 60))),
        Source::Inferred => "inferred from the launches".into(),
    }
}

pub fn headings() -> Vec<Heading> {
    let own = Heading::all(&[("name", "step"), ("length_ns", "length"), ("against_median", "against median")]);
    [own, split_headings(), Heading::all(&[("host_ns", "on the host"), ("start_ns", "start")])].concat()
}

/// Starts count from `origin`. A step whose kernels were lost has no figures of the GPU.
pub fn cells(run: &Run, steps: &Steps, step: &Step, origin: Nanos) -> Vec<Cell> {
    let title = title(run, steps, step);
    let own = if step.is_whole() {
        [Cell::Text(title), Cell::Nanos(step.length()), Cell::Change(step.against(steps.median))]
    } else {
        let why = if step.has_hole { "not all recorded" } else { "kernels lost" };
        [Cell::Text(format!("{title} ({why})")), Cell::MeanNanos(None), Cell::Change(None)]
    };
    let on_host = step.on_host.map_or(Cell::MeanNanos(None), |range| Cell::Nanos(range.duration()));
    let split = split_cells(step.split.filter(|_| step.is_whole()));
    own.into_iter().chain(split).chain([on_host, Cell::Nanos(step.range.start - origin)]).collect()
}

/// The worst of all the steps, and how they were found.
pub fn sentence(run: &Run, steps: &Steps) -> String {
    let whole = steps.all.len() - steps.lost.len();
    let found = match (steps.worst.zip(steps.median), steps.too_many) {
        (Some((worst, median)), _) => worst_of(whole, "step", &title(run, steps, &worst), worst, median),
        (_, Some(many)) => format!("{} steps are too many to list: choose a shorter range", count(many)),
        _ => "No whole step lies in this range".into(),
    };
    with_frames(format!("{found}. Steps are {}", source(steps)), steps)
}

fn with_frames(sentence: String, steps: &Steps) -> String {
    std::iter::once(sentence).chain(steps.frames.as_ref().map(super::frames::sentences)).join(". ")
}

/// The worst of the steady ones.
pub fn steady_worst(run: &Run, steps: &Steps, steady: &Steady) -> String {
    let worst = worst_of(steady.steps, "steady step", &title(run, steps, &steady.worst), steady.worst, steady.median);
    with_frames(worst, steps)
}

fn worst_of(among: usize, noun: &str, title: &str, worst: Step, median: f64) -> String {
    let named = format!("{}: {}", printable(title), time(worst.length() as f64));
    match among {
        1 => format!("The only {noun} is {named}"),
        _ => format!("The worst of {} is {named}, against a median of {}", counted(among as u64, noun), time(median)),
    }
}

pub fn steady_sentence(steps: &Steps, steady: &Steady) -> String {
    format!(
        "A steady step takes {}, over {} {}",
        time(steady.mean),
        counted(steady.steps as u64, "step"),
        source(steps)
    )
}

/// What the steady state leaves out, if anything.
pub fn left_out(steps: &Steps) -> Option<String> {
    let part = |kind: PhaseKind| {
        let phases = || steps.phases.iter().filter(move |phase| phase.kind == kind);
        let length = time(phases().map(|phase| phase.range.duration() as f64).sum1()?);
        let count = phases().map(|phase| phase.steps as u64).sum();
        Some(match kind {
            PhaseKind::StartUp => format!("{length} of start-up"),
            PhaseKind::WarmUp => format!("{} ({length})", counted(count, "warm-up step")),
            PhaseKind::End => format!("{length} after the last step"),
            _ => format!("{} ({length})", counted(count, "other step")),
        })
    };
    let kinds = [PhaseKind::StartUp, PhaseKind::WarmUp, PhaseKind::Steps, PhaseKind::End];
    let parts: Vec<String> = kinds.into_iter().filter_map(part).collect();
    (!parts.is_empty()).then(|| format!("Left out: {}", super::list(&parts)))
}

/// Starts count from `origin`.
pub fn phases_table(phases: &[Phase], origin: Nanos) -> Table {
    let cells = |phase: &Phase| {
        vec![
            Cell::text(phase.kind.word()),
            Cell::Nanos(phase.range.start - origin),
            Cell::Nanos(phase.range.duration()),
            Cell::Count(phase.steps as u64),
            Cell::MeanNanos(phase.mean),
        ]
    };
    let headings = [
        ("name", "phase"),
        ("start_ns", "start"),
        ("length_ns", "length"),
        ("steps", "steps"),
        ("mean_ns", "mean step"),
    ];
    Table { headings: Heading::all(&headings), rows: phases.iter().map(cells).collect() }
}

/// The run's own warnings, and one for the steps whose kernels were lost.
pub fn warnings(run: &Run, summary: &Summary) -> Vec<Warning> {
    run.trace.warnings().iter().cloned().chain(loss(run, summary)).collect()
}

pub fn loss(run: &Run, summary: &Summary) -> Option<Warning> {
    let steps = summary.steps.as_ref()?;
    let lost: Vec<&Step> = steps.lost.iter().filter(|step| !step.has_hole).collect();
    let first = title(run, steps, lost.first()?);
    let launches = lost.iter().map(|step| step.lost_launches).sum();
    let have = if launches == 1 { "1 launch has".into() } else { format!("{} launches have", count(launches)) };
    let place = match lost.len() {
        1 => format!("{first}, so that step is"),
        many => format!("{many} steps, first {first}, so those are"),
    };
    let message = format!("{have} no kernels in {place} left out: the kernels were lost, and the GPU was not idle");
    Some(Warning::new("step_kernels_lost", launches, message))
}
