//! One open run, with its rows.

use std::cell::Cell;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use kernscope_formats::{GroupId, Nanos, Progress, Span, TimeRange, TrackId, Warning};
use serde::{Deserialize, Serialize};

use crate::analysis::Run;
use crate::analysis::report::By;
use crate::analysis::search::Matches;
use crate::analysis::summary::Summary;
use crate::chart::theme::{Rgb, Theme};
use crate::chart::{font_warning, hues};
use crate::ui::job::Cached;
use crate::ui::source::Source;
use crate::ui::watch::Watch;
use crate::view::layout::{Content, Layout, Outline, Rows, TimelineRow};
use crate::view::names::{Naming, printable};

pub const LANE: f32 = 20.0;
const PLOT: f32 = 42.0;
/// A thread's inner lanes.
const INNER_LANE: f32 = 16.0;
/// A main queue's least height, the share of the room that such queues get at least, and the most that one gains.
const QUEUE: f32 = 36.0;
const QUEUES_SHARE: f32 = 0.14;
const MOST_STRETCH: f32 = 110.0;
/// With more folded ranks than this, each gets a thinner row.
const MANY_RANKS: usize = 16;
const THIN: f32 = 14.0;
/// A larger run opens first, and gets its lanes of code when they are known.
const SPANS_READ_ON_OPENING: u64 = 1 << 21;
const SCALES: (f32, f32) = (0.5, 8.0);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bookmark {
    pub name: String,
    /// On the run's own clock.
    pub range: TimeRange,
}

/// The parts of a timeline, top to bottom.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    Pinned,
    Tracks,
    Counters,
}

impl Part {
    pub const ALL: [Self; 3] = [Self::Pinned, Self::Tracks, Self::Counters];
}

/// A row, by its part and its index there.
type Place = (Part, usize);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RowEdit {
    Fold,
    Pin,
    Hide,
    Move(isize),
    /// Multiplies the height.
    Resize(f32),
}

pub struct Side {
    pub run: Run,
    pub source: Source,
    /// Whether it is a recording that is still running.
    pub is_live: bool,
    /// The time of this run that the axis calls zero.
    pub origin: Nanos,
    /// From the first kernel to the last.
    pub working: TimeRange,
    /// The kinds of row that it has.
    pub kinds: HashSet<By>,
    pub outline: Arc<Outline>,
    pub layout: Layout,
    pub rows: Rows,
    pub bookmarks: Vec<Bookmark>,
    /// A base run has no counter tracks of its own, since the new run's show both.
    pub is_base: bool,
    /// How far its tracks are scrolled; `None` until they have been shown.
    pub scroll: Option<f32>,
    /// Of the whole run.
    pub summary: Cached<(), Arc<Summary>>,
    /// Ready once the outline has the lanes of code.
    pub code: Cached<(), ()>,
    pub matches: Cached<String, Arc<Matches>>,
    pub watch: Watch,
    /// Set if some of its names cannot be drawn.
    pub font_warning: Option<Warning>,
    /// For each part: each row's top, and then the last one's bottom.
    edges: [Vec<f32>; 3],
    /// The height that the rows were last fitted to, and what that added to each main one.
    room: f32,
    stretch: f32,
    /// Each shown track's first row.
    places: HashMap<TrackId, Place>,
    /// Every frame asks for the cursor's row, among what may be a hundred thousand.
    last_found: Cell<Option<(Content, Option<Place>)>>,
    /// In the light theme and in the dark, by group.
    colours: [Vec<Rgb>; 2],
}

fn colours_of(run: &Run) -> [Vec<Rgb>; 2] {
    [Theme::LIGHT, Theme::DARK].map(|theme| theme.groups(run))
}

fn names_beyond_ascii(run: &Run) -> String {
    let of_tracks = run.trace.tracks().iter().map(|track| track.name.as_str());
    let names = run.trace.groups().map(|group| group.name).chain(of_tracks);
    names.filter(|name| !name.is_ascii()).map(printable).collect()
}

