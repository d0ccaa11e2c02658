//! The timeline: an overview, a ruler, and each run's lanes with its counters pinned beneath.

mod input;
mod lanes;
mod overview;
mod rows;
mod ruler;

use eframe::egui::{self, Rect, Stroke, UiBuilder, pos2};
use kernscope_formats::{Nanos, TimeRange};

use self::rows::Rows;
use super::session::{Selection, Session};
use super::style::{self, TEXT};
use crate::analysis::layout::Fold;
use crate::analysis::profile::Axis;
use crate::text::names::printable;

const OVERVIEW: f32 = 26.0;
const RULER: f32 = 26.0;
const RUN_TITLE: f32 = 20.0;
/// Kept clear for the scroll bar.
const GUTTER: f32 = 10.0;
/// The most of a run's height that its counters take.
const COUNTER_SHARE: f32 = 0.52;

/// The time axis on the screen.
#[derive(Clone, Copy)]
pub struct Scale {
    pub left: f32,
    pub axis: Axis,
}

impl Scale {
    fn new(rect: Rect, view: TimeRange) -> Self {
        Self { left: rect.left(), axis: Axis::new(view, rect.width() as usize) }
    }

    /// Kept near the screen, since a far-off coordinate would lose the precision of the shape it belongs to.
    pub fn x(self, time: Nanos) -> f32 {
        self.left + self.axis.x(time).clamp(-8.0, self.axis.pixels as f64 + 8.0) as f32
    }

    pub fn time(self, x: f32) -> Nanos {
        self.axis.time((x - self.left).into())
    }

    pub fn right(self) -> f32 {
        self.left + self.axis.pixels as f32
    }

    /// The same pixels, on the clock of a run with that origin.
    fn of_run(self, origin: Nanos) -> Self {
        Self { axis: Axis::new(self.axis.view.shifted(origin), self.axis.pixels), ..self }
    }
}

pub struct Timeline {
    pub rect: Rect,
    /// How far across the pointer is, from 0 to 1, while it is over the timeline.
    pub pointer_share: Option<f64>,
    drag: input::Drag,
}

impl Default for Timeline {
    fn default() -> Self {
        Self { rect: Rect::NOTHING, pointer_share: None, drag: input::Drag::default() }
    }
}

impl Timeline {
    pub fn show(&mut self, ui: &mut egui::Ui, session: &mut Session) {
        let (whole, theme) = (ui.available_rect_before_wrap(), style::theme(ui));
        let left = (whole.left() + (whole.width() * 0.19).clamp(120.0, 230.0)).round();
        let band = |top: f32, bottom: f32| {
            Rect::from_min_max(pos2(left, top), pos2((whole.right() - GUTTER).floor().max(left + 1.0), bottom))
        };
        overview::show(ui, band(whole.top() + 3.0, whole.top() + OVERVIEW), session);
        self.rect = band(whole.top() + OVERVIEW, whole.bottom());
        let pointer = ui.pointer_hover_pos().filter(|_| ui.rect_contains_pointer(self.rect));
        self.pointer_share = pointer.map(|pointer| ((pointer.x - left) / self.rect.width()).into());
        self.drag.wheel(ui, session, self.pointer_share, self.rect.width());

        let (scale, body_top) = (Scale::new(self.rect, session.view), self.rect.top() + RULER);
        let ruler = band(self.rect.top(), body_top);
        let marker = ruler::show(ui, ruler, self.rect, scale, session);
        let mut touches = vec![(
            session.active,
            ui.interact(ruler, ui.unique_id().with("ruler"), egui::Sense::click_and_drag()),
            marker,
        )];

        let height = (whole.bottom() - body_top) / session.sides.len() as f32;
        for side in 0..session.sides.len() {
            let mut rect = Rect::from_x_y_ranges(
                whole.x_range(),
                body_top + height * side as f32..=body_top + height * (side + 1) as f32,
            );
            if session.sides.len() > 1 {
                let title = rect.with_max_y(rect.top() + RUN_TITLE);
                let (role, colour) = [("Base", theme.base), ("New", theme.accent)][side];
                ui.painter().rect_filled(title, 0.0, theme.grid);
                ui.painter().rect_filled(title.with_max_x(title.left() + 3.0), 0.0, colour);
                let text = format!("{role}: {}", printable(&session.sides[side].run.title));
                ui.painter().text(
                    title.left_center() + egui::vec2(10.0, 0.0),
                    egui::Align2::LEFT_CENTER,
                    text,
                    TEXT,
                    theme.text.into(),
                );
                rect.min.y += RUN_TITLE;
            }
            let rows = &session.sides[side].rows;
            let (tracks, counters) = rows.split_at(
                rows.iter().position(|row| matches!(row.fold, Some((Fold::Counters, _)))).unwrap_or(rows.len()),
            );
            let split = rect.bottom()
                - rows::height(counters).min((rect.height() * COUNTER_SHARE).max(rect.height() - rows::height(tracks)));
            let split = split.min(rect.top() + rows::height(tracks) + 6.0);
            let mut toggled = None;
            for (part, rows, rect) in
                [("tracks", tracks, rect.with_max_y(split)), ("counters", counters, rect.with_min_y(split))]
            {
                let painter = Rows { session, side, scale, cursor: pointer.map(|pointer| pointer.x) };
                let shown =
                    painter.show(&mut ui.new_child(UiBuilder::new().id_salt((side, part)).max_rect(rect)), rows);
                toggled = toggled.or(shown.toggled);
                touches.push((side, shown.response, shown.hovered));
            }
            toggled.into_iter().for_each(|fold| session.sides[side].edit_layout(|layout| layout.toggle(fold)));
        }
        self.overlay(ui, scale, session, pointer);
        for (side, response, hovered) in touches {
            self.drag.respond(&response, session, side, scale, hovered);
        }
    }

    /// The selected range and the cursor, across every row.
    fn overlay(&self, ui: &egui::Ui, scale: Scale, session: &Session, pointer: Option<egui::Pos2>) {
        let (painter, theme) = (ui.painter_at(self.rect), style::theme(ui));
        let selected = if let Selection::Range(range) = session.selection { Some(range) } else { None };
        if let Some(range) = self.drag.range.or(selected) {
            let (from, to) = (scale.x(range.start), scale.x(range.end));
            painter.rect_filled(
                Rect::from_x_y_ranges(from..=to, self.rect.y_range()),
                0.0,
                egui::Color32::from(theme.accent).gamma_multiply(0.13),
            );
            for x in [from, to] {
                painter.vline(x, self.rect.y_range(), Stroke::new(1.0, theme.accent));
            }
            ruler::tag(
                &painter,
                from.max(self.rect.left()).midpoint(to.min(self.rect.right())),
                &crate::text::quantity::time(range.duration() as f64),
                theme.accent,
            );
        } else if let Some(pointer) = pointer {
            let (time, step) = (scale.time(pointer.x), scale.axis.nanos_per_pixel() as Nanos);
            ruler::tag(&painter, pointer.x, &crate::text::quantity::precise_time(time, step, time), theme.grid);
        }
        if let Some(pointer) = pointer {
            painter.vline(pointer.x, self.rect.top() + RULER..=self.rect.bottom(), Stroke::new(1.0, theme.faint));
        }
    }
}
