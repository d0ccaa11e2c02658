//! Sifts the events before a cut for what later ones need: definitions, what is still open, and counters' values.

use std::collections::BTreeMap;

use kernscope_formats::Number;

use super::encoding::{encoded, encoded_as};
use super::layout::*;
use super::reader::Event;
use super::{decode, encode};

type Encoded = Vec<u64>;

enum Open {
    /// Most tasks end before the cut, so the commonest kind is not encoded unless it lasts.
    Plain {
        subject: Subject,
        time: u64,
    },
    Other(Encoded),
}

#[derive(Default)]
struct Thread {
    stack: Vec<Open>,
    domain_stacks: BTreeMap<u16, Vec<Encoded>>,
    /// ITT's events, by id.
    events: BTreeMap<u64, Encoded>,
    track: Encoded,
    /// For its next task or marker.
    payloads: Encoded,
    /// The samples of a turn that has not ended.
    turn: Encoded,
}

/// Of the records that have one of these, only the latest matters.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Topic {
    Fact { about: u64, subject: Subject, key: String },
    ThreadName { tid: u64 },
    DeviceClock { subject: Subject },
    TracingPaused { api: u16 },
    PendingWork { api: u16, correlation: u64 },
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    class: u64,
    domain: u16,
    id: [u64; 3],
}

struct Level {
    value: Number,
    is_known: bool,
}

struct Counted {
    count: u64,
    message: String,
}

pub struct Carried {
    definitions: Encoded,
    latest: BTreeMap<Topic, Encoded>,
    problems: BTreeMap<String, Counted>,
    levels: BTreeMap<Subject, Level>,
    keyed: BTreeMap<Key, Vec<Encoded>>,
    /// By [`Event::writer`].
    threads: Vec<Thread>,
}

fn copy(event: &Event) -> Encoded {
    let (tag, words) = event.record.encode();
    encoded_as(tag, &event.texts.all(), event.subject, &words)
}

impl Carried {
    pub fn new(writers: usize) -> Self {
        Self {
            definitions: Vec::new(),
            latest: BTreeMap::new(),
            problems: BTreeMap::new(),
            levels: BTreeMap::new(),
            keyed: BTreeMap::new(),
            threads: (0..writers).map(|_| Thread::default()).collect(),
        }
    }

    #[inline]
    pub fn note(&mut self, event: &Event) {
        let thread = &mut self.threads[event.writer];
        if event.after_loss {
            thread.stack.clear();
            thread.domain_stacks.clear();
        }
        match event.record {
            Record::Begin(Begin { time }) if event.texts.is_empty() => {
                thread.payloads.clear();
                thread.stack.push(Open::Plain { subject: event.subject, time });
            }
            Record::End(_) => _ = thread.stack.pop(),
            _ => self.note_other(event),
        }
    }

