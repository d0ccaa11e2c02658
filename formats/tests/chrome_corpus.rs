//! Real Chrome JSON traces, against figures that were counted with Python.

mod importing;

use importing::*;
use kernscope_formats::*;

#[test]
#[ignore = "needs KERNSCOPE_CORPUS"]
fn pytorch_traces_give_exact_gpu_figures() {
    // Spans and markers, kernels, their names, sum, union, busy, span.
    for (name, expected) in [
        ("diff-control", [74_939, 8568, 170, 446_813_000, 369_257_000, 388_587_000, 464_594_000]),
        ("diff-test", [68_326, 9876, 131, 801_858_000, 621_446_000, 717_943_000, 745_239_000]),
        ("rocm-mi250", [115, 14, 12, 110_881, 110_881, 149_042, 8_911_887]),
        ("bert-h100", [2298, 60, 11, 307_197, 307_197, 309_437, 3_907_825]),
        ("bert-mi300", [2371, 60, 11, 388_344, 388_344, 390_748, 3_495_976]),
        ("gpu-only-mi210", [1196, 562, 45, 5_343_422, 5_343_422, 5_343_422, 5_979_503]),
        ("vllm-graph", [1539, 425, 24, 10_674_517, 10_674_517, 10_717_708, 10_743_181]),
    ] {
        let trace = corpus(&format!("traces/kineto-{name}.json.gz"));
        let names = trace.groups().filter(|group| group.kind == Kind::Kernel).count() as i64;
        let (all, kernels, gpu) = (trace.span_count() as i64, count(&trace, Kind::Kernel) as i64, trace.gpu_totals());
        let found = [all, kernels, names, gpu.kernel_sum_ns, gpu.kernel_union_ns, gpu.busy_ns, gpu.span_ns];
        assert_eq!((found, warnings(&trace)), (expected, vec![]), "{name}");
        let work = || trace.spans().filter(|span| span.kind().is_gpu_work());
        // One file lacks the launches of some of its work.
        let unlaunched = work().filter(|work| !work.causes().map(Span::kind).eq([Kind::Call])).count();
        assert_eq!(unlaunched, if name == "diff-test" { 614 } else { 0 }, "{name}");
        for work in work() {
            assert_ne!(trace.devices()[trace.track_device(work.track()).unwrap().index()].vendor, "", "{name}");
        }
    }
}

#[test]
#[ignore = "needs KERNSCOPE_CORPUS"]
fn steps_are_frames() {
    let trace = corpus("traces/kineto-diff-control.json.gz");
    let frames = by_start(&trace).into_iter().filter(|span| span.kind() == Kind::Frame);
    let microseconds: Vec<Nanos> = frames.map(|frame| frame.range().duration() / 1000).collect();
    assert_eq!(microseconds, [75_473, 76_940, 76_212, 76_727, 78_473, 81_120]);
    assert_eq!(trace.properties()["rank"], "3");
}

#[test]
#[ignore = "needs KERNSCOPE_CORPUS"]
fn profiler_ranges_carry_counts_and_find_their_launches() {
    let trace = corpus("traces/kineto-cupti-counters.json.gz");
    let kernels: Vec<Span<'_>> = by_start(&trace).into_iter().filter(|span| span.kind() == Kind::Kernel).collect();
    let id = counter(&trace, "smsp__sass_thread_inst_executed_op_fadd_pred_on.sum");
    let adds = |span: &Span<'_>| span.values().find(|&(counter, _)| counter == id).unwrap().1.to_i128().unwrap();
    assert_eq!((trace.span_count(), kernels.len(), trace.counters().len()), (2327, 77, 9));
    assert_eq!((kernels.iter().map(adds).sum::<i128>(), adds(&kernels[5])), (964_651_656, 86_114_304));
    assert_eq!(warnings(&trace), [("kernel_times_not_measured", 77)]);

    let launch = kernels[5].causes().next().unwrap();
    let around = trace.spans().filter(|span| span.track() == launch.track() && span.range().covers(launch.range()));
    let operator = around.filter(|span| span.kind() == Kind::Task).max_by_key(|span| span.depth());
    assert_eq!(operator.unwrap().name(), "aten::cudnn_convolution");
}

#[test]
#[ignore = "needs KERNSCOPE_CORPUS"]
fn other_writers_lose_no_event() {
    // Spans, markers, kernels, copies, and the sum of all durations.
    for (name, expected) in [
        ("traces/tensorflow-gpu-timeline.json", [169, 0, 38, 6, 2_251_000]),
        ("traces/chrome-116-devtools.json", [2456 + 234, 97 + 17 + 13 + 2 + 1, 0, 0, 935_178_000]),
        ("traces/clang19-time-trace.json", [531 + 107, 0, 0, 0, 6_440_007_000]),
        ("traces/viztracer-multithread.json", [582, 0, 0, 0, 60_130_433]),
        ("nvidia/transformer-bf16.kineto.json.gz", [24_564, 2, 2305, 95, 790_275_196]),
    ] {
        let trace = corpus(name);
        let [markers, kernels, copies] = [Kind::Marker, Kind::Kernel, Kind::Copy].map(|kind| count(&trace, kind));
        let total = trace.groups().map(|group| group.total as u64).sum();
        assert_eq!([trace.span_count() - markers, markers, kernels, copies, total], expected, "{name}");
        assert!(trace.warnings().iter().all(|warning| warning.code == "link_without_span"), "{:?}", trace.warnings());
    }
}
