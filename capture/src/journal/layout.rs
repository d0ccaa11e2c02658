//! The journal's bytes, shared by the collector and the reader. `docs/journal-format.md` describes them.
//!
//! ```text
//! file:   header page | chunk | chunk | ...       each starts on a multiple of 4,096; unused space is zero
//! chunk:  chunk header | record | record | ... | zeros
//! record: head word | payload words              the head is stored last, and publishes the record
//! head:   tag u8 | payload words u8 | domain u16 | name u32
//! ```

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub use kernscope_mark::abi::{INJECTION_VARIABLE, value};

pub const FILE_MAGIC: u64 = u64::from_le_bytes(*b"KSJOURNL");
pub const CHUNK_MAGIC: u64 = u64::from_le_bytes(*b"KSCHUNK\0");
pub const VERSION: u64 = 4;
pub const BLOCK: usize = 4096;
pub const EXTENSION: &str = "journal";
/// The control page, beside the journals.
pub const CONTROL_NAME: &str = "control";
/// Of the file beside a journal that stands in for its oldest events.
pub const RESIDUE_EXTENSION: &str = "residue";
pub const CUBIN_EXTENSION: &str = "cubin";

/// The control page's words, in order.
#[derive(Clone, Copy)]
pub enum ControlWord {
    /// The number of the open turn or 0, above the number of processes that are in it.
    Turn,
    /// 0 unless stalls are wanted.
    TurnNanos,
    /// 1 while work is not to be traced between turns either.
    StallsAlone,
    /// 1 once a process that can take a turn has launched a kernel.
    HasLaunched,
    /// The monotonic time at which the recording was paused, or 0 while it runs.
    PausedSince,
    /// 1 from the start of a recording that begins paused until it is first resumed.
    WasNeverStarted,
    /// 1 if `cudaProfilerStart` and `cudaProfilerStop` steer the recording.
    ObeysProfilerCalls,
    /// The news that the recorder has not taken yet, as bits.
    News,
    /// Changes with each pause, resumption and piece of news. Its first 32 bits are a futex.
    Bell,
    /// The most bytes that the journals may take, or 0 for any number.
    MostBytes,
    /// The bytes that they take.
    Bytes,
    /// 1 once the recorder has left a whole recording to be saved later.
    HasEnded,
}

/// A file of GPU code, beside the journals.
pub fn cubin_name(checksum: u64) -> String {
    format!("{checksum:016x}.{CUBIN_EXTENSION}")
}

/// Tells the collector which folder to write in.
pub const FOLDER_VARIABLE: &str = "KERNSCOPE_JOURNAL";
/// `1` if the cycle counter is steady and the same on every core.
pub const CYCLES_VARIABLE: &str = "KERNSCOPE_CYCLE_CLOCK";
/// The CUPTI library to load where the program has none.
pub const CUPTI_VARIABLE: &str = "KERNSCOPE_CUPTI";
/// `1` if calls are to get their stacks.
pub const STACKS_VARIABLE: &str = "KERNSCOPE_STACKS";
/// `1` if PyTorch is to mark its operators.
pub const SHAPES_VARIABLE: &str = "KERNSCOPE_SHAPES";
/// What the Vulkan layer is to add, as bits of [`vulkan_extra`].
pub const VULKAN_VARIABLE: &str = "KERNSCOPE_VULKAN";

/// The key of a run's or a process's rank in its job.
pub const RANK_FACT: &str = "rank";
/// The key of what to do about the APIs that a run loaded, and that are not recorded.
pub const OTHER_APIS_FACT: &str = "other_apis";

/// Set in a time that is `CLOCK_MONOTONIC_RAW` nanoseconds. Without it, a time is a cycle count.
pub const NANOS: u64 = 1 << 63;

/// A field that has no value.
pub const NONE: u64 = u64::MAX;

