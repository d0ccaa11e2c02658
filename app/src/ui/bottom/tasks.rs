//! The Tasks tab as a tree.

use std::sync::{Arc, Weak};

use eframe::egui;

use super::sheet::Target;
use super::tree::{Branches, Click, Tree};
use crate::analysis::task_tree::TaskTree;
use crate::analysis::{Run, stem};
use crate::chart::theme::{Rgb, Theme};
use crate::ui::session::Session;
use crate::ui::style::faint;
use crate::view::names::{elide, printable};
use crate::view::units::{counted, percent, time};

#[derive(Clone, Copy)]
struct Subject<'a> {
    run: &'a Run,
    tree: &'a TaskTree,
    chosen: Option<usize>,
}

impl Branches for Subject<'_> {
    fn children(&self, node: usize) -> &[usize] {
        &self.tree.nodes[node].children
    }

    fn total(self, node: usize) -> f64 {
        self.tree.nodes[node].total as f64
    }

    fn own(self, node: usize) -> f64 {
        self.tree.nodes[node].own as f64
    }

    fn amount(self, nanos: f64) -> String {
        time(nanos)
    }

    fn title(self, node: usize) -> String {
        let name = self.tree.nodes[node].group.map_or("", |group| self.run.trace.group(group).name);
        printable(stem(name)).into_owned()
    }

    fn colour(self, node: usize, theme: &Theme) -> Rgb {
        self.tree.nodes[node].group.map_or(theme.faint, |group| theme.group(self.run, group))
    }

    fn describe(self, ui: &mut egui::Ui, node: usize) {
        ui.label(elide(&self.title(node), 400));
        ui.label(format!(
            "{} in {}, {} of all threads' tasks and calls",
            time(self.total(node)),
            counted(self.tree.nodes[node].count, "span"),
            percent(100.0 * self.share(node)),
        ));
    }

    fn heading(self) -> &'static str {
        "task, above the tasks and calls in it"
    }

    fn chosen(self) -> Option<usize> {
        self.chosen
    }
}

#[derive(Default)]
pub(super) struct TaskTab {
    /// A move through the rows that a key has asked for.
    pub step: isize,
    /// The tree that the nodes below are of.
    shown: Weak<TaskTree>,
    chosen: Option<usize>,
    rows: Tree,
}

impl TaskTab {
    pub fn show(&mut self, ui: &mut egui::Ui, session: &mut Session) {
        let step = std::mem::take(&mut self.step);
        let run = session.side().run.clone();
        let Some(tree) = session.results.tasks.show(ui).cloned() else { return };
        if tree.total() == 0 {
            ui.label(faint(ui, "There is no task here."));
            return;
        }
        let subject = Subject { run: &run, tree: &tree, chosen: None };
        if !self.shown.ptr_eq(&Arc::downgrade(&tree)) {
            *self = Self { shown: Arc::downgrade(&tree), rows: Tree::opened(subject), ..Self::default() };
        }
        let chosen = self.chosen.filter(|&node| tree.nodes[node].group == session.chosen_group());
        let Some(Click { node, is_twice }) = self.rows.show(ui, Subject { chosen, ..subject }, step) else { return };
        self.chosen = Some(node);
        if let Some(group) = tree.nodes[node].group {
            Target::Group(session.active, group).follow(session, is_twice);
        }
    }
}
