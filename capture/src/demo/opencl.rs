//! Just enough of OpenCL, loaded at run time, to run the built-in workloads and to list devices.
//!
//! A workload's process is short-lived, so it releases nothing.

#![allow(unsafe_code)]

use std::ffi::CStr;
use std::path::Path;
use std::ptr::null;

use libloading::Library;

use super::loaders;

type Handle = usize;

const ALL_DEVICES: u64 = 0xFFFF_FFFF;
const TYPE_GPU: u64 = 4;
const DEVICE_TYPE: u32 = 0x1000;
const DEVICE_NAME: u32 = 0x102B;
const READ_WRITE: u64 = 1;

/// Whether a loader knows the variable that names layers.
pub fn has_layers(loader: &Path) -> bool {
    loaders::knows(loader, "OPENCL_LAYERS")
}

pub struct Api(Library);

/// Calls a function, with the argument types that are written. `None` if the loader lacks it.
macro_rules! call {
    ($api:expr, $name:ident($($argument:expr => $type:ty),*) -> $result:ty) => {
        // SAFETY: the types are those of OpenCL's headers, and every pointer is to a live value of the stated size.
        unsafe { $api.0.get::<unsafe extern "C" fn($($type),*) -> $result>(stringify!($name).as_bytes()).ok().map(|function| function($($argument),*)) }
    };
}

/// A built program, with a queue on its device.
pub struct Program<'a> {
    api: &'a Api,
    pub device_name: String,
    context: Handle,
    queue: Handle,
    program: Handle,
}

#[derive(Clone, Copy)]
pub struct Kernel(Handle);

#[derive(Clone, Copy)]
pub struct Buffer(Handle);

fn made(handle: Option<Handle>) -> Option<Handle> {
    handle.filter(|&handle| handle != 0)
}

fn succeeded(status: Option<i32>) -> Option<()> {
    (status? == 0).then_some(())
}

impl Api {
    pub fn load() -> Option<Self> {
        // SAFETY: the loader is made to be loaded. It is never unloaded, since drivers leave threads behind.
        unsafe { libloading::os::unix::Library::open(Some("libOpenCL.so.1"), libc::RTLD_NOW | libc::RTLD_NODELETE) }
            .ok()
            .map(|library| Self(library.into()))
    }

    pub fn has_layers(&self) -> bool {
        loaders::mapped("libOpenCL.so").is_none_or(|path| has_layers(&path))
    }

    /// The first device of each platform.
    fn devices(&self) -> Vec<Handle> {
        let mut platforms = [0; 16];
        let mut count = 0;
        call!(self, clGetPlatformIDs(16 => u32, &mut platforms => &mut [Handle; 16], &mut count => &mut u32) -> i32);
        let first = |&platform: &Handle| {
            let mut device = 0;
            call!(self, clGetDeviceIDs(platform => Handle, ALL_DEVICES => u64, 1 => u32, &mut device => &mut Handle, 0 => Handle) -> i32);
            Some(device).filter(|&device| device != 0)
        };
        platforms.iter().take(count as usize).filter_map(first).collect()
    }

    fn device_name(&self, device: Handle) -> String {
        let mut name = [0_u8; 256];
        call!(self, clGetDeviceInfo(device => Handle, DEVICE_NAME => u32, 255 => usize, &mut name => &mut [u8; 256], 0 => Handle) -> i32);
        CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn device_names(&self) -> Vec<String> {
        self.devices().into_iter().map(|device| self.device_name(device)).collect()
    }

    fn is_gpu(&self, device: Handle) -> bool {
        let mut bits = 0;
        call!(self, clGetDeviceInfo(device => Handle, DEVICE_TYPE => u32, 8 => usize, &mut bits => &mut u64, 0 => Handle) -> i32);
        bits & TYPE_GPU != 0
    }

    pub fn build_for_any(&self, source: &CStr) -> Option<Program<'_>> {
        self.build(*self.devices().first()?, source)
    }

    pub fn build_for_gpu(&self, source: &CStr) -> Option<Program<'_>> {
        self.build(self.devices().into_iter().find(|&device| self.is_gpu(device))?, source)
    }

    fn build(&self, device: Handle, source: &CStr) -> Option<Program<'_>> {
        let source = source.as_ptr();
        let context = made(
            call!(self, clCreateContext(0 => Handle, 1 => u32, &device => &Handle, 0 => Handle, 0 => Handle, 0 => Handle) -> Handle),
        )?;
        let queue = made(
            call!(self, clCreateCommandQueue(context => Handle, device => Handle, 0 => u64, 0 => Handle) -> Handle),
        )?;
        let program = made(
            call!(self, clCreateProgramWithSource(context => Handle, 1 => u32, &source => &*const libc::c_char, 0 => Handle, 0 => Handle) -> Handle),
        )?;
        call!(self, clBuildProgram(program => Handle, 0 => u32, 0 => Handle, c"-w".as_ptr() => *const libc::c_char, 0 => Handle, 0 => Handle) -> i32);
        Some(Program { api: self, device_name: self.device_name(device), context, queue, program })
    }
}

impl Program<'_> {
    pub fn kernel(&self, name: &CStr) -> Option<Kernel> {
        let kernel = call!(self.api, clCreateKernel(self.program => Handle, name.as_ptr() => *const libc::c_char, 0 => Handle) -> Handle);
        made(kernel).map(Kernel)
    }

    /// Filled with zeros.
    pub fn buffer(&self, bytes: usize) -> Option<Buffer> {
        let buffer = made(
            call!(self.api, clCreateBuffer(self.context => Handle, READ_WRITE => u64, bytes => usize, 0 => Handle, 0 => Handle) -> Handle),
        )?;
        succeeded(
            call!(self.api, clEnqueueFillBuffer(self.queue => Handle, buffer => Handle, &0.0 => &f32, 4 => usize, 0 => usize, bytes => usize, 0 => u32, 0 => Handle, 0 => Handle) -> i32),
        )?;
        Some(Buffer(buffer))
    }

    /// `items` is the global size along each axis.
    pub fn launch(&self, Kernel(kernel): Kernel, arguments: &[Buffer], items: &[usize]) -> Option<()> {
        for (place, Buffer(buffer)) in (0..).zip(arguments) {
            call!(self.api, clSetKernelArg(kernel => Handle, place => u32, size_of::<Handle>() => usize, buffer => &Handle) -> i32);
        }
        succeeded(
            call!(self.api, clEnqueueNDRangeKernel(self.queue => Handle, kernel => Handle, items.len() as u32 => u32, null() => *const usize, items.as_ptr() => *const usize, null() => *const usize, 0 => u32, 0 => Handle, 0 => Handle) -> i32),
        )
    }

    /// Waits for all launches, and then fills `values` from the buffer's start.
    pub fn read(&self, Buffer(buffer): Buffer, values: &mut [f32]) -> Option<()> {
        let bytes = size_of_val(values);
        let values = values.as_mut_ptr();
        succeeded(
            call!(self.api, clEnqueueReadBuffer(self.queue => Handle, buffer => Handle, 1 => u32, 0 => usize, bytes => usize, values => *mut f32, 0 => u32, 0 => Handle, 0 => Handle) -> i32),
        )
    }
}
