//! Jobs that are read one file at a time. The merged run is the oracle for their summaries.

use serde_json::Value;

use crate::support::*;

fn tool(here: &Scratch, name: &str, args: &[&str]) -> Output {
    output(here.program(&python(), &["-B", &format!("{ROOT}/tests/tools/{name}.py")]).args(args)).ok()
}

fn with_ranks(flags: &[&str]) -> Scratch {
    let here = Scratch::new();
    tool(&here, "make_ranks", &[&["ranks"], flags].concat());
    here
}

/// Both ways print the same for each of `variants`, warnings too. Returns the JSON of the whole job.
#[track_caller]
fn same_as_merged(here: &Scratch, folder: &str, variants: &[&[&str]]) -> Value {
    here.run(&["convert", folder, "-o", "merged.kscope"]).ok();
    for flags in [&[][..], &["--format", "json"]].iter().chain(variants) {
        let merged = here.run(&[&["summary", "merged.kscope"], *flags].concat()).ok();
        let by_file = here.run(&[&["summary", folder, "--file-by-file"], *flags].concat()).ok();
        for (by_file, merged) in [(by_file.out, merged.out), (by_file.err, merged.err)] {
            itertools::assert_equal(by_file.lines(), merged.lines());
        }
    }
    here.json(&["summary", "merged.kscope"])
}

#[test]
fn marked_steps_a_slow_rank_and_lost_kernels_are_as_in_the_merged_run() {
    let here = with_ranks(&["--lost-step", "10"]);
    here.write("ranks/notes.txt", "not a trace");
    // One that is a trace already is read where it lies.
    here.run(&["convert", "ranks/worker1.json", "-o", "ranks/worker1.kscope"]).ok();
    std::fs::remove_file(here.path("ranks/worker1.json")).unwrap();
    let variants: [&[&str]; 5] = [
        &["--range", "steady", "--format=json"],
        &["--range", "step:3"],
        &["--range", "2.5ms..7ms", "--format=json"],
        &["--step", "forward", "--format=json"],
        &["--step", "loss", "--format=json"],
    ];
    let summary = same_as_merged(&here, "ranks", &variants);
    assert_eq!([&summary["slowest_rank"], &summary["steps_with_lost_kernels"][0]], ["rank 2", "ProfilerStep#10"]);
    assert_eq!(summary["idle_by_code"][0]["line"], "train.py:10");
    assert_eq!(warning_codes(&summary), ["file_skipped", "step_kernels_lost"]);
}

#[test]
fn inferred_steps_are_as_in_the_merged_run() {
    let here = with_ranks(&["--unmarked", "--steps", "20"]);
    // A rank with another part of the model, on two GPUs and a clock that is not known.
    here.write("ranks/other.csv", "name,device,stream,start_us,dur_us\nother,0,1,2000,900\nother,1,1,5000,4000\n");
    let summary = same_as_merged(&here, "ranks", &[]);
    assert_eq!((&summary["step_source"], &summary["gpus"]), (&"inferred".into(), &6.into()));
}

#[test]
fn recordings_with_stacks_are_as_in_the_merged_run() {
    let here = Scratch::new();
    std::fs::create_dir(here.path("ranks")).unwrap();
    for name in ["a", "b"] {
        let recording = format!("{ROOT}/tests/fixtures/stacks/train_step.kscope.gz");
        std::fs::copy(recording, here.path(&format!("ranks/{name}.kscope.gz"))).unwrap();
    }
    assert!(same_as_merged(&here, "ranks", &[])["idle_by_code"][0]["stack"].as_array().unwrap().len() > 2);
}

#[test]
#[ignore = "needs KERNSCOPE_CORPUS"]
fn real_ranks_groups_and_cycles_are_as_in_the_merged_run() {
    for folder in ["traces/public/hta-ranks", "meaning/18-two-groups", "traces/public/two-windows"] {
        same_as_merged(&Scratch::new(), &corpus(folder), &[]);
    }
}

#[test]
fn many_files_are_merged_after_all_if_one_belongs_with_another() {
    let here = with_ranks(&["--ranks", "9", "--steps", "3"]);
    assert_eq!(here.json(&["summary", "ranks"])["slowest_rank"], "rank 4");
    here.write("ranks/counters.csv", "start_ns,end_ns,events\n0,10,5\n");
    here.run(&["summary", "ranks", "--file-by-file"]).fails(1, &["counters.csv", "one rank"]);
    assert_eq!(here.json(&["summary", "ranks"])["slowest_rank"], "rank 4");
}

#[test]
fn the_manuals_queries_give_the_summarys_figures_on_duckdb() {
    let checked = tool(&Scratch::new(), "check_queries", &[env!("CARGO_BIN_EXE_kernscope"), "DuckDB"]);
    assert_eq!(checked.out.matches("agree").count(), 2);
}

#[test]
fn a_data_set_is_whole_or_absent_and_replaces_nothing() {
    let here = with_ranks(&["--ranks", "2"]);
    let convert = |flags: &[&str]| here.run(&[&["convert", "ranks", "--by-rank"], flags].concat());
    convert(&["-o", "job.json"]).fails(1, &[".parquet"]);
    convert(&["-o", "job.parquet", "--range", "steady"]).fails(2, &["--range"]);
    convert(&["-o", "job.parquet/", "--without-host-details"]).ok();
    let folders = "import duckdb; print(duckdb.sql(\"select count(distinct rank), count(*) filter (name like '%/job/%') \
                   from 'job.parquet/*/*.parquet'\").fetchall())";
    assert_eq!(output(&mut here.program(&python(), &["-c", folders])).ok().out.trim(), "[(2, 0)]");
    convert(&["-o", "job.parquet"]).fails(1, &["job.parquet", "exists"]);

    here.write("ranks/z.csv", "start_ns,end_ns,events\n0,10,5\n");
    convert(&["-o", "other.parquet"]).fails(1, &["z.csv"]);
    assert_eq!(here.path("").read_dir().unwrap().count(), 2);
}
