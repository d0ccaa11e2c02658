//! The built binary, run on real programs and real files. `tests/run` installs what these need.
#![allow(clippy::unwrap_used)]

mod charts;
mod clusters;
mod code;
mod communication;
mod compare;
mod convert;
mod explain;
mod faults;
mod flames;
mod itt;
mod limits;
mod meaning;
mod metrics;
mod nsys_reports;
mod nvidia;
mod nvidia_live;
mod nvidia_long_runs;
mod nvidia_stacks;
mod nvidia_stalls;
mod opencl;
mod ranks;
mod real_stacks;
mod rows;
mod ssh;
mod sshd;
mod stacks;
mod stalls;
mod steps;
mod summary;
mod support;
mod training;
mod vendors;
mod vulkan;
