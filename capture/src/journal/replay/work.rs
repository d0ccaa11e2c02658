//! Any API's calls and GPU work, linked by their correlation ids.

use foldhash::HashMap;
use kernscope_formats::{
    Anchor, Args, CounterId, DeviceId, Kind, Label, LinkKey, LinkRole, Memory, Nanos, Route, Shape, SpanHandle, Status,
    StrId, TimeRange, TrackId,
};

use super::Process;
use super::definitions::Api;
use super::queued::Queued;
use super::tracks::QueueKey;
use crate::journal::layout::*;
use crate::journal::reader::Event;

/// A piece of work, but for its times.
struct Described {
    api: u16,
    queue: TrackId,
    label: Label,
    record: Work,
}

struct Pending {
    work: Described,
    submitted: Nanos,
}

#[derive(Default)]
pub(super) struct GpuWork {
    /// By API and correlation id.
    pending: HashMap<(u16, u64), Pending>,
    /// Those of the span at hand.
    args: Args,
    queued: Queued,
    /// The work that a writer's next values are for.
    latest: Option<Latest>,
    /// Those that are measured for each span, by their devices and names. Each queue defines its own.
    counters: HashMap<(Option<DeviceId>, String), CounterId>,
}

#[derive(Clone, Copy)]
struct Latest {
    span: SpanHandle,
    /// As its record has it.
    start: u64,
}

impl GpuWork {
    pub fn replay(&mut self, process: &mut Process<'_>, event: &Event) {
        let api = event.subject.domain;
        match event.record {
            Record::ApiCall(call) => place_call(process, event, call),
            Record::Work(record) if record.axis == axis::PENDING => {
                let pending =
                    Pending { work: describe(process, event, record), submitted: process.place(record.start) };
                self.pending.insert((api, record.correlation), pending);
            }
            Record::Work(record) => self.add(process, event, record),
            Record::RenderPass(pass) => self.add_pass(process, event, pass),
            Record::QueueTask(task) => place_task(process, event, task),
            Record::WorkValue(value) => _ = self.add_value(process, event.subject.name, value),
            Record::WorkQueued(queued) => self.queued.add(process, api, queued),
            Record::WorkSettled(settled) => self.queued.settle(api, settled),
            Record::WorkTimes(times) => {
                if let Some(pending) = self.pending.remove(&(api, times.correlation)) {
                    self.complete(process, &pending, times);
                }
            }
            _ => {}
        }
    }

    #[inline(always)]
    fn add(&mut self, process: &mut Process<'_>, event: &Event, record: Work) {
        let work = describe(process, event, record);
        let times = Times { axis: record.axis, start: record.start, end: record.end };
        if let Some((range, status)) = times.place(process, work.api, record.device) {
            self.place(process, &work, range, status);
        }
    }

    fn add_pass(&mut self, process: &mut Process<'_>, event: &Event, pass: RenderPass) {
        let RenderPass { device, queue, correlation, start, end, stack, width, height, attachments, draws } = pass;
        for (key, value) in [("width", width), ("height", height), ("attachments", attachments), ("draws", draws)] {
            self.args.push(process.builder.intern(key), value);
        }
        self.add(
            process,
            event,
            Work { device, queue, correlation, axis: axis::DEVICE, start, end, stack, ..Work::BLANK },
        );
        self.args.clear();
    }

    fn add_value(
        &mut self,
        process: &mut Process<'_>,
        number: u32,
        WorkValue { start, value }: WorkValue,
    ) -> Option<()> {
        let span = self.latest.filter(|latest| latest.start == start)?.span;
        let defined = process.definitions.counters.get(&number)?;
        let known = self.counters.entry((defined.device, defined.name.clone()));
        let counter = *known.or_insert_with(|| process.builder.counter(defined.clone()));
        process.builder.span_value(counter, span, value);
        Some(())
    }

    fn complete(&mut self, process: &mut Process<'_>, Pending { work, submitted }: &Pending, times: WorkTimes) {
        let range = times.are_known().then(|| process.place_on(times.axis, work.record.device, times.start, times.end));
        let Some(range) = range.flatten() else {
            let api = &process.definitions.api(work.api).name;
            process
                .builder
                .warn("commands_failed", 1, || format!("{api} commands failed, or their driver gave no times"));
            return self.place(process, work, TimeRange::instant(*submitted), Status::Unfinished);
        };
        if times.axis == axis::DEVICE {
            let raw = [
                ("device_queued_ns", times.queued),
                ("device_submit_ns", times.submitted),
                ("device_start_ns", times.start),
                ("device_end_ns", times.end),
            ];
            for (key, time) in raw.into_iter().filter(|&(_, time)| time != NONE) {
                self.args.push(process.builder.intern(key), time);
            }
        }
        match after_cut(process, range, Status::Finished) {
            Some((range, status)) => self.place(process, work, range, status),
            None => self.args.clear(),
        }
    }

    pub fn finish(mut self, process: &mut Process<'_>) {
        for Pending { work, submitted } in std::mem::take(&mut self.pending).into_values() {
            let api = &process.definitions.api(work.api).name;
            process.builder.warn("commands_unfinished", 1, || {
                format!("{api} commands never completed: they are drawn from their enqueue on")
            });
            self.place(process, &work, TimeRange::new(submitted, process.last), Status::Unfinished);
        }
        self.queued.finish(process);
    }

