//! Plain functions from a trace and a range to typed results. The window and the command line both call these, so they
//! cannot disagree.
//!
//! Nothing here words a result, or knows of tables or pixels: `view` does. Only errors and stages of progress have text.

pub mod attribution;
mod cache;
pub mod call_tree;
mod channels;
pub mod code_part;
pub mod compare;
mod estimate;
pub mod findings;
mod folders;
mod gpus;
pub mod histogram;
mod holes;
pub mod host_details;
pub mod incidents;
pub mod inspection;
mod kept;
mod launches;
pub mod limit;
pub mod measured;
pub mod metrics;
mod names;
pub mod origins;
pub mod queues;
mod rank_runs;
pub mod replay;
pub mod report;
pub mod rewrite;
mod roles;
pub mod roofline;
mod run;
pub mod search;
pub mod stalls;
pub mod steps;
pub mod summary;
pub mod task_tree;
mod timing;
pub mod verification;
mod vocabulary;
pub mod work_tree;

pub use cache::Cache;
pub use channels::Channel;
pub use estimate::{Basis, Estimate, Withheld};
pub use gpus::holds_gpu_work;
pub use holes::Holes;
pub use launches::{Owner, Owners};
pub use rank_runs::RankRuns;
pub use roles::Roles;
pub use run::Run;
pub use timing::Timing;
pub use vocabulary::{Vocabulary, stem};
