//! What is kept of each rank once its file is closed.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use kernscope_formats::import::RankFile;
use kernscope_formats::{Nanos, Progress, Result, ThreadState, TimeRange, Trace};

use super::{FileByFile, Survey};
use crate::analysis::gpus::GpuWork;
use crate::analysis::origins::{Evidence, HostCode, JointOrigins, Origins};
use crate::analysis::steps::Marks;
use crate::analysis::summary::gaps::Causes;
use crate::analysis::summary::meetings::{self, Call, Likeness, Likenesses};
use crate::analysis::summary::sweep::{Sweep, Swept};
use crate::analysis::summary::{Cause, CauseTotal, Gaps, IdleCode, Obstacle, Rank, Ranks, Split, Summary, Traffic};
use crate::analysis::{Holes, Owners, Run};

/// One rank's GPUs, swept. Its lists are by GPU.
pub(super) struct SweptRank {
    /// On the rank's own clock, as are the steps of `swept`.
    pub marks: Option<Marks>,
    pub swept: Vec<Swept>,
    ranks: Vec<Rank>,
    calls: Vec<Vec<Call>>,
    gaps: Gaps,
    origins: Arc<Origins>,
}

impl SweptRank {
    pub fn new(job: &FileByFile, rank: &RankFile, run: &Run, range: TimeRange, has_steps: bool) -> Result<Self> {
        let progress = &Progress::default();
        let trace = &*run.trace;
        let gpus = job.survey.gpus_of(run);
        let marks = if has_steps { job.marks_of(rank, run, &gpus)? } else { None };
        let origins = run.origins(progress)?;
        let causes = Causes::new(run, origins);
        let [range, shown] = [range, job.shown(range)].map(|range| range.shifted(rank.offset().saturating_neg()));
        let sweep = Sweep::new(run, &causes, range, shown, marks.as_ref()).among(job.survey.gpus);
        let swept: Vec<Swept> =
            gpus.iter().enumerate().map(|(place, gpu)| sweep.over(place, gpu, progress)).try_collect()?;

        let host = rank.host().map(|host| job.names.run.trace.track_path(host));
        let as_rank = |(gpu, swept): (&GpuWork<'_>, &Swept)| {
            let own = (gpus.len() > 1 || host.is_none()).then(|| trace.track_path(gpu.track));
            let name = host.iter().chain(&own).join("/");
            Rank::new(name, rank.host().unwrap_or(gpu.track), rank.host(), swept.split)
        };
        Ok(Self {
            ranks: gpus.iter().zip(&swept).map(as_rank).collect(),
            calls: calls(job, trace, &swept, rank.offset()),
            gaps: Gaps::merge(&causes, swept.iter().map(|swept| &swept.gaps)),
            origins: origins.clone(),
            marks,
            swept,
        })
    }
}

/// On the job's clock, and under its names.
fn calls(job: &FileByFile, trace: &Trace, swept: &[Swept], offset: Nanos) -> Vec<Vec<Call>> {
    let owners = Owners::new(trace);
    let mut likenesses = Likenesses::default();
    let mut call = |&id| {
        let kernel = trace.span(id);
        let mut call = Call::new(kernel, job.names.kernel(kernel.name())?, &owners, &mut likenesses);
        call.range = call.range.shifted(offset);
        Some(call)
    };
    swept.iter().map(|swept| swept.collectives.iter().filter_map(&mut call).collect()).collect()
}

/// A [`HostCode`] whose origin is a place among the joint ones.
#[derive(PartialEq, Eq, Hash)]
struct JointCode {
    origin: Option<usize>,
    evidence: Evidence,
    state: Option<ThreadState>,
}

/// Of the ranks so far.
#[derive(Default)]
pub(super) struct Sums {
    ranks: Vec<Rank>,
    kernel_sum: i128,
    calls: Vec<Vec<Call>>,
    likenesses: Likenesses,
    collectives_not_listed: u64,
    causes: BTreeMap<Cause, CauseTotal>,
    origins: JointOrigins,
    idle: HashMap<JointCode, Nanos>,
}

impl Sums {
    pub fn add(&mut self, rank: SweptRank) {
        self.ranks.extend(rank.ranks);
        for swept in &rank.swept {
            self.kernel_sum += i128::from(swept.kernel_sum);
            self.collectives_not_listed += swept.collectives_not_listed;
        }
        for mut calls in rank.calls {
            calls.iter_mut().for_each(|call| call.likeness = self.likenesses.intern(Likeness::clone(&call.likeness)));
            calls.shrink_to_fit();
            self.calls.push(calls);
        }
        for CauseTotal { cause, count, nanos } in rank.gaps.causes {
            let total = self.causes.entry(cause).or_insert(CauseTotal { cause, count: 0, nanos: 0 });
            total.count += count;
            total.nanos = total.nanos.saturating_add(nanos);
        }
        let places = self.origins.add(&rank.origins, rank.gaps.by_origin.iter().filter_map(|(code, _)| code.origin));
        for (HostCode { origin, evidence, state }, nanos) in rank.gaps.by_origin {
            let origin = origin.and_then(|origin| places[origin.index()]);
            let sum = self.idle.entry(JointCode { origin, evidence, state }).or_default();
            *sum = sum.saturating_add(nanos);
        }
    }

    /// The summary of `range` has no steps, and lists no single gaps: those refer to spans.
    pub fn finish(mut self, job: &FileByFile, range: TimeRange) -> (Summary, Origins) {
        let Survey { gpus, obstacle, .. } = job.survey;
        let (origins, ids) = self.origins.finish();
        let as_code = |(JointCode { origin, evidence, state }, nanos)| {
            (HostCode { origin: origin.and_then(|place| ids[place]), evidence, state }, nanos)
        };
        let by_origin = self.idle.into_iter().map(as_code).sorted_unstable().collect_vec();
        let gaps = Gaps {
            longest: Vec::new(),
            causes: self.causes.into_values().sorted_by_key(|total| Reverse(total.nanos)).collect(),
            by_code: IdleCode::totals(&origins, by_origin.iter().copied()),
            by_origin,
        };
        let teams = meetings::pair(&mut self.calls);
        let split = Split::mean(self.ranks.iter().map(|rank| rank.split));
        let summary = Summary {
            range: job.shown(range),
            gpus,
            split: split.ok_or(obstacle.unwrap_or(Obstacle::NoGpuWork)),
            kernel_sum: (self.kernel_sum / gpus.max(1) as i128) as Nanos,
            kernel_union: split.map_or(0, |split| split.compute + split.communication),
            unrecorded: Holes::of_run(&job.names.run.trace).within(range),
            steps: None,
            gaps,
            ranks: (gpus > 1).then(|| Ranks::compared(self.ranks, &teams)),
            traffic: Traffic::all(&self.calls),
            collectives_not_listed: self.collectives_not_listed,
        };
        (summary, origins)
    }
}
