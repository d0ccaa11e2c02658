//! The rows of a timeline, top to bottom. The window and the chart draw the same ones.

use foldhash::HashSet;
use kernscope_formats::{GroupId, Kind, SpanSeries, Trace, TrackId, TrackKind};

use super::Run;

/// Counter tracks that are shown until the user chooses.
const PLOTTED: usize = 5;

/// Something that can be folded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fold {
    Track(TrackId),
    ByKernel,
    Counters,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Content {
    Heading,
    /// The lane at that depth of a track, or its markers.
    Lane(TrackId, Option<u32>),
    /// Every launch of one kernel.
    Kernel(GroupId),
    /// A counter or metric.
    Quantity(usize),
}

#[derive(Clone, Debug)]
pub struct TimelineRow {
    /// Empty for a track's deeper lanes.
    pub title: String,
    pub indent: usize,
    pub content: Content,
    /// What a click on the title folds, and whether that is folded now.
    pub fold: Option<(Fold, bool)>,
}

impl TimelineRow {
    pub fn spans<'a>(&self, trace: &'a Trace) -> Option<SpanSeries<'a>> {
        match self.content {
            Content::Lane(track, depth) => {
                trace.lanes_of(track).find(|lane| lane.depth == depth).map(|lane| lane.spans)
            }
            Content::Kernel(group) => Some(trace.group(group).spans),
            _ => None,
        }
    }
}

/// What is folded and what is plotted.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub folded: HashSet<Fold>,
    /// By name, so that they outlast a change of metrics.
    pub plotted: Vec<String>,
    /// Only kernels with this in their name get a lane.
    pub kernel_filter: String,
}

impl Layout {
    /// Opens with the GPU and its counters in view: whatever would push them off the screen starts folded.
    pub fn new(run: &Run) -> Self {
        let trace = &*run.trace;
        let timed = run
            .quantities
            .by_interest()
            .into_iter()
            .map(|index| &run.quantities.all[index])
            .filter(|quantity| quantity.is_timed);
        let plotted = timed.take(PLOTTED).map(|quantity| quantity.name.clone()).collect();
        let mut folded: HashSet<Fold> = HashSet::default();
        if trace.lanes().filter(|lane| trace.track_device(lane.track).is_none()).count() > 10
            && trace.gpu_totals().span_ns > 0
        {
            folded.extend(
                trace
                    .lanes()
                    .filter(|lane| lane.depth == Some(3) && trace.track_device(lane.track).is_none())
                    .map(|lane| Fold::Track(lane.track)),
            );
        }
        folded.extend(trace.track_ids().filter(|&id| trace.track(id).kind == TrackKind::Host).skip(2).map(Fold::Track));
        folded
            .extend((trace.groups().filter(|group| group.kind == Kind::Kernel).count() > 8).then_some(Fold::ByKernel));
        Self { folded, plotted, kernel_filter: String::new() }
    }

    pub fn toggle(&mut self, fold: Fold) {
        if !self.folded.remove(&fold) {
            self.folded.insert(fold);
        }
    }

    pub fn set_plotted(&mut self, name: &str, is_plotted: bool) {
        self.plotted.retain(|other| other != name);
        self.plotted.extend(is_plotted.then(|| name.to_owned()));
    }

    fn state(&self, fold: Fold) -> Option<(Fold, bool)> {
        Some((fold, self.folded.contains(&fold)))
    }

    pub fn rows(&self, run: &Run) -> Vec<TimelineRow> {
        let mut rows = self.track_rows(&run.trace);
        let filter = self.kernel_filter.to_lowercase();
        let mut kernels: Vec<_> = run
            .trace
            .groups()
            .filter(|group| group.kind == Kind::Kernel && group.name.to_lowercase().contains(&filter))
            .collect();
        kernels.sort_by_key(|group| (std::cmp::Reverse(group.total), group.name));
        let kernels = kernels.iter().map(|group| (run.short_name(group.id).into_owned(), Content::Kernel(group.id)));
        self.section("By kernel", Fold::ByKernel, kernels, &mut rows);
        let plotted =
            self.plotted.iter().filter_map(|name| Some((name.clone(), Content::Quantity(run.quantities.find(name)?))));
        self.section("Counters", Fold::Counters, plotted, &mut rows);
        rows
    }

    fn section(
        &self,
        title: &str,
        fold: Fold,
        items: impl Iterator<Item = (String, Content)>,
        rows: &mut Vec<TimelineRow>,
    ) {
        let mut items = items.peekable();
        if items.peek().is_some() {
            rows.push(TimelineRow {
                title: title.into(),
                indent: 0,
                content: Content::Heading,
                fold: self.state(fold),
            });
        }
        if !self.folded.contains(&fold) {
            rows.extend(items.map(|(title, content)| TimelineRow { title, indent: 1, content, fold: None }));
        }
    }

    fn track_rows(&self, trace: &Trace) -> Vec<TimelineRow> {
        let (mut children, mut roots) = (vec![Vec::new(); trace.tracks().len()], Vec::new());
        // Children come after their parents, so going backwards finds every track that has something under it.
        for id in (0..trace.tracks().len() as u32).rev().map(TrackId) {
            if !children[id.index()].is_empty() || trace.lanes_of(id).next().is_some() {
                trace.track(id).parent.map_or(&mut roots, |parent| &mut children[parent.index()]).push(id);
            }
        }
        let last_first = |tracks: &mut Vec<TrackId>| {
            tracks.sort_by_key(|&id| {
                let track = trace.track(id);
                std::cmp::Reverse((track.kind == TrackKind::Gpu, track.kind == TrackKind::Other, track.number, id))
            });
        };
        last_first(&mut roots);
        children.iter_mut().for_each(last_first);

        let (mut rows, mut pending): (Vec<TimelineRow>, Vec<_>) =
            (Vec::new(), roots.into_iter().map(|id| (id, 0)).collect());
        while let Some((id, indent)) = pending.pop() {
            let (track, is_folded) = (trace.track(id), self.folded.contains(&Fold::Track(id)));
            let model = track
                .device
                .map(|device| trace.devices()[device.index()].model.as_str())
                .filter(|model| !model.is_empty());
            let title = model.map_or_else(|| track.name.clone(), |model| format!("{}: {model}", track.name));
            let mut lanes: Vec<Content> = trace.lanes_of(id).map(|lane| Content::Lane(id, lane.depth)).collect();
            // Markers go under the spans, so that a folded track shows its outermost lane.
            lanes.sort_by_key(|lane| matches!(lane, Content::Lane(_, None)));
            let fold = self.state(Fold::Track(id)).filter(|_| lanes.len() > 1 || !children[id.index()].is_empty());
            rows.push(TimelineRow { title, indent, content: lanes.first().copied().unwrap_or(Content::Heading), fold });
            if !is_folded {
                rows.extend(lanes.into_iter().skip(1).map(|content| TimelineRow {
                    title: String::new(),
                    indent,
                    content,
                    fold: None,
                }));
                pending.extend(children[id.index()].iter().map(|&child| (child, indent + 1)));
            }
        }
        rows
    }
}
