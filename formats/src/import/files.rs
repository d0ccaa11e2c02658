//! Turns the inputs, which may be folders, into a list of files.

use std::path::{Path, PathBuf};

use foldhash::HashSet;

use crate::{Error, Result};

/// PyTorch's TensorBoard handler and JAX put their traces a few folders down.
const MAX_DEPTH: usize = 4;
const MAX_FILES: usize = 10_000;

/// The ending of a file, and that of one beside it which holds the same run. Of the two, a folder gives the second.
const TWINS: [(&str, &str); 3] = [(".nsys-rep", ".sqlite"), (".qdrep", ".sqlite"), (".trace.json.gz", ".xplane.pb")];
/// The words in `RUN.WORD-N.kscope`, which the recorder saves beside `RUN.kscope`. Such a file is no further rank.
const ASIDES: [&str; 3] = ["slow-step", "hang", "recovered"];

pub(super) struct Listed {
    pub path: PathBuf,
    /// A file that was only found in a folder may be anything, so its failure need not be the run's.
    pub is_named: bool,
}

/// Each file once, in the order given; those of a folder by name, without hidden ones and without `output`.
pub(super) fn list(inputs: &[PathBuf], output: Option<&Path>) -> Result<Vec<Listed>> {
    let identity = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let output = output.map(identity);
    let mut files = Vec::new();
    for input in inputs {
        if !input.is_dir() {
            files.push(Listed { path: input.clone(), is_named: true });
            continue;
        }
        let mut found = Vec::new();
        walk(input, MAX_DEPTH, &mut found).map_err(Error::io("read", input))?;
        if found.len() > MAX_FILES {
            return Err(Error::unsupported(input, format!("the folder has more than the limit of {MAX_FILES} files")));
        }
        found.retain(|path| output.is_none() || Some(identity(path)) != output);
        found.retain(|path| !has_twin(path) && !is_aside(path));
        if found.is_empty() {
            return Err(Error::unsupported(input, "the folder has no files"));
        }
        found.sort_by_cached_key(|path| natural_order(path));
        files.extend(found.into_iter().map(|path| Listed { path, is_named: false }));
    }
    let mut seen = HashSet::default();
    files.retain(|file| seen.insert(identity(&file.path)));
    Ok(files)
}

fn has_twin(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let twin = |(own, other): &(&str, &str)| Some(path.with_file_name(format!("{}{other}", name.strip_suffix(own)?)));
    TWINS.iter().filter_map(twin).any(|twin| twin.is_file())
}

fn is_aside(path: &Path) -> bool {
    let stem = path.with_extension("");
    let word = stem.extension().and_then(|part| part.to_str()?.rsplit_once('-')).map(|(word, _)| word);
    word.is_some_and(|word| ASIDES.contains(&word)) && stem.with_extension("kscope").is_file()
}

impl Listed {
    /// Its path without `folder`.
    pub fn name_in(&self, folder: &Path) -> String {
        self.path.strip_prefix(folder).unwrap_or(&self.path).display().to_string()
    }

    /// Whether it was found beside a report of Nsight Compute with its name, as `run.csv` beside `run.ncu-rep`.
    pub fn is_beside_ncu_report(&self) -> bool {
        let reports = [self.path.with_extension("ncu-rep"), self.path.with_extension("")];
        let is_report = |path: &PathBuf| path.extension().is_some_and(|ending| ending == "ncu-rep") && path.is_file();
        !self.is_named && reports.iter().any(is_report)
    }
}

fn walk(folder: &Path, depth: usize, found: &mut Vec<PathBuf>) -> std::io::Result<()> {
    for entry in folder.read_dir()? {
        let entry = entry?;
        let path = entry.path();
        if found.len() > MAX_FILES {
            break;
        } else if entry.file_name().as_encoded_bytes().starts_with(b".") {
            continue;
        } else if entry.file_type()?.is_dir() {
            // A folder that is not entered stays in the list, to be counted as unreadable.
            if depth == 0 || walk(&path, depth - 1, found).is_err() {
                found.push(path);
            }
        } else if path.is_file() || !path.exists() {
            // That leaves out pipes, which could wait for ever, and links to folders, which could loop.
            found.push(path);
        }
    }
    Ok(())
}

/// A key by which `rank2` comes before `rank10`.
fn natural_order(path: &Path) -> Vec<(usize, Vec<u8>)> {
    let runs = path.as_os_str().as_encoded_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    runs.map(|run| (if run[0].is_ascii_digit() { run.len() } else { 0 }, run.to_vec())).collect()
}

/// The deepest folder that holds all of the files.
pub(super) fn common_folder(files: &[Listed]) -> &Path {
    let mut folders = files.first().into_iter().flat_map(|file| file.path.ancestors().skip(1));
    folders.find(|folder| files.iter().all(|file| file.path.starts_with(folder))).unwrap_or(Path::new(""))
}
