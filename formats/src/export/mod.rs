//! Writes a trace for other tools.

use serde_json::{Map, json};

use crate::{CounterId, Meaning, Number, Span, TimeRange, Trace, Value};

/// A span's launch shape and arguments, under the names that PyTorch's traces use.
///
/// JSON has no infinity or NaN, so those become text.
pub fn args_json(span: Span<'_>) -> Map<String, serde_json::Value> {
    let shape = span.shape();
    let shape = [
        ("grid", json!(shape.grid)),
        ("block", json!(shape.block)),
        ("global size", json!(shape.work_items)),
        ("registers per thread", json!(shape.registers)),
        ("shared memory", json!(shape.shared_bytes)),
    ];
    let args = span.args().map(|(key, value)| match value {
        Value::Bool(value) => (key, json!(value)),
        Value::Number(number) if number.to_f64().is_finite() => (key, json!(number)),
        Value::Json(text) => (key, serde_json::from_str(text).unwrap_or_else(|_| json!(text))),
        value => (key, json!(value.to_string())),
    });
    shape
        .into_iter()
        .filter(|(_, value)| !value.is_null())
        .chain(args)
        .map(|(key, value)| (key.to_owned(), value))
        .collect()
}

/// A counter's samples, and for a level also the gaps, which have no value.
pub fn samples_and_gaps(trace: &Trace, id: CounterId) -> impl Iterator<Item = (TimeRange, Option<Number>)> {
    let (samples, is_level) = (trace.samples(id), trace.counter(id).meaning == Meaning::Level);
    let next_starts = samples.iter().skip(1).map(|next| next.range.start).chain([trace.range().end]);
    samples.iter().zip(next_starts).flat_map(move |(sample, next)| {
        let gap = (is_level && sample.range.end < next).then(|| (TimeRange::new(sample.range.end, next), None));
        std::iter::once((sample.range, Some(sample.value))).chain(gap)
    })
}
