//! The page of one span.

use eframe::egui;
use itertools::Itertools;
use kernscope_formats::{Kind, Span, SpanId, Status, TimeRange, export};

use super::findings::what_if_faster;
use super::parts::{figure, missing_counters, title, values, verdicts};
use super::{Action, Inspector};
use crate::analysis::Run;
use crate::analysis::inspection::Inspection;
use crate::analysis::origins::Evidence;
use crate::analysis::report::{By, Transfer};
use crate::analysis::summary::Gap;
use crate::ui::session::{Session, Side};
use crate::ui::style::{faint, section};
use crate::view::Word;
use crate::view::names::{Naming, elide, printable};
use crate::view::report::route;
use crate::view::stacks::idle_sentence;
use crate::view::summary::cause_meaning;
use crate::view::units::{count, precise_time, time, value};

const MOST_ARGUMENTS: usize = 64;

impl Inspector {
    pub(super) fn span(&mut self, ui: &mut egui::Ui, session: &Session, span: Span<'_>) -> Option<Action> {
        let run = &session.side().run;
        let duration = span.range().duration() as f64;
        let group = run.trace.group(span.group());
        title(ui, run, group.id);
        let number = count(group.spans.position(span).unwrap_or(0) as u64 + 1);
        let place = format!("{} {number} of {}", span.kind().name(), count(group.count));
        ui.label(match span.status() {
            _ if span.kind() == Kind::Marker => format!("{place}; counters run to the next marker"),
            Status::Unfinished => format!("Unfinished, {place}"),
            _ => format!("{}, {place}", time(duration)),
        });
        if By::of(span.kind()) == By::Copy {
            transfer(ui, span);
        }
        let inspection = session.results.span.show(ui);
        if let Some(inspection) = inspection {
            owners(ui, run, inspection);
            verdicts(ui, run, &inspection.row);
        }
        let blocker = session.gap.filter(|gap| gap.next == span.id()).and_then(|gap| explain_gap(ui, run, gap));
        let target = links(ui, run, span).or(blocker);
        let question = what_if_faster(ui, session, group.id);
        inspection.iter().flat_map(|known| &known.row.stalls).for_each(|stalls| super::stalls::show(ui, stalls));
        self.origin(ui, session, span);
        self.histogram(ui, session, group.id, span.status().has_duration().then_some(duration));
        inspection.iter().for_each(|inspection| values(ui, run, &inspection.row.values));
        details(ui, session.side(), span, inspection);
        if span.kind() == Kind::Kernel {
            missing_counters(ui, run);
        }
        target.map(Action::GoTo).or(question)
    }

    /// Where the host was in the gap that is shown, or else where the span came from.
    fn origin(&mut self, ui: &mut egui::Ui, session: &Session, span: Span<'_>) {
        let Some(origins) = session.side().run.known_origins() else { return };
        let in_gap = session.gap.filter(|gap| gap.next == span.id()).and_then(|gap| gap.code);
        if let Some(code) = in_gap.filter(|code| code.evidence != Evidence::Launch) {
            self.stack.show(ui, session, origins, origins.get(code.origin), "The host's stack meanwhile");
        } else if let Some(origin) = origins.of(span) {
            let title = if span.kind().is_gpu_work() { "Stack of its launch" } else { "Stack" };
            self.stack.show(ui, session, origins, origin, title);
            if let Some(forward) = origin.forward() {
                ui.push_id("forward", |ui| {
                    self.forward_stack.show(ui, session, origins, forward, "It is the gradient of")
                });
            }
        }
    }
}

fn transfer(ui: &mut egui::Ui, span: Span<'_>) {
    let transfer = Transfer::of(std::iter::once(span), TimeRange::ALL);
    let speed = transfer.bytes_per_second.map(|speed| format!(" at {}", value(speed, "B/s"))).unwrap_or_default();
    let size = transfer.bytes.map(|bytes| value(bytes, "B") + &speed);
    let memory = Some(route(&transfer)).filter(|route| !route.is_empty()).map(|route| route + " memory");
    let text = size.into_iter().chain(memory).join(", ");
    if !text.is_empty() {
        ui.label(text);
    }
}

fn owners(ui: &mut egui::Ui, run: &Run, inspection: &Inspection) {
    let name = |&(task, is_inferred): &(SpanId, bool)| {
        format!(
            "{}{}",
            elide(&run.short_name(run.trace.span(task).group()), 40),
            if is_inferred { " (inferred)" } else { "" }
        )
    };
    if !inspection.owners.is_empty() {
        ui.label(faint(ui, format!("in {}", inspection.owners.iter().map(name).join(" › "))));
    }
}

/// Returns the blocking call, if it was clicked.
fn explain_gap(ui: &mut egui::Ui, run: &Run, gap: Gap) -> Option<SpanId> {
    ui.add_space(4.0);
    let text = format!(
        "Idle for {} before it: {}. {}.",
        time(gap.range.duration() as f64),
        gap.cause.word(),
        cause_meaning(gap.cause)
    );
    ui.colored_label(ui.visuals().warn_fg_color, text);
    if let Some((origins, code)) = run.known_origins().zip(gap.code) {
        ui.label(format!("{}.", elide(&idle_sentence(origins, &code), 300)));
    }
    gap.blocker.filter(|&call| {
        ui.link(format!("Blocked in {}", elide(&run.short_name(run.trace.span(call).group()), 32))).clicked()
    })
}

fn links(ui: &mut egui::Ui, run: &Run, span: Span<'_>) -> Option<SpanId> {
    let causes = span.causes().take(2).map(|cause| ("Launched by", cause));
    let linked = causes.chain(span.effects().take(3).map(|effect| ("Launches", effect)));
    let clicked = linked
        .filter(|(verb, other)| ui.link(format!("{verb} {}", elide(&run.short_name(other.group()), 32))).clicked());
    let target = clicked.last().map(|(_, other)| other.id());
    let more = span.effects().count().saturating_sub(3);
    if more > 0 {
        ui.label(faint(ui, format!("and {} more", count(more as u64))));
    }
    target
}

fn details(ui: &mut egui::Ui, side: &Side, span: Span<'_>, inspection: Option<&Inspection>) {
    section(ui, "Details");
    let start = side.on_axis(span.range()).start;
    figure(
        ui,
        "start",
        if span.status() == Status::NoStart { "not known".into() } else { precise_time(start, 1, start) },
    );
    figure(ui, "track", elide(&printable(&side.run.trace.track_path(span.track())), 32));
    let counts = inspection
        .into_iter()
        .flat_map(|known| [("counter samples", known.samples), ("work beside it", known.concurrent)]);
    counts
        .filter_map(|(name, number)| Some((name, number?)))
        .for_each(|(name, number)| _ = figure(ui, name, count(number)));
    if !span.category().is_empty() {
        figure(ui, "category", elide(&printable(span.category()), 32));
    }
    for (name, value) in export::args_json(span).iter().take(MOST_ARGUMENTS) {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        figure(ui, name, elide(&printable(&text), 24)).on_hover_text(elide(&printable(&text), 1200));
    }
}
