//! Adds queries to a command buffer while the program records it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::lavapipe::GraphicsState;
use super::recording::{Item, Piece, Place, Recording, Segment};
use crate::collector::stacks;
use crate::collector::vulkan::abi::{Dispatchable, stage};
use crate::collector::vulkan::device::{Delivery, Device};
use crate::collector::vulkan::driver::{Scope, call};
use crate::collector::vulkan::is_wanted;
use crate::collector::vulkan::queries::{Measure, PAGE_WORDS, Query};
use crate::journal::layout::vulkan_extra;

/// A bound pipeline.
#[derive(Clone, Copy)]
pub struct Bound {
    pub name: u32,
    pub local_size: [u32; 3],
}

/// Whether work is to get pipeline statistics.
#[derive(Clone, Copy)]
pub enum Statistics {
    /// It has none to give.
    None,
    Possible(Measure),
    Impossible,
}

/// A query of statistics that is active.
#[derive(Clone, Copy)]
pub struct Counting {
    query: Query,
    measure: Measure,
    place: Place,
}

/// The render pass that commands are in.
#[derive(Clone, Copy, Default)]
pub struct Pass {
    /// Since the last [`Item::Draws`].
    pub draws: u32,
    pub can_time_draws: bool,
    pub suspends: bool,
    pub counting: Option<Counting>,
}

pub struct Recorder {
    pub device: Arc<Device>,
    commands: Dispatchable,
    /// `None` if this command buffer can have no queries.
    delivery: Option<Delivery>,
    pub recording: Recording,
    /// For each measure, the segment that is being filled.
    filling: [Option<usize>; Measure::COUNT],
    /// The end of the latest work, which is the start of the next unless a gap comes between them. Each timestamp
    /// costs the GPU a microsecond or two.
    boundary: Option<Place>,
    pub pass: Option<Pass>,
    pub graphics: Option<Bound>,
    pub compute: Option<Bound>,
    pub rays: Option<Bound>,
    pub graphics_state: GraphicsState,
}

impl Recorder {
    pub fn new(device: Arc<Device>, commands: Dispatchable, delivery: Option<Delivery>, is_simultaneous: bool) -> Self {
        Self {
            device,
            commands,
            // The host cannot reset queries between two runs that are both pending.
            delivery: delivery.filter(|&delivery| !(is_simultaneous && delivery == Delivery::Fetched)),
            recording: Recording { may_repeat: is_simultaneous, ..Recording::default() },
            filling: [None; Measure::COUNT],
            boundary: None,
            pass: None,
            graphics: None,
            compute: None,
            rays: None,
            graphics_state: GraphicsState::Untouched,
        }
    }

    pub fn push(&mut self, item: Item) {
        if self.delivery.is_some() {
            self.recording.items.push(item);
        }
    }

    fn next_query(&mut self, measure: Measure) -> Option<(Query, Place)> {
        let segments = &mut self.recording.segments;
        let filling = &mut self.filling[measure as usize];
        let index = match filling.filter(|&index| segments[index].used < measure.queries_in_block()) {
            Some(index) => index,
            None => {
                segments.push(Segment { block: self.device.supplies.block(measure)?, used: 0, saved: None });
                *filling.insert(segments.len() - 1)
            }
        };
        let segment = &mut segments[index];
        let query = Query { index: segment.block.first.index + segment.used, ..*segment.block.first };
        let place = index * PAGE_WORDS + segment.used as usize * measure.words();
        segment.used += 1;
        Some((query, place as Place))
    }

    /// It is taken once all earlier commands are done, and holds no later one back. So spans on a queue do not overlap.
    fn timestamp(&mut self) -> Option<Place> {
        let (Query { pool, index }, place) = self.next_query(Measure::Time)?;
        call!(self.device.supplies.driver, write_timestamp(self.commands, stage::BOTTOM, pool, index));
        Some(place)
    }

    pub fn begin(&mut self, piece: Piece, statistics: Statistics) -> Option<Counting> {
        if self.delivery.is_none() {
            self.recording.tally.without_timestamps += 1;
            return None;
        }
        if is_wanted(vulkan_extra::BARRIERS) && self.pass.is_none() {
            self.device.supplies.driver.barrier(self.commands, Scope::ALL, Scope::ALL);
            self.leave_gap();
        }
        let time = self.boundary.take().or_else(|| self.timestamp());
        if self.device.faults.stamps_late {
            self.timestamp();
        }
        self.push(Item::Begin { piece, stack: stacks::take(), time });
        self.recording.tally.listed += 1;
        let counting = match statistics {
            _ if !is_wanted(vulkan_extra::STATISTICS) => return None,
            Statistics::None => return None,
            Statistics::Possible(measure) => self.begin_counting(measure),
            Statistics::Impossible => None,
        };
        self.recording.tally.without_statistics += u64::from(counting.is_none());
        counting
    }

    fn begin_counting(&mut self, measure: Measure) -> Option<Counting> {
        let device = &self.device;
        let may_draw_meshes = measure == Measure::Graphics && device.has_mesh_shaders;
        let would_crash = device.faults.needs_pipeline && self.graphics_state == GraphicsState::HalfSet;
        if !device.has_statistics.load(Relaxed) || may_draw_meshes || would_crash {
            return None;
        }
        let (query, place) = self.next_query(measure)?;
        call!(self.device.supplies.driver, begin_query(self.commands, query.pool, query.index, 0));
        Some(Counting { query, measure, place })
    }

    pub fn end(&mut self, counting: Option<Counting>) {
        if self.delivery.is_none() {
            return;
        }
        if let Some(Counting { query, .. }) = counting {
            call!(self.device.supplies.driver, end_query(self.commands, query.pool, query.index));
        }
        let time = self.timestamp();
        // Between two draws, a pass may clear attachments or change its subpass.
        self.boundary = time.filter(|_| self.pass.is_none());
        self.push(Item::End { time, statistics: counting.map(|counting| (counting.measure, counting.place)) });
    }

    /// The next work gets a timestamp of its own for its start.
    pub fn leave_gap(&mut self) {
        self.boundary = None;
    }

    /// Lists the draws that have only been counted so far.
    pub fn list_draws(&mut self) {
        let draws = self.pass.as_mut().map_or(0, |pass| std::mem::take(&mut pass.draws));
        if draws > 0 {
            self.push(Item::Draws(draws));
        }
    }

    /// Comes just before a secondary command buffer is executed.
    pub fn add_secondary(&mut self, secondary: &Recording) {
        let is_timed = !self.recording.shares_queries(secondary) || self.put_aside(secondary).is_some();
        self.recording.append(secondary, is_timed);
        self.leave_gap();
        self.graphics_state = self.graphics_state.max(GraphicsState::HalfSet);
    }

    /// Saves the results of a secondary's last run, and resets its queries for the next.
    fn put_aside(&mut self, secondary: &Recording) -> Option<()> {
        if self.pass.is_some() || self.recording.ends_suspended == Some(true) {
            return None;
        }
        let supplies = &self.device.supplies;
        let is_reused = |own: &&mut Segment| {
            own.saved.is_none() && secondary.segments.iter().any(|theirs| Arc::ptr_eq(&own.block, &theirs.block))
        };
        for segment in self.recording.segments.iter_mut().filter(is_reused) {
            let page = supplies.page()?;
            segment.copy(&supplies.driver, self.commands, *page, true);
            segment.reset(&supplies.driver, self.commands);
            segment.saved = Some(Arc::new(page));
        }
        Some(())
    }

    pub fn finish(mut self) -> Recording {
        self.list_draws();
        self.recording
    }
}
