//! Earlier views, to go back to.

use kernscope_formats::TimeRange;

/// Changes closer together than this many seconds are one gesture.
const PAUSE: f64 = 0.6;
const LONGEST: usize = 200;

#[derive(Default)]
pub struct History {
    earlier: Vec<TimeRange>,
    later: Vec<TimeRange>,
    current: Option<TimeRange>,
    /// When the gesture that is under way last changed the view.
    gesture: Option<f64>,
    is_jumping: bool,
}

impl History {
    /// The next change stands alone, however soon it comes.
    pub fn expect_jump(&mut self) {
        self.is_jumping = true;
    }

    /// Called after every frame.
    pub fn note(&mut self, view: TimeRange, now: f64) {
        let is_jump = std::mem::take(&mut self.is_jumping);
        let Some(before) = self.current.replace(view).filter(|&before| before != view) else { return };
        if is_jump || self.gesture.is_none_or(|last| now - last > PAUSE) {
            self.earlier.drain(..self.earlier.len().saturating_sub(LONGEST));
            self.earlier.push(before);
            self.later.clear();
        }
        self.gesture = (!is_jump).then_some(now);
    }

    /// For a change that the user did not make.
    pub fn pass_over(&mut self, view: TimeRange) {
        self.current = Some(view);
    }

    pub fn step(&mut self, forward: bool) -> Option<TimeRange> {
        let (from, to) =
            if forward { (&mut self.later, &mut self.earlier) } else { (&mut self.earlier, &mut self.later) };
        let view = from.pop()?;
        to.extend(self.current.replace(view));
        self.gesture = None;
        Some(view)
    }
}
