//! The reasons of `assets/stalls.toml`, and the counters that tell of them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

pub(super) static KNOWN: LazyLock<Known> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../../assets/stalls.toml")).expect("the built-in stall reasons are tested")
});

/// What a warp waits for, in plain terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wait {
    Memory,
    OtherWarps,
    Arithmetic,
    Instructions,
    /// It is ready, and another warp goes first.
    Scheduler,
    Other,
    /// It does not wait.
    Issuing,
}

impl Wait {
    pub const ALL: [Self; 7] = [
        Self::Memory,
        Self::OtherWarps,
        Self::Arithmetic,
        Self::Instructions,
        Self::Scheduler,
        Self::Other,
        Self::Issuing,
    ];
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reason {
    pub name: String,
    #[serde(default)]
    aliases: Vec<String>,
    #[serde(rename = "group")]
    pub wait: Wait,
    /// These two are empty where there is nothing to say.
    pub cause: String,
    #[serde(default)]
    pub help: String,
}

impl Reason {
    pub(super) fn known(name: &str) -> Option<&'static Self> {
        let is_named =
            |reason: &&Self| reason.aliases.iter().chain([&reason.name]).any(|own| own.eq_ignore_ascii_case(name));
        KNOWN.reasons.iter().find(is_named)
    }

    /// A later GPU may have others, which keep their names.
    pub(super) fn named(name: &str) -> Cow<'static, Self> {
        let unknown = || Self {
            name: name.into(),
            aliases: Vec::new(),
            wait: Wait::Other,
            cause: String::new(),
            help: String::new(),
        };
        Self::known(name).map_or_else(|| Cow::Owned(unknown()), Cow::Borrowed)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Known {
    #[serde(rename = "reason")]
    reasons: Vec<Reason>,
    #[serde(rename = "counters")]
    pub counter_sets: Vec<CounterSet>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct CounterSet {
    named: Option<String>,
    #[serde(default)]
    each: BTreeMap<String, String>,
    pub whole: Whole,
    #[serde(default)]
    pub overlap: bool,
    /// Empty for any.
    #[serde(default)]
    pub makers: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Whole {
    Sum,
    Percent,
    Counter(String),
}

impl CounterSet {
    pub fn reason_of(&self, counter: &str) -> Option<&'static Reason> {
        let by_pattern = || {
            let (before, after) = self.named.as_ref()?.split_once('*')?;
            counter.strip_prefix(before)?.strip_suffix(after)
        };
        Reason::known(self.each.get(counter).map(String::as_str).or_else(by_pattern)?)
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn every_name_stands_for_one_reason() {
        assert!(KNOWN.reasons.iter().flat_map(|reason| reason.aliases.iter().chain([&reason.name])).all_unique());
        assert!(KNOWN.counter_sets.iter().flat_map(|set| set.each.values()).all(|name| Reason::known(name).is_some()));
        assert_eq!(Reason::named("warpgroup_arrive").name, "gmma");
        assert_eq!(Reason::named("of_a_later_gpu").wait, Wait::Other);
    }
}
