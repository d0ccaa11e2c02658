//! Tallies each launch shape of a kernel apart, beside the kernel's row, so that each can have its own limit.

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use kernscope_formats::{GroupId, LabelId, Nanos, TimeRange, Trace};
use rayon::prelude::*;

use super::Row;
use super::values::Subject;
use crate::analysis::Run;
use crate::analysis::attribution::tally::RowTally;
use crate::analysis::limit::{Launches, Limits, ShapeLimit};

/// A kernel's leading shapes are judged. Each has a sum for every channel, so with many channels they are fewer.
const MOST_SHAPES: usize = 64;
const LEAST_SHAPES: usize = 4;
const SUMS_PER_KERNEL: usize = 2048;

struct Tallied<'a> {
    launches: Launches<'a>,
    /// Its place among the tallies. A kernel's only shape has its row's values, and needs none.
    place: Option<usize>,
}

#[derive(Default)]
pub(super) struct KernelShapes<'a> {
    by_row: Vec<Vec<Tallied<'a>>>,
    /// The place of each label's tally. They follow those of the rows.
    pub places: HashMap<LabelId, usize>,
    pub tallies: usize,
}

fn with_several_shapes(trace: &Trace) -> HashSet<GroupId> {
    let mut first_shapes = HashMap::default();
    let others =
        trace.labels().filter(|&(label, group)| *first_shapes.entry(group).or_insert(label.shape) != label.shape);
    others.map(|(_, group)| group).collect()
}

impl<'a> KernelShapes<'a> {
    pub fn new(run: &'a Run, subject: Subject<'a>, rows: &[Row], range: TimeRange) -> Self {
        let most = (SUMS_PER_KERNEL / run.channels().len().max(1)).clamp(LEAST_SHAPES, MOST_SHAPES);
        let varied = LazyLock::new(|| with_several_shapes(&run.trace));
        let leading = |row: &Row| {
            let spans = run.trace.group(row.group).spans;
            let all = match subject {
                Subject::One(span) => Launches::all_like(span, row.timing.median),
                Subject::Groups if varied.contains(&row.group) => Launches::within(spans, range),
                Subject::Groups => {
                    let first = spans.overlapping(range).next();
                    first.map(|first| Launches::all_like(first, row.timing.median)).unwrap_or_default()
                }
            };
            all.into_iter().take(most).map(|launches| Tallied { launches, place: None }).collect()
        };
        let mut shapes = Self { by_row: rows.par_iter().map(leading).collect(), ..Self::default() };
        for shape in shapes.by_row.iter_mut().filter(|of_row| of_row.len() > 1).flatten() {
            let place = rows.len() + shapes.tallies;
            shape.place = Some(place);
            shapes.places.extend(shape.launches.labels.iter().map(|&label| (label, place)));
            shapes.tallies += 1;
        }
        shapes
    }

    /// `row` is the one at `place`, and has its values.
    pub fn limits(&self, run: &Run, place: usize, row: &Row, tallies: &[RowTally]) -> Option<Limits> {
        let judge = |Tallied { launches, place }: &Tallied<'_>| match *place {
            None => ShapeLimit::new(run, launches, &row.values),
            Some(place) => {
                // Its time may be known only from a sample of launches, so rates are of all that its counts cover.
                let nanos = (launches.share * row.timing.total as f64) as Nanos;
                ShapeLimit::new(run, launches, &tallies[place].estimates(run, |_| Nanos::MAX, nanos))
            }
        };
        Limits::new(self.by_row.get(place)?.iter().map(judge).collect())
    }
}
