//! Submissions. The program's batches go on with couriers among their command buffers, and are otherwise unchanged.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::run::{Run, SubmitCall};
use super::{Pending, Queue};
use crate::collector::api::VULKAN;
use crate::collector::call::Call;
use crate::collector::vulkan::abi::*;
use crate::collector::vulkan::device::Device;
use crate::collector::vulkan::driver::call;
use crate::collector::vulkan::hooks::{self, forward};
use crate::collector::vulkan::losses::Loss;
use crate::collector::vulkan::record::buffers::CommandBuffer;
use crate::collector::vulkan::record::recording::{Recording, Tally};
use crate::collector::{clock, contained, lock, steering};
use crate::journal::layout::{INLINE, NANOS, NONE, WorkQueued};

/// A call's batches, as the driver is to get them.
struct Submission<'a, B: Batch> {
    device: &'a Device,
    queue: &'a Queue,
    call: SubmitCall,
    batches: Vec<B>,
    /// What those batches point to.
    lists: Vec<Vec<B::Entry>>,
    runs: Vec<Run>,
    tally: Tally,
    shared_pieces: u64,
}

impl<'a, B: Batch> Submission<'a, B> {
    fn new(device: &'a Device, queue: &'a Queue, correlation: u64, batches: &[B]) -> Self {
        let call = SubmitCall { correlation, time: clock::monotonic() };
        if call.is_recorded() {
            device.clock.calibrate(device.supplies.driver.device, call.time);
        }
        let mut submission = Self {
            device,
            queue,
            call,
            batches: Vec::new(),
            lists: Vec::new(),
            runs: Vec::new(),
            tally: Tally::default(),
            shared_pieces: 0,
        };
        batches.iter().for_each(|batch| submission.add(batch));
        submission
    }

    fn add(&mut self, batch: &B) {
        let companion = batch.companion();
        let mut entries = Vec::new();
        let mut run = Run::new(self.call);
        let mut run_start = 0;
        let mut is_suspended = false;
        for entry in batch.entries() {
            if let Some(mut recording) = CommandBuffer::recording(B::buffer(entry)) {
                if run.recordings.iter().any(|earlier| earlier.shares_queries(&recording)) {
                    if is_suspended || companion.is_some() {
                        recording = without_times(&recording);
                    } else {
                        let full = std::mem::replace(&mut run, Run::new(self.call));
                        self.add_run(full, &mut entries, run_start);
                        run_start = entries.len();
                    }
                }
                is_suspended = recording.ends_suspended.unwrap_or(is_suspended);
                self.tally += recording.tally;
                run.recordings.push(recording);
            }
            entries.push(*entry);
        }
        self.add_run(run, &mut entries, run_start);
        match (companion, &entries[..]) {
            _ if entries.len() == batch.entries().len() => self.batches.push(*batch),
            (Some(empty), [before, .., after]) => {
                let alone = |entry| empty.with(std::slice::from_ref(entry));
                self.batches.extend([alone(before), *batch, alone(after)]);
            }
            _ => self.batches.push(batch.with(&entries)),
        }
        self.lists.push(entries);
    }

    /// Its command buffers are those of `entries` from `start` on.
    fn add_run(&mut self, mut run: Run, entries: &mut Vec<B::Entry>, start: usize) {
        let is_empty = run.recordings.iter().all(|recording| recording.items.is_empty());
        let Some(delivery) = self.queue.delivery.filter(|_| !is_empty) else { return };
        if run.claim(self.queue.number) {
            self.shared_pieces += run.pieces();
        }
        let around = run.prepare(delivery, &self.device.supplies, &mut lock(&self.queue.state).couriers);
        if let Some([before, after]) = around {
            entries.insert(start, B::entry(before));
            entries.push(B::entry(after));
        }
        self.runs.push(run);
    }

    fn announce(&self) {
        Loss::NoTimestamps.count(self.tally.without_timestamps);
        Loss::NoStatistics.count(self.tally.without_statistics);
        Loss::DrawsNotTimed.count(self.tally.draws_not_timed);
        Loss::UnknownCommands.count(self.tally.unknown_commands);
        Loss::SharedByQueues.count(self.shared_pieces);
        if self.tally.listed > 0 {
            let SubmitCall { correlation, time } = self.call;
            VULKAN.write(INLINE, WorkQueued { time: time | NANOS, correlation, count: self.tally.listed });
        }
    }

    /// Comes once the driver has answered. A device that is lost may have run some of it.
    fn finish(self, status: Status) {
        let is_queued = status == SUCCESS || status == DEVICE_LOST;
        if is_queued && self.call.is_recorded() {
            self.announce();
        }
        let Self { device, queue, runs, .. } = self;
        if !is_queued {
            let couriers = &mut lock(&queue.state).couriers;
            return runs.into_iter().for_each(|run| couriers.take_back(run.finish()));
        }
        let mut state = lock(&queue.state);
        state.pending.extend(runs.into_iter().map(Pending::Run));
        let fence = state.couriers.due_fence(&device.supplies);
        drop(state);
        if fence.is_some_and(|fence| call!(device.supplies.driver, submit(queue.handle, 0, 0, fence)) != SUCCESS) {
            lock(&queue.state).couriers.unfence();
        }
        device.settle(status);
    }
}

/// For a second run that nothing can be put before.
fn without_times(recording: &Recording) -> Arc<Recording> {
    let mut untimed = Recording::default();
    untimed.append(recording, false);
    Arc::new(untimed)
}

unsafe fn submit_any<const SLOT: usize, B: Batch>(
    handle: Dispatchable,
    count: u32,
    first: *const B,
    fence: Handle,
) -> Status {
    static CORRELATIONS: AtomicU64 = AtomicU64::new(0);
    let correlation = if steering::is_paused() { NONE } else { CORRELATIONS.fetch_add(1, Relaxed) };
    let device = Device::of(handle);
    let queue = device.queue(handle);
    // SAFETY: the program's own list.
    let own = unsafe { list(first, count) };
    let submission = contained(|| {
        // The results of a command buffer's last run must be read before its queries are reset.
        device.settle(SUCCESS);
        Some(Submission::new(&device, queue.as_ref()?, correlation, own))
    });
    let batches = submission.as_ref().map_or(own, |submission| &submission.batches);
    let (call, status) = Call::time(|| forward!(device, handle, batches.len() as u32, batches.as_ptr(), fence));
    call.record(&VULKAN, hooks::name(SLOT), correlation);
    contained(|| submission.map(|submission| submission.finish(status)));
    status
}

pub unsafe extern "C" fn submit<const SLOT: usize>(
    queue: Dispatchable,
    count: u32,
    first: *const Submit,
    fence: Handle,
) -> Status {
    // SAFETY: the program's own arguments.
    unsafe { submit_any::<SLOT, _>(queue, count, first, fence) }
}

pub unsafe extern "C" fn submit2<const SLOT: usize>(
    queue: Dispatchable,
    count: u32,
    first: *const Submit2,
    fence: Handle,
) -> Status {
    // SAFETY: the program's own arguments.
    unsafe { submit_any::<SLOT, _>(queue, count, first, fence) }
}
