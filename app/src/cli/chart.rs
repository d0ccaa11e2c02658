//! `kernscope chart`

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Error, Result};
use kernscope_formats::{Progress, TimeRange};

use super::caller::{Caller, Terminal};
use super::console;
use super::inputs::Subject;
use crate::analysis::compare::{Comparison, Part};
use crate::analysis::report::{By, Report};
use crate::analysis::roofline::Roofline;
use crate::analysis::summary::Summary;
use crate::analysis::{Run, stalls};
use crate::chart::theme::Theme;
use crate::chart::{self, Chart, FileFormat, Kind, Pane, Style, hues};
use crate::view::layout::{Key, Layout, Outline};
use crate::view::names::Naming;
use crate::view::stacks::weights;

/// Draw a chart as SVG, PNG or PDF, with no display
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  kernscope chart new.kscope --kind histogram --kernel triad --against base.kscope -o triad.pdf"
)]
pub struct Args {
    /// The file to write: .svg, .png or .pdf
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    #[command(flatten)]
    picture: Picture,
}

#[derive(clap::Args)]
pub struct Picture {
    #[arg(long, value_enum)]
    kind: Kind,
    /// The base run: needed for `compare` and `split`, stacked in a timeline or steps, and overlaid in a counter or histogram
    #[arg(long, value_name = "BASE", required_if_eq_any([("kind", "compare"), ("kind", "split")]))]
    against: Option<PathBuf>,
    /// Only kernels with this in their name; a histogram takes the one with the most time, and `stalls` draws the lines of one
    #[arg(long, value_name = "TEXT")]
    kernel: Option<String>,
    /// The counter or metric to draw; a timeline takes several
    #[arg(long, value_name = "NAME")]
    counter: Vec<String>,
    /// What a flame graph adds up: gpu or idle time, kernels, or a counter or metric that is a count
    #[arg(long, value_name = "NAME", default_value = weights::GPU_TIME)]
    weight: String,
    /// Keep the frames of libraries in a flame graph
    #[arg(long)]
    libraries: bool,
    /// In place of the chart's own
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,
    /// In points; a PNG has two pixels for each
    #[arg(long, value_name = "WxH", default_value = "1200x675", value_parser = size)]
    size: (u32, u32),
    #[arg(long, default_value = "light", value_parser = ["light", "dark"])]
    theme: String,
    #[command(flatten)]
    subject: Subject,
}

fn size(text: &str) -> Result<(u32, u32), &'static str> {
    let size = text.split_once('x').and_then(|(width, height)| width.parse().ok().zip(height.parse().ok()));
    size.filter(|(width, height)| (400..=8000).contains(width) && (240..=8000).contains(height))
        .ok_or("write WIDTHxHEIGHT, from 400x240 to 8000x8000")
}

pub fn run(args: &Args) -> Result<ExitCode> {
    FileFormat::of(&args.output)?;
    let chart = answer(&args.picture, &mut Terminal)?;
    console::warn(&chart::save(&chart, &args.output)?);
    Ok(ExitCode::SUCCESS)
}

pub fn answer(args: &Picture, caller: &mut impl Caller) -> Result<Chart> {
    let (run, range) = args.subject.open(caller)?;
    let open = |path| args.subject.range.apply(caller.open(std::slice::from_ref(path), &args.subject.metrics)?);
    let base = args.against.as_ref().map(open).transpose()?;
    let run = base.as_ref().map_or(run.clone(), |base| hues::agreeing_with(&run, base));
    caller.warn(base.iter().chain([&run]).flat_map(|run| run.trace.warnings()));
    let mut chart = caller.with_progress(|progress| draw(args, &run, base.as_ref(), range, progress))?;
    if let Some(title) = &args.title {
        chart.title.clone_from(title);
    }
    Ok(chart)
}

