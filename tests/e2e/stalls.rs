//! Stalls in a recording from an H200, and in other tools' files.

use kernscope_formats::Trace;
use serde_json::{Value, json};

use crate::support::*;

/// Nsight Compute's warp cycles by reason, from `tests/gpu/verify_stalls.py known` on the same kind of card.
fn nsight_compute() -> String {
    format!("{ROOT}/tests/fixtures/stalls/known_work.ncu.csv")
}

fn share(row: &Value, reason: &str) -> f64 {
    row["stalls"][reason].as_f64().unwrap_or(0.0)
}

#[test]
fn sampled_reasons_are_near_nsight_computes_and_on_the_right_lines() {
    let here = Scratch::new();
    let sampled = here.json(&["report", &recording("known_work_stalls")]);
    let counted = here.json(&["report", &nsight_compute()]);
    for (name, line, limit) in [("copy", 18, "memory"), ("triad", 24, "memory"), ("fma_chain", 29, "arithmetic")] {
        let [ours, theirs] = [&sampled, &counted].map(|report| row(report, name));
        assert_eq!(json!([ours["hottest_line"], ours["limit"]]), json!([format!("known_work.cu:{line}"), limit]));
        assert_eq!(json!([theirs["stall_basis"], theirs["stall_samples"]]), json!(["counters", null]));
        for reason in [ours, theirs].iter().flat_map(|row| row["stalls"].as_object().unwrap().keys()) {
            assert!((share(ours, reason) - share(theirs, reason)).abs() < 7.0, "{name} {reason}");
        }
    }
    assert_near(share(row(&counted, "fma_chain"), "not_selected"), 72.0, 0.002);
}

#[test]
fn some_of_nsight_computes_reasons_are_not_taken_for_all() {
    let here = Scratch::new();
    let whole = std::fs::read_to_string(nsight_compute()).unwrap();
    let few = whole.lines().filter(|line| !line.contains("issue_stalled") || line.contains("scoreboard"));
    here.write("few.csv", Vec::from_iter(few).join("\n") + "\n");
    assert!(row(&here.json(&["report", "few.csv"]), "copy")["stalls"].is_null());
}

#[test]
fn intels_and_amds_counters_appear_in_the_same_place() {
    let here = Scratch::new();
    let stalls = |gpu: &str, counters: &[(&str, f64)]| {
        here.write("kernels.csv", "name,start_ns,end_ns,stream\nk,0,1000,7\n");
        let names = Vec::from_iter(counters.iter().map(|(name, _)| *name)).join(",");
        let values = Vec::from_iter(counters.iter().map(|(_, value)| value.to_string())).join(",");
        here.write("counters.csv", format!("start_ns,end_ns,{names}\n0,1000,{values}\n"));
        let kernel = here.json(&["source", "kernels.csv", "counters.csv", "--gpu", gpu])["kernels"][0].clone();
        json!([kernel["stalls"], kernel["stall_groups"]])
    };
    let amd = [("SQ_WAVE_CYCLES", 800.0), ("SQ_WAIT_ANY", 600.0), ("SQ_WAIT_INST_ANY", 200.0)];
    assert_eq!(
        stalls("gfx90a", &amd),
        json!([{ "any_result": 75.0, "wait_inst": 25.0 }, { "other": 75.0, "scheduler": 25.0 }])
    );
    // These overlap, so they have no sums.
    let intel = [("XVE_STALL_SBID", 70.0), ("XVE_STALL_ALUWR", 50.0)];
    assert_eq!(stalls("Skylake", &intel), json!([{ "sbid": 70.0, "aluwr": 50.0 }, {}]));
}

#[test]
fn a_range_has_the_samples_of_the_turns_that_it_overlaps() {
    let here = Scratch::new();
    let run = recording("known_work_stalls");
    let (_, turn) = Trace::open(&run).unwrap().stall_turns().next().unwrap();
    let before = format!("..{}", turn.range.start - 1);
    assert!(row(&here.json(&["report", &run, "--range", &before]), "triad")["stalls"].is_null());
    here.run(&["source", &run, "--range", &before]).fails(1, &["no turn of stall sampling"]);
    here.run(&["source", &run, "--kernel", "absent"]).fails(1, &["`absent`"]);

    here.run(&["convert", &run, "--range", &before, "-o", "before.kscope"]).ok();
    assert_eq!(Trace::open(here.path("before.kscope")).unwrap().source_lines().count(), 0);
    let inside = format!("{}..{}", turn.range.start + 1, turn.range.start + 2);
    here.run(&["convert", &run, "--range", &inside, "-o", "inside.kscope"]).ok();
    assert_eq!(here.json(&["source", "inside.kscope"])["kernels"], here.json(&["source", &run])["kernels"]);
}

#[test]
fn findings_tables_and_the_dump_tell_of_stalls() {
    let here = Scratch::new();
    let run = recording("known_work_stalls");
    let evidence = here.json(&["explain", &run])["findings"][0]["evidence"].as_str().unwrap().to_owned();
    assert!(evidence.contains("It waits for arithmetic") && evidence.ends_with("known_work.cu:29."), "{evidence}");
    let table = here.run(&["report", &run]).ok().out;
    assert!(table.contains("waits for") && table.contains("was not recorded"), "{table}");

    let events = here.dump(&[&run]);
    let of_triad = events
        .having("type", "stall_sample")
        .into_iter()
        .filter(|sample| sample["kernel"].as_str().unwrap().starts_with("triad"));
    let count: u64 = of_triad.map(|sample| sample["count"].as_u64().unwrap()).sum();
    assert_eq!(row(&here.json(&["report", &run]), "triad")["stall_samples"], count);
}

#[test]
fn tasks_that_a_turn_touches_do_not_change_a_comparison() {
    let here = Scratch::new();
    let comparison = here.json(&["compare", &recording("known_work"), &recording("known_work_stalls"), "--by", "task"]);
    for name in ["round", "memory", "compute"] {
        let task = row(&comparison, name);
        assert!(
            task["change"].as_f64().unwrap().abs() < 0.02 && task["launches_change"].as_f64().unwrap().abs() < 0.05,
            "{}",
            task["sentence"]
        );
    }
}
