//! Paints one lane: boxes for spans that are wide enough, and bands for the rest.

use eframe::egui::text::{LayoutJob, TextWrapping};
use eframe::egui::{self, FontId, Mesh, Painter, Pos2, Rect, pos2, vec2};
use kernscope_formats::{GroupId, Kind, Span, SpanId};

use super::rows::Rows;
use super::{Scale, arrows};
use crate::chart::theme::{Rgb, Theme};
use crate::ui::style::{self, SMALL};
use crate::view::bands::{Band, LanePicture, NOT_RECORDED, span_near, unrecorded_pixels};
use crate::view::curves::Axis;
use crate::view::layout::{Content, TimelineRow};
use crate::view::names::{Naming, elide};

/// A box narrower or lower than this has no room for a name.
pub(super) const NAMED: egui::Vec2 = vec2(26.0, 11.0);
/// How near the pointer must come to a thin span, in points.
const REACH: f32 = 3.0;
const DIMMED: f32 = 0.7;
/// In a narrower box, a name keeps only its start.
const ELIDED: f32 = 110.0;

/// One line from `left`, which is at the middle of its height, cut to `width`.
pub fn clipped_text(painter: &Painter, left: Pos2, text: &str, font: FontId, colour: Rgb, width: f32) {
    let mut job = LayoutJob::simple_singleline(elide(text, 300).into_owned(), font, colour.into());
    // Whole steps, so that a name is laid out again only now and then while it is zoomed.
    job.wrap = TextWrapping::truncate_at_width((width.clamp(0.0, 12.0 * text.len() as f32) / 4.0).floor() * 4.0 + 1.0);
    let galley = painter.layout_job(job);
    painter.galley(left - vec2(0.0, galley.size().y / 2.0), galley, colour.into());
}

fn shape(span: Span<'_>, scale: Scale, lane: Rect) -> Rect {
    Rect::from_x_y_ranges(scale.x(span.range().start)..=scale.x(span.range().end), lane.y_range())
}

