//! Perfetto's own 45 diff tests. Each compares the columns of the expected rows that the model also has.

mod importing;

use importing::protobuf::*;
use importing::*;
use kernscope_formats::*;

const NULL: &str = "[NULL]";

macro_rules! row {
    ($($cell:expr),*) => { vec![$($cell.to_string()),*] };
}

type Rows = Vec<Vec<String>>;

fn case_file(case: &str, extension: &str) -> Vec<u8> {
    let folder = if case.starts_with("gpu") { "graphics" } else { "track_event" };
    std::fs::read(corpus_path(&format!("perfetto/perfetto-diff-tests/{folder}/{case}.{extension}"))).expect(case)
}

fn trace_of(case: &str) -> Trace {
    open(&case_file(case, "pftrace"))
}

/// The named columns of the expected rows, sorted.
fn expected(case: &str, columns: &str) -> Rows {
    let text = String::from_utf8_lossy(&case_file(case, "expected.txt")).into_owned();
    let mut table = csv::Reader::from_reader(text.split_once("# result\n").expect(case).1.as_bytes());
    let header = table.headers().expect(case).clone();
    let position = |name| header.iter().position(|column| column == name).expect(name);
    let positions: Vec<usize> = columns.split(' ').map(position).collect();
    sorted(table.records().flatten().map(|record| positions.iter().map(|&at| record[at].to_owned()).collect()))
}

fn sorted(rows: impl IntoIterator<Item = Vec<String>>) -> Rows {
    let mut rows: Rows = rows.into_iter().collect();
    rows.sort();
    rows
}

fn check(cases: &str, columns: &str, rows: impl Fn(&Trace) -> Rows) {
    for case in cases.split_whitespace() {
        assert_eq!(sorted(rows(&trace_of(case))), expected(case, columns), "{case}");
    }
}

fn or_null(text: &str) -> &str {
    if text.is_empty() { NULL } else { text }
}

fn arg(span: Span<'_>, name: &str) -> String {
    span.arg(name).map_or(NULL.to_owned(), |value| value.to_string())
}

fn property<'a>(properties: &'a Properties, name: &str) -> &'a str {
    properties.get(name).map_or(NULL, String::as_str)
}

/// Perfetto leaves a process or thread with no name unnamed, where the model names it by its number.
fn given_name(track: &Track) -> &str {
    if track.number.is_some_and(|number| number.to_string() == track.name) { NULL } else { &track.name }
}

/// Perfetto's `process`, `thread` and `thread_process` columns.
fn owners(trace: &Trace, track: Option<TrackId>) -> Vec<String> {
    let chain = || track.into_iter().flat_map(|track| trace.ancestors(track)).map(|id| trace.track(id));
    let name = |kind| chain().find(|track| track.kind == kind).map_or(NULL, given_name);
    let (process, thread) = (name(TrackKind::Process), name(TrackKind::Thread));
    if thread == NULL { row![process, NULL, NULL] } else { row![NULL, thread, process] }
}

