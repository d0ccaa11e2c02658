//! CUPTI's PC sampling: each SM looks at one of its warps at a fixed period, and notes its address and why it waits.
//!
//! It is enabled from a context's creation on, and started only for a turn: CUPTI can name the kernels of a graph only
//! if it was enabled when they were loaded. That takes no hardware, but kernel tracing cannot be turned on meanwhile.

use std::ffi::{CStr, CString, c_char};
use std::mem::ManuallyDrop;
use std::sync::Mutex;

use crate::collector::cuda::activity::helper_libraries;
use crate::collector::cuda::library::Cupti;
use crate::collector::lock;
use crate::collector::sys::{self, c_bytes};

/// That of CUDA 12.6. The records had another size in some earlier ones.
const FIRST_VERSION: u32 = 24;
const ADDRESSES_AT_ONCE: usize = 1024;
/// In case CUPTI never says that it has given all.
const MOST_READS: usize = 1 << 14;
const REASON_BYTES: usize = 128;
const STALLED: &str = "smsp__pcsamp_warps_issue_stalled_";
/// Each reason has a second counter with this ending, for a part of the same samples.
const NOT_ISSUED: &str = "_not_issued";

/// A sample every 2^15 cycles. A longer period misses small kernels more often. On an H200 a shorter one outruns
/// CUPTI's decoding of a real program's samples, and the program then waits for that at the end of each turn.
const PERIOD_POWER: u64 = 15;
/// It holds some 300 ms of an H200's samples. Starting takes longer with a larger one.
const RING_BYTES: u64 = 32 << 20;
const DECODING_REST_MILLIS: u64 = 10;

/// Values of `CUpti_PCSamplingConfigurationAttributeType`.
mod attribute {
    pub const PERIOD: u32 = 1;
    pub const REASONS: u32 = 2;
    pub const RING_BYTES: u32 = 4;
    pub const MODE: u32 = 5;
    pub const START_AND_STOP: u32 = 6;
    pub const BUFFER: u32 = 8;
    pub const DECODING_REST: u32 = 9;
}

/// Kernels still overlap in this mode.
const CONTINUOUS: u64 = 1;

/// A `CUptiResult` other than success.
pub type Status = i32;

/// Every function takes its own size, a null pointer, a context, and then up to three words.
type Function = unsafe extern "C" fn(*mut usize) -> Status;

/// `CUpti_PCSamplingConfigurationInfo`.
#[repr(C)]
struct Setting {
    attribute: u32,
    status: Status,
    values: [u64; 3],
}

/// `CUpti_PCSamplingStallReason`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Count {
    reason: u32,
    samples: u32,
}

/// `CUpti_PCSamplingPCData`.
#[derive(Default)]
#[repr(C)]
struct Address {
    size: usize,
    cubin: u64,
    offset: u64,
    symbol: u64,
    function: *const c_char,
    len: usize,
    counts: *mut Count,
    correlation: u64,
}

/// `CUpti_PCSamplingData`.
#[derive(Default)]
#[repr(C)]
struct Batch {
    size: usize,
    capacity: usize,
    total: u64,
    dropped: u64,
    len: usize,
    remaining: usize,
    range: u64,
    addresses: *mut Address,
    unplaced: u64,
    has_overflowed: u8,
}

/// A batch, and the memory that it points to.
struct Buffer {
    batch: Box<Batch>,
    addresses: Vec<Address>,
    counts: Vec<Count>,
}

impl Buffer {
    fn new(reasons: usize) -> Self {
        let mut counts = vec![Count::default(); ADDRESSES_AT_ONCE * reasons];
        let address =
            |own: &mut [Count]| Address { size: size_of::<Address>(), counts: own.as_mut_ptr(), ..Address::default() };
        let mut addresses = Vec::from_iter(counts.chunks_mut(reasons).map(address));
        let batch = Batch {
            size: size_of::<Batch>(),
            capacity: addresses.len(),
            addresses: addresses.as_mut_ptr(),
            ..Batch::default()
        };
        Self { batch: Box::new(batch), addresses, counts }
    }

    fn address(&mut self) -> usize {
        (&raw mut *self.batch).expose_provenance()
    }

