//! The flame graph. A click makes a box fill the width, and one on a box above it goes back out.

use eframe::egui::{self, Rect, Role, ScrollArea, Sense, StrokeKind, WidgetInfo, pos2, vec2};

use super::Subject;
use crate::ui::bottom::tree::{Branches, Click};
use crate::ui::style::{self, SMALL, SMALL_CHARACTER};
use crate::ui::timeline::clipped_text;
use crate::view::stacks::flame::{self, FlameBox};
use crate::view::stacks::without_namespace;
use crate::view::units::percent;

const ROW: f32 = 17.0;
/// A narrower box has no name, and no stop for the Tab key.
const NAMED: f32 = 24.0;
/// The boxes above the zoomed one stand back by so much.
const FADED: f32 = 0.55;

#[derive(Default)]
pub(super) struct Flame {
    /// The node that fills the width.
    zoomed: usize,
}

impl Flame {
    pub fn show(&mut self, ui: &mut egui::Ui, subject: Subject<'_>) -> Option<Click> {
        let list = ScrollArea::vertical().id_salt("flame").auto_shrink(false).min_scrolled_height(0.0);
        let click = list.show(ui, |ui| {
            let width = (ui.available_width() - 8.0).max(1.0);
            let boxes = flame::boxes(subject.tree, self.zoomed, f64::from(width.recip()));
            let (_, whole) = ui.allocate_space(vec2(width, flame::rows(&boxes) as f32 * ROW));
            boxes.iter().fold(None, |click, &shown| draw(ui, subject, shown, whole).or(click))
        });
        // The first click of two has zoomed, so the second may have landed on another box.
        let click =
            click.inner.map(|click| if click.is_twice { Click { node: self.zoomed, ..click } } else { click })?;
        self.zoomed = click.node;
        Some(click)
    }
}

fn draw(ui: &egui::Ui, subject: Subject<'_>, shown: FlameBox, whole: Rect) -> Option<Click> {
    let corner = pos2(whole.left() + shown.left as f32 * whole.width(), whole.top() + shown.row as f32 * ROW);
    let place = Rect::from_min_size(corner, vec2(shown.width as f32 * whole.width(), ROW));
    if !ui.is_rect_visible(place) {
        return None;
    }
    let FlameBox { node, .. } = shown;
    let theme = style::theme(ui);
    let is_named = place.width() >= NAMED;
    let response = ui.interact(place, ui.unique_id().with(node), if is_named { Sense::click() } else { Sense::CLICK });
    let colour = subject.colour(node, &theme).mix(theme.panel, if shown.is_above { FADED } else { 0.0 });
    let rect = Rect::from_min_size(corner, place.size() - vec2((place.width() / 4.0).min(1.0), 1.0));
    ui.painter().rect_filled(rect, if is_named { 2.0 } else { 0.0 }, colour);
    if is_named {
        let title = subject.title(node);
        let text = format!("{title}, {}", percent(100.0 * subject.share(node)));
        let label = if text.len() as f32 * SMALL_CHARACTER < rect.width() { &text } else { without_namespace(&title) };
        clipped_text(ui.painter(), rect.left_center() + vec2(4.0, 0.0), label, SMALL, colour.ink(), rect.width() - 7.0);
        response.widget_info(|| WidgetInfo::labeled(Role::Button, true, &text));
    }
    if response.hovered() || response.has_focus() || subject.chosen == Some(node) {
        ui.painter().rect_stroke(rect, 2.0, (1.0, theme.text), StrokeKind::Inside);
    }
    let response = response.on_hover_ui_at_pointer(|ui| subject.describe(ui, node));
    response.clicked().then(|| Click { node, is_twice: response.double_clicked() })
}
