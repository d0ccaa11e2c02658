//! Samples why warps stall, in the turns that the recorder opens.
//!
//! Tracing kernels changes their code and so their stalls, which is why it pauses for a turn. This module is what the
//! program's threads run in CUPTI's callbacks. All switching is done by one thread of our own, in [`turns`].

mod calls;
mod contexts;
mod cubins;
mod gate;
mod records;
mod sampling;
mod turns;

use std::ffi::c_void;
use std::sync::Once;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::{Duration, Instant};

use self::calls::{Effect, has_ended_capture};
use self::contexts::{ContextCalls, Contexts};
use self::cubins::Cubins;
use self::gate::{Gate, wait_until};
use self::sampling::Sampling;
use super::Tracer;
use super::events::{CallData, ResourceData};
use super::library::{Cupti, domain, resource};
use crate::collector::control::Control;
use crate::collector::{contained, process, steering, sys};

/// How long a thread of the program waits for a turn to end, before it unloads code or exits.
const LONGEST_ENDING: Duration = Duration::from_secs(3);

pub struct Stalls {
    control: &'static Control,
    sampling: Sampling,
    cubins: Cubins,
    /// By the driver's function.
    effects: Box<[Option<Effect>]>,
    gate: Gate,
    helpers: Once,
    contexts: Contexts,
    /// From the first attempt to begin a turn until its samples are in the journal.
    is_in_turn: AtomicBool,
    /// The threads that wait for the turn to end.
    waiting_for_end: AtomicUsize,
    /// No turn begins any more.
    is_over: AtomicBool,
    /// Nothing is put back for the rest of the program.
    is_exiting: AtomicBool,
    has_thread: AtomicBool,
}

impl Stalls {
    /// `None` if they are not wanted, or this CUPTI cannot sample them.
    pub fn new(cupti: &Cupti) -> Option<Self> {
        let folder = process::folder()?;
        let control = steering::control().filter(|control| control.wants_stalls())?;
        let Some((sampling, cubins)) = Sampling::bind(cupti).zip(Cubins::bind(cupti, folder)) else {
            records::unavailable("they need the CUPTI of CUDA 12.6 or later");
            return None;
        };
        Some(Self {
            control,
            sampling,
            cubins,
            effects: cupti.driver_functions().map(|name| Effect::of(&name)).collect(),
            gate: Gate::default(),
            helpers: Once::new(),
            contexts: Contexts::default(),
            is_in_turn: AtomicBool::new(false),
            waiting_for_end: AtomicUsize::new(0),
            is_over: AtomicBool::new(false),
            is_exiting: AtomicBool::new(false),
            has_thread: AtomicBool::new(false),
        })
    }

    /// Asks for the callbacks that it needs, and starts the thread that takes the turns.
    pub(super) fn start(&'static self, tracer: &'static Tracer, subscription: Option<usize>) {
        let Some(subscription) = subscription else {
            return records::unavailable("another tool has CUPTI's callbacks");
        };
        let Some(calls) = ContextCalls::bind() else {
            self.is_over.store(true, SeqCst);
            return records::unavailable("they need the driver of CUDA 12.5 or later");
        };
        for (function, _) in (0..).zip(&self.effects).filter(|(_, effect)| effect.is_some()) {
            tracer.cupti.ask_for(subscription, domain::DRIVER, function);
        }
        for event in [resource::CONTEXT_CREATED, resource::CONTEXT_ENDING, resource::MODULE_LOADED] {
            tracer.cupti.ask_for(subscription, domain::RESOURCE, event);
        }
        self.has_thread.store(true, SeqCst);
        let has_started = sys::spawn_quietly("kernscope-stalls", move || {
            contained(|| turns::take_all(self, tracer, calls));
            self.is_over.store(true, SeqCst);
            self.is_in_turn.store(false, SeqCst);
            self.has_thread.store(false, SeqCst);
        });
        if !has_started {
            self.is_over.store(true, SeqCst);
            self.has_thread.store(false, SeqCst);
            records::unavailable("no thread could be started for them");
        }
    }

    /// Comes before [`Stalls::finish`].
    pub fn note_exit(&self) {
        self.is_exiting.store(true, SeqCst);
    }

    /// Ends the turn, if there is one, and leaves CUPTI as another profiler needs it.
    pub fn finish(&self) {
        if !self.is_over.swap(true, SeqCst) {
            wait_until(Instant::now() + LONGEST_ENDING, || !self.has_thread.load(SeqCst));
        }
    }

    fn await_end_of_turn(&self) {
        self.waiting_for_end.fetch_add(1, SeqCst);
        // A turn cannot end while this thread is in a call. A forked child has no thread that could end it.
        if !gate::is_in_call() && super::own_tracer().is_some() {
            wait_until(Instant::now() + LONGEST_ENDING, || !self.is_in_turn.load(SeqCst));
        }
        self.waiting_for_end.fetch_sub(1, SeqCst);
    }

    /// # Safety
    /// The arguments are those of a callback from CUPTI.
    #[inline]
    pub unsafe fn note(&self, domain: u32, event: u32, data: *const c_void) {
        // SAFETY: the domain says what the data is.
        unsafe {
            match (domain, self.effects.get(event as usize)) {
                (domain::RESOURCE, _) => self.note_resource(event, &*data.cast()),
                (domain::DRIVER, Some(&Some(effect))) => self.note_call(effect, &*data.cast()),
                _ => {}
            }
        }
    }

    unsafe fn note_resource(&self, event: u32, data: &ResourceData) {
        match event {
            resource::CONTEXT_CREATED if !self.is_over.load(SeqCst) => {
                self.helpers.call_once(|| self.sampling.load_helpers());
                // SAFETY: the context has just been made. A refusal comes again at its first turn, and is told of then.
                unsafe { self.sampling.enable(data.context) }.ok();
                // Enabling registers exit handlers that free what a turn uses. Ours must be newer, to run first.
                sys::atexit(super::at_exit);
                self.contexts.add(data.context);
            }
            resource::CONTEXT_ENDING => {
                self.contexts.remove(data.context);
                // SAFETY: the context lives until this callback returns, and this is where CUPTI expects the call.
                unsafe { self.sampling.disable(data.context) }.ok();
            }
            // SAFETY: this event's details are a module, and the callback has not returned.
            resource::MODULE_LOADED if !self.is_over.load(SeqCst) => unsafe {
                data.details().into_iter().for_each(|module| self.cubins.keep(module));
            },
            _ => {}
        }
    }

    #[inline]
    fn note_call(&self, effect: Effect, call: &CallData<'_>) {
        if call.is_entry() {
            if effect == Effect::Unloads {
                self.await_end_of_turn();
            }
            return self.gate.enter();
        }
        match (effect, call.result) {
            (Effect::Launches, _) if !self.is_over.load(SeqCst) => {
                self.contexts.note_launch(call.context);
                self.control.note_launch();
            }
            (Effect::BeginsCapture, Some(0)) => self.gate.begin_capture(),
            (Effect::EndsCapture, Some(&result)) if has_ended_capture(result) => self.gate.end_capture(),
            _ => {}
        }
        self.gate.leave();
    }
}
