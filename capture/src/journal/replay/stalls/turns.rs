//! One process's turns of stall sampling, and the pauses in its tracing.

use foldhash::HashMap;
use kernscope_formats::{MAX_TIME, Nanos, StallTurn, StrId, TimeRange};

use super::super::Process;
use super::{Function, Functions};
use crate::journal::layout::{self, AddressSample, Record, SampledFunction, TracingPaused, TracingResumed};
use crate::journal::reader::Event;

struct Pending {
    function: usize,
    offset: u64,
    reason: StrId,
    count: u64,
}

/// One thread of a process writes all records of its turns.
#[derive(Default)]
pub struct Turns {
    /// By API.
    paused_since: HashMap<u16, Nanos>,
    function: Option<usize>,
    /// Those of a turn whose own record has not come yet.
    pending: Vec<Pending>,
    has_lost_records: bool,
}

impl Turns {
    pub fn replay(&mut self, process: &mut Process<'_>, functions: &mut Functions, event: &Event) {
        self.has_lost_records |= event.after_loss && !self.pending.is_empty();
        match event.record {
            Record::TracingPaused(TracingPaused { time }) => {
                self.paused_since.entry(event.subject.domain).or_insert(process.place(time));
            }
            Record::TracingResumed(TracingResumed { time }) => {
                if let Some(start) = self.paused_since.remove(&event.subject.domain) {
                    let end = process.place(time);
                    process.unrecorded(TimeRange::new(start, end));
                }
            }
            Record::SampledFunction(SampledFunction { cubin }) => {
                self.function = Some(functions.number(Function { cubin, symbol: event.texts.get(0).into_owned() }));
            }
            Record::AddressSample(AddressSample { offset, count }) => {
                match self.function.zip(process.definitions.names.get(&event.subject.name)) {
                    Some((function, &reason)) => self.pending.push(Pending { function, offset, reason, count }),
                    None => self.has_lost_records = true,
                }
            }
            Record::StallTurn(turn) => self.end_turn(process, functions, turn),
            _ => {}
        }
    }

    fn end_turn(&mut self, process: &mut Process<'_>, functions: &mut Functions, turn: layout::StallTurn) {
        self.function = None;
        if std::mem::take(&mut self.has_lost_records) {
            return self.discard(process);
        }
        let range = TimeRange::new(process.place(turn.start), process.place(turn.end));
        let device = process.definitions.devices.get(&(turn.device as u32)).copied();
        let turn = process.builder.stall_turn(StallTurn::new(range, device));
        functions.turns += 1;
        for Pending { function, offset, reason, count } in self.pending.drain(..) {
            let address = functions.count(function, offset, count, process.builder);
            process.builder.address_sample(turn, address, reason, count);
        }
    }

    /// A part of a turn would favour some kernels.
    fn discard(&mut self, process: &mut Process<'_>) {
        self.pending.clear();
        process
            .builder
            .warn("stall_turns_lost", 1, || "turns of stall sampling gave nothing: their records are not whole".into());
    }

    pub fn finish(mut self, process: &mut Process<'_>) {
        if !self.pending.is_empty() {
            self.discard(process);
        }
        self.paused_since.into_values().for_each(|start| process.unrecorded(TimeRange::new(start, MAX_TIME)));
    }
}
