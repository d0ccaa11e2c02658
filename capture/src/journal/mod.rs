//! The journal: what is written while recording, and how it becomes a trace.

mod clocks;
pub mod folder;
pub mod layout;
mod reader;
mod replay;
