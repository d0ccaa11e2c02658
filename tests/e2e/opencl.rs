//! Unchanged OpenCL programs on PoCL, through Debian's loader and the one in pyopencl's wheel.

use serde_json::json;

use crate::support::*;

#[test]
fn clpeak_gives_every_kernel_and_the_latency_that_it_prints() {
    let here = Scratch::new();
    let printed = here.record(&["clpeak", "--kernel-latency"]).ok().out;
    let latency: f64 =
        printed.split("Kernel launch latency :").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap();
    let events = here.dump(&["run.kscope"]);
    let (mut kernels, causes) = (events.having("kind", "kernel"), events.causes());
    kernels.sort_by_key(|kernel| start(kernel));
    assert_eq!(kernels.len(), 20_002);

    let device =
        |kernel: &serde_json::Value, stamp: &str| kernel["args"][format!("device_{stamp}_ns")].as_i64().unwrap();
    let waits: i64 = kernels[2..].iter().map(|kernel| device(kernel, "start") - device(kernel, "queued")).sum();
    assert_near(waits as f64 / 20_000.0 / 1e3, latency, 0.05);
    for kernel in kernels {
        let call = causes[&kernel["id"].as_u64().unwrap()];
        let queued = start(kernel) - (device(kernel, "start") - device(kernel, "queued"));
        assert!(
            call["name"] == "clEnqueueNDRangeKernel" && (start(call) - 2000..=end(call) + 2000).contains(&queued),
            "{call} {kernel}"
        );
    }
}

#[test]
fn pyopencl_sees_no_difference_and_every_command_is_recorded() {
    let (here, script) = (Scratch::new(), source("opencl_commands.py"));
    let bare = output(&mut here.program(&python(), &[&script])).ok().out;
    assert_eq!(here.record(&[&python(), &script]).ok().out, bare);
    assert!(bare.starts_with("4096.0 0 2") && bare.contains("-7"), "{bare}");

    let events = here.dump(&["run.kscope"]);
    let kernels = events.having("name", "twice");
    assert_eq!(
        kernels.iter().map(|kernel| kernel["track"].as_str().unwrap().ends_with("queue 0")).collect::<Vec<_>>(),
        [true, true, true, true, true, false]
    );
    let shape = |at: usize| ["work items", "block", "grid"].map(|key| kernels[at]["args"][key].clone());
    assert_eq!(
        (shape(0), shape(5)),
        ([json!([32, 8, 1]), json!([4, 2, 1]), json!([8, 4, 1])], [json!([32, 8, 1]), json!(null), json!(null)])
    );
    for (name, kind, bytes) in [
        ("fill buffer", "fill", 1024),
        ("write buffer", "copy", 1024),
        ("copy buffer", "copy", 512),
        ("map buffer", "copy", 1024),
    ] {
        assert_eq!((&events.one(name)["kind"], &events.one(name)["args"]["bytes"]), (&json!(kind), &json!(bytes)));
    }
    assert_eq!(events.causes().len(), 11);
}

#[test]
fn the_demo_reports_with_and_without_a_platform() {
    let here = Scratch::new();
    let printed = here.run(&["demo", "-o", "demo.kscope"]).ok().out;
    assert!(["diffuse", "simulate", "Temperature"].iter().all(|word| printed.contains(word)), "{printed}");
    assert_eq!(row(&here.json(&["report", "demo.kscope", "--by", "task"]), "simulate")["launched"]["kernels"], 320);

    std::fs::create_dir(here.path("no vendors")).unwrap();
    let bare = output(here.command(&["demo"]).env("OCL_ICD_VENDORS", here.path("no vendors"))).ok();
    assert!(bare.err.contains("no OpenCL platform") && bare.out.contains("simulate") && !bare.out.contains("diffuse"));
}

#[test]
fn doctor_finds_the_platform() {
    let report = Scratch::new().json(&["doctor"]);
    let status = |source: &str| {
        report["rows"].as_array().unwrap().iter().find(|row| row["source"] == source).unwrap()["status"].clone()
    };
    assert_eq!([status("OpenCL"), status("Window")], ["ready", "absent"]);
}
