//! What every target does: load the input as a user's file, and read all of the result.
//!
//! `cargo fuzz run -s none chrome CORPUS SEEDS`, from `formats`. Formats are told by content, so each target keeps only
//! the inputs that look like its own, and needs small files of that format as seeds. Set `TMPDIR` to a folder in memory.

use std::hint::black_box;

use kernscope_formats::import::{Options, load};
use kernscope_formats::{MAGIC, Trace, Value};
use libfuzzer_sys::Corpus;

/// Loads `bytes`, if they are `wanted`.
pub fn exercise(bytes: &[u8], wanted: bool) -> Corpus {
    if !wanted {
        return Corpus::Reject;
    }
    let file = tempfile::NamedTempFile::new().expect("a temporary file");
    std::fs::write(&file, bytes).expect("room for the input");
    match load(&[file.path().to_owned()], &Options::default()) {
        Ok(trace) => read_all(&trace, !bytes.starts_with(&MAGIC)),
        Err(error) => drop(black_box(error.to_string())),
    }
    Corpus::Keep
}

/// Whether `word` occurs in `bytes`.
pub fn contains(bytes: &[u8], word: &str) -> bool {
    bytes.windows(word.len()).any(|window| window == word.as_bytes())
}

/// What an importer made must be sound. A damaged `.kscope` file only must not panic.
fn read_all(trace: &Trace, is_imported: bool) {
    assert!(trace.verify().is_ok() || !is_imported);
    for span in trace.spans() {
        assert!(trace.range().covers(span.range()) || !is_imported, "{span:?} lies outside the run");
        black_box((span.name(), span.category(), span.shape(), span.depth(), trace.track_path(span.track())));
        black_box((span.values().count(), span.causes().count(), span.effects().count()));
        for (_, value) in span.args() {
            if let (Value::Json(text), true) = (value, is_imported) {
                serde_json::from_str::<&serde_json::value::RawValue>(text).expect("arguments are valid JSON");
            }
        }
    }
    let (view, resolution) = (trace.range(), trace.range().duration() / 64 + 1);
    for spans in trace.lanes().map(|lane| lane.spans).chain(trace.groups().map(|group| group.spans)) {
        spans.pieces(view, resolution, |piece| _ = black_box(piece));
    }
    for samples in trace.counter_ids().map(|id| trace.samples(id)) {
        black_box((samples.summary(view), samples.iter().last()));
        samples.pieces(view, resolution, |piece| _ = black_box(piece));
    }
}
