//! Decides how finely to sample: finely while the program does something new, and in short bursts while it repeats.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Run, Sampler, Sink};
use crate::collector::clock;
use crate::collector::control::{Control, News};

/// How long anything new is sampled finely.
const STRETCH: Duration = Duration::from_secs(5);
/// Work that follows so long a rest counts as new.
const IDLE_AFTER: Duration = Duration::from_millis(500);
const BURST: Duration = Duration::from_millis(100);
const BURST_EVERY: Duration = Duration::from_secs(5);
/// A program that is always new gets so many seconds of fine samples at once, and then this share of its time.
const MOST_ALLOWANCE: f64 = 30.0;
const ALLOWANCE_SHARE: f64 = 0.03;
/// By then the samplers have written what they took before a pause.
const MUTE_AFTER: Duration = Duration::from_millis(250);

/// How a GPU's counters are sampled, from the cheapest way to the dearest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Pace {
    Paused,
    Idle,
    Coarse,
    Fine,
}

impl Pace {
    pub const ALL: [Self; 4] = [Self::Paused, Self::Idle, Self::Coarse, Self::Fine];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Paces {
    pub gpu: Pace,
    /// The host's samplers take this many times their shortest periods.
    pub host_slowdown: u32,
}

impl Paces {
    const FINEST: Self = Self { gpu: Pace::Fine, host_slowdown: 1 };
    const PAUSED: Self = Self { gpu: Pace::Paused, host_slowdown: 50 };
    const REPEATING_SLOWDOWN: u32 = 5;
    const IDLE_SLOWDOWN: u32 = 10;
}

impl Default for Paces {
    fn default() -> Self {
        Self::FINEST
    }
}

/// Times are those of the monotonic clock, so that the bursts of all recorders on a node coincide.
struct Policy {
    updated: Duration,
    last_activity: Option<Duration>,
    new_until: Duration,
    /// In seconds. A stretch that has begun is never cut short, so this can fall below zero.
    allowance: f64,
}

impl Policy {
    fn new(now: Duration) -> Self {
        Self { updated: now, last_activity: None, new_until: now + STRETCH, allowance: MOST_ALLOWANCE }
    }

    fn is_busy(&self, now: Duration) -> bool {
        self.last_activity.is_some_and(|last| now < last + IDLE_AFTER)
    }

    fn update(&mut self, now: Duration, is_active: bool, is_new: bool) -> Paces {
        let elapsed = (now - self.updated).as_secs_f64();
        let was_spending = self.updated < self.new_until && self.is_busy(self.updated);
        let change = if was_spending { ALLOWANCE_SHARE - 1.0 } else { ALLOWANCE_SHARE };
        self.allowance = MOST_ALLOWANCE.min(self.allowance + change * elapsed);
        self.updated = now;
        if (is_new || (is_active && !self.is_busy(now))) && self.allowance > 0.0 {
            self.new_until = now + STRETCH;
        }
        if is_active {
            self.last_activity = Some(now);
        }
        let is_in_burst = now.as_nanos() % BURST_EVERY.as_nanos() < BURST.as_nanos();
        match (self.is_busy(now), now < self.new_until) {
            (true, true) => Paces::FINEST,
            (true, false) if is_in_burst => Paces { gpu: Pace::Fine, host_slowdown: Paces::REPEATING_SLOWDOWN },
            (true, false) => Paces { gpu: Pace::Coarse, host_slowdown: Paces::REPEATING_SLOWDOWN },
            (false, true) => Paces { gpu: Pace::Idle, host_slowdown: 1 },
            (false, false) => Paces { gpu: Pace::Idle, host_slowdown: Paces::IDLE_SLOWDOWN },
        }
    }
}

/// Follows the control page, and sets the run's paces.
pub struct Pacer {
    control: Arc<Control>,
    /// `None` if all is to be sampled finely.
    policy: Option<Policy>,
}

fn now() -> Duration {
    Duration::from_nanos(clock::monotonic())
}

impl Pacer {
    pub fn new(control: Arc<Control>, is_thinned: bool) -> Self {
        Self { control, policy: is_thinned.then(|| Policy::new(now())) }
    }

