//! Pairs the beginnings and ends of tasks, and places markers and frames.

use foldhash::HashMap;
use kernscope_formats::{Args, Kind, Label, LabelId, Nanos, OpenSpan, Role, Scope, StrId, TimeRange, TrackId, Value};

use super::Process;
use super::operators::{AutogradLinks, Operator};
use crate::journal;
use crate::journal::layout::*;
use crate::journal::reader::Event;

type Id = [u64; 3];
const NO_ID: Id = [0; 3];

/// A task that has begun. A hidden one has no span.
struct Open {
    span: Option<OpenSpan>,
    domain: u16,
    id: Id,
}

/// An ITT event that has started, and is an instant unless it ends.
struct Started {
    track: TrackId,
    name: StrId,
    start: Nanos,
}

/// What pairs the end of a task that is on no stack with its beginning.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    class: u64,
    domain: u16,
    id: Id,
}

#[derive(Default)]
struct Thread {
    stack: Vec<Open>,
    domain_stacks: HashMap<u16, Vec<Open>>,
    events: HashMap<u64, Started>,
    other_track: Option<TrackId>,
    /// For its next task or marker.
    pending: Args,
}

pub(super) struct Tasks {
    threads: Vec<Thread>,
    /// Ids recur, so the latest of a key ends first.
    keyed: HashMap<Key, Vec<Open>>,
    labels: HashMap<(Subject, Kind), LabelId>,
    autograd_links: AutogradLinks,
}

impl Tasks {
    pub fn new(writers: usize) -> Self {
        Self {
            threads: (0..writers).map(|_| Thread::default()).collect(),
            keyed: HashMap::default(),
            labels: HashMap::default(),
            autograd_links: AutogradLinks::default(),
        }
    }

    #[inline]
    pub fn replay(&mut self, process: &mut Process<'_>, event: &Event) {
        let writer = event.writer;
        let domain = event.subject.domain;
        match event.record {
            Record::Begin(Begin { time }) => {
                let open = self.begin_on_thread(process, event, time, NO_ID);
                self.threads[writer].stack.push(open);
            }
            Record::BeginWithId(BeginWithId { time, id0, id1, id2 }) => {
                let open = self.begin_on_thread(process, event, time, [id0, id1, id2]);
                self.threads[writer].stack.push(open);
            }
            Record::Push(Push { time }) => {
                let open = match Operator::parse(&event.texts.get(0)) {
                    Some(operator) => self.begin_operator(process, event, &operator, time),
                    None => self.begin_on_thread(process, event, time, NO_ID),
                };
                self.threads[writer].domain_stacks.entry(domain).or_default().push(open);
            }
            Record::End(End { time }) => end(process, self.threads[writer].stack.pop(), time),
            Record::Pop(Pop { time }) => {
                end(process, self.threads[writer].domain_stacks.get_mut(&domain).and_then(Vec::pop), time)
            }
            Record::KeyedBegin(KeyedBegin { time, class: class::EVENT, id0, .. }) => {
                if let Some(track) = self.track(process, writer).filter(|_| event.subject.name != HIDDEN) {
                    let started = Started { track, name: name(process, event), start: process.place(time) };
                    if let Some(unended) = self.threads[writer].events.insert(id0, started) {
                        place_event(process, unended, None);
                    }
                }
            }
            Record::KeyedEnd(KeyedEnd { time, class: class::EVENT, id0, .. }) => {
                let end = process.place(time);
                if let Some(started) = self.threads[writer].events.remove(&id0) {
                    place_event(process, started, Some(end));
                }
            }
            Record::KeyedBegin(KeyedBegin { time, class, id0, id1, id2 }) => {
                let (kind, track) = match class {
                    class::FRAME => (Kind::Frame, "frames"),
                    class::REGION => (Kind::Task, "regions"),
                    _ => (Kind::Task, "overlapped tasks"),
                };
                let track = self.threads[writer].other_track.unwrap_or_else(|| process.other_track(track));
                let open = self.begin(process, event, Some(track), kind, time, [id0, id1, id2]);
                self.keyed.entry(Key { class, domain, id: open.id }).or_default().push(open);
            }
            Record::KeyedEnd(KeyedEnd { time, class, id0, id1, id2 }) => {
                let key = Key { class, domain, id: [id0, id1, id2] };
                let mut open = self.keyed.remove(&key).unwrap_or_default();
                end(process, open.pop(), time);
                if !open.is_empty() {
                    self.keyed.insert(key, open);
                }
            }
            Record::Frame(Frame { start, end, .. }) => {
                let track = process.other_track("frames");
                let label = self.label(process, event, Kind::Frame);
                let range = TimeRange::new(process.place(start), process.place(end));
                process.builder.span(track, label, range, &Args::NONE);
            }
            Record::Marker(Marker { time, scope }) => {
                let scope = [Scope::Thread, Scope::Process, Scope::Global, Scope::Task].get(scope as usize).copied();
                let label = describe(process, event, Kind::Marker).with_scope(scope.unwrap_or_default());
                let label = process.builder.label(label);
                let time = process.place(time);
                let args = self.take_pending(writer);
                if let Some(track) = self.track(process, writer) {
                    process.builder.span(track, label, TimeRange::instant(time), &args);
                }
            }
            Record::Argument(argument) => self.annotate(process, event, argument),
            Record::NextPayload(NextPayload { value_type, bits }) => {
                let key = if event.texts.is_empty() { "payload".into() } else { event.texts.get(0) };
                let key = process.builder.intern(&key);
                self.threads[writer].pending.push(key, decode(value_type, bits, &event.texts.get(1)));
            }
            Record::SetTrack(_) => {
                let name = event.texts.get(0);
                self.threads[writer].other_track = (!name.is_empty()).then(|| process.other_track(&name));
            }
            _ => {}
        }
    }

