//! A scrolling list of rows, of which only the visible are queried.

use eframe::egui::{self, Rect, Response, Role, ScrollArea, Sense, Shape, Stroke, WidgetInfo, pos2, vec2};
use kernscope_formats::SpanId;

use super::Scale;
use super::lanes::{self, clipped_text};
use crate::analysis::layout::{Content, Fold, TimelineRow};
use crate::analysis::profile::{curve, value_range};
use crate::text::names::printable;
use crate::text::quantity::value;
use crate::ui::plots;
use crate::ui::session::Session;
use crate::ui::style::{self, SMALL, TEXT};

const LANE: f32 = 20.0;
const PLOT: f32 = 50.0;
const INDENT: f32 = 10.0;

fn row_height(row: &TimelineRow) -> f32 {
    if matches!(row.content, Content::Quantity(_)) { PLOT } else { LANE }
}

pub fn height(rows: &[TimelineRow]) -> f32 {
    rows.iter().map(row_height).sum()
}

pub struct Rows<'a> {
    pub session: &'a Session,
    pub side: usize,
    pub scale: Scale,
    pub cursor: Option<f32>,
}

pub struct Shown {
    pub response: Response,
    pub hovered: Option<SpanId>,
    pub toggled: Option<Fold>,
}

impl Rows<'_> {
    pub fn show(&self, ui: &mut egui::Ui, rows: &[TimelineRow]) -> Shown {
        let list = ScrollArea::vertical().auto_shrink(false).min_scrolled_height(0.0).show(ui, |ui| {
            let (all, visible) = (ui.allocate_space(vec2(ui.available_width(), height(rows))).1, ui.clip_rect());
            let (mut top, mut hovered, mut toggled) = (all.top(), None, None);
            for (index, row) in rows.iter().enumerate() {
                let rect = Rect::from_x_y_ranges(all.left()..=self.scale.right(), top..=top + row_height(row));
                top = rect.bottom();
                if rect.intersects(visible) {
                    toggled = toggled.or(self.title(ui, index, row, rect));
                    hovered = hovered.or(self.content(ui, row, rect));
                }
            }
            let area = Rect::from_x_y_ranges(self.scale.left..=self.scale.right(), visible.y_range());
            let response = ui.interact(area, ui.unique_id().with("spans"), Sense::click_and_drag());
            response.widget_info(|| WidgetInfo::labeled(Role::Canvas, true, "Timeline"));
            Shown { response, hovered, toggled }
        });
        list.inner
    }

    /// Returns what a click on it folds.
    fn title(&self, ui: &egui::Ui, index: usize, row: &TimelineRow, rect: Rect) -> Option<Fold> {
        let (theme, painter, title) = (style::theme(ui), ui.painter(), printable(&row.title));
        let is_heading = row.content == Content::Heading;
        if is_heading {
            painter.rect_filled(rect.with_max_x(ui.max_rect().right()), 0.0, theme.panel);
        } else if !title.is_empty() {
            painter.hline(rect.x_range(), rect.top(), Stroke::new(1.0, theme.grid.mix(theme.background, 0.5)));
        }
        if title.is_empty() {
            return None;
        }
        let corner = pos2(rect.left() + 10.0 + INDENT * row.indent.min(6) as f32, rect.top() + LANE / 2.0);
        if let Some((_, is_folded)) = row.fold {
            let points = if is_folded {
                [(-2.0, -4.0), (3.0, 0.0), (-2.0, 4.0)]
            } else {
                [(-4.0, -2.0), (4.0, -2.0), (0.0, 3.0)]
            };
            painter.add(Shape::convex_polygon(
                points.map(|(x, y)| corner + vec2(x, y)).into(),
                theme.faint,
                Stroke::NONE,
            ));
        }
        let right = if is_heading { rect.right() } else { self.scale.left - 4.0 };
        clipped_text(painter, corner + vec2(9.0, 0.0), &title, TEXT, theme.text, right - corner.x - 9.0);

        let sense = if row.fold.is_some() { Sense::click() } else { Sense::hover() };
        let response = ui.interact(rect.with_max_x(self.scale.left), ui.unique_id().with(("title", index)), sense);
        response.widget_info(|| WidgetInfo::labeled(Role::TreeItem, true, format!("Track {title}")));
        let run = &self.session.sides[self.side].run;
        let about = match row.content {
            Content::Kernel(group) => run.trace.group(group).name,
            Content::Quantity(index) if !run.quantities.all[index].description.is_empty() => {
                &run.quantities.all[index].description
            }
            _ => &row.title,
        };
        row.fold.filter(|_| response.on_hover_text(printable(about)).clicked()).map(|(fold, _)| fold)
    }

    /// Returns the span under the pointer.
    fn content(&self, ui: &mut egui::Ui, row: &TimelineRow, rect: Rect) -> Option<SpanId> {
        let (side, area) = (&self.session.sides[self.side], rect.with_min_x(self.scale.left));
        if let Content::Quantity(index) = row.content {
            self.plot(ui, index, rect, area);
        }
        let spans = row.spans(&side.run.trace)?;
        lanes::paint(ui, area, spans, self.scale.of_run(side.origin), self.session, self.side)
    }

    fn plot(&self, ui: &mut egui::Ui, index: usize, rect: Rect, area: Rect) {
        let (theme, sides) = (style::theme(ui), &self.session.sides);
        let quantity = &sides[self.side].run.quantities.all[index];
        // With two runs each shows both, so that they share a scale and can be read against each other.
        let read = |side: usize| {
            Some(curve(
                &sides[side].run,
                sides[side].run.quantities.find(&quantity.name)?,
                self.scale.of_run(sides[side].origin).axis,
            ))
        };
        let curves: Vec<_> = (0..sides.len()).map(|side| read(side).unwrap_or_default()).collect();
        let (unit, colours) = (quantity.plotted_unit(), &[theme.base, theme.accent][2 - sides.len()..]);
        let range = value_range(&curves, &unit);
        plots::track(ui, area.shrink2(vec2(0.0, 3.0)), &quantity.name, &curves, colours, self.side, range);

        let own = &curves[self.side];
        let reading = match self.cursor.and_then(|x| own.get((x - area.left()) as usize)) {
            Some(Some(reading)) => (value(reading.mean, &unit), theme.text),
            Some(None) => ("no samples here".into(), theme.faint),
            None => own
                .iter()
                .flatten()
                .map(|reading| reading.max)
                .reduce(f64::max)
                .map_or(("no samples in view".into(), theme.faint), |most| {
                    (format!("up to {}", value(most, &unit)), theme.faint)
                }),
        };
        let corner = pos2(rect.left() + 19.0 + INDENT, rect.top() + 28.0);
        clipped_text(ui.painter(), corner, &printable(&reading.0), SMALL, reading.1, area.left() - corner.x - 4.0);
    }
}
