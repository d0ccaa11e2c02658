//! Findings in words.

mod advice;
mod evidence;
mod needs;
pub mod page;

use kernscope_formats::{Nanos, TimeRange, Warning};

pub use self::needs::needs;
use super::names::{Naming, elide};
use super::origins::place;
use super::units::{percent, time};
use super::{Word, list};
use crate::analysis::Run;
use crate::analysis::findings::{Code, Detail, Explanation, Finding, Replayed, Shift, Throttle};
use crate::analysis::replay::{Input, Part};

/// The widest name of a kernel in a sentence.
const NAME_WIDTH: usize = 56;
/// Below this share of what a finding saves in its turn, what it saves alone is not the whole story.
const MOSTLY_ALONE: f64 = 0.8;
/// Replayed steps that differ from all steady ones by more than this share are said to.
const UNLIKE: f64 = 0.01;
/// Long enough for a few launches on each side of an example.
const LEAST_MARGIN: Nanos = 100_000;

impl Word for Code {
    fn word(self) -> &'static str {
        match self {
            Self::WaitingForInput => "waiting_for_input",
            Self::HostWork => "host_work",
            Self::LaunchBound => "launch_bound",
            Self::FrequentSyncs => "frequent_syncs",
            Self::PageableCopies => "pageable_copies",
            Self::AllocationInLoop => "allocation_in_loop",
            Self::TensorCoresUnused => "tensor_cores_unused",
            Self::FusableKernels => "fusable_kernels",
            Self::LayoutConversions => "layout_conversions",
            Self::TooFewBlocks => "too_few_blocks",
            Self::LowOccupancy => "low_occupancy",
            Self::ExposedCommunication => "exposed_communication",
            Self::SlowRank => "slow_rank",
            Self::Throttled => "throttled",
            Self::PipelineBuilds => "pipeline_builds",
        }
    }
}

impl Word for Part {
    fn word(self) -> &'static str {
        match self {
            Self::Work => "GPU work",
            Self::Launching => "launching",
            Self::Input => "waiting for input",
            Self::HostWork => "host work",
            Self::Latency => "latency",
            Self::Display => "display",
        }
    }
}

pub fn title(finding: &Finding) -> &'static str {
    match finding.evidence.detail {
        Detail::WaitingForInput { input: Input::Loader | Input::Workers } => "The GPU waits for the data loader",
        Detail::WaitingForInput { input: Input::Queue } => "The GPU idles while the host waits for a queue",
        Detail::WaitingForInput { input: Input::Wait } => "The GPU idles while the host sleeps or waits",
        Detail::HostWork { is_seen: true } => "The GPU idles while the host computes",
        Detail::HostWork { is_seen: false } => "The GPU idles while the host is busy elsewhere",
        Detail::LaunchBound { .. } => "Kernels are launched more slowly than they run",
        Detail::FrequentSyncs => "The host keeps waiting for the GPU",
        Detail::PageableCopies { is_stated: true, .. } => "Copies go through pageable memory",
        Detail::PageableCopies { is_stated: false, .. } => "Copies seem to go through pageable memory",
        Detail::AllocationInLoop => "Steady steps allocate and free device memory",
        Detail::TensorCoresUnused { .. } => "Matrix kernels leave the tensor cores idle",
        Detail::FusableKernels { .. } => "Chains of elementwise kernels could be fused",
        Detail::LayoutConversions => "Time goes to casts and transposes",
        Detail::TooFewBlocks { .. } => "A long kernel has too few blocks to fill the GPU",
        Detail::LowOccupancy { .. } => "A long kernel keeps too few warps on each core",
        Detail::ExposedCommunication => "The GPU computes nothing while it communicates",
        Detail::SlowRank { .. } => "The ranks wait for a slow one",
        Detail::Throttled { by: Throttle::Power, .. } => "The power limit holds the clock down",
        Detail::Throttled { by: Throttle::Heat, .. } => "Heat holds the clock down",
        Detail::Throttled { by: Throttle::Either, .. } => "Power or heat holds the clock down",
        Detail::PipelineBuilds => "Steady steps wait while pipelines are built",
        Detail::Hitches { .. } => "Building pipelines makes steps hitch",
    }
}

/// One finding. Text from the trace is not yet escaped.
pub struct Wording {
    pub title: &'static str,
    pub saving: String,
    pub evidence: String,
    pub advice: &'static str,
    /// Its line of code, or else its leading kernel.
    pub place: Option<String>,
}

impl Wording {
    /// For each finding, in order.
    pub fn all(run: &Run, explanation: &Explanation) -> Vec<Self> {
        let Some(replayed) = &explanation.replayed else { return Vec::new() };
        let word = |finding: &Finding| {
            let evidence = &finding.evidence;
            let line = evidence.line.zip(run.known_origins()).map(|(line, origins)| origins.get(line).frame());
            let kernels: Vec<String> = evidence
                .kernels
                .iter()
                .map(|&kernel| elide(&run.short_name(kernel), NAME_WIDTH).into_owned())
                .collect();
            let mut sentences = evidence::sentence(run, evidence, replayed);
            if !kernels.is_empty() && !matches!(evidence.detail, Detail::Throttled { .. }) {
                let lead = if kernels.len() == 1 { "The kernel is" } else { "The leading kernels are" };
                sentences += &format!(" {lead} {}.", list(&kernels));
                let stalls = run.stalls().of(run.trace.group(evidence.kernels[0]).name);
                let subject = if kernels.len() == 1 { "It" } else { "The first" };
                sentences.extend(
                    stalls
                        .and_then(|stalls| super::stalls::clause(stalls))
                        .map(|clause| format!(" {subject} {clause}.")),
                );
            }
            Self {
                title: title(finding),
                saving: saving(finding, replayed),
                evidence: sentences,
                advice: advice::advice(evidence.detail, explanation.framework),
                place: line.map(|line| place(line).into_owned()).or_else(|| kernels.into_iter().next()),
            }
        };
        explanation.findings.iter().map(word).collect()
    }

