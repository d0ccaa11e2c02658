//! Plain functions of a trace and a range. The window and the command line both call these, so they cannot disagree.

pub mod attribution;
pub mod bands;
mod channels;
pub mod compare;
mod estimate;
pub mod histogram;
pub mod inspection;
pub mod iterations;
mod launches;
pub mod layout;
pub mod limit;
pub mod metrics;
pub mod profile;
pub mod report;
pub mod rewrite;
pub mod roofline;
mod run;
pub mod search;
pub mod summary;
pub mod tables;
mod tally;
mod timing;
pub mod topics;

pub use channels::Channel;
pub use estimate::{Basis, Estimate};
pub use launches::{Owner, Owners};
pub use run::Run;
pub use timing::Timing;
