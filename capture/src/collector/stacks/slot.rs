//! Where return addresses lie on x86-64: a call pushes each, just below its caller's frame.

use std::ffi::c_void;

unsafe extern "C" {
    fn _Unwind_GetIP(frame: *mut c_void) -> usize;
    fn _Unwind_GetCFA(frame: *mut c_void) -> usize;
}

/// Where a return address lies on the stack.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Slot {
    pub address: usize,
    pub value: usize,
}

impl Slot {
    /// # Safety
    /// It lies in the part of this thread's stack that is in use.
    #[inline(always)]
    pub unsafe fn reread(self) -> usize {
        // SAFETY: the caller's promise.
        unsafe { std::ptr::with_exposed_provenance::<usize>(self.address).read_volatile() }
    }

    /// Whether it returns to the frame that holds `variable`, or to one that was called from there.
    pub fn is_inside(self, variable: usize) -> bool {
        self.address < variable
    }
}

/// A place in the frame that holds `local`, below that frame's own return address.
#[inline(always)]
pub fn base_of(local: &usize) -> usize {
    std::hint::black_box(std::ptr::from_ref(local)).addr()
}

/// It is shown each frame, the innermost first.
#[derive(Default)]
pub struct Finder;

impl Finder {
    /// # Safety
    /// The unwinder has just passed `frame`.
    pub unsafe fn slot_of(&mut self, frame: *mut c_void) -> Slot {
        // SAFETY: the caller's promise.
        unsafe { Slot { address: _Unwind_GetCFA(frame).wrapping_sub(8), value: _Unwind_GetIP(frame) } }
    }
}
