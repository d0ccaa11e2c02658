//! Programs built on Intel's own stub, and PyPI's clients of ITT and NVTX.

use serde_json::json;

use crate::support::*;

fn scene(name: &str) -> (Scratch, Events) {
    let here = Scratch::new();
    here.record(&[&here.compile("itt_api"), name]).ok();
    let events = here.dump(&["run.kscope"]);
    (here, events)
}

#[test]
fn counters_give_exact_samples_and_each_task_its_values() {
    let here = Scratch::new();
    here.record(&[&here.compile("itt_counters")]).ok();
    let events = here.dump(&["run.kscope"]);
    assert_eq!((events.values("Temperature"), events.values("Memory Usage")), (json!([40, 41]), json!([4096, 3072])));

    let report = here.json(&["report", "run.kscope", "--by", "task"]);
    let (warm, cool) = (row(&report, "warm"), row(&report, "cool"));
    assert_eq!(
        [metric(warm, "Temperature"), metric(cool, "Temperature"), metric(warm, "Memory Usage")],
        [40.0, 41.0, 4096.0]
    );
    // The old level holds from the task's start until the change.
    let (task, change) = (events.one("cool"), events.having("counter", "Memory Usage")[1]["time_ns"].as_i64().unwrap());
    let mean = (4096 * (change - start(task)) + 3072 * (end(task) - change)) as f64 / (end(task) - start(task)) as f64;
    assert_near(metric(cool, "Memory Usage"), mean, 1e-12);
    assert_eq!([&cool["metrics"]["Memory Usage"]["min"], &cool["metrics"]["Memory Usage"]["max"]], [3072.0, 4096.0]);
    assert!(end(task) - start(task) >= 19_900_000, "it slept for 20 ms");
    assert!(report["overall"]["host.resident_memory"]["value"].as_f64() > Some(1e5));
    assert!(report["overall"]["host.page_faults"]["value"].as_f64() > Some(10.0));
}

#[test]
fn every_counter_call_and_value_type_is_recorded() {
    let (here, events) = scene("counters");
    let types = json!({ "u64": u64::MAX, "s64": i64::MIN, "u32": 4_000_000_000_u32, "s32": -7, "u16": 65535, "s16": -300, "float": 1.5, "double": -0.1 });
    types.as_object().unwrap().iter().for_each(|(name, value)| assert_eq!(events.values(name), json!([value])));
    assert_eq!(
        events.values("power"),
        json!([1.0, 3.0, null]),
        "the second value was dated earlier, and destroying starts a gap"
    );
    assert_eq!(events.values("named"), json!([1, 11, 10, 6]));
    assert_eq!(events.values("shared"), (1..=4000).chain([3999]).collect::<serde_json::Value>());
    assert!(
        events.having("name", "on a worker").iter().all(|task| task["track"].as_str().unwrap().ends_with("/worker"))
    );
    let power = here.json(&["counters", "run.kscope"]);
    assert_eq!([&row(&power, "power")["unit"], &row(&power, "power")["group"]], ["W", "scene"]);
}

#[test]
fn tasks_markers_events_frames_and_metadata_are_recorded() {
    let (here, events) = scene("tasks");
    let (outer, inner) = (events.one("outer"), events.one("inner"));
    assert_eq!([&outer["depth"], &inner["depth"]], [0, 1]);
    assert!(outer["track"].as_str().unwrap().ends_with("/conductor"));
    assert_eq!(
        [&outer["args"], &inner["args"]],
        [&json!({ "sizes": [1, 2, 3] }), &json!({ "ratio": 0.5, "note": "cut" })]
    );
    let (first, second) = (events.one("first"), events.one("second"));
    assert!(start(first) <= start(second) && start(second) <= end(first) && end(first) <= end(second));
    assert_eq!(first["args"], json!({ "by": "id" }));
    assert_eq!(
        [&events.one("ready")["scope"], &events.one("instant")["type"], &events.one("ranged")["kind"]],
        ["global", "marker", "task"]
    );
    let frames = events.having("kind", "frame");
    assert!(frames.len() == 2 && frames.iter().any(|frame| frame["dur_ns"] == 777 && frame["name"] == "scene"));
    assert_eq!(events.one("own clock")["dur_ns"], 3_000_000);
    assert!(events.having("name", "ignored").is_empty());
    assert_eq!(row(&here.json(&["report", "run.kscope", "--by", "marker"]), "ready")["count"], 1);
}

#[test]
fn a_pause_hides_tasks_and_keeps_nesting_and_totals() {
    let (_here, events) = scene("pausing");
    let names: Vec<_> = events.having("kind", "task").iter().map(|task| task["name"].clone()).collect();
    assert_eq!(names, ["across", "visible"]);
    assert!(
        end(events.one("across")) - end(events.one("visible")) > 1_900_000,
        "the hidden task's end is not taken for another's"
    );
    assert_eq!(events.values("items"), json!([1, null, 6]));
}

#[test]
fn forks_and_executed_children_get_their_own_tracks() {
    let here = Scratch::new();
    let program = here.compile("itt_api");
    here.record(&["sh", "-c", &format!("{program} family; {program} family")]).ok();
    let events = here.dump(&["run.kscope"]);
    let tracks: std::collections::HashSet<_> =
        events.having("kind", "task").iter().map(|task| task["track"].to_string()).collect();
    assert_eq!((events.having("name", "parent").len(), events.having("name", "child").len(), tracks.len()), (2, 6, 8));
    assert!(events.having("kind", "task").iter().all(|task| task["finished"] == true));
}

#[test]
fn python_clients_of_itt_and_nvtx_are_recorded() {
    let here = Scratch::new();
    here.record(&[&python(), &source("annotations.py")]).ok();
    let events = here.dump(&["run.kscope"]);
    assert_eq!(
        [&events.one("itt outer")["depth"], &events.one("itt inner")["depth"], &events.one("itt event")["depth"]],
        [0, 1, 0]
    );
    assert!(events.one("outer")["track"].as_str().unwrap().ends_with("/interpreter"));
    let long = events.one(&"größe ".repeat(900));
    assert_eq!(
        (&long["depth"], &long["category"], &long["args"]),
        (&json!(1), &json!("library"), &json!({ "payload": 7 }))
    );
    assert_eq!(events.one("mark")["type"], "marker");
    let ends = ["one", "first", "two"].map(|name| end(events.one(name)));
    assert!(ends.is_sorted(), "each domain has its own stack");
}
