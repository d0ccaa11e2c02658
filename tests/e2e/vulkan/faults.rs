//! Drivers that can do less, and programs that end badly.

use super::*;

/// The program's own layer lies below kernscope's.
fn with_fault(fault: &str) -> Bench {
    Bench::new().with("OWN_LAYER", "VK_LAYER_TEST_faults").with("FAULT", fault)
}

#[test]
fn without_timestamps_or_memory_for_them_the_work_is_counted_and_the_calls_stay() {
    for (fault, code) in [("no_timestamps", "vulkan_queue_not_timed"), ("no_memory", "vulkan_work_not_timed")] {
        let bench = with_fault(fault);
        assert_eq!(bench.record(&[], &["reused"]).ok().out, bench.bare(&["reused"]).ok().out);
        assert_eq!(bench.warnings(), [(code.into(), 640)]);
        let events = bench.events();
        assert_eq!((gpu_work(&events).len(), events.having("name", "vkWaitForFences").len()), (0, 40));
    }
}

#[test]
fn a_narrow_clock_and_one_that_cannot_be_calibrated_still_place_the_work() {
    for fault in ["narrow_timestamps", "no_calibration"] {
        let bench = with_fault(fault);
        bench.record(&[], &["reused"]).ok();
        let events = bench.events();
        assert_eq!(gpu_work(&events).len(), 640);
        assert_in_order(&events, 50_000);
    }
}

#[test]
fn a_queue_that_only_transfers_is_timed() {
    let bench = with_fault("only_transfers");
    bench.record(&[], &["queues"]).ok();
    let events = bench.events();
    assert_eq!(events.having("name", "fill buffer").len(), 3);
    assert_in_order(&events, 50_000);
}

#[test]
fn a_lost_device_and_a_kill_cost_only_the_work_in_flight() {
    let bench = with_fault("lost");
    let lost = bench.record(&[], &["reused"]);
    assert!(lost.status == Some(3) && lost.out.ends_with("gave -4\n"), "{}", lost.out);
    assert_eq!(bench.events().having("name", "reused").len(), 10);
    assert_eq!(bench.warnings(), [("vulkan_device_lost".into(), 1), ("vulkan_work_unfinished".into(), 1)]);

    let bench = Bench::new();
    assert_eq!(bench.record(&[], &["reused", "killed"]).status, Some(128 + 9));
    assert_eq!(gpu_work(&bench.events()).len(), 640);
    assert_eq!(bench.warnings(), [("vulkan_work_unfinished".into(), 1)]);
}

#[test]
fn a_command_of_an_unknown_extension_gets_its_arguments_and_is_counted() {
    let bench = with_fault("none");
    let recorded = bench.record(&[], &["unknown"]).ok();
    assert!(recorded.out.starts_with(&"0.5 1 2 3 4 5 6 7 last\n-8\n".repeat(2)), "{}", recorded.out);
    assert!(recorded.err.contains("vkCmdShuffleTEST"), "{}", recorded.err);
    assert_eq!(bench.warnings(), [("vulkan_commands_unknown".into(), 2)]);
    let events = bench.events();
    let [before, after] = gpu_work(&events)[..] else { panic!("{:?}", gpu_work(&events)) };
    assert!(end(before) < start(after));
}

#[test]
fn the_users_own_list_of_layer_folders_is_kept() {
    let bench = with_fault("no_timestamps");
    let folder = bench.here.path(LAYERS).display().to_string();
    let bench = bench.with("VK_LAYER_PATH", &folder);
    bench.record(&[], &["masked"]).ok();
    assert_eq!(bench.warnings(), [("vulkan_queue_not_timed".into(), 1)]);
}

#[test]
fn a_silent_run_names_the_api_that_it_loaded() {
    let here = Scratch::new();
    here.write("empty.c", "");
    for (library, advice) in
        [("libGL.so.1", "Zink"), ("libamdhip64.so.6", "--rocprof"), ("libze_loader.so.1", "unitrace")]
    {
        output(&mut here.program("cc", &["-shared", "empty.c", "-o", library])).ok();
        // It runs until the recorder's own journal has the advice, or for a minute.
        let wait = format!(
            "for _ in $(seq 600); do grep -qae '{advice}' run.kscope.journal/*.journal && break; sleep .1; done"
        );
        here.write("wait.sh", wait);
        let said = here.record(&["env", &format!("LD_PRELOAD=./{library}"), "sh", "wait.sh"]).ok().err;
        assert!(
            said.contains("OpenCL, CUDA, Vulkan") && said.contains(advice) && !said.contains("--opencl-loader"),
            "{said}"
        );
    }
}
