//! The table of counters' values, in the words of `kernscope dump`.

use anyhow::{Error, Result, bail};
use arrow_array::{Float64Array, UInt64Array};
use kernscope::analysis::Run;
use kernscope_formats::export::samples_and_gaps;
use kernscope_formats::{CounterId, Meaning, Nanos, Number, Progress, SpanId, Status, TimeRange, Trace};

use crate::columns::{integers, plain, texts};
use crate::table::{Batches, Columns};

struct Row {
    counter: CounterId,
    start: Option<Nanos>,
    duration: Option<Nanos>,
    /// None starts a gap.
    value: Option<Number>,
    /// What it was measured for, if that is a single span.
    span: Option<SpanId>,
}

/// The values that overlap `range`, whole: the samples by counter and time, and then those of single spans.
pub fn table(run: &Run, range: TimeRange, names: Option<&[String]>, progress: &Progress) -> Result<Batches> {
    let trace = &*run.trace;
    names.into_iter().flatten().try_for_each(|name| require_counter(run, name))?;
    let is_wanted = |id: CounterId| names.is_none_or(|names| names.contains(&trace.counter(id).name));

    let samples = trace.counter_ids().filter(|&id| is_wanted(id)).flat_map(|counter| {
        let has_duration = trace.counter(counter).meaning != Meaning::Level;
        let inside = samples_and_gaps(trace, counter).filter(|(time, _)| time.overlaps(range));
        inside.map(move |(time, value)| Row {
            counter,
            start: Some(time.start),
            duration: has_duration.then(|| time.duration()),
            value,
            span: None,
        })
    });
    let spans = trace.lanes().flat_map(|lane| lane.spans.overlapping(range));
    let of_spans = spans.flat_map(|span| {
        span.values().map(move |(counter, value)| Row {
            counter,
            start: (span.status() != Status::NoStart).then(|| span.range().start),
            duration: Some(span.range().duration()),
            value: Some(value),
            span: Some(span.id()),
        })
    });
    Batches::new(samples.chain(of_spans.filter(|row| is_wanted(row.counter))), |rows| columns(trace, rows), progress)
}

fn require_counter(run: &Run, name: &str) -> Result<()> {
    if run.trace.counters().iter().any(|counter| counter.name == name) {
        return Ok(());
    }
    run.quantities.require(name).map_err(Error::msg)?;
    bail!("`{name}` is worked out from counters, so it has no samples: a report has its values")
}

fn columns(trace: &Trace, rows: &[Row]) -> Columns {
    let id = |row: &Row| row.counter;
    let counter = |row: &Row| trace.counter(row.counter);
    let exact = |row: &Row| row.value?.to_i128();
    let past_signed = |row: &Row| u64::try_from(exact(row)?).ok().filter(|&value| i64::try_from(value).is_err());
    vec![
        ("counter", texts(rows, id, |row| Some(&counter(row).name))),
        ("start_ns", integers(rows, |row| row.start)),
        ("dur_ns", integers(rows, |row| row.duration)),
        ("value", plain::<Float64Array, _, _>(rows, |row| row.value.map(Number::to_f64))),
        ("unit", texts(rows, id, |row| Some(&counter(row).unit))),
        ("meaning", texts(rows, id, |row| Some(counter(row).meaning.name()))),
        ("track", texts(rows, id, |row| Some(trace.track_path(counter(row).track?)))),
        ("device", integers(rows, |row| Some(counter(row).device?.0.into()))),
        ("instance", integers(rows, |row| counter(row).instance.map(i64::from))),
        ("span_id", integers(rows, |row| Some(row.span?.0 as i64))),
        ("value_int", integers(rows, |row| exact(row)?.try_into().ok())),
        ("value_uint", plain::<UInt64Array, _, _>(rows, past_signed)),
    ]
}
