//! The recorded process's journal, each thread's writer, and what happens to both at a `fork`.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

use super::control::News;
use super::file::Journal;
use super::fork_lock::ForkLock;
use super::job::Job;
use super::writer::{Source, Writer};
use super::{clock, steering, sys};
use crate::journal::encoding::encoded;
use crate::journal::layout::*;

static FOLDER: OnceLock<Option<PathBuf>> = OnceLock::new();
/// Made at the first event, so that a child which records nothing leaves no file. It is never freed.
static JOURNAL: AtomicPtr<Arc<Journal>> = AtomicPtr::new(std::ptr::null_mut());
/// Locked and unlocked only with signals blocked: a handler that opens the journal would wait for its own thread.
static DEFINITIONS: ForkLock<Definitions> = ForkLock::new(Definitions { records: Vec::new(), failed: false });
/// Closes a thread's writer when the thread exits.
static EXIT_KEY: OnceLock<u32> = OnceLock::new();
static NAMES: AtomicU32 = AtomicU32::new(1);
static DOMAINS: AtomicU32 = AtomicU32::new(1);

struct Definitions {
    /// Written again at the start of a forked child's journal.
    records: Vec<u64>,
    failed: bool,
}

pub struct ThisProcess;

pub struct ThreadState {
    pub writer: Writer<ThisProcess>,
    /// The tasks on its stack that began during a pause, are still open, and have no record.
    hidden_tasks: Cell<u32>,
}

impl ThreadState {
    /// Begins a task on the thread's stack. Returns whether the caller is to write its beginning.
    #[inline(always)]
    pub fn begin_task(&self, is_paused: bool) -> bool {
        if is_paused {
            self.hidden_tasks.set(self.hidden_tasks.get().saturating_add(1));
        } else if self.is_in_hidden_task() {
            self.write_hidden_tasks();
        }
        !is_paused
    }

    /// They end after the next task does, and must not take the ends of tasks that were recorded.
    #[cold]
    #[inline(never)]
    extern "C" fn write_hidden_tasks(&self) {
        let time = clock::now();
        (0..self.hidden_tasks.take()).for_each(|_| self.writer.write(Subject::named(HIDDEN), Begin { time }));
    }

    /// Returns whether the caller is to write the end. A task that began before a pause still gets it.
    #[inline(always)]
    pub fn end_task(&self) -> bool {
        let is_hidden = self.is_in_hidden_task();
        if is_hidden {
            self.hidden_tasks.set(self.hidden_tasks.get() - 1);
        }
        !is_hidden
    }

    #[inline(always)]
    pub fn is_in_hidden_task(&self) -> bool {
        self.hidden_tasks.get() > 0
    }
}

/// A key's destructor runs last of all, and again if a later one records something and so sets the key anew.
fn create_exit_key() {
    extern "C" fn close(_: usize) {
        super::stacks::roster::leave();
        with_thread(|thread| thread.writer.close());
    }
    let mut key = 0;
    if sys::pthread_key_create(&mut key, close) == 0 {
        EXIT_KEY.set(key).ok();
    }
}

thread_local! {
    static THREAD: ThreadState = const { ThreadState { writer: Writer::new(ThisProcess), hidden_tasks: Cell::new(0) } };
}

impl Source for ThisProcess {
    fn journal(&self) -> Option<Arc<Journal>> {
        if let Some(&key) = EXIT_KEY.get() {
            sys::pthread_setspecific(key, 1);
        }
        current().or_else(|| {
            sys::without_signals(|| {
                let mut definitions = DEFINITIONS.lock();
                current().or_else(|| open(&mut definitions))
            })
        })
    }
}

/// This process's journal, which is opened if it has none yet.
pub fn journal() -> Option<Arc<Journal>> {
    ThisProcess.journal()
}

/// Where the journals are, once an API has attached to a recorder.
pub fn folder() -> Option<&'static Path> {
    FOLDER.get()?.as_deref()
}

fn current() -> Option<Arc<Journal>> {
    // SAFETY: the pointer is null or comes from a box that is never freed.
    unsafe { JOURNAL.load(Ordering::Acquire).as_ref() }.cloned()
}

