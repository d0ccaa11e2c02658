//! Everything about the selected span, the chosen row, or else the selected range.

use eframe::egui::{self, Label, RichText, ScrollArea, Sides};
use kernscope_formats::{GroupId, Kind, Span, SpanId, Status, TimeRange, export};

use super::job::Cached;
use super::session::{Selection, Session};
use super::style::{self, faint};
use super::{plots, table};
use crate::analysis::histogram::{Durations, Histogram, overlay};
use crate::analysis::report::{Report, Row};
use crate::analysis::{Estimate, Owners, Run};
use crate::text::names::{elide, printable};
use crate::text::quantity::{count, percent, precise_time, time};
use crate::text::table::Cell;

const BINS: usize = 48;
const MOST_ARGUMENTS: usize = 64;
const TOP_ROWS: usize = 3;

#[derive(Default)]
pub struct Inspector {
    histograms: Cached<(u64, usize, GroupId), Vec<Histogram>>,
    /// Worked out once for a selected span, since it needs a list of every track's lanes.
    owners: Option<((usize, SpanId), String)>,
}

fn section(ui: &mut egui::Ui, title: &str) {
    ui.add_space(8.0);
    ui.label(faint(ui, title.to_uppercase()).small());
}

/// A name on the left and a figure on the right.
fn figure(ui: &mut egui::Ui, name: &str, value: impl Into<RichText>) -> egui::Response {
    let (name, value) = (faint(ui, printable(name)), value.into());
    Sides::new().height(15.0).shrink_left().truncate().show(ui, |ui| ui.label(name), |ui| ui.label(value)).1
}

fn values(ui: &mut egui::Ui, run: &Run, values: &[Estimate]) {
    let known = |&index: &usize| {
        values.get(index).is_some_and(|value| value.value.is_some()) || run.quantities.all[index].is_users()
    };
    let shown: Vec<usize> = run.quantities.by_interest().into_iter().filter(known).collect();
    if !shown.is_empty() {
        section(ui, "Counters");
    }
    for (quantity, estimate) in
        shown.into_iter().map(|index| (&run.quantities.all[index], values.get(index).copied().unwrap_or_default()))
    {
        let text = RichText::new(Cell::Value(estimate, quantity.unit.clone()).shown());
        figure(ui, &quantity.name, if estimate.is_estimated() { text.italics() } else { text }).on_hover_ui(|ui| {
            ui.label(table::explain(&estimate, &quantity.unit));
            quantity.formula.iter().for_each(|formula| _ = ui.monospace(printable(&formula.text)));
            ui.label(faint(ui, printable(&quantity.description)));
        });
    }
}

/// What limits it, what it launched, and how sure its counts are.
fn findings(ui: &mut egui::Ui, row: &Row) {
    if let Some(diagnosis) = &row.diagnosis {
        ui.add_space(4.0);
        ui.label(format!("{}.", diagnosis.sentence));
    }
    if let Some(launched) = row.launched.filter(|launched| launched.gpu_time > 0) {
        let inferred = if launched.inferred > 0 {
            format!(" Another thread launched {} of them, so those are inferred.", count(launched.inferred))
        } else {
            String::new()
        };
        ui.label(format!(
            "Launched {} kernels, and {} of GPU work.{inferred}",
            count(launched.kernels),
            time(launched.gpu_time as f64)
        ));
    }
    row.caveat.iter().for_each(|caveat| _ = ui.colored_label(ui.visuals().warn_fg_color, format!("{caveat}.")));
}

