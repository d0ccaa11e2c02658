//! Charts over time: a timeline, and one counter.

use std::cmp::Reverse;
use std::sync::Arc;

use itertools::Itertools;
use kernscope_formats::{GroupId, Nanos, SpanSeries, TimeRange};

use super::canvas::{Align, Area, Canvas, Chart, Style, TEXT, fit, text_width};
use super::plane::Plane;
use super::theme::{Rgb, Theme};
use super::ticks;
use crate::analysis::Run;
use crate::analysis::metrics::Quantity;
use crate::view::bands::{Band, LanePicture, NOT_RECORDED, unrecorded_pixels};
use crate::view::curves::{Axis, curve, value_range};
use crate::view::layout::{Content, Outline, TimelineRow};
use crate::view::names::Naming;
use crate::view::stacks::lanes::CodeLane;
use crate::view::units::{counted, round_value, time};

/// Heights relative to a lane's.
const PLOT_HEIGHT: f64 = 2.4;
const QUEUE_HEIGHT: f64 = 2.0;
const LANE_POINTS: std::ops::RangeInclusive<f64> = 11.0..=30.0;
/// More keys than a legend of any width has room for.
const MOST_KEYS: usize = 200;

/// One run in a chart.
pub struct Pane<'a> {
    pub run: &'a Run,
    pub outline: Arc<Outline>,
    pub rows: Vec<TimelineRow>,
    /// The time of this run that the axis calls zero.
    pub origin: Nanos,
}

