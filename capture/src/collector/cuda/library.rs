//! Finds CUPTI in the running program and turns its tracing on.

use std::borrow::Cow;
use std::ffi::{CStr, CString, c_char, c_void};
use std::os::unix::ffi::OsStringExt;

use super::activity::*;
use crate::collector::sys::{self, c_bytes};
use crate::journal::layout::CUPTI_VARIABLE;

/// Why CUDA is not traced, as a warning.
pub struct Failure {
    pub code: &'static str,
    pub message: String,
}

impl Failure {
    fn new(code: &'static str, cause: impl std::fmt::Display) -> Self {
        Self { code, message: format!("CUDA was not traced: {cause}") }
    }
}

pub type Requested = extern "C" fn(&mut *mut u64, &mut usize, &mut usize);
pub type Completed = unsafe extern "C" fn(usize, u32, *mut u64, usize, usize);
pub type Callback = unsafe extern "C" fn(usize, u32, u32, *const c_void);
type EnableFunction = unsafe extern "C" fn(u32, u8) -> i32;

/// What a callback is about.
pub mod domain {
    pub const DRIVER: u32 = 1;
    pub const RUNTIME: u32 = 2;
    pub const RESOURCE: u32 = 3;
}

/// The events of [`domain::RESOURCE`].
pub mod resource {
    pub const CONTEXT_CREATED: u32 = 1;
    pub const CONTEXT_ENDING: u32 = 2;
    pub const MODULE_LOADED: u32 = 6;
    pub const NODE_CREATED: u32 = 13;
    pub const NODE_CLONED: u32 = 20;
}

const DEFAULT_THREAD_IDS: u32 = 0;
const SYSTEM_THREAD_IDS: u32 = 1;
const NO_MORE_RECORDS: i32 = 12;
const MULTIPLE_SUBSCRIBERS: i32 = 39;
const WORK_KINDS: [u32; 4] = [CONCURRENT_KERNEL, MEMCPY, PEER_MEMCPY, MEMSET];
/// More than either API has functions.
const FUNCTION_IDS: u32 = 2048;
/// Calls that start work or wait for it. Tracing the rest, such as `cudaGetDevice`, would only slow the program.
const TRACED: [&str; 10] = [
    "Launch",
    "Memcpy",
    "Memset",
    "Synchronize",
    "WaitEvent",
    "cudaMalloc",
    "cudaFree",
    "cuMemAlloc",
    "cuMemFree",
    "HostAlloc",
];

pub fn is_traced(function: &str) -> bool {
    TRACED.iter().any(|part| function.contains(part))
}

pub struct Cupti {
    pub version: u32,
    library: usize,
    subscribe: unsafe extern "C" fn(&mut usize, Callback, usize) -> i32,
    unsubscribe: unsafe extern "C" fn(usize) -> i32,
    enable_callback: unsafe extern "C" fn(u32, usize, u32, u32) -> i32,
    node_id: unsafe extern "C" fn(usize, &mut u64) -> i32,
    register: unsafe extern "C" fn(Requested, Completed) -> i32,
    enable_kind: unsafe extern "C" fn(u32) -> i32,
    disable_kind: unsafe extern "C" fn(u32) -> i32,
    /// Older versions lack these two.
    enable_driver_function: Option<EnableFunction>,
    enable_runtime_function: Option<EnableFunction>,
    thread_id_type: unsafe extern "C" fn(u32) -> i32,
    flush_all: unsafe extern "C" fn(u32) -> i32,
    next_record: unsafe extern "C" fn(*mut u64, usize, &mut *const u8) -> i32,
    dropped_records: unsafe extern "C" fn(usize, u32, &mut usize) -> i32,
    callback_name: unsafe extern "C" fn(u32, u32, &mut *const c_char) -> i32,
    result_string: unsafe extern "C" fn(i32, &mut *const c_char) -> i32,
}

/// Prefers a copy that the program has already loaded, since two in one process do not get along.
fn open() -> Option<*mut c_void> {
    let loaded = [c"libcupti.so.13", c"libcupti.so.12"].map(|name| (name.to_owned(), sys::RTLD_NOW | sys::RTLD_NOLOAD));
    let found = std::env::var_os(CUPTI_VARIABLE).and_then(|path| CString::new(path.into_vec()).ok());
    // SAFETY: these are NVIDIA's libraries, made to be loaded this way.
    let open = |(name, flags): (CString, _)| unsafe { sys::dlopen(name.as_ptr(), flags) };
    loaded.into_iter().chain(found.map(|path| (path, sys::RTLD_NOW))).map(open).find(|library| !library.is_null())
}

