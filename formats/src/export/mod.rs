//! Writes a trace for other tools.

mod chrome;
mod data_set;
mod parquet;
mod perfetto;

use std::io::{self, BufWriter, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Map, json};

pub use self::data_set::{DataSet, Purpose};
use crate::file::unpublished;
use crate::{
    Builder, CounterId, Error, Meaning, Number, Progress, Result, Span, Stack, StackFrame, TimeRange, Trace, Value,
};

/// A format that can be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// `.kscope`
    Native,
    /// `.json`
    Chrome,
    /// `.json.gz`
    ChromeGzip,
    /// `.pftrace`
    Perfetto,
    /// `.parquet`
    Parquet,
}

impl Format {
    /// The format that a file's name asks for.
    pub fn of(path: &Path) -> Result<Self> {
        let name = path.to_string_lossy().to_lowercase();
        let endings = [
            (".kscope", Self::Native),
            (".json", Self::Chrome),
            (".json.gz", Self::ChromeGzip),
            (".pftrace", Self::Perfetto),
            (".perfetto-trace", Self::Perfetto),
            (".parquet", Self::Parquet),
        ];
        let format = endings.into_iter().find(|(ending, _)| name.ends_with(ending)).map(|(_, format)| format);
        format.ok_or_else(|| {
            Error::unsupported(path, "the name must end in .kscope, .json, .json.gz, .pftrace or .parquet")
        })
    }
}

/// Writes what overlaps `range`, as [`Trace::copy_into`] takes it, in the format that `path` asks for.
pub fn save(trace: &Trace, range: TimeRange, path: &Path, progress: &Progress) -> Result<()> {
    let copy = |builder: Builder| {
        let mut builder = builder.with_progress(progress);
        trace.copy_into(&mut builder, range, progress).and_then(|()| builder.finish())
    };
    let format = Format::of(path)?;
    let is_whole = range.covers(trace.range());
    if format == Format::Native {
        return if is_whole { copy_file(trace, path, progress) } else { copy(Builder::create(path)?).map(drop) };
    }
    let part = (!is_whole).then(|| copy(Builder::temporary()?)).transpose()?;
    let trace = part.as_ref().unwrap_or(trace);
    progress.begin("Writing", trace.event_count(TimeRange::ALL));
    replace_file(path, |out| match format {
        Format::Chrome => chrome::write(trace, out, progress),
        Format::ChromeGzip => {
            let mut packed = BufWriter::new(GzEncoder::new(out, Compression::fast()));
            chrome::write(trace, &mut packed, progress)?;
            packed.into_inner().map_err(io::IntoInnerError::into_error)?.finish().map(drop)
        }
        Format::Perfetto => perfetto::write(trace, out, progress),
        _ => parquet::write(trace, None, out, progress).map_err(io::Error::other),
    })
}

/// Saves a whole trace as the bytes that it is, which takes a fraction of the time that building it again does.
///
/// `path` may have any name. A trace whose checksums do not match is an error.
pub fn copy_file(trace: &Trace, path: &Path, progress: &Progress) -> Result<()> {
    const CHUNK: usize = 16 << 20;
    progress.begin("Saving", trace.byte_len());
    trace.verify()?;
    replace_file(path, |out| {
        trace.file_bytes().chunks(CHUNK).try_for_each(|chunk| {
            out.write_all(chunk)?;
            progress.advance(chunk.len() as u64).map_err(io::Error::other)
        })
    })
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Writes a file under another name and then renames it, so that a failure leaves an existing one whole.
pub fn replace_file(path: &Path, write: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>) -> Result<()> {
    let attempt = || {
        let (file, hidden) = unpublished::create_in(folder_of(path))?.into_parts();
        let mut out = BufWriter::with_capacity(1 << 18, &file);
        write(&mut out)?;
        out.into_inner()?.sync_all()?;
        unpublished::publish(&file, hidden, path)
    };
    attempt().map_err(|error| error.downcast().unwrap_or_else(Error::io("write", path)))
}

/// A span's launch shape and arguments, under the names that PyTorch's traces use.
///
/// JSON has no infinity or NaN, so those become text. A name that repeats gets a number.
pub fn args_json(span: Span<'_>) -> Map<String, serde_json::Value> {
    let shape = span.shape();
    let shape = [
        ("grid", json!(shape.grid)),
        ("block", json!(shape.block)),
        ("work items", json!(shape.work_items)),
        ("registers per thread", json!(shape.registers)),
        ("shared memory", json!(shape.shared_bytes)),
    ];
    let args = span.args().map(|(key, value)| match value {
        Value::Bool(value) => (key, json!(value)),
        Value::Number(number) if number.to_f64().is_finite() => (key, json!(number)),
        Value::Json(text) => (key, serde_json::from_str(text).unwrap_or_else(|_| json!(text))),
        value => (key, json!(value.to_string())),
    });
    let mut all = Map::new();
    let mut repeats = 1;
    for (key, value) in shape.into_iter().filter(|(_, value)| !value.is_null()).chain(args) {
        repeats += u32::from(all.contains_key(key));
        all.insert(if all.contains_key(key) { format!("{key} ({repeats})") } else { key.to_owned() }, value);
    }
    all
}

/// Such as `forward (train.py:31)`.
fn frame_text(frame: StackFrame<'_>) -> String {
    let place = if frame.file.is_empty() { frame.library } else { frame.file };
    match frame.line {
        _ if place.is_empty() => frame.function.into(),
        Some(line) => format!("{} ({place}:{line})", frame.function),
        None => format!("{} ({place})", frame.function),
    }
}

/// A frame on each line, the outermost first.
pub fn stack_text(stack: Stack<'_>) -> String {
    let mut lines: Vec<String> = stack.frames().map(frame_text).collect();
    lines.reverse();
    lines.join("\n")
}

/// A number that no other link has. A trace holds fewer than 2^32 spans.
fn link_id(cause: Span<'_>, effect: Span<'_>) -> u64 {
    cause.id().0 << 32 | effect.id().0
}

/// A counter's samples, and for a level also the gaps, which have no value.
pub fn samples_and_gaps(trace: &Trace, id: CounterId) -> impl Iterator<Item = (TimeRange, Option<Number>)> {
    let samples = trace.samples(id);
    let is_level = trace.counter(id).meaning == Meaning::Level;
    let next_starts = samples.iter().skip(1).map(|next| next.range.start).chain([trace.range().end]);
    samples.iter().zip(next_starts).flat_map(move |(sample, next)| {
        let gap = (is_level && sample.range.end < next).then(|| (TimeRange::new(sample.range.end, next), None));
        std::iter::once((sample.range, Some(sample.value))).chain(gap)
    })
}