    /// A run that starts at the right pace.
    pub fn run(&mut self, sink: &Sink) -> Run {
        sink.set_muted(self.control.paused_since().is_some());
        Run::steered(self.control.clone(), self.decide(now(), false))
    }

    /// News is taken seldom, since the program makes a system call each time that it finds none.
    fn decide(&mut self, now: Duration, takes_news: bool) -> Paces {
        let hear = |news| if takes_news { self.control.take_news(news) } else { self.control.has_news(news) };
        let paces = self.policy.as_mut().map(|policy| policy.update(now, hear(News::Activity), hear(News::Novelty)));
        if self.control.paused_since().is_some() { Paces::PAUSED } else { paces.unwrap_or(Paces::FINEST) }
    }
}

impl Sampler for Pacer {
    fn sample(mut self: Box<Self>, run: &Run, sink: &Sink) {
        // Ticks lie on the grid of the bursts.
        let tick_of = |time: Duration| time.as_nanos() / BURST.as_nanos();
        let mut last_tick = 0;
        loop {
            let rings = self.control.rings();
            if run.is_over() {
                return;
            }
            let now = now();
            match self.control.paused_since() {
                Some(since) if now > Duration::from_nanos(since) + MUTE_AFTER => sink.set_muted(true),
                Some(_) => {}
                None => sink.set_muted(false),
            }
            if run.paces() == Paces::PAUSED && self.control.paused_since().is_none() {
                // Whoever starts a recording expects work.
                self.policy.iter_mut().for_each(|policy| _ = policy.update(now, true, true));
            }
            let paces = self.decide(now, tick_of(now) != last_tick);
            last_tick = tick_of(now);
            if paces != run.paces() {
                run.update(|state| state.paces = paces);
            }
            self.control.wait(rings, BURST - Duration::from_nanos((now.as_nanos() % BURST.as_nanos()) as u64));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The seconds at each of [`Pace::ALL`], for a program whose news at each tick is `(is_active, is_new)`.
    fn seconds_at_paces(seconds: u32, news: impl Fn(u32) -> (bool, bool)) -> [u32; 4] {
        let mut policy = Policy::new(Duration::ZERO);
        let mut ticks = [0; 4];
        for tick in 0..seconds * 10 {
            let (is_active, is_new) = news(tick);
            ticks[policy.update(BURST * tick, is_active, is_new).gpu as usize] += 1;
        }
        ticks.map(|ticks| ticks / 10)
    }

    #[test]
    fn a_loop_after_a_long_start_up_gets_its_first_stretch_and_then_bursts() {
        assert_eq!(seconds_at_paces(600, |_| (false, false)), [0, 600, 0, 0]);
        assert_eq!(seconds_at_paces(104, |tick| (tick >= 1000, false)), [0, 100, 0, 4]);
        assert_eq!(seconds_at_paces(605, |tick| (tick >= 1000, false)), [0, 100, 490, 15]);
    }

    #[test]
    fn a_new_kernel_in_mid_run_gets_a_stretch_of_its_own() {
        let [.., without] = seconds_at_paces(100, |_| (true, false));
        let [.., with] = seconds_at_paces(100, |tick| (true, tick == 500));
        assert_eq!(with - without, 5);
    }

    #[test]
    fn no_program_gets_more_than_a_twentieth_of_an_hour_and_its_first_allowance() {
        let always_new = |_| (true, true);
        let often_woken = |tick| (tick % 7 == 0, false);
        for [.., fine] in [seconds_at_paces(3600, always_new), seconds_at_paces(3600, often_woken)] {
            assert!((130..=180 + 35).contains(&fine), "{fine}");
        }
    }
}