fn each_span(trace: &Trace, row: impl Fn(Span<'_>) -> Vec<String>) -> Rows {
    trace.spans().map(row).collect()
}

fn each_sample(trace: &Trace, row: impl Fn(&Counter, Sample) -> Vec<String>) -> Rows {
    let samples = trace.counter_ids().flat_map(|id| trace.samples(id).iter().map(move |sample| (id, sample)));
    samples.map(|(id, sample)| row(trace.counter(id), sample)).collect()
}

fn six_places(value: f64) -> String {
    format!("{value:.6}")
}

#[test]
#[ignore = "needs KERNSCOPE_CORPUS"]
fn slices() {
    let cases = "track_event_counters_slices track_event_instant_slices track_event_monotonic_trace_clock_slices
        track_event_same_tids_slices track_event_tracks_slices track_event_with_atrace
        track_event_with_atrace_separate_tracks";
    let slice = |trace: &Trace, span: Span<'_>| {
        let track = Some(trace.track(span.track())).filter(|track| track.kind == TrackKind::Other);
        let (track, range) = (track.map_or(NULL, |track| &track.name), span.range());
        let own = row![track, range.start, range.duration(), or_null(span.category()), span.name()];
        [own, owners(trace, Some(span.track()))].concat()
    };
    let columns = "track ts dur category name process thread thread_process";
    check(cases, columns, |trace| each_span(trace, |span| slice(trace, span)));
    check("range_of_interest", "ts name", |trace| each_span(trace, |span| row![span.range().start, span.name()]));
    check("gpu_api_arg", "slice_name gpu_api", |trace| {
        each_span(trace, |span| row![span.name(), format!("GPU_API_{}", arg(span, "gpu_api").to_uppercase())])
    });

    let (trace, mut rows) = (trace_of("legacy_async_event"), expected("legacy_async_event", columns));
    rows.dedup();
    assert_eq!(sorted(each_span(&trace, |span| slice(&trace, span))), rows);
    let rows =
        expected("legacy_async_event", "key ts string_value").into_iter().filter(|row| row[0].starts_with("debug."));
    let args = trace
        .spans()
        .flat_map(|span| span.args().map(move |(key, value)| row![format!("debug.{key}"), span.range().start, value]));
    assert_eq!(sorted(args), sorted(rows));
}

#[test]
#[ignore = "needs KERNSCOPE_CORPUS"]
fn merged_annotations() {
    fn flatten(key: String, value: &serde_json::Value) -> Rows {
        match value {
            serde_json::Value::Object(all) => {
                all.iter().flat_map(|(name, value)| flatten(format!("{key}.{name}"), value)).collect()
            }
            serde_json::Value::Array(all) => {
                (0..).zip(all).flat_map(|(at, value)| flatten(format!("{key}[{at}]"), value)).collect()
            }
            _ => vec![row![key, value]],
        }
    }
    let case = "track_event_merged_debug_annotations_args";
    let trace = trace_of(case);
    let args = named(&trace, "name1").args();
    let rows = args.flat_map(|(key, value)| flatten(format!("debug.{key}"), &value.to_string().parse().unwrap()));
    assert_eq!(
        sorted(rows),
        sorted(expected(case, "key int_value").into_iter().filter(|row| row[0].starts_with("debug.")))
    );
}

#[test]
#[ignore = "needs KERNSCOPE_CORPUS"]
fn flows() {
    let rows =
        |trace: &Trace| trace.links().map(|(from, to)| row![trace.span(from).name(), trace.span(to).name()]).collect();
    check("flow_events_proto_v1 flow_events_proto_v2 flow_events_track_event", "slice_out slice_in", rows);
    check("gpu_render_stages_flow", "source_slice dest_slice", rows);
}

#[test]
#[ignore = "needs KERNSCOPE_CORPUS"]
fn states() {
    check("track_event_simple_state", "ts dur category value track_name", |trace| {
        each_span(trace, |span| {
            row![
                span.range().start,
                span.range().duration(),
                span.category(),
                span.name(),
                trace.track_path(span.track())
            ]
        })
    });
    let state = |trace: &Trace, span: Span<'_>| row![trace.track(span.track()).name, span.range().start, span.name()];
    check("track_event_out_of_order_state_descriptors", "track_name ts value", |trace| {
        each_span(trace, |span| state(trace, span))
    });
    check("track_event_state_state", "state_name ts value process thread thread_process", |trace| {
        each_span(trace, |span| [state(trace, span), owners(trace, Some(span.track()))].concat())
    });
    check("state_track_legacy_fallback_error track_event_state_on_non_state_track", "value", |trace| {
        trace.warnings().iter().map(|warning| row![warning.count]).collect()
    });
}

