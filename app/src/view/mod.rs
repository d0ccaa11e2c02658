//! Turns the results of `analysis` into words, tables, timeline rows, bands and curves, for the window, the charts and
//! the terminal alike.

pub mod bands;
pub mod comparison;
pub mod curves;
pub mod findings;
pub mod frames;
pub mod json;
mod kernel_names;
pub mod layout;
pub mod limit;
pub mod names;
pub mod origins;
pub mod overall;
pub mod quantities;
pub mod queues;
pub mod report;
pub mod roofline;
pub mod stacks;
pub mod stalls;
pub mod steps;
pub mod summary;
pub mod table;
pub mod topics;
pub mod traffic;
pub mod units;
pub mod verdict;
pub mod verification;

/// A value that has a short name for people, such as a verdict or the cause of a gap.
pub trait Word: Copy {
    fn word(self) -> &'static str;
}

/// "a, b and c".
fn list(parts: &[String]) -> String {
    match parts {
        [others @ .., last] if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => parts.concat(),
    }
}
