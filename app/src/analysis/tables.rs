//! Reports as tables.

use kernscope_formats::GroupId;

use super::compare::{Comparison, EXPLAINING, Pair};
use super::metrics::Unavailable;
use super::report::{By, Report, Row};
use super::{Estimate, Run};
use crate::text::table::{Cell, Heading, Table};

pub fn group_cell(run: &Run, group: GroupId) -> Cell {
    Cell::Name { full: run.trace.group(group).name.into(), short: run.short_name(group).into_owned() }
}

/// A column for each of `quantities`. With `bases`, each has another that says how its values were obtained.
pub fn report_table(run: &Run, report: &Report, quantities: &[usize], bases: bool) -> Table {
    let (headings, cells) = report_columns(run, report, quantities, bases);
    Table { headings, rows: report.rows.iter().map(cells).collect() }
}

/// The headings of [`report_table`], and what makes a row's cells.
pub fn report_columns(
    run: &Run,
    report: &Report,
    quantities: &[usize],
    bases: bool,
) -> (Vec<Heading>, impl Fn(&Row) -> Vec<Cell> + use<>) {
    let has_launches = report.rows.iter().any(|row| row.launched.is_some());
    let count = if report.by == By::Kernel { "launches" } else { "count" };
    let fixed = [
        ("name", report.by.noun()),
        ("total_ns", "total"),
        ("share_percent", "share"),
        ("count", count),
        ("mean_ns", "mean"),
        ("median_ns", "median"),
    ];
    let mut headings: Vec<Heading> = fixed.map(|(key, title)| Heading::new(key, title)).into();
    if has_launches {
        headings.extend([Heading::new("kernels", "kernels"), Heading::new("gpu_ns", "GPU time")]);
    }
    headings.extend((report.by == By::Kernel).then(|| Heading::plain("limit")));
    for quantity in quantities.iter().map(|&index| &run.quantities.all[index]) {
        headings.push(Heading::new(&quantity.name, &quantity.name));
        headings.extend(bases.then(|| Heading::plain(&format!("{} basis", quantity.name))));
    }

    let (whole, by, run, quantities) = (report.whole(run), report.by, run.clone(), quantities.to_vec());
    let cells = move |row: &Row| {
        let timing = &row.timing;
        let share = Cell::Share((whole > 0.0).then(|| 100.0 * timing.total as f64 / whole));
        let mut cells = vec![group_cell(&run, row.group), Cell::Nanos(timing.total), share, Cell::Count(timing.count)];
        cells.extend([Cell::MeanNanos(timing.mean), Cell::MeanNanos(timing.median)]);
        match row.launched {
            Some(launched) => cells.extend([Cell::Count(launched.kernels), Cell::Nanos(launched.gpu_time)]),
            None if has_launches => cells.extend([Cell::MeanNanos(None), Cell::MeanNanos(None)]),
            None => {}
        }
        cells.extend(
            (by == By::Kernel)
                .then(|| Cell::text(row.diagnosis.as_ref().map_or("", |diagnosis| diagnosis.limit.name()))),
        );
        for &index in &quantities {
            let value: Estimate = row.values.get(index).copied().unwrap_or_default();
            cells.push(Cell::Value(value, run.quantities.all[index].unit.clone()));
            cells.extend(bases.then(|| Cell::text(value.basis.map_or("", |basis| basis.name()))));
        }
        cells
    };
    (headings, cells)
}

pub fn warnings_table(warnings: &[kernscope_formats::Warning]) -> Table {
    let cells = |warning: &kernscope_formats::Warning| {
        vec![Cell::text(&warning.code), Cell::Count(warning.count), Cell::text(&warning.message)]
    };
    Table {
        headings: ["code", "count", "message"].map(Heading::plain).into(),
        rows: warnings.iter().map(cells).collect(),
    }
}

