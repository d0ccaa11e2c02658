//! The rules, one to a file. A new one needs a [`Code`], a line in [`ALL`], and its words in `view/findings/`.

mod allocation_in_loop;
mod exposed_communication;
mod frequent_syncs;
mod fusable_kernels;
mod host_work;
mod launch_bound;
mod layout_conversions;
mod low_occupancy;
mod pageable_copies;
mod pipeline_builds;
mod slow_rank;
mod tensor_cores_unused;
mod throttled;
mod too_few_blocks;
mod waiting_for_input;

use kernscope_formats::TrackId;

pub(super) use self::pipeline_builds::hitches;
pub use self::throttled::Throttle;
use super::scene::Scene;
use super::suspect::Case;
use crate::analysis::replay::Input;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    WaitingForInput,
    HostWork,
    LaunchBound,
    FrequentSyncs,
    PageableCopies,
    AllocationInLoop,
    TensorCoresUnused,
    FusableKernels,
    LayoutConversions,
    TooFewBlocks,
    LowOccupancy,
    ExposedCommunication,
    SlowRank,
    Throttled,
    PipelineBuilds,
}

/// What a rule knows beyond the count and the time of its occurrences. Shares are in percent, rates in bytes a second,
/// and amounts are for one step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Detail {
    WaitingForInput {
        input: Input,
    },
    HostWork {
        is_seen: bool,
    },
    LaunchBound {
        outrun: f64,
    },
    FrequentSyncs,
    PageableCopies {
        bytes: f64,
        rate: f64,
        link: f64,
        is_stated: bool,
    },
    AllocationInLoop,
    TensorCoresUnused {
        speedup: f64,
    },
    FusableKernels {
        chains: f64,
    },
    LayoutConversions,
    TooFewBlocks {
        blocks: u64,
        cores: u64,
    },
    LowOccupancy {
        occupancy: f64,
        is_measured: bool,
    },
    ExposedCommunication,
    SlowRank {
        rank: TrackId,
        waiting: f64,
    },
    Throttled {
        by: Throttle,
        share: f64,
        clock: f64,
        peak_clock: f64,
    },
    PipelineBuilds,
    /// Its amounts are for the whole range.
    Hitches {
        steps: u64,
        building: f64,
        worst: f64,
        usual: f64,
    },
}

/// What a run lacks for a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Need {
    TimedWork,
    Calls,
    HostSamples,
    Steps,
    CopyDetails,
    KnownGpu,
    LaunchShapes,
    Occupancy,
    OtherRanks,
    Clocks,
}

/// `Ok(None)` means that the rule looked, and found nothing.
type Check = Result<Option<Case>, Need>;

pub(super) struct Rule {
    pub code: Code,
    pub check: fn(&Scene<'_>) -> Check,
}

/// Of two that would save the same time, the earlier is credited with it.
pub(super) const ALL: [Rule; 15] = [
    Rule { code: Code::WaitingForInput, check: waiting_for_input::check },
    Rule { code: Code::HostWork, check: host_work::check },
    Rule { code: Code::AllocationInLoop, check: allocation_in_loop::check },
    Rule { code: Code::PipelineBuilds, check: pipeline_builds::check },
    Rule { code: Code::PageableCopies, check: pageable_copies::check },
    Rule { code: Code::FrequentSyncs, check: frequent_syncs::check },
    Rule { code: Code::LaunchBound, check: launch_bound::check },
    Rule { code: Code::TensorCoresUnused, check: tensor_cores_unused::check },
    Rule { code: Code::FusableKernels, check: fusable_kernels::check },
    Rule { code: Code::LayoutConversions, check: layout_conversions::check },
    Rule { code: Code::TooFewBlocks, check: too_few_blocks::check },
    Rule { code: Code::LowOccupancy, check: low_occupancy::check },
    Rule { code: Code::SlowRank, check: slow_rank::check },
    Rule { code: Code::ExposedCommunication, check: exposed_communication::check },
    Rule { code: Code::Throttled, check: throttled::check },
];
