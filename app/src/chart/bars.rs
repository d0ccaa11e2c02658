//! Ranked bars: where the time went, and what changed.

use super::canvas::{Align, Area, Canvas, Chart, Style, TEXT, fit, text_width};
use super::plane::Plane;
use super::theme::Rgb;
use super::ticks;
use crate::analysis::Run;
use crate::analysis::compare::{Comparison, Pair, Unit, Verdict};
use crate::analysis::report::Report;
use crate::view::Word;
use crate::view::comparison::short_name;
use crate::view::names::Naming;
use crate::view::table::Cell;
use crate::view::units::{count, counted, percent, round_value, time};
use crate::view::verdict::headline;

const BAR_POINTS: std::ops::RangeInclusive<f64> = 20.0..=56.0;

pub(super) struct Bar {
    pub name: String,
    /// Stacked outwards from zero on their own sides.
    pub parts: Vec<(f64, Rgb)>,
    pub note: String,
}

impl Bar {
    fn reach(&self, side: fn(f64, f64) -> f64) -> f64 {
        self.parts.iter().map(|part| side(part.0, 0.0)).sum()
    }
}

/// How many bars fit.
pub(super) fn room(canvas: &Canvas) -> usize {
    ((canvas.free.height() - 44.0) / BAR_POINTS.start()).max(2.0) as usize
}

fn draw(canvas: Canvas, bars: &[Bar], axis_title: &str) -> Chart {
    draw_in(canvas, bars, axis_title, "ns")
}

pub(super) fn draw_in(mut canvas: Canvas, bars: &[Bar], axis_title: &str, unit: &str) -> Chart {
    let widest = |text: fn(&Bar) -> &str| bars.iter().map(|bar| text_width(text(bar), TEXT)).fold(0.0, f64::max) + 12.0;
    let names = widest(|bar| &bar.name).min(canvas.free.width() * 0.34);
    let notes = widest(|bar| &bar.note).min(canvas.free.width() * 0.3);
    let x =
        bars.iter().fold((0.0, 1.0), |(low, high), bar| (bar.reach(f64::min).min(low), bar.reach(f64::max).max(high)));
    let mut plane = Plane::new(&canvas, names, x, (0.0, 1.0));
    let step = (plane.area.height() / bars.len().max(1) as f64).min(*BAR_POINTS.end());
    plane.area =
        Area { right: plane.area.right - notes, bottom: plane.area.top + step * bars.len() as f64, ..plane.area };
    plane.x_axis(
        &mut canvas,
        axis_title,
        ticks::values(x.0, x.1, plane.area.width() / 90.0)
            .into_iter()
            .map(|tick| (tick, round_value(tick, unit)))
            .collect(),
    );
    for (index, bar) in bars.iter().enumerate() {
        let middle = plane.area.top + step * (index as f64 + 0.5);
        let mut ends = [0.0, 0.0];
        canvas.text(
            [plane.area.left - 8.0, middle],
            &fit(&bar.name, TEXT, names - 10.0),
            TEXT,
            canvas.theme.text,
            Align::End,
        );
        for &(size, colour) in bar.parts.iter().filter(|part| part.0 != 0.0) {
            let end = &mut ends[usize::from(size > 0.0)];
            let from = plane.at(*end, 0.0)[0];
            let to = plane.at(*end + size, 0.0)[0];
            canvas.rect(
                Area {
                    left: from.min(to),
                    right: from.max(to).max(from.min(to) + 0.5),
                    top: middle - step * 0.34,
                    bottom: middle + step * 0.34,
                },
                colour,
            );
            *end += size;
        }
        canvas.text(
            [plane.at(ends[1], 0.0)[0] + 7.0, middle],
            &fit(&bar.note, TEXT, notes),
            TEXT,
            canvas.theme.faint,
            Align::Start,
        );
    }
    canvas.finish()
}

/// The rows of `report` whose names hold `filter`, with the rest of them in one last bar.
pub fn ranking(run: &Run, report: &Report, filter: &str, style: Style) -> Result<Chart, String> {
    let noun = report.by.word();
    let whole = report.whole(run);
    let rows: Vec<_> = report
        .rows
        .iter()
        .filter(|row| run.trace.group(row.group).name.to_lowercase().contains(&filter.to_lowercase()))
        .collect();
    if rows.is_empty() {
        return Err(format!("there is no {noun} to rank in this range"));
    }
    let subtitle = format!("{}; shares are of {}", counted(rows.len() as u64, noun), time(whole));
    let mut canvas = Canvas::new(style, &format!("Time by {noun} in {}", run.title), &subtitle);
    canvas.legend(&[(format!("each {noun} in its timeline colour: total, share and launches"), style.theme.faint)]);
    let (shown, rest) = rows.split_at(if rows.len() > room(&canvas) { room(&canvas) - 1 } else { rows.len() });
    let bar = |name: String, total: f64, launches: u64, colour| Bar {
        name,
        parts: vec![(total, colour)],
        note: format!("{}, {}, {}×", time(total), percent(100.0 * total / whole), count(launches)),
    };
    let mut bars: Vec<Bar> = Vec::new();
    for row in shown {
        bars.push(bar(
            run.short_name(row.group).into(),
            row.timing.total as f64,
            row.timing.count,
            style.theme.group(run, row.group),
        ));
    }
    let (total, launches) = rest
        .iter()
        .fold((0.0, 0), |(total, launches), row| (total + row.timing.total as f64, launches + row.timing.count));
    bars.extend(
        (!rest.is_empty()).then(|| bar(counted(rest.len() as u64, "other"), total, launches, style.theme.faint)),
    );
    Ok(draw(canvas, &bars, "Total time"))
}

pub fn comparison(comparison: &Comparison, base: &str, new: &str, style: Style) -> Chart {
    let theme = style.theme;
    let mut canvas = Canvas::new(style, &format!("{new} against {base}"), &headline(comparison));
    let of_launches = theme.base.mix(theme.background, 0.35);
    let noise = theme.faint.mix(theme.background, 0.4);
    let keys = [
        ("slower launches", theme.worse),
        ("faster launches", theme.better),
        ("more or fewer launches", of_launches),
        ("within noise", noise),
    ];
    canvas.legend(&keys.map(|(name, colour)| (name.to_owned(), colour)));
    let (shown, rest) = comparison.pairs.split_at(comparison.pairs.len().min(room(&canvas) - 1));
    let bar = |pair: &Pair| {
        let colour = match pair.change.verdict {
            Verdict::Slower => theme.worse,
            Verdict::Faster => theme.better,
            _ => noise,
        };
        let change = pair
            .change
            .change
            .map(|change| format!(", {} a launch", Cell::Change(Some(change)).shown()))
            .unwrap_or_default();
        Bar {
            name: short_name(pair).into(),
            parts: vec![(pair.slower_effect, colour), (pair.count_effect, of_launches)],
            note: format!("{}{change}", pair.change.verdict.word()),
        }
    };
    let mut bars: Vec<Bar> = shown.iter().map(bar).collect();
    let others = Bar {
        name: counted(rest.len() as u64, "other"),
        parts: vec![(rest.iter().map(Pair::effect).sum(), theme.faint)],
        note: "together".into(),
    };
    bars.extend((!rest.is_empty()).then_some(others));
    let scope = match &comparison.unit {
        Unit::Step { name } => format!("to each {}", name.as_deref().unwrap_or("step")),
        Unit::Run => "to the run".into(),
    };
    draw(canvas, &bars, &format!("Time added {scope}"))
}
