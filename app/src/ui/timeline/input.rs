//! What the pointer does to the timeline.

use eframe::egui::{self, PointerButton, Response};
use kernscope_formats::{Nanos, SpanId, TimeRange};

use super::Scale;
use crate::text::names::{elide, printable};
use crate::text::quantity::time;
use crate::ui::session::{Selection, Session};

#[derive(Default)]
pub struct Drag {
    /// The range that is being dragged out. It is analysed only once it is let go.
    pub range: Option<TimeRange>,
    anchor: Nanos,
    /// Movement of less than a nanosecond, kept so that panning still works when zoomed right in.
    remainder: f64,
}

impl Drag {
    fn whole_nanos(&mut self, nanos: f64) -> Nanos {
        let total = self.remainder + nanos;
        self.remainder = total.fract();
        total as Nanos
    }

    pub fn wheel(&mut self, ui: &egui::Ui, session: &mut Session, pointer: Option<f64>, width: f32) {
        let Some(pointer) = pointer else { return };
        let (zoom, sideways) = ui.input(|input| (input.zoom_delta(), input.smooth_scroll_delta().x));
        if zoom != 1.0 {
            session.zoom(zoom.into(), pointer);
        }
        if sideways != 0.0 {
            session.pan(self.whole_nanos(f64::from(-sideways / width) * session.view.duration() as f64));
        }
    }

    pub fn respond(
        &mut self,
        response: &Response,
        session: &mut Session,
        side: usize,
        scale: Scale,
        hovered: Option<SpanId>,
    ) {
        let (modifiers, pressed_at) = response.ctx.input(|input| (input.modifiers, input.pointer.press_origin()));
        let selects = response.dragged_by(PointerButton::Primary) && !modifiers.shift && !modifiers.alt;
        if let Some(pointer) = response.interact_pointer_pos().filter(|_| selects) {
            if self.range.is_none() {
                self.anchor = scale.time(pressed_at.unwrap_or(pointer).x);
            }
            let now = scale.time(pointer.x.clamp(scale.left, scale.right()));
            self.range = Some(TimeRange::new(now.min(self.anchor), now.max(self.anchor)));
        } else if response.dragged() {
            let nanos = self.whole_nanos(f64::from(-response.drag_delta().x) * scale.axis.nanos_per_pixel());
            if modifiers.alt && session.sides.len() > 1 {
                session.sides[side].origin += nanos
            } else {
                session.pan(nanos)
            }
        }
        if response.drag_stopped()
            && let Some(range) = self.range.take().filter(|range| range.duration() > 0)
        {
            session.activate(side);
            session.selection = Selection::Range(range);
        }
        if response.clicked() {
            session.activate(side);
            (session.selection, session.focus) = (hovered.map_or(Selection::None, Selection::Span), None);
        }
        if response.double_clicked() {
            session.fit_selection();
        }
        if let Some(span) = hovered.filter(|_| !response.dragged()).map(|id| session.sides[side].run.trace.span(id)) {
            response.clone().on_hover_ui_at_pointer(|ui| {
                ui.label(elide(&printable(span.name()), 400));
                let length = if span.status().has_duration() {
                    time(span.range().duration() as f64)
                } else {
                    "unfinished".into()
                };
                let is_instant = span.kind() == kernscope_formats::Kind::Marker;
                ui.label(crate::ui::style::faint(
                    ui,
                    if is_instant { "marker".into() } else { format!("{}, {length}", span.kind().name()) },
                ));
            });
        }
    }
}
