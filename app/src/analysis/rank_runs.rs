//! The ranks of a job, each a run of its own. Only as many are open at once as there are cores.

use itertools::Itertools;
use kernscope_formats::import::{RankFile, RankFiles};
use kernscope_formats::{Progress, Result, Trace};
use rayon::prelude::*;

use super::metrics::Library;
use super::{Run, Vocabulary};

pub struct RankRuns {
    pub title: String,
    pub files: RankFiles,
    /// It has no metrics.
    library: Library,
}

impl RankRuns {
    pub fn new(title: String, files: RankFiles, vocabulary: Vocabulary) -> Self {
        let mut library = Library::default();
        library.vocabulary = vocabulary;
        Self { title, files, library }
    }

    pub fn run_of(&self, trace: Trace) -> Run {
        Run::new(self.title.clone(), trace, &self.library).expect("only metrics can fail")
    }

    /// Runs `work` on each rank, with its place among them, and gives the results to `merge` in order.
    pub fn for_each<T: Send>(
        &self,
        stage: &str,
        progress: &Progress,
        work: impl Fn(usize, &RankFile, Run) -> Result<T> + Sync,
        mut merge: impl FnMut(&RankFile, T),
    ) -> Result<()> {
        let ranks = Vec::from_iter(self.files.ranks().iter().enumerate());
        progress.begin(stage, ranks.len() as u64);
        for batch in ranks.chunks(rayon::current_num_threads()) {
            let open_and_work = |&(place, rank)| work(place, rank, self.run_of(self.files.open(rank)?));
            let results: Vec<T> = batch.par_iter().map(open_and_work).collect::<Result<_>>()?;
            batch.iter().zip(results).for_each(|((_, rank), result)| merge(rank, result));
            progress.advance(batch.len() as u64)?;
        }
        Ok(())
    }

    /// What the files call each rank. Unless each has a number of its own, they are counted from 0.
    pub fn numbers(&self) -> Vec<i64> {
        let stated: Option<Vec<i64>> = self.files.ranks().iter().map(RankFile::number).collect();
        let distinct = stated.filter(|numbers| numbers.iter().all_unique());
        distinct.unwrap_or_else(|| (0..self.files.ranks().len() as i64).collect())
    }
}
