//! One thread's way into the recorder's own journal.

use std::sync::Arc;

use kernscope_formats::{Meaning, Number};

use super::Offer;
use crate::collector::file::Journal;
use crate::collector::writer::Writer;
use crate::collector::{clock, process};
use crate::journal::encode;
use crate::journal::layout::*;

#[derive(Clone, Copy)]
pub struct CounterNumber(Subject);

pub struct Sink {
    journal: Arc<Journal>,
    writer: Writer<Arc<Journal>>,
}

impl Sink {
    pub fn new(journal: Arc<Journal>) -> Self {
        Self { writer: Writer::new(journal.clone()), journal }
    }

    pub fn journal(&self) -> Arc<Journal> {
        self.journal.clone()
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

    /// Returns the device's number.
    pub fn device(&self, identity: &str, vendor: &str, model: &str) -> u32 {
        let number = process::next_number();
        self.define_device(number, identity, vendor, model);
        number
    }

    /// Its counters and facts may be written before this.
    pub fn define_device(&self, number: u32, identity: &str, vendor: &str, model: &str) {
        self.writer.write_with(&[identity, vendor, model].map(str::as_bytes), Subject::named(number), DefineDevice {});
    }

    pub fn counter(&self, offer: &Offer, device: Option<u32>) -> CounterNumber {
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
        CounterNumber(subject)
    }

    /// Sets a level at a journal time, or with no value starts a gap.
    pub fn level(&self, counter: CounterNumber, time: u64, value: Option<impl Into<Number>>) {
        match value.map(|value| encode(value.into())) {
            Some((value_type, bits)) => self.writer.write(counter.0, Set { time, value_type, bits }),
            None => self.writer.write(counter.0, Gap { time }),
        }
    }

    /// A value between two journal times.
    pub fn sample(&self, counter: CounterNumber, (start, end): (u64, u64), value: impl Into<Number>) {
        let (value_type, bits) = encode(value.into());
        self.writer.write(counter.0, Sample { start, end, axis: axis::JOURNAL, value_type, bits });
    }

    /// A value between two times in epoch nanoseconds.
    pub fn epoch_sample(&self, counter: CounterNumber, (start, end): (u64, u64), value: Number) {
        let (value_type, bits) = encode(value);
        self.writer.write(counter.0, Sample { start, end, axis: axis::EPOCH, value_type, bits });
    }
}

impl Drop for Sink {
    fn drop(&mut self) {
        self.writer.close();
    }
}
