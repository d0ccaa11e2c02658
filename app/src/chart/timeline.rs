//! Charts over time: a timeline, and one counter.

use foldhash::HashMap;
use kernscope_formats::{GroupId, Kind, Nanos, Span, SpanSeries, TimeRange};

use super::canvas::{Align, Area, Canvas, Chart, Style, TEXT, fit};
use super::plane::Plane;
use super::theme::Rgb;
use super::ticks;
use crate::analysis::Run;
use crate::analysis::layout::{Content, TimelineRow};
use crate::analysis::profile::{Axis, LaneProfile, curve, value_range};
use crate::text::quantity::{time, value};

/// Heights relative to a lane's.
const PLOT_HEIGHT: f64 = 2.4;
const LANE_POINTS: std::ops::RangeInclusive<f64> = 11.0..=30.0;

/// One run in a chart.
pub struct Pane<'a> {
    pub run: &'a Run,
    pub rows: Vec<TimelineRow>,
    /// The time of this run that the axis calls zero.
    pub origin: Nanos,
}

fn titles(panes: &[Pane<'_>]) -> String {
    panes.iter().map(|pane| pane.run.title.as_str()).collect::<Vec<_>>().join(" against ")
}

fn time_axis(canvas: &mut Canvas, plane: &Plane, view: TimeRange) {
    let ticks =
        ticks::times(view, 0, plane.area.width()).into_iter().map(|(at, label)| ((at - view.start) as f64, label));
    plane.x_axis(canvas, "Time", ticks.collect());
}

fn height(row: &TimelineRow) -> f64 {
    if matches!(row.content, Content::Quantity(_)) { PLOT_HEIGHT } else { 1.0 }
}

/// `view` counts from each pane's origin. Rows that do not fit are left out and counted.
pub fn timeline(panes: &[Pane<'_>], view: TimeRange, style: Style) -> Chart {
    let room = (style.height - 150.0) / panes.len() as f64;
    let heading = |pane: &Pane<'_>| TimelineRow {
        title: pane.run.title.clone(),
        indent: 0,
        content: Content::Heading,
        fold: None,
    };
    let mut shown: Vec<Vec<TimelineRow>> = panes
        .iter()
        .map(|pane| (panes.len() > 1).then(|| heading(pane)).into_iter().chain(pane.rows.clone()).collect())
        .collect();
    let left_out: usize = shown.iter_mut().map(|rows| trim(rows, room / LANE_POINTS.start())).sum();
    let note = if left_out > 0 { format!("; {left_out} rows do not fit this height") } else { String::new() };
    let subtitle = format!(
        "{} shown; where spans are too narrow to draw, a band's height is the busy share{note}",
        time(view.duration() as f64)
    );
    let mut canvas = Canvas::new(style, &format!("Timeline of {}", titles(panes)), &subtitle);

    let (run, theme) = (panes[0].run, style.theme);
    let mut kernels: Vec<_> = run.trace.groups().filter(|group| group.kind == Kind::Kernel).collect();
    kernels.sort_by_key(|group| (std::cmp::Reverse(group.total), group.name));
    canvas.legend(
        &kernels
            .iter()
            .map(|group| (run.short_name(group.id).into_owned(), theme.identity(group.name, group.kind)))
            .collect::<Vec<_>>(),
    );

    let mut plane =
        Plane::new(&canvas, (style.width * 0.17).clamp(90.0, 230.0), (0.0, view.duration() as f64), (0.0, 1.0));
    let units: f64 = shown.iter().flatten().map(height).sum();
    let lane = (plane.area.height() / units.max(1.0)).min(*LANE_POINTS.end());
    let plots = shown.iter().flatten().filter(|row| height(row) > 1.0).count() as f64;
    let spare = if plots > 0.0 { (plane.area.height() - lane * units) / plots } else { 0.0 };
    plane.area.bottom = plane.area.top + lane * units + spare * plots;
    time_axis(&mut canvas, &plane, view);

    let mut top = plane.area.top;
    for (pane, rows) in panes.iter().zip(&shown) {
        let axis = Axis::new(view.shifted(pane.origin), plane.area.width() as usize);
        let mut painter = Painter {
            canvas: &mut canvas,
            run: pane.run,
            axis,
            size: TEXT.min(lane - 2.0),
            colours: HashMap::default(),
        };
        for (index, row) in rows.iter().enumerate() {
            let bottom = top + lane * height(row) + if height(row) > 1.0 { spare } else { 0.0 };
            painter.row(row, Area { top, bottom, ..plane.area }, panes.len() > 1 && index == 0);
            top = bottom;
        }
    }
    canvas.finish()
}

/// Drops the kernels with the least time, then the deepest lanes, then the last rows. Returns how many.
fn trim(rows: &mut Vec<TimelineRow>, room: f64) -> usize {
    let worth = |row: &TimelineRow| match row.content {
        Content::Kernel(_) => 0,
        Content::Lane(_, None) if row.title.is_empty() => 1,
        Content::Lane(_, Some(depth)) if depth > 0 => 2 + u32::MAX / 2 - depth,
        Content::Quantity(_) => u32::MAX,
        _ => u32::MAX - 1,
    };
    let mut order: Vec<usize> = (0..rows.len()).collect();
    order.sort_by_key(|&index| std::cmp::Reverse(worth(&rows[index])));
    let mut used = 0.0;
    let mut kept: Vec<usize> = order
        .into_iter()
        .take_while(|&index| {
            used += height(&rows[index]);
            used <= room
        })
        .collect();
    kept.sort_unstable();
    let left_out = rows.len() - kept.len();
    *rows = kept.into_iter().map(|index| rows[index].clone()).collect();
    left_out
}

struct Painter<'a> {
    canvas: &'a mut Canvas,
    run: &'a Run,
    axis: Axis,
    size: f64,
    colours: HashMap<GroupId, Rgb>,
}

