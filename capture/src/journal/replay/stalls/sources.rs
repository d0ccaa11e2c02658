//! Puts the text of the sampled lines into the trace, so that it can be read on another machine.

use std::collections::BTreeSet;
use std::fs;

use foldhash::HashMap;
use itertools::Itertools;
use kernscope_formats::{Builder, SourceLine};

use super::lines::SourceFile;

/// Lines that are kept before and after each sampled one.
const CONTEXT: u32 = 2;
const LARGEST_FILE: u64 = 64 << 20;
/// In characters.
const LONGEST_LINE: usize = 400;

#[derive(Default)]
pub struct Sources(HashMap<SourceFile, BTreeSet<u32>>);

impl Sources {
    pub fn want(&mut self, file: &SourceFile, line: u32) {
        self.0.entry(file.clone()).or_default().extend(line.saturating_sub(CONTEXT)..=line.saturating_add(CONTEXT));
    }

    pub fn write(self, builder: &mut Builder) {
        for (file, wanted) in self.0.into_iter().sorted_by(|(one, _), (other, _)| one.path.cmp(&other.path)) {
            let name = file.path.file_name().unwrap_or_default().display();
            // Opening a pipe would wait.
            let is_readable = file.path.metadata().is_ok_and(|found| found.is_file() && found.len() <= LARGEST_FILE);
            let Some(bytes) = is_readable.then(|| fs::read(&file.path).ok()).flatten() else {
                builder.warn("source_missing", 1, || {
                    format!("source files such as {name} are not here, so their lines have no text")
                });
                continue;
            };
            if file.len.is_some_and(|len| len != bytes.len() as u64) {
                builder.warn("source_changed", 1, || {
                    format!(
                        "source files such as {name} have changed since they were compiled, so their lines have no text"
                    )
                });
                continue;
            }
            let path = file.path.to_string_lossy();
            for (line, text) in
                (1..).zip(String::from_utf8_lossy(&bytes).lines()).filter(|(line, _)| wanted.contains(line))
            {
                let text = String::from_iter(text.trim_end().chars().take(LONGEST_LINE));
                builder.source_line(&SourceLine::new(&path, line, &text));
            }
        }
    }
}
