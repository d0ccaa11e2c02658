//! Each tab's table. A row's cells are made only when they are wanted, so its length costs nothing.

use std::sync::Arc;

use itertools::Itertools;
use kernscope_formats::{GroupId, TrackId};

use crate::analysis::Run;
use crate::analysis::code_part::CodePart;
use crate::analysis::queues::Queued;
use crate::analysis::report::{By, Report};
use crate::analysis::summary::{Gap, Step, Summary};
use crate::chart::theme::{Rgb, Theme};
use crate::ui::session::{Session, Tab};
use crate::view::summary::{gap_cells, gap_headings, rank_cells, rank_headings};
use crate::view::table::{Cell, Heading, Table};
use crate::view::{comparison, queues, report, steps, traffic};

/// Counters that get a column: so many of the plotted ones, and so many of those measured per launch.
const PLOTTED_COLUMNS: usize = 12;
const MEASURED_COLUMNS: usize = 4;

const GAP_COLUMNS: [&str; 7] = ["next", "idle_ns", "cause", "blocked_in", "launched_in", "track", "start_ns"];
const GAP_COLUMNS_WITH_CODE: [&str; 10] =
    ["next", "idle_ns", "cause", "line", "inside", "host", "blocked_in", "launched_in", "track", "start_ns"];

/// What a row leads to.
#[derive(Clone)]
pub enum Target {
    None,
    /// With its side.
    Group(usize, GroupId),
    Code(CodePart),
    Step(Step),
    Gap(Gap),
    Track(TrackId),
}

type ByRow<T> = Arc<dyn Fn(usize) -> T + Send + Sync>;

#[derive(Clone)]
pub struct Sheet {
    pub headings: Vec<Heading>,
    pub len: usize,
    pub cells: ByRow<Vec<Cell>>,
    pub target: ByRow<Target>,
    /// By side, as they were when it was made.
    runs: Vec<Run>,
    active: usize,
}

impl Default for Sheet {
    fn default() -> Self {
        Self::of_table(Table::default())
    }
}

impl Sheet {
    /// `None` while its data is being worked out.
    pub fn of(session: &Session) -> Option<Self> {
        let run = session.side().run.clone();
        let origin = session.side().origin;
        let sheet = match session.tab {
            Tab::Rows(_) => Self::of_report(session, session.report()?.clone()),
            Tab::Queues => {
                let rows = session.results.queues.get()?.clone();
                Self::of_queues(run, session.active, rows)
            }
            Tab::Changes => Self::of_changes(session)?,
            Tab::Steps => Self::of_steps(run, origin, session.summary_with_steps()?),
            Tab::Ranks => Self::of_ranks(session.summary()?),
            Tab::Collectives => Self::of_table(traffic::table(&run, session.summary()?)),
            Tab::Gaps => {
                let gaps: Arc<[Gap]> = session.summary()?.gaps.longest[..].into();
                let has_code = gaps.iter().any(|gap| gap.code.is_some());
                let cells = move |gap: &Gap| gap_cells(&run, gap, origin);
                let sheet = Self::of_items(gap_headings(), gaps, cells, |&gap| Target::Gap(gap));
                sheet.with_columns(if has_code { &GAP_COLUMNS_WITH_CODE } else { &GAP_COLUMNS })
            }
            _ => {
                let warnings = session
                    .results
                    .comparison
                    .get()
                    .map_or_else(|| session.warnings(), |both| comparison::warnings(both));
                Self::of_table(report::warnings_table(&warnings))
            }
        };
        Some(Self {
            runs: session.sides.iter().map(|side| side.run.clone()).collect(),
            active: session.active,
            ..sheet
        })
    }

    fn new(
        headings: Vec<Heading>,
        len: usize,
        cells: impl Fn(usize) -> Vec<Cell> + Send + Sync + 'static,
        target: impl Fn(usize) -> Target + Send + Sync + 'static,
    ) -> Self {
        Self { headings, len, cells: Arc::new(cells), target: Arc::new(target), runs: Vec::new(), active: 0 }
    }

