//! What `source` prints, and what a kernel's row says of its stalls.

use kernscope_formats::Warning;
use serde::Serialize;

use super::ByName;
use crate::analysis::stalls::{KernelStalls, Samples, Shares, Source};
use crate::view::stalls::{clause, key, place};

#[derive(Serialize)]
pub struct SourceJson<'a> {
    kernels: Vec<KernelJson<'a>>,
    warnings: &'a [Warning],
}

#[derive(Serialize)]
struct KernelJson<'a> {
    name: &'a str,
    #[serde(flatten)]
    stalls: StallsJson<'a>,
    lines: Vec<LineJson<'a>>,
    addresses: Vec<AddressJson<'a>>,
}

#[derive(Serialize)]
pub struct StallsJson<'a> {
    stalls: ByName<'a, f64>,
    stall_samples: Option<u64>,
    stall_basis: &'static str,
    stall_intervals: ByName<'a, (f64, f64)>,
    stall_groups: ByName<'a, f64>,
    stall_sentence: Option<String>,
    hottest_line: Option<String>,
}

#[derive(Serialize)]
struct LineJson<'a> {
    file: &'a str,
    line: u32,
    text: Option<&'a str>,
    #[serde(flatten)]
    samples: SamplesJson<'a>,
}

#[derive(Serialize)]
struct AddressJson<'a> {
    offset: u64,
    instruction: Option<&'a str>,
    #[serde(flatten)]
    samples: SamplesJson<'a>,
}

#[derive(Serialize)]
struct SamplesJson<'a> {
    samples: u64,
    percent: f64,
    stalls: ByName<'a, f64>,
}

fn by_reason(shares: &Shares) -> ByName<'_, f64> {
    ByName(shares.reasons.iter().map(|own| (own.reason.name.as_str(), own.share.percent)).collect())
}

impl<'a> SourceJson<'a> {
    pub fn new(kernels: impl Iterator<Item = &'a KernelStalls>, warnings: &'a [Warning]) -> Self {
        Self { kernels: kernels.map(KernelJson::new).collect(), warnings }
    }
}

impl<'a> KernelJson<'a> {
    fn new(kernel: &'a KernelStalls) -> Self {
        let lines = kernel.lines.iter().map(|line| LineJson {
            file: &line.file,
            line: line.number,
            text: line.text.as_deref(),
            samples: SamplesJson::new(&line.samples),
        });
        let addresses = kernel.addresses.iter().map(|address| AddressJson {
            offset: address.offset,
            instruction: Some(address.instruction.as_str()).filter(|text| !text.is_empty()),
            samples: SamplesJson::new(&address.samples),
        });
        Self {
            name: &kernel.name,
            stalls: StallsJson::new(kernel),
            lines: lines.collect(),
            addresses: addresses.collect(),
        }
    }
}

impl<'a> StallsJson<'a> {
    pub fn new(kernel: &'a KernelStalls) -> Self {
        let Shares { reasons, waits } = &kernel.shares;
        let intervals = reasons.iter().filter_map(|own| Some((own.reason.name.as_str(), own.share.interval?)));
        Self {
            stalls: by_reason(&kernel.shares),
            stall_samples: kernel.samples(),
            stall_basis: match kernel.source {
                Source::Samples { .. } => "samples",
                Source::Counters { is_estimated: false } => "counters",
                Source::Counters { is_estimated: true } => "estimated_counters",
            },
            stall_intervals: ByName(intervals.collect()),
            stall_groups: ByName(waits.iter().map(|own| (key(own.wait), own.share.percent)).collect()),
            stall_sentence: clause(kernel).map(|clause| format!("It {clause}")),
            hottest_line: kernel.hottest_line().map(place),
        }
    }
}

impl<'a> SamplesJson<'a> {
    fn new(samples: &'a Samples) -> Self {
        Self { samples: samples.count, percent: samples.percent, stalls: by_reason(&samples.shares) }
    }
}
