//! Each thread's open tasks.
//!
//! The recorder pairs an end with the latest beginning. But a generator or a coroutine can leave its `with` block while
//! a later one is open, and the two would then swap their ends. So the later tasks are ended first, and begun again.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use crate::arguments::Argument;

/// What a task is recorded with.
pub struct Label {
    pub name: String,
    pub arguments: Vec<Argument>,
}

impl Label {
    /// `record` is given the name, and makes the mark that takes the arguments.
    pub fn send<T>(&self, record: impl FnOnce(&str) -> T) -> T {
        self.arguments.iter().for_each(Argument::send);
        record(&self.name)
    }
}

struct Open {
    label: Arc<Label>,
    /// A task that is open when its thread ends stays unfinished.
    task: ManuallyDrop<kernscope_mark::Task>,
}

impl Open {
    fn begin(label: Arc<Label>) -> Self {
        Self { task: ManuallyDrop::new(label.send(kernscope_mark::Task::begin)), label }
    }

    fn end(self) -> Arc<Label> {
        drop(ManuallyDrop::into_inner(self.task));
        self.label
    }
}

thread_local! {
    /// No Python runs while it is borrowed.
    static OPEN: RefCell<Vec<Open>> = const { RefCell::new(Vec::new()) };
}

pub fn begin(label: &Arc<Label>) {
    OPEN.try_with(|open| open.borrow_mut().push(Open::begin(label.clone()))).ok();
}

/// Does nothing if the task began on another thread.
pub fn end(label: &Arc<Label>) {
    let end_in = |open: &mut Vec<Open>| {
        let Some(place) = open.iter().rposition(|task| Arc::ptr_eq(&task.label, label)) else { return };
        if place + 1 == open.len() {
            open.pop().map(Open::end);
        } else {
            end_out_of_turn(open, place);
        }
    };
    OPEN.try_with(|open| end_in(&mut open.borrow_mut())).ok();
}

#[cold]
fn end_out_of_turn(open: &mut Vec<Open>, place: usize) {
    let later: Vec<Arc<Label>> = open.drain(place + 1..).rev().map(Open::end).collect();
    open.pop().map(Open::end);
    open.extend(later.into_iter().rev().map(Open::begin));
}
