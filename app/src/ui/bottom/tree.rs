//! A tree as rows that fold. Only the visible ones are laid out.

use eframe::egui::{self, Align2, Rect, Role, ScrollArea, Sense, WidgetInfo, pos2, vec2};
use foldhash::HashSet;

use crate::chart::theme::{Rgb, Theme};
use crate::ui::style::{self, TEXT};
use crate::ui::timeline::{clipped_text, fold_sign};
use crate::view::units::percent;

const ROW: f32 = 19.0;
const INDENT: f32 = 12.0;
/// The right edges of the total, its share and the self weight, and where the names begin.
const COLUMNS: [f32; 3] = [78.0, 146.0, 230.0];
const NAMES: f32 = 244.0;
/// A tree opens on the nodes that hold so much of it.
const OPEN_SHARE: f64 = 0.25;
const ROOT: usize = 0;

/// A weighted tree and its words. Node 0 is the root, which is not shown.
pub(super) trait Branches: Copy {
    /// The heaviest first.
    fn children(&self, node: usize) -> &[usize];
    fn total(self, node: usize) -> f64;
    /// Its weight without that of its children.
    fn own(self, node: usize) -> f64;
    fn amount(self, weight: f64) -> String;
    fn title(self, node: usize) -> String;
    fn colour(self, node: usize, theme: &Theme) -> Rgb;
    /// Fills its tooltip.
    fn describe(self, ui: &mut egui::Ui, node: usize);
    /// What stands above the names.
    fn heading(self) -> &'static str;
    /// The node that the inspector is about.
    fn chosen(self) -> Option<usize>;

    fn share(self, node: usize) -> f64 {
        self.total(node) / self.total(ROOT)
    }
}

/// A node that was clicked.
#[derive(Clone, Copy)]
pub(super) struct Click {
    pub node: usize,
    pub is_twice: bool,
}

#[derive(Clone, Copy)]
struct Row {
    node: usize,
    depth: usize,
}

#[derive(Default)]
pub(super) struct Tree {
    open: HashSet<usize>,
    rows: Vec<Row>,
}

impl Tree {
    pub fn folded(tree: impl Branches) -> Self {
        let mut folded = Self::default();
        folded.list(tree);
        folded
    }

    /// With its heavy nodes unfolded.
    pub fn opened(tree: impl Branches) -> Self {
        let mut opened = Self::default();
        let mut pending = vec![ROOT];
        while let Some(node) = pending.pop() {
            opened.open.insert(node);
            pending.extend(tree.children(node).iter().filter(|&&child| tree.share(child) >= OPEN_SHARE));
        }
        opened.list(tree);
        opened
    }

    fn list(&mut self, tree: impl Branches) {
        let under = |node: usize, depth| tree.children(node).iter().rev().map(move |&node| Row { node, depth });
        let mut pending: Vec<Row> = under(ROOT, 0).collect();
        self.rows.clear();
        while let Some(row) = pending.pop() {
            self.rows.push(row);
            if self.open.contains(&row.node) {
                pending.extend(under(row.node, row.depth + 1));
            }
        }
    }

    /// Opening goes on through every frame that has only one child.
    fn toggle(&mut self, tree: impl Branches, node: usize) {
        if !self.open.remove(&node) {
            let only_child = |&node: &usize| if let [only] = *tree.children(node) { Some(only) } else { None };
            self.open.extend(std::iter::successors(Some(node), only_child));
        }
        self.list(tree);
    }

    pub fn show(&mut self, ui: &mut egui::Ui, tree: impl Branches, step: isize) -> Option<Click> {
        ui.spacing_mut().item_spacing.y = 0.0;
        let (_, heading) = ui.allocate_space(vec2(ui.available_width(), ROW));
        let faint = style::theme(ui).faint;
        figures(ui, heading, ["total", "share", "self"], faint);
        clipped_text(
            ui.painter(),
            pos2(heading.left() + NAMES, heading.center().y),
            tree.heading(),
            TEXT,
            faint,
            heading.width() - NAMES,
        );

        let stepped = (step != 0).then(|| self.place_after(tree.chosen(), step)).flatten();
        let mut click = stepped.map(|place| Click { node: self.rows[place].node, is_twice: false });
        let mut toggled = None;
        let list = ScrollArea::vertical().id_salt("tree").auto_shrink(false).min_scrolled_height(0.0).animated(false);
        list.show_rows(ui, ROW, self.rows.len(), |ui, places| {
            if let Some(place) = stepped {
                let top = ui.cursor().top() + (place as f32 - places.start as f32) * ROW;
                ui.scroll_to_rect(Rect::from_x_y_ranges(heading.x_range(), top..=top + ROW), None);
            }
            for &row in &self.rows[places] {
                let (_, rect) = ui.allocate_space(vec2(ui.available_width(), ROW));
                click = draw(ui, tree, row, rect).or(click);
                toggled = self.fold_button(ui, tree, row, rect).then_some(row.node).or(toggled);
            }
        });
        if let Some(node) = toggled {
            self.toggle(tree, node);
        }
        click
    }

