//! Finds which kernels on different ranks are one collective.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use kernscope_formats::{Collective, Exchange, GroupId, Nanos, Span, TimeRange};

use crate::analysis::Owners;

/// What a kernel says of its collective, or else the operator that launched it.
pub fn collective_of<'a>(kernel: Span<'a>, owners: &Owners<'a>) -> Collective<'a> {
    // The outermost operator that says anything says the most, and one on another thread is not this kernel's.
    let of_operator = || owners.of(kernel).filter(|owner| !owner.is_inferred).find_map(|owner| owner.task.collective());
    kernel.collective().or_else(of_operator).unwrap_or_default()
}

/// A process group, with its own copy of its texts.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Members {
    pub name: String,
    pub list: String,
}

/// What many collectives have in common.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Likeness {
    pub kernel: GroupId,
    pub exchange: Option<Exchange>,
    pub group: Option<Members>,
    pub ranks: Option<u64>,
    pub bytes: Option<u64>,
}

/// Holds each likeness once.
#[derive(Default)]
pub(super) struct Likenesses(HashSet<Arc<Likeness>>);

impl Likenesses {
    pub fn intern(&mut self, likeness: Likeness) -> Arc<Likeness> {
        self.0.get(&likeness).cloned().unwrap_or_else(|| {
            let new = Arc::new(likeness);
            self.0.insert(new.clone());
            new
        })
    }
}

/// One rank's kernel in a collective. It outlives its trace.
pub(super) struct Call {
    pub likeness: Arc<Likeness>,
    pub range: TimeRange,
    sequence: Option<u64>,
    /// The least time that any rank spent in it, once it is paired.
    pub transfer: Option<Nanos>,
}

impl Call {
    /// `group` is what the summary knows the kernel by.
    pub fn new<'a>(kernel: Span<'a>, group: GroupId, owners: &Owners<'a>, likenesses: &mut Likenesses) -> Self {
        let facts = collective_of(kernel, owners);
        let likeness = likenesses.intern(Likeness {
            kernel: group,
            exchange: facts.exchange,
            group: facts.group.map(|group| Members { name: group.name.into(), list: group.members.into() }),
            ranks: facts.ranks,
            bytes: facts.bytes,
        });
        Self { likeness, range: kernel.range(), sequence: facts.sequence, transfer: None }
    }
}

/// Ranks that take part in the same collectives.
pub(super) struct Team {
    /// In order.
    pub ranks: Vec<usize>,
    /// For each collective, its time on each of `ranks`.
    pub meetings: Vec<Vec<TimeRange>>,
}

/// Collectives that every rank of a group runs in the same order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Series<'a> {
    group: Option<&'a Members>,
    exchange: Option<Exchange>,
    kernel: GroupId,
}

/// One rank's calls in a series, in order.
struct Member<'a> {
    rank: usize,
    calls: Vec<Turn<'a>>,
}

/// A call, apart from the likeness that its series refers to.
struct Turn<'a> {
    range: TimeRange,
    sequence: Option<u64>,
    transfer: &'a mut Option<Nanos>,
}

/// `calls` has each rank's, in order. Those that are paired get their transfer time.
pub(super) fn pair(calls: &mut [Vec<Call>]) -> Vec<Team> {
    let mut all = BTreeMap::<Series<'_>, Vec<Member<'_>>>::new();
    for (rank, own) in calls.iter_mut().enumerate() {
        for Call { likeness, range, sequence, transfer } in own {
            // A send meets one receive, and not the rest of its group.
            if likeness.exchange == Some(Exchange::PointToPoint) {
                continue;
            }
            let Likeness { kernel, exchange, ref group, .. } = **likeness;
            let series = Series { group: group.as_ref(), exchange, kernel };
            let call = Turn { range: *range, sequence: *sequence, transfer };
            let members = all.entry(series).or_default();
            match members.last_mut().filter(|member| member.rank == rank) {
                Some(member) => member.calls.push(call),
                None => members.push(Member { rank, calls: vec![call] }),
            }
        }
    }
    let mut teams = BTreeMap::<_, Vec<Vec<TimeRange>>>::new();
    for (series, mut members) in all.into_iter().filter(|(_, members)| members.len() > 1) {
        let ranks = members.iter().map(|member| member.rank).collect_vec();
        let meetings = teams.entry((ranks, series.group)).or_default();
        for places in partners(&members) {
            let times = members.iter().zip(&places).map(|(member, &place)| member.calls[place].range).collect_vec();
            let transfer = times.iter().map(|time| time.duration()).min();
            members.iter_mut().zip(places).for_each(|(member, place)| *member.calls[place].transfer = transfer);
            meetings.push(times);
        }
    }
    let team = |((ranks, _), mut meetings): ((Vec<usize>, _), Vec<Vec<TimeRange>>)| {
        meetings.sort_by_key(|times| times[0].start);
        (!meetings.is_empty()).then_some(Team { ranks, meetings })
    };
    teams.into_iter().filter_map(team).collect()
}

/// For each collective, its place among each member's calls: by its number, or else by order, or else by time.
fn partners(members: &[Member<'_>]) -> Vec<Vec<usize>> {
    let first = &members[0].calls;
    let numbered: Option<Vec<_>> = members.iter().map(places_by_sequence).collect();
    let is_in_step = members.iter().all(|member| member.calls.len() == first.len());
    let places = |(index, call): (usize, &Turn<'_>)| match &numbered {
        Some(numbered) => numbered.iter().map(|places| places.get(&call.sequence?).copied()).collect(),
        None if is_in_step => Some(vec![index; members.len()]),
        None => members.iter().map(|member| ending_with(&member.calls, call.range)).collect(),
    };
    first.iter().enumerate().filter_map(places).collect()
}

/// If each call has a number of its own.
fn places_by_sequence(member: &Member<'_>) -> Option<HashMap<u64, usize>> {
    let numbered = member.calls.iter().enumerate().map(|(place, call)| Some((call.sequence?, place)));
    numbered.collect::<Option<HashMap<_, _>>>().filter(|places| places.len() == member.calls.len())
}

fn ending_with(calls: &[Turn<'_>], time: TimeRange) -> Option<usize> {
    /// Calls on other streams may have started since.
    const LOOKED_BACK: usize = 4;
    let started = calls.partition_point(|other| other.range.start <= time.end);
    let overlapping = (started.saturating_sub(LOOKED_BACK)..started).filter(|&place| calls[place].range.overlaps(time));
    overlapping.min_by_key(|&place| calls[place].range.end.abs_diff(time.end))
}
