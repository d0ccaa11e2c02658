//! What a timeline needs of a run, whatever the user chooses: its tree in order, and its kernels ranked.

use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};
use kernscope_formats::{Group, GroupId, Kind, Progress, Result, TimeRange, Trace, TrackId, TrackKind};

use super::code::CodeRows;
use super::prominence::{self, Prominence};
use super::{Content, Key};
use crate::analysis::{Holes, Run, holds_gpu_work};
use crate::view::stacks::lanes::CodeLane;

/// A folded track shows up to this many of those under it.
const MOST_DIGESTED: usize = 64;
/// With more of these, they start folded, so that one does not push the others out of view.
const OPEN_THREAD_LANES: u32 = 10;
const OPEN_HOSTS: usize = 2;
const OPEN_KERNELS: usize = 8;
const FEW_SPANS: usize = 3;

pub(super) struct Kernel {
    pub group: GroupId,
    pub key: Key,
    /// In lower case, since a filter reads them all at each key.
    pub name: String,
}

pub struct Outline {
    /// By track.
    pub(super) keys: Vec<Key>,
    /// By track, and then the roots. Tracks with nothing in or under them are left out.
    children: Vec<Vec<TrackId>>,
    /// By track: whether there is GPU work in or under it.
    has_work: Vec<bool>,
    /// By track, over the whole run and then over the part that matters, once that is known.
    prominence: Vec<Prominence>,
    narrowed: OnceLock<Vec<Prominence>>,
    /// The most time first.
    pub(super) kernels: Vec<Kernel>,
    pub(super) folded_at_first: HashSet<Key>,
    /// The tracks that have markers.
    pub marked: Vec<TrackId>,
    /// Of each track that names a GPU, and under `None` of the whole run.
    holes: HashMap<Option<TrackId>, Holes>,
    /// It needs the run's origins, which a window does not wait for.
    pub(super) code: OnceLock<CodeRows>,
}

