//! Perfetto traces, written here by field number.

mod importing;

use std::io::Write;

use importing::protobuf::*;
use importing::*;
use kernscope_formats::*;

const BEGIN: u64 = 1;
const END: u64 = 2;
const INSTANT: u64 = 3;
const COUNTER: u64 = 4;

fn event(kind: u64, name: &str) -> Proto {
    proto().int(9, kind).int(11, 1).with(23, name)
}

fn track(uuid: u64, name: &str) -> Proto {
    proto().int(1, uuid).with(2, name)
}

fn instant(time: u64, name: &str) -> Proto {
    packet(time).with(11, event(INSTANT, name))
}

fn zlib(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).expect("writing to memory");
    encoder.finish().expect("writing to memory")
}

#[test]
fn events_pair_in_time_order_on_tracks_declared_later() {
    let trace = open(&framed([
        packet(30).with(11, event(END, "")),
        packet(10).with(11, event(BEGIN, "work").with(4, proto().with(10, "n").int(3, u64::MAX))),
        packet(0).with(60, track(1, "child").int(5, 2)),
        packet(0).with(60, proto().int(1, 2).with(3, proto().int(1, 7).with(2, "app").with(2, "--token=secret"))),
    ]));
    assert_eq!((spans(&trace), warnings(&trace)), (vec!["app/child work 10+20".to_owned()], vec![]));
    assert_eq!(args(named(&trace, "work")), "n=18446744073709551615");
}

#[test]
fn incremental_clocks_reach_the_trace_clock_through_others() {
    let clock = |id, time| proto().int(1, id).int(2, time);
    let snapshot = |a, b| proto().int(10, 1).with(6, proto().with(1, a).with(1, b));
    let trace = open(&framed([
        snapshot(clock(3, 5000), clock(64, 100).int(3, 1).int(4, 1000)),
        instant(2, "a").int(58, 64),
        instant(3, "b").int(58, 64),
        instant(9, "other sequence").int(58, 64).int(10, 2),
        snapshot(clock(3, 0), clock(6, 1_000_000)),
        snapshot(clock(1, 1_790_000_000_001_000_001), clock(6, 1_000_000)),
    ]));
    assert_eq!(spans(&trace), ["a a 1007000+0", "a b 1010000+0"]);
    assert_eq!(warnings(&trace), [("no_time", 1)]);
    assert_eq!(trace.properties()["clock_base_ns"], "1790000000000000001");
}

#[test]
fn packets_that_need_lost_state_are_counted() {
    let names = proto().with(2, proto().int(1, 1).with(2, "interned"));
    let uses_state = |time| packet(time).int(13, 2).with(11, proto().int(9, INSTANT).int(10, 1));
    let trace = open(&framed([
        packet(0).int(13, 1).int(42, 1).with(12, &names),
        uses_state(1),
        uses_state(2).int(42, 4),
        packet(3).int(13, 1).with(12, &names),
        uses_state(4),
    ]));
    assert_eq!(spans(&trace), ["Default Track interned 1+0", "Default Track interned 4+0"]);
    assert_eq!(warnings(&trace), [("packets_lost", 1), ("state_lost", 1)]);
}

#[test]
fn a_flow_survives_clocks_that_put_its_end_first() {
    let trace = open(&framed([
        packet(9).with(11, event(INSTANT, "cause").fixed(47, u64::MAX)),
        packet(8).with(11, event(INSTANT, "effect").fixed(48, u64::MAX)),
    ]));
    assert_eq!(links(&trace), ["cause>effect"]);
}

