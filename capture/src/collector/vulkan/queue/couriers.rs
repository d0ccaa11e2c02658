//! The layer's own command buffers, which go around the program's to reset queries and to copy their results out.
//!
//! An event tells that the results are there. It is set before the program's own fence or semaphore is, but not that
//! the command buffer which set it is over. Only a fence tells that, so one is submitted now and then.

use crate::collector::vulkan::abi::*;
use crate::collector::vulkan::driver::{Driver, call};
use crate::collector::vulkan::queries::{Page, Supplies};
use crate::collector::vulkan::stock::Loan;

/// So many couriers share the cost of a fence.
const SPENT_FOR_A_FENCE: usize = 16;

pub struct Courier {
    pub before: Dispatchable,
    pub after: Dispatchable,
    pub event: Handle,
    pub pages: Vec<Loan<Page>>,
}

/// Those of one queue.
pub struct Couriers {
    family: u32,
    pool: Option<Handle>,
    fence: Option<Handle>,
    free: Vec<Courier>,
    /// Their results have been read.
    spent: Vec<Courier>,
    /// They are free once the fence is signalled.
    fenced: Vec<Courier>,
}

impl Couriers {
    pub fn new(family: u32) -> Self {
        Self { family, pool: None, fence: None, free: Vec::new(), spent: Vec::new(), fenced: Vec::new() }
    }

    /// Its event is not set, and it has no pages.
    pub fn lend(&mut self, supplies: &Supplies) -> Option<Courier> {
        let driver = &supplies.driver;
        if let Some(fence) = self.fence.filter(|_| self.free.is_empty() && !self.fenced.is_empty())
            && call!(driver, get_fence(driver.device, fence)) == SUCCESS
            && call!(driver, reset_fences(driver.device, 1, &fence)) == SUCCESS
        {
            self.free.append(&mut self.fenced);
        }
        let Some(mut courier) = self.free.pop() else { return self.make(supplies) };
        courier.pages.clear();
        (call!(driver, reset_event(driver.device, courier.event)) == SUCCESS).then_some(courier)
    }

    fn make(&mut self, supplies: &Supplies) -> Option<Courier> {
        let driver = &supplies.driver;
        let info = CommandPoolInfo { head: Head::new(kind::COMMAND_POOL), flags: RESETTABLE_POOL, family: self.family };
        self.pool = self
            .pool
            .or_else(|| supplies.make(driver.core.create_command_pool, &info, driver.core.destroy_command_pool));
        let info =
            CommandBuffersInfo { head: Head::new(kind::COMMAND_BUFFERS), pool: self.pool?, level: PRIMARY, count: 1 };
        let allocate = || {
            let mut made = Dispatchable::default();
            let status = call!(driver, allocate_commands(driver.device, &info, &mut made));
            (status == SUCCESS).then_some(made).inspect(|made| made.adopt(driver.device))
        };
        let info = Flags { head: Head::new(kind::EVENT), flags: 0 };
        let event = supplies.make(driver.core.create_event, &info, driver.core.destroy_event)?;
        Some(Courier { before: allocate()?, after: allocate()?, event, pages: Vec::new() })
    }

    pub fn take_back(&mut self, courier: Option<Courier>) {
        self.spent.extend(courier);
    }

    /// The fence that is to be submitted now, if one is due.
    pub fn due_fence(&mut self, supplies: &Supplies) -> Option<Handle> {
        if self.spent.len() < SPENT_FOR_A_FENCE || !self.fenced.is_empty() {
            return None;
        }
        let core = &supplies.driver.core;
        let info = Flags { head: Head::new(kind::FENCE), flags: 0 };
        self.fence = self.fence.or_else(|| supplies.make(core.create_fence, &info, core.destroy_fence));
        self.fence.inspect(|_| self.fenced.append(&mut self.spent))
    }

    /// That fence could not be submitted.
    pub fn unfence(&mut self) {
        self.spent.append(&mut self.fenced);
    }
}

/// Records one of a courier's command buffers anew.
pub fn record(driver: &Driver, commands: Dispatchable, fill: impl FnOnce()) -> Option<()> {
    let info = BeginInfo { head: Head::new(kind::BEGIN), usage: usage::ONCE, inheritance: std::ptr::null() };
    (call!(driver, begin(commands, &info)) == SUCCESS).then(fill)?;
    (call!(driver, end(commands)) == SUCCESS).then_some(())
}
