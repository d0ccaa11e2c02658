//! One file of a run, and the part that it plays.

use std::collections::BTreeSet;

use foldhash::HashSet;

use crate::import::{COUNTER_PASS, RANK, SOURCE, TOTALS_ONLY, ncu};
use crate::names::base_name;
use crate::{Builder, Kind, MAX_TIME, Progress, Result, Status, TimeRange, Trace, TrackKind};

/// In the order that parts are merged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    /// A timeline with processes or GPUs of its own.
    Machine,
    /// Counters or tasks that were logged beside a timeline.
    Companion,
    /// Measurements of launches, whose times are missing or disturbed by the measuring.
    Launches,
}

pub(in crate::import) struct Part {
    /// The file's path, without the folders that all parts share.
    pub name: String,
    pub trace: Trace,
    pub(super) role: Role,
}

impl Part {
    pub fn new(name: String, trace: Trace) -> Self {
        let is_owner = |kind| matches!(kind, TrackKind::Host | TrackKind::Process | TrackKind::Gpu);
        let is_ncu = trace.properties().get(SOURCE).is_some_and(|source| ncu::NAMES.contains(&source.as_str()));
        let role = if is_ncu || [COUNTER_PASS, TOTALS_ONLY].iter().any(|&key| trace.properties().contains_key(key)) {
            Role::Launches
        } else if trace.span_count() > 0 && trace.tracks().iter().any(|track| is_owner(track.kind)) {
            Role::Machine
        } else {
            Role::Companion
        };
        Self { name, trace, role }
    }

    /// Whether it is the timeline of one rank, which needs no other file.
    pub fn is_rank(&self) -> bool {
        self.role == Role::Machine && !self.has_hosts()
    }

    /// All that decides its place among other parts.
    pub fn without_events(&self) -> Result<Self> {
        let mut builder = Builder::temporary()?;
        self.trace.copy_into(&mut builder, TimeRange::instant(-MAX_TIME), &Progress::default())?;
        builder.cover(self.trace.range());
        self.trace.unrecorded().for_each(|stretch| builder.unrecorded(stretch));
        Ok(Self { name: self.name.clone(), trace: builder.finish()?, role: self.role })
    }

    pub(super) fn property(&self, key: &str) -> Option<&str> {
        self.trace.properties().get(key).map(String::as_str)
    }

    pub(super) fn rank(&self) -> Option<i64> {
        self.property(RANK)?.parse().ok()
    }

    /// Whether it is itself the result of a merge.
    pub(super) fn has_hosts(&self) -> bool {
        self.trace.tracks().iter().any(|track| track.kind == TrackKind::Host)
    }

    pub(super) fn has_timed_kernels(&self) -> bool {
        let mut kernels = self.trace.groups().filter(|group| group.kind == Kind::Kernel);
        let stands_in = self.role == Role::Machine && self.property(COUNTER_PASS).is_some();
        self.role != Role::Launches && kernels.any(|group| stands_in || group.spans.get(0).status() != Status::NoStart)
    }

    /// For a pass, the names of its counters.
    pub(super) fn measures(&self) -> BTreeSet<&str> {
        let counters = self.trace.counters().iter().filter(|_| self.property(COUNTER_PASS).is_some());
        counters.map(|counter| counter.name.as_str()).collect()
    }

    /// For launches: the timeline that has their kernels, and among several the closest by name, or else the first.
    pub(super) fn timeline(&self, parts: &[Self]) -> Option<usize> {
        let own: HashSet<&str> = self.trace.groups().map(|group| base_name(group.name)).collect();
        let has_them = |part: &Self| {
            part.has_timed_kernels() && part.trace.groups().any(|group| own.contains(base_name(group.name)))
        };
        let first = || parts.iter().position(has_them).or_else(|| parts.iter().position(Self::has_timed_kernels));
        self.closest(parts, has_them).or_else(first)
    }

    /// The one candidate whose name is most like its own, as `a.kernels.csv` is like `a.counters.csv`.
    pub(super) fn closest(&self, parts: &[Self], is_candidate: impl Fn(&Self) -> bool) -> Option<usize> {
        let own: Vec<&str> = words(&self.name).collect();
        let likeness = |other: &Self| words(&other.name).filter(|word| own.contains(word)).count();
        let candidates = parts.iter().enumerate().filter(|(_, part)| is_candidate(part));
        let mut scores: Vec<(usize, usize)> = candidates.map(|(index, part)| (likeness(part), index)).collect();
        scores.sort_unstable();
        match scores[..] {
            [.., (second, _), (first, _)] if first == second => None,
            _ => scores.last().map(|&(_, index)| index),
        }
    }
}

fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split(|char: char| !char.is_alphanumeric())
}
