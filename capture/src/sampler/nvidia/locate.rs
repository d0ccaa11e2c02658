//! Finds CUPTI: in the wheel that PyTorch brings, in the toolkit, or among the system's libraries.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::collector::cuda::devices::Driver;
use crate::journal::layout::CUPTI_VARIABLE;

/// Every copy that the driver can serve, best first: those of `program`'s own Python environment lead.
pub fn find_cupti(program: Option<&OsStr>) -> Vec<PathBuf> {
    if let Some(chosen) = env::var_os(CUPTI_VARIABLE) {
        return vec![chosen.into()];
    }
    let variable = |name| env::var_os(name).map(PathBuf::from);
    let programs = program.into_iter().chain([OsStr::new("python3")]).filter_map(on_path);
    let prefixes = programs.filter_map(|program| Some(program.parent()?.parent()?.to_owned()));
    let prefixes = prefixes.chain(["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(variable));
    let prefixes = prefixes.chain(variable("HOME").map(|home| home.join(".local"))).chain(["/usr/local".into()]);

    let mut folders = Vec::new();
    for prefix in prefixes {
        for python in entries(&prefix.join("lib"), "python3") {
            let wheels = ["site-packages", "dist-packages"].map(|packages| python.join(packages).join("nvidia"));
            folders
                .extend(wheels.iter().flat_map(|wheels| ["cu13/lib", "cuda_cupti/lib"].map(|part| wheels.join(part))));
        }
        folders.push(prefix.join("lib"));
    }
    let toolkits = ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(variable);
    for toolkit in toolkits.chain(entries(Path::new("/usr/local"), "cuda")).chain(["/opt/cuda".into()]) {
        folders.extend(["lib64", "extras/CUPTI/lib64"].map(|part| toolkit.join(part)));
    }
    folders.extend(
        env::split_paths(&env::var_os("LD_LIBRARY_PATH").unwrap_or_default()).filter(|path| path.is_absolute()),
    );
    folders.extend([format!("/usr/lib/{}-linux-gnu", env::consts::ARCH).into(), "/usr/lib64".into()]);

    let newest = Driver::initialise().and_then(|driver| driver.version()).map_or(13, |version| version / 1000);
    let copies = folders
        .iter()
        .flat_map(|folder| (12..=newest.min(13)).rev().map(|major| folder.join(format!("libcupti.so.{major}"))));
    copies.filter(|path| path.is_file()).filter_map(|path| std::path::absolute(path).ok()).collect()
}

/// Links are not followed, since a virtual environment's Python is a link out of it.
fn on_path(program: &OsStr) -> Option<PathBuf> {
    if program.as_encoded_bytes().contains(&b'/') {
        return std::path::absolute(program).ok();
    }
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(program)).find(|path| path.is_file())
}

fn entries(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix))
        .map(|entry| entry.path())
        .collect();
    paths.sort();
    paths
}
