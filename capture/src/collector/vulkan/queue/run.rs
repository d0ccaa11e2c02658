//! One run of some command buffers, which use no query twice, and the way of its results to the host.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::couriers::{self, Courier, Couriers};
use crate::collector::vulkan::abi::*;
use crate::collector::vulkan::device::Delivery;
use crate::collector::vulkan::driver::{Driver, Scope, call};
use crate::collector::vulkan::queries::{PAGE_WORDS, Query, Supplies};
use crate::collector::vulkan::record::recording::{Recording, Segment};
use crate::journal::layout::NONE;

/// What a word of the results holds until the driver writes it.
pub const MISSING: u64 = u64::MAX;

enum Route {
    /// There are no results, or no way to get them.
    None,
    Courier(Courier),
    Host,
}

/// The call that submits a run.
#[derive(Clone, Copy)]
pub struct SubmitCall {
    /// [`NONE`] while the recording is paused. Its queries must be reset all the same, and its labels followed.
    pub correlation: u64,
    /// The monotonic time just before it.
    pub time: u64,
}

impl SubmitCall {
    pub fn is_recorded(self) -> bool {
        self.correlation != NONE
    }
}

pub struct Run {
    pub recordings: Vec<Arc<Recording>>,
    pub call: SubmitCall,
    route: Route,
}

impl Run {
    pub fn new(call: SubmitCall) -> Self {
        Self { recordings: Vec::new(), call, route: Route::None }
    }

    fn segments(&self) -> impl Iterator<Item = &Segment> {
        self.recordings.iter().flat_map(|recording| &recording.segments)
    }

    pub fn pieces(&self) -> u64 {
        self.recordings.iter().map(|recording| recording.tally.listed).sum()
    }

    /// Notes that its queries are in use. Returns whether another queue is using some of them too.
    pub fn claim(&self, queue: u64) -> bool {
        let claim = |segment: &Segment| {
            let is_from_other = segment.block.queue.swap(queue, Relaxed) != queue;
            (segment.block.runs.fetch_add(1, Relaxed) > 0) && is_from_other
        };
        self.segments().map(claim).filter(|&is_shared| is_shared).count() > 0
    }

    /// Has its queries reset. Returns the command buffers that must go before and after it, if any.
    pub fn prepare(
        &mut self,
        delivery: Delivery,
        supplies: &Supplies,
        couriers: &mut Couriers,
    ) -> Option<[Dispatchable; 2]> {
        self.segments().next()?;
        let driver = &supplies.driver;
        let Delivery::Copied { has_rivals } = delivery else {
            let host = driver.host_reset?;
            for segment in self.segments() {
                let Query { pool, index } = *segment.block.first;
                // SAFETY: its command buffer is not simultaneous, so its last run is over.
                unsafe { (host.reset)(driver.device, pool, index, segment.used) };
            }
            if self.call.is_recorded() {
                self.route = Route::Host;
            }
            return None;
        };
        let mut courier = couriers.lend(supplies)?;
        if self.load(&mut courier, supplies, has_rivals).is_none() {
            couriers.take_back(Some(courier));
            return None;
        }
        let around = [courier.before, courier.after];
        self.route = Route::Courier(courier);
        Some(around)
    }

    fn load(&self, courier: &mut Courier, supplies: &Supplies, has_rivals: bool) -> Option<()> {
        let driver = &supplies.driver;
        for _ in self.segments().filter(|_| self.call.is_recorded()) {
            let page = supplies.page()?;
            // SAFETY: the page has just been lent.
            unsafe { page.words() }.fill(MISSING);
            courier.pages.push(page);
        }
        let live = self.segments().filter(|segment| segment.saved.is_none());
        couriers::record(driver, courier.before, || live.for_each(|segment| segment.reset(driver, courier.before)))?;
        couriers::record(driver, courier.after, || {
            if self.call.is_recorded() {
                self.copy_out(driver, courier, has_rivals);
            }
            call!(driver, set_event(courier.after, courier.event, stage::TRANSFER));
        })
    }

    fn copy_out(&self, driver: &Driver, Courier { after, pages, .. }: &Courier, has_rivals: bool) {
        // Another queue could reset a query just before it is copied. A copy that waited for it might wait for ever.
        let waits = !(has_rivals && self.recordings.iter().any(|recording| recording.may_repeat));
        if !waits {
            driver.barrier(*after, Scope::ALL, Scope::COPIES);
        }
        // Results that were put aside are written by a copy before these, and again by one after them.
        let has_saved = self.segments().any(|segment| segment.saved.is_some());
        let order_saved = || has_saved.then(|| driver.barrier(*after, Scope::COPIES, Scope::COPIES));
        order_saved();
        self.segments().zip(pages).for_each(|(segment, page)| segment.copy(driver, *after, **page, waits));
        order_saved();
        driver.barrier(*after, Scope::COPIES, Scope::HOST);
    }

    /// Fills `results` with a page for each segment, if it has any, or returns false if the run is not over.
    pub fn read(&self, driver: &Driver, results: &mut Vec<u64>) -> bool {
        results.clear();
        match &self.route {
            Route::None => true,
            Route::Courier(courier) => {
                let is_over = call!(driver, get_event(driver.device, courier.event)) == EVENT_SET;
                // SAFETY: the event comes after the copies.
                let pages = courier.pages.iter().filter(|_| is_over).map(|page| unsafe { page.words() });
                pages.for_each(|words| results.extend_from_slice(words));
                is_over
            }
            Route::Host => self.segments().all(|segment| {
                let Query { pool, index } = *segment.block.first;
                let mut page = [MISSING; PAGE_WORDS];
                let bytes = size_of_val(&page);
                let words = page.as_mut_ptr();
                let status = call!(
                    driver,
                    get_results(driver.device, pool, index, segment.used, bytes, words, 8, RESULTS_OF_64_BITS)
                );
                results.extend(page);
                status == SUCCESS
            }),
        }
    }

    pub fn finish(self) -> Option<Courier> {
        self.segments().for_each(|segment| _ = segment.block.runs.fetch_sub(1, Relaxed));
        match self.route {
            Route::Courier(courier) => Some(courier),
            Route::None | Route::Host => None,
        }
    }
}
