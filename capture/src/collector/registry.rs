//! Gives one number to one text, however often a program registers it.

use std::collections::BTreeMap;
use std::sync::Once;

use super::fork_lock::ForkLock;
use super::{contained, process, sys};
use crate::journal::layout::{DefineCounter, Fact, Subject, about, meaning};

struct Registry {
    domains: BTreeMap<Vec<u8>, u16>,
    names: BTreeMap<Vec<u8>, u32>,
    counters: BTreeMap<Vec<u8>, u32>,
}

static REGISTRY: ForkLock<Registry> =
    ForkLock::new(Registry { domains: BTreeMap::new(), names: BTreeMap::new(), counters: BTreeMap::new() });

/// [`process::attach`], for an API that uses the registry.
pub fn attach(api: &str) -> bool {
    extern "C" fn hold() {
        REGISTRY.before_fork();
    }
    extern "C" fn release() {
        REGISTRY.after_fork();
    }
    static FORK_HANDLERS: Once = Once::new();

    // Handlers that are added later run earlier, so a fork takes the two locks in the order that a definition does.
    let is_recorded = process::attach(api);
    FORK_HANDLERS.call_once(|| _ = sys::pthread_atfork(hold, release, release));
    is_recorded
}

pub fn name(text: &[u8]) -> u32 {
    contained(|| *REGISTRY.lock().names.entry(text.into()).or_insert_with(|| process::define_name(text)))
}

pub fn domain(text: &[u8]) -> u16 {
    contained(|| *REGISTRY.lock().domains.entry(text.into()).or_insert_with(|| process::define_domain(text)))
}

/// A level. It keeps the unit that it was first given.
pub fn counter(name: &[u8], unit: &[u8]) -> u32 {
    let define = || {
        let subject = Subject::named(process::next_number());
        process::define(&[name, b""], subject, DefineCounter { meaning: meaning::LEVEL, device: 0 });
        process::define(&[b"unit", unit], subject, Fact { about: about::COUNTER });
        subject.name
    };
    contained(|| *REGISTRY.lock().counters.entry(name.into()).or_insert_with(define))
}