    fn place(&mut self, process: &mut Process<'_>, work: &Described, range: TimeRange, status: Status) {
        if let Some(halt) = process.halts.spoiling(range).filter(|_| status == Status::Finished) {
            if !halt.covers(range) {
                process.unrecorded(range);
            }
            self.latest = None;
            return self.args.clear();
        }
        let Work { graph, bytes, correlation, .. } = work.record;
        if graph != 0 {
            self.args.push(process.builder.intern("graph"), graph);
        }
        if work.label.kind != Kind::Kernel && bytes != NONE {
            self.args.push(process.builder.intern("bytes"), bytes);
        }
        let label = process.builder.label(work.label.with_status(status));
        let span = process.builder.span(work.queue, label, range, &self.args);
        self.args.clear();
        self.latest = Some(Latest { span, start: work.record.start });
        if let Some(key) = link_key(process.definitions.api(work.api), correlation) {
            process.builder.link_end(key, LinkRole::To, range.start, Anchor::Span(span));
        }
    }
}

/// The times in a call's or a piece of work's own record.
struct Times {
    axis: u64,
    start: u64,
    end: u64,
}

impl Times {
    /// `None` if it ended before the cut, or has no times. That is counted as a loss.
    #[inline]
    fn place(self, process: &mut Process<'_>, api: u16, device: u64) -> Option<(TimeRange, Status)> {
        let Self { axis, start, end } = self;
        let range = (start != 0).then(|| process.place_on(axis, device, start, end.max(start))).flatten();
        if range.is_none() {
            let api = process.definitions.api(api);
            process.builder.warn(&api.warning_code("work_untimed"), 1, || {
                format!("{} work had not run when the program ended, and has no times", api.name)
            });
        }
        after_cut(process, range?, if end < start { Status::Unfinished } else { Status::Finished })
    }
}

#[inline]
fn after_cut(process: &Process<'_>, range: TimeRange, status: Status) -> Option<(TimeRange, Status)> {
    if range.start >= process.since {
        return Some((range, status));
    }
    (range.end > process.since).then(|| (TimeRange::new(process.since, range.end), Status::Unfinished))
}

fn place_call(process: &mut Process<'_>, event: &Event, call: ApiCall) {
    let ApiCall { axis, start, end, tid, correlation, stack } = call;
    let track = if tid == NONE { process.writer_track(event.writer) } else { process.thread_track(tid) };
    let Some(track) = track else { return };
    let Some((range, status)) = Times { axis, start, end }.place(process, event.subject.domain, NONE) else { return };
    let api = process.definitions.api(event.subject.domain);
    let label = Label::new(name(process, event), Kind::Call).with_category(api.category).with_status(status);
    let stack = process.definitions.stacks.get(stack, process.builder);
    let label = process.builder.label(label.with_stack(stack));
    let span = process.builder.span(track, label, range, &Args::NONE);
    if let Some(key) = link_key(api, correlation) {
        process.builder.link_end(key, LinkRole::From, range.start, Anchor::Span(span));
    }
}

fn place_task(process: &mut Process<'_>, event: &Event, QueueTask { device, queue, start, end }: QueueTask) {
    let api = event.subject.domain;
    let Some((range, status)) = Times { axis: axis::DEVICE, start, end }.place(process, api, device) else { return };
    let track = process.label_track(QueueKey { api, device: device as u32, number: queue });
    let label = Label::new(name(process, event), Kind::Task).with_category(process.definitions.api(api).category);
    let label = process.builder.label(label.with_status(status));
    process.builder.span(track, label, range, &Args::NONE);
}

fn link_key(api: &Api, correlation: u64) -> Option<LinkKey> {
    (correlation != NONE).then_some(LinkKey { scope: api.link_scope, id: correlation })
}

#[inline]
fn name(process: &mut Process<'_>, event: &Event) -> StrId {
    match event.subject.name {
        INLINE => process.builder.intern(&event.texts.get(0)),
        defined => process.definitions.names.get(&defined).copied().unwrap_or_default(),
    }
}

#[inline(always)]
fn describe(process: &mut Process<'_>, event: &Event, record: Work) -> Described {
    let number = event.subject.domain;
    let api = process.definitions.api(number);
    let name = name(process, event);
    let label = match record.kind {
        work::COPY => Label::new(name, Kind::Copy).with_route(route(record.route)),
        work::FILL => Label::new(name, Kind::Fill),
        _ => Label::new(name, Kind::Kernel).with_shape(shape(&record, api)),
    };
    let queue = process.queue_track(QueueKey { api: number, device: record.device as u32, number: record.queue });
    let stack = process.definitions.stacks.get(record.stack, process.builder);
    Described { api: number, queue, label: label.with_category(api.category).with_stack(stack), record }
}

fn route(route: u64) -> Route {
    let [from, to] = (route as u16).to_le_bytes().map(|kind| match kind {
        memory::HOST => Memory::Host,
        memory::PAGEABLE => Memory::Pageable,
        memory::PINNED => Memory::Pinned,
        memory::DEVICE => Memory::Device,
        memory::MANAGED => Memory::Managed,
        _ => Memory::Unknown,
    });
    Route { from, to }
}

fn shape(kernel: &Work, api: &Api) -> Shape {
    let sizes = |sizes: [u64; 3]| Some(sizes).filter(|sizes| !sizes.contains(&0));
    let count = |count: u64| (count != NONE).then_some(count as u32);
    let whole = sizes([kernel.extent0, kernel.extent1, kernel.extent2]);
    let block = sizes([kernel.block0, kernel.block1, kernel.block2]);
    let shape = Shape {
        grid: whole,
        block: block.map(|block| block.map(|size| size as u32)),
        work_items: None,
        registers: count(kernel.registers),
        shared_bytes: count(kernel.bytes),
    };
    if api.extent == extent::BLOCKS {
        return shape;
    }
    let grid = whole.zip(block).map(|(items, block)| std::array::from_fn(|axis| items[axis].div_ceil(block[axis])));
    Shape { grid, work_items: whole, ..shape }
}
