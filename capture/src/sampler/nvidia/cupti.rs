//! CUPTI's profiling calls, loaded at run time. Each takes one struct that starts with its own size.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_void};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use kernscope_formats::Condition;
use libloading::Library;

use crate::collector::cuda::activity::{helper_libraries, is_known_version};

/// PM sampling came with CUDA 12.6.
const FIRST_VERSION: u32 = 24;

pub const PERMISSION_FIX: &str = "run as root (in a container, with --cap-add=SYS_ADMIN), or put `options nvidia \
    NVreg_RestrictProfilingToAdminUsers=0` in /etc/modprobe.d/nvidia-profiling.conf and reboot";

#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    #[error(
        "no CUPTI of CUDA 12.6 or later was found: install the toolkit or `pip install nvidia-cuda-cupti`, or name the library in KERNSCOPE_CUPTI"
    )]
    NotFound,
    #[error("CUPTI API version {0} is not one of CUDA 12.6 to 13.5: name another copy in KERNSCOPE_CUPTI")]
    Version(u32),
    #[error("profiling counters are forbidden to this user: {PERMISSION_FIX}")]
    Forbidden,
    #[error("another profiler holds the counters: stop Nsight or the other kernscope, or run `dcgmi profile --pause`")]
    Busy,
    #[error("the GPU's ring of samples overflowed")]
    Overflow,
    /// The counters that were asked for are at fault.
    #[error("{0}")]
    Plan(String),
    #[error("{function} answered {answer}")]
    Call { function: &'static str, answer: String },
}

impl Failure {
    pub fn code(&self) -> &'static str {
        match self {
            Self::NotFound => "cupti_not_found",
            Self::Version(_) => "cupti_version_unknown",
            Self::Forbidden => Condition::CountersForbidden.code(),
            Self::Busy => Condition::CountersBusy.code(),
            Self::Overflow | Self::Plan(_) | Self::Call { .. } => Condition::CountersUnavailable.code(),
        }
    }
}

/// An object that CUPTI owns.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Object(*mut c_void);

// SAFETY: CUPTI's objects are not tied to a thread.
unsafe impl Send for Object {}

/// The parameters of one function.
pub trait Params: Default {
    const FUNCTION: &'static str;
    /// Up to the end of the last field, with no padding.
    const SIZE: usize;
}

#[repr(C)]
struct Sized<P> {
    size: usize,
    private: usize,
    params: P,
}

macro_rules! params {
    ($($name:ident = $function:ident { $($field:ident: $type:ty),* })*) => {$(
        #[derive(Default)]
        #[repr(C)]
        pub struct $name { $(pub $field: $type),* }

        impl Params for $name {
            const FUNCTION: &'static str = stringify!($function);
            const SIZE: usize = {
                let ends = [0, $(std::mem::offset_of!($name, $field) + size_of::<$type>()),*];
                size_of::<[usize; 2]>() + ends[ends.len() - 1]
            };
        }
    )*};
}

pub type Text = *const c_char;

