//! Typed values, and the metadata that becomes a task's arguments.

use std::ffi::{c_char, c_int, c_void};

use super::control::records_tasks;
use super::handles::{self, Domain, Id, StringHandle};
use crate::collector::sys::c_bytes;
use crate::collector::{contained, process};
use crate::journal::layout::{Argument, about, value};

/// Longer arrays are cut, so that their text fits a record.
const MAX_ITEMS: usize = 2048;
const TASK_SCOPES: [c_int; 3] = [0, 4, 5];

/// Reads item `index` of an array of ITT type `itt_type`, as a journal value type and bits.
///
/// # Safety
/// `data` holds more than `index` values of that type.
pub unsafe fn read_value(itt_type: c_int, data: *const c_void, index: usize) -> (u64, u64) {
    macro_rules! item {
        ($type:ty) => {
            // SAFETY: the caller's promise.
            unsafe { data.cast::<$type>().add(index).read_unaligned() }
        };
    }
    match itt_type {
        2 => (value::I64, item!(i64) as u64),
        3 => (value::U64, item!(u32).into()),
        4 => (value::I64, i64::from(item!(i32)) as u64),
        5 => (value::U64, item!(u16).into()),
        6 => (value::I64, i64::from(item!(i16)) as u64),
        7 => (value::F64, f64::from(item!(f32)).to_bits()),
        8 => (value::F64, item!(f64).to_bits()),
        _ => (value::U64, item!(u64)),
    }
}

fn json_number((value_type, bits): (u64, u64)) -> String {
    match (value_type, f64::from_bits(bits)) {
        (value::I64, _) => (bits as i64).to_string(),
        (value::F64, float) if float.is_finite() => float.to_string(),
        (value::F64, _) => "null".into(),
        _ => bits.to_string(),
    }
}

/// A value and its text: a single number has none.
type Datum = ((u64, u64), Vec<u8>);

/// # Safety
/// `data` is null or holds `count` values of that type.
unsafe fn numbers(itt_type: c_int, count: usize, data: *const c_void) -> Option<Datum> {
    if data.is_null() || !(1..=8).contains(&itt_type) {
        return None;
    }
    // SAFETY: the caller's promise.
    let mut items = (0..count.min(MAX_ITEMS)).map(|index| unsafe { read_value(itt_type, data, index) });
    if count == 1 {
        return Some((items.next()?, Vec::new()));
    }
    Some(((value::JSON, 0), format!("[{}]", items.map(json_number).collect::<Vec<_>>().join(",")).into_bytes()))
}

/// # Safety
/// `text` is null or has `len` bytes; if `len` is 0, it ends in a zero.
unsafe fn string(text: *const c_char, len: usize) -> Option<Datum> {
    // SAFETY: the caller's promise.
    let bytes = unsafe {
        if len == 0 || text.is_null() { c_bytes(text) } else { std::slice::from_raw_parts(text.cast(), len) }
    };
    Some(((value::TEXT, 0), bytes.split(|&byte| byte == 0).next()?.to_vec()))
}

fn attach(
    domain: Option<&Domain>,
    id: Id,
    scope: c_int,
    key: Option<&StringHandle>,
    datum: impl FnOnce() -> Option<Datum>,
) {
    contained(|| {
        let (number @ (value_type, bits), text) = records_tasks().then(datum)??;
        let Id(id0, id1, id2) = id;
        if !TASK_SCOPES.contains(&scope) {
            let text = if value_type < value::TEXT { json_number(number).into_bytes() } else { text };
            process::fact(about::PROCESS, 0, &String::from_utf8_lossy(handles::text(key)), &text);
        } else if id != Id::default() || process::with_thread(|thread| !thread.is_in_hidden_task()) {
            let argument = Argument { value_type, bits, id0, id1, id2 };
            process::write_with(&[handles::text(key), &text], handles::subject(domain, None), argument);
        }
        Some(())
    });
}

type Key<'a> = Option<&'a StringHandle>;

pub unsafe extern "C" fn metadata_add(
    domain: Option<&Domain>,
    id: Id,
    key: Key<'_>,
    itt_type: c_int,
    count: usize,
    data: *const c_void,
) {
    // SAFETY: the API's contract.
    attach(domain, id, 0, key, || unsafe { numbers(itt_type, count, data) });
}

pub unsafe extern "C" fn metadata_str_add(
    domain: Option<&Domain>,
    id: Id,
    key: Key<'_>,
    text: *const c_char,
    len: usize,
) {
    // SAFETY: the API's contract.
    attach(domain, id, 0, key, || unsafe { string(text, len) });
}

pub unsafe extern "C" fn metadata_add_with_scope(
    domain: Option<&Domain>,
    scope: c_int,
    key: Key<'_>,
    itt_type: c_int,
    count: usize,
    data: *const c_void,
) {
    // SAFETY: the API's contract.
    attach(domain, Id::default(), scope, key, || unsafe { numbers(itt_type, count, data) });
}

pub unsafe extern "C" fn metadata_str_add_with_scope(
    domain: Option<&Domain>,
    scope: c_int,
    key: Key<'_>,
    text: *const c_char,
    len: usize,
) {
    // SAFETY: the API's contract.
    attach(domain, Id::default(), scope, key, || unsafe { string(text, len) });
}
