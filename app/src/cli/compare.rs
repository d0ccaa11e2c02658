//! `kernscope compare`

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, anyhow};
use serde_json::{Map, Value, json};

use super::console;
use super::inputs::Metrics;
use super::report::{SHOWN_ROWS, row_json};
use crate::analysis::Run;
use crate::analysis::compare::gate::{Gate, REGRESSION, TOO_LITTLE_DATA};
use crate::analysis::compare::{Comparison, Pair};
use crate::analysis::report::By;
use crate::analysis::tables::{comparison_summary, comparison_table};
use crate::text::table::{Format, markdown, write_json};

const SENTENCES: usize = 5;

/// Show what changed between runs
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  kernscope compare --base a1.kscope a2.kscope --new b1.kscope b2.kscope --fail-above 5% --format md"
)]
pub struct Args {
    /// The run before the change, and the run after it
    #[arg(value_names = ["BASE", "NEW"], num_args = 2, required_unless_present = "base", conflicts_with_all = ["base", "new"])]
    runs: Vec<PathBuf>,
    /// Several runs before the change, which bring in the noise between runs
    #[arg(long, value_name = "F", num_args = 1.., requires = "new")]
    base: Vec<PathBuf>,
    /// Several runs after it
    #[arg(long, value_name = "F", num_args = 1.., requires = "base")]
    new: Vec<PathBuf>,
    /// Exit with 3 if the time (5%) or a metric (NAME=5%) rises by more, or falls by more (NAME=-5%); 4 if unclear
    #[arg(long, value_name = "[METRIC=]N%", value_parser = Gate::parse)]
    fail_above: Vec<Gate>,
    /// What a row is; by default kernels, or tasks where the kernels do not match
    #[arg(long, value_parser = ["kernel", "task"])]
    by: Option<String>,
    #[command(flatten)]
    metrics: Metrics,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let (base, new) = if args.runs.is_empty() { (&args.base[..], &args.new[..]) } else { args.runs.split_at(1) };
    let open = |paths: &[PathBuf]| {
        paths.iter().map(|path| args.metrics.open(std::slice::from_ref(path))).collect::<Result<Vec<Run>>>()
    };
    let (base, new) = (open(base)?, open(new)?);
    for (run, metric) in base
        .iter()
        .chain(&new)
        .flat_map(|run| args.fail_above.iter().flat_map(move |gate| Some((run, gate.metric.as_ref()?))))
    {
        run.quantities.require(metric).map_err(|reason| anyhow!("{}: {reason}", run.title))?;
    }
    let by = args.by.as_ref().map(|by| if by == "task" { By::Task } else { By::Kernel });
    let comparison = console::with_progress(|progress| Comparison::new(&base, &new, by, progress))?;
    let judged: Vec<(u8, String)> = args.fail_above.iter().map(|gate| gate.judge(&comparison)).collect();

    console::warn(&comparison.warnings);
    console::print(|out| match args.format {
        Format::Json => write_json(&to_json(&comparison), out),
        Format::Csv => comparison_table(&comparison).write(Format::Csv, out),
        format => write_for_people(&comparison, &judged, format, out),
    })?;
    let failed =
        [REGRESSION, TOO_LITTLE_DATA].into_iter().find_map(|status| judged.iter().find(|(other, _)| *other == status));
    failed.inspect(|(_, why)| console::say("kernscope", why));
    Ok(failed.map_or(ExitCode::SUCCESS, |&(status, _)| status.into()))
}

fn to_json(comparison: &Comparison) -> Value {
    let row = |pair: &Pair| {
        let [base, new] =
            [&pair.base, &pair.new].map(|side| side.as_ref().map(|place| row_json(&place.run, &place.row)));
        let names = pair.base.iter().flat_map(|place| &place.run.quantities.all).map(|quantity| &quantity.name);
        let changes: Map<String, Value> = names.map(|name| (name.clone(), json!(pair.counter_change(name)))).collect();
        json!({
            "name": pair.name(), "verdict": pair.change.verdict, "change": pair.change.change, "low": pair.change.low, "high": pair.change.high,
            "launches_change": pair.count_change, "effect_ns": pair.effect(), "slower_effect_ns": pair.slower_effect,
            "launches_effect_ns": pair.count_effect, "sentence": pair.sentence(), "metric_changes": changes, "base": base, "new": new,
        })
    };
    let (overall, rows) = (comparison.overall, comparison.pairs.iter().map(row).collect::<Vec<_>>());
    json!({
        "verdict": overall.verdict, "change": overall.change, "low": overall.low, "high": overall.high,
        "base_ns": comparison.totals.0, "new_ns": comparison.totals.1, "by": comparison.by.noun(), "iteration": comparison.iteration,
        "rows": rows, "warnings": comparison.warnings,
    })
}

fn write_for_people(
    comparison: &Comparison,
    judged: &[(u8, String)],
    format: Format,
    out: &mut dyn Write,
) -> io::Result<()> {
    let is_markdown = format == Format::Md;
    let text = |text: &str| if is_markdown { markdown(text) } else { text.into() };
    let emphasis = if is_markdown { "**" } else { "" };
    writeln!(out, "{emphasis}{}{emphasis}\n", text(&comparison_summary(comparison)))?;
    let mut points: Vec<String> =
        comparison.pairs.iter().filter(|pair| pair.is_alarm()).take(SENTENCES).map(Pair::sentence).collect();
    points.extend(judged.iter().map(|(_, why)| why.clone()));
    // A pull request does not show standard error.
    points.extend(
        comparison.warnings.iter().filter(|_| is_markdown).map(|warning| format!("Warning: {}", warning.message)),
    );
    points.iter().try_for_each(|point| writeln!(out, "- {}", text(point)))?;
    if !points.is_empty() {
        writeln!(out)?;
    }
    let mut table = comparison_table(comparison);
    table.rows.truncate(SHOWN_ROWS);
    table.write(format, out)?;
    match comparison.pairs.len().saturating_sub(SHOWN_ROWS) {
        0 => Ok(()),
        more => writeln!(out, "\n{more} more rows are in --format csv or json."),
    }
}
