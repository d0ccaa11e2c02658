//! Checks what C passes in.

use std::borrow::Cow;
use std::ffi::{CStr, CString, c_char};
use std::ptr::NonNull;

use super::status::{Failure, Status};

pub fn not_null<T>(pointer: *mut T, name: &str) -> Result<NonNull<T>, Failure> {
    NonNull::new(pointer).ok_or_else(|| Failure(Status::NullPointer, format!("`{name}` is null")))
}

/// # Safety
/// `pointer` is null, or a C string that outlives `'a`.
pub unsafe fn bytes<'a>(pointer: *const c_char, name: &str) -> Result<&'a [u8], Failure> {
    // SAFETY: the caller's promise.
    Ok(unsafe { CStr::from_ptr(not_null(pointer.cast_mut(), name)?.as_ptr()) }.to_bytes())
}

/// # Safety
/// As for [`bytes`].
pub unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Result<Cow<'a, str>, Failure> {
    // SAFETY: the caller's promise.
    unsafe { bytes(pointer, name) }.map(String::from_utf8_lossy)
}

pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', " ")).unwrap_or_default()
}

/// A struct that starts with its size, so that it can grow.
///
/// # Safety
/// It is `repr(C)`, and its first field is a `usize`.
pub unsafe trait Growing: Sized {
    /// Its size in the first release. It stays when fields are added.
    const FIRST_SIZE: usize;
}

/// Fills in as much of the caller's struct as the caller's header knows.
///
/// # Safety
/// `out` is null, or has room for the size that it states.
pub unsafe fn fill<T: Growing>(
    out: *mut T,
    name: &str,
    make: impl FnOnce() -> Result<T, Failure>,
) -> Result<(), Failure> {
    let out = not_null(out, name)?.cast::<usize>();
    // SAFETY: the caller's promise.
    let size = unsafe { out.read() };
    if size < T::FIRST_SIZE {
        return Err(Failure(Status::InvalidArgument, format!("`{name}->size` is {size}: set it to sizeof(*{name})")));
    } else if size > size_of::<T>() {
        let reason = format!("`{name}->size` is {size}, and this library knows {} bytes of it", size_of::<T>());
        return Err(Failure(Status::Version, reason));
    }
    let value = make()?;
    // SAFETY: both structs have `size` bytes.
    unsafe {
        out.cast::<u8>().as_ptr().copy_from_nonoverlapping((&raw const value).cast(), size);
        out.write(size);
    }
    Ok(())
}
