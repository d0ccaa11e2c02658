//! Opens the turns in which collectors sample stalls. The GPU cannot sample its counters meanwhile, so they pause.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Run, Sampler, Sink};
use crate::Stalls;
use crate::collector::control::Control;

const POLL: Duration = Duration::from_millis(2);
/// A short program gets a turn too. The rests then grow to [`Stalls::rest`].
const FIRST_REST: Duration = Duration::from_millis(250);
const REST_GROWTH: u32 = 4;
/// Every collector has seen a turn that was open for this long.
const TIME_TO_JOIN: Duration = Duration::from_millis(50);
/// A process that is still in a turn this long after its end is taken for killed.
const OVERTIME: Duration = Duration::from_secs(10);

impl Stalls {
    pub(crate) fn are_alone(&self) -> bool {
        self.rest.is_zero()
    }
}

pub struct StallTurns {
    control: Arc<Control>,
    stalls: Stalls,
}

impl StallTurns {
    /// Collectors that start from now on take its turns.
    pub fn new(control: Arc<Control>, stalls: Stalls) -> Self {
        control.set_turn_length(stalls.turn);
        control.set_stalls_alone(stalls.are_alone());
        Self { control, stalls }
    }

    /// A turn would be wasted on a program that is not using the GPU, or is not being recorded.
    fn await_launch(&self, run: &Run) -> Option<()> {
        while !self.control.take_launch() || self.control.paused_since().is_some() {
            run.pause(POLL).then_some(())?;
        }
        Some(())
    }

    fn give_turn(&self, number: u32, run: &Run) {
        let _loan = run.borrow_counters();
        self.control.open_turn(number);
        let opened = Instant::now();
        let mut pause = TIME_TO_JOIN;
        while run.pause(pause) && !self.control.close_turn_if_empty(number) {
            if opened.elapsed() > self.stalls.turn.saturating_add(OVERTIME) {
                break;
            }
            pause = POLL;
        }
        self.control.close_turn();
    }

    /// `None` if the run ends first.
    fn give_turns(&self, run: &Run) -> Option<()> {
        let mut rest = FIRST_REST.min(self.stalls.rest);
        self.await_launch(run)?;
        for number in 1..=self.stalls.most_turns.unwrap_or(u32::MAX) {
            if !rest.is_zero() {
                run.pause(rest).then_some(())?;
                self.control.take_launch();
            }
            if number > 1 || !rest.is_zero() {
                self.await_launch(run)?;
            }
            self.give_turn(number, run);
            rest = rest.saturating_mul(REST_GROWTH).min(self.stalls.rest);
        }
        Some(())
    }
}

impl Sampler for StallTurns {
    fn sample(self: Box<Self>, run: &Run, _: &Sink) {
        self.give_turns(run);
        self.control.set_stalls_alone(false);
    }
}