impl Rows<'_> {
    /// Marks the times at which the row's work was not recorded.
    pub(super) fn holes(&self, ui: &egui::Ui, row: &TimelineRow, area: Rect) {
        let side = self.own();
        let Some(holes) = side.outline.holes(&side.run.trace, row.content) else { return };
        let theme = style::theme(ui);
        let painter = ui.painter_at(area);
        for pixels in unrecorded_pixels(holes, self.scale.of_run(side.origin).axis) {
            let hole = area.with_min_x(area.left() + pixels.start as f32).with_max_x(area.left() + pixels.end as f32);
            painter.rect_filled(hole, 0.0, theme.unrecorded());
            if hole.width() > 3.0 * NAMED.x {
                clipped_text(
                    &painter,
                    hole.left_center() + vec2(4.0, 0.0),
                    NOT_RECORDED,
                    SMALL,
                    theme.warning,
                    hole.width(),
                );
            }
        }
    }

    /// Returns the span under the pointer.
    pub(super) fn lane(&self, ui: &egui::Ui, row: &TimelineRow, area: Rect) -> Option<SpanId> {
        let side = self.own();
        let painter = ui.painter_at(area);
        let lane = area.shrink2(vec2(0.0, 1.5));
        let series = row.series(&side.run, &side.outline);
        let scale = self.scale.of_run(side.origin);
        if series.is_empty() {
            return None;
        }
        // A band is one pixel of the screen wide, however dense that is.
        let pixels = (scale.axis.pixels as f32 * ui.pixels_per_point()) as usize;
        let picture = LanePicture::new(series.iter().copied(), Axis::new(scale.axis.view, pixels));
        let theme = style::theme(ui);
        painter.add(self.mesh(&picture, scale, lane, &theme));
        if series.len() == 1 && lane.height() >= NAMED.y {
            self.names(&painter, &picture, scale, lane, &theme);
        }
        let selected = self.session.selected_span().filter(|_| self.side == self.session.active);
        if let Some(span) = selected.filter(|span| row.content == Content::Kernel(span.group())) {
            arrows::outline(&painter, shape(span, scale, lane), 2.0, &theme);
        }
        let pointer = self.pointer.filter(|_| ui.rect_contains_pointer(area))?;
        span_near(&series, scale.time(pointer.x), scale.nanos(REACH)).map(Span::id)
    }

    fn colour_of(&self, span: Span<'_>, theme: &Theme) -> Rgb {
        let stands_back = !span.status().has_duration() || self.session.is_of_other_code(self.side, span);
        self.colour(span.group(), stands_back, theme)
    }

    fn colour(&self, group: GroupId, stands_back: bool, theme: &Theme) -> Rgb {
        let is_dimmed = stands_back || self.session.is_dimmed(self.side, group);
        self.own().colour(group, theme).mix(theme.background, if is_dimmed { DIMMED } else { 0.0 })
    }

    fn mesh(&self, picture: &LanePicture<'_>, scale: Scale, lane: Rect, theme: &Theme) -> Mesh {
        let mut mesh = Mesh::default();
        let width = scale.axis.pixels as f32 / picture.bands.len() as f32;
        let mut left = scale.left;
        let look = |band: Band| (band.group, (picture.height_of(band, lane.height()) / width).round() as u32);
        let looks: Vec<_> = picture.bands.iter().map(|band| band.map(look)).collect();
        let count = looks.chunk_by(|a, b| a == b).filter(|alike| alike[0].is_some()).count() + picture.boxes.len();
        mesh.reserve_vertices(4 * count);
        mesh.reserve_triangles(2 * count);
        for alike in looks.chunk_by(|a, b| a == b) {
            let right = left + alike.len() as f32 * width;
            if let Some((group, pixels)) = alike[0] {
                let rect =
                    Rect::from_min_max(pos2(left, lane.bottom() - pixels as f32 * width), pos2(right, lane.bottom()));
                mesh.add_colored_rect(rect, self.colour(group, false, theme).into());
            }
            left = right;
        }
        for &span in &picture.boxes {
            let rect = shape(span, scale, lane);
            let colour = self.colour_of(span, theme);
            mesh.add_colored_rect(
                rect.with_max_x(rect.right() - if rect.width() > 4.0 { width } else { 0.0 }),
                colour.into(),
            );
        }
        mesh
    }

    fn names(&self, painter: &Painter, picture: &LanePicture<'_>, scale: Scale, lane: Rect, theme: &Theme) {
        let run = &self.own().run;
        let boxes = picture.boxes.iter().map(|&span| (span, shape(span, scale, lane).intersect(lane)));
        // One kernel's launches on several queues overlap in its lane, and the later ones lie on top.
        let mut free = lane.right();
        for (span, rect) in boxes.rev() {
            let rect = rect.with_max_x(rect.right().min(free));
            free = free.min(rect.left());
            if rect.width() < NAMED.x {
                continue;
            }
            let ink = self.colour_of(span, theme).ink();
            let title = run.span_title(span);
            // Kernels often differ at the end, so a name that mostly fits loses its middle.
            let title = match span.kind() {
                Kind::Kernel if rect.width() >= ELIDED => {
                    style::fitted(painter.ctx(), &title, &SMALL, rect.width() - 12.0)
                }
                _ => (*title).into(),
            };
            clipped_text(painter, rect.left_center() + vec2(4.0, 0.0), &title, SMALL, ink, rect.width() - 7.0);
        }
        if !picture.has_markers {
            return;
        }
        let x = |pixel: usize| scale.left + lane.width() * pixel as f32 / picture.bands.len() as f32;
        let bands =
            || picture.bands.iter().enumerate().filter_map(|(pixel, band)| Some((x(pixel), band.as_ref()?.group)));
        let next_xs = bands().skip(1).map(|(x, _)| x).chain([lane.right()]);
        for ((x, group), next) in bands().zip(next_xs) {
            if next - x > 2.0 * NAMED.x {
                clipped_text(
                    painter,
                    pos2(x + 4.0, lane.center().y),
                    &run.short_name(group),
                    SMALL,
                    theme.faint,
                    next - x - 8.0,
                );
            }
        }
    }
}
