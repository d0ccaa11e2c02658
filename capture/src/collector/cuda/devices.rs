//! What the CUDA driver says of its devices. The recorder asks the same questions.

use std::ffi::{CStr, c_int, c_void};

use crate::collector::sys;
use crate::journal::layout::about;

/// The journal's number for CUDA device 0, above those that are handed out.
pub const FIRST_NUMBER: u32 = 1 << 31;

const LIBRARY: &CStr = c"libcuda.so.1";

pub struct Driver(*mut c_void);

#[derive(Clone, Debug)]
pub struct Description {
    /// In hexadecimal, as OpenCL also knows it. Each MIG slice has its own.
    pub uuid: String,
    /// That of the whole card, by which NVML knows it.
    pub card_uuid: String,
    pub name: String,
    pub capability: (c_int, c_int),
    pub constants: Vec<(&'static str, f64)>,
}

impl Description {
    /// Journal facts: what each is about, its key and its value.
    pub fn facts(&self) -> impl Iterator<Item = (u64, &'static str, String)> {
        let capability = (about::DEVICE, "compute_capability", format!("{}.{}", self.capability.0, self.capability.1));
        self.constants.iter().map(|&(key, value)| (about::DEVICE_CONSTANT, key, value.to_string())).chain([capability])
    }
}

impl Driver {
    /// The driver that the program has loaded.
    pub fn loaded() -> Option<Self> {
        Self::open(sys::RTLD_NOW | sys::RTLD_NOLOAD)
    }

    /// Loads and initialises the driver. That makes no context and takes no GPU memory.
    pub fn initialise() -> Option<Self> {
        let driver = Self::open(sys::RTLD_NOW)?;
        // SAFETY: the type is that of the driver's header.
        (unsafe { sys::function::<unsafe extern "C" fn(u32) -> c_int>(driver.0, c"cuInit")?(0) } == 0).then_some(driver)
    }

    fn open(flags: c_int) -> Option<Self> {
        // SAFETY: NVIDIA's driver library is made to be loaded this way.
        Some(Self(unsafe { sys::dlopen(LIBRARY.as_ptr(), flags) })).filter(|driver| !driver.0.is_null())
    }

    /// # Safety
    /// `F` is the function's pointer type.
    pub unsafe fn function<F: Copy>(&self, name: &CStr) -> Option<F> {
        // SAFETY: the caller's promise.
        unsafe { sys::function(self.0, name) }
    }

    /// The newest CUDA version that the driver serves, such as 13000.
    pub fn version(&self) -> Option<c_int> {
        self.number(c"cuDriverGetVersion")
    }

    /// The devices by ordinal, or `None` until the driver is initialised.
    pub fn devices(&self) -> Option<Vec<Description>> {
        (0..self.number(c"cuDeviceGetCount")?).map(|ordinal| self.describe(ordinal)).collect()
    }

    fn number(&self, function: &CStr) -> Option<c_int> {
        let mut value = 0;
        // SAFETY: both functions that are asked for have this type.
        (unsafe { sys::function::<unsafe extern "C" fn(&mut c_int) -> c_int>(self.0, function)?(&mut value) } == 0)
            .then_some(value)
    }

    fn uuid(&self, function: &CStr, device: c_int) -> Option<String> {
        let mut uuid = [0_u8; 16];
        // SAFETY: both functions that are asked for have this type.
        unsafe {
            sys::function::<unsafe extern "C" fn(&mut [u8; 16], c_int) -> c_int>(self.0, function)?(&mut uuid, device)
        };
        Some(format!("{:032x}", u128::from_be_bytes(uuid)))
    }

    fn describe(&self, ordinal: c_int) -> Option<Description> {
        let mut device = 0;
        let mut name = [0_u8; 256];
        // SAFETY: the types are those of the driver's header, and the buffers have the sizes given.
        let get = unsafe {
            sys::function::<unsafe extern "C" fn(&mut c_int, c_int) -> c_int>(self.0, c"cuDeviceGet")?(
                &mut device,
                ordinal,
            );
            sys::function::<unsafe extern "C" fn(*mut u8, c_int, c_int) -> c_int>(self.0, c"cuDeviceGetName")?(
                name.as_mut_ptr(),
                255,
                device,
            );
            sys::function::<extern "C" fn(&mut c_int, c_int, c_int) -> c_int>(self.0, c"cuDeviceGetAttribute")?
        };
        let attribute = |id| {
            let mut value = 0;
            if get(&mut value, id, device) == 0 { value } else { 0 }
        };
        let memory_clock = f64::from(attribute(36)) * 1e3;
        let bus_bits = f64::from(attribute(37));
        let mut constants = vec![
            ("cores", f64::from(attribute(16))),
            ("core_clock", f64::from(attribute(13)) * 1e3),
            ("max_warps_per_core", f64::from(attribute(39) / 32)),
            ("memory_clock", memory_clock),
            ("memory_bus_bits", bus_bits),
            ("peak_bandwidth", 2.0 * memory_clock * bus_bits / 8.0),
        ];
        constants.retain(|&(_, value)| value > 0.0);
        Some(Description {
            uuid: self.uuid(c"cuDeviceGetUuid_v2", device)?,
            card_uuid: self.uuid(c"cuDeviceGetUuid", device)?,
            name: CStr::from_bytes_until_nul(&name).ok()?.to_string_lossy().into_owned(),
            capability: (attribute(75), attribute(76)),
            constants,
        })
    }
}
