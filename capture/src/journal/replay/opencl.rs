//! Joins each OpenCL command's enqueue with its completion, and puts it on the host's clock.

use foldhash::HashMap;
use kernscope_formats::{Args, Kind, Label, Nanos, Shape, SpanHandle, Status, TimeRange, TrackId};

use super::Process;
use crate::journal::layout::{Call, Complete, Enqueue, Record, work};
use crate::journal::reader::Event;

struct Pending {
    call: Option<SpanHandle>,
    queue: TrackId,
    label: Label,
    bytes: u64,
    enqueued: Nanos,
}

#[derive(Default)]
pub(super) struct Commands(HashMap<u64, Pending>);

pub(super) fn kind(work: u64) -> Kind {
    match work {
        work::COPY => Kind::Copy,
        work::FILL => Kind::Fill,
        _ => Kind::Kernel,
    }
}

fn shape(enqueue: &Enqueue) -> Shape {
    let given = |sizes: [u64; 3]| Some(sizes).filter(|sizes| !sizes.contains(&0));
    let global = given([enqueue.global0, enqueue.global1, enqueue.global2]);
    let local = given([enqueue.local0, enqueue.local1, enqueue.local2]);
    Shape {
        grid: global.zip(local).map(|(global, local)| std::array::from_fn(|axis| global[axis].div_ceil(local[axis]))),
        block: local.map(|local| local.map(|size| size as u32)),
        work_items: global,
        ..Shape::default()
    }
}

impl Commands {
    pub fn replay(&mut self, process: &mut Process<'_>, event: &Event) {
        match event.record {
            Record::Call(Call { time, start }) => _ = call(process, event, start, time),
            Record::Enqueue(enqueue) => {
                let label = Label::new(process.builder.intern(&event.texts.get(1)), kind(enqueue.work));
                let pending = Pending {
                    call: call(process, event, enqueue.start, enqueue.time),
                    queue: process.queue_track(event.subject.name, "queue", enqueue.queue),
                    label: label.with_shape(shape(&enqueue)).with_category(process.builder.intern("OpenCL")),
                    bytes: enqueue.bytes,
                    enqueued: process.place(enqueue.time),
                };
                self.0.insert(enqueue.command, pending);
            }
            Record::Complete(complete) => {
                if let Some(pending) = self.0.remove(&complete.command) {
                    pending.complete(process, event.subject.name, complete);
                }
            }
            _ => {}
        }
    }

    pub fn finish(self, process: &mut Process<'_>) {
        let count = self.0.len() as u64;
        process.builder.warn("commands_unfinished", count, || {
            "OpenCL commands never completed: they are drawn from their enqueue on".into()
        });
        for pending in self.0.into_values() {
            pending.place(process, TimeRange::new(pending.enqueued, process.last), Status::Unfinished, Args::NONE);
        }
    }
}

fn call(process: &mut Process<'_>, event: &Event, start: u64, end: u64) -> Option<SpanHandle> {
    let label = Label::new(process.builder.intern(&event.texts.get(0)), Kind::Call)
        .with_category(process.builder.intern("OpenCL"));
    let (label, range) = (process.builder.label(label), TimeRange::new(process.place(start), process.place(end)));
    process.writer_track(event.writer).map(|track| process.builder.span(track, label, range, &Args::NONE))
}

impl Pending {
    fn complete(
        &self,
        process: &mut Process<'_>,
        device: u32,
        Complete { queued, submitted, started, ended, .. }: Complete,
    ) {
        let Some(clock) = process.definitions.device_clocks.get(&device).filter(|_| 0 < started && started <= ended)
        else {
            process
                .builder
                .warn("commands_failed", 1, || "OpenCL commands failed, or their driver gave no times".into());
            return self.place(process, TimeRange::instant(self.enqueued), Status::Unfinished, Args::NONE);
        };
        let mut args = Args::NONE;
        let raw = [
            ("device_queued_ns", queued),
            ("device_submit_ns", submitted),
            ("device_start_ns", started),
            ("device_end_ns", ended),
        ];
        for (key, time) in raw {
            args.push(process.builder.intern(key), time);
        }
        self.place(process, TimeRange::new(clock.convert(started), clock.convert(ended)), Status::Finished, args);
    }

    fn place(&self, process: &mut Process<'_>, range: TimeRange, status: Status, mut args: Args) {
        if self.bytes > 0 {
            args.push(process.builder.intern("bytes"), self.bytes);
        }
        let label = process.builder.label(self.label.with_status(status));
        let command = process.builder.span(self.queue, label, range, &args);
        self.call.into_iter().for_each(|call| process.builder.link(call, command));
    }
}