impl Cupti {
    pub fn load() -> Result<Self, Failure> {
        let missing = || {
            let fix = "install the CUDA toolkit or `pip install nvidia-cuda-cupti`, or name the library in";
            Failure::new("cupti_not_found", format_args!("CUPTI was not found: {fix} {CUPTI_VARIABLE}"))
        };
        let library = open().ok_or_else(missing)?;
        let mut version = 0;
        // SAFETY: the types are those of CUPTI's headers.
        unsafe {
            sys::function::<unsafe extern "C" fn(&mut u32) -> i32>(library, c"cuptiGetVersion").ok_or_else(missing)?(
                &mut version,
            );
            if !is_known_version(version) {
                let cause = format!("CUPTI API version {version} is not one of CUDA 12.0 to 13.5");
                return Err(Failure::new("cupti_version_unknown", cause));
            }
            let bind = || {
                Some(Self {
                    version,
                    library: library.expose_provenance(),
                    subscribe: sys::function(library, c"cuptiSubscribe")?,
                    unsubscribe: sys::function(library, c"cuptiUnsubscribe")?,
                    enable_callback: sys::function(library, c"cuptiEnableCallback")?,
                    node_id: sys::function(library, c"cuptiGetGraphNodeId")?,
                    register: sys::function(library, c"cuptiActivityRegisterCallbacks")?,
                    enable_kind: sys::function(library, c"cuptiActivityEnable")?,
                    disable_kind: sys::function(library, c"cuptiActivityDisable")?,
                    enable_driver_function: sys::function(library, c"cuptiActivityEnableDriverApi"),
                    enable_runtime_function: sys::function(library, c"cuptiActivityEnableRuntimeApi"),
                    thread_id_type: sys::function(library, c"cuptiSetThreadIdType")?,
                    flush_all: sys::function(library, c"cuptiActivityFlushAll")?,
                    next_record: sys::function(library, c"cuptiActivityGetNextRecord")?,
                    dropped_records: sys::function(library, c"cuptiActivityGetNumDroppedRecords")?,
                    callback_name: sys::function(library, c"cuptiGetCallbackName")?,
                    result_string: sys::function(library, c"cuptiGetResultString")?,
                })
            };
            bind().ok_or_else(missing)
        }
    }

    /// # Safety
    /// `F` is the function's pointer type.
    pub unsafe fn function<F: Copy>(&self, name: &CStr) -> Option<F> {
        // SAFETY: the caller's promise. The handle is CUPTI's, which is never closed.
        unsafe { sys::function(std::ptr::with_exposed_provenance_mut(self.library), name) }
    }

    pub fn describe(&self, status: i32) -> String {
        let mut text = std::ptr::null();
        // SAFETY: CUPTI gives a static string, or leaves the null pointer.
        unsafe {
            (self.result_string)(status, &mut text);
            c_bytes(text).escape_ascii().to_string()
        }
    }

    fn check(&self, status: i32) -> Result<(), Failure> {
        match status {
            0 => Ok(()),
            MULTIPLE_SUBSCRIBERS => Err(Failure::new("cupti_in_use", "another profiler holds CUPTI")),
            _ => Err(Failure::new("cupti_refused", format_args!("CUPTI answered {}", self.describe(status)))),
        }
    }

    /// Starts tracing GPU work.
    pub fn enable(&self, requested: Requested, completed: Completed) -> Result<(), Failure> {
        // SAFETY: plain calls with the arguments that CUPTI documents.
        unsafe {
            self.check((self.thread_id_type)(SYSTEM_THREAD_IDS))?;
            self.check((self.register)(requested, completed))?;
            WORK_KINDS.into_iter().try_for_each(|kind| self.check((self.enable_kind)(kind)))
        }
    }

    /// Pauses or resumes the tracing of GPU work. Returns whether CUPTI agreed for all of it.
    pub fn trace_work(&self, is_on: bool) -> bool {
        let set_kind = if is_on { self.enable_kind } else { self.disable_kind };
        // SAFETY: plain calls with kinds that CUPTI documents.
        WORK_KINDS.map(|kind| unsafe { set_kind(kind) }) == [0; WORK_KINDS.len()]
    }

    /// Starts or stops tracing calls. Returns whether CUPTI agreed for any.
    pub fn trace_calls(&self, is_on: bool) -> bool {
        let mut has_agreed = false;
        for (kind, set_function) in [(DRIVER, self.enable_driver_function), (RUNTIME, self.enable_runtime_function)] {
            let Some(set_function) = set_function else {
                let set_kind = if is_on { self.enable_kind } else { self.disable_kind };
                // SAFETY: a plain call with a kind that CUPTI documents.
                has_agreed |= unsafe { set_kind(kind) } == 0;
                continue;
            };
            for function in self.functions_named(kind, &TRACED) {
                // SAFETY: a plain call with a function that CUPTI has just named.
                has_agreed |= unsafe { set_function(function, is_on.into()) } == 0;
            }
        }
        has_agreed
    }

