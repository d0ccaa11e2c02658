//! How the steps of one rank were found, so that the other ranks' files are cut in the same way.

use kernscope_formats::{Group, GroupId, Nanos, Progress, Result, TimeRange};

use super::cutting::{Anchor, Loop};
use super::inferred::Pattern;
use super::{Marks, Source, StepName};
use crate::analysis::gpus::GpuWork;
use crate::analysis::{Run, stem};

pub(in crate::analysis) struct Recipe {
    /// The rank that the groups here are of.
    model: Run,
    way: Way,
}

enum Way {
    /// Frames, or tasks that the vocabulary calls steps, under this name.
    RealMarks(Option<String>),
    Namesakes(GroupId),
    /// Their extents are on the job's clock.
    Loops(Pattern),
}

impl Recipe {
    /// The rank that has the most of this stands for all.
    pub fn fitness(run: &Run, gpus: &[GpuWork<'_>]) -> (bool, u64) {
        let launches = gpus.iter().map(|gpu| gpu.span_count(TimeRange::ALL)).max();
        (StepName::of_real_marks(run).is_some(), launches.unwrap_or(0))
    }

    /// `offset` puts the model on the job's clock, and `all_gpus` counts those of every rank.
    pub fn find(
        model: &Run,
        gpus: &[GpuWork<'_>],
        offset: Nanos,
        all_gpus: usize,
        progress: &Progress,
    ) -> Result<Option<Self>> {
        let Some(marks) = Marks::find(model, gpus, TimeRange::ALL, progress)? else { return Ok(None) };
        let on_job_clock = |mut pattern: Pattern| {
            // As in a merged run, one loop goes on through the whole of each GPU.
            let is_everywhere = pattern.loops.len() == 1 && all_gpus > 1;
            for Loop { extent, .. } in &mut pattern.loops {
                *extent = if is_everywhere { TimeRange::ALL } else { extent.shifted(offset) };
            }
            Way::Loops(pattern)
        };
        let way = match model.step_name() {
            Some(name) => Some(Way::Namesakes(name.first_group())),
            None if marks.source == Source::Inferred => Pattern::find(model, gpus, TimeRange::ALL).map(on_job_clock),
            None if StepName::of_real_marks(model).is_some() => Some(Way::RealMarks(marks.name)),
            None => StepName::of_repeated_task(model).map(|name| Way::Namesakes(name.first_group())),
        };
        Ok(way.map(|way| Self { model: model.clone(), way }))
    }

    /// `ProfilerStep#2` stands in for a missing `ProfilerStep#1`, but a kernel only for itself.
    fn namesake(&self, run: &Run, group: GroupId) -> Option<GroupId> {
        let wanted = self.model.trace.group(group);
        let is_alike = |own: &Group<'_>| match wanted.kind.is_gpu_work() {
            true => own.name == wanted.name,
            false => stem(own.name) == stem(wanted.name) && !own.is_projected,
        };
        run.trace.groups().filter(|own| own.kind == wanted.kind).find(is_alike).map(|own| own.id)
    }

    /// One rank's steps, on its own clock.
    pub fn marks(&self, run: &Run, gpus: &[GpuWork<'_>], offset: Nanos) -> Result<Option<Marks>> {
        let progress = &Progress::default();
        let marked = |name: StepName| name.marks(run, gpus, TimeRange::ALL, progress);
        let marks = match &self.way {
            Way::RealMarks(name) => {
                StepName::of_real_marks(run).map(marked).transpose()?.filter(|marks| marks.name == *name)
            }
            &Way::Namesakes(group) => {
                self.namesake(run, group).map(|own| marked(StepName::of_group(&run.trace, own))).transpose()?
            }
            Way::Loops(pattern) => {
                let own_loop = |&other: &Loop| {
                    let group = self.namesake(run, other.anchor.group)?;
                    let after = match other.anchor.after {
                        Some(after) => Some(self.namesake(run, after)?),
                        None => None,
                    };
                    let extent = other.extent.shifted(offset.saturating_neg());
                    Some(Loop { anchor: Anchor { after, group }, extent, ..other })
                };
                let own = Pattern { loops: pattern.loops.iter().filter_map(own_loop).collect(), ..*pattern };
                Some(own.cut(gpus, TimeRange::ALL, progress)?).filter(|marks| marks.count > 0)
            }
        };
        Ok(marks)
    }
}
