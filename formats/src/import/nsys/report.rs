//! Nsight Systems' own reports, which only it can read. The user's `nsys` exports each once, into a cache.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, SystemTime};

use xxhash_rust::xxh3::Xxh3;

use crate::import::content::stage;
use crate::import::database;
use crate::import::format::shell_word;
use crate::import::source::Source;
use crate::{Error, Progress, Result};

const MAGIC: &[u8] = b"NVIDIA Tegra Profiler Report";
/// An export is several times the size of its report, so only the last few that were used are kept.
const KEPT_EXPORTS: usize = 8;
const POLL: Duration = Duration::from_millis(20);

pub(in crate::import) fn detect(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC)
}

/// The refusal of a report, with the command that exports it by hand.
pub(in crate::import) fn refusal(path: &Path, reason: &str) -> Error {
    let output = shell_word(&path.with_extension("sqlite"));
    let command = format!("nsys export --type sqlite --output {output} {}", shell_word(path));
    Error::unsupported(
        path,
        format!("only Nsight Systems can read its reports{reason}; export this one and open the result: {command}"),
    )
}

/// The path of the report's export. It is found by the report's content, so a new report of the same name is no hit.
pub(in crate::import) fn export(report: &Source<'_>, cache: &Path) -> Result<PathBuf> {
    let mut hash = Xxh3::new();
    for chunk in report.bytes.chunks(1 << 24) {
        hash.update(chunk);
        report.progress.advance(chunk.len() as u64)?;
    }
    let folder = cache.join("nsys");
    let export = folder.join(format!("{:032x}.sqlite", hash.digest128()));
    if !is_database(&export) {
        make_private(&folder).map_err(Error::io("make", &folder))?;
        let scratch = tempfile::tempdir_in(&folder).map_err(Error::io("write in", &folder))?;
        let output = scratch.path().join("export.sqlite");
        run_nsys(report, &output)?;
        fs::rename(&output, &export).map_err(Error::io("write", &export))?;
    }
    // A cache that cannot be tidied still serves.
    let _ = File::options().write(true).open(&export).and_then(|file| file.set_modified(SystemTime::now()));
    let _ = remove_oldest(&folder);
    Ok(export)
}

fn is_database(path: &Path) -> bool {
    let mut start = [0; 16];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && database::detect(&start)
}

/// An export holds the profiled program's environment.
fn make_private(folder: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

fn run_nsys(report: &Source<'_>, output: &Path) -> Result<()> {
    report.progress.begin(stage("Running nsys export on", report.path), 0);
    let log = output.with_extension("log");
    let input = std::path::absolute(report.path).map_err(Error::io("read", report.path))?;
    let mut command = Command::new("nsys");
    command.args(["export", "--type", "sqlite", "--output"]).arg(output).arg(input);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(File::create(&log).map_err(Error::io("write", &log))?);
    let child = command.spawn().map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => refusal(report.path, ", and nsys is not on the PATH"),
        _ => refusal(report.path, &format!(", and nsys cannot be run ({error})")),
    })?;
    let status = wait(child, report.progress)?;
    if status.success() && is_database(output) {
        return Ok(());
    }
    let said = fs::read(&log).unwrap_or_default();
    let said = Vec::from_iter(String::from_utf8_lossy(&said).split_whitespace().take(100).map(String::from)).join(" ");
    Err(refusal(report.path, &format!(", and nsys could not export it ({status}): {said:?}")))
}

fn wait(mut child: Child, progress: &Progress) -> Result<ExitStatus> {
    loop {
        if let Some(status) = child.try_wait().map_err(Error::io("wait for", Path::new("nsys")))? {
            return Ok(status);
        }
        if let Err(cancelled) = progress.advance(0) {
            let _ = child.kill().and_then(|()| child.wait());
            return Err(cancelled);
        }
        std::thread::sleep(POLL);
    }
}

fn remove_oldest(folder: &Path) -> io::Result<()> {
    let mut exports = Vec::new();
    for entry in folder.read_dir()? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "sqlite") {
            exports.push((path.metadata()?.modified()?, path));
        }
    }
    exports.sort();
    exports.into_iter().rev().skip(KEPT_EXPORTS).try_for_each(|(_, path)| fs::remove_file(path))
}