impl Painter<'_> {
    fn row(&mut self, row: &TimelineRow, area: Area, is_title: bool) {
        let (theme, left) = (self.canvas.theme, self.canvas.free.left + 10.0 * row.indent.min(4) as f64);
        let is_heading = row.content == Content::Heading;
        if is_heading {
            self.canvas
                .rect(Area { left: self.canvas.free.left, ..area }, if is_title { theme.grid } else { theme.panel });
        }
        let title = fit(&row.title, self.size, if is_heading { area.right } else { area.left - 8.0 } - left);
        self.canvas.text([left + 2.0, area.middle()], &title, self.size, theme.text, Align::Start);
        if let Some(spans) = row.spans(&self.run.trace) {
            self.lane(spans, Area { top: area.top + 1.0, bottom: area.bottom - 1.0, ..area });
        } else if let Content::Quantity(index) = row.content {
            let (curve, unit) = (curve(self.run, index, self.axis), self.run.quantities.all[index].plotted_unit());
            let y = value_range([&curve], &unit);
            Plane { area: Area { top: area.top + 4.0, ..area }, x: (0.0, 1.0), y }.curve(
                self.canvas,
                &curve,
                theme.accent,
                true,
            );
            self.canvas.line(&[[area.left, area.bottom], [area.right, area.bottom]], theme.grid, 1.0);
            self.canvas.text(
                [area.left - 5.0, area.top + 5.0],
                &value(y.1, &unit),
                self.size - 3.0,
                theme.faint,
                Align::End,
            );
        }
    }

    fn colour(&mut self, span: Span<'_>) -> Rgb {
        *self.colours.entry(span.group()).or_insert_with(|| self.canvas.theme.identity(span.name(), span.kind()))
    }

    fn lane(&mut self, spans: SpanSeries<'_>, area: Area) {
        let profile = LaneProfile::new([spans], self.axis);
        let bands: Vec<_> = profile
            .bands
            .iter()
            .map(|band| band.map(|band| (self.colour(band.longest), (band.shown_height() * 8.0).round() / 8.0)))
            .collect();
        let mut left = area.left;
        for same in bands.chunk_by(|a, b| a == b) {
            let right = left + same.len() as f64;
            same[0].into_iter().for_each(|(colour, part)| {
                self.canvas.rect(Area { left, right, top: area.bottom - part * area.height(), ..area }, colour)
            });
            left = right;
        }
        for span in profile.boxes {
            let (range, colour) = (span.range().clip(self.axis.view), self.colour(span));
            let shape = Area {
                left: area.left + self.axis.x(range.start),
                right: area.left + self.axis.x(range.end) - 0.5,
                ..area
            };
            self.canvas.rect(
                shape,
                if span.status().has_duration() { colour } else { colour.mix(self.canvas.theme.background, 0.5) },
            );
            let name = fit(&self.run.span_title(span), self.size - 1.0, shape.width() - 6.0);
            self.canvas.text([shape.left + 3.0, shape.middle()], &name, self.size - 1.0, colour.ink(), Align::Start);
        }
    }
}

/// One quantity of each pane, overlaid. The error says why there is nothing to draw.
pub fn counter(panes: &[Pane<'_>], name: &str, view: TimeRange, style: Style) -> Result<Chart, String> {
    let last = panes[panes.len() - 1].run;
    let quantity = &last.quantities.all[last.quantities.require(name)?];
    let (unit, theme) = (quantity.plotted_unit(), style.theme);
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
        .map(|tick| (tick, value(tick, &unit)));
    plane.y_axis(
        &mut canvas,
        &if quantity.additive { format!("{name} per second") } else { name.into() },
        ticks.collect(),
    );
    time_axis(&mut canvas, &plane, view);
    curves.iter().zip(colours).for_each(|(curve, &colour)| plane.curve(&mut canvas, curve, colour, panes.len() == 1));
    Ok(canvas.finish())
}
