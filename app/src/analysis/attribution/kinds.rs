//! Sorts launches into kinds that can be expected to count alike.
//!
//! A family is a name and a launch shape. Within it, launches differ if their durations fall in separate clusters,
//! since the same code then ran on other data, and by what ran before them, since that is what the caches hold.

use foldhash::HashMap;
use kernscope_formats::{LabelId, Nanos, SpanId};

use super::PHASES;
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

#[derive(Default)]
struct Family {
    /// Each cluster's shortest duration, and its kind.
    clusters: Vec<(Nanos, u32)>,
}

/// Kind 0, of family 0, is for launches that the fit never saw.
pub(super) struct Kinds {
    by_label: Vec<Family>,
    contexts: HashMap<(u32, Option<LabelId>), u32>,
    /// Each kind's family.
    pub families: Vec<usize>,
    /// A launch of each family.
    pub examples: Vec<SpanId>,
}

impl Kinds {
    pub fn new(windows: &[Window<'_>]) -> Self {
        let launches = || windows.iter().flat_map(|window| &window.launches);
        let mut seen: HashMap<(LabelId, u16), (Nanos, SpanId)> = HashMap::default();
        for launch in launches() {
            let duration = launch.range.duration();
            let (shortest, _) = seen.entry((launch.label, bucket(duration))).or_insert((duration, launch.span.id()));
            *shortest = duration.min(*shortest);
        }
        let mut seen: Vec<_> = seen.into_iter().collect();
        seen.sort_unstable();

        let mut kinds =
            Self { by_label: Vec::new(), contexts: HashMap::default(), families: vec![0], examples: vec![SpanId(0)] };
        for of_label in seen.chunk_by(|a, b| a.0.0 == b.0.0) {
            let ((label, _), (_, example)) = of_label[0];
            kinds.by_label.resize_with(label.index() + 1, Family::default);
            for cluster in of_label.chunk_by(|a, b| b.0.1 - a.0.1 <= 2) {
                kinds.by_label[label.index()].clusters.push((cluster[0].1.0, kinds.families.len() as u32));
                kinds.families.push(kinds.examples.len());
            }
            kinds.examples.push(example);
        }

        let (mut pairs, mut totals) = (HashMap::<_, usize>::default(), vec![0; kinds.families.len()]);
        for launch in launches() {
            let cluster = kinds.cluster(launch);
            *pairs.entry((cluster, launch.previous)).or_default() += 1;
            totals[cluster as usize] += 1;
        }
        let telling = |&((cluster, _), count): &((u32, _), usize)| {
            let total = totals[cluster as usize];
            count >= LEAST_LAUNCHES.max((total as f64 * LEAST_SHARE) as usize) && count < total
        };
        let mut pairs: Vec<_> = pairs.into_iter().filter(telling).collect();
        pairs.sort_unstable_by_key(|&(key, count)| (std::cmp::Reverse(count), key));
        let samples: usize = windows.iter().map(|window| window.samples.len()).sum();
        for (key, _) in pairs.into_iter().take((samples / SAMPLES_PER_RATE / PHASES).min(MOST_CONTEXTS)) {
            kinds.contexts.insert(key, kinds.families.len() as u32);
            kinds.families.push(kinds.families[key.0 as usize]);
        }
        kinds
    }

    #[inline]
    fn cluster(&self, launch: &Launch<'_>) -> u32 {
        let clusters = self.by_label.get(launch.label.index()).map_or(&[][..], |family| &family.clusters);
        let at = clusters.partition_point(|&(shortest, _)| shortest <= launch.range.duration());
        clusters.get(at.saturating_sub(1)).map_or(0, |&(_, kind)| kind)
    }

    #[inline]
    pub fn of(&self, launch: &Launch<'_>) -> usize {
        let cluster = self.cluster(launch);
        self.contexts.get(&(cluster, launch.previous)).copied().unwrap_or(cluster) as usize
    }

    /// A rate for each phase of each kind, and then the idle rate.
    pub fn columns(&self) -> usize {
        self.families.len() * PHASES + 1
    }

    /// The idle column is a family of its own, the last.
    pub fn family_of_column(&self, column: usize) -> usize {
        self.families.get(column / PHASES).copied().unwrap_or(self.examples.len())
    }
}
