//! Sorts launches into kinds that can be expected to count alike.
//!
//! A family is a name and a launch shape. Within it, launches differ if their durations fall in separate clusters,
//! since the same code then ran on other data, and by what ran before them, since that is what the caches hold.

use std::cmp::Reverse;

use foldhash::HashMap;
use itertools::Itertools;
use kernscope_formats::{LabelId, Nanos, SpanId};
use serde::{Deserialize, Serialize};

use super::THIRDS;
use super::window::{Launch, Window};

/// Durations are bucketed in steps of about 4 %, and two empty buckets end a cluster.
const BUCKETS_PER_DOUBLING: f32 = 16.0;
/// Keeps the jitter of very short launches within a bucket or two.
const JITTER_NANOS: f32 = 4_000.0;
/// A predecessor makes a kind of its own if it is seen this often, and before this share of the family's launches.
const LEAST_LAUNCHES: usize = 4;
const LEAST_SHARE: f64 = 0.01;
/// The fit needs this many samples for each rate that predecessors add.
const SAMPLES_PER_RATE: usize = 8;
const MOST_CONTEXTS: usize = 2000;

fn bucket(duration: Nanos) -> u16 {
    ((duration as f32 + JITTER_NANOS).log2() * BUCKETS_PER_DOUBLING) as u16
}

/// A family's launches in one bucket of durations.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Bucket {
    label: LabelId,
    number: u16,
    shortest: Nanos,
    example: SpanId,
}

#[derive(Serialize, Deserialize)]
struct Cluster {
    shortest: Nanos,
    kind: u32,
}

/// A cluster's launches after one predecessor.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
struct Context {
    cluster: u32,
    /// One more than the index of its label, or zero.
    previous: u32,
}

/// Kind 0, of family 0, is for launches that the fit never saw.
#[derive(Serialize, Deserialize)]
pub(super) struct Kinds {
    /// By label, the shortest first.
    clusters: Vec<Vec<Cluster>>,
    contexts: HashMap<Context, u32>,
    /// Each kind's family.
    pub families: Vec<usize>,
    /// A launch of each family.
    pub examples: Vec<SpanId>,
}

fn launches<'a, 'b>(windows: &'b [Window<'a>]) -> impl Iterator<Item = &'b Launch<'a>> {
    windows.iter().flat_map(|window| &window.launches)
}

/// Those that hold a launch, in order.
fn buckets(windows: &[Window<'_>]) -> Vec<Bucket> {
    let mut buckets = HashMap::default();
    for launch in launches(windows) {
        let duration = launch.range.duration();
        let own =
            Bucket { label: launch.label, number: bucket(duration), shortest: duration, example: launch.span.id() };
        let known = buckets.entry((own.label, own.number)).or_insert(own);
        known.shortest = known.shortest.min(duration);
    }
    buckets.into_values().sorted_unstable().collect()
}

impl Kinds {
    pub fn new(windows: &[Window<'_>]) -> Self {
        let mut kinds =
            Self { clusters: Vec::new(), contexts: HashMap::default(), families: vec![0], examples: vec![SpanId(0)] };
        for family in buckets(windows).chunk_by(|a, b| a.label == b.label) {
            kinds.add_family(family);
        }
        kinds.add_contexts(windows);
        kinds
    }

    fn add_kind(&mut self, family: usize) -> u32 {
        self.families.push(family);
        self.families.len() as u32 - 1
    }

    fn add_family(&mut self, buckets: &[Bucket]) {
        let Bucket { label, example, .. } = buckets[0];
        self.clusters.resize_with(label.index() + 1, Vec::new);
        for cluster in buckets.chunk_by(|a, b| b.number - a.number <= 2) {
            let kind = self.add_kind(self.examples.len());
            self.clusters[label.index()].push(Cluster { shortest: cluster[0].shortest, kind });
        }
        self.examples.push(example);
    }

    /// Gives the most frequent contexts kinds of their own, as far as the samples can bear them.
    fn add_contexts(&mut self, windows: &[Window<'_>]) {
        let mut counts = HashMap::<Context, usize>::default();
        let mut cluster_sizes = vec![0; self.families.len()];
        for launch in launches(windows) {
            let context = self.context(launch);
            *counts.entry(context).or_default() += 1;
            cluster_sizes[context.cluster as usize] += 1;
        }
        let is_telling = |&(context, count): &(Context, usize)| {
            let size = cluster_sizes[context.cluster as usize];
            count >= LEAST_LAUNCHES.max((size as f64 * LEAST_SHARE) as usize) && count < size
        };
        let telling = counts.into_iter().filter(is_telling);
        let ranked = telling.sorted_unstable_by_key(|&(context, count)| (Reverse(count), context));
        let samples: usize = windows.iter().map(|window| window.samples.len()).sum();
        for (context, _) in ranked.take((samples / SAMPLES_PER_RATE / THIRDS).min(MOST_CONTEXTS)) {
            let kind = self.add_kind(self.families[context.cluster as usize]);
            self.contexts.insert(context, kind);
        }
    }

    #[inline]
    fn context(&self, launch: &Launch<'_>) -> Context {
        let clusters = self.clusters.get(launch.label.index()).map_or(&[][..], Vec::as_slice);
        let longer = clusters.partition_point(|cluster| cluster.shortest <= launch.range.duration());
        let cluster = clusters.get(longer.saturating_sub(1)).map_or(0, |cluster| cluster.kind);
        Context { cluster, previous: launch.previous.map_or(0, |label| label.index() as u32 + 1) }
    }

    #[inline]
    pub fn of(&self, launch: &Launch<'_>) -> usize {
        let context = self.context(launch);
        self.contexts.get(&context).copied().unwrap_or(context.cluster) as usize
    }

    /// Idle time is fitted as one more kind, in a family of its own. It has only a first third.
    pub fn idle(&self) -> usize {
        self.families.len()
    }
}
