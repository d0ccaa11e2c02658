//! What is recorded of programs whose shape is known.

use serde_json::json;

use super::*;

const CLOCK_ERROR: i64 = 50_000;

#[test]
fn every_way_to_use_a_command_buffer_gives_exact_counts_and_the_same_results() {
    let bench = Bench::new();
    assert_eq!(bench.record(&[], &TRIALS).ok().out, bench.bare(&TRIALS).ok().out);
    let events = bench.events();
    let expected =
        [("reused", 40), ("reset", 600), ("primary", 6), ("secondary", 18), ("masked", 1), ("threaded", 300)];
    assert_eq!(expected.map(|(name, _)| (name, events.having("name", name).len())), expected);
    assert_in_order(&events, CLOCK_ERROR);
    assert_eq!(bench.warnings(), []);

    let repeated = gpu_work(&events).into_iter().filter_map(|span| span["name"].as_str());
    let repeated: Vec<&str> = repeated.filter(|name| ["primary", "secondary"].contains(name)).collect();
    assert_eq!(repeated, ["secondary", "secondary", "primary", "secondary"].repeat(6));
}

#[test]
fn times_agree_with_the_programs_own_timestamps() {
    let bench = Bench::new();
    let printed = bench.record(&[], &["timed"]).ok().err;
    let own = printed.lines().filter_map(|line| line.strip_prefix("own ")?.parse::<f64>().ok());
    let events = bench.events();
    let mut ratios: Vec<f64> =
        gpu_work(&events).iter().zip(own).map(|(span, own)| (end(span) - start(span)) as f64 / own).collect();
    ratios.sort_by(f64::total_cmp);
    // Ours lie inside its own, and a busy machine can stall the driver between the two.
    assert!(ratios.len() == 8 && ratios[3] > 0.9 && ratios[7] <= 1.0, "{ratios:?}");
}

#[test]
fn dispatches_keep_their_time_after_a_pass() {
    let bench = Bench::new();
    bench.record(&[], &["passes", "timed"]).ok();
    let events = bench.events();
    let timed = events.having("name", "timed");
    let busy: i64 = timed.iter().map(|span| end(span) - start(span)).sum();
    let wait = *events.having("name", "vkQueueWaitIdle").last().unwrap();
    assert!(busy > (end(wait) - start(wait)) / 5, "{timed:?} {wait}");
}

#[test]
fn neighbours_share_a_timestamp_unless_something_between_them_takes_time() {
    let bench = Bench::new();
    for (flags, expected) in [(&[][..], [false, true, true]), (&["--vulkan", "barriers"], [true; 3])] {
        bench.record(flags, &["gaps"]).ok();
        let events = bench.events();
        let has_gap: Vec<bool> = gpu_work(&events).windows(2).map(|pair| end(pair[0]) < start(pair[1])).collect();
        assert_eq!(has_gap, expected, "{flags:?}");
    }
}

#[test]
fn work_has_its_name_shape_bytes_labels_and_line() {
    let bench = Bench::new();
    bench.record(&[], &["kinds"]).ok();
    let events = bench.events();
    let [narrow, wide, update, indirect, fill, copy] = gpu_work(&events)[..] else { panic!("{:?}", gpu_work(&events)) };
    assert_eq!(narrow["args"], json!({"grid": [5, 1, 1], "block": [32, 1, 1]}));
    assert_eq!(wide["args"], json!({"grid": [3, 1, 1], "block": [64, 1, 1]}));
    assert_eq!((&indirect["name"], &indirect["args"]), (&json!("indirect"), &json!({"block": [64, 1, 1]})));
    for (span, kind, bytes) in [(update, "copy", 12), (fill, "fill", 4096), (copy, "copy", 1024)] {
        assert_eq!((&span["kind"], &span["args"]["bytes"]), (&json!(kind), &json!(bytes)));
    }
    for (name, depth, last) in [("whole", 0, copy), ("outer", 1, copy), ("inner", 2, wide)] {
        let task = events.one(name);
        assert_eq!((start(task), end(task), &task["depth"]), (start(narrow), end(last), &json!(depth)));
    }

    let tasks = bench.here.json(&["report", "run.kscope", "--by", "task"]);
    assert_eq!(["inner", "outer"].map(|name| row(&tasks, name)["launched"]["kernels"].clone()), [2, 3]);

    let lines = bench.here.json(&["report", "run.kscope", "--by", "line"]);
    let source = std::fs::read_to_string(source("vulkan/trials.c")).unwrap();
    let line = 1 + source.lines().position(|line| line.contains("vkCmdDispatchIndirect")).unwrap();
    assert_eq!(row(&lines, &format!("trials.c:{line}"))["launched"]["kernels"], 1);

    let names = [narrow, wide].map(|span| span["name"].as_str().unwrap());
    assert!(names[0] != names[1] && names.iter().all(|name| name.starts_with("spin_")), "{names:?}");
    bench.record(&[], &["reused", "kinds"]).ok();
    assert!(names.iter().all(|name| bench.events().having("name", name).len() == 1));
}

