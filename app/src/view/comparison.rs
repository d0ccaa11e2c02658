//! A comparison's rows, as a table and as sentences, and its warnings.

use std::borrow::Cow;

use kernscope_formats::Warning;

use super::names::printable;
use super::origins::{row_name, shape, short_row_name, without_scalars};
use super::table::{Cell, Heading, Table};
use super::units::{self, change};
use super::{Word, list, stalls, steps};
use crate::analysis::compare::{Comparison, Note, Pair, Place, Verdict};
use crate::analysis::report::By;

/// A metric that can explain a change.
struct Explaining {
    metric: &'static str,
    verb: &'static str,
    noun: &'static str,
}

/// The first few also have columns.
const EXPLAINING: [Explaining; 5] = [
    Explaining { metric: "memory.read_bytes", verb: "reads", noun: "bytes" },
    Explaining { metric: "memory.write_bytes", verb: "writes", noun: "bytes" },
    Explaining { metric: "core.instructions", verb: "runs", noun: "instructions" },
    Explaining { metric: "core.occupancy", verb: "has", noun: "occupancy" },
    Explaining { metric: "core.tensor", verb: "has", noun: "tensor core use" },
];
const EXPLAINING_COLUMNS: usize = 3;
/// Below this, a ratio reads better as a fraction.
const SMALL_RATIO: f64 = 0.26;

impl Word for Verdict {
    fn word(self) -> &'static str {
        match self {
            Self::Slower => "slower",
            Self::Faster => "faster",
            Self::Same => "same",
            Self::Unclear => "unclear",
            Self::Added => "added",
            Self::Removed => "removed",
        }
    }
}

pub fn short_name(pair: &Pair) -> Cow<'_, str> {
    let Some(place) = pair.place() else { return Cow::default() };
    let name = short_row_name(&place.run, &place.row);
    let new = pair.new.as_ref().filter(|new| new.row.code.as_ref().is_some_and(|code| code.frame().is_some()));
    let moved = new.map(|new| short_row_name(&new.run, &new.row)).filter(|new| *new != name);
    match (moved, shape(&place.row)) {
        (Some(moved), _) => format!("{name} (now {moved})").into(),
        (_, Some(shape)) => format!("{name} {}", printable(&without_scalars(&shape))).into(),
        _ => name,
    }
}

fn full_name(place: &Place) -> String {
    let name = row_name(&place.run, &place.row);
    shape(&place.row).map_or_else(|| name.to_string(), |shape| format!("{name} {shape}"))
}

/// The columns of a comparison. Cells are made a row at a time.
pub struct Columns {
    /// The user's own metrics, and those that can explain a change.
    quantities: Vec<String>,
    headings: Vec<Heading>,
}

impl Columns {
    pub fn new(comparison: &Comparison) -> Self {
        let users = comparison.base().quantities.all.iter().filter(|quantity| quantity.is_users());
        let explaining = EXPLAINING.iter().take(EXPLAINING_COLUMNS).map(|explaining| explaining.metric);
        let names = users.map(|quantity| quantity.name.as_str()).chain(explaining);
        let has_changes = |name: &&str| comparison.pairs.iter().any(|pair| pair.counter_change(name).is_some());
        let quantities: Vec<String> = names.filter(has_changes).map(String::from).collect();
        let mut headings = Heading::all(&[
            ("name", comparison.by.word()),
            ("verdict", "verdict"),
            ("effect_ns", "effect"),
            ("change", if matches!(comparison.by, By::Code(_)) { "self time" } else { "per launch" }),
            ("low", "low"),
            ("high", "high"),
            ("base_ns", "base"),
            ("new_ns", "new"),
            ("launches_change", "launches"),
        ]);
        headings.extend(quantities.iter().map(|name| Heading::plain(name)));
        Self { quantities, headings }
    }

    pub fn headings(&self) -> Vec<Heading> {
        self.headings.clone()
    }

