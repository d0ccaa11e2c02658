//! The kernscope application: analysis, charts, the command line and the window.
//!
//! This library exists so that tests, benchmarks and the Python package can reach them. It is not a public API:
//! programs build on `kernscope-formats`, `kernscope-capture` and the command line.

#![doc(hidden)]

pub mod analysis;
pub mod chart;
pub mod cli;
pub mod load;
pub mod process;
pub mod remote;
pub mod save;

#[cfg(feature = "gui")]
pub mod ui;
pub mod view;
