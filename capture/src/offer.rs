//! What can be sampled.

use kernscope_formats::Meaning;

/// A counter that this machine can sample.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Offer {
    /// The name for [`Options::counters`](crate::Options::counters), and in the trace.
    pub name: String,
    /// A heading to list it under.
    pub group: String,
    /// A base unit, or nothing.
    pub unit: String,
    /// What it counts.
    pub description: String,
    /// How its values combine.
    pub meaning: Meaning,
}

impl Offer {
    /// Whether its values are whole numbers: counts are, unless they are averaged over the GPU's units.
    pub fn is_integer(&self) -> bool {
        self.meaning == Meaning::Count && !self.name.ends_with(".avg")
    }

    pub(crate) fn new(name: &str, group: &str, unit: &str, meaning: Meaning, description: &str) -> Self {
        Self { name: name.into(), group: group.into(), unit: unit.into(), description: description.into(), meaning }
    }
}