#[test]
fn passes_have_their_size_and_their_draws() {
    let bench = Bench::new();
    bench.record(&[], &["passes"]).ok();
    let events = bench.events();
    let passes: Vec<&Value> = gpu_work(&events).into_iter().filter(|span| span["kind"] == "kernel").collect();
    let names = ["forward", "forward", "render pass: shadows", "render pass 96x64", "render pass 96x64"];
    assert_eq!(passes.len(), names.len());
    for ((pass, name), draws) in passes.iter().zip(names).zip(1..) {
        assert_eq!(pass["name"], name);
        assert_eq!(pass["args"], json!({"width": 96, "height": 64, "attachments": 1, "draws": draws}));
    }
}

#[test]
fn on_request_draws_are_timed_and_invocations_counted() {
    let bench = Bench::new();
    bench.record(&["--vulkan", "statistics"], &["timed", "passes"]).ok();
    let report = bench.here.json(&["report", "run.kscope"]);
    assert_eq!(metric(row(&report, "timed"), "vulkan.compute_invocations"), f64::from(36 * 32 * 64));
    let shadows = row(&report, "render pass: shadows");
    assert_eq!(["vertices", "primitives"].map(|name| metric(shadows, &format!("vulkan.{name}"))), [9.0, 3.0]);
    assert!(metric(shadows, "vulkan.fragment_invocations") >= f64::from(3 * 96 * 64));
    assert_eq!(bench.warnings(), [("vulkan_statistics_missing".into(), 2)]);

    bench.record(&["--vulkan", "draws,statistics"], &["passes"]).ok();
    let report = bench.here.json(&["report", "run.kscope"]);
    assert_eq!(metric(row(&report, "classic"), "vulkan.vertices"), 9.0);
    let events = bench.events();
    assert_eq!(events.having("kind", "kernel").len(), (1 + 2 + 3 + 5) + 1);
    assert!(events.having("name", "forward").iter().all(|pass| pass["kind"] == "task"));
    assert_eq!(bench.warnings(), [("vulkan_draws_not_timed".into(), 4)]);
}

#[test]
fn the_programs_own_statistics_come_first() {
    let bench = Bench::new().with("OWN_STATISTICS", "1").with("OWN_LAYER", VALIDATION);
    let printed = bench.record(&["--vulkan", "statistics"], &["counted"]).ok().out;
    assert!(printed.starts_with("192 invocations\nchecksum"), "{printed}");
    assert_eq!(bench.warnings(), [("vulkan_statistics_missing".into(), 1)]);
}

#[test]
fn the_validation_layer_finds_nothing_above_or_below() {
    let plain = Bench::new().bare(&TRIALS).ok().out;
    for (variable, is_below) in [("OWN_LAYER", true), ("VK_INSTANCE_LAYERS", false)] {
        let bench = Bench::new().with(variable, VALIDATION).with("VK_LOADER_DEBUG", "layer");
        let bench = bench.with("VK_ADD_LAYER_PATH", "/usr/share/vulkan/explicit_layer.d");
        let bench = bench.with("VK_LAYER_ENABLES", "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT");
        for flags in [&[][..], &["--vulkan", "draws,statistics,barriers"]] {
            let recorded = bench.record(flags, &TRIALS).ok();
            assert_eq!(recorded.out, plain);
            let (_, layers) = recorded.err.split_once("vkCreateDevice layer callstack").unwrap();
            assert_eq!(layers.find("KERNSCOPE").unwrap() < layers.find(VALIDATION).unwrap(), is_below, "{layers}");
        }
    }
}

#[test]
fn a_paused_recording_has_no_spans_and_stays_valid() {
    let bench = Bench::new().with("OWN_LAYER", VALIDATION);
    assert_eq!(bench.record(&["--paused"], &TRIALS).ok().out, bench.bare(&TRIALS).ok().out);
    assert_eq!(bench.events().having("type", "span").len(), 0);
}

#[test]
fn the_example_from_an_h200_has_its_passes_and_the_bytes_that_its_dispatches_read() {
    const VECTOR_BYTES: f64 = (128 << 20) as f64;
    let report = Scratch::new().json(&["report", &recording("vulkan_scene")]);
    assert_eq!(["forward", "render pass: shadows"].map(|pass| row(&report, pass)["count"].clone()), [24, 24]);
    for (name, inputs) in [("copy_particles", 1.0), ("sum_forces", 3.0)] {
        assert_near(metric(row(&report, name), "memory.read_bytes"), 24.0 * 4.0 * inputs * VECTOR_BYTES, 0.03);
    }
}
