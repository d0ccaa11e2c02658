//! The stack of the calling thread, native and Python, as one number in the journal.
//!
//! A stack that was seen before costs no allocation and no system call.

mod binaries;
mod native;
pub mod roster;
#[cfg_attr(target_arch = "aarch64", path = "slot_aarch64.rs")]
mod slot;
pub mod table;

use std::cell::{Cell, OnceCell};
use std::ops::Range;
use std::sync::OnceLock;

use self::binaries::Binaries;
use self::native::Known;
use self::slot::Slot;
use self::table::{Frame, Table};
use super::fingerprint::{QuickMap, quick_map};
use super::fork_lock::ForkLock;
use super::python::own::{Python, Thread};
use super::python::{self, Activation};
use super::{loaded, process, sys};
use crate::journal::layout::{NO_STACK, STACKS_VARIABLE};

/// Past this many pairs of a native and a Python stack, they are learnt afresh.
const MOST_PAIRS: usize = 1 << 18;

/// Set if stacks are wanted.
static PYTHON: OnceLock<Option<Python>> = OnceLock::new();
/// Held across a fork, which also keeps the child from inheriting the loader's lock from a thread that is in here.
static STACKS: ForkLock<Stacks> = ForkLock::new(Stacks::new());

thread_local! {
    static STACK_BOUNDS: OnceCell<Range<usize>> = const { OnceCell::new() };
    /// Whether this thread may hold [`STACKS`]. A signal handler that forks then must not wait for it.
    static IS_TAKING: Cell<bool> = const { Cell::new(false) };
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Pair {
    native: usize,
    /// Its fingerprint, or 0.
    python: u64,
}

struct Stacks {
    native: Known,
    binaries: Binaries,
    table: Table,
    numbers: QuickMap<Pair, u32>,
    unloads: u64,
    has_warned: bool,
    /// The thread that is ending the interpreter, which may free the frames of any other.
    exiting_thread: Option<usize>,
}

/// Gets ready, once the process is attached. Returns whether stacks are wanted.
pub fn start() -> bool {
    if std::env::var_os(STACKS_VARIABLE).is_none_or(|value| value != "1") {
        return false;
    }
    // The search takes the loader's lock, so no other thread may be made to wait for it.
    let found = Python::find();
    let unknown = found.as_ref().err().cloned();
    if PYTHON.set(found.unwrap_or_default()).is_ok() {
        sys::pthread_atfork(before_fork, in_parent, in_child);
        if PYTHON.get().is_some_and(Option::is_some) {
            python::exit::on_exit(|| STACKS.lock().exiting_thread = Some(sys::pthread_self()));
        }
        if let Some(version) = unknown {
            let message =
                format!("Python {version} is not CPython 3.10 to 3.14 with the GIL, so stacks lack its frames");
            process::problem("python_not_read", 1, &message);
        }
    }
    true
}

/// The calling thread's stack, or [`NO_STACK`].
#[inline(never)]
pub fn take() -> u32 {
    let Some(python) = PYTHON.get() else { return NO_STACK };
    let local = 0_usize;
    let base = slot::base_of(&local);
    let bounds = STACK_BOUNDS.with(|bounds| bounds.get_or_init(sys::stack_bounds).clone());
    // A coroutine has a stack of its own, whose end is not known.
    let in_use = if bounds.contains(&base) { base..bounds.end } else { 0..0 };

    if IS_TAKING.replace(true) {
        return NO_STACK;
    }
    let mut stacks = STACKS.lock();
    let has_frames = stacks.exiting_thread.is_none_or(|exiting| exiting == sys::pthread_self());
    let thread = python.as_ref().filter(|_| has_frames).and_then(Python::this_thread);
    // SAFETY: `base` lies in this frame.
    let number = unsafe { stacks.number(base, &in_use, thread.as_ref()) };
    drop(stacks);
    IS_TAKING.set(false);
    roster::enter(python.as_ref().map(|python| &python.interpreter), thread.map_or(0, |thread| thread.state));
    number
}

impl Stacks {
    const fn new() -> Self {
        Self {
            native: Known::new(),
            binaries: Binaries::new(),
            table: Table::new(),
            numbers: quick_map(),
            unloads: 0,
            has_warned: false,
            exiting_thread: None,
        }
    }

    /// # Safety
    /// As for [`native::unwind`].
    #[inline]
    unsafe fn number(&mut self, base: usize, in_use: &Range<usize>, thread: Option<&Thread<'_>>) -> u32 {
        let python = thread.and_then(Thread::fingerprint).unwrap_or(0);
        let unloads = loaded::unloads();
        if unloads != self.unloads || self.native.is_full() || self.numbers.len() > MOST_PAIRS {
            self.forget_addresses(unloads);
        }
        // SAFETY: the caller's promise. No stack is kept for the base of an empty range.
        let found = unsafe { self.native.find(in_use) };
        if let Some(&number) = found.ok().and_then(|native| self.numbers.get(&Pair { native, python })) {
            return number;
        }

        let activations = thread.and_then(Thread::activations).unwrap_or_default();
        // SAFETY: the caller's promise.
        match found.or_else(|fork| self.native.learn(base, fork, unsafe { native::unwind(base, in_use) })) {
            Ok(native) => {
                let frames = interleave(self.native.slots(native), activations, &mut self.binaries);
                let number = self.define(frames);
                self.numbers.insert(Pair { native, python }, number);
                number
            }
            Err(slots) => {
                let frames = interleave(&slots, activations, &mut self.binaries);
                self.define(frames)
            }
        }
    }

    #[cold]
    fn forget_addresses(&mut self, unloads: u64) {
        self.native = Known::new();
        self.numbers.clear();
        self.binaries.forget_addresses();
        self.unloads = unloads;
    }

    fn define(&mut self, innermost_first: Vec<Frame>) -> u32 {
        let frames = innermost_first.into_iter().rev();
        let number = process::with_thread(|thread| self.table.number(frames, &thread.writer));
        if number.is_none() && !std::mem::replace(&mut self.has_warned, true) {
            process::problem("stacks_too_many", 1, Table::FULL);
        }
        number.unwrap_or(NO_STACK)
    }
}

/// Puts Python's frames among the native ones, by their places on the C stack. The innermost comes first.
fn interleave(slots: &[Slot], activations: Vec<Activation>, binaries: &mut Binaries) -> Vec<Frame> {
    let mut slots = slots.iter().peekable();
    let mut frames = Vec::new();
    for activation in activations {
        while let Some(slot) = slots.next_if(|slot| slot.is_inside(activation.stack_address)) {
            frames.push(binaries.frame(slot.value));
        }
        frames.extend(activation.frames.into_iter().map(Frame::Python));
    }
    frames.extend(slots.map(|slot| binaries.frame(slot.value)));
    frames
}

extern "C" fn before_fork() {
    if !IS_TAKING.get() {
        STACKS.before_fork();
    }
}

extern "C" fn in_parent() {
    STACKS.after_fork();
}

/// The child has a journal of its own, in which no stack is defined yet.
extern "C" fn in_child() {
    if !IS_TAKING.get() {
        // Freeing it would only copy the parent's pages.
        std::mem::forget(std::mem::replace(&mut *STACKS.lock(), Stacks::new()));
    }
    roster::forget();
    STACKS.after_fork();
}
