//! How far a row's fitted count may be from the truth.
//!
//! The replicates show only noise, which shrinks as launches repeat. Against Nsight Compute most of the error is a bias
//! that comes with every launch. The constants that bound it were set on the runs in `docs/benchmarks.md`.

use super::Accrual;
use super::solve::{LANES, Lanes};

/// Student's t for 95 %, with the replicates' degrees of freedom.
const T_95: f64 = 2.13;
/// Counts cross a launch's ends, by up to what the GPU counts in this long.
const BLUR_NANOS: f64 = 2_250.0;
const DELAYED_BLUR_NANOS: f64 = 6_000.0;
/// The bias that remains, as a share of the count.
const BIAS: f64 = 0.06;

/// Sums over a row's launches, for one counter.
#[derive(Default)]
pub(super) struct Doubt {
    /// Of launches around their kinds' rates.
    pub variance: f64,
    /// The whole GPU's counts per nanosecond at a launch's ends.
    pub end_rates: f64,
    /// How much more each replicate gives the row.
    deviations: Lanes,
}

impl Doubt {
    pub fn add_deviations(&mut self, per_nanosecond: &Lanes, nanos: f64) {
        self.deviations.iter_mut().zip(per_nanosecond).for_each(|(sum, deviation)| *sum += deviation * nanos);
    }

    /// Half the width of the 95 % interval around `count`.
    pub fn margin(&self, count: f64, accrual: Accrual) -> f64 {
        let squares: f64 = self.deviations.iter().map(|deviation| deviation * deviation).sum();
        let noise = T_95 * (self.variance + squares / (LANES - 1) as f64).sqrt();
        let blur_nanos = match accrual {
            Accrual::WithWork => BLUR_NANOS,
            Accrual::Delayed => DELAYED_BLUR_NANOS,
            Accrual::Clock => 0.0,
        };
        noise.hypot(self.end_rates * blur_nanos).hypot(BIAS * count)
    }
}