fn titles(panes: &[Pane<'_>]) -> String {
    panes.iter().rev().map(|pane| pane.run.title.as_str()).collect::<Vec<_>>().join(" against ")
}

fn time_axis(canvas: &mut Canvas, plane: &Plane, view: TimeRange) {
    let ticks =
        ticks::times(view, 0, plane.area.width()).into_iter().map(|(at, label)| ((at - view.start) as f64, label));
    plane.x_axis(canvas, "Time", ticks.collect());
}

fn height(row: &TimelineRow, outline: &Outline) -> f64 {
    match row.content {
        Content::Quantity(_) => PLOT_HEIGHT,
        Content::Lane(..) if row.is_main(outline) => QUEUE_HEIGHT,
        _ => 1.0,
    }
}

/// The kernels in view, the most time first. A name that two runs have comes once.
fn kernel_keys(panes: &[Pane<'_>], view: TimeRange, theme: Theme) -> Vec<(String, Rgb)> {
    let in_view = panes.iter().flat_map(|pane| {
        pane.outline.kernels().filter_map(move |id| {
            let (count, nanos) = pane.run.trace.group(id).spans.totals(view.shifted(pane.origin));
            (count > 0).then_some((Reverse(nanos), pane.run, id))
        })
    });
    let ranked = in_view.sorted_by_key(|&(nanos, ..)| nanos).unique_by(|&(_, run, id)| run.trace.group(id).name);
    let key = |(index, (_, run, id)): (usize, (_, &Run, GroupId))| match index {
        ..MOST_KEYS => (run.short_name(id).into_owned(), theme.group(run, id)),
        _ => (String::new(), theme.faint),
    };
    ranked.enumerate().map(key).collect()
}

/// What the plots of a quantity span in every pane, so that two runs can be read against each other.
fn shared_range(panes: &[Pane<'_>], quantity: &Quantity, view: TimeRange, pixels: usize) -> (f64, f64) {
    let read = |pane: &Pane<'_>| {
        Some(curve(pane.run, pane.run.quantities.find(&quantity.name)?, Axis::new(view.shifted(pane.origin), pixels)))
    };
    ticks::round_range(value_range(&panes.iter().filter_map(read).collect::<Vec<_>>(), &quantity.plotted_unit()))
}

/// `view` counts from each pane's origin. Rows that do not fit are left out and counted.
pub fn timeline(panes: &[Pane<'_>], view: TimeRange, style: Style) -> Chart {
    let room = (style.height - 170.0) / panes.len() as f64;
    let titled = if panes.len() > 1 { 1.0 } else { 0.0 };
    let mut shown: Vec<Vec<TimelineRow>> = panes.iter().map(|pane| pane.rows.clone()).collect();
    let trimmed =
        shown.iter_mut().zip(panes).map(|(rows, pane)| trim(rows, &pane.outline, room / LANE_POINTS.start() - titled));
    let note = match trimmed.sum::<usize>() {
        0 => String::new(),
        left_out => format!("; this height leaves out {}", counted(left_out as u64, "row")),
    };
    let subtitle = format!(
        "{} shown; where spans are too narrow to draw, a band's height is the busy share{note}",
        time(view.duration() as f64)
    );
    let mut canvas = Canvas::new(style, &format!("Timeline of {}", titles(panes)), &subtitle);

    let theme = style.theme;
    canvas.legend(&kernel_keys(panes, view, theme));

    let mut plane =
        Plane::new(&canvas, (style.width * 0.17).clamp(90.0, 230.0), (0.0, view.duration() as f64), (0.0, 1.0));
    let heights = || shown.iter().zip(panes).flat_map(|(rows, pane)| rows.iter().map(|row| height(row, &pane.outline)));
    let units = heights().sum::<f64>() + titled * panes.len() as f64;
    let lane = (plane.area.height() / units.max(1.0)).min(*LANE_POINTS.end());
    let tall = heights().filter(|&height| height > 1.0).count() as f64;
    let spare = ((plane.area.height() - lane * units) / tall.max(1.0)).min(4.0 * lane);
    plane.area.bottom = plane.area.top + lane * units + spare * tall;
    time_axis(&mut canvas, &plane, view);

    let mut top = plane.area.top;
    for (pane, rows) in panes.iter().zip(&shown) {
        let axis = Axis::new(view.shifted(pane.origin), plane.area.width() as usize);
        let mut painter =
            Painter { canvas: &mut canvas, run: pane.run, outline: &pane.outline, axis, size: TEXT.min(lane - 2.0) };
        if panes.len() > 1 {
            painter.heading(&pane.run.title, 0, Area { top, bottom: top + lane, ..plane.area }, theme.grid);
            top += lane;
        }
        for row in rows {
            let height = height(row, &pane.outline);
            let bottom = top + lane * height + if height > 1.0 { spare } else { 0.0 };
            let area = Area { top, bottom, ..plane.area };
            painter.row(row, area);
            if let Content::Quantity(index) = row.content {
                painter.plot(index, shared_range(panes, &pane.run.quantities.all[index], view, axis.pixels), area);
            }
            top = bottom;
        }
    }
    canvas.finish()
}

/// Drops the kernels with the least time, then the deepest lanes, then the last rows. Returns how many. Headings with
/// nothing under them go too.
fn trim(rows: &mut Vec<TimelineRow>, outline: &Outline, room: f64) -> usize {
    drop_empty_headings(rows);
    let worth = |row: &TimelineRow| match row.content {
        Content::Kernel(_) => 0,
        Content::Lane(_, None) if !row.has_title => 1,
        Content::Lane(_, Some(depth)) if depth > 0 => 2 + u32::MAX / 2 - depth,
        Content::Code(_) if !row.has_title => u32::MAX / 2,
        _ if row.is_heading() || row.is_main(outline) => u32::MAX,
        Content::Quantity(_) => u32::MAX - 1,
        _ => u32::MAX - 2,
    };
    let mut order: Vec<usize> = (0..rows.len()).collect();
    order.sort_by_key(|&index| std::cmp::Reverse(worth(&rows[index])));
    let mut used = 0.0;
    let mut kept: Vec<usize> = order
        .into_iter()
        .take_while(|&index| {
            used += height(&rows[index], outline);
            used <= room
        })
        .collect();
    kept.sort_unstable();
    let left_out = rows.len() - kept.len();
    *rows = kept.into_iter().map(|index| rows[index]).collect();
    drop_empty_headings(rows);
    left_out
}

fn drop_empty_headings(rows: &mut Vec<TimelineRow>) {
    let mut kept: Vec<TimelineRow> = Vec::new();
    for row in rows.drain(..).rev() {
        if !row.is_heading() || kept.last().is_some_and(|next| next.indent > row.indent) {
            kept.push(row);
        }
    }
    rows.extend(kept.into_iter().rev());
}

struct Painter<'a> {
    canvas: &'a mut Canvas,
    run: &'a Run,
    outline: &'a Outline,
    axis: Axis,
    size: f64,
}

impl Painter<'_> {
    fn title(&mut self, title: &str, indent: usize, area: Area, right: f64) {
        let left = self.canvas.free.left + 10.0 * indent.min(4) as f64;
        let title = fit(title, self.size, right - left);
        let colour = self.canvas.theme.text;
        self.canvas.text([left + 2.0, area.middle()], &title, self.size, colour, Align::Start);
    }

    fn heading(&mut self, title: &str, indent: usize, area: Area, fill: Rgb) {
        self.canvas.rect(Area { left: self.canvas.free.left, ..area }, fill);
        self.title(title, indent, area, area.right);
    }

    fn row(&mut self, row: &TimelineRow, area: Area) {
        let theme = self.canvas.theme;
        let title = row.title(self.run);
        let series = row.series(self.run, self.outline);
        if row.is_heading() {
            return self.heading(&title, row.indent, area, theme.panel);
        }
        self.title(&title, row.indent, area, area.left - 8.0);
        self.holes(row, area);
        if !series.is_empty() {
            self.lane(&series, Area { top: area.top + 1.0, bottom: area.bottom - 1.0, ..area });
        } else if let Content::Code(lane) = row.content {
            self.code(lane, Area { top: area.top + 1.0, bottom: area.bottom - 1.0, ..area });
        }
    }

    /// A quantity's curve, whose height spans `y`.
    fn plot(&mut self, index: usize, y: (f64, f64), area: Area) {
        let theme = self.canvas.theme;
        let plane = Plane { area: Area { top: area.top + 4.0, ..area }, x: (0.0, 1.0), y };
        plane.curve(self.canvas, &curve(self.run, index, self.axis), theme.accent, true);
        self.canvas.line(&[[area.left, area.bottom], [area.right, area.bottom]], theme.grid, 1.0);
        let top = round_value(y.1, &self.run.quantities.all[index].plotted_unit());
        self.canvas.text([area.left - 5.0, area.top + 5.0], &top, self.size - 3.0, theme.faint, Align::End);
    }

    fn code(&mut self, lane: CodeLane, area: Area) {
        let Some(origins) = self.run.known_origins() else { return };
        for stretch in lane.stretches(self.run, origins, self.axis) {
            let range = stretch.range.clip(self.axis.view);
            let left = area.left + self.axis.x(range.start);
            let shape = Area { left, right: (area.left + self.axis.x(range.end) - 0.5).max(left + 0.5), ..area };
            let colour = self.canvas.theme.stretch(origins, &stretch);
            self.canvas.rect(shape, colour);
            let name = fit(&lane.label(origins, &stretch), self.size - 1.0, shape.width() - 6.0);
            self.canvas.text([left + 3.0, shape.middle()], &name, self.size - 1.0, colour.ink(), Align::Start);
        }
    }

    fn holes(&mut self, row: &TimelineRow, area: Area) {
        let Some(holes) = self.outline.holes(&self.run.trace, row.content) else { return };
        let theme = self.canvas.theme;
        for pixels in unrecorded_pixels(holes, self.axis) {
            let hole = Area { left: area.left + pixels.start as f64, right: area.left + pixels.end as f64, ..area };
            self.canvas.rect(hole, theme.unrecorded());
            if text_width(NOT_RECORDED, self.size) < hole.width() {
                self.canvas.text(
                    [hole.left + 3.0, hole.middle()],
                    NOT_RECORDED,
                    self.size - 1.0,
                    theme.warning,
                    Align::Start,
                );
            }
        }
    }

    fn colour(&self, id: GroupId) -> Rgb {
        self.canvas.theme.group(self.run, id)
    }

    fn lane(&mut self, series: &[SpanSeries<'_>], area: Area) {
        let profile = LanePicture::new(series.iter().copied(), self.axis);
        let look = |band: Band| {
            let height = profile.height_of(band, area.height() as f32);
            // Whole steps let neighbours merge into one shape.
            (self.colour(band.group), (f64::from(height / 2.0).round() * 2.0).min(area.height()))
        };
        let bands: Vec<_> = profile.bands.iter().map(|band| band.map(look)).collect();
        let mut left = area.left;
        for same in bands.chunk_by(|a, b| a == b) {
            let right = left + same.len() as f64;
            same[0].into_iter().for_each(|(colour, height)| {
                self.canvas.rect(Area { left, right, top: area.bottom - height, ..area }, colour)
            });
            left = right;
        }
        for span in profile.boxes {
            let range = span.range().clip(self.axis.view);
            let colour = self.colour(span.group());
            let shape = Area {
                left: area.left + self.axis.x(range.start),
                right: area.left + self.axis.x(range.end) - 0.5,
                ..area
            };
            self.canvas.rect(
                shape,
                if span.status().has_duration() { colour } else { colour.mix(self.canvas.theme.background, 0.5) },
            );
            // Boxes of several lanes overlap, and so would their names.
            if series.len() > 1 {
                continue;
            }
            let name = fit(&self.run.span_title(span), self.size - 1.0, shape.width() - 6.0);
            self.canvas.text([shape.left + 3.0, shape.middle()], &name, self.size - 1.0, colour.ink(), Align::Start);
        }
    }
}

/// One quantity of each pane, overlaid. The error says why there is nothing to draw.
pub fn counter(panes: &[Pane<'_>], name: &str, view: TimeRange, style: Style) -> Result<Chart, String> {
    let last = panes[panes.len() - 1].run;
    let quantity = &last.quantities.all[last.quantities.require(name)?];
    let unit = quantity.plotted_unit();
    let theme = style.theme;
    let subtitle = format!("{} The line is the mean in each pixel, and the band its extremes.", quantity.description);
    let mut canvas = Canvas::new(style, &format!("{name} in {}", titles(panes)), subtitle.trim_start());
    let colours = &[theme.base, theme.accent][2 - panes.len().min(2)..];
    canvas
        .legend(&panes.iter().zip(colours).map(|(pane, &colour)| (pane.run.title.clone(), colour)).collect::<Vec<_>>());
    let mut plane = Plane::new(&canvas, 110.0, (0.0, view.duration() as f64), (0.0, 1.0));
    let read = |pane: &Pane<'_>| {
        Ok(curve(
            pane.run,
            pane.run.quantities.require(name)?,
            Axis::new(view.shifted(pane.origin), plane.area.width() as usize),
        ))
    };
    let curves: Vec<_> = panes.iter().map(read).collect::<Result<_, String>>()?;
    if curves.iter().flatten().all(Option::is_none) {
        return Err(format!("`{name}` has no values over time in this range"));
    }
    plane.y = value_range(&curves, &unit);
    let ticks = ticks::values(plane.y.0, plane.y.1, plane.area.height() / 50.0)
        .into_iter()
        .map(|tick| (tick, round_value(tick, &unit)));
    plane.y_axis(
        &mut canvas,
        &if quantity.additive { format!("{name} per second") } else { name.into() },
        ticks.collect(),
    );
    time_axis(&mut canvas, &plane, view);
    curves.iter().zip(colours).for_each(|(curve, &colour)| plane.curve(&mut canvas, curve, colour, panes.len() == 1));
    Ok(canvas.finish())
}
