//! Words for reports by code, and for the code behind idle time.

use std::borrow::Cow;

use itertools::Itertools;
use kernscope_formats::{Nanos, ThreadState, Warning};

use super::Word;
use super::names::{Naming, printable};
use super::table::{Cell, Heading, Table};
use crate::analysis::Run;
use crate::analysis::origins::{Evidence, Frame, Origins};
use crate::analysis::report::{Code, CodeSubject, Content, Facet, Row};
use crate::analysis::summary::{Gaps, IdleCode};

impl Word for Facet {
    fn word(self) -> &'static str {
        match self {
            Self::Operator => "operator",
            Self::Module => "module",
            Self::Line => "line",
            Self::Shape => "shape",
        }
    }
}

/// `train.py:31`, or the name of a frame that has no line.
pub fn place(frame: &Frame) -> Cow<'_, str> {
    match frame.line.filter(|_| !frame.file.is_empty()) {
        Some(line) => format!("{}:{line}", frame.short_file).into(),
        None => (*frame.function).into(),
    }
}

/// Such as `__next__ (dataloader.py)`.
fn function_in_file(frame: &Frame) -> String {
    match [frame.file_name(), &frame.library].into_iter().find(|home| !home.is_empty()) {
        Some(home) if frame.is_library() => format!("{} ({home})", frame.function),
        _ => frame.function.to_string(),
    }
}

/// What programs know a row by.
pub fn row_name<'a>(run: &'a Run, row: &'a Row) -> Cow<'a, str> {
    match row.code.as_ref().map(|code| &code.subject) {
        None | Some(CodeSubject::Grid(_)) => run.trace.group(row.group).name.into(),
        Some(CodeSubject::Unknown) => "(unknown)".into(),
        Some(CodeSubject::Frame(frame)) => place(frame),
        Some(CodeSubject::Shaped { operator, .. }) => operator.into(),
    }
}

/// What people know it by.
pub fn short_row_name<'a>(run: &'a Run, row: &'a Row) -> Cow<'a, str> {
    match row.code.as_ref().map(|code| &code.subject) {
        None | Some(CodeSubject::Grid(_)) => run.short_name(row.group),
        Some(_) => printable(&row_name(run, row)).into_owned().into(),
    }
}

/// What tells a row by shape from the others of its name.
pub fn shape(row: &Row) -> Option<String> {
    match &row.code.as_ref()?.subject {
        CodeSubject::Shaped { shapes, .. } => Some(shapes.clone()),
        CodeSubject::Grid(grid) => grid.map(|[x, y, z]| format!("grid {x} x {y} x {z}")),
        _ => None,
    }
}

/// The columns of a report by code, up to its counters.
pub(super) struct CodeColumns {
    facet: Facet,
    has_calls: bool,
    has_forward_lines: bool,
}

impl CodeColumns {
    pub fn new(facet: Facet, rows: &[Row]) -> Self {
        let codes = || rows.iter().filter_map(|row| row.code.as_ref());
        Self {
            facet,
            has_calls: codes().any(|code| code.calls.is_some()),
            has_forward_lines: codes().any(|code| !code.forward_lines.is_empty()),
        }
    }

    pub fn headings(&self) -> Vec<Heading> {
        let names: &[_] = match self.facet {
            Facet::Line => &[("name", "line"), ("function", "function"), ("mostly", "mostly")],
            Facet::Shape => &[("name", "operator or kernel"), ("shape", "shape")],
            facet => &[("name", facet.word())],
        };
        let times = [("self_gpu_ns", "self"), ("share_percent", "share"), ("gpu_ns", "total"), ("kernels", "kernels")];
        let mut headings = Heading::all(&[names, &times].concat());
        headings.extend(self.has_calls.then(|| Heading::plain("calls")));
        if self.has_forward_lines {
            headings.extend(Heading::all(&[("forward_lines", "gradient of")]));
        }
        headings
    }

    pub fn cells(&self, run: &Run, row: &Row, code: &Code, whole: f64) -> Vec<Cell> {
        let name = |full: &str, short: &str| Cell::Name { full: full.into(), short: short.into() };
        let mut cells = vec![name(&row_name(run, row), &short_row_name(run, row))];
        match self.facet {
            Facet::Line => {
                cells.push(Cell::text(code.frame().map_or("", |frame| &frame.function)));
                cells.push(match code.contents.first() {
                    Some(Content::Operator(operator)) => name(operator, operator),
                    Some(&Content::Work(group)) => super::report::group_cell(run, group),
                    None => Cell::text(""),
                });
            }
            Facet::Shape => {
                let shape = shape(row).unwrap_or_default();
                cells.push(name(&shape, &without_scalars(&shape)));
            }
            Facet::Operator | Facet::Module => {}
        }
        let launched = row.launched.unwrap_or_default();
        cells.push(Cell::Nanos(code.self_time));
        cells.push(Cell::Share((whole > 0.0).then(|| 100.0 * code.self_time as f64 / whole)));
        cells.push(Cell::Nanos(launched.gpu_time));
        cells.push(Cell::Count(launched.kernels));
        cells.extend(self.has_calls.then(|| code.calls.map_or(Cell::MeanNanos(None), Cell::Count)));
        if self.has_forward_lines {
            let lines = forward_lines(run, code);
            let short = match &lines[..] {
                [first, others @ ..] if !others.is_empty() => format!("{first} and {} more", others.len()),
                _ => lines.concat(),
            };
            cells.push(name(&lines.join(" "), &printable(&short)));
        }
        cells
    }
}