fn open(definitions: &mut Definitions) -> Option<Arc<Journal>> {
    let folder = FOLDER.get()?.as_ref().filter(|_| !definitions.failed)?;
    let journal = Journal::create(folder).inspect_err(|_| definitions.failed = true).ok()?;
    if !definitions.records.is_empty() {
        let writer = Writer::new(journal.clone());
        writer.write_encoded(&definitions.records);
        writer.close();
    }
    JOURNAL.store(Box::into_raw(Box::new(journal.clone())), Ordering::Release);
    Some(journal)
}

/// Notes that the program uses `api`. Returns whether a recorder is present.
pub fn attach(api: &str) -> bool {
    let folder = FOLDER.get_or_init(|| {
        clock::use_cycles(std::env::var_os(CYCLES_VARIABLE).is_some_and(|value| value == "1"));
        create_exit_key();
        sys::pthread_atfork(before_fork, in_parent, in_child);
        std::env::var_os(FOLDER_VARIABLE).map(PathBuf::from).inspect(|folder| steering::connect(folder))
    });
    define(&[b"api", api.as_bytes()], Subject::NONE, Fact { about: about::PROCESS });
    if let Some(job) = Job::of_this_process().filter(|job| job.ranks > 1) {
        define(&[RANK_FACT.as_bytes(), job.rank.to_string().as_bytes()], Subject::NONE, Fact { about: about::PROCESS });
    }
    folder.is_some()
}

/// Until the fork is over it is not known whose chunk this is, so events of other handlers are counted as dropped.
extern "C" fn before_fork() {
    sys::without_signals(|| {
        DEFINITIONS.before_fork();
        with_thread(|thread| thread.writer.suspend());
    });
}

extern "C" fn in_parent() {
    sys::without_signals(after_fork);
}

extern "C" fn in_child() {
    sys::without_signals(|| {
        with_thread(|thread| thread.writer.forget());
        // SAFETY: this is the child's only thread, and it has just let go of the parent's journal.
        unsafe { JOURNAL.swap(std::ptr::null_mut(), Ordering::AcqRel).as_ref().inspect(|journal| journal.disown()) };
        after_fork();
    });
}

fn after_fork() {
    with_thread(|thread| thread.writer.resume());
    DEFINITIONS.after_fork();
}

#[inline(always)]
pub fn with_thread<T>(work: impl FnOnce(&ThreadState) -> T) -> T {
    // Inside `with`, `work` would not be inlined, and its arguments would go through memory.
    let thread = THREAD.with(std::ptr::from_ref);
    // SAFETY: the state has no destructor, so it lasts as long as this thread, and the reference ends with `work`.
    work(unsafe { &*thread })
}

#[inline(always)]
pub fn write(subject: Subject, payload: impl Payload) {
    with_thread(|thread| thread.writer.write(subject, payload));
}

pub fn write_with(texts: &[&[u8]], subject: Subject, payload: impl Payload) {
    with_thread(|thread| thread.writer.write_with(texts, subject, payload));
}

/// Writes a record that later ones refer to, and keeps it for forked children.
pub fn define(texts: &[&[u8]], subject: Subject, payload: impl Payload) {
    let records = encoded(texts, subject, payload);
    with_thread(|thread| thread.writer.write_encoded(&records));
    sys::without_signals(|| DEFINITIONS.lock().records.extend(records));
}

/// A number that nothing else in this process has, for a name, a counter or a device.
pub fn next_number() -> u32 {
    NAMES.fetch_add(1, Ordering::Relaxed)
}

pub fn define_name(text: &[u8]) -> u32 {
    let name = next_number();
    define(&[text], Subject::named(name), DefineName {});
    steering::tell(News::Novelty);
    name
}

/// Past 65,535 domains, further ones go without a name.
pub fn define_domain(text: &[u8]) -> u16 {
    let Ok(domain) = u16::try_from(DOMAINS.fetch_add(1, Ordering::Relaxed)) else { return 0 };
    define(&[text], Subject { domain, name: INLINE }, DefineDomain {});
    domain
}

pub fn fact(about: u64, number: u32, key: &str, value: &[u8]) {
    write_with(&[key.as_bytes(), value], Subject::named(number), Fact { about });
}

pub fn problem(code: &str, count: u64, message: &str) {
    write_with(&[code.as_bytes(), message.as_bytes()], Subject::NONE, Problem { count });
}