    fn note_other(&mut self, event: &Event) {
        let Event { subject, texts, .. } = event;
        let api = subject.domain;
        let thread = &mut self.threads[event.writer];
        let mut keep_latest = |topic| _ = self.latest.insert(topic, copy(event));
        if let Record::Begin(_) | Record::BeginWithId(_) | Record::Push(_) | Record::KeyedBegin(_) | Record::Marker(_) =
            event.record
        {
            thread.payloads.clear();
        }
        match event.record {
            Record::DefineName(_)
            | Record::DefineDomain(_)
            | Record::DefineCounter(_)
            | Record::DefineDevice(_)
            | Record::DefineApi(_)
            | Record::DefineBinary(_)
            | Record::DefineNativeFrame(_)
            | Record::DefinePythonFrame(_)
            | Record::Buffering(_)
            | Record::Flushed(_)
            | Record::TracingEnded(_) => self.definitions.extend(copy(event)),

            Record::Fact(Fact { about }) => {
                // A process has one such fact for each API.
                let is_listed = about == about::PROCESS && texts.get(0) == "api";
                keep_latest(Topic::Fact { about, subject: *subject, key: texts.get(is_listed.into()).into_owned() });
            }
            Record::ThreadName(ThreadName { tid }) => keep_latest(Topic::ThreadName { tid }),
            Record::DeviceClockPair(_) => keep_latest(Topic::DeviceClock { subject: *subject }),
            Record::TracingPaused(_) => keep_latest(Topic::TracingPaused { api }),
            Record::TracingResumed(_) => _ = self.latest.remove(&Topic::TracingPaused { api }),
            Record::Work(Work { axis: axis::PENDING, correlation, .. }) => {
                keep_latest(Topic::PendingWork { api, correlation });
            }
            Record::WorkTimes(WorkTimes { correlation, .. }) => {
                self.latest.remove(&Topic::PendingWork { api, correlation });
            }
            Record::Problem(Problem { count }) => {
                let first = || Counted { count: 0, message: texts.get(1).into_owned() };
                let problem = self.problems.entry(texts.get(0).into_owned()).or_insert_with(first);
                problem.count = problem.count.saturating_add(count);
            }

            Record::Begin(_) | Record::BeginWithId(_) => thread.stack.push(Open::Other(copy(event))),
            Record::Push(_) => thread.domain_stacks.entry(subject.domain).or_default().push(copy(event)),
            Record::Pop(_) => _ = thread.domain_stacks.get_mut(&subject.domain).and_then(Vec::pop),
            Record::KeyedBegin(KeyedBegin { class: class::EVENT, id0, .. }) => {
                thread.events.insert(id0, copy(event));
            }
            Record::KeyedEnd(KeyedEnd { class: class::EVENT, id0, .. }) => _ = thread.events.remove(&id0),
            Record::KeyedBegin(KeyedBegin { class, id0, id1, id2, .. }) => {
                let key = Key { class, domain: subject.domain, id: [id0, id1, id2] };
                self.keyed.entry(key).or_default().push(copy(event));
            }
            Record::KeyedEnd(KeyedEnd { class, id0, id1, id2, .. }) => {
                self.end_keyed(Key { class, domain: subject.domain, id: [id0, id1, id2] });
            }
            Record::SetTrack(_) => thread.track = copy(event),
            Record::NextPayload(_) => thread.payloads.extend(copy(event)),
            Record::SampledFunction(_) | Record::AddressSample(_) => thread.turn.extend(copy(event)),
            Record::StallTurn(_) => thread.turn.clear(),

            Record::Set(Set { value_type, bits, .. }) => self.change(*subject, |_| decode(value_type, bits)),
            Record::Add(Add { value_type, bits, .. }) => {
                self.change(*subject, |value| value.plus(decode(value_type, bits)));
            }
            Record::Gap(_) => self.levels.get_mut(subject).into_iter().for_each(|level| level.is_known = false),

            Record::End(_)
            | Record::ClockPair(_)
            | Record::Frame(_)
            | Record::Marker(_)
            | Record::Argument(_)
            | Record::Sample(_)
            | Record::Samples(_)
            | Record::ThreadSample(_)
            | Record::Paused(_)
            | Record::Halted(_)
            | Record::Closed(_)
            | Record::ApiCall(_)
            | Record::RenderPass(_)
            | Record::QueueTask(_)
            | Record::WorkValue(_)
            | Record::WorkQueued(_)
            | Record::WorkSettled(_)
            | Record::Work(_) => {}
        }
    }

    fn end_keyed(&mut self, key: Key) {
        let mut open = self.keyed.remove(&key).unwrap_or_default();
        open.pop();
        if !open.is_empty() {
            self.keyed.insert(key, open);
        }
    }

    /// As in the builder, a value that is not finite starts a gap and leaves the sum alone.
    fn change(&mut self, counter: Subject, change: impl FnOnce(Number) -> Number) {
        let level = self.levels.entry(counter).or_insert(Level { value: Number::U64(0), is_known: false });
        let value = change(level.value);
        level.is_known = value.to_f64().is_finite();
        if level.is_known {
            level.value = value;
        }
    }

    /// The records of the whole process, and those of each writer.
    pub fn finish(self, cut: Clocks) -> (Encoded, Vec<Encoded>) {
        let time = cut.monotonic | NANOS;
        let mut common = self.definitions;
        for (code, Counted { count, message }) in self.problems {
            common.extend(encoded(&[code.as_bytes(), message.as_bytes()], Subject::NONE, Problem { count }));
        }
        for (counter, Level { value, is_known }) in self.levels {
            let (value_type, bits) = encode(value);
            common.extend(encoded(&[], counter, Set { time, value_type, bits }));
            if !is_known {
                common.extend(encoded(&[], counter, Gap { time }));
            }
        }
        common.extend(self.latest.into_values().flatten());
        common.extend(self.keyed.into_values().flatten().flatten());
        (common, self.threads.into_iter().map(Thread::finish).collect())
    }
}

impl Thread {
    fn finish(self) -> Encoded {
        let stack = self.stack.into_iter().map(|open| match open {
            Open::Plain { subject, time } => encoded(&[], subject, Begin { time }),
            Open::Other(records) => records,
        });
        let open = stack.chain(self.domain_stacks.into_values().flatten()).chain(self.events.into_values());
        open.chain([self.track, self.turn, self.payloads]).flatten().collect()
    }
}
