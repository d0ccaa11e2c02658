//! Chrome trace JSON that is broken in the ways that real files are.

mod importing;

use importing::*;
use kernscope_formats::*;

macro_rules! fixture {
    ($name:literal) => {
        open(include_bytes!(concat!("fixtures/chrome/", $name, ".json")))
    };
}

const A: &str = r#"{"ph":"X","name":"a","pid":1,"tid":1,"ts":1,"dur":1}"#;
const B: &str = r#"{"ph":"X","name":"b","pid":1,"tid":1,"ts":3,"dur":1}"#;
const BOTH: [&str; 2] = ["1/1 a 1000+1000", "1/1 b 3000+1000"];

#[test]
fn an_unterminated_array_loses_nothing() {
    let trace = fixture!("01-unterminated-array");
    assert_eq!(spans(&trace), ["1/1 upload 10000+5000", "1/1 blur 20000+7500"]);
    assert_eq!(warnings(&trace), []);
}

#[test]
fn a_cut_event_is_dropped() {
    let trace = fixture!("02-cut-mid-event");
    assert_eq!(spans(&trace), ["1/1 frame 100000+70000", "1/1 cull 110000+15000", "1/1 shade 130000+40000"]);
    assert_eq!(named(&trace, "frame").status(), Status::Unfinished);
    assert_eq!(warnings(&trace), [("file_cut_off", 1)]);
    assert!(trace.warnings()[0].message.contains("byte 249"));
}

