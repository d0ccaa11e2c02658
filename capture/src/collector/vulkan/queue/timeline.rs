//! Joins a run's items with their results, and writes them to the journal.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::run::{MISSING, Run};
use super::tasks::{Level, Tasks};
use crate::collector::api::VULKAN;
use crate::collector::vulkan::clock::Clock;
use crate::collector::vulkan::losses::Loss;
use crate::collector::vulkan::names;
use crate::collector::vulkan::queries::{Measure, PAGE_WORDS, Statistic};
use crate::collector::vulkan::record::recording::{Detail, Item, Piece, Place};
use crate::collector::{clock, process};
use crate::journal::layout::*;

/// A piece of work that has begun.
struct Open {
    piece: Piece,
    stack: u32,
    start: Option<u64>,
    draws: u64,
    timed_draws: u64,
}

pub struct Timeline {
    device: u32,
    queue: u64,
    pub tasks: Tasks,
    /// A pass, and perhaps a draw in it.
    open: Vec<Open>,
    /// For each measure, the numbers of its statistics' counters.
    counters: [OnceLock<Vec<u32>>; Measure::COUNT],
}

impl Timeline {
    pub fn new(device: u32, queue: u64) -> Self {
        Self { device, queue, tasks: Tasks::new(device.into(), queue), open: Vec::new(), counters: Default::default() }
    }

    /// `results` has a page for each of the run's segments, or is empty.
    pub fn write(&mut self, run: &Run, mut results: &[u64], device_clock: &Clock) {
        let count = if run.call.is_recorded() { run.pieces() } else { 0 };
        let settled = WorkSettled { time: clock::now(), correlation: run.call.correlation, count };
        if count > 0 {
            VULKAN.write(INLINE, WorkSettled { count: 0, ..settled });
        }
        let mut all: Option<Range<u64>> = None;
        let mut written = 0;
        for recording in &run.recordings {
            let own = results.split_off(..recording.segments.len() * PAGE_WORDS).unwrap_or_default();
            let time = |place: Option<Place>| {
                let ticks = own.get(place? as usize).filter(|&&ticks| ticks != MISSING)?;
                Some(device_clock.scale.nanos(*ticks, run.call.time))
            };
            for item in &recording.items {
                match *item {
                    Item::Begin { piece, stack, time: start } => {
                        self.open.push(Open { piece, stack, start: time(start), draws: 0, timed_draws: 0 });
                    }
                    Item::End { time: end, statistics } => {
                        let Some(open) = self.open.pop() else { continue };
                        let times = open.start.zip(time(end)).map(|(start, end)| start..end);
                        let Some(times) = times.filter(|times| 0 < times.start && times.start <= times.end) else {
                            continue;
                        };
                        self.write_piece(&open, &times, run.call.correlation);
                        if let Some((measure, place)) = statistics {
                            self.write_statistics(measure, own.get(place as usize..).unwrap_or_default(), times.start);
                        }
                        all.get_or_insert(times.clone()).end = times.end;
                        written += 1;
                    }
                    Item::Draws(draws) => self.open.iter_mut().for_each(|pass| pass.draws += u64::from(draws)),
                    Item::BeginLabel(ref name) => self.tasks.begin(Level::Commands, name.clone()),
                    Item::EndLabel => self.tasks.end(Level::Commands),
                }
            }
        }
        self.open.clear();
        if let Some(all) = all {
            device_clock.bound(run.call.time, all.start, all.end);
        }
        Loss::NoTimes.count(count.saturating_sub(written));
        if count > 0 {
            VULKAN.write(INLINE, settled);
        }
    }

    fn write_piece(&mut self, open: &Open, times: &Range<u64>, correlation: u64) {
        let Range { start, end } = *times;
        let device = self.device.into();
        let queue = self.queue;
        let stack = open.stack.into();
        let work = Work { device, queue, correlation, axis: axis::DEVICE, start, end, stack, ..Work::BLANK };
        let work = match open.piece.detail {
            Detail::Kernel { groups, local_size } => work.with_shape(groups.map(u64::from), local_size.map(u64::from)),
            Detail::Copy { bytes, from, to } => {
                Work { kind: work::COPY, bytes: bytes.unwrap_or(NONE), route: memory::route(from, to), ..work }
            }
            Detail::Fill { bytes } => Work { kind: work::FILL, bytes: bytes.unwrap_or(NONE), ..work },
            Detail::Draw => {
                self.open.iter_mut().for_each(|pass| pass.timed_draws += 1);
                work
            }
            Detail::Pass { width, height, attachments } => {
                let [width, height, attachments] = [width, height, attachments].map(u64::from);
                let draws = open.draws;
                let pass =
                    RenderPass { device, queue, correlation, start, end, stack, width, height, attachments, draws };
                return self.write_pass(open, pass);
            }
        };
        self.tasks.cover(times);
        VULKAN.write(open.piece.name, work);
    }

    fn write_pass(&mut self, open: &Open, pass: RenderPass) {
        let name: Arc<[u8]> = match (names::text(open.piece.name), self.tasks.innermost()) {
            (Some(own), _) => own,
            (None, Some(label)) => [b"render pass: ", &*label].concat().into(),
            (None, None) => format!("render pass {}x{}", pass.width, pass.height).into_bytes().into(),
        };
        // As work beside its draws, it would count their time twice.
        if open.timed_draws > 0 {
            return self.tasks.add(name, pass.start..pass.end);
        }
        self.tasks.cover(&(pass.start..pass.end));
        VULKAN.write_named(&name, pass);
    }

    fn write_statistics(&self, measure: Measure, values: &[u64], start: u64) {
        let counters = self.counters[measure as usize]
            .get_or_init(|| measure.statistics().iter().map(|statistic| define(statistic, self.device)).collect());
        for (&counter, &value) in counters.iter().zip(values).filter(|&(_, &value)| value != MISSING) {
            VULKAN.write(counter, WorkValue { start, value });
        }
    }
}

fn define(statistic: &Statistic, device: u32) -> u32 {
    let number = process::next_number();
    let name = format!("vulkan.{}", statistic.name);
    let counter = DefineCounter { meaning: meaning::PER_SPAN, device: u64::from(device) + 1 };
    process::define(&[name.as_bytes(), b"Pipeline statistics"], Subject::named(number), counter);
    process::fact(about::COUNTER, number, "description", statistic.description.as_bytes());
    number
}