#[test]
fn gpu_counters_cover_intervals_in_base_units() {
    let spec = |id, name: &str, unit| proto().int(1, id).with(2, name).int(7, unit);
    let specs = proto()
        .with(1, spec(1, "Output read bytes", 8))
        .with(1, spec(2, "Busy", 37).int(11, 2))
        .with(1, spec(3, "Never sampled", 0));
    let sample = |time, value: u64| {
        let values = proto().with(2, proto().int(1, 1).int(2, value)).with(2, proto().int(1, 2).int(2, value));
        packet(time).with(52, values)
    };
    let trace =
        open(&framed([packet(0).with(52, proto().with(1, specs)), sample(100, 1), sample(130, 2), sample(90, 3)]));
    assert_eq!(samples(&trace, "Output read bytes"), ["100..100 1000", "100..130 2000"]);
    assert_eq!(samples(&trace, "Busy"), ["100..130 1", "130..130 2"]);
    let counters: Vec<_> =
        trace.counters().iter().map(|counter| (&*counter.unit, counter.meaning, counter.device)).collect();
    assert_eq!(counters, [("B", Meaning::Count, Some(DeviceId(0))), ("%", Meaning::Mean, Some(DeviceId(0)))]);
    assert_eq!((trace.range(), warnings(&trace)), (TimeRange::new(100, 130), vec![("sample_out_of_order", 2)]));
}

#[test]
fn older_render_stages_link_to_their_vulkan_submit() {
    let lists = proto().with(2, proto().with(1, "fragment")).with(3, proto().with(1, "render"));
    let trace = open(&framed([
        packet(0).with(53, proto().with(7, lists)),
        packet(5).with(65, proto().with(2, proto().int(1, 2).int(2, 4).int(3, 4).int(6, 77))),
        packet(10).with(53, proto().int(1, 1).int(2, 10).int(3, 0).int(4, 0).int(10, 77)),
        packet(15).with(53, proto().int(1, 2).int(2, 10).int(3, 0).int(4, 6)),
    ]));
    assert_eq!(spans(&trace), ["4/4 vkQueueSubmit 5+2", "GPU 0/fragment render 10+10", "GPU 0/fragment stage 6 15+10"]);
    assert_eq!((links(&trace), trace.gpu_totals().busy_ns), (vec!["vkQueueSubmit>render".to_owned()], 15));
}

#[test]
fn atrace_markers_pair_across_cpus() {
    let print = |time, text: &str| proto().int(1, time).int(2, 6).with(3, proto().with(2, text));
    let bundle = |events: &[Proto]| proto().with(1, events.iter().fold(proto(), |bundle, event| bundle.with(2, event)));
    let trace = open(&framed([
        bundle(&[print(9, "E\n"), print(12, "F|5|load|3\n")]),
        bundle(&[
            print(1, "B|5|draw|x\n"),
            print(2, "S|5|load|3\n"),
            print(3, "C|5|queued|-2\n"),
            print(4, "N|5|t|n\n"),
        ]),
        proto().with(2, proto().with(1, proto().int(1, 5).with(3, "game"))),
    ]));
    assert_eq!(spans(&trace), ["game/6 draw|x 1+8", "game/load load 2+10", "game/t n 4+0"]);
    assert_eq!((samples(&trace, "queued"), warnings(&trace)), (vec!["3..12 -2".to_owned()], vec![]));
}