/// The lines that a row's backward work is the gradient of.
pub fn forward_lines<'a>(run: &'a Run, code: &Code) -> Vec<Cow<'a, str>> {
    let Some(origins) = run.known_origins() else { return Vec::new() };
    code.forward_lines.iter().map(|&line| place(origins.frame(line))).unique().collect()
}

/// PyTorch lists `[]` for each argument that is no tensor, and those at the end say nothing.
pub(super) fn without_scalars(shapes: &str) -> Cow<'_, str> {
    match shapes.strip_suffix(", []]") {
        Some(start) => format!("{}]", start.trim_end_matches(", []")).into(),
        None => shapes.into(),
    }
}

/// Why no row is known, and how to get them.
pub fn missing(run: &Run, facet: Facet, rows: &[Row]) -> Option<Warning> {
    let is_unknown = |row: &Row| row.code.as_ref().is_some_and(|code| code.subject == CodeSubject::Unknown);
    if rows.is_empty() || !rows.iter().all(is_unknown) {
        return None;
    }
    let profile = if facet == Facet::Operator { "its CPU activity" } else { "with_stack=True" };
    let message = if run.known_origins().is_some_and(|origins| origins.has_stacks()) {
        match facet {
            Facet::Line => {
                "this run's stacks have no line of the program: build it with -g, and do not strip it".into()
            }
            _ => format!("this run's stacks have no PyTorch {}: try --by line", facet.word()),
        }
    } else {
        format!(
            "this run does not say which {} launched its GPU work: `kernscope record` takes stacks unless it is given \
             --stacks none, and a PyTorch profile needs {profile}",
            facet.word()
        )
    };
    Some(Warning::new("no_origins", 1, message))
}

/// What a reader of a report by code must know.
pub fn notes(run: &Run, facet: Facet, rows: &[Row]) -> Vec<&'static str> {
    let subjects = || rows.iter().filter_map(|row| Some(&row.code.as_ref()?.subject));
    let Some(origins) = run.known_origins().filter(|_| !rows.is_empty()) else { return Vec::new() };
    let has_unknown = subjects().any(|subject| *subject == CodeSubject::Unknown);
    let particular = match facet {
        Facet::Line if !origins.has_stacks() && !origins.is_empty() => {
            Some("A profile gives the line at which each function begins, and own code is guessed from its path.")
        }
        Facet::Module if has_unknown && origins.has_untied_backward() => Some(
            "(unknown) is the work outside any layer, and the backward pass: `kernscope record --shapes` ties that to \
             its layers.",
        ),
        Facet::Module if has_unknown && rows.len() > 1 => Some("(unknown) is the work outside any layer."),
        Facet::Shape if subjects().all(|subject| matches!(subject, CodeSubject::Grid(_))) => Some(
            "This run has no input shapes, so kernels are listed by grid. `kernscope record --shapes` adds PyTorch's.",
        ),
        _ => None,
    };
    let general =
        "Self time is that of the work for which a row is the innermost. The other columns cover all inside it.";
    let is_nested = rows.iter().any(|row| row.code.as_ref().is_some_and(|code| code.self_time < row.timing.total));
    is_nested.then_some(general).into_iter().chain(particular).collect()
}

pub fn idle_line(origins: &Origins, code: &IdleCode) -> Option<String> {
    code.line.map(|line| place(origins.frame(line)).into())
}

pub fn idle_callee(origins: &Origins, code: &IdleCode) -> Option<String> {
    code.callee.map(|callee| function_in_file(origins.frame(callee)))
}

/// What the host did there, as far as that is known.
pub fn activity(code: &IdleCode) -> &'static str {
    match (code.evidence, code.state()) {
        (Evidence::BlockingCall, _) => "blocked",
        (Evidence::Launch, None) => "next launch",
        (Evidence::Launch, Some(ThreadState::Running)) => "next launch; ran",
        (Evidence::Launch, Some(_)) => "next launch; waited",
        (_, Some(ThreadState::Running)) => "ran",
        (_, Some(_)) => "waited",
        (_, None) => "",
    }
}

pub(super) fn idle_headings() -> Vec<Heading> {
    ["line", "inside", "host"].map(Heading::plain).into()
}

pub(super) fn idle_cells(run: &Run, code: Option<&IdleCode>) -> Vec<Cell> {
    let Some((origins, code)) = run.known_origins().zip(code) else { return vec![Cell::text(""); 3] };
    let inside = idle_callee(origins, code).unwrap_or_default();
    vec![
        Cell::Text(idle_line(origins, code).unwrap_or_default()),
        Cell::Name { full: inside.clone(), short: inside },
        Cell::text(activity(code)),
    ]
}

/// The gaps' time by code, up to `most` rows.
pub fn idle_table(run: &Run, gaps: &Gaps, most: usize) -> Table {
    let whole: f64 = gaps.causes.iter().map(|total| total.nanos as f64).sum();
    let times = |nanos: Nanos| vec![Cell::Nanos(nanos), Cell::Share(Some(100.0 * nanos as f64 / whole))];
    let cells = |code: &IdleCode| [idle_cells(run, Some(code)), times(code.nanos)].concat();
    Table {
        headings: [idle_headings(), Heading::all(&[("idle_ns", "idle"), ("share_percent", "share")])].concat(),
        rows: gaps.by_code.iter().take(most).map(cells).collect(),
    }
}

/// What to put above the first `most` rows of that table.
pub fn idle_sentence(gaps: &Gaps, most: usize) -> &'static str {
    if gaps.by_code.iter().take(most).any(|code| code.evidence == Evidence::Launch) {
        "Where the host was meanwhile. \"Next launch\" means that it was not seen, so the line is the one that ended the gap"
    } else {
        "Where the host was meanwhile"
    }
}
