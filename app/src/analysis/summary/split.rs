//! A stretch of a GPU's time, with each instant counted once.

use kernscope_formats::{Group, Kind, Nanos, TimeRange, Union};

use crate::text::names::Needle;

/// Words in the kernels of NCCL, RCCL, oneCCL, MSCCL, NVSHMEM, DeepEP and vLLM's own all-reduce.
const COMMUNICATION: [&str; 7] = ["nccl", "rccl", "oneccl", "msccl", "nvshmem", "deep_ep", "cross_device_reduce"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Compute,
    Communication,
    Copy,
}

impl Activity {
    pub fn classifier() -> impl Fn(&Group<'_>) -> Self {
        let needles = COMMUNICATION.map(Needle::new);
        move |group| match group.kind {
            Kind::Kernel if needles.iter().any(|needle| needle.is_in(group.name)) => Self::Communication,
            Kind::Kernel => Self::Compute,
            _ => Self::Copy,
        }
    }
}

/// Compute hides communication, and both hide copies, so the first four add up to the whole.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Split {
    #[serde(rename = "compute_ns")]
    pub compute: Nanos,
    #[serde(rename = "communication_ns")]
    pub communication: Nanos,
    #[serde(rename = "copies_ns")]
    pub copies: Nanos,
    #[serde(rename = "idle_ns")]
    pub idle: Nanos,
    /// Communication that ran under compute.
    #[serde(rename = "hidden_communication_ns")]
    pub hidden_communication: Nanos,
}

impl Split {
    pub const NAMES: [&str; 4] = ["compute", "communication", "copies", "idle"];

    pub fn parts(self) -> [Nanos; 4] {
        [self.compute, self.communication, self.copies, self.idle]
    }

    pub fn whole(self) -> Nanos {
        self.parts().into_iter().sum()
    }

    /// In percent.
    pub fn share(self, nanos: Nanos) -> f64 {
        100.0 * nanos as f64 / self.whole().max(1) as f64
    }

    pub(super) fn mean(splits: impl Iterator<Item = Self> + Clone) -> Option<Self> {
        let count = Some(splits.clone().count() as i128).filter(|&count| count > 0)?;
        let mean = |part: fn(Self) -> Nanos| {
            (splits.clone().map(|split| i128::from(part(split))).sum::<i128>() / count) as Nanos
        };
        let (compute, communication, copies) =
            (mean(|split| split.compute), mean(|split| split.communication), mean(|split| split.copies));
        let idle = mean(Self::whole) - compute - communication - copies;
        Some(Self {
            compute,
            communication,
            copies,
            idle,
            hidden_communication: mean(|split| split.hidden_communication),
        })
    }
}

/// The time under compute; under any kernel; under any work; and under communication.
#[derive(Default)]
pub(super) struct Coverage([Union; 4]);

/// A time, and the coverage before it.
#[derive(Clone, Copy)]
pub(super) struct Cut(pub Nanos, [Nanos; 4]);

impl Coverage {
    /// Takes work in order of its starts.
    #[inline]
    pub fn add(&mut self, activity: Activity, range: TimeRange) {
        let [compute, kernels, work, communication] = &mut self.0;
        work.add(range);
        match activity {
            Activity::Compute => [compute, kernels].into_iter().for_each(|union| union.add(range)),
            Activity::Communication => [communication, kernels].into_iter().for_each(|union| union.add(range)),
            Activity::Copy => {}
        }
    }

    /// `time` is no earlier than any start so far.
    pub fn cut(&self, time: Nanos) -> Cut {
        Cut(time, self.0.map(|union| union.covered() - union.hull().map_or(0, |hull| (hull.end - time).max(0))))
    }
}

impl Cut {
    pub fn until(self, end: Self) -> Split {
        let [compute, kernels, work, communication] = std::array::from_fn(|at| end.1[at] - self.1[at]);
        Split {
            compute,
            communication: kernels - compute,
            copies: work - kernels,
            idle: end.0 - self.0 - work,
            hidden_communication: communication - (kernels - compute),
        }
    }
}
