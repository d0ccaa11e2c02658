//! The rows of a timeline, top to bottom. The window and the chart draw the same ones.

mod code;
mod outline;
mod prominence;
mod rows;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use kernscope_formats::{GroupId, SpanSeries, TrackId, TrackKind};
use serde::{Deserialize, Serialize};

pub use self::outline::Outline;
use self::prominence::Prominence;
use super::stacks::lanes::CodeLane;
use super::topics::heading;
use super::units::counted;
use crate::analysis::Run;
use crate::view::names::{Naming, printable, stable_hash};

/// Counter tracks that are shown until the user chooses.
const PLOTTED: usize = 5;
/// Of those, the most that were measured for single launches.
const MEASURED: usize = 3;
/// Beside a GPU's work, one counter of each of these groups is enough.
const SURROUNDINGS: [&str; 2] = ["Host", "Board"];

/// Names a row by what it shows, so it holds across sessions and while a recording grows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key(u64);

impl Key {
    pub const BY_KERNEL: Self = Self(1);
    const TRACKS: Self = Self(2);
    const PINNED: Self = Self(3);
    const TOPICS: Self = Self(4);
    const QUANTITIES: Self = Self(5);

    fn child(self, name: &str) -> Self {
        Self(stable_hash(self.0.to_le_bytes().into_iter().chain(name.bytes())))
    }

    /// Of the line that stands for those of its children that are set aside.
    fn of_asides(self) -> Self {
        self.child("").child("asides")
    }
}

/// Tracks that say little of the work, in one line: idle queues, threads that launch nothing, a profiler's own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Asides {
    pub parent: Option<TrackId>,
    count: usize,
    /// What all of them are, if they are alike.
    kind: Option<TrackKind>,
    hold_work: bool,
}

impl Asides {
    fn title(self) -> String {
        let noun = match self.kind {
            Some(TrackKind::Queue) => "other queue",
            Some(TrackKind::Thread) => "other thread",
            _ => "other track",
        };
        counted(self.count as u64, noun)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Content {
    /// A track with no spans of its own, above its children.
    Parent(TrackId),
    /// A folded track, which shows the work under it in one lane.
    Digest(TrackId),
    Asides(Asides),
    /// The lane at that depth of a track, or its markers.
    Lane(TrackId, Option<u32>),
    /// Layers or operators over a queue, or a thread's sampled stack.
    Code(CodeLane),
    ByKernel,
    /// Every launch of one kernel.
    Kernel(GroupId),
    /// The heading of this quantity's group.
    Topic(usize),
    /// A counter or metric.
    Quantity(usize),
}

impl Content {
    pub fn track(self) -> Option<TrackId> {
        match self {
            Self::Parent(track) | Self::Digest(track) | Self::Lane(track, _) => Some(track),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct TimelineRow {
    /// A track's lanes share one.
    pub key: Key,
    /// Rows with the same parent can change places.
    pub parent: Key,
    pub content: Content,
    pub indent: usize,
    /// False for a track's deeper lanes.
    pub has_title: bool,
    /// Whether it is folded, if it can be.
    pub is_folded: Option<bool>,
}

impl TimelineRow {
    pub fn is_heading(&self) -> bool {
        match self.content {
            Content::Asides(asides) => !asides.hold_work,
            content => matches!(content, Content::Parent(_) | Content::ByKernel | Content::Topic(_)),
        }
    }

    /// Whether it shows much of a GPU's work.
    pub fn is_main(&self, outline: &Outline) -> bool {
        match self.content {
            Content::Lane(track, Some(0)) => outline.prominence(track) == Prominence::Main,
            Content::Digest(track) => outline.has_work(Some(track)),
            _ => false,
        }
    }

    pub fn can_be_pinned(&self) -> bool {
        !matches!(self.content, Content::Asides(_) | Content::ByKernel | Content::Topic(_))
    }

    pub fn is_pinned(&self) -> bool {
        self.parent == Key::PINNED
    }

    pub fn track(&self) -> Option<TrackId> {
        self.content.track()
    }

    /// Safe to show.
    pub fn title<'a>(&self, run: &'a Run) -> Cow<'a, str> {
        match self.content {
            _ if !self.has_title => "".into(),
            Content::Parent(id) | Content::Digest(id) | Content::Lane(id, _) => {
                let track = run.trace.track(id);
                let devices = run.trace.devices();
                match track.device.map(|device| &devices[device.index()].model).filter(|model| !model.is_empty()) {
                    _ if self.is_pinned() => printable(&run.trace.track_path(id)).into_owned().into(),
                    Some(model) => format!("{}: {}", printable(&track.name), printable(model)).into(),
                    None => printable(&track.name),
                }
            }
            Content::Asides(asides) => asides.title().into(),
            Content::Code(lane) => lane.name().into(),
            Content::ByKernel => "By kernel".into(),
            Content::Kernel(group) => run.short_name(group),
            Content::Topic(index) => heading(run, &run.quantities.all[index].group).into(),
            Content::Quantity(index) => printable(&run.quantities.all[index].name),
        }
    }

    pub fn series<'a>(&self, run: &'a Run, outline: &Outline) -> Vec<SpanSeries<'a>> {
        let lane = |track, depth| run.trace.lanes_of(track).find(|lane| lane.depth == depth).map(|lane| lane.spans);
        match self.content {
            Content::Lane(track, depth) => lane(track, depth).into_iter().collect(),
            Content::Digest(track) => outline.digest(Some(track)).filter_map(|track| lane(track, Some(0))).collect(),
            Content::Asides(asides) if self.is_folded == Some(true) => {
                outline.digest_of_asides(asides.parent).filter_map(|track| lane(track, Some(0))).collect()
            }
            Content::Kernel(group) => vec![run.trace.group(group).spans],
            _ => Vec::new(),
        }
    }
}

/// The rows in the three parts of a timeline, which scroll apart.
#[derive(Clone, Debug, Default)]
pub struct Rows {
    pub pinned: Vec<TimelineRow>,
    pub tracks: Vec<TimelineRow>,
    pub counters: Vec<TimelineRow>,
}

impl Rows {
    pub fn iter(&self) -> impl Iterator<Item = &TimelineRow> {
        self.pinned.iter().chain(&self.tracks).chain(&self.counters)
    }
}

/// What the user has chosen.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Layout {
    /// A row that is not here is as the outline has it.
    pub folds: BTreeMap<Key, bool>,
    pub pinned: BTreeSet<Key>,
    pub hidden: BTreeSet<Key>,
    /// Each moved row's place among its siblings.
    pub places: BTreeMap<Key, u32>,
    /// As a multiple of the usual height.
    pub heights: BTreeMap<Key, f32>,
    /// By name, so that they outlast a change of metrics.
    pub plotted: Vec<String>,
    /// Only tracks and kernels with this in their name are shown.
    pub filter: String,
    /// The same, for kernels alone.
    #[serde(skip)]
    pub kernel_filter: String,
}

