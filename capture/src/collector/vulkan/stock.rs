//! Things that are dear to make, so they are made many at a time and lent out.

use std::ops::Deref;
use std::sync::{Arc, Mutex};

use crate::collector::lock;

pub struct Stock<T>(Arc<Mutex<Vec<T>>>);

/// It goes back to its stock when it is dropped.
pub struct Loan<T: Copy> {
    item: T,
    stock: Stock<T>,
}

impl<T> Default for Stock<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T: Copy> Stock<T> {
    /// `make` is asked for more if none is left.
    pub fn lend<I: IntoIterator<Item = T>>(&self, make: impl FnOnce() -> Option<I>) -> Option<Loan<T>> {
        let mut free = lock(&self.0);
        if free.is_empty() {
            free.extend(make()?);
        }
        Some(Loan { item: free.pop()?, stock: Self(self.0.clone()) })
    }
}

impl<T: Copy> Deref for Loan<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.item
    }
}

impl<T: Copy> Drop for Loan<T> {
    fn drop(&mut self) {
        lock(&self.stock.0).push(self.item);
    }
}
