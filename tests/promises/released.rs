//! What earlier releases saved opens whole. Nothing under `tests/released` is ever changed.

use std::io::Read;

use kernscope_formats::{FORMAT_VERSION, MAGIC};
use serde_json::Value;

use crate::*;

pub fn releases() -> Vec<PathBuf> {
    std::fs::read_dir(format!("{ROOT}/tests/released")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn traces() -> Vec<PathBuf> {
    let files = releases().into_iter().flat_map(|release| std::fs::read_dir(release).unwrap());
    files.map(|entry| entry.unwrap().path()).filter(|path| path.extension().unwrap() == "kscope").collect()
}

fn unpacked(path: PathBuf) -> Vec<Value> {
    let mut text = String::new();
    flate2::read::GzDecoder::new(std::fs::File::open(path).unwrap()).read_to_string(&mut text).unwrap();
    serde_json::Deserializer::from_str(&text).into_iter().map(Result::unwrap).collect()
}

/// Later releases may add members, but keep every one that there was.
fn holds(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            old.iter().all(|(key, old)| new.get(key).is_some_and(|new| holds(new, old)))
        }
        _ => new == old,
    }
}

#[test]
fn every_released_trace_gives_the_events_that_it_gave_then() {
    let here = Scratch::new();
    for trace in traces() {
        let name = trace.to_str().unwrap();
        here.run(&["check", name]).ok();
        let (now, then) = (here.dump(&[name]).0, unpacked(trace.with_extension("jsonl.gz")));
        assert_eq!(now.len(), then.len(), "{name}");
        now.iter().zip(&then).for_each(|(now, then)| assert!(holds(now, then), "{name}: {now} was {then}"));
    }
}

#[test]
fn every_format_version_has_a_released_trace() {
    let version = |path| u32::from_le_bytes(std::fs::read(path).unwrap()[MAGIC.len()..][..4].try_into().unwrap());
    let kept: std::collections::BTreeSet<u32> = traces().into_iter().map(version).collect();
    assert_eq!(kept, (1..=FORMAT_VERSION).collect());
}
