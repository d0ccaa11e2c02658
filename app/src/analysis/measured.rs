//! A counter that was measured for single launches, laid over time so that it can be plotted.

use kernscope_formats::{CounterId, Meaning, Nanos, TimeRange, Trace};

use super::timing::finished;

const FAN_OUT: usize = 8;

/// One launch, or several that follow each other. Counts are rates per second.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Level {
    pub range: TimeRange,
    /// The launches' durations, added up. They weight the mean.
    pub covered: Nanos,
    pub mean: f64,
    pub min: f64,
    pub max: f64,
}

impl Level {
    fn merge(self, other: Self) -> Self {
        let covered = self.covered.saturating_add(other.covered);
        Self {
            range: self.range.hull(other.range),
            covered,
            mean: self.mean + (other.mean - self.mean) * other.covered as f64 / covered as f64,
            min: self.min.min(other.min),
            max: self.max.max(other.max),
        }
    }
}

/// The launches by start, and then ever coarser rows of their sums.
pub struct Measured(Vec<Vec<Level>>);

impl Measured {
    pub(super) fn new(trace: &Trace, counter: CounterId) -> Self {
        let is_count = trace.counter(counter).meaning == Meaning::PerSpan;
        let launches = trace.span_values(counter).filter_map(|(span, value)| {
            let range = finished(span).filter(|range| range.duration() > 0)?;
            let mean = value.to_f64() * if is_count { 1e9 / range.duration() as f64 } else { 1.0 };
            mean.is_finite().then_some(Level { range, covered: range.duration(), mean, min: mean, max: mean })
        });
        Self::of_launches(launches.collect())
    }

    fn of_launches(mut launches: Vec<Level>) -> Self {
        launches.sort_by_key(|launch| launch.range.start);
        let coarser = |row: &Vec<Level>| {
            let sums = row.chunks(FAN_OUT).filter_map(|parts| parts.iter().copied().reduce(Level::merge));
            (row.len() > FAN_OUT).then(|| sums.collect())
        };
        Self(std::iter::successors(Some(launches), coarser).collect())
    }

    /// Gives everything in `view`, at a cost that follows `view / resolution` and not the number of launches.
    pub fn pieces(&self, view: TimeRange, resolution: Nanos, mut draw: impl FnMut(Level)) {
        let mut pending = vec![(self.0.len() - 1, 0)];
        while let Some((height, first)) = pending.pop() {
            let siblings = self.0[height].iter().enumerate().skip(first).take(FAN_OUT);
            for (place, &level) in siblings.filter(|(_, level)| level.range.overlaps(view)) {
                if height == 0 || level.range.duration() <= resolution {
                    draw(level);
                } else {
                    pending.push((height - 1, place * FAN_OUT));
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_add_up_to_the_launches_at_any_resolution() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..50 {
            let count = random.usize(1..900);
            let launch = |_| {
                let (start, covered, mean) = (random.i64(0..100_000), random.i64(1..300), random.f64());
                Level { range: TimeRange::new(start, start + covered), covered, mean, min: mean, max: mean }
            };
            let launches: Vec<Level> = (0..count).map(launch).collect();
            let measured = Measured::of_launches(launches.clone());
            let pieces = |view, resolution| {
                let mut pieces = Vec::new();
                measured.pieces(view, resolution, |piece| pieces.push(piece));
                pieces
            };
            let expected = launches.iter().copied().reduce(Level::merge).unwrap();
            let found = pieces(TimeRange::ALL, 1 << random.u32(0..20)).into_iter().reduce(Level::merge).unwrap();
            assert!((found.mean - expected.mean).abs() < 1e-9);
            assert_eq!(Level { mean: expected.mean, ..found }, expected);

            let view = TimeRange::new(30_000, 45_000);
            assert_eq!(pieces(view, 0).len(), launches.iter().filter(|launch| launch.range.overlaps(view)).count());
        }
    }
}
