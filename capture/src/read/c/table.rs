//! `kernscope_table`. Programs are compiled against its order, so functions are only ever added at the end.

use super::log::kernscope_set_logger;
use super::status::kernscope_status_text;
use super::*;

const VERSION: u32 = 1;

#[repr(C)]
struct Table {
    size: usize,
    functions: [*const (); 16],
}

// SAFETY: it starts with its size.
unsafe impl Growing for Table {
    const FIRST_SIZE: usize = 136;
}

fn table(version: u32) -> Result<Table, Failure> {
    if version != VERSION {
        return Err(Failure(Status::Version, format!("table {version} was asked for, and this library has {VERSION}")));
    }
    let functions = [
        kernscope_status_text as _,
        kernscope_set_logger as _,
        kernscope_session_create as _,
        kernscope_session_destroy as _,
        kernscope_counter_count as _,
        kernscope_counter_describe as _,
        kernscope_counter_enable as _,
        kernscope_set_period as _,
        kernscope_pass_count as _,
        kernscope_pass_begin as _,
        kernscope_pass_end as _,
        kernscope_sample_begin as _,
        kernscope_sample_end as _,
        kernscope_result as _,
        kernscope_trace_save as _,
        kernscope_session_create_with as _,
    ];
    Ok(Table { size: size_of::<Table>(), functions })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn kernscope_get_table(version: u32, out: *mut Table) -> Status {
    // SAFETY: the header's contract.
    call("get_table", || unsafe { fill(out, "table", || table(version)) })
}