impl Side {
    /// It takes time in a run with many names, so it is called off the frame loop.
    pub fn new(run: Run, source: Source) -> Self {
        let outline = Arc::new(Outline::new(&run));
        // The first short name works out all of them.
        let name_all = || run.trace.groups().next().map(|group| run.short_name(group.id));
        let (_, colours) = rayon::join(name_all, || colours_of(&run));
        let is_live = source.is_growing(&run.trace);
        // Lanes that came later would move the others, at every refresh of a recording. Only a cancelled job fails.
        if is_live || run.trace.span_count() < SPANS_READ_ON_OPENING {
            outline.add_code(&run, &Progress::default()).ok();
        }
        let mut side = Self {
            is_live,
            origin: run.trace.range().start,
            working: run.working_range(),
            kinds: run.trace.groups().map(|group| By::of(group.kind)).collect(),
            layout: Layout::new(&run),
            watch: Watch::new(&run.trace),
            font_warning: font_warning(&names_beyond_ascii(&run)),
            rows: Rows::default(),
            bookmarks: Vec::new(),
            is_base: false,
            scroll: None,
            summary: Cached::default(),
            code: Cached::default(),
            matches: Cached::default(),
            edges: Default::default(),
            room: 0.0,
            stretch: 0.0,
            places: HashMap::default(),
            last_found: Cell::default(),
            colours,
            outline,
            source,
            run,
        };
        side.edit_layout(|_| {});
        side
    }

    /// A profiler that replays kernels measures only a few, mostly the first, which the steady state would leave out.
    pub fn has_measured_launches(&self) -> bool {
        self.run.trace.counters().iter().any(|counter| counter.meaning.is_per_span())
    }

    pub fn stand_alone(&mut self) {
        self.origin = self.run.trace.range().start;
        if std::mem::take(&mut self.is_base) {
            self.edit_layout(|_| {});
        }
    }

    pub fn edit_layout(&mut self, edit: impl FnOnce(&mut Layout)) {
        edit(&mut self.layout);
        self.layout.lay_out(&self.run, &self.outline, &mut self.rows);
        self.rows.counters.retain(|_| !self.is_base);
        self.places.clear();
        self.last_found.take();
        for part in [Part::Pinned, Part::Tracks] {
            let rows = if part == Part::Pinned { &self.rows.pinned } else { &self.rows.tracks };
            let firsts = rows.iter().enumerate().filter(|(_, row)| row.has_title);
            for (index, row) in firsts {
                if let (Content::Asides(asides), Some(true)) = (row.content, row.is_folded) {
                    for track in self.outline.asides(asides.parent) {
                        self.places.entry(track).or_insert((part, index));
                    }
                }
                self.places.extend(row.track().map(|track| (track, (part, index))));
            }
        }
        self.measure_rows();
    }

    /// Lays the rows out again, after the outline has changed.
    pub fn lay_out(&mut self) {
        self.room = 0.0;
        self.edit_layout(|_| {});
    }

    /// Gives the GPU's rows what the others leave of `room`. Folding does not, so that no row moves under the pointer.
    pub fn fit_to(&mut self, room: f32) {
        if std::mem::replace(&mut self.room, room) == room {
            return;
        }
        let is_crowded = self.is_crowded();
        let used: f32 = self.rows.iter().map(|row| self.usual_height(row, is_crowded)).sum();
        let main = self.rows.iter().filter(|row| row.is_main(&self.outline)).count();
        let spare = (room - used).max(room * QUEUES_SHARE - QUEUE * main as f32);
        self.stretch = (spare / main.max(1) as f32).clamp(0.0, MOST_STRETCH).floor();
        self.measure_rows();
    }

    fn is_crowded(&self) -> bool {
        self.rows.tracks.iter().filter(|row| matches!(row.content, Content::Digest(_))).count() > MANY_RANKS
    }

    fn usual_height(&self, row: &TimelineRow, is_crowded: bool) -> f32 {
        match row.content {
            Content::Quantity(_) => PLOT,
            Content::Digest(_) if is_crowded => THIN,
            Content::Lane(..) if row.is_main(&self.outline) => QUEUE,
            Content::Lane(..) if !row.has_title => INNER_LANE,
            _ => LANE,
        }
    }