/// The name of a record that is named by the text before it.
pub const INLINE: u32 = 0;
/// The name of a task that began while collection was paused. It only keeps the nesting right.
pub const HIDDEN: u32 = u32::MAX;
/// The id that a program gets for a range that begins during a pause. It has no record.
pub const HIDDEN_RANGE: u64 = u64::MAX;
/// The stack of a record that has none, and the parent of an outermost frame.
pub const NO_STACK: u32 = 0;
/// The binary of a frame that is in none. Its address is one of [`unnamed`].
pub const NO_BINARY: u32 = 0;

/// The clocks, read together.
#[derive(Clone, Copy, Debug, Default)]
#[cfg_attr(not(collector), derive(serde::Serialize, serde::Deserialize))]
#[repr(C)]
pub struct Clocks {
    pub cycles: u64,
    pub monotonic: u64,
    pub realtime: u64,
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FileHeader {
    pub magic: u64,
    pub version: u64,
    /// Events that could not be written.
    pub dropped: u64,
    pub pid: u64,
    pub clocks: Clocks,
    pub program: [u8; 64],
    /// 1 if its own times are cycle counts. Those in nanoseconds then came from the program.
    pub uses_cycles: u64,
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct ChunkHeader {
    pub magic: u64,
    pub bytes: u64,
    /// The same for all chunks of one thread, even if the system reuses its id.
    pub writer: u32,
    pub sequence: u32,
    pub tid: u32,
    /// 1 if this writer dropped events since its last chunk.
    pub after_loss: u32,
    pub clocks: Clocks,
    pub thread: [u8; 16],
}

/// What a file or a chunk starts with. Its first word is its magic, which is stored last and publishes the rest.
///
/// # Safety
/// It is whole words of integers, with no padding.
#[allow(unsafe_code)]
pub unsafe trait Header: Copy {
    const WORDS: usize = size_of::<Self>() / 8;
}

#[allow(unsafe_code)]
// SAFETY: see its fields.
unsafe impl Header for FileHeader {}
#[allow(unsafe_code)]
// SAFETY: see its fields.
unsafe impl Header for ChunkHeader {}

/// The threads that call a GPU's API, listed in the header page for the recorder to sample.
pub struct Roster<'a> {
    /// Of CPython 3, or 0.
    pub python_minor_version: &'a AtomicU64,
    /// The address of its type of code objects.
    pub python_code_type: &'a AtomicU64,
    entries: &'a [[AtomicU64; 3]],
}

pub struct RosterEntry<'a> {
    /// 0 in a free entry.
    pub tid: &'a AtomicU64,
    /// What `pthread_self` gives on it.
    pub pthread: &'a AtomicU64,
    /// The address of its state in the interpreter, or 0.
    pub python_state: &'a AtomicU64,
}

impl<'a> Roster<'a> {
    /// It lies this far into the file, which leaves the header room to grow.
    const OFFSET: usize = 256;

    pub fn in_page(page: &'a [AtomicU64]) -> Option<Self> {
        let ([python_minor_version, python_code_type], entries) =
            page.get(Self::OFFSET / 8..BLOCK / 8)?.split_first_chunk()?;
        Some(Self { python_minor_version, python_code_type, entries: entries.as_chunks().0 })
    }

    pub fn threads(&self) -> impl Iterator<Item = RosterEntry<'a>> + use<'a> {
        self.entries.iter().map(|[tid, pthread, python_state]| RosterEntry { tid, pthread, python_state })
    }
}

/// Who a record is about. What the two numbers mean depends on the record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Subject {
    pub domain: u16,
    pub name: u32,
}

impl Subject {
    pub const NONE: Self = Self { domain: 0, name: INLINE };

    pub const fn named(name: u32) -> Self {
        Self { domain: 0, name }
    }
}

#[inline(always)]
pub const fn head(tag: u8, words: usize, subject: Subject) -> u64 {
    tag as u64 | (words as u64) << 8 | (subject.domain as u64) << 16 | (subject.name as u64) << 32
}

/// The fields of a record's first word.
pub struct Head {
    pub tag: u8,
    pub words: usize,
    pub subject: Subject,
}

