//! Charts for export. Each is drawn once, as SVG, from data already reduced to its pixels; PNG and PDF come from that.

mod bars;
mod canvas;
mod distribution;
mod flame;
mod fonts;
mod html;
pub mod hues;
mod plane;
mod render;
pub mod scatter;
mod stalls;
mod steps;
pub mod theme;
pub mod ticks;
mod timeline;

pub use self::bars::{comparison, ranking};
pub use self::canvas::{Area, Chart, Style};
pub use self::distribution::{histogram, roofline};
pub use self::flame::flame;
pub use self::fonts::font_warning;
pub use self::html::html_report;
pub use self::render::{FileFormat, pixels, save, write_whole};
pub use self::stalls::stalls;
pub use self::steps::{split, steps};
pub use self::timeline::{Pane, counter, timeline};

/// The face of the window and of every chart.
pub const FONT: &[u8] = damascene_fonts_inter::INTER_VARIABLE;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Kind {
    /// Tracks, kernels and counters over time
    Timeline,
    /// Kernels ranked by their time
    Kernels,
    /// One counter or metric over time
    Counter,
    /// The durations of one kernel
    Histogram,
    /// Changes against a base run, ranked by their effect
    Compare,
    /// One steady step of a base run and of this one, by what the GPU does in it
    Split,
    /// The length and the split of each step
    Steps,
    /// Kernels against the GPU's memory and instruction ceilings
    Roofline,
    /// The same in floating-point operations, from counters or from the shapes of matrix products
    Flops,
    /// The code that launched the work, as a flame graph
    Flame,
    /// What each kernel's warps wait for, or where one kernel's do
    Stalls,
}
