//! The Code tab: which code the time or a count belongs to, as a flame graph, a tree or a table.

mod flame;

use std::sync::{Arc, Weak};

use eframe::egui::{self, ComboBox, ScrollArea};

use self::flame::Flame;
use super::tree::{Branches, Click, Tree};
use crate::analysis::Run;
use crate::analysis::call_tree::Direction;
use crate::analysis::code_part::CodePart;
use crate::analysis::origins::Origins;
use crate::analysis::report::{By, Facet};
use crate::analysis::work_tree::{Item, WorkTree};
use crate::chart::theme::{Rgb, Theme};
use crate::ui::export::Export;
use crate::ui::session::{CodeView, Session, Tab};
use crate::ui::style::faint;
use crate::view::Word;
use crate::view::names::{elide, printable};
use crate::view::stacks::{self, Look, weights};
use crate::view::units::percent;

const PAGES: [(Tab, &str); 7] = [
    (Tab::Code(CodeView::Flame), "Flame graph"),
    (Tab::Code(CodeView::TopDown), "Top down"),
    (Tab::Code(CodeView::BottomUp), "Bottom up"),
    (Tab::Rows(By::Code(Facet::Operator)), "Operators"),
    (Tab::Rows(By::Code(Facet::Module)), "Modules"),
    (Tab::Rows(By::Code(Facet::Line)), "Lines"),
    (Tab::Rows(By::Code(Facet::Shape)), "Shapes"),
];

/// A tree, with what is needed to word it.
#[derive(Clone, Copy)]
struct Subject<'a> {
    run: &'a Run,
    origins: &'a Origins,
    tree: &'a WorkTree,
    /// The node that the inspector is about.
    chosen: Option<usize>,
}

impl Branches for Subject<'_> {
    fn children(&self, node: usize) -> &[usize] {
        &self.tree.nodes[node].children
    }

    fn total(self, node: usize) -> f64 {
        self.tree.nodes[node].total
    }

    fn own(self, node: usize) -> f64 {
        self.tree.nodes[node].own
    }

    fn title(self, node: usize) -> String {
        stacks::item_title(self.run, self.origins, self.tree.nodes[node].item)
    }

    fn amount(self, amount: f64) -> String {
        weights::amount(self.run, self.tree.weight, amount)
    }

    fn colour(self, node: usize, theme: &Theme) -> Rgb {
        theme.item(self.run, self.origins, self.tree.nodes[node].item)
    }

    fn heading(self) -> &'static str {
        match self.tree.options.direction {
            Direction::TopDown => "code, above what it calls",
            Direction::BottomUp => "code, above its callers",
        }
    }

    fn chosen(self) -> Option<usize> {
        self.chosen
    }

    fn describe(self, ui: &mut egui::Ui, node: usize) {
        ui.label(elide(&self.title(node), 400));
        if let Item::Frame(frame) = self.tree.nodes[node].item {
            let frame = self.origins.frame(frame);
            let home = if frame.file.is_empty() { &frame.library } else { &frame.file };
            ui.label(faint(ui, format!("{} {}", Look::of(frame).word(), elide(&printable(home), 200))).small());
        }
        let amount = self.amount(self.tree.nodes[node].total);
        ui.label(format!("{amount}, {} of {}", percent(100.0 * self.share(node)), self.amount(self.tree.total())));
    }
}

#[derive(Default)]
pub struct CodeTab {
    /// A move through the tree's rows that a key has asked for.
    pub step: isize,
    /// The tree that the nodes below are of.
    shown: Weak<WorkTree>,
    chosen: Option<(usize, CodePart)>,
    flame: Flame,
    tree: Tree,
}

/// The line that chooses among the tab's pages. Returns whether the chosen one has anything to show.
pub fn controls(ui: &mut egui::Ui, session: &mut Session, export: &mut Export) -> bool {
    let side = session.side();
    if side.code.show(ui).is_none() {
        return false;
    }
    let absence = side.run.known_origins().is_none_or(|origins| origins.is_empty()).then(|| stacks::absence(&side.run));
    let bar = ScrollArea::horizontal()
        .id_salt("code")
        .scroll_bar_visibility(egui::scroll_area::ScrollBarVisibility::AlwaysHidden);
    bar.show(ui, |ui| {
        ui.horizontal(|ui| {
            ui.spacing_mut().item_spacing.x = 2.0;
            for (page, name) in PAGES {
                ui.selectable_value(&mut session.tab, page, name);
            }
            ui.spacing_mut().item_spacing.x = 8.0;
            if matches!(session.tab, Tab::Code(_)) && absence.is_none() {
                ui.separator();
                tree_controls(ui, session, export);
            }
        });
    });
    // Kernels have their grids, with stacks or without.
    let Some(absence) = absence.filter(|_| session.tab != Tab::Rows(By::Code(Facet::Shape))) else { return true };
    ui.label(faint(ui, format!("{absence}.")));
    false
}

fn tree_controls(ui: &mut egui::Ui, session: &mut Session, export: &mut Export) {
    let run = session.side().run.clone();
    let shown = weights::title(&run, session.code_weight());
    let label = ui.label(faint(ui, "Weight"));
    let choice = ComboBox::from_id_salt("weight").selected_text(elide(&shown, 40)).height(320.0).show_ui(ui, |ui| {
        for (name, weight) in weights::all(&run) {
            if ui.selectable_label(session.code.weight == name, weights::title(&run, weight)).clicked() {
                session.code.weight = name.into();
            }
        }
    });
    choice.response.labelled_by(label.id);
    ui.checkbox(&mut session.code.folds_libraries, "Fold libraries")
        .on_hover_text("Show only your own code, layers and operators");
    if ui.button("Save chart").on_hover_text("The flame graph, as SVG, PNG or PDF").clicked() {
        export.ask_for_flame_graph(ui);
    }
    if ui.button("Save stacks").on_hover_text("As folded stacks, weighted by GPU time").clicked() {
        export.ask_for_folded_stacks();
    }
}

impl CodeTab {
    pub fn show(&mut self, ui: &mut egui::Ui, session: &mut Session, view: CodeView) {
        let step = std::mem::take(&mut self.step);
        let run = session.side().run.clone();
        let Some((tree, origins)) = session.results.tree.show(ui).cloned().zip(run.known_origins()) else { return };
        if tree.total() <= 0.0 {
            ui.label(faint(ui, format!("{} adds up to nothing here.", weights::title(&run, tree.weight))));
            return;
        }
        let subject = Subject { run: &run, origins, tree: &tree, chosen: None };
        if !self.shown.ptr_eq(&Arc::downgrade(&tree)) {
            let rows = if view == CodeView::BottomUp { Tree::folded(subject) } else { Tree::opened(subject) };
            *self = Self { shown: Arc::downgrade(&tree), tree: rows, ..Self::default() };
        }
        let subject = Subject { chosen: self.chosen_node(session), ..subject };
        let click = match view {
            CodeView::Flame => self.flame.show(ui, subject),
            CodeView::TopDown | CodeView::BottomUp => self.tree.show(ui, subject, step),
        };
        match click {
            Some(Click { node: WorkTree::ROOT, .. }) => session.code.chosen = None,
            Some(Click { node, is_twice }) => {
                let part = tree.part(origins, node);
                self.chosen = Some((node, part.clone()));
                session.choose_code(part, is_twice);
            }
            None => {}
        }
    }

    fn chosen_node(&self, session: &Session) -> Option<usize> {
        let (node, part) = self.chosen.as_ref()?;
        (session.code.chosen.as_ref() == Some(part)).then_some(*node)
    }
}
