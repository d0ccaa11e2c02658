//! Kernels against the two ceilings of their GPU. The sampled counters give instructions, not operations.

use kernscope_formats::GroupId;

use super::Run;
use super::report::Report;

/// An SM has four schedulers, and each issues one warp instruction a cycle.
const ISSUE_SLOTS: f64 = 4.0;

#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub group: GroupId,
    /// Powers of ten: instructions per byte, and instructions per second.
    pub at: [f64; 2],
    /// Of all kernel time, from 0 to 1.
    pub share: f64,
}

#[derive(Clone, Debug)]
pub struct Roofline {
    /// The most time first.
    pub points: Vec<Point>,
    /// The roof from left to right, in powers of ten.
    pub roof: [[f64; 2]; 3],
}

impl Roofline {
    /// `report` is by kernel. The error says what the run lacks.
    pub fn new(run: &Run, report: &Report) -> Result<Self, String> {
        let (intensity, rate) =
            (run.quantities.require("roofline.intensity")?, run.quantities.require("roofline.rate")?);
        let constant = |name| {
            run.quantities
                .constant(name)
                .ok_or(format!("a roofline needs the device's {name}: name the GPU with --gpu"))
        };
        let (peak, bandwidth) =
            ((ISSUE_SLOTS * constant("cores")? * constant("core_clock")?).log10(), constant("peak_bandwidth")?.log10());
        let whole = report.whole(run);
        let points = report.rows.iter().filter_map(|row| {
            let at = [row.values.get(intensity)?.value?.log10(), row.values.get(rate)?.value?.log10()];
            // Under a millionth of the peak, a kernel's counts are only noise.
            (at[0].is_finite() && at[1] > peak - 6.0).then_some(Point {
                group: row.group,
                at,
                share: row.timing.total as f64 / whole,
            })
        });
        let (points, ridge): (Vec<Point>, _) = (points.collect(), peak - bandwidth);
        let (left, right) = points
            .iter()
            .fold((ridge - 1.0, ridge + 1.0), |(left, right), point| (point.at[0].min(left), point.at[0].max(right)));
        let (left, right) = ((left - 0.2).floor(), (right + 0.2).ceil());
        Ok(Self { points, roof: [[left, left + bandwidth], [ridge, peak], [right, peak]] })
    }
}