    fn place_after(&self, chosen: Option<usize>, step: isize) -> Option<usize> {
        let last = self.rows.len().checked_sub(1)?;
        let from = self.rows.iter().position(|row| Some(row.node) == chosen);
        Some(from.map_or(0, |place| place.saturating_add_signed(step).min(last)))
    }

    /// Returns whether it was clicked.
    fn fold_button(&self, ui: &egui::Ui, tree: impl Branches, row: Row, rect: Rect) -> bool {
        if tree.children(row.node).is_empty() {
            return false;
        }
        let is_folded = !self.open.contains(&row.node);
        let middle = pos2(name_left(row, rect) + 4.0, rect.center().y);
        ui.painter().add(fold_sign(middle, is_folded, style::theme(ui).faint));
        let button = ui.interact(
            Rect::from_center_size(middle, vec2(18.0, ROW)),
            ui.unique_id().with((row.node, "fold")),
            Sense::click(),
        );
        let verb = if is_folded { "Unfold" } else { "Fold" };
        button.widget_info(|| WidgetInfo::labeled(Role::Button, true, format!("{verb} {}", tree.title(row.node))));
        button.clicked()
    }
}

/// However deep a row is, its name keeps some room.
fn name_left(row: Row, rect: Rect) -> f32 {
    rect.left() + NAMES + (INDENT * row.depth as f32).min((rect.width() - NAMES).max(0.0) * 0.7)
}

fn figures(ui: &egui::Ui, rect: Rect, texts: [&str; 3], colour: Rgb) {
    for (text, right) in texts.into_iter().zip(COLUMNS) {
        ui.painter().text(pos2(rect.left() + right, rect.center().y), Align2::RIGHT_CENTER, text, TEXT, colour.into());
    }
}

fn draw(ui: &egui::Ui, tree: impl Branches, row: Row, rect: Rect) -> Option<Click> {
    let theme = style::theme(ui);
    let response = ui.interact(rect, ui.unique_id().with(row.node), Sense::click());
    if tree.chosen() == Some(row.node) {
        ui.painter().rect_filled(rect, 2.0, ui.visuals().selection.bg_fill);
    } else if response.hovered() || response.has_focus() {
        ui.painter().rect_filled(rect, 2.0, theme.grid);
    }
    let [total_edge, share_edge, _] = COLUMNS.map(|edge| rect.left() + edge);
    let bar = rect.shrink(2.0).with_min_x(total_edge + 10.0).with_max_x(share_edge + 3.0);
    let filled = bar.with_max_x(bar.left() + bar.width() * tree.share(row.node) as f32);
    ui.painter().rect_filled(filled, 2.0, theme.accent.mix(theme.panel, 0.7));

    let total = tree.amount(tree.total(row.node));
    let share = percent(100.0 * tree.share(row.node));
    let own = Some(tree.own(row.node)).filter(|&own| own > 0.0).map(|own| tree.amount(own)).unwrap_or_default();
    figures(ui, rect, [&total, &share, &own], theme.text);
    let left = name_left(row, rect) + 18.0;
    let swatch = Rect::from_center_size(pos2(left, rect.center().y), vec2(9.0, 9.0));
    ui.painter().rect_filled(swatch, 2.0, tree.colour(row.node, &theme));
    let title = tree.title(row.node);
    clipped_text(
        ui.painter(),
        pos2(left + 10.0, rect.center().y),
        &title,
        TEXT,
        theme.text,
        rect.right() - left - 20.0,
    );

    response.widget_info(|| WidgetInfo::labeled(Role::TreeItem, true, format!("{title}: {total}, {share}")));
    let response = response.on_hover_ui_at_pointer(|ui| tree.describe(ui, row.node));
    response.clicked().then(|| Click { node: row.node, is_twice: response.double_clicked() })
}
