//! The analysis that the selection needs. All of it runs in jobs, and a newer request cancels an older one.

use std::sync::Arc;

use eframe::egui::{self, Event};
use kernscope_formats::{GroupId, SpanId, TimeRange, Warning};

use super::{Explained, Selection, Session, Side, Tab};
use crate::analysis::call_tree::{TreeOptions, Weight};
use crate::analysis::code_part::{CodePart, LaunchSite, PartWork};
use crate::analysis::compare::Comparison;
use crate::analysis::findings::{Explanation, WhatIf};
use crate::analysis::inspection::Inspection;
use crate::analysis::queues::Queued;
use crate::analysis::report::{By, Report, Row};
use crate::analysis::search::Matches;
use crate::analysis::summary::Summary;
use crate::analysis::task_tree::TaskTree;
use crate::analysis::work_tree::WorkTree;
use crate::ui::job::Cached;
use crate::view::findings::what_if_sentence;
use crate::view::{report, steps};

/// The revision and the side.
pub(super) type Subject = (u64, usize);

#[derive(Clone, PartialEq)]
pub struct SummaryKey {
    subject: Subject,
    range: TimeRange,
    /// Only where the whole run has too many to list. Otherwise a selection need not wait for the whole run's summary.
    lists_steps: bool,
}

#[derive(Default)]
pub struct Results {
    /// The exact counts and totals, which come long before the rest of a large report.
    pub totals: Cached<(Subject, By, TimeRange), Arc<Report>>,
    pub report: Cached<(Subject, By, TimeRange), Arc<Report>>,
    /// Of the selection.
    pub summary: Cached<SummaryKey, Arc<Summary>>,
    pub span: Cached<(Subject, SpanId), Inspection>,
    pub group: Cached<(Subject, GroupId, TimeRange), Row>,
    /// Where that name is launched from.
    pub sites: Cached<(Subject, GroupId, TimeRange), Vec<LaunchSite>>,
    pub tree: Cached<(Subject, TimeRange, Weight, TreeOptions), Arc<WorkTree>>,
    pub tasks: Cached<(Subject, TimeRange), Arc<TaskTree>>,
    pub queues: Cached<(Subject, TimeRange), Arc<[Queued]>>,
    /// Of the chosen code.
    pub code: Cached<(Subject, TimeRange, CodePart), PartWork>,
    pub comparison: Cached<u64, Arc<Comparison>>,
    pub explained: Cached<(Subject, TimeRange), Arc<Explained>>,
    /// The answer to what the user asks about.
    pub what_if: Cached<(Subject, TimeRange, Vec<WhatIf>), Option<String>>,
}

/// Makes the pass over its rows that the first frame to show it would have to.
fn ready_to_show(mut report: Report) -> Arc<Report> {
    report.rows.shrink_to_fit();
    report.overview();
    report.into()
}

impl Side {
    fn update(&mut self, context: &egui::Context, search: &str) {
        let known = |side: &Self| [side.summary.get().is_some(), side.code.get().is_some()];
        let known_before = known(self);
        self.summary.update(context, (), || {
            let run = self.run.clone();
            let outline = (!self.is_live).then(|| self.outline.clone());
            move |progress: &_| {
                let summary = run.summary(progress)?;
                let steady = summary.steps.as_ref().and_then(|steps| steps.steady);
                outline.zip(steady).into_iter().for_each(|(outline, steady)| outline.narrow_to(&run, steady.range));
                Ok(summary.clone())
            }
        });
        self.code.update(context, (), || {
            let run = self.run.clone();
            let outline = self.outline.clone();
            move |progress: &_| Ok(outline.add_code(&run, progress)?)
        });
        if known(self) != known_before {
            self.lay_out();
        }
        let text = Some(search.trim().to_owned()).filter(|text| !text.is_empty());
        self.matches.request(context, text, &self.run, |run, text, _| Ok(Matches::new(&run.trace, &text).into()));
    }
}