    fn move_into(&mut self, harvest: &mut Harvest) {
        harvest.dropped += std::mem::take(&mut self.batch.dropped);
        harvest.unplaced += std::mem::take(&mut self.batch.unplaced);
        let len = std::mem::take(&mut self.batch.len);
        for (address, counts) in self.addresses.iter().zip(self.counts.chunks(harvest.room_per_address)).take(len) {
            let counts = counts.iter().take(address.len).filter(|count| count.samples > 0);
            harvest.samples.extend(counts.map(|count| Sample {
                cubin: address.cubin,
                // SAFETY: CUPTI keeps a kernel's name for the life of the process.
                function: unsafe { c_bytes(address.function) },
                offset: address.offset,
                reason: count.reason,
                count: count.samples,
            }));
        }
    }
}

#[derive(Clone)]
pub struct Reason {
    pub index: u32,
    /// Such as `long_scoreboard`.
    pub name: String,
}

pub struct Sample {
    /// The checksum of the code's file.
    pub cubin: u64,
    pub function: &'static [u8],
    pub offset: u64,
    pub reason: u32,
    pub count: u32,
}

/// What a session gave.
#[derive(Default)]
pub struct Harvest {
    pub reasons: Vec<Reason>,
    pub samples: Vec<Sample>,
    pub dropped: u64,
    /// Samples in code that CUPTI cannot name.
    pub unplaced: u64,
    room_per_address: usize,
}

/// One context's sampling. CUPTI writes to its buffer until it is stopped, so that is freed only then.
pub struct Session {
    context: usize,
    buffer: ManuallyDrop<Buffer>,
    harvest: Harvest,
}

pub struct Sampling {
    helpers: &'static [&'static str],
    enable: Function,
    count_reasons: Function,
    list_reasons: Function,
    configure: Function,
    start: Function,
    stop: Function,
    read: Function,
    disable: Function,
    /// The contexts in which it is enabled, whether or not it has started.
    enabled: Mutex<Vec<usize>>,
}

/// # Safety
/// The context is live, and the arguments are those that the function's header gives.
unsafe fn call(function: Function, context: usize, arguments: &[usize]) -> Result<(), Status> {
    let mut parameters = [&[0, 0, context], arguments].concat();
    parameters[0] = size_of_val(parameters.as_slice());
    // SAFETY: the caller's promise.
    match unsafe { function(parameters.as_mut_ptr()) } {
        0 => Ok(()),
        status => Err(status),
    }
}

impl Sampling {
    /// `None` for a CUPTI before CUDA 12.6.
    pub fn bind(cupti: &Cupti) -> Option<Self> {
        // SAFETY: the types are those of CUPTI's header.
        let function = |name| unsafe { cupti.function(name) }.filter(|_| cupti.version >= FIRST_VERSION);
        Some(Self {
            helpers: helper_libraries(cupti.version),
            enable: function(c"cuptiPCSamplingEnable")?,
            count_reasons: function(c"cuptiPCSamplingGetNumStallReasons")?,
            list_reasons: function(c"cuptiPCSamplingGetStallReasons")?,
            configure: function(c"cuptiPCSamplingSetConfigurationAttribute")?,
            start: function(c"cuptiPCSamplingStart")?,
            stop: function(c"cuptiPCSamplingStop")?,
            read: function(c"cuptiPCSamplingGetData")?,
            disable: function(c"cuptiPCSamplingDisable")?,
            enabled: Mutex::default(),
        })
    }

    pub fn load_helpers(&self) {
        let Some(library) = sys::file_of(self.enable as usize) else { return };
        for helper in self.helpers {
            if let Ok(path) = CString::new(library.with_file_name(helper).into_os_string().into_encoded_bytes()) {
                // SAFETY: these are NVIDIA's libraries, made to be loaded this way.
                unsafe { sys::dlopen(path.as_ptr(), sys::RTLD_NOW) };
            }
        }
    }

    /// # Safety
    /// The context is live.
    pub unsafe fn enable(&self, context: usize) -> Result<(), Status> {
        let mut enabled = lock(&self.enabled);
        if !enabled.contains(&context) {
            // SAFETY: the caller's promise.
            unsafe { call(self.enable, context, &[]) }?;
            enabled.push(context);
        }
        Ok(())
    }

    /// # Safety
    /// The context is live. If its sampling has started, see [`Sampling::start`].
    pub unsafe fn disable(&self, context: usize) -> Result<(), Status> {
        let mut enabled = lock(&self.enabled);
        let Some(place) = enabled.iter().position(|&known| known == context) else { return Ok(()) };
        enabled.swap_remove(place);
        // SAFETY: the caller's promise.
        unsafe { call(self.disable, context, &[]) }
    }

