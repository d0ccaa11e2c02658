//! A small run that gives the results of a job their words. It has one empty span for each name.

use foldhash::HashMap;
use itertools::Itertools;
use kernscope_formats::{Args, Builder, GroupId, Kind, Progress, Result, SpanId, TimeRange, TrackKind};

use super::Survey;
use crate::analysis::Run;

pub(super) struct Names {
    /// It also has the job's range, tracks and warnings.
    pub run: Run,
    kernels: HashMap<String, GroupId>,
    marks: HashMap<String, SpanId>,
}

impl Names {
    /// `marks` are the names of steps.
    pub fn new<'a>(survey: &'a Survey, marks: impl Iterator<Item = &'a str>) -> Result<Self> {
        let outline = survey.job.files.outline();
        let mut builder = Builder::temporary()?;
        outline.copy_into(&mut builder, TimeRange::ALL, &Progress::default())?;
        let track = builder.track(None, TrackKind::Other, "");
        let kernels = survey.kernels.iter().sorted_unstable().map(|name| (name.as_str(), Kind::Kernel));
        for (name, kind) in kernels.chain(marks.unique().map(|name| (name, Kind::Task))) {
            let label = builder.named(name, kind);
            builder.span(track, label, TimeRange::instant(outline.range().start), &Args::NONE);
        }
        let run = survey.job.run_of(builder.finish()?);
        let of_kind = |kind| run.trace.groups().filter(move |group| group.kind == kind);
        let kernels = of_kind(Kind::Kernel).map(|group| (group.name.into(), group.id)).collect();
        let marks = of_kind(Kind::Task).map(|group| (group.name.into(), group.spans.get(0).id())).collect();
        Ok(Self { run, kernels, marks })
    }

    pub fn kernel(&self, name: &str) -> Option<GroupId> {
        self.kernels.get(name).copied()
    }

    pub fn mark(&self, name: &str) -> Option<SpanId> {
        self.marks.get(name).copied()
    }
}
