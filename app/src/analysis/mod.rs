//! Plain functions of a trace and a range. The window and the command line both call these, so they cannot disagree.

pub mod attribution;
mod channels;
mod estimate;
pub mod histogram;
mod launches;
pub mod limit;
pub mod metrics;
pub mod profile;
pub mod report;
mod run;
pub mod tables;
mod tally;
mod timing;

pub use channels::Channel;
pub use estimate::{Basis, Estimate};
pub use launches::{Owner, Owners};
pub use run::Run;
pub use timing::Timing;
