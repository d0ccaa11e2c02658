//! What a command buffer holds: its work and labels in order, and the queries that time them.
//!
//! Those of its secondary command buffers are part of it. Each segment's results fill a page, and an item names its
//! result by its place in all those pages.

use std::sync::Arc;

use crate::collector::vulkan::abi::{BufferRegion, Dispatchable, RESULTS_OF_64_BITS, WAIT_FOR_RESULTS};
use crate::collector::vulkan::driver::{Driver, call};
use crate::collector::vulkan::queries::{Block, Measure, PAGE_WORDS, Page, Query};
use crate::collector::vulkan::stock::Loan;

/// The place of a result's first word.
pub type Place = u32;

#[derive(Clone, Copy)]
pub enum Detail {
    /// Zeros stand for sizes that are not known.
    Kernel {
        groups: [u32; 3],
        local_size: [u32; 3],
    },
    /// Its ends are kinds of [`memory`](crate::journal::layout::memory).
    Copy {
        bytes: Option<u64>,
        from: u8,
        to: u8,
    },
    Fill {
        bytes: Option<u64>,
    },
    Pass {
        width: u32,
        height: u32,
        attachments: u32,
    },
    Draw,
}

/// A piece of work.
#[derive(Clone, Copy)]
pub struct Piece {
    /// Its number in the journal. A pass may have none.
    pub name: u32,
    pub detail: Detail,
}

#[derive(Clone)]
pub enum Item {
    /// A draw may begin inside a pass, and a pass may end in a later command buffer.
    Begin {
        piece: Piece,
        stack: u32,
        time: Option<Place>,
    },
    End {
        time: Option<Place>,
        statistics: Option<(Measure, Place)>,
    },
    /// So many more draws of the open pass.
    Draws(u32),
    BeginLabel(Arc<[u8]>),
    EndLabel,
}

impl Item {
    fn moved(&self, place: impl Fn(Place) -> Option<Place>) -> Self {
        match *self {
            Self::Begin { piece, stack, time } => Self::Begin { piece, stack, time: time.and_then(place) },
            Self::End { time, statistics } => Self::End {
                time: time.and_then(&place),
                statistics: statistics.and_then(|(measure, own)| Some((measure, place(own)?))),
            },
            _ => self.clone(),
        }
    }
}

/// One use of the first queries of a block.
#[derive(Clone)]
pub struct Segment {
    pub block: Arc<Block>,
    pub used: u32,
    /// Where its results were put aside, since the command buffer uses the block again.
    pub saved: Option<Arc<Loan<Page>>>,
}

impl Segment {
    pub fn reset(&self, driver: &Driver, commands: Dispatchable) {
        let Query { pool, index } = *self.block.first;
        call!(driver, reset_queries(commands, pool, index, self.used));
    }

    /// Without `waits`, a result that is not there yet leaves the page as it is.
    pub fn copy(&self, driver: &Driver, commands: Dispatchable, to: Page, waits: bool) {
        let Query { pool, index } = *self.block.first;
        let stride = 8 * self.block.measure.words() as u64;
        if let Some(from) = &self.saved {
            let region = BufferRegion { from: from.offset, to: to.offset, bytes: stride * u64::from(self.used) };
            return call!(driver, copy_buffer(commands, from.buffer, to.buffer, 1, &region));
        }
        let flags = RESULTS_OF_64_BITS | if waits { WAIT_FOR_RESULTS } else { 0 };
        call!(driver, copy_results(commands, pool, index, self.used, to.buffer, to.offset, stride, flags));
    }
}

/// Counts of work, which hold for each submission.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    /// The pieces among the items.
    pub listed: u64,
    pub without_timestamps: u64,
    pub without_statistics: u64,
    pub draws_not_timed: u64,
    pub unknown_commands: u64,
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.listed += other.listed;
        self.without_timestamps += other.without_timestamps;
        self.without_statistics += other.without_statistics;
        self.draws_not_timed += other.draws_not_timed;
        self.unknown_commands += other.unknown_commands;
    }
}

#[derive(Default)]
pub struct Recording {
    pub items: Vec<Item>,
    pub segments: Vec<Segment>,
    pub tally: Tally,
    /// Whether its queries can run again before they have been read: it or a secondary is simultaneous.
    pub may_repeat: bool,
    /// Whether it leaves a pass suspended, so that no command may follow it; `None` if it has no pass.
    pub ends_suspended: Option<bool>,
}

impl Recording {
    pub fn shares_queries(&self, other: &Self) -> bool {
        let is_shared = |own: &Segment| other.segments.iter().any(|theirs| Arc::ptr_eq(&own.block, &theirs.block));
        self.may_repeat && other.may_repeat && self.segments.iter().any(is_shared)
    }

    /// Adds a secondary command buffer, with its queries if `is_timed`.
    pub fn append(&mut self, secondary: &Self, is_timed: bool) {
        let offset = (self.segments.len() * PAGE_WORDS) as Place;
        self.items.extend(secondary.items.iter().map(|item| item.moved(|place| is_timed.then_some(place + offset))));
        self.segments.extend(secondary.segments.iter().filter(|_| is_timed).cloned());
        self.tally += secondary.tally;
        self.may_repeat |= secondary.may_repeat;
        self.ends_suspended = secondary.ends_suspended.or(self.ends_suspended);
    }
}
