//! One table, written for a terminal, a spreadsheet, a pull request or a script.

use std::io::{self, Write};

use serde_json::{Map, Value, json};
use unicode_width::UnicodeWidthStr;

use super::json::Rows;
use super::names::{elide, printable};
use super::units;
use crate::analysis::Estimate;

/// The widest name in a terminal table.
const NAME_WIDTH: usize = 64;
/// An estimate under this, whose interval reaches zero, is shown as zero.
const RESIDUE: f64 = 1e-4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Json,
    Csv,
    Md,
}

#[derive(Clone, Debug)]
pub enum Cell {
    Text(String),
    /// People get the short form, and programs the full one.
    Name {
        full: String,
        short: String,
    },
    Count(u64),
    Nanos(i64),
    /// Shown with its sign.
    NanosChange(i64),
    MeanNanos(Option<f64>),
    /// In percent.
    Share(Option<f64>),
    /// A ratio less one, shown with its sign.
    Change(Option<f64>),
    /// An exact figure, and its unit.
    Amount(Option<f64>, &'static str),
    Value(Estimate, String),
}

impl Cell {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    pub fn is_numeric(&self) -> bool {
        !matches!(self, Self::Text(_) | Self::Name { .. })
    }

    /// For people. An estimate is marked with `~`, and a value that covers only part of its row with `*`.
    pub fn shown(&self) -> String {
        let shown = match self {
            Self::Text(text) | Self::Name { short: text, .. } => Some(printable(text).into_owned()),
            Self::Count(count) => Some(units::count(*count)),
            Self::Nanos(nanos) => Some(units::time(*nanos as f64)),
            Self::NanosChange(nanos) => {
                Some(format!("{}{}", if *nanos > 0 { "+" } else { "" }, units::time(*nanos as f64)))
            }
            Self::MeanNanos(nanos) => nanos.map(units::time),
            Self::Share(share) => share.map(units::percent),
            Self::Change(change) => change.map(units::change),
            Self::Amount(amount, unit) => amount.map(|amount| units::value(amount, unit)),
            Self::Value(estimate, unit) => estimate.value.map(|value| {
                // What a fit leaves of a count that is none would read as "2.53e-6".
                let is_residue = value.abs() < RESIDUE && estimate.interval().is_some_and(|(low, _)| low <= 0.0);
                let value = units::value(if is_residue { 0.0 } else { value }, &printable(unit));
                // A bound claims no more than an estimate can give.
                let before = if estimate.is_estimated() && !value.starts_with('<') { "~" } else { "" };
                let after = if estimate.is_partial() { "*" } else { "" };
                format!("{before}{value}{after}")
            }),
        };
        shown.unwrap_or_else(|| "–".into())
    }

    pub fn number(&self) -> Option<f64> {
        self.exact().as_f64()
    }

