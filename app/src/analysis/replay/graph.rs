//! Moments, and the least times between them. Each moment comes as early as the edges into it allow.
//!
//! A moment's edges come only from earlier moments, so one pass over the edges times them all.

use kernscope_formats::{Nanos, TimeRange};

/// What the time on an edge is spent on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// A kernel, a copy or a fill runs.
    Work,
    /// The host is in a call, or on its short way from one to the next.
    Launching,
    /// The host waits for a loader, a file, a queue or a sleep.
    Input,
    /// The host is away from the GPU for any other reason.
    HostWork,
    /// From a launch or the work before to the start of work, or from its end to the host that waits for it.
    Latency,
    /// The host is in a call to the display, or the display takes frames no faster.
    Display,
}

impl Part {
    pub const ALL: [Self; 6] = [Self::Work, Self::Launching, Self::Input, Self::HostWork, Self::Latency, Self::Display];
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Moment {
    index: usize,
    pub recorded: Nanos,
}

/// A dependency that a [`Change`] can shorten or remove.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EdgeId(usize);

#[derive(Clone, Copy, Debug)]
struct Edge {
    from: usize,
    to: usize,
    /// Negative where two clocks disagree, or where work overlaps in one queue.
    nanos: Nanos,
    part: Part,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    /// Multiplies its time. Several on one edge multiply in turn.
    Scale(EdgeId, f64),
    /// What it led to no longer waits for what it came from.
    Cut(EdgeId),
}

/// A piece of a critical path, at the time when it was recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stretch {
    pub part: Part,
    pub range: TimeRange,
}

#[derive(Clone, Copy)]
struct Arrival {
    time: Nanos,
    /// The edge that set the time.
    by: Option<usize>,
}

#[derive(Debug)]
pub(super) struct Graph {
    origin: Nanos,
    moments: usize,
    /// In the order of the moments that they lead to.
    edges: Vec<Edge>,
}

impl Graph {
    pub fn new(origin: Nanos) -> Self {
        Self { origin, moments: 1, edges: Vec::new() }
    }

    /// The first moment, which no change moves.
    pub fn origin(&self) -> Moment {
        Moment { index: 0, recorded: self.origin }
    }

    pub fn add_moment(&mut self, recorded: Nanos) -> Moment {
        self.moments += 1;
        Moment { index: self.moments - 1, recorded }
    }

    /// The newest moment comes at least `nanos` after `from`.
    pub fn add_edge(&mut self, from: Moment, nanos: Nanos, part: Part) -> EdgeId {
        self.edges.push(Edge { from: from.index, to: self.moments - 1, nanos, part });
        EdgeId(self.edges.len() - 1)
    }

    /// Adds a moment that comes `nanos` after `from`.
    pub fn extend(&mut self, from: Moment, nanos: Nanos, part: Part) -> (Moment, EdgeId) {
        let moment = self.add_moment(from.recorded + nanos);
        (moment, self.add_edge(from, nanos, part))
    }

    fn arrivals<'a>(&self, changes: impl IntoIterator<Item = &'a Change>) -> Vec<Arrival> {
        let mut lengths: Vec<Option<Nanos>> = self.edges.iter().map(|edge| Some(edge.nanos)).collect();
        for change in changes {
            match *change {
                Change::Scale(EdgeId(edge), factor) => {
                    lengths[edge] = lengths[edge].map(|nanos| (nanos as f64 * factor).round() as Nanos);
                }
                Change::Cut(EdgeId(edge)) => lengths[edge] = None,
            }
        }
        let mut arrivals = vec![Arrival { time: self.origin, by: None }; self.moments];
        for (index, (edge, length)) in self.edges.iter().zip(lengths).enumerate() {
            let Some(length) = length else { continue };
            let time = arrivals[edge.from].time.saturating_add(length);
            let arrival = &mut arrivals[edge.to];
            if arrival.by.is_none() || time > arrival.time {
                *arrival = Arrival { time, by: Some(index) };
            }
        }
        arrivals
    }

    /// When the newest moment comes.
    pub fn end<'a>(&self, changes: impl IntoIterator<Item = &'a Change>) -> Nanos {
        self.arrivals(changes)[self.moments - 1].time
    }

    /// The chain of edges that sets the time of the newest moment. Its stretches tile `range`, in order.
    pub fn critical_path(&self, range: TimeRange) -> Vec<Stretch> {
        let arrivals = self.arrivals([]);
        let mut path = Vec::new();
        let mut end = range.end;
        let mut moment = self.moments - 1;
        while let Some(edge) = arrivals[moment].by.map(|edge| self.edges[edge]) {
            let start = arrivals[edge.from].time.max(range.start);
            if start < end {
                path.push(Stretch { part: edge.part, range: TimeRange::new(start, end) });
                end = start;
            }
            moment = edge.from;
        }
        path.reverse();
        path
    }
}
