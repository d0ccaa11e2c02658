//! Why kernels stall, in sentences and tables.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use kernscope_formats::Kind;

use super::Word;
use super::kernel_names::shorten;
use super::names::{Naming, printable};
use super::table::{Cell, Heading, Table};
use super::units::{counted, percent};
use crate::analysis::Run;
use crate::analysis::stalls::{KernelStalls, Line, Reason, Samples, Share, Shares, Source, StallShift, Wait};

/// Reasons below this many percent are left out of what people read.
pub const LEAST_SHOWN: f64 = 0.5;
/// With fewer samples than this, a share is known only to within some ten points.
const FEW_SAMPLES: u64 = 100;
const TAB: &str = "    ";

impl Word for Wait {
    fn word(self) -> &'static str {
        match self {
            Self::Memory => "memory",
            Self::OtherWarps => "other warps",
            Self::Arithmetic => "arithmetic",
            Self::Instructions => "instructions",
            Self::Scheduler => "the scheduler",
            Self::Other => "other",
            Self::Issuing => "issuing",
        }
    }
}

/// For programs.
pub fn key(wait: Wait) -> &'static str {
    match wait {
        Wait::OtherWarps => "other_warps",
        Wait::Scheduler => "scheduler",
        _ => wait.word(),
    }
}

/// Such as "waiting for memory".
pub fn title(wait: Wait) -> String {
    match wait {
        Wait::Other => "waiting for other reasons".into(),
        Wait::Issuing => wait.word().into(),
        _ => format!("waiting for {}", wait.word()),
    }
}

fn waits(wait: Wait) -> String {
    if wait == Wait::Other { "waits".into() } else { format!("waits for {}", wait.word()) }
}

pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// Such as `kernel.cu:24`.
pub fn place(line: &Line) -> String {
    format!("{}:{}", printable(file_name(&line.file)), line.number)
}

fn at(line: Option<&Line>) -> String {
    line.map(|line| format!(", at {}", place(line))).unwrap_or_default()
}

/// With `~` if it is rough.
pub fn share(kernel: &KernelStalls, share: Share) -> String {
    let is_rough = match kernel.source {
        Source::Samples { samples, .. } => samples < FEW_SAMPLES,
        Source::Counters { is_estimated } => is_estimated,
    };
    format!("{}{}", if is_rough { "~" } else { "" }, percent(share.percent))
}

pub fn interval(share: Share) -> String {
    share.interval.map(|(low, high)| format!("{low:.1} to {high:.1}")).unwrap_or_default()
}

/// Such as "waits for memory 95 % of the time, most of all at kernel.cu:24".
pub fn clause(kernel: &KernelStalls) -> Option<String> {
    let leading = kernel.shares.leading()?;
    let place = kernel.line_of(leading.wait).map(|line| format!(", most of all at {}", place(line)));
    Some(format!("{} {} of the time{}", waits(leading.wait), share(kernel, leading.share), place.unwrap_or_default()))
}

/// Such as "memory 95 %".
pub fn brief(kernel: &KernelStalls) -> String {
    let leading = kernel.shares.leading();
    leading.map(|leading| format!("{} {}", leading.wait.word(), share(kernel, leading.share))).unwrap_or_default()
}

/// Such as "now waits for memory 62 % of the time, up from 20, at kernel.cu:24".
pub fn shift(&StallShift { wait, base, new, line }: &StallShift<'_>) -> String {
    let direction = if new > base { "up" } else { "down" };
    format!("now {} {new:.0} % of the time, {direction} from {base:.0}{}", waits(wait), at(line))
}

/// What the shares rest on.
pub fn basis(kernel: &KernelStalls) -> String {
    match kernel.source {
        Source::Samples { samples, turns: 1 } => counted(samples, "sample"),
        Source::Samples { samples, turns } => format!("{} in {turns} turns", counted(samples, "sample")),
        Source::Counters { .. } if kernel.shares.waits.is_empty() => "counters that overlap".into(),
        Source::Counters { .. } => "counters".into(),
    }
}

/// What usually causes it, and what helps.
pub fn advice(reason: &Reason) -> String {
    format!("{} {}", reason.cause, reason.help).trim().into()
}

