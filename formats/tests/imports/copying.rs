//! Copying a trace, or a stretch of it, into a builder.

use kernscope_formats::*;

use crate::{outline, samples, warnings};

fn original() -> Trace {
    let mut builder = Builder::temporary().unwrap();
    builder.properties_mut().insert("command".into(), "./app".into());
    builder.warn("samples_lost", 3, || "some were".into());
    let (thread, gpu) = (builder.track(None, TrackKind::Thread, "main"), builder.track(None, TrackKind::Gpu, "GPU 0"));
    builder.track_mut(gpu).device = Some(builder.device(Device::new("NVIDIA", "H200")));
    let (outer, call) = (builder.named("outer", Kind::Task), builder.named("launch", Kind::Call));
    let shape = Shape { grid: Some([4, 1, 1]), ..Shape::default() };
    let kernel = Label::new(builder.intern("k"), Kind::Kernel).with_shape(shape).with_category(builder.intern("cat"));
    let (kernel, mut args) = (builder.label(kernel), Args::default());
    args.push(builder.intern("bytes"), u64::MAX).push(builder.intern("list"), Value::Json("[1]"));
    builder.span(thread, outer, TimeRange::new(0, 10), &Args::NONE);
    let launch = builder.span(thread, call, TimeRange::new(0, 10), &Args::NONE);
    let [first, second] = [20, 60].map(|start| builder.span(gpu, kernel, TimeRange::new(start, start + 30), &args));
    [(launch, first), (launch, second), (first, second)].into_iter().for_each(|(from, to)| builder.link(from, to));
    builder.open(thread, outer, 95, Args::NONE);
    let meanings = [("level", Meaning::Level), ("count", Meaning::Count), ("each", Meaning::PerSpan)];
    let [level, count, each] = meanings.map(|(name, meaning)| builder.counter(Counter::new(name, meaning)));
    [(0, 1.0), (50, f64::NAN), (55, 2.0)].into_iter().for_each(|(time, value)| builder.level(level, time, value));
    [0, 50].into_iter().for_each(|start| builder.sample(count, TimeRange::new(start, start + 50), 100_u64));
    builder.span_value(each, second, 7_u64);
    builder.finish().unwrap()
}

fn copy(trace: &Trace, range: TimeRange) -> Trace {
    let mut builder = Builder::temporary().unwrap();
    trace.copy_into(&mut builder, range, &Progress::default()).unwrap();
    builder.finish().unwrap()
}

fn everything(trace: &Trace) -> String {
    let span = |span: Span<'_>| {
        let (args, values) = (Vec::from_iter(span.args()), Vec::from_iter(span.values()));
        format!("{:?}", (span, span.track(), span.depth(), span.category(), span.shape(), span.status(), args, values))
    };
    let samples: Vec<Vec<Sample>> = trace.counter_ids().map(|id| trace.samples(id).iter().collect()).collect();
    let facts =
        (trace.range(), trace.properties(), trace.warnings(), trace.devices(), trace.tracks(), trace.counters());
    format!("{:#?}", (facts, Vec::from_iter(trace.spans().map(span)), Vec::from_iter(trace.links()), samples))
}

#[test]
fn a_whole_copy_keeps_everything() {
    let trace = original();
    assert_eq!(everything(&copy(&trace, TimeRange::ALL)), everything(&trace));
}

#[test]
fn a_stretch_keeps_whole_spans_and_cuts_samples() {
    let trace = copy(&original(), TimeRange::new(40, 70));
    assert_eq!(outline(&trace), ["GPU 0: k 20..50", "GPU 0: k 60..90"]);
    assert_eq!(Vec::from_iter(trace.links()), [(SpanId(0), SpanId(1))]);
    assert_eq!(samples(&trace, "level"), [(40, 50, 1.0), (55, 70, 2.0)]);
    assert_eq!(samples(&trace, "count"), [(40, 50, 20.0), (50, 70, 40.0)]);
    assert_eq!(warnings(&trace), [("samples_lost", 3)]);
}
