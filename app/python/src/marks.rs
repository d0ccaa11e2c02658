//! Tasks, markers and counters. Each checks its arguments alike with a recorder and without, so that a program
//! which runs alone also runs when it is recorded.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use kernscope_formats::Number;
use kernscope_mark::{Counter, Range};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyString};

use crate::arguments::{Argument, number};
use crate::nesting::{self, Label};

/// The vocabulary knows a task or a marker of this name as a step.
const STEP: &str = "step";
const HELPERS: &str = "kernscope._decorating";

/// A stretch of the program's work: a context manager, an asynchronous one, and a decorator.
#[pyclass(frozen, module = "kernscope")]
pub struct Task(Option<Recorded>);

struct Recorded {
    label: Arc<Label>,
    /// Those of `async with`.
    ranges: Mutex<Vec<Range>>,
    /// Whether it is a step that nothing has used as a task, which then marks only an instant.
    is_bare_step: AtomicBool,
}

impl Recorded {
    fn label_of_task(&self) -> &Arc<Label> {
        self.is_bare_step.store(false, Relaxed);
        &self.label
    }

    fn ranges(&self) -> MutexGuard<'_, Vec<Range>> {
        self.ranges.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Recorded {
    fn drop(&mut self) {
        if *self.is_bare_step.get_mut() {
            self.label.send(kernscope_mark::marker);
        }
    }
}

impl Task {
    /// With no recorder all tasks are one object, and nothing is allocated or converted.
    fn new(py: Python<'_>, label: impl FnOnce() -> Label, is_step: bool) -> PyResult<Py<Self>> {
        static UNRECORDED: PyOnceLock<Py<Task>> = PyOnceLock::new();
        if !is_recording() {
            return UNRECORDED.get_or_try_init(py, || Py::new(py, Self(None))).map(|task| task.clone_ref(py));
        }
        let recorded = Recorded { label: label().into(), ranges: Mutex::default(), is_bare_step: is_step.into() };
        Py::new(py, Self(Some(recorded)))
    }
}

#[pymethods]
impl Task {
    fn __enter__(&self) {
        if let Some(task) = &self.0 {
            nesting::begin(task.label_of_task());
        }
    }

    #[pyo3(signature = (_class, _error, _traceback, /))]
    fn __exit__(&self, _class: &Bound<'_, PyAny>, _error: &Bound<'_, PyAny>, _traceback: &Bound<'_, PyAny>) {
        self._end();
    }

    fn _end(&self) {
        if let Some(task) = &self.0 {
            nesting::end(&task.label);
        }
    }

    fn __aenter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        if let Some(task) = &self.0 {
            task.ranges().push(task.label_of_task().send(Range::begin));
        }
        nothing_to_await(py)
    }

    #[pyo3(signature = (class, _error, _traceback, /))]
    fn __aexit__<'py>(
        &self,
        class: &Bound<'py, PyAny>,
        _error: &Bound<'py, PyAny>,
        _traceback: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        if let Some(task) = &self.0 {
            task.ranges().pop();
        }
        nothing_to_await(class.py())
    }

    #[pyo3(signature = (function, /))]
    fn __call__<'py>(this: &Bound<'py, Self>, function: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        this.get().0.as_ref().map(Recorded::label_of_task);
        this.py().import(HELPERS)?.call_method1("decorated", (function, this))
    }

    /// The same task with ranges of its own, for one of several calls that overlap.
    fn _copy(&self) -> Self {
        let copy = |task: &Recorded| Recorded {
            label: task.label.clone(),
            ranges: Mutex::default(),
            is_bare_step: false.into(),
        };
        Self(self.0.as_ref().map(copy))
    }
}

fn nothing_to_await(py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
    static NOTHING: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    NOTHING.import(py, HELPERS, "nothing")?.call0()
}

fn label(name: &Bound<'_, PyString>, arguments: Option<&Bound<'_, PyDict>>) -> Label {
    Label { name: name.to_string_lossy().into(), arguments: Argument::all(arguments) }
}

