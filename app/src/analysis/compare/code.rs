//! A comparison's rows by operator, module, line or shape.
//!
//! Such a row is a mix of kernels that a change may well replace. So it is measured by all of its self time in one
//! repeat, as the sum of its kernels, and not by a typical launch.

use foldhash::HashMap;
use itertools::Itertools;
use kernscope_formats::{Progress, Result, TimeRange};

use super::measure::Measure;
use super::side::{Scope, Side, sample, starting_in};
use crate::analysis::report::{Breakdown, By, Extent, Facet, Row, Source, WorkByOrigin};
use crate::analysis::timing::finished;

/// One row's own work in the part of a run that is compared.
#[derive(Clone, Copy)]
pub(super) struct OwnWork {
    pub launches: f64,
    pub nanos: Measure,
}

impl Side {
    /// Takes the rows of `facet` that have work of their own in `scope`, and returns that work for each.
    pub fn use_rows_of(&mut self, facet: Facet, scope: &Scope, progress: &Progress) -> Result<Vec<OwnWork>> {
        let breakdown = Breakdown::new(&self.run, facet, self.range, progress)?;
        let mut parts = HashMap::<usize, Vec<OwnWork>>::default();
        for range in scope.on_gpu.iter() {
            for (source, work) in self.work_by_source(range, progress)? {
                if let Some(row) = breakdown.own_row(source) {
                    parts.entry(row).or_default().push(work);
                }
            }
        }
        let with_work = |(place, row): (usize, Row)| {
            let parts = parts.get(&place)?;
            let nanos = Measure::total(&parts.iter().map(|part| part.nanos).collect::<Vec<_>>());
            Some((row, OwnWork { launches: parts.iter().map(|part| part.launches).sum(), nanos }))
        };
        let rows = breakdown.rows_with_values(Extent::Own, progress)?.into_iter().enumerate().filter_map(with_work);
        let (rows, work) = rows.unzip();
        self.report = self.report.with_rows(By::Code(facet), rows);
        Ok(work)
    }

    /// Each total is exact, and only its noise comes from a sample.
    fn work_by_source(&self, range: TimeRange, progress: &Progress) -> Result<Vec<(Source, OwnWork)>> {
        let origins = self.run.origins(progress)?;
        let groups = self.run.trace.groups().filter(|group| group.kind.is_gpu_work());
        let read =
            groups.flat_map(|group| sample(starting_in(group.spans, range)).map(move |index| group.spans.get(index)));
        let timed = read.filter_map(|work| Some((Source::of(origins, work), finished(work)?.duration() as f64)));
        let durations = timed.into_group_map();
        let totals = WorkByOrigin::new(&self.run, origins, range, progress)?.0.into_iter();
        let measured = totals.filter(|(_, sum)| sum.nanos > 0).map(|(source, sum)| {
            let launches = (sum.count - sum.unfinished) as f64;
            let nanos = match durations.get(&source) {
                Some(durations) => Measure::of_launches(durations).times(launches).moved_to(sum.nanos as f64),
                None => Measure::of_series(&[sum.nanos as f64]),
            };
            (source, OwnWork { launches, nanos })
        });
        Ok(measured.collect())
    }
}
