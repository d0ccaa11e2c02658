//! The collector and the recorder on the simulated driver, CUPTI and NVML of `tests/programs/drivers/nvidia`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::support::*;

/// What the trial `work` reads: 50 kernels of a mebibyte, and 50 of a kibibyte.
pub const BYTES_READ: u64 = 50 * (1 << 20) + 50 * (1 << 10);
/// So long that no sample is lost unless the recorder stalls for six seconds.
pub const SLOW: [&str; 2] = ["--period", "100ms"];
/// A window that is decoded after it ends.
const WINDOW: [&str; 4] = ["--period", "1ms", "--duration", "300s"];
pub const NO_COUNTERS: [&str; 2] = ["--counters", "none"];

fn headers() -> PathBuf {
    let mut pythons = fs::read_dir(format!("{ROOT}/tests/.venv/lib")).expect("`tests/run` installs NVIDIA's headers");
    pythons.next().unwrap().unwrap().path().join("site-packages/nvidia/cu13/include")
}

/// The folder of the three libraries, and of `cuda_trials`.
static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("nvidia");
    fs::create_dir_all(&folder).unwrap();
    let build = |name: &str, files: &[&str], flags: &[&str]| {
        let unfinished = folder.join(format!("{name}.{}", std::process::id()));
        let mut compiler = Command::new("c++");
        compiler.args(["-std=c++17", "-g", "-fPIC", "-pthread", "-isystem"]).arg(headers());
        compiler.args(files.iter().map(|file| source(&format!("drivers/nvidia/{file}.cpp"))));
        output(compiler.arg("-L").arg(&folder).args(flags).arg("-o").arg(&unfinished)).ok();
        fs::rename(unfinished, folder.join(name)).unwrap();
    };
    build("libcuda.so.1", &["gpu", "driver"], &["-shared", "-ldl"]);
    build(
        "libcupti.so.13",
        &["cupti", "activity", "callbacks", "planning", "sampling", "stalls"],
        &["-shared", "-l:libcuda.so.1"],
    );
    build("libnvidia-ml.so.1", &["nvml"], &["-shared", "-l:libcuda.so.1"]);
    build("cuda_trials", &["../../cuda_trials"], &["-l:libcuda.so.1"]);
    build("stall_trials", &["../../stall_trials"], &["-l:libcuda.so.1"]);
    let bound_at_once = ["-l:libcupti.so.13", "-l:libcuda.so.1", "-Wl,-z,now,-z,relro"];
    build("own_profiler", &["../../own_profiler"], &bound_at_once);
    folder
});

pub struct Machine {
    pub here: Scratch,
    fault: &'static str,
    /// What the recorder is run under.
    checker: &'static [&'static str],
    /// A folder of programs that comes first on the PATH.
    pub tools: Option<PathBuf>,
}

impl Machine {
    pub fn new(fault: &'static str) -> Self {
        Self { here: Scratch::new(), fault, checker: &[], tools: None }
    }

    /// Runs the recorder and the program under valgrind.
    pub fn checked(self) -> Self {
        Self { checker: &["valgrind", "--trace-children=yes", "--fair-sched=try", "--log-file=%p.memcheck"], ..self }
    }

    /// Valgrind must have found no fault in either.
    pub fn assert_sound(&self) {
        let files = fs::read_dir(self.here.path("")).unwrap().map(|entry| entry.unwrap().path());
        let logs = files.filter(|file| file.extension().is_some_and(|extension| extension == "memcheck"));
        let logs = Vec::from_iter(logs.map(|log| fs::read_to_string(log).unwrap()));
        assert!(logs.len() >= 2);
        logs.iter().for_each(|log| assert!(log.contains("ERROR SUMMARY: 0 errors"), "{log}"));
    }

    pub fn record(&self, flags: &[&str], trials: &[&str]) -> Output {
        self.record_program(flags, "cuda_trials", trials)
    }

    pub fn record_program(&self, flags: &[&str], program: &str, arguments: &[&str]) -> Output {
        output(&mut self.recorder(flags, program, arguments))
    }

    pub fn recorder(&self, flags: &[&str], program: &str, arguments: &[&str]) -> Command {
        let mut command = self.here.program("env", self.checker);
        command.args([env!("CARGO_BIN_EXE_kernscope"), "record"]).args(flags);
        command.arg("--").arg(BUILT.join(program)).args(arguments);
        command.env("LD_LIBRARY_PATH", &*BUILT).env("KERNSCOPE_CUPTI", BUILT.join("libcupti.so.13"));
        command.envs(self.tools.iter().map(|tools| ("PATH", format!("{}:{}", tools.display(), env!("PATH")))));
        command.env("SIM_CARD", self.here.path("card")).env("SIM_FAULT", self.fault);
        command
    }