    pub fn cells(&self, pair: &Pair) -> Vec<Cell> {
        let mut cells = vec![
            Cell::Name { full: pair.place().map(full_name).unwrap_or_default(), short: short_name(pair).into() },
            Cell::text(pair.change.verdict.word()),
            Cell::MeanNanos(Some(pair.effect())),
            Cell::Change(pair.change.change),
            Cell::Change(pair.change.low),
            Cell::Change(pair.change.high),
            Cell::MeanNanos(pair.base.as_ref().map(Place::judged_time)),
            Cell::MeanNanos(pair.new.as_ref().map(Place::judged_time)),
            Cell::Change(pair.count_change),
        ];
        cells.extend(self.quantities.iter().map(|name| Cell::Change(pair.counter_change(name))));
        cells
    }

    pub fn table<'a>(&self, pairs: impl IntoIterator<Item = &'a Pair>) -> Table {
        Table { headings: self.headings(), rows: pairs.into_iter().map(|pair| self.cells(pair)).collect() }
    }
}

/// Such as "triad is 65 % slower and reads twice the bytes".
pub fn sentence(pair: &Pair) -> String {
    let size = pair.change.change.unwrap_or(0.0).abs() * 100.0;
    let mut parts = vec![match pair.change.verdict {
        Verdict::Slower if size >= 100.0 => format!("takes {} as long", factor(1.0 + size / 100.0)),
        Verdict::Slower => format!("is {size:.0} % slower"),
        Verdict::Faster if size >= 90.0 => format!("takes {} the time", factor(1.0 - size / 100.0)),
        Verdict::Faster => format!("takes {size:.0} % less time"),
        Verdict::Same => "takes the same time".into(),
        Verdict::Unclear => "has too few or too varied launches to tell".into(),
        Verdict::Added => "is new".into(),
        Verdict::Removed => "is gone".into(),
    }];
    let is_code = pair.place().is_some_and(|place| place.row.code.is_some());
    parts.extend(pair.notable_count_change().map(|change| match factor(1.0 + change) {
        times if is_code || 1.0 + change < SMALL_RATIO => format!("has {times} the launches"),
        times => format!("runs {times} as often"),
    }));
    let moved = EXPLAINING.iter().filter(|_| pair.is_alarm()).filter_map(|Explaining { metric, verb, noun }| {
        Some(format!("{verb} {} the {noun}", factor(1.0 + pair.notable_counter_change(metric)?)))
    });
    parts.extend(moved.take(2));
    parts.extend(pair.stall_shift().filter(|_| pair.is_alarm()).as_ref().map(stalls::shift));
    format!("{} {}", short_name(pair), list(&parts))
}

/// The rows that are worth a sentence, the largest effect first.
pub fn alarms(comparison: &Comparison) -> impl Iterator<Item = &Pair> {
    comparison
        .pairs
        .iter()
        .filter(|pair| pair.is_in_scope() && (pair.is_alarm() || pair.notable_count_change().is_some()))
}

fn factor(ratio: f64) -> String {
    match ratio {
        1.95..2.05 => "twice".into(),
        0.48..0.52 => "half".into(),
        ..0.001 => "almost none of".into(),
        ..SMALL_RATIO => format!("1/{:.0} of", ratio.recip()),
        _ => format!("{} times", units::ratio(ratio)),
    }
}

/// The comparison's own warnings, and then each run's, which say whose they are.
pub fn warnings(comparison: &Comparison) -> Vec<Warning> {
    let of_runs = comparison.runs().flat_map(|(run, summary)| {
        let titled = |own: Warning| Warning::new(own.code, own.count, format!("{}: {}", run.title, own.message));
        steps::warnings(run, summary).into_iter().map(titled)
    });
    comparison.notes.iter().map(warning).chain(of_runs).collect()
}

fn warning(note: &Note) -> Warning {
    let (code, message) = match note {
        Note::DevicesDiffer { base, new } => {
            ("devices_differ", format!("the runs are on different devices: {} and {}", base.join(", "), new.join(", ")))
        }
        Note::ClocksDiffer { by } => (
            "clocks_differ",
            format!("the GPU's clock differs by {} between the runs, which alone changes times", change(*by)),
        ),
        Note::KernelsDoNotMatch => {
            ("kernels_do_not_match", "few kernels have a counterpart, so the tasks above them are compared".into())
        }
    };
    Warning::new(code, 1, message)
}
