//! Queues, and the work that is pending on them.
//!
//! Work is written down in the order of submission, by whichever thread next hears from the driver.

mod couriers;
pub mod labels;
mod run;
pub mod submit;
mod tasks;
mod timeline;

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use self::couriers::Couriers;
use self::run::Run;
use self::tasks::Level;
use self::timeline::Timeline;
use super::abi::Dispatchable;
use super::device::{Delivery, Device};
use crate::collector::lock;

enum Pending {
    Run(Run),
    BeginLabel(Arc<[u8]>),
    EndLabel,
}

pub struct Queue {
    pub handle: Dispatchable,
    /// Its number in the journal.
    number: u64,
    delivery: Option<Delivery>,
    state: Mutex<State>,
}

struct State {
    pending: VecDeque<Pending>,
    couriers: Couriers,
    timeline: Timeline,
    /// Those of the run at hand.
    results: Vec<u64>,
}

impl Queue {
    pub fn new(device: &Device, handle: Dispatchable, family: u32) -> Self {
        static NUMBERS: AtomicU64 = AtomicU64::new(0);
        let number = NUMBERS.fetch_add(1, Relaxed);
        let state = State {
            pending: VecDeque::new(),
            couriers: Couriers::new(family),
            timeline: Timeline::new(device.number, number),
            results: Vec::new(),
        };
        Self { handle, number, delivery: device.delivery(family), state: Mutex::new(state) }
    }

    /// Writes down its work, as far as that is over.
    pub fn settle(&self, device: &Device) {
        let State { pending, couriers, timeline, results } = &mut *lock(&self.state);
        loop {
            let is_over = |next: &mut Pending| match next {
                Pending::Run(run) => run.read(&device.supplies.driver, results),
                _ => true,
            };
            match pending.pop_front_if(is_over) {
                Some(Pending::Run(run)) => {
                    timeline.write(&run, results, &device.clock);
                    couriers.take_back(run.finish());
                }
                Some(Pending::BeginLabel(name)) => timeline.tasks.begin(Level::Queue, name),
                Some(Pending::EndLabel) => timeline.tasks.end(Level::Queue),
                None => return,
            }
        }
    }
}
