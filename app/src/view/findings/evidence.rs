//! The figures behind a finding.

use kernscope_formats::Device;

use crate::analysis::Run;
use crate::analysis::findings::{Detail, Evidence, Replayed};
use crate::view::topics::vendors_core;
use crate::view::units::{self, counted, percent, time, value};

/// Such as "62 waits", "2.5 waits" or "1 wait every 8 steps".
fn about(count: f64, singular: &str, plural: &str) -> String {
    match count.round() {
        _ if count > 0.0 && count <= 0.5 => format!("1 {singular} every {:.0} steps", count.recip()),
        whole if count < 10.0 && (count - whole).abs() > 0.25 => format!("{count:.1} {plural}"),
        1.0 => format!("1 {singular}"),
        whole => format!("{} {plural}", units::count(whole as u64)),
    }
}

pub(super) fn sentence(run: &Run, evidence: &Evidence, replayed: &Replayed) -> String {
    let when = if replayed.window.steps.is_some() { "In a step" } else { "In all" };
    let total = time(evidence.nanos);
    let count = |singular, plural| about(evidence.count, singular, plural);
    let launches = count("launch", "launches");
    let figures = match evidence.detail {
        Detail::WaitingForInput { .. } => format!("the host waits {total} for its input"),
        Detail::HostWork { is_seen: true } => {
            format!("the host computes for {total} without a launch, in {}", count("stretch", "stretches"))
        }
        Detail::HostWork { is_seen: false } => {
            format!("nothing is launched for {total}, in {}. The cause was not recorded", count("stretch", "stretches"))
        }
        Detail::LaunchBound { outrun } => format!(
            "the host spends {total} on {launches}, or {} on each. For {} of them, that is longer than the work runs",
            time(evidence.nanos / evidence.count),
            percent(outrun),
        ),
        Detail::FrequentSyncs => {
            format!("{total} go to {} for the GPU, after which its queue is empty", count("wait", "waits"))
        }
        Detail::PageableCopies { bytes, rate, link, is_stated } => format!(
            "{total} go to {}, moving {} at {}. From pinned memory, about {} is expected{}",
            count("copy", "copies"),
            value(bytes, "B"),
            value(rate, "B/s"),
            value(link, "B/s"),
            if is_stated { "" } else { ". The run does not say which memory is pinned" },
        ),
        Detail::AllocationInLoop => {
            format!("the host spends {total} in {} to allocate or free", count("call", "calls"))
        }
        Detail::TensorCoresUnused { speedup } => format!(
            "{total} go to {launches} of matrix kernels in plain FP32. TF32 is taken to be {speedup:.1} times as fast"
        ),
        Detail::FusableKernels { chains } => {
            format!("{total} go to {launches} of elementwise kernels, in {}", about(chains, "chain", "chains"))
        }
        Detail::LayoutConversions => format!("{total} go to {launches} of kernels that change a type or a layout"),
        Detail::TooFewBlocks { blocks, cores } => {
            format!(
                "{total} go to {launches} of only {}, on a GPU with {}{}",
                counted(blocks, "block"),
                counted(cores, "core"),
                vendors_core(run.trace.devices().iter().find_map(Device::maker)),
            )
        }
        Detail::LowOccupancy { occupancy, is_measured } => format!(
            "{total} go to {launches} with {} occupancy of {}",
            if is_measured { "a measured" } else { "a theoretical" },
            percent(occupancy),
        ),
        Detail::ExposedCommunication => format!("{total} go to {}", count("collective", "collectives")),
        Detail::SlowRank { rank, waiting } => format!(
            "{total} go to {}, and {} of that is a wait for {}",
            count("collective", "collectives"),
            percent(waiting),
            run.trace.track_path(rank),
        ),
        Detail::Throttled { share, clock, peak_clock, .. } => format!(
            "kernels run for {total} at {} of a possible {}. The clock is held down for {} of the time",
            value(clock, "Hz"),
            value(peak_clock, "Hz"),
            percent(share),
        ),
        Detail::PipelineBuilds => format!("the host spends {total} in {} to build them", count("call", "calls")),
        Detail::Hitches { steps, building, worst, usual } => {
            let [building, worst, usual] = [building, worst, usual].map(time);
            let steps = counted(steps, "step");
            return format!("Builds take {building} in {steps}. The worst lasts {worst}, against a median of {usual}.");
        }
    };
    format!("{when}, {figures}.")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_rare_cause_is_counted_in_steps() {
        let counts = [0.125, 0.7, 1.11, 2.5, 61.6].map(|count| super::about(count, "wait", "waits"));
        assert_eq!(counts, ["1 wait every 8 steps", "0.7 waits", "1 wait", "2.5 waits", "62 waits"]);
    }
}