    fn measure_rows(&mut self) {
        let is_crowded = self.is_crowded();
        let height = |row: &TimelineRow| {
            let stretch = if row.is_main(&self.outline) { self.stretch } else { 0.0 };
            let usual = self.usual_height(row, is_crowded) + stretch;
            let scale = self.layout.heights.get(&row.key).filter(|_| !row.is_heading());
            (usual * scale.map_or(1.0, |scale| scale.clamp(SCALES.0, SCALES.1))).round()
        };
        self.edges = Part::ALL.map(|part| {
            let bottoms = self.part(part).iter().scan(0.0, |top, row| {
                *top += height(row);
                Some(*top)
            });
            [0.0].into_iter().chain(bottoms).collect()
        });
    }

    pub fn edit_row(&mut self, row: &TimelineRow, edit: RowEdit) {
        match edit {
            RowEdit::Fold => {
                let is_folded = self.layout.is_folded(&self.outline, row.key);
                self.layout.folds.insert(row.key, !is_folded);
            }
            RowEdit::Pin if !row.can_be_pinned() => {}
            RowEdit::Pin => self.layout.toggle_pin(row.key),
            RowEdit::Hide => match row.content {
                Content::Quantity(index) => self.layout.set_plotted(&self.run.quantities.all[index].name, false),
                _ => _ = (self.layout.pinned.remove(&row.key), self.layout.hidden.insert(row.key)),
            },
            RowEdit::Move(by) => self.layout.shift(&self.rows, row, by),
            RowEdit::Resize(factor) => {
                let scale = self.layout.heights.entry(row.key).or_insert(1.0);
                *scale = (*scale * factor).clamp(SCALES.0, SCALES.1);
                return self.measure_rows();
            }
        }
        self.edit_layout(|_| {});
    }

    pub fn part(&self, part: Part) -> &[TimelineRow] {
        [&self.rows.pinned, &self.rows.tracks, &self.rows.counters][part as usize]
    }

    pub fn edges(&self, part: Part) -> &[f32] {
        &self.edges[part as usize]
    }

    pub fn height(&self, part: Part) -> f32 {
        self.edges(part).last().copied().unwrap_or(0.0)
    }

    /// The row that shows a track, or else the folded one that stands for it.
    pub fn place_of_track(&self, track: TrackId) -> Option<Place> {
        self.run.trace.ancestors(track).find_map(|track| self.places.get(&track)).copied()
    }

    /// The row that shows exactly this.
    pub fn place_of_content(&self, content: Content) -> Option<Place> {
        if let Some((_, place)) = self.last_found.get().filter(|&(known, _)| known == content) {
            return place;
        }
        let in_part = |part| Some((part, self.part(part).iter().position(|row| row.content == content)?));
        let place = Part::ALL.into_iter().find_map(in_part);
        self.last_found.set(Some((content, place)));
        place
    }

    /// The row that shows a span's lane, or else the one that stands for its track.
    pub fn place_of(&self, span: Span<'_>) -> Option<Place> {
        let (part, first) = self.place_of_track(span.track())?;
        let lane = lane_of(span);
        let mut own = self.part(part)[first..].iter().take_while(|row| row.track() == Some(span.track()));
        Some((part, first + own.position(|row| row.content == lane).unwrap_or(0)))
    }

    /// Undoes whatever keeps a lane from being shown.
    pub fn expose(&mut self, lane: Content) {
        let Content::Lane(track, _) = lane else { return };
        if self.rows.iter().all(|row| row.content != lane) {
            let keys = self.outline.folds_over(&self.run.trace, track);
            self.edit_layout(|layout| {
                layout.folds.extend(keys.iter().map(|&key| (key, false)));
                layout.hidden.retain(|key| !keys.contains(key));
            });
        }
    }

    pub fn colour(&self, id: GroupId, theme: &Theme) -> Rgb {
        self.colours[usize::from(theme.is_dark)].get(id.index()).copied().unwrap_or(theme.faint)
    }

    pub fn take_colours_of(&mut self, base: &Run) {
        self.run = hues::agreeing_with(&self.run, base);
        self.colours = colours_of(&self.run);
    }

    /// A range of this run, on the axis.
    pub fn on_axis(&self, range: TimeRange) -> TimeRange {
        range.shifted(-self.origin)
    }
}

pub fn lane_of(span: Span<'_>) -> Content {
    Content::Lane(span.track(), (span.kind() != kernscope_formats::Kind::Marker).then(|| span.depth()))
}
