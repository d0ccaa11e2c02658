//! A scratch folder to run kernscope in, and the programs that tests record.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// A warning that depends on how the machine is set up, and not on the program.
pub const PERF_FORBIDDEN: &str = "running_stacks_forbidden";

pub struct Output {
    pub status: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Output {
    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.status, Some(0), "{}", self.err);
        self
    }

    /// Checks the status, and that the message has each of `words`.
    #[track_caller]
    pub fn fails(self, status: i32, words: &[&str]) {
        assert_eq!(self.status, Some(status), "{}", self.err);
        assert!(words.iter().all(|word| self.err.contains(word)) && !self.err.contains("panicked"), "{}", self.err);
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error}: {}", self.err))
    }
}

pub fn output(command: &mut Command) -> Output {
    let output =
        command.output().unwrap_or_else(|error| panic!("{command:?}: {error}; `tests/run` installs what tests need"));
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Output { status: output.status.code(), out: text(&output.stdout), err: text(&output.stderr) }
}

pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Any program, run here with no display and neither the user's settings nor their cache.
    pub fn program(&self, program: &str, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command
            .args(args)
            .current_dir(self.0.path())
            .env("XDG_CONFIG_HOME", self.0.path())
            .env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"))
            .env_remove("DISPLAY")
            .env_remove("WAYLAND_DISPLAY");
        command
    }

    pub fn command(&self, args: &[&str]) -> Command {
        self.program(env!("CARGO_BIN_EXE_kernscope"), args)
    }

    pub fn run(&self, args: &[&str]) -> Output {
        output(&mut self.command(args))
    }

    /// Records into `run.kscope`.
    pub fn record(&self, command: &[&str]) -> Output {
        self.run(&[&["record", "--counters", "none", "--"], command].concat())
    }

    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        self.run(&[args, &["--format", "json"]].concat()).json()
    }

    #[track_caller]
    pub fn dump(&self, inputs: &[&str]) -> Events {
        Events(
            self.run(&[&["dump"], inputs].concat())
                .ok()
                .out
                .lines()
                .map(|line| serde_json::from_str(line).unwrap())
                .collect(),
        )
    }

    /// Builds one of `tests/programs` on Intel's own stub, and returns how to run it.
    pub fn compile(&self, name: &str) -> String {
        static STUB: LazyLock<PathBuf> = LazyLock::new(|| {
            let mut metadata = Command::new(env!("CARGO"));
            let metadata = output(
                metadata.args(["metadata", "--format-version=1", "--filter-platform=host-tuple"]).current_dir(ROOT),
            )
            .json();
            let package = metadata["packages"]
                .as_array()
                .unwrap()
                .iter()
                .find(|package| package["name"] == "ittapi-sys")
                .unwrap();
            Path::new(package["manifest_path"].as_str().unwrap()).with_file_name("c-library")
        });
        let mut compiler = self.program("cc", &[&source(&format!("{name}.c")), "-o", name, "-pthread", "-ldl", "-I"]);
        output(compiler.arg(STUB.join("include")).arg(STUB.join("src/ittnotify/ittnotify_static.c"))).ok();
        format!("./{name}")
    }
}

pub struct Events(pub Vec<Value>);

impl Events {
    pub fn having(&self, key: &str, value: &str) -> Vec<&Value> {
        self.0.iter().filter(|event| event[key] == value).collect()
    }

    #[track_caller]
    pub fn one(&self, name: &str) -> &Value {
        let [event] = self.having("name", name)[..] else { panic!("there is not exactly one {name}") };
        event
    }

    pub fn values(&self, counter: &str) -> Value {
        self.having("counter", counter).into_iter().map(|sample| sample["value"].clone()).collect()
    }

    /// For each effect's id, its cause.
    pub fn causes(&self) -> std::collections::HashMap<u64, &Value> {
        let by_id: std::collections::HashMap<_, _> =
            self.having("type", "span").into_iter().map(|span| (span["id"].as_u64(), span)).collect();
        self.having("type", "link")
            .into_iter()
            .map(|link| (link["to"].as_u64().unwrap(), by_id[&link["from"].as_u64()]))
            .collect()
    }
}

pub fn start(span: &Value) -> i64 {
    span["start_ns"].as_i64().unwrap()
}

pub fn end(span: &Value) -> i64 {
    start(span) + span["dur_ns"].as_i64().unwrap()
}

/// The row whose name is `name`, or that with parameters.
#[track_caller]
pub fn row<'a>(report: &'a Value, name: &str) -> &'a Value {
    let is_named = |row: &&Value| row["name"].as_str().unwrap().split('(').next() == Some(name);
    report["rows"].as_array().unwrap().iter().find(is_named).unwrap_or_else(|| panic!("no row is named {name}"))
}

#[track_caller]
pub fn metric(row: &Value, name: &str) -> f64 {
    row["metrics"][name]["value"].as_f64().unwrap_or_else(|| panic!("{name} has no value"))
}

pub fn warning_codes(report: &Value) -> Vec<&str> {
    report["warnings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|warning| warning["code"].as_str().unwrap())
        .filter(|&code| code != PERF_FORBIDDEN)
        .collect()
}

#[track_caller]
pub fn assert_near(found: f64, expected: f64, share: f64) {
    assert!((found - expected).abs() <= share * expected.abs(), "{found} is not within {share} of {expected}");
}

pub fn source(name: &str) -> String {
    format!("{ROOT}/tests/programs/{name}")
}

/// A file that `cargo test --workspace` builds beside the tests.
pub fn built(path: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_BIN_EXE_kernscope")).with_file_name(path);
    assert!(path.exists(), "{} is missing: `tests/run` builds it", path.display());
    path
}

pub fn example(name: &str) -> String {
    built(&format!("examples/{name}")).display().to_string()
}

pub fn recording(name: &str) -> String {
    format!("{ROOT}/assets/recordings/{name}.kscope")
}

pub fn python() -> String {
    format!("{ROOT}/tests/.venv/bin/python")
}

pub fn corpus(name: &str) -> String {
    format!("{}/{name}", std::env::var("KERNSCOPE_CORPUS").expect("KERNSCOPE_CORPUS names the folder of real traces"))
}

/// The two tables of one of the corpus's NVIDIA runs.
pub fn tables(run: &str) -> [String; 2] {
    ["kernels", "counters"].map(|part| corpus(&format!("nvidia/{run}.{part}.csv.gz")))
}
