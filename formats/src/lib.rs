//! The kernscope trace model and its file.
//!
//! A [`Builder`] takes events in any order and writes an indexed `.kscope` file. A [`Trace`] maps that file and
//! answers queries in place, so opening costs the same at any size.
//!
//! ```
//! use kernscope_formats::{Args, Builder, Kind, TimeRange, TrackKind};
//!
//! let mut builder = Builder::temporary()?;
//! let queue = builder.track(None, TrackKind::Queue, "stream 7");
//! let copy = builder.named("copy", Kind::Kernel);
//! builder.span(queue, copy, TimeRange::new(10, 15), &Args::NONE);
//! let trace = builder.finish()?;
//!
//! let group = trace.groups().next().unwrap();
//! assert_eq!((group.name, group.count, group.total), ("copy", 1, 5));
//! # Ok::<(), kernscope_formats::Error>(())
//! ```

#![warn(missing_docs)]

mod args;
mod builder;
mod copy;
mod copy_names;
mod copy_stalls;
mod error;
pub mod export;
mod file;
pub mod import;
mod median;
mod model;
pub mod names;
mod perfetto;
mod progress;
mod protobuf;
mod pyramid;
mod strings;
mod time;
mod trace;
#[doc(hidden)]
pub mod vendor;

pub use args::{ArgIter, Args, Value};
pub use builder::{Anchor, Builder, Label, LabelId, LinkKey, LinkRole, OpenSpan, SpanHandle};
pub use copy::Wording;
pub use error::{Error, Result};
pub use file::{FORMAT_VERSION, MAGIC, map_file};
pub use median::median;
pub use model::*;
pub use progress::Progress;
pub use strings::{Interner, StrId};
pub use time::{MAX_TIME, Nanos, TimeRange, Union};
pub use trace::{
    Collective, Exchange, Group, HostSamples, Lane, Piece, ProcessGroup, Sample, SampleSeries, SampleSummary, Span,
    SpanRow, SpanSeries, Stack, Stroke, Trace,
};
#[doc(inline)]
pub use vendor::Vendor;
