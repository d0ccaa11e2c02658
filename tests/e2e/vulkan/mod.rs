//! Unchanged Vulkan programs on lavapipe. `tests/programs/vulkan/trials.c` says what each trial does.

mod clients;
mod faults;
mod work;

use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;

use crate::support::*;

const VALIDATION: &str = "VK_LAYER_KHRONOS_validation";
/// In the user's settings.
const LAYERS: &str = "vulkan/explicit_layer.d";
/// Those that end well on any device.
const TRIALS: [&str; 9] =
    ["half_set", "timed", "kinds", "reused", "simultaneous", "masked", "passes", "threads", "queues"];

/// A folder with the programs, and the settings that they run under.
struct Bench {
    here: Scratch,
    settings: Vec<(&'static str, String)>,
}

impl Bench {
    fn new() -> Self {
        static BUILT: LazyLock<Vec<(String, Vec<u8>)>> = LazyLock::new(|| {
            let folder = Scratch::new();
            output(&mut folder.program(&source("vulkan/build"), &[])).ok();
            let files = std::fs::read_dir(folder.path("")).unwrap().map(Result::unwrap);
            files.map(|file| (file.file_name().into_string().unwrap(), std::fs::read(file.path()).unwrap())).collect()
        });
        let here = Scratch::new();
        BUILT.iter().for_each(|(name, bytes)| here.write(name, bytes));
        // A file that this process wrote may still be open in a child that another test is starting, and could not run.
        output(&mut here.program("install", &["trials", "program"])).ok();
        // Some loaders order layers as they find them, and they look here after the recorder's folder.
        std::fs::create_dir_all(here.path(LAYERS)).unwrap();
        here.write(&format!("{LAYERS}/faults.json"), here.read("faults.json"));
        let folder = here.path("").display().to_string();
        let settings = vec![("VK_LOADER_DRIVERS_SELECT", "lvp*".into()), ("XDG_RUNTIME_DIR", folder)];
        Self { here, settings }
    }

    fn with(mut self, variable: &'static str, value: &str) -> Self {
        self.settings.push((variable, value.into()));
        self
    }

    fn program(&self, words: &[&str]) -> Command {
        let mut command = self.here.program(words[0], &words[1..]);
        command.envs(self.settings.clone());
        command
    }

    fn recorder(&self, flags: &[&str], words: &[&str]) -> Command {
        self.program(
            &[&[env!("CARGO_BIN_EXE_kernscope"), "record", "--counters", "none"], flags, &["--"], words].concat(),
        )
    }

    fn record(&self, flags: &[&str], trials: &[&str]) -> Output {
        output(&mut self.recorder(flags, &[&["./program"], trials].concat()))
    }

    fn bare(&self, trials: &[&str]) -> Output {
        output(&mut self.program(&[&["./program"], trials].concat()))
    }

    fn events(&self) -> Events {
        self.here.dump(&["run.kscope"])
    }

    /// Each one's code and count.
    fn warnings(&self) -> Vec<(String, u64)> {
        let report = self.here.json(&["report", "run.kscope", "--counters", "none"]);
        let all = report["warnings"].as_array().unwrap().iter();
        let counted =
            all.map(|warning| (warning["code"].as_str().unwrap().to_owned(), warning["count"].as_u64().unwrap()));
        counted.filter(|(code, _)| code != PERF_FORBIDDEN).collect()
    }
}

/// In the order in which it ran.
fn gpu_work(events: &Events) -> Vec<&Value> {
    let mut work = ["kernel", "copy", "fill"].map(|kind| events.having("kind", kind)).concat();
    work.sort_by_key(|span| (start(span), end(span)));
    work
}

/// Checks that each piece of work ran once: after its submit began, and after the piece before it.
#[track_caller]
fn assert_in_order(events: &Events, slack: i64) {
    let causes = events.causes();
    let work = gpu_work(events);
    let last_wait = events.having("kind", "call").into_iter().map(end).max().unwrap();
    for span in &work {
        let submit = causes[&span["id"].as_u64().unwrap()];
        assert!(submit["name"].as_str().unwrap().starts_with("vkQueueSubmit"), "{submit}");
        assert!(start(submit) - slack <= start(span) && end(span) <= last_wait + slack, "{submit} {span}");
    }
    work.windows(2).for_each(|pair| assert!(end(pair[0]) <= start(pair[1]), "{pair:?}"));
}
