//! The journal: what is written while recording, and how it becomes a trace. It builds on every system.

mod carried;
mod chunks;
mod clocks;
mod cursor;
pub mod encoding;
mod event;
pub mod files;
pub mod layout;
mod legacy;
pub mod mapping;
mod reader;
pub mod replay;
mod residue;
pub mod tail;
pub mod values;

use kernscope_formats::Number;

use self::layout::value;

/// A number as a record holds it: its [`value`] type and its bits.
#[inline]
pub fn encode(number: Number) -> (u64, u64) {
    match number {
        Number::U64(number) => (value::U64, number),
        Number::I64(number) => (value::I64, number as u64),
        Number::F64(number) => (value::F64, number.to_bits()),
    }
}

#[inline]
fn decode(value_type: u64, bits: u64) -> Number {
    match value_type {
        value::I64 => Number::I64(bits as i64),
        value::F64 => Number::F64(f64::from_bits(bits)),
        _ => Number::U64(bits),
    }
}
