use serde::{Deserialize, Serialize};

use super::{DeviceId, Properties, TrackId};

/// What a counter's values mean, and so how they combine over a range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Meaning {
    /// Holds until the next sample, as a temperature does. Averaged by time.
    Level,
    /// Events in an interval, such as bytes read. Summed.
    Count,
    /// An average over an interval, such as a vendor's percentage. Averaged by time.
    Mean,
    /// A count measured for one launch. Summed.
    PerSpan,
    /// A ratio or a rate measured for one launch. Averaged by the launches' durations.
    PerSpanMean,
}

impl Meaning {
    /// The name in snake case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Level => "level",
            Self::Count => "count",
            Self::Mean => "mean",
            Self::PerSpan => "per_span",
            Self::PerSpanMean => "per_span_mean",
        }
    }

    /// Whether values add up, rather than average.
    pub fn is_additive(self) -> bool {
        matches!(self, Self::Count | Self::PerSpan)
    }

    /// Whether values belong to spans, rather than to times.
    pub fn is_per_span(self) -> bool {
        matches!(self, Self::PerSpan | Self::PerSpanMean)
    }
}

/// A named series of values. Several may share a name, one for each device, process or instance.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Counter {
    /// The name its source gives it.
    pub name: String,
    /// How its values combine.
    pub meaning: Meaning,
    /// A base unit such as `B`, `%`, `Hz`, `W` or `cycle`; empty if there is none.
    pub unit: String,
    /// What it counts.
    pub description: String,
    /// A heading to list it under, such as an ITT domain.
    pub group: String,
    /// The device it measures.
    pub device: Option<DeviceId>,
    /// Which of the device's like units it measures.
    pub instance: Option<u32>,
    /// The process or thread that owns it.
    pub track: Option<TrackId>,
    /// Anything else that its source says of it.
    pub properties: Properties,
}

impl Counter {
    /// A counter with no unit, description or owner.
    pub fn new(name: impl Into<String>, meaning: Meaning) -> Self {
        Self {
            name: name.into(),
            meaning,
            unit: String::new(),
            description: String::new(),
            group: String::new(),
            device: None,
            instance: None,
            track: None,
            properties: Properties::new(),
        }
    }

    /// Sets the unit.
    pub fn with_unit(mut self, unit: impl Into<String>) -> Self {
        self.unit = unit.into();
        self
    }
}