    /// Its title, with its place.
    pub fn heading(&self) -> String {
        self.place.as_ref().map_or(self.title.into(), |place| format!("{}, at {place}", self.title))
    }
}

/// To two digits, since a saving is known no better.
pub fn roughly(nanos: f64) -> String {
    let unit = 10_f64.powf((nanos.max(10.0).log10() - 1.0).floor());
    let shown = time((nanos / unit).round() * unit);
    match shown.split_once(' ') {
        Some((number, unit)) if number.contains('.') => format!("about {} {unit}", number.trim_end_matches('0')),
        _ => format!("about {shown}"),
    }
}

fn saving(finding: &Finding, replayed: &Replayed) -> String {
    let in_turn = format!("{} once the others are mended", roughly(finding.saves_in_turn));
    if finding.saves == 0.0 {
        return format!("nothing yet, but {in_turn}");
    }
    let alone = format!("{} ({:.0} %)", roughly(finding.saves), 100.0 * finding.saves / replayed.length);
    if finding.saves < MOSTLY_ALONE * finding.saves_in_turn { format!("{alone} now, and {in_turn}") } else { alone }
}

/// What a timeline shows of a finding: its example, with what comes before and after it.
pub fn example_view(finding: &Finding) -> TimeRange {
    let example = finding.evidence.example;
    let margin = (example.duration() / 3).max(LEAST_MARGIN);
    TimeRange::new(example.start.saturating_sub(margin), example.end.saturating_add(margin))
}

/// What was looked at, and whether anything was found.
pub fn headline(explanation: &Explanation) -> String {
    let Some(replayed) = &explanation.replayed else {
        return "There is no GPU work with real times here, so nothing could be checked.".into();
    };
    let length = time(replayed.length);
    let subject = match replayed.steady_mean {
        None if replayed.window.is_cut => format!("There are no steps, so this is about {length} of the GPU's time."),
        None => format!("There are no steps, so this is about all {length} of the GPU's time."),
        Some(mean) if replayed.window.is_cut => {
            format!("A steady step takes {}, and this is about {length} of them.", time(mean))
        }
        Some(mean) if (replayed.length - mean).abs() > UNLIKE * mean => {
            format!("A steady step takes {}, and {length} in the part that was replayed.", time(mean))
        }
        Some(mean) => format!("A steady step takes {}.", time(mean)),
    };
    let verdict = match explanation.findings.len() {
        0 if replayed.window.is_paced_by_display => "The display sets that pace, so nothing else would shorten it.",
        0 => "Nothing that was checked is worth fixing.",
        1 => "One thing is worth fixing.",
        _ => "Fix these, in this order.",
    };
    format!("{subject} {verdict}")
}

fn critical_path_sentence(replayed: &Replayed) -> String {
    let mut parts = Vec::from(Part::ALL.map(|part| (part, replayed.time_in(part))));
    parts.retain(|&(_, nanos)| nanos >= replayed.length / 200.0);
    parts.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    let share = |&(part, nanos): &(Part, f64)| format!("{} {}", percent(100.0 * nanos / replayed.length), part.word());
    format!("The critical path is {}.", list(&parts.iter().map(share).collect::<Vec<_>>()))
}

pub fn what_if_sentence(replayed: &Replayed) -> Option<String> {
    let length = replayed.what_if?;
    let subject = if replayed.window.steps.is_some() { "a step" } else { "it" };
    let change = super::units::change(length / replayed.length - 1.0);
    Some(format!("With the changes that you ask about, {subject} would take about {} ({change}).", time(length)))
}

/// A sentence for each finding that only one of two runs has.
pub fn shift_sentences(shift: &Shift) -> impl Iterator<Item = String> {
    let sentence = |what: &str, finding: &Finding| format!("{what}: {} ({}).", title(finding), finding.code.word());
    let appeared = shift.appeared.iter().map(move |finding| sentence("A finding appeared", finding));
    appeared.chain(shift.went_away.iter().map(move |finding| sentence("A finding went away", finding)))
}

/// The trace's own, and one if only a part of the range was replayed.
pub fn warnings(run: &Run, explanation: &Explanation) -> Vec<Warning> {
    let cut = explanation.replayed.as_ref().filter(|replayed| replayed.window.is_cut).map(|replayed| {
        let message = format!("only {} were replayed: choose another part with --range", time(replayed.length));
        Warning::new("replay_cut", 1, message)
    });
    run.trace.warnings().iter().cloned().chain(cut).collect()
}