fn draw(args: &Picture, run: &Run, base: Option<&Run>, range: TimeRange, progress: &Progress) -> Result<Chart> {
    let theme = if args.theme == "dark" { Theme::DARK } else { Theme::LIGHT };
    let style = Style { theme, width: args.size.0.into(), height: args.size.1.into() };
    let filter = args.kernel.as_deref().unwrap_or_default();
    let runs = || base.into_iter().chain([run]);
    let group = || {
        run.find_group(filter)
            .with_context(|| format!("{} has no kernel or task with `{filter}` in its name", run.title))
    };
    // A kernel that ran only while stalls were sampled has no spans.
    if args.kernel.is_some() && args.kind != Kind::Stalls {
        group()?;
    }
    let mut panes: Vec<Pane> = runs().map(|run| pane(args, run, base.is_some(), progress)).collect::<Result<_>>()?;
    // Each run's steps lie elsewhere, so they are set one above the other.
    if base.is_some() && args.subject.range.is_of_steps() {
        for pane in &mut panes {
            pane.origin = args.subject.range.resolve(pane.run, progress)?.start;
        }
    }
    let view = match range {
        TimeRange::ALL => panes
            .iter()
            .map(|pane| {
                if base.is_some() { pane.run.working_range() } else { pane.run.trace.range() }.shifted(-pane.origin)
            })
            .fold(TimeRange::default(), TimeRange::hull),
        range => range.shifted(-panes[panes.len() - 1].origin),
    };
    let chart = match args.kind {
        Kind::Timeline => Ok(chart::timeline(&panes, view, style)),
        Kind::Flame => {
            let weight = weights::named(run, &args.weight).map_err(Error::msg)?;
            return chart::flame(run, range, weight, !args.libraries, style, progress);
        }
        Kind::Kernels => chart::ranking(run, &Report::of_times(run, By::Kernel, range, progress)?, filter, style),
        Kind::Stalls => chart::stalls(run, &stalls::all(run, range, progress)?, filter, style),
        Kind::Counter => {
            let name = args.counter.first().cloned().or_else(|| Layout::new(run).plotted.into_iter().next());
            chart::counter(
                &panes,
                &name.with_context(|| format!("{} has no counter over time", run.title))?,
                view,
                style,
            )
        }
        Kind::Histogram => {
            let group = run.trace.group(group()?);
            let side = |run| Some((run, Run::counterpart(run, &group)?, range));
            let mut sides: Vec<_> = runs()
                .map(side)
                .collect::<Option<_>>()
                .with_context(|| format!("the base has no {}", run.short_name(group.id)))?;
            if let [(base, _, base_range), _] = &mut sides[..] {
                *base_range = args.subject.range.resolve(base, progress)?;
            }
            chart::histogram(&sides, style)
        }
        Kind::Steps => {
            let summary = |run| Ok((run, Summary::new(run, args.subject.range.resolve(run, progress)?, progress)?));
            let summaries: Vec<_> = runs().map(summary).collect::<Result<_>>()?;
            let steps: Vec<_> = summaries.iter().map(|(run, summary)| (*run, summary.steps.as_ref())).collect();
            chart::steps(&steps, style)
        }
        Kind::Compare | Kind::Split => {
            let base = base.context("this kind needs --against BASE")?;
            let base_part = Part { run: base.clone(), range: args.subject.range.resolve(base, progress)? };
            let comparison = Comparison::new(&[base_part], &[Part { run: run.clone(), range }], None, progress)?;
            match args.kind {
                Kind::Split => chart::split(&comparison, &base.title, &run.title, style),
                _ => Ok(chart::comparison(&comparison, &base.title, &run.title, style)),
            }
        }
        Kind::Flops => Roofline::of_flops(run, range, progress)?.map(|roofline| chart::roofline(run, &roofline, style)),
        Kind::Roofline => Roofline::new(run, &Report::new(run, By::Kernel, range, progress)?)
            .map(|roofline| chart::roofline(run, &roofline, style)),
    };
    chart.map_err(Error::msg)
}

/// Two runs are aligned at their first GPU work, since start-up times differ.
fn pane<'a>(args: &Picture, run: &'a Run, is_compared: bool, progress: &Progress) -> Result<Pane<'a>> {
    let mut layout = Layout::new(run);
    if !args.counter.is_empty() {
        args.counter.iter().try_for_each(|name| run.quantities.require(name).map(drop)).map_err(Error::msg)?;
        layout.plotted.clone_from(&args.counter);
    } else if is_compared {
        layout.plotted.truncate(2);
    }
    if let Some(filter) = &args.kernel {
        layout.kernel_filter.clone_from(filter);
    }
    layout.folds.insert(Key::BY_KERNEL, false);
    let outline = Arc::new(Outline::new(run));
    if args.kind == Kind::Timeline {
        outline.add_code(run, progress)?;
        if let Some(range) = args.subject.range.resolve(run, progress).ok().filter(|&range| range != TimeRange::ALL) {
            outline.narrow_to(run, range);
        }
    }
    Ok(Pane {
        run,
        rows: layout.rows(run, &outline).iter().copied().collect(),
        outline,
        origin: if is_compared { run.working_range().start } else { run.trace.range().start },
    })
}
