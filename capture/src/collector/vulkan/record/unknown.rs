//! Commands that the layer has no hook for, and that may start work. They are passed on, and counted.

use std::ffi::{CStr, CString};
use std::sync::OnceLock;

use super::buffers::CommandBuffer;
use crate::collector::vulkan::abi::Dispatchable;

/// What follows `vkCmd` in the names of commands that only set state, or whose time is that of their pass.
const STARTS_NO_WORK: [&str; 12] = [
    "Set",
    "Bind",
    "Push",
    "Begin",
    "End",
    "Next",
    "Draw",
    "ClearAttachments",
    "ResetEvent",
    "Insert",
    "DebugMarker",
    "WriteBufferMarker",
];
/// Any more pass uncounted. A driver offers only those of the extensions that the program has enabled.
const SLOTS: usize = 128;

static NAMES: [OnceLock<CString>; SLOTS] = [const { OnceLock::new() }; SLOTS];
static FIRST_CALLED: OnceLock<&CStr> = OnceLock::new();

/// The first that the program called.
pub fn example() -> Option<&'static CStr> {
    FIRST_CALLED.get().copied()
}

/// `None` unless `name` is such a command.
pub fn hook(name: &[u8]) -> Option<usize> {
    let action = name.strip_prefix(b"vkCmd")?;
    if STARTS_NO_WORK.iter().any(|start| action.starts_with(start.as_bytes())) {
        return None;
    }
    let name = CString::new(name).ok()?;
    let slot = NAMES.iter().position(|known| *known.get_or_init(|| name.clone()) == name)?;
    macro_rules! hooks {
        ($($row:literal)*) => { [$(hooks!(@row $row: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)),*] };
        (@row $row:literal: $($column:literal)*) => { [$(pass_on::<{ 16 * $row + $column }> as *const ()),*] };
    }
    Some(hooks!(0 1 2 3 4 5 6 7).as_flattened()[slot].expose_provenance())
}

/// Counts a call, and gives the next layer's function.
fn note_call(handle: Dispatchable, slot: usize) -> usize {
    let name = NAMES[slot].get().expect("a slot has its name before its hook is given out");
    let buffer = CommandBuffer::of(handle);
    FIRST_CALLED.get_or_init(|| name);
    buffer.record(|recorder| {
        recorder.leave_gap();
        recorder.recording.tally.unknown_commands += 1;
    });
    // SAFETY: the next layer's function, on its own device.
    unsafe { (buffer.device.find)(buffer.device.supplies.driver.device, name.as_ptr()) }
}

macro_rules! pass_on {
    ($($argument:ident: $type:ty),*) => {
        /// On 64-bit Linux, a command's arguments lie in these registers and stack slots whatever its type is.
        #[allow(clippy::too_many_arguments)]
        unsafe extern "C" fn pass_on<const SLOT: usize>(handle: Dispatchable, $($argument: $type),*) -> usize {
            type Command = unsafe extern "C" fn(Dispatchable, $($type),*) -> usize;
            // SAFETY: the command finds its arguments where the program put them, and does not look at the others.
            unsafe { std::mem::transmute::<usize, Command>(note_call(handle, SLOT))(handle, $($argument),*) }
        }
    };
}

// The longest command so far, `vkCmdTraceRaysNV`, has 14 arguments after its command buffer.
pass_on!(
    a: u64, b: u64, c: u64, d: u64, e: u64, f: u64, g: u64, h: u64, i: u64, j: u64,
    k: u64, l: u64, m: u64, n: u64, o: u64, p: u64, q: u64, r: u64,
    s: f64, t: f64, u: f64, v: f64, w: f64, x: f64, y: f64, z: f64
);
