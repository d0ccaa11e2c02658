//! One thread's way into the recorder's own journal.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use kernscope_formats::{Meaning, Number};

use super::{Offer, Watch};
use crate::collector::file::Journal;
use crate::collector::stacks::table::{Frame, Table, define_binary};
use crate::collector::writer::Writer;
use crate::collector::{clock, process};
use crate::journal::layout::*;
use crate::journal::{encode, values};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct CounterNumber(u32);

impl CounterNumber {
    fn subject(self) -> Subject {
        Subject::named(self.0)
    }
}

#[derive(PartialEq, Eq, Hash)]
struct CounterKey {
    name: String,
    group: String,
    device: Option<u32>,
}

/// The numbers that a journal has given out, so that samplers which start again go on with the same series.
#[derive(Default)]
struct Numbers {
    devices: HashMap<String, u32>,
    counters: HashMap<CounterKey, CounterNumber>,
}

pub struct Sink {
    journal: Arc<Journal>,
    writer: Writer<Arc<Journal>>,
    numbers: Arc<Mutex<Numbers>>,
    watch: Option<Weak<Watch>>,
    /// While the recording is paused, no sink writes values.
    is_muted: Arc<AtomicBool>,
    /// The levels whose latest values this sink has written.
    known_levels: RefCell<HashSet<CounterNumber>>,
}

impl Sink {
    pub fn new(journal: Arc<Journal>) -> Self {
        Self {
            writer: Writer::new(journal.clone()),
            journal,
            numbers: Arc::default(),
            watch: None,
            is_muted: Arc::default(),
            known_levels: RefCell::default(),
        }
    }

    pub fn for_another_thread(&self) -> Self {
        Self {
            journal: self.journal.clone(),
            writer: Writer::new(self.journal.clone()),
            numbers: self.numbers.clone(),
            watch: self.watch.clone(),
            is_muted: self.is_muted.clone(),
            known_levels: RefCell::default(),
        }
    }

    pub fn set_muted(&self, is_muted: bool) {
        self.is_muted.store(is_muted, Relaxed);
    }

    #[inline]
    pub fn is_muted(&self) -> bool {
        self.is_muted.load(Relaxed)
    }

    /// This sink, and those that are made from it from now on, show their readings to the watch while it lives.
    pub fn watch(&mut self) -> Arc<Watch> {
        let watch = Arc::default();
        self.watch = Some(Arc::downgrade(&watch));
        watch
    }

    pub fn journal(&self) -> &Journal {
        &self.journal
    }

    fn numbers(&self) -> MutexGuard<'_, Numbers> {
        self.numbers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn fact(&self, about: u64, number: u32, key: &str, value: &str) {
        self.writer.write_with(&[key.as_bytes(), value.as_bytes()], Subject::named(number), Fact { about });
    }

    pub fn problem(&self, code: &str, count: u64, message: &str) {
        self.writer.write_with(&[code.as_bytes(), message.as_bytes()], Subject::NONE, Problem { count });
    }

    pub fn pair_clocks(&self) {
        let Clocks { cycles, monotonic, realtime } = clock::pair();
        self.writer.write(Subject::NONE, ClockPair { cycles, monotonic, realtime });
    }

    /// The number of the device that `key` stands for, such as its UUID or its path.
    pub fn device_number(&self, key: &str) -> u32 {
        *self.numbers().devices.entry(key.into()).or_insert_with(process::next_number)
    }

    /// Its counters and facts may be written before this.
    pub fn define_device(&self, number: u32, identity: &str, vendor: &str, model: &str) {
        self.writer.write_with(&[identity, vendor, model].map(str::as_bytes), Subject::named(number), DefineDevice {});
    }

    /// The counter's number. It is defined the first time that it is asked for.
    pub fn counter(&self, offer: &Offer, device: Option<u32>) -> CounterNumber {
        let key = CounterKey { name: offer.name.clone(), group: offer.group.clone(), device };
        let counter = *self.numbers().counters.entry(key).or_insert_with(|| self.define_counter(offer, device));
        if let Some(watch) = self.live_watch() {
            watch.expect(counter, offer);
        }
        counter
    }