    /// # Safety
    /// The context is live and idle, and no other thread is in the driver.
    pub unsafe fn start(&self, context: usize) -> Result<Session, Status> {
        // SAFETY: the caller's promise.
        unsafe {
            self.enable(context)?;
            self.configure_and_start(context).inspect_err(|_| _ = self.disable(context))
        }
    }

    unsafe fn configure_and_start(&self, context: usize) -> Result<Session, Status> {
        // SAFETY: the caller's promise.
        let harvest = unsafe { self.empty_harvest(context) }?;
        let mut indexes = Vec::from_iter(harvest.reasons.iter().map(|reason| reason.index));
        let mut buffer = ManuallyDrop::new(Buffer::new(harvest.room_per_address));
        let setting = |attribute, value| Setting { attribute, status: 0, values: [value, 0, 0] };
        let reasons = [indexes.len() as u64, indexes.as_mut_ptr().expose_provenance() as u64, 0];
        let mut settings = [
            Setting { values: reasons, ..setting(attribute::REASONS, 0) },
            setting(attribute::BUFFER, buffer.address() as u64),
            setting(attribute::MODE, CONTINUOUS),
            setting(attribute::PERIOD, PERIOD_POWER),
            setting(attribute::RING_BYTES, RING_BYTES),
            setting(attribute::DECODING_REST, DECODING_REST_MILLIS),
            setting(attribute::START_AND_STOP, 1),
        ];
        // SAFETY: the caller's promise. The settings outlive the call, and the buffer the sampling.
        unsafe {
            call(self.configure, context, &[settings.len(), settings.as_mut_ptr().expose_provenance()])?;
            call(self.start, context, &[])?;
        }
        Ok(Session { context, buffer, harvest })
    }

    unsafe fn empty_harvest(&self, context: usize) -> Result<Harvest, Status> {
        let mut len = 0_usize;
        // SAFETY: the caller's promise.
        unsafe { call(self.count_reasons, context, &[(&raw mut len).expose_provenance()]) }?;
        let mut indexes = vec![0_u32; len];
        let mut names = vec![[0_u8; REASON_BYTES]; len];
        let mut pointers = Vec::from_iter(names.iter_mut().map(|name| name.as_mut_ptr()));
        let lists = [len, indexes.as_mut_ptr().expose_provenance(), pointers.as_mut_ptr().expose_provenance()];
        // SAFETY: both lists have room for `len`, and each name has the size that the header gives.
        unsafe { call(self.list_reasons, context, &lists) }?;
        let reasons = indexes.into_iter().zip(&names).filter_map(|(index, name)| {
            let name = CStr::from_bytes_until_nul(name).ok()?.to_str().ok()?.strip_prefix(STALLED)?;
            (!name.ends_with(NOT_ISSUED)).then(|| Reason { index, name: name.into() })
        });
        Ok(Harvest { reasons: reasons.collect(), room_per_address: len.max(1), ..Harvest::default() })
    }

    /// Gives the hardware back, even if the samples cannot be had.
    ///
    /// # Safety
    /// As for [`Sampling::start`].
    pub unsafe fn stop(&self, session: Session) -> Result<Harvest, Status> {
        let Session { context, buffer, mut harvest } = session;
        // SAFETY: the caller's promise.
        let read = unsafe { call(self.stop, context, &[]).and_then(|()| self.read_all(context, &mut harvest)) };
        // SAFETY: as above.
        unsafe { self.disable(context) }?;
        ManuallyDrop::into_inner(buffer).move_into(&mut harvest);
        read.map(|()| harvest)
    }

    /// CUPTI copies from the session's own buffer, so it needs another.
    unsafe fn read_all(&self, context: usize, harvest: &mut Harvest) -> Result<(), Status> {
        let mut buffer = Buffer::new(harvest.room_per_address);
        for _ in 0..MOST_READS {
            // SAFETY: the caller's promise. The buffer has room for every reason.
            unsafe { call(self.read, context, &[buffer.address()]) }?;
            let is_last = buffer.batch.len == 0 && buffer.batch.remaining == 0;
            buffer.move_into(harvest);
            if is_last {
                break;
            }
        }
        Ok(())
    }
}
