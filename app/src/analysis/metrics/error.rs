//! Faults in metrics, shown where they are.

use std::fmt;
use std::ops::Range;

use unicode_width::UnicodeWidthStr;

use crate::text::names::printable;

/// A fault within one expression, at these bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub at: Range<usize>,
    pub message: String,
}

impl Fault {
    pub fn new(at: Range<usize>, message: impl Into<String>) -> Self {
        Self { at, message: message.into() }
    }
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum MetricError {
    #[error("{}", Pointer { metric, formula, fault })]
    Expression { metric: String, formula: String, fault: Fault },
    #[error("{0}")]
    Other(String),
}

struct Pointer<'a> {
    metric: &'a str,
    formula: &'a str,
    fault: &'a Fault,
}

impl fmt::Display for Pointer<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { metric, formula, fault } = self;
        let width = |bytes: Range<usize>| printable(formula.get(bytes).unwrap_or_default()).width();
        let (indent, marks) = (" ".repeat(width(0..fault.at.start)), "^".repeat(width(fault.at.clone()).max(1)));
        write!(out, "{metric}: {}\n    {}\n    {indent}{marks}", fault.message, printable(formula))
    }
}

/// How a name is written in an expression.
pub fn quoted(name: &str) -> String {
    let is_plain =
        name.chars().all(super::parse::is_name_char) && !name.starts_with(|c: char| c.is_ascii_digit() || c == '.');
    if is_plain { name.into() } else { format!("`{name}`") }
}

pub fn unknown_name<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> String {
    let wanted = name.to_lowercase();
    let likeness = |other: &&str| {
        strsim::jaro_winkler(&wanted, &other.to_lowercase())
            + strsim::normalized_levenshtein(&wanted, &other.to_lowercase())
    };
    match known.max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(nearest) => format!("nothing is named `{name}`: the nearest is {}", quoted(nearest)),
        None => format!("nothing is named `{name}`: this run has no counters"),
    }
}
