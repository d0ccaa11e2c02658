//! Tells a file's format by its content, and says what to do with one that cannot be read.

use std::path::Path;

use super::{chrome, perfetto};
use crate::{Error, MAGIC, Result};

const READABLE: &str = "kernscope reads .kscope, Chrome trace JSON, Perfetto, Nsight Systems SQLite, \
    Nsight Compute CSV, nvidia-smi logs and tables of spans or counters";

/// The offset and the bytes of a signature, and what it stands for.
const ARCHIVES: [(usize, &[u8], &str); 7] = [
    (0, b"PK\x03\x04", "a zip archive or a spreadsheet"),
    (0, b"\xfd7zXZ\0", "compressed with xz"),
    (0, b"BZh", "compressed with bzip2"),
    (0, b"7z\xbc\xaf", "a 7z archive"),
    (0, b"\x1f\x8b", "compressed twice"),
    (0, b"\x28\xb5\x2f\xfd", "compressed twice"),
    (257, b"ustar", "a tar archive"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    Kscope,
    Chrome,
    Perfetto,
}

impl Format {
    pub fn of(path: &Path, bytes: &[u8]) -> Result<Self> {
        match bytes {
            _ if bytes.trim_ascii_start().is_empty() => Err(Error::unsupported(path, "the file is empty")),
            _ if MAGIC.starts_with(&bytes[..bytes.len().min(MAGIC.len())]) => Ok(Self::Kscope),
            // A packet starts with the byte of a newline, and its length may be that of a bracket.
            _ if !is_text(bytes) && perfetto::detect(bytes) => Ok(Self::Perfetto),
            _ if chrome::detect(bytes) => Ok(Self::Chrome),
            _ => Err(Error::unsupported(path, advice(path, bytes))),
        }
    }
}

/// Whether the start is free of the control bytes that every binary format has.
fn is_text(bytes: &[u8]) -> bool {
    const ESCAPE: u8 = 0x1b;
    bytes.iter().take(4096).all(|&byte| byte >= b' ' || matches!(byte, b'\t' | b'\n' | b'\r' | ESCAPE))
}

fn advice(path: &Path, bytes: &[u8]) -> String {
    let extension = path.extension().and_then(|extension| extension.to_str()).unwrap_or_default();
    let (input, output) = (shell_word(path), |extension| shell_word(&path.with_extension(extension)));
    let archive = ARCHIVES.iter().find(|(at, magic, _)| bytes.get(*at..).is_some_and(|rest| rest.starts_with(magic)));
    if bytes.starts_with(b"NVIDIA Tegra Profiler Report") || matches!(extension, "nsys-rep" | "qdrep") {
        let command = format!("nsys export --type sqlite --output {} {input}", output("sqlite"));
        format!("only Nsight Systems can read its reports; export this one and open the result: {command}")
    } else if bytes.starts_with(b"NVR\0") || extension == "ncu-rep" {
        let command = format!("ncu --import {input} --csv --page raw --print-units base > {}", output("csv"));
        format!("only Nsight Compute can read its reports; export this one and open the result: {command}")
    } else if let Some((_, _, what)) = archive {
        format!("this file is {what}: unpack it, or save it as CSV, first")
    } else if is_text(bytes) {
        format!("this text is no trace; {READABLE}")
    } else {
        format!("this binary file is no trace; {READABLE}")
    }
}

/// A path that can be pasted into a shell.
fn shell_word(path: &Path) -> String {
    let text = path.to_string_lossy();
    if text.chars().all(|char| char.is_alphanumeric() || "/._-+".contains(char)) {
        text.into_owned()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}
