//! Applies a layout to an outline.

use itertools::Itertools;
use kernscope_formats::TrackId;

use super::outline::{Kernel, code_key};
use super::{Asides, Content, Key, Layout, Outline, Prominence, Rows, TimelineRow};
use crate::analysis::Run;
use crate::analysis::search::Needle;
use crate::view::topics::{by_topic, topic};

impl Layout {
    pub fn rows(&self, run: &Run, outline: &Outline) -> Rows {
        let mut rows = Rows::default();
        self.lay_out(run, outline, &mut rows);
        rows
    }

    /// The same, in the memory of the rows before: fresh pages for a hundred thousand would cost a frame.
    pub fn lay_out(&self, run: &Run, outline: &Outline, rows: &mut Rows) {
        let arranger = Arranger { layout: self, run, outline };
        rows.pinned = arranger.pinned_tracks();
        rows.tracks.clear();
        rows.counters.clear();
        arranger.add_tracks(&mut rows.tracks);
        arranger.add_kernels(&mut rows.tracks, &mut rows.pinned);
        arranger.add_counters(&mut rows.counters, &mut rows.pinned);
        self.sort(&mut rows.pinned, |row| row.key);
    }

    pub fn is_folded(&self, outline: &Outline, key: Key) -> bool {
        self.folds.get(&key).copied().unwrap_or_else(|| outline.folded_at_first.contains(&key))
    }

    fn sort<T>(&self, siblings: &mut [T], key: impl Fn(&T) -> Key) {
        if !self.places.is_empty() {
            siblings.sort_by_cached_key(|sibling| self.places.get(&key(sibling)).copied().unwrap_or(u32::MAX));
        }
    }
}

struct Arranger<'a> {
    layout: &'a Layout,
    run: &'a Run,
    outline: &'a Outline,
}

/// How a track stands to the filter.
#[derive(Clone, Copy)]
struct Match {
    /// It matches, or a track above it does.
    is_within: bool,
    is_above: bool,
}

/// What is still to be laid out.
enum Pending {
    Track { id: TrackId, parent: Key, indent: usize },
    Asides { parent: Option<TrackId>, tracks: Vec<TrackId>, indent: usize },
}

fn leaf(key: Key, parent: Key, content: Content) -> TimelineRow {
    TimelineRow { key, parent, content, indent: 1, has_title: true, is_folded: None }
}