/// Why a kernel shows no lines or no text, and how to get them.
pub fn missing_source(kernel: &KernelStalls) -> Option<String> {
    const LINES: &str = "It has no line information: build it with `nvcc -lineinfo`. NVIDIA's libraries have none";
    match kernel.source {
        Source::Counters { .. } => None,
        _ if kernel.lines.is_empty() && kernel.addresses.iter().all(|address| address.instruction.is_empty()) => {
            Some(format!("{LINES}. With nvdisasm on the PATH, a recording keeps the leading kernels' instructions"))
        }
        _ if kernel.lines.is_empty() => Some(LINES.into()),
        _ if kernel.lines.iter().all(|line| line.text.is_none()) => {
            Some("The trace does not have these lines' text".into())
        }
        _ => Some(kernel.without_line())
            .filter(|&share| share >= LEAST_SHOWN)
            .map(|share| format!("{} of the samples are in code with no line", percent(share))),
    }
}

pub fn none_known(run: &Run) -> String {
    match run.trace.stall_turns().next() {
        Some(_) => format!("no turn of stall sampling in this range of {} found a kernel", run.title),
        None => format!("{} has no stall samples: record a CUDA program with --stalls", run.title),
    }
}

/// As elsewhere in the run. A kernel that ran only in turns has no name there.
pub fn short_names(run: &Run, kernels: &[Arc<KernelStalls>]) -> Vec<String> {
    let groups: HashMap<_, _> =
        run.trace.groups().filter(|group| group.kind == Kind::Kernel).map(|group| (group.name, group.id)).collect();
    let own = shorten(&Vec::from_iter(kernels.iter().map(|kernel| kernel.name.as_str())));
    let name = |(kernel, own): (&Arc<KernelStalls>, String)| {
        groups.get(kernel.name.as_str()).map_or(own, |&group| run.short_name(group).into_owned())
    };
    kernels.iter().zip(own).map(name).collect()
}

/// The places of those with `text` in their names: an exact name first, and then in their order.
pub fn matching(kernels: &[Arc<KernelStalls>], short_names: &[String], text: &str) -> Vec<usize> {
    let wanted = text.to_lowercase();
    let names = |place: usize| [kernels[place].name.as_str(), &short_names[place]];
    let found =
        (0..kernels.len()).filter(|&place| names(place).iter().any(|name| name.to_lowercase().contains(&wanted)));
    found.sorted_by_key(|&place| !names(place).contains(&text)).collect()
}

/// Each wait that has a reason worth showing, the largest first.
pub fn shown_waits(shares: &Shares) -> impl Iterator<Item = Wait> {
    let all = shares.waits.iter().map(|own| own.wait).chain(shares.reasons.iter().map(|own| own.reason.wait));
    all.unique_by(|&wait| wait as u8)
        .filter(|&wait| shares.reasons_of(wait).any(|own| own.share.percent >= LEAST_SHOWN))
}

pub fn kernels_table(kernels: &[Arc<KernelStalls>], short_names: &[String]) -> Table {
    let mut headings = Heading::all(&[("name", "kernel"), ("stall_samples", "samples")]);
    headings.extend(Wait::ALL.map(|wait| Heading::new(&format!("{}_percent", key(wait)), wait.word())));
    headings.push(Heading::new("hottest_line", "hottest line"));
    let row = |(kernel, short): (&Arc<KernelStalls>, &String)| {
        let mut cells = vec![
            Cell::Name { full: kernel.name.clone(), short: short.clone() },
            kernel.samples().map_or(Cell::Share(None), Cell::Count),
        ];
        cells.extend(Wait::ALL.map(|wait| Cell::Share(kernel.share_of(wait).map(|share| share.percent))));
        cells.push(Cell::Text(kernel.hottest_line().map(place).unwrap_or_default()));
        cells
    };
    Table { headings, rows: kernels.iter().zip(short_names).map(row).collect() }
}