impl Inspector {
    pub fn show(&mut self, ui: &mut egui::Ui, session: &mut Session) {
        ui.take_available_space();
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            ui.set_max_width(ui.available_width() - 6.0);
            ui.add_space(6.0);
            match (session.selected_span(), session.focus) {
                (Some(span), _) => self.span(ui, session, span).into_iter().for_each(|id| session.go_to(id)),
                (None, Some(group)) => self.group(ui, session, group),
                (None, None) => session.focus = range(ui, session),
            }
        });
    }

    fn title(ui: &mut egui::Ui, run: &Run, group: GroupId) {
        ui.add(Label::new(RichText::new(elide(&run.short_name(group), 120)).heading()).selectable(true))
            .on_hover_text(elide(&printable(run.trace.group(group).name), 1200));
    }

    /// Returns a span to go to.
    fn span(&mut self, ui: &mut egui::Ui, session: &Session, span: Span<'_>) -> Option<SpanId> {
        let (side, range) = (session.side(), span.range());
        let (run, group) = (&side.run, side.run.trace.group(span.group()));
        Self::title(ui, run, group.id);
        let place = format!(
            "{} {} of {}",
            span.kind().name(),
            count(group.spans.position(span).unwrap_or(0) as u64 + 1),
            count(group.count)
        );
        ui.label(match span.status() {
            _ if span.kind() == Kind::Marker => format!("{place}; counters run to the next marker"),
            Status::Unfinished => format!("Unfinished, {place}"),
            _ => format!("{}, {place}", time(range.duration() as f64)),
        });
        if self.owners.as_ref().is_none_or(|(key, _)| *key != (session.active, span.id())) {
            let owners = Owners::new(&run.trace);
            let names = owners.of(span).filter(|owner| owner.task.id() != span.id());
            let names = names.map(|owner| {
                format!(
                    "{}{}",
                    elide(&run.short_name(owner.task.group()), 40),
                    if owner.inferred { " (inferred)" } else { "" }
                )
            });
            self.owners = Some(((session.active, span.id()), names.collect::<Vec<_>>().join(" › ")));
        }
        self.owners
            .iter()
            .filter(|(_, path)| !path.is_empty())
            .for_each(|(_, path)| _ = ui.label(faint(ui, format!("in {path}"))));
        let row = session.inspected.show(ui);
        row.iter().for_each(|row| findings(ui, row));

        let mut target = None;
        for (verb, other) in span
            .causes()
            .take(2)
            .map(|cause| ("Launched by", cause))
            .chain(span.effects().take(3).map(|effect| ("Launches", effect)))
        {
            target = target.or(ui
                .link(format!("{verb} {}", elide(&run.short_name(other.group()), 32)))
                .clicked()
                .then(|| other.id()));
        }
        self.histogram(ui, session, group.id, span.status().has_duration().then(|| range.duration() as f64));
        row.iter().for_each(|row| values(ui, run, &row.values));

        section(ui, "Details");
        let start = side.on_axis(range).start;
        figure(
            ui,
            "start",
            if span.status() == Status::NoStart { "not known".into() } else { precise_time(start, 1, start) },
        );
        figure(ui, "track", elide(&printable(&run.trace.track_path(span.track())), 32));
        if !span.category().is_empty() {
            figure(ui, "category", elide(&printable(span.category()), 32));
        }
        for (name, value) in export::args_json(span).iter().take(MOST_ARGUMENTS) {
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            figure(ui, name, elide(&printable(&text), 24)).on_hover_text(elide(&printable(&text), 1200));
        }
        target
    }

    fn group(&mut self, ui: &mut egui::Ui, session: &Session, group: GroupId) {
        let run = &session.side().run;
        Self::title(ui, run, group);
        let pair = session.comparison.get().and_then(|comparison| {
            comparison.pairs.iter().find_map(|pair| {
                Some((pair, [&pair.base, &pair.new][session.active].as_ref().filter(|place| place.row.group == group)?))
            })
        });
        let reported = session.report.show(ui).and_then(|report| report.rows.iter().find(|row| row.group == group));
        let Some(row) = reported.or(pair.map(|(_, place)| &place.row)) else { return };
        ui.label(format!("{} in all, {} times", time(row.timing.total as f64), count(row.timing.count)));
        pair.iter().for_each(|(pair, _)| _ = ui.label(format!("{}.", pair.sentence())));
        findings(ui, row);
        ui.label(faint(ui, "Full stop goes to the first one."));
        self.histogram(ui, session, group, None);
        values(ui, run, &row.values);
    }

    fn histogram(&mut self, ui: &mut egui::Ui, session: &Session, id: GroupId, marked: Option<f64>) {
        let (theme, group) = (style::theme(ui), session.side().run.trace.group(id));
        if group.finished < 2 || group.kind == Kind::Marker {
            return;
        }
        self.histograms.update(ui, (session.revision, session.active, id), || {
            let (runs, active): (Vec<Run>, _) =
                (session.sides.iter().map(|side| side.run.clone()).collect(), session.active);
            move |_: &_| {
                let group = runs[active].trace.group(id);
                let durations = |run: &Run| {
                    run.counterpart(&group)
                        .map(|id| Durations::new(&run.trace.group(id), TimeRange::ALL))
                        .unwrap_or_default()
                };
                Ok(overlay(&runs.iter().map(durations).collect::<Vec<_>>(), BINS).unwrap_or_default())
            }
        });
        section(ui, "Durations over the run");
        let colours = if session.sides.len() > 1 {
            vec![theme.base, theme.accent]
        } else {
            vec![session.side().colour(id, &theme)]
        };
        let histograms: Vec<_> = self.histograms.get().into_iter().flatten().cloned().zip(colours).collect();
        plots::histogram(ui, &histograms, marked);
        let outside: u64 = histograms.iter().map(|(histogram, _)| histogram.outside).sum();
        if outside > 0 {
            ui.label(faint(ui, format!("{} outliers lie beyond", count(outside))).small());
        }
    }
}

/// The whole run or the selected range. Returns a row that was chosen.
fn range(ui: &mut egui::Ui, session: &Session) -> Option<GroupId> {
    let run = &session.side().run;
    ui.heading(if session.selection == Selection::None { "Whole run" } else { "Selection" });
    let length = if let Selection::Range(range) = session.selection { range } else { run.trace.range() };
    figure(ui, "length", time(length.duration() as f64));
    let report @ Report { gpu, .. } = session.report.show(ui)?;
    if gpu.span_ns > 0 {
        figure(
            ui,
            "GPU busy",
            format!("{}, {}", time(gpu.busy_ns as f64), percent(100.0 * gpu.busy_ns as f64 / gpu.span_ns as f64)),
        )
        .on_hover_text("From the first GPU work to the last");
        figure(ui, "kernels, added up", time(gpu.kernel_sum_ns as f64));
    }
    let (whole, mut chosen) = (report.whole(run).max(1.0), None);
    if !report.rows.is_empty() {
        section(ui, "Most time");
    }
    for row in report.rows.iter().take(TOP_ROWS) {
        let title =
            format!("{}: {}", elide(&run.short_name(row.group), 30), percent(100.0 * row.timing.total as f64 / whole));
        chosen = chosen.or(ui.link(title).clicked().then_some(row.group));
        row.diagnosis
            .iter()
            .filter(|diagnosis| diagnosis.limit != Default::default())
            .for_each(|diagnosis| _ = ui.label(faint(ui, &diagnosis.sentence)));
    }
    values(ui, run, &report.overall);
    chosen
}
