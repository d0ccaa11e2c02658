//! A GPU's readings on their way to the journal, from this recorder's sampler or from another's.

use kernscope_formats::{Meaning, Number};
use serde::{Deserialize, Serialize};

use crate::journal::layout::Samples;
use crate::sampler::{CounterNumber, Offer, Run, Sink};

#[derive(Serialize, Deserialize)]
pub struct Reading {
    /// In epoch nanoseconds.
    pub start: u64,
    pub end: u64,
    /// A [`detail`](crate::journal::layout::detail).
    pub detail: u16,
    /// One for each counter.
    pub values: Vec<f64>,
}

/// What one emptying of the ring gave.
#[derive(Serialize, Deserialize)]
pub struct Message {
    pub readings: Vec<Reading>,
    pub is_active: bool,
    /// In periods.
    pub lost: u64,
    /// A loss at the very end leaves no later sample to show it, so this is told too.
    pub was_full: bool,
}

pub struct Outlet<'a> {
    run: &'a Run,
    sink: &'a Sink,
    counters: Vec<(CounterNumber, Meaning)>,
}

impl<'a> Outlet<'a> {
    pub fn new(offers: &[Offer], device: u32, run: &'a Run, sink: &'a Sink) -> Self {
        let counters = offers.iter().map(|offer| (sink.counter(offer, Some(device)), offer.meaning)).collect();
        Self { run, sink, counters }
    }

    pub fn write(&self, message: &Message) {
        if self.sink.is_muted() {
            return;
        } else if message.is_active {
            self.run.note_activity();
        }
        let number = |(&(counter, meaning), &value): (&(CounterNumber, Meaning), &f64)| {
            let is_whole = meaning == Meaning::Count && value >= 0.0 && value.fract() == 0.0;
            (counter, if is_whole { Number::U64(value as u64) } else { value.into() })
        };
        for &Reading { start, end, detail, ref values } in &message.readings {
            let values = Vec::from_iter(self.counters.iter().zip(values).map(number));
            self.sink.samples(Samples { start, end }, detail, &values);
        }
        let advice = "use a longer --period, fewer --counters or a shorter --duration";
        for (code, count, what) in [
            ("samples_lost", message.lost, "hardware samples were lost, and are gaps"),
            ("sample_buffer_full", message.was_full.into(), "samples came faster than they could be decoded"),
        ] {
            if count > 0 {
                self.sink.problem(code, count, &format!("{what}: {advice}"));
            }
        }
    }
}
