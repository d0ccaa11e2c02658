//! The functions that allocate a device's memory.

use super::table::{Driver, Handle, Table};
use crate::collector::api::OPENCL;
use crate::collector::call::Call;
use crate::journal::layout::NONE;

macro_rules! hooks {
    ($($slot:literal $name:ident($($arg:ident: $type:ty),*);)*) => {
        pub fn install<const LOADER: usize>(table: &mut Table) {
            $(table.hook($slot, $name::<LOADER> as _);)*
        }

        $(#[allow(non_snake_case)]
        unsafe extern "C" fn $name<const LOADER: usize>($($arg: $type),*) -> Handle {
            type Next = unsafe extern "C" fn($($type),*) -> Handle;
            // SAFETY: the program's own arguments.
            let (call, memory) = Call::time(|| unsafe { Driver::of(LOADER).function::<Next>($slot)($($arg),*) });
            call.record(&OPENCL, stringify!($name), NONE);
            memory
        })*
    };
}

hooks! {
    14 clCreateBuffer(context: Handle, flags: u64, size: usize, host: Handle, status: Handle);
    96 clCreateImage(context: Handle, flags: u64, format: Handle, description: Handle, host: Handle, status: Handle);
    126 clSVMAlloc(context: Handle, flags: u64, size: usize, alignment: u32);
    146 clCreateBufferWithProperties(context: Handle, properties: Handle, flags: u64, size: usize, host: Handle, status: Handle);
}
