//! `kernscope dump`

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use kernscope_formats::{CounterId, Kind, Meaning, Span, Stack, Status, Trace, TrackId, Unrecorded, export};
use serde_json::{Map, Value, json};

use super::console;
use crate::analysis::host_details::host_details;
use crate::load;

/// Print every event, as JSON Lines
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kernscope dump run.kscope | jq 'select(.kind == \"kernel\") | .dur_ns'")]
pub struct Args {
    /// Files or folders that are the parts of one run
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Print only what the run tells of its host and user, which `convert --without-host-details` leaves out
    #[arg(long)]
    host_details: bool,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let trace = console::with_progress(|progress| load::trace(&args.inputs, progress))?;
    console::warn(trace.warnings());
    if args.host_details {
        let details = console::with_progress(|progress| host_details(&trace, progress))?;
        console::print(|out| details.iter().try_for_each(|detail| line(&json!(detail), out)))?;
        return Ok(ExitCode::SUCCESS);
    }
    console::print(|out| {
        for lane in trace.lanes() {
            let track = trace.track_path(lane.track);
            lane.spans.iter().try_for_each(|span| line(&span_json(&trace, span, &track, lane.depth), out))?;
        }
        trace.links().try_for_each(|(from, to)| line(&json!({ "type": "link", "from": from, "to": to }), out))?;
        trace.stacks().try_for_each(|stack| line(&stack_json(stack), out))?;
        trace.track_ids().try_for_each(|id| host_samples(&trace, id, out))?;
        trace.unrecorded().try_for_each(|stretch| line(&unrecorded_json(&trace, stretch), out))?;
        stall_samples(&trace, out)?;
        trace.counter_ids().try_for_each(|id| samples(&trace, id, out))
    })?;
    Ok(ExitCode::SUCCESS)
}

fn line(event: &Value, out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer(&mut *out, event)?;
    out.write_all(b"\n")
}

fn span_json(trace: &Trace, span: Span<'_>, track: &str, depth: Option<u32>) -> Value {
    let range = span.range();
    let name = span.name();
    let id = span.id();
    let args = export::args_json(span);
    let mut event = if span.kind() == Kind::Marker {
        json!({ "type": "marker", "track": track, "name": name, "time_ns": range.start, "scope": span.scope().name(), "id": id, "args": args })
    } else {
        json!({
            "type": "span", "kind": span.kind().name(), "track": track, "name": name,
            "start_ns": (span.status() != Status::NoStart).then_some(range.start), "dur_ns": range.duration(),
            "depth": depth, "id": id, "finished": span.status().has_duration(), "args": args,
        })
    };
    if !span.category().is_empty() {
        event["category"] = json!(span.category());
    }
    if span.route().is_known() {
        event["route"] = json!(span.route());
    }
    if let Some(stack) = span.stack() {
        event["stack"] = json!(stack.id());
    }
    let values: Map<String, Value> =
        span.values().map(|(id, value)| (trace.counter(id).name.clone(), json!(value))).collect();
    if !values.is_empty() {
        event["counters"] = values.into();
    }
    event
}

fn stack_json(stack: Stack<'_>) -> Value {
    let frame = stack.frame();
    let known = |text: &str| json!(Some(text).filter(|text| !text.is_empty()));
    json!({
        "type": "stack", "id": stack.id(), "parent": stack.parent().map(Stack::id), "kind": frame.kind,
        "function": known(frame.function), "file": known(frame.file), "line": frame.line,
        "library": known(frame.library), "own": frame.is_own,
    })
}

fn host_samples(trace: &Trace, id: TrackId, out: &mut dyn Write) -> io::Result<()> {
    let track = trace.track_path(id);
    trace.host_samples(id).iter().try_for_each(|sample| {
        let event = json!({
            "type": "host_sample", "track": track, "start_ns": sample.range.start, "dur_ns": sample.range.duration(),
            "state": sample.state, "stack": sample.stack,
        });
        line(&event, out)
    })
}

fn stall_samples(trace: &Trace, out: &mut dyn Write) -> io::Result<()> {
    for (id, turn) in trace.stall_turns() {
        for sample in trace.address_samples(id) {
            let address = trace.code_address(sample.address);
            let event = json!({
                "type": "stall_sample", "start_ns": turn.range.start, "dur_ns": turn.range.duration(), "device": turn.device,
                "kernel": address.kernel, "offset": address.offset, "file": address.line.map(|_| address.file),
                "line": address.line, "reason": trace.text(sample.reason), "count": sample.count,
            });
            line(&event, out)?;
        }
    }
    Ok(())
}

fn unrecorded_json(trace: &Trace, Unrecorded { range, process, .. }: Unrecorded) -> Value {
    let track = process.map(|process| trace.track_path(process));
    json!({ "type": "unrecorded", "track": track, "start_ns": range.start, "dur_ns": range.duration() })
}

fn samples(trace: &Trace, id: CounterId, out: &mut dyn Write) -> io::Result<()> {
    let counter = trace.counter(id);
    let mut event = json!({ "type": "sample", "counter": counter.name, "time_ns": 0, "value": null });
    let owner = [
        ("track", json!(counter.track.map(|track| trace.track_path(track)))),
        ("device", json!(counter.device)),
        ("instance", json!(counter.instance)),
    ];
    owner.into_iter().filter(|(_, value)| !value.is_null()).for_each(|(key, value)| event[key] = value);
    for (range, value) in export::samples_and_gaps(trace, id) {
        event["time_ns"] = json!(range.start);
        event["value"] = json!(value);
        if counter.meaning != Meaning::Level {
            event["dur_ns"] = json!(range.duration());
        }
        line(&event, out)?;
    }
    Ok(())
}