impl Outline {
    pub fn new(run: &Run) -> Self {
        let trace = &*run.trace;
        let count = trace.tracks().len();
        let mut children = vec![Vec::new(); count + 1];
        let mut has_work = vec![false; count + 1];
        let mut spans = vec![0; count + 1];
        // Children come after their parents, so going backwards finds every track that has something under it.
        for id in (0..count as u32).rev().map(TrackId) {
            let parent = trace.track(id).parent.map_or(count, TrackId::index);
            has_work[id.index()] |= trace.lanes_of(id).any(|lane| holds_gpu_work(trace, &lane));
            has_work[parent] |= has_work[id.index()];
            spans[id.index()] +=
                trace.lanes_of(id).filter(|lane| lane.depth.is_some()).map(|lane| lane.spans.len()).sum::<usize>();
            spans[parent] += spans[id.index()];
            if !children[id.index()].is_empty() || trace.lanes_of(id).next().is_some() {
                children[parent].push(id);
            }
        }
        let order = |&id: &TrackId| {
            let track = trace.track(id);
            (!has_work[id.index()], track.kind == TrackKind::Other, track.number, id)
        };
        children.iter_mut().for_each(|tracks| tracks.sort_by_key(order));
        // Profilers add processes of their own with a span or two, which should not be the first thing on the screen.
        let is_slight =
            |id: TrackId| !has_work[id.index()] && spans[id.index()] < FEW_SPANS && spans[count] > 100 * FEW_SPANS;
        children[count].sort_by_key(|&id| is_slight(id));

        let mut kernels: Vec<_> = trace.groups().filter(|group| group.kind == Kind::Kernel).collect();
        kernels.sort_unstable_by_key(|group| (std::cmp::Reverse(group.total), group.name));
        let kernel = |group: &Group<'_>| Kernel {
            group: group.id,
            key: Key::BY_KERNEL.child(group.name),
            name: group.name.to_lowercase(),
        };
        let kernels: Vec<Kernel> = kernels.iter().map(kernel).collect();
        let keys = track_keys(trace);
        let mut folded_at_first: HashSet<Key> = crowding(trace).map(|track| keys[track.index()]).collect();
        folded_at_first.extend((kernels.len() > OPEN_KERNELS).then_some(Key::BY_KERNEL));
        let parents = trace.track_ids().filter(|id| !children[id.index()].is_empty()).map(|id| keys[id.index()]);
        folded_at_first.extend(parents.chain([Key::TRACKS]).map(Key::of_asides));
        let sampled = trace.track_ids().filter(|&id| !trace.host_samples(id).is_empty());
        folded_at_first.extend(sampled.map(|id| code_key(keys[id.index()], CodeLane::Doing(id))));
        let marked = trace.lanes().filter(|lane| lane.depth.is_none()).map(|lane| lane.track).collect();
        let gpus = trace.track_ids().filter(|&id| trace.track(id).device.is_some());
        let of_gpus = gpus.map(|id| (Some(id), Holes::of_gpu(trace, id)));
        let holes = of_gpus.chain([(None, Holes::of_run(trace))]).collect();
        Self {
            keys,
            children,
            has_work,
            prominence: prominence::of_tracks(run, TimeRange::ALL),
            narrowed: OnceLock::new(),
            kernels,
            folded_at_first,
            marked,
            holes,
            code: OnceLock::new(),
        }
    }

    /// Rows that are laid out after this set aside the tracks that matter only outside `range`, as a compiler's threads
    /// do outside the steady state. The first call holds.
    pub fn narrow_to(&self, run: &Run, range: TimeRange) {
        self.narrowed.get_or_init(|| prominence::of_tracks(run, range));
    }

    pub fn prominence(&self, track: TrackId) -> Prominence {
        self.narrowed.get().unwrap_or(&self.prominence)[track.index()]
    }

    /// Those of a track's children, or of the roots, that are set aside.
    pub fn asides(&self, parent: Option<TrackId>) -> impl Iterator<Item = TrackId> {
        self.children(parent).iter().copied().filter(|&track| self.prominence(track) == Prominence::Aside)
    }

    /// The keys of all that can be folded to hide a track: itself, those above it, and their lines of asides.
    pub fn folds_over(&self, trace: &Trace, track: TrackId) -> Vec<Key> {
        let folds = |id: TrackId| {
            let parent = trace.track(id).parent.map_or(Key::TRACKS, |parent| self.key(parent));
            [Some(self.key(id)), (self.prominence(id) == Prominence::Aside).then(|| parent.of_asides())]
        };
        trace.ancestors(track).flat_map(folds).flatten().collect()
    }

    /// Rows that are laid out after this include the lanes of code.
    pub fn add_code(&self, run: &Run, progress: &Progress) -> Result<()> {
        let origins = run.origins(progress)?;
        self.code.get_or_init(|| CodeRows::new(&run.trace, origins));
        Ok(())
    }

    pub fn holes_of_run(&self) -> Option<&Holes> {
        self.holes.get(&None)
    }

    /// When the work that a row shows was not recorded. `None` for a row that shows no GPU's work.
    pub fn holes(&self, trace: &Trace, content: Content) -> Option<&Holes> {
        let of_gpu = |track| trace.ancestors(track).find_map(|id| self.holes.get(&Some(id)));
        match content {
            Content::Kernel(_) => self.holes_of_run(),
            Content::Lane(track, _) | Content::Code(CodeLane::Work(track, _)) => of_gpu(track),
            Content::Digest(track) => self.digest(Some(track)).find_map(of_gpu),
            Content::Asides(asides) if asides.hold_work => of_gpu(asides.parent?),
            _ => None,
        }
    }

    pub fn key(&self, track: TrackId) -> Key {
        self.keys[track.index()]
    }

    /// The most time first.
    pub fn kernels(&self) -> impl ExactSizeIterator<Item = GroupId> {
        self.kernels.iter().map(|kernel| kernel.group)
    }

    /// Of a track, or else the roots.
    pub fn children(&self, parent: Option<TrackId>) -> &[TrackId] {
        &self.children[parent.map_or(self.keys.len(), TrackId::index)]
    }

    pub fn has_work(&self, track: Option<TrackId>) -> bool {
        self.has_work[track.map_or(self.keys.len(), TrackId::index)]
    }

    /// The queues that stand for a line of asides.
    pub fn digest_of_asides(&self, parent: Option<TrackId>) -> impl Iterator<Item = TrackId> {
        let with_work = self.asides(parent).filter(|&track| self.has_work(Some(track)));
        with_work.flat_map(|track| self.digest(Some(track))).take(MOST_DIGESTED)
    }

    /// The tracks that stand for `top`, or for the whole run: its GPU queues if it has any.
    pub fn digest(&self, top: Option<TrackId>) -> impl Iterator<Item = TrackId> {
        let needs_work = self.has_work(top);
        let mut pending = vec![self.children(top).iter()];
        let under = std::iter::from_fn(move || {
            loop {
                match pending.last_mut()?.find(|&&track| !needs_work || self.has_work(Some(track))) {
                    Some(&track) => {
                        pending.push(self.children(Some(track)).iter());
                        return Some(track);
                    }
                    None => pending.pop(),
                };
            }
        });
        top.into_iter().chain(under).take(MOST_DIGESTED)
    }
}

/// Of a lane of code under the track with the key `track`.
pub(super) fn code_key(track: Key, lane: CodeLane) -> Key {
    track.child("").child(lane.name())
}

/// By path; namesakes are told apart by their order.
fn track_keys(trace: &Trace) -> Vec<Key> {
    let mut keys = Vec::<Key>::new();
    let mut uses = HashMap::<Key, u32>::default();
    for track in trace.tracks() {
        let key = track.parent.map_or(Key::TRACKS, |parent| keys[parent.index()]).child(&track.name);
        let earlier = *uses.entry(key).and_modify(|uses| *uses += 1).or_default();
        keys.push(if earlier == 0 { key } else { key.child(&earlier.to_string()) });
    }
    keys
}

/// Tracks that would push the others off the screen.
fn crowding(trace: &Trace) -> impl Iterator<Item = TrackId> {
    let has_work = trace.gpu_totals().span_ns > 0;
    let deep = trace.lanes().filter(move |lane| has_work && lane.depth == Some(OPEN_THREAD_LANES));
    let hosts = || trace.track_ids().filter(|&id| trace.track(id).kind == TrackKind::Host);
    let has_many = hosts().count() > OPEN_HOSTS;
    deep.map(|lane| lane.track).chain(hosts().filter(move |_| has_many))
}
