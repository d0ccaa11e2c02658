//! `summary` and `gaps`, against the report's totals and against TraceLens.

use serde_json::Value;

use crate::support::*;

fn sum(rows: &Value, key: &str) -> i64 {
    rows.as_array().unwrap().iter().map(|row| row[key].as_i64().unwrap()).sum()
}

#[test]
fn the_split_and_the_gaps_add_up_to_the_reports_totals() {
    let (here, run) = (Scratch::new(), recording("train_step"));
    let [report, summary, gaps] =
        ["report", "summary", "gaps"].map(|verb| here.run(&[verb, &run, "--format", "json"]).ok().json());
    let (gpu, split) = (|key: &str| report["gpu"][key].as_i64().unwrap(), &summary["split"]);
    assert_eq!(
        (&split["compute_ns"], &split["idle_ns"]),
        (&gpu("kernel_union_ns").into(), &(gpu("span_ns") - gpu("busy_ns")).into())
    );
    assert_eq!(
        (sum(&gaps["causes"], "total_ns"), sum(&summary["steps"], "compute_ns")),
        (gpu("span_ns") - gpu("busy_ns"), gpu("kernel_union_ns"))
    );
    assert_eq!(
        (&summary["worst_step"], &summary["kernels"][0]["name"]),
        (&"step 4".into(), &report["rows"][0]["name"])
    );

    let longest = &gaps["rows"][0];
    let [start, idle] = ["start_ns", "idle_ns"].map(|key| longest[key].as_i64().unwrap());
    let inside =
        here.run(&["summary", &run, &format!("--range={start}..{}", start + idle), "--format", "csv"]).ok().out;
    assert!(inside.contains("compute,0,") && inside.contains(&format!("idle,{idle},100")), "{inside}");
    assert!(here.run(&["gaps", &run]).ok().out.contains("1.440 ms  late launch"));
    assert!(here.run(&["summary", &run, "--format", "md"]).ok().out.contains("| step 4 | 26.02 ms |"));
}

#[test]
fn a_run_without_gpu_work_has_no_split() {
    let here = Scratch::new();
    here.write("tasks.csv", "name,start_ns,end_ns,track\nload,0,10,main\n");
    assert_eq!(here.run(&["summary", "tasks.csv", "--format", "json"]).ok().json()["split"], Value::Null);
    assert!(here.run(&["gaps", "tasks.csv"]).ok().out.contains("this run records no kernels"));
}

#[test]
#[ignore = "needs KERNSCOPE_CORPUS"]
fn compute_and_idle_agree_with_tracelens() {
    let known = [
        ("bert-h100", 307_198, 3_598_387),
        ("bert-mi300", 388_345, 3_105_228),
        ("gpu-only-mi210", 5_343_370, 636_133),
        ("vllm-graph", 10_674_507, 25_484),
    ];
    for (name, compute, idle) in known {
        let path = format!("{}/traces/kineto-{name}.json.gz", std::env::var("KERNSCOPE_CORPUS").unwrap());
        let split = &Scratch::new().run(&["summary", &path, "--format", "json"]).ok().json()["split"];
        // TraceLens adds up floats.
        let is_near = |key: &str, expected: i64| split[key].as_i64().unwrap().abs_diff(expected) <= 60;
        assert!(is_near("compute_ns", compute) && is_near("idle_ns", idle), "{name}: {split}");
    }
}

#[test]
fn a_collective_is_not_blamed_for_its_own_shape() {
    let here = Scratch::new();
    here.write("run.csv", "name,start_ns,end_ns,stream\nncclAllReduce,0,900,1\nadd,1000,1900,1\n");
    let report = here.json(&["report", "run.csv"]);
    assert_eq!(["ncclAllReduce", "add"].map(|name| &row(&report, name)["limit"]), ["unknown", "launch"]);
}

#[test]
fn a_large_run_is_kept_in_the_cache_until_its_file_or_the_vocabulary_changes() {
    let here = Scratch::new();
    let write = |launches: usize| {
        let rows = (0..launches).map(|launch| format!("k{},1,{},5\n", launch % 50, launch * 10));
        here.write("run.csv", format!("name,stream,start_us,dur_us\n{}", String::from_iter(rows)));
    };
    let split = || {
        let mut command = here.command(&["summary", "run.csv", "--step", "k0", "--format", "json"]);
        crate::meaning::split_us(&output(command.env("XDG_CACHE_HOME", here.path("cache"))).json())
    };
    let kept = || here.path("cache/kernscope/results").read_dir().map_or(0, Iterator::count);
    write(100);
    assert_eq!((split(), kept()), ([500, 0, 0, 495], 0));
    write(50_000);
    assert_eq!(([split(), split()], kept()), ([[250_000, 0, 0, 249_995]; 2], 2));
    write(50_001);
    assert_eq!(split(), [250_005, 0, 0, 250_000]);
    std::fs::create_dir(here.path("kernscope")).unwrap();
    here.write("kernscope/vocabulary.toml", "[[entry]]\nrole = 'collective'\nkinds = ['kernel']\nis = ['k1']\n");
    assert_eq!((split(), kept()), ([245_005, 5000, 0, 250_000], 6));
}
