//! Recorded Perfetto traces, against figures that were counted with Perfetto's own schema.

mod importing;

use importing::*;
use kernscope_formats::*;

#[test]
#[ignore = "needs KERNSCOPE_CORPUS"]
fn adreno_counters_keep_every_sample() {
    let trace = corpus("perfetto/real/androidGpu.pftrace");
    assert_eq!((trace.counters().len(), trace.range().duration(), warnings(&trace)), (2, 6_554_169_685, vec![]));
    for (name, first, sum) in [
        ("% Vertex Fetch Stall", 0.269_088_253_478_230_23, 104.416_743_484_861_3),
        ("% Linear Filtered", 12.675_488_231_882_554, 9_336.310_229_634_74),
    ] {
        let id = counter(&trace, name);
        let samples = trace.samples(id);
        assert_eq!((samples.len(), samples.value(0), trace.counter(id).meaning), (5782, first.into(), Meaning::Mean));
        assert_eq!((samples.range(1).start, samples.range(1).duration()), (1_316_796_899_638_504, 1_104_948));
        assert!((samples.iter().map(|sample| sample.value.to_f64()).sum::<f64>() - sum).abs() < 1e-9);
    }
}

#[test]
#[ignore = "needs KERNSCOPE_CORPUS"]
fn a_pixel_trace_gives_its_markers_and_gpu_clocks() {
    let trace = corpus("perfetto/real/api32_startup_warm.perfetto-trace");
    assert_eq!((count(&trace, Kind::Task), count(&trace, Kind::Marker)), (5282 + 16, 2));
    let (gpu, atrace): (Vec<_>, Vec<_>) = trace.counter_ids().partition(|&id| trace.counter(id).device.is_some());
    assert_eq!(atrace.iter().map(|&id| trace.samples(id).len()).sum::<usize>(), 2463);
    let mut clocks: Vec<Number> =
        gpu.iter().flat_map(|&id| trace.samples(id).iter()).map(|sample| sample.value).collect();
    clocks.sort_by_key(|hertz| hertz.to_i128());
    assert_eq!(
        clocks,
        [[0; 32], [0; 32], [251_000_000; 32], [434_000_000; 32]]
            .concat()
            .into_iter()
            .map(Number::U64)
            .collect::<Vec<_>>()
    );
    assert_eq!(
        warnings(&trace),
        [("ftrace_events_skipped", 42_671 - 13_062 - 128), ("end_without_begin", 4), ("begin_without_end", 3)]
    );
}

#[test]
#[ignore = "needs KERNSCOPE_CORPUS"]
fn a_chrome_trace_gives_as_many_events_as_perfetto_does() {
    let trace = corpus("perfetto/real/chrome.pftrace");
    assert_eq!(trace.span_count(), 147_906);
    assert!(trace.range().duration() < 60_000_000_000, "{:?}", trace.range());
    assert_eq!(warnings(&trace), [("unknown_phase", 1360), ("end_without_begin", 102), ("begin_without_end", 240)]);
}
