//! The other machine's side.

mod job;
mod keeper;
mod relay;

pub use self::keeper::keep;
pub use self::relay::serve;
