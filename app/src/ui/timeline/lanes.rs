//! Paints one lane: boxes for spans that are wide enough, and bands for the rest.

use eframe::egui::text::{LayoutJob, TextWrapping};
use eframe::egui::{self, FontId, Mesh, Painter, Pos2, Rect, Stroke, StrokeKind, pos2, vec2};
use kernscope_formats::{Kind, Span, SpanId, SpanSeries};

use super::Scale;
use crate::analysis::profile::LaneProfile;
use crate::chart::theme::Rgb;
use crate::text::names::elide;
use crate::ui::session::Session;
use crate::ui::style::{self, SMALL};

/// A box narrower than this has no room for a name.
const NAMED: f32 = 26.0;
/// How near the pointer must come to a thin span, in pixels.
const REACH: usize = 3;

/// One line from `left`, which is at the middle of its height, cut to `width`.
pub fn clipped_text(painter: &Painter, left: Pos2, text: &str, font: FontId, colour: Rgb, width: f32) {
    let mut job = LayoutJob::simple_singleline(elide(text, 300).into_owned(), font, colour.into());
    job.wrap = TextWrapping::truncate_at_width(width.max(0.0));
    let galley = painter.layout_job(job);
    painter.galley(left - vec2(0.0, galley.size().y / 2.0), galley, colour.into());
}

/// `scale` is on the run's own clock. Returns the span under the pointer.
pub fn paint(
    ui: &egui::Ui,
    area: Rect,
    spans: SpanSeries<'_>,
    scale: Scale,
    session: &Session,
    side_index: usize,
) -> Option<SpanId> {
    let (theme, painter, lane) = (style::theme(ui), ui.painter_at(area), area.shrink2(vec2(0.0, 1.5)));
    let (side, is_active) = (&session.sides[side_index], side_index == session.active);
    let colour = |span: Span<'_>| {
        let is_dimmed =
            !span.status().has_duration() || (is_active && session.focus.is_some_and(|focus| focus != span.group()));
        side.colour(span.group(), &theme).mix(theme.background, if is_dimmed { 0.62 } else { 0.0 })
    };
    let shape =
        |span: Span<'_>| Rect::from_x_y_ranges(scale.x(span.range().start)..=scale.x(span.range().end), lane.y_range());

    let (profile, mut mesh) = (LaneProfile::new([spans], scale.axis), Mesh::default());
    let bands =
        || profile.bands.iter().enumerate().filter_map(|(pixel, band)| Some((scale.left + pixel as f32, (*band)?)));
    for (x, band) in bands() {
        let top = lane.bottom() - band.shown_height() as f32 * lane.height();
        mesh.add_colored_rect(
            Rect::from_min_max(pos2(x, top), pos2(x + 1.0, lane.bottom())),
            colour(band.longest).into(),
        );
    }
    for &span in &profile.boxes {
        let rect = shape(span);
        mesh.add_colored_rect(
            rect.with_max_x(rect.right() - if rect.width() > 4.0 { 1.0 } else { 0.0 }),
            colour(span).into(),
        );
    }
    painter.add(mesh);

    for (span, rect) in
        profile.boxes.iter().map(|&span| (span, shape(span).intersect(area))).filter(|(_, rect)| rect.width() >= NAMED)
    {
        clipped_text(
            &painter,
            rect.left_center() + vec2(4.0, 0.0),
            &side.run.span_title(span),
            SMALL,
            colour(span).ink(),
            rect.width() - 7.0,
        );
    }
    let next_xs = bands().skip(1).map(|(x, _)| x).chain([area.right()]);
    for ((x, band), next) in
        bands().zip(next_xs).filter(|((x, band), next)| band.longest.kind() == Kind::Marker && next - x > 2.0 * NAMED)
    {
        clipped_text(
            &painter,
            pos2(x + 4.0, lane.center().y),
            &side.run.span_title(band.longest),
            SMALL,
            theme.faint,
            next - x - 8.0,
        );
    }

    if let Some(selected) = session.selected_span().filter(|_| is_active) {
        let linked = selected.causes().chain(selected.effects()).take(64).map(|span| (span, 1.0));
        for (span, width) in linked.chain([(selected, 2.0)]).filter(|(span, _)| spans.position(*span).is_some()) {
            painter.rect_stroke(
                shape(span).expand2(vec2(1.0, 0.5)),
                1.0,
                Stroke::new(width, theme.text),
                StrokeKind::Middle,
            );
        }
    }

    let pointer = ui.pointer_hover_pos().filter(|_| ui.rect_contains_pointer(area))?;
    let pixel = (pointer.x - scale.left) as usize;
    let near = (0..=REACH).flat_map(|distance| [pixel.saturating_sub(distance), pixel + distance]);
    let boxed = profile.boxes.iter().copied().find(|&span| shape(span).x_range().contains(pointer.x));
    boxed.or_else(|| near.filter_map(|pixel| *profile.bands.get(pixel)?).map(|band| band.longest).next()).map(Span::id)
}
