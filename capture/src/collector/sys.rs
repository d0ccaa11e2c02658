//! The few C library calls that std does not offer, for 64-bit Linux.

use std::ffi::{CStr, OsStr, c_char, c_int, c_long, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

pub const CLOCK_REALTIME: c_int = 0;
pub const CLOCK_MONOTONIC_RAW: c_int = 4;
pub const PROT_READ_WRITE: c_int = 3;
pub const MAP_SHARED: c_int = 1;
pub const MADV_POPULATE_WRITE: c_int = 23;
pub const RTLD_NOW: c_int = 2;
pub const RTLD_NOLOAD: c_int = 4;
pub const RLIMIT_FSIZE: c_int = 1;
const SIG_SETMASK: c_int = 2;
/// SIGILL, SIGBUS, SIGFPE and SIGSEGV. A fault that finds its signal blocked kills the program, past its own handler.
const FAULTS: u64 = 1 << (4 - 1) | 1 << (7 - 1) | 1 << (8 - 1) | 1 << (11 - 1);
const CANCEL_DISABLE: c_int = 1;
const SYS_CLOSE_RANGE: c_long = 436;
const SYS_FUTEX: c_long = if cfg!(target_arch = "x86_64") { 202 } else { 98 };
const SYS_GETTID: c_long = if cfg!(target_arch = "x86_64") { 186 } else { 178 };
const FUTEX_WAIT: c_int = 0;
const FUTEX_WAKE: c_int = 1;
const CLOSE_RANGE_UNSHARE: u32 = 2;
const PR_GET_NAME: c_int = 16;

/// `Dl_info`.
#[repr(C)]
pub struct SymbolInfo {
    pub file: *const c_char,
    pub base: *const c_void,
    pub symbol: *const c_char,
    pub address: *const c_void,
}

/// `Elf64_Sym`.
#[repr(C)]
pub struct Symbol {
    description: u64,
    pub value: usize,
    bytes: usize,
}

/// Room for a `pthread_attr_t`.
type ThreadAttributes = [u64; 16];

unsafe extern "C" {
    pub safe fn clock_gettime(clock: c_int, time: &mut [c_long; 2]) -> c_int;
    pub safe fn getrlimit(resource: c_int, limits: &mut [u64; 2]) -> c_int;
    pub safe fn getpagesize() -> c_int;
    pub safe fn posix_fallocate(file: c_int, offset: i64, len: i64) -> c_int;
    pub safe fn atexit(handler: extern "C" fn()) -> c_int;
    pub safe fn pthread_atfork(prepare: extern "C" fn(), parent: extern "C" fn(), child: extern "C" fn()) -> c_int;
    pub safe fn dladdr(address: usize, info: &mut SymbolInfo) -> c_int;
    pub fn mmap(at: *mut c_void, len: usize, protection: c_int, flags: c_int, file: c_int, offset: i64) -> *mut c_void;
    pub fn munmap(at: *mut c_void, len: usize) -> c_int;
    pub fn madvise(at: *mut c_void, len: usize, advice: c_int) -> c_int;
    pub fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void;
    pub fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
    safe fn dlerror() -> *const c_char;
    safe fn dladdr1(address: usize, info: &mut [usize; 4], symbol: &mut Option<&'static Symbol>, flags: c_int)
    -> c_int;
    fn pthread_getattr_np(thread: usize, attributes: &mut ThreadAttributes) -> c_int;
    fn pthread_attr_getstack(attributes: &ThreadAttributes, start: &mut usize, bytes: &mut usize) -> c_int;
    fn pthread_attr_destroy(attributes: &mut ThreadAttributes) -> c_int;
    pub safe fn pthread_self() -> usize;
    pub safe fn pthread_key_create(key: &mut u32, destructor: extern "C" fn(usize)) -> c_int;
    pub safe fn pthread_setspecific(key: u32, value: usize) -> c_int;
    safe fn pthread_setcancelstate(state: c_int, old: &mut c_int) -> c_int;
    fn process_vm_readv(
        pid: u32,
        to: &[usize; 2],
        one: usize,
        from: *const [usize; 2],
        parts: usize,
        flags: usize,
    ) -> isize;
    fn syscall(number: c_long, ...) -> c_long;
    fn prctl(option: c_int, ...) -> c_int;
    safe fn pthread_sigmask(how: c_int, set: &[u64; 16], old: &mut [u64; 16]) -> c_int;
    safe fn __errno_location() -> *mut c_int;
}

/// While it lives the thread cannot be cancelled, which would unwind through us. It then puts `errno` back.
pub struct Undisturbed {
    errno: c_int,
    cancel_state: c_int,
}

impl Undisturbed {
    pub fn new() -> Self {
        let mut cancel_state = 0;
        pthread_setcancelstate(CANCEL_DISABLE, &mut cancel_state);
        // SAFETY: the C library returns this thread's own, always valid, variable.
        Self { errno: unsafe { *__errno_location() }, cancel_state }
    }
}

impl Drop for Undisturbed {
    fn drop(&mut self) {
        pthread_setcancelstate(self.cancel_state, &mut 0);
        // SAFETY: as in `new`.
        unsafe { *__errno_location() = self.errno };
    }
}

/// Runs `work` with an empty table of descriptors, so that it never takes a number that the program expects.
///
/// That is on a further thread: a process's last thread runs its exit handlers, and those need its descriptors.
pub fn with_own_descriptors(work: impl FnOnce() + Send) {
    std::thread::scope(|scope| {
        let apart = std::thread::Builder::new().spawn_scoped(scope, || {
            // SAFETY: with this flag only the thread's new copy of the table is closed. An old kernel refuses.
            unsafe { syscall(SYS_CLOSE_RANGE, 0_u32, u32::MAX, CLOSE_RANGE_UNSHARE) };
            work();
        });
        apart.map(|thread| thread.join()).ok();
    });
}

/// Sleeps for at most `limit`, if the first 32 bits of `word` are still `seen`. The word may be shared by processes.
pub fn wait_for_change(word: &AtomicU64, seen: u32, limit: Duration) {
    let limit: [c_long; 2] = [limit.as_secs() as c_long, limit.subsec_nanos().into()];
    // SAFETY: the call only reads the word and the limit.
    unsafe { syscall(SYS_FUTEX, word.as_ptr(), FUTEX_WAIT, seen, limit.as_ptr()) };
}

/// Ends every [`wait_for_change`] on `word`.
pub fn wake_all(word: &AtomicU64) {
    let _undisturbed = Undisturbed::new();
    // SAFETY: the call touches no memory.
    unsafe { syscall(SYS_FUTEX, word.as_ptr(), FUTEX_WAKE, c_int::MAX) };
}

/// glibc has it only from 2.30 on.
pub fn gettid() -> c_int {
    // SAFETY: the call has no arguments and cannot fail.
    unsafe { syscall(SYS_GETTID) as c_int }
}

/// In bytes. Writing past it raises SIGXFSZ.
pub fn largest_file() -> u64 {
    let mut limits = [u64::MAX; 2];
    getrlimit(RLIMIT_FSIZE, &mut limits);
    limits[0]
}

pub fn thread_name() -> [u8; 16] {
    let mut name = [0; 16];
    // SAFETY: the call writes at most 16 bytes.
    unsafe { prctl(PR_GET_NAME, name.as_mut_ptr()) };
    name
}

/// Runs `start` with all signals blocked but [`FAULTS`], so that its threads take none that is meant for the program.
pub fn without_signals<T>(start: impl FnOnce() -> T) -> T {
    let mut blocked = [u64::MAX; 16];
    blocked[0] = !FAULTS;
    let mut old = [0; 16];
    pthread_sigmask(SIG_SETMASK, &blocked, &mut old);
    let started = start();
    pthread_sigmask(SIG_SETMASK, &old, &mut [0; 16]);
    started
}

/// Starts a thread [`without_signals`]. Returns whether it started.
pub fn spawn_quietly(name: &str, work: impl FnOnce() + Send + 'static) -> bool {
    without_signals(|| std::thread::Builder::new().name(name.into()).spawn(work)).is_ok()
}

/// Fills `copy` from `address`, up to the first page that cannot be read. Returns how many bytes that gave.
pub fn read_up_to_fault(address: usize, copy: &mut [u64]) -> usize {
    let bytes = size_of_val(copy);
    // The kernel gives each part whole or not at all.
    let in_page = bytes.min((address + 1).next_multiple_of(getpagesize() as usize) - address);
    let from = [[address, in_page], [address + in_page, bytes - in_page]];
    let to = [copy.as_mut_ptr().expose_provenance(), bytes];
    // SAFETY: each pair is an `iovec`, and only `copy` is written.
    usize::try_from(unsafe { process_vm_readv(std::process::id(), &to, 1, from.as_ptr(), from.len(), 0) }).unwrap_or(0)
}

/// The bytes of a C string; none for a null pointer.
///
/// # Safety
/// `text` is null, or ends in a zero byte and outlives `'a`.
pub unsafe fn c_bytes<'a>(text: *const c_char) -> &'a [u8] {
    // SAFETY: the caller's promise.
    if text.is_null() { &[] } else { unsafe { CStr::from_ptr(text) }.to_bytes() }
}

/// Looks up a function.
///
/// # Safety
/// `library` came from `dlopen`, and `F` is the function's pointer type.
pub unsafe fn function<F: Copy>(library: *mut c_void, name: &CStr) -> Option<F> {
    // SAFETY: the caller's promise.
    let address = unsafe { dlsym(library, name.as_ptr()) };
    if address.is_null() {
        // The program must not take our error for its own.
        dlerror();
    }
    // SAFETY: the caller's promise; a null result becomes `None`.
    unsafe { std::mem::transmute_copy(&address) }
}

/// Looks up a symbol that any binary of the process offers.
///
/// # Safety
/// `P` is the type of a pointer to it that cannot be null.
pub unsafe fn global<P: Copy>(name: &CStr) -> Option<P> {
    // SAFETY: the caller's promise. A null library stands for all.
    unsafe { function(std::ptr::null_mut(), name) }
}

/// The binary that holds `address`.
pub fn file_of(address: usize) -> Option<PathBuf> {
    let null = std::ptr::null();
    let mut info = SymbolInfo { file: null, base: null.cast(), symbol: null, address: null.cast() };
    // SAFETY: `dladdr` gives a C string, or leaves the null pointer.
    (dladdr(address, &mut info) != 0).then(|| OsStr::from_bytes(unsafe { c_bytes(info.file) }).into())
}

/// The loader's entry for the function at `address`, in a binary that is never unloaded.
pub fn symbol_at(address: usize) -> Option<&'static Symbol> {
    const SYMBOL_ENTRY: c_int = 1;
    let mut symbol = None;
    dladdr1(address, &mut [0; 4], &mut symbol, SYMBOL_ENTRY);
    symbol
}

/// The addresses of this thread's stack; none if the system does not say.
pub fn stack_bounds() -> std::ops::Range<usize> {
    let mut attributes = [0; 16];
    let mut start = 0;
    let mut bytes = 0;
    // SAFETY: the attributes are read and destroyed only if they were made.
    unsafe {
        if pthread_getattr_np(pthread_self(), &mut attributes) == 0 {
            pthread_attr_getstack(&attributes, &mut start, &mut bytes);
            pthread_attr_destroy(&mut attributes);
        }
    }
    start..start + bytes
}

#[cfg(test)]
mod tests {
    #[test]
    fn our_threads_take_only_the_signals_of_their_own_faults() {
        let (answer, answered) = std::sync::mpsc::channel();
        super::spawn_quietly("quiet", move || _ = answer.send(std::fs::read_to_string("/proc/thread-self/status")));
        let status = answered.recv().unwrap().unwrap();
        let mask = status.lines().find_map(|line| line.strip_prefix("SigBlk:")).unwrap();
        let mask = u64::from_str_radix(mask.trim(), 16).unwrap();
        let taken = Vec::from_iter((1..32).filter(|signal| mask & 1 << (signal - 1) == 0));
        assert_eq!(taken, [libc::SIGILL, libc::SIGBUS, libc::SIGFPE, libc::SIGKILL, libc::SIGSEGV, libc::SIGSTOP]);
    }
}
