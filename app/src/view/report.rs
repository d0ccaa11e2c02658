//! A report as a table, with its caveats and warnings.

use itertools::Itertools;
use kernscope_formats::{GroupId, Memory, Route, Warning};

use super::Word;
use super::names::Naming;
use super::origins::{self, CodeColumns};
use super::table::{Cell, Heading, Table};
use crate::analysis::report::{By, Caveat, Oddity, Report, Row, Transfer};
use crate::analysis::{Basis, Run, Withheld};

/// A pass on AMD can have a hundred idle counters.
const MOST_NAMED: usize = 6;

impl Word for By {
    fn word(self) -> &'static str {
        match self {
            Self::Kernel => "kernel",
            Self::Task => "task",
            Self::Marker => "marker",
            Self::Copy => "copy",
            Self::Call => "call",
            Self::Code(facet) => facet.word(),
        }
    }
}

impl Word for Basis {
    fn word(self) -> &'static str {
        match self {
            Self::Measured => "measured",
            Self::Sampled => "sampled",
            Self::Fitted => "fitted",
            Self::Shared => "shared",
        }
    }
}

pub fn group_cell(run: &Run, group: GroupId) -> Cell {
    Cell::Name { full: run.trace.group(group).name.into(), short: run.short_name(group).into_owned() }
}

/// One column of a report by name.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Column {
    Name,
    Total,
    Share,
    SelfTime,
    SelfShare,
    Count,
    Mean,
    Median,
    Kernels,
    GpuTime,
    Limit,
    Stalls,
    Bytes,
    Speed,
    Memory,
}

impl Column {
    /// Tasks nest and run on several threads, so people get shares of self time, which add up to the whole.
    fn all(report: &Report) -> Vec<Self> {
        let mut columns = vec![Self::Name, Self::Total];
        columns.extend(if report.by == By::Task { &[Self::SelfTime, Self::SelfShare][..] } else { &[Self::Share] });
        columns.extend([Self::Count, Self::Mean, Self::Median]);
        if report.overview().has_launches {
            columns.extend([Self::Kernels, Self::GpuTime]);
        }
        match report.by {
            By::Kernel if report.overview().has_stalls => columns.extend([Self::Limit, Self::Stalls]),
            By::Kernel => columns.push(Self::Limit),
            By::Copy => columns.extend([Self::Bytes, Self::Speed, Self::Memory]),
            _ => {}
        }
        columns
    }

    fn heading(self, by: By) -> Heading {
        let (key, title) = match self {
            Self::Name => ("name", by.word()),
            Self::Total => ("total_ns", "total"),
            Self::Share => ("share_percent", "share"),
            Self::SelfTime => ("self_ns", "self"),
            Self::SelfShare => ("self_share_percent", "share of self"),
            Self::Count => ("count", if by == By::Kernel { "launches" } else { "count" }),
            Self::Mean => ("mean_ns", "mean"),
            Self::Median => ("median_ns", "median"),
            Self::Kernels => ("kernels", "kernels"),
            Self::GpuTime => ("gpu_ns", "GPU time"),
            Self::Limit => ("limit", "limit"),
            Self::Stalls => ("waits_for", "waits for"),
            Self::Bytes => ("moved_bytes", "bytes"),
            Self::Speed => ("moved_bytes_per_second", "speed"),
            Self::Memory => ("memory", "memory"),
        };
        Heading::new(key, title)
    }
}

/// Such as "pageable to device". Empty if neither end is known.
pub fn route(transfer: &Transfer) -> String {
    let Route { from, to } = transfer.route;
    let mostly = if transfer.has_other_routes { "mostly " } else { "" };
    match from {
        _ if !transfer.route.is_known() => String::new(),
        Memory::Unknown => format!("{mostly}to {}", to.name()),
        _ => format!("{mostly}{} to {}", from.name(), to.name()),
    }
}

/// The columns of a report. Cells are made a row at a time, so that a long table costs only what is shown.
pub struct Columns {
    run: Run,
    by: By,
    code: Option<CodeColumns>,
    whole: f64,
    own_time: f64,
    /// Before the quantities, and after them.
    leading: Vec<Column>,
    trailing: Vec<Column>,
    quantities: Vec<usize>,
    has_bases: bool,
}

impl Columns {
    /// The times, and a column for each of `quantities`.
    pub fn new(run: &Run, report: &Report, quantities: Vec<usize>) -> Self {
        let code = match report.by {
            By::Code(facet) => Some(CodeColumns::new(facet, &report.rows)),
            _ => None,
        };
        Self {
            run: run.clone(),
            by: report.by,
            leading: if code.is_some() { Vec::new() } else { Column::all(report) },
            trailing: Vec::new(),
            code,
            whole: report.whole(run),
            own_time: report.overview().own_time,
            quantities,
            has_bases: false,
        }
    }

    /// Gives each quantity another column, which says how its values were obtained. The columns that scripts already
    /// count on keep their places.
    pub fn for_scripts(mut self) -> Self {
        use Column::{Bytes, Memory, SelfShare, SelfTime, Speed, Stalls};
        let is_later = |column: &mut Column| matches!(column, SelfTime | SelfShare | Bytes | Speed | Memory | Stalls);
        self.trailing = self.leading.extract_if(.., is_later).collect();
        if self.by == By::Task {
            self.leading.insert(2, Column::Share);
        }
        Self { has_bases: true, ..self }
    }

