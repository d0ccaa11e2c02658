//! Lays a window's events into a graph that, unchanged, gives each moment the time at which it was recorded.
//!
//! Of the edges into a moment, the one that held it back gets all of the recorded time. The others get their usual
//! time, or less if less was recorded, so they hold it back only after a change.

use std::ops::Range;

use foldhash::HashMap;
use kernscope_formats::{Nanos, TimeRange, TrackId};

use super::events::{CallEvent, CallKind, Events, WorkEvent};
use super::graph::{EdgeId, Graph, Moment, Part};
use super::links::Links;
use super::pauses::{Input, LEAST_PAUSE, Pause, PauseReader};
use super::window::ROUND;
use super::{Approach, Call, UnseenWait, Window, Work};

/// The usual times from a launch to its work on an idle GPU, and from one piece of queued work to the next.
const LAUNCH_LATENCY: Nanos = 4_000;
const QUEUE_LATENCY: Nanos = 1_000;
/// What a call that waited would have cost if it had not.
const CALL_COST: Nanos = 5_000;
/// Workers that the host waits for in this share of its time cannot keep up. Less may only be the cost of asking them.
const STARVED: f64 = 0.1;

#[derive(Clone, Copy)]
struct Bounds {
    start: Moment,
    end: Moment,
}

/// An edge into the start of work.
#[derive(Clone, Copy)]
struct Reason {
    from: Moment,
    usual: Nanos,
}

pub(super) struct Built<'a> {
    pub graph: Graph,
    pub calls: Vec<Call<'a>>,
    pub work: Vec<Work<'a>>,
    pub pace: Option<EdgeId>,
}

struct Builder<'a, 'b> {
    events: &'b Events<'a>,
    links: Links<'a, 'b>,
    in_queue: Vec<Option<usize>>,
    opening: Moment,
    built: Built<'a>,
    call_ends: Vec<Moment>,
    work_bounds: Vec<Bounds>,
}

pub(super) fn build<'a>(events: &Events<'a>, window: Window, reader: &mut PauseReader<'_>) -> Built<'a> {
    let mut graph = Graph::new(events.origin);
    let (opening, _) = graph.extend(graph.origin(), window.range.start - events.origin, Part::Latency);
    let links = Links::new(events);
    let mut builder = Builder {
        events,
        in_queue: links.in_queue(),
        links,
        opening,
        built: Built { graph, calls: Vec::new(), work: Vec::new(), pace: None },
        call_ends: Vec::new(),
        work_bounds: Vec::new(),
    };
    let previous = previous_calls(&events.calls);
    let pauses: Vec<Option<Pause>> =
        (0..previous.len()).map(|call| pause(events, call, previous[call], reader)).collect();
    let is_starved = is_starved(&pauses, window);
    for (call, pause) in pauses.into_iter().enumerate() {
        builder.add_unlaunched(call);
        builder.add_call(call, previous[call], pause, is_starved);
    }
    builder.add_unlaunched(events.calls.len());
    builder.close(window.range);
    // The steps after the last batch would seem to gain, but the next batch would come no sooner.
    if is_starved && window.steps.is_some() {
        let graph = &mut builder.built.graph;
        builder.built.pace = Some(graph.add_edge(graph.origin(), window.range.end - events.origin, Part::Input));
    }
    if window.is_paced_by_display {
        let graph = &mut builder.built.graph;
        graph.add_edge(graph.origin(), window.range.end - events.origin, Part::Display);
    }
    builder.built
}

/// Whether the input's makers cannot keep up.
fn is_starved(pauses: &[Option<Pause>], window: Window) -> bool {
    let from_others = pauses.iter().flatten().filter(|pause| pause.input.is_some_and(Input::is_made_elsewhere));
    let waits = from_others.map(|pause| pause.waiting.nanos as f64);
    // One long wait among many steps is the start of an epoch, and sets no pace.
    let has_many_steps = window.steps.is_some_and(|steps| steps >= ROUND);
    let left_out = if has_many_steps { waits.clone().fold(0.0, f64::max) } else { 0.0 };
    waits.sum::<f64>() - left_out >= STARVED * window.range.duration() as f64
}

