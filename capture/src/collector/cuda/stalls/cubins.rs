//! Keeps the code that the program loads as files beside the journals, where the recorder finds lines and instructions.

use std::fs;
use std::path::Path;

use crate::collector::cuda::library::Cupti;
use crate::collector::{process, sys};
use crate::journal::layout::{CUBIN_EXTENSION, cubin_name};

/// `CUpti_ModuleResourceData`.
#[repr(C)]
pub struct Module {
    id: u32,
    len: usize,
    cubin: *const u8,
}

/// `CUpti_GetCubinCrcParams`.
#[repr(C)]
struct Checksum {
    size: usize,
    len: usize,
    cubin: *const u8,
    value: u64,
}

pub struct Cubins {
    folder: &'static Path,
    checksum: unsafe extern "C" fn(&mut Checksum) -> i32,
}

impl Cubins {
    pub fn bind(cupti: &Cupti, folder: &'static Path) -> Option<Self> {
        // SAFETY: the type is that of CUPTI's header.
        Some(Self { folder, checksum: unsafe { cupti.function(c"cuptiGetCubinCrc") }? })
    }

    /// # Safety
    /// The module is that of a callback which has not returned.
    pub unsafe fn keep(&self, &Module { len, cubin, .. }: &Module) {
        let mut checksum = Checksum { size: size_of::<Checksum>(), len, cubin, value: 0 };
        // SAFETY: the caller's promise.
        if cubin.is_null() || unsafe { (self.checksum)(&mut checksum) } != 0 {
            return;
        }
        let path = self.folder.join(cubin_name(checksum.value));
        // SAFETY: the caller's promise.
        if !path.exists() && !write_whole(&path, unsafe { std::slice::from_raw_parts(cubin, len) }) {
            let message = "some of the GPU's code could not be saved beside the journal, so its samples have no lines";
            process::problem("stall_code_not_kept", 1, message);
        }
    }
}

/// Other processes load the same code, so the file gets its name only once it is whole.
fn write_whole(path: &Path, bytes: &[u8]) -> bool {
    let unfinished = path.with_extension(format!("{}.{CUBIN_EXTENSION}", sys::gettid()));
    // A larger file would raise SIGXFSZ.
    let is_written = bytes.len() as u64 <= sys::largest_file()
        && fs::write(&unfinished, bytes).and_then(|()| fs::rename(&unfinished, path)).is_ok();
    if !is_written {
        fs::remove_file(&unfinished).ok();
    }
    is_written
}
