//! The tabs under the timeline, and which of them a run has.

use serde::{Deserialize, Serialize};

use super::{CodeView, Session};
use crate::analysis::report::{By, Facet};
use crate::view::Word;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Tab {
    Changes,
    Findings,
    Rows(By),
    /// The kernels and copies of each queue.
    Queues,
    TaskTree,
    Code(CodeView),
    Steps,
    Gaps,
    Ranks,
    Collectives,
    Roofline,
    Metrics,
    Bookmarks,
    Warnings,
}

impl Tab {
    /// Whether it is one of the pages of the Code tab.
    pub fn is_code(self) -> bool {
        matches!(self, Self::Code(_) | Self::Rows(By::Code(_)))
    }

    /// The other forms of its rows, itself included. The Code tab has a line of its own for those.
    pub fn pages(self) -> &'static [(Self, &'static str)] {
        match self {
            Self::Rows(By::Kernel) | Self::Queues => &[
                (Self::Rows(By::Kernel), "by name"),
                (Self::Rows(By::Code(Facet::Shape)), "by shape"),
                (Self::Queues, "by queue"),
            ],
            Self::Rows(By::Task) | Self::TaskTree => {
                &[(Self::Rows(By::Task), "by name"), (Self::TaskTree, "as a tree")]
            }
            _ => &[],
        }
    }

    /// What its choice of columns is kept under.
    pub fn table_name(self) -> &'static str {
        match self {
            Self::Rows(by) => by.word(),
            Self::Queues => "queue",
            _ => self.name(),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Changes => "Changes",
            Self::Findings => "Findings",
            Self::Rows(By::Kernel) | Self::Queues => "Kernels",
            Self::Rows(By::Task) | Self::TaskTree => "Tasks",
            Self::Rows(By::Marker) => "Markers",
            Self::Rows(By::Copy) => "Copies",
            Self::Rows(By::Call) => "Calls",
            Self::Code(_) | Self::Rows(By::Code(_)) => "Code",
            Self::Steps => "Steps",
            Self::Gaps => "Gaps",
            Self::Ranks => "Ranks",
            Self::Collectives => "Collectives",
            Self::Roofline => "Roofline",
            Self::Metrics => "Metrics",
            Self::Bookmarks => "Bookmarks",
            Self::Warnings => "Warnings",
        }
    }
}

impl Session {
    /// Those that have something to show.
    pub fn tabs(&self) -> Vec<Tab> {
        let side = self.side();
        let summary = self.side().summary.get();
        let rows = |by| (Tab::Rows(by), side.kinds.contains(&by));
        let tabs = [
            (Tab::Changes, self.sides.len() > 1),
            (Tab::Findings, side.outline.has_work(None)),
            rows(By::Kernel),
            (Tab::Code(CodeView::Flame), side.outline.has_work(None)),
            rows(By::Task),
            (Tab::Steps, summary.is_some_and(|summary| summary.steps.is_some())),
            (Tab::Gaps, side.outline.has_work(None)),
            (Tab::Ranks, summary.is_some_and(|summary| summary.ranks.is_some())),
            (Tab::Collectives, summary.is_some_and(|summary| !summary.traffic.is_empty())),
            rows(By::Copy),
            rows(By::Call),
            rows(By::Marker),
            (Tab::Roofline, side.kinds.contains(&By::Kernel)),
            (Tab::Metrics, true),
            (Tab::Bookmarks, !side.bookmarks.is_empty()),
            (Tab::Warnings, true),
        ];
        // The page that is shown stands for its tab.
        tabs.into_iter()
            .map(|(tab, is_shown)| (if tab.name() == self.tab.name() { self.tab } else { tab }, is_shown))
            .filter(|&(tab, is_shown)| is_shown || (tab == self.tab && tab != Tab::Changes))
            .map(|(tab, _)| tab)
            .collect()
    }

    /// What the report's rows are.
    pub fn by(&self) -> By {
        match self.tab {
            Tab::Rows(by) => by,
            Tab::TaskTree => By::Task,
            _ if self.side().kinds.contains(&By::Kernel) => By::Kernel,
            _ => By::Task,
        }
    }

    pub(super) fn opening_tab(&self) -> Tab {
        self.tabs().into_iter().find(|&tab| tab != Tab::Findings).unwrap_or(Tab::Warnings)
    }
}