    /// The name of each of the driver's functions, by id. An id that is none has an empty one.
    pub fn driver_functions(&self) -> impl Iterator<Item = Cow<'static, str>> {
        (0..FUNCTION_IDS).map(|function| String::from_utf8_lossy(self.function_name(DRIVER, function)))
    }

    fn functions_named(&self, kind: u32, parts: &[&str]) -> impl Iterator<Item = u32> {
        (1..FUNCTION_IDS).filter(move |&function| {
            let name = String::from_utf8_lossy(self.function_name(kind, function));
            parts.iter().any(|part| name.contains(part))
        })
    }

    /// The driver's and the runtime's functions with `part` in their names, each with its [`domain`].
    pub fn calls_named(&self, part: &str) -> Vec<(u32, u32)> {
        let parts = [part];
        let of_driver = self.functions_named(DRIVER, &parts).map(|function| (domain::DRIVER, function));
        let of_runtime = self.functions_named(RUNTIME, &parts).map(|function| (domain::RUNTIME, function));
        of_driver.chain(of_runtime).collect()
    }

    /// Returns the subscription, unless CUPTI refuses.
    pub fn subscribe(&self, callback: Callback) -> Option<usize> {
        let mut subscription = 0;
        // SAFETY: a plain call with the arguments that CUPTI documents.
        (unsafe { (self.subscribe)(&mut subscription, callback, 0) } == 0).then_some(subscription)
    }

    /// Has the subscriber told of the traced calls and of graphs' nodes.
    pub fn ask_for_origins(&self, subscription: usize) {
        // Every launch reaches the driver, so a callback from the runtime as well would only cost time.
        let all_but_launches = &TRACED[1..];
        let of_driver = self.functions_named(DRIVER, &TRACED).map(|function| (domain::DRIVER, function));
        let of_runtime = self.functions_named(RUNTIME, all_but_launches).map(|function| (domain::RUNTIME, function));
        let of_nodes = [resource::NODE_CREATED, resource::NODE_CLONED].map(|event| (domain::RESOURCE, event));
        for (domain, event) in of_driver.chain(of_runtime).chain(of_nodes) {
            self.ask_for(subscription, domain, event);
        }
    }

    pub fn ask_for(&self, subscription: usize, domain: u32, event: u32) {
        // SAFETY: CUPTI checks all three.
        unsafe { (self.enable_callback)(1, subscription, domain, event) };
    }

    pub fn unsubscribe(&self, subscription: usize) {
        // SAFETY: CUPTI checks the subscription.
        unsafe { (self.unsubscribe)(subscription) };
    }

    /// The id by which records name a graph's node.
    pub fn node_id(&self, node: usize) -> Option<u64> {
        let mut id = 0;
        // SAFETY: the node is one that CUPTI has just passed to a callback.
        (node != 0 && unsafe { (self.node_id)(node, &mut id) } == 0).then_some(id)
    }

    pub fn watch_for_other_profilers(&self) -> std::io::Result<()> {
        // SAFETY: the handle is CUPTI's, which is never closed.
        unsafe { super::handover::watch(std::ptr::with_exposed_provenance_mut(self.library)) }
    }

    /// Undoes the one setting that outlasts tracing, for the next profiler.
    pub fn restore_thread_ids(&self) {
        // SAFETY: a plain call with a type that CUPTI documents.
        unsafe { (self.thread_id_type)(DEFAULT_THREAD_IDS) };
    }

    /// Stops all tracing. The records so far stay in their buffers.
    pub fn disable(&self) {
        self.trace_calls(false);
        self.trace_work(false);
    }

    /// The name of a driver or runtime function, less its version: `cudaLaunchKernel` for `cudaLaunchKernel_v7000`.
    pub fn function_name(&self, kind: u32, function: u32) -> &'static [u8] {
        let domain = if kind == DRIVER { domain::DRIVER } else { domain::RUNTIME };
        let mut name = std::ptr::null();
        // SAFETY: CUPTI gives a static string, or leaves the null pointer.
        let name = unsafe {
            (self.callback_name)(domain, function, &mut name);
            c_bytes(name)
        };
        name.split(|&byte| byte == b'_').find(|part| !part.is_empty()).unwrap_or(name)
    }

    pub fn flush(&self, flags: u32) {
        // SAFETY: the callbacks are registered.
        unsafe { (self.flush_all)(flags) };
    }

    /// Visits the bytes from each record to the end of the buffer. Returns false if CUPTI stopped before that end.
    pub fn read_records(&self, buffer: &mut [u64], valid: usize, mut visit: impl FnMut(&[u8])) -> bool {
        let valid = valid.min(size_of_val(buffer));
        let start = buffer.as_mut_ptr();
        let mut record = std::ptr::null();
        loop {
            // SAFETY: CUPTI filled the buffer.
            let status = unsafe { (self.next_record)(start, valid, &mut record) };
            if status != 0 {
                return status == NO_MORE_RECORDS || valid == 0;
            }
            let Some(left) = (start.addr() + valid).checked_sub(record.addr()) else { return false };
            // SAFETY: CUPTI points `record` into the buffer's valid part.
            visit(unsafe { std::slice::from_raw_parts(record, left) });
        }
    }

    pub fn dropped(&self, context: usize, stream: u32) -> u64 {
        let mut dropped = 0;
        // SAFETY: the context and stream are those that CUPTI just passed to us.
        unsafe { (self.dropped_records)(context, stream, &mut dropped) };
        dropped as u64
    }
}
