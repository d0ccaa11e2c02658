//! Names of outputs that differ between the processes of a job.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

use kernscope_capture::Job;

/// Fills in a pattern such as `run-%r.kscope`.
pub fn expand(pattern: &str) -> Result<PathBuf, String> {
    let mut name = OsString::new();
    let mut rest = pattern;
    while let Some((plain, field)) = rest.split_once('%') {
        let (value, after) = fill(field)?;
        name.push(plain);
        name.push(value);
        rest = after;
    }
    name.push(rest);
    Ok(name.into())
}

/// The value of the field that `text` starts with, and what follows the field.
fn fill(text: &str) -> Result<(OsString, &str), String> {
    if let Some((variable, after)) = text.strip_prefix("q{").and_then(|text| text.split_once('}')) {
        return Ok((env::var_os(variable).ok_or_else(|| format!("the variable `{variable}` is not set"))?, after));
    }
    let mut letters = text.chars();
    let value = match letters.next() {
        Some('r') => Job::of_this_process().map_or(0, |job| job.rank).to_string(),
        Some('p') => std::process::id().to_string(),
        Some('h') => gethostname::gethostname().to_string_lossy().into(),
        Some('%') => "%".into(),
        _ => return Err("a % must start %r, %p, %h, %q{NAME} or %%".into()),
    };
    Ok((value.into(), letters.as_str()))
}