impl Head {
    #[inline]
    pub const fn decode(head: u64) -> Self {
        let subject = Subject { domain: (head >> 16) as u16, name: (head >> 32) as u32 };
        Self { tag: head as u8, words: (head >> 8) as u8 as usize, subject }
    }
}

/// Text for the next record of another type. Its name is its length in bytes; domain 1 continues the text before.
pub const TEXT: u8 = 1;
/// `Begin` or `End` in the head alone. Its domain is the task's name, or 0 for an end, and its name is the cycles
/// since the chunk's header.
pub const BRIEF: u8 = 15;
/// The bytes in one text record.
pub const TEXT_PIECE: usize = 255 * 8;
/// Longer text is cut.
pub const MAX_TEXT: usize = 64 << 10;

/// A record with a fixed number of words.
pub trait Payload: Copy {
    const TAG: u8;
    type Words: AsRef<[u64]>;

    fn words(self) -> Self::Words;
}

macro_rules! records {
    ($($(#[$doc:meta])* $name:ident = $tag:literal { $($field:ident),* })*) => {
        $(
            $(#[$doc])*
            #[derive(Clone, Copy, Debug, Default)]
            pub struct $name { $(pub $field: u64),* }

            impl Payload for $name {
                const TAG: u8 = $tag;
                type Words = [u64; <[&str]>::len(&[$(stringify!($field)),*])];

                #[inline(always)]
                fn words(self) -> Self::Words {
                    [$(self.$field),*]
                }
            }
        )*

        #[derive(Clone, Copy, Debug)]
        pub enum Record { $($name($name)),* }

        impl Record {
            /// `None` for an unknown tag or too few words. More words are allowed, so that a record can grow.
            #[inline]
            pub fn decode(tag: u8, words: &[AtomicU64]) -> Option<Self> {
                match (tag, words) {
                    $(($tag, [$($field,)* ..]) => Some(Self::$name($name { $($field: $field.load(Relaxed)),* })),)*
                    _ => None,
                }
            }

            /// Its tag and its words.
            #[allow(dead_code, reason = "the records of earlier versions are only read")]
            pub fn encode(self) -> (u8, Vec<u64>) {
                match self {
                    $(Self::$name(record) => ($tag, record.words().to_vec()),)*
                }
            }
        }
    };
}
pub(crate) use records;

records! {
    /// Text: what the name stands for.
    DefineName = 2 {}
    /// Text: what the domain stands for.
    DefineDomain = 3 {}
    /// The name is the counter's number. Texts: name, group. `device` is a device's number plus 1, or 0.
    DefineCounter = 4 { meaning, device }
    /// The name is the device's number. Texts: an identity shared by all APIs, vendor, model. If the identity may
    /// not be the one that the recorder found, also the PCI address or `?`.
    DefineDevice = 5 {}
    /// Texts: key, value. The name is the number of what it is `about`.
    Fact = 6 { about }
    /// A pairing of the clocks.
    ClockPair = 7 { cycles, monotonic, realtime }
    /// Texts: code, message.
    Problem = 8 { count }
    /// Text: the name of thread `tid`; none if the thread is to be left out.
    ThreadName = 9 { tid }
    /// The domain is the API's number. Texts: its name, its word for a queue. `extent` is what a kernel's extent counts.
    DefineApi = 10 { extent }
    /// The name is the binary's number. Texts: its path, its build id in hexadecimal.
    DefineBinary = 11 {}
    /// The name is the number of the stack that ends in this frame. `address` is that of the call, in the file.
    DefineNativeFrame = 12 { parent, binary, address }
    /// The same. Texts: function, file, and the class of the PyTorch module or node that it calls. Line 0 is none.
    DefinePythonFrame = 13 { parent, line }

    /// Begins a task on the thread's one stack, as ITT has it.
    Begin = 16 { time }
    /// The same, for a task with an id.
    BeginWithId = 17 { time, id0, id1, id2 }
    End = 18 { time }
    /// Begins a task on the thread's stack for the domain, as NVTX has it.
    Push = 19 { time }
    Pop = 20 { time }
    /// Begins a span that ends by its class, domain and id.
    KeyedBegin = 21 { time, class, id0, id1, id2 }
    KeyedEnd = 22 { time, class, id0, id1, id2 }
    Frame = 23 { time, start, end }
    /// `scope` is 0 thread, 1 process, 2 global, 3 task.
    Marker = 24 { time, scope }
    /// An argument of the task with that id, or else of the innermost. Texts: key, and the value if it is text.
    Argument = 25 { value_type, bits, id0, id1, id2 }
    /// Sends the thread's later tasks to the track that the text names, or with no text back to its own.
    SetTrack = 26 {}
    /// An argument of the thread's next task or marker. Texts: as for `Argument`, or none for NVTX's payload.
    NextPayload = 27 { value_type, bits }

    /// The name is the counter's number, here and in the next three.
    Set = 32 { time, value_type, bits }
    Add = 33 { time, value_type, bits }
    Gap = 34 { time }
    /// A value over an interval, on the given clock.
    Sample = 35 { start, end, axis, value_type, bits }
    /// What the recorder saw a thread do. `process` is the monotonic time in the header of that thread's journal.
    ThreadSample = 36 { process, tid, start, end, is_waiting, stack }
    /// Counters' values between two epoch times. Text: the values, packed. The domain is a [`detail`].
    Samples = 37 { start, end }
    /// The whole recording was paused.
    Paused = 38 { start, end }
    /// The writer adds nothing more to this chunk.
    Closed = 39 {}
    /// The recorder took or freed a GPU's counters, which halts its work at some time in between.
    Halted = 40 { start, end }

    // Tags 48 to 52 were those of journals 1 and 2. From here on, the domain is an API's number.

    /// A call, named by its function. With no `tid` it is the writer's own, and with no `correlation` it starts no work.
    ApiCall = 53 { axis, start, end, tid, correlation, stack }
    /// A piece of GPU work, started by the call with its `correlation`. A `start` of 0 means that it never ran, and an
    /// earlier `end` that it did not finish. For a kernel, `bytes` is its shared memory. It has a `stack`
    /// only if that is not its call's. See [`Work::BLANK`].
    Work = 54 {
        kind, device, queue, correlation, axis, start, end, graph, bytes, registers,
        extent0, extent1, extent2, block0, block1, block2, stack, route
    }
    /// The times of pending work, learnt at the journal time `time`. It may come twice.
    WorkTimes = 55 { time, correlation, axis, queued, submitted, start, end }
    /// Pairs a device's clock with journal times. The name is the device. Its clock read `stamp` between `before` and
    /// `after`, unless its driver stamps late. It surely read `first` and `last` between `before` and `latest`.
    DeviceClockPair = 56 { before, stamp, after, first, last, latest }
    /// The API holds records back, so some are lost unless `Flushed` comes too.
    Buffering = 57 {}
    Flushed = 58 {}
    /// The API is not traced from `time` on.
    TracingEnded = 59 { time }
    /// The API's GPU work is not traced from `time` until the writer's next `TracingResumed`.
    TracingPaused = 60 { time }
    TracingResumed = 61 { time }
    /// Text: the symbol of the function that the writer's next address samples are in. See [`cubin_name`].
    SampledFunction = 62 { cubin }
    /// The name is that of a stall reason. `offset` is in bytes from the function's start.
    AddressSample = 63 { offset, count }
    /// Ends a turn of stall sampling, whose address samples are those since the writer's last.
    StallTurn = 64 { device, start, end }
    /// GPU work that draws, on the device's clock. It may have no name.
    RenderPass = 65 { device, queue, correlation, start, end, stack, width, height, attachments, draws }
    /// A named range over a queue's work, on the device's clock.
    QueueTask = 66 { device, queue, start, end }
    /// The name is a counter's number. It was measured for the writer's last work, if that began at `start`.
    WorkValue = 67 { start, value }
    /// The call with this `correlation` queued so many pieces of work. They are lost unless `WorkSettled` comes too.
    WorkQueued = 68 { time, correlation, count }
    /// So many of them have been written, or counted as lost. One with a count of 0 comes before them, to date them.
    WorkSettled = 69 { time, correlation, count }
}

impl Work {
    /// What a record starts from: it is in no graph, and has no shape, size or call.
    pub const BLANK: Self = Self {
        kind: work::KERNEL,
        device: 0,
        queue: 0,
        correlation: NONE,
        axis: axis::JOURNAL,
        start: 0,
        end: 0,
        graph: 0,
        bytes: NONE,
        registers: NONE,
        extent0: 0,
        extent1: 0,
        extent2: 0,
        block0: 0,
        block1: 0,
        block2: 0,
        stack: NO_STACK as u64,
        route: memory::route(memory::UNKNOWN, memory::UNKNOWN),
    };

    /// Zeros stand for sizes that were not given.
    pub fn with_shape(self, [extent0, extent1, extent2]: [u64; 3], [block0, block1, block2]: [u64; 3]) -> Self {
        Self { extent0, extent1, extent2, block0, block1, block2, ..self }
    }
}

impl WorkTimes {
    /// False for work that failed.
    pub fn are_known(&self) -> bool {
        0 < self.start && self.start <= self.end
    }
}

/// Values of `Fact::about`.
pub mod about {
    pub const RUN: u64 = 0;
    pub const PROCESS: u64 = 1;
    pub const DEVICE: u64 = 2;
    pub const DEVICE_CONSTANT: u64 = 3;
    pub const COUNTER: u64 = 4;
}

/// Values of `DefineCounter::meaning`.
pub mod meaning {
    pub const LEVEL: u64 = 0;
    pub const COUNT: u64 = 1;
    pub const MEAN: u64 = 2;
    pub const PER_SPAN: u64 = 3;
}

/// Values of the domain of `Samples`.
pub mod detail {
    pub const FINE: u16 = 0;
    /// Many periods long, while the GPU worked.
    pub const COARSE: u16 = 1;
    /// Many periods long, while it did next to nothing.
    pub const IDLE: u16 = 2;
}

/// Values of `axis`: the clock of a record's times.
pub mod axis {
    pub const JOURNAL: u64 = 0;
    pub const EPOCH: u64 = 1;
    /// Nanoseconds on the device's own clock, which `DeviceClockPair` places.
    pub const DEVICE: u64 = 2;
    /// For `Work` that has only been submitted, at the journal time `start`. `WorkTimes` follows.
    pub const PENDING: u64 = 3;
}

/// Values of `DefineApi::extent`.
pub mod extent {
    pub const BLOCKS: u64 = 0;
    pub const ITEMS: u64 = 1;
}

/// Values of `class`.
pub mod class {
    pub const OVERLAPPED: u64 = 0;
    pub const REGION: u64 = 1;
    pub const FRAME: u64 = 2;
    /// Paired on one thread. One that never ends is an instant.
    pub const EVENT: u64 = 3;
}

/// What a frame that is in no binary stands for.
pub mod unnamed {
    /// Code that was made while the program ran.
    pub const GENERATED: u64 = 0;
    /// The outer frames of a sample, which could not be reached.
    pub const CALLERS: u64 = 1;
}

/// The kinds of memory in `Work::route`.
pub mod memory {
    pub const UNKNOWN: u8 = 0;
    /// It is not known whether it is pinned.
    pub const HOST: u8 = 1;
    pub const PAGEABLE: u8 = 2;
    pub const PINNED: u8 = 3;
    pub const DEVICE: u8 = 4;
    pub const MANAGED: u8 = 5;

    pub const fn route(from: u8, to: u8) -> u64 {
        u16::from_le_bytes([from, to]) as u64
    }
}

/// Values of `Work::kind`.
pub mod work {
    pub const KERNEL: u64 = 0;
    pub const COPY: u64 = 1;
    pub const FILL: u64 = 2;
}

/// The bits of [`VULKAN_VARIABLE`].
pub mod vulkan_extra {
    pub const DRAWS: u8 = 1;
    pub const STATISTICS: u8 = 2;
    pub const BARRIERS: u8 = 4;
}
