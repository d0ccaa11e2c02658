//! The whole run in a strip, with the visible part as a handle.

use eframe::egui::{self, Align2, Rect, Sense, Stroke, StrokeKind, pos2};

use super::Scale;
use crate::analysis::summary::PhaseKind;
use crate::chart::theme::Rgb;
use crate::ui::session::{Session, Side};
use crate::ui::style::{self, CHARACTER, SMALL};
use crate::view::Word;
use crate::view::bands::{LanePicture, unrecorded_pixels};
use crate::view::units::time;

pub fn show(ui: &mut egui::Ui, rect: Rect, session: &mut Session) {
    let theme = style::theme(ui);
    let extent = session.extent();
    let side = session.side();
    let scale = Scale::new(rect, extent);
    let trace = &*side.run.trace;
    let painter = ui.painter();
    painter.text(
        rect.left_center() - egui::vec2(8.0, 0.0),
        Align2::RIGHT_CENTER,
        format!("{} in all", time(extent.duration() as f64)),
        SMALL,
        theme.faint.into(),
    );
    painter.rect_filled(rect, 2.0, theme.panel);

    let lanes = side.outline.digest(None).filter_map(|track| trace.lanes_of(track).find(|lane| lane.depth == Some(0)));
    let busy = LanePicture::new(lanes.map(|lane| lane.spans), scale.of_run(side.origin).axis);
    let mut mesh = egui::Mesh::default();
    let colour = theme.accent.mix(theme.panel, 0.45);
    let mut bar = |left: f32, right: f32, part: f32, colour: Rgb| {
        let top = rect.bottom() - part * (rect.height() - 3.0);
        mesh.add_colored_rect(Rect::from_min_max(pos2(left, top), pos2(right, rect.bottom())), colour.into());
    };
    let holes = side.outline.holes_of_run().into_iter();
    for pixels in holes.flat_map(|holes| unrecorded_pixels(holes, scale.of_run(side.origin).axis)) {
        bar(rect.left() + pixels.start as f32, rect.left() + pixels.end as f32, 1.0, theme.unrecorded());
    }
    for (x, band) in (0..).map(|pixel| rect.left() + pixel as f32).zip(&busy.bands) {
        band.iter().for_each(|band| bar(x, x + 1.0, band.busy.clamp(0.1, 1.0), colour));
    }
    let boxes = busy.boxes.iter().map(|span| side.on_axis(span.range()));
    boxes.for_each(|range| bar(scale.x(range.start), scale.x(range.end), 1.0, colour));
    let marks = side.bookmarks.iter().map(|mark| scale.x(side.on_axis(mark.range).start));
    marks.for_each(|x| bar(x - 1.0, x + 1.0, 1.0, theme.warning));
    painter.add(mesh);
    phases(ui, rect, &scale, side);

    let from = scale.x(session.view.start).max(rect.left());
    let to = scale.x(session.view.end).min(rect.right());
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

    let response = ui.interact(rect, ui.unique_id().with("overview"), Sense::CLICK | Sense::DRAG);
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

/// Divides the strip at the run's phases, and names those that have room.
fn phases(ui: &egui::Ui, rect: Rect, scale: &Scale, side: &Side) {
    let theme = style::theme(ui);
    let Some(steps) = side.steps().filter(|_| side.steady().is_some()) else { return };
    for (place, phase) in steps.phases.iter().enumerate() {
        // With several GPUs, a phase may begin before the last has ended.
        let end = steps.phases.get(place + 1).map_or(phase.range.end, |next| next.range.start.min(phase.range.end));
        let [left, right] = [phase.range.start, end].map(|time| scale.x(time - side.origin));
        if right - left < 2.0 {
            continue;
        }
        ui.painter().vline(left, rect.y_range(), Stroke::new(1.0, theme.faint));
        let name = phase.kind.word();
        if right - left > CHARACTER * (name.len() + 1) as f32 {
            let colour = if phase.kind == PhaseKind::Steady { theme.text } else { theme.faint };
            let label = ui.painter().layout_no_wrap(name.into(), SMALL, colour.into());
            let place = Align2::LEFT_CENTER.anchor_size(pos2(left + 4.0, rect.center().y), label.size());
            ui.painter().rect_filled(place.expand(1.0), 2.0, egui::Color32::from(theme.panel).gamma_multiply(0.8));
            ui.painter().galley(place.min, label, colour.into());
        }
    }
}