#[test]
fn a_cut_anywhere_keeps_the_whole_events_before_it() {
    let text = format!(r#"{{"traceEvents":[{A},{B}],"baseTimeNanoseconds":123}}"#);
    let ends = [A, B].map(|event| text.find(event).unwrap() + event.len());
    for len in ends[0]..text.len() {
        let trace = open(&text.as_bytes()[..len]);
        assert_eq!(spans(&trace), BOTH[..1 + usize::from(len >= ends[1])], "{len}");
        assert_eq!(warnings(&trace), [("file_cut_off", 1)], "{len}");
        assert_eq!(trace.properties().get("clock_base_ns"), None);
    }
}

#[test]
fn overlapping_kernels_are_all_kept() {
    let trace = fixture!("04-overlapping-kernels");
    assert_eq!(spans(&trace), ["0/7 producer 100000+50000", "0/7 consumer 140000+30000", "0/7 tail 200000+10000"]);
    let gpu = trace.gpu_totals();
    assert_eq!((gpu.kernel_sum_ns, gpu.busy_ns, gpu.span_ns), (90_000, 80_000, 110_000));
}

#[test]
fn epoch_times_are_exact() {
    let trace = fixture!("05-epoch-nanoseconds");
    let expected =
        ["0/7 first 1790000000123456001+250", "0/7 second 1790000000123456251+3", "0/7 third 1790000000123456254+1001"];
    assert_eq!(spans(&trace), expected);
    assert!(trace.spans().all(|span| span.depth() == 0));
}

#[test]
fn nan_is_a_value_or_a_gap() {
    let trace = fixture!("07-inf-nan");
    assert_eq!(spans(&trace), ["0/7 tiny copy 50000+0", "0/7 fill 60000+2000"]);
    assert_eq!(args(named(&trace, "tiny copy")), "bytes=64 rate=inf floor=-inf ratio=NaN");
    assert_eq!(samples(&trace, "load.pct"), ["50000..55000 25", "60000..62000 75"]);
    assert_eq!(warnings(&trace), [("number_not_finite", 4)]);
}

#[test]
fn bad_bytes_are_replaced() {
    let trace = fixture!("08-invalid-utf8");
    let expected = ["1/1 op_\u{fffd}_end 1000+1000", "1/1 ctl_\u{1}_end 3000+1000", "1/1 größe µ 🚀 5000+1000"];
    assert_eq!(spans(&trace), expected);
    assert_eq!(warnings(&trace), [("text_repaired", 2)]);
}

#[test]
fn unescaped_names_are_read_as_written() {
    let trace = fixture!("09-unescaped-names");
    let expected = [
        r"1/1 pkg\layers\norm.py(12): run 1000+2000",
        "1/1 load(\"a\", \"b\")\n(3): top 4000+2000",
        "1/1 gemm<half, 8> & co 7000+2000",
    ];
    assert_eq!(spans(&trace), expected);
    assert_eq!(warnings(&trace), [("text_repaired", 2)]);
}

#[test]
fn other_bad_strings_are_repaired_wherever_they_stand() {
    for (written, read) in [
        (r"C:\temp\", r"C:\temp\"),
        (r"C:\users\new", r"C:\users\new"),
        (r"half \ud83d pair", "half \u{fffd} pair"),
        (r#"d["k"] = {"a"} "#, r#"d["k"] = {"a"} "#),
        (r#""quoted""#, r#""quoted""#),
    ] {
        let trace = events(&format!(r#"{{"ph":"i","name":"{written}","ts":2,"args":{{"last":"{written}"}}}},{B}"#));
        assert_eq!(named(&trace, read).arg("last"), Some(read.into()));
        assert_eq!((trace.span_count(), warnings(&trace)), (2, vec![("text_repaired", 2)]), "{written}");
    }
}

#[test]
fn missing_times_are_not_placed() {
    let trace = fixture!("10-zero-ts-negative-dur");
    let expected = [
        "9/9 launch 1790000000000100000+4000",
        "0/7 good 1790000000000110000+20000",
        "9/9 no_end 1790000000000120000+0",
    ];
    assert_eq!(spans(&trace), expected);
    assert_eq!(named(&trace, "no_end").status(), Status::Unfinished);
    assert_eq!((trace.range().duration(), trace.gpu_totals().kernel_sum_ns), (30_000, 20_000));
    assert_eq!(warnings(&trace), [("no_valid_end", 1), ("no_time", 1)]);
    assert!(trace.warnings()[1].message.contains("lost"));

    let trace = events(&format!(r#"{{"ph":"X","dur":1}},{{"ph":"X","ts":NaN}},{{"ph":"X","ts":1e40}},{A},{B}"#));
    assert_eq!((spans(&trace), warnings(&trace)), (BOTH.map(String::from).into(), vec![("no_time", 3)]));
}

#[test]
fn each_series_of_a_counter_holds_its_own_values() {
    let trace = fixture!("12-counter-series");
    assert_eq!(spans(&trace), ["0/7 stencil 5000+20000"]);
    assert_eq!(samples(&trace, "dram.read"), ["0..10000 10", "10000..40000 30", "40000..40000 20"]);
    assert_eq!(samples(&trace, "dram.write"), ["0..40000 4", "40000..40000 8"]);
    assert_eq!([samples(&trace, "queue[7].n"), samples(&trace, "queue[9].n")], [["0..40000 1"], ["0..40000 5"]]);
    assert!(trace.counters().iter().all(|counter| trace.track_path(counter.track.unwrap()) == "0"));
}

#[test]
fn every_framing_gives_the_same_events() {
    for text in [
        format!("\u{feff} [{A},\r\n{B},\r\n]\r\n"),
        format!("[{A},{B},{{}}]"),
        format!("[{A}{B}]"),
        format!("// saved by hand\n[{A},{B}]"),
        format!("{A}\n{B}\n"),
        format!("[{A}]\n[{B}]"),
        format!(r#"{{"traceEvents":[{A}]}} {{"x":"traceEvents","traceEvents":[{B}],}}"#),
        format!(r#"[{{"ph":"X","name":"a","pid":"1","tid":1.0,"ts":" 1 ","dur":1e0,"cat":null,"args":null}},{B}]"#),
    ] {
        let trace = open(text.as_bytes());
        assert_eq!((spans(&trace), warnings(&trace)), (BOTH.map(String::from).into(), vec![]), "{text}");
    }
}

#[test]
fn loosely_typed_arguments_still_link_and_shape() {
    let trace = events(
        r#"{"ph":"X","cat":"cuda_runtime","name":"launch","ts":1,"dur":1,"args":{"correlation":3.0}},
           {"ph":"X","cat":"kernel","name":"k","ts":2,"dur":1,"args":{"correlation":"3","grid":["4",2.0]}}"#,
    );
    assert_eq!((links(&trace), named(&trace, "k").shape().grid), (vec!["launch>k".to_owned()], Some([4, 2, 1])));
}

#[test]
fn loose_punctuation_is_repaired() {
    let trace = events(r#"{"ph":"i","name":"m" "ts":1,"args":{"a":,"b":True,"c":0x1f,"d":[nan,],}}"#);
    assert_eq!(args(named(&trace, "m")), r#"a=null b=true c=0x1f d=["NaN"]"#);
    assert_eq!(warnings(&trace), [("number_not_finite", 1), ("syntax_repaired", 6)]);
}

#[test]
fn damage_costs_only_its_own_event() {
    for damage in [r#"{"ph":"X","name":"cut sh"#, r#"{"ph":"X","ts":1,5,"dur":2},"#, "\0\0\0\0", "log: [done]", "7,"] {
        let trace = events(&format!("{A},\n{damage}\n{B}"));
        assert_eq!(spans(&trace), BOTH, "{damage}");
        assert_eq!(warnings(&trace), [("damage_skipped", 1)], "{damage}");
    }
    let trace = open(format!(r#"{{"x":[1 2],"traceEvents":[{A},{B},{{"ph":@}}],"baseTimeNanoseconds":7}}"#).as_bytes());
    assert_eq!((trace.span_count(), &*trace.properties()["clock_base_ns"]), (2, "7"));
    assert_eq!(warnings(&trace), [("damage_skipped", 2)]);
}

#[test]
fn a_tail_with_no_events_is_searched_once() {
    let trace = open(format!("[{A},{{x}}]{}", "[{x}]".repeat(2000)).as_bytes());
    assert_eq!((trace.span_count(), warnings(&trace)), (1, vec![("damage_skipped", 2)]));
}

#[test]
fn begins_that_pile_up_are_all_kept() {
    let trace = events(&format!(r#"{}{{"ph":"E","ts":2}}"#, r#"{"ph":"B","ts":0},"#.repeat(140_000)));
    assert_eq!((trace.span_count(), warnings(&trace)), (140_000, vec![("begin_without_end", 139_999)]));
}

#[test]
fn limits_and_other_json_are_refused_with_the_cause() {
    let nested = format!(r#"[{A},{{"ph":"i","args":{}"#, "[".repeat(100_000));
    assert!(refusal(nested.as_bytes()).contains("line 1, byte 327: values are nested past the limit of 256"));
    assert!(refusal("[".repeat(100_000).as_bytes()).contains("limit of 256"));
    assert!(refusal(format!("[{A}]{}", "[]".repeat(2000)).as_bytes()).contains("limit of 1024 JSON documents"));
    let long = format!(r#"[{{"ph":"i","name":"{}"}}]"#, "x".repeat(17 << 20));
    assert!(refusal(long.as_bytes()).contains("limit of 16 MiB"));
    assert!(refusal(br#"{"name":"package"}"#).contains("not a Chrome trace"));
    assert!(refusal(br#"[{"name":"row"}]"#).contains("not a Chrome trace"));
    assert!(refusal(br#"{"traceEvents":[{"ph":"X","na"#).contains("cut off"));
    assert_eq!(events("").span_count(), 0);
}
