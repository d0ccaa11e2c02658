//! Nsight Compute CSV, alone and beside a timeline.

use kernscope_formats::{Meaning, Status};

use crate::*;

const SUMMARY: &str = "Process ID,Kernel Name,Grid Size,Invocations,Section Name,Metric Name,Metric Unit,Minimum,Maximum,Average\n\
    1,scale,\"(4, 1, 1)\",3,Command line profiler metrics,dram__sectors_read.sum,sector,1,9,\"1,002.50\"\n";

#[test]
fn the_raw_page_has_a_row_of_units() {
    let trace = open(format!("{{\"the program\": \"speaks first\"}}\n{NCU_RAW}"));
    let expected = ["GPU 0/stream 7: axpy(float *, int) 0..6250", "GPU 0/stream 7: fold<int, 4>(int *) 6250..1286250"];
    assert_eq!(outline(&trace), expected);
    assert!(trace.spans().all(|span| span.status() == Status::NoStart && span.shape().block == Some([128, 1, 1])));
    assert_eq!(warnings(&trace), [("no_start_times", 2)]);
    let values = |name| by_start(&trace).into_iter().map(|span| value(&trace, span, name)).collect::<Vec<_>>();
    assert_eq!(values("dram__bytes_read.sum"), [Some(12.5e6), Some(1.024e9)]);
    assert_eq!(values("lts__t_sector_hit_rate.pct"), [Some(40.0), None]);
    assert_eq!(counter(&trace, "dram__bytes_read.sum").meaning, Meaning::PerSpan);
    assert_eq!(counter(&trace, "lts__t_sector_hit_rate.pct").meaning, Meaning::PerSpanMean);
}

#[test]
fn details_are_keyed_by_section_and_name() {
    let trace = open(NCU_DETAILS);
    let spans = by_start(&trace);
    assert_eq!(spans.iter().map(|span| span.range().duration()).collect::<Vec<_>>(), [950_500, 1_250_000]);
    assert_eq!(value(&trace, spans[1], "GPU Speed Of Light Throughput/Elapsed Cycles"), Some(1_875_000.0));
    assert_eq!(value(&trace, spans[0], "GPU Speed Of Light Throughput/Memory Throughput"), Some(55.25));
    assert_eq!(value(&trace, spans[0], "Memory Workload Analysis/Memory Throughput"), Some(1_850_750_000_000.0));
    assert_eq!(counter(&trace, "Memory Workload Analysis/Memory Throughput").unit, "B/s");
    assert_eq!(trace.counters().len(), 4);
    assert_eq!(spans[0].arg("advice/Hint"), Some("Made-up advice, with \"quotes\".".into()));
}

#[test]
fn a_summary_stands_for_each_invocation_and_invents_no_duration() {
    let trace = open(SUMMARY);
    assert_eq!(
        trace.spans().map(|span| value(&trace, span, "dram__sectors_read.sum")).collect::<Vec<_>>(),
        [Some(1002.5); 3]
    );
    assert_eq!(trace.groups().next().unwrap().finished, 0);
    assert_eq!(warnings(&trace), [("no_start_times", 3), ("no_duration", 3), ("launches_averaged", 3)]);
    assert!(refusal(SUMMARY.replace(",3,", ",4000000000,")).contains("limit"));
}

#[test]
fn values_attach_by_name_grid_and_order() {
    let timeline = "name,stream,grid,start_ns,dur_ns\n\
        \"void ns::scale<8u>(float const*)\",7,4,0,5\n\
        \"void ns::scale<4u>(float const*)\",7,2,10,5\n\
        \"void ns::scale<4u>(float const*)\",8,4,20,5\n\
        \"void ns::scale<4u>(float const*)\",7,4,30,5\n\
        \"void ns::scale<4u>(float const*)\",7,4,40,5\n\
        \"void fold<int>(int*)\",7,1,50,5\n";
    let measured = "Kernel Name,Grid Size,x__y.sum\n\
        void scale<4>(const T1 *),4,1\nvoid scale<4>(const T1 *),4,2\nvoid scale<4>(const T1 *),2,3\n\
        fold,1,4\nvoid scale<16>(const T1 *),4,5\nfold,1,6\n";
    let trace = open_all(&[("a.csv", measured), ("b.csv", timeline)]).unwrap();
    let values: Vec<_> = by_start(&trace).into_iter().map(|span| value(&trace, span, "x__y.sum")).collect();
    assert_eq!(values, [None, Some(3.0), Some(1.0), Some(2.0), None, Some(4.0)]);
    assert_eq!(warnings(&trace), [("launch_unmatched", 2)]);
    assert_eq!((trace.devices().len(), trace.gpu_totals().kernel_sum_ns), (1, 30));
}

#[test]
fn values_stay_with_their_gpu_and_are_not_counted_twice() {
    let timeline = "name,device,stream,start_ns,dur_ns\nk,0,7,0,5\nk,1,7,10,5\n";
    let measured = "Kernel Name,Device,x__y.sum\nk,1,9\n";
    let trace = open_all(&[("a", measured), ("b", measured), ("c", timeline)]).unwrap();
    assert_eq!(by_start(&trace).iter().map(|span| span.values().count()).collect::<Vec<_>>(), [0, 1]);
    assert_eq!(warnings(&trace), [("value_repeated", 1)]);
}
