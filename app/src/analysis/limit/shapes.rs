//! Sorts a kernel's launches by their shapes.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use kernscope_formats::{LabelId, Nanos, Shape, Span, SpanSeries, TimeRange, median};

use crate::analysis::timing::finished;

/// Past this many launches of a kernel, its shapes' shares and medians come from a sample of them.
const MOST_READ: usize = 1 << 13;

/// A kernel's launches of one shape.
pub(in crate::analysis) struct Launches<'a> {
    pub example: Span<'a>,
    /// Launches of one shape differ in their labels where they differ in something else, such as a stack.
    pub labels: HashSet<LabelId>,
    /// Of the kernel's time, from 0 to 1.
    pub share: f64,
    pub median_nanos: Option<f64>,
}

/// What has been read of one shape.
struct Seen<'a> {
    example: Span<'a>,
    labels: HashSet<LabelId>,
    /// Only the time inside the range.
    total: Nanos,
    durations: Vec<Nanos>,
}

impl<'a> Launches<'a> {
    /// For a kernel that has only one shape, whose launches need not be read.
    pub fn all_like(example: Span<'a>, median_nanos: Option<f64>) -> Vec<Self> {
        vec![Self { example, labels: HashSet::default(), share: 1.0, median_nanos }]
    }

    /// The most time first.
    pub fn within(spans: SpanSeries<'a>, range: TimeRange) -> Vec<Self> {
        let all = spans.candidates(range);
        let stride = all.len().div_ceil(MOST_READ).max(1);
        // A fixed stride could fall in step with the program's loop, and meet only one shape.
        let mut random = fastrand::Rng::with_seed(1);
        let read = all.clone().step_by(stride).map(|first| spans.get(random.usize(first..all.end.min(first + stride))));
        Self::by_shape(read.filter(|span| span.range().overlaps(range)), range)
    }

    fn by_shape(spans: impl Iterator<Item = Span<'a>>, range: TimeRange) -> Vec<Self> {
        let mut shapes = HashMap::<Shape, Seen<'a>>::default();
        // A label fixes a shape, and is much cheaper to read and to hash.
        let by_label = spans.into_group_map_by(|span| span.label());
        for (label, spans) in by_label.into_iter().sorted_unstable_by_key(|&(label, _)| label) {
            let example = spans[0];
            let first = || Seen { example, labels: HashSet::default(), total: 0, durations: Vec::new() };
            let seen = shapes.entry(example.shape()).or_insert_with(first);
            seen.labels.insert(label);
            for time in spans.into_iter().filter_map(finished) {
                seen.total = seen.total.saturating_add(time.clip(range).duration());
                seen.durations.push(time.duration());
            }
        }
        let shapes = shapes.into_values().sorted_by_key(|seen| (Reverse(seen.total), seen.example.label()));
        let shapes: Vec<Seen<'a>> = shapes.collect();
        let whole: f64 = shapes.iter().map(|seen| seen.total as f64).sum();
        let even_share = 1.0 / shapes.len() as f64;
        let finish = |Seen { example, labels, total, durations }| Self {
            example,
            labels,
            share: if whole > 0.0 { total as f64 / whole } else { even_share },
            median_nanos: median(|| durations.iter().copied()),
        };
        shapes.into_iter().map(finish).collect()
    }
}