    pub fn events(&self) -> Events {
        self.here.dump(&["run.kscope"])
    }

    fn report(&self) -> Value {
        self.here.json(&["report", "run.kscope"])
    }

    /// The recording's own codes, each with its count. Those of the fit depend on how the program was scheduled.
    pub fn warnings(&self) -> Value {
        let gaps = self.here.json(&["gaps", "run.kscope"]);
        let warnings = gaps["warnings"].as_array().unwrap().iter().filter(|warning| warning["code"] != PERF_FORBIDDEN);
        Value::Object(
            warnings.map(|warning| (warning["code"].as_str().unwrap().into(), warning["count"].clone())).collect(),
        )
    }

    pub fn kernels(&self) -> usize {
        self.events().having("kind", "kernel").len()
    }

    pub fn bytes_read(&self) -> u64 {
        self.events().values("dram__bytes_read.sum").as_array().unwrap().iter().filter_map(Value::as_u64).sum()
    }
}

#[test]
fn kernels_copies_and_fills_are_linked_to_their_calls() {
    let machine = Machine::new("");
    machine.record(&NO_COUNTERS, &["work"]).ok();
    assert_eq!(machine.warnings(), json!({}));
    let events = machine.events();
    let causes = events.causes();
    let cause = |work: &Value| causes[&work["id"].as_u64().unwrap()];

    for (name, stream, nanos) in [("left(float*)", "stream 13", 20_000), ("right(float*)", "stream 14", 30_000)] {
        let kernels = events.having("name", name);
        assert_eq!(kernels.iter().map(|kernel| cause(kernel)["id"].as_u64()).collect::<BTreeSet<_>>().len(), 50);
        for kernel in kernels {
            let call = cause(kernel);
            assert!(kernel["track"].as_str().unwrap().ends_with(stream), "{kernel}");
            assert!(call["name"] == "cuLaunchKernel" && call["track"].as_str().unwrap().ends_with("main"), "{call}");
            assert!(start(call) <= start(kernel) && kernel["category"] == "CUDA");
            assert_near(kernel["dur_ns"].as_f64().unwrap(), f64::from(nanos), 0.01);
            let shape = ["grid", "block", "shared memory", "registers per thread"].map(|key| &kernel["args"][key]);
            assert_eq!(json!(shape), json!([[2, 3, 4], [8, 4, 2], 1040, 40]));
        }
    }
    for (name, expected) in [
        ("Memset", json!(["fill", 100, "cuMemsetD8"])),
        ("Memcpy HtoD", json!(["copy", 200, "cuMemcpyHtoD"])),
        ("Memcpy PtoP", json!(["copy", 300, "cuMemcpyPeer"])),
        ("Memcpy DtoH", json!(["copy", 400, "cuMemcpyDtoH"])),
    ] {
        let work = events.one(name);
        assert_eq!(json!([work["kind"], work["args"]["bytes"], cause(work)["name"]]), expected);
    }
    // The wait is the one further call that is worth tracing.
    assert_eq!(events.having("kind", "call").len(), 105);
    assert!(end(events.one("cuCtxSynchronize")) >= events.having("kind", "kernel").into_iter().map(end).max().unwrap());
}

#[test]
fn a_flood_from_four_threads_and_a_fork_lose_and_repeat_nothing() {
    let machine = Machine::new("");
    machine.record(&NO_COUNTERS, &["work", "fork", "flood", "delivery", "flood"]).ok();
    let events = machine.events();
    assert_eq!(events.having("name", "flood").len(), 32_000);
    assert_eq!(events.causes().len(), 32_104);
    assert_eq!(machine.warnings(), json!({}));
}

#[test]
fn dropped_records_are_counted() {
    let machine = Machine::new("drops");
    machine.record(&NO_COUNTERS, &["work"]).ok();
    assert_eq!(machine.kernels(), 90);
    assert_eq!(machine.warnings(), json!({ "cuda_records_dropped": 10 }));
}

#[test]
fn an_exit_keeps_what_shares_a_buffer_with_unfinished_work() {
    let machine = Machine::new("");
    machine.record(&NO_COUNTERS, &["endless", "brief"]).ok();
    assert_eq!(machine.kernels(), 100);
    assert_eq!(machine.warnings(), json!({ "cuda_work_untimed": 3 }));
}

