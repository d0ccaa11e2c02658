//! `kernscope compare`

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, anyhow};

use super::caller::{Caller, Terminal};
use super::console;
use super::inputs::Metrics;
use super::range::Range;
use super::report::SHOWN_ROWS;
use crate::analysis::compare::gate::{Gate, Guarded, Outcome};
use crate::analysis::compare::{Comparison, Part};
use crate::analysis::findings::{Explanation, Shift};
use crate::analysis::report::{By, Facet};
use crate::view::comparison::{Columns, alarms, sentence, warnings};
use crate::view::findings::shift_sentences;
use crate::view::json;
use crate::view::json::comparison::ComparisonJson;
use crate::view::table::{Format, markdown};
use crate::view::verdict::{details, headline, judgement, noise, split_table};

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
    /// Exit with 3 if GPU time (5%), the step (step=5%) or a metric (NAME=5%) rises by more, or falls by more
    /// (NAME=-5%); with 4 if that is unclear
    #[arg(long, value_name = "[NAME=]N%", value_parser = Gate::parse)]
    fail_above: Vec<Gate>,
    /// What a row is; by default kernels, or tasks where the kernels do not match
    #[arg(long, value_enum)]
    by: Option<Rows>,
    #[command(flatten)]
    range: Range,
    #[command(flatten)]
    metrics: Metrics,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Rows {
    Kernel,
    Task,
    Operator,
    Module,
    Line,
    Shape,
}

impl From<Rows> for By {
    fn from(rows: Rows) -> Self {
        match rows {
            Rows::Kernel => Self::Kernel,
            Rows::Task => Self::Task,
            Rows::Operator => Self::Code(Facet::Operator),
            Rows::Module => Self::Code(Facet::Module),
            Rows::Line => Self::Code(Facet::Line),
            Rows::Shape => Self::Code(Facet::Shape),
        }
    }
}

/// A gate of `--fail-above` that was not passed.
pub struct Failure {
    pub exit_status: u8,
    pub why: String,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let Some(failure) = answer(args, &mut Terminal)? else { return Ok(ExitCode::SUCCESS) };
    console::say("kernscope", &failure.why);
    Ok(failure.exit_status.into())
}

pub fn answer(args: &Args, caller: &mut impl Caller) -> Result<Option<Failure>> {
    let (base, new) = if args.runs.is_empty() { (&args.base[..], &args.new[..]) } else { args.runs.split_at(1) };
    let base = open(args, base, caller)?;
    let new = open(args, new, caller)?;
    let by = args.by.map(By::from);
    let comparison = caller.with_progress(|progress| Comparison::new(&base, &new, by, progress))?;
    let explain = |part: &Part| caller.with_progress(|progress| Explanation::new(&part.run, part.range, &[], progress));
    let shift = Shift::new(&explain(&base[0])?, &explain(&new[0])?);
    let judged: Vec<Judged> = args.fail_above.iter().map(|gate| Judged::new(gate, &comparison)).collect();

    caller.warn(&warnings(&comparison));
    caller.print(|out| match args.format {
        Format::Json => json::write(&ComparisonJson::new(&comparison, &shift), out),
        Format::Csv => Columns::new(&comparison).table(&comparison.pairs).write(Format::Csv, out),
        format => write_for_people(&comparison, &shift, &judged, format, out),
    })?;
    // A sure regression outranks a doubt.
    let all = judged.into_iter().map(|Judged { outcome, why }| Failure { exit_status: outcome.exit_status(), why });
    Ok(all.filter(|failure| failure.exit_status != 0).min_by_key(|failure| failure.exit_status))
}

/// Each run must have the metrics that the gates name.
fn open(args: &Args, paths: &[PathBuf], caller: &impl Caller) -> Result<Vec<Part>> {
    let open_one = |path| {
        let run = args.range.apply(caller.open(std::slice::from_ref(path), &args.metrics)?)?;
        for gate in &args.fail_above {
            let Guarded::Metric(metric) = &gate.guarded else { continue };
            run.quantities.require(metric).map_err(|reason| anyhow!("{}: {reason}", run.title))?;
        }
        let range = caller.with_progress(|progress| args.range.resolve(&run, progress))?;
        Ok(Part { run, range })
    };
    paths.iter().map(open_one).collect()
}

struct Judged {
    outcome: Outcome,
    why: String,
}

impl Judged {
    fn new(gate: &Gate, comparison: &Comparison) -> Self {
        let outcome = gate.judge(comparison);
        Self { outcome, why: judgement(gate, outcome, comparison) }
    }
}

fn write_for_people(
    comparison: &Comparison,
    shift: &Shift,
    judged: &[Judged],
    format: Format,
    out: &mut dyn Write,
) -> io::Result<()> {
    let is_markdown = format == Format::Md;
    let text = |text: &str| if is_markdown { markdown(text) } else { text.into() };
    let emphasis = if is_markdown { "**" } else { "" };
    writeln!(out, "{emphasis}{}{emphasis}\n", text(&headline(comparison)))?;

    if let Some(splits) = comparison.step.and_then(|step| step.splits) {
        split_table(splits).write(format, out)?;
        writeln!(out)?;
    }

    let mut points = details(comparison);
    points.extend(alarms(comparison).take(SENTENCES).map(sentence));
    points.extend(shift_sentences(shift));
    points.push(noise(comparison));
    points.extend(judged.iter().map(|judged| judged.why.clone()));
    // A pull request does not show standard error.
    if is_markdown {
        points.extend(warnings(comparison).iter().map(|warning| format!("Warning: {}", warning.message)));
    }
    points.iter().try_for_each(|point| writeln!(out, "- {}", text(point)))?;
    writeln!(out)?;
    Columns::new(comparison).table(comparison.pairs.iter().take(SHOWN_ROWS)).write(format, out)?;
    match comparison.pairs.len().saturating_sub(SHOWN_ROWS) {
        0 => Ok(()),
        more => writeln!(out, "\n{more} more rows are in --format csv or json."),
    }
}
