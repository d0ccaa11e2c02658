//! `slot.rs` for aarch64. There the callee saves the return address, in the record that its frame pointer points to.
//!
//! A function that is built without frame pointers has no such record, so a stack with one is unwound every time.

use std::arch::asm;
use std::ffi::{c_int, c_void};

const FRAME_POINTER: c_int = 29;
/// It is on no stack.
const NOWHERE: usize = 0;

unsafe extern "C" {
    fn _Unwind_GetIP(frame: *mut c_void) -> usize;
    fn _Unwind_GetCFA(frame: *mut c_void) -> usize;
    fn _Unwind_GetGR(frame: *mut c_void, register: c_int) -> usize;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Slot {
    pub address: usize,
    pub value: usize,
    /// Of the frame that it returns to. The address does not tell, since a record may lie anywhere in the callee's.
    stack_pointer: usize,
}

impl Slot {
    /// # Safety
    /// It lies in the part of this thread's stack that is in use.
    #[inline(always)]
    pub unsafe fn reread(self) -> usize {
        // SAFETY: the caller's promise.
        let mut value = unsafe { std::ptr::with_exposed_provenance::<usize>(self.address).read_volatile() };
        // SAFETY: this is `xpaclri`, which takes a signature off an address, and does nothing on an older processor.
        unsafe { asm!("hint #7", inout("x30") value, options(pure, nomem, nostack, preserves_flags)) };
        value
    }

    pub fn is_inside(self, variable: usize) -> bool {
        self.stack_pointer <= variable
    }
}

/// A frame's record may lie below its variables, but never below the stack pointer.
#[inline(always)]
pub fn base_of(local: &usize) -> usize {
    std::hint::black_box(local);
    let stack_pointer;
    // SAFETY: it only reads a register.
    unsafe { asm!("mov {}, sp", out(reg) stack_pointer, options(nomem, preserves_flags)) };
    stack_pointer
}

/// It holds the registers of the frame that it was shown last.
#[derive(Default)]
pub struct Finder {
    stack_pointer: usize,
    frame_pointer: usize,
}

impl Finder {
    /// # Safety
    /// The unwinder has just passed `frame`.
    pub unsafe fn slot_of(&mut self, frame: *mut c_void) -> Slot {
        // SAFETY: the caller's promise. The frame pointer is a register that callees save, so the unwinder has it.
        let (value, stack_pointer, frame_pointer) =
            unsafe { (_Unwind_GetIP(frame), _Unwind_GetCFA(frame), _Unwind_GetGR(frame, FRAME_POINTER)) };
        let callee = std::mem::replace(self, Self { stack_pointer, frame_pointer });
        let has_record = (callee.stack_pointer..stack_pointer).contains(&callee.frame_pointer);
        Slot { address: if has_record { callee.frame_pointer + 8 } else { NOWHERE }, value, stack_pointer }
    }
}