#[test]
fn records_that_cupti_will_not_give_are_told_of() {
    let machine = Machine::new("incomplete");
    machine.record(&NO_COUNTERS, &["work", "delivery", "endless"]).ok();
    assert_eq!(machine.kernels(), 100);
    assert!(machine.warnings()["cuda_buffers_cut"].as_u64() >= Some(1), "{}", machine.warnings());
}

#[test]
fn sigterm_keeps_what_the_periodic_flush_gave_and_says_that_more_may_be_missing() {
    let machine = Machine::new("");
    machine.record(&NO_COUNTERS, &["work", "delivery", "endless", "terminate"]).fails(128 + libc::SIGTERM, &[]);
    assert_eq!(machine.kernels(), 100);
    assert_eq!(machine.warnings(), json!({ "cuda_cut_short": 1 }));
}

#[test]
fn a_cupti_that_is_in_use_or_names_no_function_is_a_warning() {
    for (fault, kernels, code) in [("in_use", 0, "cupti_in_use"), ("no_names", 100, "cuda_calls_not_traced")] {
        let machine = Machine::new(fault);
        machine.record(&NO_COUNTERS, &["work"]).ok();
        assert_eq!(machine.kernels(), kernels);
        assert_eq!(machine.warnings(), json!({ code: 1 }));
    }
}

#[test]
fn a_mig_slice_is_one_device_with_its_cards_levels() {
    let machine = Machine::new("mig");
    machine.record(&SLOW, &["2 periods", "work"]).ok();
    assert_eq!(machine.events().values("nvml.power")[0], 250.0);
    let trace = kernscope_formats::Trace::open(machine.here.path("run.kscope")).unwrap();
    assert_eq!(trace.devices().len(), 1);
}

#[test]
fn samples_add_up_to_what_the_kernels_read_whether_decoded_meanwhile_or_afterwards() {
    for flags in [&SLOW[..], &WINDOW] {
        let machine = Machine::new("");
        machine.record(flags, &["2 periods", "work", "2 periods"]).ok();
        assert_eq!(machine.bytes_read(), BYTES_READ);
        assert_eq!(machine.warnings(), json!({}));
        assert_eq!(machine.events().values("nvml.power")[0], 250.0);
        assert_eq!(machine.events().values("nvml.core_clock"), json!([]));
    }
}

#[test]
fn counts_reach_the_kernels_of_the_same_device() {
    let machine = Machine::new("");
    machine.record(&WINDOW, &["2 periods", "one by one", "2 periods"]).ok();
    let report = machine.report();
    assert_near(metric(row(&report, "heavy"), "dram__bytes_read.sum"), 10e6, 0.01);
    assert_near(metric(row(&report, "light"), "dram__bytes_read.sum"), 1e6, 0.01);
}

#[test]
fn samples_that_the_ring_lost_are_counted() {
    let machine = Machine::new("overflow");
    machine.record(&WINDOW, &["30 periods", "work", "2 periods"]).ok();
    assert_eq!(machine.warnings(), json!({ "samples_lost": 10, "sample_buffer_full": 1 }));
    assert_eq!(machine.bytes_read(), BYTES_READ);
}

#[test]
fn refused_counters_leave_the_kernels_and_gpms_averages() {
    for (fault, code) in [("forbidden", "counters_forbidden"), ("busy", "counters_busy")] {
        let machine = Machine::new(fault);
        machine.record(&[], &["work", "rest"]).ok();
        assert_eq!(machine.kernels(), 100);
        assert_eq!(machine.warnings(), json!({ code: 1 }));
        assert_eq!(machine.events().values("gpm.sm_active")[0], 40.0);
    }
}

fn checked(fault: &'static str, flags: &[&str], trials: &[&str]) -> (Machine, Output) {
    let machine = Machine::new(fault).checked();
    let recorded = machine.record(flags, trials);
    machine.assert_sound();
    (machine, recorded)
}

#[test]
fn memory_is_sound_through_an_exit_even_if_cupti_writes_into_returned_buffers() {
    let (machine, recorded) = checked("late_writes", &WINDOW, &["2 periods", "work", "fork", "2 periods", "outlast"]);
    recorded.ok();
    assert_eq!(machine.bytes_read(), BYTES_READ);
    assert!(machine.events().having("name", "too late").is_empty());
}

#[test]
fn memory_is_sound_through_sigterm() {
    let trials = ["2 periods", "work", "2 periods", "reuse", "endless", "terminate"];
    let (machine, recorded) = checked("", &SLOW, &trials);
    recorded.fails(128 + libc::SIGTERM, &[]);
    assert_eq!(machine.bytes_read(), BYTES_READ);
    assert_eq!(machine.kernels(), 100 + 600);
}