impl Session {
    /// Starts whatever is not yet known, and takes in what has become so.
    pub fn update(&mut self, context: &egui::Context) {
        self.sides.iter_mut().for_each(|side| side.update(context, &self.search));
        let is_act =
            |event: &Event| matches!(event, Event::Key { .. } | Event::PointerButton { .. } | Event::MouseWheel { .. });
        self.is_untouched &= !context.input(|input| input.events.iter().any(is_act));
        if self.is_untouched {
            // Rows come and grow as the analysis does, and the GPU's must stay in view.
            self.sides.iter_mut().for_each(|side| side.scroll = None);
        }
        self.open_on_steady_state();
        let subject = (self.revision, self.active);
        self.update_search(context, subject);
        let by = self.by();
        let range = self.reported_range();
        let focus = self.focus();
        let tree = self.tree_options().map(|options| (subject, range, self.code_weight(), options));
        let code = self.code.chosen.clone().map(|part| (subject, range, part));
        let explained = self.explained_range().map(|range| (subject, range));
        let questions = Some(self.advice.questions()).filter(|questions| !questions.is_empty());
        let what_if = explained.zip(questions).map(|((subject, range), questions)| (subject, range, questions));
        let for_tab = |tab| (self.tab == tab).then_some((subject, range));
        let [tasks, queues] = [Tab::TaskTree, Tab::Queues].map(for_tab);
        let awaits_scope = self.awaits_scope();
        let run = &self.sides[self.active].run;
        let found = &mut self.results;
        let rows = Some((subject, by, range));
        found.totals.request(context, rows, run, |run, (_, by, range), progress| match by {
            By::Code(_) => Ok(ready_to_show(Report::of_times(run, by, range, progress)?)),
            _ => Ok(ready_to_show(Report::of_totals(run, by, range))),
        });
        if awaits_scope && by == By::Kernel {
            run.attribution().start(run);
        }
        found.report.request(context, rows.filter(|_| !awaits_scope), run, |run, (_, by, range), progress| {
            Ok(ready_to_show(Report::of_leading_rows(run, by, range, progress)?))
        });
        let lists_steps = self.sides[self.active].steps().is_some_and(|steps| steps.too_many.is_some());
        let part = (range != TimeRange::ALL).then_some(SummaryKey { subject, range, lists_steps });
        found.summary.request(context, part, run, |run, key, progress| match key.lists_steps {
            true => Ok(Summary::new(run, key.range, progress)?),
            false => Ok(Summary::without_steps(run, key.range, progress)?.into()),
        });
        let span = if let Selection::Span(id) = self.selection { Some((subject, id)) } else { None };
        found.span.request(context, span, run, |run, (_, id), progress| Ok(Inspection::new(run, id, progress)?));
        let group = focus.map(|group| (subject, group, range));
        found
            .group
            .request(context, group, run, |run, (_, id, range), progress| Ok(Row::of_group(run, id, range, progress)?));
        found.sites.request(context, group, run, |run, (_, id, range), progress| {
            Ok(LaunchSite::all(run, id, range, progress)?)
        });
        found.tree.request(context, tree, run, |run, (_, range, weight, options), progress| {
            Ok(WorkTree::new(run, range, weight, options, progress)?.into())
        });
        found
            .tasks
            .request(context, tasks, run, |run, (_, range), progress| Ok(TaskTree::new(run, range, progress)?.into()));
        found
            .queues
            .request(context, queues, run, |run, (_, range), progress| Ok(Queued::all(run, range, progress)?.into()));
        found.code.request(context, code, run, |run, (_, range, part), progress| {
            Ok(PartWork::new(run, &part, range, progress)?)
        });
        found.explained.request(context, explained, run, |run, (_, range), progress| {
            Ok(Explained::new(run, range, progress)?.into())
        });
        found.what_if.request(context, what_if, run, |run, (_, range, questions), progress| {
            Ok(Explanation::new(run, range, &questions, progress)?.replayed.as_ref().and_then(what_if_sentence))
        });
        if let [base, new] = &self.sides[..]
            && !base.is_live
            && !new.is_live
        {
            found.comparison.update(context, self.revision, || {
                let base = base.run.clone();
                let new = new.run.clone();
                move |progress: &_| Ok(Comparison::of_runs(&base, &new, progress)?.into())
            });
        }
        self.go_to_chosen_code();
        self.open_on_findings();
    }

    /// The fullest that there is so far.
    pub fn report(&self) -> Option<&Arc<Report>> {
        self.results.report.get().or(self.results.totals.get())
    }

    /// The active run's own, its report's, its steps' and that of its names.
    pub fn warnings(&self) -> Vec<Warning> {
        let side = self.side();
        let own =
            self.report().map_or_else(|| side.run.trace.warnings().to_vec(), |own| report::warnings(&side.run, own));
        let of_steps = side.summary.get().and_then(|summary| steps::loss(&side.run, summary));
        own.into_iter().chain(of_steps).chain(side.font_warning.clone()).collect()
    }

    /// Of what the tables cover.
    pub fn summary(&self) -> Option<&Arc<Summary>> {
        if self.reported_range() == TimeRange::ALL { self.side().summary.get() } else { self.results.summary.get() }
    }

    /// The same, or else shows why there is none yet.
    pub fn show_summary(&self, ui: &mut egui::Ui) -> Option<&Arc<Summary>> {
        if self.reported_range() == TimeRange::ALL {
            self.side().summary.show(ui)
        } else {
            self.results.summary.show(ui)
        }
    }

    /// The summary whose steps are listed: the whole run's, unless it has too many.
    pub fn summary_with_steps(&self) -> Option<&Arc<Summary>> {
        let lists_them = |summary: &&Arc<Summary>| summary.steps.as_ref().is_none_or(|steps| steps.too_many.is_none());
        self.side().summary.get().filter(lists_them).or(self.summary())
    }

    pub fn is_pending(&self) -> bool {
        let Results {
            totals,
            report,
            summary,
            span,
            group,
            sites,
            tree,
            tasks,
            queues,
            code,
            comparison,
            explained,
            what_if,
        } = &self.results;
        let own =
            [totals.is_pending(), report.is_pending(), summary.is_pending(), span.is_pending(), group.is_pending()];
        own.contains(&true)
            || self.searching.is_pending()
            || [sites.is_pending(), tree.is_pending(), code.is_pending()].contains(&true)
            || [tasks.is_pending(), queues.is_pending()].contains(&true)
            || [comparison.is_pending(), explained.is_pending(), what_if.is_pending()].contains(&true)
            || self.sides.iter().any(|side| {
                side.summary.is_pending() || side.code.is_pending() || side.matches.is_pending() || side.watch.is_busy()
            })
    }
}
