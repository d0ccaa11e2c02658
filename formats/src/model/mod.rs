//! The things a trace holds.

mod counter;
mod facts;
mod number;
mod role;
mod route;
mod run;
mod span;
mod stack;
mod stall;
mod track;

pub use counter::{Counter, Meaning};
pub use facts::{Condition, RunFacts, is_host_detail};
pub use number::Number;
pub use role::{LinkKind, Role};
pub use route::{Memory, Route};
pub use run::{Device, GpuTotals, Properties, Unrecorded, Warning};
pub use span::{Kind, Scope, Shape, Status};
pub use stack::{FrameKind, HostSample, StackFrame, ThreadState};
pub use stall::{AddressSample, CodeAddress, SourceLine, StallTurn};
pub use track::{Track, TrackKind};

macro_rules! id {
    ($(#[$doc:meta] $name:ident($int:ty);)*) => {$(
        #[$doc]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        pub struct $name(pub $int);

        impl $name {
            /// The position in the trace's list.
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

id! {
    /// A device of one trace.
    DeviceId(u32);
    /// A track of one trace.
    TrackId(u32);
    /// A counter of one trace.
    CounterId(u32);
    /// All spans of one name and kind in one trace.
    GroupId(u32);
    /// A span or marker of one trace.
    SpanId(u64);
    /// A stack of one trace.
    StackId(u32);
    /// A turn of stall sampling in one trace.
    StallTurnId(u32);
    /// A sampled address of one trace.
    AddressId(u32);
}
