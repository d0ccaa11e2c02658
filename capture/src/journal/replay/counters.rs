//! Counter records. A counter enters the trace with its first value.

use foldhash::HashMap;
use kernscope_formats::{CounterId, Nanos};

use super::Process;
use crate::journal::layout::*;
use crate::journal::reader::Event;
use crate::journal::{decode, values};

#[derive(Default)]
pub(super) struct Counters {
    by_number: HashMap<u32, CounterId>,
    /// The time in samples of each [`detail`], over all GPUs.
    fine: Nanos,
    coarse: Nanos,
}

impl Counters {
    #[inline]
    pub fn replay(&mut self, process: &mut Process<'_>, event: &Event) {
        if let Record::Samples(samples) = event.record {
            return self.replay_packed(process, event, samples);
        }
        let Some(counter) = self.find(process, event.subject.name) else { return };
        match event.record {
            Record::Set(Set { time, value_type, bits }) => {
                let time = process.place(time);
                process.builder.level(counter, time, decode(value_type, bits));
            }
            Record::Add(Add { time, value_type, bits }) => {
                let time = process.place(time);
                process.builder.adjust(counter, time, decode(value_type, bits));
            }
            Record::Gap(Gap { time }) => {
                let time = process.place(time);
                process.builder.gap(counter, time);
            }
            Record::Sample(Sample { start, end, axis, value_type, bits }) => {
                if let Some(range) = process.place_on(axis, NONE, start, end)
                    && range.start >= process.since
                {
                    process.builder.sample(counter, range, decode(value_type, bits));
                }
            }
            _ => {}
        }
    }

    fn replay_packed(&mut self, process: &mut Process<'_>, event: &Event, Samples { start, end }: Samples) {
        let range = process.place_on(axis::EPOCH, NONE, start, end);
        let Some(range) = range.filter(|range| range.start >= process.since) else { return };
        let Some(values) = values::unpack(event.texts.bytes(0)) else {
            return process.builder.warn("journal_damaged", 1, || "samples could not be read".into());
        };
        match event.subject.domain {
            detail::FINE => self.fine = self.fine.saturating_add(range.duration()),
            detail::COARSE => self.coarse = self.coarse.saturating_add(range.duration()),
            _ => {}
        }
        for (number, value) in values {
            if let Some(counter) = self.find(process, number) {
                process.builder.sample(counter, range, value);
            }
        }
    }

    pub fn finish(self, process: &mut Process<'_>) {
        let [fine, coarse] = [self.fine, self.coarse].map(|nanos| nanos as f64 / 1e9);
        process.builder.warn("counters_thinned", (coarse > 0.0).into(), || {
            format!(
                "hardware counters were sampled finely for {fine:.1} s, and for {coarse:.1} s of repeated work in readings \
                of up to 0.1 s, which lose no counts; `--period 100us` samples all finely"
            )
        });
    }

    /// `None` is counted as a loss.
    #[inline]
    fn find(&mut self, process: &mut Process<'_>, number: u32) -> Option<CounterId> {
        if let Some(&known) = self.by_number.get(&number) {
            return Some(known);
        }
        let Some(mut counter) = process.definitions.counters.get(&number).cloned() else {
            let message = || "values were dropped, since their counter's name was lost".into();
            process.builder.warn("counter_undefined", 1, message);
            return None;
        };
        // The recorder uses no API, and its counters belong to the whole run.
        counter.track = (!process.definitions.api_names.is_empty()).then(|| process.process_track());
        let id = process.builder.counter(counter);
        Some(*self.by_number.entry(number).or_insert(id))
    }
}
