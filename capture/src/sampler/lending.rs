//! Lends a GPU's counters for a turn of stall sampling, which needs the same hardware.

use std::time::Duration;

use super::{Pace, Run};

/// A sampler's hold on hardware that a turn needs. Drop it once that hardware is free.
pub struct Hold<'a>(&'a Run);

/// The samplers take their hardware back when it is dropped.
pub struct Loan<'a>(&'a Run);

/// Why a holder's pause ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Woken {
    OnTime,
    ToLend,
    ToChangePace,
    RunIsOver,
}

impl Run {
    /// For a sampler that has the hardware already.
    pub fn hold_counters(&self) -> Hold<'_> {
        self.update(|state| state.holders += 1);
        Hold(self)
    }

    /// Waits for the loan to end. `None` if the run ends first.
    pub fn hold_counters_again(&self) -> Option<Hold<'_>> {
        loop {
            if self.wait(Duration::MAX, |state| state.over || !state.is_lending).over {
                return None;
            }
            let hold = self.hold_counters();
            // Another loan may have begun, and has not waited for this hold.
            if hold.pause(Duration::ZERO) != Woken::ToLend {
                return Some(hold);
            }
        }
    }

    /// Waits until every holder has let go.
    pub fn borrow_counters(&self) -> Loan<'_> {
        self.update(|state| state.is_lending = true);
        self.wait(Duration::MAX, |state| state.over || state.holders == 0);
        Loan(self)
    }
}

impl Hold<'_> {
    pub fn pause(&self, time: Duration) -> Woken {
        self.pause_while(time, |_| true)
    }

    /// The finest that this recorder or any that it serves wants.
    pub fn pace(&self) -> Pace {
        self.0.state().gpu_pace()
    }

    pub fn pause_while(&self, time: Duration, suits: impl Fn(Pace) -> bool) -> Woken {
        match self.0.wait(time, |state| state.over || state.is_lending || !suits(state.gpu_pace())) {
            state if state.over => Woken::RunIsOver,
            state if state.is_lending => Woken::ToLend,
            state if !suits(state.gpu_pace()) => Woken::ToChangePace,
            _ => Woken::OnTime,
        }
    }
}

impl Drop for Hold<'_> {
    fn drop(&mut self) {
        self.0.update(|state| state.holders -= 1);
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        self.0.update(|state| state.is_lending = false);
    }
}
