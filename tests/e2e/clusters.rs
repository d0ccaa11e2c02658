//! Recording as launchers and schedulers run it.

use crate::support::*;

const KERNSCOPE: &str = env!("CARGO_BIN_EXE_kernscope");

#[test]
fn each_rank_of_open_mpi_gets_a_file_and_the_folder_opens_as_ranks() {
    let here = Scratch::new();
    let launcher = ["--allow-run-as-root", "--oversubscribe", "-n", "4"];
    let recorder = [KERNSCOPE, "record", "--counters", "none", "--", &python(), &source("opencl_commands.py")];
    output(here.program("mpirun", &launcher).args(recorder)).ok();
    assert!((0..4).all(|rank| here.path(&format!("run-{rank}.kscope")).is_file()));

    let ranks = here.json(&["summary", ".", "--by", "rank"]);
    let mut names: Vec<&str> =
        ranks["rows"].as_array().unwrap().iter().map(|rank| rank["name"].as_str().unwrap()).collect();
    names.sort_unstable();
    assert_eq!(names, ["rank 0", "rank 1", "rank 2", "rank 3"]);
}

#[test]
fn a_folder_saves_the_ranks_that_were_left_for_later_and_takes_no_triggers_file_for_a_rank() {
    let here = Scratch::new();
    for rank in ["0", "1"] {
        let mut recorder = here.command(&["record", "--save-later", "--", &python(), &source("opencl_commands.py")]);
        output(recorder.env("RANK", rank).env("WORLD_SIZE", "2")).ok();
    }
    let ranks = || here.json(&["summary", ".", "--by", "rank"])["rows"].as_array().unwrap().len();
    assert_eq!(ranks(), 2);
    std::fs::copy(here.path("run-0.kscope"), here.path("run-0.slow-step-1.kscope")).unwrap();
    assert_eq!(ranks(), 2);
}

#[test]
fn processes_under_a_recorded_launcher_are_named_by_rank() {
    let here = Scratch::new();
    let launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "2"];
    here.record(&[&launcher[..], &[&python(), &source("annotations.py")]].concat()).ok();
    let events = here.dump(&["run.kscope"]);
    let tracks = events.having("name", "outer").into_iter().map(|task| task["track"].as_str().unwrap());
    let mut ranks: Vec<&str> = tracks.map(|track| track.split(':').next().unwrap()).collect();
    ranks.sort_unstable();
    assert_eq!(ranks, ["rank 0", "rank 1"]);
}

#[test]
fn a_pattern_is_filled_in_and_a_plain_name_is_not() {
    let here = Scratch::new();
    let record = |flags: &[&str], variables: &[(&str, &str)]| {
        let mut command = here.command(&[&["record", "--counters", "none"], flags, &["--", "true"]].concat());
        output(command.envs(variables.iter().copied()))
    };
    let step = [("SLURM_PROCID", "3"), ("SLURM_STEP_NUM_TASKS", "8"), ("JOB", "a%r")];
    record(&["-O", "%q{JOB}-%r-100%%.kscope"], &step).ok();
    record(&["-o", "%r.kscope"], &step).ok();
    record(&[], &[("SLURM_PROCID", "0"), ("SLURM_NTASKS", "8")]).ok();
    assert!(["a%r-3-100%.kscope", "%r.kscope", "run.kscope"].iter().all(|name| here.path(name).is_file()));

    record(&["-O", "%q{ABSENT}"], &[]).fails(2, &["`ABSENT` is not set"]);
    record(&["-O", "run%"], &[]).fails(2, &["%q{NAME}"]);
}

#[test]
fn a_schedulers_signals_reach_the_program_and_the_trace_is_saved() {
    for signal in ["USR1", "USR2", "XCPU", "ALRM"] {
        let here = Scratch::new();
        // The bound only ends a program that never hears.
        let script = format!("trap 'exit 7' {signal}; kill -{signal} $PPID; for _ in $(seq 600); do sleep 0.1; done");
        assert_eq!(here.record(&["sh", "-c", &script]).status, Some(7), "{signal}");
        here.run(&["check", "run.kscope"]).ok();
    }
}