    fn define_counter(&self, offer: &Offer, device: Option<u32>) -> CounterNumber {
        let subject = Subject::named(process::next_number());
        let meaning = match offer.meaning {
            Meaning::Count => meaning::COUNT,
            Meaning::Mean => meaning::MEAN,
            _ => meaning::LEVEL,
        };
        let device = device.map_or(0, |device| u64::from(device) + 1);
        self.writer.write_with(
            &[offer.name.as_bytes(), offer.group.as_bytes()],
            subject,
            DefineCounter { meaning, device },
        );
        self.fact(about::COUNTER, subject.name, "unit", &offer.unit);
        self.fact(about::COUNTER, subject.name, "description", &offer.description);
        CounterNumber(subject.name)
    }

    /// Sets a level at a journal time, or with no value starts a gap.
    pub fn level(&self, counter: CounterNumber, time: u64, value: Option<impl Into<Number>>) {
        let Some(value) = value.filter(|_| !self.is_muted()) else {
            if self.known_levels.borrow_mut().remove(&counter) || !self.is_muted() {
                self.writer.write(counter.subject(), Gap { time });
            }
            return;
        };
        self.known_levels.borrow_mut().insert(counter);
        let (value_type, bits) = encode(value.into());
        self.writer.write(counter.subject(), Set { time, value_type, bits });
        self.show_reading(counter, 0, 0);
    }

    /// A value between two journal times.
    #[inline]
    pub fn sample(&self, counter: CounterNumber, (start, end): (u64, u64), value: impl Into<Number>) {
        if self.is_muted() {
            return;
        }
        let (value_type, bits) = encode(value.into());
        self.writer.write(counter.subject(), Sample { start, end, axis: axis::JOURNAL, value_type, bits });
        self.show_reading(counter, start, end);
    }

    /// Values that were sampled together, at a [`detail`].
    pub fn samples(&self, times: Samples, detail: u16, values: &[(CounterNumber, Number)]) {
        if self.is_muted() {
            return;
        }
        let packed = values::pack(values.iter().map(|&(counter, value)| (counter.0, value)));
        self.writer.write_with(&[&packed], Subject { domain: detail, name: INLINE }, times);
        values.iter().for_each(|&(counter, _)| self.show_reading(counter, times.start, times.end));
    }

    /// The number of the stack with these frames, the outermost first. `None` if the table is full.
    pub fn stack(&self, table: &mut Table, frames: impl Iterator<Item = Frame>) -> Option<u32> {
        table.number(frames, &self.writer)
    }

    /// A new number for the frames of a binary.
    pub fn binary(&self, path: &Path, build_id: &[u8]) -> u32 {
        define_binary(path, build_id, &self.writer)
    }

    pub fn thread_sample(&self, sample: ThreadSample) {
        if !self.is_muted() {
            self.writer.write(Subject::NONE, sample);
        }
    }

    pub fn pause(&self, pause: Paused) {
        self.writer.write(Subject::NONE, pause);
    }

    /// Runs a call that halts a GPU. The trace leaves out the work that it meets.
    pub fn halting<T>(&self, call: impl FnOnce() -> T) -> T {
        let start = clock::now();
        let result = call();
        self.writer.write(Subject::NONE, Halted { start, end: clock::now() });
        result
    }

    fn live_watch(&self) -> Option<Arc<Watch>> {
        self.watch.as_ref()?.upgrade()
    }

    /// A recording has no watch, and pays one comparison for each value.
    #[inline]
    fn show_reading(&self, counter: CounterNumber, start: u64, end: u64) {
        if self.watch.is_some() {
            self.show_to_watch(counter, start, end);
        }
    }

    #[cold]
    #[inline(never)]
    fn show_to_watch(&self, counter: CounterNumber, start: u64, end: u64) {
        if let Some(watch) = self.live_watch() {
            // A length in cycles, taken for nanoseconds, only makes a session wait longer.
            watch.note_reading(counter, Duration::from_nanos(end.saturating_sub(start)));
        }
    }
}

impl Drop for Sink {
    fn drop(&mut self) {
        self.writer.close();
    }
}