#[test]
#[ignore = "needs KERNSCOPE_CORPUS"]
fn tracks() {
    fn each_track(trace: &Trace, kinds: &[TrackKind], row: impl Fn(&Track) -> Vec<String>) -> Rows {
        trace.tracks().iter().filter(|track| kinds.contains(&track.kind)).map(row).collect()
    }
    use TrackKind::{Other, Process, Thread};
    let cases = "track_event_name_resolution track_event_name_resolution_null_override";
    check(cases, "name", |trace| each_track(trace, &[Other], |track| row![track.name]));
    check("track_event_name_resolution_extended", "name is_root", |trace| {
        each_track(trace, &[Other], |track| row![track.name, u8::from(track.parent.is_none())])
    });
    let cases = "track_descriptor_process_thread_sort_index track_descriptor_process_thread_sort_index_default_ignored";
    check(cases, "pid name sort_index", |trace| {
        each_track(trace, &[Process, Thread], |track| {
            row![track.number.unwrap(), track.name, property(&track.properties, "sort_index")]
        })
    });
    // Perfetto adds an idle process, and a main thread for each process.
    check("track_event_tracks_processes", "name host_app", |trace| {
        [
            each_track(trace, &[Process], |track| row![track.name, property(&track.properties, "host_app")]),
            vec![row![NULL, NULL]],
        ]
        .concat()
    });
    check("track_event_same_tids_threads", "tid pid tname", |trace| {
        each_track(trace, &[Process, Thread], |track| {
            row![
                track.number.unwrap(),
                track.parent.map_or(track, |id| trace.track(id)).number.unwrap(),
                given_name(track)
            ]
        })
    });
    check("track_event_tracks_ordering", "name parent_name ordering rank", |trace| {
        each_track(trace, &[Process, Other], |track| {
            let parent = track.parent.map(|id| trace.track(id)).filter(|parent| parent.kind == Other);
            let [order, rank] = ["child_order", "sort_index"].map(|name| property(&track.properties, name));
            row![track.name, parent.map_or(NULL, |parent| &parent.name), order, rank]
        })
    });

    // Perfetto lists p2 twice, with a second track for its older kind of instant.
    for (case, columns) in [("track_event_descriptions", "name description"), ("track_event_tracks", "name")] {
        let mut rows = expected(case, columns);
        rows.dedup();
        let found = each_track(&trace_of(case), &[Process, Thread, Other], |track| {
            let prefix = [(Process, "process="), (Thread, "thread=")].into_iter().find(|&(kind, _)| kind == track.kind);
            let name = format!("{}{}", prefix.map_or("", |(_, prefix)| prefix), track.name);
            row![name, property(&track.properties, "description")][..rows[0].len()].to_vec()
        });
        assert_eq!(sorted(found), rows, "{case}");
    }
}

#[test]
#[ignore = "needs KERNSCOPE_CORPUS"]
fn track_counters() {
    let level = |sample: Sample| row![sample.range.start, six_places(sample.value.to_f64())];
    check("incremental_counter_sequences", "ts value", |trace| each_sample(trace, |_, sample| level(sample)));
    check("track_event_counters_counters", "counter_name ts value process thread thread_process", |trace| {
        each_sample(trace, |counter, sample| [row![counter.name], level(sample), owners(trace, counter.track)].concat())
    });
    check("gpu_frequency_event", "track_name ts value", |trace| {
        each_sample(trace, |counter, sample| {
            row![counter.name, sample.range.start, six_places(sample.value.to_f64() / 1e3)]
        })
    });
}

#[test]
#[ignore = "needs KERNSCOPE_CORPUS"]
fn gpu_counter_samples() {
    // Perfetto loses the first value of a counter that looks backward, and ends it with 0.
    check(
        "gpu_counter_duplicate_ids_different_sequences gpu_counter_interned_descriptor",
        "ts value name gpu_id",
        |trace| {
            let rows = trace.counter_ids().flat_map(|id| {
                let (counter, samples) = (trace.counter(id), trace.samples(id));
                let shifted = samples.iter().skip(1).map(|sample| (sample.range.start, sample.value.to_f64()));
                let all = shifted.chain([(samples.range(samples.len() - 1).end, 0.0)]);
                all.map(|(time, value)| row![time, six_places(value), counter.name, counter.device.unwrap().0])
            });
            rows.collect()
        },
    );
    check("gpu_counter_descriptor_parsed_without_timestamp", "dropped ts value name", |trace| {
        each_sample(trace, |counter, sample| {
            row![trace.warnings().len(), sample.range.start, six_places(sample.value.to_f64()), counter.name]
        })
    });
    check("gpu_counter_missing_timestamp_dropped", "sample_count dropped", |trace| {
        vec![row![trace.samples(CounterId(0)).len(), trace.warnings()[0].count]]
    });
}

