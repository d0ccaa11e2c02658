//! A trace, with everything that is worked out once for it.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use kernscope_formats::names::match_key;
use kernscope_formats::{Group, GroupId, Kind, Progress, Result, Span, TimeRange, Trace};

use super::attribution::Attribution;
use super::channels::Channel;
use super::metrics::{Library, MetricError, Quantities};
use crate::text::names::{printable, shorten};

/// Clones are cheap, and share the trace and the fit.
#[derive(Clone)]
pub struct Run {
    pub title: String,
    pub trace: Arc<Trace>,
    pub quantities: Arc<Quantities>,
    attribution: Arc<OnceLock<Attribution>>,
    short_names: Arc<OnceLock<HashMap<GroupId, String>>>,
}

impl Run {
    pub fn new(title: String, trace: Trace, library: &Library) -> Result<Self, MetricError> {
        let quantities = Arc::new(Quantities::new(&trace, library)?);
        Ok(Self { title, trace: trace.into(), quantities, attribution: Arc::default(), short_names: Arc::default() })
    }

    /// The same run with other metrics.
    pub fn with_library(&self, library: &Library) -> Result<Self, MetricError> {
        Ok(Self { quantities: Arc::new(Quantities::new(&self.trace, library)?), ..self.clone() })
    }

    pub fn channels(&self) -> &[Channel] {
        &self.quantities.channels
    }

    /// The counters' fit to the kernels. The first call makes it, over the whole run.
    pub fn attribution(&self, progress: &Progress) -> Result<&Attribution> {
        if let Some(fitted) = self.attribution.get() {
            return Ok(fitted);
        }
        // Not made inside the cell: a rayon thread that waits there could be asked to fill it again.
        let fitted = Attribution::fit(&self.trace, progress)?;
        Ok(self.attribution.get_or_init(|| fitted))
    }

    /// A name that is safe to show. Kernels' are shortened, and stay distinct.
    pub fn short_name(&self, id: GroupId) -> Cow<'_, str> {
        let kernels = self.short_names.get_or_init(|| {
            let mut groups: Vec<_> = self.trace.groups().filter(|group| group.kind == Kind::Kernel).collect();
            groups.sort_unstable_by_key(|group| group.name);
            let names = shorten(&groups.iter().map(|group| group.name).collect::<Vec<_>>());
            groups.iter().map(|group| group.id).zip(names).collect()
        });
        kernels.get(&id).map_or_else(|| printable(self.trace.group(id).name), |name| name.into())
    }

    /// What is written on a span.
    pub fn span_title(&self, span: Span<'_>) -> Cow<'_, str> {
        let name = self.short_name(span.group());
        if span.status().has_duration() { name } else { format!("{name} (unfinished)").into() }
    }

    /// The kernel, or else the task, that best matches `text`: an exact name, or the one with the most time.
    pub fn find_group(&self, text: &str) -> Option<GroupId> {
        let wanted = text.to_lowercase();
        let matching = self
            .trace
            .groups()
            .filter(|group| group.kind != Kind::Marker && group.name.to_lowercase().contains(&wanted));
        let is_exact = |group: &Group<'_>| group.name == text || self.short_name(group.id) == text;
        matching
            .max_by_key(|group| (is_exact(group), group.kind == Kind::Kernel, !group.is_projected, group.total))
            .map(|group| group.id)
    }

    /// This run's group for one of another run's, whatever its spelling.
    pub fn counterpart(&self, other: &Group<'_>) -> Option<GroupId> {
        let (key, alike) = (match_key(other.name), || {
            self.trace.groups().filter(|group| (group.kind, group.is_projected) == (other.kind, other.is_projected))
        });
        alike()
            .find(|group| group.name == other.name)
            .or_else(|| alike().find(|group| match_key(group.name) == key))
            .map(|group| group.id)
    }

    /// From the first kernel to the last; the whole run if there is none.
    pub fn working_range(&self) -> TimeRange {
        let kernels = self.trace.groups().filter(|group| group.kind == Kind::Kernel);
        let ends = kernels.flat_map(|group| [0, group.spans.len() - 1].map(|index| group.spans.get(index).range()));
        ends.reduce(TimeRange::hull).unwrap_or(self.trace.range())
    }
}
