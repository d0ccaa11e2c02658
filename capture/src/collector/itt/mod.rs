//! Intel's ITT API. The stub in an instrumented program loads us and lets us fill its table of functions.
//!
//! Every function here is called by that stub, with pointers that are null or valid as the API describes them.

mod clocks;
mod control;
mod counters;
mod handles;
mod metadata;
mod tasks;

use std::ffi::{c_char, c_int, c_long, c_void};

use self::handles::{CounterHandle, Domain, StringHandle};
use super::sys::c_bytes;
use super::{contained, process};

/// The first build whose `Global` has the list of counter metadata.
const BUILD_WITH_COUNTER_METADATA: u64 = 20230630;

#[cfg(target_arch = "aarch64")]
type PthreadMutex = [u64; 6];
#[cfg(not(target_arch = "aarch64"))]
type PthreadMutex = [u64; 5];

/// `__itt_global`. Older stubs have a shorter one, so it is only ever read field by field.
#[repr(C)]
pub struct Global {
    magic: [u8; 8],
    major: u64,
    minor: u64,
    build: u64,
    flags: [c_long; 3],
    mutex: PthreadMutex,
    library: [*mut c_void; 3],
    functions: *const Entry,
    next: *mut c_void,
    threads: *mut c_void,
    domains: *mut Domain,
    strings: *mut StringHandle,
    state: c_int,
    counters: *mut CounterHandle,
    collect_events: u32,
    histograms: *mut c_void,
    counter_metadata: *const counters::EarlyMetadata,
}

#[repr(C)]
struct Entry {
    name: *const c_char,
    slot: *mut *const c_void,
    initial: *const c_void,
    inactive: *const c_void,
    group: c_int,
}

/// Called once by each stub in the process.
///
/// # Safety
/// `global` is the calling stub's own.
#[cfg_attr(collector, unsafe(no_mangle))]
pub unsafe extern "C" fn __itt_api_init(global: *mut Global, _groups: c_int) {
    // SAFETY: the stub holds its mutex, its lists end in null, and its table ends in a null name.
    contained(|| unsafe {
        let recording = process::attach("ITT");
        if recording {
            // Handles made before this first call came from the stub, and we never saw them being created.
            handles::adopt((*global).domains, (*global).strings, (*global).counters);
            if (*global).build >= BUILD_WITH_COUNTER_METADATA {
                counters::adopt_metadata((*global).counter_metadata);
            }
        }
        let mut entry = (*global).functions;
        while !(*entry).name.is_null() {
            let ours = c_bytes((*entry).name).strip_prefix(b"__itt_").and_then(function).filter(|_| recording);
            *(*entry).slot = ours.unwrap_or((*entry).inactive);
            entry = entry.add(1);
        }
    });
}

fn function(name: &[u8]) -> Option<*const c_void> {
    macro_rules! table {
        ($($module:ident: $($function:ident)*;)*) => {
            match str::from_utf8(name).ok()? {
                $($(stringify!($function) => $module::$function as *const c_void,)*)*
                "counter_set_value_v3" => counters::counter_set_value as *const c_void,
                _ => return None,
            }
        };
    }
    Some(table! {
        handles: domain_create string_handle_create event_create track_group_create track_create;
        clocks: clock_domain_create clock_domain_reset get_timestamp;
        control: pause resume pause_scoped resume_scoped detach thread_set_name thread_ignore set_track;
        tasks: task_begin task_begin_ex task_begin_fn task_begin_fn_ex task_end task_end_ex
            task_begin_overlapped task_begin_overlapped_ex task_end_overlapped task_end_overlapped_ex
            region_begin region_end marker marker_ex event_start event_end
            frame_begin_v3 frame_end_v3 frame_submit_v3;
        metadata: metadata_add metadata_str_add metadata_add_with_scope metadata_str_add_with_scope;
        counters: counter_create counter_create_typed counter_create_v3 counter_destroy
            counter_set_value counter_set_value_ex bind_context_metadata_to_counter
            counter_inc counter_dec counter_inc_delta counter_dec_delta
            counter_inc_v3 counter_dec_v3 counter_inc_delta_v3 counter_dec_delta_v3;
    })
}