    #[inline]
    fn track(&self, process: &mut Process<'_>, writer: usize) -> Option<TrackId> {
        self.threads[writer].other_track.or_else(|| process.writer_track(writer))
    }

    #[inline]
    fn label(&mut self, process: &mut Process<'_>, event: &Event, kind: Kind) -> LabelId {
        let mut intern = || {
            let label = describe(process, event, kind);
            process.builder.label(label)
        };
        if event.texts.is_empty() { *self.labels.entry((event.subject, kind)).or_insert_with(intern) } else { intern() }
    }

    #[inline]
    fn take_pending(&mut self, writer: usize) -> Args {
        std::mem::take(&mut self.threads[writer].pending)
    }

    #[inline]
    fn begin_on_thread(&mut self, process: &mut Process<'_>, event: &Event, time: u64, id: Id) -> Open {
        let track = self.track(process, event.writer);
        self.begin(process, event, track, Kind::Task, time, id)
    }

    #[inline]
    fn begin(
        &mut self,
        process: &mut Process<'_>,
        event: &Event,
        track: Option<TrackId>,
        kind: Kind,
        time: u64,
        id: Id,
    ) -> Open {
        let args = self.take_pending(event.writer);
        let span = track.filter(|_| event.subject.name != HIDDEN).map(|track| {
            let label = self.label(process, event, kind);
            let start = process.place(time);
            process.builder.open(track, label, start, args)
        });
        Open { span, domain: event.subject.domain, id }
    }

    fn begin_operator(&mut self, process: &mut Process<'_>, event: &Event, operator: &Operator<'_>, time: u64) -> Open {
        let mut args = self.take_pending(event.writer);
        operator.add_args(&mut args, process.builder);
        let span = self.track(process, event.writer).map(|track| {
            let mut label = Label::new(process.builder.intern(operator.name), Kind::Task);
            label.role = operator.is_framework_work().then_some(Role::Operator);
            let label = process.builder.label(label);
            let start = process.place(time);
            let span = process.builder.open(track, label, start, args);
            self.autograd_links.add(operator, &span, event.writer, process.builder);
            span
        });
        Open { span, domain: event.subject.domain, id: NO_ID }
    }