/// For each call, the one that it follows: the last of its strand or, while that one still runs, of its own thread.
fn previous_calls(calls: &[CallEvent<'_>]) -> Vec<Option<usize>> {
    let mut of_strand = HashMap::<TrackId, usize>::default();
    let mut of_thread = HashMap::<TrackId, usize>::default();
    let previous = |(place, call): (usize, &CallEvent<'_>)| {
        let own = of_thread.insert(call.span.track(), place);
        let shared = of_strand.insert(call.strand, place);
        shared.filter(|&other| calls[other].range.end <= call.range.start).or(own)
    };
    calls.iter().enumerate().map(previous).collect()
}

fn pause(events: &Events<'_>, place: usize, previous: Option<usize>, reader: &mut PauseReader<'_>) -> Option<Pause> {
    let call = &events.calls[place];
    let since = previous.map_or(events.origin, |previous| events.calls[previous].range.end);
    let range = TimeRange::new(since, call.range.start);
    (range.duration() >= LEAST_PAUSE).then(|| {
        let next = events.work.get(events.work.partition_point(|work| work.calls_before <= place));
        reader.read(range, call.span.track(), next.map(|work| work.span))
    })
}

impl Builder<'_, '_> {
    /// The next work to add, for as long as it passes `test`.
    fn next_work(&self, test: impl Fn(&WorkEvent<'_>) -> bool) -> Range<usize> {
        let first = self.work_bounds.len();
        first..first + self.events.work[first..].iter().take_while(|work| test(work)).count()
    }

    fn add_unlaunched(&mut self, calls: usize) {
        for work in self.next_work(|work| work.calls_before <= calls) {
            self.add_work(work, None);
        }
    }

    fn add_call(&mut self, place: usize, previous: Option<usize>, pause: Option<Pause>, is_starved: bool) {
        let event = &self.events.calls[place];
        let range = event.range;
        let own = self.next_work(|work| work.call == Some(place));
        let awaited = self.links.awaited(event, &self.events.work[own.clone()], own.end);
        let has_waited = awaited.is_some_and(|work| self.events.work[work].range.end > range.start);

        let since = previous.map_or(self.built.graph.origin(), |previous| self.call_ends[previous]);
        let unseen = pause.and_then(|pause| self.add_unseen_wait(since, pause));
        let since = unseen.map_or(since, |(drained, _)| drained);
        let pause = pause.map(|pause| pause.after(since.recorded));

        let graph = &mut self.built.graph;
        let (start, approach) = add_approach(graph, since, range.start, pause, is_starved);
        let unseen_wait = unseen.map(|(_, wait)| wait);
        let cost = if has_waited { range.duration().min(CALL_COST) } else { range.duration() };
        let part = match event.kind {
            CallKind::Display => Part::Display,
            CallKind::Build => Part::HostWork,
            _ => Part::Launching,
        };
        let (issued, cost) = graph.extend(start, cost, part);
        for work in own.clone() {
            let began_in_call = self.events.work[work].range.start < issued.recorded;
            self.add_work(work, Some(if began_in_call { start } else { issued }));
        }

        let (end, wait) = match awaited {
            Some(work) => {
                let done = self.work_bounds[work].end;
                let graph = &mut self.built.graph;
                let end = graph.add_moment(range.end);
                graph.add_edge(issued, 0, Part::Launching);
                let part = if event.kind == CallKind::Display { Part::Display } else { Part::Latency };
                (end, Some(graph.add_edge(done, (range.end - done.recorded).min(range.duration()), part)))
            }
            None => (issued, None),
        };
        self.call_ends.push(end);
        self.built.calls.push(Call {
            span: event.span,
            range,
            kind: event.kind,
            work: own,
            unseen_wait,
            approach,
            cost,
            wait,
        });
    }

    /// Adds the moment in `pause` at which the queued work was done, if the thread was seen to wait for that.
    fn add_unseen_wait(&mut self, since: Moment, pause: Pause) -> Option<(Moment, UnseenWait)> {
        let origin = pause.blocked_at?;
        let done = self.work_bounds.last()?.end;
        (pause.range.start..pause.range.end).contains(&done.recorded).then(|| {
            let graph = &mut self.built.graph;
            let drained = graph.add_moment(done.recorded);
            graph.add_edge(since, 0, Part::Latency);
            let edge = graph.add_edge(done, 0, Part::Latency);
            (drained, UnseenWait { range: TimeRange::new(pause.range.start, done.recorded), origin, edge })
        })
    }

    fn add_work(&mut self, place: usize, launch: Option<Moment>) {
        let event = &self.events.work[place];
        let after = |work: usize| Reason { from: self.work_bounds[work].end, usual: QUEUE_LATENCY };
        let reasons = [
            Some(Reason { from: self.opening, usual: 0 }),
            launch.map(|from| Reason { from, usual: LAUNCH_LATENCY }),
            self.in_queue[place].map(after),
            self.links.across_queues(place).map(after),
        ];
        let reasons = reasons.iter().flatten();
        let graph = &mut self.built.graph;
        let last = reasons.clone().max_by_key(|reason| reason.from.recorded + reason.usual);
        let last = last.map_or(self.opening, |reason| reason.from);
        let start = graph.add_moment(event.range.start);
        let held = TimeRange::new(last.recorded.min(start.recorded), start.recorded);
        let is_unexplained = launch.is_none() && held.duration() >= LEAST_PAUSE;
        let part = if is_unexplained { Part::HostWork } else { Part::Latency };
        let delay = graph.add_edge(last, start.recorded - last.recorded, part);
        for reason in reasons {
            graph.add_edge(reason.from, reason.usual.min(start.recorded - reason.from.recorded), Part::Latency);
        }
        let (end, run) = graph.extend(start, event.range.duration(), Part::Work);
        self.work_bounds.push(Bounds { start, end });
        let unexplained = is_unexplained.then_some((held, delay));
        self.built.work.push(Work { span: event.span, range: event.range, call: event.call, run, unexplained });
    }

    /// Adds the moment at which the window ends.
    fn close(&mut self, window: TimeRange) {
        let graph = &mut self.built.graph;
        graph.add_moment(window.end);
        // Idle time at the end stays, unless the work after it is there to say what it depends on.
        let last_end = self.work_bounds.iter().map(|work| work.end.recorded).max().unwrap_or(window.start);
        let idle = (window.end - last_end).max(0);
        graph.add_edge(self.opening, idle, Part::Latency);
        for Bounds { start, end } in &self.work_bounds {
            graph.add_edge(*end, idle.min(window.end - start.recorded), Part::Latency);
        }
        // A host that ran ahead must be as far ahead at the end, or the next steps would pay for these.
        let lead = window.start - self.events.origin;
        if let Some(&last) = self.call_ends.last() {
            graph.add_edge(last, lead.min(window.end - last.recorded), Part::Latency);
        }
    }
}

/// From the end of the call before to the start of this one.
fn add_approach(
    graph: &mut Graph,
    since: Moment,
    start: Nanos,
    pause: Option<Pause>,
    is_starved: bool,
) -> (Moment, Approach) {
    let Some(pause) = pause else {
        let nanos = start - since.recorded;
        let (start, edge) = graph.extend(since, nanos, Part::Launching);
        return (start, Approach::Direct { nanos, edge });
    };
    let (fed, waiting) = graph.extend(since, pause.waiting.nanos, Part::Input);
    let is_paced =
        is_starved && pause.waiting.nanos >= LEAST_PAUSE && pause.input.is_some_and(Input::is_made_elsewhere);
    let origin = graph.origin();
    let supply = is_paced.then(|| graph.add_edge(origin, fed.recorded - origin.recorded, Part::Input));
    let (start, working) = graph.extend(fed, pause.working.nanos, Part::HostWork);
    (start, Approach::Paused { pause, waiting, supply, working })
}
