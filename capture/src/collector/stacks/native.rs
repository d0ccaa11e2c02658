//! Native stacks. Unwinding takes some 70 us, but programs launch from few places, so each stack is unwound once.
//!
//! It is known again by rereading the slots that held its return addresses. Where one differs, a branch leads to the
//! stack that had that value there, so the cost follows the depth and not the number of stacks.

use std::ffi::{c_int, c_void};
use std::ops::Range;

use super::slot::{Finder, Slot};
use crate::collector::fingerprint::{QuickMap, quick_map};

/// Outer frames past this many are left out.
const MOST_FRAMES: usize = 1024;
/// Past this many slots, which take 32 MiB on x86-64, the stacks are learnt afresh.
const MOST_SLOTS: usize = 2 << 20;
/// Stands for every value, in the branch that is taken where a frame's size varies.
const ANY_VALUE: usize = 0;

/// The innermost frame first.
pub struct Unwound {
    pub slots: Vec<Slot>,
    /// Whether every slot lies on the thread's own stack, and holds its value. A coroutine's or a signal's may not.
    can_be_reread: bool,
}

/// Where a comparison with a known stack failed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Fork {
    stack: usize,
    depth: usize,
    value: usize,
}

/// Where a comparison goes on.
#[derive(Clone, Copy)]
struct Branch {
    /// A later one than that which it branches from, so that a search ends.
    stack: usize,
    /// The slots before this one are the same in both.
    depth: usize,
}

pub struct Known {
    stacks: Vec<Box<[Slot]>>,
    /// The first stack of each base.
    roots: QuickMap<usize, usize>,
    branches: QuickMap<Fork, Branch>,
    slot_count: usize,
}

impl Known {
    pub const fn new() -> Self {
        Self { stacks: Vec::new(), roots: quick_map(), branches: quick_map(), slot_count: 0 }
    }

    pub fn is_full(&self) -> bool {
        self.slot_count > MOST_SLOTS
    }

    pub fn slots(&self, stack: usize) -> &[Slot] {
        &self.stacks[stack]
    }

    /// The number of the stack that is in use, or else where the search ended.
    ///
    /// # Safety
    /// `in_use` is this thread's stack, from a frame that is still running to its top.
    #[inline]
    pub unsafe fn find(&self, in_use: &Range<usize>) -> Result<usize, Option<Fork>> {
        let mut branch = Branch { stack: *self.roots.get(&in_use.start).ok_or(None)?, depth: 0 };
        loop {
            let Branch { stack, depth } = branch;
            let slots = &self.stacks[stack];
            // It may be that of an earlier thread, whose stack began here and was larger.
            if slots.last().is_some_and(|outermost| outermost.address >= in_use.end) {
                return Err(None);
            }
            // SAFETY: the slots rise from the base, and the last lies below the top.
            let reread = |slot: Slot| unsafe { slot.reread() };
            let Some(depth) = (depth..slots.len()).find(|&at| reread(slots[at]) != slots[at].value) else {
                return Ok(stack);
            };
            let fork = Fork { stack, depth, value: reread(slots[depth]) };
            let next = self.branches.get(&fork).or_else(|| self.branches.get(&Fork { value: ANY_VALUE, ..fork }));
            branch = *next.ok_or(Some(fork))?;
        }
    }

    /// Keeps a stack that [`Known::find`] missed at `fork`, and returns its number. One that cannot be kept comes back.
    pub fn learn(&mut self, base: usize, fork: Option<Fork>, unwound: Unwound) -> Result<usize, Vec<Slot>> {
        let Unwound { slots, can_be_reread: true } = unwound else { return Err(unwound.slots) };
        let stack = self.stacks.len();
        match fork {
            Some(fork) => {
                let shared = self.stacks[fork.stack].iter().zip(&slots).take_while(|(old, new)| old == new).count();
                let is_return_address = slots.get(fork.depth).is_some_and(|slot| slot.value == fork.value);
                let value = if is_return_address { fork.value } else { ANY_VALUE };
                self.branches.insert(Fork { value, ..fork }, Branch { stack, depth: shared.min(fork.depth) });
            }
            None => _ = self.roots.insert(base, stack),
        }
        self.slot_count += slots.len();
        self.stacks.push(slots.into());
        Ok(stack)
    }
}

unsafe extern "C" {
    fn _Unwind_Backtrace(visit: extern "C" fn(*mut c_void, *mut c_void) -> c_int, walk: *mut c_void) -> c_int;
}

/// Unwinds from the frame that holds `base`, as an exception would. It stops at code that has no tables for that.
///
/// # Safety
/// As for [`Known::find`], or `in_use` is empty.
pub unsafe fn unwind(base: usize, in_use: &Range<usize>) -> Unwound {
    #[derive(Default)]
    struct Walk {
        finder: Finder,
        slots: Vec<Slot>,
    }
    extern "C" fn visit(frame: *mut c_void, walk: *mut c_void) -> c_int {
        const STOP: c_int = 4;
        // SAFETY: it is the walk that is passed below.
        let walk = unsafe { &mut *walk.cast::<Walk>() };
        // SAFETY: the unwinder has just passed this frame.
        let slot = unsafe { walk.finder.slot_of(frame) };
        if slot.value != 0 {
            walk.slots.push(slot);
        }
        if walk.slots.len() < MOST_FRAMES { 0 } else { STOP }
    }
    let mut walk = Walk::default();
    // SAFETY: `visit` has the type that the unwinder calls.
    unsafe { _Unwind_Backtrace(visit, (&raw mut walk).cast()) };
    let mut slots = walk.slots;
    let own_frames = slots.iter().take_while(|slot| slot.is_inside(base)).count();
    slots.drain(..own_frames);
    let is_in_place = |slot: &Slot| {
        // SAFETY: it is read only if it lies in the stack.
        in_use.contains(&slot.address) && slot.address.is_multiple_of(8) && unsafe { slot.reread() } == slot.value
    };
    let rises = slots.is_sorted_by_key(|slot| slot.address);
    Unwound { can_be_reread: !slots.is_empty() && rises && slots.iter().all(is_in_place), slots }
}