/// The waits in plain words, each above its vendor's reasons.
pub fn reasons_table(kernel: &KernelStalls) -> Table {
    let row = |name: String, share: Option<Share>| {
        vec![
            Cell::Text(name),
            Cell::Share(share.map(|share| share.percent)),
            Cell::Text(share.map(interval).unwrap_or_default()),
        ]
    };
    let mut rows = Vec::new();
    for wait in shown_waits(&kernel.shares) {
        rows.push(row(title(wait), kernel.shares.of_wait(wait)));
        let reasons = kernel.shares.reasons_of(wait).filter(|own| own.share.percent >= LEAST_SHOWN);
        rows.extend(reasons.map(|own| row(format!("  {}", own.reason.name), Some(own.share))));
    }
    Table { headings: ["warps' time", "share", "95 % interval"].map(Heading::plain).into(), rows }
}

/// A line of source or an address, as it is listed.
pub struct Listed<'a> {
    /// Set where a file begins.
    pub file: Option<&'a str>,
    /// Whether lines were left out before it.
    pub follows_gap: bool,
    /// Its number or its offset.
    pub label: String,
    pub text: String,
    pub samples: &'a Samples,
}

/// The lines, or else the `most` hottest addresses in the order of the code.
pub fn listing(kernel: &KernelStalls, most: usize) -> Vec<Listed<'_>> {
    if kernel.lines.is_empty() {
        let hottest = kernel.addresses.iter().take(most).sorted_by_key(|address| address.offset);
        let listed = hottest.map(|address| Listed {
            file: None,
            follows_gap: false,
            label: format!("{:#06x}", address.offset),
            text: printable(&address.instruction).into_owned(),
            samples: &address.samples,
        });
        return listed.collect();
    }
    let files = kernel.lines.chunk_by(|one, next| one.file == next.file);
    let hottest_first =
        files.sorted_by_key(|lines| std::cmp::Reverse(lines.iter().map(|line| line.samples.count).max()));
    hottest_first.flat_map(listing_of_file).collect()
}

fn listing_of_file(lines: &[Line]) -> Vec<Listed<'_>> {
    let texts = Vec::from_iter(lines.iter().map(|line| line.text.as_deref().unwrap_or_default().replace('\t', TAB)));
    let indent = texts.iter().filter_map(|text| text.find(|c| c != ' ')).min().unwrap_or(0);
    let listed = lines.iter().zip(texts).enumerate().map(|(index, (line, text))| Listed {
        file: (index == 0).then_some(line.file.as_str()),
        follows_gap: index > 0 && lines[index - 1].number + 1 < line.number,
        label: line.number.to_string(),
        text: printable(text.get(indent..).unwrap_or_default()).into_owned(),
        samples: &line.samples,
    });
    listed.collect()
}

/// Such as "long_scoreboard 93 %, drain 4 %".
pub fn leading_reasons(samples: &Samples, most: usize) -> String {
    let leading = samples.shares.reasons.iter().filter(|own| own.share.percent >= LEAST_SHOWN).take(most);
    leading.map(|own| format!("{} {:.0} %", printable(&own.reason.name), own.share.percent)).join(", ")
}

/// For a script: each line or address, with a column for each reason.
pub fn places_table(kernel: &KernelStalls) -> Table {
    let mut headings = Vec::from(["file", "line", "offset", "text", "samples", "percent"].map(Heading::plain));
    headings.extend(kernel.shares.reasons.iter().map(|own| Heading::plain(&own.reason.name)));
    let row = |place: [Cell; 4], samples: &Samples| {
        let of_reason = |reason: &Reason| {
            let own = samples.shares.reasons.iter().find(|own| *own.reason == *reason);
            Cell::Share(Some(own.map_or(0.0, |own| own.share.percent)))
        };
        let figures = [Cell::Count(samples.count), Cell::Share(Some(samples.percent))];
        place.into_iter().chain(figures).chain(kernel.shares.reasons.iter().map(|own| of_reason(&own.reason))).collect()
    };
    let none = || Cell::Share(None);
    let rows = if kernel.lines.is_empty() {
        let place = |offset, text| [none(), none(), Cell::Count(offset), Cell::text(text)];
        kernel.addresses.iter().map(|own| row(place(own.offset, &own.instruction), &own.samples)).collect()
    } else {
        let text = |line: &Line| line.text.as_ref().map_or_else(none, Cell::text);
        let place = |line: &Line| [Cell::text(&line.file), Cell::Count(line.number.into()), none(), text(line)];
        kernel.lines.iter().filter(|line| line.samples.count > 0).map(|line| row(place(line), &line.samples)).collect()
    };
    Table { headings, rows }
}
