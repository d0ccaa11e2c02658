//! Ticks, their grid, and the markers of the active run.

use eframe::egui::{self, Align2, Painter, Rect, Shape, Stroke, pos2, vec2};
use kernscope_formats::SpanId;

use super::Scale;
use crate::analysis::profile::LaneProfile;
use crate::chart::theme::Rgb;
use crate::chart::ticks;
use crate::ui::session::Session;
use crate::ui::style::{self, SMALL};

const MOST_MARKER_LANES: usize = 32;
const FLAG: f32 = 4.0;

/// Returns the marker under the pointer.
pub fn show(ui: &egui::Ui, rect: Rect, body: Rect, scale: Scale, session: &Session) -> Option<SpanId> {
    let (theme, painter, side) = (style::theme(ui), ui.painter_at(body), session.side());
    for (time, label) in ticks::times(session.view, 0, rect.width().into()) {
        let x = scale.x(time).round() + 0.5;
        painter.vline(x, rect.top() + 4.0..=body.bottom(), Stroke::new(1.0, theme.grid.mix(theme.background, 0.35)));
        painter.text(pos2(x + 4.0, rect.top() + 4.0), Align2::LEFT_TOP, label, SMALL, theme.faint.into());
    }
    ui.painter().hline(ui.max_rect().x_range(), rect.bottom() - 0.5, Stroke::new(1.0, theme.grid));

    let lanes = side.run.trace.lanes().filter(|lane| lane.depth.is_none()).take(MOST_MARKER_LANES);
    let markers = LaneProfile::new(lanes.map(|lane| lane.spans), scale.of_run(side.origin).axis);
    let (pointer, mut hovered) = (ui.pointer_hover_pos().filter(|_| ui.rect_contains_pointer(rect)), None);
    for (pixel, marker) in markers.bands.iter().enumerate().filter_map(|(pixel, band)| Some((pixel, (*band)?.longest)))
    {
        let tip = pos2(scale.left + pixel as f32 + 0.5, rect.bottom() - 1.0);
        painter.add(Shape::convex_polygon(
            vec![tip, tip + vec2(-FLAG, -6.0), tip + vec2(FLAG, -6.0)],
            side.colour(marker.group(), &theme),
            Stroke::NONE,
        ));
        hovered = hovered.or(pointer.filter(|pointer| (pointer.x - tip.x).abs() <= FLAG).map(|_| marker.id()));
    }
    hovered
}

/// A label on the ruler, at `x`.
pub fn tag(painter: &Painter, x: f32, text: &str, fill: Rgb) {
    let (galley, area) = (painter.layout_no_wrap(text.into(), SMALL, fill.ink().into()), painter.clip_rect());
    let size = galley.size() + vec2(10.0, 4.0);
    let rect = Rect::from_min_size(
        pos2((x - size.x / 2.0).min(area.right() - size.x).max(area.left()), area.top() + 2.0),
        size,
    );
    painter.rect_filled(rect, 3.0, fill);
    painter.galley(rect.min + vec2(5.0, 2.0), galley, fill.ink().into());
}
