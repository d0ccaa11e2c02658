//! Tasks, regions, markers, events and frames.

use std::ffi::c_int;

use super::clocks::{self, ClockDomain};
use super::control::records_tasks;
use super::handles::{self, Domain, Id, REGISTRY, StringHandle};
use crate::collector::sys::{self, c_bytes};
use crate::collector::{clock, contained, process};
use crate::journal::layout::*;

type In<'a> = Option<&'a Domain>;
type Name<'a> = Option<&'a StringHandle>;
type Clock<'a> = Option<&'a ClockDomain>;

#[inline(always)]
fn begin(subject: Subject, id: Id, time: impl FnOnce() -> u64) {
    process::with_thread(|thread| {
        if !thread.begin_task(!records_tasks()) {
            return;
        }
        let time = time();
        if id.0 | id.1 | id.2 == 0 {
            thread.writer.write(subject, Begin { time });
        } else {
            thread.writer.write(subject, BeginWithId { time, id0: id.0, id1: id.1, id2: id.2 });
        }
    });
}

#[inline(always)]
fn end(time: impl FnOnce() -> u64) {
    process::with_thread(|thread| {
        if thread.end_task() {
            thread.writer.write(Subject::NONE, End { time: time() });
        }
    });
}

/// Names a task after a function: its symbol, or else its place in its file.
fn function_subject(domain: In<'_>, address: usize) -> Subject {
    let name = contained(|| {
        let known = REGISTRY.lock().functions.get(&address).copied();
        known.unwrap_or_else(|| {
            let null = std::ptr::null();
            let mut info = sys::SymbolInfo { file: null, base: null.cast(), symbol: null, address: null.cast() };
            sys::dladdr(address, &mut info);
            // SAFETY: `dladdr` gives C strings, or leaves the null pointers.
            let (symbol, file) = unsafe { (c_bytes(info.symbol), c_bytes(info.file)) };
            let file = file.rsplit(|&byte| byte == b'/').next().unwrap_or(file).escape_ascii();
            let place = format!("{file}+{:#x}", address.wrapping_sub(info.base.addr()));
            let name = process::define_name(if symbol.is_empty() { place.as_bytes() } else { symbol });
            *REGISTRY.lock().functions.entry(address).or_insert(name)
        })
    });
    Subject { name, ..handles::subject(domain, None) }
}

fn keyed_begin(subject: Subject, class: u64, Id(id0, id1, id2): Id, time: u64) {
    let subject = if records_tasks() { subject } else { Subject { name: HIDDEN, ..subject } };
    process::write(subject, KeyedBegin { time, class, id0, id1, id2 });
}

fn keyed_end(domain: In<'_>, class: u64, Id(id0, id1, id2): Id, time: u64) {
    process::write(handles::subject(domain, None), KeyedEnd { time, class, id0, id1, id2 });
}

fn mark(subject: Subject, scope: c_int, time: u64) {
    let scope = match scope {
        1 => 2,
        2 => 1,
        4 => 3,
        _ => 0,
    };
    if records_tasks() {
        process::write(subject, Marker { time, scope });
    }
}

pub extern "C" fn task_begin(domain: In<'_>, id: Id, _parent: Id, name: Name<'_>) {
    begin(handles::subject(domain, name), id, clock::now);
}

pub extern "C" fn task_begin_ex(domain: In<'_>, clock: Clock<'_>, ticks: u64, id: Id, _parent: Id, name: Name<'_>) {
    begin(handles::subject(domain, name), id, || clocks::time(clock, ticks));
}

pub extern "C" fn task_begin_fn(domain: In<'_>, id: Id, _parent: Id, function: usize) {
    begin(function_subject(domain, function), id, clock::now);
}

pub extern "C" fn task_begin_fn_ex(domain: In<'_>, clock: Clock<'_>, ticks: u64, id: Id, _parent: Id, function: usize) {
    begin(function_subject(domain, function), id, || clocks::time(clock, ticks));
}

pub extern "C" fn task_end(_domain: In<'_>) {
    end(clock::now);
}

pub extern "C" fn task_end_ex(_domain: In<'_>, clock: Clock<'_>, ticks: u64) {
    end(|| clocks::time(clock, ticks));
}

pub extern "C" fn task_begin_overlapped(domain: In<'_>, id: Id, _parent: Id, name: Name<'_>) {
    keyed_begin(handles::subject(domain, name), class::OVERLAPPED, id, clock::now());
}

pub extern "C" fn task_begin_overlapped_ex(
    domain: In<'_>,
    clock: Clock<'_>,
    ticks: u64,
    id: Id,
    _parent: Id,
    name: Name<'_>,
) {
    keyed_begin(handles::subject(domain, name), class::OVERLAPPED, id, clocks::time(clock, ticks));
}

pub extern "C" fn task_end_overlapped(domain: In<'_>, id: Id) {
    keyed_end(domain, class::OVERLAPPED, id, clock::now());
}

pub extern "C" fn task_end_overlapped_ex(domain: In<'_>, clock: Clock<'_>, ticks: u64, id: Id) {
    keyed_end(domain, class::OVERLAPPED, id, clocks::time(clock, ticks));
}

pub extern "C" fn region_begin(domain: In<'_>, id: Id, _parent: Id, name: Name<'_>) {
    keyed_begin(handles::subject(domain, name), class::REGION, id, clock::now());
}

pub extern "C" fn region_end(domain: In<'_>, id: Id) {
    keyed_end(domain, class::REGION, id, clock::now());
}

pub extern "C" fn marker(domain: In<'_>, _id: Id, name: Name<'_>, scope: c_int) {
    mark(handles::subject(domain, name), scope, clock::now());
}

pub extern "C" fn marker_ex(domain: In<'_>, clock: Clock<'_>, ticks: u64, _id: Id, name: Name<'_>, scope: c_int) {
    mark(handles::subject(domain, name), scope, clocks::time(clock, ticks));
}

pub extern "C" fn event_start(event: c_int) -> c_int {
    keyed_begin(Subject::named(event as u32), class::EVENT, Id(event as u64, 0, 0), clock::now());
    0
}

pub extern "C" fn event_end(event: c_int) -> c_int {
    keyed_end(None, class::EVENT, Id(event as u64, 0, 0), clock::now());
    0
}

pub extern "C" fn frame_begin_v3(domain: In<'_>, id: Option<&Id>) {
    keyed_begin(handles::subject(domain, None), class::FRAME, id.copied().unwrap_or_default(), clock::now());
}

pub extern "C" fn frame_end_v3(domain: In<'_>, id: Option<&Id>) {
    keyed_end(domain, class::FRAME, id.copied().unwrap_or_default(), clock::now());
}

pub extern "C" fn frame_submit_v3(domain: In<'_>, _id: Option<&Id>, start: u64, end: u64) {
    if records_tasks() {
        let frame = Frame { time: clock::now(), start: clocks::time(None, start), end: clocks::time(None, end) };
        process::write(handles::subject(domain, None), frame);
    }
}