    fn exact(&self) -> Value {
        match self {
            Self::Text(text) | Self::Name { full: text, .. } => json!(text),
            Self::Count(count) => json!(count),
            Self::Nanos(nanos) | Self::NanosChange(nanos) => json!(nanos),
            Self::MeanNanos(number) | Self::Share(number) | Self::Change(number) | Self::Amount(number, _) => {
                json!(number)
            }
            Self::Value(estimate, _) => json!(estimate.value),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Heading {
    /// For programs, such as `total_ns`.
    pub key: String,
    /// For people, such as `total`.
    pub title: String,
}

impl Heading {
    pub fn new(key: &str, title: &str) -> Self {
        Self { key: key.into(), title: title.into() }
    }

    pub fn plain(name: &str) -> Self {
        Self::new(name, name)
    }

    /// From each one's key and title.
    pub fn all(names: &[(&str, &str)]) -> Vec<Self> {
        names.iter().map(|(key, title)| Self::new(key, title)).collect()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Table {
    pub headings: Vec<Heading>,
    pub rows: Vec<Vec<Cell>>,
}

impl Table {
    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Table => self.write_aligned(out),
            Format::Json => super::json::write(&Rows { rows: self.json_rows() }, out),
            Format::Csv => self.write_separated(b',', out),
            Format::Md => self.write_markdown(out),
        }
    }

    /// For people: a sentence, and up to `most` rows. `rest` says where the others are.
    pub fn write_under(
        mut self,
        sentence: &str,
        most: usize,
        rest: &str,
        format: Format,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        writeln!(out, "{}.", if format == Format::Md { markdown(sentence) } else { sentence.into() })?;
        let more = self.rows.len().saturating_sub(most);
        self.rows.truncate(most);
        if !self.rows.is_empty() {
            writeln!(out)?;
            self.write(format, out)?;
        }
        if more > 0 { writeln!(out, "\n{}", more_rows(more, rest)) } else { Ok(()) }
    }

    /// Only the columns that have these keys, in that order.
    pub fn select(&self, keys: &[&str]) -> Self {
        let place = |key: &&str| self.headings.iter().position(|heading| heading.key == *key);
        let columns: Vec<usize> = keys.iter().filter_map(place).collect();
        Self {
            headings: columns.iter().map(|&column| self.headings[column].clone()).collect(),
            rows: self.rows.iter().map(|row| columns.iter().map(|&column| row[column].clone()).collect()).collect(),
        }
    }

    fn is_numeric(&self, column: usize) -> bool {
        self.rows.first().is_some_and(|row| row[column].is_numeric())
    }

    fn json_rows(&self) -> Vec<Map<String, Value>> {
        let keyed = |row: &Vec<Cell>| {
            self.headings.iter().zip(row).map(|(heading, cell)| (heading.key.clone(), cell.exact())).collect()
        };
        self.rows.iter().map(keyed).collect()
    }

    fn write_aligned(&self, out: &mut dyn Write) -> io::Result<()> {
        let show = |cell: &Cell| {
            if matches!(cell, Cell::Name { .. }) { elide(&cell.shown(), NAME_WIDTH).into_owned() } else { cell.shown() }
        };
        let titles = self.headings.iter().map(|heading| printable(&heading.title).into_owned()).collect();
        let lines: Vec<Vec<String>> =
            std::iter::once(titles).chain(self.rows.iter().map(|row| row.iter().map(show).collect())).collect();
        let widths: Vec<usize> = (0..self.headings.len())
            .map(|column| lines.iter().map(|line| line[column].width()).max().unwrap_or(0))
            .collect();
        for line in &lines {
            let padded = line.iter().enumerate().map(|(column, text)| {
                let padding = " ".repeat(widths[column] - text.width());
                if self.is_numeric(column) { padding + text } else { format!("{text}{padding}") }
            });
            writeln!(out, "{}", padded.collect::<Vec<_>>().join("  ").trim_end())?;
        }
        Ok(())
    }

    /// CSV, or with tabs what a spreadsheet takes from the clipboard.
    pub fn write_separated(&self, separator: u8, out: &mut dyn Write) -> io::Result<()> {
        // A spreadsheet would run text that starts like a formula.
        let inert = |text: &str| {
            format!("{}{}", if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" }, printable(text))
        };
        let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
        writer.write_record(self.headings.iter().map(|heading| inert(&heading.key)))?;
        for row in &self.rows {
            writer.write_record(row.iter().map(|cell| match cell.exact() {
                Value::String(text) => inert(&text),
                Value::Null => String::new(),
                number => number.to_string(),
            }))?;
        }
        out.write_all(&writer.into_inner().map_err(|error| error.into_error())?)
    }

    fn write_markdown(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut line = |cells: Vec<String>| writeln!(out, "| {} |", cells.join(" | "));
        line(self.headings.iter().map(|heading| markdown(&heading.title)).collect())?;
        line(
            (0..self.headings.len()).map(|column| if self.is_numeric(column) { "--:" } else { ":--" }.into()).collect(),
        )?;
        self.rows.iter().try_for_each(|row| line(row.iter().map(|cell| markdown(&cell.shown())).collect()))
    }
}

/// Says where the rows that were left out are.
pub fn more_rows(count: usize, place: &str) -> String {
    format!("{} {} in {place}.", units::counted(count as u64, "more row"), if count == 1 { "is" } else { "are" })
}

/// Text that Markdown shows as it is.
pub fn markdown(text: &str) -> String {
    let escape = |c: char| match c {
        '<' => "&lt;".into(),
        '>' => "&gt;".into(),
        '&' => "&amp;".into(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '@' | '#' | '!' => format!("\\{c}"),
        _ => c.to_string(),
    };
    printable(text).chars().map(escape).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(format: Format) -> String {
        let rows = ["=1+1", "a|b<script>", "x\x1b[31m,\"y\""]
            .map(|name| vec![Cell::text(name), Cell::Nanos(-1500), Cell::Share(None)]);
        let headings = ["name", "time", "share"].map(Heading::plain).into();
        let mut out = Vec::new();
        Table { headings, rows: rows.into() }.write(format, &mut out).unwrap();
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn a_tiny_estimate_is_zero_only_if_it_may_be() {
        let shown = |low| {
            let estimate = Estimate { value: Some(2.53e-6), low: Some(low), high: Some(9.0), ..Estimate::default() };
            Cell::Value(estimate, "J".into()).shown().trim_start_matches('~').to_owned()
        };
        assert_eq!([0.0, 1e-6].map(shown), ["0 J", "2.53e-6 J"]);
    }

    #[test]
    fn names_stay_text_in_every_format() {
        assert_eq!(
            written(Format::Csv),
            "name,time,share\n'=1+1,-1500,\na|b<script>,-1500,\n\"x\\u{1b}[31m,\"\"y\"\"\",-1500,\n"
        );
        assert!(written(Format::Md).contains("| a\\|b&lt;script&gt; | -1.500 µs | – |"));
        assert!(!written(Format::Table).contains('\x1b'));
        assert!(written(Format::Json).contains("\"share\": null"));
    }
}
