//! A trace, with everything that is worked out once for it.

use std::hash::Hash;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use kernscope_formats::names::match_key;
use kernscope_formats::{CounterId, Group, GroupId, Kind, Progress, Result, TimeRange, Trace};

use super::attribution::Attribution;
use super::cache::{Cache, RunCache};
use super::channels::Channel;
use super::kept::Kept;
use super::measured::Measured;
use super::metrics::{Library, MetricError, Quantities};
use super::origins::Origins;
use super::stalls::Sampled;
use super::steps::StepName;
use super::summary::Summary;
use super::{Roles, Vocabulary};

/// Clones are cheap, and share the trace and what is worked out for it.
#[derive(Clone)]
pub struct Run {
    pub title: String,
    pub trace: Arc<Trace>,
    pub quantities: Arc<Quantities>,
    /// What the user says marks a step.
    step_name: Option<StepName>,
    cache: RunCache,
    attribution: Arc<Attribution>,
    summary: Arc<Kept<Arc<Summary>>>,
    origins: Arc<Kept<Arc<Origins>>>,
    /// By counter.
    measured: Arc<[OnceLock<Measured>]>,
    vocabulary: Vocabulary,
    roles: Arc<OnceLock<Roles>>,
    stalls: Arc<OnceLock<Arc<Sampled>>>,
    short_names: Arc<OnceLock<HashMap<GroupId, String>>>,
    hues: Arc<OnceLock<Vec<u8>>>,
}

impl Run {
    pub fn new(title: String, trace: Trace, library: &Library) -> Result<Self, MetricError> {
        Ok(Self {
            title,
            quantities: Arc::new(Quantities::new(&trace, library)?),
            measured: trace.counter_ids().map(|_| OnceLock::new()).collect(),
            attribution: Attribution::new(&trace).into(),
            trace: trace.into(),
            step_name: None,
            cache: RunCache::default(),
            summary: Arc::default(),
            origins: Arc::default(),
            vocabulary: library.vocabulary.clone(),
            roles: Arc::default(),
            stalls: Arc::default(),
            short_names: Arc::default(),
            hues: Arc::default(),
        })
    }

    /// The same run, whose costly results are looked for in `cache` and left there.
    pub fn with_cache(self, cache: &Cache) -> Self {
        Self { cache: RunCache::new(cache, &self.trace, &self.vocabulary), ..self }
    }

    /// For results about `range`. Only the whole run and its steady state come up again when the run is next opened.
    pub(super) fn cache(&self, range: TimeRange) -> RunCache {
        let steady = self.summary.peek().and_then(|summary| summary.steady());
        let recurs = range.covers(self.trace.range()) || steady.is_some_and(|steady| steady.range == range);
        if recurs { self.cache.clone() } else { RunCache::default() }
    }

    /// The same run with other steps. With no name, they are found.
    pub fn with_step_name(&self, step_name: Option<StepName>) -> Self {
        Self { step_name, summary: Arc::default(), ..self.clone() }
    }

    /// The same run with results that came from elsewhere.
    pub(super) fn with_results(&self, summary: Arc<Summary>, origins: Origins) -> Self {
        Self { summary: Arc::new(summary.into()), origins: Arc::new(Arc::new(origins).into()), ..self.clone() }
    }

    pub fn step_name(&self) -> Option<&StepName> {
        self.step_name.as_ref()
    }

    /// The same run with other metrics.
    pub fn with_library(&self, library: &Library) -> Result<Self, MetricError> {
        let quantities = Arc::new(Quantities::new(&self.trace, library)?);
        let has_same_fit = quantities.accruals == self.quantities.accruals;
        let attribution = if has_same_fit { self.attribution.clone() } else { Attribution::new(&self.trace).into() };
        Ok(Self { quantities, attribution, ..self.clone() })
    }

    pub fn channels(&self) -> &[Channel] {
        &self.quantities.channels
    }

    /// The counters' fit to the kernels, over the whole run.
    pub fn attribution(&self) -> &Attribution {
        &self.attribution
    }

