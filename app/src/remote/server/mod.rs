//! The other machine's side.

mod job;
mod keeper;
mod link;

pub use self::keeper::keep;
pub use self::link::serve;
