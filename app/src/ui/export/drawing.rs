//! Each kind of chart, from what the window shows.

use anyhow::{Context, Error, Result, bail};
use kernscope_formats::{Progress, TimeRange};

use crate::analysis::report::By;
use crate::analysis::roofline::Roofline;
use crate::analysis::stalls;
use crate::chart::{self, Chart, Kind, Pane, Style};
use crate::ui::session::Session;
use crate::view::layout::Content;
use crate::view::names::Naming;

/// The part of making a chart that is too slow for the frame loop.
pub type Drawing = Box<dyn FnOnce(&Progress) -> Result<Chart> + Send>;

/// The chart of what the window shows now.
pub fn drawing(kind: Kind, session: &Session, style: Style) -> Result<Drawing> {
    let run = &session.side().run;
    let side = session.side();
    let panes: Vec<Pane> = session
        .sides
        .iter()
        .map(|side| Pane {
            run: &side.run,
            outline: side.outline.clone(),
            rows: side.layout.rows(&side.run, &side.outline).iter().copied().collect(),
            origin: side.origin,
        })
        .collect();
    let report = || session.results.report.get().context("the table is still being worked out");
    let chart = match kind {
        Kind::Timeline => Ok(chart::timeline(&panes, session.view, style)),
        Kind::Flame => {
            let run = run.clone();
            let range = session.reported_range();
            let weight = session.code_weight();
            let folds_libraries = session.code.folds_libraries;
            return Ok(Box::new(move |progress| chart::flame(&run, range, weight, folds_libraries, style, progress)));
        }
        Kind::Kernels if matches!(session.by(), By::Code(_)) => bail!("choose the Kernels tab first, or a flame chart"),
        Kind::Kernels => chart::ranking(run, report()?, "", style),
        Kind::Counter => {
            let chosen =
                if let Some(Content::Quantity(index)) = session.cursor { run.quantities.all.get(index) } else { None };
            let name = chosen.map(|quantity| &quantity.name).or(side.layout.plotted.first());
            chart::counter(&panes, name.context("no counter is plotted")?, session.view, style)
        }
        Kind::Histogram => {
            let chosen =
                session.selected_span().map(|span| span.group()).or(session.focus()).or_else(|| run.find_group(""));
            let group = run.trace.group(chosen.context("this run has no kernel or task")?);
            let sides = session
                .sides
                .iter()
                .filter_map(|side| Some((&side.run, side.run.counterpart(&group)?, TimeRange::ALL)));
            chart::histogram(&sides.collect::<Vec<_>>(), style)
        }
        Kind::Steps => {
            let steps: Vec<_> = session.sides.iter().map(|side| (&side.run, side.steps())).collect();
            chart::steps(&steps, style)
        }
        Kind::Compare | Kind::Split => {
            let comparison =
                session.results.comparison.get().context("there is no comparison: open a second run with Compare")?;
            let [base, new] = [0, 1].map(|side| &session.sides[side].run.title);
            match kind {
                Kind::Split => chart::split(comparison, base, new, style),
                _ => Ok(chart::comparison(comparison, base, new, style)),
            }
        }
        Kind::Stalls => {
            let run = run.clone();
            let range = session.reported_range();
            let chosen = session.selected_span().map(|span| span.group()).or(session.focus());
            let name = chosen.map(|group| run.trace.group(group).name).filter(|name| run.stalls().of(name).is_some());
            let filter = name.unwrap_or_default().to_owned();
            return Ok(Box::new(move |progress| {
                chart::stalls(&run, &stalls::all(&run, range, progress)?, &filter, style).map_err(Error::msg)
            }));
        }
        Kind::Flops => {
            let run = run.clone();
            let range = session.reported_range();
            return Ok(Box::new(move |progress| {
                let roofline = Roofline::of_flops(&run, range, progress)?.map_err(Error::msg)?;
                Ok(chart::roofline(&run, &roofline, style))
            }));
        }
        Kind::Roofline if session.by() != By::Kernel => bail!("a roofline is of kernels: choose the Kernels tab first"),
        Kind::Roofline => Roofline::new(run, report()?).map(|roofline| chart::roofline(run, &roofline, style)),
    };
    let chart = chart.map_err(Error::msg)?;
    Ok(Box::new(|_| Ok(chart)))
}
