//! Opens bytes as a trace, and prints its parts in forms that are short to compare.

#![allow(dead_code, clippy::unwrap_used)]

pub mod protobuf;

use std::path::{Path, PathBuf};

use kernscope_formats::import::{Options, load};
use kernscope_formats::*;

pub fn try_open(bytes: &[u8]) -> Result<Trace> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    load(&[file.path().to_owned()], &Options::default())
}

pub fn open(bytes: &[u8]) -> Trace {
    try_open(bytes).unwrap()
}

pub fn refusal(bytes: &[u8]) -> String {
    try_open(bytes).err().unwrap().to_string()
}

pub fn events(list: &str) -> Trace {
    open(format!(r#"{{"traceEvents":[{list}]}}"#).as_bytes())
}

pub fn corpus_path(name: &str) -> PathBuf {
    Path::new(&std::env::var_os("KERNSCOPE_CORPUS").expect("KERNSCOPE_CORPUS names the data folder")).join(name)
}

pub fn corpus(name: &str) -> Trace {
    load(&[corpus_path(name)], &Options::default()).unwrap()
}

pub fn by_start(trace: &Trace) -> Vec<Span<'_>> {
    let mut spans: Vec<Span<'_>> = trace.spans().collect();
    spans.sort_by_key(|span| (span.range().start, -span.range().end, span.depth()));
    spans
}

/// `track name start+duration`, in time order.
pub fn spans(trace: &Trace) -> Vec<String> {
    let print = |span: Span<'_>| {
        format!("{} {} {}+{}", trace.track_path(span.track()), span.name(), span.range().start, span.range().duration())
    };
    by_start(trace).into_iter().map(print).collect()
}

pub fn named<'a>(trace: &'a Trace, name: &str) -> Span<'a> {
    trace.spans().find(|span| span.name() == name).unwrap_or_else(|| panic!("no {name:?} in {:?}", spans(trace)))
}

pub fn args(span: Span<'_>) -> String {
    span.args().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(" ")
}

/// `cause>effect`, sorted.
pub fn links(trace: &Trace) -> Vec<String> {
    let mut links: Vec<String> =
        trace.links().map(|(from, to)| format!("{}>{}", trace.span(from).name(), trace.span(to).name())).collect();
    links.sort();
    links
}

pub fn counter(trace: &Trace, name: &str) -> CounterId {
    trace.counter_ids().find(|&id| trace.counter(id).name == name).unwrap_or_else(|| panic!("no counter {name:?}"))
}

/// `start..end value`.
pub fn samples(trace: &Trace, name: &str) -> Vec<String> {
    let samples = trace.samples(counter(trace, name)).iter();
    samples.map(|sample| format!("{}..{} {}", sample.range.start, sample.range.end, sample.value)).collect()
}

pub fn warnings(trace: &Trace) -> Vec<(&str, u64)> {
    trace.warnings().iter().map(|warning| (&*warning.code, warning.count)).collect()
}

pub fn count(trace: &Trace, kind: Kind) -> u64 {
    trace.groups().filter(|group| group.kind == kind).map(|group| group.count).sum()
}
