//! The whole run in a strip, with the visible part as a handle.

use eframe::egui::{self, Align2, Rect, Sense, Stroke, StrokeKind, pos2};

use super::Scale;
use crate::analysis::profile::LaneProfile;
use crate::text::quantity::time;
use crate::ui::session::Session;
use crate::ui::style::{self, SMALL};

/// Enough lanes to show where the work is, and few enough to cost nothing.
const MOST_LANES: usize = 16;

pub fn show(ui: &mut egui::Ui, rect: Rect, session: &mut Session) {
    let (theme, extent, side) = (style::theme(ui), session.extent(), session.side());
    let (scale, trace, painter) = (Scale::new(rect, extent), &*side.run.trace, ui.painter());
    painter.text(
        rect.left_center() - egui::vec2(8.0, 0.0),
        Align2::RIGHT_CENTER,
        format!("{} in all", time(extent.duration() as f64)),
        SMALL,
        theme.faint.into(),
    );
    painter.rect_filled(rect, 2.0, theme.panel);

    let has_gpu = trace.gpu_totals().span_ns > 0;
    let lanes =
        trace.lanes().filter(|lane| lane.depth == Some(0) && trace.track_device(lane.track).is_some() == has_gpu);
    let busy = LaneProfile::new(lanes.take(MOST_LANES).map(|lane| lane.spans), scale.of_run(side.origin).axis);
    let colour = theme.accent.mix(theme.panel, 0.45);
    let bar = |left: f32, right: f32, part: f32| {
        _ = painter.rect_filled(
            Rect::from_min_max(pos2(left, rect.bottom() - part * (rect.height() - 3.0)), pos2(right, rect.bottom())),
            0.0,
            colour,
        )
    };
    for (pixel, band) in busy.bands.iter().enumerate() {
        band.iter().for_each(|band| {
            bar(rect.left() + pixel as f32, rect.left() + pixel as f32 + 1.0, band.busy.max(0.1) as f32)
        });
    }
    busy.boxes
        .iter()
        .map(|span| side.on_axis(span.range()))
        .for_each(|range| bar(scale.x(range.start), scale.x(range.end), 1.0));

    let (from, to) = (scale.x(session.view.start).max(rect.left()), scale.x(session.view.end).min(rect.right()));
    let handle = Rect::from_center_size(
        pos2(from.midpoint(to), rect.center().y),
        egui::vec2((to - from).max(4.0), rect.height()),
    );
    painter.rect(
        handle,
        2.0,
        egui::Color32::from(theme.text).gamma_multiply(0.08),
        Stroke::new(1.0, theme.text),
        StrokeKind::Inside,
    );

    let response = ui.interact(rect, ui.unique_id().with("overview"), Sense::click_and_drag());
    response.widget_info(|| egui::WidgetInfo::labeled(egui::Role::Canvas, true, "Overview"));
    if let Some(pointer) = response.interact_pointer_pos() {
        let is_on_handle = response.dragged() && handle.expand(2.0).contains(pointer - response.drag_delta());
        let from = if is_on_handle {
            scale.time(pointer.x - response.drag_delta().x)
        } else {
            session.view.start.midpoint(session.view.end)
        };
        session.pan(scale.time(pointer.x) - from);
    }
}