    fn of_items<T: Send + Sync + 'static>(
        headings: Vec<Heading>,
        items: Arc<[T]>,
        cells: impl Fn(&T) -> Vec<Cell> + Send + Sync + 'static,
        target: impl Fn(&T) -> Target + Send + Sync + 'static,
    ) -> Self {
        let shared = items.clone();
        Self::new(headings, items.len(), move |row| cells(&shared[row]), move |row| target(&items[row]))
    }

    /// Only those that have these keys, in that order.
    pub fn with_columns(self, keys: &[&str]) -> Self {
        let place = |key: &&str| self.headings.iter().position(|heading| heading.key == *key);
        let columns: Vec<usize> = keys.iter().filter_map(place).collect();
        let headings = columns.iter().map(|&column| self.headings[column].clone()).collect();
        let all = self.cells;
        let cells = move |row: usize| {
            let cells = all(row);
            columns.iter().map(|&column| cells[column].clone()).collect()
        };
        Self { headings, cells: Arc::new(cells), ..self }
    }

    fn of_table(table: Table) -> Self {
        Self::of_items(table.headings, table.rows.into(), Vec::clone, |_| Target::None)
    }

    fn of_report(session: &Session, report: Arc<Report>) -> Self {
        let side = session.side();
        let active = session.active;
        let quantities = &session.side().run.quantities;
        let plotted = side.layout.plotted.iter().filter_map(|name| quantities.find(name));
        let is_of_gpu_work = matches!(report.by, By::Kernel | By::Copy | By::Code(_));
        let plotted =
            plotted.filter(|&index| !(is_of_gpu_work && quantities.all[index].is_hosts())).take(PLOTTED_COLUMNS);
        let columns = plotted.chain(quantities.leading_measured().take(MEASURED_COLUMNS)).unique().collect();
        let columns = report::Columns::new(&side.run, &report, columns);
        let shared = report.clone();
        Self::new(
            columns.headings(),
            report.rows.len(),
            move |row| columns.cells(&shared.rows[row]),
            move |row| {
                let row = &report.rows[row];
                CodePart::of_row(report.by, row).map_or(Target::Group(active, row.group), Target::Code)
            },
        )
    }

    fn of_changes(session: &Session) -> Option<Self> {
        let comparison = session.results.comparison.get()?.clone();
        let columns = comparison::Columns::new(&comparison);
        let shared = comparison.clone();
        let target = move |row: usize| {
            let places = [(1, &comparison.pairs[row].new), (0, &comparison.pairs[row].base)];
            places
                .into_iter()
                .find_map(|(side, place)| Some(Target::Group(side, place.as_ref()?.row.group)))
                .unwrap_or(Target::None)
        };
        Some(Self::new(columns.headings(), shared.pairs.len(), move |row| columns.cells(&shared.pairs[row]), target))
    }

    fn of_queues(run: Run, side: usize, rows: Arc<[Queued]>) -> Self {
        Self::of_items(
            queues::headings(),
            rows,
            move |row| queues::cells(&run, row),
            move |row| Target::Group(side, row.group),
        )
    }

    fn of_steps(run: Run, origin: i64, summary: &Summary) -> Self {
        let Some(own) = summary.steps.clone().map(Arc::new) else { return Self::default() };
        let shared = own.clone();
        let cells = move |row: usize| steps::cells(&run, &shared, &shared.all[row], origin);
        Self::new(steps::headings(), own.all.len(), cells, move |row| Target::Step(own.all[row]))
    }

    fn of_ranks(summary: &Summary) -> Self {
        let ranks = summary.ranks.iter().flat_map(|ranks| ranks.ranked()).cloned().collect();
        Self::of_items(rank_headings(), ranks, rank_cells, |rank| Target::Track(rank.track))
    }

    pub fn swatch(&self, row: usize, theme: &Theme) -> Option<Rgb> {
        match (self.target)(row) {
            Target::Group(side, group) => Some(theme.group(&self.runs[side], group)),
            Target::Gap(gap) => {
                let run = &self.runs[self.active];
                Some(theme.group(run, run.trace.span(gap.next).group()))
            }
            _ => None,
        }
    }
}

impl Target {
    pub fn is_chosen(&self, session: &Session) -> bool {
        match *self {
            Self::None => false,
            Self::Group(side, group) => {
                let selected = session.selected_span().filter(|_| side == session.active).map(|span| span.group());
                selected.or(session.focus_of(side)) == Some(group)
            }
            Self::Code(ref part) => session.code.chosen.as_ref() == Some(part),
            Self::Step(step) => session.reported_range() == step.range,
            Self::Gap(gap) => session.gap == Some(gap),
            Self::Track(track) => session.cursor.and_then(|row| row.track()) == Some(track),
        }
    }

    /// A second click on a name goes to its first span.
    pub fn follow(self, session: &mut Session, is_twice: bool) {
        match self {
            Self::None => {}
            Self::Group(side, group) => {
                session.set_focus(side, group);
                if is_twice {
                    session.step(1);
                }
            }
            Self::Code(part) => session.choose_code(part, is_twice),
            Self::Step(step) => session.go_to_step(step),
            Self::Gap(gap) => session.go_to_gap(gap),
            Self::Track(track) => session.go_to_track(track),
        }
    }
}