#[test]
#[ignore = "needs KERNSCOPE_CORPUS"]
fn gpu_counter_descriptions() {
    fn groups(counter: &Counter) -> impl Iterator<Item = &str> {
        counter.properties.get("other_groups").into_iter().flat_map(|all| all.split(", ")).chain([&*counter.group])
    }
    // Perfetto also lists D as unclassified.
    check("gpu_counter_groups_custom", "name track_name", |trace| {
        let rows = trace.counters().iter().flat_map(|counter| groups(counter).map(|group| row![group, counter.name]));
        rows.chain([row![NULL, "Counter D"]]).collect()
    });

    // Counters with no values are hidden, so each is given one.
    let values = (1..=4).fold(proto(), |event, id| event.with(2, proto().int(1, id).int(2, 1)));
    let trace = open(&[case_file("gpu_counter_specs", "pftrace"), framed([packet(1).with(52, values)])].concat());
    let number = |group| ["", "System", "Vertices", "Fragments", "Primitives"].iter().position(|&name| name == group);
    let rows = trace.counters().iter().flat_map(|counter| {
        groups(counter).map(move |group| row![number(group).unwrap(), counter.name, counter.description])
    });
    assert_eq!(sorted(rows), expected("gpu_counter_specs", "group_id name description"));
    let units: Vec<&str> = trace.counters().iter().map(|counter| &*counter.unit).collect();
    assert_eq!(units, ["/s", "fragment/vertex", "pixel/s", "triangle/s/s"]);
    assert_eq!(samples(&trace, "Triangle Acceleration"), ["1..1 1000000"]);
}

#[test]
#[ignore = "needs KERNSCOPE_CORPUS"]
fn gpu_work() {
    // The model names a kernel after its function, and keeps the stage as its category.
    check("gpu_compute_kernel", "slice_name kernel_name kernel_demangled_name arch", |trace| {
        assert_eq!(trace.gpu_totals().kernel_sum_ns, 200);
        each_span(trace, |span| row![span.category(), arg(span, "kernel_name"), span.name(), arg(span, "arch")])
    });
    check("gpu_compute_launch", "slice_name kernel_name grid_x grid_y grid_z wg_x wg_y wg_z regs shmem", |trace| {
        each_span(trace, |span| {
            let Shape { grid, block, registers, shared_bytes, .. } = span.shape();
            let ([x, y, z], [i, j, k]) = (grid.unwrap(), block.unwrap());
            row![span.name(), arg(span, "kernel_name"), x, y, z, i, j, k, registers.unwrap(), shared_bytes.unwrap()]
        })
    });
    check("gpu_context", "context_id pid api", |trace| {
        each_span(trace, |span| row![arg(span, "context_id"), arg(span, "pid"), arg(span, "gpu_api").to_uppercase()])
    });
    check("gpu_render_stages_interned_spec", "track_name track_desc ts dur slice_name depth string_value", |trace| {
        each_span(trace, |span| {
            let (track, range) = (trace.track(span.track()), span.range());
            let about = property(&track.properties, "description");
            row![track.name, about, range.start, range.duration(), span.name(), span.depth(), arg(span, "description")]
        })
    });
}

#[test]
#[ignore = "needs KERNSCOPE_CORPUS"]
fn devices() {
    check("gpu_info", "gpu name vendor model architecture uuid pci_bdf", |trace| {
        let rows = trace.devices().iter().enumerate().map(|(number, device)| {
            let [model, architecture, uuid, address] =
                ["model", "architecture", "uuid", "pci_address"].map(|name| property(&device.properties, name));
            row![number, device.model, device.vendor, model, architecture, uuid, address]
        });
        rows.collect()
    });
    check("gpu_info_extra_args", "key string_value", |trace| {
        ["driver_version", "memory_total_mb"].map(|key| row![key, property(&trace.devices()[0].properties, key)]).into()
    });
}