/// Every counter and metric, and for a metric that has no value here, what it needs.
pub fn quantities_table(run: &Run) -> Table {
    let all = &run.quantities.all;
    let available = all.iter().map(|quantity| {
        let formula = quantity.formula.as_ref();
        let inputs =
            formula.iter().flat_map(|formula| &formula.program.inputs).map(|&channel| all[channel].name.as_str());
        let (kind, text) = formula.map_or(("counter", ""), |formula| ("metric", &formula.text));
        [
            &quantity.name,
            kind,
            &quantity.group,
            &quantity.unit,
            &quantity.description,
            text,
            &inputs.collect::<Vec<_>>().join(","),
            "",
        ]
        .map(Cell::text)
    });
    let unavailable = run.quantities.unavailable.iter().map(|Unavailable { definition, reason }| {
        let description = if definition.formula.is_empty() { "" } else { &definition.description };
        [&definition.name, "metric", &definition.group, &definition.unit, description, &definition.formula, "", reason]
            .map(Cell::text)
    });
    let headings =
        ["name", "type", "group", "unit", "description", "formula", "inputs", "unavailable"].map(Heading::plain).into();
    Table { headings, rows: available.chain(unavailable).map(Vec::from).collect() }
}

/// The counters whose changes stand beside the time's: those that can explain it, and the user's own metrics.
pub fn compared_quantities(comparison: &Comparison) -> Vec<String> {
    let run = comparison.pairs.iter().find_map(|pair| pair.base.as_ref()).map(|place| &place.run);
    let own = run
        .iter()
        .flat_map(|run| &run.quantities.all)
        .filter(|quantity| quantity.is_users())
        .map(|quantity| quantity.name.clone());
    let names = own.chain(EXPLAINING.iter().take(3).map(|(name, ..)| (*name).to_owned()));
    names.filter(|name| comparison.pairs.iter().any(|pair| pair.counter_change(name).is_some())).collect()
}

pub fn comparison_table(comparison: &Comparison) -> Table {
    let (headings, cells) = comparison_columns(comparison);
    Table { headings, rows: comparison.pairs.iter().map(cells).collect() }
}

/// The headings of [`comparison_table`], and what makes a row's cells.
pub fn comparison_columns(comparison: &Comparison) -> (Vec<Heading>, impl Fn(&Pair) -> Vec<Cell> + use<>) {
    let fixed = [
        ("name", comparison.by.noun()),
        ("verdict", "verdict"),
        ("effect_ns", "effect"),
        ("change", "per launch"),
        ("low", "low"),
        ("high", "high"),
        ("base_ns", "base"),
        ("new_ns", "new"),
        ("launches_change", "launches"),
    ];
    let quantities = compared_quantities(comparison);
    let headings = fixed
        .into_iter()
        .map(|(key, title)| Heading::new(key, title))
        .chain(quantities.iter().map(|name| Heading::plain(name)))
        .collect();
    let cells = move |pair: &Pair| {
        let mut cells = vec![
            Cell::Name { full: pair.name().into(), short: pair.short_name().into() },
            Cell::text(pair.change.verdict.name()),
        ];
        cells.push(Cell::MeanNanos(Some(pair.effect())));
        cells.extend([pair.change.change, pair.change.low, pair.change.high].map(Cell::Change));
        cells.extend([&pair.base, &pair.new].map(|side| Cell::MeanNanos(side.as_ref().map(|place| place.time))));
        cells.push(Cell::Change(pair.count_change));
        cells.extend(quantities.iter().map(|name| Cell::Change(pair.counter_change(name))));
        cells
    };
    (headings, cells)
}

/// The overall verdict, in a sentence.
pub fn comparison_summary(comparison: &Comparison) -> String {
    let (overall, (was, now)) = (comparison.overall, comparison.totals);
    let shown = |change| Cell::Change(change).shown();
    let interval = overall
        .low
        .map_or(", too little data".into(), |_| format!(", from {} to {}", shown(overall.low), shown(overall.high)));
    let [was, now] = [was, now].map(crate::text::quantity::time);
    format!(
        "{} is {}: {was} to {now} ({}{interval})",
        comparison.subject(),
        overall.verdict.name().replace("same", "the same"),
        shown(overall.change)
    )
}
