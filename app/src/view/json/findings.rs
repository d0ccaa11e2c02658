//! What `explain` prints.

use kernscope_formats::{Nanos, Warning};
use serde::Serialize;

use crate::analysis::Run;
use crate::analysis::findings::{Explanation, Finding, NotChecked, Replayed, Shift};
use crate::analysis::replay::Part;
use crate::view::Word;
use crate::view::findings::{Wording, needs, warnings};

#[derive(Serialize)]
pub struct ExplanationJson<'a> {
    step_ns: Option<Nanos>,
    findings: Vec<FindingJson<'a>>,
    not_checked: Vec<NotCheckedJson>,
    critical_path: Option<CriticalPathJson>,
    what_if_ns: Option<Nanos>,
    warnings: Vec<Warning>,
}

#[derive(Serialize)]
struct FindingJson<'a> {
    code: &'static str,
    saves_ns: Nanos,
    saves_in_turn_ns: Nanos,
    title: &'static str,
    evidence: String,
    advice: &'static str,
    #[serde(rename = "where")]
    place: Option<String>,
    kernels: Vec<&'a str>,
    start_ns: Nanos,
    end_ns: Nanos,
}

#[derive(Serialize)]
struct NotCheckedJson {
    code: &'static str,
    needs: &'static str,
}

#[derive(Serialize)]
struct CriticalPathJson {
    gpu_work_ns: Nanos,
    launching_ns: Nanos,
    input_ns: Nanos,
    host_work_ns: Nanos,
    latency_ns: Nanos,
    display_ns: Nanos,
}

/// By their codes.
#[derive(Serialize)]
pub struct ShiftJson {
    appeared: Vec<&'static str>,
    went_away: Vec<&'static str>,
}

impl ShiftJson {
    pub fn new(shift: &Shift) -> Self {
        let codes = |findings: &[Finding]| findings.iter().map(|finding| finding.code.word()).collect();
        Self { appeared: codes(&shift.appeared), went_away: codes(&shift.went_away) }
    }
}

fn whole(nanos: f64) -> Nanos {
    nanos.round() as Nanos
}

impl<'a> ExplanationJson<'a> {
    pub fn new(run: &'a Run, explanation: &Explanation) -> Self {
        let replayed = explanation.replayed.as_ref();
        let findings = explanation.findings.iter().zip(Wording::all(run, explanation));
        let not_checked = |rule: &NotChecked| NotCheckedJson { code: rule.code.word(), needs: needs(rule.needs) };
        Self {
            step_ns: replayed.filter(|replayed| replayed.window.steps.is_some()).map(|replayed| whole(replayed.length)),
            findings: findings.map(|(finding, words)| FindingJson::new(run, finding, words)).collect(),
            not_checked: explanation.not_checked.iter().map(not_checked).collect(),
            critical_path: replayed.map(CriticalPathJson::new),
            what_if_ns: replayed.and_then(|replayed| replayed.what_if).map(whole),
            warnings: warnings(run, explanation),
        }
    }
}

impl<'a> FindingJson<'a> {
    fn new(run: &'a Run, finding: &Finding, words: Wording) -> Self {
        Self {
            code: finding.code.word(),
            saves_ns: whole(finding.saves),
            saves_in_turn_ns: whole(finding.saves_in_turn),
            title: words.title,
            evidence: words.evidence,
            advice: words.advice,
            place: words.place,
            kernels: finding.evidence.kernels.iter().map(|&kernel| run.trace.group(kernel).name).collect(),
            start_ns: finding.evidence.example.start,
            end_ns: finding.evidence.example.end,
        }
    }
}

impl CriticalPathJson {
    fn new(replayed: &Replayed) -> Self {
        let time_in = |part: Part| whole(replayed.time_in(part));
        Self {
            gpu_work_ns: time_in(Part::Work),
            launching_ns: time_in(Part::Launching),
            input_ns: time_in(Part::Input),
            host_work_ns: time_in(Part::HostWork),
            latency_ns: time_in(Part::Latency),
            display_ns: time_in(Part::Display),
        }
    }
}
