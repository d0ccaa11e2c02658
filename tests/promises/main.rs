//! What can be relied on: the APIs, the files of earlier releases, and events through every fault.
#![allow(clippy::unwrap_used)]

mod c_api;
mod damage;
mod examples;
mod journals;
mod json_fields;
mod kills;
mod long_runs;
mod privacy;
mod released;
#[allow(dead_code, reason = "the end-to-end tests use the rest")]
#[path = "../e2e/support.rs"]
mod support;
mod trials;

use std::path::{Path, PathBuf};

use self::support::*;

const KERNSCOPE: &str = env!("CARGO_BIN_EXE_kernscope");

/// A folder with `tests/programs/trials.c` built in it, as `./trials` and as a library.
fn with_trials() -> Scratch {
    let here = Scratch::new();
    let common = [&source("trials.c"), "-O2", "-pthread", "-I", &format!("{ROOT}/capture/include"), "-o"];
    for rest in [&["trials", "-ldl"][..], &["plug_in.so", "-shared", "-fPIC"]] {
        output(here.program("cc", &common).args(rest)).ok();
    }
    here
}
