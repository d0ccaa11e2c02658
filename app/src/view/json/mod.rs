//! The JSON that commands print: results, with names in place of ids. Scripts rely on every field.

pub mod comparison;
pub mod findings;
mod limit;
mod origins;
pub mod report;
pub mod stalls;
pub mod summary;

use std::io::{self, Write};

use serde::Serialize;

/// A document that is only a list.
#[derive(Serialize)]
pub struct Rows<T> {
    pub rows: Vec<T>,
}

pub fn write(document: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, document)?;
    writeln!(out)
}

/// An object whose keys are names from a trace, in their order.
pub struct ByName<'a, T>(Vec<(&'a str, T)>);

impl<T: Serialize> Serialize for ByName<'_, T> {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}
