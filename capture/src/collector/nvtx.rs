//! NVTX. Each copy of its header in the program loads us and lets us fill its tables. No GPU is involved.
//!
//! Messages are written out each time and not interned, so a program that makes up new ones costs no memory.

use std::borrow::Cow;
use std::cell::RefCell;
use std::ffi::{c_char, c_int, c_void};
use std::sync::atomic::{AtomicU64, Ordering};

use super::steering::is_paused;
use super::sys::c_bytes;
use super::{clock, contained, process, registry};
use crate::journal::layout::*;

const CALLBACKS_TABLE: u32 = 1;
const CORE: c_int = 1;
const CORE2: c_int = 5;

/// Domain and string handles are opaque to the program, so they are simply our numbers.
type Handle = usize;

#[repr(C)]
pub struct Callbacks {
    size: usize,
    module_table: Option<unsafe extern "C" fn(c_int, &mut *const *mut *const (), &mut u32) -> c_int>,
}

/// `nvtxEventAttributes_t`.
#[repr(C)]
struct Attributes {
    version: u16,
    size: u16,
    category: u32,
    colour: [u32; 2],
    payload_type: i32,
    reserved: i32,
    payload: u64,
    message_type: i32,
    message: *const c_void,
}

/// What a call names its event by.
trait Message: Copy {
    /// A registered name, or else the text.
    ///
    /// # Safety
    /// `self` is null or valid as NVTX describes it.
    unsafe fn read_message<'a>(self) -> (u32, Cow<'a, [u8]>);

    /// A number that comes with it, as a value type and bits.
    ///
    /// # Safety
    /// As for `read_message`.
    unsafe fn payload(self) -> Option<(u64, u64)> {
        None
    }
}

type Ascii = *const c_char;
type Wide = *const u32;
type Full = *const Attributes;

impl Message for Ascii {
    unsafe fn read_message<'a>(self) -> (u32, Cow<'a, [u8]>) {
        // SAFETY: the caller's promise.
        (INLINE, unsafe { c_bytes(self) }.into())
    }
}

impl Message for Wide {
    unsafe fn read_message<'a>(self) -> (u32, Cow<'a, [u8]>) {
        // SAFETY: the text ends in a zero, and nothing past that is read.
        let codes = (0..if self.is_null() { 0 } else { MAX_TEXT }).map(|at| unsafe { *self.add(at) });
        let text: String =
            codes.take_while(|&code| code != 0).map(|code| char::from_u32(code).unwrap_or('\u{fffd}')).collect();
        (INLINE, text.into_bytes().into())
    }
}

impl Message for Full {
    unsafe fn read_message<'a>(self) -> (u32, Cow<'a, [u8]>) {
        // SAFETY: the caller's promise; the type says what the message points at.
        unsafe {
            match self.as_ref().map(|attributes| (attributes.message_type, attributes.message)) {
                Some((1, text)) => text.cast::<c_char>().read_message(),
                Some((2, text)) => text.cast::<u32>().read_message(),
                Some((3, handle)) => (handle.addr() as u32, Cow::default()),
                _ => (INLINE, Cow::default()),
            }
        }
    }

    unsafe fn payload(self) -> Option<(u64, u64)> {
        // SAFETY: the caller's promise.
        let Attributes { payload_type, payload, .. } = *unsafe { self.as_ref() }?;
        Some(match payload_type {
            1 => (value::U64, payload),
            2 => (value::I64, payload),
            3 => (value::F64, payload),
            4 => (value::U64, (payload as u32).into()),
            5 => (value::I64, i64::from(payload as i32) as u64),
            6 => (value::F64, f64::from(f32::from_bits(payload as u32)).to_bits()),
            _ => return None,
        })
    }
}

/// A thread's ranges in one domain.
#[derive(Clone, Copy, Default)]
struct Stack {
    /// Push and pop return it.
    depth: c_int,
    /// The innermost ones that began during a pause, and have no record.
    hidden: u32,
}

thread_local! {
    static STACKS: RefCell<Vec<Stack>> = const { RefCell::new(Vec::new()) };
}

/// # Safety
/// `export_table` is NVTX's own function.
#[cfg_attr(collector, unsafe(no_mangle))]
#[allow(non_snake_case)]
pub unsafe extern "C" fn InitializeInjectionNvtx2(
    export_table: unsafe extern "C" fn(u32) -> *const Callbacks,
) -> c_int {
    let core: &[(usize, *const ())] = &[
        (1, mark::<Full> as _),
        (2, mark::<Ascii> as _),
        (3, mark::<Wide> as _),
        (4, start::<Full> as _),
        (5, start::<Ascii> as _),
        (6, start::<Wide> as _),
        (7, end as _),
        (8, push::<Full> as _),
        (9, push::<Ascii> as _),
        (10, push::<Wide> as _),
        (11, pop as _),
        (14, name_thread::<Ascii> as _),
        (15, name_thread::<Wide> as _),
    ];
    let domains: &[(usize, *const ())] = &[
        (1, mark_in::<Full> as _),
        (2, start_in::<Full> as _),
        (3, end_in as _),
        (4, push_in::<Full> as _),
        (5, pop_in as _),
        (10, register::<Ascii> as _),
        (11, register::<Wide> as _),
        (12, create_domain::<Ascii> as _),
        (13, create_domain::<Wide> as _),
    ];
    let installed = contained(|| {
        registry::attach("NVTX").then_some(())?;
        // SAFETY: NVTX gives a table of `len` pointers to its own function pointers.
        unsafe {
            let module_table = export_table(CALLBACKS_TABLE).as_ref()?.module_table?;
            for (module, functions) in [(CORE, core), (CORE2, domains)] {
                let mut table = std::ptr::null();
                let mut len = 0;
                if module_table(module, &mut table, &mut len) != 0 && !table.is_null() {
                    for &(id, function) in functions.iter().filter(|(id, _)| *id < len as usize) {
                        (*table.add(id)).as_mut().into_iter().for_each(|slot| *slot = function);
                    }
                }
            }
        }
        Some(())
    });
    installed.is_some().into()
}

