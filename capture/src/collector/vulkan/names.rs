//! The names of work, each of which the journal holds once.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};

use crate::collector::{lock, process};

/// A name that is defined in the journal when it is first used. A game has many pipelines that it never binds.
pub struct LazyName {
    text: Box<[u8]>,
    number: OnceLock<u32>,
}

impl LazyName {
    pub fn new(text: impl Into<Box<[u8]>>) -> Self {
        Self { text: text.into(), number: OnceLock::new() }
    }

    pub fn number(&self) -> u32 {
        *self.number.get_or_init(|| number(&self.text))
    }
}

struct Names {
    numbers: BTreeMap<Arc<[u8]>, u32>,
    texts: BTreeMap<u32, Arc<[u8]>>,
}

static NAMES: Mutex<Names> = Mutex::new(Names { numbers: BTreeMap::new(), texts: BTreeMap::new() });

pub fn number(text: &[u8]) -> u32 {
    let Names { numbers, texts } = &mut *lock(&NAMES);
    *numbers.entry(text.into()).or_insert_with_key(|text| {
        let number = process::define_name(text);
        texts.insert(number, text.clone());
        number
    })
}

pub fn text(number: u32) -> Option<Arc<[u8]>> {
    lock(&NAMES).texts.get(&number).cloned()
}

/// The number of a fixed name.
macro_rules! fixed {
    ($text:literal) => {{
        static NUMBER: std::sync::OnceLock<u32> = std::sync::OnceLock::new();
        *NUMBER.get_or_init(|| $crate::collector::vulkan::names::number($text.as_bytes()))
    }};
}
pub(super) use fixed;