    /// The values of a counter that was measured for single launches.
    pub fn measured(&self, counter: CounterId) -> &Measured {
        self.measured[counter.index()].get_or_init(|| Measured::new(&self.trace, counter))
    }

    /// Of the whole run, with its steps and phases.
    pub fn summary(&self, progress: &Progress) -> Result<&Arc<Summary>> {
        self.summary.get(progress, self.summarise())
    }

    /// Has the summary worked out meanwhile. A thread of a pool would not wait for that, but work it out again.
    pub fn start_summary(&self) {
        if rayon::current_thread_index().is_none() {
            self.summary.start(self.summarise());
        }
    }

    fn summarise(&self) -> impl FnOnce(&Progress) -> Result<Arc<Summary>> + Send + use<> {
        // The job must not hold what is kept, or closing the run could never cancel it.
        let run = Self { attribution: Arc::default(), summary: Arc::default(), ..self.clone() };
        move |progress| {
            let work = || Summary::with_own_steps(&run, TimeRange::ALL, progress);
            run.cached_summary(("summary", &run.step_name), TimeRange::ALL, progress, work).map(Arc::new)
        }
    }

    /// A summary refers to origins, so it is kept under theirs, and they are known whenever it is.
    pub(super) fn cached_summary(
        &self,
        inputs: impl Hash,
        range: TimeRange,
        progress: &Progress,
        work: impl FnOnce() -> Result<Summary>,
    ) -> Result<Summary> {
        self.cache(range).get((inputs, range, self.origins(progress)?.paths()), work)
    }

    /// The code that each span came from.
    pub fn origins(&self, progress: &Progress) -> Result<&Arc<Origins>> {
        let trace = self.trace.clone();
        let roles = self.roles.clone();
        let vocabulary = self.vocabulary.clone();
        let cache = self.cache.clone();
        self.origins.get(progress, move |progress| {
            let work = || Origins::new(&trace, roles.get_or_init(|| Roles::new(&trace, &vocabulary)), progress);
            cache.get("origins", work).map(Arc::new)
        })
    }

    /// The same without waiting, as painting needs. Any summary of the run has worked them out.
    pub fn known_origins(&self) -> Option<&Arc<Origins>> {
        self.origins.peek()
    }

    pub fn roles(&self) -> &Roles {
        self.roles.get_or_init(|| Roles::new(&self.trace, &self.vocabulary))
    }

    /// The stall samples of all turns.
    pub fn stalls(&self) -> &Arc<Sampled> {
        self.stalls.get_or_init(|| Sampled::new(&self.trace, TimeRange::ALL).into())
    }

    /// Where `view` keeps the kernels' short names, so that they last as long as the run.
    pub(crate) fn short_names(&self) -> &OnceLock<HashMap<GroupId, String>> {
        &self.short_names
    }

    /// The same for the hue that `chart` gives each group.
    pub(crate) fn hues(&self) -> &OnceLock<Vec<u8>> {
        &self.hues
    }

    pub(crate) fn with_hues(&self, hues: Vec<u8>) -> Self {
        Self { hues: Arc::new(hues.into()), ..self.clone() }
    }

    /// This run's group for one of another run's, whatever its spelling.
    pub fn counterpart(&self, other: &Group<'_>) -> Option<GroupId> {
        let is_alike = |group: &Group<'_>| group.kind == other.kind && group.is_projected == other.is_projected;
        let alike = || self.trace.groups().filter(is_alike);
        let key = match_key(other.name);
        let by_key = || alike().find(|group| match_key(group.name) == key);
        alike().find(|group| group.name == other.name).or_else(by_key).map(|group| group.id)
    }

    /// From the first kernel to the last; the whole run if there is none.
    pub fn working_range(&self) -> TimeRange {
        let kernels = self.trace.groups().filter(|group| group.kind == Kind::Kernel);
        let ends = kernels.flat_map(|group| [0, group.spans.len() - 1].map(|index| group.spans.get(index).range()));
        ends.reduce(TimeRange::hull).unwrap_or(self.trace.range())
    }
}
