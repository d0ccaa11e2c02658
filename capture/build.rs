//! Compiles `src/collector` a second time, as the shared library that the recorder embeds.
//!
//! Cargo cannot yet depend on a library as an artifact, so this runs rustc itself, and the collector uses no crates.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=src/collector");
    println!("cargo::rerun-if-changed=src/journal/encoding.rs");
    println!("cargo::rerun-if-changed=src/journal/layout.rs");
    println!("cargo::rustc-check-cfg=cfg(collector)");
    if env::var("CARGO_CFG_TARGET_OS")? != "linux" {
        return Ok(());
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let source = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("src");
    let encoding = source.join("journal/encoding.rs");
    let layout = source.join("journal/layout.rs");
    let collector = source.join("collector/mod.rs");
    let root = out.join("collector.rs");
    let modules = format!(
        "extern crate self as kernscope_mark;
         mod abi;
         mod journal {{ pub(crate) use crate::{{encoding, layout}}; }}
         #[path = {encoding:?}] mod encoding;
         #[path = {layout:?}] mod layout;
         #[path = {collector:?}] mod collector;"
    );
    fs::write(&root, modules)?;
    fs::write(out.join("abi.rs"), kernscope_mark::ABI_SOURCE)?;

    let mut rustc = Command::new(env::var("RUSTC")?);
    rustc.arg(&root).arg("-o").arg(out.join("libkernscope_collector.so")).args(["--target", &env::var("TARGET")?]);
    rustc.args(["--crate-type=cdylib", "--crate-name=kernscope_collector", "--edition=2024", "--cfg=collector"]);
    rustc.args(["--cap-lints=allow", "-Copt-level=3", "-Ccodegen-units=1", "-Clto", "-Cstrip=symbols"]);
    // The program keeps pointers into the library, so `dlclose` must leave it loaded.
    rustc.arg("-Clink-arg=-Wl,-z,nodelete");
    if let Ok(linker) = env::var("RUSTC_LINKER") {
        rustc.arg(format!("-Clinker={linker}"));
    }
    if rustc.status()?.success() { Ok(()) } else { Err("the collector did not compile".into()) }
}
