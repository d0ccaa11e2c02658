//! What CUPTI passes to a callback.

use std::ffi::c_void;

const ENTRY: u32 = 0;

/// `CUpti_CallbackData`.
#[repr(C)]
pub struct CallData<'a> {
    site: u32,
    function_and_parameters: [usize; 2],
    /// Only as the call returns.
    pub result: Option<&'a i32>,
    symbol: usize,
    pub context: usize,
    unused: [usize; 2],
    pub correlation: u32,
}

impl CallData<'_> {
    #[inline]
    pub fn is_entry(&self) -> bool {
        self.site == ENTRY
    }
}

/// `CUpti_ResourceData`.
#[repr(C)]
pub struct ResourceData {
    pub context: usize,
    stream: usize,
    details: *const c_void,
}

impl ResourceData {
    /// # Safety
    /// `T` is the type that goes with the event.
    pub unsafe fn details<T>(&self) -> Option<&T> {
        // SAFETY: the caller's promise.
        unsafe { self.details.cast::<T>().as_ref() }
    }
}