    pub fn headings(&self) -> Vec<Heading> {
        let mut headings = self.code.as_ref().map(CodeColumns::headings).unwrap_or_default();
        headings.extend(self.leading.iter().map(|column| column.heading(self.by)));
        for &index in &self.quantities {
            let name = &self.run.quantities.all[index].name;
            headings.push(Heading::plain(name));
            if self.has_bases {
                headings.push(Heading::plain(&format!("{name} basis")));
            }
        }
        headings.extend(self.trailing.iter().map(|column| column.heading(self.by)));
        headings
    }

    fn cell(&self, column: Column, row: &Row) -> Cell {
        let missing = Cell::MeanNanos(None);
        match column {
            Column::Name => group_cell(&self.run, row.group),
            Column::Total => Cell::Nanos(row.timing.total),
            Column::Share => Cell::Share(row.share_of(self.whole)),
            Column::SelfTime => row.self_time.map_or(missing, Cell::Nanos),
            Column::SelfShare => {
                Cell::Share(row.self_time.filter(|_| self.own_time > 0.0).map(|own| 100.0 * own as f64 / self.own_time))
            }
            Column::Count => Cell::Count(row.timing.count),
            Column::Mean => Cell::MeanNanos(row.timing.mean),
            Column::Median => Cell::MeanNanos(row.timing.median),
            Column::Kernels => row.launched.map_or(missing, |launched| Cell::Count(launched.kernels)),
            Column::GpuTime => row.launched.map_or(missing, |launched| Cell::Nanos(launched.gpu_time)),
            Column::Limit => Cell::text(row.limits.as_ref().map_or("", |limits| limits.limit().word())),
            Column::Stalls => Cell::Text(row.stalls.as_deref().map(super::stalls::brief).unwrap_or_default()),
            Column::Bytes => Cell::Amount(row.transfer.and_then(|transfer| transfer.bytes), "B"),
            Column::Speed => Cell::Amount(row.transfer.and_then(|transfer| transfer.bytes_per_second), "B/s"),
            Column::Memory => Cell::Text(row.transfer.as_ref().map(route).unwrap_or_default()),
        }
    }

    pub fn cells(&self, row: &Row) -> Vec<Cell> {
        let of_code = self.code.as_ref().zip(row.code.as_ref());
        let mut cells =
            of_code.map(|(columns, code)| columns.cells(&self.run, row, code, self.whole)).unwrap_or_default();
        cells.extend(self.leading.iter().map(|&column| self.cell(column, row)));
        for &index in &self.quantities {
            let value = row.values.get(index).copied().unwrap_or_default();
            cells.push(Cell::Value(value, self.run.quantities.all[index].unit.clone()));
            if self.has_bases {
                cells.push(Cell::text(value.basis.map_or("", Word::word)));
            }
        }
        cells.extend(self.trailing.iter().map(|&column| self.cell(column, row)));
        cells
    }

    pub fn table<'a>(&self, rows: impl IntoIterator<Item = &'a Row>) -> Table {
        Table { headings: self.headings(), rows: rows.into_iter().map(|row| self.cells(row)).collect() }
    }
}

pub fn caveat(run: &Run, caveat: Caveat) -> String {
    match caveat {
        Caveat::AlwaysRunsWith(twin) => {
            format!("It always runs together with {}, so their counts are shared by time", run.short_name(twin))
        }
        Caveat::RanOnceBriefly => "It ran once and briefly, so its counts are rough".into(),
    }
}

/// Why a quantity has no value.
pub fn absence(withheld: Option<Withheld>) -> &'static str {
    match withheld {
        None => "No samples cover this",
        Some(Withheld::Uncertain) => "Its counts are too small, beside those of the work around it, to give a ratio",
        Some(Withheld::Impossible) => "It comes out beyond 0 to 100 %: check the device's constants",
    }
}

/// The run's own warnings, and then the report's.
pub fn warnings(run: &Run, report: &Report) -> Vec<Warning> {
    let own = run.trace.warnings().iter().cloned();
    let missing = match report.by {
        By::Code(facet) => origins::missing(run, facet, &report.rows),
        _ => None,
    };
    own.chain(missing).chain(report.oddities.iter().map(|oddity| warning(run, oddity))).collect()
}

fn warning(run: &Run, oddity: &Oddity) -> Warning {
    let (code, quantities, fault) = match oddity {
        Oddity::CountedNothing(quantities) => {
            ("counter_all_zero", quantities, "counted nothing in this range, so the unit is idle or not counted")
        }
        Oddity::AboveHundredPercent(quantities) => (
            "percentage_above_100",
            quantities,
            "went above 100 % in places: check the formula and the device's constants",
        ),
    };
    let mut names = quantities.iter().take(MOST_NAMED).map(|&index| &run.quantities.all[index].name).join(", ");
    if quantities.len() > MOST_NAMED {
        names += &format!(" and {} more", quantities.len() - MOST_NAMED);
    }
    Warning::new(code, quantities.len() as u64, format!("{names} {fault}"))
}

pub fn warnings_table(warnings: &[Warning]) -> Table {
    let cells =
        |warning: &Warning| vec![Cell::text(&warning.code), Cell::Count(warning.count), Cell::text(&warning.message)];
    Table {
        headings: ["code", "count", "message"].map(Heading::plain).into(),
        rows: warnings.iter().map(cells).collect(),
    }
}