    fn annotate(&self, process: &mut Process<'_>, event: &Event, argument: Argument) {
        let id = [argument.id0, argument.id1, argument.id2];
        let domain = event.subject.domain;
        let stack = &self.threads[event.writer].stack;
        let keyed = |class| self.keyed.get(&Key { class, domain, id })?.last();
        let open = if id == NO_ID {
            stack.iter().rfind(|open| open.domain == domain).or(stack.last())
        } else {
            let nested = stack.iter().rfind(|open| open.id == id);
            nested.or_else(|| [class::OVERLAPPED, class::REGION, class::FRAME].into_iter().find_map(keyed))
        };
        let key = event.texts.get(0);
        let text = event.texts.get(1);
        let Some(open) = open else {
            return process
                .builder
                .warn("metadata_without_task", 1, || format!("metadata such as `{key}` came with no open task"));
        };
        let key = process.builder.intern(&key);
        let value = decode(argument.value_type, argument.bits, &text);
        open.span.iter().for_each(|span| process.builder.annotate(span, Args::default().push(key, value)));
    }

    /// After a loss, ends can no longer be matched with this thread's open tasks.
    pub fn lose_track(&mut self, process: &mut Process<'_>, writer: usize) {
        let Thread { stack, domain_stacks, .. } = &mut self.threads[writer];
        abandon(process, stack.drain(..).chain(domain_stacks.drain().flat_map(|(_, stack)| stack)));
    }

    pub fn finish(mut self, process: &mut Process<'_>) {
        for writer in 0..self.threads.len() {
            self.lose_track(process, writer);
            self.threads[writer].events.drain().for_each(|(_, unended)| place_event(process, unended, None));
        }
        abandon(process, self.keyed.into_values().flatten());
        self.autograd_links.finish(process.builder);
    }
}

fn decode(value_type: u64, bits: u64, text: &str) -> Value<'_> {
    match value_type {
        value::TEXT => Value::Text(text),
        value::JSON => Value::Json(text),
        value::BOOL => Value::Bool(bits != 0),
        _ => journal::decode(value_type, bits).into(),
    }
}

fn name(process: &mut Process<'_>, event: &Event) -> StrId {
    let defined = process.definitions.names.get(&event.subject.name).copied();
    defined.unwrap_or_else(|| {
        let text = event.texts.get(0);
        process.builder.intern(if text.is_empty() { "(unnamed)" } else { &text })
    })
}

fn describe(process: &mut Process<'_>, event: &Event, kind: Kind) -> Label {
    let domain = process.definitions.domains.get(&event.subject.domain).copied();
    // A frame has no name but its domain's.
    let name = domain.filter(|_| kind == Kind::Frame).unwrap_or_else(|| name(process, event));
    Label::new(name, kind).with_category(domain.unwrap_or_default())
}

#[inline]
fn end(process: &mut Process<'_>, open: Option<Open>, time: u64) {
    let time = process.place(time);
    match open.map(|open| open.span) {
        Some(Some(span)) if span.start() == process.since => _ = process.builder.abandon(span, time),
        Some(Some(span)) => {
            let early = (time < span.start()).into();
            process
                .builder
                .warn("end_before_start", early, || "tasks ended before they began, and are given no length".into());
            process.builder.close(span, time);
        }
        Some(None) => {}
        None => process
            .builder
            .warn("end_without_start", 1, || "ends of tasks came with no beginning, and are left out".into()),
    }
}

fn place_event(process: &mut Process<'_>, Started { track, name, start }: Started, end: Option<Nanos>) {
    if start == process.since {
        return;
    }
    let label = process.builder.label(Label::new(name, if end.is_some() { Kind::Task } else { Kind::Marker }));
    process.builder.span(track, label, TimeRange::new(start, end.unwrap_or(start)), &Args::NONE);
}

fn abandon(process: &mut Process<'_>, open: impl Iterator<Item = Open>) {
    for span in open.filter_map(|open| open.span) {
        process.builder.abandon(span, process.last);
        process.builder.warn("tasks_unfinished", 1, || {
            "tasks never ended: they are drawn to the last known time and left out of durations".into()
        });
    }
}