/// A task, for `with`, `async with` or `@`. Keywords become its arguments. A bare `@task` takes the function's name.
#[pyfunction]
#[pyo3(signature = (name, /, **arguments))]
pub fn task<'py>(name: &Bound<'py, PyAny>, arguments: Option<&Bound<'py, PyDict>>) -> PyResult<Bound<'py, PyAny>> {
    let py = name.py();
    if let Ok(name) = name.cast::<PyString>() {
        return Ok(Task::new(py, || label(name, arguments), false)?.into_bound(py).into_any());
    }
    let function = name;
    let name = py.import(HELPERS)?.call_method1("name_of", (function,))?;
    task(name.cast::<PyString>()?, arguments)?.call1((function,))
}

/// One repeat of the main loop. As a statement it begins a step that lasts until the next; it is also a task.
#[pyfunction]
#[pyo3(signature = (**arguments))]
pub fn step(py: Python<'_>, arguments: Option<&Bound<'_, PyDict>>) -> PyResult<Py<Task>> {
    Task::new(py, || Label { name: STEP.into(), arguments: Argument::all(arguments) }, true)
}

/// Marks this instant. Keywords become its arguments.
#[pyfunction]
#[pyo3(signature = (name, /, **arguments))]
pub fn marker(name: &Bound<'_, PyString>, arguments: Option<&Bound<'_, PyDict>>) {
    if is_recording() {
        label(name, arguments).send(kernscope_mark::marker);
    }
}

/// One counter, for each type that its values may have.
struct Counters {
    unsigned: Counter<u64>,
    signed: Counter<i64>,
    float: Counter<f64>,
}

impl Counters {
    /// The recorder keeps every counter's name for good, and so does this.
    fn new(name: &'static str, unit: &'static str) -> Self {
        Self { unsigned: Counter::new(name, unit), signed: Counter::new(name, unit), float: Counter::new(name, unit) }
    }

    fn set(&self, value: Number) {
        match value {
            Number::U64(value) => self.unsigned.set(value),
            Number::I64(value) => self.signed.set(value),
            _ => self.float.set(value.to_f64()),
        }
    }
}

/// Gives a counter a value, which holds until the next. It keeps the unit that it was first given.
#[pyfunction]
#[pyo3(signature = (name, value, /, unit = None))]
pub fn counter(
    name: &Bound<'_, PyString>,
    value: &Bound<'_, PyAny>,
    unit: Option<&Bound<'_, PyString>>,
) -> PyResult<()> {
    /// Only a thread that holds the GIL takes it, so it is never waited for, nor held at a fork.
    static COUNTERS: Mutex<Option<HashMap<&'static str, Counters>>> = Mutex::new(None);

    let Some(value) = number(value) else {
        let class = value.get_type().name()?;
        return Err(PyTypeError::new_err(format!("a counter's value must be an int or a float, not {class}")));
    };
    if !is_recording() {
        return Ok(());
    }
    let name = name.to_string_lossy();
    let unit = unit.map(|unit| unit.to_string_lossy()).unwrap_or_default();
    let mut counters = COUNTERS.lock().unwrap_or_else(PoisonError::into_inner);
    let counters = counters.get_or_insert_default();
    match counters.get(&*name) {
        Some(known) => known.set(value),
        None => {
            let name = &*name.into_owned().leak();
            counters.entry(name).or_insert(Counters::new(name, unit.into_owned().leak())).set(value);
        }
    }
    Ok(())
}

/// Whether the program is being recorded, for marks whose names or values are costly to work out.
#[pyfunction]
pub fn is_recording() -> bool {
    kernscope_mark::is_recording()
}

/// Starts a recording that is paused, in all of its processes.
#[pyfunction]
pub fn start() {
    kernscope_mark::start();
}

/// Pauses the recording until the next `start`.
#[pyfunction]
pub fn stop() {
    kernscope_mark::stop();
}