impl Layout {
    pub fn new(run: &Run) -> Self {
        let quantities = run.quantities.by_interest().into_iter().map(|index| &run.quantities.all[index]);
        let has_work = run.trace.gpu_totals().span_ns > 0;
        let mut seen = BTreeSet::new();
        let timed = quantities.filter(|quantity| quantity.is_timed);
        let mut is_wanted = |group| !has_work || !SURROUNDINGS.contains(&group) || seen.insert(group);
        let sampled = timed.filter(|quantity| is_wanted(quantity.group.as_str()));
        // Where nothing inside the GPU was sampled, as on AMD's, the values of single launches lead.
        let samples_gpu =
            run.quantities.all.iter().any(|quantity| quantity.is_timed && quantity.on_device && quantity.additive);
        let measured = run.quantities.leading_measured().map(|index| &run.quantities.all[index]);
        let measured = measured.filter(|quantity| !samples_gpu && run.quantities.can_plot(quantity));
        let plotted = measured.take(MEASURED).chain(sampled).take(PLOTTED);
        Self { plotted: plotted.map(|quantity| quantity.name.clone()).collect(), ..Self::default() }
    }

    pub fn set_plotted(&mut self, name: &str, is_plotted: bool) {
        self.plotted.retain(|other| other != name);
        self.plotted.extend(is_plotted.then(|| name.to_owned()));
    }

    pub fn toggle_pin(&mut self, key: Key) {
        if !self.pinned.remove(&key) {
            self.pinned.insert(key);
        }
        self.places.remove(&key);
    }

    /// Moves `row` by so many places among its siblings in `rows`.
    pub fn shift(&mut self, rows: &Rows, row: &TimelineRow, by: isize) {
        let siblings = rows.iter().filter(|other| other.parent == row.parent && other.has_title);
        let mut keys: Vec<Key> = siblings.map(|sibling| sibling.key).collect();
        let Some(from) = keys.iter().position(|&key| key == row.key) else { return };
        keys.remove(from);
        keys.insert(from.saturating_add_signed(by).min(keys.len()), row.key);
        self.places.extend(keys.into_iter().zip(0..));
    }
}