#[test]
fn the_extension_says_what_the_schema_cannot() {
    let text = |name: &str, value: &str| proto().with(10, name).with(6, value);
    let own =
        |members: &[Proto]| members.iter().fold(proto().with(10, "kernscope"), |all, member| all.with(11, member));
    let gpu = r#"kernscope:{"kind":"Gpu","device":{"vendor":"Arm","model":"Mali","constants":{},"properties":{}}}"#;
    let values = proto().with(10, "values").with(11, proto().with(10, "4").int(3, 9));
    let sample = |time| packet(time).with(11, proto().int(9, COUNTER).int(11, 3).int(30, 0));
    let interval = own(&[proto().with(10, "duration").int(4, 5), proto().with(10, "value").int(3, u64::MAX)]);
    let trace = open(&framed([
        packet(0).with(60, track(2, "GPU 0").with(14, gpu)),
        packet(0).with(60, track(1, "queue").int(5, 2).with(14, r#"kernscope:{"kind":"Queue"}"#)),
        packet(0).with(
            60,
            track(3, "read").int(5, 2).with(8, proto().with(6, "B")).with(14, r#"kernscope:{"meaning":"Count"}"#),
        ),
        packet(0).with(60, track(4, "adds").with(8, proto()).with(14, r#"kernscope:{"meaning":"PerSpan"}"#)),
        packet(1).with(11, event(BEGIN, "k").with(4, own(&[text("kind", "kernel"), text("grid", "4,2,1"), values]))),
        packet(3).with(11, event(END, "")),
        packet(1).with(11, proto().int(9, COUNTER).int(11, 3).with(4, interval)),
        sample(6),
    ]));
    let kernel = named(&trace, "k");
    assert_eq!((kernel.kind(), kernel.shape().grid, args(kernel)), (Kind::Kernel, Some([4, 2, 1]), String::new()));
    assert_eq!(kernel.values().collect::<Vec<_>>(), [(counter(&trace, "adds"), Number::U64(9))]);
    assert_eq!((trace.track(kernel.track()).kind, &*trace.devices()[0].model), (TrackKind::Queue, "Mali"));
    assert_eq!(samples(&trace, "read"), ["1..6 18446744073709551615"]);
    assert_eq!(trace.counter(counter(&trace, "read")).device, Some(DeviceId(0)));
}

#[test]
fn compressed_packets_are_read() {
    let zstd = zstd::encode_all(&framed([instant(2, "b")])[..], 1).unwrap();
    let trace = open(&framed([proto().with(50, zlib(&framed([instant(1, "a")]))), proto().with(133, zstd)]));
    assert_eq!(spans(&trace), ["a a 1+0", "a b 2+0"]);
}

#[test]
fn a_cut_or_damage_costs_only_its_own_packet() {
    let whole = framed([instant(1, "a"), instant(2, "b"), instant(3, "c")]);
    let third = whole.len() / 3;
    for len in 2 * third + 1..whole.len() {
        let trace = open(&whole[..len]);
        assert_eq!((trace.span_count(), warnings(&trace)), (2, vec![("file_cut_off", 1)]), "{len}");
    }
    let bad_text = framed([packet(4).with(11, proto().int(9, INSTANT).int(11, 1).with(23, b"d\xff"))]);
    let trace = open(&[&whole[..2 * third], b"\0\0\xff\x0a\x03", &whole[2 * third..], &bad_text].concat());
    assert_eq!(spans(&trace), ["a a 1+0", "a b 2+0", "a c 3+0", "a d\u{fffd} 4+0"]);
    assert_eq!(warnings(&trace), [("damage_skipped", 1), ("text_repaired", 1)]);
}

#[test]
fn a_cycle_of_parents_is_broken() {
    let trace = open(&framed([
        packet(0).with(60, track(1, "a").int(5, 2)),
        packet(0).with(60, track(2, "b").int(5, 1)),
        instant(1, "x"),
    ]));
    assert_eq!((spans(&trace), warnings(&trace)), (vec!["b/a x 1+0".to_owned()], vec![("track_without_parent", 1)]));
}

#[test]
fn limits_are_refused_with_the_cause() {
    let annotated = |annotation| packet(1).with(11, event(INSTANT, "x").with(4, annotation));
    let deep = (0..200).fold(proto(), |inner, _| proto().with(12, inner));
    assert!(
        refusal(&framed([annotated(deep)])).contains("packet at byte 0: messages are nested past the limit of 128")
    );

    let nested = (0..5).fold(framed([instant(1, "a")]), |inner, _| framed([proto().with(50, zlib(&inner))]));
    assert!(refusal(&nested).contains("limit of 4 levels"));

    let bomb = zstd::encode_all(&vec![0; 1 << 20][..], 1).unwrap().repeat(200);
    assert!(refusal(&framed([proto().with(133, bomb)])).contains("limit of 128 MiB"));

    let long = packet(0).int(13, 1).with(12, proto().with(29, proto().int(1, 1).with(2, vec![b'x'; 1 << 20])));
    let repeated = (0..1000).fold(event(INSTANT, "x"), |event, _| event.with(4, proto().int(17, 1)));
    assert!(refusal(&framed([long, packet(1).with(11, repeated)])).contains("bytes of text in a packet"));
}