impl Arranger<'_> {
    /// By track.
    fn matches(&self) -> Vec<Match> {
        let tracks = self.run.trace.tracks();
        let needle = Needle::new(&self.layout.filter);
        let mut found: Vec<Match> = Vec::with_capacity(tracks.len());
        for track in tracks {
            let is_match = !needle.is_empty() && needle.is_in(&track.name);
            let inherits = track.parent.map_or(needle.is_empty(), |parent| found[parent.index()].is_within);
            found.push(Match { is_within: is_match || inherits, is_above: false });
            let above = track.parent.filter(|_| is_match).into_iter().flat_map(|id| self.run.trace.ancestors(id));
            above.for_each(|id| found[id.index()].is_above = true);
        }
        found
    }

    fn key(&self, track: Option<TrackId>) -> Key {
        track.map_or(Key::TRACKS, |id| self.outline.key(id))
    }

    /// The children that are shown, the last first.
    fn under(&self, parent: Option<TrackId>, indent: usize, matches: &[Match]) -> Vec<Pending> {
        let Self { layout, outline, .. } = self;
        let is_leaf = |id: TrackId| outline.children(Some(id)).is_empty();
        let is_shown = |&id: &TrackId| {
            let key = outline.key(id);
            let is_away = layout.hidden.contains(&key) || (is_leaf(id) && layout.pinned.contains(&key));
            (matches[id.index()].is_within || matches[id.index()].is_above) && !is_away
        };
        let mut children: Vec<TrackId> = outline.children(parent).iter().copied().filter(is_shown).collect();
        children.sort_by_key(|&id| outline.prominence(id));
        let usual = children.partition_point(|&id| outline.prominence(id) != Prominence::Aside);
        let saves_room = match children[usual..] {
            [] => false,
            [only] => !is_leaf(only),
            _ => true,
        };
        // Under a track that is itself set aside, everything is.
        let folds = saves_room && usual > 0 && layout.filter.trim().is_empty();
        let asides = folds.then(|| Pending::Asides { parent, tracks: children.split_off(usual), indent });
        asides.into_iter().chain(self.siblings(children, self.key(parent), indent)).collect()
    }

    /// In the user's order, the last first.
    fn siblings(&self, mut tracks: Vec<TrackId>, parent: Key, indent: usize) -> impl Iterator<Item = Pending> + use<> {
        self.layout.sort(&mut tracks, |&id| self.outline.key(id));
        tracks.into_iter().rev().map(move |id| Pending::Track { id, parent, indent })
    }

    fn asides(&self, parent: Option<TrackId>, tracks: &[TrackId], indent: usize) -> TimelineRow {
        let asides = Asides {
            parent,
            count: tracks.len(),
            kind: tracks.iter().map(|&id| self.run.trace.track(id).kind).all_equal_value().ok(),
            hold_work: tracks.iter().any(|&id| self.outline.has_work(Some(id))),
        };
        let key = self.key(parent).of_asides();
        let is_folded = Some(self.layout.is_folded(self.outline, key));
        TimelineRow { indent, is_folded, ..leaf(key, key.child(""), Content::Asides(asides)) }
    }

    fn add_tracks(&self, rows: &mut Vec<TimelineRow>) {
        let Self { layout, outline, .. } = self;
        let matches = self.matches();
        let mut pending = self.under(None, 0, &matches);
        while let Some(next) = pending.pop() {
            match next {
                Pending::Asides { parent, .. } if layout.hidden.contains(&self.key(parent).of_asides()) => {}
                Pending::Asides { parent, tracks, indent } => {
                    let row = self.asides(parent, &tracks, indent);
                    rows.push(row);
                    if row.is_folded == Some(false) {
                        pending.extend(self.siblings(tracks, row.key, indent + 1));
                    }
                }
                Pending::Track { id, parent, indent } => {
                    let is_leaf = outline.children(Some(id)).is_empty();
                    let is_folded = layout.is_folded(outline, outline.key(id)) && !matches[id.index()].is_above;
                    rows.extend(self.lanes(id, parent, is_folded).map(|row| TimelineRow { indent, ..row }));
                    if !is_folded || is_leaf {
                        let code = self.code(id).into_iter().filter(|row| !layout.pinned.contains(&row.key));
                        rows.extend(code.map(|row| TimelineRow { indent: indent + 1, ..row }));
                    }
                    if !is_folded && !is_leaf {
                        pending.extend(self.under(Some(id), indent + 1, &matches));
                    }
                }
            }
        }
    }

    fn pinned_tracks(&self) -> Vec<TimelineRow> {
        let pinned = self.run.trace.track_ids().filter(|&id| self.layout.pinned.contains(&self.outline.key(id)));
        let rows = |id| {
            let is_parent = !self.outline.children(Some(id)).is_empty();
            let is_folded = is_parent || self.layout.is_folded(self.outline, self.outline.key(id));
            self.lanes(id, Key::PINNED, is_folded).map(move |row| TimelineRow {
                indent: 0,
                is_folded: row.is_folded.filter(|_| !is_parent),
                ..row
            })
        };
        let code =
            self.run.trace.track_ids().flat_map(|id| self.code(id)).filter(|row| self.layout.pinned.contains(&row.key));
        pinned.flat_map(rows).chain(code.map(|row| TimelineRow { parent: Key::PINNED, indent: 0, ..row })).collect()
    }

    /// The lanes of code that go right under a track's own.
    fn code(&self, id: TrackId) -> Vec<TimelineRow> {
        let mut rows = Vec::new();
        let own = self.outline.key(id);
        for row in self.outline.code.get().and_then(|code| code.0.get(&id)).into_iter().flatten() {
            let key = code_key(own, row.folded);
            let is_folded = (!row.unfolded.is_empty()).then(|| self.layout.is_folded(self.outline, key));
            let lanes = if is_folded == Some(false) { &row.unfolded[..] } else { &[row.folded] };
            rows.extend(lanes.iter().enumerate().map(|(index, &lane)| TimelineRow {
                has_title: index == 0,
                is_folded: is_folded.filter(|_| index == 0),
                ..leaf(key, own.child(""), Content::Code(lane))
            }));
        }
        rows.retain(|row| !self.layout.hidden.contains(&row.key));
        self.layout.sort(&mut rows, |row| row.key);
        rows
    }

    fn lanes(&self, id: TrackId, parent: Key, is_folded: bool) -> impl Iterator<Item = TimelineRow> + use<> {
        let mut lanes: Vec<Content> = self.run.trace.lanes_of(id).map(|lane| Content::Lane(id, lane.depth)).collect();
        // Markers go under the spans, so that a folded track shows its outermost lane.
        lanes.sort_by_key(|lane| matches!(lane, Content::Lane(_, None)));
        let has_children = !self.outline.children(Some(id)).is_empty();
        let can_fold = lanes.len() > 1 || has_children;
        if is_folded && has_children {
            lanes = vec![Content::Digest(id)];
        } else if lanes.is_empty() {
            lanes.push(Content::Parent(id));
        } else if is_folded {
            lanes.truncate(1);
        }
        let key = self.outline.key(id);
        lanes.into_iter().enumerate().map(move |(index, content)| TimelineRow {
            has_title: index == 0,
            is_folded: (index == 0 && can_fold).then_some(is_folded),
            ..leaf(key, parent, content)
        })
    }

    fn add_kernels(&self, rows: &mut Vec<TimelineRow>, pinned: &mut Vec<TimelineRow>) {
        let needles = [&self.layout.filter, &self.layout.kernel_filter].map(|text| Needle::new(text));
        let needles: Vec<&Needle> = needles.iter().filter(|needle| !needle.is_empty()).collect();
        let is_shown = |kernel: &&Kernel| {
            needles.iter().all(|needle| needle.is_in_lower_case(&kernel.name))
                || self.layout.pinned.contains(&kernel.key)
        };
        let kernels = self.outline.kernels.iter().filter(is_shown);
        let items = kernels.map(|kernel| leaf(kernel.key, Key::BY_KERNEL, Content::Kernel(kernel.group)));
        let is_folded = Some(needles.is_empty() && self.layout.is_folded(self.outline, Key::BY_KERNEL));
        let heading = TimelineRow { is_folded, ..leaf(Key::BY_KERNEL, Key::BY_KERNEL.child(""), Content::ByKernel) };
        self.add_section(heading, items, rows, pinned);
    }

    fn add_counters(&self, rows: &mut Vec<TimelineRow>, pinned: &mut Vec<TimelineRow>) {
        let all = &self.run.quantities.all;
        let plotted = self.layout.plotted.iter().filter_map(|name| self.run.quantities.find(name));
        let mut topics = by_topic(plotted, |&index| &all[index].group);
        let key = |index: usize| Key::TOPICS.child(topic(&all[index].group));
        self.layout.sort(&mut topics, |(_, members)| key(members[0]));
        for (_, members) in &topics {
            let key = key(members[0]);
            let is_folded = Some(self.layout.is_folded(self.outline, key));
            let heading = TimelineRow { is_folded, ..leaf(key, Key::TOPICS, Content::Topic(members[0])) };
            let item = |&index: &usize| leaf(Key::QUANTITIES.child(&all[index].name), key, Content::Quantity(index));
            self.add_section(heading, members.iter().map(item), rows, pinned);
        }
    }

    /// A heading and its items, less those that go to `pinned`. With no items there is no heading.
    fn add_section(
        &self,
        heading: TimelineRow,
        items: impl Iterator<Item = TimelineRow>,
        rows: &mut Vec<TimelineRow>,
        pinned: &mut Vec<TimelineRow>,
    ) {
        let first = rows.len();
        rows.push(TimelineRow { indent: 0, ..heading });
        let mut has_items = false;
        for row in items.filter(|row| !self.layout.hidden.contains(&row.key)) {
            if self.layout.pinned.contains(&row.key) {
                pinned.push(TimelineRow { parent: Key::PINNED, indent: 0, ..row });
                continue;
            }
            has_items = true;
            if heading.is_folded == Some(false) {
                rows.push(row);
            } else if self.layout.pinned.is_empty() {
                break;
            }
        }
        self.layout.sort(&mut rows[first + 1..], |row| row.key);
        if !has_items || self.layout.hidden.contains(&heading.key) {
            rows.truncate(first);
        }
    }
}