/// # Safety
/// As for [`Message::read_message`].
unsafe fn emit<P: Payload>(domain: Handle, message: impl Message, record: impl FnOnce(u64) -> P) {
    contained(|| {
        // SAFETY: the caller's promise.
        let ((name, text), payload) = unsafe { (message.read_message(), message.payload()) };
        let subject = Subject { domain: domain as u16, name };
        if let Some((value_type, bits)) = payload {
            process::write(Subject::NONE, NextPayload { value_type, bits });
        }
        if name == INLINE {
            process::write_with(&[&text], subject, record(clock::now()));
        } else {
            process::write(subject, record(clock::now()));
        }
    });
}

/// Changes a domain's stack on this thread, and returns it as it was.
fn change_stack(domain: Handle, change: impl FnOnce(&mut Stack)) -> Stack {
    let old = STACKS.try_with(|stacks| {
        let mut stacks = stacks.try_borrow_mut().ok()?;
        let index = usize::from(domain as u16);
        if stacks.len() <= index {
            stacks.resize(index + 1, Stack::default());
        }
        let old = stacks[index];
        change(&mut stacks[index]);
        Some(old)
    });
    old.ok().flatten().unwrap_or_default()
}

unsafe extern "C" fn mark_in<M: Message>(domain: Handle, message: M) {
    if !is_paused() {
        // SAFETY: NVTX's contract.
        unsafe { emit(domain, message, |time| Marker { time, scope: 0 }) }
    }
}

unsafe extern "C" fn push_in<M: Message>(domain: Handle, message: M) -> c_int {
    let is_paused = is_paused();
    let old = change_stack(domain, |stack| {
        stack.depth = stack.depth.saturating_add(1);
        stack.hidden = if is_paused { stack.hidden.saturating_add(1) } else { 0 };
    });
    if !is_paused {
        // They end after this range does, and must not take the ends of ranges that were recorded.
        let hidden = Subject { domain: domain as u16, name: HIDDEN };
        (0..old.hidden).for_each(|_| process::write(hidden, Push { time: clock::now() }));
        // SAFETY: NVTX's contract.
        unsafe { emit(domain, message, |time| Push { time }) };
    }
    old.depth
}

extern "C" fn pop_in(domain: Handle) -> c_int {
    let time = clock::now();
    let old = change_stack(domain, |stack| {
        stack.depth = (stack.depth - 1).max(0);
        stack.hidden = stack.hidden.saturating_sub(1);
    });
    if old.hidden == 0 {
        process::write(Subject { domain: domain as u16, name: INLINE }, Pop { time });
    }
    old.depth - 1
}

/// A range's id carries its domain, since it may be ended without one.
unsafe extern "C" fn start_in<M: Message>(domain: Handle, message: M) -> u64 {
    static RANGES: AtomicU64 = AtomicU64::new(1);
    if is_paused() {
        return HIDDEN_RANGE;
    }
    let id0 = RANGES.fetch_add(1, Ordering::Relaxed) << 16 | u64::from(domain as u16);
    // SAFETY: NVTX's contract.
    unsafe { emit(domain, message, |time| KeyedBegin { time, class: class::OVERLAPPED, id0, id1: 0, id2: 0 }) };
    id0
}

extern "C" fn end(id0: u64) {
    if id0 != HIDDEN_RANGE {
        let record = KeyedEnd { time: clock::now(), class: class::OVERLAPPED, id0, id1: 0, id2: 0 };
        process::write(Subject { domain: id0 as u16, name: INLINE }, record);
    }
}

extern "C" fn end_in(_domain: Handle, id: u64) {
    end(id);
}

unsafe extern "C" fn mark<M: Message>(message: M) {
    // SAFETY: the same contract.
    unsafe { mark_in(0, message) }
}

unsafe extern "C" fn push<M: Message>(message: M) -> c_int {
    // SAFETY: the same contract.
    unsafe { push_in(0, message) }
}

extern "C" fn pop() -> c_int {
    pop_in(0)
}

unsafe extern "C" fn start<M: Message>(message: M) -> u64 {
    // SAFETY: the same contract.
    unsafe { start_in(0, message) }
}

unsafe extern "C" fn name_thread<M: Message>(tid: u32, name: M) {
    // SAFETY: NVTX's contract.
    let (_, name) = unsafe { name.read_message() };
    process::write_with(&[&name], Subject::NONE, ThreadName { tid: tid.into() });
}

unsafe extern "C" fn register<M: Message>(_domain: Handle, text: M) -> Handle {
    // SAFETY: NVTX's contract.
    registry::name(&unsafe { text.read_message() }.1) as Handle
}

unsafe extern "C" fn create_domain<M: Message>(name: M) -> Handle {
    // SAFETY: NVTX's contract.
    registry::domain(&unsafe { name.read_message() }.1).into()
}