params! {
    Initialize = cuptiProfilerInitialize {}
    ChipName = cuptiDeviceGetChipName { device: usize, name: Text }
    Availability = cuptiPmSamplingGetCounterAvailability { device: usize, len: usize, image: *mut u8 }

    HostInitialize = cuptiProfilerHostInitialize { profiler: u32, chip: Text, availability: *const u8, host: Object }
    HostDeinitialize = cuptiProfilerHostDeinitialize { host: Object }
    BaseMetrics = cuptiProfilerHostGetBaseMetrics { host: Object, metric_type: u32, names: *const Text, count: usize }
    MetricProperties = cuptiProfilerHostGetMetricProperties { host: Object, name: Text, description: Text, hardware: Text, dimension: Text, metric_type: u32 }
    AddMetrics = cuptiProfilerHostConfigAddMetrics { host: Object, names: *const Text, count: usize }
    ConfigSize = cuptiProfilerHostGetConfigImageSize { host: Object, len: usize }
    Config = cuptiProfilerHostGetConfigImage { host: Object, len: usize, image: *mut u8 }
    Passes = cuptiProfilerHostGetNumOfPasses { len: usize, image: *mut u8, passes: usize }
    Evaluate = cuptiProfilerHostEvaluateToGpuValues { host: Object, image: *const u8, len: usize, index: usize, names: *const Text, count: usize, values: *mut f64 }

    Enable = cuptiPmSamplingEnable { device: usize, sampler: Object }
    Disable = cuptiPmSamplingDisable { sampler: Object }
    SetConfig = cuptiPmSamplingSetConfig { sampler: Object, len: usize, config: *const u8, buffer_bytes: usize, interval: u64, trigger: u32, append_mode: u32 }
    Start = cuptiPmSamplingStart { sampler: Object }
    Stop = cuptiPmSamplingStop { sampler: Object }
    ImageSize = cuptiPmSamplingGetCounterDataSize { sampler: Object, names: *const Text, count: usize, samples: u32, len: usize }
    ImageInitialize = cuptiPmSamplingCounterDataImageInitialize { sampler: Object, len: usize, image: *mut u8 }
    Decode = cuptiPmSamplingDecodeData { sampler: Object, image: *mut u8, len: usize, stop_reason: u32, overflow: u8 }
    ImageInfo = cuptiPmSamplingGetCounterDataInfo { image: *const u8, len: usize, total: usize, populated: usize, completed: usize }
    SampleInfo = cuptiPmSamplingCounterDataGetSampleInfo { sampler: Object, image: *const u8, len: usize, index: usize, start: u64, end: u64 }
}

/// Never unloaded: CUPTI leaves threads and handlers behind.
#[derive(Clone, Copy)]
pub struct Cupti(&'static Library);

impl Cupti {
    /// Loads the first copy that can sample. A process keeps the one it first loaded.
    pub fn load(copies: &[PathBuf]) -> Result<Self, Failure> {
        static LOADED: Mutex<Option<Cupti>> = Mutex::new(None);
        let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
        let mut result = loaded.ok_or(Failure::NotFound);
        for path in copies {
            result = result.or_else(|_| Self::open(path));
        }
        *loaded = result.as_ref().ok().copied();
        result
    }

    fn open(path: &PathBuf) -> Result<Self, Failure> {
        let mut version = 0;
        // SAFETY: these are NVIDIA's libraries, made to be loaded, and the type is that of the header.
        unsafe {
            let library = Box::leak(Box::new(Library::new(path).map_err(|_| Failure::NotFound)?));
            library.get::<unsafe extern "C" fn(&mut u32) -> i32>(b"cuptiGetVersion").map_err(|_| Failure::NotFound)?(
                &mut version,
            );
            if version < FIRST_VERSION || !is_known_version(version) {
                return Err(Failure::Version(version));
            }
            for helper in helper_libraries(version) {
                std::mem::forget(Library::new(path.with_file_name(helper)));
            }
            Ok(Self(library))
        }
    }

    /// Calls the function that takes `P`, and returns the parameters with its answers.
    ///
    /// # Safety
    /// Every pointer is valid for the length beside it, and every object is live.
    pub unsafe fn call<P: Params>(self, params: P) -> Result<P, Failure> {
        let mut sized = Sized { size: P::SIZE, private: 0, params };
        let failed = |answer: String| Failure::Call { function: P::FUNCTION, answer };
        // SAFETY: the caller's promise; the types are those of the headers.
        unsafe {
            let function = self.0.get::<unsafe extern "C" fn(&mut Sized<P>) -> i32>(P::FUNCTION.as_bytes());
            match function.map_err(|error| failed(error.to_string()))?(&mut sized) {
                0 => Ok(sized.params),
                35 | 40 => Err(Failure::Forbidden),
                8 if P::FUNCTION == Decode::FUNCTION => Err(Failure::Overflow),
                26 | 39 => Err(Failure::Busy),
                status => {
                    let mut name = std::ptr::null();
                    if let Ok(describe) =
                        self.0.get::<unsafe extern "C" fn(i32, &mut Text) -> i32>(b"cuptiGetResultString")
                    {
                        describe(status, &mut name);
                    }
                    Err(failed(format!("{} ({status})", text(name))))
                }
            }
        }
    }
}

/// # Safety
/// `text` is null or a C string.
pub unsafe fn text(text: Text) -> String {
    // SAFETY: the caller's promise.
    if text.is_null() { String::new() } else { unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned() }
}
