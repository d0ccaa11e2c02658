//! Intel's tools: the two OA recorders, oneprof and unitrace, and `intel_gpu_top`.

mod command;
pub(super) mod gpu_top;
mod metric_rows;
pub(super) mod recording;
pub(super) mod tools;

pub(super) use self::command::command_kind;
