//! The table of spans and markers, in the words of `kernscope dump`.

use anyhow::{Context, Result};
use arrow_array::{BooleanArray, LargeStringArray};
use itertools::Itertools;
use kernscope_formats::export::{args_json, stack_text};
use kernscope_formats::{Kind, Memory, Progress, Span, Stack, Status, TimeRange, Trace};

use crate::columns::{integers, plain, texts};
use crate::table::{Batches, Columns};

const KINDS: [Kind; 7] = [Kind::Kernel, Kind::Copy, Kind::Fill, Kind::Task, Kind::Call, Kind::Frame, Kind::Marker];

/// The spans that overlap `range`, whole, by track and depth and then by time.
pub fn table(trace: &Trace, range: TimeRange, kinds: Option<&[String]>, progress: &Progress) -> Result<Batches> {
    let kinds: Option<Vec<Kind>> = kinds.map(|names| names.iter().map(|name| kind(name)).collect()).transpose()?;
    let is_wanted = |span: &Span<'_>| kinds.as_ref().is_none_or(|kinds| kinds.contains(&span.kind()));
    let spans = trace.lanes().flat_map(|lane| lane.spans.overlapping(range)).filter(is_wanted);
    Batches::new(spans, |spans| columns(trace, spans), progress)
}

fn kind(name: &str) -> Result<Kind> {
    let kind = KINDS.into_iter().find(|kind| kind.name() == name);
    kind.with_context(|| format!("`{name}` is not a kind of span: write {}", KINDS.map(Kind::name).iter().join(", ")))
}

fn columns(trace: &Trace, spans: &[Span<'_>]) -> Columns {
    let label = |span: &Span<'_>| span.label();
    let id = |span: Span<'_>| span.id().0 as i64;
    let is_span = |span: &Span<'_>| span.kind() != Kind::Marker;
    let memory = |memory: Memory| (memory != Memory::Unknown).then(|| memory.name());
    let args = |span: &Span<'_>| {
        let args = args_json(*span);
        (!args.is_empty()).then(|| serde_json::Value::Object(args).to_string())
    };
    vec![
        ("id", integers(spans, |&span| Some(id(span)))),
        ("kind", texts(spans, label, |span| Some(span.kind().name()))),
        ("name", texts(spans, label, |span| Some(span.name()))),
        ("start_ns", integers(spans, |span| (span.status() != Status::NoStart).then(|| span.range().start))),
        ("dur_ns", integers(spans, |span| is_span(span).then(|| span.range().duration()))),
        ("finished", plain::<BooleanArray, _, _>(spans, |span| is_span(span).then(|| span.status().has_duration()))),
        ("track", texts(spans, |span| span.track(), |span| Some(trace.track_path(span.track())))),
        ("device", integers(spans, |span| Some(trace.track_device(span.track())?.0.into()))),
        ("depth", integers(spans, |span| is_span(span).then(|| span.depth().into()))),
        ("category", texts(spans, label, |span| Some(span.category()))),
        ("launch_id", integers(spans, |span| span.launch().map(id))),
        ("from_memory", texts(spans, label, |span| memory(span.route().from))),
        ("to_memory", texts(spans, label, |span| memory(span.route().to))),
        ("stack", texts(spans, |span| span.stack().map(Stack::id), |span| span.stack().map(stack_text))),
        ("args", plain::<LargeStringArray, _, _>(spans, args)),
    ]
}
