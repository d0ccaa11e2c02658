//! A program's own counters.

use std::marker::PhantomData;

use kernscope_formats::Number;

use super::connection::{Registered, table};
use crate::collector::marks::Table;
use crate::journal::encode;

/// What a [`Counter`] can hold: `u64`, `i64` or `f64`. Values are kept exactly.
pub trait CounterValue: Into<Number> + sealed::Sealed {}

mod sealed {
    pub trait Sealed {}
    impl Sealed for u64 {}
    impl Sealed for i64 {}
    impl Sealed for f64 {}
}

impl<T: Into<Number> + sealed::Sealed> CounterValue for T {}

/// A value that holds until it is next changed, such as the length of a queue. Counters of one name are one counter.
#[derive(Debug)]
pub struct Counter<T> {
    name: &'static str,
    unit: &'static str,
    number: Registered,
    value: PhantomData<T>,
}

impl<T: CounterValue> Counter<T> {
    /// It belongs in a `static`. `unit` is a base unit such as `B` or `s`, a noun in the singular, or empty.
    pub const fn new(name: &'static str, unit: &'static str) -> Self {
        Self { name, unit, number: Registered::new(), value: PhantomData }
    }

    /// Gives it a new value.
    #[inline]
    pub fn set(&self, value: T) {
        self.write(|table| table.counter_set, value);
    }

    /// Changes it by `change`, starting from zero. The changes of all threads are summed.
    #[inline]
    pub fn add(&self, change: T) {
        self.write(|table| table.counter_add, change);
    }

    #[inline]
    fn write(&self, function: impl FnOnce(&Table) -> extern "C" fn(u32, u64, u64), value: T) {
        // SAFETY: both texts outlive the call.
        if let Some(number) = self.number.get(|table| unsafe { (table.counter)(self.name.into(), self.unit.into()) })
            && let Some(table) = table()
        {
            let (value_type, bits) = encode(value.into());
            function(table)(number, value_type, bits);
        }
    }
}
