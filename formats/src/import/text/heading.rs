//! What a column's heading says.

use super::Unit;

#[derive(Clone, Debug)]
pub(in crate::import) struct Heading {
    written: String,
    /// As written, without the unit.
    pub name: String,
    /// The whole heading, [squashed](squash).
    pub key: String,
    /// From `name [unit]`, or from `name (unit)` if that is a known one.
    pub unit: Option<Unit>,
}

impl Heading {
    pub(super) fn parse(text: &str) -> Self {
        let split = |open, close| text.strip_suffix(close)?.rsplit_once(open).filter(|(name, _)| !name.is_empty());
        let bracketed = split('[', ']').or(split('(', ')')).and_then(|(name, unit)| Some((name, Unit::known(unit)?)));
        let (name, unit) = bracketed.map_or((text, None), |(name, unit)| (name.trim_end(), Some(unit)));
        let mut heading = Self { written: text.to_owned(), name: name.to_owned(), key: squash(text), unit };
        // Metric packs know NVIDIA's counters by their names, which a spreadsheet may have capitalised.
        if heading.is_nvidia_metric() && name.starts_with(char::is_uppercase) {
            heading.name.make_ascii_lowercase();
        }
        heading
    }

    /// The name for values that are kept as they are, and so still need their unit.
    pub fn argument_name(&self, column: usize) -> String {
        if self.written.is_empty() { format!("column {}", column + 1) } else { self.written.clone() }
    }

    /// Whether it has the form of `dram__bytes_read.sum`.
    pub fn is_nvidia_metric(&self) -> bool {
        self.name.split_once("__").is_some_and(|(unit, _)| unit.chars().all(|char| char.is_ascii_alphanumeric()))
    }

    /// The stated unit, or else the one that the name implies.
    pub fn implied_unit(&self) -> Unit {
        let name = self.name.to_lowercase();
        let is_total =
            self.is_nvidia_metric() && [".sum", ".avg", ".min", ".max"].iter().any(|end| name.ends_with(end));
        self.unit.clone().unwrap_or_else(|| {
            Unit::parse(match name {
                _ if (name.ends_with('%') && !names_bucket(&name))
                    || name.ends_with(".pct")
                    || name.contains(".pct_of_") =>
                {
                    "%"
                }
                _ if is_total && name.contains("_bytes") => "B",
                _ if is_total && name.contains("_cycles") => "cycle",
                _ if is_total && name.contains("__time_") => "ns",
                _ => "",
            })
        })
    }
}

/// Only the letters and digits, in lower case, so that `start_us`, `StartUs` and `Start (µs)` are one.
pub(in crate::import) fn squash(text: &str) -> String {
    let letters = text.chars().filter(|char| char.is_alphanumeric()).flat_map(char::to_lowercase);
    letters.map(|char| if matches!(char, 'µ' | 'μ') { 'u' } else { char }).collect()
}

/// The first column with one of the squashed `keys`, which are in order of preference.
pub(in crate::import) fn column_of(headings: &[Heading], keys: &[&str]) -> Option<usize> {
    keys.iter().find_map(|key| headings.iter().position(|heading| heading.key == *key))
}

/// Whether a name has the bounds of a histogram's bucket, such as `0-25%` or `0-127 cycles`. Its values are counts.
pub(in crate::import) fn names_bucket(name: &str) -> bool {
    let is_range = |(low, high): (&str, &str)| [low, high].iter().all(|bound| bound.parse::<u32>().is_ok());
    let has_unit = name.ends_with(" cycles") || (name.contains('%') && !name.contains(" %"));
    has_unit && name.split([' ', ':']).filter_map(|word| word.trim_end_matches('%').split_once('-')).any(is_range)
}
