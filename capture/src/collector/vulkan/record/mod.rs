//! The recording of command buffers. The layer adds only timestamps to the program's, unless it is asked for more.

pub mod buffers;
pub mod draws;
pub mod gaps;
pub mod labels;
pub mod lavapipe;
pub mod passes;
mod recorder;
pub mod recording;
pub mod unknown;
pub mod work;
