//! The tables of `assets/vocabulary.toml` that rules read.

use std::sync::LazyLock;

use kernscope_formats::{Kind, Trace};
use serde::Deserialize;

use crate::analysis::names::{self, Names};

pub(super) static KNOWN: LazyLock<Known> = LazyLock::new(names::vocabulary);

#[derive(Deserialize)]
pub(super) struct Known {
    pub kernels: Kernels,
    pub throttling: Throttling,
    frameworks: Frameworks,
    #[serde(rename = "gpu")]
    gpus: Vec<GpuFamily>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Kernels {
    pub matrix: Names,
    pub plain_products: Names,
    pub plain_convolutions: Names,
    pub elementwise: Names,
    pub conversions: Names,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Throttling {
    pub by_power: Vec<String>,
    pub by_heat: Vec<String>,
    pub by_either: Vec<String>,
    pub clocks: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Frameworks {
    pytorch: Names,
    jax: Names,
    opencl: Names,
    vulkan: Names,
}

/// GPUs that have tensor or matrix cores.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct GpuFamily {
    models: Names,
    /// In bytes a second, from pinned memory.
    pub link: f64,
}

/// In whose terms advice is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framework {
    PyTorch,
    Jax,
    OpenCl,
    Vulkan,
    /// CUDA or HIP, or not known.
    Other,
}

impl Known {
    pub fn family(&self, model: &str) -> Option<&GpuFamily> {
        self.gpus.iter().find(|family| family.models.has(model))
    }

    pub fn framework(&self, trace: &Trace) -> Framework {
        let Frameworks { pytorch, jax, opencl, vulkan } = &self.frameworks;
        let is_used = |names: &Names| trace.groups().any(|group| group.kind != Kind::Marker && names.has(group.name));
        let all = [
            (pytorch, Framework::PyTorch),
            (jax, Framework::Jax),
            (opencl, Framework::OpenCl),
            (vulkan, Framework::Vulkan),
        ];
        all.into_iter().find(|(names, _)| is_used(names)).map_or(Framework::Other, |(_, framework)| framework)
    }
}
